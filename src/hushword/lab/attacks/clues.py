"""What the host can make of each route's published outputs, for the reader to search by."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hushword.lab.attacks import transcripts
from hushword.lab.attacks.reader import Clues
from hushword.lab.attacks.transcripts import Rounds
from hushword.lab.attacks.views import mixing_of
from hushword.lm.backprop import backpropagate
from hushword.lm.batch import Batch
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.model import Model
from hushword.lm.network import Network
from hushword.protocol.device_training import SealedStage
from hushword.workloads.device_jobs import whitening_for
from hushword.workloads.training import refitted

_EVENINGS = 3
_NUDGE = 0.01
"""The root mean square of a step so short that the scores follow it linearly."""


Groups = Iterator[tuple[Clues, NDArray[np.intp]]]
"""Clues, and the devices that they are about."""


def of_gradients(base: Model, texts: Sequence[Ids]) -> Groups:
    """Ordinary federated learning."""
    network = base.network
    whitening = Whitening.imagined(network, 0.05, 1e-3, np.random.default_rng(0))
    for device, text in enumerate(texts):
        gradient = network.like()
        if len(text):
            backpropagate(network, Batch([base.rows[text]])).gradient(slice(None), gradient)
        push = -whitening.apply(whitening.apply(gradient)).flat
        yield _pushed(base, base, network, whitening, push), np.array([device])


def of_model(base: Model, released: Model) -> Clues:
    start = refitted(base, released.unigram).network
    return Clues(released, [released.network, start], _shares(base, released))


def of_rounds(base: Model, rounds: Rounds) -> Groups:
    """Each cohort's push is estimated by least squares, which undoes the noise's correlation."""
    (stage, cohorts, states), pushes = rounds, transcripts.pushes(base, rounds)
    covariance = np.eye(len(pushes)) * len(cohorts[0]) / stage.length
    if isinstance(stage, SealedStage):
        mixing = mixing_of(stage)[:-1, :-1]
        covariance += np.linalg.inv(mixing.T @ mixing) * (stage.multiplier / stage.gain) ** 2
    precision = np.linalg.inv(covariance).astype(np.float32)
    for first, devices in enumerate(cohorts):
        joined = np.arange(first, len(pushes), stage.gap)
        push = precision[joined].sum(axis=0) @ pushes
        state = states[joined[len(joined) // 2]]
        whitening = state.whitening or whitening_for(state.model, stage.recipe)
        yield _pushed(base, states[0].model, state.model.network, whitening, push), devices


def _pushed(
    base: Model, start: Model, network: Network, whitening: Whitening, push: Floats
) -> Clues:
    """For devices that trained from `network`, and pushed it that way.

    The push itself is the best filter where the noise hides most. Where the other devices do, each
    word's row has a spread of its own, and the columns are not white: a second filter evens both.
    """
    step, evened = network.like(push), network.like()
    raw = step.words @ np.linalg.inv(whitening.columns @ whitening.columns)
    rows = raw
    for _ in range(_EVENINGS):
        inverse = np.linalg.pinv(rows.T @ rows / len(rows), hermitian=True)
        spreads = np.sqrt(np.abs(np.vecdot(raw @ inverse, raw)))[:, None] + np.float32(1e-20)
        rows = raw / spreads
    evened.words[:] = rows @ inverse
    nudged = [
        network.like(network.flat + one.flat * np.float32(_NUDGE / (one.flat.std() + 1e-30)))
        for one in (step, evened)
    ]
    sizes, biases = np.log(spreads[:, 0]), rows[:, -1] / (rows[:, -1].std() + 1e-20)
    lists = [*_shares(base, start), raw[:, -1] > 0, biases, sizes - sizes.mean()]
    return Clues(start, [network, *nudged, start.network], np.array(lists, np.float32))


def _shares(base: Model, trained: Model) -> Floats:
    """Of each row, in the public text and in the fleet; and whether it is that of `<unk>`."""
    public = np.bincount(trained.rows, base.unigram)
    unknown = trained.vocabulary == trained.lexicon.unknown
    return np.array([*np.log([public + 1e-9, trained.row_shares + 1e-9]), unknown], np.float32)
