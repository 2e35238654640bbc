"""Finishing a message from its opening, by a beam search over whatever clues the host has.

A step of the weights raises a message's log-likelihood by its product with that message's gradient.
So the change in a network's scores is a matched filter for a text, word by word and through every
layer. The attacker learns how far to trust each clue in a rehearsal, on texts that it knows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushword.lm.lexicon import Floats, Ids
from hushword.lm.model import Model
from hushword.lm.network import Network, softmax, with_ones
from hushword.lm.ngrams import ID_BITS, ID_MASK, ORDERS, Ngrams, ranges

OPENING, HIDDEN = 2, 8
"""The attacker is told a message's first words, and guesses the rest."""

_BEAM = 4
_AT_ONCE = 64
_TABLES = 2, len(ORDERS), 2
"""Public and private n-grams of each order give two clues: that a word is listed, and its share."""
_NEWTON_STEPS, _RIDGE = 12, 0.01
_BOLDNESS = (1, 1.5, 2, 3, 5)

_States = list[tuple[Floats, Floats]]
_Listed = tuple[NDArray[np.intp], Ids, Floats]


@dataclass(frozen=True)
class Clues:
    """Scores for each next word. Messages open with START, and are in the rows of `model`."""

    model: Model
    networks: Sequence[Network]
    """The first is a clue, and so is each other's difference from it."""
    lists: Floats
    """Clues that hold in any context, one row each."""

    def __len__(self) -> int:
        return len(self.networks) + len(self.lists) + math.prod(_TABLES) + 1

    def features(self, messages: Ids) -> Floats:
        """By hidden word of the messages, by clue, and by the row that might stand there."""
        states, found = self._opened(messages), []
        for place in range(OPENING + 1, messages.shape[1]):
            states = self._read(messages[:, place - 1], states)
            scores = [self._scores(messages[:, :place], states, one) for one in np.eye(len(self))]
            found.append(np.stack(scores, axis=1))
        return np.stack(found, axis=1).reshape(-1, *found[0].shape[1:])

    def finish(self, openings: Ids, trust: Floats) -> Ids:
        """The likeliest hidden words after each opening."""
        parts = np.split(openings, range(_AT_ONCE, len(openings), _AT_ONCE))
        return np.concatenate([self._search(part, trust) for part in parts])

    def _search(self, texts: Ids, trust: Floats) -> Ids:
        victims, states = np.arange(len(texts)), self._opened(texts)
        totals = np.ones(len(texts), np.float32)
        for _ in range(HIDDEN):
            states = self._read(texts[:, -1], states)
            chances = softmax(self._scores(texts, states, trust))
            chances *= totals[:, None]
            by_victim, best, kept = chances.reshape(len(victims), -1), [], []
            for _ in range(_BEAM):
                best.append(by_victim.argmax(axis=1))
                kept.append(by_victim[victims, best[-1]])
                by_victim[victims, best[-1]] = -1
            totals = (kept / kept[0]).T.ravel()
            places = (best + victims * by_victim.shape[1]).T.ravel()
            parents, columns = np.divmod(places, chances.shape[1])
            words = (columns + self.model.network.context_only).astype(np.int32)
            texts = np.column_stack([texts[parents], words])
            states = [(cell[parents], output[parents]) for cell, output in states]
        return texts[::_BEAM, -HIDDEN:]

    def _opened(self, texts: Ids) -> _States:
        states = [network.at_rest(len(texts)) for network in self.networks]
        for place in range(OPENING):
            states = self._read(texts[:, place], states)
        return states

    def _read(self, words: Ids, states: _States) -> _States:
        return [one.step(words, *state) for one, state in zip(self.networks, states, strict=True)]

    def _scores(self, texts: Ids, states: _States, trust: NDArray[np.floating]) -> Floats:
        ends = np.cumsum([len(self.networks), len(self.lists)])
        of_networks, of_lists, of_tables = np.split(trust[:-1].astype(np.float32), ends)
        of_networks[0] -= of_networks[1:].sum()
        outputs = [by * with_ones(out) for by, (_, out) in zip(of_networks, states, strict=True)]
        scores: Floats = np.hstack([*outputs, np.tile(of_lists, (len(texts), 1))]) @ self._columns
        for table in self.model.tables:
            listed, by = of_tables.reshape(_TABLES)[int(table.private), ORDERS.index(table.order)]
            places, columns, shares = self._followers(table, texts)
            scores[places, columns] += listed + by * np.log(shares)
        # The last clue is that a word has been used already.
        used = texts[:, 1:] - self.model.network.context_only
        scores[np.arange(len(texts))[:, None], used] += trust[-1]
        return scores

    @cached_property
    def _columns(self) -> Floats:
        columns = np.vstack([*(network.words.T for network in self.networks), self.lists])
        return np.ascontiguousarray(columns[:, self.model.network.context_only :])

    def _followers(self, table: Ngrams, texts: Ids) -> _Listed:
        model, ids = self.model, self.model.vocabulary[texts[:, -2:]].astype(np.int64)
        starts, lengths, _ = table.find(ids[:, 1] | (table.order == 3) * ids[:, 0] << ID_BITS)
        entries = ranges(starts, lengths)
        columns = model.rows[table.keys[entries] & ID_MASK] - model.network.context_only
        return np.repeat(np.arange(len(texts)), lengths), columns, table.shares[entries] + 1e-6


