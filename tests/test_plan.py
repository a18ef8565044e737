"""`plan_test`, against senspy and a simulation of the assessors."""

import numpy as np
import pytest
from scipy.stats import binom

from olfnb import OlfnbError, compare, plan_test

METHODS = {
    "triangle": "triangle",
    "duo-trio": "duotrio",
    "tetrad": "tetrad",
    "2-AFC": "twoafc",
    "3-AFC": "threeafc",
}


@pytest.mark.parametrize(("protocol", "method"), METHODS.items())
def test_it_agrees_with_senspy(protocol, method):
    import senspy

    for d_prime, alpha, power in [
        (0.6, 0.05, 0.8),
        (1, 0.01, 0.9),
        (1.5, 0.05, 0.8),
        (2.5, 0.1, 0.95),
        (4, 0.05, 0.8),
    ]:
        plan = plan_test(d_prime, protocol, alpha, power)
        assert plan.p_correct == pytest.approx(np.ravel(senspy.psy_fun(d_prime, method))[0], abs=1e-5)
        assert plan.assessors == senspy.dprime_sample_size(d_prime, method, target_power=power, alpha=alpha)


@pytest.mark.parametrize("d_prime", [0.35, 0.8, 3])
def test_the_panel_is_the_smallest_with_that_power(d_prime):
    plan = plan_test(d_prime)
    sizes = np.arange(1, plan.assessors + 1)
    counts = binom.isf(0.05, sizes, 1 / 3) + 1
    powers = binom.sf(counts - 1, sizes, plan.p_correct)
    assert counts[-1] == plan.needed and powers[-1] >= 0.8 > powers[:-1].max()


def test_simulated_assessors_score_as_predicted():
    a, b, odd = np.random.default_rng(0).normal([[0], [0], [1.7]], 1, (3, 200_000))
    right = np.abs(a - b) < np.minimum(np.abs(a - odd), np.abs(b - odd))
    assert right.mean() == pytest.approx(plan_test(1.7).p_correct, abs=0.004)


def test_it_takes_a_comparison_and_the_page_says_how_many(tmp_path):
    result = compare(["citral", "linalool", "eugenol"], ["citral", "linalool", "indole"])
    plan = plan_test(result)
    assert plan.p_correct == pytest.approx(result.discriminability, abs=1e-4)
    result.write(tmp_path / "page.html")
    assert (
        f'<td class="number">{plan.assessors}</td><td class="number">{plan.needed}</td>'
        in (tmp_path / "page.html").read_text()
    )
    assert np.ptp(compare(["citral", "linalool"], ["citral", "indole"], panel=500).interval) < np.ptp(
        compare(["citral", "linalool"], ["citral", "indole"], panel=10).interval
    )


def test_no_panel_shows_no_difference():
    plan = plan_test(compare(["citral"], ["citral"]), "Duo trio")
    assert (plan.p_correct, plan.assessors, plan.needed) == (
        0.5,
        None,
        None,
    ) and "No panel" in plan._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((-1,), "0 or more"), ((np.nan,), "0 or more"), (("big",), "result of `compare`"), ((1, "pentad"), "one of"), ((1, "tetrad", 5), "alpha"), ((1, "tetrad", 0.5, 0.2), "above")],
)  # fmt: skip
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(OlfnbError, match=message):
        plan_test(*arguments)
