"""Features, estimators, and the bundled models' scores."""

import pickle
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from olfnb import OdorClassifier, OdorRegressor, OlfnbError
from olfnb.chem.descriptors import GROUPS, group_counts
from olfnb.core.stats import Estimate
from olfnb.core.store import asset, load_scores
from olfnb.materials.names import bundled_molecules
from olfnb.percepts import bundled
from olfnb.percepts.features import featurize
from olfnb.percepts.fitting import fit_head
from olfnb.percepts.folds import cluster_folds
from olfnb.percepts.labels import probability
from olfnb.percepts.measures import label_scores

PALETTE = sorted(
    {entry.smiles for entry in bundled_molecules().materials()[:713]}
)  # the common materials come first
SERIES = ["C" * n + end for n in range(2, 12) for end in ("S", "O", "OC(C)=O", "=O")]
WORDS = pd.DataFrame(
    np.tile(np.eye(4, dtype=int), (10, 1)), columns=["sulfurous", "winey", "fruity", "fatty"]
)
LENGTHS = np.array([smiles.count("C") for smiles in SERIES], float)
FOLDS = KFold(2, shuffle=True, random_state=1)


@pytest.fixture(scope="module")
def classifier():
    return OdorClassifier().fit(SERIES, WORDS)


@given(st.sampled_from(PALETTE), st.integers(1, 1000))
def test_spelling_and_stereochemistry_do_not_change_a_prediction(smiles, seed):
    mol = Chem.MolFromSmiles(smiles)
    respelled = Chem.MolToRandomSmilesVect(mol, 1, seed, isomericSmiles=False)[0]
    for values in bundled.profile([smiles, respelled, Chem.AddHs(mol)])[:3]:
        assert np.allclose(values, values[0], atol=1e-4)


def test_the_rarer_words_follow_the_138_and_leave_them_alone():
    names, features = bundled.label_names(), featurize(PALETTE[::20])
    assert names[:138] == bundled.common_names() and len(set(names)) == len(names) == 189
    assert {"marine", "mossy", "patchouli", "peppery", "rubbery", "bready"} <= set(names[138:])
    assert not {"oakmoss", "seaweed", "minty", "mild"} & set(names)
    common = bundled.profile(features).probabilities[:, :138]
    assert np.array_equal(common, bundled.label_model().probabilities(features))
    assert set().union(*bundled.top_words(common)) <= set(names[:138])


def test_hidden_layers_are_those_of_the_profile_in_any_batch():
    hidden = bundled.profile(PALETTE[:260]).hidden
    assert hidden.shape == (260, 2688) and hidden.any(axis=1).all()
    assert np.allclose(bundled.hidden_layers(PALETTE[254:258]), hidden[254:258])


def test_a_head_learns_nothing_from_a_molecule_without_an_answer(classifier):
    features, labels = featurize(SERIES), WORDS.to_numpy(float)
    long = np.where(np.arange(len(SERIES)) % 3, LENGTHS > 7, np.nan)[:, None]
    known = np.isfinite(long[:, 0])
    with_gaps = fit_head(classifier.model_, features, labels, long)
    without = fit_head(classifier.model_, features[known], labels[known], long[known])
    assert all(map(np.array_equal, with_gaps, without))


def test_isotopes_are_ignored():
    numbers = featurize(["CC(=O)c1ccccc1", "[2H]C([2H])([2H])[13C](=O)c1ccccc1"]).numbers
    assert np.array_equal(*numbers)


def test_group_counts_equal_a_plain_search():
    patterns = [Chem.MolFromSmarts(smarts) for smarts in GROUPS.values()]
    for mol in map(Chem.MolFromSmiles, PALETTE):
        assert group_counts(mol) == [len(mol.GetSubstructMatches(pattern)) for pattern in patterns]


def test_classifier_learns_and_keeps_names(classifier):
    new = ["C" * 13 + end for end in ("S", "O", "OC(C)=O", "=O")]
    assert classifier.predict_proba(new).argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert classifier.predict(SERIES).tolist() == WORDS.to_numpy().tolist()
    assert classifier.labels_.tolist() == list(WORDS)
    assert classifier.in_domain(["CCCCCO", "c1ccncc1"]).tolist() == [True, False]


def test_fit_is_the_same_on_any_number_of_threads_and_after_pickling(classifier):
    other = pickle.loads(pickle.dumps(clone(classifier).set_params(n_jobs=3).fit(SERIES, WORDS)))
    assert np.array_equal(other.predict_proba(PALETTE[:20]), classifier.predict_proba(PALETTE[:20]))


