"""The user's own thresholds, vapor pressures, hours and prices, and the medium of a formula."""

import pickle

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from olfnb import Intensities, OlfnbError, Source, predict, read_formula, resolve
from olfnb.api.predictions import FACT_COLUMNS, SHOWN_FACTS
from olfnb.cli.main import app
from olfnb.files.lines import open_lines
from olfnb.materials.facts import FACTS, fact_rows, library_facts
from olfnb.materials.lookup import read_molecule, read_molecules
from olfnb.materials.names import bundled_molecules

WATER, AIR, PRESSURE, HOURS = SHOWN_FACTS


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def facts_of(formula):
    return {molecule.name: dict(molecule.facts) for molecule in formula.components if molecule.facts}


def every_way(heading, cell):
    """The facts of linalool from a formula, a list, a table of samples and a table of materials."""
    table = pd.DataFrame({"Material": ["linalool", "citral"], heading: [cell, None]})
    return [
        read_formula(table.assign(Grams=[3, 1])).materials[0].facts,
        read_formula(table).materials[0].facts,
        next(read_molecules(table)).facts,
        read_formula(Source(table.assign(leaf=[3, 1], peel=[1, 5]), sample="peel")).materials[0].facts,
        read_formula({"78-70-6": 1}, table).materials[0].facts,
        read_formula({"Linalool": 1}, {"linalool": {heading: cell}}).materials[0].facts,
    ]


@pytest.mark.parametrize(("heading", "cell", "fact", "value"), [
    ("Odor threshold (µg/kg)", 6, WATER, 6), ("OT (ppb)", "6", WATER, 6), ("ODT in water, mg/L", "0,5", WATER, 500),
    ("Odour detection threshold in water at 25 °C (ng/L), from the literature", 30, WATER, 0.03),
    ("Threshold (ppt)", 30, WATER, 0.03), ("Geruchsschwelle [µg/l]", "4–9", WATER, 6), ("OTᵃ (ppm)", "4 to 9ᵇ", WATER, 6000),
    ("Threshold in 10% ethanol (µg/L)", "25 [3]", WATER, 25), ("Threshold", "6 ppb", WATER, 6), ("OT (ppm)", "6 ppb", WATER, 6),
    ("Threshold in water (nM)", 100, WATER, 15.41), ("threshold_water", "1,000", WATER, 1000), ("OT (ppb)", "<0.1", WATER, 0.1),
    ("Threshold in air (ng/L)", 3, AIR, 3), ("Threshold (ppbv)", 1, AIR, 6.30), ("odt_ppbv", 1, AIR, 6.30), ("Odor threshold in air (ppm)", 0.001, AIR, 6.30),
    ("Threshold (mg/m³)", 0.003, AIR, 3), ("ODT (µg m-3)", 3, AIR, 3), ("OT (µg/L air)", 0.003, AIR, 3), ("threshold_air", 3, AIR, 3),
    ("VP (Pa)", 133.3, PRESSURE, 1), ("Vapour pressure, mm Hg at 25°C", "1.6E-02", PRESSURE, 0.016), ("VP (hPa)", 4, PRESSURE, 3),
    ("Vapor pressure", "0.016 mmHg @ 25.00 °C", PRESSURE, 0.016), ("Vapor pressure (kPa)", "2 × 10⁻³", PRESSURE, 0.015),
    ("Substantivity (h)", ">400", HOURS, 400), ("Substantivity", "12 hour(s) at 10% in DPG", HOURS, 12),
    ("Tenacity (days)", "2", HOURS, 48), ("Hours on blotter", "2 d", HOURS, 48), ("lasts_hours", 0.5, HOURS, 0.5),
])  # fmt: skip
def test_headings_and_cells_as_people_write_them(heading, cell, fact, value):
    assert every_way(heading, cell) == [{fact: pytest.approx(value, rel=2e-3)}] * 6


