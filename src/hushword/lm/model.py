"""The next-word model: an LSTM over the commonest words, mixed with n-grams over all of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushword.errors import InputError
from hushword.lm import storage
from hushword.lm.lexicon import START, Flag, Floats, Ids, Lexicon
from hushword.lm.memory import BLANK, Memory
from hushword.lm.network import Network, Product
from hushword.lm.ngrams import ID_BITS, ID_MASK, Ngrams
from hushword.lm.storage import Mix
from hushword.text.tokens import Tokeniser

SUGGESTIONS = 3

_LEAST_SHARE = 1e-9
_PRIOR_ODDS = -1.15
"""The log-odds, before its first word, that a message is of the public text's kind."""
_MOST_EVIDENCE = 2.5
_SHARPNESS = 1.3
_COUNTED_SHARE = 2e-5
"""A share under this is mostly guessed, and so is weak evidence."""


class State(NamedTuple):
    """What the model remembers of a message so far. Immutable, so it can be kept and branched."""

    cell: Floats
    output: Floats
    before_last: int
    last: int
    evidence: float = 0.0
    """The sum of `Model.evidence` over the message."""
    first: tuple[Floats, Floats] | None = None
    """The cell and output of the pre-trained network, if the model uses it."""


class Pretrained:
    """The network of the first base model, beside one that has trained on and changed its rows."""

    def __init__(self, memory: Memory, trained: Network, vocabulary: Ids) -> None:
        first, weights = trained.context_only, memory.weights.astype(np.float32)
        self.network = Network(trained.shape, len(memory.vocabulary), first, weights)
        self._vocabulary = memory.vocabulary
        self._columns = self.rows(vocabulary[first:]) - first

    def rows(self, ids: Ids) -> Ids:
        places = np.searchsorted(self._vocabulary[:-1], ids).astype(np.int32)
        return np.where(self._vocabulary[places] == ids, places, self.network.context_only)

    def predict(self, outputs: Floats, product: Product = np.matmul) -> Floats:
        """Over the trained network's rows. That of `<unk>` takes the words that they lack."""
        chances = self.network.predict(outputs, product)
        chances[:, 0] = 0
        chances = chances.take(self._columns, axis=1)
        chances[:, 0] = np.maximum(1 - chances.sum(axis=1), 0)
        return chances


