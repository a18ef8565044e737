"""Molecules for the benchmarks."""

from itertools import islice, product

from olfnb.chem.names import bundled_names


def odorants():
    """The bundled table's structures: a perfumer's palette."""
    return sorted({entry.smiles for entry in bundled_names().entries if entry.smiles})


def esters(count):
    """Distinct esters of the palette's alcohols, larger than most odorants."""
    alcohols = [smiles for smiles in odorants() if smiles.endswith("CO")]
    acids = [
        "C" * length + branch + end
        for length in range(12)
        for branch in ("", "C(C)", "C=C", "C(C)(C)", "OC", "SC", "C(=O)C", "C(CC)")
        for end in ("C", "c1ccccc1", "C1CCCC1", "c1ccco1")
    ]
    return [f"{alcohol}C(=O){acid}" for acid, alcohol in islice(product(acids, alcohols), count)]
