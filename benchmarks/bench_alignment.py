"""The aligner against RDKit and CDPKit, on molecules and pairs that it was not tuned on."""

import os
import re
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import process, seconds, table
from numba import njit
from numba.core.registry import cpu_target
from rdkit import Chem, RDConfig
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers, rdGaussianShape, rdShapeAlign
from samples import everyday

import olfnb
from olfnb.alignment import kernel
from olfnb.alignment.archive import to_arrays, write_arrays
from olfnb.alignment.batches import build_structures
from olfnb.alignment.clouds import HEADER, pack
from olfnb.alignment.lanes import WIDTH, floats, largest, local_rows, splat
from olfnb.alignment.matrix import score_matrix
from olfnb.alignment.search import similarities
from olfnb.alignment.structures import ShapeOptions, Structure, pack_shapes
from olfnb.chem.conformers import _embed, _random_seed, _stretch, make_conformers
from olfnb.chem.isomers import choose_isomer

RADIUS, PAIRS = 1.7, 3000
SCORES = ("shape", "percept", "balanced")
FEATURES = cpu_target.target_context.codegen().magic_tuple()[-1].split(",")
NAMES = {"+avx512f": "AVX-512", "+avx2": "AVX2", "+neon": "NEON"}
INSTRUCTIONS = next(
    (name for feature, name in NAMES.items() if feature in FEATURES), "the baseline instructions"
)
AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def odorant_smiles():
    return sorted({material.smiles for material in everyday() if material.role == "odorant"})


def odorants():
    return [
        Chem.Mol(item.binary)
        for item in ShapeOptions().attempt_all(odorant_smiles())
        if isinstance(item, Structure)
    ]


def drugs():
    return list(Chem.SDMolSupplier(str(Path(RDConfig.RDContribDir, "PBF/testData/egfr.sdf")), removeHs=False))


def library_of(mols, score):
    return pack_shapes(ShapeOptions(score).attempt_all(mols), score)


def random_pairs(count, size):
    pairs = np.random.default_rng(2027).integers(count, size=(2 * size, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]][:size]


def rdkit_options(start=rdGaussianShape.StartMode.ROTATE_180):
    shape, overlay = rdGaussianShape.ShapeInputOptions(), rdGaussianShape.ShapeOverlayOptions()
    shape.useColors, overlay.optimMode, overlay.startMode = False, rdGaussianShape.OptimMode.SHAPE_ONLY, start
    return shape, overlay


# Each aligner prepares its shapes, and returns a function from pairs to Tanimoto values.
def gaussian_shape(mols, *start):
    shape, overlay = rdkit_options(*start)
    shapes = [rdGaussianShape.ShapeInput(mol, -1, shape, overlay) for mol in mols]
    return lambda pairs: [
        rdGaussianShape.AlignShapes(shapes[i], shapes[j], overlay)[1] for i, j in pairs.tolist()
    ]


def shape_align(mols):
    radius = RADIUS * (2.7 / np.sqrt(8)) ** (
        1 / 3
    )  # its Gaussians have height 2.7, so this gives the same width

    def prepare(mol):
        options = rdShapeAlign.ShapeInputOptions()
        options.useColors, options.atomRadii = False, [(k, radius) for k in range(mol.GetNumAtoms())]
        return rdShapeAlign.PrepareConformer(mol, -1, options)

    bare = [Chem.RemoveAllHs(mol) for mol in mols]
    fixed, moving = list(map(prepare, bare)), list(map(prepare, bare))
    return lambda pairs: [rdShapeAlign.AlignShapes(fixed[i], moving[j])[0] for i, j in pairs.tolist()]


def cdpkit(mols):
    from CDPL import Math, Shape

    shapes, aligners = [], []
    for mol in mols:
        shapes.append(Shape.GaussianShape())
        for point in Chem.RemoveAllHs(mol).GetConformer().GetPositions():
            shapes[-1].addElement(Math.Vector3D(point.tolist()), RADIUS, 0, np.sqrt(8))
        aligners.append(Shape.FastGaussianShapeAlignment(shapes[-1]))

    def score(i, j):
        return Shape.calcShapeTanimotoScore(aligners[i].getResult(0)) if aligners[i].align(shapes[j]) else 0

    return lambda pairs: [score(i, j) for i, j in pairs.tolist()]


def ours(mols, score, method="fast"):
    clouds = library_of(mols, score).clouds
    return lambda pairs: similarities(clouds, pairs, method)


def race(functions, pieces, repeats):
    """Each function's processor time for all `pieces`. They take turns on each piece, and its fastest run counts."""
    times = np.empty((repeats, len(pieces), len(functions)))
    for repeat, piece, function in np.ndindex(times.shape):
        start = time.process_time()
        functions[function](pieces[piece])
        times[repeat, piece, function] = time.process_time() - start
    return times.min(0).sum(0)


