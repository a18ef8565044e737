"""Timing and printing, shared by the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time


def seconds(function, repeats=3):
    """The shortest wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, **options):
    """Run a command; give its wall time, the peak memory of its largest process in MB, and its output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors, **options)
        _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        return elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read()


def table(title, header, rows, method=""):
    """Print a Markdown section: a title, how it was measured, and a table of formatted cells."""
    print(f"## {title}\n")
    if method:
        print(f"{method}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
