"""The rules that hold the project together."""

import ast
import graphlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import olfnb

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "olfnb"
# A part may import from its own row, without a cycle, and from the rows after it.
ROWS = [
    {"cli", "study"},
    {"api"},
    {"plots", "report"},
    {"mixtures"},
    {"percepts"},
    {"space", "alignment"},
    {"data", "files"},
    {"chem"},
    {"core"},
]


def exported(package):
    return {
        str(path.relative_to(package)): path.read_text(encoding="utf-8")
        for path in package.rglob("*.py")
        if path.name != "__init__.py"
    }


def import_graph():
    modules = {
        path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
        for path in PACKAGE.rglob("*.py")
        if not path.name.startswith("_")
    }
    graph = {module: set() for module in modules}
    for module, tree in modules.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                parts = tuple(node.module.split(".")) if node.module else ()
                if node.level or parts[0] == "olfnb":
                    base = module[: -node.level] + parts if node.level else parts[1:]
                    graph[module] |= {base, *((*base, name.name) for name in node.names)} & modules.keys()
    return graph


def test_the_package_is_what_the_notebooks_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)
    fresh, ours = exported(tmp_path / "olfnb"), exported(PACKAGE)
    stale = sorted(name for name in fresh.keys() | ours.keys() if fresh.get(name) != ours.get(name))
    assert not stale, "run nbdev-export, and delete modules whose notebook is gone"


def test_imports_run_one_way():
    row = {part: number for number, parts in enumerate(ROWS) for part in parts}
    graph = import_graph()
    assert ("core", "errors") in graph["core", "store"]
    assert not [(a, b) for a, imported in graph.items() for b in imported if row[b[0]] < row[a[0]]]
    graphlib.TopologicalSorter(graph).prepare()  # raises on a cycle


@pytest.mark.parametrize("code", ["import olfnb", "import olfnb; olfnb.predict(['vanillin'])"])
def test_heavy_libraries_load_only_when_needed(code):
    check = f"{code}; import sys; print(sorted({{'numba', 'matplotlib', 'mordred'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"


@pytest.mark.parametrize("name", olfnb.__all__)
def test_public_names_exist_and_are_documented(name):
    assert getattr(olfnb, name).__doc__


def test_each_figure_belongs_to_exactly_one_chapter():
    records = [json.loads(path.read_text(encoding="utf-8")) for path in ROOT.glob("nbs/paper/results/*.json")]
    drawn = [
        f"{figure['file']}.{kind}" for r in records for figure in r["figures"] for kind in ("pdf", "png")
    ]
    assert sorted([*drawn, "README.md"]) == sorted(path.name for path in (ROOT / "figures").iterdir())


def test_notebooks_store_no_errors_warnings_or_local_paths():
    for path in ROOT.glob("nbs/**/*.ipynb"):
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            for output in cell.get("outputs", []):
                text = "".join(output.get("text", output.get("data", {}).get("text/plain", "")))
                assert output["output_type"] != "error", path
                assert not re.search(r"Warning:|(?<![\w.])/(home|Users|root|tmp|work)/", text), path


def test_the_weights_stay_small():
    assert 0 < sum(path.stat().st_size for path in PACKAGE.glob("assets/*.npz")) <= 15e6


def test_each_claim_links_to_a_heading_of_its_chapter():
    for path in ROOT.glob("nbs/paper/results/*.json"):
        cells = json.loads((ROOT / f"nbs/paper/{path.stem}.ipynb").read_text(encoding="utf-8"))["cells"]
        prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
        sections = {claim["section"] for claim in json.loads(path.read_text(encoding="utf-8"))["claims"]}
        assert sections <= set(re.findall(r"^#+ (.*)", prose, re.M))
