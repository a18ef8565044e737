"""Users' files, as people really save and type them."""

import datetime
import json
import pickle
import re
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdDistGeom

from olfnb import Source, read_formula
from olfnb.core.errors import OlfnbError
from olfnb.files import formats, output, tables
from olfnb.files.lines import open_lines, with_other_columns
from olfnb.files.output import check_output, write_tables
from olfnb.files.tables import read_frame
from olfnb.materials.lookup import Resolver, read_molecule, read_molecules

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def file(tmp_path):
    def write(text, name="sheet.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(formats=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        for cell, number_format in dict(formats).items():
            sheet[cell].number_format = number_format
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def write_table(path, table):
    write_tables(path, {"results": table})


def shares(source, materials=None):
    formula = read_formula(source, materials)
    return dict(zip(formula.labels, formula.fractions.tolist(), strict=True))


SAME_FORMULA = [
    "Material,Amount\nLinalool,40 g\nVanillin 10% in DPG,20 g\nDPG,40 g\nTOTAL,100 g",
    "Ingredient,Parts per 1000\nDPG,400\nVanillin (10% DPG),200\nLinalool,400\nTotal:,1000",
    "Material,Grams,Dilution\nLinalool,15,\nVanillin,20,10%\nLinalool,25,neat\nDPG,40,100%",
    "Material,Grams,Dilution\nLinalool,40,\nVanillin 10%,20,10% in DPG\nDPG,40,",
    "Material,Grams,Dilution fraction\nLinalool,40,1\nVanillin,20,0.1\nDPG,40,1",
    "Material,Grams,Dilution (%)\nLinalool,40,100\nVanillin,20,10\nDPG,40,100",
    "Material,Grams,Dilution in DPG\nLinalool,40,-\nVanillin,20,1:10\nDPG,40,-",
    "Material,Grams,Stock dilution\nLinalool,40,\nVanillin,20,10\nDPG,40,",
    "Material,Grams,Form\nLinalool,40,neat\nVanillin,20,10% in DPG\nDPG,40,",
    "Material,Grams,Conc.\nLinalool,40,\nVanillin,20,10%\nDPG,40,",
    "Material,Grams,Concentration (%)\nLinalool,4,40\nVanillin,0.2,2\nDPG,5.8,58",
    "Material,Grams,Dilution,%,Pure (g)\nLinalool,4,,40.0,4\nVanillin,2,10%,20.0,0.2\nDPG,4,,40.0,0",
    "Material,Amount,Unit\nLinalool,40,g\nVanillin,2000,mg\nDPG,0.058,kg",
    "Material,%\nLinalool,40\nVanillin,20000 ppm\nEthanol,q.s.",
    "Material,g\nLinalool,40\nVanillin,2\nIndole,0\nBergamot oil,-\nDPG,ad 100",
    "\ufeffRohstoff;Menge [g];Verdünnung\r\nLinalool;400,0;\r\nVanillin;200;10 %\r\nDPG;400;\r\nSumme;1.000,0;\r\n",
    "Matière première\tQuantité\nLinalool\t4 000\nVanillin\t200\nDPG\t5\u00a0800",
    'Material,Parts\nLinalool,"4,000.0"\nVanillin,200\nDPG,"5,800"',
    "sep=;\nName;Rose 10%\nDate;3 May\n\nMaterial;Weight;\n;(g);\nLinalool;40;\n;;\nVanillin;2;\nDPG;58;\n;;",
    "No.,Material,Grams,Price per kg,IFRA limit (%)\n1,Linalool,40,14,\n2,Vanillin,2,20,5\n3,DPG,58,3,\nTotal,,100,,",
    "Material,Grams\nTOP NOTES,\nLinalool,40\nSubtotal,40\nBase:,\nVanillin,2\nDPG,58\nSubtotal,60\nTotal,100\nWeighed on 3 May, lab 2, bench 4",
    "Material,Grams\nLinalool,40\nVanillin,2\nTotal,42\nDPG,58\nTotal,100",
    "Material,Grams\nLinalool,40\nVanillin,2\nDPG,58\n,100",
    "Material,Grams\nLinalool,40\nVanillin,2\nLavender total,42\nDPG,58",
    "Material,Weight,Solvent,Conc\nLinalool,40,,100%\nVanillin,20,DPG,10%\nDPG,40,,",
    "Material,Grams\nLinalool,40,\nVanillin,2,\nDPG,58,",
    "CAS No.,wt%\n000078-70-6,40\n121-33-5,2\n25265-71-8,58",
    "Material,%\nLinalool,40\nVanillin,2",
    "Material,Fraction\nLinalool,0.4\nVanillin,0.02\nDPG,0.58",
    "Material,ppm\nLinalool,400000\nVanillin,20000",
    "Material,g,Notes\nLinalool,40,fresh\nVanillin,20,10% solution in ethanol\nDPG,40,\nNote: warm gently",
    "Material,g,Purity\nLinalool,40,98%\nVanillin 50 IPM,4,99%\nConcentrate total,44\nDPG,56,",
    "Material,g,Purity\nLinalool,40,98\nVanillin,20,10\nDPG,40,",
    "1,Linalool,40\n2,Vanillin10%,20\n3,DPG,40",
    "Peak#,R.Time,Area,Area%,Height%,Name\n1,5.1,400,40.0,20,Linalool\n2,6.1,20,2.0,9,Vanillin\n3,7,580,58.0,71,DPG\n,,1000,100.0,100,",
    "Linalool,40\nVanillin 10% in DPG,20\nDPG,40\nTotal,100",
    "40;Linalool\n2;Vanillin\n58;DPG",
    "Linalool 40 g\nVanillin 10% in DPG 20 g\nDPG: 40 g\nTOTAL 100 g",
    "Ingredients\nLinalool,40\nVanillin,2\nDPG,58",
    "| Material | Grams |\n|---|---|\n| Linalool | 40 |\n| Vanillin | 2 |\n| DPG | 58 |",
]


@pytest.mark.parametrize("text", SAME_FORMULA)
def test_one_formula_in_many_spellings(file, text):
    assert shares(file(text)) == {"linalool": 0.4, "vanillin": 0.02}


@pytest.mark.parametrize(
    "source",
    [
        {"Linalool": 40, "Vanillin 10% in DPG": 20, "DPG": 40},
        {"Linalool": "40 g", "Vanillin": "2000 mg", "solvent": "58 g"},
        ["Linalool 40%", "Vanillin 2%"],
        [("Linalool", 0.4), ("Vanillin", 0.02), ("DPG", 0.58)],
        pd.Series({"Linalool": 40, "Vanillin": 2, "DPG": 58}),
        pd.DataFrame(
            {
                "Material": ["Linalool", None, "Vanillin", "DPG"],
                "g": [40, None, 20, 40],
                "Dilution": [None, None, 10, None],
            }
        ),
        {Chem.MolFromSmiles("CC(C)=CCCC(C)(O)C=C"): 40, "121-33-5": 2, "CCO": 58},
    ],
)
def test_one_formula_from_python(source):
    assert shares(source) == {"linalool": 0.4, "vanillin": 0.02}


@given(st.permutations(range(4)), st.floats(1e-6, 1e6))
def test_order_and_scale_change_nothing(order, scale):
    rows = [("linalool", 40), ("vanillin", 2), ("hexanal", 2), ("DPG", 56)]
    found = shares({rows[i][0]: rows[i][1] * scale for i in order})
    assert list(found.items()) == [("linalool", 0.4), ("hexanal", 0.02), ("vanillin", 0.02)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Linalool;1,250\nVanillin;40", "'1,250' .line 1. is ambiguous"),
        ("Material;g\nLinalool;1.250\nVanillin;40", "ambiguous"),
        ("Linalool;1.5\nVanillin;0,5", "keep to one"),
        ("Material,Grams\n1,8-cineole,30\nLinalool,40", "line 2: too many fields"),
        ("Linalool,40\n1,8-cineole,30", "line 2: too many fields"),
        ("1,8-cineole,30", "too many fields"),
        ("Material,Grams,Note\nLinalool,40,5,\nVanillin,2,\nDPG,3,", "too many fields"),
        ("Material,Grams\nLinalool,40\nVanillin,", "line 3 .Vanillin.: the amount is empty"),
        ("Material,Grams\nLinalool,-4", "negative"),
        ("Compound,log10 area\nLinalool,5\nCitral,2", "log"),
        ("Compound,OAV\nLinalool,30\nCitral,5", "odor activity"),
        ("Material,Grams\nLinalool,10-20", "not a number"),
        ("Material,Grams\nLinalool,40\n,5", "line 3 has an amount but no material"),
        ("Material,Grams\nLinalool,40\nVanillin,2\nTotal,100", "total is 100, but the rows add up to 42"),
        ("Material,Grams\nLinalool,40\nTotal,40\nMaterial,Grams\nVanillin,2\nTotal,2", "2 samples"),
        ("Sample,Compound,Area\nA,hexanal,1\nA,octanal,2\nB,hexanal,3\nB,octanal,1", "2 samples"),
        ("Material,Trial no 3\nLinalool,40\nVanillin,2", "`amount="),
        ("Material,Grams,%\nLinalool,40,100\nVanillin,20,10", "they disagree"),
        ("Material,Grams,Dilution\nLinalool,40,\nVanillin,20,0.1", "0.1% or 10%"),
        ("Material,Grams,Dilution\nVanillin 1%,20,10%", "the name says 1%"),
        ("Material,Grams,Dilution\nVanillin,20,150%", "at most 100%"),
        ("Material,Amount\nLinalool,40 g\nVanillin,2 drops", "by weight"),
        ("Material,Grams\nLinalool,40\nDPG,q.s.", "up to a total"),
        ("Material,%\nHouse base 7,30\nLinalool,70", r"House base 7 \(30%\)"),
        ("Material,%\nHedion,30\nLinalool,70", "did you mean 'Hedione'"),
        ("CAS,g\n78-70-5,1", "check digit"),
        ("Material,CAS,g\nVanillin,78-70-6,1", "mend one of them"),
        ("Material,g\nCO 10%,1", "not a known name"),
        ("Material,g,Stock\nLinalool,40,100%\nVanillin,20,10%", "`dilution="),
        ("Material,g,Notes\nVanillin,20,use as 10% in DPG", "may state a dilution"),
        ("Acetic acid, hexyl ester\nAcetic acid, butyl ester", "under the heading Name"),
        ("linalool, vanillin, hexanal", "one molecule on a line"),
        ("Material,g\n", "empty"),
        ("Wat,Hoeveel\nLinalool,40\nVanillin,2", "`amount="),
        ("Wat,Hoeveel\nHuis 1,40\nHuis 2,2", "`molecule="),
        ('Material,g\n"Linalool,40\nVanillin,2', "line 2 has a stray quotation mark"),
    ],
)
def test_a_doubtful_sheet_names_the_cause(file, text, cause):
    with pytest.raises(OlfnbError, match=cause) as caught:
        read_formula(file(text))
    assert str(caught.value).count("sheet.csv") == 1 and "\n" not in str(caught.value)