@pytest.mark.parametrize("target", [WORDS, WORDS.iloc[:, :2], WORDS["fruity"]], ids=["four", "two", "vector"])
def test_classifier_works_with_scikit_learn(target):
    pipeline = make_pipeline(FunctionTransformer(np.ravel), OdorClassifier(1, 0))
    table = pd.DataFrame({"smiles": SERIES})
    assert (
        cross_val_score(pipeline, table, target, cv=FOLDS, scoring="roc_auc", error_score="raise").min() > 0.9
    )
    found = cross_val_predict(
        OdorClassifier(1, 0), featurize(SERIES), target, cv=FOLDS, method="predict_proba"
    )
    assert found.shape == (len(SERIES), 2 if target.ndim == 1 else target.shape[1])


def test_unknown_labels_are_not_read_as_absent():
    words = WORDS.astype("Int64")
    words.loc[words.index[:28], "sulfurous"] = pd.NA
    words["never"] = 0
    found = OdorClassifier(1, 1).fit(SERIES, words).predict_proba(["CCCCS", "CCCCO"])
    assert found[0, 0] > 0.5 > found[1, 0] and found[:, -1].max() < 0.1


@pytest.mark.parametrize("estimator", [OdorClassifier(1, 1), OdorRegressor(None)], ids=["words", "ratings"])
@pytest.mark.parametrize("smiles", [["S", "CCO"], ["CCO", "CCO", "OCC"], ["C", "N", "S"]])
def test_tiny_tables_give_finite_answers(estimator, smiles):
    fitted = clone(estimator).fit(smiles, np.eye(len(smiles)))
    assert np.isfinite(getattr(fitted, "predict_proba", fitted.predict)(["CCCC", "[Na+].[Cl-]"])).all()


@pytest.mark.parametrize("odor_model", ["bundled", None, "own"])
def test_regressor_works_with_scikit_learn(odor_model, classifier):
    regressor = OdorRegressor(classifier.model_ if odor_model == "own" else odor_model)
    assert cross_val_score(regressor, SERIES, LENGTHS, cv=KFold(5, shuffle=True, random_state=0)).mean() > 0.8


def test_regressor_follows_the_scale_of_each_rating_and_skips_gaps():
    gaps = np.where(np.arange(len(SERIES)) % 3, LENGTHS, np.nan)
    found = OdorRegressor(None).fit(SERIES, np.c_[LENGTHS, 1e-3 * LENGTHS - 5, gaps]).predict(SERIES)
    assert np.allclose(1e-3 * found[:, 0] - 5, found[:, 1], atol=1e-5)
    assert np.abs(found[:, 2] - LENGTHS).mean() < 0.5


def test_intervals_cover_noisy_ratings_of_new_molecules():
    features, rng = featurize(PALETTE[::2]), np.random.default_rng(0)
    ratings = features.sizes[:, None] + rng.normal(0, 2, (len(features), 5))
    fitted = OdorRegressor(None).fit(features[::2], ratings[::2])
    for coverage in (0.5, 0.9):
        low, high = fitted.predict_interval(features[1::2], coverage)
        assert np.mean((low <= ratings[1::2]) & (ratings[1::2] <= high)) == pytest.approx(coverage, abs=0.06)


@pytest.mark.parametrize(
    ("estimator", "smiles", "target", "message"),
    [
        (OdorClassifier(), SERIES, 50 * WORDS, "0 or 1"),
        (OdorClassifier(), SERIES[1:], WORDS, "39 molecules but 40 rows"),
        (OdorClassifier(), SERIES, ["rose"] * 40, "table of numbers"),
        (OdorClassifier(0, 0), SERIES, WORDS, "at least one"),
        (OdorClassifier(), ["CCO", "CO 10%"], [0, 1], "CO 10%"),
        (OdorClassifier(), ["CCO", None], [0, 1], "None"),
        (OdorClassifier(), ["CCO", "*CC=O"], [0, 1], "not the SMILES"),
        (OdorRegressor(), "CC", [0, 1], "list of one or more"),
        (OdorRegressor(), SERIES, np.full(40, np.nan), "no values"),
        (OdorRegressor(), ["C"] * 20_001, np.ones(20_001), "20,000"),
        (OdorRegressor("other"), SERIES, LENGTHS, "odor_model"),
    ],
)
def test_mistakes_are_named(estimator, smiles, target, message):
    with pytest.raises(OlfnbError, match=message):
        estimator.fit(smiles, target)


def test_unfitted_estimators_say_so():
    for method in (OdorClassifier().predict_proba, OdorRegressor().predict):
        with pytest.raises(NotFittedError):
            method(["CCO"])


@given(st.integers(0, 10_000))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = np.vstack([rng.random((30, 3)) < 0.3, [1, 1, 1], [0, 0, 0]])
    tied = rng.integers(4, size=truth.shape) + truth
    assert np.allclose(
        label_scores(truth, tied), [roc_auc_score(truth, tied), average_precision_score(truth, tied)]
    )


