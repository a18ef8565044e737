"""The rules that hold the project together."""

import ast
import doctest
import graphlib
import importlib
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from nbdev.showdoc import show_doc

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
    {"materials"},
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


NEED_DOWNLOADS = {"nearest_odorants", "translate_ratings"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.data] if name in NEED_DOWNLOADS else [])
        for name in olfnb.__all__
    ],
)
def test_a_public_name_says_what_it_takes_and_its_example_runs(name):
    public = getattr(olfnb, name)
    text = inspect.getdoc(public)
    sections = (
        ["Parameters", "Examples"] if inspect.isclass(public) else ["Parameters", "Returns", "Examples"]
    )
    assert all(f"{section}\n---" in text for section in sections)
    if not (inspect.isclass(public) and issubclass(public, Exception | dict)):
        described = re.findall(r"\w+", " ".join(re.findall(r"^([\w, ]+) : ", text, re.M)))
        assert set(inspect.signature(public).parameters) <= set(described)
    example = doctest.DocTestParser().get_doctest(text, {"olfnb": olfnb}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_no_two_classes_share_a_name():
    classes = re.findall(r"^class ([A-Z]\w*)", "".join(exported(PACKAGE).values()), re.M)
    assert len(classes) > 50 and not [name for name, count in Counter(classes).items() if count > 1]


def test_only_the_command_line_names_flags():
    sources = {name: text for name, text in exported(PACKAGE).items() if not name.startswith("cli")}
    assert not [name for name, text in sources.items() if re.search(r"[ (]--[a-z]{3}", text)]


CACHED_MODULE = """
import numpy as np
from olfnb.core.cache import cached

ARRAY, SET = np.array([1]), {10}

class Holder:
    value = 100

@cached
def total():
    print("computed")
    return int(ARRAY[0]) + max(SET) + Holder.value
"""


def test_the_cache_notices_any_edit_to_the_module(tmp_path):
    shutil.copytree(PACKAGE / "core", tmp_path / "olfnb/core", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "olfnb/assets").mkdir()
    (tmp_path / "olfnb/__init__.py").touch()

    def run(source):
        (tmp_path / "olfnb/core/toy.py").write_text(source)
        command = [sys.executable, "-B", "-c", "from olfnb.core.toy import total; print(total())"]
        environment = os.environ | {"OLFNB_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run(CACHED_MODULE), run(CACHED_MODULE)] == [["computed", "111"], ["111"]]
    for old, new, expected in [("[1]", "[2]", "112"), ("{10}", "{20}", "121"), ("100", "200", "211")]:
        assert run(CACHED_MODULE.replace(old, new)) == ["computed", expected]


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


def test_the_site_can_render_every_definition():
    modules = [importlib.import_module(".".join(["olfnb", *parts])) for parts in import_graph()]
    named = [getattr(module, name) for module in modules for name in module.__all__]
    definitions = [thing for thing in named if inspect.isclass(thing) or inspect.isfunction(thing)]
    assert len(definitions) > 500
    for thing in definitions:
        assert thing.__name__ in show_doc(thing)._repr_markdown_()


CHAPTERS = sorted(ROOT.glob("nbs/paper/*.ipynb"))


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_keeps_its_checks_folded_at_its_end(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells]
    last_heading = max(number for number, text in enumerate(sources) if re.search(r"^## ", text, re.M))
    for number, (cell, text) in enumerate(zip(cells, sources, strict=True)):
        assert "#| export" not in text
        if re.search(r"chapter\.(quote|expect)\(", text):
            assert number > last_heading and "#| hide" in text
            assert cell["metadata"] == {"jupyter": {"source_hidden": True}}
