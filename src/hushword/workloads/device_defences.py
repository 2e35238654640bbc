"""The enclave's defences against updates that a changed app has made.

A device's weight follows from its own vector, public text and earlier rounds' noised sums. Its
votes in the histogram of sketches are further values of the same sum, under the same noise.
"""

import math
from collections.abc import Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hushword.lm.network import Network
from hushword.privacy.bounds import UNIT
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise
from hushword.protocol.defences import CELLS, TABLES
from hushword.protocol.device_training import SealedStage
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Job
from hushword.workloads.device_routes import Arrays, Noised, correlated, noised_sum, opened
from hushword.workloads.training_census import Census, clustered
from hushword.workloads.training_limits import Direction, row_norms

SKETCHED_ROWS, SKETCHED_VALUES = 8, 32
_SIGMAS_PER_DEVIATION = 1.4826
"""Of a Gaussian, over its median absolute deviation."""


def screened_sum(job: Job, contributions: Iterable[bytes], saved: Arrays, noise: Noise) -> Noised:
    """A round's noised sum, after what defences its stage has. Changes the checkpoint `saved`."""
    stage, number = job.stage, job.shared.round
    if not (isinstance(stage, SealedStage) and isinstance(job, Descent) and stage.defences):
        return noised_sum(stage, contributions, number, saved, noise)
    plan, network = stage.defences, job.shared.model.network
    census = Census.saved_in(saved) or Census.blank(noise.random)
    earlier = int(saved.get("uploads", 0))
    crowding = census.crowding(_multiplier_of(census), earlier)
    # Garbage is counted too: the number of uploads is public, and what they hold is not.
    uploads = count(earlier)
    contributions = (data for data, _ in zip(contributions, uploads, strict=False))
    direction = Direction(job.trend(saved), plan.opposition)
    total, votes = GridSum(stage.length, 1.0), np.zeros(CELLS)
    update = network.like(total.vector[: network.flat.size])
    vote = int(plan.sketch_norm * UNIT) // math.isqrt(TABLES)
    # A warning would tell the host something about a vector.
    with np.errstate(all="ignore"):
        for _ in opened(stage, contributions, total.vector):
            if not update.words.any():
                continue
            # A device that loses its weight still votes, or its cluster would fade and come back.
            cells = census.cells(_features(update), np.zeros(1, np.intp))
            votes[cells] += vote
            job.bound(total.vector, plan.concentration)
            if not (clustered(crowding, cells)[0] or direction.opposed_by(update.flat)):
                total.add()
    noised = correlated(stage, np.append(total.total(), votes), saved, noise)
    counts = (noised.total[stage.length :] * UNIT / vote).astype(np.float32)
    saved.update(salts=census.salts, histogram=census.histogram + counts)
    saved["uploads"] = np.array(next(uploads))
    return Noised(noised.total[: stage.length], noised.spread)


def _features(update: Network) -> NDArray[np.intp]:
    """The places and signs of its largest values, among the words that it moves most."""
    # The host's model may have fewer rows, and a failure here would show whose update is not zero.
    most = min(SKETCHED_ROWS, len(update.words))
    rows = np.argpartition(row_norms(update), -most)[-most:]
    values, width = update.words[rows].ravel(), update.words.shape[1]
    largest = np.argsort(np.abs(values))[-SKETCHED_VALUES:]
    return 2 * (rows[largest // width] * width + largest % width) + (values[largest] > 0)


def _multiplier_of(census: Census) -> float:
    """The noise of many correlated rounds, as the histogram's ordinary cells show it."""
    deviation = np.median(np.abs(census.histogram - np.median(census.histogram)))
    return _SIGMAS_PER_DEVIATION * float(deviation) / math.sqrt(TABLES)
