"""Other ways to release a set union, as yardsticks. Each returns the expected number of words.

All take the product's neighbours, one device's words present or absent, and get every advantage:
the tight Gaussian curve, and caps and splits tuned on the very data at no cost in privacy.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from hushword.privacy.accounting import calibrate
from hushword.privacy.events import Gaussian
from hushword.workloads.holdings import Floats, Holdings, Integers

CAPS = (1, 2, 3, 4, 6, 8, 12, 20, 35, 50, 100)
SPLITS = ((1.0,), (0.1, 0.9), (1 / 13, 3 / 13, 9 / 13))
"""DP-SIPS's shares of the budget by round. With one round it is the weighted Gaussian."""
LAPLACE, CAPPED, SIPS = "Laplace, cap 8", "Best capped count", "DP-SIPS"


class Baselines:
    def __init__(self, holdings: Holdings, epsilon: float, delta: float, seed: int) -> None:
        """A device over a cap keeps a random part of its words, as the libraries have it."""
        self._epsilon, self._delta = epsilon, delta
        # Not the stream that ordered a generated fleet's words, whose draws would unshuffle them.
        self._random = np.random.default_rng([seed, 1])
        self._devices = np.repeat(np.arange(holdings.sizes.size, dtype=np.int32), holdings.sizes)
        shuffled = np.argsort(self._devices + self._random.random(self._devices.size))
        self._words = holdings.words[shuffled]
        self._ranks = np.arange(self._words.size) - np.repeat(holdings.starts[:-1], holdings.sizes)
        largest = holdings.sizes.max(initial=1)
        self._caps = [
            cap for before, cap in zip((0, *CAPS), CAPS, strict=False) if before < largest
        ]
        self._sigma = calibrate(lambda sigma: [Gaussian(multipliers=(sigma,))], epsilon, delta / 2)

    def all(self) -> dict[str, float]:
        counts = {cap: self._counts(cap) for cap in {*self._caps, 8}}
        rules = (self.laplace, self.gaussian, self.optimal)
        large = self._caps[-1:] if self._words.size > 10**7 else self._caps
        return {
            LAPLACE: self._expected(counts[8], self.laplace(8, counts[8].size)),
            CAPPED: max(
                self._expected(counts[cap], rule(cap, counts[cap].size))
                for cap in self._caps
                for rule in rules
            ),
            SIPS: max(self.sips(cap, split) for cap in large for split in SPLITS),
        }

    def _counts(self, cap: int) -> Integers:
        """How many words have each number of holders."""
        return np.bincount(np.bincount(self._words[self._ranks < cap]), minlength=1)

    @staticmethod
    def _expected(words: Integers, chances: Floats) -> float:
        return float(words[1:] @ chances[1:])

    def laplace(self, cap: int, size: int) -> Floats:
        """The chance of release for each count under `size` (Korolova et al. 2009)."""
        over = (np.arange(size) - 1) * self._epsilon / cap + math.log(2 * self._delta / cap)
        tail = np.exp(-np.abs(over)) / 2
        return np.where(over < 0, tail, 1 - tail)

    def gaussian(self, cap: int, size: int) -> Floats:
        return ndtr((np.arange(size) - 1) / (self._sigma * cap**0.5) + ndtri(self._delta / 2 / cap))

    def optimal(self, cap: int, size: int) -> Floats:
        """The best rule for one word (Desfontaines et al. 2022), on a `cap`th of the budget."""
        growth, delta = math.exp(self._epsilon / cap), self._delta / cap
        chances = [0.0]
        while len(chances) < size and (last := chances[-1]) < 1:
            chances.append(min(growth * last + delta, 1 - (1 - last - delta) / growth, 1))
        return np.pad(chances, (0, size - len(chances)), constant_values=1)

    def sips(self, cap: int, split: Sequence[float]) -> float:
        """Rounds of the weighted Gaussian (Gopi et al. 2020), each without the words already out
        (Swanberg et al. 2023). The last round's yield is an expectation, the others' are drawn.
        """
        devices, words = self._devices[self._ranks < cap], self._words[self._ranks < cap]
        sizes = np.arange(1, cap + 1)
        found = 0
        for share in split:
            sigma = self._sigma / share**0.5
            threshold = np.max(sizes**-0.5 - sigma * ndtri(self._delta / 2 * share / sizes))
            weights = np.bincount(words, np.bincount(devices)[devices] ** -0.5)
            chances = ndtr((weights - threshold) / sigma) * (weights > 0)
            expected = found + chances.sum()
            out = self._random.random(chances.size) < chances
            found += out.sum()
            devices, words = devices[~out[words]], words[~out[words]]
        return float(expected)


def yields(holdings: Holdings, epsilon: float, delta: float, draws: int) -> dict[str, float]:
    """By method, the mean over so many choices of the words that devices keep."""
    each = [Baselines(holdings, epsilon, delta, seed).all() for seed in range(draws)]
    return {method: float(np.mean([draw[method] for draw in each])) for method in each[0]}