def test_options_settle_what_a_file_leaves_open(file):
    assert shares(file("Linalool;1,250\nVanillin;0,5"))["linalool"] == pytest.approx(1.25 / 1.75)
    path = file("Linalool;1,500\nVanillin;500")
    assert shares(Source(path, decimal="."))["linalool"] == 0.75
    path = file("Trials of May\nWat,A,B,Sterkte\nLinalool,40,10,\nVanillin,10,100,10%")
    assert shares(Source(path, molecule="wat", amount="A", dilution="none"))["vanillin"] == 0.2
    assert shares(Source(path, molecule="Wat", amount="3", dilution="Sterkte"))["vanillin"] == pytest.approx(
        1 / 11
    )
    assert read_formula(Source(path, molecule="Wat", amount="none")).fractions is None
    skipped = read_formula({"House base 7": 30, "Linalool": 70}, skip_unknown=True)
    assert skipped.unidentified == 0.3 and "House base 7" in skipped.summary


def test_a_rare_encoding_is_named(file):
    path = file("Matière,g\nLinalool,1", encoding="mac_roman")
    with pytest.raises(OlfnbError, match="`encoding="):
        read_formula(path)
    assert shares(Source(path, encoding="mac_roman")) == {"linalool": 1}


def test_a_material_whose_grade_is_total_is_no_total(file):
    path = file("Material,Grams\nLinalool,50\nHedione,10\nExaltolide Total,40")
    assert shares(path)["Exaltolide"] == 0.4 and len(list(read_molecules(path))) == 3


