"""Pages are complete, self-contained, and keep the user's text as text."""

from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import olfnb
from olfnb.api.similarity import Scores
from olfnb.report import pages

EXAMPLES = Path(__file__).parents[1] / "examples"
NAME = "<u>x</u> & $\\y$ 香"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links = "", [], []
        self.feed(path.read_text(encoding="utf-8").split("<body>")[1])
        assert all(link.startswith("data:image/") for link in self.links)
        assert not {"u", "script", "link"} & set(self.tags)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(tmp_path):
    def write(result):
        result.write(tmp_path / "page.html")
        return Page(tmp_path / "page.html")

    return write


def test_predictions_list_every_row(page, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_DRAWINGS", 2)
    table = pd.DataFrame(
        {
            "name": [NAME, "Aldehyde C-14", "indole", "Hedion"],
            "smiles": ["CCCCCC=O", "", "", ""],
            "<u>lot": ["007", "", "<u>9", ""],
        }
    )
    found = page(olfnb.predict(table))
    assert found.tags.count("section") == 2 and found.tags.count("picture") == 1
    for text in (NAME, "Aldehyde C-14", "peach", "indole", "007", "<u>9", "did you mean 'Hedione'"):
        assert text in found.text


def test_a_page_of_failures_and_a_page_too_long(page, monkeypatch, tmp_path):
    failed = olfnb.predict(["no such thing"])
    assert "1 row could not be read" in page(failed).text
    monkeypatch.setattr(pages, "MAX_PAGE_ROWS", 1)
    with pytest.raises(olfnb.OlfnbError, match="at most"):
        pd.concat([failed, failed]).write(tmp_path / "long.html")
    assert not (tmp_path / "long.html").exists()


def test_a_comparison_names_notes_and_materials(page):
    result = olfnb.compare(EXAMPLES / "rose_a.csv", EXAMPLES / "rose_b.csv")
    text = page(result).text
    assert f"{result.discriminability:.0%}" in text and "more in rose_b: eugenol" in text
    assert "0.1%" in text and "solvent" in text


def test_equal_lists_differ_in_nothing(page):
    mixture = pd.DataFrame({"name": [NAME, "indole"], "smiles": ["CCCCCC=O", ""]})
    text = page(olfnb.compare(mixture, mixture)).text
    assert "No note differs" in text and "equally strong" in text and NAME in text


def test_a_formula_shows_its_materials(page):
    formula = olfnb.read_formula({NAME: 30, "Hedione": 70}, {NAME: {"limonene": "60%", "citral": "30%"}})
    text = page(olfnb.predict(formula)).text
    assert NAME in text and "unidentified" in text


@pytest.mark.parametrize("target", [EXAMPLES / "muguet.csv", ["Lilial", "Hedione", "indole"]])
def test_metamers_list_what_they_share_once(page, target):
    result = olfnb.find_metamers(
        target, ["Florol", "Bourgeonal", "Helional"], replace="Lilial", n_candidates=2
    )
    text = page(result).text
    assert all(added[0] in text for added in result["added"])
    assert text.count("Hedione") == 2  # among the candidates, and in the target


def test_alignments(page):
    library = pd.DataFrame({"name": [NAME, "broken"], "smiles": ["CCCCCC=O", "C1CC"]})
    matches = olfnb.best_matches("octanal", library, n_jobs=1)
    text = page(matches).text
    assert NAME in text and "C1CC" in text
    pair = next(matches.alignments())
    assert f"{pair.similarity:.2f}" in page(pair).text
    rows, columns = (list(map(olfnb.Material, names)) for names in ([NAME, "b"], ["c", "d"]))
    assert f"{NAME}d0.500" in page(Scores(np.array([[0.25, 0.5], [np.nan, np.nan]]), rows, columns)).text


def test_a_space(page):
    words = pd.read_csv(EXAMPLES / "words.csv")
    words.loc[0, "name"] = NAME
    text = page(olfnb.odor_map(words)).text
    assert NAME in text and all(name in text for name in words["name"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: olfnb.predict(["vanillin", "indole"]),
        lambda: olfnb.predict({"vanillin": 1, "Rose otto": 2}),
        lambda: olfnb.compare(["vanillin"], ["Rose otto", "indole"]),
        lambda: olfnb.find_metamers(["vanillin"], ["guaiacol", "eugenol"]),
        lambda: olfnb.align("vanillin", "eugenol"),
        lambda: olfnb.best_matches("vanillin", ["eugenol", "indole"], n_jobs=1),
        lambda: olfnb.odor_map(EXAMPLES / "words.csv"),
    ],
)
def test_every_result_has_the_same_face(make, tmp_path):
    result = make()
    assert "\n" not in result.summary and all(isinstance(note, str) for note in result.notes)
    assert repr(result) and result._repr_html_()
    for ending in (".csv", ".xlsx", ".json", ".png", ".svg"):
        result.write(tmp_path / f"out{ending}")
    assert list(pd.read_excel(tmp_path / "out.xlsx", sheet_name=None)) == list(result.tables())
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(next(iter(result.tables().values())))
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
