"""The settings of training's defences against poisoning. docs/defences.md has their argument."""

import math
from typing import Annotated, Self

from pydantic import Field

from hushword.privacy.events import Event, Gaussian, Multiplier
from hushword.record import Record

ADDED = Field(exclude_if=lambda value: value is None)
"""For a field that format 1 first lacked: without it, a logged task keeps its bytes."""

TABLES, BUCKETS = 16, 4_096
"""The shape of the histogram of sketches."""
CELLS = TABLES * BUCKETS
CENSUS_BYTES = 4 * CELLS + 1_024
DENSITY_SHARE = 0.03
"""The histogram's part of the budget in the enclave, by Σ 1/multiplier²."""
_CONCENTRATION = 0.25


class Limits(Record):
    """What both routes through the enclave ask of an update. They cost no privacy."""

    opposition: Annotated[float, Field(gt=0, le=1e3)] | None = None
    """An update is left out if its cosine with the trend is under minus this over √dimensions."""
    concentration: Annotated[float | None, Field(gt=0, le=1), ADDED] = None
    """The most of a clip norm that a device may put on one word's row, or on one n-gram."""


class Defences(Limits):
    """For text in the enclave. Each can only take weight from a device. The defaults take none."""

    bursts: bool = False
    """Whether a phrase that is far commoner than the rest of a device's text allows is cut."""
    density_multiplier: Multiplier | None = None
    """Of the histogram of sketches, by which tight clusters are found."""

    @classmethod
    def at(cls, multiplier: float) -> Self:
        """All of them, where one release with the stage's whole budget would have `multiplier`."""
        return cls(
            opposition=5,
            concentration=_CONCENTRATION,
            bursts=True,
            density_multiplier=multiplier / math.sqrt(DENSITY_SHARE),
        )

    @property
    def events(self) -> tuple[Event, ...]:
        multiplier = self.density_multiplier
        return () if multiplier is None else (Gaussian(multipliers=(multiplier,)),)


class UpdateDefences(Limits):
    """For updates that devices have trained, and that the enclave opens."""

    sketch_norm: Annotated[float, Field(ge=0.01, le=1)]
    """Of a device's votes in the histogram of sketches, which follow its vector in the same sum."""


UNDEFENDED = Defences()
UPDATE_DEFENCES = UpdateDefences(opposition=4, concentration=_CONCENTRATION, sketch_norm=0.2)
