"""`olfnb align`, and large jobs: killed runs and a real Dask cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdDepictor

from olfnb.alignment import matrix as tiles
from olfnb.alignment.structures import ShapeOptions
from olfnb.api.align import align
from olfnb.api.results import _write_sdf as write_sdf
from olfnb.api.similarity import similarity_matrix
from olfnb.chem.conformers import positions
from olfnb.cli.main import main

ENDS = ["", "O", "S", "N", "=O", "OC", "SC", "Cl", "F", "#N"]
# 100 small molecules: three blocks of structures, and six tiles.
MANY = [f"{start}{'C' * size}{end}" for start in ("C", "OC") for size in range(5) for end in ENDS]
IMPOSSIBLE = "CC1(C)[C@H]2CC[C@@]1(C)C(=O)C2"


@pytest.fixture(scope="module")
def expected():
    return similarity_matrix(MANY, n_jobs=1)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("stock.csv").write_text(f"Name,Shelf\neugenol,A\n{IMPOSSIBLE},B\nethyl vanillin,C\ndecanal,D\n")

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["align", *arguments])
        return stop.value.code, *capsys.readouterr()

    return command


def read_sdf(path):
    return list(Chem.SDMolSupplier(str(path), removeHs=False))


def test_a_pair_is_written_in_the_frame_of_a_3d_reference(run):
    reference = align("hexanal", "vanillin").poses[1]
    reference.GetConformer().SetPositions(positions(reference)[0] + [30, -10, 5])
    drawing = Chem.MolFromSmiles("C=CCc1ccc(O)c(OC)c1")
    rdDepictor.Compute2DCoords(drawing)
    write_sdf("reference.sdf", [reference])
    write_sdf("flat.sdf", [drawing])

    status, out, err = run("reference.sdf", "flat.sdf", "-o", "poses.sdf")
    fixed, moved = read_sdf("poses.sdf")
    assert status == 0 and "negative" in out and "flat" in err
    assert positions(fixed) == pytest.approx(positions(reference), abs=1e-4)
    assert positions(moved).mean(1) == pytest.approx(positions(fixed).mean(1), abs=1.5)
    assert float(moved.GetProp("similarity")) == pytest.approx(
        align("vanillin", "eugenol").similarity, abs=1e-3
    )


def test_a_pair_as_json(run):
    run("vanillin", "eugenol", "--score", "shape", "-o", "pair.json")
    (summary,) = json.loads(Path("pair.json").read_text())["alignment"]
    assert summary["similarity"] == pytest.approx(align("vanillin", "eugenol", score="shape").similarity)


def test_matches_keep_every_row_and_the_users_columns(run):
    status, out, err = run("vanillin", "stock.csv", "-o", "hits.csv")
    hits = pd.read_csv("hits.csv")
    assert status == 0 and "ethyl vanillin" in out.splitlines()[1] and "impossible" in err
    assert hits["Shelf"].tolist() == list("CADB") and hits["similarity"].isna().tolist() == [0, 0, 0, 1]
    assert run("stock.csv", "vanillin", "--top", "2", "-o", "hits.sdf", "--strict")[0] == 1
    assert [mol.GetProp("_Name") for mol in read_sdf("hits.sdf")] == ["vanillin", "ethyl vanillin", "eugenol"]


@pytest.mark.parametrize("second", ["eugenol", "stock.csv"])
def test_pages(run, second):
    assert run("vanillin", second, "-o", "page.html")[0] == 0
    assert f"{align('vanillin', 'eugenol').similarity:.3f}" in Path("page.html").read_text(encoding="utf-8")


def test_a_matrix_as_a_page(run):
    assert run("stock.csv", "-o", "page.html")[0] == 0
    assert "impossible" in Path("page.html").read_text(encoding="utf-8")


def test_a_matrix_as_a_table_and_as_an_array(run):
    assert run("stock.csv", "-o", "scores.csv")[0] == run("stock.csv", "-o", "scores.npy")[0] == 0
    table, array = pd.read_csv("scores.csv"), np.load("scores.npy")
    assert table.iloc[:, -4:].to_numpy() == pytest.approx(array, abs=1e-5, nan_ok=True)
    assert np.isnan(array[1]).all() and "impossible" in table["note"][1]
    assert pd.read_csv("scores.molecules.csv")["status"].tolist() == table["status"].tolist()
    assert not list(Path().glob("*blocks"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["vanillin"], "second"),
        (["vanillin", IMPOSSIBLE], "impossible"),
        (["vanillin", "C" * 101], "up to 100"),
        (["vanillin", "absent.csv"], "no such file"),
        (["stock.csv", "-o", "stock.csv"], "is an input"),
        (["stock.csv", "-o", "poses.sdf"], "must end in"),
        (["stock.csv", "--top", "3"], "one query"),
        (MANY, "too wide"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert status == 1 and not out and cause in err and len(err.splitlines()) == 1


KILLED_RUN = """
import itertools, os, signal, sys
from olfnb.alignment import matrix, structures
from olfnb.api.similarity import similarity_matrix

