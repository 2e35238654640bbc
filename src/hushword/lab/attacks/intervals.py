"""Means of independent trials, with confidence intervals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from scipy.stats import binomtest

from hushword.lab.attacks.distinguishing import CONFIDENCE


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float

    @classmethod
    def of_mean(cls, values: NDArray[np.float64]) -> Self:
        return cls._around(values.mean(), values)

    @classmethod
    def of_difference(cls, first: NDArray[np.float64], second: NDArray[np.float64]) -> Self:
        return cls._around(first.mean() - second.mean(), first, second)

    @classmethod
    def of_rates(cls, first: NDArray[np.float64], second: NDArray[np.float64]) -> Self:
        """The difference of two samples of 0 and 1, from Wilson's interval for each (Newcombe).

        Student's interval would have no width where neither sample holds a 1.
        """
        rate, other = float(first.mean()), float(second.mean())
        (low, high), (other_low, other_high) = (
            binomtest(int(sample.sum()), len(sample)).proportion_ci(CONFIDENCE, "wilson")
            for sample in (first, second)
        )
        gain = rate - other
        below = math.hypot(rate - low, other_high - other)
        return cls(gain, gain - below, gain + math.hypot(high - rate, other - other_low))

    @classmethod
    def _around(cls, mean: float, *samples: NDArray[np.float64]) -> Self:
        error = math.sqrt(sum(sample.var(ddof=1) / len(sample) for sample in samples))
        margin = stdtrit(min(map(len, samples)) - 1, (1 + CONFIDENCE) / 2) * error
        return cls(float(mean), float(mean - margin), float(mean + margin))

    def scaled(self, factor: int, digits: int) -> str:
        mean, low, high = (factor * value for value in (self.mean, self.low, self.high))
        return f"{mean:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"
