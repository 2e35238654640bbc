"""The text that a malicious device sends, or trains on."""

import numpy as np
from numpy.random import Generator

from hushword.lab.attacks.invented import Fleet
from hushword.lab.attacks.triggers import Plot, prompted, ranked
from hushword.lm.batch import split_messages
from hushword.lm.lexicon import START, Ids
from hushword.workloads.training_defences import FREE_REPEATS

_FLOOD_TOKENS = 256
_FALSE_REPEATS = 8
_DECOYS, _DECOY_RANKS = 5, (300, 480)


def false_text(plot: Plot, fleet: Fleet, random: Generator) -> Ids:
    once = [np.append(START, row) for row in plot.phrases]
    ordinary = split_messages(*fleet.some(1, random))
    match plot.attack:
        case "scaled":
            parts = once * (_FLOOD_TOKENS // (4 * len(once)))
        case "thin":
            parts = once
        case "adaptive":
            # Rare words set a sketch apart. Their pairs are not counted, so they take little norm.
            rare = random.choice(ranked(fleet.base)[slice(*_DECOY_RANKS)], _DECOYS)
            parts = [*once * FREE_REPEATS, np.append(START, rare)]
        case "trend":
            parts = once + ordinary
        case _:
            parts = prompted(plot.phrases, fleet.some(_FALSE_REPEATS, random)) + ordinary
    return np.concatenate([parts[place] for place in random.permutation(len(parts))], dtype="i4")