@pytest.mark.parametrize(("heading", "cell"), [
    *(("OT (ppb)", cell) for cell in ("", "n.d.", "-", "n/a", "?", "see Buttery 1990", "10-Apr")), ("Threshold", "low"),
    ("Taste threshold (ppb)", 5), ("log VP", -2), ("Threshold in oil (µg/kg)", 5), ("Threshold in sunflower seeds (ppb)", 5),
    ("Substantivity (1-10)", 4), ("Threshold (%)", 0.001), ("OT in ethanol (ppm)", 2), ("Threshold (ng)", 2), ("VP (10⁻³ Pa)", 2), ("Tenacity", 4), ("Vapor pressure", 6), ("VP at 100 °C (Pa)", 9), ("Price", "on request"), ("Price", -3), ("Price per bottle", 7),
])  # fmt: skip
def test_what_is_no_such_figure_is_left_alone(heading, cell):
    assert not any(every_way(heading, cell))


def test_a_figure_that_is_not_read_is_named():
    table = pd.DataFrame({"Name": ["linalool"], "OT (ppb)": ["6 or 60"], "Taste threshold (ppb)": [3]})
    for notes in (
        read_formula(table).notes,
        predict(table).notes,
        predict(["linalool"], materials=table).notes,
    ):
        assert "'6 or 60' in 'OT (ppb)' was not read" in " ".join(notes) and "Taste threshold" in " ".join(
            notes
        )


def test_a_bare_threshold_is_in_the_unit_of_the_concentrations_beside_it(file):
    path = file("Compound,Conc. (mg/L),Threshold,OAV\nlinalool,0.06,0.006,10\nhexanal,0.09,0.0045,20\n")
    formula = read_formula(path)
    assert facts_of(formula) == {"linalool": {WATER: 6}, "hexanal": {WATER: 4.5}}
    assert "'Threshold' as thresholds in water (mg/L)" in formula.notes[-1]
    assert predict(path)[WATER].tolist() == [6, 4.5]
    rows = file("Compound,Amount,Unit,Threshold\nlinalool,60,µg/L,6\ngeosmin,40,ng/L,10\n")
    assert facts_of(read_formula(rows)) == {"linalool": {WATER: 6}, "geosmin": {WATER: 0.01}}


def test_a_unit_and_a_medium_may_have_columns_or_a_row_of_their_own(file):
    own = file("Compound,Threshold,Unit,Medium\nlinalool,6,ppb,water\nlinalool,3,ng/L,air\n")
    assert read_molecule("linalool", own).facts == {WATER: 6, AIR: 3}
    path = file("Material,Weight,VP,Lasts,Price\n,g,mmHg,h,€/g\nlinalool,5,0.2,12,0.03\n")
    assert read_formula(path).materials[0].facts == {PRESSURE: 0.2, HOURS: 12, "price": 30}


@pytest.mark.parametrize(("heading", "cell", "message"), [
    ("Threshold", 6, "head it like"), ("Threshold (ng/L)", 6, "needs its medium"), ("Threshold in air", 6, "needs its unit"),
    ("OT (ppb)", 0, "above 0"), ("VP (Pa)", "-2", "above 0"), ("OT (ppb)", "1,250", "ambiguous"),
])  # fmt: skip
def test_a_figure_without_a_safe_reading_is_refused_where_it_matters(heading, cell, message):
    table = pd.DataFrame({"Material": ["linalool"], heading: [cell]})
    for read in (lambda: read_formula(table.assign(g=5)), lambda: predict(table, strict=True), lambda: predict("citral", materials=table)):  # fmt: skip
        with pytest.raises(OlfnbError, match=message):
            read()
    assert read_molecule(table).name == "linalool"  # as an alignment reads it


@pytest.mark.parametrize(
    "heading", ["OT (µg/L)", "Odor activity value", "OAV 1", "Conc./OT", "Seuil (µg/L)", "$/g"]
)
def test_a_threshold_or_activity_is_never_an_amount_or_a_sample(heading):
    table = pd.DataFrame({"Compound": ["linalool", "citral"], heading: [1, 50]})
    assert read_formula(table.assign(**{"Wine (µg/L)": [30, 10]})).fractions.tolist() == [3e-8, 1e-8]
    with pytest.raises(OlfnbError, match="2 samples: 'leaf', 'peel'"):
        read_formula(table.assign(leaf=[3, 1], peel=[1, 3]))


