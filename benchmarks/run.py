"""Run every benchmark, one after another, and write their tables to docs/speed.md."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

HERE = Path(__file__).resolve().parent


def main():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "rdkit"))
    page = (
        "# Speed and memory\n\n"
        "`make bench` writes this page. Each ratio compares times from one run; other numbers depend on the machine.\n\n"
        f"Machine: {os.cpu_count()} cores, {platform.machine()} ({get_host_cpu_name()}), {platform.system()}. "
        f"Python {platform.python_version()}, {libraries}.\n\n"
    )
    for script in sorted(HERE.glob("bench_*.py")):
        tables = subprocess.check_output([sys.executable, script], text=True)
        print(tables, end="", flush=True)
        page += tables
    (HERE.parent / "docs/speed.md").write_text(page.rstrip() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
