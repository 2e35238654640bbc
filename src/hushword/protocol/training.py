"""The stage that trains the next-word model in the enclave, and its defaults.

Step 0 releases word frequencies, the middle steps train the network, and the last releases n-gram
counts and chooses the mix. Only the last publishes anything: the model and the curve.
"""

import json
import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hushword.errors import InputError
from hushword.privacy.events import Event, Gaussian, Multiplier
from hushword.protocol.curve import POINT_BYTES
from hushword.protocol.defences import CENSUS_BYTES, DENSITY_SHARE, UNDEFENDED, Defences
from hushword.protocol.stage import BaseStage, Files
from hushword.record import Record

ID_BYTES = 4
MOST_NEW_WORDS = 20_000
MOST_NEW_WORD_BYTES = 400_000
"""A model takes the likeliest discovered words that fit both limits."""
MOST_NGRAMS = 50_000
"""Of each order, among the noised counts."""
ACCEPTANCE_SIGMAS = 3
"""The trained model replaces the base only if it wins by so many times the noise."""

CURVE_POINTS = 10
_CURVE_SHARE = 0.01
_TUNED_REACH = 22_000
_FISHER_BYTES = 128_000

Positive = Annotated[float, Field(gt=0, le=1e3)]
Share = Annotated[float, Field(ge=0, le=1)]


class Retention(Record):
    """How the base model's knowledge is kept. It costs no privacy. The defaults keep nothing."""

    replay: Share = 0
    """The weight of the loss on public text, where that on the fleet's text has 1."""
    consolidation: Annotated[float, Field(ge=0, le=10)] = 0
    """The strength of the pull towards the base's weights, by the Fisher diagonal."""
    freeze_gates: Share = 1
    freeze_projection: Share = 1
    """The share of the rounds after which that layer is fixed. The word vectors always learn."""
    familiar: Share = 0
    """Unless 0, the base model returns where a message reads like the public text: see `Mix`."""


RETENTION = Retention(replay=0.1, familiar=0.25)


class Descent(Record):
    """Rounds of one clipped gradient from each device of a secret Poisson sample."""

    steps: Annotated[int, Field(ge=1, le=100)]
    rounds_per_step: Annotated[int, Field(ge=1, le=1_000)]
    sampling: Annotated[float, Field(gt=0, le=1)]
    multiplier: Multiplier
    curve_multiplier: Multiplier
    """Of the loss and accuracy, which come from the same sample."""
    learning_rate: Positive
    damping: Positive
    rare: Positive
    """With `damping`, how little curvature is still worth learning: see lm/curvature.py."""

    @property
    def rounds(self) -> int:
        return self.steps * self.rounds_per_step


class TrainingStage(BaseStage):
    workload: Literal["training"] = "training"
    tokens: Annotated[int, Field(ge=2, le=16_384)]
    """The most ids that one device sends."""
    model_size: Annotated[int, Field(ge=1, le=2**31)]
    """Bounds the bytes of the trained model."""
    checkpoint_size: Annotated[int, Field(ge=1, le=2**31)]
    frequency_multiplier: Multiplier
    descent: Descent
    retention: Retention
    defences: Defences = UNDEFENDED
    ngram_multiplier: Multiplier
    """Of each of the two orders."""
    choice_multiplier: Multiplier
    """Of each of two releases: the choice of the mix, and the test against the base model."""

    @property
    def steps(self) -> int:
        return self.descent.steps + 2

    @property
    def contribution_size(self) -> int:
        return ID_BYTES * self.tokens

    def result_size(self, step: int, uploads: int) -> int:
        return self.model_size if step == self.steps - 1 else self.checkpoint_size

    def events(self, step: int) -> tuple[Event, ...]:
        if step == 0:
            return (*self.defences.events, Gaussian(multipliers=(self.frequency_multiplier,)))
        if step == self.steps - 1:
            return (
                Gaussian(multipliers=(self.ngram_multiplier,), count=2),
                Gaussian(multipliers=(self.choice_multiplier,), count=2),
            )
        descent = self.descent
        return (
            Gaussian(
                multipliers=(descent.multiplier, descent.curve_multiplier),
                count=descent.rounds_per_step,
                sampling=descent.sampling,
            ),
        )


