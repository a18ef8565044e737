"""Users' tables of odor words, through `odor_map` and `olfnb space`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olfnb.api.space import odor_map
from olfnb.cli.main import main
from olfnb.core.errors import OlfnbError
from olfnb.space.model import PerceptualSpace

EXAMPLE = Path(__file__).parents[1] / "examples/words.csv"
WORDS = ["rose; green", "rose", "green; fatty", "fatty; black currant"]
DIMS = [f"dim_{k}" for k in range(1, 7)]


def read(tmp_path, text, **options):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return odor_map(tmp_path / "table.csv", **options)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["space", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize(
    "text",
    [
        "name,words\nA,rose;green\nB,rose\nC,green;fatty\nD,fatty;black currant",
        "Stimulus,Descriptors\nA,rose;green\nB,rose\nC,green;fatty\nD,fatty;black currant",
        "Wine;Aroma\nA;Rose, green.\nB;ROSE, rose\nC;green,fatty\nD;fatty , black  currant",
        'My panel\n\nSample,Odour notes\nA,"rose\ngreen"\nB,rose\n\nC,green/fatty\nD,fatty|black currant',
        "name,word 1,word 2\nA,rose,green\nB,rose,n/a\nC,green,fatty\nD,fatty,black currant",
        "name,in stock,natural,odor\nA,1,0,rose;green\nB,0,1,rose\nC,1,1,green;fatty\nD,0,0,fatty;black currant",
        "name,rose,green,fatty,black currant\nA,1,1,0,0\nB,1,0,0,0\nC,0,1,1,0\nD,0,0,1,1",
        "Odor,rose,green,fatty,black currant\nA,1,1,0,0\nB,1,0,0,0\nC,0,1,1,0\nD,0,0,1,1",
        ",Rose,Green,Fatty,Black currant\nA,x,X,,\nB,x,,,\nC,,x,x,\nD,,,x,x\nTotal,2,2,2,1",
        "id;rose;green;fatty;black currant;chemical\nA;1,0;1,0;0;0;0\nB;1;0;0;0;0\nC;0;1;1;0;0\nD;0;0;1;1;0",
        "rose,green,fatty,black currant,name,notes\nyes,yes,no,no,A,old\nyes,no,no,no,B,\nno,yes,yes,no,C,new\nno,no,yes,yes,D,",
    ],
)
def test_layouts_give_one_space(tmp_path, text):
    table = read(tmp_path, text).table
    assert table["name"].tolist() == list("ABCD")
    np.testing.assert_allclose(table[DIMS], PerceptualSpace().fit_transform(WORDS), atol=1e-12)


def test_a_table_without_names_keeps_every_row(tmp_path):
    table = read(tmp_path, "rose,green,chemical\n1,1,0\n1,1,0\n0,1,1\n1,0,0").table
    assert table["words"].tolist() == ["green; rose", "green; rose", "chemical; green", "rose"]
    assert table["name"][0] == "row 2" and not table["note"].any()


def test_repeats_are_found_by_structure_or_name(tmp_path):
    rows = "hexanal,CCCCCC=O,green,1\ncaproaldehyde,O=CCCCCC,fatty,2\nHexanal,,apple,3\nnonanal,CCCCCCCCC=O,fatty,4"
    table = read(tmp_path, f"name,smiles,words,status\n{rows}").table
    assert table["words"].tolist() == ["apple; fatty; green"] * 3 + ["fatty"]
    assert table["status (yours)"].tolist() == list("1234") and "3 rows were merged" in table["note"][0]


def test_panelists_words_are_united_by_sample(tmp_path):
    table = read(tmp_path, "taster,sample,word\n1,A,rose\n2,A,green\n3,A,rose\n1,B,rose\n2,B,rose").table
    assert table["words"].tolist() == ["green; rose"] * 3 + ["rose"] * 2


def test_a_frame_keeps_its_index():
    frame = pd.DataFrame({"rose": [1, 1, 0], "green": [0, 1, 1]}, ["a", "b", "c"])
    assert odor_map(frame).table["name"].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,words\n", {}, "no rows"),
        ("name,words\nA,\nB,-", {}, "no row has any word"),
        ("name,rose,green\nA,1,0\nB,0,l\nC,1,1", {}, "row 3, column 'green' holds 'l'"),
        ("name,rose,green,mint\nA,1,0,\nB,0,1,\nC,1,1,#REF!\nD,0,1,1", {}, "column 'mint' holds '#REF!'"),
        ("name,rose,green\nA,3,0\nB,0,1\nC,1,0", {}, "ratings"),
        ("name,rose,green\nA,3.5,2\nB,3.5,2", {}, "no two rows differ"),
        ("name,words\nA,rose\nB,#N/A", {}, "row 3"),
        ("name,description\nA,It smells rather like a rose\nB,A green note of cut grass", {}, "sentences"),
        ("name,supplier\nA,x y\nB,z", {}, "`words="),
        ("A,rose;green\nB,rose\nC,green", {"words": "2"}, "headings"),
        ("name,words\nA,rose", {"words": "smell"}, "no column 'smell'"),
    ],
)
def test_bad_tables_name_their_cause(tmp_path, text, options, message):
    with pytest.raises(OlfnbError, match=message):
        read(tmp_path, text, **options)


def test_the_command_writes_coordinates_a_map_and_a_space(tmp_path, capsys):
    code, out, _ = run(capsys, EXAMPLE, "-o", tmp_path / "out.csv", "--save", tmp_path / "space.npz")
    assert (code, out) == (0, "") and (tmp_path / "out.map.png").read_bytes().startswith(b"\x89PNG")
    assert run(capsys, EXAMPLE, "--load", tmp_path / "space.npz", "-o", tmp_path / "again.json")[0] == 0
    again = pd.DataFrame(json.loads((tmp_path / "again.json").read_bytes())["coordinates"])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")[DIMS], again[DIMS])


def test_the_command_reports_rows_and_mistakes(tmp_path, capsys):
    table = tmp_path / "table.csv"
    table.write_text("name,words\n<b>x</b>,rose;<i>green\n$\\oops$,rose\nwater,")
    code, out, err = run(capsys, table)
    assert code == 0 and len(out.splitlines()) == 4 and "'water'" in err
    assert run(capsys, table, "--strict")[0] == 1
    assert run(capsys, table, "-o", tmp_path / "page.html")[0] == 0
    for page in ((tmp_path / "page.html").read_text(encoding="utf-8"), odor_map(table)._repr_html_()):
        assert "&lt;b&gt;x" in page and "<b>x" not in page and "<i>green" not in page
    for options, cause in [
        (["-o", table], "input"),
        (["--load", table], "not a perceptual space"),
        (["--map", "a.gif"], ".png"),
    ]:
        code, _, err = run(capsys, table, *options)
        assert code == 1 and cause in err and len(err.splitlines()) == 1
