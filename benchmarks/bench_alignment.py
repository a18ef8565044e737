"""The aligner against RDKit and CDPKit, on molecules and pairs that it was not tuned on."""

import os
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import process, seconds, table
from numba import njit
from rdkit import Chem, RDConfig
from rdkit.Chem import rdGaussianShape, rdShapeAlign
from samples import everyday

import olfnb
from olfnb.alignment import kernel
from olfnb.alignment.clouds import HEADER, pack
from olfnb.alignment.lanes import WIDTH, floats, largest, local_rows, splat
from olfnb.alignment.matrix import score_matrix
from olfnb.alignment.search import similarities
from olfnb.alignment.structures import ShapeOptions, Structure, pack_shapes

RADIUS, PAIRS = 1.7, 3000


def odorants():
    smiles = sorted({material.smiles for material in everyday() if material.role == "odorant"})
    return [
        Chem.Mol(item.binary) for item in ShapeOptions().attempt_all(smiles) if isinstance(item, Structure)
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


def measure(aligner, pairs, repeats=3):
    """Seconds a pair, and the scores."""
    scores = np.array(aligner(pairs))
    return seconds(lambda: aligner(pairs), repeats) / len(pairs), scores


def against_peers(title, mols, count):
    pairs = random_pairs(len(mols), count)
    best = {score: ours(mols, score, "thorough")(pairs) for score in ("shape", "percept")}
    default = rdGaussianShape.StartMode.A_LA_PUBCHEM
    aligners = [
        ("RDKit `rdGaussianShape`, `ROTATE_180`", "shape", gaussian_shape(mols), 3),
        ("RDKit `rdGaussianShape`, default starts", "shape", gaussian_shape(mols, default), 1),
        ("RDKit `rdShapeAlign`", "shape", shape_align(mols), 1),
        *([("CDPKit `FastGaussianShapeAlignment`", "shape", cdpkit(mols), 1)] if find_spec("CDPL") else []),
        ('**olfnb, `score="shape"`**', "shape", ours(mols, "shape"), 9),
        ('**olfnb, `score="percept"`**', "percept", ours(mols, "percept"), 9),
    ]
    results = [(name, score, *measure(aligner, pairs, repeats)) for name, score, aligner, repeats in aligners]
    rows = [
        (
            name,
            f"{time * 1e6:,.1f}",
            f"{results[0][2] / time:.1f}×",
            f"{found.mean():.4f}",
            f"{np.mean(found >= 0.99 * best[score]):.1%}",
        )
        for name, score, time, found in results
    ]
    table(
        title,
        ["Aligner", "µs a pair", "Speed", "Mean Tanimoto", "Within 1% of 300 starts"],
        rows,
        f"{count:,} random pairs of {len(mols)} molecules with {np.mean([mol.GetNumHeavyAtoms() for mol in mols]):.0f} "
        f"heavy atoms on average; one core; shapes prepared beforehand. All rows but the last score heavy atoms of radius {RADIUS} Å, "
        "and each aligner reports its own Tanimoto. The last has hydrogens and eight channels.",
    )


def whole_calls(mols):
    shape, overlay = rdkit_options()
    sample, many = [Chem.Mol(mol) for mol in mols[:500]], [mols[k % len(mols)] for k in range(100_000)]
    query = rdGaussianShape.ShapeInput(mols[200], -1, shape, overlay)
    pair_time = measure(gaussian_shape(mols), random_pairs(len(mols), 1000))[0]
    screen_time = seconds(
        lambda: [
            rdGaussianShape.AlignShapes(query, rdGaussianShape.ShapeInput(mol, -1, shape, overlay), overlay)
            for mol in sample
        ]
    ) / len(sample)
    couples = list(zip(sample[:200], sample[200:], strict=False))
    single_time = seconds(
        lambda: [rdGaussianShape.AlignMol(a, b, shape, shape, overlay) for a, b in couples]
    ) / len(couples)
    prepared = library_of(mols, "shape")
    repeated = pack_shapes(ShapeOptions("shape").attempt_all(mols) * (100_000 // len(mols) + 1), "shape")[
        :100_000
    ]
    n = len(mols)
    jobs = [
        (
            f"`similarity_matrix`, {n} RDKit molecules in 3D",
            seconds(lambda: olfnb.similarity_matrix(mols, score="shape", n_jobs=1), 2),
            pair_time * n * (n - 1) / 2,
        ),
        (
            "one query against 100,000 RDKit molecules in 3D",
            seconds(lambda: olfnb.similarity_matrix(mols[200:201], many, score="shape", n_jobs=1), 1),
            screen_time * 1e5,
        ),
        (
            "the same, shapes prepared beforehand",
            seconds(lambda: score_matrix(prepared[200:201], repeated, n_jobs=1)),
            1e5 * measure(gaussian_shape(mols), np.array([(200, k) for k in range(n)]))[0],
        ),
        (
            "one `align` of two RDKit molecules in 3D",
            seconds(lambda: [olfnb.align(a, b, score="shape") for a, b in couples]) / len(couples),
            single_time,
        ),
    ]
    table(
        "Alignment: whole calls",
        ["Call", "olfnb, s", "RDKit, s", "Speed"],
        [(name, f"{mine:.3g}", f"{theirs:.3g}", f"{theirs / mine:.1f}×") for name, mine, theirs in jobs],
        '`score="shape"` on odorants, one core, preparation included. The 100,000 repeat the odorants above. '
        "RDKit's times (`ROTATE_180`) are scaled up from samples of 200 to 1,000 pairs.",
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
            time = process(*command, env=os.environ | {"NUMBA_CACHE_DIR": folder})[0]
            rows.append((f"a new Python and one `align` of two names: {label}", f"{time:.1f} s"))
    table("Alignment: threads and start-up", ["What", "Result"], rows)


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


def scoring_loop(score):
    @njit(error_model="numpy")
    def repeat(data, size, room, repeats):
        cloud, point = floats(data, HEADER), local_rows(14)
        problem = kernel._problem(cloud, size, cloud, size, 1, floats(room, 0))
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
    peak = 5e6 * 12 * WIDTH * 2 / seconds(lambda: multiply_adds(5_000_000, np.float32(0.5)))
    rows = [("multiply-adds alone (the peak)", f"{peak / 1e9:.0f}", "100%", vector_share(multiply_adds))]
    # Floating-point operations for one pair of atoms in the inner loop, and the poses in one vector.
    for stage, score, operations, poses in [
        ("scouts", kernel._score_scouts, 20, 16),
        ("finalists", kernel._score_finalists, 30, 4),
    ]:
        repeat = scoring_loop(score)
        for mols in (small, large):
            mol = sorted(mols, key=lambda mol: mol.GetNumHeavyAtoms())[len(mols) // 2]
            size, data = (
                mol.GetNumHeavyAtoms(),
                np.pad(pack(ShapeOptions("shape").attempt(mol).clouds("shape")).data, (0, WIDTH)),
            )
            job = data, size, np.empty(3 * size * (size + WIDTH), np.float32), 20_000
            rate = (
                job[-1]
                * size**2
                * poses
                * operations
                / seconds(lambda job=job, repeat=repeat: repeat(*job), 4)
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
        "Alignment: distance from the core's peak",
        ["Loop", "GFLOP/s", "Of the peak", "Multiply-adds on vector registers"],
        rows,
        "Single precision, one core. Only the inner loop's operations are counted. The last column is read from the "
        "compiled code: `zmm` registers hold 16 numbers, `ymm` 8, and `xmm` or `.4s` 4.",
    )


def main():
    small, large = odorants(), drugs()
    against_peers("Alignment: odorants", small, PAIRS)
    against_peers("Alignment: drug-sized molecules (EGFR ligands, from RDKit's files)", large, PAIRS // 3)
    whole_calls(small)
    threads_and_start(small)
    arithmetic(small, large)


if __name__ == "__main__":
    main()
