"""Second runs, kills, interrupts, full disks, damaged files, and unusual places to run in."""

import json
import os
import random
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import olfnb
from olfnb.core.blocks import map_blocks
from olfnb.core.cache import cached
from olfnb.core.errors import OlfnbError
from olfnb.core.store import atomic, load_arrays, save_arrays

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")
OLFNB = Path(sys.executable).with_name("olfnb")
WORDS = Path(__file__).parents[1] / "examples/words.csv"
ENDS = ["", "O", "S", "N", "=O", "OC", "SC", "Cl", "F", "#N"]
MANY = [f"{start}{'C' * size}{end}" for start in ("C", "OC") for size in range(5) for end in ENDS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("few.smi").write_text("CCO\nCCCS\nCCCCN\n")
    Path("many.smi").write_text("\n".join(MANY))
    Path("long.smi").write_text("\n".join(MANY * 2000))


def made():
    return sorted(path.name for path in Path().iterdir() if path.suffix != ".smi")


def run(*arguments, before=(), **environment):
    command = [*before, OLFNB, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def started(*arguments):
    """The command, in a process group of its own, as a shell starts it."""
    with subprocess.Popen(
        [OLFNB, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def has_written_rows():
    return any(path.stat().st_size for path in Path().glob(".partial*/out.csv"))


def is_one_line(done, *causes):
    return (
        done.returncode == 1 and len(done.stderr.splitlines()) == 1 and all(c in done.stderr for c in causes)
    )


# Two runs


def test_a_second_run_for_one_matrix_is_refused_until_the_first_is_dead():
    Path("link.npy").symlink_to("x.npy")
    with started("align", "long.smi", "few.smi", "-o", "x.npy", "-j", "1") as first:
        wait_for(Path("x.npy.olfnb-blocks").exists)
        first.send_signal(signal.SIGSTOP)
        assert is_one_line(run("align", "few.smi", "-o", "x.npy"), "another run is writing x.npy")
        with pytest.raises(OlfnbError, match="another run"):
            olfnb.similarity_matrix(["CCO", "CCS"], out="link.npy")
    assert run("align", "few.smi", "-o", "x.npy").returncode == 0
    assert np.load("x.npy").shape == (3, 3) and made() == ["link.npy", "x.molecules.csv", "x.npy"]


def test_writers_of_one_file_take_turns():
    def add_one(_):
        with atomic("count") as scratch:
            scratch.write_text(str(int(Path("count").read_text()) + 1))

    Path("count").write_text("0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(200)))
    assert Path("count").read_text() == "200" and made() == ["count"]


def test_an_old_legend_never_stays_beside_a_new_matrix(monkeypatch):
    assert run("align", "few.smi", "-o", "x.npy").returncode == 0
    olfnb.similarity_matrix(["CCCl", "CCF"], out="x.npy")
    assert pd.read_csv("x.molecules.csv")["input"].tolist() == ["CCCl", "CCF"]
    with pytest.raises(OlfnbError, match="is an input"):
        olfnb.similarity_matrix("x.molecules.csv", out="x.npy")

    real = Path.replace
    monkeypatch.setattr(
        Path,
        "replace",
        lambda old, new: 1 / 0 if new.suffix == ".csv" and new.parent == Path.cwd() else real(old, new),
    )
    with pytest.raises(ZeroDivisionError):  # between the matrix and its legend
        olfnb.similarity_matrix(MANY[:4], out="x.npy")
    assert np.load("x.npy").shape == (4, 4) and not Path("x.molecules.csv").exists()


# Ctrl-C and kills

INTERRUPTED = """
import os, subprocess
from concurrent.futures import ThreadPoolExecutor
from olfnb.chem.conformers import _embed
from olfnb.percepts.features import featurize

SMILES = "CC(C)C1CCC(C)CC1OC(=O)CCc1ccccc1"
def work(_=None):
    return {call}

expected = work()
with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(40)))
for _ in range(25):
    try:
        sender = subprocess.Popen(["sh", "-c", f"sleep 0.02; kill -INT {{os.getpid()}}"])
        while sender.poll() is None:
            assert work() == expected
    except KeyboardInterrupt:
        continue
    raise SystemExit("an interrupt was lost")
print(work() == expected)
"""


@pytest.mark.parametrize(
    "call", ["featurize([SMILES] * 8).numbers.tolist()", "_embed.__wrapped__(SMILES, 1, 0)"]
)
def test_no_interrupt_is_lost_in_rdkit_even_after_threads(call):
    assert python(INTERRUPTED.format(call=call)) == "True"


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_ends_the_command_quietly_and_leaves_nothing(jobs):
    with started("predict", "long.smi", "-o", "out.csv", "-j", jobs) as process:
        wait_for(has_written_rows)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130 and not made()


def test_workers_end_with_a_killed_parent_and_the_next_run_clears_up():
    with started("predict", "long.smi", "-o", "out.csv", "-j", "2") as process:
        wait_for(has_written_rows)
        process.kill()
        process.communicate(timeout=120)  # the pipe ends when the last of the workers does
    assert made() and "out.csv" not in made()
    assert run("predict", "few.smi", "-o", "out.csv").returncode == 0 and made() == ["out.csv"]


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        yield cluster


def test_a_cluster_that_loses_every_worker_says_so_and_goes_on_with_a_new_one(cluster):
    Path("some.smi").write_text("\n".join(MANY * 60))
    with started("predict", "some.smi", "-o", "out.csv", "--scheduler", cluster.scheduler_address) as process:
        wait_for(lambda: cluster.scheduler.n_tasks)
        cluster.scale(0)
        assert "has no workers" in process.stderr.readline()
        cluster.scale(1)
        columns, last = process.communicate(timeout=300)[1].splitlines()
        assert columns.startswith("columns read") and last == "Wrote out.csv"
    assert pd.read_csv("out.csv")["input"].tolist() == MANY * 60


def test_a_lost_scheduler_gets_one_line():
    pytest.importorskip("distributed")
    command = [OLFNB.with_name("dask"), "scheduler", "--host", "127.0.0.1", "--port", "0", "--no-dashboard"]
    options = ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "dask.json"]
    with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as scheduler:
        try:
            wait_for(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
            address = json.loads(Path("dask.json").read_text())["address"]
            with started("align", "many.smi", "-o", "x.npy", "--scheduler", address) as process:
                assert "has no workers" in process.stderr.readline()
                scheduler.kill()
                (line,) = process.communicate(timeout=300)[1].splitlines()
        finally:
            scheduler.kill()
    assert process.returncode == 1 and f"{address} was lost" in line and made() == ["dask.json"]


# Full disks


@pytest.mark.parametrize(
    ("command", "name"),
    [("predict", "x.xlsx"), ("predict", "x.csv"), ("align", "x.xlsx"), ("align", "x.npy")],
)
def test_a_write_that_fails_gets_one_line_and_keeps_the_old_file(command, name):
    olfnb.similarity_matrix(["CCO", "CCS"])  # numba's own files are written now
    Path(name).write_text("old")
    done = run(command, "many.smi", "-o", name, "-j", "1", before=["prlimit", "--fsize=30000"])
    assert is_one_line(done, f"{name}: File too large"), done.stderr
    assert Path(name).read_text() == "old" and not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["x.npy", "x.xlsx"])
def test_a_disk_that_fills_up(name):
    if subprocess.run(
        ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "."], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a small disk")
    Path("disk").mkdir()
    Path("some.smi").write_text("\n".join(MANY[:5] * 100))  # the matrix would fit, but not beside its blocks
    script = 'mount -t tmpfs -o size=1900k none disk && "$@"; status=$?; ls -A disk; exit $status'
    done = run(
        "align",
        "some.smi",
        "-o",
        f"disk/{name}",
        "-j",
        "1",
        before=["unshare", "-rm", "sh", "-c", script, "sh"],
    )
    assert is_one_line(done, f"disk/{name}: No space left"), done.stderr
    assert done.stdout.split() == [f"{name}.olfnb-blocks"]


# Damaged files


@pytest.mark.parametrize(
    "spoil",
    [lambda old: b"", lambda old: old[:-9], lambda old: old[:500] + bytes(80) + old[580:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_bad_block_is_computed_again(spoil):
    def job():
        return np.array(list(map_blocks(np.ones, [200] * 3, n_jobs=2, store="blocks")))

    job()
    block = sorted(Path("blocks").iterdir())[1]
    whole = block.read_bytes()
    block.write_bytes(spoil(whole))
    assert (job() == 1).all() and block.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_done_without(monkeypatch):
    monkeypatch.setenv("OLFNB_CACHE", "few.smi/cache")
    assert cached(lambda x: x + 1)(1) == 2


def test_a_damaged_space_is_named_or_reads_as_it_was():
    assert run("space", WORDS, "--save", "good.npz").returncode == 0
    good, draw = Path("good.npz").read_bytes(), random.Random(0)
    expected = olfnb.PerceptualSpace.load("good.npz").embedding_
    for place in [*draw.sample(range(len(good)), 200), *range(len(good) - 200, len(good))]:
        Path("bad.npz").write_bytes(
            good[:place] + bytes([good[place] ^ draw.randrange(1, 256)]) + good[place + 1 :]
        )
        try:
            assert np.array_equal(olfnb.PerceptualSpace.load("bad.npz").embedding_, expected, equal_nan=True)
        except OlfnbError as error:
            assert str(error).startswith("bad.npz is")
    kind = json.loads(str(np.load("good.npz")["__meta__"]))["kind"]
    arrays, meta = load_arrays("good.npz", kind=kind)
    del arrays["counts"]
    save_arrays("bad.npz", arrays, meta, kind=kind)
    assert is_one_line(run("space", WORDS, "--load", "bad.npz"), "bad.npz is damaged")


# Modes and links


@pytest.mark.parametrize(
    ("command", "names"),
    [("predict", ["x.csv"]), ("predict", ["x.html"]), ("align", ["x.npy", "x.molecules.csv"])],
)
def test_a_link_is_written_through_and_the_mode_is_kept(command, names):
    Path("elsewhere").mkdir()
    for name in names:
        Path(name).symlink_to(f"elsewhere/{name}.kept")
        Path(name).write_text("old")
        Path(name).chmod(0o600)
    assert run(command, "few.smi", "-o", names[0]).returncode == 0
    for path in map(Path, names):
        assert (
            path.is_symlink() and path.read_bytes() != b"old" and stat.S_IMODE(path.stat().st_mode) == 0o600
        )
    assert len(list(Path("elsewhere").iterdir())) == len(names)


def test_a_new_file_follows_the_umask():
    subprocess.run([OLFNB, "align", "few.smi", "-o", "x.npy"], umask=0o027, check=True)
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in made()] == [0o640, 0o640]


def test_what_is_no_ordinary_file_is_not_replaced():
    os.mkfifo("pipe")
    Path("x.csv").symlink_to("pipe")
    assert (
        is_one_line(run("predict", "CCO", "-o", "x.csv"), "not an ordinary file") and Path("x.csv").is_fifo()
    )


# Places to run in


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_letter_that_the_stream_lacks(encoding):
    done = run("predict", "vanillin", "Base β", PYTHONIOENCODING=encoding)
    assert done.returncode == 0 and r"Base \u03b2" in done.stdout


def test_numba_needs_no_folder_to_write_to():
    """Root can write anywhere, so numba is given one place to look, and that lies under a file."""
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "few.smi/cache"}
    assert run("space", WORDS, **nowhere).returncode == 0
    assert python("import olfnb.api.align, olfnb.percepts.training; print('ok')", **nowhere) == "ok"


IN_A_POOL = """
import multiprocessing, olfnb

def work(_):
    smiles = open("many.smi").read().split()
    return len(olfnb.predict(smiles * 26, n_jobs=2)), len(olfnb.similarity_matrix(smiles, n_jobs=2))

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(work, [0]))
"""


def test_large_calls_run_inside_a_pool():
    assert python(IN_A_POOL) == "(2600, 100)"


def test_n_jobs_may_be_none():
    assert len(olfnb.predict(["CCO"], n_jobs=None)) == 1
    assert len(olfnb.predict(MANY * 26, n_jobs=None)) == 2600
    assert olfnb.AlignmentSpace(2, n_jobs=None).fit_transform(MANY).shape == (100, 2)
    assert len(olfnb.best_matches("CCO", MANY, n_jobs=None).table) == 100
    assert olfnb.OdorClassifier(1, 0, n_jobs=None).fit(MANY[:20], [0, 1] * 10).predict(["CCO"]).shape == (1,)
    olfnb.PerceptualSpace(2, n_jobs=None).fit([[f"w{i}", f"w{i + 1}"] for i in range(70)]).save("space.npz")
    assert olfnb.PerceptualSpace.load("space.npz").n_jobs is None


def test_xtb_says_where_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tblite", None)
    with pytest.raises(OlfnbError, match=r"'paper' extra.*compile"):
        olfnb.align("CCO", "CCS", charges="xtb")
