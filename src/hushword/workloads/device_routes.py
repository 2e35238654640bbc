"""How a device's vector, of norm at most 1, reaches a noised sum on each route."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.errors import Refused
from hushword.lm.lexicon import Floats
from hushword.privacy.blt import MOST_SUMMED, Correlator, Doubles
from hushword.privacy.bounds import UNIT, to_grid
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise
from hushword.privacy.secure_step import SecureStep, run_through, signed_lanes
from hushword.protocol.device_training import LocalStage, MaskedStage, Routed, SealedStage
from hushword.protocol.secure_sum import Sum

Arrays = dict[str, NDArray[Any]]

_SHORT = np.dtype("<i2")
_SHORT_BITS = 15
_SPARE_SIGMAS = 8


class Noised(NamedTuple):
    """In clip norms."""

    total: Doubles
    spread: float
    """The standard deviation of the fresh noise in each value."""


def packed(stage: Routed, vector: Floats, round: int, random: Stream) -> bytes:
    if isinstance(stage, SealedStage):
        return shortened(to_grid(vector, 1.0))
    signed = run_through(SecureStep(*_terms(stage, round), Signer(random), random), vector)
    if isinstance(stage, LocalStage):
        return signed
    # Under the masks no one else can check the signature, so it is checked before they go on.
    return signed_lanes(signed, *_terms(stage, round)).tobytes()


def shortened(grid: Doubles) -> bytes:
    """A vector on the grid as a shift and 16-bit values."""
    shift = max(int(max(grid.max(), -grid.min())).bit_length() - _SHORT_BITS, 0)
    return bytes([shift]) + (grid * 2.0**-shift).astype(_SHORT).tobytes()


def noised_sum(
    stage: Routed, contributions: Iterable[bytes], round: int, saved: Arrays, noise: Noise
) -> Noised:
    """`saved` is the checkpoint's arrays, which this changes in place."""
    if isinstance(stage, SealedStage):
        return correlated(stage, _bounded_sum(stage, contributions), saved, noise)
    total, devices = np.zeros(stage.length), 0
    for data in contributions:
        if part := _masked(data) if isinstance(stage, MaskedStage) else _local(stage, data, round):
            devices += part[0]
            total += part[1]
    return Noised(total / stage.unit, math.sqrt(max(devices, 1)) * stage.sigma / stage.unit)


def correlated(stage: SealedStage, total: Doubles, saved: Arrays, noise: Noise) -> Noised:
    """From an exact sum on the grid."""
    shape = len(stage.strategy.decays), len(total)
    exact, noised = (saved.setdefault(name, np.zeros(shape)) for name in ("exact", "noised"))
    correlator = Correlator(stage.strategy, stage.gain, exact, noised)
    released = correlator.release(total, stage.multiplier, noise)
    return Noised(released / UNIT, stage.multiplier / stage.gain)


def opened(stage: SealedStage, contributions: Iterable[bytes], into: Floats) -> Iterator[None]:
    """Write each well-formed vector in turn `into` a buffer, in clip norms. None is bounded yet."""
    for data in islice(contributions, MOST_SUMMED):
        if len(data) == stage.contribution_size and 2 ** data[0] <= UNIT:
            values = np.frombuffer(data, _SHORT, offset=1)
            np.multiply(values, np.float32(2 ** data[0] / UNIT), out=into)
            yield


def _bounded_sum(stage: SealedStage, contributions: Iterable[bytes]) -> Doubles:
    total = GridSum(stage.length, 1.0)
    for _ in opened(stage, contributions, total.vector):
        total.add()
    return total.total()


def _masked(data: bytes) -> tuple[int, NDArray[np.int32]] | None:
    summed = Sum.read(data)
    return summed and (summed.devices, summed.vector.view(np.int32))


def _local(stage: LocalStage, data: bytes, round: int) -> tuple[int, Doubles] | None:
    """None for a vector that is unsigned, or longer than a bounded one with its noise can be."""
    with suppress(Refused):
        values = signed_lanes(data, *_terms(stage, round)).astype(np.float64)
        longest = stage.unit + stage.sigma * (math.sqrt(stage.length) + _SPARE_SIGMAS)
        if values @ values <= longest**2:
            return 1, values
    return None


def _terms(stage: LocalStage | MaskedStage, round: int) -> tuple[int, int, int, bytes]:
    return stage.length, stage.unit, stage.sigma, bytes.fromhex(stage.digest()) + round.to_bytes(4)
