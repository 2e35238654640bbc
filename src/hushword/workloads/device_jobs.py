"""The two ends of training on devices: a survey of word frequencies, and a ballot on the result."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import safetensors.numpy

from hushword.errors import Refused
from hushword.lm.curvature import Whitening
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.memory import Fisher
from hushword.lm.model import Model
from hushword.lm.network import Network
from hushword.lm.ngrams import Keys, locate
from hushword.lm.scoring import Scores
from hushword.lm.storage import Mix
from hushword.lm.vocabulary import commonest
from hushword.privacy.bounds import UNIT, to_grid
from hushword.protocol.bundle import prefixed
from hushword.protocol.device_training import BALLOT_MIXES, Recipe, Routed
from hushword.protocol.stage import STATE, Files
from hushword.protocol.training import ACCEPTANCE_SIGMAS
from hushword.workloads.device_routes import Arrays, Noised
from hushword.workloads.training import refitted
from hushword.workloads.training_counts import believed_unigram, tally_words
from hushword.workloads.training_retention import consolidated

ROUND_STATE = f"{STATE}round.safetensors"

_BALLOT_CLIP = 8.0
_HANDICAP = 0.005
"""The share of words by which a model must win. Bounded ballots count light users for more than
their words, so a narrower win can be a loss over all words."""
_CHOICE_SIGMAS = 0.5
"""Added to the margin, since the best of several noised counts tends to be too high."""


@dataclass(frozen=True)
class Shared:
    """What a round publishes for the next one's devices. All of it derives from noised sums."""

    model: Model
    whitening: Whitening | None = None
    clip: float = 1.0
    """In units of the expected norm of one word's whitened gradient."""
    round: int = 0
    """Within the stage."""

    @classmethod
    def read(cls, base: Model, files: Files) -> Self:
        if ROUND_STATE not in files:
            return cls(base)
        arrays, old = safetensors.numpy.load(files[ROUND_STATE]), base.network
        vocabulary = arrays["vocabulary"]
        network = Network(old.shape, len(vocabulary), old.context_only, arrays["weights"])
        memory = replace(base.memory, fisher=Fisher(arrays["places"], arrays["values"]))
        model = replace(
            base, unigram=arrays["unigram"], vocabulary=vocabulary, network=network, memory=memory
        )
        factors: dict[str, Any] = {
            name.removeprefix("whitening/"): values if values.ndim else values.item()
            for name, values in arrays.items()
            if name.startswith("whitening/")
        }
        whitening = Whitening(**factors) if factors else None
        return cls(model, whitening, arrays["clip"].item(), arrays["round"].item())

    def to_files(self) -> Files:
        factors = vars(self.whitening) if self.whitening else {}
        values = {
            "unigram": self.model.unigram,
            "vocabulary": self.model.vocabulary,
            "weights": self.model.network.flat,
            **vars(self.model.memory.fisher),
            "clip": self.clip,
            "round": self.round,
            **{f"whitening/{name}": factor for name, factor in factors.items()},
        }
        arrays = {name: np.array(value, order="C") for name, value in values.items()}
        return {ROUND_STATE: safetensors.numpy.save(arrays)}


def whitening_for(model: Model, recipe: Recipe) -> Whitening:
    return Whitening.imagined(model.network, recipe.damping, recipe.rare, np.random.default_rng(0))


class Job(ABC):
    """One stage's work in one round: each device's vector, and what follows from their sum."""

    def __init__(self, stage: Routed, base: Model, shared: Shared) -> None:
        self.stage, self.base, self.shared = stage, base, shared
        # Checked before any text is read: a failure that some texts alone cause would reveal them.
        if not self._fits():
            raise Refused(f"the vectors of the {stage.job} do not fit the model")

    @abstractmethod
    def vector(self, text: Ids, first: bool) -> Floats:
        """Of norm at most 1. `first` is whether the device is new to the stage's rounds."""

    @abstractmethod
    def advance(self, noised: Noised, saved: Arrays) -> tuple[Shared | None, Files]:
        """The next round's state, and the lasting outputs. Changes the checkpoint `saved`."""

    @abstractmethod
    def _fits(self) -> bool: ...


class _Poll(Job):
    """Asks every round's devices the same, and acts on the sum of all rounds."""

    def advance(self, noised: Noised, saved: Arrays) -> tuple[Shared | None, Files]:
        total = saved["total"] = saved.get("total", 0) + noised.total
        variance = saved["variance"] = np.array(saved.get("variance", 0) + noised.spread**2)
        if self.shared.round + 1 < self.stage.rounds:
            return replace(self.shared, round=self.shared.round + 1), {}
        return self._conclude(Noised(total, float(np.sqrt(variance))))

    @abstractmethod
    def _conclude(self, noised: Noised) -> tuple[Shared | None, Files]: ...


class Survey(_Poll):
    """Counts the words that are commonest by public frequency, to choose the network's rows."""

    @cached_property
    def cells(self) -> Keys:
        base = self.base
        return commonest(base.unigram, base.lexicon.unknown, self.stage.length).astype(np.int64)

    def _fits(self) -> bool:
        return len(self.cells) <= self.stage.length

    def vector(self, text: Ids, first: bool) -> Floats:
        words, values = tally_words(self.base, text)
        places, counted = locate(self.cells, words.astype(np.int64))
        vector = np.zeros(self.stage.length, np.float32)
        vector[places[counted]] = to_grid(values[counted], 1.0) / UNIT
        return vector

    def _conclude(self, noised: Noised) -> tuple[Shared | None, Files]:
        counts = noised.total[: len(self.cells)]
        model = refitted(self.base, believed_unigram(self.base, self.cells, counts, noised.spread))
        return Shared(model, whitening_for(model, self.stage.recipe)), {}


class Ballot(_Poll):
    """For each mix of the trained model, how many more words it suggests than the base model."""

    def vector(self, text: Ids, first: bool) -> Floats:
        old, new = Scores(self.base, [text]), Scores(self.shared.model, [text])
        hits = np.array([new.hits(mix).sum() for mix in self.mixes()], np.float64)
        needed = old.hits(self.base.mix).sum() + _HANDICAP * len(old.targets)
        gains = to_grid(hits - needed, _BALLOT_CLIP)
        return (gains / UNIT).astype(np.float32)

    def _conclude(self, noised: Noised) -> tuple[Shared | None, Files]:
        best = int(noised.total.argmax())
        model = replace(self.shared.model, mix=self.mixes()[best])
        wins = noised.total[best] > (ACCEPTANCE_SIGMAS + _CHOICE_SIGMAS) * noised.spread
        sound = np.isfinite(model.network.flat).all()
        return None, prefixed(
            (consolidated(model) if wins and sound else self.base).to_files(), "model/"
        )

    def _fits(self) -> bool:
        return self.stage.length == len(BALLOT_MIXES)

    def mixes(self) -> list[Mix]:
        familiar = self.stage.recipe.retention.familiar
        return [
            Mix(network=network, public=public, private=self.base.mix.private, familiar=familiar)
            for network, public in BALLOT_MIXES
        ]