Known = tuple[Clues, Ids]
"""Whole messages, with the clues to them."""


def fitted_trust(present: Sequence[Known], absent: Sequence[Known]) -> Floats:
    """The weights of the clues that gain most, from messages that were in a run and some not.

    The likeliest guess is mostly what anyone would type, and would understate a faint leak. So the
    attacker leans on what sets the two kinds apart, as far as the gain that it expects grows.
    """
    without = _likeliest(*_against_the_truth(absent))
    features, targets = _against_the_truth(present)
    within = _likeliest(features, targets)
    gains = softmax(within @ features) - softmax(without @ features)

    def expected(trust: Floats) -> float:
        return float(gains[np.arange(len(gains)), (trust @ features).argmax(axis=1)].sum())

    leanings: list[Floats] = [without + np.float32(by) * (within - without) for by in _BOLDNESS]
    return max(leanings, key=expected)


def _against_the_truth(known: Sequence[Known]) -> tuple[Floats, Ids]:
    """Each row's features less the true word's, which is its part of the loss's gradient."""
    features = np.concatenate([clues.features(messages) for clues, messages in known])
    targets = np.concatenate([messages[:, -HIDDEN:].ravel() for _, messages in known])
    targets -= known[0][0].model.network.context_only
    features -= features[np.arange(len(targets)), :, targets][:, :, None]
    return features, targets


def _likeliest(features: Floats, targets: Ids) -> Floats:
    """A conditional logit, by Newton's method."""

    def judged(trust: Floats) -> tuple[float, Floats]:
        chances = softmax(trust @ features)
        true = chances[np.arange(len(targets)), targets]
        return float(_RIDGE * trust @ trust / 2 - np.log(true + 1e-37).sum()), chances

    trust: Floats = np.eye(features.shape[1], dtype=np.float32)[0]
    loss, chances = judged(trust)
    for _ in range(_NEWTON_STEPS):
        means, curvature = np.matvec(features, chances), _RIDGE * np.eye(len(trust))
        for word, mean, chance in zip(features, means, chances, strict=True):
            centred = word - mean[:, None]
            curvature += centred * chance @ centred.T
        step = np.linalg.solve(curvature, means.sum(axis=0) + _RIDGE * trust).astype(np.float32)
        while (tried := judged(trust - step))[0] > loss:
            step /= 2
        gained, (loss, chances), trust = loss - tried[0], tried, trust - step
        if gained < 0.5:
            break
    return trust
