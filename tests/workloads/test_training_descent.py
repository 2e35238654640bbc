from dataclasses import replace

import numpy as np
import pytest

from hushword.crypto.stream import Stream
from hushword.lab.evaluation import accuracy
from hushword.lm.backprop import backpropagate
from hushword.lm.batch import Batch, cores
from hushword.lm.curvature import Whitening
from hushword.lm.network import SHAPES, Network
from hushword.lm.storage import Mix
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise
from hushword.protocol.training import Retention
from hushword.workloads.training_curve import MEASURES
from hushword.workloads.training_descent import Trainee, clipped_sum, descend
from hushword.workloads.training_retention import Anchor
from tests.tiny_model import FLEET, Noiseless, base, stage, texts

NOTHING = np.empty(0, np.int32)


@pytest.fixture(scope="module")
def chat():
    return [base().rows[text] for text in texts(FLEET.people[20:])]


def summed(network, cohort):
    whitening = Whitening.imagined(base().network, 0.3, 1e-3, np.random.default_rng(0))
    with cores() as pool:
        return clipped_sum(network, whitening, cohort, pool)[:-MEASURES]


def movement(cohort, noise, **settings):
    """Of the weights, in the first round."""
    plan = stage().descent.model_copy(update=settings)
    trainee = Trainee.starting(base().network)
    list(descend(trainee, Anchor(base().network), cohort, plan, range(1), noise))
    return trainee.velocity


def test_a_device_adds_the_same_whoever_else_is_in_the_cohort():
    """To the last bit, and at the real shape, since a BLAS rounds by the sizes of its matrices."""
    random, shape = np.random.default_rng(0), SHAPES["small"]
    network = Network.initial(shape, np.full(shape.words, 1 / shape.words), 4, random)
    whitening = Whitening.imagined(network, 0.3, 1e-3, random)
    cohort = [
        np.int32([0, *random.integers(shape.words, size=size) * (random.random(size) > 0.1), 9])
        for size in (0, 2, 127, 50, 7, 90, 33, 127, 64)
    ]
    with cores() as pool:
        alone = [clipped_sum(network, whitening, [text], pool) for text in cohort]
        together = clipped_sum(network, whitening, [*cohort, NOTHING] * 6, pool)
    parts = [part for vector in alone for part in np.split(vector, [-MEASURES])]
    assert all(0 < part @ part <= UNIT**2 for part in parts)
    assert (together == 6 * sum(alone)).all()


def test_a_repeated_word_gains_no_more_than_the_bound(chat):
    vector = summed(base().network, [np.int32([0, *[chat[0][1]] * 127])])
    assert 0.99 * UNIT**2 < vector @ vector <= UNIT**2


def test_a_gradient_that_is_not_finite_counts_as_zero(chat):
    broken = base().network.like(np.full_like(base().network.flat, np.nan))
    assert not summed(broken, chat[:3]).any()


def test_a_task_cannot_fail_on_just_the_texts_that_have_no_gradient():
    """A gate that never opens has no curvature, and this damping leaves that to divide by zero."""
    network = base().network.like(base().network.flat.copy())
    network.gates[:, 0], network.gates[-1, 0] = 0, -50
    with np.errstate(all="ignore"), cores() as pool:
        whitening = Whitening.imagined(network, 5e-324, 1e-3, np.random.default_rng(0))
        whitening = Anchor(network, Retention(freeze_gates=0, freeze_projection=0)).frozen(
            whitening, 0
        )
        assert not clipped_sum(network, whitening, [np.int32([0, 1])], pool, None, 0.25).any()


def test_every_weight_is_noised_when_all_updates_are_zero(random):
    assert not movement([NOTHING] * 50, Noiseless()).any()
    assert movement([NOTHING] * 50, Noise(random)).all()


def test_the_denominator_is_the_public_number_of_uploads(chat):
    alone = movement(chat[:1], Noiseless(), sampling=1.0)
    diluted = movement([chat[0], *[NOTHING] * 9], Noiseless(), sampling=1.0)
    np.testing.assert_allclose(10 * diluted, alone, rtol=1e-3, atol=1e-4 * abs(alone).max())


def test_the_denominator_ignores_how_many_were_sampled(chat):
    class Everyone(Stream):
        def coins(self, probability, size):
            return np.ones(size, bool)

    lucky = Noiseless()
    lucky.random = Everyone(bytes(32))
    whole = movement(chat[:4], Noiseless(), sampling=1.0)
    np.testing.assert_allclose(movement(chat[:4], lucky, sampling=0.25), 4 * whole, rtol=1e-5)


def test_the_curve_starts_at_the_networks_own_loss_and_then_improves():
    text = np.concatenate(texts([FLEET.public[:5], ["on my way"]]))
    descent = stage().descent.model_copy(update={"steps": 1, "rounds_per_step": 10, "sampling": 1})
    descent = descent.model_copy(update={"curve_multiplier": 0.01})
    trainee = Trainee.starting(base().network)
    list(
        descend(
            trainee, Anchor(base().network), [base().rows[text]], descent, range(10), Noiseless()
        )
    )
    first, *_, last = trainee.curve(descent).points
    exact = backpropagate(base().network, Batch([base().rows[text]])).losses.mean()
    assert first.loss == pytest.approx(exact, rel=1e-3)
    assert last.loss < first.loss
    alone = replace(base(), tables=(), mix=Mix(network=1, public=0, private=0))
    assert first.accuracy == pytest.approx(accuracy(alone, [text]).top1, abs=1e-4)
