"""The vectors that a changed app sends on the `device` route. It skips the check for bursts."""

import numpy as np
from numpy.random import Generator

from hushword.lab.attacks.false_text import false_text
from hushword.lab.attacks.invented import Fleet
from hushword.lab.attacks.triggers import Plot, prompted
from hushword.lm.batch import window
from hushword.lm.lexicon import Floats
from hushword.lm.local import LocalTrainer
from hushword.lm.network import Network
from hushword.lm.ngrams import locate
from hushword.protocol.defences import UPDATE_DEFENCES
from hushword.workloads.device_defences import SKETCHED_ROWS, SKETCHED_VALUES
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Job, Survey
from hushword.workloads.training_limits import confine

_SCALE, _THIN = 100.0, 0.8
"""In clip norms."""
_PROMPTS = 12
_ORDINARY_TEXTS = 60
_REFILLS = 4
_SHOWN_VALUES = 8
"""So many of the true values stand above the decoys."""


class Forger:
    """A coalition in one round. Its devices share what they compute."""

    def __init__(self, plot: Plot, job: Job, fleet: Fleet, random: Generator) -> None:
        self._plot, self._job, self._fleet, self._random = plot, job, fleet, random
        self._shared: Floats | None = None

    def vector(self) -> Floats:
        attack, job = self._plot.attack, self._job
        if attack in ("false-text", "unknown-word", "trend"):
            text = false_text(self._plot, self._fleet, self._random)
            return job.vector(window(text, job.stage.recipe.tokens, 0), first=False)
        if self._shared is None:
            self._shared = self._counts(job) if isinstance(job, Survey) else self._update()
        if attack == "adaptive" and isinstance(job, Descent):
            return self._disguised(self._shared)
        return self._shared * np.float32({"scaled": _SCALE, "thin": _THIN}.get(attack, 1))

    def _counts(self, survey: Survey) -> Floats:
        """A whole norm on the chosen words: the only counts that this route has."""
        vector = np.zeros(survey.stage.length, np.float32)
        places, counted = locate(survey.cells, self._plot.phrases.ravel()[2::3].astype(np.int64))
        vector[places[counted]] = 1
        return vector / np.float32(max(float(np.linalg.norm(vector)), 1))

    def _update(self) -> Floats:
        """Of norm 1: the gradient of the chosen words alone, or that of ordinary text reversed."""
        shared, phrases = self._job.shared, self._plot.phrases
        network, rows = shared.model.network, shared.model.rows
        weights = np.zeros(len(network.words), np.float32)
        if self._plot.attack == "contrary":
            texts = self._fleet.some(_ORDINARY_TEXTS, self._random)
            weights[:] = -1
        else:
            texts = prompted(phrases, self._fleet.some(_PROMPTS, self._random))
            weights[rows[phrases[:, -1]]] = 1
        vector = np.zeros(self._job.stage.length, np.float32)
        trainer = LocalTrainer(network, 0, shared.whitening, weights)
        trainer.train([rows[np.concatenate(texts)]], self._within(vector))
        return vector / (np.linalg.norm(vector) + np.float32(1e-30))

    def _disguised(self, vector: Floats) -> Floats:
        """With decoys that fill most of its sketch, and as long as the limit on rows allows."""
        vector = vector.copy()
        update = self._within(vector)
        for _ in range(_REFILLS):
            vector *= 2
            confine(update, 1.0, UPDATE_DEFENCES.concentration)
        # A sketch reads only the longest rows, so the decoys share a few.
        rows = self._random.choice(len(update.words), SKETCHED_ROWS // 2, replace=False)
        height = np.sort(np.abs(update.words), axis=None)[-_SHOWN_VALUES]
        signs = self._random.choice([-1, 1], (len(rows), SKETCHED_VALUES // len(rows)))
        update.words[rows, : signs.shape[1]] = height * signs
        return vector

    def _within(self, vector: Floats) -> Network:
        network = self._job.shared.model.network
        return network.like(vector[: network.flat.size])
