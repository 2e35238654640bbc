"""Worst-case neighbours for the mechanisms of training, each given the whole budget.

The attacker picks the base model, so that a victim's whole norm falls on one word of its own. Many
victims then share a run without meeting, and each is one trial. The attacker sees every round.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hushword.crypto.stream import Stream
from hushword.lab.attacks.distinguishing import Observed, Setting
from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.network import Network, Shape
from hushword.privacy.accounting import calibrate
from hushword.privacy.events import Gaussian
from hushword.privacy.noise import Noise
from hushword.protocol.training import Descent
from hushword.workloads.training_counts import noised_sum
from hushword.workloads.training_defences import take_census
from hushword.workloads.training_descent import Trainee, descend
from hushword.workloads.training_retention import Anchor

_MESSAGES = 16
"""Of a victim whose messages are wrongly bounded one by one."""
_VICTIMS = 192
_SAMPLING = 0.05
_TINY_SAMPLING, _TINY_WORDS = 0.5, 64
_FIRST_WORD = START + 2
"""One common word lies between START and the victims' words."""


class FaultyNoise(Noise):
    def __init__(self, setting: Setting) -> None:
        self.sampler = _Sampler(setting)
        super().__init__(self.sampler)
        self._divisor = setting.divisor_of("noise")

    def gaussian(self, multiplier: float, size: int) -> NDArray[np.int64]:
        return super().gaussian(multiplier, size) // self._divisor


class _Sampler(Stream):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.random.take(32))
        self._everyone = setting.fault == "sampling"

    def coins(self, probability: float, size: int) -> NDArray[np.bool_]:
        self.last = super().coins(probability, size) | self._everyone
        return self.last


def counts(setting: Setting) -> list[Observed]:
    """The noised sum that releases word frequencies and n-grams. A victim floods one cell."""
    multiplier = multiplier_for(setting, 1)
    cells = np.arange(setting.trials, dtype=np.int32)[:, None]
    flood = np.array([1e6])
    sums = noised_sum(
        list(np.repeat(cells, _pieces(setting), axis=0)),
        lambda cell: (cell, flood),
        2 * setting.trials,
        1.0,
        multiplier,
        FaultyNoise(setting),
    )
    return [Observed(*np.split(sums, 2))]


def descent(setting: Setting) -> list[Observed]:
    """One round of sampled gradients, from real text through the real network."""
    texts = [_message(word) for word in range(_VICTIMS) for _ in range(_pieces(setting))]
    texts += [np.empty(0, np.int32)] * _VICTIMS
    rounds = -(-setting.trials // _VICTIMS)
    multiplier = multiplier_for(setting, _SAMPLING)
    pulls = list(_steps(texts, 2 * _VICTIMS, _SAMPLING, multiplier, rounds, FaultyNoise(setting)))
    scores = np.reshape(pulls, (rounds, 2, _VICTIMS)).transpose(1, 0, 2).reshape(2, -1)
    return [Observed(*scores[:, : setting.trials])]


def tiny_cohort(setting: Setting) -> list[Observed]:
    """One round on two devices, whose sample has one on average, and often none.

    The attacker also measures the size of the noise, which must not tell who had text.
    """
    sampling, noise = _TINY_SAMPLING, FaultyNoise(setting)
    multiplier = multiplier_for(setting, sampling)
    nothing = np.empty(0, np.int32)

    def side(victim: Ids) -> Floats:
        texts = [victim, _message(1)]
        seen = []
        for pulls in _steps(texts, _TINY_WORDS, sampling, multiplier, setting.trials, noise):
            if setting.fault == "denominator":
                pulls /= max(int(noise.sampler.last @ np.sign([len(text) for text in texts])), 1)
            seen.append((pulls[0], pulls.std()))
        return np.transpose(seen)

    return [Observed(*views) for views in zip(side(_message(0)), side(nothing), strict=True)]


def census(setting: Setting) -> list[Observed]:
    """The histogram of sketches. The attacker knows the hash, and so the victim's cells."""
    multiplier = multiplier_for(setting, 1)

    def histogram(texts: Sequence[Ids], random: Stream) -> Floats:
        noise = FaultyNoise(replace(setting, random=random))
        return take_census(texts, START + 1, multiplier, noise).histogram

    # Under one hash and equal noise, the difference is all that the victim's text adds.
    key, text = setting.random.take(32), np.concatenate([_message(0)] * _MESSAGES)
    shift = histogram(np.split(text, _pieces(setting)), Stream(key)) - histogram([], Stream(key))
    draws = -(-2 * setting.trials * np.count_nonzero(shift) // shift.size)
    noise = np.concatenate([histogram([], setting.random) for _ in range(draws)])
    # The noise treats all cells alike, so each run of them serves as one trial's.
    shift = shift[shift != 0]
    present, absent = np.resize(noise, (2, setting.trials, shift.size))
    return [Observed((present + shift) @ shift, absent @ shift)]


def multiplier_for(setting: Setting, sampling: float) -> float:
    return calibrate(
        lambda multiplier: [Gaussian(multipliers=(multiplier,), sampling=sampling)],
        setting.epsilon,
        setting.delta,
    )


def _pieces(setting: Setting) -> int:
    return _MESSAGES if setting.fault == "bound" else 1


def _message(word: int) -> Ids:
    return np.array([START, _FIRST_WORD + word], np.int32)


def _steps(
    texts: Sequence[Ids], words: int, sampling: float, multiplier: float, rounds: int, noise: Noise
) -> Iterator[Floats]:
    """For each round, how far it pulls each victim's word up. The model stays as it began."""
    network = Network(Shape(words=100_000, width=1, units=1), _FIRST_WORD + words, START + 1)
    # Whitening magnifies the words that the model never expects, far past the clip norm.
    network.words[_FIRST_WORD:, -1] = -30
    trainee = Trainee.starting(network)
    plan = Descent(
        steps=100,
        rounds_per_step=1_000,
        sampling=sampling,
        multiplier=multiplier,
        curve_multiplier=1e7,
        learning_rate=0.05,
        damping=1,
        rare=1e-6,
    )
    for _ in descend(trainee, Anchor(network), texts, plan, range(rounds), noise):
        yield -network.like(trainee.velocity).words[_FIRST_WORD:, -1]
        trainee.weights[:], trainee.velocity[:] = network.flat, 0