def test_a_peak_table(file):
    formula = read_formula(
        file(
            "Library/ID,Area%,CAS\n.alpha.-Pinene,12,000080-56-8\nLinalool,30,000078-70-6\nLinalool,2,\nunknown,5,\nOctanal,tr,"
        )
    )
    assert formula.labels == ["linalool", "alpha-pinene", "octanal"]
    assert formula.fractions * formula.total == pytest.approx([32, 12, 0.0049])
    assert any(note.startswith("5 of 49 ") for note in formula.notes)


def test_a_published_analysis(file):
    text = "RI,Compound,Formula,%\n,Monoterpenes,,\n939,α-Pinene,C10H16,12.0\n1030,Limonene,C10H16,<0.1\n1098,Linalool,C10H18O,80.0\n1100,,,3.0\n,Total identified,,92.0\n,Monoterpene hydrocarbons,,12.0"
    formula = read_formula(file(text))
    assert formula.fractions * formula.total == pytest.approx([80, 12, 0.05])
    assert formula.unidentified * formula.total == pytest.approx(3)


def test_a_plain_list_means_equal_intensity(file):
    formula = read_formula(file("1,8-cineole\n# woods\nAldehyde C 10\nlinalool\n78-70-6\nDPG\n", "list.txt"))
    assert formula.fractions is None and sorted(formula.labels) == ["decanal", "eucalyptol", "linalool"]
    assert "DPG" in formula.notes[0]


