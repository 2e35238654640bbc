"""Where devices' weights are worth most. It decides the yield, and the guarantee is indifferent.

The proof asks one thing of this module: a word's gain and stake depend on its own noised history
alone, and a device's pace and reserve on its own words. The constants were fitted on several fleets
at once, and the yield is flat around them. They are relative to the threshold, to serve every ε.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from hushword.privacy.bounds import UNIT
from hushword.protocol.union import ROUNDS
from hushword.workloads.casing import CAPITALS, emphasis
from hushword.workloads.holdings import Floats, Holdings, Integers

SCOUTING = 0.2
"""The part of a vote's ε that is spent on scouting."""

CASING_FACTOR = 256
"""What a device wants its casing gains multiplied by."""
RESERVING = 12
"""The round before which devices set weight aside for casing."""

_USUAL_BOOST = 1.7
_FIRST_ROUND_SIGMAS = 2
_FULL_GAIN = 256
_IDLE = 0.03 * _FULL_GAIN
_HOPELESS = 0.02
_TIMES = (np.arange(ROUNDS) + 0.5) / ROUNDS - 0.5
# The first rounds are poorly aimed, and the last ones come too late to steer by. Later rounds are
# better aimed than earlier ones, so they count for more in the score.
_SPENDING = np.exp(-2.3 * _TIMES**2)
_SPENDING /= _SPENDING.sum()
_COUNTING = np.round(128 * np.exp(0.45 * _TIMES - 1.9 * _TIMES**2)).astype(np.int64)
_NORM = math.sqrt(_COUNTING @ _COUNTING)
_BREVITY = np.round(48 / np.clip(np.arange(21), 3, 20)).astype(np.int64)
"""By length, how likely a word is to be common: common words tend to be short."""


def score_threshold(threshold: int) -> int:
    """The threshold of one draw, carried over to the rounds' weighted sum."""
    return math.ceil(_NORM * threshold * (1 + 1e-12)) + 2 * int(_COUNTING.sum())


def pace(done: int, squares: Integers, budgets: Integers) -> Floats:
    """The factor that each device wants for its weights. One with little at stake saves."""
    allowance = budgets * (_SPENDING[done] / _SPENDING[done:].sum())
    factors: Floats = np.sqrt(allowance / np.maximum(squares, _IDLE**2))
    return factors


