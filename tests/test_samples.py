"""Tables of several samples, and exports of instruments and journals. All inputs are model-written."""

import pandas as pd
import pytest

from olfnb import OlfnbError, Source, read_formula
from olfnb.files.sheets import read_samples, read_sheet


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return write


def amounts(sheet):
    return {line.name: line.amount for line in sheet.lines if line.amount}


FIRST, SECOND = {"hexanal": 60, "citral": 40}, {"hexanal": 10, "eugenol": 90}
TWO_SAMPLES = [
    ("Compound,May,June\nhexanal,60,10\ncitral,40,\neugenol,nd,90", "May", "June"),
    ("Material,Trial 1 (g),Trial 2 (g),Price\nhexanal,60,10,3\ncitral,40,,4\neugenol,,90,9\nTotal,100,100,", "Trial 1", "Trial 2"),
    ("Material,Grams,Mod 2\nhexanal,60,10\ncitral,40,0\neugenol,0,90", "Grams", "Mod 2"),
    ("Name,Lot A,Lot B\nhexanal,60,10\ncitral,40,-\neugenol,-,90", "Lot A", "Lot B"),
    ("Name,RT,Area_ctrl,Area_heated\nhexanal,3.1,60,10\ncitral,9.2,40,\neugenol,11,,90", "ctrl", "heated"),
    ("Name,K1 RT,K1 Area,K1 Area%,K2 RT,K2 Area,K2 Area%\nhexanal,3.1,60,60,3.1,10,10\ncitral,9,40,40,,,\neugenol,,,,11,90,90", "K1", "K2"),
    (",raw,,roasted,\nCompound,RT,Area,RT,Area\nhexanal,3.1,60,3.1,10\ncitral,9,40,,\neugenol,,,11,90", "raw", "roasted"),
    ("No.,Compound,RI,Content (%),\n,,,leaf,bark\n1,hexanal,800,60.0 ± 1.2a,10.0 ± 0.3b\n2,citral,1240,40.0 ± 2.0,–\n3,eugenol,1356,n.d.,90.0 ± 4.1", "leaf", "bark"),
    ("Compound,Leaf,,Bark,\n,Mean,SD,Mean,SD\nhexanal,60,1,10,2\ncitral,40,3,NA,NA\neugenol,NA,NA,90,5", "Leaf", "Bark"),
    ("Sample,Year,hexanal,citral,eugenol,Total\nX,2019,60,40,,100\nY,2020,10,0,90,100", "X", "Y"),
    ("Harvest of May\n,hexanal (%),citral (%),eugenol (%)\nX,60,40,nd\nY,10,nd,90", "X", "Y"),
    ("Name;hexanal;citral;eugenol\nRose oil;60,0;40,0;0\nClove oil;10,0;0;90,0", "Rose oil", "Clove oil"),
    ("File name,Compound,Area\na.D,hexanal,60\nb.D,hexanal,10\na.D,citral,40\nb.D,eugenol,90", "a.D", "b.D"),
    ("Formula,Material,Grams\nX,hexanal,60\n,citral,40\nY,hexanal,10\n,eugenol,90", "X", "Y"),
    ("Orchard,Compound,Amount\nnorth,hexanal,60\nnorth,citral,40\nsouth,hexanal,10\nsouth,eugenol,90", "north", "south"),
    ("Day,Compound,Amount\n0,hexanal,60\n0,citral,40\n7,hexanal,10\n7,eugenol,90", "0", "7"),
    ("Batch no.,Material,g\n17,hexanal,60\n17,citral,40\n18,hexanal,10\n18,eugenol,90", "17", "18"),
    ("Green\nMaterial,g\nhexanal,60\ncitral,40\nTotal,100\n\nSpicy\nMaterial,g\nhexanal,10\neugenol,90\nTotal,100", "Green", "Spicy"),
    ("Material,g\nhexanal,60\ncitral,40\n\nParts,Ingredient,CAS\n10,hexanal,\n90,eugenol,", "1", "2"),
    ("Sample: a\nPK,RT,Area,Name\n1,3.1,60,hexanal\n2,9,40,citral\nSample: b\nPK,RT,Area,Name\n1,3.1,10,hexanal\n2,11,90,eugenol", "a", "b"),
    ("Green,,,Spicy,\nMaterial,g,,Material,g\nhexanal,60,,hexanal,10\ncitral,40,,eugenol,90\n,,,DPG,0", "Green", "Spicy"),
    ("g,Material A,g,Material B\n60,hexanal,10,hexanal\n40,citral,90,eugenol", "1", "2"),
    ("Material,g,,Ingredient,Weight\nhexanal,60,,hexanal,10\ncitral,40,,eugenol,90", "1", "2"),
    ("Compound,Wine A (mg/L),Wine B (mg/L)\nhexanal,60,10\ncitral,40,\neugenol,,90", "Wine A", "Wine B"),
    ("Sample,,hexanal Results,,citral Results,,eugenol Results,\nName,Data File,RT,Final Conc.,RT,Final Conc.,RT,Final Conc.\nX,1.D,3,60,9,40,11,0\nY,2.D,3,10,,,11,90", "X", "Y"),
    ("hexanal,60,hexanal,10\ncitral,40,eugenol,90", "1", "2"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "first", "second"), TWO_SAMPLES)
