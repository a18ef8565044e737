"""PerceptualSpace against SciPy on GoodScents, and on 50,000 molecules against the exact method.

With `--exact`, the 50,000 are also embedded exactly, which takes some ten minutes and 8 GB.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import process, seconds, table
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist

from olfnb.data.odorants import load_goodscents
from olfnb.data.sources import is_fetched
from olfnb.space.graph import overlap_graph
from olfnb.space.isomap import geodesic_blocks, geodesics, joined_squares
from olfnb.space.model import PerceptualSpace
from olfnb.space.wordsets import distinct_sets, odorous

LARGE, MEDIUM = 50_000, 9_500


def synthetic(n, words=667, families=12):
    """Like GoodScents in outline: five words a molecule, drawn from two of twelve skewed families."""
    rng = np.random.default_rng(0)
    taste = rng.gamma(0.25, size=(families, words)) / np.arange(3, words + 3) ** 1.1
    shares = 1 / np.arange(2, families + 2)
    pair = rng.choice(families, (n, 2), p=shares / shares.sum())
    rows = np.repeat(np.arange(n), 1 + rng.negative_binomial(3, 0.42, n))
    family = pair[rows, (rng.random(len(rows)) < 0.3).astype(int)]
    columns = np.empty(len(rows), int)
    for number, weights in enumerate(taste):
        columns[family == number] = rng.choice(words, (family == number).sum(), p=weights / weights.sum())
    return csr_array(csr_array((np.ones(len(rows)), (rows, columns)), shape=(n, words)) > 0, dtype=float)


def with_scipy(labels):
    """Geodesics and six coordinates, the direct way."""
    shared = labels @ labels.T
    lengths = np.where(shared > 0, 1 - shared / np.sqrt(np.outer(*[shared.diagonal()] * 2)), np.inf)
    paths = shortest_path(csgraph_from_dense(lengths, null_value=np.inf), directed=False)
    squared = np.where(np.isinf(paths), 1, paths) ** 2
    inner = -0.5 * (squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean())
    values, vectors = eigh(inner, subset_by_index=[len(inner) - 6, len(inner) - 1])
    return paths, (vectors * np.sqrt(values))[:, ::-1]


def against_scipy():
    name = "GoodScents" if is_fetched() else "a synthetic stand-in for GoodScents"
    labels = odorous(load_goodscents().values).to_numpy(float) if is_fetched() else synthetic(4_243).toarray()
    start = time.perf_counter()
    paths, points = with_scipy(labels)
    peer = time.perf_counter() - start
    space = PerceptualSpace(n_jobs=1).fit(labels[:50])  # compiles the kernels
    one = seconds(lambda: space.fit(labels), repeats=1)
    every = seconds(lambda: PerceptualSpace().fit(labels), repeats=1)
    sets, number = distinct_sets(csr_array(labels))
    ours = geodesics(overlap_graph(sets))[np.ix_(number, number)]
    assert np.array_equal(np.isinf(ours), np.isinf(paths))
    apart = np.abs(ours[np.isfinite(paths)] - paths[np.isfinite(paths)]).max()
    moved = np.abs(np.abs(space.embedding_) - np.abs(points)).max()
    assert apart < 1e-12 and moved < 1e-6
    table(
        "Fitting a perceptual space",
        ["Method", "Seconds", "Times faster"],
        [
            ["SciPy's `shortest_path` and `eigh`, one core", f"{peer:.1f}", "1"],
            ["`PerceptualSpace.fit`, one core", f"{one:.2f}", f"{peer / one:.0f}"],
            ["`PerceptualSpace.fit`, all cores", f"{every:.2f}", f"{peer / every:.0f}"],
        ],
        f"The {len(labels):,} molecules of {name}, in six dimensions. The geodesics differ from SciPy's "
        f"by at most {apart:.0e}, and the coordinates, signs aside, by {moved:.0e}.",
    )


def exact_in_single_precision(labels):
    """The exact embedding, with the geodesics held in half the memory."""
    sets, number = distinct_sets(labels)
    counts, n = np.bincount(number), sets.shape[0]
    squared, row = np.empty((n, n), np.float32), 0
    for block in geodesic_blocks(overlap_graph(sets), sets):
        squared[row : row + len(block)] = joined_squares(block, capped=False)
        row += len(block)
    roots, unit = np.sqrt(counts), np.sqrt(counts / counts.sum())

    def times(vector):
        product = -0.5 * roots * (squared @ (roots * (vector - unit * (unit @ vector))).astype(np.float32))
        return product - unit * (unit @ product)

    values, vectors = eigsh(LinearOperator((n, n), matvec=times, dtype=float), 6, which="LA", tol=1e-5)
    return (vectors * np.sqrt(values) / roots[:, None])[number, ::-1]


def errors(exact, rough):
    step = len(exact) // 2_000
    r = np.corrcoef(pdist(exact[::step]), pdist(rough[::step]))[0, 1]
    return [f"{r:.3f}", f"{np.sqrt(procrustes(exact, rough)[2]):.0%}"]


def fit_in_new_process(n):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "points.npy"
        return *process(sys.executable, __file__, "--fit", n, file)[:2], np.load(file)


def at_scale(fits, exactly):
    rows = []
    for n, (elapsed, memory, rough) in fits.items():
        measured = (
            errors(exact_in_single_precision(synthetic(n)), rough) if exactly or n == MEDIUM else ["", ""]
        )
        rows.append([f"{n:,}", f"{elapsed:.1f}", f"{memory:,.0f}", *measured])
    table(
        "Large word tables",
        ["Molecules", "Seconds", "Peak MB", "r of distances with the exact space", "Error of positions"],
        rows,
        "Synthetic tables, fitted with the default 2,000 landmarks in a new process. The error is the root mean "
        "square distance to the exact positions after a Procrustes fit, over the space's radius. "
        "The exact space of 50,000 is too slow for this run; space.md has that error.",
    )


def main():
    # These come first, since a child process inherits its parent's peak memory.
    fits = {n: fit_in_new_process(n) for n in (MEDIUM, LARGE)}
    against_scipy()
    at_scale(fits, "--exact" in sys.argv)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        np.save(sys.argv[3], PerceptualSpace().fit_transform(synthetic(int(sys.argv[2]))))
    else:
        main()
