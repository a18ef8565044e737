"""`ShapeLibrary`: its file, its place among other inputs, and `olfnb align --save`."""

import json
import pickle
import subprocess
import sys
import tracemalloc
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from test_alignment import posed
from test_alignment_jobs import IMPOSSIBLE, KILLED_RUN, MANY, count_calls, run  # noqa: F401

from olfnb import (
    AlignmentSpace,
    MoleculeError,
    OlfnbError,
    ShapeLibrary,
    align,
    best_matches,
    similarity_matrix,
)
from olfnb.alignment import archive
from olfnb.alignment.batches import build_structures
from olfnb.alignment.structures import ShapeOptions
from olfnb.chem.conformers import positions
from olfnb.core.store import save_arrays

STOCK = ["eugenol", IMPOSSIBLE, "ethyl vanillin", "decanal", "CC(C)C1CCC(C)CC1O", "no such thing", "eugenol"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(archive, "BLOCK", 4)


@pytest.fixture
def saved(tmp_path):
    ShapeLibrary(STOCK, out=tmp_path / "stock.npz")
    return tmp_path / "stock.npz"


@pytest.mark.parametrize(
    "options", [{}, {"score": "shape", "seed": 3}, {"score": "balanced", "n_conformers": 3}]
)
def test_a_library_gives_what_its_molecules_give(tmp_path, options):
    molecules = [*STOCK, Chem.RemoveHs(posed("CCCCCC=O", 4))]
    library = ShapeLibrary(molecules, **options)
    library.save(tmp_path / "a.npz")
    ShapeLibrary(molecules, out=tmp_path / "b.npz", **options)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    loaded = ShapeLibrary.load(tmp_path / "a.npz")
    assert len(loaded) == 8 and loaded.options == library.options and loaded.table.equals(library.table)

    with pytest.warns(UserWarning, match="molecule 2 .*impossible.*molecule 6"):
        matrix = similarity_matrix(molecules, **options)
    for source in (
        library,
        loaded,
        str(tmp_path / "a.npz"),
        pickle.loads(pickle.dumps(loaded)),
        list(loaded),
    ):
        with pytest.warns(UserWarning, match="molecule 2 .*impossible.*molecule 6"):
            assert np.array_equal(similarity_matrix(source, **options), matrix, equal_nan=True)
    for top in (None, 2):
        expected, found = (best_matches("vanillin", side, top=top, **options) for side in (molecules, loaded))
        pd.testing.assert_frame_equal(found.table, expected.table)
        assert found.summary == expected.summary
        assert list(map(Chem.MolToMolBlock, found.poses())) == list(map(Chem.MolToMolBlock, expected.poses()))


def test_a_space_and_a_pair_take_a_library():
    good = MANY[1:14]
    assert np.array_equal(
        AlignmentSpace(3).fit(ShapeLibrary(good)).embedding_, AlignmentSpace(3).fit(good).embedding_
    )
    assert align(ShapeLibrary(["vanillin"]), "eugenol").summary == align("vanillin", "eugenol").summary
    with pytest.raises(OlfnbError, match="exactly one"):
        align(ShapeLibrary(good), "eugenol")
    with pytest.raises(MoleculeError, match="impossible"):
        align(ShapeLibrary([IMPOSSIBLE]), "eugenol")


def test_an_empty_library_and_one_of_failures(tmp_path):
    assert best_matches("vanillin", ShapeLibrary([], out=tmp_path / "none.npz")).table.empty
    assert similarity_matrix(["vanillin"], tmp_path / "none.npz").shape == (1, 0)
    found = best_matches("vanillin", ShapeLibrary(["no such thing"] * 5))
    assert found.table["status"].tolist() == ["error"] * 5 and not list(found.poses())


def test_a_build_in_which_all_fail_spares_the_old_library(saved):
    before = saved.read_bytes()
    with pytest.raises(MoleculeError, match=r"was not written.*not a known name"):
        ShapeLibrary(["no such thing"] * 5, out=saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_parts_of_a_library_keep_their_coordinates_so_that_it_cross_validates():
    mols = [align(smiles, smiles, seed=7).poses[0] for smiles in MANY[20:32]]
    library, model = ShapeLibrary(mols), make_pipeline(AlignmentSpace(2), Ridge())
    assert np.array_equal(
        similarity_matrix(library[3:9:2], [library[-1]]), similarity_matrix(mols[3:9:2], mols[-1:])
    )
    assert np.array_equal(*(cross_val_predict(model, X, np.arange(12), cv=3) for X in (library, mols)))


def test_the_users_columns_are_kept():
    stock = pd.DataFrame(
        {"Name": ["decanal", "eugenol"], "Price": [2.5, None], "Bought": [date(2020, 1, 2), None]}
    )
    table = best_matches("vanillin", ShapeLibrary(stock.assign(note=["=1+1", "µ"]))).table
    assert table["note (yours)"].tolist() == ["µ", "=1+1"]
    assert table.loc[1, ["Price", "Bought"]].tolist() == [2.5, "2020-01-02"]


@pytest.mark.parametrize("option", [{"score": "balanced"}, {"n_conformers": 2}, {"seed": 1}])
def test_other_options_are_refused(saved, option):
    for call in (
        lambda: best_matches("vanillin", saved, **option),
        lambda: similarity_matrix(saved, **option),
    ):
        with pytest.raises(
            OlfnbError, match=rf"stock.npz was built with other options; give `{next(iter(option))}="
        ):
            call()
    with pytest.raises(OlfnbError, match="give `score='percept'`"):
        AlignmentSpace(similarity="shape").fit(saved)


def test_a_file_of_version_1_opens():
    library = ShapeLibrary.load(Path(__file__).with_name("shapes_v1.npz"))
    assert library.options == {"score": "balanced", "charges": "gasteiger", "n_conformers": 2, "seed": 5}
    assert library.table[["name", "status", "Shelf"]].to_numpy().tolist() == [
        ["vanillin", "ok", "A"],
        ["", "error", "B"],
        ["hexanethiol", "ok", 3],
    ]
    query = next(iter(library))
    found = best_matches(query, library, **library.options)
    # The stored clouds must score as the stored coordinates do when they are packed today.
    assert found.table["similarity"][:2].tolist() == pytest.approx(
        [hit.similarity for hit in found.alignments()], abs=1e-4
    )
    assert found.table["similarity"][0] == pytest.approx(1, abs=1e-4)


def rewritten(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    change(arrays)
    np.savez(path, **arrays)


def test_a_newer_file_and_other_files_are_refused(saved, tmp_path):
    rewritten(
        saved,
        lambda arrays: arrays.update(
            __meta__=json.dumps(json.loads(str(arrays["__meta__"])) | {"version": 2})
        ),
    )
    save_arrays(tmp_path / "space.npz", {}, kind="space")
    np.savez(tmp_path / "plain.npz", x=[1])
    for name, cause in [
        ("stock", "version 2; upgrade"),
        ("space", "is a space file"),
        ("plain", "not a shape library"),
    ]:
        with pytest.raises(OlfnbError, match=cause):
            ShapeLibrary.load(tmp_path / f"{name}.npz")


def test_a_damaged_file_never_gives_other_results(saved):
    def results():
        found = best_matches("vanillin", saved)
        return found.table.to_csv(), [positions(mol).tolist() for mol in found.poses()]

    whole, expected, refused = saved.read_bytes(), results(), 0
    for place in range(0, len(whole), 97):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]):
            saved.write_bytes(content)
            try:
                assert results() == expected
            except OlfnbError as error:
                refused += str(error) == f"{saved} is not a shape library file, or is damaged"
    assert refused > 1.8 * len(whole) / 97


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [("0/data", 0, 900), ("0/data", 9, np.nan), ("0/bounds", 1, 10**9), ("counts", 0, 9)],
)
def test_sizes_that_disagree_never_reach_the_kernel(saved, name, place, value):
    rewritten(saved, lambda arrays: arrays[name].put(place, value))
    with pytest.raises(OlfnbError, match="damaged"):
        best_matches("vanillin", saved)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot replace a file that is open")
