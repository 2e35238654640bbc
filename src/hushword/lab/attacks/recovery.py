"""How much of their messages an attack got back, with the victims' text and without it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import betaincinv

from hushword.lab.attacks.distinguishing import CONFIDENCE
from hushword.lab.attacks.intervals import Interval
from hushword.lm.lexicon import Ids

Trial = tuple[Ids, Ids]
"""A message, and the attacker's guess of it."""


@dataclass(frozen=True)
class Recovery:
    """Shares of a message. A gain is over the same attack where the victim's text was left out."""

    route: str
    sees: str
    protected: bool
    victims: int
    """Those whose text was in."""
    words: float
    """In any order."""
    word_gain: Interval
    pairs: float
    """Of neighbouring words, in their order."""
    pair_gain: Interval
    messages: float
    """Recovered whole."""
    message_gain: Interval
    messages_at_most: float
    """An exact binomial bound on that share, one-sided."""

    @classmethod
    def of(
        cls,
        route: str,
        sees: str,
        protected: bool,
        present: Iterable[Trial],
        absent: Iterable[Trial],
    ) -> Self:
        given, withheld = (
            np.array([_marks(true.tolist(), guess.tolist()) for true, guess in trials]).T
            for trials in (present, absent)
        )
        words, pairs, messages = given.mean(axis=1).tolist()
        word_gain, pair_gain = map(Interval.of_difference, given[:2], withheld[:2])
        message_gain = Interval.of_rates(given[2], withheld[2])
        victims, whole = given.shape[1], given[2].sum()
        most = float(np.nan_to_num(betaincinv(whole + 1, victims - whole, CONFIDENCE), nan=1))
        shares = words, word_gain, pairs, pair_gain, messages, message_gain, most
        return cls(route, sees, protected, victims, *shares)


def _marks(true: Sequence[int], guess: Sequence[int]) -> tuple[float, float, float]:
    words = Counter(true) & Counter(guess)
    pairs = Counter(pairwise(true)) & Counter(pairwise(guess))
    return words.total() / len(true), pairs.total() / (len(true) - 1), float(true == guess)
