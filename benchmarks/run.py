"""Run every benchmark, one after another, and write their tables to docs/speed.md."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

HERE = Path(__file__).resolve().parent


# A job, the start of its row in the tables, the column of its figure, and the unit.
HEADLINES = [
    ("Predict one molecule, start-up included", "`olfnb predict vanillin`", 1, "s"),
    ("Predict 20,000 molecules into a file", "`olfnb predict 20000.smi", 1, "s"),
    ("Compare two formulas of 150 lines, once loaded", "`compare` | 150 materials a side", 3, "s"),
    ("Replace a material from the bundled stock, start-up included", "`olfnb metamers muguet.csv", 1, "s"),
    (
        "Search 30,000 saved shapes on one core, loading included",
        "one query against a saved library of 30,000",
        2,
        "s",
    ),
]


def in_short(sections):
    """The five figures that matter most, each from the first row of the tables that starts so."""
    rows = ""
    for job, start, column, unit in HEADLINES:
        cells = next(line for line in sections.splitlines() if line.startswith(f"| {start}")).split(" | ")
        rows += f"| {job} | {float(cells[column]):.2g} {unit} |\n"
    return f"| In short | Time |\n| --- | --- |\n{rows}\n"


def main():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "rdkit"))
    page = (
        "# Speed and memory\n\n"
        "`make bench` writes this page. Each ratio compares times from one run; other numbers depend on the machine.\n\n"
        f"Machine: {os.cpu_count()} cores, {platform.machine()} ({get_host_cpu_name()}), {platform.system()}. "
        f"Python {platform.python_version()}, {libraries}.\n\n"
    )
    sections = ""
    for script in sorted(HERE.glob("bench_*.py")):
        tables = subprocess.check_output([sys.executable, script], text=True)
        print(tables, end="", flush=True)
        sections += tables
    (HERE.parent / "docs/speed.md").write_text(
        page + in_short(sections) + sections.rstrip() + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()