def against_peers(title, mols, count, peers):
    pairs = random_pairs(len(mols), count)
    best = {score: ours(mols, score, "thorough")(pairs) for score in SCORES}
    aligners = [("RDKit `rdGaussianShape`, `ROTATE_180`", "shape", gaussian_shape(mols))]
    if peers:
        default = gaussian_shape(mols, rdGaussianShape.StartMode.A_LA_PUBCHEM)
        aligners += [
            ("RDKit `rdGaussianShape`, default starts", "shape", default),
            ("RDKit `rdShapeAlign`", "shape", shape_align(mols)),
            *([("CDPKit `FastGaussianShapeAlignment`", "shape", cdpkit(mols))] if find_spec("CDPL") else []),
        ]
    aligners += [(f'**olfnb, `score="{score}"`**', score, ours(mols, score)) for score in SCORES]
    found = [np.array(aligner(pairs)) for *_, aligner in aligners]
    times = race([aligner for *_, aligner in aligners], np.array_split(pairs, 3), 5 if peers else 15) / len(
        pairs
    )
    rows = [
        (
            name,
            f"{each * 1e6:,.1f}",
            f"{times[0] / each:.1f}×",
            f"{scores.mean():.4f}",
            f"{np.mean(scores >= 0.99 * best[score]):.1%}",
        )
        for (name, score, _), each, scores in zip(aligners, times, found, strict=True)
    ]
    table(
        f"Alignment with {INSTRUCTIONS}: {title}",
        ["Aligner", "µs a pair", "Speed", "Mean Tanimoto", "Within 1% of 300 starts"],
        rows,
        f"{count:,} random pairs of {len(mols)} molecules with {np.mean([mol.GetNumHeavyAtoms() for mol in mols]):.0f} "
        f"heavy atoms on average; one core; shapes prepared beforehand. All rows but the last two score heavy atoms of radius {RADIUS} Å, "
        "and each aligner reports its own Tanimoto. The last two have hydrogens and eight channels.",
    )


def rdkit_shape(mol):
    return rdGaussianShape.ShapeInput(mol, -1, *rdkit_options())


def rdkit_search(query, shapes):
    overlay = rdkit_options()[1]
    return [rdGaussianShape.AlignShapes(query, shape, overlay)[1] for shape in shapes]


def from_smiles(score):
    def embedded(smiles):
        mol, options = Chem.AddHs(Chem.MolFromSmiles(smiles)), rdDistGeom.ETKDGv3()
        options.randomSeed = 1
        rdDistGeom.EmbedMolecule(mol, options)
        rdForceFieldHelpers.MMFFOptimizeMolecule(mol)
        return rdkit_shape(mol)

    def mine(smiles):
        _embed.cache_clear()
        olfnb.best_matches(smiles[0], smiles[1:], score=score, n_jobs=1)

    def theirs(smiles):
        rdkit_search(embedded(smiles[0]), map(embedded, smiles[1:]))

    smiles = np.random.default_rng(2027).permutation(odorant_smiles())[:301].tolist()
    return race([mine, theirs], [smiles], 5)


def write_library(path, mols, score, count):
    options = ShapeOptions(score)
    built = list(build_structures(mols, options, named=True, n_jobs=1))
    write_arrays(path, to_arrays((built[k % len(built)] for k in range(count)), options))


def from_library(mols, folder, score, top):
    path, count, shapes = Path(folder, f"{score}.npz"), 30_000, list(map(rdkit_shape, mols))
    if not path.exists():
        write_library(path, mols, score, count)
    queries = range(50, len(mols), 100)
    mine, theirs = race(
        [
            lambda k: olfnb.best_matches(mols[k], path, score=score, top=top, n_jobs=1),
            lambda k: rdkit_search(shapes[k], shapes),
        ],
        queries,
        5,
    )
    return mine / len(queries), theirs / len(queries) * count / len(mols)


def single_calls(mols, score):
    shape, overlay = rdkit_options()
    copies, pairs = list(map(Chem.Mol, mols)), random_pairs(len(mols), 300).tolist()
    functions = [
        lambda piece: [olfnb.align(mols[i], mols[j], score=score) for i, j in piece],
        lambda piece: [
            rdGaussianShape.AlignMol(copies[i], copies[j], shape, shape, overlay) for i, j in piece
        ],
    ]
    return race(functions, [pairs[k::6] for k in range(6)], 9) / len(pairs)


