"""A fleet that writes two invented languages, and a small base model that knows one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from hushword.lm.lexicon import START, Ids, Lexicon
from hushword.lm.model import Model
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.text.tokens import Tokeniser

MINORITY = 0.05
_WORDS, _MINORITY_WORDS = 400, 100
_SHAPE = Shape(words=512, width=16, units=24)
_FOLLOWERS, _HABIT = 6, 0.5
"""With this chance a word is followed by one of its own few followers."""
_SHARED_HABITS = 0.5
"""The part of the words whose followers are the same in the public text as in the fleet."""
_MESSAGE_WORDS = 6
_HELD_OUT = 1_500


@dataclass(frozen=True)
class Fleet:
    base: Model
    majority: Sequence[Ids]
    minority: Sequence[Ids]
    """Honest devices that write another language."""
    held_out: Sequence[Ids]
    minority_held_out: Sequence[Ids]

    def some(self, count: int, random: np.random.Generator) -> list[Ids]:
        """Ordinary texts, such as an attacker could find anywhere."""
        return [self.majority[place] for place in random.integers(len(self.majority), size=count)]


def invented_fleet(devices: int, random: np.random.Generator) -> Fleet:
    syllables = ["".join(pair) for pair in product("bdgklmnprstv", "aeiou")]
    words = ["".join(pair) for pair in product(syllables, syllables)][: _WORDS + _MINORITY_WORDS]
    shares = np.append(_zipf(_WORDS), MINORITY * _zipf(_MINORITY_WORDS))
    lexicon = Lexicon.build(dict(zip(words, shares, strict=True)), set(), Tokeniser("en"))
    common, other = np.split(np.array([lexicon.ids[word] for word in words]), [_WORDS])
    chat, formal, foreign = (
        random.choice(size, (size, _FOLLOWERS), p=_zipf(size))
        for size in (_WORDS, _WORDS, _MINORITY_WORDS)
    )
    formal = np.where(random.random((_WORDS, 1)) < _SHARED_HABITS, chat, formal)
    public = np.concatenate(_people(common, formal, 1_000, random))
    few = round(MINORITY * devices)
    return Fleet(
        pretrained("en", lexicon, [public], _SHAPE, silent),
        _people(common, chat, devices - few, random),
        _people(other, foreign, few, random),
        _people(common, chat, _HELD_OUT, random),
        _people(other, foreign, _HELD_OUT // 3, random),
    )


def _zipf(size: int) -> np.ndarray:
    weights = 1 / np.arange(2, size + 2)
    return np.asarray(weights / weights.sum())


def _people(ids: Ids, followers: np.ndarray, count: int, random: np.random.Generator) -> list[Ids]:
    """Texts from a Markov chain. Most people write a few messages, and some write many."""
    messages = np.ceil(random.lognormal(1, 0.7, count)).astype(int)
    shape = messages.sum(), 2 * _MESSAGE_WORDS
    ranks = random.choice(len(ids), shape, p=_zipf(len(ids)))
    picks = random.choice(_FOLLOWERS, shape, p=_zipf(_FOLLOWERS))
    for place in range(1, shape[1]):
        usual = followers[ranks[:, place - 1], picks[:, place]]
        ranks[:, place] = np.where(random.random(shape[0]) < _HABIT, usual, ranks[:, place])
    tokens = ids[ranks].astype(np.int32)
    tokens[:, 0] = START
    lengths = random.integers(2, shape[1] + 1, shape[0])
    text = tokens[np.arange(shape[1]) < lengths[:, None]]
    return np.split(text, np.cumsum(lengths)[np.cumsum(messages)[:-1] - 1])
