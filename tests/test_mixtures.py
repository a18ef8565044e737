"""The mixture model, `compare`, formula profiles and `find_metamers`."""

import pickle
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from olfnb import Intensities, MixtureModel, compare, find_metamers, predict, read_formula
from olfnb.api.resolve import resolve
from olfnb.core.errors import OlfnbError
from olfnb.core.store import load_scores
from olfnb.materials.names import bundled_molecules
from olfnb.mixtures.channels import contrast_names
from olfnb.mixtures.metric import TASKS
from olfnb.mixtures.pairs import as_pairs
from olfnb.mixtures.search import Choice, try_all, walk
from olfnb.mixtures.variations import Variations, items_of

EXAMPLES = Path(__file__).parents[1] / "examples"
NAMES = [
    "linalool", "hexanal", "eugenol", "vanillin", "ethyl butyrate", "indole", "menthol", "coumarin", "citral",
    "phenethyl alcohol", "benzyl acetate", "octanal", "guaiacol", "isoamyl acetate", "camphor", "citronellol",
]  # fmt: skip
SMILES = [resolve(name).smiles for name in NAMES]
BASE = {"linalool": 30, "benzyl acetate": 25, "phenethyl alcohol": 30, "eugenol": 2, "DPG": 13}


def score(a, b):
    return compare(a, b).discriminability


@pytest.fixture(scope="module")
def panel():
    """Made-up answers for pairs of all overlaps, in all three tasks."""
    rng = np.random.default_rng(0)
    rows = rng.permuted(np.tile(SMILES, (90, 1)), axis=1).tolist()
    pairs = [(row[:5], row[1 + k % 5 :][:5]) for k, row in enumerate(rows)]
    return pairs, 0.8 - 0.45 * as_pairs(pairs).overlap + rng.normal(0, 0.03, 90), np.resize(TASKS, 90)


@pytest.fixture(scope="module")
def model(panel):
    return MixtureModel().fit(*panel)


def test_the_distance_is_symmetric_bounded_and_zero_for_equal_mixtures(model):
    rng = np.random.default_rng(1)
    mixtures = [
        Intensities(zip(rng.permutation(SMILES)[:size].tolist(), 10 ** rng.uniform(-6, 6, size), strict=True))
        for size in rng.integers(1, 16, 200)
    ] + [["S"], ["C" * 60]]
    pairs = list(zip(mixtures, mixtures[::-1], strict=True))
    for fitted in (model, MixtureModel.bundled()):
        predicted = fitted.predict(pairs)
        assert ((predicted >= 1 / 3) & (predicted <= 1)).all()
        assert np.allclose(predicted, predicted[::-1], atol=1e-6)
        assert (fitted.predict([(m, Intensities(reversed(m.items()))) for m in mixtures[:-2]]) == 1 / 3).all()


def test_a_prediction_does_not_depend_on_its_batch_or_form(model, panel):
    pairs = panel[0]
    together = model.predict(pairs * 30)  # several blocks
    assert np.allclose(together[-90:], together[:90], atol=1e-6)
    assert np.allclose(model.predict(pairs[7:8]), together[7], atol=1e-6)
    scaled = [(Intensities.fromkeys(a, 1e200), pd.Series(b)) for a, b in pairs]
    for form in (scaled, pd.DataFrame(pairs), np.array(pairs), iter(pairs)):
        assert np.allclose(model.predict(form), together[:90], atol=1e-6)


def test_each_task_rises_with_its_distance(model, panel):
    for task in TASKS:
        order = np.argsort(model.distance(panel[0], task))
        assert (np.diff(model.predict(panel[0], task)[order]) >= 0).all()


def test_it_is_a_scikit_learn_estimator(model, panel):
    pairs, y, _ = panel
    assert cross_val_score(Pipeline([("model", MixtureModel())]), pairs, y, cv=3).min() > 0.6
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(pairs), model.predict(pairs))
    rated = clone(model).fit(pairs, y, task="rating")
    assert np.array_equal(rated.predict(pairs), rated.predict(pairs, "rating"))
    with pytest.raises(NotFittedError):
        clone(model).predict(pairs)


def test_the_fit_learns_which_channel_matters(panel):
    pairs = panel[0] * 10
    shares = {}
    for channel in ("identity", "ratings"):
        truth = MixtureModel([channel], memory=False).fit(pairs, np.tile(panel[1], 10)).predict(pairs)
        weights = MixtureModel(["identity", "ratings"], memory=False).fit(pairs, truth).metric_.weights
        shares[channel] = (
            weights[0, contrast_names(["identity", "ratings"]).index(("match", "identity"))]
            / weights[0].sum()
        )
    assert shares["identity"] > 1.3 * shares["ratings"]


