"""The daily tables, each from a cold start."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import process, seconds, table
from samples import everyday

from olfnb import omissions

LOTS, PEAKS, LINES = 1000, 100, 150
COMMAND = Path(sys.executable).with_name("olfnb")


def names(rng, count):
    return rng.choice([found.name for found in everyday() if found.role == "odorant"], count, False).tolist()


def write_lots(rng, folder):
    """Lots that vary by a tenth around one oil, in each layout; and with five unidentified peaks."""
    areas = rng.lognormal(0, 1.5, PEAKS) * rng.lognormal(0, 0.1, (LOTS, PEAKS))
    lots = pd.DataFrame(
        (100 * areas / areas.sum(axis=1, keepdims=True)).round(4),
        pd.Index([f"Lot {number}" for number in range(LOTS)], name="Sample"),
        pd.Index(names(rng, PEAKS), name="Compound"),
    )
    unknown = {name: f"unknown {k}" for k, name in enumerate(lots.mean().nsmallest(5).index)}
    layouts = {
        "in columns": lots.T,
        "in rows": lots,
        "one long list": lots.stack().rename("Area %"),
        "in columns, 5 peaks unidentified": lots.rename(columns=unknown).T,
    }
    for number, (layout, frame) in enumerate(layouts.items()):
        frame.to_csv(path := folder / f"lots{number}.csv")
        yield layout, path


def main():
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for layout, path in write_lots(rng, Path(folder)):
            code = f"import olfnb; olfnb.compare_lots({str(path)!r}, 'Lot 0')"
            took, memory, _ = process(COMMAND, "lots", path, "Lot 0", "-o", Path(folder) / "out.csv")
            rows.append(
                [layout, f"{process(sys.executable, '-c', code)[0]:.1f}", f"{took:.1f}", f"{memory:.0f}"]
            )
    table(
        "Lots against a standard",
        ["Samples", "Python, seconds", "Command, seconds", "MB"],
        rows,
        f"{LOTS:,} samples of {PEAKS} peaks from a .csv file, in a new process. Unidentified peaks that differ are tried as twenty stand-ins.",
    )
    formula = dict(zip(names(rng, LINES), rng.lognormal(0, 1.5, LINES).round(3).tolist(), strict=True))
    typed = "; ".join(f"{name}: {amount}" for name, amount in formula.items())
    rows = [
        [f"`omissions`, {LINES} lines, called again", f"{seconds(lambda: omissions(formula)):.2f}"],
        [f"`olfnb omissions`, {LINES} lines", f"{process(COMMAND, 'omissions', typed)[0]:.2f}"],
        ["`olfnb find woody amber`", f"{process(COMMAND, 'find', 'woody', 'amber')[0]:.2f}"],
    ]
    table("Omissions, and materials by odor", ["Job", "Seconds"], rows, "Commands include starting Python.")


if __name__ == "__main__":
    main()
