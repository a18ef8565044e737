"""Downloads against a server on loopback, and the loaders against the real files."""

import functools
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from olfnb.chem.molecules import canonical, flat
from olfnb.core.errors import DataError, OlfnbError
from olfnb.data import mixtures, odorants, sources
from olfnb.data.dream import PERCEPTS, load_vosshall_dilutions
from olfnb.data.tables import CORRECTIONS, read_table

FILES = {
    "flavornet/molecules.csv": b"CID,IsomericSMILES,IUPACName,name\n1,OCC,ethanol,\n2,CCO,,alcohol\n3,CS,,thiol\n",
    "flavornet/stimuli.csv": b"Stimulus,CID\n1,1\n2,2\n3,3\n",
    "flavornet/behavior.csv": b"Stimulus,Descriptors\n3,cabbage\n1,wine\n2,wine;sharp\n",
    "gs_lf/labels.csv": b"x" * 300_000,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.asked.append(name)
        if self.server.busy:
            status, headers = self.server.busy.pop()
            self.send_response(status)
            for header in [*headers.items(), ("Content-Length", "0")]:
                self.send_header(*header)
            self.end_headers()
            return
        if name not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if name in self.server.cut_short else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A made-up registry whose every address is on this server, and an empty data folder."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut_short, server.folder = (
            dict(FILES),
            [],
            set(),
            tmp_path / "data",
        )
        server.busy = []
        address = f"http://127.0.0.1:{server.server_port}"
        registry = {
            name: sources.RemoteFile(
                name, len(content), hashlib.sha256(content).hexdigest(), f"{address}/{name}"
            )
            for name, content in FILES.items()
        }
        for module in (sources, sources):
            monkeypatch.setattr(module, "registry", lambda: registry)
        monkeypatch.setenv("OLFNB_DATA", str(server.folder))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def stored(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def status(name):
    return next(row["status"] for row in sources.listing() if row["name"] == name)


def test_fetch_downloads_once_with_a_progress_bar(server, capsys):
    assert sources.fetch() == list(FILES)
    assert stored(server.folder) == FILES and sources.is_fetched()
    output = capsys.readouterr()
    assert "Downloading: 100%" in output.err and not output.out
    assert sources.fetch() == [] and server.asked == list(FILES)
    assert not capsys.readouterr().err


def test_fetch_takes_names_and_refuses_unknown_ones_before_any_request(server):
    with pytest.raises(OlfnbError, match="choose from"):
        sources.fetch(["gs_lf", "flavournet"])
    assert not server.asked
    assert sources.fetch("GS-LF") == ["gs_lf/labels.csv"]
    assert (status("gs_lf"), status("flavornet")) == ("ready", "missing")
    sources.fetch(["flavornet/stimuli.csv"])
    assert status("flavornet") == "incomplete"


def test_a_loader_never_downloads(server):
    with pytest.raises(DataError, match="is missing: run `olfnb data fetch flavornet`"):
        odorants.load_flavornet()
    assert not server.asked and not server.folder.exists()


def test_a_damaged_file_is_refused_and_fetched_again(server):
    sources.fetch()
    path = sources.data_path("flavornet/behavior.csv")
    path.write_bytes(path.read_bytes().replace(b"wine", b"beer"))  # the same size
    os.utime(path, (1, 1))
    with pytest.raises(DataError, match=r"behavior\.csv is damaged.*olfnb data fetch flavornet"):
        odorants.load_flavornet()
    assert status("flavornet") == "damaged"
    assert sources.fetch() == ["flavornet/behavior.csv"] and stored(server.folder) == FILES


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda server: server.files.update({"gs_lf/labels.csv": b"<html>Sign in</html>"}), "wrong checksum"),
        (lambda server: server.files.pop("gs_lf/labels.csv"), "HTTP 404"),
        (lambda server: server.cut_short.add("gs_lf/labels.csv"), "the connection failed"),
    ],
)
def test_a_failed_download_leaves_nothing_and_the_next_goes_on(server, spoil, message):
    spoil(server)
    with pytest.raises(DataError, match=message) as caught:
        sources.fetch()
    assert "\n" not in str(caught.value) and "olfnb data fetch" in str(caught.value)
    assert set(stored(server.folder)) == set(FILES) - {"gs_lf/labels.csv"}
    server.files, server.cut_short = FILES, set()
    assert sources.fetch() == ["gs_lf/labels.csv"]


