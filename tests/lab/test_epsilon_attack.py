import math

import numpy as np
import pytest

from hushword.lab.attacks.distinguishing import Observed, lower_bound
from hushword.lab.attacks.epsilon import GAMES, measure


def test_the_bound_is_just_under_the_epsilon_of_randomised_response():
    coins = np.random.default_rng(0).random((2, 200_000))
    bound = lower_bound([Observed(coins[0] < 0.75, coins[1] < 0.25)], 0)
    assert math.log(3) - 0.03 < bound < math.log(3)


def test_the_bound_is_just_under_the_epsilon_of_laplace_noise():
    noise = np.random.default_rng(0).laplace(size=(2, 200_000))
    assert 0.95 < lower_bound([Observed(noise[0] + 1, noise[1])], 0) < 1


def test_the_bound_seldom_accuses_equal_distributions():
    draws = np.random.default_rng(0).normal(size=(300, 2, 500))
    assert np.mean([lower_bound([Observed(*pair)], 0) > 0 for pair in draws]) <= 0.05


def test_delta_excuses_a_rare_event():
    seen = Observed(np.arange(100_000) < 100, np.zeros(100_000, bool))
    assert lower_bound([seen], 0) > 2
    assert lower_bound([seen], 1e-3) == 0


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_the_product_holds_and_gross_faults_are_caught(game, random):
    for fault in game.variants:
        finding = measure(0.5, 1e-2, 10_000, 8, (game, fault), random)
        assert finding.exceeds == finding.broken, finding