def plan_training(
    devices: int,
    epsilon: float,
    delta: float,
    base: Files,
    spent: Sequence[Event] = (),
    defended: bool = True,
) -> TrainingStage:
    """The default stage, which with `spent` costs at most (`epsilon`, `delta`).

    `base` is the base model's files, named without a prefix. All else follows from public facts.
    Only an attack has a use for a stage that is not `defended`.
    """
    from hushword.privacy.accounting import calibrate

    reach = reach_of(devices, epsilon, delta)
    model_size, checkpoint_size = size_bounds(base)
    steps = 1 if reach < 8_000 else 3
    rounds_per_step = math.ceil(min(max(0.44 * math.sqrt(reach), 10), 150) / steps)
    rounds = steps * rounds_per_step
    # Cohorts this large need a multiplier of about 1.3. Under that, sampling wastes budget, and
    # over it, time.
    cohort = min(max(0.9 * reach / math.sqrt(rounds), 500), 4_000)
    sampling = min(cohort / max(devices, 1), 1)
    # The more noise, the fewer directions are worth learning.
    caution = min(max(_TUNED_REACH / reach, 0.5), 200) ** 0.75
    # Shares of Σ 1/multiplier². In a small fleet, the choices need more and the network less.
    small = 1 / (1 + reach / 1_000)
    frequency, ngrams, choice = 0.02 + 0.2 * small, 0.04 + 0.2 * small, 0.002 + 0.3 * small
    network = 1 - frequency - ngrams - choice - DENSITY_SHARE * defended

    def stage_at(multiplier: float) -> TrainingStage:
        # The central limit of sampled Gaussians (Bu et al. 2020) only divides the budget here.
        each_round = math.log1p(network / (multiplier**2 * sampling**2 * rounds)) ** -0.5
        return TrainingStage(
            tokens=1_024 if devices <= 100_000 else 256,
            model_size=model_size,
            checkpoint_size=checkpoint_size + CENSUS_BYTES,
            frequency_multiplier=multiplier / math.sqrt(frequency),
            descent=Descent(
                steps=steps,
                rounds_per_step=rounds_per_step,
                sampling=sampling,
                multiplier=each_round / math.sqrt(1 - _CURVE_SHARE),
                curve_multiplier=each_round / math.sqrt(_CURVE_SHARE),
                learning_rate=0.014,
                damping=0.3 * caution,
                rare=5e-4 * caution,
            ),
            retention=RETENTION,
            defences=Defences.at(multiplier) if defended else UNDEFENDED,
            ngram_multiplier=multiplier / math.sqrt(ngrams / 2),
            choice_multiplier=multiplier / math.sqrt(choice / 2),
        )

    def events_at(multiplier: float) -> list[Event]:
        stage = stage_at(multiplier)
        return [*spent, *(event for step in range(stage.steps) for event in stage.events(step))]

    return stage_at(calibrate(events_at, epsilon, delta))


def too_few(devices: int, epsilon: float, delta: float) -> str | None:
    """Why a fleet of this size cannot be expected to improve a model, or None if it can."""
    needed = math.ceil(100 / reach_of(1, epsilon, delta))
    if devices >= needed:
        return None
    return (
        f"{devices:,} devices are too few to train on at ε = {epsilon:g}: the noise would drown "
        f"what they type, so expect the base model back. Learning starts at about {needed:,}."
    )


def reach_of(devices: int, epsilon: float, delta: float) -> float:
    """The fleet's size in units of the noise of one Gaussian release with the whole budget."""
    from hushword.privacy.accounting import calibrate

    sigma = calibrate(lambda multiplier: [Gaussian(multipliers=(multiplier,))], epsilon, delta)
    return max(devices, 1) / sigma


def size_bounds(base: Files) -> tuple[int, int]:
    """Bounds on the bytes of the trained model and of a checkpoint."""
    try:
        shape = json.loads(base["model.json"])["shape"]
        words, width, units = (int(shape[name]) for name in ("words", "width", "units"))
        listed = len(base["words.json"])
    except (KeyError, ValueError, TypeError):
        raise InputError("the base model is damaged") from None
    network = 4 * (words * (width + 2) + (7 * width + 3) * units)
    # A new word is written up to three times, and folding or escaping can triple its bytes.
    new_words = 7 * MOST_NEW_WORD_BYTES + 24 * MOST_NEW_WORDS
    small_parts = _FISHER_BYTES + (CURVE_POINTS + 1) * POINT_BYTES + 4_096
    model = sum(map(len, base.values())) + network + new_words + 2 * 12 * MOST_NGRAMS
    return model + small_parts, listed + 4 * MOST_NEW_WORDS + 4 * network + small_parts