@pytest.mark.parametrize(
    ("pairs", "y", "task", "message"),
    [
        ([(["CCO"], [])], [0.5], "triangle", "empty"),
        ([(["CCO"], ["no such thing"])], [0.5], "triangle", "nor a valid SMILES"),
        ([(["CCO"], Intensities({"CO": "much"}))], [0.5], "triangle", "must be a number"),
        ([(["CCO"], {"CO": "much"})], [0.5], "triangle", "not a number"),
        ([(["CCO"], {"CO": 99, "House base 7": 1})], [0.5], "triangle", "unknown materials"),
        ([(["CCO"], ["CO"], ["C"])], [0.5], "triangle", "two mixtures"),
        ([(["CCO"], ["CO"])], [np.nan], "triangle", "between 0 and 1"),
        ([(["CCO"], ["CO"])], [0.5], "Bushdid", "task must be one of"),
        ([(["CCO"], ["CO"])], [0.5], ["rating"] * 2, "one for each pair"),
        ([(["CCO"], ["OCC"])], [0.5], "triangle", "with itself"),
    ],
)
def test_bad_training_data_is_named(pairs, y, task, message):
    with pytest.raises(OlfnbError, match=message):
        MixtureModel().fit(pairs, y, task)


def test_equal_formulas_give_exactly_chance_in_any_order_and_unit():
    for a, b in [(NAMES, NAMES[::-1]), (BASE, {name: 12.7 * BASE[name] for name in sorted(BASE)})]:
        result = compare(a, b)
        assert result.discriminability == 1 / 3 and result.interval == (1 / 3, 1 / 3)
        assert not result.differences["difference"].any()


def test_compare_is_the_bundled_model_and_is_symmetric():
    result, mirrored = compare(NAMES[:6], NAMES[4:]), compare(NAMES[4:], NAMES[:6])
    assert np.isclose(result.discriminability, MixtureModel.bundled().predict([(SMILES[:6], SMILES[4:])])[0])
    assert result.discriminability == mirrored.discriminability
    assert result.interval[0] < result.discriminability < result.interval[1]
    assert result.differences["difference"].equals(-mirrored.differences["difference"])
    assert "equally strong" in result.notes[0]


def test_a_dict_means_masses_to_the_model_as_it_does_to_compare():
    a, b = BASE, BASE | {"skatole": 0.001, "Bergamot oil": 3}
    by_structure = [{resolve(name).smiles: amount for name, amount in a.items()}, b]
    for pair in [(a, b), by_structure, (pd.Series(a), read_formula(b))]:
        assert MixtureModel.bundled().predict([pair]) == pytest.approx(score(a, b), abs=1e-6)
    weak = {"linalool": 1, "DPG": 9999}
    assert MixtureModel.bundled().predict([(weak, {"linalool": 1})]) == pytest.approx(
        score(weak, {"linalool": 1})
    )


def test_intensities_mean_the_same_to_both_and_stay_intensities():
    a = Intensities({"linalool": 30, "Hedione": 30})
    b = a.copy() | {"skatole": 0.3}
    assert MixtureModel.bundled().predict([(a, b)]) == pytest.approx(score(a, b))
    assert score(a, b) < 0.34 < score(dict(a), dict(b)) - 0.05
    assert "perceived intensities" in compare(a, b).notes[0]
    best = find_metamers(b | {"vanillin": 20}, ["ethyl vanillin"], replace="vanillin")["mixture"][0]
    assert isinstance(best, Intensities) and best == b | {"ethyl vanillin": 20}


def test_every_function_asks_the_model_that_it_is_given(panel):
    blind = MixtureModel(["identity"], memory=False).fit(*panel)
    result = compare(NAMES[:6], NAMES[4:], model=blind)
    assert result.discriminability == pytest.approx(blind.predict([(SMILES[:6], SMILES[4:])])[0])
    assert abs(result.discriminability - score(NAMES[:6], NAMES[4:])) > 0.01
    assert result.interval[0] < result.discriminability < result.interval[1] and "margin" in result.notes[0]
    found = find_metamers(NAMES[:2], NAMES[2:], model=blind)
    assert found["discriminability"].to_numpy() == pytest.approx(
        blind.predict([(NAMES[:2], mixture) for mixture in found["mixture"]])
    )

    class EqualCurves(MixtureModel):
        def curves(self, molecules, medium="solvent"):
            return super().curves([resolve("hexanal")] * len(molecules), medium)

    even = EqualCurves().fit(*panel)
    assert np.allclose(predict({"Hedione": 1, "skatole": 1}, model=even).components["weight"], 0.5)
    with pytest.raises(OlfnbError, match="fitted MixtureModel"):
        compare(NAMES, NAMES, model=MixtureModel())


