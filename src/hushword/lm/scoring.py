"""A model's predictions at every word of many texts at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushword.lm.backprop import Forward
from hushword.lm.batch import Batch
from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.model import SUGGESTIONS, Model, likeness
from hushword.lm.network import Product
from hushword.lm.ngrams import ID_BITS, ID_MASK, contexts_of, ranges
from hushword.lm.storage import Mix

_REACH = 256
_EVIDENCE_GRID = 2**20


class Scores:
    """Covers the positions whose target is a word, known or not: never a placeholder."""

    def __init__(self, model: Model, texts: Sequence[Ids], product: Product = np.matmul) -> None:
        self.model = model
        text = np.concatenate(texts)
        batch = Batch([model.rows[text] for text in texts], _REACH)
        scored = batch.targets >= model.lexicon.unknown
        positions = batch.positions[scored]
        self.targets = text[positions]
        self.owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])[positions]
        """The number of the text that each position is in."""
        outputs = Forward(model.network, batch, product).outputs[scored]
        self._trained = model.network.predict(outputs, product)
        self._text, self._scored, self._product = text, scored, product
        self._likeness = likeness(_evidence_before(model, text)[positions])
        self._contexts = [contexts_of(text, positions, table.order) for table in model.tables]
        self._found = [
            table.find(contexts)
            for table, contexts in zip(model.tables, self._contexts, strict=True)
        ]

    @cached_property
    def _blended(self) -> Floats:
        """The trained network's predictions, giving way to the pre-trained one's by likeness."""
        first = self.model.pretrained
        if first is None:
            return self._trained
        forward = Forward(first.network, Batch([first.rows(self._text)], _REACH), self._product)
        blended = first.predict(forward.outputs[self._scored], self._product)
        blended -= self._trained
        blended *= self._likeness[:, None]
        blended += self._trained
        return blended

    def _predicted(self, mix: Mix) -> Floats:
        return self._blended if mix.familiar else self._trained

    def likelihoods(self, mixes: Sequence[Mix]) -> Floats:
        """The probability of each target under each mix: one row a mix."""
        shares = [
            table.share_of(contexts << ID_BITS | self.targets)
            for table, contexts in zip(self.model.tables, self._contexts, strict=True)
        ]
        everywhere = np.arange(len(self.targets))
        likelihoods = np.empty((len(mixes), len(self.targets)), np.float32)
        for row, mix in zip(likelihoods, mixes, strict=True):
            rest, weights = self._weights(mix)
            row[:] = rest * self._beneath(mix, everywhere, self.targets)
            for weight, share in zip(weights, shares, strict=True):
                row += weight * share
        return likelihoods

    def hits(self, mix: Mix) -> NDArray[np.bool_]:
        """Whether each of the suggestions, best first, is the target: one row a position."""
        hits: NDArray[np.bool_] = self.suggestions(mix) == self.targets[:, None]
        return hits

    def suggestions(self, mix: Mix) -> NDArray[np.int64]:
        """The likeliest ids that may be offered, or −1 if too few may. Ties go to the lower id."""
        model, size = self.model, len(self.targets)
        first, everywhere = model.lexicon.unknown, np.arange(size)
        rest, weights = self._weights(mix)
        # The vocabulary is scored densely. Outside it, only the commonest words and those that a
        # table lists can be among the best.
        dense = self._predicted(mix) * np.float32(mix.network)
        dense += (1 - mix.network) * model.row_shares[first:]
        dense *= rest[:, None]
        keys = [(everywhere[:, None] << ID_BITS | model.commonest_outside).ravel()]
        shares = [np.zeros(len(keys[0]), np.float32)]
        for table, weight, (starts, lengths, _) in zip(
            model.tables, weights, self._found, strict=True
        ):
            entries, places = ranges(starts, lengths), np.repeat(everywhere, lengths)
            words, share = table.keys[entries] & ID_MASK, weight[places] * table.shares[entries]
            columns = model.rows[words] - first
            inside = columns > 0
            dense[places[inside], columns[inside]] += share[inside]
            keys.append((places << ID_BITS | words)[~inside])
            shares.append(share[~inside])
        dense[:, ~model.lexicon.suggestible[model.vocabulary[first:]]] = -1
        columns, chances = _largest(dense, SUGGESTIONS)

        listed, same = np.unique(np.concatenate(keys), return_inverse=True)
        places, words = listed >> ID_BITS, listed & ID_MASK
        others = rest[places] * self._beneath(mix, places, words)
        others += np.bincount(same, np.concatenate(shares), len(listed))
        contend = (others >= chances[places, -1]) & model.lexicon.suggestible[words]
        best = np.where(chances < 0, -1, model.vocabulary[first + columns])
        places = np.concatenate([np.repeat(everywhere, SUGGESTIONS), places[contend]])
        words = np.concatenate([best.ravel(), words[contend]])
        order = np.lexsort((words, -np.concatenate([chances.ravel(), others[contend]]), places))
        firsts = np.searchsorted(places[order], everywhere)
        return np.asarray(words[order[firsts[:, None] + np.arange(SUGGESTIONS)]])

    def _weights(self, mix: Mix) -> tuple[Floats, list[Floats]]:
        """At each position, the weight of what lies beneath the tables, and that of each table."""
        rest = np.ones(len(self.targets), np.float32)
        weights: list[Floats] = []
        for table, (_, _, totals) in zip(self.model.tables[::-1], self._found[::-1], strict=True):
            weights.insert(0, rest * mix.of(table, self._likeness))
            rest = rest - weights[0] * totals
        return rest, weights

    def _beneath(self, mix: Mix, places: NDArray[np.intp], words: NDArray[np.integer]) -> Floats:
        """The probability of these words at these positions, from the network and the unigram."""
        model = self.model
        predicted = self._predicted(mix)[places, model.rows[words] - model.lexicon.unknown]
        chances: Floats = mix.network * predicted * model.within_row[words]
        return np.asarray(chances + np.float32(1 - mix.network) * model.unigram[words])


def _evidence_before(model: Model, text: Ids) -> NDArray[np.float64]:
    """Summed in whole numbers, so that no other message affects the rounding."""
    steps = np.rint(model.evidence(text) * _EVIDENCE_GRID).astype(np.int64)
    before = np.cumsum(steps) - steps
    opening = np.maximum.accumulate(np.where(text == START, np.arange(len(text)), 0))
    return np.asarray((before - before[opening]) / _EVIDENCE_GRID)


def _largest(values: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """The columns and values of each row's largest few, which it overwrites with −1."""
    rows = np.arange(len(values))
    columns = np.empty((len(values), count), np.intp)
    largest = np.empty((len(values), count), np.float32)
    for rank in range(count):
        columns[:, rank] = best = values.argmax(axis=1)
        largest[:, rank] = values[rows, best]
        values[rows, best] = -1
    return columns, largest
