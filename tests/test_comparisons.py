"""Leave-one-out against plain refit loops, and that no label of a test molecule reaches its prediction."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.svm import SVC, SVR

from olfnb.api.descriptors import read_descriptors, score_descriptors
from olfnb.core.errors import OlfnbError
from olfnb.core.stats import draw_counts
from olfnb.percepts.kernels import InnerProduct, Radial
from olfnb.percepts.leave_out import LeastSquaresSVM, refit_and_predict
from olfnb.percepts.measures import best_thresholds, f_scores
from olfnb.percepts.nested import fold_thresholds, leave_one_out, make_split, tune, tune_each, validate
from olfnb.percepts.svm import svm_leave_one_out
from olfnb.study.comparisons import fair_trial, fold_positions, make_task
from olfnb.study.hinge import svm_left_out, svr_left_out

seeds = st.integers(0, 10_000)


def problem(seed, n=40):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 4))
    targets = np.column_stack([np.sin(2 * points[:, 0]), points[:, 1] ** 2]) + 0.2 * rng.normal(size=(n, 2))
    return Radial.of_points(points), targets, rng.integers(n, size=n)


@given(seeds, st.sampled_from([0.03, 1.0, 5.0]))
def test_closed_form_equals_refitting_each_resample_without_all_copies(seed, penalty):
    kernels, targets, groups = problem(seed)
    kernel, counts = kernels(2.0), draw_counts(groups, 1, seed)[1]
    copies = np.repeat(np.arange(len(groups)), counts)
    closed = leave_one_out(kernel, targets, penalty, groups, counts)
    for row in set(copies):
        train = copies[groups[copies] != groups[row]]
        assert np.allclose(closed[row], refit_and_predict(kernel, targets, penalty, train, [row]))


@given(seeds)
def test_closed_form_equals_refitting_without_a_fold(seed):
    kernels, targets, groups = problem(seed)
    kernel, absent = kernels(0.75), groups % 3 == 0
    closed = LeastSquaresSVM(kernel, targets, 0.2).leave_out(groups, absent)
    for row, group in enumerate(groups):
        train = np.flatnonzero(~absent & (groups != group))
        assert np.allclose(closed[row], refit_and_predict(kernel, targets, 0.2, train, [row]))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "model",
    [
        SVC(C=10),
        SVC(C=0.01),
        SVC(class_weight={0: 1, 1: 4}),
        SVR(C=3, epsilon=0.5),
        SVR(C=0.001, epsilon=0.5),
    ],
    ids=str,
)
def test_svm_shortcut_equals_scikit_learns_loop(model, seed):
    kernels, targets, groups = problem(seed, n=70)
    target, method = (
        (targets[:, 0] > 0.6, "decision_function") if isinstance(model, SVC) else (targets[:, 0], "predict")
    )
    model.set_params(kernel="precomputed", tol=1e-8)
    plain = cross_val_predict(
        model, kernels(2.0), target, groups=groups, cv=LeaveOneGroupOut(), method=method
    )
    assert np.allclose(svm_leave_one_out(model, kernels(2.0), target, groups), plain, atol=1e-5)


def test_svm_refits_only_support_vectors(monkeypatch):
    points = np.random.default_rng(0).normal(size=(200, 2))
    kernel, target = points @ points.T, points[:, 0] > 0
    support = len(SVC(kernel="precomputed", C=10).fit(kernel, target).support_)
    sizes, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda self, x, y: sizes.append(len(y)) or fit(self, x, y))
    svm_leave_one_out(SVC(C=10), kernel, target)
    assert support < len(sizes) < 100 and np.median(sizes) < 50


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("shape", "cost"), [(2.0, 0.1), (0.75, 10.0), (100.0, 1.0)])
def test_the_warm_started_svm_gives_the_words_of_scikit_learns_loop(shape, cost, weighted):
    kernels, targets, _ = problem(0, n=200)
    words = targets[:, [0, 1, 1]] > np.array([0.6, 2.0, np.sort(targets[:, 1])[-3]])
    for word, said in zip(words.T, svm_left_out(kernels(shape), words, cost, weighted).T, strict=True):
        weights = {0: 0.5 / (1 - word.mean()), 1: 0.5 / word.mean()} if weighted else None
        model = SVC(kernel="precomputed", C=cost, class_weight=weights, tol=1e-6)
        plain = cross_val_predict(model, kernels(shape), word, cv=LeaveOneOut(), method="decision_function")
        assert (np.abs(plain[said != (plain > 0)]) < 0.005).all()


@pytest.mark.parametrize(("shape", "cost"), [(2.0, 0.1), (0.75, 10.0), (40.0, 3.0)])
def test_the_warm_started_svr_equals_scikit_learns_loop(shape, cost):
    kernels, targets, _ = problem(1, n=200)
    center, spread = targets.mean(axis=0), targets.std(axis=0)
    found = (svr_left_out(kernels(shape), targets, cost) - center) / spread
    for rating, predicted in zip(((targets - center) / spread).T, found.T, strict=True):
        model = SVR(kernel="precomputed", C=cost, tol=1e-6)
        assert np.allclose(
            predicted, cross_val_predict(model, kernels(shape), rating, cv=LeaveOneOut()), atol=0.01
        )


def test_what_cannot_be_validated_is_refused():
    with pytest.raises(OlfnbError, match="two molecules with each word"):
        svm_left_out(np.eye(5), np.eye(5), 1.0)
    with pytest.raises(OlfnbError, match="two molecules with the word"):
        svm_leave_one_out(SVC(), np.eye(5), [1, 0, 0, 0, 0])
    with pytest.raises(OlfnbError, match="as numbers"):
        svm_leave_one_out(SVC(class_weight="balanced"), np.eye(4), [1, 1, 0, 0])
    with pytest.raises(OlfnbError, match="not positive semi-definite"):
        LeastSquaresSVM([[1, 3], [3, 1]], [[0], [1]], 0.1)
    with pytest.raises(OlfnbError, match="cannot fill 10 folds"):
        make_split(range(12), 10, seed=0)


@given(seeds)
def test_thresholds_reach_the_best_f(seed):
    rng = np.random.default_rng(seed)
    true, scores = np.arange(25) < 6, rng.integers(8, size=25) + 2.0 * (np.arange(25) < 6)
    best = max(f1_score(true, scores > cut) for cut in np.unique(scores)[:-1])
    assert np.isclose(
        f_scores(true[:, None], scores[:, None] > best_thresholds(true[:, None], scores[:, None])), best
    )


def test_a_folds_labels_change_none_of_its_settings_thresholds_or_predictions():
    kernels, targets, groups = problem(0, n=120)
    split, words = make_split(groups, 4, seed=0), (targets > 0.5).astype(float)
    test = split.tests[0]
    flipped = np.where(test[:, None], 1 - words, words)
    before, after = tune(kernels, words, split), tune(kernels, flipped, split)
    assert (before.settings[0] == after.settings[0]).all() and np.allclose(before.inner[0], after.inner[0])
    assert np.allclose(
        fold_thresholds(words, before.inner, split)[test], fold_thresholds(flipped, after.inner, split)[test]
    )
    assert not np.allclose(before.inner[1], after.inner[1])


def test_tables_that_are_tuned_together_do_not_affect_each_other():
    kernels, targets, groups = problem(2, n=80)
    split = make_split(groups, 4, seed=0)
    tables = [targets, np.random.default_rng(0).normal(size=(4, 80, 3))]
    first, second = together = tune_each(kernels, tables, split)
    assert (first.settings != second.settings).any()
    for table, found in zip(tables, together, strict=True):
        alone = tune(kernels, table, split)
        assert (found.settings == alone.settings).all() and np.allclose(found.inner, alone.inner)


def test_a_molecules_own_rating_does_not_move_its_leave_one_out_prediction():
    kernels, targets, groups = problem(1, n=80)
    split, twins = make_split(groups, 4, seed=0), groups == np.bincount(groups).argmax()
    counts = draw_counts(groups, 2, seed=0)
    before, after = (
        validate(kernels, y, split, counts).predicted for y in (targets, targets + 50 * twins[:, None])
    )
    assert np.allclose(before[twins], after[twins]) and not np.allclose(before, after)


def test_the_space_of_a_fold_is_built_without_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        (rng.random((90, 8)) < 0.3).astype(int), ["C" * size + "O" for size in range(1, 91)], list("abcdefgh")
    )
    table["a"] += ~table.any(axis=1)
    task = make_task(table, folds=3, resamples=3, seed=0)
    test = task.split.tests[0]
    other = table.copy()
    other[test] = table[test].to_numpy()[:, ::-1]
    before, after = (fold_positions(task._replace(table=words), 3)[0][~test] for words in (table, other))
    assert np.allclose(before @ before.T, after @ after.T)  # the same but for a rigid turn
    noise = fair_trial(task, partial(Radial.of_points, rng.normal(size=(90, 5))), fold_positions(task, 3))
    assert noise["dimensions"].iloc[0].mean() < 0.2


@given(seeds)
def test_folds_ignore_the_order_of_rows_and_keep_groups(seed):
    rng = np.random.default_rng(seed)
    groups, order = rng.integers(30, size=60).astype(str), rng.permutation(60)
    folds = make_split(groups, 5, seed).folds
    assert (make_split(groups[order], 5, seed).folds == folds[order]).all()
    assert pd.Series(folds).groupby(groups).nunique().eq(1).all()


def test_inner_products_are_repaired_only_where_they_need_it():
    points = np.random.default_rng(0).normal(size=(20, 3))
    ratio = InnerProduct(points @ points.T)(100) / (points @ points.T)
    assert np.allclose(ratio, ratio[0, 0])


ALCOHOLS = ["C" * carbons + "O" for carbons in range(1, 25)]


@pytest.mark.parametrize(
    ("separator", "mark", "ending"), [("\t", ".", "txt"), (";", ",", "csv"), (",", ".", "csv")]
)
def test_a_descriptor_file_reads_as_programs_export_it(tmp_path, separator, mark, ending):
    rows = [
        [number, smiles, f"{len(smiles)}{mark}125", "n.a." if number < 3 else number % 2, -999]
        for number, smiles in enumerate(ALCOHOLS)
    ]
    path = tmp_path / f"dragon.{ending}"
    path.write_text(
        "\n".join(separator.join(map(str, row)) for row in [["No.", "NAME", "MW", "nN", "G3s"], *rows[::-1]])
    )
    found = read_descriptors(path, ALCOHOLS)
    assert list(found) == ["MW", "nN", "G3s"] and found.MW.tolist() == [
        len(smiles) + 0.125 for smiles in ALCOHOLS
    ]
    assert found.isna().sum().tolist() == [0, 3, 24]


def test_a_file_as_wide_as_dragons(tmp_path):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(24, 4885)), pd.Index(ALCOHOLS, name="SMILES")
    ).add_prefix("d")
    table.to_csv(tmp_path / "wide.csv")
    assert np.allclose(read_descriptors(tmp_path / "wide.csv", ALCOHOLS), table)


def test_scoring_descriptors_names_each_mistake():
    sizes = pd.DataFrame({"size": range(24)}, ALCOHOLS)
    words = pd.DataFrame({"waxy": (sizes["size"] > 11).astype(int)})
    result = score_descriptors(sizes, words, folds=3, resamples=5)
    assert result.measure["waxy"] == "F" and 0.85 < result.score["waxy"] <= result.high["waxy"] <= 1
    for descriptors, targets, message in [
        (sizes[1:], words, "no descriptors for 1 of"),
        (sizes.assign(size=1), words, "no descriptor is usable"),
        (sizes.assign(kind="alcohol"), words, "'kind' must hold only numbers.*'alcohol'"),
        (sizes, words.mask(sizes["size"] == 3), "'waxy' has a gap"),
        (sizes, words.rename({"CO": "no such thing"}), "no such thing"),
    ]:
        with pytest.raises(OlfnbError, match=message):
            score_descriptors(descriptors, targets, folds=3)
