"""Federated natural gradient descent: local steps on each device, and momentum on their sum."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from hushword.lm.batch import split_messages
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.local import LocalTrainer, tiers
from hushword.protocol.curve import CURVE, Curve
from hushword.protocol.device_training import CURVE_POINTS, TALLIES, Recipe
from hushword.protocol.stage import Files
from hushword.workloads.device_jobs import Job, Shared, whitening_for
from hushword.workloads.device_routes import Arrays, Noised
from hushword.workloads.training_curve import MEASURE_CLIP, measure, point
from hushword.workloads.training_limits import confine, follow
from hushword.workloads.training_retention import Anchor

_UPDATE, _QUANTILE, _MEASURES = np.sqrt([0.96, 0.01, 0.03]).tolist()
"""How a device's norm is divided. All three parts share one noised sum, and so one cost."""
_CLIP_RATE = 0.3
_CLIP_NOISE = 0.15
"""The clip norm moves at half its rate if the share that was clipped is this uncertain."""
_WORDS_IN_MEAN = 4
"""The mean update is about so many times one word's mean gradient."""
_TREND_MEMORY = 0.97
"""Long, since the noise of many rounds largely cancels."""
_ROUNDS_PER_WHITENING = 5
_AVERAGED = 0.15
"""The average of the weights remembers about this share of the rounds."""


def local_plan(recipe: Recipe, text: Ids, newcomer: bool) -> tuple[list[Ids], float]:
    """A device's batches, in order, and its weight."""
    messages = [message for message in split_messages(text) if len(message) > 1]
    words = sum(map(len, messages)) - len(messages)
    count = min(recipe.local_steps, len(messages))
    batches = [np.concatenate(messages[first::count]) for first in range(count)]
    if batches and (newcomer or words < recipe.little_words):
        extra = [batches[step % count] for step in range(recipe.extra_steps)]
        return batches + extra, recipe.low_weight
    return batches, min(words / recipe.active_words, 1.0)


class Descent(Job):
    def vector(self, text: Ids, first: bool) -> Floats:
        """The clipped and weighted update, and then the tallies."""
        stage, model = self.stage, self.shared.model
        vector = np.zeros(stage.length, np.float32)
        # Where every device joins just once, none is newer than another.
        batches, weight = local_plan(stage.recipe, model.rows[text], first and stage.most > 1)
        if not batches:
            return vector
        update = model.network.like(vector[: model.network.flat.size])
        fit = self._trainer.train(batches, update)
        # The gradients of n words add up to about √n times one's length.
        words = sum(map(np.count_nonzero, batches))
        clip = self.shared.clip * math.sqrt(words * self._whitening.dimensions + 1)
        norm = float(np.linalg.norm(update.flat))
        update.flat *= np.float32(_UPDATE * weight / max(norm, clip))
        vector[-TALLIES] = _QUANTILE * ((norm <= clip) - stage.recipe.unclipped)
        vector[1 - TALLIES :] = _MEASURES / MEASURE_CLIP * measure(fit.loss, fit.hits, fit.words)
        return vector

    def bound(self, vector: Floats, concentration: float | None) -> None:
        """Hold each part of a vector, in place, to the length that `vector` can give it."""
        stage, network = self.stage, self.shared.model.network
        # No device can have joined before one of these rounds.
        early = stage.most > 1 and self.shared.round < stage.gap
        longest = _UPDATE * (stage.recipe.low_weight if early else 1)
        confine(network.like(vector[: network.flat.size]), longest, concentration)
        unclipped = stage.recipe.unclipped
        lowest, highest = -_QUANTILE * unclipped, _QUANTILE * (1 - unclipped)
        vector[-TALLIES] = min(max(vector[-TALLIES], lowest), highest)
        vector[1 - TALLIES :].clip(0, _MEASURES / MEASURE_CLIP, out=vector[1 - TALLIES :])

    def trend(self, saved: Arrays) -> Floats:
        return saved.setdefault("trend", np.zeros_like(self.shared.model.network.flat))

    def advance(self, noised: Noised, saved: Arrays) -> tuple[Shared | None, Files]:
        """The denominator is the planned cohort, however many came.

        So a thin round moves the model by what it holds, and its noise, even if it is empty, still
        cancels that of the rounds before.
        """
        stage, recipe, shared = self.stage, self.stage.recipe, self.shared
        network, number = shared.model.network, shared.round
        length = shared.clip * math.sqrt(self._whitening.dimensions) / (_UPDATE * stage.cohort)
        mean = network.like((length * noised.total[: network.flat.size]).astype(np.float32))
        start = network.like(saved.setdefault("start", network.flat))
        anchor = Anchor.of(replace(shared.model, network=start), recipe.retention)
        pull = anchor.pull(network, np.random.default_rng(number))
        mean.flat += _WORDS_IN_MEAN * self._whitening.apply(pull).flat
        follow(self.trend(saved), mean.flat, _TREND_MEMORY)
        velocity = saved.setdefault("velocity", np.zeros_like(network.flat))
        velocity *= recipe.momentum
        velocity += self._whitening.apply(mean).flat
        rate = recipe.learning_rate * min(1, 2 * (1 - number / stage.rounds))
        weights = (network.flat - rate * velocity).astype(np.float32)
        average = saved.setdefault("average", np.zeros_like(weights))
        average += (weights - average) / (1 + _AVERAGED * number)
        blocks = min(CURVE_POINTS, stage.rounds)
        measures = saved.setdefault("measures", np.zeros((blocks, TALLIES - 1)))
        measures[number * blocks // stage.rounds] += noised.total[1 - TALLIES :]

        if number + 1 == stage.rounds:
            trained = Shared(replace(shared.model, network=network.like(average)))
            ends = [math.ceil((block + 1) * stage.rounds / blocks) for block in range(blocks)]
            points = (point(*pair, noised.spread) for pair in zip(ends, measures, strict=True))
            return trained, {CURVE: Curve(points=tuple(points)).encode()}
        model = replace(shared.model, network=network.like(weights))
        stale = (number + 1) % _ROUNDS_PER_WHITENING == 0
        whitening = whitening_for(model, recipe) if stale else self._whitening
        whitening = anchor.frozen(whitening, (number + 1) / stage.rounds)
        return Shared(model, whitening, self._next_clip(noised), number + 1), {}

    def _fits(self) -> bool:
        return self.shared.model.network.flat.size + TALLIES <= self.stage.length

    def _next_clip(self, noised: Noised) -> float:
        """A geometric step towards the quantile (Andrew et al. 2021)."""
        scale = _QUANTILE * self.stage.cohort
        excess = min(max(noised.total[-TALLIES] / scale, -1), 1)
        rate = _CLIP_RATE / (1 + (noised.spread / scale / _CLIP_NOISE) ** 2)
        return self.shared.clip * math.exp(-rate * excess)

    @cached_property
    def _whitening(self) -> Whitening:
        return self.shared.whitening or whitening_for(self.shared.model, self.stage.recipe)

    @cached_property
    def _trainer(self) -> LocalTrainer:
        recipe, model = self.stage.recipe, self.shared.model
        weights = np.array(recipe.tier_weights, np.float32)[
            tiers(self.base.unigram)[model.vocabulary]
        ]
        # At this rate, a step changes a word's own score by about `local_rate`.
        rate = recipe.local_rate / (self._whitening.dimensions + 1)
        return LocalTrainer(model.network, rate, self._whitening, weights)
