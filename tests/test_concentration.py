"""Thresholds, taints and time. The thresholds here are round figures, so each test stays far from them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olfnb import MixtureModel, OlfnbError, compare, predict, read_formula
from olfnb.cli.main import main

EXAMPLES = Path(__file__).parents[1] / "examples"
WATER = {"water": 1}
WINE = pd.read_csv(EXAMPLES / "wine.csv").set_index("Compound")["µg/L"].to_dict()
FLORAL = {
    "phenethyl alcohol": 35,
    "linalool": 25,
    "benzyl acetate": 20,
    "citronellol": 15,
    "hexyl cinnamal": 5,
}


def score(a, b, **options):
    return compare(a, b, **options).discriminability


def in_water(micrograms):
    return {name: f"{amount:.9g} µg/L" for name, amount in micrograms.items()}


def with_share(name, percent, base=FLORAL):
    mixed = {other: amount * (100 - percent) / sum(base.values()) for other, amount in base.items()}
    return mixed | {name: mixed.get(name, 0) + percent}


@pytest.mark.parametrize("name", ["geosmin", "vanillin", "acetic acid", "CCCC(S)CCOC(=O)CCC"])
def test_an_odorant_at_its_threshold_in_water_scores_two_thirds(name):
    threshold = predict([name])["threshold_water"][0]
    below, at, above = (score(WATER, in_water({name: threshold * factor})) for factor in (1 / 30, 1, 30))
    assert below < 0.38 and at == pytest.approx(2 / 3, abs=0.002) and above > 0.9


def test_the_users_threshold_comes_first_and_narrows_the_interval():
    sheet = pd.DataFrame({"Compound": ["vanillin"], "µg/L": [3], "Threshold in water (µg/L)": [3]})
    own, library = compare(WATER, sheet, panel=1000), compare(WATER, in_water({"vanillin": 50}), panel=1000)
    assert own.discriminability == pytest.approx(2 / 3, abs=1e-6) and own.d_prime == pytest.approx(
        2.32, abs=0.01
    )
    assert own.b.components[["oav", "threshold_source"]].iloc[0].tolist() == [pytest.approx(1), "yours"]
    assert np.ptp(own.interval) < np.ptp(library.interval)


def test_what_cannot_be_smelled_cannot_be_told_apart(tmp_path):
    compare(WATER, WATER).write(tmp_path / "blank.html")
    result = compare({"vanillin": "1e-13%"}, {"limonene": "1e-13%"})
    assert result.discriminability == pytest.approx(1 / 3, abs=1e-6) and result.interval[1] < 0.34
    assert "too faint" in result.a.summary and score(WATER, {"DPG": 1}) == score(WATER, ["water"]) == 1 / 3
    with pytest.raises(OlfnbError, match="no odorant"):
        predict(WATER)


@pytest.mark.parametrize(
    ("taint", "noticed", "note"),
    [
        ("2,4,6-trichloroanisole", 0.003, "musty"),
        ("geosmin", 0.06, "earthy"),
        ("4-ethylphenol", 500, "phenolic"),
        ("dimethyl sulfide", 40, "cabbage"),
        ("guaiacol", 30, "smoky"),
        ("2-isobutyl-3-methoxypyrazine", 0.01, "bell pepper"),
    ],
)
def test_a_taint_in_wine(taint, noticed, note):
    faint, plain = (
        compare(in_water(WINE), in_water(WINE | {taint: noticed * factor})) for factor in (1 / 30, 30)
    )
    assert faint.discriminability < 0.40 and plain.discriminability > 0.66
    assert plain.standout == note and note in plain.differences.index[:3] and note in plain.summary
    assert plain.interval[0] < plain.discriminability - 0.1
    assert score(WATER, in_water({taint: noticed})) > score(in_water(WINE), in_water(WINE | {taint: noticed}))


def test_the_alcohol_of_a_drink_is_smelled_and_that_of_a_perfume_is_not():
    assert score(WATER, {"ethanol": 30, "water": 70}) > 0.9
    assert score(with_share("ethanol", 80), with_share("DPG", 80)) == 1 / 3


@pytest.mark.parametrize("name", ["skatole", "Calone", "geosmin", "furfuryl mercaptan"])
def test_an_overdose_in_a_floral_base(name):
    assert score(FLORAL, with_share(name, 1)) > 0.66 and score(FLORAL, with_share(name, 1), after=0) > 0.6
    assert score(FLORAL, with_share(name, 10)) >= score(FLORAL, with_share(name, 10), after=0) > 0.85
    assert predict(with_share(name, 10)).profile["materials"].iloc[0] == name


@pytest.mark.parametrize("name", ["Hedione", "Iso E Super", "Galaxolide"])
def test_a_weak_lasting_material_is_small_at_first_and_plain_later(name):
    early, late, whole = (compare(FLORAL, with_share(name, 30), after=after) for after in (0, 8, None))
    assert early.discriminability < 0.55 and late.discriminability > 0.66
    assert whole.discriminability >= late.discriminability and whole.after >= 8
    assert whole.by_hour[[0, 8]].tolist() == pytest.approx([early.discriminability, late.discriminability])
    assert f"{early.discriminability:.2f} fresh" in whole.summary and "differ most" in whole.summary
    assert name in " ".join(whole.differences["materials"][:4])


def test_a_tenth_more_of_one_material_is_not_noticed():
    assert (
        score(
            with_share("linalool", 10, {"Hedione": 1, "citronellol": 1}),
            with_share("linalool", 11, {"Hedione": 1, "citronellol": 1}),
        )
        < 0.38
    )


def test_a_stated_dilution_and_a_salt_count():
    assert score(["linalool 0.01% in DPG", "citral 0.01% in DPG"], ["linalool", "citral"]) > 0.66
    assert (
        score(["sodium butyrate"], ["butyric acid"])
        > 0.66
        < score({"sodium butyrate": 1}, {"butyric acid": 1})
    )


@pytest.mark.parametrize(
    ("a", "b"),
    [("l-carvone", "d-carvone"), ("geraniol", "nerol"), ("cis-3-hexenol", "trans-3-hexenol"), ("CC[C@H](C)CCCO", "CC[C@@H](C)CCCO")],
)  # fmt: skip
def test_stereoisomers_differ(a, b):
    result = compare([a], [b])
    assert 0.4 < result.discriminability <= score({a: 1}, {b: 1}) + 0.01 and "stereochemistry" in " ".join(
        result.notes
    )


def test_known_isomers_have_their_own_words_and_a_racemate_is_its_halves():
    assert [predict({name: 1}).profile.index[0] for name in ("l-carvone", "d-carvone")] == [
        "spearmint",
        "caraway",
    ]
    halves = {"CC[C@H](C)CCCO": 1, "CC[C@@H](C)CCCO": 1}
    assert score(halves, {"CCC(C)CCCO": 2}) < 0.36


def test_two_families_are_easier_than_two_musks():
    assert score(EXAMPLES / "fougere.csv", EXAMPLES / "muguet.csv") > 0.05 + max(
        score({"Galaxolide": 1}, {"Habanolide": 1}), score(["Galaxolide"], ["Habanolide"])
    )


@pytest.mark.parametrize("seed", range(4))
def test_more_of_an_addition_is_never_harder_to_notice(seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(pd.read_csv(EXAMPLES / "stock.csv")["Material"]).tolist()
    base, model = dict(zip(names[:8], rng.lognormal(0, 1.5, 8), strict=True)), MixtureModel.bundled()
    for name in (names[0], *names[8:11]):
        pairs = [(base, with_share(name, percent, base)) for percent in np.geomspace(1e-6, 90, 16)]
        assert np.diff(model.predict(pairs)).min() > -1e-4 < np.diff(model.predict(pairs, after=0)).min()
    spiked = [
        (in_water(WINE), in_water(WINE | {names[8]: WINE.get(names[8], 0) + dose}))
        for dose in np.geomspace(1e-3, 1e6, 10)
    ]
    assert np.diff(model.predict(spiked)).min() > -1e-4


def test_a_perfume_has_a_top_a_heart_and_a_base(tmp_path):
    result = predict(read_formula(EXAMPLES / "fougere.csv"))
    life = result.over_time()
    assert life["intensity"].is_monotonic_decreasing and life["intensity"][0] == result.intensity
    assert life["lavender"][0] > 3 * life["lavender"][24] and life["mossy"][24] > 2 * life["mossy"][0]
    assert (
        "lavender" in result.stages.loc["top", "notes"]
        and result.stages.loc["base", "notes"] in result.summary
    )
    later = predict(read_formula(EXAMPLES / "fougere.csv"), after=24)
    assert later.profile["level"]["mossy"] == pytest.approx(life["mossy"][24])
    assert (later.components["oav"] < result.components["oav"]).all()
    result.write(tmp_path / "page.html")
    assert (
        "Top, heart and base" in (tmp_path / "page.html").read_text() and "data:image" in life._repr_html_()
    )


def test_the_librarys_words_steer_a_profile_and_not_the_predictions():
    assert predict({"Oakmoss absolute": 1}).profile.index[0] == "mossy"
    assert predict({"Evernyl": 1}).profile["level"]["mossy"] > predict(["Evernyl"])["p_mossy"][0] + 0.1


def test_the_medium_follows_the_unit_and_can_be_stated():
    drink = predict(in_water({"linalool": 200}))
    assert drink.formula.medium == "water" and drink.components["oav"][0] == pytest.approx(
        200 / predict(["linalool"])["threshold_water"][0]
    )
    assert predict(in_water({"linalool": 200}), medium="solvent").intensity < 1 < drink.intensity


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare(WATER, in_water(WINE), after=2), "not one in water"),
        (lambda: compare(["citral"], FLORAL, after=2), "without amounts"),
        (lambda: compare(FLORAL, FLORAL, after=-1), "number of hours"),
        (lambda: predict(FLORAL, after="2 h"), "number of hours"),
        (lambda: predict(["citral"], after=2), "only on a formula"),
        (lambda: predict(in_water(WINE)).over_time(), "not one in water"),
        (lambda: compare(FLORAL, FLORAL, medium="oil"), "'water'"),
        (lambda: compare(FLORAL, FLORAL, panel=0), "whole number"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(call, message):
    with pytest.raises(OlfnbError, match=message):
        call()


def test_the_command_takes_the_hour_the_medium_and_the_panel(capsys):
    for arguments, said in [
        (
            ["compare", "linalool: 9; Galaxolide: 1", "linalool: 1", "--after", "8", "--panel", "60"],
            "panel of 60",
        ),
        (["compare", "water: 1", "geosmin: 1 ppb"], "in water"),
        (["predict", "linalool: 1 ppm", "--formula", "--medium", "solvent", "--after", "1"], "after 1 h"),
    ]:
        with pytest.raises(SystemExit, match="0"):
            main(arguments)
        assert said in capsys.readouterr().out