def test_an_amount_counts_smoothly_and_a_trace_is_absence():
    pairs = [(BASE, BASE | {"skatole": amount}) for amount in np.logspace(-10, 1, 221)]
    scores = MixtureModel.bundled().predict(pairs)
    assert scores[0] - 1 / 3 < 1e-5
    assert np.diff(scores).min() >= -1e-6 and np.diff(scores).max() < 0.06
    assert score(BASE | {"skatole": 0.01}, BASE | {"skatole": 10}) > 0.45


def test_dilution_counts_even_for_one_material():
    result = compare({"skatole": 10, "DPG": 90}, {"skatole": 0.01, "DPG": 99.99})
    assert result.discriminability > 0.5
    assert any("b is fainter" in note for note in result.notes)
    assert result.differences.iloc[0]["stronger_in"] == "a"


@pytest.mark.parametrize("added", ["skatole", "eugenol", "vanillin", "Hedione"])
def test_less_of_a_material_never_reads_as_more(added):
    differences = compare({"linalool": 90, added: 10}, {"linalool": 99.99, added: 0.01}, after=0).differences
    assert set(differences.query("materials == 'linalool'")["stronger_in"]) <= {"b"}
    assert differences.loc["lavender", "difference"] > 0


def test_unlike_molecules_that_smell_alike_come_close():
    ours, alike = (
        ["vanillin", "octanal", "Galaxolide", "eugenol"],
        ["ethyl vanillin", "nonanal", "Tonalid", "dihydroeugenol"],
    )
    assert score(ours, alike) < 0.5 < 0.62 < score(ours, ["hexanal", "camphor", "indole", "ethyl butyrate"])


def test_large_disjoint_mixtures_stay_distinct_in_a_triangle_test():
    odorants = np.random.default_rng(0).permutation(
        [entry.smiles for entry in bundled_molecules().materials("both")[:240]]
    )
    ten, thirty = ([(list(a), list(b)) for a, b in odorants.reshape(-1, 2, size)] for size in (10, 30))
    model = MixtureModel.bundled()
    assert model.predict(thirty).mean() > 0.63
    assert model.predict(thirty, "rating").mean() < model.predict(ten, "rating").mean() - 0.02


def test_a_model_fitted_on_formulas_learns_how_keen_the_panel_is():
    pairs = [
        (BASE, BASE | {name: amount})
        for name in ("skatole", "Calone", "vanillin")
        for amount in np.geomspace(0.01, 3, 8)
    ]
    dull = 1 / 3 + (MixtureModel.bundled().predict(pairs, after=0) - 1 / 3) / 3
    fitted = MixtureModel(memory=False).fit(pairs, dull)
    assert fitted.metric_.keenness < 0.7 and np.abs(fitted.predict(pairs) - dull).mean() < 0.04
    assert compare(*pairs[-1], model=fitted).after == 0


def test_differences_name_the_material_inside_an_accord():
    materials = {"my base": {"linalool": 9, "eugenol": 1}}
    result = compare({"linalool": 50, "citral": 5}, {"my base": 50, "citral": 5}, materials=materials)
    assert result.differences.loc["clove", ["stronger_in", "materials"]].tolist() == [
        "b",
        "eugenol in my base",
    ]


@pytest.mark.parametrize(
    ("a", "b", "note"),
    [
        (["geraniol", *NAMES], ["nerol", *NAMES], "'geraniol', 'nerol' differ in stereochemistry"),
        (["l-carvone"], ["d-carvone"], "stereochemistry"),
        (NAMES[:2], NAMES[2:4], "saw few such mixtures"),
        (NAMES[:5], ["C[Se][Se]CC[Si](C)(C)C", *NAMES[:5]], "outside the models' domain"),
        (NAMES[:5], BASE, "b: amounts were turned"),
        (BASE, BASE | {"skatole": 10}, "one note against its masked threshold"),
    ],
)
def test_notes_say_what_the_model_cannot_know(a, b, note):
    assert note in " ".join(compare(a, b).notes)
    assert note not in " ".join(compare(NAMES[:10], NAMES[:9]).notes)