@dataclass(frozen=True, eq=False)
class Model:
    language: str
    lexicon: Lexicon
    unigram: Floats
    """A distribution over the lexicon. That of `<unk>` is the share of words that it lacks."""
    vocabulary: Ids
    """The id of each of the network's rows, ascending. The row of `<unk>` stands for all others."""
    network: Network
    tables: tuple[Ngrams, ...]
    """Each is laid over those before it, and the first over the network and the unigram."""
    mix: Mix
    memory: Memory = BLANK

    def __post_init__(self) -> None:
        if len(self.lexicon) > ID_MASK:
            raise InputError(f"a model holds at most {ID_MASK:,} words")

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(*storage.decode(files.__getitem__))

    def to_files(self) -> dict[str, bytes]:
        return storage.encode(
            storage.Parts(*(getattr(self, name) for name in storage.Parts._fields))
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(*storage.decode(lambda name: (folder / name).read_bytes()))
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
            raise InputError(f"{folder} is not a model folder: {cause}") from None

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser(self.language)

    @cached_property
    def rows(self) -> Ids:
        """The network's row for each id of the lexicon."""
        rows = np.full(len(self.lexicon), self.lexicon.unknown, np.int32)
        rows[self.vocabulary] = np.arange(len(self.vocabulary))
        return rows

    @cached_property
    def pretrained(self) -> Pretrained | None:
        kept = len(self.memory.weights)
        return Pretrained(self.memory, self.network, self.vocabulary) if kept else None

    @cached_property
    def row_shares(self) -> Floats:
        """The unigram, summed by the network's rows."""
        return np.bincount(self.rows, self.unigram, len(self.vocabulary)).astype(np.float32)

    @cached_property
    def within_row(self) -> Floats:
        """Each id's part of its row: all of it, unless the row is that of `<unk>`."""
        rows = np.maximum(self.row_shares, np.float32(1e-30))[self.rows]
        return np.asarray(self.unigram / rows, np.float32)

    @cached_property
    def commonest_outside(self) -> NDArray[np.intp]:
        """The first to be suggested among the words that have no row of their own."""
        ids = np.flatnonzero((self.rows == self.lexicon.unknown) & self.lexicon.suggestible)
        return ids[np.argsort(-self.unigram[ids], kind="stable")[:SUGGESTIONS]]

    def evidence(self, ids: Ids) -> Floats:
        """For each id, the log of how much likelier it is in the public text than in the fleet."""
        public, known = np.zeros(len(ids), np.float32), ids < len(self.memory.unigram)
        public[known] = self.memory.unigram[ids[known]]
        ratios: Floats = np.log((public + _COUNTED_SHARE) / (self.unigram[ids] + _COUNTED_SHARE))
        return ratios.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)

    def encode(self, messages: Iterable[str]) -> Ids:
        """Raw messages, scrubbed and tokenised, as one text of ids."""
        return self.lexicon.encode(messages, self.tokeniser)

    def with_words(self, shares: Mapping[str, float]) -> Self:
        """With discovered words, given as spelled with their shares of all typed words."""
        shares = {word: min(max(_LEAST_SHARE, share), 1.0) for word, share in shares.items()}
        lexicon = self.lexicon.extended(shares, self.tokeniser, Flag.DISCOVERED)
        added = lexicon.frequencies[len(self.lexicon) :]
        if not added.size:
            return self
        unigram = np.concatenate([self.unigram * max(1 - added.sum(), 0.5), added])
        return replace(self, lexicon=lexicon, unigram=unigram / unigram.sum())

    def start(self, tokens: Sequence[str] = ()) -> State:
        """The state at the opening of a message, or after its first folded tokens."""
        rest = self.network.at_rest(1)
        first = rest if self.mix.familiar and self.pretrained else None
        state = self.advance(State(*rest, START, START, 0.0, first), START)
        for token in tokens:
            state = self.advance(state, self.lexicon.ids.get(token, self.lexicon.unknown))
        return state

    def advance(self, state: State, word_id: int) -> State:
        word = np.array([word_id], np.int32)
        cell, output = self.network.step(self.rows[word], state.cell, state.output)
        evidence = state.evidence + self.evidence(word).item()
        first = state.first
        if first and self.pretrained:
            first = self.pretrained.network.step(self.pretrained.rows(word), *first)
        return State(cell, output, state.last, int(word_id), evidence, first)

    def distribution(self, state: State) -> Floats:
        """The next word's probability for every id of the lexicon. Sums to 1.

        Not every word may be offered: see `Lexicon.suggestible`.
        """
        rest, layers, like = 1.0, [], likeness(np.array([state.evidence]))
        for table in reversed(self.tables):
            context = state.last | (state.before_last << ID_BITS if table.order == 3 else 0)
            (start,), (length,), (total,) = table.find(np.array([context]))
            weight, followers = self.mix.of(table, like).item(), slice(start, start + length)
            layers.append(
                (table.keys[followers] & ID_MASK, rest * weight * table.shares[followers])
            )
            rest *= 1 - weight * float(total)
        first = self.network.context_only
        by_row = rest * (1 - self.mix.network) * self.row_shares
        predicted = self.network.predict(state.output)[0]
        if state.first and self.pretrained:
            predicted += like * (self.pretrained.predict(state.first[1])[0] - predicted)
        by_row[first:] += rest * self.mix.network * predicted
        chances: Floats = by_row[first] * self.within_row
        chances[self.vocabulary] = by_row * self.within_row[self.vocabulary]
        for words, shares in layers:
            chances[words] += shares
        return chances


def likeness(evidence: NDArray[np.floating]) -> Floats:
    """The chance that a message is of the public text's kind, given its words so far."""
    return np.asarray((1 + np.tanh((_PRIOR_ODDS + _SHARPNESS * evidence) / 2)) / 2, np.float32)
