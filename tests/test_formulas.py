"""Formulas with oils and unknown bases: what is understood, what is refused, and what is never hidden."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olfnb import Intensities, OlfnbError, Source, compare, predict, read_formula

EXAMPLES = Path(__file__).parents[1] / "examples"
ROSE = {"phenethyl alcohol": 50, "citronellol": 30, "geraniol": 20}


def test_an_oil_is_its_composition_and_its_odorless_share_dilutes():
    formula = read_formula({"Oakmoss absolute 50%": 20, "Linalool": 80})
    assert formula.understood == 1 and formula.solvent == 0.1 and formula.share("odorless") > 0.03
    assert formula.fractions.sum() + formula.solvent + formula.share("odorless") == pytest.approx(1)
    assert "model-written" in " ".join(formula.notes)


def test_the_users_own_oil_comes_first_even_for_a_formula_that_was_read():
    own = {"Bergamot oil": {"linalool": 1, "citral": 1}}
    for source in ({"Bergamot oil": 1}, read_formula({"Bergamot oil": 1})):
        assert sorted(read_formula(source, own).labels) == ["citral", "linalool"]
    assert len(read_formula({"House oil": 1}, {"House oil": {"Lemon oil": 1, "indole": 1}})) > 10


def test_an_oil_in_a_list_is_one_of_the_equally_strong():
    weights = predict(read_formula(["Clove bud oil", "citral"])).components.set_index("name")["weight"]
    assert (
        weights["citral"] == pytest.approx(0.5)
        and weights.drop("citral").idxmax() == "eugenol"
        and len(weights) > 4
    )


@pytest.mark.parametrize(("name", "dilution", "share"), [("Galaxolide 50", "", 0.5), ("Galaxolide 50", "50%", 0.5), ("Galaxolide 50", "10%", 0.05), ("Galaxolide 100", "", 1)])  # fmt: skip
def test_a_strength_in_a_trade_name_counts(name, dilution, share):
    sheet = pd.DataFrame({"Material": [name], "g": [1], "Dilution": [dilution]})
    assert read_formula(sheet).fractions.tolist() == [share]


def test_a_diluent_that_smells_is_smelled(tmp_path):
    for sheet in (
        {"Material": ["Phenylacetaldehyde 50% in PEA"]},
        {"Material": ["Phenylacetaldehyde"], "Dilution": ["50% PEA"]},
    ):
        read_formula(pd.DataFrame(sheet | {"g": [2]})).write(tmp_path / "sheet.csv")
        formula = read_formula(tmp_path / "sheet.csv")
        assert sorted(formula.labels) == ["phenethyl alcohol", "phenylacetaldehyde"] and formula.solvent == 0


def test_three_quarters_of_what_is_not_solvent_must_be_understood():
    assert read_formula({"Linalool": 3, "House base 7": 1}).understood == 0.75
    assert read_formula({"Linalool": 3, "House base 7 10%": 10, "DPG": 500}).understood == 0.75
    too_little = {"Linalool": 2.99, "House base 7": 1, "Ethanol": 96}
    with pytest.raises(
        OlfnbError, match=r"25.1% of what is not solvent is unknown.*skip_unknown.*House base 7"
    ):
        read_formula(too_little)
    for formula in (
        read_formula(too_little, skip_unknown=True),
        read_formula(Source(too_little, skip_unknown=True)),
    ):
        assert "74.9% is understood" in predict(formula).summary
    with pytest.raises(OlfnbError, match="no odorant is left"):
        read_formula({"House base 7": 1}, skip_unknown=True)


def test_strict_refuses_even_a_trace_which_is_never_rounded_away():
    formula = read_formula(ROSE | {"Skatol3": 1e-6})
    assert "99.9% is understood" in formula.summary and "Skatol3" in formula.summary
    for source in (ROSE | {"Skatol3": 1e-6}, formula):
        with pytest.raises(OlfnbError, match="Skatol3"):
            compare(ROSE, source, strict=True)
    assert read_formula(ROSE | {"Rose otto": 5, "House base 7": 0}, strict=True).understood == 1


def test_an_unknown_inside_the_users_accord_is_named():
    formula = read_formula({"Accord": 1}, {"Accord": {"linalool": 9, "Hedion": 1}})
    assert formula.unknown == {"Hedion in Accord": 0.1} and "did you mean 'Hedione'" in formula.summary


def test_the_instruments_background_is_no_part_of_the_sample():
    formula = read_formula({"Cyclotrisiloxane, hexamethyl-": 60, "Hexanal": 30, "unknown": 10})
    assert (
        formula.labels == ["hexanal"]
        and formula.understood == 0.75
        and "background" in " ".join(formula.notes)
    )


def test_an_unknown_that_differs_counts_and_one_that_does_not_does_not():
    with_base = ROSE | {"House base 7": 20}
    assert compare(with_base | {"DPG": 20}, {"HOUSE BASE 7 50%": 40} | ROSE).interval == (1 / 3, 1 / 3)
    for other in (ROSE | {"DPG": 20}, ROSE | {"House base 8": 20}, ROSE | {"House base 7": 2, "DPG": 18}):
        result = compare(with_base, other)
        assert (
            result.discriminability > 0.36
            and result.interval[1] > 0.7
            and "differ in what is unknown" in result.notes[0]
        )
        assert result.discriminability == compare(other, with_base).discriminability


def test_no_known_note_is_blamed_for_an_unknown():
    rose = {"linalool": 30, "benzyl acetate": 30, "geraniol": 10}
    assert "differs most" not in compare(rose, rose | {"Base X": 10}).summary
    assert "differs most" in compare(rose, rose | {"Base X": 10, "skatole": 5}).summary


def test_more_of_an_unknown_is_a_larger_difference():
    results = [
        compare(ROSE, ROSE | {"House base 7": amount}, skip_unknown=True)
        for amount in (1e-9, 0.1, 1, 10, 100)
    ]
    assert results[0].discriminability < 0.334
    assert (np.diff([result.discriminability for result in results]) > 0).all()
    assert (np.diff([result.interval[1] for result in results]) >= 0).all() and results[0].interval[1] < 0.34


@pytest.mark.parametrize("kind", [list, Intensities])
def test_an_unknown_counts_without_masses_too(kind):
    assert compare(kind(ROSE), kind(ROSE | {"House base 7": 30})).discriminability > 0.4


def test_an_unknown_never_hides_a_known_difference():
    known = compare(ROSE | {"DPG": 30}, ROSE | {"eugenol": 5, "DPG": 25})
    result = compare(ROSE | {"House base 7": 30}, ROSE | {"eugenol": 5, "House base 7": 25})
    assert result.discriminability >= known.discriminability and result.interval[1] >= known.interval[1]


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "source",
    [EXAMPLES / "fougere.csv", EXAMPLES / "rose_a.csv", EXAMPLES / "rose_b.csv", EXAMPLES / "lavender_gcms.csv", {"CCCCCC=O": "3 ppm"}, ["citral", "Rose otto"]],
)  # fmt: skip
def test_a_formula_is_written_back_as_it_is_weighed(source, ending, tmp_path):
    formula = pickle.loads(pickle.dumps(read_formula(source)))
    formula.write(tmp_path / f"sheet{ending}")
    again = read_formula(tmp_path / f"sheet{ending}")
    assert [line.name for line in again.lines][: len(formula.lines)] == [line.name for line in formula.lines]
    assert again.understood == pytest.approx(formula.understood)
    assert compare(formula, again).discriminability == pytest.approx(1 / 3, abs=1e-3)


def test_an_option_that_does_not_fit_the_input_is_refused():
    with pytest.raises(OlfnbError, match="`sheet=` has no effect"):
        Source(EXAMPLES / "rose_a.csv", sheet="May")
    with pytest.raises(OlfnbError, match="`amount=` has no effect"):
        predict(Source(EXAMPLES / "rose_a.csv", amount="Grams"))