owner, name, calls = {victim}
real, count = getattr(owner, name), itertools.count()

def fatal(*args, **kwargs):
    if next(count) == calls:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    return real(*args, **kwargs)

setattr(owner, name, fatal)
similarity_matrix(sys.argv[2:], out=sys.argv[1], n_jobs=1)
"""


def count_calls(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: calls.append(1) or real(*args, **kwargs))
    return calls


@pytest.mark.parametrize(
    ("victim", "structures_left", "tiles_left"),
    [("structures.ShapeOptions, 'attempt', 60", 52, 6), ("matrix, 'score_tile', 4", 0, 2)],
)
def test_a_killed_run_resumes(tmp_path, monkeypatch, expected, victim, structures_left, tiles_left):
    out = tmp_path / "scores.npy"
    out.write_text("an earlier result")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN.format(victim=victim), out, *MANY]).returncode
    assert out.read_text() == "an earlier result"

    built, scored = (
        count_calls(monkeypatch, ShapeOptions, "attempt"),
        count_calls(monkeypatch, tiles, "score_tile"),
    )
    assert np.array_equal(similarity_matrix(MANY, out=out, n_jobs=1), expected)
    assert (len(built), len(scored)) == (structures_left, tiles_left)
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("change", [{"molecules": MANY[::-1]}, {"score": "shape"}])
def test_another_job_does_not_take_the_blocks(tmp_path, monkeypatch, change):
    job = {"molecules": MANY, "n_jobs": 1}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("shutil.rmtree", lambda _: 1 / 0)  # every block stays behind
        similarity_matrix(**job, out=tmp_path / "scores.npy")
    assert np.array_equal(
        similarity_matrix(**job | change, out=tmp_path / "scores.npy"), similarity_matrix(**job | change)
    )


def test_a_dask_cluster_survives_a_killed_worker(run, tmp_path, expected):
    distributed = pytest.importorskip("distributed")
    marker = tmp_path / "killed"

    class KillOnce(distributed.WorkerPlugin):
        """The first worker to finish one tile and start another is killed."""

        tiles = 0

        def transition(self, key, start, finish, **_):
            self.tiles += finish == "executing" and "score_tile" in str(key)
            if self.tiles == 2 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), 9)

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, silence_logs=50) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_plugin(KillOnce())
        assert np.array_equal(similarity_matrix(MANY, executor=client), expected)
        assert marker.exists()

        before = cluster.scheduler.n_tasks
        assert run(*MANY, "-o", "scores.npy", "--scheduler", cluster.scheduler_address)[0] == 0
        assert np.array_equal(np.load("scores.npy"), expected) and cluster.scheduler.n_tasks >= before + 9

        before = cluster.scheduler.n_tasks
        assert run(*MANY, "--save", "many.npz", "--scheduler", cluster.scheduler_address)[0] == 0
        assert cluster.scheduler.n_tasks >= before + 3
        assert np.array_equal(similarity_matrix("many.npz", executor=client), expected)
