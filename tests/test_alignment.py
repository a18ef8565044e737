"""The overlap, its gradient, the search, and the public functions built on them."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdGaussianShape
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from olfnb.alignment import kernel
from olfnb.alignment.clouds import channel_overlaps, make_cloud, pack
from olfnb.alignment.lanes import WIDTH
from olfnb.alignment.search import METHODS, similarities
from olfnb.alignment.structures import ShapeOptions, pack_shapes
from olfnb.api.align import align, best_matches
from olfnb.api.alignment_space import AlignmentSpace
from olfnb.api.similarity import similarity_matrix
from olfnb.chem.conformers import make_conformers, positions
from olfnb.chem.molecules import canonical
from olfnb.core.errors import MoleculeError, OlfnbError
from olfnb.materials.names import bundled_molecules

TOPS = ["C1C2CC3CC1CC(C2)C3", "CC(C)(C)S", "CN(C)C", "S=C=S", "c1ccccc1", "C1N2CN3CN1CN(C2)C3", "C", "S"]
CARVONE, IMPOSSIBLE = "C=C(C)[C@@H]1CC=C(C)C(=O)C1", "CC1(C)[C@H]2CC[C@@]1(C)C(=O)C2"
ODORANTS = sorted(
    {entry.smiles for entry in bundled_molecules().materials()[:713] if len(entry.smiles) < 45}
)[::15]
scores, seeds, odorants = (
    st.sampled_from(["percept", "balanced", "shape"]),
    st.integers(0, 2**32),
    st.sampled_from(ODORANTS),
)


def posed(smiles, seed=None):
    """An RDKit molecule in 3D; with a seed, its atoms are shuffled and it is moved at random."""
    mol = make_conformers(canonical(smiles)).mol
    if seed is not None:
        random = np.random.default_rng(seed)
        mol.GetConformer().SetPositions(
            Rotation.random(None, random).apply(positions(mol)[0]) + random.normal(0, 20, 3)
        )
        mol = Chem.RenumberAtoms(mol, random.permutation(mol.GetNumAtoms()).tolist())
    return mol


def random_cloud(random, size, score):
    numbers = np.append(6, random.choice([1, 1, 6, 7, 8, 16, 17], size - 1))
    return make_cloud(numbers, random.normal(0, 1.5, (size, 3)), random.normal(0, 0.3, size), score)


@pytest.mark.parametrize("score", ["percept", "balanced", "shape"])
def test_the_overlap_agrees_with_numerical_integration(score):
    result = align("2-acetylthiazole", "furfural", score=score)
    a, b = result.clouds[0], result.clouds[1].moved(result.transform)
    grid = np.mgrid[-10:10:0.5, -10:10:0.5, -10:10:0.5].reshape(3, -1).T

    def density(cloud):
        squares = ((grid[:, None] - cloud.centers) ** 2).sum(-1)
        return (
            np.exp(-squares / 2 / cloud.variances) / (2 * np.pi * cloud.variances) ** 1.5 @ cloud.amplitudes
        )

    first, second = density(a), density(b)
    assert list(result.channels.values()) == pytest.approx((first * second).sum(0) / 8, rel=1e-6)
    shared = (first * second).sum()
    assert result.similarity == pytest.approx(shared / ((first**2 + second**2).sum() - shared), abs=2e-5)


@given(scores, seeds, st.integers(20, 70), st.integers(1, 35))
def test_the_gradient_agrees_with_finite_differences(score, seed, n, m):
    random = np.random.default_rng(seed)
    clouds = [random_cloud(random, n, score), random_cloud(random, m, score)]
    packed = pack(clouds, score)
    start = np.tile(np.append(random.normal(0, 0.5, 3), Rotation.random(None, random).as_quat()), (WIDTH, 1))
    result = np.empty((1, kernel.POINT + 1), np.float32)
    job = np.pad(packed.data, (0, 16)), packed.bounds, packed.channels, np.array([[0, 1]])
    kernel.climb_all(*job, start.T[None].astype(np.float32, "C"), np.empty(30_000, np.float32), result, 0)

    framed = [cloud.moved(frame) for cloud, frame in zip(clouds, packed.frames, strict=True)]
    fixed, moving = framed[::-1] if result[0, kernel.SWAPPED] else framed
    turn = Rotation.from_quat(result[0, kernel.TURN : kernel.POINT], scalar_first=True)

    def log_overlap(step):
        centers = (turn * Rotation.from_rotvec(step[3:])).apply(moving.centers)
        centers += result[0, kernel.SHIFT : kernel.TURN] + step[:3]
        return np.log(channel_overlaps(fixed, moving._replace(centers=centers)).sum())

    assert np.log(result[0, kernel.VALUE]) == pytest.approx(log_overlap(np.zeros(6)), abs=2e-5)
    differences = [(log_overlap(step) - log_overlap(-step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert result[0, kernel.SLOPE : kernel.SHIFT] == pytest.approx(differences, abs=2e-5)


@pytest.mark.parametrize("smiles", TOPS)
@given(score=scores, first=seeds, second=seeds)
def test_a_symmetric_top_finds_its_copy_from_any_pose(smiles, score, first, second):
    assert align(posed(smiles, first), posed(smiles, second), score=score).similarity >= 0.99


@given(odorants, scores, seeds)
def test_a_moved_copy_is_put_back(smiles, score, seed):
    result = align(posed(smiles), posed(smiles, seed), score=score)
    assert result.similarity > 0.999
    assert np.array_equal(positions(result.poses[0]), positions(posed(smiles)))


@given(odorants, odorants, scores, st.sampled_from(METHODS))
def test_the_order_of_a_pair_does_not_matter(a, b, score, method):
    forward, backward = align(a, b, score=score, method=method), align(b, a, score=score, method=method)
    assert 0 < forward.similarity == backward.similarity <= 1
    assert forward.transform @ backward.transform == pytest.approx(np.eye(4), abs=1e-9)
    assert np.linalg.det(forward.transform) == pytest.approx(1)
    assert forward.table.loc["total", "similarity"] == pytest.approx(forward.similarity, abs=2e-5)


def test_vanillin_and_decalactone_in_both_orders():
    pair = ["vanillin", "gamma-decalactone"]
    assert align(*pair, score="shape").similarity == align(*pair[::-1], score="shape").similarity


@given(scores, seeds)
def test_a_mirror_image_is_not_a_copy(score, seed):
    mirrored = posed(CARVONE, seed)
    mirrored.GetConformer().SetPositions(-positions(mirrored)[0])
    result = align(posed(CARVONE), mirrored, score=score)
    assert result.similarity < 0.995
    assert np.linalg.det(result.transform) == pytest.approx(1)


@pytest.mark.parametrize(
    ("a", "b"), [("octane", "CCCCCCCC"), ("S", "S"), ("CCCCCCCCCC=O", "O=CCCCCCCCCC"), ("C[Se]C", "[Se](C)C")]
)
@pytest.mark.parametrize("score", ["percept", "balanced"])
def test_a_molecule_matches_itself_though_channels_are_empty(a, b, score):
    result = align(a, b, score=score)
    assert result.similarity == 1 and result.channels["N"] == 0 and len(result.channels) == 8
    assert np.isfinite(list(result.channels.values())).all()


def test_shape_is_what_rdkit_scores():
    shapes, overlay = rdGaussianShape.ShapeInputOptions(), rdGaussianShape.ShapeOverlayOptions()
    shapes.useColors = overlay.useDistCutoff = overlay.normalize = False
    for other in ODORANTS[:5]:
        result = align("vanillin", other, score="shape")
        theirs = [rdGaussianShape.ShapeInput(mol, -1, shapes, overlay) for mol in result.poses]
        assert rdGaussianShape.ScoreShape(*theirs, overlay)[1] == pytest.approx(result.similarity, abs=1e-3)


def test_balanced_channels_count_alike_and_one_that_both_lack_not_at_all():
    table = align("hexanol", "hexanethiol", score="balanced").table
    assert table["own_a"].tolist() == pytest.approx([1, 1, 1, 1, 0, 0, 1, 1, 6])
    assert table["own_b"].tolist() == pytest.approx([1, 1, 1, 0, 0, 1, 1, 1, 6])
    assert table["overlap"][["O", "N", "S"]].tolist() == [0, 0, 0] and table["similarity"]["total"] <= 5 / 7


def test_balanced_tells_a_thiol_from_an_alcohol_where_percept_does_not():
    molecules = ["hexanethiol"], ["hexanol", "heptanethiol"]
    (alcohol, thiol), (balanced_alcohol, balanced_thiol) = (
        similarity_matrix(*molecules, score=score)[0] for score in ("percept", "balanced")
    )
    assert alcohol > thiol and balanced_thiol > balanced_alcohol + 0.15


def test_balanced_does_not_scale_up_a_charge_that_is_only_rounding():
    cloud = make_cloud(np.array([8, 8]), np.eye(3)[:2], np.array([1e-6, -1e-6]), "balanced")
    assert channel_overlaps(cloud, cloud) == pytest.approx([1, 0, 0, 1, 0, 0, 0, 0])


@pytest.mark.parametrize("score", ["balanced", "shape"])
def test_the_fast_search_keeps_up_with_300_starts(score):
    clouds = pack_shapes(ShapeOptions(score).attempt_all(ODORANTS), score).clouds
    pairs = np.transpose(np.triu_indices(len(clouds), 1))
    close = similarities(clouds, pairs) >= 0.99 * similarities(clouds, pairs, "thorough")
    assert close.mean() >= {"balanced": 0.995, "shape": 0.98}[score]


@pytest.mark.parametrize("score", ["percept", "shape"])
def test_a_result_keeps_the_molecules_as_they_were_and_leaves_them_alone(score):
    a, b = posed(CARVONE), Chem.RemoveHs(posed("CCCCCC=O", 1))
    before = [mol.ToBinary(Chem.PropertyPickleOptions.AllProps) for mol in (a, b)]
    result = align(a, b, score=score)
    assert before == [mol.ToBinary(Chem.PropertyPickleOptions.AllProps) for mol in (a, b)]
    a.GetConformer().SetPositions(positions(a)[0] + 9)
    assert result.names == (canonical(CARVONE), "CCCCCC=O") and result.poses[1].GetNumAtoms() == 19
    assert np.array_equal(positions(result.poses[0]), positions(posed(CARVONE)))


def test_the_fast_search_keeps_up_with_the_slow_ones():
    clouds = pack_shapes(ShapeOptions().attempt_all(ODORANTS)).clouds
    pairs = np.transpose(np.triu_indices(len(clouds), 1))[::3]
    fast, thorough, annealed = (similarities(clouds, pairs, method) for method in METHODS)
    assert np.mean(fast >= 0.99 * thorough) >= 0.99
    assert fast.mean() >= annealed.mean() > 0.99 * thorough.mean()


@pytest.mark.parametrize("score", ["percept", "balanced", "shape"])
def test_a_score_does_not_depend_on_the_batch(score):
    molecules = [*ODORANTS, *TOPS, *(posed(smiles, 1) for smiles in ODORANTS[:20])]
    whole = similarity_matrix(molecules, score=score, n_jobs=1)
    assert np.array_equal(whole, whole.T) and (whole.diagonal() == 1).all() and whole.min() > 0
    assert np.array_equal(whole[::-1, ::-1], similarity_matrix(molecules[::-1], score=score, n_jobs=2))
    assert np.array_equal(whole[3:5], similarity_matrix(molecules[3:5], molecules, score=score, n_jobs=1))
    assert whole[-1, -2] == np.float32(align(*molecules[-2:], score=score).similarity)
    assert whole[3, -1] == np.float32(align(molecules[3], molecules[-1], score=score).similarity)


def test_more_conformers_never_lower_a_score():
    molecules = ["decanal", "muscone", IMPOSSIBLE, "geraniol"]
    with pytest.warns(UserWarning):
        one, four = similarity_matrix(molecules), similarity_matrix(molecules, n_conformers=4)
    assert not (four < one).any() and four[0, 1] > one[0, 1] + 0.05
    best = align("decanal", "muscone", n_conformers=4)
    assert np.float32(best.similarity) == four[0, 1]
    assert align(*best.poses).similarity == pytest.approx(best.similarity, abs=1e-3)


def test_a_failure_is_nan_with_its_reason_and_the_batch_goes_on():
    with pytest.warns(UserWarning, match=r"molecule 2 .*impossible.*molecule 4 .*up to 100"):
        matrix = similarity_matrix(["vanillin", IMPOSSIBLE, "hexanal", "C" * 150])
    assert np.isnan(matrix[[1, 3]]).all() and np.isnan(matrix[:, [1, 3]]).all()
    assert np.array_equal(matrix[::2, ::2], similarity_matrix(["vanillin", "hexanal"]))
    with pytest.warns(UserWarning, match="columns"):
        assert np.isnan(similarity_matrix(["vanillin"], [IMPOSSIBLE])).all()
    for call in (
        lambda: align("vanillin", IMPOSSIBLE),
        lambda: AlignmentSpace().fit(["vanillin", IMPOSSIBLE]),
    ):
        with pytest.raises(MoleculeError, match="impossible"):
            call()


def test_a_posed_mixture_or_salt_is_still_standardized():
    mixture = Chem.CombineMols(posed("CCCCCC=O"), posed("CC(O)COCC(C)O", 1))
    with pytest.warns(UserWarning, match="mixture"):
        assert np.isnan(similarity_matrix([mixture])).all()


@pytest.mark.parametrize("factor", [0.1, 100])
def test_coordinates_in_other_units_are_refused(factor):
    mol = posed(CARVONE)
    mol.GetConformer().SetPositions(factor * positions(mol)[0])
    with pytest.raises(MoleculeError, match="ångströms"):
        align(mol, "vanillin")
    with pytest.warns(UserWarning, match="ångströms"):
        assert np.isnan(similarity_matrix([mol], score="shape")).all()


def test_no_molecules_give_an_empty_matrix():
    assert similarity_matrix([]).shape == (0, 0)
    assert similarity_matrix(["vanillin"], []).shape == (1, 0)
    assert best_matches("vanillin", []).table.empty


@pytest.mark.parametrize(
    "option",
    [
        {"score": "color"},
        {"method": "best"},
        {"charges": "am1"},
        {"n_conformers": 0},
        {"n_conformers": 2.0},
        {"seed": -1},
    ],
)
def test_bad_options_are_refused(option):
    for call in (align, similarity_matrix, best_matches):
        with pytest.raises(OlfnbError, match="must be"):
            call(["vanillin"], ["hexanal"], **option)


def test_a_matrix_too_large_for_memory_is_refused_at_once():
    with pytest.raises(OlfnbError, match="too large for memory"):
        similarity_matrix(["CCO"] * 40_000)


def test_matches_are_ranked_and_failures_kept():
    library = [*ODORANTS, IMPOSSIBLE]
    table = best_matches("geraniol", library, top=5, n_jobs=1).table
    expected = np.sort(similarity_matrix(["geraniol"], ODORANTS, n_jobs=1)[0])[::-1][:5]
    assert table["similarity"][:5].tolist() == expected.tolist()
    assert table["status"].tolist() == ["ok"] * 5 + ["error"] and "impossible" in table["note"][5]


def test_the_space_gives_a_valid_kernel_for_new_molecules():
    train, new = ODORANTS[::2], ODORANTS[1::2]
    assert np.linalg.eigvalsh(similarity_matrix(ODORANTS, n_jobs=1)).min() < -1e-3
    space = AlignmentSpace().fit(train)
    assert space.embedding_.shape == (len(train), 10)
    assert space.transform(train) == pytest.approx(space.embedding_, abs=1e-9)
    assert space.transform(new[:1]) == pytest.approx(space.transform(new)[:1], abs=1e-12)
    assert np.linalg.eigvalsh(space.kernel(ODORANTS)).min() > -1e-10
    distances = np.linalg.norm(space.transform(new)[:, None] - space.embedding_, axis=-1)
    assert np.corrcoef(distances.ravel(), np.sqrt(2 - 2 * similarity_matrix(new, train)).ravel())[0, 1] > 0.9
    assert clone(space).fit(train[::-1]).embedding_[::-1] == pytest.approx(space.embedding_, abs=1e-6)


def test_a_precomputed_matrix_cross_validates_like_the_molecules():
    sizes = [Chem.MolFromSmiles(smiles).GetNumHeavyAtoms() for smiles in ODORANTS]
    matrix = similarity_matrix(ODORANTS, n_jobs=1)
    direct, precomputed = (
        cross_val_predict(
            make_pipeline(AlignmentSpace(4, similarity=kind), Ridge(0.01)), X, sizes, cv=KFold(3)
        )
        for kind, X in [("percept", ODORANTS), ("precomputed", matrix)]
    )
    assert direct == pytest.approx(precomputed) and np.corrcoef(direct, sizes)[0, 1] > 0.8
    with pytest.raises(OlfnbError, match="ones on the diagonal"):
        AlignmentSpace(similarity="precomputed").fit(3 * matrix)


def test_names_stay_text_in_jupyter():
    mol = posed("CCCO")
    mol.SetProp("_Name", "<b>x</b> $^$")
    assert "<b>x" not in align(mol, "CCO")._repr_html_() + best_matches(mol, [mol])._repr_html_()


def test_a_processor_without_wide_vectors_gets_the_same_scores(tmp_path):
    code = f"import olfnb, sys; olfnb.similarity_matrix({ODORANTS[:20]}, out=sys.argv[1])"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code, tmp_path / "plain.npy"], env=os.environ | plain, check=True)
    differences = np.abs(np.load(tmp_path / "plain.npy") - similarity_matrix(ODORANTS[:20]))
    assert np.quantile(differences, 0.98) < 1e-4 and differences.max() < 0.01


ON_ANOTHER_PROCESSOR = """
import pickle, sys
from olfnb.alignment import kernel, search
clouds, pairs = pickle.load(sys.stdin.buffer)
scores = [search.similarities(packed, pairs) for packed in clouds]
pickle.dump((kernel.WIDTH, len(kernel.scout_and_polish.stats.cache_hits), scores), sys.stdout.buffer)
"""


@pytest.mark.skipif(WIDTH != 16, reason="needs AVX-512, to run both widths")
def test_both_widths_agree_and_neither_gets_the_others_code(tmp_path):
    clouds = [
        pack_shapes(ShapeOptions(score).attempt_all(ODORANTS), score).clouds
        for score in ("percept", "balanced", "shape")
    ]
    job = pickle.dumps((clouds, np.transpose(np.triu_indices(len(ODORANTS), 1))))
    # One name and one folder: only the features differ.
    shared = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "haswell"}
    narrow, wide, again = (
        pickle.loads(
            subprocess.check_output(
                [sys.executable, "-c", ON_ANOTHER_PROCESSOR],
                input=job,
                env=shared | {"NUMBA_CPU_FEATURES": features},
            )
        )
        for features in ("+avx2,+fma", "+avx2,+fma,+avx512f", "+avx2,+fma")
    )
    assert (narrow[:2], wide[:2], again[:2]) == ((8, 0), (16, 0), (8, 1))
    differences = np.abs(np.subtract(narrow[2], wide[2]))
    assert np.array_equal(narrow[2], again[2])
    assert np.quantile(differences, 0.98) < 1e-4 and differences.max() < 0.01


def test_an_alignment_space_is_saved_whole(tmp_path, caplog):
    fitted, new = ["geraniol", "vanillin", "guaiacol", "decanal", "camphor"], ["nerol", "eugenol"]
    space = AlignmentSpace(2, similarity="balanced", n_conformers=2).fit(fitted)
    space.save(tmp_path / "space.npz")
    again = AlignmentSpace.load(tmp_path / "space.npz")
    assert (
        np.array_equal(again.transform(new), space.transform(new))
        and again.get_params() == space.get_params()
    )
    first = AlignmentSpace.load(Path(__file__).with_name("alignment_space_v1.npz"))
    assert np.allclose(first.transform(fitted), first.embedding_, atol=0.03) and not caplog.records
    given = AlignmentSpace(1, similarity="precomputed").fit([[1, 0.5], [0.5, 1]])
    given.save(tmp_path / "given.npz")
    assert AlignmentSpace.load(tmp_path / "given.npz").transform([[0.9, 0.4]]) == given.transform(
        [[0.9, 0.4]]
    )