class Race:
    """The noised histories of the words that are still running, and their next gains."""

    def __init__(self, words: Integers, threshold: float, sigma: float) -> None:
        self.words = words
        self.scores = np.zeros(words.size, np.int64)
        self._threshold, self._sigma = threshold, sigma
        self._done = 0
        # For the weights: the first round's sums, and a least-squares fit to the later ones.
        self._first, self._products, self._exposures = np.zeros((3, words.size))
        self.gains = np.full(words.size, float(_FULL_GAIN))

    def advance(self, noised: Integers) -> None:
        """Take in a round's noised sums, and drop the words that cannot catch up."""
        self.scores += _COUNTING[self._done] * noised
        if self._done:
            worth = self.gains / _FULL_GAIN
            exposure = worth * np.sqrt(_SPENDING[self._done] / (worth * worth + 0.1))
            self._products += exposure * noised / UNIT
            self._exposures += exposure * exposure
        else:
            self._first = noised / (UNIT * math.sqrt(_SPENDING[0]))
        self._done += 1
        if self._done == ROUNDS:
            return
        past = float(np.square(_COUNTING[: self._done] / _NORM).sum())
        left, sigma = 1 - past, self._sigma
        score = self.scores / (_NORM * UNIT)
        course = score / past
        hope = ndtr((course - 0.85 * self._threshold) * (math.sqrt(past) / sigma))
        lacking = self._threshold + 0.8 * sigma - score
        need = np.clip(lacking / (left * np.maximum(course, 1)), 0, 1)
        self.gains = np.round(_FULL_GAIN * hope * need * need * need)
        self.keep(np.flatnonzero(hope > _HOPELESS))

    def keep(self, places: Integers) -> None:
        for name in ("words", "scores", "gains", "_first", "_products", "_exposures"):
            setattr(self, name, getattr(self, name)[places])

    def weights(self, totals: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """Each word's weight had it not been steered, and its standard error.

        This compares words, so call it only when all but the released ones have been dropped.
        `totals` adds in the sums over the words that race on other workers.
        """
        # Later rounds give a word more, as its rivals drop out: the boost is measured on all words.
        prior = 3 * self._threshold
        sums = math.fsum(self._first * self._exposures), math.fsum(self._products)
        unsteered, steered = totals(np.array(sums))
        boost = min(max((steered + _USUAL_BOOST * prior) / (max(unsteered, 0) + prior), 1), 5)
        weights, errors = self._fitted(boost)
        # A word whose rivals are all safe gets far more than that boost. The first round was not
        # steered, so no weight is believed that lies far above what that round saw.
        highest = self._first + _FIRST_ROUND_SIGMAS * self._sigma / math.sqrt(_SPENDING[0])
        return np.minimum(weights, np.maximum(highest, self._threshold)), errors

    def stakes(self) -> Floats:
        """For each word, the part of its unsteered weight that its casing needs.

        It is zero for a word near the threshold, whose holders have nothing to spare.
        """
        over = self._fitted(_USUAL_BOOST)[0] / self._threshold
        return np.where(over > 1, 0.38 * over**-0.8, 0)

    def _fitted(self, boost: float) -> tuple[Floats, Floats]:
        exposures = _SPENDING[0] + boost**2 * self._exposures
        weights = (_SPENDING[0] * self._first + boost * self._products) / exposures
        return np.maximum(weights, self._threshold / 8), self._sigma / np.sqrt(exposures)


def _whole(gains: Floats) -> Integers:
    return np.asarray(np.ceil(gains), np.int64)


def reserves(holdings: Holdings, stakes: Floats, budgets: Integers) -> Integers:
    """What each device sets aside for its spellings of the words with `stakes`."""
    voters = holdings.only((stakes > 0)[holdings.words])
    votes = _whole(UNIT * stakes[voters.words] * emphasis(voters.styles))
    return np.minimum(voters.by_device(votes**2) // np.maximum(holdings.sizes, 1), budgets * 3 // 4)


def casing_gains(
    voters: Holdings, sizes: Integers, stakes: Floats, needs: Floats, spare: Integers
) -> Integers:
    """For each entry, its stake and a part of what its device has to `spare`, by `needs`.

    But for its emphasis, a vote is the same whichever spelling it is for.
    """
    wants = _whole(32 * needs[voters.words]) ** 2
    left = spare / np.maximum(voters.by_device(wants), 1) / CAPITALS**2
    squares = (UNIT * stakes[voters.words]) ** 2 / np.repeat(sizes, voters.sizes)
    squares += wants * np.repeat(left, voters.sizes)
    return _whole(np.sqrt(squares) * emphasis(voters.styles) / CASING_FACTOR)


def odds(holdings: Holdings) -> Integers:
    """For each entry, how much its device favours it for a vote. Repeats are seldom slips."""
    lengths = np.minimum(holdings.lengths, _BREVITY.size - 1)
    favour: Integers = _BREVITY[lengths][holdings.words] * np.minimum(holdings.repeats, 8)
    return favour


def vote_gains(sightings: Floats, threshold: float) -> Integers:
    """More for a word that the scouting saw, less again for one that has votes to spare."""
    seen = np.exp(9 * np.clip(sightings / threshold, 0, 0.5))
    return _whole(16 * seen / np.maximum(sightings / threshold, 1) ** 2)


def vote_weights(votes: Floats, sightings: Floats, scouting: float) -> tuple[Floats, Floats]:
    """Sightings are unbiased and noisy; votes are exact and steered. Weigh each by its variance."""
    guess = 0.75 * votes
    doubt, noise = (0.4 * np.maximum(guess, sightings)) ** 2, 2 / scouting**2
    weights = (guess * noise + np.maximum(sightings, 0) * doubt) / (noise + doubt)
    return weights, np.sqrt(noise * doubt / (noise + doubt))
