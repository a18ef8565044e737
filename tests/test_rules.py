"""Single rules of the mixture model and the search, each of which a wrong line could break unnoticed."""

import pandas as pd
import pytest

from olfnb import MixtureModel, compare, find_metamers, predict, read_formula, resolve
from olfnb.mixtures.stock import objections

MODEL = MixtureModel.bundled()


def test_the_check_sees_structure_where_the_model_sees_smell():
    # The other musks smell like muscone, but its fragments are those of the open-chain ketones.
    ketones = [f"CC(=O){'C' * size}" for size in range(5, 11)] + [
        "cyclohexanone",
        "cyclopentanone",
        "menthone",
    ]
    found = find_metamers(["muscone"], ["Galaxolide", *ketones], n_candidates=10)
    musk = found[found["added"].str[0] == "Galaxolide"].iloc[0]
    assert (
        musk["discriminability"] == found["discriminability"].min() and musk["check"] > found["check"].min()
    )


def test_an_unknown_that_differs_may_also_have_no_smell():
    rose = {"phenethyl alcohol": 50, "citronellol": 30}
    result = compare(rose | {"DPG": 400}, rose | {"House base 7": 400}, skip_unknown=True)
    assert result.discriminability > 0.6 and result.interval[0] == 1 / 3


def test_a_candidate_that_cannot_be_strong_enough_scores_as_fainter():
    dilute, neat = (
        find_metamers({"hexanal": 1}, [name], after=0).iloc[0] for name in ("heptanal 0.001%", "heptanal")
    )
    assert (
        sum(dilute["mixture"].values()) == pytest.approx(1)
        and dilute["discriminability"] > neat["discriminability"] + 0.1
    )


def test_two_strengths_that_no_one_smells_are_alike():
    assert compare({"linalool": "1e-12%"}, {"linalool": "1e-14%"}).discriminability < 0.34


def test_a_replacement_must_reach_the_strength_of_what_it_replaces():
    found = find_metamers({"linalool": 90, "hexanal": 10}, ["Hedione", "heptanal"], replace="hexanal")
    assert found["added"].tolist() == [["heptanal"]]


def test_what_is_too_faint_even_when_neat_is_not_offered():
    molecules = [resolve("WS-5"), resolve("hexanal")]
    assert (predict(molecules)["p_odorless"] < 0.5).all()
    assert objections(molecules, MODEL) == ["having little or no smell", ""]


def test_a_list_has_one_place_for_each_molecule_however_often_it_is_named():
    weights = predict(read_formula(["geraniol", "nerol", "indole", "106-24-1"])).components.set_index("name")[
        "weight"
    ]
    assert weights.to_dict() == pytest.approx(dict.fromkeys(["geraniol", "nerol", "indole"], 1 / 3))


def test_a_blend_that_is_mostly_unknown_gets_no_row():
    own = {
        "Thin": {"linalool": 1, "citral": 1, "House base 7": 2},
        "Thick": {"linalool": 4, "citral": 4, "House base 7": 2},
    }
    table = predict(["Thin", "Thick"], materials=own)
    assert table["status"].tolist() == ["error", "ok"] and table["note"].str.contains("House base 7").all()


def test_a_naturals_name_outranks_the_cas_number_of_its_plant():
    sheet = pd.DataFrame({"Material": ["Lavender absolute", "Lot 7"], "CAS": "8000-28-0", "g": 1})
    assert [found.name for found in read_formula(sheet).materials] == ["lavender absolute", "lavender oil"]