def test_cluster_folds_keep_stereoisomers_together():
    folds = cluster_folds(featurize([*PALETTE[::5], r"CC(C)=CCC/C(C)=C/CO", r"CC(C)=CCC/C(C)=C\CO"]))
    assert folds[-1] == folds[-2] and np.ptp(np.bincount(folds)) <= 2


def test_weights_are_small_and_their_scores_are_current():
    files = (bundled.LABELS_FILE, bundled.RARE_FILE, bundled.RATINGS_FILE, bundled.MAP_FILE)
    assert sum(asset(file).stat().st_size for file in files) < 11e6
    scores = load_scores(bundled.SCORES_FILE)
    assert scores["stratified"]["auroc"][0] > 0.887
    for rare in scores["rare_words"].values():
        assert list(rare["by_word"]) == bundled.label_names()[138:]
        assert rare["auroc"][1] > 0.85 and rare["average_precision"][1] > rare["neighbors"][1]
    domain = scores["cluster"]["domain"]
    assert domain["outside"]["precision_by_molecule"][2] < domain["inside"]["precision_by_molecule"][1]


@pytest.mark.data
def test_a_sample_of_the_stored_scores_still_holds():
    from olfnb.study import percept_benchmarks as benchmarks

    scores = load_scores(bundled.SCORES_FILE)
    (features, labels, _), test = benchmarks.word_data(), benchmarks.word_folds("cluster") == 0
    model = benchmarks.fold_model("cluster", 0, **benchmarks.PLAIN_NETWORK)[0]
    found = label_scores(labels[test], model.probabilities(features[test]))
    assert np.allclose(found, scores["ablation"]["one fragment network"][0], atol=[0.002, 0.006])

    truth = benchmarks.rating_targets().to_numpy()
    ratings = benchmarks.held_out_ratings(words=False, estimate=False)[0]
    found = [
        benchmarks.mean_score(truth[:, part], ratings[:, part]) for part in benchmarks.RATING_PARTS.values()
    ]
    assert np.allclose(found, scores["rating_folds"]["ablation"]["structure alone"], atol=0.005)


@pytest.mark.data
def test_the_bundled_head_is_that_of_a_fit_on_the_bundled_networks():
    from olfnb.study.rare_benchmarks import head_on, rare_words

    words, model, features = rare_words(), bundled.label_model(), featurize(PALETTE[::20])
    assert list(words) == bundled.label_names()[138:] and words.isna().all(axis=1).sum() == 1051
    head = head_on(model, np.ones(len(words), bool))._replace(calibration=bundled.rare_head().calibration)
    found = bundled.profile(features)
    refit = probability(head.logits(found.hidden, model.encoder.circular(features)))
    assert np.abs(refit - found.probabilities[:, 138:]).max() < 0.02


@pytest.mark.data
def test_the_bundled_ratings_are_those_of_a_default_fit():
    from olfnb.study.percept_benchmarks import rating_targets

    ratings = rating_targets(np.ones(len(rating_targets()), bool))
    refit = OdorRegressor().fit(ratings.index, ratings).predict(PALETTE[::20])
    assert np.abs(refit - bundled.profile(PALETTE[::20]).ratings).max() < 0.5


def test_the_model_card_quotes_the_stored_scores():
    card = (Path(__file__).parents[1] / "docs" / "model-card.md").read_text(encoding="utf-8")
    scores, expected = load_scores(bundled.SCORES_FILE), []
    for split in ("stratified", "cluster"):
        expected.append(f"{Estimate(*scores[split]['auroc']):.4f}")
        expected.append(f"{Estimate(*scores[split]['average_precision']):.3f}")
        expected += [
            f"{Estimate(*scores['rare_words'][split][key]):.3f}" for key in ("auroc", "average_precision")
        ]
    by_word = scores["rare_words"]["cluster"]["by_word"]
    for low, high in pairwise([0, 0.8, 0.9, 1]):
        expected.append(", ".join(word for word, (_, auroc, _) in by_word.items() if low <= auroc < high))
    for test, part in product(("dream", "rating_folds"), ("intensity", "pleasantness", "words")):
        expected.append(f"{Estimate(*scores[test][part]['r']):.2f}")
    for step, folds in scores["ablation"].items():
        expected.append("| {} | {:.4f} | {:.3f} |".format(step, *np.mean(folds, axis=0)))
    for step, values in scores["rating_folds"]["ablation"].items():
        expected.append("| {} | {:.2f} | {:.2f} | {:.2f} |".format(step, *values))
    for side in ("inside", "outside"):
        expected.append(f"{Estimate(*scores['cluster']['domain'][side]['precision_by_molecule']):.2f}")
        expected.append(f"{Estimate(*scores['rating_folds']['domain'][side]['error']):.2f}")
    assert not [text for text in expected if text not in card]
