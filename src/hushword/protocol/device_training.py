"""The stages that train the model on the devices.

Training is three jobs, each a stage: a *survey* of word frequencies that chooses the vocabulary,
the *descent*, and a *ballot* on whether the result beats the base model. In each round of each, a
cohort of devices sends one vector of norm at most 1. The routes differ only in who noises the sum.
"""

import math
from abc import abstractmethod
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hushword.privacy.blt import MOST_SUMMED, Strategy
from hushword.privacy.bounds import UNIT
from hushword.privacy.events import Assuming, Event, Failure, Gaussian, Multiplier
from hushword.privacy.secure_step import LANE, TRAILER, share_sigma
from hushword.protocol.defences import ADDED, CELLS, CENSUS_BYTES, UpdateDefences
from hushword.protocol.stage import BaseStage, Rotation, Route
from hushword.protocol.summed import MOST_LANES, SummedStage
from hushword.protocol.training import RETENTION, Retention
from hushword.record import Record

Job = Literal["survey", "descent", "ballot"]
Positive = Annotated[float, Field(gt=0, le=1e3)]
Weight = Annotated[float, Field(gt=0, le=1)]

MOST_ROUNDS = 2_000
CURVE_POINTS = 6
TALLIES = 4
"""The values that follow a device's update: whether it was clipped, and its loss and accuracy."""
BALLOT_MIXES = ((0.97, 0.03), (0.97, 0.2), (0.5, 0.03), (0.5, 0.2))
"""The weights of the network and of the public n-grams that the ballot chooses from."""

_LEAST_MULTIPLIER = 0.01
_NOISE_REACH = 12  # So many σ of noise fit in a 32-bit sum. More has a chance under 10⁻³².


class Recipe(Record):
    """How devices and enclave learn. No guarantee rests on any of it."""

    tokens: Annotated[int, Field(ge=2, le=16_384)] = 128
    """The most that a device reads of its text in one round."""
    local_steps: Annotated[int, Field(ge=1, le=64)] = 2
    local_rate: Positive = 0.1
    extra_steps: Annotated[int, Field(ge=0, le=64)] = 1
    low_weight: Weight = 0.3
    """With `extra_steps`, for a device with little text, or in its first of several rounds."""
    little_words: Annotated[int, Field(ge=0)] = 8
    active_words: Annotated[int, Field(ge=1)] = 24
    """A device's weight grows with its words, and is 1 from here on."""
    tier_weights: tuple[Positive, Positive, Positive] = (1.0, 1.25, 1.5)
    unclipped: Annotated[float, Field(gt=0, lt=1)] = 0.3
    """The clip norm follows this quantile of the updates' norms."""
    learning_rate: Positive
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.7
    damping: Positive
    rare: Positive
    """With `damping`, how little curvature is still worth learning: see lm/curvature.py."""
    retention: Retention = RETENTION


class FederatedStage(BaseStage):
    """A device joins few of the rounds, so the first step states the cost of them all."""

    job: Job
    recipe: Recipe
    length: Annotated[int, Field(ge=1, le=MOST_LANES)]
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)]
    cohort: Annotated[int, Field(ge=1, le=MOST_SUMMED)]
    most: Annotated[int, Field(ge=1, le=MOST_ROUNDS)]
    gap: Annotated[int, Field(ge=1, le=MOST_ROUNDS)]
    multiplier: Multiplier
    """That of one Gaussian mechanism which is as private as the whole stage."""
    state_size: Annotated[int, Field(ge=1, le=2**31)]
    """Bounds the bytes of a step's outputs and of the job's own part of the checkpoint."""

    @property
    def rotation(self) -> Rotation:
        return Rotation(self.cohort, self.most, self.gap)

    @property
    def steps(self) -> int:
        return self.rounds

    def result_size(self, step: int, uploads: int) -> int:
        return self.state_size

    def events(self, step: int) -> tuple[Event, ...]:
        return () if step else self._cost()

    def _cost(self) -> tuple[Event, ...]:
        return (Gaussian(multipliers=(self.multiplier,)),)