def test_a_profile_follows_intensity_and_not_mass():
    result = predict({"Hedione": 99, "furfuryl mercaptan": 1})
    assert result.profile.iloc[0]["materials"] == "furfuryl mercaptan"
    assert result.components.set_index("name")["weight"].idxmax() == "furfuryl mercaptan"


def test_results_show_themselves_and_keep_text_as_text():
    odd = pd.DataFrame({"name": ["<b>$x^$</b>", "rest"], "smiles": SMILES[3:5], "amount": [500, 1]})
    for result in (predict(read_formula(odd)), compare(odd, ["citral"]), find_metamers(BASE, odd, size=2)):
        page = result._repr_html_()
        assert "<b>$x" not in page and "data:image/png" in page
        assert "<b>$x^$</b>" in repr(result)
        assert all(isinstance(table, pd.DataFrame) and len(table) for table in result.tables().values())


@pytest.mark.parametrize("max_overlap", [0, 0.34, 1])
def test_on_a_small_stock_the_result_is_that_of_exhaustive_search(max_overlap):
    target, sets = SMILES[:3], list(combinations(SMILES[:12], 3))[1:]  # all but the target itself
    sets = [found for found in sets if len({*found} & {*target}) <= 3 * max_overlap]
    scores = MixtureModel.bundled().predict([(target, found) for found in sets])
    found = find_metamers(target, SMILES[:12], max_overlap=max_overlap, n_candidates=5)
    assert np.allclose(found["discriminability"], np.sort(scores)[:5], atol=1e-6)
    assert found["shared"].max() <= 3 * max_overlap


def test_the_walk_matches_enumeration_and_keeps_to_the_overlap():
    stock = (
        np.random.default_rng(0)
        .permutation([entry.smiles for entry in bundled_molecules().materials("both")])[:24]
        .tolist()
    )
    model = MixtureModel.bundled()
    variations = Variations(model, model.smell(read_formula(stock[:5])), items_of(read_formula(stock)))
    exact, walked = (
        Choice(variations, np.ones((24, 1)), shared=np.arange(24) < 5, max_shared=2) for _ in range(2)
    )
    try_all(exact, 5)
    walk(walked, np.arange(19, 24), np.zeros(5, int))
    found = walked.best(10)
    assert set(found[0].chosen) == set(exact.best(1)[0].chosen) and len(walked.tried) < len(exact.tried) / 3
    assert len({frozenset(candidate.chosen) for candidate in found}) == 10
    assert all(len({*c.chosen}) == 5 and sum(k < 5 for k in c.chosen) <= 2 for c in found)


def test_the_check_is_the_second_model():
    found = find_metamers(["octanal"], [name for name in NAMES if name != "octanal"])
    check = MixtureModel.bundled().check.predict([(["octanal"], mixture) for mixture in found["mixture"]])
    assert found["check"].to_numpy() == pytest.approx(check) and not np.allclose(
        check, found["discriminability"]
    )


def test_the_bundled_stock_holds_only_materials_that_are_used():
    offered = {name for added in find_metamers(["p-xylene"], n_candidates=60)["added"] for name in added}
    assert {resolve(name).use for name in offered} <= {"perfumery", "flavor", "both"}


def test_a_replacement_keeps_oils_and_unknown_bases_by_name():
    target = {"Bergamot oil": 20, "Linalool": 10, "Indole 10%": 5, "House base 7": 5, "DPG": 60}
    best = find_metamers(target, ["ethyl linalool", "hexanal"], replace="linalool").iloc[0]
    assert best["added"] == ["ethyl linalool"] and sum(best["mixture"].values()) == pytest.approx(
        100, abs=0.01
    )
    assert best["mixture"].items() >= {"Bergamot oil": 20, "Indole 10%": 5, "House base 7": 5}.items()
    assert score(target, best["mixture"]) == pytest.approx(best["discriminability"])
    oil = find_metamers(
        target, ["limonene", "linalyl acetate", "guaiacol"], replace="Bergamot EO", size=2
    ).iloc[0]
    assert "limonene" in oil["added"] and "Bergamot oil" not in oil["mixture"]
    with pytest.raises(OlfnbError, match="smell is unknown"):
        find_metamers(target, NAMES, replace="House base 7")


def test_candidates_keep_their_methods_when_filtered(tmp_path):
    found = find_metamers(NAMES[:3], NAMES[3:], n_candidates=4)
    last = found[found["discriminability"] > found["discriminability"][1]]
    last.write(tmp_path / "page.html")
    assert last.notes == found.notes and len(last.tables()["candidates"]) == 2 and last.plot().axes
    assert type(found[["added", "check"]]) is pd.DataFrame and repr(
        pd.concat([found, find_metamers(NAMES[:2], NAMES[3:])])
    )


