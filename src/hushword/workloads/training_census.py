"""Finding tight clusters of devices from a noised histogram of their sketches."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushword.crypto.stream import Stream
from hushword.lm.lexicon import Floats
from hushword.protocol.defences import BUCKETS, CELLS, TABLES

Cells = NDArray[np.intp]
"""A row for each of some devices, with its cell in each table."""

_HASHES = 2
"""Of one bucket: two sets share it with a chance of their Jaccard similarity to this power."""
_CLUSTER_SIGMAS = 4
_CLUSTER_RATIO = 3
"""A cluster is so many times as dense as the fleet's mean, which a narrow domain makes high."""
_DOUBT_SIGMAS, _FULL_SIGMAS = 2, 5
_TRIMMED = 0.08
"""The share of the devices that the mean may leave out."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Census(NamedTuple):
    """A noised histogram of the devices' sketches, in devices, and the key of those sketches."""

    salts: NDArray[np.uint64]
    """They stay in the checkpoint, so that no device can aim at a bucket."""
    histogram: Floats

    @classmethod
    def blank(cls, random: Stream) -> Self:
        return cls(random.words(TABLES * _HASHES) | np.uint64(1), np.zeros(CELLS, np.float32))

    @classmethod
    def saved_in(cls, checkpoint: Mapping[str, NDArray[Any]]) -> Self | None:
        return cls(checkpoint["salts"], checkpoint["histogram"]) if "salts" in checkpoint else None

    def cells(self, keys: NDArray[np.integer], starts: NDArray[np.intp]) -> Cells:
        """Sketch sets of keys, which lie end to end, by MinHash (Broder 1997)."""
        hashes = self.salts[:, None] * _mixed(keys.astype(np.uint64))
        least = np.minimum.reduceat(hashes, starts, axis=1)
        joined = _mixed(least).reshape(_HASHES, TABLES, -1).sum(axis=0)
        buckets = (_mixed(joined) % np.uint64(BUCKETS)).astype(np.intp)
        return buckets.T + BUCKETS * np.arange(TABLES)

    def crowding(self, multiplier: float, devices: int) -> Floats:
        """By how much each cell has more lookalikes than the noise and the fleet explain."""
        excess = self.histogram - self.histogram.mean(dtype=np.float64)
        typical = _mean_density(excess, multiplier, max(devices, 1))
        return np.asarray(excess - max(_CLUSTER_SIGMAS * multiplier, _CLUSTER_RATIO * typical))


def clustered(crowding: Floats, cells: Cells) -> NDArray[np.bool_]:
    """A hash can land on a key that everyone has, so no one table decides."""
    return np.asarray(np.median(crowding[cells], axis=1) > 0)


def _mean_density(excess: Floats, multiplier: float, devices: int) -> float:
    """The mean over devices of their own buckets' excess, from the noised counts alone.

    The fullest buckets are left out, or one large cluster would hide smaller ones. The estimate
    errs on the high side, or a small fleet would be taken for one cluster.
    """
    variance = TABLES * multiplier**2
    fullest = np.sort(excess[excess > _FULL_SIGMAS * math.sqrt(variance)])[::-1]
    trimmed = fullest[np.cumsum(fullest) <= _TRIMMED * TABLES * devices]
    noise = variance * (excess.size - _DOUBT_SIGMAS * math.sqrt(2 * excess.size))
    return float(np.sum(excess**2) - np.sum(trimmed**2) - noise) / (TABLES * devices)


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = (values ^ values >> np.uint64(31)) * _MIXER
    return values ^ values >> np.uint64(29)