def test_two_columns_may_hold_the_ends_of_a_range():
    table = pd.DataFrame({"Name": ["linalool"], "Min threshold (ppb)": [4], "Max threshold (ppb)": [9]})
    assert next(read_molecules(table)).facts == {WATER: 6}
    assert next(read_molecules(table.assign(mean_odt_ppb=5))).facts == {WATER: 5}


def test_a_trial_with_a_word_of_a_fact_in_its_name_is_a_sample():
    table = pd.DataFrame({"Material": ["linalool", "citral"], "Long lasting (g)": [3, 1], "OT 2 (g)": [2, 1], "Original (g)": [1, 1]})  # fmt: skip
    with pytest.raises(OlfnbError, match="3 samples"):
        read_formula(table)


def test_a_row_of_thresholds_among_samples_in_rows(file):
    path = file("Sample,linalool (µg/L),hexanal (µg/L)\nWine 1,30,10\nOdor threshold,6,4.5\n")
    assert facts_of(read_formula(path)) == {"linalool": {WATER: 6}, "hexanal": {WATER: 4.5}}


def test_a_figure_holds_for_the_molecule_wherever_it_stands_and_a_blends_for_none():
    table = pd.DataFrame({
        "Material": ["Lavender oil", "Linalool 10% in DPG", "Galaxolide 50", "House musk", "House base"],
        "g": [50, 1, 1, 1, 1], "OT (ppb)": [1, 6, 2, 3, 4],
    })  # fmt: skip
    own = {
        "House musk": "Exaltolide",
        "House base": {"indole": 1, "citral": 1},
        "linalool": {WATER: 99, HOURS: 9},
    }
    formula = read_formula(table, own)
    found = {name: facts for name, facts in facts_of(formula).items() if "linalool" not in name}
    assert found == {"Galaxolide": {WATER: 2}, resolve("Exaltolide").name: {WATER: 3}}
    linalools = [
        dict(molecule.facts) for molecule in formula.components if molecule.name.endswith("linalool")
    ]
    assert linalools and all(facts == {WATER: 6, HOURS: 9} for facts in linalools)
    assert sum("no single molecule" in note for note in formula.notes) == 2
    assert [material.as_molecule().facts.get(WATER) for material in formula.materials] == [
        None,
        6,
        2,
        3,
        None,
    ]
    assert facts_of(pickle.loads(pickle.dumps(formula))) == facts_of(formula)


def test_two_lines_of_one_molecule_must_agree():
    table = pd.DataFrame({"Material": ["Linalool", "78-70-6"], "g": [1, 2]})
    for cells in ([None, 6], [6, 6]):
        assert facts_of(read_formula(table.assign(threshold_water=cells))) == {"linalool": {WATER: 6}}
    for source, own in [(table.assign(threshold_water=[6, 60]), None), ({"Lavender oil": 1}, table[["Material"]].assign(lasts_hours=[6, 60]))]:  # fmt: skip
        with pytest.raises(OlfnbError, match="keep one figure"):
            read_formula(source, own)


def test_a_table_of_materials_gives_figures_beside_definitions(file):
    own = file(
        "Material,Component,Percent,OT (ppb),Price\nLeaf 12,cis-3-hexenol,,70,90\nCitrus base,,,5,40\n,limonene,60,200,\n"
        ",citral,40,30,\nSoft base,vanillin,50,,20\n,coumarin,50,,10\nIndole,,,140,50\nHedoin,,,1,\n"
    )
    formula = read_formula({"Leaf 12": 1, "Citrus base": 1, "Soft base": 1, "Indole 10%": 1}, own)
    assert sorted(facts[WATER] for facts in facts_of(formula).values()) == [30, 70, 140, 200]
    assert [material.facts["price"] for material in formula.materials] == [90, 40, 15, 5]
    assert "not used: 'Citrus base'" in " ".join(formula.notes) and "name: 'Hedoin'" in " ".join(
        formula.notes
    )
    assert facts_of(read_formula(read_formula({"120-72-9": 1}), own)) == {"indole": {WATER: 140}}
    assert read_molecule("X 1", {"X 1": {"smiles": "CCCS", "VP (mmHg)": 150}}).facts == {PRESSURE: 150}


