"""Whitening gradients by a Kronecker-factored Fisher matrix (Martens and Grosse 2015).

Whitened twice, a gradient is a natural gradient. Whitened once before it is clipped and once after
it is noised, it also spends its norm evenly over the directions that change the predictions,
where a raw gradient spends nearly all of it on a few.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hushword.lm.backprop import Trace, backpropagate
from hushword.lm.batch import Batch
from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.network import Network

_MESSAGES, _WORDS = 256, 12
_INPUT, _DELTA = 0.1, 2e-3
"""The least mean squares that damping assumes: an untrained network's are misleadingly small."""
_CONTEXT_SHARE = 0.01
"""How often a placeholder is taken to occur, since the network never writes one."""


@dataclass(frozen=True)
class Whitening:
    """Inverse square roots of the damped factors: one for each side of each matrix."""

    rows: Floats
    columns: Floats
    joined: Floats
    gates: Floats
    gated: Floats
    outputs: Floats
    dimensions: float
    """The expected squared norm of one word's whitened gradient."""

    @classmethod
    def of(cls, trace: Trace, shares: Floats, damping: float, rare: float) -> Self:
        """`shares` is how often each row occurs.

        Directions with less than `damping` times their factor's mean curvature, and words with a
        share under `rare`, are left to move slowly.
        """
        columns, in_columns = _inverse_root(damping, _INPUT, trace.outputs, trace.input_deltas)
        joined, in_joined = _inverse_root(damping, _INPUT, trace.joined)
        gates, in_gates = _inverse_root(damping, _DELTA, trace.gate_deltas)
        gated, in_gated = _inverse_root(damping, _INPUT, trace.gated)
        outputs, in_outputs = _inverse_root(damping, _DELTA, trace.output_deltas)
        rows = np.outer((shares + rare) ** -0.5, np.ones(len(columns))).astype(np.float32)
        in_rows = float(np.sum(shares / (shares + rare)))
        dimensions = in_rows * in_columns + in_joined * in_gates + in_gated * in_outputs
        # The host's weights and damping can make it NaN. Clipping to NaN would fail on just those
        # texts whose gradient is zero.
        return cls(rows, columns, joined, gates, gated, outputs, float(np.nan_to_num(dimensions)))

    @classmethod
    def imagined(
        cls, network: Network, damping: float, rare: float, random: np.random.Generator
    ) -> Self:
        """From text that the network writes itself, so from nothing but its weights."""
        text, shares = imagine(network, random)
        return cls.of(backpropagate(network, Batch([text])), shares, damping, rare)

    def gradient(self, trace: Trace, span: slice, out: Network) -> None:
        """Write the whitened gradient of these positions into `out`, faster than `apply` would."""
        part = Trace(**{name: rows[span] for name, rows in vars(trace).items()})
        # The gates' factor is by far the largest, so it goes on whichever has the fewer rows.
        afterwards = len(part.joined) > len(out.gates)
        replace(
            part,
            input_deltas=part.input_deltas @ self.columns,
            outputs=part.outputs @ self.columns,
            joined=part.joined @ self.joined,
            gate_deltas=part.gate_deltas if afterwards else part.gate_deltas @ self.gates,
            gated=part.gated @ self.gated,
            output_deltas=part.output_deltas @ self.outputs,
        ).gradient(slice(None), out)
        out.words *= self.rows
        if afterwards:
            out.gates[:] = out.gates @ self.gates

    def twice(self) -> Self:
        """What gives the natural gradient in one go."""
        sides = ("columns", "joined", "gates", "gated", "outputs")
        squares = {side: getattr(self, side) @ getattr(self, side) for side in sides}
        return replace(self, rows=self.rows**2, **squares)

    def apply(self, gradient: Network) -> Network:
        result = gradient.like()
        result.words[:] = self.rows * (gradient.words @ self.columns)
        result.gates[:] = self.joined @ gradient.gates @ self.gates
        result.projection[:] = self.gated @ gradient.projection @ self.outputs
        return result


def _inverse_root(damping: float, least: float, *samples: Floats) -> tuple[Floats, float]:
    """Of the samples' damped second moment, with the number of directions that it leaves in."""
    moment = sum((rows.T @ rows).astype(np.float64) / len(rows) for rows in samples)
    values, vectors = np.linalg.eigh(np.nan_to_num(moment, posinf=0, neginf=0))
    values = np.maximum(values, 0)
    damped = values + damping * max(values.mean(), least)
    root = (vectors * damped**-0.5) @ vectors.T
    return root.astype(np.float32), float(np.sum(values / damped))


def imagine(network: Network, random: np.random.Generator) -> tuple[Ids, Floats]:
    """A text sampled from the network, and how often it expects each row."""
    first = network.context_only
    text = np.full((_MESSAGES, _WORDS + 1), START, np.int32)
    shares = np.zeros(len(network.words), np.float32)
    cell, output = network.at_rest(_MESSAGES)
    for place in range(_WORDS):
        cell, output = network.step(text[:, place], cell, output)
        chances = network.predict(output)
        shares[first:] += chances.mean(axis=0) / _WORDS
        passed = np.cumsum(chances, axis=1)[:, :-1] < random.random((_MESSAGES, 1), np.float32)
        text[:, place + 1] = first + np.count_nonzero(passed, axis=1)
    shares[:first] = _CONTEXT_SHARE
    shares[START] = 1 / _WORDS
    return text.ravel(), shares