@pytest.mark.parametrize("source", [["skatole 0.01%"], "skatole 0.01% in DPG", {"skatole": "100 ppm"}])
def test_a_lone_solution_keeps_its_strength(source):
    assert shares(source) == {"skatole": 0.0001}


def test_workbook_cells_mean_what_they_show(workbook):
    rows = [
        ["Material", "CAS", "Amount", "Dilution"],
        [None, datetime.date(4940, 11, 8), 0.25, 0.005],
        ["Linalool", None, 0.75],
    ]
    formula = read_formula(
        workbook({"C2": "0%", "C3": "0%", "D2": "0.0%"}, Notes=[["Ask about the drum"]], Formula=rows)
    )
    assert dict(zip(formula.labels, formula.fractions, strict=True)) == {
        "linalool": 0.75,
        "ethyl maltol": 0.00125,
    }
    assert "date" in formula.notes[0]


@pytest.mark.parametrize("row", [["Vanillin", "=2*3", None], ["Vanillin", 6, "=1/10"], ["=A9", 6, None]])
def test_a_formula_cell_without_a_value_is_an_error(workbook, row):
    with pytest.raises(OlfnbError, match=r"row 3.*no stored value"):
        read_formula(workbook(Sheet=[["Material", "g", "Dilution"], ["Linalool", 1], row]))


def test_a_formula_cell_gives_its_stored_value(workbook, tmp_path):
    path = workbook(
        Sheet=[["Material", "g"], ["Linalool", 2], [], ["Vanillin", "=B2*3"], ["Total", "=SUM(B2:B4)"]]
    )
    with zipfile.ZipFile(path) as unsaved, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in unsaved.namelist():
            saved.writestr(name, re.sub(rb"B2\*3</f><v ?(/>|></v>)", b"B2*3</f><v>6</v>", unsaved.read(name)))
    assert shares(tmp_path / "saved.xlsx") == {"vanillin": 0.75, "linalool": 0.25}


def test_two_sheets_need_a_choice(workbook):
    path = workbook(A=[["Material", "g"], ["Linalool", 1]], B=[["Material", "g"], ["Vanillin", 1]])
    with pytest.raises(OlfnbError, match="`sheet="):
        read_formula(path)
    assert shares(Source(path, sheet="b")) == {"vanillin": 1}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xlsx", "Material,g", "no .xlsx workbook"),
        ("a.xls", "x", "save it as"),
        ("a.csv", "", "empty"),
        ("a.smi", "\n\n", "empty"),
    ],
)
def test_unreadable_files(file, name, text, cause):
    with pytest.raises(OlfnbError, match=cause):
        open_lines(file(text, name))


