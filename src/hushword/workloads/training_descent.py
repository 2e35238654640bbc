"""Private natural gradient descent: one whitened, clipped gradient from each sampled device."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushword.lm.backprop import backpropagate
from hushword.lm.batch import CORES, Batch, cores, groups, tiled, window
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.local import Fit
from hushword.lm.network import Network
from hushword.privacy.bounds import UNIT, to_grid
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise
from hushword.protocol.curve import Curve
from hushword.protocol.defences import UNDEFENDED, Limits
from hushword.protocol.training import CURVE_POINTS, Descent
from hushword.workloads.training_curve import MEASURE_CLIP, MEASURES, measure, point
from hushword.workloads.training_limits import Direction, confine, follow
from hushword.workloads.training_retention import Anchor

_WINDOW = 384
"""The most tokens of one device in one round."""
_CLIP_TOKENS = 8
"""The clip norm is the expected norm of the gradient of so many words."""
_TYPICAL_TOKENS = 50
_MOMENTUM = 0.8
_ROUNDS_PER_WHITENING = 5
_AVERAGED = 0.15
"""The average of the weights remembers about this share of the rounds."""


class Trainee(NamedTuple):
    """All that one round hands to the next, changed in place. It derives from noised sums alone."""

    weights: Floats
    velocity: Floats
    average: Floats
    measures: NDArray[np.int64]
    """A noised sum on the grid for each point of the curve."""

    @classmethod
    def starting(cls, network: Network) -> Self:
        flat, measures = network.flat, np.zeros((CURVE_POINTS, MEASURES), np.int64)
        return cls(flat.copy(), np.zeros_like(flat), flat.copy(), measures)

    def curve(self, plan: Descent) -> Curve:
        lengths = np.bincount(_point_of(np.arange(plan.rounds), plan))
        points = zip(np.cumsum(lengths).tolist(), lengths, self.measures / UNIT, strict=False)
        return Curve(
            points=tuple(
                point(end, noisy, plan.curve_multiplier * math.sqrt(length))
                for end, length, noisy in points
                if length
            )
        )


def _point_of(rounds: NDArray[np.intp], plan: Descent) -> NDArray[np.intp]:
    return rounds * CURVE_POINTS // plan.rounds


def descend(
    trainee: Trainee,
    anchor: Anchor,
    texts: Sequence[Ids],
    plan: Descent,
    rounds: range,
    noise: Noise,
    limits: Limits = UNDEFENDED,
) -> Iterator[int]:
    """Run these rounds on texts of vocabulary rows, yielding how many are done after each."""
    weights, velocity, average, measures = trainee
    network = anchor.network.like(weights)
    expected = plan.sampling * max(len(texts), 1)
    trend = np.zeros_like(weights)

    def draw() -> NDArray[np.int64]:
        for_weights = noise.gaussian(plan.multiplier, len(weights))
        return np.append(for_weights, noise.gaussian(plan.curve_multiplier, MEASURES))

    with cores() as pool:
        for number in rounds:
            public, done = np.random.default_rng(number), number / plan.rounds
            if (number - rounds.start) % _ROUNDS_PER_WHITENING == 0:
                thawed = Whitening.imagined(network, plan.damping, plan.rare, public)
            whitening = anchor.frozen(thawed, done)
            sampled = np.flatnonzero(noise.random.coins(plan.sampling, len(texts)))
            turns = noise.random.below(2**32, len(sampled)).tolist()
            cohort = [
                window(texts[device], _WINDOW, turn)
                for device, turn in zip(sampled.tolist(), turns, strict=True)
            ]
            held_back = pool.submit(anchor.pull, network, public)
            direction = Direction(trend, limits.opposition)
            total = clipped_sum(network, whitening, cohort, pool, direction, limits.concentration)
            noisy, measured = np.split(noise.added(total.astype(np.int64), draw), [-MEASURES])
            measures[_point_of(np.array(number), plan)] += measured

            # A clipped gradient of n words is about √(n / dimensions) times their mean gradient.
            scale = math.sqrt(whitening.dimensions / _TYPICAL_TOKENS) / (UNIT * expected)
            step = whitening.apply(held_back.result())
            step.flat += scale * noisy
            follow(trend, step.flat, _MOMENTUM)
            velocity *= _MOMENTUM
            velocity += whitening.apply(step).flat
            weights -= plan.learning_rate * min(1, (number + 1) / 5, 2 * (1 - done)) * velocity
            average += (weights - average) / (1 + _AVERAGED * number)
            yield number + 1


def clipped_sum(
    network: Network,
    whitening: Whitening,
    cohort: Sequence[Ids],
    pool: Executor,
    direction: Direction | None = None,
    concentration: float | None = None,
) -> NDArray[np.float64]:
    """The gradients of texts of vocabulary rows, and then their measures.

    On the grid, and exactly the sum of what each device would give if it were alone.
    """
    batches = list(groups([text for text in cohort if len(text)]))
    shards = [batches[core::CORES] for core in range(CORES)]
    summed = partial(_shard_sum, network, whitening, direction, concentration)
    total: NDArray[np.float64] = np.sum(list(pool.map(summed, shards)), axis=0)
    return total


def _shard_sum(
    network: Network,
    whitening: Whitening,
    direction: Direction | None,
    concentration: float | None,
    batches: Sequence[Sequence[Ids]],
) -> NDArray[np.float64]:
    clip = math.sqrt(_CLIP_TOKENS * whitening.dimensions + 1)
    total = GridSum(network.flat.size, clip)
    gradient, measures = network.like(total.vector), np.zeros(MEASURES)
    # A warning would tell the host something about a text.
    with np.errstate(all="ignore"):
        for texts in batches:
            batch = Batch(texts)
            trace = backpropagate(network, batch, tiled)
            for span in batch.spans:
                whitening.gradient(trace, span, gradient)
                if concentration:
                    confine(gradient, clip, concentration)
                if not (direction and direction.opposed_by(gradient.flat)):
                    total.add()
                fit = Fit.of(trace, batch, span, network.context_only)
                measures += to_grid(measure(fit.loss, fit.hits, fit.words), MEASURE_CLIP)
    return np.append(total.total(), measures)