def test_the_stock_is_screened_and_each_omission_is_told():
    stock = [
        "nerol",
        "citronellol",
        "DPG",
        "C[Se][Se]CC[Si](C)(C)C",
        "no such thing",
        "linalool",
        "hexanal",
        "l-carvone",
    ]
    found = find_metamers(["geraniol"], stock, exclude=["linalool", "d-carvone"], max_overlap=1)
    assert found["mixture"].tolist() == [["citronellol"], ["hexanal"]]
    assert all(name in " ".join(found.notes) for name in ("nerol", "DPG", "domain", "no such thing"))


def test_amounts_come_back_in_the_targets_unit_and_reproduce_the_score():
    target = {name: 10 * amount for name, amount in BASE.items()}
    found = find_metamers(target, EXAMPLES / "stock.csv", n_candidates=3)
    assert found["discriminability"].is_monotonic_increasing and not found["shared"].any()
    for row in found.itertuples():
        assert sum(row.mixture.values()) == pytest.approx(1000, rel=0.01)
        assert score(target, row.mixture) == pytest.approx(row.discriminability) == score(target, row.smiles)
        assert row.discriminability < score(
            target, dict.fromkeys(row.added, 1)
        )  # the amounts earn their keep


def test_replacing_a_material_leaves_the_rest_alone():
    original = read_formula(EXAMPLES / "muguet.csv")
    best = find_metamers(EXAMPLES / "muguet.csv", EXAMPLES / "stock.csv", replace="80-54-6").iloc[0]
    again = read_formula(best["mixture"])
    rest, now = (
        dict(zip(side.labels, side.fractions * side.total, strict=True)) for side in (original, again)
    )
    del rest["Lilial"]
    assert {name: now[name] for name in rest} == pytest.approx(rest)
    assert "Lilial" not in best["mixture"]
    assert "muguet" in predict(read_formula(best["added"])).profile.index[:8]


def test_an_accord_can_be_replaced_as_a_whole():
    materials = {"spice": {"eugenol": 1, "cinnamaldehyde": 1}}
    found = find_metamers(
        {"spice": 4, "linalool": 96},
        [*NAMES, "isoeugenol", "cinnamyl alcohol", "cinnamyl nitrile"],
        replace="Spice",
        size=2,
        materials=materials,
    )
    assert len(found) and all(len(row.added) == 2 and row.shared == 1 for row in found.itertuples())


def test_shortening_drops_what_is_not_smelled():
    best = find_metamers(BASE | {"vanillin": 1e-6, "citral": 1e-6}, shorten=4).iloc[0]
    assert set(best["mixture"]) == set(BASE)
    assert best["discriminability"] < 0.35


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_overlap": 30}, "from 0 to 1"),
        ({"size": 0}, "whole number"),
        ({"size": 2.5}, "whole number"),
        ({"size": 20, "stock": NAMES}, "too few materials"),
        ({"stock": NAMES[:3]}, "too few materials"),
        ({"stock": ["no such thing"]}, "no usable material"),
        ({"stock": NAMES, "exclude": ["linalol oxyde x"]}, "cannot exclude"),
        ({"stock": NAMES, "replace": "citral"}, "not among"),
        ({"shorten": 3}, "only 3"),
        ({"stock": NAMES, "replace": "hexanal", "max_overlap": 0.5}, "`max_overlap=` has no effect"),
        ({"stock": [*NAMES, "no such thing"], "strict": True}, "in the stock"),
        ({"shorten": 2, "size": 2}, "`size=` has no effect"),
    ],
)
def test_a_search_that_cannot_be_done_says_why(options, message):
    with pytest.raises(OlfnbError, match=message):
        find_metamers(NAMES[:3], **options)


@pytest.mark.data
def test_the_stored_scores_still_hold():
    from olfnb.core.stats import pearson
    from olfnb.study.refit_mixtures import SCORES_FILE, fold_mean, pommix_predictions

    rows, stored = pommix_predictions("lso_molecules"), load_scores(SCORES_FILE)["pommix"]["lso_molecules"]
    for name in ("default", "bundled", "POMMix"):
        again = fold_mean(pearson, *rows[[name, "value", "fold"]].to_numpy().T)
        assert again == pytest.approx(stored["all"]["r"][name][0], abs=0.003)
    assert stored["all"]["r"]["default minus POMMix"][1] > 0