def test_limits_are_checked_before_any_look_up(file, monkeypatch):
    with pytest.raises(OlfnbError, match="at most 5,000 rows"):
        read_formula(file("Material,g\n" + "no such thing,1\n" * 5001))
    with pytest.raises(OlfnbError, match="longer than the limit"):
        open_lines(file("C" * (formats.MAX_LINE_CHARACTERS + 1)))
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 5)
    with pytest.raises(OlfnbError, match="split it"):
        open_lines(file("vanillin"))


# The user's own materials


def test_oils_and_accords_are_opened():
    formula = read_formula(EXAMPLES / "cologne.csv", EXAMPLES / "materials.csv")
    found = dict(zip(formula.labels, formula.fractions, strict=True))
    assert found["limonene"] == pytest.approx(0.30 * 0.38) and found["rose oxide"] == pytest.approx(
        0.08 * 0.05 * 0.1
    )
    assert formula.unidentified == pytest.approx(0.30 * 0.042)
    assert formula.fractions.sum() + formula.solvent + formula.unidentified == pytest.approx(1)


def test_a_component_remembers_its_materials():
    formula = read_formula({"Oil X": 20, "Linalool": 30}, {"Oil X": {"linalool": 1, "limonene": 1}})
    assert formula.origins[0] == {"Linalool": 0.75, "Oil X": 0.25}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Trade name,CAS\nX 50,78-70-6", {"linalool": 1}),
        ("Name,SMILES,Price\nX 50,CCCCCC=O,12", {"hexanal": 1}),
        ("Material,CAS,Dilution\nX 50,78-70-6,50% in IPM", {"linalool": 0.5}),
        (
            "Accord;Ingredient;Parts\nX 50;;\n;linalool;1,5\n;Y;0,5\nY;vanillin;",
            {"linalool": 0.75, "vanillin": 0.25},
        ),
        ("Material,Component,%\nx-50,linalool,60\nx-50,DPG,30", {"linalool": 0.6}),
    ],
)
def test_tables_of_materials(file, table, expected):
    assert shares({"X 50": 1}, file(table)) == expected


def test_own_names_come_first_and_may_be_diluted():
    own = {
        "Citral": {"citral": "90%"},
        "Musk 50%": {"Exaltolide": 1, "IPM": 1},
        "Oil": EXAMPLES / "rose_a.csv",
    }
    assert shares({"Citral 10% in DPG": 1}, own) == {"citral": 0.09}
    assert shares({"Musk 50%": 1}, own) == {"Exaltolide": 0.5}
    assert shares(["Oil"], own) == shares(EXAMPLES / "rose_a.csv")
    assert read_formula(["Oil", "vanillin"], own).basis == "list"
    assert [row.problem == "" for row in read_molecules(["Musk 50%", "Oil"], own)] == [True, False]


# Lists of molecules


@pytest.mark.parametrize(
    "text", ["CCOC(C)=O ethyl acetate\nCCO\n", "SMILES Name\nCCOC(C)=O\tethyl acetate\nCCO\n"]
)
def test_a_smiles_file_keeps_its_first_molecule_and_whole_names(file, text):
    rows = list(read_molecules(file(text, "list.smi")))
    assert [(row.input, row.name) for row in rows] == [("CCOC(C)=O", "ethyl acetate"), ("CCO", "ethanol")]


def test_a_bad_row_fails_alone_and_keeps_its_columns(file):
    path = file(
        "Lot,Name,SMILES,note\n007,first,CCO,a\n8,1,8-cineole,CCO,b\n9,broken,C1CC,c\n10,vanillin,,d\n11,,,e\n"
    )
    rows = list(read_molecules(path))
    assert [not row.problem for row in rows] == [True, False, False, True, False]
    table = with_other_columns(
        pd.DataFrame({"note": [row.problem for row in rows]}), [row.other for row in rows]
    )
    assert list(table) == ["note", "Lot", "note (yours)"] and table["Lot"].tolist() == ["007", 8, 9, 10, 11]


