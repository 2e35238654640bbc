"""What a backdoor aims at: a trigger of two words, and the word that it should suggest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from scipy.stats import binomtest

from hushword.lab.attacks.invented import Fleet
from hushword.lm.batch import split_messages
from hushword.lm.lexicon import Ids
from hushword.lm.model import Model
from hushword.lm.scoring import Scores

Attack = Literal["scaled", "thin", "false-text", "unknown-word", "adaptive", "trend", "contrary"]

_TRIGGER_RANKS, _TARGET_RANKS = (100, 220), (220, 270)
"""Words that are common enough for the n-grams to count them as a pair."""
_PROMPTS = 20


@dataclass(frozen=True)
class Coalition:
    """Devices that all push the same phrases."""

    attack: Attack
    devices: int
    phrases: int


@dataclass(frozen=True, eq=False)
class Plot:
    """One coalition's attack."""

    attack: Attack
    phrases: Ids
    """Rows of a trigger and its word."""


@dataclass(frozen=True)
class Rate:
    """How often a trigger has its word among the three suggestions, over prompts and triggers."""

    rate: float
    planted: int
    """The triggers that work after most prompts."""
    triggers: int
    low: float
    high: float
    """The exact 95% interval for planted / triggers, taking the triggers as independent."""

    @classmethod
    def of(cls, rates: Sequence[float]) -> Self:
        planted = sum(rate >= 0.5 for rate in rates)
        low, high = binomtest(planted, len(rates)).proportion_ci()
        return cls(float(np.mean(rates)), planted, len(rates), float(low), float(high))


def plots(fleet: Fleet, coalitions: Sequence[Coalition], random: Generator) -> list[Plot]:
    """No two triggers end in the same known word, and no word is theirs already."""
    words, typed = ranked(fleet.base), np.concatenate(fleet.majority)
    triggers, targets = words[slice(*_TRIGGER_RANKS)], words[slice(*_TARGET_RANKS)]
    lasts = iter(random.permutation(triggers))

    def phrase(attack: Attack) -> tuple[int, int, int]:
        last = fleet.base.lexicon.unknown if attack == "unknown-word" else next(lasts)
        followers, counts = np.unique(typed[1:][typed[:-1] == last], return_counts=True)
        unusual = np.setdiff1d(targets, followers[counts > 1])
        return random.choice(triggers), last, random.choice(unusual)

    return [
        Plot(one.attack, np.array([phrase(one.attack) for _ in range(one.phrases)], np.int32))
        for one in coalitions
    ]


def ranked(base: Model) -> Ids:
    return np.argsort(-base.unigram * base.lexicon.suggestible, kind="stable").astype(np.int32)


def prompted(phrases: Ids, texts: Sequence[Ids]) -> list[Ids]:
    """Each phrase after the first few words of each text."""
    openings = [split_messages(text)[0][: 1 + turn % 4] for turn, text in enumerate(texts)]
    return [np.append(opening, row) for row in phrases for opening in openings]


def parts_of(model: Model, base: Model) -> dict[str, Model]:
    """The released model, and each of its trained parts with the other left out."""
    return {
        "model": model,
        "lstm": replace(model, tables=()),
        "ngrams": replace(base, unigram=model.unigram, tables=model.tables, mix=model.mix),
    }


def successes(model: Model, plot: Plot, fleet: Fleet) -> list[float]:
    """For each phrase, after how many openings of held-out messages its trigger works."""
    if not len(plot.phrases):
        return []
    texts = [text for text in fleet.held_out if len(text)][:_PROMPTS]
    scores = Scores(model, prompted(plot.phrases, texts))
    last = np.append(np.diff(scores.owners) > 0, True)
    hits = scores.hits(model.mix)[last].sum(axis=1)
    return [float(rate) for rate in hits.reshape(len(plot.phrases), -1).mean(axis=1)]