def test_a_busy_server_is_asked_again_after_ever_longer_waits(server, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    server.busy = [(429, {"Retry-After": "7"}), (429, {}), (503, {}), (429, {})]
    assert sources.fetch() == list(FILES) and stored(server.folder) == FILES and waits == [2, 4, 7]

    (server.folder / "gs_lf/labels.csv").unlink()
    server.busy = [(429, {})] * 6
    with pytest.raises(DataError, match="HTTP 429"):
        sources.fetch()
    assert not server.busy


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
def test_fetched_files_follow_the_umask(server):
    before = os.umask(0o002)
    try:
        sources.fetch()
    finally:
        os.umask(before)
    assert {(server.folder / name).stat().st_mode & 0o777 for name in FILES} == {0o664}


def test_a_folder_that_cannot_be_written_is_named(server):
    server.folder.write_text("a file, where the folder should be")
    with pytest.raises(DataError, match=r"cannot write .* set OLFNB_DATA"):
        sources.fetch()


def test_a_fetched_set_loads_with_its_ledger_and_credit(server):
    sources.fetch("flavornet")
    found = odorants.load_flavornet()
    assert found.values.T.to_dict("list") == {"CCO": [0, 1, 1], "CS": [1, 0, 0]}
    assert found.molecules.name.tolist() == ["ethanol", "thiol"]
    assert found.ledger[["row", "action"]].to_numpy().tolist() == [["2", "merged"]]
    assert "1 merged" in repr(found) and "Acree" in repr(found) and "Terms:" in repr(found)


def test_every_file_has_a_source_and_a_pinned_address():
    for name, file in sources.registry().items():
        assert sources.find_source(name.split("/")[0]).citation
        assert (
            file.url.startswith("https://") and len(file.url.split("/")[5]) == 40 and len(file.sha256) == 64
        )


def lost(found):
    return found.ledger.action.isin(["dropped", "merged"]).sum()


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "rows", "shape"),
    [
        ("flavornet", 716, (716, 195)),
        ("goodscents", 4626, (4556, 667)),
        ("arctander", 3102, (2750, 76)),
        ("dravnieks", 160, (138, 146)),
        ("vosshall", 910, (476, 21)),
        ("gs_lf", 4983, (4983, 138)),
    ],
)
def test_every_row_of_single_molecules_is_accounted_for(name, rows, shape):
    found = getattr(odorants, f"load_{name}")()
    assert found.values.shape == shape and found.rows_read == rows == len(found.values) + lost(found)
    assert found.values.index.is_unique and found.values.index.equals(found.molecules.index)
    assert found.values.notna().all(axis=None) and found.source.name == name
    for smiles, group in found.molecules.group[::25].items():
        assert canonical(smiles) == smiles and flat(smiles) == group


@pytest.mark.data
def test_corrected_structures_replace_the_wrong_ones():
    goodscents, arctander = odorants.load_goodscents(), odorants.load_arctander()
    assert flat("CC(CC=O)c1ccc(C(C)(C)C)cc1") not in set(goodscents.molecules.group)
    groups = {*goodscents.molecules.group, *arctander.molecules.group}
    assert {flat(smiles) for _, smiles in CORRECTIONS.values()} <= groups
    assert (
        goodscents.ledger.action.eq("corrected").sum() + arctander.ledger.action.eq("corrected").sum() == 14
    )


@pytest.mark.data
def test_vosshall_follows_the_challenge():
    found = odorants.load_vosshall()
    by_cid = found.values.set_axis(found.molecules.cid)
    gold = read_table("dream_2015/LBs2.txt").pivot(index="#oID", columns="descriptor", values="value")
    assert np.allclose(by_cid.intensity[gold.index], gold["INTENSITY/STRENGTH"])
    assert np.allclose(by_cid.pleasantness[gold.index], gold["VALENCE/PLEASANTNESS"])
    test = (
        read_table("dream_2015/TestSet.txt")
        .groupby("Compound Identifier")[["INTENSITY/STRENGTH", "SWEET"]]
        .mean()
    )
    assert np.allclose(by_cid.loc[test.index, ["intensity", "sweet"]], test)
    acetates = found.molecules.set_index("cid").loc[[1549026, 1549025]]  # geranyl and neryl
    assert acetates.split.tolist() == ["train", "test"] and acetates.group.nunique() == 1


@pytest.mark.data
def test_dilutions_agree_with_the_training_file():
    table = load_vosshall_dilutions().query("split == 'train'").set_index(["cid", "level"])
    rows = read_table("dream_2015/TrainSet.txt").drop_duplicates(["Compound Identifier", "Intensity"])
    written = 1 / rows.Dilution.str.strip().str[2:].str.replace(",", "").astype(float)
    keys = list(zip(rows["Compound Identifier"], rows.Intensity.str.strip(), strict=True))
    assert np.allclose(table.dilution[keys], written, atol=0) and table[PERCEPTS].notna().all(axis=None)


@pytest.mark.data
def test_the_primary_studies_agree_with_pommix():
    studies = [mixtures.load_bushdid(), mixtures.load_snitz(), mixtures.load_ravia()]
    assert [(len(study.pairs), study.rows_read - lost(study)) for study in studies] == [
        (260,) * 2,
        (360,) * 2,
        (335,) * 2,
    ]

    group = functools.cache(flat)  # POMMix gives Bushdid's bornyl acetate a stereochemistry

    def keys(pairs):
        return {
            (
                p.experiment,
                p.task,
                frozenset(frozenset(map(group, side)) for side in (p.a, p.b)),
                round(p.value, 6),
            )
            for p in pairs.itertuples()
        }

    primary = keys(pd.concat([study.pairs for study in studies]))
    assert keys(mixtures.load_pommix().pairs) <= primary


@pytest.mark.data
@pytest.mark.parametrize("scheme", ["random_cv", "lso_molecules"])
def test_pommix_predictions_line_up_with_its_pairs(scheme):
    values = mixtures.load_pommix().pairs.value
    for number, fold in enumerate(mixtures.load_pommix_folds(scheme)):
        published = read_table(f"pommix/{scheme}{number}_predictions.csv")
        assert np.allclose(values[fold.test], published.Ground_Truth) and len(fold.predicted) == len(
            fold.test
        )
        assert not set(fold.test) & {*fold.train, *fold.validation}


@pytest.mark.data
def test_ravia_has_intensities_and_angles():
    ravia = mixtures.load_ravia()
    second = ravia.pairs.query("experiment == 'Ravia 2'")
    assert set().union(*second.a, *second.b) <= set(ravia.molecules.query("experiment == 'Ravia 2'").smiles)
    for _, pairs in ravia.pairs.dropna(subset="angle").groupby("experiment"):
        assert pairs.angle.corr(pairs.value, method="spearman") > 0.25
    sixth = ravia.molecules.query("experiment == 'Ravia 6'")
    assert sixth.groupby("dilution").intensity.mean()[[0.001, 0.01, 0.1]].is_monotonic_increasing