def test_two_samples_in_every_layout(file, text, first, second):
    path = file(text)
    assert {name: amounts(sheet) for name, sheet in read_samples(path).items()} == {
        first: FIRST,
        second: SECOND,
    }
    assert amounts(read_sheet(Source(path, sample=second.upper()))) == SECOND
    with pytest.raises(OlfnbError, match=f"2 samples: '{first}', '{second}'.*`sample=`"):
        read_formula(path)


@pytest.mark.parametrize(
    "text",
    [
        "Material,Lot,g\nhexanal,A17,30\ncitral,B2,40\nhexanal,A18,30",
        "Material,Note,Supplier,g\nhexanal,top,Acme,30\ncitral,top,Acme,40\nhexanal,base,Bolt,30",
        "Material,Small batch (g),Large batch (g),%\nhexanal,60,600,60\ncitral,40,400,40",
        "Top notes\nMaterial,g\nhexanal,60\n\nHeart notes\nMaterial,g\ncitral,40",
        "PK,RT,Area,Name\n1,3.1,60,hexanal\nPage 2\nPK,RT,Area,Name\n2,9,40,citral",
        "Compound,Formula,Area\nhexanal,C6H12O,60\ncitral,C10H16O,40\nneral,C10H16O,0",
        "Compound,Mean,SD\nhexanal,60,3\ncitral,40,1",
        'Name,Area,Area%\nhexanal,"600,000",60.00\ncitral,"400,000",40.00',
        "Name;Area;Area%\nhexanal;600;60,00\ncitral;400;40,00",
        "Name,Price,g\n,(EUR),\nhexanal,3,60\ncitral,4,40",
        "Family,Material,g\nGreen,hexanal,30\nGreen,hexanal,30\nLemon,citral,20\nLemon,citral,20",
        "Material,Grams,Drops\nhexanal,0.6,22\ncitral,0.4,19",
        'No.,Compoundsa,RIᵇ,%ᶜ,Identification\n1,hexanal,800,60,"RI, MS"\n2,citral,1240,40,"RI, MS"\n,Oil yield (%),,1.2,\na In order of elution from the column',
        "Wine,hexanal,citral\nonly one,60,40",
        "[Header]\nSample Name\tx\n\n[MC Peak Table]\n# of Peaks\t2\nPeak#\tRet.Time\tMass\tArea\tHeight\tA/H\tConc.\tMark\tName\tSI\tCAS #\n"
        "1\t3.1\t56.00\t60\t9\t6.7\t0.000\t V \thexanal\t97\t66 - 25 - 1\n2\t9.0\t69.00\t40\t30\t1.3\t0.000\t\tcitral\t91\t0 - 0 - 0\n\n"
        "[MS Similarity Search Results]\nSpectrum#\tHit #\tSI\tCAS #\tName\tMol.Weight\tRet.Index\n1\t1\t97\t66-25-1\thexanal\t100\t806\n1\t2\t80\t111-71-7\theptanal\t114\t905",
        "Component RT,Compound Name,CAS#,Formula,Component Area,Base Peak Area,Match Factor,Purity,Sample Name\n"
        "3.1,hexanal,66-25-1,C6H12O,60,11,97.1,45,x\n9.0,citral,5392-40-5,C10H16O,40,30,88.0,80,x\n9.5,eugenol,,,,,70,9,x",
    ],
)  # fmt: skip
def test_one_formula_stays_one(file, text):
    assert read_formula(file(text)).fractions.tolist() == [0.6, 0.4]