def test_a_table_of_thresholds_may_go_by_structure_or_hold_unknown_numbers():
    isomers = ["C/C=C/CO", "C/C=C\\CO", "Oc1ccccc1", "OC1CCCCC1"]
    own = pd.DataFrame({"SMILES": isomers, WATER: [1, 2, 3, 4]})
    for table in (own, predict(own)):
        assert predict(isomers, materials=table)[WATER].tolist() == [1, 2, 3, 4]
    assert predict(isomers, materials=own.assign(Name="alcohol"))[WATER].tolist() == [1, 2, 3, 4]
    own = pd.DataFrame({"Compound": ["linalool"], "CAS": ["1234567-89-5"], WATER: [6]})
    assert facts_of(read_formula({"linalool": 1}, own)) == {"linalool": {WATER: 6}}


def test_a_sheet_reads_back_with_its_figures(tmp_path):
    table = pd.DataFrame({"Material": ["Linalool 10%", "Lemon oil", "indole"], "g": [1, 2, 3], "ODT (ppbv)": [1, None, None], "$/g": [0.01, 0.05, None]})  # fmt: skip
    formula = read_formula(table, {"indole": {HOURS: 400}})
    for name in ("sheet.csv", "sheet.xlsx"):
        formula.write(tmp_path / name)
        again = read_formula(tmp_path / name)
        assert again.fractions.tolist() == formula.fractions.tolist()
        for before, after in zip((*formula.materials, *formula.components), (*again.materials, *again.components), strict=True):  # fmt: skip
            assert after.facts == pytest.approx(before.facts, rel=1e-6)


@pytest.mark.parametrize(("heading", "cell", "price"), [
    ("Price", "$12.50", 12.5), ("Cost €/kg", "12,50", 12.5), ("$/g", 0.05, 50), ("EUR per 100 g", "7 €", 70),
    ("Price", "0.2 USD/g", 200), ("price_per_kg", 9, 9), ("Preis (€/10g)", 2, 200),
])  # fmt: skip
def test_a_price_is_per_kilogram_of_the_line(heading, cell, price):
    table = pd.DataFrame({"Material": ["Vanillin 10%", "Lemon oil"], heading: [cell, cell]})
    assert [found.facts["price"] for found in read_formula(table.assign(g=1)).materials] == pytest.approx(
        [price] * 2
    )
    assert next(read_molecules(table)).facts["price"] == pytest.approx(price)


def test_the_cost_of_a_line_or_a_bottle_is_no_price():
    table = pd.DataFrame({"Material": ["Vanillin"], "Cost": [0.1], "Price/kg": [20], "g": [5]})
    assert read_formula(table).materials[0].facts == {"price": 20}
    assert not read_formula(table.drop(columns="Price/kg")).materials[0].facts
    assert not next(
        read_molecules(pd.DataFrame({"Material": ["Vanillin"], "Pack size": ["10 g"], "Price": [4]}))
    ).facts


def test_a_stock_has_its_dilutions(file):
    path = file(
        "Material,Dilution\nIndole,10% in DPG\nLinalool,\nSkatole 1%,1%\nVanillin 20%,neat\nCitral 5%,10%\n"
    )
    *lines, wrong = open_lines(path)
    assert [line.dilution for line in lines] == [0.1, 1, 0.01, 0.2] and "keep one" in wrong.problem
    path = file("Material,Dilution\nIndole,0.1\n")
    with pytest.raises(OlfnbError, match="dilution_unit"):
        open_lines(path)
    assert [line.dilution for line in open_lines(Source(path, dilution_unit="fraction"))] == [0.1]
    assert predict(path)["status"].tolist() == ["ok"]


