"""Whatever changes the meaning of an amount is understood, or stops the reading. All inputs are model-written."""

import gzip
import io
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from olfnb import OlfnbError, Source, compare, odor_map, predict, read_formula, resolve
from olfnb.cli.main import main
from olfnb.files.formats import find_encoding, text_lines
from olfnb.materials.lookup import look_up, read_molecules


@pytest.fixture
def file(tmp_path):
    def write(text, name="sheet.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def run(capsys, monkeypatch):
    def command(*arguments, piped=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return command


def shares(source, materials=None):
    formula = read_formula(source, materials)
    return dict(zip(formula.labels, formula.fractions.tolist(), strict=True))


# Dilutions


@pytest.mark.parametrize(
    ("columns", "first", "second"),
    [
        ("Purity", "≥97%", "10%"),
        ("Purity (%),Diluent", "100,", "10,DPG"),
        ("Assay,Dilution", "FCC,", "50,20%"),
        ("Purity %,Concentration %,Final %", "100,80,16", "10,2,0.4"),
        ("Comments", "IFRA limit 5%", "10% solution"),
        ("Comments", "98% pure", "diluted to 10%; very strong"),
        ("Remark,Shelf", "new bottle,3", "strong (10 % in EtOH),4"),
        ("Remark,Dilution", ",", "10% dil.,"),
        ("Type", "neat", "10%"),
        ("Notes", "max 2% in the product", "10% in jojoba"),
        ("Notes", "", "1:10"),
        ("Conc.", "-", "10%"),
        ("Active", "100", "10"),
        ("Dilution (1:x)", "1", "10"),
        ("Pre-dilution", "", "1:9"),
        ("Dilution", "neat", "1 + 9"),
        ("Dilution", "", "10:90"),
        ("Dilution fraction", "1", "0.1"),
        ("Dilution solvent,Dilution", ",", "DPG,10"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"amount": "Quantity"}])
def test_a_dilution_counts_wherever_it_stands(file, columns, first, second, options):
    path = file(f"Material,Quantity,{columns}\nLinalool,8,{first}\nIndole,2,{second}")
    assert shares(Source(path, **options)) == {"linalool": 0.8, "indole": 0.02}


@pytest.mark.parametrize(
    ("text", "asks", "options", "indole"),
    [
        ("Material,g,Dilution\nLinalool,8,1\nIndole,2,0.1", "dilution_unit=", {"dilution_unit": "fraction"}, 0.02),
        ("Material,g,Dilution\nLinalool,8,\nIndole,2,1:4", "dilution_unit=", {"dilution_unit": "parts"}, 0.04),
        ("Material,g\nLinalool,8\nIndole 1:4 in DPG,2", "dilution_unit=", {"dilution_unit": "factor"}, 0.05),
        ("Material,Conc.,Dilution\nLinalool,8,\nIndole,2,10%", "neat materials", {"dilution": "none"}, 0.2),
        ("Material,Pure (g),Dilution\nLinalool,8,\nIndole,2,10%", "neat materials", {"dilution": "Dilution"}, 0.02),
        ("Material,g,Sterkte\nLinalool,8,100\nIndole,2,10", "dilution='Sterkte'", {"dilution": "Sterkte"}, 0.02),
        ("Material,g,Solvent\nLinalool,8,\nIndole,2,DPG", "no strength", {"dilution": "none"}, 0.2),
        ("Material,g,Notes\nLinalool,8,\nIndole,2,diluted", "may state a dilution", {"dilution": "none"}, 0.2),
        ("Material,g,Stock\nLinalool,8,100\nIndole,2,10", "may hold dilutions", {"dilution": "Stock"}, 0.02),
        ("Material,Level (ppm)\nLinalool,8\nIndole,2", "`amount=`", {"amount": "2"}, 2e-6),
        ("Material,g,Parts\nLinalool,8,8\nIndole,0,2", "disagree", {"amount": "Parts"}, 0.2),
        ("Material,ppt\nLinalool,800\nIndole,20", "per trillion", {"unit": "permille"}, 0.02),
        ("Material,Amount\nLinalool,800 ppt\nIndole,20 ppt", "per trillion", {"unit": "ng/kg"}, 2e-11),
        ("Material,Amount (µg/m³)\nLinalool,8\nIndole,2", "`unit=`", {"unit": "parts"}, 0.2),
        ("Material,%\nLinalool,160\nIndole,40", "200%", {"unit": "parts"}, 0.2),
        ("Material,mol%\nIndole,40", "list the solvent", {"unit": "mol"}, 1),
        ('Material,mg/L\nLinalool,"8,000"\nIndole,"2,000"', "ambiguous", {"decimal": "."}, 0.002),
    ],
)  # fmt: skip
def test_what_is_open_is_asked_and_an_option_settles_it(file, text, asks, options, indole):
    with pytest.raises(OlfnbError, match=asks):
        read_formula(file(text))
    assert shares(Source(file(text), **options))["indole"] == pytest.approx(indole)


def test_a_dilution_in_a_list_is_never_ignored(file):
    neat = ["linalool", "citral"]
    weak = [f"{name} 0.01% in DPG" for name in neat]
    for diluted in (weak, dict.fromkeys(weak, 1), file("Material,Dilution\nlinalool,0.01%\ncitral,0.01%")):
        result = compare(diluted, neat)
        assert result.discriminability > 0.6 and any("a is fainter" in note for note in result.notes)
    scores = [compare([f"{name} {x}% in DPG" for name in neat], neat).discriminability for x in (50, 1, 0.01)]
    assert scores == sorted(scores) and compare(weak, weak[::-1]).discriminability == 1 / 3


# Units


@pytest.mark.parametrize(
    ("unit", "share"),
    [
        ("g/L", 1e-3), ("mg/l", 1e-6), ("µg/L", 1e-9), ("ug L-1", 1e-9), ("ng·L⁻¹", 1e-12), ("mg per litre", 1e-6),
        ("mg/kg", 1e-6), ("μg/kg FW", 1e-9), ("ng/kg", 1e-12), ("ng/g", 1e-9), ("µg/mL", 1e-6), ("ppb", 1e-9), ("parts per million", 1e-6),
        ("mg/100 mL", 1e-5), ("mM", 154.25e-6), ("µmol/L", 154.25e-9), ("nmol/g", 154.25e-9),
    ],
)  # fmt: skip
@pytest.mark.parametrize("layout", ["Compound,{0}\n{1},2", "Compound,Content ({0})\n{1},2", "Compound,Wine ({0})\n{1},2", "Compound,Amount,Unit\n{1},2,{0}", "Compound,Amount\n{1},2 {0}", "Compound,RT,Area,Conc.\n,min,,{0}\n{1},9.1,700,2", "Compound,Amount,Measure\n{1},2,{0}", "Table 1. Volatiles ({0}) of a juice\nCompound,Mean\n{1},2"])  # fmt: skip
def test_concentrations_are_shares_of_water(file, layout, unit, share):
    formula = read_formula(file(layout.format(unit, "linalool")))
    assert formula.fractions.tolist() == pytest.approx([2 * share], rel=1e-4) and formula.medium == "water"
    formula.write(written := file("", "again.csv"))
    assert (
        read_formula(written).fractions == pytest.approx(formula.fractions)
        and read_formula(written).medium == "water"
    )


def test_the_medium_is_water_if_that_is_the_main_diluent():
    assert read_formula({"linalool": 1, "water": 60, "ethanol": 39}).medium == "water"
    assert read_formula({"linalool 1% in water": 1}).medium == "water"
    for source in ({"linalool": 1, "water": 20, "ethanol": 79}, {"linalool": "1%"}, ["linalool"]):
        assert read_formula(source).medium == "solvent"


def test_moles_and_volumes_become_masses(file):
    assert shares(file("Compound,mol %\nethanethiol,50\nlinalool,50"))["linalool"] == pytest.approx(
        154.25 / 216.39, rel=1e-3
    )
    for unit in ("ml", "drops", "% v/v"):
        path = file(f"Material,{unit}\nlimonene,50\nmethyl salicylate,50")
        assert shares(path)["limonene"] == pytest.approx(0.841 / (0.841 + 1.174), abs=0.015)
        assert shares(Source(path, unit="g"))["limonene"] == 0.5
    assert shares({"vanillin": "10 g", "ethanol": "100 ml"})["vanillin"] == pytest.approx(10 / 88.9, rel=0.02)
    with pytest.raises(OlfnbError, match="no molecular weight"):
        read_formula({"Lemon oil": "5 mM"})


@given(st.floats(0.01, 99))
def test_no_total_makes_percentages_jump(total):
    found = shares({"linalool": f"{0.6 * total}%", "citral": f"{0.4 * total}%"})
    assert found["linalool"] == pytest.approx(0.006 * total)


def test_a_measured_percentage_is_no_relative_area(file):
    assert shares(file("RT,Name,Conc. (%)\n9.1,linalool,0.6\n11,citral,0.4")) == {
        "linalool": 0.006,
        "citral": 0.004,
    }


def test_three_decimals_cannot_be_thousands_of_percent(file):
    assert shares(file("Name\t%\nlinalool\t62,500\ncitral\t37,500")) == {"linalool": 0.625, "citral": 0.375}


# Workbooks


def test_formats_merged_cells_and_hidden_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Material", "Amount", "Dilution"], ["linalool", 8], ["indole", 1000, 0.1], ["skatole", 1]):
        book.active.append(row)
    for cell, code in {"B2": '0.0_%"g"', "B3": r"0\ \m\g", "B4": '0" g";[Red]0', "C3": "0%"}.items():
        book.active[cell].number_format = code
    book.active.merge_cells("C3:C4")
    book.active.row_dimensions[4].hidden = True
    book.save(path := tmp_path / "book.xlsx")
    assert shares(path) == {"linalool": 0.8, "indole": 0.01, "skatole": 0.01}
    assert "hidden in the workbook were counted: 4" in read_formula(path).notes[0]
    assert "hidden" in predict(path).notes[-1]
    book.active.merge_cells("B3:B4")
    book.save(path)
    with pytest.raises(OlfnbError, match="share one merged amount"):
        read_formula(path)


def test_a_placeholder_for_a_formula_is_no_amount(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Material", "g"], ["linalool", 8], ["indole", "=B2/4"]]):
            sheet.write_row(number, 0, row)
    with pytest.raises(OlfnbError, match="no stored value"):
        read_formula(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("", b"http://schemas.openxmlformats.org/spreadsheetml/2006/main", b"http://purl.oclc.org/ooxml/spreadsheetml/main"),
        ("", b"http://schemas.openxmlformats.org/officeDocument/2006/relationships", b"http://purl.oclc.org/ooxml/officeDocument/relationships"),
        ("styles.xml", b"gray125", b"sparkling"),
        ("sheet1.xml", b"<v>8</v>", b"<v>eight</v>"),
        ("sheet1.xml", b"</sheetData>", b""),
    ],
)  # fmt: skip
def test_a_workbook_that_cannot_be_read_gets_one_line(tmp_path, run, part, old, new):
    pd.DataFrame({"Material": ["linalool"], "g": [8]}).to_excel(tmp_path / "good.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "good.xlsx") as good, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old, new) if name.endswith(part) else good.read(name))
    for command in (["predict"], ["predict", "--formula"], ["space"]):
        status, _, err = run(*command, tmp_path / "bad.xlsx")
        assert status == 1 and "bad.xlsx: the file is no .xlsx workbook" in err and err.count("\n") == 1


# Bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@given(st.lists(st.sampled_from(["é", "ü", "µg", "±", "®", "™", "°C", "–", "‰", "€", "a", "1,8-", "(", "\t", "\n"]), min_size=1))  # fmt: skip
def test_text_needs_no_option(tmp_path_factory, encoding, pieces):
    path, text = tmp_path_factory.getbasetemp() / "text.csv", " ".join(["Name", *pieces])
    for whole in (text, "CCO,x\n" * 9000 + text):
        path.write_bytes(whole.encode(encoding))
        assert "".join(text_lines(path, find_encoding(path))) == whole


def test_packed_files_and_pipes(file, run):
    text = b"Sample,Material,g\nA,linalool,8\nA,indole,2\nB,linalool,8\nB,citral,2\n"
    path = file(gzip.compress(text), "lots.csv.gz")
    assert read_formula(Source(str(path), sample="A")).name == "lots A"
    expected = compare(Source(path, sample="A"), Source(path, sample="B")).discriminability
    for piped in (text, gzip.compress(text), text.decode().encode("utf-16")):
        assert (
            f": {expected:.2f}, the"
            in run("compare", "-", "-", "--sample", "A", "--sample", "B", piped=piped)[1]
        )
    assert run("predict", "-", "--formula", piped=text)[2].startswith(
        "olfnb: standard input: the table holds 2"
    )
    drawing = Chem.MolToMolBlock(Chem.MolFromSmiles("CCCCCC=O"))
    for piped in ("hexanal\n", "CCCCCC=O hexanal\n", f"{drawing}$$$$\n"):
        assert run("predict", "-", "--strict", piped=piped.encode())[1].splitlines()[1].startswith("hexanal")
    with pytest.raises(OlfnbError, match=r"cut\.csv\.gz: the file is damaged"):
        read_formula(file(gzip.compress(text)[:-12], "cut.csv.gz"))


def test_the_data_headers_of_an_sd_file(file):
    drawing = Chem.MolToMolBlock(Chem.MolFromSmiles("CCCCCC=O"))
    items = "> <Lot>\nA7\n\n> DT12 55\n130\n\n> 25 <Purity> (X-1)\n>98% <GC>\n\n> 55\nloose\n\n$$$$\n"
    [row] = read_molecules(file(drawing + items, "one.sdf"))
    assert row.other == {"Lot": "A7", "DT12": 130, "Purity": ">98% <GC>", "unnamed field": "loose"}


# Names and columns


@pytest.mark.parametrize(
    ("name", "smiles", "fits"),
    [
        ("Coumarin", "CCCCCC=O", False),
        ("Vanillin", "COC(=O)c1ccccc1O", False),
        ("butyl 4-methylpentanoate", "CCCCOC(=O)C", False),
        ("121-33-5", "CCS", False),
        ("My green one", "CCCCCC=O", True),
        ("PEA", "CCCCCC=O", True),
        ("Rose", "OCCc1ccccc1", True),
        ("Geraniol", "CC(C)=CCC/C(C)=C\\CO", True),
        ("Iso E Super", "CC(=O)C1(C)CC2C(=CC1C)CCCC2(C)C", True),
        ("Butyric acid", "CCCC(=O)[O-].[Na+]", True),
    ],
)
def test_a_known_name_must_fit_its_structure(name, smiles, fits):
    sheet = pd.DataFrame({"Name": [name, "linalool"], "SMILES": [smiles, None], "g": [1, 99]})
    assert (predict(sheet)["status"][0] == "ok") == fits
    if not fits:
        with pytest.raises(OlfnbError, match=r"row 1: .* mend one of them"):
            read_formula(sheet)


def test_a_cas_number_without_its_zero():
    assert resolve("98-1-1").name == resolve("98-01-1").name


@pytest.mark.data
def test_a_link_that_one_data_set_alone_makes_is_not_used():
    assert look_up("932-66-1").problem


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("Bin,Artikel,Remark\ntop,Hexanal,floral\nlow,Citral,herbal", "Artikel"),
        ("My shelf\nWhat it is,Price\nHexanal,4\nCitral,9", "What it is"),
        ("Label,Registry\nfirst,66-25-1\nsecond,5392-40-5", "Registry"),
        ("Name,Grade,std_structure\nfirst,C,CCCCCC=O\nsecond,N,CC(C)=CCCC(C)=CC=O", "std_structure"),
    ],
)
def test_a_column_is_found_by_its_content_and_the_result_says_so(file, run, text, column):
    table = predict(path := file(text))
    assert table["smiles"].tolist() == [resolve(name).smiles for name in ("hexanal", "citral")]
    assert repr(column) in table.head(1).notes[-1]
    assert repr(column) in run("predict", path, "-o", page := path.with_suffix(".html"))[2]
    assert "olumns read" in Path(page).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "headings", ["Natural_Name,Constituent_Name", "Species,Compound", "Ingredient,Constituent"]
)
def test_a_long_table_of_materials(file, headings):
    table = file(
        f"{headings},CAS,Percentage\nHerb X,Linalool,78-70-6,60\nHerb X,Geraniol,,30\nPeel Y,Limonene,,90"
    )
    assert shares({"Herb X": 1}, table) == {"linalool": 0.6, "geraniol": 0.3}


