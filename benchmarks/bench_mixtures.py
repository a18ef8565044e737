"""Scoring pairs of mixtures, and the search for metamers."""

import numpy as np
import pandas as pd
from harness import seconds, table
from samples import everyday

from olfnb import MixtureModel, find_metamers
from olfnb.materials.lookup import look_up
from olfnb.mixtures.pairs import structure
from olfnb.mixtures.stock import objections
from olfnb.mixtures.traits import traits

PAIRS = 100_000


def draw(rng, molecules, size, count=PAIRS):
    """Random mixtures, as the lists of SMILES that a user would pass."""
    rows = [rng.random((1000, len(molecules))).argpartition(size)[:, :size] for _ in range(count // 1000)]
    return np.array(molecules, object)[np.vstack(rows)].tolist()


def by_pandas(pairs, percepts):
    """The Semantic model's features, as they are usually written: a table look-up for each mixture."""
    return [((percepts.loc[a].mean() - percepts.loc[b].mean()) ** 2).sum() for a, b in pairs]


def scoring(rng, stock):
    model, rows = MixtureModel.bundled(), []
    percepts = pd.DataFrame(traits(stock, "percepts"), stock)
    for size in (3, 10, 30):
        pairs = list(zip(draw(rng, stock, size), draw(rng, stock, size), strict=True))
        ours = PAIRS / seconds(lambda pairs=pairs: model.predict(pairs))
        loop = 300 / seconds(lambda pairs=pairs: by_pandas(pairs[:300], percepts))
        rows.append([size, f"{ours:,.0f}", f"{loop:,.0f}", f"{ours / loop:.0f}×"])
    table(
        "Scoring pairs of mixtures",
        ["Components a side", "Pairs a second", "pandas loop over 21 percepts", "Ratio"],
        rows,
        f"`MixtureModel.bundled().predict` on {PAIRS:,} pairs, given as lists of SMILES from {len(stock)} molecules that "
        "it has already described; one core. No published model ships as a package, so the peer is a plain loop.",
    )


def searching(rng, stock, others):
    model, rows = MixtureModel.bundled(), []
    for size in (5, 10, 30):
        target, found = rng.choice(others, size, replace=False).tolist(), []
        took = seconds(lambda target=target, found=found: found.append(find_metamers(target, stock)), 1)
        dosed = seconds(lambda target=target: find_metamers(dict.fromkeys(target, 1), stock), 1)
        best = model.predict([(target, mixture) for mixture in draw(rng, stock, size)]).min()
        rows.append(
            [size, f"{took:.1f}", f"{dosed:.1f}", f"{found[0]['discriminability'][0]:.3f}", f"{best:.3f}"]
        )
    table(
        "Searching for metamers",
        ["Components", "Seconds", "Seconds, with amounts", "Best found", f"Best of {PAIRS:,} random"],
        rows,
        f"`find_metamers` on a stock of {len(stock)}, for a random target from outside it. The last two columns are "
        "predicted discriminability, where lower is better.",
    )


def main():
    rng = np.random.default_rng(0)
    structures = sorted({structure(material.smiles) for material in everyday()})
    reasons = objections(list(map(look_up, structures)), MixtureModel.bundled())
    usable = rng.permutation(
        [s for s, reason in zip(structures, reasons, strict=True) if not reason]
    ).tolist()
    scoring(rng, usable[:400])
    searching(rng, usable[:400], usable[400:])


if __name__ == "__main__":
    main()