def test_shares_that_make_two_wholes_are_two_samples(file):
    path = file("Plant,Compound,%\nx,limonene,91\nx,myrcene,7\ny,eugenol,80\ny,vanillin,15")
    assert list(read_samples(path)) == ["x", "y"]
    with pytest.raises(OlfnbError, match="193%"):
        read_formula(Source(path, sample="none"))


@pytest.mark.parametrize("heading", ["ID", "Name", "x"])
def test_codes_before_the_materials_are_samples(file, heading):
    path = file(f"{heading},Compound,g\nF1,geraniol,6\nF1,nerol,4\nF2,vanillin,5\nF2,coumarin,5")
    assert list(read_samples(path)) == ["F1", "F2"]


def test_layouts_combine_and_options_still_name_columns(file):
    path = file("Site,Compound,May,June\nA,hexanal,1,2\nA,citral,3,\nB,hexanal,5,6\nB,citral,7,8")
    assert list(read_samples(path)) == ["A / May", "A / June", "B / May", "B / June"]
    assert amounts(read_sheet(Source(path, sample="A", amount="4"))) == {"hexanal": 2}
    path = file("Material,g,,Material,g\nhexanal,60,,hexanal,10\ncitral,40,,eugenol,90")
    assert amounts(read_sheet(Source(path, molecule="4", amount="5"))) == SECOND
    with pytest.raises(OlfnbError, match="no sample 'x'; the samples are '1', '2'"):
        read_sheet(Source(path, sample="x"))


def test_samples_share_a_dilution_and_a_decimal_mark(file):
    path = file("Material;Dilution;Trial 1;Trial 2\nhexanal;;1,500;0,5\nindole;10%;2;1")
    formula = read_formula(Source(path, sample="Trial 1"))
    assert (
        formula.fractions.tolist() == pytest.approx([1.5 / 3.5, 0.2 / 3.5])
        and formula.name == "table Trial 1"
    )
    assert (
        formula.notes[-1]
        == "columns read: 'Material' as names, 'Trial 1' as amounts, 'Dilution' as dilutions"
    )


def test_frames_give_the_same_samples_wide_long_and_turned():
    wide = pd.DataFrame({"A": FIRST, "B": SECOND}).rename_axis("Compound")
    long = wide.reset_index().melt("Compound", var_name="Sample", value_name="Amount").dropna()
    for frame in (wide, long, wide.T.rename_axis("Sample").rename_axis(None, axis=1)):
        assert [amounts(sheet) for sheet in read_samples(frame).values()] == [FIRST, SECOND]


def test_the_limit_on_rows_is_for_each_sample(file):
    rows = "".join(f"s{sample},peak {peak},{peak + 1}\n" for sample in range(60) for peak in range(100))
    assert [len(sheet.lines) for sheet in read_samples(file("Sample,Compound,Area\n" + rows)).values()] == [
        100
    ] * 60


def test_an_alignment_table_with_nulls(file):
    path = file(
        "\t\t\t\t\tClass\tA\tB\nAlignment ID\tAverage Rt(min)\tQuant mass\tMetabolite name\tFill %\tSMILES\t0301_a\t0301_b\n"
        "0\t2.2\t44.1\tUnknown\t0.5\tnull\t10\t0\n1\t3.1\t56\tHexanal\t1\tCCCCCC=O\t70\t5\n2\t9\t69\tnull\t1\tnull\t10\t5\n3\t9\t69\tcitral\t1\tnull\t10\t5"
    )
    formula = read_formula(Source(path, sample="0301_a"))
    assert formula.fractions.tolist() == [0.7, 0.1] and formula.unidentified == 0.2


def test_rounded_shares_only_check_the_areas(file):
    formula = read_formula(file("Name,Area%,Area\nlinalool,99.99,999860\nindole,0.01,120\nskatole,0.00,20"))
    assert formula.fractions.tolist() == [0.99986, 0.00012, 0.00002]


@pytest.mark.parametrize("name", ["limonene + beta-phellandrene", "limonene+(Z)-3-hexenol", "(+)-limonene / 1,8-cineole", "Limonene & p-cymene"])  # fmt: skip
def test_compounds_that_elute_together_share_their_peak(name):
    formula = read_formula({name: 40, "linalool": 60})
    assert formula.fractions.tolist() == [0.6, 0.2, 0.2] and "split equally" in " ".join(formula.notes)


def test_a_slash_before_a_solvent_is_no_shared_peak():
    assert list(read_formula({"vanillin/ethanol": 1, "linalool": 9}).unknown) == ["vanillin/ethanol"]
    assert read_formula({"limonene + unknown": 2, "linalool": 8}).understood == 0.9