@pytest.mark.parametrize(
    ("flags", "yes", "no"), [("natural,in stock", "1", "0"), ("sampled,EU", "yes", "no")]
)
def test_a_flag_is_no_odor_word(file, flags, yes, no):
    result = odor_map(file(f"name,rose,mint,{flags}\nA,1,0,{yes},{no}\nB,1,1,{no},{yes}\nC,0,1,{yes},{yes}"))
    assert sorted(result.words["word"]) == ["mint", "rose"] and "not as words" in result.notes[-1]
    assert set(flags.split(",")) < set(result.table)
    assert len(odor_map(file("name,rose,natural\nA,1,0\nB,1,1"), words="rose,natural").words) == 2


@pytest.mark.parametrize(
    "heading", ["Concentration in air (ng/L)", "Conc (ng/L air)", "Air concentration (ppb)", "conc_air_ppm"]
)
def test_a_concentration_in_air_is_not_smelled_as_a_drink(file, heading):
    path = file(f"Material,{heading}\nlinalool,3\ncitral,1")
    with pytest.raises(OlfnbError, match=r"of air.*`unit=`"):
        read_formula(path)
    assert read_formula(Source(path, unit="parts")).fractions.tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("heading", ["Air-dried (mg/kg)", "Dairy (µg/L)"])
def test_other_headings_with_air_are_read(file, heading):
    assert read_formula(file(f"Material,{heading}\nlinalool,3\ncitral,1")).medium == "water"
