import numpy as np
import pytest

from hushword.lm.backprop import Forward, backpropagate
from hushword.lm.batch import Batch, window
from hushword.lm.curvature import Whitening
from hushword.lm.network import Network, Shape

# Row 0 opens a message, and row 1 is a placeholder.
TEXTS = [np.array(text, np.int32) for text in ([0, 3, 1, 4, 4, 2, 6, 0, 5], [0, 2, 5, 0, 6, 3, 3])]


@pytest.fixture
def network():
    blank = Network(Shape(words=64, width=3, units=4), rows=7, context_only=2)
    return blank.like(np.random.default_rng(0).normal(0, 0.7, blank.flat.size))


def gradient_of(trace, span, network):
    gradient = network.like(np.full_like(network.flat, np.nan))
    trace.gradient(span, gradient)
    return gradient


@pytest.mark.parametrize("reach", [32, 4])
@pytest.mark.parametrize("device", [0, 1])
def test_each_devices_gradient_matches_finite_differences(network, reach, device):
    batch = Batch(TEXTS, reach)
    span = batch.spans[device]

    def loss(shift):
        return backpropagate(network.like(network.flat + shift), batch).losses[span].sum()

    shifts = 1e-6 * np.eye(network.flat.size)
    numerical = [(loss(shift) - loss(-shift)) / 2e-6 for shift in shifts]
    gradient = gradient_of(backpropagate(network, batch), span, network)
    np.testing.assert_allclose(gradient.flat, numerical, atol=1e-7)


def test_a_placeholder_is_read_but_is_no_target(network):
    batch = Batch(TEXTS)
    trace = backpropagate(network, batch)
    assert ((trace.losses == 0) == (batch.targets == 1)).all()
    assert gradient_of(trace, batch.spans[0], network).words[1, :-1].all()


def test_the_packed_pass_equals_reading_word_by_word(network):
    outputs = []
    for row, following in zip(np.concatenate(TEXTS), np.concatenate(TEXTS)[1:], strict=False):
        if row == 0:
            cell, output = network.at_rest(1)
        cell, output = network.step([row], cell, output)
        if following:
            outputs.append(output[0])
    np.testing.assert_allclose(Forward(network, Batch(TEXTS)).outputs, outputs, atol=1e-12)


@pytest.mark.parametrize("span", [slice(None), slice(2, 7)], ids=["long", "short"])
def test_whitening_the_factors_equals_whitening_the_gradient(network, span):
    whitening = Whitening.imagined(network, 0.3, 1e-2, np.random.default_rng(0))
    trace = backpropagate(network, Batch(TEXTS))
    early, late = network.like(), gradient_of(trace, span, network)
    for factors in (whitening, whitening.twice()):
        factors.gradient(trace, span, early)
        late = whitening.apply(late)
        np.testing.assert_allclose(early.flat, late.flat, rtol=1e-3, atol=1e-3)


def test_a_window_opens_a_message_and_wraps_round():
    assert window(TEXTS[0], 4, turn=1).tolist() == [0, 5, 0, 3]
    assert window(TEXTS[0], 9, turn=1).tolist() == TEXTS[0].tolist()
