"""Lots against a standard, omissions, and materials by their odor words."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olfnb
from olfnb import Intensities, OlfnbError, Source, compare, compare_lots, find_odorants, omissions
from olfnb.cli.main import main
from olfnb.mixtures.predictor import bundled_model

MINT = {"Menthol": 42, "Menthone": 24, "Eucalyptol": 6, "Menthyl acetate": 5, "Limonene": 2, "Pulegone": 1}
MINT |= {"Isomenthone": 4, "Menthofuran": 3, "beta-Caryophyllene": 3, "unknown 1": 10}
LOTS = {
    "Standard": MINT,
    "Close": MINT | {"Menthol": 43, "Menthone": 23},
    "Cut": {name: 0.7 * amount for name, amount in MINT.items()} | {"Triethyl citrate": 30},
    "Tainted": MINT | {"Skatole": 0.5},
    "Stripped": {name: amount for name, amount in MINT.items() if name != "Eucalyptol"},
    "Odd": MINT | {"unknown 2": 6},
}
ROSE = {"Phenethyl alcohol": 40, "Geranium oil": 20, "Citronellol": 15, "Indole 10%": 2, "Vanillin": 3}
ROSE |= {"House base 7": 5, "DPG": 15}
WINE = {
    "ethanol": 1e8,
    "ethyl hexanoate": 400,
    "isoamyl acetate": 900,
    "beta-damascenone": 3,
    "phenethyl alcohol": 20000,
}


def in_columns(lots):
    return pd.DataFrame(lots).rename_axis("Compound").reset_index()


def in_rows(lots):
    return pd.DataFrame(lots).T.rename_axis("Sample").reset_index()


def in_a_list(lots):
    rows = [(lot, name, area) for lot, peaks in lots.items() for name, area in peaks.items()]
    return pd.DataFrame(rows, columns=["Sample", "Compound", "Area"])


def assert_as_compare(row, pair):
    assert row.discriminability == pytest.approx(pair.discriminability, abs=1e-5)
    assert row.d_prime == pytest.approx(pair.d_prime, abs=2e-3)
    assert row.after == pair.after or pair.d_prime < 0.01


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize("layout", [in_columns, in_rows, in_a_list])
def test_lots_are_ranked_by_what_compare_gives(layout, tmp_path):
    layout(LOTS).to_csv(path := tmp_path / "lots.csv", index=False)
    lots = compare_lots(path, "standard")
    assert sorted(lots["lot"]) == sorted(LOTS.keys() - {"Standard"})
    assert lots["discriminability"].is_monotonic_decreasing and lots["lot"][0] == "Tainted"
    for row in lots.itertuples():
        assert_as_compare(row, compare(MINT, LOTS[row.lot]))
    assert lots["materials"][0].startswith("skatole") and lots["differs"][0].startswith("more")
    assert sorted(map(tuple, lots.deviations[["lot", "peak", "change"]].to_numpy())) == [
        ("Cut", "Triethyl citrate", "new"),
        ("Odd", "unknown 2", "new"),
        ("Stripped", "Eucalyptol", "missing"),
        ("Tainted", "Skatole", "new"),
    ]
    by_name = lots.set_index("lot")
    assert by_name.loc["Cut", "scale"] == pytest.approx(0.7) and by_name.loc["Close", "peaks"] == ""
    assert by_name.loc["Odd", "d_prime"] > by_name.loc["Close", "d_prime"]


@pytest.mark.parametrize(
    "options",
    [
        {"after": 2},
        {"medium": "water"},
        {"materials": {"unknown 2": {"eugenol": 1, "Secret": 1}}},
        {"materials": pd.DataFrame({"Material": ["Skatole"], "Threshold in air (ng/L)": [50.0]})},
        {"model": bundled_model("check")},
    ],
)
def test_lots_take_the_options_of_compare(options):
    lots = compare_lots(in_columns(LOTS), MINT, **options)
    assert len(lots) == len(LOTS)
    for row in lots.itertuples():
        assert_as_compare(row, compare(MINT, LOTS[row.lot], **options))
        assert_as_compare(row, pair := lots.comparison(row.lot))
        if row.differs and not pair.standout and "(" not in row.differs:
            assert row.differs.split(", ")[0].split(" ", 1)[1] == pair.differences.index[0]


def test_many_lots_with_different_unknown_peaks_equal_compare():
    rng = np.random.default_rng(0)
    peaks = MINT | {"unknown 2": 1, "unknown 3": 2, "Eugenol": 0.1}
    areas = (
        [*peaks.values()] * rng.lognormal(0, 0.3, (130, len(peaks))) * (rng.random((130, len(peaks))) > 0.1)
    )
    lots = {f"Lot {k}": dict(zip(peaks, row, strict=True)) for k, row in enumerate(areas)}
    for row in compare_lots(in_columns(lots), peaks, skip_unknown=True)[::20].itertuples():
        assert_as_compare(row, compare(peaks, lots[row.lot], skip_unknown=True))


def test_a_taint_in_water_is_named_in_the_tables_unit():
    wines = {
        "Clean": WINE,
        "Corked": WINE | {"2,4,6-trichloroanisole": 0.1},
        "Watered": {k: v / 2 for k, v in WINE.items()},
    }
    table = Source(in_columns(wines), unit="µg/L")
    corked, watered = compare_lots(table, "Clean").set_index("lot").loc[["Corked", "Watered"]].itertuples()
    assert_as_compare(
        corked, compare(*(Source(table.data, unit="µg/L", sample=name) for name in ("Clean", "Corked")))
    )
    assert corked.peaks.startswith("New: 2,4,6-trichloroanisole 0.1 μg/L") and "musty" in corked.differs
    assert_as_compare(
        watered, compare(*(Source(table.data, unit="µg/L", sample=name) for name in ("Clean", "Watered")))
    )
    assert watered.peaks == "All peaks are at about 50% of the standard's."


@given(st.floats(0.01, 0.9))
def test_a_cut_is_one_finding(share):
    oil = {name: amount for name, amount in MINT.items() if name != "unknown 1"}
    lots = compare_lots({"Cut": oil | {"DPG": 90 * share / (1 - share)}}, oil)
    assert lots.deviations["peak"].tolist() == ["DPG"] and lots["scale"][0] == pytest.approx(1 - share)


@pytest.mark.parametrize(
    ("headings", "standard"),
    [
        ("Ref,Lot 1,Lot 2", "Ref"),
        ("Standard %,Lot 1 %,Lot 2 %", "Standard"),
        ("Target (g),Lot 1 (g),Lot 2 (g)", "target"),
    ],
)
def test_the_standards_column_is_a_sample_whatever_its_heading(headings, standard, tmp_path):
    (path := tmp_path / "lots.csv").write_text(f"Compound,{headings}\nLinalool,60,60,60\nCitral,40,40,40\n")
    assert sorted(compare_lots(path, standard)["lot"]) == ["Lot 1", "Lot 2"]


def test_lots_may_have_any_code():
    codes = ["Lot 24-113", "Batch 2401/3", "Lot A", "240113", "Brazil"]
    lots = compare_lots(
        in_columns(dict.fromkeys(["Standard", *codes], MINT)).assign(**{"Lot no": 7}), "Standard"
    )
    assert sorted(lots["lot"]) == sorted(codes) and set(lots["status"]) == {"ok"}


def test_percentages_that_fall_short_do_not_pass():
    lots = compare_lots(in_columns({"A": MINT, "B": {name: 0.8 * area for name, area in MINT.items()}}), "A")
    assert "add up to 20% less" in lots["peaks"][0]


def test_a_fleeting_taint_is_named_though_an_unknown_peak_decides_the_hour():
    lot = compare_lots({"A": MINT | {"Dimethyl sulfide": 0.02, "unknown 2": 15}}, MINT).iloc[0]
    assert lot.after > 0 and lot.differs.endswith("(fresh)") and lot.materials.startswith("dimethyl sulfide")
    assert "a guess at 'unknown 1', 'unknown 2'" in lot.note


def test_a_main_peak_deviates_before_it_has_grown_by_half():
    lots = {"More": MINT | {"Menthol": 56}, "Minor": MINT | {"Pulegone": 1.4}}
    assert compare_lots(lots, MINT).deviations["peak"].tolist() == ["Menthol"]
    assert "Pulegone" in compare_lots(lots, MINT, tolerance=1.2).deviations["peak"].tolist()


def test_unknown_peaks_of_one_name_do_not_cancel():
    table = pd.DataFrame(
        {
            "Compound": ["Linalool", "Geraniol", "unknown", "unknown"],
            "Lot A": [60, 30, 9, 1],
            "Lot B": [60, 30, 1, 9],
        }
    )
    assert sorted(compare_lots(table, "Lot A").deviations["peak"]) == ["unknown #1", "unknown #2"]


def test_peaks_are_matched_by_structure_and_an_oil_by_its_constituents():
    lot = {"1,8-Cineole": 5, "78-70-6": 95}
    assert compare_lots({"A": lot}, {"Eucalyptol": 5, "Linalool": 95})["peaks"][0] == ""
    oil = olfnb.read_formula({"Lavender oil": 1})
    analysis = dict(zip(oil.labels, 100 * oil.fractions, strict=True)) | {"DPG": 5}
    assert compare_lots({"A": analysis}, oil).deviations["peak"].tolist() == ["DPG"]
    assert compare_lots({"A": ROSE | {"Geranium oil": 5}}, ROSE).deviations["peak"].tolist() == [
        "Geranium oil"
    ]


@pytest.mark.parametrize("layout", [in_columns, in_rows, in_a_list])
def test_a_bad_lot_loses_no_other_and_is_not_lost(layout, tmp_path):
    bad = {
        "Typo": MINT | {"Menthol": "4x2"},
        "Negative": MINT | {"Limonene": -1},
        "Blank": dict.fromkeys(MINT),
        "Zero": dict.fromkeys(MINT, 0),
        "Failed": dict.fromkeys(MINT, "error"),
        "Foreign": MINT | {"unknown 3": 80},
    }
    layout(LOTS | bad).to_csv(path := tmp_path / "lots.csv", index=False)
    lots = compare_lots(path, "Standard")
    failed = lots[lots["status"] == "error"].set_index("lot")
    assert set(failed.index) == set(bad) and len(lots) == len(LOTS) + len(bad) - 1
    assert failed["discriminability"].isna().all() and failed["note"].all() and "Typo" in lots.summary
    assert "4x2" in failed.loc["Typo", "note"] and "New: unknown 3" in failed.loc["Foreign", "peaks"]


@pytest.mark.parametrize(
    ("standard", "options", "message"),
    [
        ("Lot 9", {}, "none of the samples 'Standard', 'Close'"),
        (["menthol", "menthone"], {}, "needs amounts"),
        ("Standard", {"tolerance": 1}, "factor above 1"),
        ("Standard", {"medium": "air"}, "`medium=`"),
        ("Standard", {"after": -1}, "`after=`"),
        ("Standard", {"strict": True}, "the standard: .* unknown"),
    ],
)
def test_a_mistake_about_lots_gets_one_line(standard, options, message):
    with pytest.raises(OlfnbError, match=message):
        compare_lots(in_columns(LOTS), standard, **options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (ROSE, {}),
        (ROSE, {"after": 8}),
        (ROSE, {"materials": {"House base 7": {"eugenol": 3, "Secret": 1}}}),
        ({name: amount / 1e4 for name, amount in WINE.items()} | {"water": 9e4}, {}),
    ],
)
def test_an_omission_is_what_compare_gives_with_solvent_in_its_place(formula, options):
    table = omissions(formula, **options)
    assert (
        sorted(table["material"]) == sorted(formula)
        and table["discriminability"].round(6).is_monotonic_decreasing
    )
    for row in table.itertuples():
        rest = {name: amount for name, amount in formula.items() if name != row.material}
        filler = "water" if "water" in formula else "solvent"
        assert_as_compare(row, compare(formula, rest | {filler: rest.get(filler, 0) + row.amount}, **options))


@pytest.mark.parametrize(
    "mixture",
    [["Lavender oil", "linalool", "vanillin", "skatole"], Intensities(linalool=3, vanillin=1, skatole=2)],
)
def test_omissions_without_masses(mixture):
    for row in omissions(mixture).itertuples():
        rest = [name for name in mixture if name != row.material]
        rest = rest if isinstance(mixture, list) else Intensities({name: mixture[name] for name in rest})
        assert_as_compare(row, compare(mixture, rest))


def test_omissions_say_what_goes_missing_and_what_is_a_guess():
    table = omissions(ROSE).set_index("material")
    assert "vanilla" in table.loc["Vanillin", "missing"] and table.loc["Vanillin", "after"] > 0
    assert table.loc["DPG", "note"] == "a solvent" and table.loc["DPG", "d_prime"] < 0.01
    assert "guess" in table.loc["House base 7", "note"] and table.loc["House base 7", "d_prime"] > 0.01


@pytest.mark.parametrize(
    "mixture", [["linalool"], {"linalool": 1}, ["linalool", "DPG"], Intensities(linalool=1)]
)
def test_leaving_out_the_only_odorant_is_noticed(mixture):
    assert omissions(mixture)["d_prime"][0] > 1


@pytest.mark.parametrize(
    ("words", "notes"),
    [
        ("Sandalwood", ["sandalwood"]),
        ("lily of the valley", ["muguet"]),
        ("JASMINE", ["jasmin"]),
        ("green apples", ["green", "apple"]),
        (["woody", "amber"], ["woody", "amber"]),
        ("musky", ["musk"]),
        ("minty", ["mint"]),
        ("caramel", ["caramellic"]),
        ("smoke", ["smoky"]),
        ("grass", ["grassy"]),
        ("strawberries", ["strawberry"]),
    ],
)
def test_the_library_offers_usable_materials_with_the_words(words, notes):
    found = find_odorants(words, top=5)
    assert len(found) == 5 and found["match"].is_monotonic_decreasing and set(found["source"]) == {"library"}
    assert all(set(notes) <= set(row.split(", ")) for row in found["words"])
    assert {olfnb.resolve(name).use for name in found["name"]} <= {"perfumery", "flavor", "both"}


def test_avoided_words_and_trades_narrow_the_search():
    assert find_odorants("woody")["words"].str.contains("amber").any()
    for found in find_odorants("woody", avoid="amber"), find_odorants("woody, but not ambery"):
        assert len(found) and not found["words"].str.contains(r"\bamber\b").any()
    assert set(find_odorants("musk", use="flavor")["use"]) <= {"flavor", "both"}


def test_a_stock_keeps_its_names_and_columns_and_says_where_words_come_from():
    names = ["Lavender oil", "Bergamot oil", "Javanol 1%", "DPG", "House base 7", "CCCCCC(=O)OCC=C(C)CC"]
    stock = pd.DataFrame({"Material": names, "Shelf": list("abcdef")})
    assert find_odorants("bergamot", stock)["name"][0] == "Bergamot oil"
    assert find_odorants("sandalwood", stock)[["name", "Shelf"]].values.tolist() == [["Javanol 1%", "c"]]
    found = find_odorants("fruity", stock)
    assert found["source"][0] == "predicted" and any("House base 7" in note for note in found.notes)
    assert find_odorants("garlic", stock).summary == "Nothing in the stock matches garlic."
    assert find_odorants("garlic sandalwood", stock)["lacks"].tolist() == ["garlic"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sandlewood", "'sandalwood'"),
        ("nutmeg", "'spicy'"),
        ("", "give an odor word"),
        ("rose, no rose", "both"),
        (5, "text"),
    ],
)
def test_an_unknown_word_gets_the_nearest(words, message):
    with pytest.raises(OlfnbError, match=message):
        find_odorants(words)


@pytest.mark.parametrize("ending", ["html", "xlsx", "png"])
def test_results_write_files_even_when_filtered_to_nothing(ending, tmp_path):
    results = (
        compare_lots(LOTS | {"<b>$x^$": {"Menthol": -1}}, "Standard"),
        omissions(ROSE),
        find_odorants("rose", top=3),
    )
    for number, result in enumerate([*results, *(result[:0] for result in results)]):
        result.write(path := tmp_path / f"{number}.{ending}")
        assert path.stat().st_size > 1000 and result.summary in repr(result)
    assert ending != "html" or "&lt;b&gt;$x^$" in (tmp_path / "0.html").read_text(encoding="utf-8")


def test_the_commands(capsys, tmp_path):
    in_columns(LOTS | {"Typo": MINT | {"Menthol": "4x2"}}).to_csv(path := tmp_path / "lots.csv", index=False)
    for standard in (
        ["Standard"],
        [path, "--sample", "Standard"],
        ["; ".join(f"{k}: {v}" for k, v in MINT.items())],
    ):
        code, out, errors = run(capsys, "lots", path, *standard)
        assert code == 0 and "New: Triethyl citrate 30%" in out and "rows failed" in errors
    assert run(capsys, "lots", path, "Standard", "-o", path)[0] == 1
    assert "Vanillin" in run(capsys, "omissions", "Linalool: 9; Vanillin: 1", "--after", 2)[1]
    assert "muguet" in run(capsys, "find", "lily", "of", "the", "valley", "--avoid", "green")[1]
    code, _, errors = run(capsys, "find", "vanila")
    assert code == 1 and errors.count("\n") == 1 and "'vanilla'" in errors
