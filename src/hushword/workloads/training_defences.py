"""Screening the devices' texts, before training, for bursts and for tight clusters.

What a device loses here follows from its own text, public facts and noised values alone. Texts are
handled in runs for speed, so all that mixes them in one array is in whole numbers.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushword.lm.batch import groups
from hushword.lm.lexicon import START, Ids
from hushword.lm.model import Model
from hushword.lm.ngrams import ID_BITS, ID_MASK, Keys
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise
from hushword.protocol.defences import CELLS, TABLES, Defences
from hushword.workloads.training_census import Cells, Census, clustered

FREE_REPEATS = 3

_RUN_TOKENS = 2**15
_HISTORY_PER_REPEAT = 33
"""So many other phrases in a device's text allow a phrase one more repeat."""
_SLACK = 10
"""A word may follow a context so many times as often as its share elsewhere predicts."""
_OPEN_RATIO = 4
"""START and `<unk>` each stand for many contexts. So a word may open one message in so many, and
follow `<unk>` once for so many times that `<unk>` does, as it does in another language."""
_VOTE = UNIT // math.isqrt(TABLES)


class _Pairs:
    """Every token of some texts, end to end, with the one before it."""

    def __init__(self, texts: Sequence[Ids], unknown: int) -> None:
        lengths = np.array([len(text) for text in texts])
        self.tokens = np.concatenate(texts).astype(np.int64)
        self.owners = np.repeat(np.arange(len(texts)), lengths)
        self.places = np.arange(len(self.tokens)) - (np.cumsum(lengths) - lengths)[self.owners]
        # A text opens with START, which ends no pair, so no pair spans two texts.
        self.before = np.roll(self.tokens, 1)
        self.keys = self.before << ID_BITS | self.tokens
        self.known = self.tokens > unknown
        self.foreign = self.tokens == unknown
        """Pairs that end outside the lexicon. They look alike as ids, and plant no suggestion."""


def without_bursts(texts: Sequence[Ids], base: Model) -> list[Ids]:
    """Each text without the words that end a burst in it. What follows one opens a message."""
    return [text for run in groups(texts, _RUN_TOKENS) for text in _calmed(run, base)]


def _calmed(texts: Sequence[Ids], base: Model) -> list[Ids]:
    pairs = _Pairs(texts, base.lexicon.unknown)
    tokens, owners, known = pairs.tokens, pairs.owners, pairs.known
    owned = np.unique(owners[known], return_inverse=True)[1] << 2 * ID_BITS | pairs.keys[known]
    phrases, first, phrase, counts = np.unique(owned, True, True, True)
    context = np.unique(phrases >> ID_BITS, return_inverse=True)[1]
    writers = owners[known][first]
    # Repeats use the history up, so that it cannot vouch for many phrases at once.
    history = np.bincount(np.append(writers, owners[pairs.foreign]))
    np.subtract.at(history, writers, np.maximum(counts - FREE_REPEATS, 0))
    history = np.maximum(history, 0)
    # No public text speaks for another language, so a word's other uses on the device do too.
    word = np.unique(writers << ID_BITS | phrases & ID_MASK, return_inverse=True)[1]
    own = UNIT * (np.bincount(word)[word] - 1) // np.bincount(owners)[writers]
    shares = _SLACK * np.maximum(own, _public_shares(pairs.keys[known][first], base))
    before, unknown = pairs.before[known][first], base.lexicon.unknown
    shares = np.maximum(shares, (before == START) * (UNIT // _OPEN_RATIO))
    expected = np.bincount(context, counts).astype(np.int64)[context] * shares // UNIT
    strange = np.bincount(owners[pairs.foreign & (pairs.before == unknown)], minlength=len(texts))
    expected += (before == unknown) * strange[writers] // _OPEN_RATIO
    allowed = FREE_REPEATS + history[writers] // _HISTORY_PER_REPEAT + expected

    tokens[np.flatnonzero(known)[(counts > allowed)[phrase]]] = START
    kept = (tokens != START) | (np.append(tokens[1:], START) != START)
    ends = np.cumsum(np.bincount(owners[kept], minlength=len(texts)))
    return np.split(tokens[kept].astype(np.int32), ends[:-1])


def _public_shares(pairs: Keys, base: Model) -> NDArray[np.int64]:
    """On the grid, how likely public text makes each pair's second word, there or anywhere."""
    tables = (table for table in base.tables if table.order == 2 and not table.private)
    shares = np.max([base.unigram[pairs & ID_MASK], *(one.share_of(pairs) for one in tables)], 0)
    # The host picks the base model, and an overflow's warning would tell it of a word.
    return np.asarray(UNIT * np.fmax(np.fmin(shares, 1), 0), np.int64)


def take_census(texts: Sequence[Ids], unknown: int, multiplier: float, noise: Noise) -> Census:
    """A device adds `_VOTE` to one cell of each table, a norm of UNIT, or else nothing."""
    blank = Census.blank(noise.random)
    exact = _VOTE * np.bincount(_sketches(texts, unknown, blank)[1].ravel(), minlength=CELLS)
    noisy = (exact + noise.gaussian(multiplier, CELLS)) / _VOTE
    return Census(blank.salts, noisy.astype(np.float32))


def _sketches(texts: Sequence[Ids], unknown: int, census: Census) -> tuple[NDArray[np.intp], Cells]:
    """The devices that have words, and their cells by the pairs that they type."""
    devices, cells, done = [np.empty(0, np.intp)], [np.empty((0, TABLES), np.intp)], 0
    for run in groups(texts, _RUN_TOKENS):
        pairs = _Pairs(run, unknown)
        used = pairs.known | pairs.foreign
        # A foreign pair matches only in an equal text, or another language would be a cluster.
        checksums = np.zeros(len(run), np.int64)
        np.add.at(checksums, pairs.owners, pairs.tokens * pairs.places**2 & ID_MASK)
        marks = checksums[pairs.owners] + pairs.places & ID_MASK
        keys = pairs.keys | (pairs.foreign * marks) << 2 * ID_BITS
        present, starts = np.unique(pairs.owners[used], return_index=True)
        cells.append(census.cells(keys[used], starts))
        devices.append(done + present)
        done += len(run)
    return np.concatenate(devices), np.concatenate(cells)


def screened(
    texts: Sequence[Ids], base: Model, plan: Defences, census: Census | None, noise: Noise
) -> tuple[list[Ids], Census | None]:
    """The texts that may train, one a device, and the census, which is taken if none is given."""
    kept = without_bursts(texts, base) if plan.bursts else list(texts)
    multiplier, unknown = plan.density_multiplier, base.lexicon.unknown
    if multiplier is None:
        return kept, None
    census = census or take_census(kept, unknown, multiplier, noise)
    devices, cells = _sketches(kept, unknown, census)
    for device in devices[clustered(census.crowding(multiplier, len(kept)), cells)]:
        kept[device] = kept[device][:0]
    return kept, census
