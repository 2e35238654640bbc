"""The worst case of reconstruction: reading a message back from the sums that views.py hands over.

A beam search runs the public network, and scores each next word by two signs. The gradient of a
typed word's row is about minus the network's output just before it: a matched filter finds that,
even faintly under noise. And the gates' gradient is a sum of one outer product a word, so its
columns span exactly the inputs that the gates had, which fixes the order where noise is slight.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from hushword.crypto.stream import Stream
from hushword.lab.attacks.jobs import reported
from hushword.lab.attacks.recovery import Recovery
from hushword.lab.attacks.views import InEnclave, OnDevices, Seen, Target, View
from hushword.lm.backprop import backpropagate
from hushword.lm.batch import Batch
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import START, Ids
from hushword.lm.model import Model
from hushword.lm.network import with_ones
from hushword.workloads.training_counts import Doubles

WORDS = 12
"""In a victim's message. They are drawn at random, so that no model of the language helps."""

_BEAM = 16
_POOL = 400
"""The other devices of a cohort are drawn from so many."""
_IN_ROWS = 0.5
"""About this part of a bounded gradient's norm lies in the rows of the words that were typed."""


def attack(
    model: Model, budget: tuple[int, float, float], trials: int, target: Target, random: Stream
) -> list[Recovery]:
    """`budget` is the devices, ε and δ that training is planned for."""
    if target == "plain":
        return [_of_plain_updates(model, trials, random)]
    if target == "enclave":
        return _of_sums(target, InEnclave(model, random, budget), trials, random)
    return _of_sums(target, OnDevices(model, random, budget, target), trials, random)


def random_words(model: Model, count: int, random: Stream) -> Ids:
    """Different words of the dictionary, of which scrubbing takes none for a password."""
    first = model.lexicon.unknown + 1
    while True:
        words = first + np.argsort(random.words(len(model.lexicon) - first))[:count]
        if np.array_equal(model.encode([spelled(model, words.astype(np.int32))])[1:], words):
            return words.astype(np.int32)


def spelled(model: Model, words: Ids) -> str:
    return " ".join(map(model.lexicon.word, words))


def _read_back(model: Model, whitening: Whitening, counts: Seen, gradient: Seen) -> Ids:
    """The likeliest message. Every word of `model` must have a row."""
    network = model.network
    update = network.like(gradient.values.astype(np.float32))
    rows = update.words * (_IN_ROWS / gradient.variance)
    basis, sizes, _ = np.linalg.svd(update.gates.astype(np.float64), full_matrices=False)
    # Under noise there is no gap after the message's rank, and this sign counts for nothing.
    gap = max(sizes[WORDS - 1] / (sizes[WORDS] + 1e-12) - 1, 0)
    of_word, of_state = np.split(gap * whitening.joined @ basis[:, WORDS:], [network.shape.width])
    outside = network.words[:, :-1] @ of_word
    prior = counts.values / counts.variance
    prior[: model.lexicon.unknown + 1] = -np.inf
    texts, scores = np.full((1, 1), START, np.int32), np.zeros(1)
    cell, output = network.at_rest(1)
    for place in range(1, WORDS + 1):
        cell, output = network.step(texts[:, -1], cell, output)
        expected = with_ones(output) @ whitening.columns
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
        longer = scores[:, None] + prior - expected @ rows.T
        if place < WORDS:  # The last word is never read.
            longer -= cdist(-with_ones(output) @ of_state, outside, "sqeuclidean")
        np.put_along_axis(longer, texts, -np.inf, axis=1)
        best = np.argpartition(-longer, _BEAM, axis=None)[:_BEAM]
        parents, words = np.divmod(best, len(rows))
        texts = np.column_stack([texts[parents], words.astype(np.int32)])
        scores, cell, output = longer.ravel()[best], cell[parents], output[parents]
    likeliest: Ids = texts[scores.argmax(), 1:]
    return likeliest


def _of_plain_updates(model: Model, trials: int, random: Stream) -> Recovery:
    """Ordinary federated learning: the server reads each device's gradient."""
    network = model.network
    whitening = Whitening.imagined(network, 0.05, 1, np.random.default_rng(0))

    def guess(words: Ids) -> Ids:
        update = network.like()
        backpropagate(network, Batch([np.append(START, words)])).gradient(slice(None), update)
        white = whitening.apply(update).flat.astype(np.float64)
        # Only the bias of a word that was typed is pulled up.
        typed = Seen(np.where(update.words[:, -1] < 0, 1.0, 0.0), 1e-3)
        return _read_back(model, whitening, typed, Seen(white, 1))

    # A device without text sends zeros, so another's message stands in.
    messages = [random_words(model, WORDS, random) for _ in range(trials + 1)]
    guesses = list(map(guess, reported(messages)))
    sides = (zip(messages[1:], side, strict=True) for side in (guesses[1:], guesses[:-1]))
    return Recovery.of("plain", "one device's gradient", False, *sides)


class _Crowd:
    """The other devices of a cohort. The attacker knows their mean, and none of their text."""

    def __init__(self, vectors: Sequence[Doubles], devices: int, random: Stream) -> None:
        self._vectors = np.array(vectors) - np.mean(vectors, axis=0)
        self._others, self._random = devices - 1, random
        self._variance = self._others * float(np.mean(self._vectors**2))

    def around(self, seen: Seen) -> Seen:
        drawn = self._random.below(len(self._vectors), self._others).astype(np.intp)
        total = np.bincount(drawn, minlength=len(self._vectors)) @ self._vectors
        return Seen(seen.values + total, seen.variance + self._variance)


def _of_sums(route: str, view: View, trials: int, random: Stream) -> list[Recovery]:
    """Without the noise, among honest devices, and alone among invented ones."""
    model = view.base
    messages = [random_words(model, WORDS, random) for _ in range(trials)]
    others = (random_words(model, WORDS, random) for _ in range(min(_POOL, 2 * trials)))
    pool = [view.bare(spelled(model, words)) for words in others]
    crowds = [
        _Crowd(vectors, devices, random)
        for vectors, devices in zip(zip(*pool, strict=True), view.cohorts, strict=True)
    ]

    def guesses(message: str) -> list[Ids]:
        alone = view.alone(message)
        among = [crowd.around(seen) for crowd, seen in zip(crowds, alone, strict=True)]
        bare = [Seen(values, 1e-3) for values in view.bare(message)]
        return [_read_back(model, view.whitening, *seen) for seen in (bare, among, alone)]

    played = np.array(
        [[guesses(spelled(model, words)), guesses("")] for words in reported(messages)]
    )
    sights = "its vectors, without noise", "the sums of its cohort", "the sums, all others invented"
    return [
        Recovery.of(route, sees, at > 0, *(zip(messages, side, strict=True) for side in sides))
        for at, (sees, sides) in enumerate(zip(sights, played.transpose(2, 1, 0, 3), strict=True))
    ]
