"""Every `sh` and `python` block of the manual runs, offline and without the data sets."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def page_name(value):
    return getattr(value, "name", value)


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=page_name,
)
def test_examples_run(page, language, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = "\n".join(blocks(page, language))
    # `make` and `pip install` build the environment that this test runs in; .ci/run does both for real.
    script = re.sub(r"^make ", f"make --dry-run -C '{ROOT}' ", script, flags=re.M)
    script = re.sub(r"^(pip install|source) .*", "", script, flags=re.M)
    environment = {name: value for name, value in os.environ.items() if name != "OLFNB_DATA"}
    environment["OLFNB_CACHE"] = str(tmp_path / "cache")
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c"] if language == "sh" else [sys.executable, "-c"]
    done = subprocess.run([*command, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "figures/README.md"], ids=page_name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]
