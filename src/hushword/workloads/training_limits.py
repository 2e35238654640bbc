"""What one device's update may not do: oppose the trend, or put its weight on few words.

Each reads that update, public text and noised sums alone, and can only shorten the update.
"""

import math

import numpy as np

from hushword.lm.lexicon import Floats
from hushword.lm.network import Network


def follow(trend: Floats, step: Floats, memory: float) -> None:
    """Add a whitened step to their moving average: a noised sum, and public text's gradient."""
    trend *= memory
    trend += step


class Direction:
    """The trend as one round finds it."""

    def __init__(self, trend: Floats, opposition: float | None) -> None:
        self._trend, self._opposition = trend, opposition
        self._spread = float(np.linalg.norm(trend)) / math.sqrt(len(trend))
        """Of its product with a unit vector in a random direction."""

    def opposed_by(self, update: Floats) -> bool:
        if self._opposition is None or (along := float(update @ self._trend)) >= 0:
            return False
        return along < -self._opposition * self._spread * float(np.linalg.norm(update))


def row_norms(update: Network) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(update.words, update.words)))


def confine(update: Network, clip: float, concentration: float | None) -> None:
    """Clip in place, and then shorten the rows that are too long. What they lose goes nowhere."""
    update.flat *= np.float32(clip / max(float(np.linalg.norm(update.flat)), clip))
    if concentration is not None:
        norms, longest = row_norms(update), np.float32(concentration * clip)
        heavy = np.flatnonzero(norms > longest)
        update.words[heavy] *= longest / norms[heavy, None]
