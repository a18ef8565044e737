"""Every public function and command, as a user meets it: in a new process, on a small and a large input."""

import json
import os
import random
import shutil
import sys
import tempfile
import time
from itertools import cycle, islice, pairwise
from pathlib import Path

from harness import process, table

import olfnb

ROOT = Path(__file__).parents[1]


def lines(name):
    return Path(name).read_text().split()


def write_inputs(folder):
    """Generated files, none of which any model or setting was tuned to."""
    from samples import esters, odorants

    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    rng, library = random.Random(0), esters(20_000)
    rng.shuffle(library)
    for count in (20, 300, 1000, 5000, 20_000, 200_000):
        (folder / f"{count}.smi").write_text("\n".join(islice(cycle(library), count)))
    for side in "ab":
        rows = [f"{smiles},{rng.lognormvariate(0, 2):.4f}" for smiles in rng.sample(odorants(), 150)]
        (folder / f"long_{side}.csv").write_text("\n".join(["SMILES,Grams", *rows]))
    stems = ["but", "pent", "hex", "hept", "oct", "non", "dec", "undec", "dodec", "tridec"]
    peaks = [
        f'"{acid}anoic acid, {branch}, {alcohol}yl ester",{rng.random():.3f}'
        for acid in stems
        for alcohol in stems
        for branch in ("2-methyl-", "3-methyl-", "2-ethyl-", "2-oxo-", "3-hydroxy-")
    ]
    (folder / "peaks.csv").write_text("\n".join(["Name,Area", *peaks]))
    words = [f"note{a}{b}" for a in "abcdefghijklmno" for b in "abcdefghijklmnopqrst"]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    rows = [f"sample {i},{';'.join(rng.choices(words, weights, k=4))}" for i in range(5000)]
    (folder / "many_words.csv").write_text("\n".join(["name,words", *rows]))


def word_sets(name):
    return [line.split(",")[1] for line in Path(name).read_text().splitlines()[1:]]


def targets(name):
    """Molecules, and made-up 0/1 labels for them."""
    smiles = lines(name)
    return smiles, [[int(mark in text) for mark in ("c", "=C", "(C)")] for text in smiles]


def fit_mixtures(count):
    rng, stock = random.Random(0), lines("300.smi")[:100]
    pairs = [(rng.sample(stock, 10), rng.sample(stock, 10)) for _ in range(count)]
    return olfnb.MixtureModel().fit(pairs, [rng.uniform(0.4, 0.9) for _ in pairs], task="triangle")


def compared(a, b):
    """A comparison does its work when it is first asked."""
    result = olfnb.compare(a, b)
    assert result.summary
    return result


def score_table(name):
    import pandas as pd

    smiles, labels = targets(name)
    counts = [[text.count(mark) for mark in "CcO=("] for text in smiles]
    return olfnb.score_descriptors(pd.DataFrame(counts, smiles), pd.DataFrame(labels, smiles), resamples=10)


