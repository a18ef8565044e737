"""Molecules for the benchmarks."""

from itertools import islice, product

from olfnb.materials.names import bundled_molecules


def everyday():
    """The library's first rows, which are the common materials: a perfumer's palette."""
    return bundled_molecules().materials()[:713]


def odorants():
    """Their structures."""
    return sorted({material.smiles for material in everyday()})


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