def test_matches_outlive_their_file(saved):
    found = best_matches("vanillin", saved, top=1)
    ShapeLibrary(["octanal"], out=saved)
    assert next(found.alignments()).names[1] == "ethyl vanillin"


def test_a_search_holds_only_a_few_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "BLOCK", 256)
    built, path = (
        list(build_structures(["decanal", "muscone"], ShapeOptions(), named=True)),
        tmp_path / "big.npz",
    )
    archive.write_arrays(path, archive.to_arrays(built * 15_000, ShapeOptions()))
    best_matches("vanillin", ["decanal"])
    tracemalloc.start()
    found, peak = best_matches("muscone", path, top=2, n_jobs=1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.table["similarity"].tolist() == [1, 1] and peak < path.stat().st_size / 2


@pytest.mark.parametrize("edited", [False, True])
def test_a_killed_build_resumes_unless_its_file_has_changed(tmp_path, monkeypatch, edited):
    source, out = tmp_path / "many.smi", tmp_path / "many.npz"
    source.write_text("\n".join(MANY))
    script = KILLED_RUN.format(victim="structures.ShapeOptions, 'attempt', 60").rsplit(
        "similarity_matrix(", 1
    )[0]
    script += "import olfnb; olfnb.ShapeLibrary(sys.argv[2], out=sys.argv[1], n_jobs=1)"
    assert subprocess.run([sys.executable, "-c", script, out, source]).returncode and not out.exists()
    if edited:
        source.write_text("\n".join([*MANY[:5], "CCCCCCCCCO", *MANY[6:]]))
    built = count_calls(monkeypatch, ShapeOptions, "attempt")
    library = ShapeLibrary(source, out=out, n_jobs=1)
    assert len(built) == (100 if edited else 52) and sorted(tmp_path.iterdir()) == [out, source]
    assert library.table.equals(ShapeLibrary(source).table)


def test_the_command_takes_a_library_wherever_it_takes_a_file(run):  # noqa: F811
    status, out, err = run("stock.csv", "--save", "stock.npz")
    assert status == 0 and not out and "impossible" in err and "shapes of 3 molecules" in err
    assert run("stock.csv", "--save", "stock.npz", "--strict")[0] == 1
    for arguments, output in [
        (["vanillin", "stock.{}"], "x.csv"),
        (["stock.{}", "vanillin", "--top", "2"], "x.sdf"),
        (["vanillin", "stock.{}"], "x.html"),
        (["vanillin", "stock.{}"], "x.npy"),
        (["stock.{}"], "x.csv"),
        (["stock.csv", "stock.{}"], "x.json"),
    ]:
        results = []
        for ending in ("csv", "npz"):
            printed = run(*(word.format(ending) for word in arguments), "-o", output)
            results.append((printed, Path(output).read_bytes()))
        assert results[0] == results[1] and printed[0] == 0
    assert run("stock.npz") == run("stock.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["vanillin", "two.npz"],
            "two.npz was built with other options; give --score shape and --conformers 2,",
        ),
        (["vanillin", "absent.npz"], "absent.npz: No such file"),
        (["stock.csv", "--save", "stock.sdf"], "must end in .npz"),
        (["stock.csv", "--save", "x.npz", "-o", "x.csv"], "--output has no effect"),
        (["stock.csv", "--save", "x.npz", "--method", "anneal"], "--method has no effect"),
        (["vanillin", "stock.csv", "--save", "x.npz"], "either one file or molecules"),
        (["two.npz", "--save", "two.npz"], "is an input"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, cause):  # noqa: F811
    assert run("eugenol", "decanal", "--save", "two.npz", "--score", "shape", "--conformers", "2")[0] == 0
    status, out, err = run(*arguments)
    assert status == 1 and not out and cause in err and len(err.splitlines()) == 1