PROSE = "Sweet and rose-like, not at all fatty, with a green top note."
TAXANE = "CC1=C2C(C(=O)C3(C)C(O)CC4OCC4(OC(C)=O)C3C(OC(=O)c3ccccc3)C(O)(CC1O)C2(C)C)OC(C)=O"
CALLS = {
    ("predict", "1 name"): lambda: olfnb.predict("vanillin"),
    ("predict", "5,000 SMILES"): lambda: olfnb.predict(lines("5000.smi")),
    ("compare", "two example formulas"): lambda: compared(Path("rose_a.csv"), Path("rose_b.csv")),
    ("compare", "150 materials a side"): lambda: compared(Path("long_a.csv"), Path("long_b.csv")),
    ("compare", "formulas with oils and an unknown base"): lambda: compared(
        Path("fougere.csv"), Path("rose_a.csv")
    ),
    ("predict", "a formula with oils, over time"): lambda: olfnb.predict(
        olfnb.read_formula("fougere.csv")
    ).over_time(),
    ("plan_test", "d′ of 0.3"): lambda: olfnb.plan_test(0.3),
    ("omissions", "150 materials"): lambda: olfnb.omissions(Path("long_a.csv")),
    ("find_odorants", "the library"): lambda: olfnb.find_odorants("sandalwood"),
    ("find_metamers", "two replacements, bundled stock"): lambda: olfnb.find_metamers(
        "muguet.csv", replace=["Lilial", "Hedione"]
    ),
    ("find_metamers", "150 materials shortened to 20"): lambda: olfnb.find_metamers("long_a.csv", shorten=20),
    ("ShapeLibrary", "300 SMILES"): lambda: olfnb.ShapeLibrary(lines("300.smi")),
    ("read_formula", "500 systematic names"): lambda: olfnb.read_formula(Path("peaks.csv")),
    ("read_formula", "150 materials"): lambda: olfnb.read_formula(Path("long_a.csv")),
    ("find_metamers", "example formula and stock"): lambda: olfnb.find_metamers(
        Path("rose_a.csv"), Path("stock.csv")
    ),
    ("find_metamers", "150 materials, bundled stock"): lambda: olfnb.find_metamers(Path("long_a.csv")),
    ("align", "two odorants"): lambda: olfnb.align("vanillin", "eugenol"),
    ("align", "a taxane and a musk"): lambda: olfnb.align(TAXANE, "muscone"),
    ("similarity_matrix", "20 SMILES"): lambda: olfnb.similarity_matrix(lines("20.smi")),
    ("similarity_matrix", "300 SMILES"): lambda: olfnb.similarity_matrix(lines("300.smi")),
    ("best_matches", "1 against 300"): lambda: olfnb.best_matches("vanillin", lines("300.smi")),
    ("AlignmentSpace.fit", "20 SMILES"): lambda: olfnb.AlignmentSpace(3).fit(lines("20.smi")),
    ("AlignmentSpace.fit", "300 SMILES"): lambda: olfnb.AlignmentSpace().fit(lines("300.smi")),
    ("odor_map", "example table"): lambda: olfnb.odor_map(Path("words.csv")),
    ("PerceptualSpace.fit", "5,000 rows"): lambda: olfnb.PerceptualSpace().fit(word_sets("many_words.csv")),
    ("OdorClassifier.fit", "20 molecules"): lambda: olfnb.OdorClassifier().fit(*targets("20.smi")),
    ("OdorClassifier.fit", "300 molecules"): lambda: olfnb.OdorClassifier().fit(*targets("300.smi")),
    ("OdorRegressor.fit", "20 molecules"): lambda: olfnb.OdorRegressor().fit(*targets("20.smi")),
    ("OdorRegressor.fit", "1,000 molecules"): lambda: olfnb.OdorRegressor().fit(*targets("1000.smi")),
    ("MixtureModel.fit", "30 pairs"): lambda: fit_mixtures(30),
    ("MixtureModel.fit", "1,000 pairs"): lambda: fit_mixtures(1000),
    ("nearest_odorants", "1,000 SMILES"): lambda: olfnb.nearest_odorants(lines("1000.smi")),
    ("score_descriptors", "300 molecules"): lambda: score_table("300.smi"),
    ("find_words", "10,000 sentences"): lambda: olfnb.find_words(
        [PROSE] * 10_000, ["rose", "fatty", "green"]
    ),
    ("translate_ratings", "3 words"): lambda: olfnb.translate_ratings({"floral": 8, "onion": 0, "fruity": 2}),
}
COMMANDS = [
    "--help",
    "data list",
    "predict vanillin",
    "predict molecules.csv -o out.html",
    "predict 5000.smi -o out.xlsx",
    "predict 20000.smi -o out.csv",
    "predict 200000.smi -o out.csv",
    "predict fougere.csv --formula",
    "predict peaks.csv --formula",
    "compare rose_a.csv rose_b.csv",
    "compare long_a.csv long_b.csv -o out.html",
    "metamers muguet.csv --replace Lilial",
    "metamers long_a.csv -o out.xlsx",
    "omissions fougere.csv",
    "align vanillin eugenol",
    "align 1000.smi -o out.npy",
    "space words.csv",
    "space many_words.csv -o out.csv",
]


def time_call(number):
    """In the child process: a first call, a second, and the result's display in a notebook."""
    call, marks = list(CALLS.values())[number], [time.perf_counter()]
    for _ in range(2):
        result = call()
        marks.append(time.perf_counter())
    getattr(result, "_repr_html_", result.__repr__)()
    marks.append(time.perf_counter())
    print(json.dumps([later - earlier for earlier, later in pairwise(marks)]))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        # An empty folder for numba's compiled code, as after an install.
        options = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}}

        def command(words):
            elapsed, memory, _ = process(Path(sys.executable).with_name("olfnb"), *words.split(), **options)
            return [f"`olfnb {words}`", f"{elapsed:.2f}", f"{memory:.0f}"]

        header = ["Command", "Seconds", "Peak MB"]
        table(
            "The first run after an install",
            header,
            [command("align vanillin eugenol"), command("space words.csv")],
            "These commands compile their kernels once, and keep them on disk.",
        )
        table(
            "Commands",
            header,
            map(command, COMMANDS),
            "One run each, start-up included. `N.smi` holds N generated esters, `long_a.csv` and `long_b.csv` 150 "
            "materials with amounts, `peaks.csv` 500 inverted systematic names, and `many_words.csv` 5,000 rows; the other files are those of `examples/`. "
            "Memory is that of the largest process.",
        )
        rows = []
        for number, (function, given) in enumerate(CALLS):
            _, memory, output = process(sys.executable, __file__, number, **options)
            rows.append([f"`{function}`", given, *(f"{t:.3f}" for t in json.loads(output)), f"{memory:.0f}"])
        table(
            "Python and notebooks",
            ["Function", "Input", "First call, s", "Second call, s", "Display, s", "Peak MB"],
            rows,
            "The SMILES are generated esters, which are larger than most odorants. Each row is a new process, so the first call includes imports and loading the weights. Display is the "
            "time that Jupyter then takes to build the result's view. Alignment from SMILES spends nearly all its "
            "time on RDKit's conformers, which a second call reuses only for inputs of up to 48 molecules.",
        )


if __name__ == "__main__":
    time_call(int(sys.argv[1])) if sys.argv[1:] else main()