class SealedStage(FederatedStage):
    """The enclave opens each vector, bounds it again, and adds correlated noise to the sum."""

    workload: Literal["device-training"] = "device-training"
    strategy: Strategy
    defences: Annotated[UpdateDefences | None, ADDED] = None
    """Only the descent has a use for them."""

    @property
    def route(self) -> Route:
        rests_on = "the enclave, and each device keeping to its own limit of rounds"
        return Route(via="device", noise_by="enclave", rests_on=rests_on)

    @property
    def contribution_size(self) -> int:
        return 1 + 2 * self.length

    @property
    def gain(self) -> float:
        """A device's votes lengthen its vector, so they are paid for by more noise on all of it."""
        norm = math.hypot(1, self.defences.sketch_norm if self.defences else 0)
        return self.strategy.gain(self.rounds, self.gap, self.most, self._noised) / norm

    @property
    def _noised(self) -> int:
        return self.length + (CELLS if self.defences else 0)

    def result_size(self, step: int, uploads: int) -> int:
        return self.state_size + CENSUS_BYTES + 16 * len(self.strategy.decays) * self._noised

    def probed(self, step: int) -> tuple[Event, ...]:
        return self._cost()


class SelfNoisedStage(FederatedStage):
    """Each device noises its own vector, afresh in every round that it joins."""

    @property
    @abstractmethod
    def summed(self) -> tuple[int, int]:
        """How many vectors meet in one 32-bit sum, and how many of those are surely honest."""

    @property
    def own_multiplier(self) -> float:
        """Of one device's noise alone, over all the rounds that it joins."""
        return max(self.multiplier / math.sqrt(self.summed[1]), _LEAST_MULTIPLIER)

    @property
    def unit(self) -> int:
        """The grid points to a clip norm: the most at which signal and noise fit in 32 bits."""
        vectors = self.summed[0]
        noise = _NOISE_REACH * self.own_multiplier * math.sqrt(self.most * vectors)
        return min(int(2**30 / (vectors + noise)), UNIT)

    @property
    def sigma(self) -> int:
        return share_sigma(self.own_multiplier * math.sqrt(self.most), self.unit)

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self.unit < 1:
            raise ValueError("the noise would overflow 32 bits")
        return self


class LocalStage(SelfNoisedStage):
    workload: Literal["local-training"] = "local-training"

    @property
    def route(self) -> Route:
        return Route(via="local", noise_by="devices", rests_on="nothing but one's own device")

    @property
    def summed(self) -> tuple[int, int]:
        return 1, 1

    @property
    def contribution_size(self) -> int:
        return LANE.itemsize * self.length + TRAILER


class MaskedStage(SelfNoisedStage, SummedStage):
    workload: Literal["secagg-training"] = "secagg-training"

    @property
    def route(self) -> Route:
        batches = self.batches
        rests_on = (
            f"a host that follows the protocol, and at most {batches.corrupt:,} devices of a batch "
            f"siding with it, so that {batches.honest:,} or more noise each sum"
        )
        # `batches.honest` would not do: a full batch with just so many has more corrupt devices
        # than its graph withstands.
        honest = batches.most - batches.corrupt
        return Route(via="secagg", noise_by="devices", rests_on=rests_on, honest_devices=honest)

    @property
    def summed(self) -> tuple[int, int]:
        return self.batches.most, self.batches.honest

    @property
    def lanes(self) -> int:
        return self.length

    def _cost(self) -> tuple[Event, ...]:
        together = Gaussian(multipliers=(self.multiplier,))
        exposed = Failure(delta=self.most * self.batches.exposure)
        alone = Gaussian(multipliers=(self.own_multiplier,))
        return (Assuming(events=(together, exposed), otherwise=(alone,)),)


Routed = SealedStage | LocalStage | MaskedStage
