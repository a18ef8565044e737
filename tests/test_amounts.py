"""From amounts to intensities and weights."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from olfnb.api.resolve import resolve
from olfnb.core.errors import OlfnbError
from olfnb.materials.names import bundled_molecules
from olfnb.mixtures.intensity import MODERATE_DRIVE, predict_curves


def curves_of(*names):
    return predict_curves([resolve(name).smiles for name in names])


PALETTE = curves_of("linalool", "skatole", "geraniol", "nerol", "Hedione", "furfuryl mercaptan")
amounts = st.lists(st.floats(1e-6, 1e3), min_size=6, max_size=6).map(np.array)


@given(amounts, st.floats(1e-6, 1e6))
def test_the_unit_does_not_matter(grams, factor):
    assert np.allclose(PALETTE.weights(grams), PALETTE.weights(grams * factor))
    assert np.isclose(PALETTE.weights(grams).sum(), 1)


@given(amounts)
def test_weights_turn_back_into_amounts(grams):
    assert np.allclose(PALETTE.fractions(PALETTE.weights(grams)), grams / grams.sum(), rtol=1e-6, atol=0)


@given(amounts)
def test_weights_are_shares_of_the_squared_presences(grams):
    squares = np.log1p(PALETTE.drive(PALETTE.activity(grams / grams.sum())) / 10) ** 2
    assert np.allclose(squares / squares.sum(), PALETTE.weights(grams))


def test_a_tenth_of_linalool_smells_moderately_strong():
    linalool = curves_of("linalool")
    assert linalool.drive(linalool.activity([0.1])) == pytest.approx(MODERATE_DRIVE)


def test_equally_intense_components_have_equal_weights():
    three = curves_of("linalool", "skatole", "Hedione")
    intensities = three.alone(three.fractions([1, 1, 1]))
    assert np.allclose(intensities, intensities[0])


def test_many_recipes_at_once_and_absent_materials():
    wanted = np.array([[0.5, 0, 0.5, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0.1, 0.2, 0.3, 0.1, 0.2, 0.1]])
    fractions = PALETTE.fractions(wanted)
    assert np.array_equal(fractions == 0, wanted == 0)
    assert np.allclose(PALETTE.weights(fractions), wanted)


def test_a_weight_rises_smoothly_from_absence():
    skatole = np.concatenate([[0], np.logspace(-12, 2, 141)])
    weights = curves_of("linalool", "skatole").weights(np.column_stack([np.full(142, 100), skatole]))[:, 1]
    assert weights[0] == 0
    assert weights[1] < 1e-5
    assert (np.diff(weights) > 0).all()
    assert np.diff(weights).max() < 0.04


FLORAL = curves_of("linalool", "phenethyl alcohol", "Hedione", "skatole")


def test_ten_percent_of_skatole_leads_and_a_trace_does_not():
    trace, heavy = FLORAL.weights([[30, 30, 40, 0.01], [27, 27, 36, 10]])
    assert trace[3] < 0.1 and trace.argmin() == 3
    assert heavy.argmax() == 3


def test_ten_percent_of_skatole_is_most_of_the_smell():
    assert FLORAL.weights([27, 27, 36, 10])[3] > 0.6


@pytest.mark.parametrize(
    "material", ["furfuryl mercaptan", "2-isobutyl-3-methoxypyrazine", "beta-damascenone"]
)
def test_potent_materials_count_at_a_thousandth(material):
    assert curves_of("linalool", material).weights([999, 1])[1] > 0.15


def test_potency_carries_over_to_molecules_in_no_table():
    curves = predict_curves(["CCC(C)CC(S)CC", "CCC(C)CC(O)CC", "CCCCCc1nccnc1OC", "CCCCCc1ccccc1OC"])
    thiol, alcohol, pyrazine, benzene = -np.log10(curves.needed(MODERATE_DRIVE))
    assert thiol > alcohol + 1.5
    assert pyrazine > benzene + 1


@pytest.mark.parametrize("solvent", ["DPG", "triethyl citrate", "IPM", "DEP", "triacetin", "MCT"])
def test_solvents_hardly_count_even_if_they_are_passed_in(solvent):
    assert curves_of("linalool", solvent).weights([1, 1])[1] < 0.1


def test_a_curve_depends_on_the_molecule_alone():
    alone, batch = predict_curves(["CCCCCC=O"]), predict_curves(["S", "O=CCCCCC"])[[1]]
    assert np.allclose(alone.alone(0.01), batch.alone(0.01), rtol=1e-6)


def test_every_molecule_gets_a_finite_curve():
    odd = ["S", "N", "C[Se]C", "C" * 200, "OCC1OC(O)C(O)C(O)C1O", "[He]"]
    curves = predict_curves([*odd, *(entry.smiles for entry in bundled_molecules().materials()[::10])])
    assert np.isfinite(curves.alone(1)).all()
    assert (curves.alone(1)[3:5] < 1).all()  # wax and sugar


@pytest.mark.parametrize("bad", [[1, -1], [1, np.nan], [1, np.inf], [1, 2, 3]])
def test_bad_amounts_are_refused(bad):
    with pytest.raises(OlfnbError, match="amounts"):
        predict_curves(["CCO", "CCS"]).weights(bad)


def test_predicting_needs_no_heavy_import():
    code = (
        "import sys; from olfnb.mixtures.intensity import predict_curves; predict_curves(['CCO']);"
        "assert not {'sklearn', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
