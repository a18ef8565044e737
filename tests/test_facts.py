"""Thresholds, volatility, hours and impact: their data, their model and its scores."""

import numpy as np
import pandas as pd
import pytest

from olfnb.api.resolve import resolve
from olfnb.chem.molecules import canonical, flat
from olfnb.core.stats import pearson
from olfnb.core.store import asset, load_scores
from olfnb.data.intensity import (
    load_goodscents_dilutions,
    load_goodscents_hours,
    load_ma,
    load_mayhew,
    load_wakayama,
)
from olfnb.data.thresholds import LABORATORIES, load_abraham, load_freesolv, load_hou
from olfnb.materials.facts import FACTS, library_facts
from olfnb.mixtures.intensity import predict_curves
from olfnb.percepts.fact_model import AIR, HOURS, PRESSURE, WATER, WEIGHTS_FILE, predict_facts
from olfnb.percepts.facts import LIBRARY_SPREADS, general_facts
from olfnb.percepts.features import featurize
from olfnb.study.fact_evidence import gather_evidence, library_table
from olfnb.study.fact_fit import fit_facts
from olfnb.study.refit_intensity import hit_rate, ma_dominance

FAT = "OC(=O)" + "C" * 17
NO_SMELL = {
    "glucose": "OCC1OC(O)C(O)C(O)C1O",
    "sucrose": "OCC1OC(OC2(CO)OC(CO)C(O)C2O)C(O)C(O)C1O",
    "tristearin": f"C({FAT})(C{FAT})C{FAT}",
    "citric acid": "OC(=O)CC(O)(CC(=O)O)C(=O)O",
    "caffeine": "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "wax": "C" * 60,
    "salt": "[Na+].[Cl-]",
    "sodium benzoate": "[Na+].[O-]C(=O)c1ccccc1",
    "water": "O",
    "carbon dioxide": "O=C=O",
}


@pytest.mark.parametrize("medium", ["solvent", "water"])
@pytest.mark.parametrize("name", NO_SMELL)
def test_what_is_odorless_or_involatile_has_no_smell(name, medium):
    assert predict_curves([NO_SMELL[name]], medium).activity([1.0]) < 1


def test_nothing_that_the_library_finds_strong_is_silenced():
    strong = library_table().query("impact > -1").index
    assert len(strong) > 1000 and predict_facts(strong)[0][:, WATER].max() < 7


def test_small_gases_get_sensible_facts():
    (sulfane, ammonia), _ = predict_facts(["S", "N"])
    assert sulfane[AIR] < 1 < 2 < ammonia[AIR] < 5
    assert min(sulfane[PRESSURE], ammonia[PRESSURE]) > 3 and max(sulfane[HOURS], ammonia[HOURS]) < 0


def test_a_longer_chain_evaporates_more_slowly():
    logs, _ = predict_facts(["CC(C)CC(=O)OC(C)" + "C" * length for length in (2, 5, 8)])
    assert (np.diff(logs[:, PRESSURE]) < -0.8).all() and (np.diff(logs[:, HOURS]) > 0).all()


def test_errors_are_wider_outside_the_domain():
    logs, spreads = predict_facts(["CCCCC(=O)OCCC", "C[Se]C", "C[Si](C)(C)O[Si](C)(C)C", "[He]", "C" * 200])
    assert np.isfinite(logs).all() and (spreads < 5).all() and (spreads[1:] > 1.15 * spreads[0]).all()


def test_features_at_hand_and_the_batch_change_nothing():
    smiles = [canonical("C" * (1 + i % 12) + end) for i, end in enumerate(["O", "S", "N", "C=O", "Cl"] * 60)]
    together = general_facts(smiles, featurize(smiles))
    for row in (0, 299):
        assert np.allclose(general_facts([smiles[row]]).logs, together.logs[row], atol=1e-4)
    assert general_facts([]).logs.shape == (0, len(FACTS))


def test_the_library_comes_before_a_prediction():
    linalool = resolve("linalool").smiles
    facts = general_facts([linalool, canonical("CCC(C)CC(S)CC")])
    assert np.allclose(10 ** facts.logs[0], [library_facts(linalool)[fact] for fact in FACTS])
    assert facts.sources.tolist() == [["library"] * 5, ["predicted"] * 5]
    assert np.allclose(facts.spreads[0], LIBRARY_SPREADS)


def test_predictions_are_on_the_scale_of_the_library():
    library = library_table()[list(FACTS)].iloc[::4]
    assert ((library - predict_facts(library.index)[0]).median().abs() < 0.2).all()


def test_the_weights_are_small_and_their_intervals_hold():
    assert asset(WEIGHTS_FILE).stat().st_size < 3e6
    scores = load_scores("intensity_scores.json")
    for split in ("random", "cluster"):
        assert all(0.87 < scores[split][fact]["intervals"]["all"]["coverage"][0] < 0.93 for fact in FACTS)


@pytest.mark.data
@pytest.mark.parametrize(
    "load",
    [
        load_wakayama,
        load_mayhew,
        load_goodscents_dilutions,
        load_goodscents_hours,
        load_ma,
        load_hou,
        load_abraham,
        load_freesolv,
    ],
)
def test_loaders_account_for_every_row(load):
    loaded = load()
    kept = len(loaded.pairs if load is load_ma else loaded.values)
    assert kept + loaded.ledger["action"].isin(["dropped", "merged"]).sum() == loaded.rows_read


@pytest.mark.data
def test_thresholds_come_in_the_units_of_the_library():
    library, abraham = library_table(), load_abraham().values
    assert np.allclose(abraham[list(LABORATORIES)].sum(axis=1), 1, atol=1e-5)
    measured = {"threshold_water": load_hou().values, "threshold_air": abraham.query("Nagata == 1")}
    for fact, values in measured.items():
        assert abs((values["log_threshold"] - library[fact]).median()) < 0.3


@pytest.mark.data
def test_abraham_has_helional_and_no_barbiturate():
    assert flat(resolve("Helional").smiles) in set(load_abraham().molecules["group"])
    assert "phenobarbital" not in set(load_abraham().molecules["name"])


@pytest.mark.data
def test_hours_tell_the_cap_and_the_dilution():
    hours = load_goodscents_hours().values
    assert np.allclose(hours.query("capped == 1")["log_hours"], np.log10(400))
    assert 0.1 < hours["capped"].mean() < 0.2 and 0.05 < (hours["log_dilution"] < 0).mean() < 0.15


@pytest.mark.data
def test_a_withheld_molecule_leaves_every_source_with_its_isomers():
    geraniol, evidence = flat(resolve("geraniol").smiles), gather_evidence()
    assert {"library", "Hou", "GoodScents"} <= set(evidence.readings.loc[geraniol, "source"])
    assert geraniol not in pd.concat(evidence.without([resolve("nerol").smiles])).index


@pytest.mark.data
def test_refitting_gives_the_bundled_weights():
    features = featurize(library_table().index[::10])
    refitted = fit_facts(gather_evidence()).model.estimate(features)[0]
    assert (np.median(np.abs(refitted - predict_facts(features)[0]), axis=0) < 0.1).all()


@pytest.mark.data
def test_the_stored_scores_still_hold():
    stored, pairs = load_scores("intensity_scores.json")["ma"], ma_dominance()
    assert pearson(pairs["ours"], pairs["lead"]) == pytest.approx(stored["r"]["ours"][0], abs=0.03)
    assert hit_rate(pairs["ours"], pairs["lead"]) == pytest.approx(stored["hits"]["ours"][0], abs=0.03)
