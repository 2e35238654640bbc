"""What one person may spend over tasks that the host picks as it goes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from hushword.privacy.accounting import ORDERS, renyi_curve, renyi_epsilons
from hushword.privacy.events import Event, failure_delta
from hushword.record import Record


def _known_order(order: int) -> int:
    if order not in ORDERS:
        raise ValueError(f"must be one of {', '.join(map(str, ORDERS))}")
    return order


class Budget(Record):
    """A Rényi filter: whatever it admits is (`epsilon`, `delta`)-private as a whole.

    That holds even when each task is chosen after seeing the last one's results (Feldman and Zrnic
    2021), but only for an order and a split of δ that are fixed first. Half of `delta` is for the
    thresholds' failures, and half for the way from the Rényi divergence to ε.
    """

    epsilon: Annotated[float, Field(gt=0)]
    delta: Annotated[float, Field(gt=0, lt=1)]
    order: Annotated[int, AfterValidator(_known_order)]

    @classmethod
    def covering(cls, events: Sequence[Event], delta: float) -> Self:
        """The smallest budget that admits these events, whose failures are at most `delta`."""
        epsilons = renyi_epsilons(renyi_curve(events), delta)
        least = math.floor(epsilons.min() * 1000 + 2) / 1000
        return cls(epsilon=least, delta=2 * delta, order=ORDERS[int(epsilons.argmin())])

    def spent(self, curve: NDArray[np.float64]) -> float:
        """The part of `epsilon` that tasks with this sum of Rényi curves take."""
        return float(renyi_epsilons(curve, self.delta / 2)[ORDERS.index(self.order)])

    def admits(self, events: tuple[Event, ...]) -> bool:
        return _admits(self, events)


@lru_cache(maxsize=64)
def _admits(budget: Budget, events: tuple[Event, ...]) -> bool:
    spent = budget.spent(renyi_curve(events))
    return spent <= budget.epsilon and failure_delta(events) <= budget.delta / 2
