import math

import pytest
from scipy.stats import norm

from hushword.errors import InputError
from hushword.privacy.accounting import calibrate, epsilon, loose_epsilon
from hushword.privacy.events import Failure, Gaussian, unamplified
from hushword.privacy.ledger import Budget
from hushword.privacy.wording import rounded_up


def gaussian(multiplier, count=1, sampling=1.0):
    return Gaussian(multipliers=(multiplier,), count=count, sampling=sampling)


@pytest.mark.parametrize(("rho", "known"), [(0.150684, 3.4240), (0.0143426, 0.99355)])
def test_googles_published_figures(rho, known):
    assert epsilon([gaussian((2 * rho) ** -0.5)], 1e-10) == pytest.approx(known, abs=1e-4)


def test_poisson_sampling_has_its_known_cost():
    events = [gaussian(0.8585, 100, 1000 / 14537)]
    assert epsilon(events, 1e-6) == pytest.approx(7.65, abs=0.01)
    assert epsilon(unamplified(events), 1e-6) > 100


def test_a_gaussian_meets_its_exact_curve():
    found = epsilon([gaussian(12, count=16)], 1e-8)
    delta = norm.cdf(1 / 6 - 3 * found) - math.exp(found) * norm.cdf(-1 / 6 - 3 * found)
    assert delta == pytest.approx(1e-8, rel=1e-6)


def test_parts_from_one_sample_cost_more_than_from_separate_samples():
    together = [Gaussian(multipliers=(1.5, 2.0), count=50, sampling=0.1)]
    assert epsilon(together, 1e-6) == pytest.approx(epsilon([gaussian(1.2, 50, 0.1)], 1e-6))
    assert epsilon(together, 1e-6) > epsilon([gaussian(1.5, 50, 0.1), gaussian(2, 50, 0.1)], 1e-6)


def test_failures_are_set_aside_first():
    assert epsilon([gaussian(2), Failure(delta=5e-7)], 1e-6) == epsilon([gaussian(2)], 5e-7)
    assert epsilon([gaussian(2), Failure(delta=2e-6)], 1e-6) == math.inf


@pytest.mark.parametrize("target", [0.01, 8, 100])
def test_calibration_is_tight_at_any_epsilon(target):
    def events(multiplier):
        return [gaussian(multiplier, 100, 0.1), gaussian(multiplier)]

    assert 0.99 * target < epsilon(events(calibrate(events, target, 1e-6)), 1e-6) <= target


def test_a_budget_that_is_already_spent_cannot_be_calibrated():
    with pytest.raises(InputError, match="no amount of noise"):
        calibrate(lambda multiplier: [gaussian(0.5), gaussian(multiplier)], 1, 1e-6)


def test_the_ledger_is_looser_than_the_tight_accountant_and_tighter_than_adding():
    task = [gaussian(5), Failure(delta=5e-9)]
    composed = loose_epsilon(task * 10, 1e-7)
    assert epsilon(task * 10, 1e-7) < composed < 10 * epsilon(task, 1e-8) / 2


def test_a_budget_admits_what_it_covers_and_no_more():
    task = (gaussian(1.0, 100, 0.1), Failure(delta=5e-7))
    budget = Budget.covering(task, 1e-6)
    assert budget.admits(task)
    assert not budget.admits((*task, gaussian(10)))
    assert not budget.admits((Failure(delta=1.1e-6),))


def test_epsilon_is_never_rounded_down():
    assert [rounded_up(e) for e in (8.0, 7.999991, 1.0986, 1.098601)] == [
        "8",
        "8",
        "1.0986",
        "1.0987",
    ]