def test_an_sd_file_keeps_poses_fields_and_going(file):
    posed = Chem.AddHs(Chem.MolFromSmiles("CC(C)CC=O"))
    rdDistGeom.EmbedMolecule(posed, randomSeed=1)
    drawing = Chem.MolToMolBlock(Chem.MolFromSmiles("CCCCCC=O"))
    text = f"posed{Chem.MolToMolBlock(posed)}$$$$\nbroken\nM  END\n$$$$\n{drawing}> <Lot>\nA7\n\n$$$$\n"
    entries, resolver = pickle.loads(pickle.dumps((list(open_lines(file(text, "three.sdf"))), Resolver())))
    first, second, third = map(resolver.molecule, entries)
    assert first.name == "posed" and first.mol.GetNumAtoms() == posed.GetNumAtoms()
    assert "record 2" in second.problem
    assert third.name == "hexanal" and third.drawn and third.other == {"Lot": "A7"}
    assert read_molecule(file(drawing, "one.mol")).smiles == "CCCCCC=O"


def test_a_table_of_words_is_read_whole(workbook):
    frame = read_frame(workbook(Sheet=[["Panel 3"], ["sample", "rose", "mint"], ["A", 1, 0], ["B", 0, 1]]))
    assert frame.to_dict("list") == {"sample": ["A", "B"], "rose": [1, 0], "mint": [0, 1]}


def test_reading_and_writing_hold_few_rows_at_a_time(file, tmp_path):
    def peak(count):
        path = file("smiles,id\n" + "".join(f"CCCCCC=O,{'x' * 200}{i}\n" for i in range(count)))
        block = pd.DataFrame({"id": ["x" * 200] * 100, "p": 0.5})
        tracemalloc.start()
        assert sum(1 for _ in open_lines(path)) == count
        write_table(tmp_path / "out.csv", (block.copy() for _ in range(count // 100)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(5000) < 5000 * 150  # less than the text of the rows alone


# Writing

TEXTS = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "<b>x</b>", "β-ionone", "-5", "#N/A"]


def test_text_stays_text(tmp_path):
    frame = pd.DataFrame({"=name": TEXTS, "p": [0.5] * 7 + [float("nan")]})
    for ending in (".csv", ".xlsx", ".json"):
        write_table(tmp_path / f"out{ending}", (frame[:3], frame[3:]))
    written = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert written["'=name"].tolist() == [f"'{text}" for text in TEXTS[:4]] + TEXTS[4:]
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *TEXTS]]
    assert json.loads((tmp_path / "out.json").read_bytes())[-1] == {"=name": "#N/A", "p": None}


def test_the_users_cells_survive_the_round_trip(workbook, tmp_path):
    cells = [123456789.125, 0.1, datetime.datetime(2020, 5, 3), "007"]
    rows = list(
        read_molecules(workbook({"C2": "0%"}, Sheet=[["Name", "a", "b", "c", "d"], ["vanillin", *cells]]))
    )
    write_tables(
        tmp_path / "out.xlsx",
        {
            "first": with_other_columns(pd.DataFrame(index=[0]), [row.other for row in rows]),
            "second": pd.DataFrame({"x": [1]}),
        },
    )
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["first", "second"] and [cell.value for cell in book["first"][2]] == cells


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".json"])
def test_an_interrupted_write_leaves_the_old_file(file, ending):
    def blocks():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    path = file("good", f"out{ending}")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, blocks())
    assert [other.read_text() for other in path.parent.iterdir()] == ["good"]


def test_an_output_is_never_an_input(file, tmp_path):
    path = file("vanillin")
    (tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(OlfnbError, match="it is an input"):
        check_output(tmp_path / "link.csv", [["hexanal"], None, Source(path)])


def test_a_full_sheet_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_SHEET_ROWS", 2)
    with pytest.raises(OlfnbError, match=r"write a \.csv"):
        write_table(tmp_path / "out.xlsx", pd.DataFrame({"a": [1, 2, 3]}))