@pytest.mark.parametrize("amounts", [{"linalool": "5 ppm"}, {"linalool": "0.1%"}, {"linalool": "1 g", "water": "9 g"}, {"linalool": 1}])  # fmt: skip
@pytest.mark.parametrize("medium", ["water", "solvent"])
def test_a_stated_medium_fills_the_rest_and_reads_back(amounts, medium, tmp_path):
    formula, later = read_formula(amounts, medium=medium), read_formula(read_formula(amounts), medium=medium)
    assert formula.sheet().equals(later.sheet()) and formula.notes == later.notes
    if len(formula.lines) > len(amounts):
        assert formula.materials[-1].label == medium
    formula.write(tmp_path / "sheet.csv")
    for found in (formula, later, read_formula(formula), read_formula(tmp_path / "sheet.csv")):
        assert found.medium == medium and found.fractions == pytest.approx(read_formula(amounts).fractions)


def test_a_medium_is_one_of_two_and_needs_amounts():
    with pytest.raises(OlfnbError, match="not 'wine'"):
        read_formula({"linalool": 1}, medium="wine")
    for mixture in (
        ["linalool", "citral"],
        Intensities({"linalool": 1}),
        read_formula(["linalool", "citral"]),
    ):
        with pytest.raises(OlfnbError, match="medium="):
            read_formula(mixture, medium="water")


def test_predict_gives_each_fact_with_its_source_and_interval():
    table = predict(pd.DataFrame({"Name": ["citral", "linalool", "FC(F)(F)CCCCO", "Lemon oil", "nothing"], WATER: [31.234, None, None, 5, 5]}))  # fmt: skip
    assert (
        table[f"{WATER}_source"].tolist() == ["yours", "library", "predicted", "", ""]
        and table[WATER][0] == 31.2
    )
    assert [column for column in table if column.startswith(tuple(SHOWN_FACTS))] == list(FACT_COLUMNS)
    for fact in SHOWN_FACTS:
        low, value, high = table[[f"{fact}_low", fact, f"{fact}_high"]].to_numpy().T
        assert (
            (low[:3] < value[:3]).all()
            and (value[:3] < high[:3]).all()
            and np.isnan([low[3:], value[3:]]).all()
        )
    assert "no single molecule" in table["note"][3]


def test_predicts_table_reads_back_and_only_a_changed_figure_becomes_the_users(tmp_path):
    table = predict(["citral", "linalool", "FC(F)(F)CCCCO"], materials={"citral": {WATER: 30}})
    table.write(tmp_path / "odors.csv")
    again = predict(tmp_path / "odors.csv")
    assert pd.DataFrame(again)[list(FACT_COLUMNS)].equals(pd.DataFrame(table)[list(FACT_COLUMNS)])
    assert not [column for column in again if column.startswith(tuple(SHOWN_FACTS)) and "yours" in column]
    table.loc[1, AIR] = 77
    assert predict(table).loc[1, [AIR, f"{AIR}_source"]].tolist() == [77, "yours"]


def test_the_facts_are_shown_with_their_source(file, tmp_path):
    path = file("Name,OT (ppb)\nlinalool,6.25\n")
    table, run = predict(path), CliRunner().invoke(app, ["predict", str(path)])
    table.write(tmp_path / "page.html")
    for text in (run.output, table._repr_html_(), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert (
            "6.25" in text
            and "mmHg" in text
            and ("the model-written library" in text or "are model-written" in text)
        )
    table.drop(columns=[AIR, f"{WATER}_low"]).write(tmp_path / "page.html")
    assert "ng/L" not in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_library_finds_every_molecules_own_row():
    for molecule in bundled_molecules().materials():
        row = fact_rows().get(molecule.name, {})
        own = {fact: float(row[fact]) for fact in FACTS if row.get(fact)}
        assert {fact: library_facts(molecule.smiles).get(fact) for fact in own} == pytest.approx(own), (
            molecule.name
        )
