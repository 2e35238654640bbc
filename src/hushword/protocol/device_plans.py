"""The default stages for training on the devices. They follow from public facts alone."""

import json
import math
from collections.abc import Sequence
from typing import Any, Literal

from hushword.privacy.blt import Strategy
from hushword.privacy.events import Event
from hushword.protocol.defences import UPDATE_DEFENCES
from hushword.protocol.device_training import (
    BALLOT_MIXES,
    MOST_ROUNDS,
    TALLIES,
    Job,
    LocalStage,
    MaskedStage,
    Recipe,
    Routed,
    SealedStage,
)
from hushword.protocol.stage import Files
from hushword.protocol.summed import Batches
from hushword.protocol.training import reach_of, size_bounds
from hushword.secagg.terms import EXPOSURE

Via = Literal["device", "secagg", "local"]

_ROUND_BYTES = 2**30
"""A worker holds all of a round's uploads at once."""
_MOST_MASKED = 2_000
_CANDIDATES = 16
"""The survey counts so many words for each of the network's rows."""
_LEAST_REACH = 100


def plan_on_devices(
    via: Via, devices: int, epsilon: float, delta: float, base: Files, spent: Sequence[Event] = ()
) -> tuple[Routed, ...]:
    """The survey, the descent and the ballot, which with `spent` cost at most (`epsilon`, `delta`).

    `base` is the base model's files, named without a prefix.
    """
    from hushword.privacy.accounting import calibrate

    model_size, checkpoint_size = size_bounds(base)
    shape = json.loads(base["model.json"])["shape"]
    words, width, units = shape["words"], shape["width"], shape["units"]
    weights = words * (width + 1) + (7 * width + 3) * units
    whitening = 4 * (weights + 10 * units**2 + 7 * (width + 1) ** 2)
    reach = _reach(via, devices, epsilon, delta)
    # Independent noise adds up over rounds, so it takes fewer and longer steps, and does not repay
    # a device's joining more than once.
    most, pace, rate = (3, 0.4, 0.003) if via == "device" else (1, 0.12, 0.006)
    rounds = round(min(max(pace * math.sqrt(reach), 6), 300))
    recipe = Recipe(
        learning_rate=rate,
        damping=min(max(0.6 * 22_000 / reach, 0.05), 30),
        rare=min(max(1e-3 * 22_000 / reach, 5e-5), 0.05),
    )
    # Shares of Σ 1/multiplier². In a small fleet, the two ends need more and the descent less.
    small = 1 / (1 + reach / 1_000)
    survey, ballot = 0.05 + 0.45 * small, 0.005 + 0.25 * small

    def outline(job: Job, length: int, wanted: int, rounds: int, most: int) -> dict[str, Any]:
        """For about `wanted` devices, each `most` times, in about so many rounds."""
        largest = {"device": _ROUND_BYTES // (2 * length), "local": _ROUND_BYTES // (4 * length)}
        largest_cohort = min(max(largest.get(via, _MOST_MASKED), 1), 100_000)
        asked = min(devices, wanted, MOST_ROUNDS // most * largest_cohort)
        gap = max(min(rounds // most, asked // 2), math.ceil(asked / largest_cohort), 1)
        cohort = max(asked // gap, 1)
        fields: dict[str, Any] = {"job": job, "recipe": recipe, "length": length}
        fields |= {"cohort": cohort, "most": most, "rounds": gap * most, "gap": gap}
        own = model_size if job == "ballot" else whitening + 16 * length
        fields["state_size"] = checkpoint_size + own + 4_096
        if via == "device":
            fitted = Strategy.fitted(gap * most, gap, most) if job == "descent" else Strategy()
            fields["strategy"] = fitted
            fields["defences"] = UPDATE_DEFENCES if job == "descent" else None
        elif via == "secagg":
            fields["batches"] = Batches.plan(cohort, cohort, exposure=min(EXPOSURE, delta / 100))
        return fields

    # The ends need a count of devices that follows from the noise, whatever the size of the fleet.
    noise = max(devices, 1) / reach
    outlines = (
        (outline("survey", _CANDIDATES * words, int(50_000 * noise), 1, 1), survey),
        (outline("descent", weights + TALLIES, devices, rounds, most), 1 - survey - ballot),
        (outline("ballot", len(BALLOT_MIXES), max(int(4_000 * noise), 2_000), 1, 1), ballot),
    )
    kinds: dict[Via, type[Routed]] = {
        "device": SealedStage,
        "secagg": MaskedStage,
        "local": LocalStage,
    }

    def stages_at(multiplier: float) -> tuple[Routed, ...]:
        return tuple(
            kinds[via](**fields, multiplier=multiplier / math.sqrt(share))
            for fields, share in outlines
        )

    def events_at(multiplier: float) -> list[Event]:
        return [*spent, *(event for stage in stages_at(multiplier) for event in stage.events(0))]

    return stages_at(calibrate(events_at, epsilon, delta))


def too_few_on_devices(via: Via, devices: int, epsilon: float, delta: float) -> str | None:
    """Why a fleet of this size cannot be expected to improve a model, or None if it can."""
    needed = _LEAST_REACH / _reach(via, 1, epsilon, delta)
    needed = math.ceil(needed**2 if via == "local" else needed)
    if devices >= needed:
        return None
    return (
        f"{devices:,} devices are too few to train on by the {via} route at ε = {epsilon:g}: the "
        f"noise would drown what they type, so expect the base model back. Learning starts at "
        f"about {needed:,}."
    )


def _reach(via: Via, devices: int, epsilon: float, delta: float) -> float:
    """The fleet's size in units of its noise. Where each device adds all of it, that grows too."""
    reach = reach_of(devices, epsilon, delta)
    return reach / math.sqrt(max(devices, 1)) if via == "local" else reach
