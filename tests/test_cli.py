"""The command as users meet it: output, exit status, and one line for a mistake."""

import html
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import olfnb
from olfnb.cli.main import main

OLFNB = Path(sys.executable).with_name("olfnb")


@pytest.fixture(autouse=True)
def in_examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    return command


def test_names_smiles_and_cas_numbers_are_predicted(run):
    status, out, _ = run("predict", "vanillin", "CCCCCC=O", "78-70-6")
    vanillin, hexanal, linalool = out.splitlines()[1:4]
    assert status == 0 and "vanilla" in vanillin
    assert hexanal.startswith("hexanal") and linalool.startswith("linalool")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["vanillin", "*CC=O"], 0), (["vanillin", "*CC=O", "--strict"], 1), (["*CC=O"], 1)],
)
def test_exit_status_with_a_bad_row(run, arguments, expected):
    status, out, err = run("predict", *arguments)
    assert status == expected and "error" in out and "*CC=O" in err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["my_formula.csv"], True),
        (["my_formula.csv", "-o", "out.html"], True),
        (["lavender_gcms.csv"], True),
        (["linalool: 40; vanillin: 2"], True),
        (["linalool; vanillin"], True),
        (["my_formula.csv", "--formula"], False),
        (["molecules.csv"], False),
        (["stock.csv"], False),
        (["[CH3:1]CO", "InChI=1S/C2H4O2.Na/c1-2(3)4;/h1H3,(H,3,4);/q;+1/p-1"], False),
    ],
)
def test_a_formula_read_row_by_row_names_the_flag(run, arguments, expected):
    assert ("give --formula" in run("predict", *arguments)[2]) == expected


@pytest.mark.parametrize(
    ("ending", "read"), [("csv", pd.read_csv), ("xlsx", pd.read_excel), ("json", pd.read_json)]
)
def test_each_format_holds_what_python_gives(run, ending, read):
    assert run("predict", "molecules.csv", "-o", f"out.{ending}")[:2] == (0, "")
    written, expected = read(f"out.{ending}"), olfnb.predict(Path("molecules.csv"))
    assert list(written.columns) == list(expected.columns)
    assert written["p_vanilla"].tolist() == pytest.approx(expected["p_vanilla"].tolist(), abs=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "molecules.csv"],
        ["predict", "rose_a.csv", "--formula"],
        ["compare", "rose_a.csv", "rose_b.csv"],
        ["metamers", "muguet.csv", "--replace", "Lilial", "--stock", "stock.csv", "--top", "2"],
    ],
    ids=" ".join,
)
def test_pages_are_written(run, arguments):
    status, _, err = run(*arguments, "-o", "page.html")
    assert status == 0 and "page.html" in err
    assert "linalool" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command", [["predict", "--formula"], ["compare", "rose_a.csv"], ["metamers", "--shorten", "3"]]
)
def test_what_is_unknown_comes_first_in_every_form(run, command):
    arguments = [command[0], "Bergamot oil: 80; Hedion: 15; House base 7: 5; DPG: 100", *command[1:]]
    facts = ["80%", "'Hedion' (15%; did you mean 'Hedione'?)", "'House base 7' (5%)"]
    for output in ([], ["-o", "out.csv"], ["-o", "out.html"]):
        status, out, _ = run(*arguments, *output)
        assert status == 0 and all(fact in out.splitlines()[0] for fact in facts)
    top = html.unescape(Path("out.html").read_text(encoding="utf-8").split("<body>")[1].split("<h2>")[0])
    assert all(fact in top for fact in facts)
    assert pd.read_csv("out.csv").filter(like="unknown").iloc[0, 0] == "Hedion; House base 7"


def test_an_option_for_workbooks_leaves_the_other_input_alone(run):
    pd.read_csv("rose_b.csv").to_excel("rose_b.xlsx", sheet_name="May", index=False)
    assert run("compare", "rose_b.csv", "rose_b.xlsx", "--sheet", "May")[1].count("0.33") == 4


def test_compare_writes_what_python_gives(run):
    run("compare", "rose_a.csv", "rose_b.csv", "-o", "out.json")
    written = json.loads(Path("out.json").read_text(encoding="utf-8"))["summary"][0]["discriminability"]
    assert written == pytest.approx(olfnb.compare(Path("rose_a.csv"), Path("rose_b.csv")).discriminability)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", "absent.csv"], "absent.csv"),
        (["predict", "molecules.csv", "-o", "molecules.csv"], "is an input"),
        (["predict", "vanillin", "-o", "out.doc"], "must end in"),
        (["compare", "cologne.csv", "rose_a.csv"], "Rose base 7"),
        (["compare", "cologne.csv", "rose_a.csv"], "--skip-unknown"),
        (["compare", "fougere.csv", "rose_a.csv", "--strict"], "nothing may be unknown"),
        (["predict", "fougere.csv", "--formula", "--strict"], "nothing may be unknown"),
        (["metamers", "fougere.csv", "--strict"], "nothing may be unknown"),
        (["predict", "rose_a.csv", "--formula", "--nearest", "2"], "--nearest has no effect"),
        (["predict", "rose_a.csv", "--amount", "Grams"], "--amount has no effect"),
        (["predict", "vanillin", "--sheet", "May"], "--sheet has no effect"),
        (["predict", "rose_a.csv", "--formula", "--amount", "3", "--amount", "4"], "more often than"),
        (["metamers", "muguet.csv", "--replace", "Lilial", "--replace", "Calone"], "not among"),
        (["align", "vanillin", "eugenol", "--top", "2"], "--top"),
        (["align", "vanillin", "eugenol", "--score", "shape", "--charges", "xtb"], "--charges has no effect"),
        (["metamers", "rose_a.csv", "--stock", "stock.csv", "-o", "stock.csv"], "is an input"),
        (["metamers", "rose_a.csv", "--replace", "skatole"], "skatole"),
        (["data", "fetch", "flavornett"], "flavornett"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out) == (1, "")
    assert cause in err and err.count("\n") == 1


def test_a_stopped_run_leaves_the_old_output():
    Path("many.smi").write_text("CCCCCCOC(C)=O\n" * 200_000)
    Path("out.csv").write_text("good")
    with subprocess.Popen([OLFNB, "predict", "many.smi", "-o", "out.csv", "-j", "1"]) as child:
        while child.poll() is None and not any(path.stat().st_size for path in Path().glob(".partial*")):
            time.sleep(0.05)
        child.send_signal(signal.SIGTERM)
    assert child.returncode != 0
    assert Path("out.csv").read_text() == "good" and not list(Path().glob(".partial*"))


def test_text_that_looks_like_markup_stays_text_in_a_workbook(run):
    remarks = ["<r><t>x</t></r>", "<r>a & b</r>", "=1+1", "{=A1}", "https://example.org"]
    pd.DataFrame({"name": "vanillin", "remark": remarks}).to_csv("odd.csv", index=False)
    run("predict", "odd.csv", "-o", "out.xlsx")
    assert pd.read_excel("out.xlsx")["remark"].tolist() == remarks