def from_mols(mols):
    n, aligner, pairs = len(mols), gaussian_shape(mols), random_pairs(len(mols), 1000)
    functions = [
        lambda _: olfnb.similarity_matrix(mols, score="shape", n_jobs=1),
        lambda _: aligner(pairs),
        lambda _: olfnb.similarity_matrix(mols[200:201], mols * 15, score="shape", n_jobs=1),
        lambda _: rdkit_search(rdkit_shape(mols[200]), map(rdkit_shape, mols)),
    ]
    times = race(functions, [None], 3) * [1, n * (n - 1) / 2 / len(pairs), 1, 15]
    return [
        (f"`similarity_matrix`, {n} RDKit molecules in 3D", "shape", *times[:2]),
        (f"one query against {15 * n:,} RDKit molecules in 3D", "shape", *times[2:]),
    ]


def whole_calls(mols):
    saved = "one query against a saved library of 30,000, loading included"
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            *(
                ("one query against 300 odorants, from SMILES", score, *from_smiles(score))
                for score in SCORES[:2]
            ),
            *(
                (f"{saved}; `top=100`", score, *from_library(mols, folder, score, 100))
                for score in SCORES[:2]
            ),
            ("the same, with a row for every molecule", "shape", *from_library(mols, folder, "shape", None)),
            *(
                ("one `align` of two RDKit molecules in 3D", score, *single_calls(mols, score))
                for score in SCORES[:2]
            ),
            *from_mols(mols),
        ]
    table(
        f"Alignment with {INSTRUCTIONS}: whole calls",
        ["Call", "Score", "olfnb, s", "RDKit, s", "Speed"],
        [
            (name, score, f"{mine:.3g}", f"{theirs:.3g}", f"{theirs / mine:.1f}×")
            for name, score, mine, theirs in jobs
        ],
        "Odorants, one core, processor time, preparation included. RDKit always scores shape alone (`ROTATE_180`). From SMILES it "
        "uses ETKDG and MMFF94; against the saved library, its shapes are in memory. The large inputs repeat the odorants above, "
        "and RDKit's times for them are scaled up from one pass.",
    )


def conformers():
    def with_etkdg(smiles, seed):
        mol, options = Chem.AddHs(Chem.MolFromSmiles(choose_isomer(smiles))), rdDistGeom.ETKDGv3()
        options.randomSeed = _random_seed(seed, 0)
        rdDistGeom.EmbedMolecule(mol, options)
        _stretch(mol)
        rdForceFieldHelpers.MMFFOptimizeMolecule(mol, maxIters=500)
        return mol

    smiles = odorant_smiles()[1::3] + odorant_smiles()[2::3]
    sets = [[with_etkdg(text, seed) for text in smiles] for seed in (0, 1)]
    sets += [[make_conformers(text, 1, seed).mol for text in smiles] for seed in (0, 1)]
    pairs = np.triu_indices(len(smiles), 1)
    scores = np.array(
        [[score_matrix(library_of(mols, score), n_jobs=1)[pairs] for score in SCORES] for mols in sets]
    )
    changes = {
        "ETKDG: another seed": scores[:1] - scores[1:2],
        "olfnb's conformers for ETKDG's, with the same seed": scores[2:] - scores[:2],
        "olfnb: another seed": scores[2:3] - scores[3:],
    }
    table(
        "Alignment: what the cheaper conformers change",
        ["Change", *SCORES],
        [
            (name, *(f"{np.median(each):.4f}; {each.mean():.4f}" for each in np.abs(change).swapaxes(0, 1)))
            for name, change in changes.items()
        ],
        f"The median and the mean change of similarity, over all pairs of {len(smiles)} odorants. The yardstick is RDKit's full ETKDG, "
        "then the same stretching of chains, and 500 steps of MMFF94.",
    )


def a_million(mols):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "million.npz")
        write_library(path, mols, "percept", 10**6)
        command = (
            sys.executable,
            "-c",
            "from olfnb.cli.main import main; main()",
            "align",
            "vanillin",
            path,
            "-j",
            "1",
        )
        for name, extra in [
            ("`--top 100`", ["--top", "100"]),
            ("every row to a .csv", ["-o", Path(folder, "all.csv")]),
        ]:
            elapsed, memory, _ = process(*command, *extra)
            rows.append((name, f"{elapsed:.1f}", f"{memory:.0f}"))
        size = path.stat().st_size
    table(
        f"Alignment with {INSTRUCTIONS}: a million shapes",
        ["Result", "Seconds", "Peak MB"],
        rows,
        f'`olfnb align vanillin million.npz` on one core, start-up included; `score="percept"`. The file has {size / 1e9:.1f} GB.',
    )


