"""The perceptual space: geodesics, the estimator, saving, and the search of prose."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from olfnb.core.errors import OlfnbError
from olfnb.data.odorants import load_flavornet
from olfnb.percepts.words import VOSSHALL_WORDS, translate_ratings
from olfnb.space import model
from olfnb.space.graph import overlap_graph
from olfnb.space.isomap import geodesics
from olfnb.space.model import PerceptualSpace
from olfnb.space.prose import find_words
from olfnb.space.wordsets import distinct_sets

TOY = [{"rose"}, {"rose"}, {"rose", "green"}, {"green"}, {"garlic"}, {"garlic", "onion"}, {"onion"}]
word_sets = st.lists(st.sets(st.sampled_from("abcdefghij"), min_size=1, max_size=7), min_size=1, max_size=45)


def random_table(n, words=25, seed=0):
    marks = np.random.default_rng(seed).random((n, words)) < 0.5 / np.sqrt(np.arange(1, words + 1))
    return pd.DataFrame(marks[marks.any(axis=1)].astype(int), columns=[f"w{i}" for i in range(words)])


def scipy_geodesics(labels):
    shared = labels @ labels.T
    lengths = np.where(shared > 0, 1 - shared / np.sqrt(np.outer(*[shared.diagonal()] * 2)), np.inf)
    return shortest_path(csgraph_from_dense(lengths, null_value=np.inf))


def reference(labels, k, cap=np.inf):
    """Isomap from SciPy and scikit-learn, and a function of squared geodesics that places new points."""
    paths = np.minimum(scipy_geodesics(labels), cap)
    kernel = KernelPCA(k, kernel="precomputed", eigen_solver="dense")
    return kernel.fit_transform(-0.5 * np.where(np.isinf(paths), 1, paths) ** 2), kernel


@given(word_sets)
def test_geodesics_are_scipys(rows):
    labels = np.array([[word in row for word in "abcdefghij"] for row in rows], float)
    sets, number = distinct_sets(csr_array(labels))
    ours = geodesics(overlap_graph(sets))[np.ix_(number, number)]
    np.testing.assert_allclose(ours, scipy_geodesics(labels), atol=1e-12)


@given(word_sets, st.randoms())
def test_row_order_changes_nothing(rows, random):
    order = random.sample(range(len(rows)), len(rows))
    space, shuffled = PerceptualSpace().fit(rows), PerceptualSpace().fit([rows[i] for i in order])
    assert np.array_equal(space.embedding_[order], shuffled.embedding_)
    assert space.decay_ == shuffled.decay_ and np.isfinite(space.embedding_).all()


@pytest.mark.parametrize("options", [{}, {"n_landmarks": 100}])
def test_order_of_rows_and_columns_and_threads_change_nothing(options):
    table = random_table(700)
    mixed = table.sample(frac=1, random_state=1).iloc[:, ::-1]
    expected = PerceptualSpace(n_jobs=1, **options).fit_transform(table)[mixed.index]
    assert np.array_equal(PerceptualSpace(n_jobs=2, **options).fit_transform(mixed), expected)


@pytest.mark.parametrize(("edges", "cap"), [("shared", np.inf), ("all", 1)])
def test_embedding_is_that_of_an_independent_isomap(edges, cap):
    table = random_table(500)
    ours = PerceptualSpace(edges=edges).fit_transform(table)
    np.testing.assert_allclose(np.abs(ours), np.abs(reference(table.to_numpy(float), 6, cap)[0]), atol=1e-7)


def test_new_sets_land_where_an_independent_isomap_puts_them():
    old, new = random_table(150).to_numpy(float), random_table(40, seed=1).to_numpy(float)
    space, (points, kernel) = PerceptualSpace().fit(old), reference(old, 6)
    direct = cdist(new, old, "cosine")
    paths = (np.where(new @ old.T > 0, direct, np.inf)[:, :, None] + scipy_geodesics(old)).min(axis=1)
    signs = np.sign((points * space.embedding_).sum(axis=0))
    np.testing.assert_allclose(space.transform(new), signs * kernel.transform(-0.5 * paths**2), atol=1e-7)
    np.testing.assert_allclose(space.transform(new[:1]), space.transform(new)[:1], atol=1e-12)
    assert np.array_equal(space.transform(old), space.embedding_)


def test_twins_coincide_and_components_are_reported():
    space = PerceptualSpace().fit(TOY)
    assert space.embedding_.shape == (7, 6) and np.array_equal(*space.embedding_[:2])
    assert space.component_.tolist() in ([0, 0, 0, 0, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0])
    distances = cdist(space.embedding_, space.embedding_)
    np.testing.assert_allclose(distances[:4, 4:], 1, atol=0.05)


def test_repeats_are_merged_and_empty_rows_listed():
    words = pd.Series(["rose", "green", "", "mint, green", "rose, green"], ["a", "a", "water", "b", "c"])
    space = PerceptualSpace(2).fit(words)
    assert np.array_equal(space.embedding_[0], space.embedding_[1])
    assert np.array_equal(space.embedding_[0], space.embedding_[4])
    assert space.left_out_.tolist() == [2] and np.isnan(space.embedding_[2]).all()
    assert space.word_positions_["molecules"].to_dict() == {"green": 3, "mint": 1, "rose": 2}
    assert not space.inverse_transform(space.embedding_)[2].any()


def test_row_numbers_of_joined_tables_are_not_names():
    joined = pd.concat([random_table(20), random_table(20, seed=1)])
    assert np.array_equal(*map(PerceptualSpace().fit_transform, [joined, joined.reset_index(drop=True)]))


def test_every_form_of_a_table_gives_one_space():
    table = random_table(60, words=9)
    lists = [list(table.columns[row == 1]) for row in table.to_numpy()]
    texts = [" ;".join(row).upper() for row in lists]
    forms = [
        table.astype(bool),
        table.astype("Int8"),
        table.to_numpy(),
        table.to_numpy().tolist(),
        csr_array(table),
    ]
    for form in [*forms, lists, texts, dict(enumerate(lists)), pd.DataFrame({"words": texts})]:
        np.testing.assert_allclose(
            PerceptualSpace().fit_transform(form), PerceptualSpace().fit_transform(table)
        )


def test_transform_matches_columns_by_word():
    table = random_table(80)
    space = PerceptualSpace().fit(table)
    assert np.array_equal(space.transform(table.iloc[:, ::-1].assign(unused=0)), space.embedding_)
    known, diluted = space.transform([["w0"], ["w0", "yuzu"]])
    assert 0 < np.linalg.norm(known - diluted) < 0.5
    assert np.isnan(space.transform([[], ["w0"]])[0]).all()


def test_inverse_transform_keeps_the_column_order():
    table = random_table(200).iloc[:, ::-1]
    space = PerceptualSpace(10).fit(table)
    assert list(space.words_) == list(table.columns)
    assert np.array_equal(space.inverse_transform(space.embedding_, decay=1e6), table)
    assert space.inverse_transform([[50.0] * 10]).any()


def test_landmarks_come_near_the_exact_space(monkeypatch):
    middles = np.random.default_rng(0).uniform(0, 60, (900, 1))  # smells along a line of 60 words
    table = np.random.default_rng(1).random((900, 60)) < 0.6 * np.exp(-((np.arange(60) - middles) ** 2) / 30)
    table = table[table.any(axis=1)]
    exact = PerceptualSpace(3).fit(table)
    monkeypatch.setattr(model, "EXACT_UP_TO", 500)
    monkeypatch.setattr(model, "LANDMARKS", 400)
    rough = PerceptualSpace(3).fit(table)
    assert exact.landmarks_ is None and rough.landmarks_ <= 400
    assert np.corrcoef(pdist(exact.embedding_), pdist(rough.embedding_))[0, 1] > 0.99


def test_scikit_learn_can_drive_it():
    table = random_table(150)
    pipeline = make_pipeline(clone(PerceptualSpace(4)), Ridge(0.01))
    assert cross_val_score(pipeline, table, table["w0"] - table["w1"], cv=3).min() > 0.5
    framed = PerceptualSpace(2).set_output(transform="pandas").fit(table)
    assert list(framed.transform(table)) == ["dim_1", "dim_2"]
    assert np.array_equal(pickle.loads(pickle.dumps(framed)).transform(table), framed.embedding_)
    with pytest.raises(NotFittedError):
        PerceptualSpace().transform(table)


@pytest.mark.parametrize("options", [{}, {"n_landmarks": np.int64(30), "edges": "all", "decay": 9.0}])
def test_a_saved_space_is_the_same_space(tmp_path, options):
    space, new = PerceptualSpace(**options).fit(random_table(90)), random_table(9, seed=1)
    space.save(tmp_path / "space.npz")
    loaded = PerceptualSpace.load(tmp_path / "space.npz")
    assert loaded.get_params() == space.get_params()
    assert np.array_equal(loaded.embedding_, space.embedding_)
    assert np.array_equal(points := loaded.transform(new), space.transform(new))
    assert np.array_equal(loaded.inverse_transform(points), space.inverse_transform(points))


def test_a_space_of_format_1_still_opens():
    stored = PerceptualSpace.load(Path(__file__).with_name("space_v1.npz"))
    fresh, new = PerceptualSpace(2).fit(TOY), [{"rose", "onion"}]
    np.testing.assert_allclose(stored.transform(new), fresh.transform(new), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, [[0, 2], [1, 0]], "row 0, column 1 holds 2"),
        ({}, pd.DataFrame({"a": [1, np.nan], "b": [1, 1]}), "holds nan"),
        ({}, pd.DataFrame({"name": ["x", "y"], "rose": [1, 0]}), "names in the index"),
        ({}, [1, 0, 1], "two dimensions"),
        ({}, np.zeros((3, 2)), "no row has any word"),
        ({}, [], "no row has any word"),
        ({}, "words.csv", "odor_map"),
        ({}, [[f"w{i}" for i in range(201)]], "limit is 200"),
        ({"n_components": 0}, TOY, "number of dimensions"),
        ({"edges": "near"}, TOY, "edges must be"),
        ({"n_landmarks": 3}, TOY, "number of landmarks"),
        ({"decay": -1}, TOY, "decay must be"),
    ],
)
def test_bad_input_names_its_cause(options, labels, message):
    with pytest.raises(OlfnbError, match=message):
        PerceptualSpace(**options).fit(labels)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rose-like, SWEET.", "rose sweet"),
        ("Rosemary and pineapple", ""),
        ("It may turn sour", "sour"),
        ("Of May-blossom type", "may"),
        ("Not sweet or sour, but piney: pine", "pine"),
        ("not very sweet but sour", "sour"),
        ("neither sweet nor sour", ""),
        ("Not unlike rose, and not without pine", "rose pine"),
        ("A non-sweet rose; pine-free", "rose"),
        ("Lacks the sour note and is sweet", "sweet"),
        ("It isn't sweet", ""),
        (None, ""),
    ],
)
def test_prose(text, expected):
    found = find_words([text], ["rose", "sweet", "sour", "pine", "may"]).iloc[0]
    assert list(found.index[found == 1]) == expected.split()


@pytest.mark.data
def test_flavornet():
    table = load_flavornet().values
    space = PerceptualSpace().fit(table)
    assert space.n_connected_components_ == 25 and len(np.unique(space.embedding_, axis=0)) <= 414
    assert np.array_equal(PerceptualSpace().fit_transform(table[::-1])[::-1], space.embedding_)
    np.testing.assert_allclose(
        np.abs(space.embedding_), np.abs(reference(table.to_numpy(float), 6)[0]), atol=1e-7
    )


@pytest.mark.data
def test_translation():
    own = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (4, 19)), columns=list(VOSSHALL_WORDS))
    np.testing.assert_allclose(translate_ratings(own.rename(columns=str.upper).iloc[:, ::-1]), own)
    one = translate_ratings({"fishy": 9, "floral": 1, "smoky": 1, "missing": np.nan}).iloc[0]
    assert one.idxmax() == "fish" and one.between(1 - 1e-9, 9).all() and one["bakery"] < 2.5
