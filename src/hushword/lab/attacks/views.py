"""What the worst-case attacker gets of one device's text on each route of training.

The host is given more than it sees: every noised sum itself, where it really sees the models made
from them. It holds the model at the base, so that all rounds tell of the same gradient.
"""

import math
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import toeplitz

from hushword.crypto.stream import Stream
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats
from hushword.lm.model import Model
from hushword.privacy.bounds import UNIT, to_grid
from hushword.privacy.noise import Noise
from hushword.protocol.bundle import prefixed
from hushword.protocol.device_plans import Via, plan_on_devices
from hushword.protocol.device_training import MaskedStage, Routed, SealedStage
from hushword.protocol.summed import Batches
from hushword.protocol.training import plan_training
from hushword.workloads import device_routes, training_counts
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Shared, Survey, whitening_for
from hushword.workloads.device_training import FederatedDevice
from hushword.workloads.training_counts import Doubles
from hushword.workloads.training_descent import clipped_sum

Target = Literal["plain", "enclave", "device", "secagg", "local"]
"""A route, or the plain updates of ordinary federated learning."""

_BATCH = Batches.plan(2, 2)
"""A secure sum's shares add up to the same noise whatever their number, so few stand for many."""


class Seen(NamedTuple):
    """An estimate of a device's bounded vector, in clip norms."""

    values: Doubles
    variance: float
    """Of the error in each value."""


def mixing_of(stage: SealedStage) -> Doubles:
    """The matrix that turns a stage's rounds into values whose noise is independent."""
    mixing: Doubles = np.tril(toeplitz(stage.strategy.coefficients(stage.rounds)))
    return mixing


class View(ABC):
    """Each method gives the counts of words, and the whitened gradient."""

    whitening: Whitening
    cohorts: tuple[int, int]
    """How many devices meet in each of those two sums."""

    def __init__(self, base: Model, random: Stream) -> None:
        self.base, self._random, self._noise = base, random, Noise(random)

    @abstractmethod
    def bare(self, message: str) -> tuple[Doubles, Doubles]:
        """What the device adds, before any noise."""

    @abstractmethod
    def alone(self, message: str) -> tuple[Seen, Seen]:
        """The noised sums, if the host has invented every other device."""

    def _cut(self, counts: Floats | Doubles, flat: Floats | Doubles) -> tuple[Doubles, Doubles]:
        """Without the padding and the tallies."""
        words, weights = len(self.base.unigram), self.base.network.flat.size
        return counts[:words].astype(np.float64), flat[:weights].astype(np.float64)


class InEnclave(View):
    def __init__(self, base: Model, random: Stream, budget: tuple[int, float, float]) -> None:
        super().__init__(base, random)
        self._stage = plan_training(*budget, base.to_files())
        plan, public = self._stage.descent, np.random.default_rng(0)
        self.whitening = Whitening.imagined(base.network, plan.damping, plan.rare, public)
        self.cohorts = budget[0], budget[0]

    def bare(self, message: str) -> tuple[Doubles, Doubles]:
        base, counts = self.base, np.zeros(len(self.base.unigram))
        text = base.encode([message])
        words, values = training_counts.tally_words(base, text)
        counts[words] = to_grid(values, 1.0)
        with ThreadPoolExecutor(1) as pool:
            gradient = clipped_sum(base.network, self.whitening, [base.rows[text]], pool)
        return self._cut(counts / UNIT, gradient / UNIT)

    def alone(self, message: str) -> tuple[Seen, Seen]:
        counts, gradient = self.bare(message)
        frequency, plan, noise = self._stage.frequency_multiplier, self._stage.descent, self._noise
        counts += noise.gaussian(frequency, counts.size) / UNIT
        gradient *= noise.random.coins(plan.sampling, plan.rounds).sum()
        draws = noise.gaussian(plan.multiplier, plan.rounds * gradient.size)
        gradient += draws.reshape(plan.rounds, -1).sum(axis=0) / UNIT
        expected = plan.sampling * plan.rounds
        variance = plan.rounds * (plan.multiplier / expected) ** 2
        return Seen(counts, frequency**2), Seen(gradient / expected, variance)


class OnDevices(View):
    def __init__(
        self, base: Model, random: Stream, budget: tuple[int, float, float], via: Via
    ) -> None:
        super().__init__(base, random)
        files = base.to_files()
        survey, descent, _ = plan_on_devices(via, *budget, files)
        self.whitening = whitening_for(base, descent.recipe)
        self.cohorts = survey.cohort, descent.cohort
        self._jobs = Survey(survey, base, Shared(base)), Descent(descent, base, Shared(base))
        stages = [
            stage.model_copy(update={"batches": _BATCH}) if via == "secagg" else stage
            for stage in (survey, descent)
        ]
        inputs = prefixed(files, "base/")
        self._halves = [(one, FederatedDevice(one, base.tokeniser, inputs)) for one in stages]

    def bare(self, message: str) -> tuple[Doubles, Doubles]:
        text = self.base.encode([message])
        return self._cut(*(job.vector(text, False) for job in self._jobs))

    def alone(self, message: str) -> tuple[Seen, Seen]:
        survey, descent = (self._rounds(*half, message) for half in self._halves)
        counts, gradient = self._cut(survey.values, descent.values)
        return Seen(counts, survey.variance), Seen(gradient, descent.variance)

    def _rounds(self, stage: Routed, device: FederatedDevice, message: str) -> Seen:
        """The device joins as often as it may. The rounds are weighted by least squares."""
        joins = np.zeros(stage.rounds)
        joins[:: stage.gap][: stage.most] = 1
        # Rounds without the device tell something only where the noise is correlated.
        strategy = np.ones((1, 1))
        if isinstance(stage, SealedStage):
            strategy = mixing_of(stage)
        saved: device_routes.Arrays = {}
        sums = []
        for round, joined in enumerate(joins[: len(strategy)]):
            make = device.contribution if round else device.first_contribution
            sent = [make([message], self._random)] if joined else []
            if isinstance(stage, MaskedStage):
                sent += [make([], self._random) for _ in range(stage.batches.honest - 1)]
                total = np.sum([np.frombuffer(data, "<i4") for data in sent], axis=0, dtype="<i4")
                sent = [len(sent).to_bytes(4) + total.tobytes()]
            sums.append(device_routes.noised_sum(stage, sent, round, saved, self._noise))
        pattern = strategy @ joins[: len(strategy)]
        strength = math.fsum(pattern**2)
        values = (pattern @ strategy / strength) @ np.array([one.total for one in sums])
        return Seen(values, sums[0].spread ** 2 / strength)