def threads_and_start(mols):
    rows = []
    for score in ("shape", "percept"):
        library = library_of(mols, score)
        one, two = (
            seconds(lambda jobs=jobs, library=library: score_matrix(library, n_jobs=jobs)) for jobs in (1, 2)
        )
        rows.append(
            (f'all pairs, `score="{score}"`: two threads against one', f"{one / two:.2f}× ({two:.2f} s)")
        )
    with tempfile.TemporaryDirectory() as folder:
        command = sys.executable, "-c", "import olfnb; olfnb.align('vanillin', 'eugenol')"
        for label in ("first ever, compiling the kernel", "compiled before"):
            elapsed = process(*command, env=os.environ | {"NUMBA_CACHE_DIR": folder})[0]
            rows.append((f"a new Python and one `align` of two names: {label}", f"{elapsed:.1f} s"))
    table(f"Alignment with {INSTRUCTIONS}: threads and start-up", ["What", "Result"], rows)


@njit
def multiply_adds(repeats, x):
    """Twelve independent chains, which keep every multiply-add unit busy."""
    chains, total = local_rows(12), splat(0)
    for k in range(12):
        chains[k] = x + k
    for _ in range(repeats):
        for k in range(12):
            chains[k] = chains[k] * x + x
    for k in range(12):
        total += chains[k]
    return largest(total)


def scoring_loop(prepare, score):
    @njit(error_model="numpy")
    def repeat(data, size, room, repeats):
        cloud, point = floats(data, HEADER), local_rows(14)
        problem = prepare(cloud, size, cloud, size, 1, floats(room, 0))
        for k in range(kernel.POINT):
            point[k] = 0.5
        for _ in range(repeats):
            score(problem, point)
            point[kernel.SHIFT] += 1e-9 * point[kernel.SLOPE]  # each result feeds the next call
        return largest(point[kernel.VALUE])

    return repeat


def vector_share(function):
    """The register that the compiled multiply-adds use most, and their share that work on whole vectors."""
    assembly = function.inspect_asm(function.signatures[0])
    found = re.findall(r"\b(?:vfn?m(?:add|sub)\d+[ps]s|fml[as]|fn?m(?:add|sub))\s.*", assembly)
    registers = [
        match[0] if (match := re.search(r"[xyz]mm|\.4s", line)) and "ss\t" not in line else ""
        for line in found
    ]
    most = max(set(registers), key=registers.count, default="")
    return f"{registers.count(most) / len(found):.0%} `{most}`" if most else "none"


def arithmetic(small, large):
    multiply_adds(1, np.float32(0.5))
    peak = 5e6 * 12 * WIDTH * 2 / race([lambda x: multiply_adds(5_000_000, x)], [np.float32(0.5)], 9)[0]
    rows = [("multiply-adds alone (the peak)", f"{peak / 1e9:.0f}", "100%", vector_share(multiply_adds))]
    # Floating-point operations for one pair of atoms in the inner loop, and the poses in one vector.
    for stage, prepare, score, operations, poses in [
        ("scouts", kernel._sketch_problem, kernel._score_scouts, 15, WIDTH),
        ("finalists", kernel._problem, kernel._score_finalists, 30, kernel.FINALISTS),
    ]:
        repeat = scoring_loop(prepare, score)
        for mols in (small, large):
            mol = sorted(mols, key=lambda mol: mol.GetNumHeavyAtoms())[len(mols) // 2]
            size, data = (
                mol.GetNumHeavyAtoms(),
                np.pad(pack(ShapeOptions("shape").attempt(mol).clouds("shape"), "shape").data, (0, WIDTH)),
            )
            job = data, size, np.empty(3 * size * (size + WIDTH), np.float32), 20_000
            rate = (
                job[-1]
                * size**2
                * poses
                * operations
                / race([lambda job, repeat=repeat: repeat(*job)], [job], 15)[0]
            )
            rows.append(
                (
                    f"scoring {stage}, {size} × {size} atoms",
                    f"{rate / 1e9:.0f}",
                    f"{rate / peak:.0%}",
                    vector_share(repeat),
                )
            )
    table(
        f"Alignment with {INSTRUCTIONS}: distance from the core's peak",
        ["Loop", "GFLOP/s", "Of the peak", "Multiply-adds on vector registers"],
        rows,
        "Single precision, one core. Only the inner loop's operations are counted. The last column is read from the "
        "compiled code: `zmm` registers hold 16 numbers, `ymm` 8, and `xmm` or `.4s` 4.",
    )


def main():
    small, large, native = odorants(), drugs(), "NUMBA_CPU_FEATURES" not in os.environ
    against_peers("odorants", small, PAIRS, native)
    against_peers("drug-sized molecules (EGFR ligands, from RDKit's files)", large, PAIRS // 3, native)
    whole_calls(small)
    if native:
        a_million(small)
        conformers()
        threads_and_start(small)
        arithmetic(small, large)
    if WIDTH == 16:  # the same core, held to AVX2
        subprocess.run([sys.executable, __file__], env=os.environ | AVX2, check=True)


if __name__ == "__main__":
    main()
