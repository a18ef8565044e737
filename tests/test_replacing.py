"""Replacing materials of a formula, as a perfumer would ask for it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olfnb import OlfnbError, compare, find_metamers, predict, read_formula, resolve
from olfnb.cli.main import main

EXAMPLES = Path(__file__).parents[1] / "examples"
SHEET = pd.DataFrame(
    [
        ("Bergamot oil", 200, "", "top"), ("Lilial", 90, "", "heart"), ("Lyral", 60, "", "heart"),
        ("Rose absolute", 30, "10%", "heart"), ("Hedione", 150, "", "heart"), ("Indole", 10, "10%", "heart"),
        ("Patchouli oil", 50, "", "base"), ("Veramoss", 15, "", "base"), ("Musk ambrette", 70, "", "base"),
        ("House base 7", 25, "", "=1+1"), ("DPG", 300, "", ""),
    ],
    columns=["Material", "Grams", "Dilution", "Remark"],
)  # fmt: skip


def first_notes(name):
    return list(predict({name: 1}).profile.index[:3])


@pytest.mark.parametrize(
    ("material", "note"), [("Musk ambrette", "musk"), ("Veramoss", "mossy"), ("Lilial", "muguet")]
)
def test_what_is_offered_smells_alike_and_beats_deleting(material, note):
    found = find_metamers(SHEET, replace=material, n_candidates=4)
    deleted = SHEET.assign(Material=SHEET["Material"].replace(material, "solvent"))
    assert (
        found.without == pytest.approx(compare(SHEET, deleted).discriminability)
        and f"{found.without:.2f}" in found.summary
    )
    assert len(found) >= 2 and (found["discriminability"] < found["without"]).all()
    for (name,) in found["added"]:
        assert note in first_notes(name) and resolve(name).use in ("perfumery", "both")


def test_the_winner_does_not_depend_on_how_many_are_asked_for():
    for options in ({"replace": "Lilial"}, {"replace": ["Lilial", "Lyral"]}, {"size": 4}, {"shorten": 5}):
        stock = None if "shorten" in options else EXAMPLES / "stock.csv"
        one, eight = (find_metamers(SHEET, stock, n_candidates=count, **options) for count in (1, 8))
        assert len(one) == 1 and one["mixture"][0] == eight["mixture"][0]
        assert (
            "size" in options or np.diff(eight["discriminability"]).min() > -1e-6
        )  # an imitation lacks the unknown base


def test_the_result_is_the_users_sheet_with_its_changes_marked(tmp_path):
    found = find_metamers(SHEET, EXAMPLES / "stock.csv", replace=["Lilial", "lyral"])
    sheet = found.sheet().set_index("Material")
    amounts = sheet.filter(like="Amount").iloc[:, 0]
    assert sheet["Change"][["Lilial", "Lyral"]].tolist() == ["removed, was 90", "removed, was 60"]
    assert (sheet["Change"] == "new").sum() == len(found["added"][0]) == 2 and amounts.sum() == pytest.approx(
        1000
    )
    kept = SHEET.set_index("Material").drop(["Lilial", "Lyral", "DPG"])
    assert amounts[kept.index].tolist() == kept["Grams"].tolist() and not sheet["Change"][kept.index].any()
    assert sheet.loc[kept.index, ["Dilution", "Remark"]].equals(
        kept[["Dilution", "Remark"]].astype(sheet[["Dilution", "Remark"]].dtypes)
    )
    found.write(tmp_path / "found.xlsx")
    for again in (found.sheet(), found["mixture"][0], pd.read_excel(tmp_path / "found.xlsx", "candidate 1")):
        assert compare(SHEET, again).discriminability == pytest.approx(found["discriminability"][0])


def test_nothing_is_offered_that_is_no_better_than_deleting(tmp_path):
    found = find_metamers(SHEET, ["yara yara", "methyl salicylate", "toluene"], replace="Musk ambrette")
    assert (
        found.empty
        and "Nothing in the stock" in repr(found)
        and found.without > 1 / 3
        and found._repr_html_()
    )
    for ending in ("html", "csv"):
        found.write(tmp_path / f"none.{ending}")
    half = find_metamers(SHEET, ["Bourgeonal", "yara yara"], replace=["Lilial", "Musk ambrette"])
    assert half["added"].tolist() == [["Bourgeonal"]] and "no replacement" in " ".join(half.notes)


def test_a_stock_may_hold_naturals_dilutions_and_prices():
    stock = pd.DataFrame(
        {
            "Material": ["Oakmoss absolute", "Lemon oil", "Cedarwood oil"],
            "Dilution": ["50%", "", ""],
            "Price per kg": [400, 30, 25],
        }
    )
    target = {"Veramoss": 1, "Lime oil": 20, "linalool": 29, "DPG": 50}
    found = find_metamers(target, stock, replace="Veramoss", materials={"Veramoss": {"price": 90}})
    (name,) = found["added"][0]
    assert name == "Oakmoss absolute 50%" and sum(found["mixture"][0].values()) == pytest.approx(100)
    assert found.loc[0, ["cost_before", "cost_after"]].tolist() == pytest.approx(
        [0.9, 4 * found["mixture"][0][name]]
    )
    assert find_metamers(target, stock, replace="Lime oil")["added"][0] == ["Lemon oil"]
    assert np.isnan(
        find_metamers(target, stock, replace="Veramoss")["cost_before"][0]
    )  # not known, and not 0
    assert find_metamers(target, stock, replace="Lime oil", exclude="citral").empty  # the lemon oil holds it


def test_a_replacement_must_last_as_long():
    target, stock = {"linalool": 60, "Lyral": 20, "DPG": 20}, pd.DataFrame({"Material": ["Florol", "Mayol"]})
    for hours, winner in [([2, 400], "Mayol"), ([400, 2], "Florol")]:
        assert find_metamers(target, stock.assign(lasts_hours=hours), replace="Lyral")["added"][0] == [winner]


def test_a_small_dose_is_written_as_a_dilution():
    found = find_metamers({"linalool": 900, "Indole 1%": 20, "DPG": 80}, ["skatole"], replace="indole")
    row = found.sheet().set_index("Material").loc["skatole"]
    assert row["Amount"] >= 1 and row["Dilution"].endswith("%")
    assert compare(found.sheet(), found["mixture"][0]).discriminability == pytest.approx(1 / 3)


def test_a_material_inside_an_accord_or_an_oil():
    own = {"Muguet accord": {"Lilial": 3, "citronellol": 1}}
    best = find_metamers(
        {"Muguet accord": 40, "Lilial": 5, "DPG": 55},
        ["Florol", "Bourgeonal"],
        replace="Lilial",
        materials=own,
    )["mixture"][0]
    assert "Lilial" not in read_formula(best).labels and best["citronellol"] == 10
    best = find_metamers({"Clove bud oil": 10, "DPG": 90}, ["isoeugenol"], replace="eugenol")["mixture"][0]
    assert "isoeugenol" in best and "eugenol" not in read_formula(best).labels


@pytest.mark.parametrize(("name", "message"), [("House base 7", "smell is unknown"), ("DPG", "no smell"), ("Calone", "not among"), ([], "names no material")])  # fmt: skip
def test_what_cannot_be_replaced_is_named(name, message):
    with pytest.raises(OlfnbError, match=message):
        find_metamers(SHEET, ["Florol"], replace=name)


def test_the_command_replaces_several(tmp_path, capsys):
    SHEET.to_csv(tmp_path / "sheet.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "metamers",
                str(tmp_path / "sheet.csv"),
                "--stock",
                str(EXAMPLES / "stock.csv"),
                "--replace",
                "Lilial",
                "--replace",
                "Lyral",
            ]
        )
    assert capsys.readouterr().out.count("removed, was") == 2


def test_an_imitated_drink_keeps_its_alcohol_and_gets_flavor_materials():
    best = find_metamers(EXAMPLES / "wine.csv", size=4, n_candidates=1).iloc[0]
    assert best["mixture"]["Ethanol"] == 95_000_000 and best["shared"] == 0
    assert {resolve(name).use for name in best["added"]} <= {"flavor", "both"}
    assert compare(EXAMPLES / "wine.csv", best["mixture"]).discriminability == pytest.approx(
        best["discriminability"]
    )
