"""Training on one device: a few steps of gradient descent from the shared weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushword.lm.backprop import Trace, backpropagate
from hushword.lm.batch import Batch
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.network import Network

TIER_RANKS = (100, 1_000)
"""The commonest words by public frequency are tier 0, the next tier 1, and all others tier 2."""


def tiers(public: Floats) -> Ids:
    """The tier of each word, given their public frequencies."""
    ranks = np.argsort(np.argsort(-public, kind="stable"))
    return np.searchsorted(TIER_RANKS, ranks, side="right").astype(np.int32)


@dataclass(frozen=True)
class Fit:
    """How the shared weights did on a device's text, before it had taught them anything."""

    loss: float
    hits: int
    """The words that were likelier than any other that may be offered."""
    words: int

    @classmethod
    def of(cls, trace: Trace, batch: Batch, span: slice, context_only: int) -> Self:
        losses, targets = trace.losses[span], batch.targets[span]
        # The target's own error is negative, so the largest is its best rival's probability.
        # Column 0 is `<unk>`, which is never offered.
        best = np.exp(-losses) > trace.errors[span, 1:].max(axis=1)
        hits, words = best & (targets > context_only), targets >= context_only
        return cls(math.fsum(losses.tolist()), int(hits.sum()), int(words.sum()))


class LocalTrainer:
    """Its buffers serve one device after another. Not for sharing between threads."""

    def __init__(
        self,
        network: Network,
        rate: float,
        whitening: Whitening | None = None,
        weights: Floats | None = None,
    ) -> None:
        """With `whitening` the steps follow the natural gradient. `weights` are by target row."""
        self._shared, self._rate, self._weights = network, np.float32(rate), weights
        self._gradient = whitening.gradient if whitening else Trace.gradient
        self._natural = whitening.twice() if whitening else None
        self._local, self._spare = network.like(), network.like()

    def train(self, batches: Sequence[Ids], out: Network) -> Fit:
        """Take a step on each text in turn, and write the sum of the steps' gradients to `out`.

        With whitening, that sum is whitened once. The fit is that of the first text.
        """
        network, everywhere = self._shared, slice(None)
        for step, text in enumerate(batches):
            batch = Batch([text])
            trace = backpropagate(network, batch, weights=self._weights)
            gradient = self._spare if step else out
            self._gradient(trace, everywhere, gradient)
            if step:
                out.flat += gradient.flat
            else:
                fit = Fit.of(trace, batch, everywhere, network.context_only)
            if step + 1 < len(batches):
                if self._natural:
                    self._natural.gradient(trace, everywhere, gradient := self._spare)
                np.multiply(gradient.flat, self._rate, out=self._spare.flat)
                np.subtract(network.flat, self._spare.flat, out=self._local.flat)
                network = self._local
        return fit
