"""Noised counts of words and of n-grams.

Each release is one Gaussian mechanism on a list of cells that is fixed by public and released
values before any text is counted. Every cell gets its noise, occupied or not.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.model import Model
from hushword.lm.ngrams import ID_BITS, ID_MASK, Keys, Ngrams, locate, ngrams_of, ranges
from hushword.privacy.bounds import UNIT, to_grid
from hushword.privacy.noise import Noise
from hushword.protocol.training import MOST_NGRAMS

Doubles = NDArray[np.float64]
Tally = Callable[[Ids], tuple[NDArray[np.integer], NDArray[np.floating]]]
"""One device's text as distinct cells and their values."""

_RARE = 3e-4
"""Words are weighted by the inverse root of their public share plus this."""
_LOG_RATIOS = np.arange(-4, 12, 0.25, dtype=np.float32)
_LOG_PRIOR = np.where(_LOG_RATIOS < 0, 1.0, -1.4).astype(np.float32) * _LOG_RATIOS
"""How far a word's share in the fleet is believed to lie from its public one."""

_RANK_PRODUCT = 60_000
"""A pair is counted if the product of its words' ranks is at most this."""
_MOST_CELLS = 1_000_000
_TOTAL_WEIGHT = 0.3


def noised_sum(
    texts: Sequence[Ids], tally: Tally, cells: int, clip: float, multiplier: float, noise: Noise
) -> Doubles:
    """The sum of the devices' clipped tallies, in clip norms, with noise in every cell."""
    total = np.zeros(cells)
    for text in texts:
        places, values = tally(text)
        total[places] += to_grid(values, clip)
    return (total.astype(np.int64) + noise.gaussian(multiplier, cells)) / UNIT


def release_unigram(model: Model, texts: Sequence[Ids], multiplier: float, noise: Noise) -> Floats:
    tally = partial(tally_words, model)
    noisy = noised_sum(texts, tally, len(model.unigram), 1.0, multiplier, noise)
    return believed_unigram(model, np.arange(len(noisy)), noisy, multiplier)


def tally_words(model: Model, text: Ids) -> tuple[NDArray[np.integer], Doubles]:
    """One device's weighted counts by id, with their total in the cell of START."""
    typed = text[text >= model.lexicon.unknown]
    words, counts = np.unique(typed, return_counts=True)
    prior = model.unigram[words]
    # A word that one person keeps repeating would use up their norm, and says little.
    capped = np.minimum(counts, 2 + len(typed) * (3 * prior + 0.005))
    return np.insert(words, len(words), START), np.append(
        capped * (prior + _RARE) ** -0.5, capped.sum()
    )


def believed_unigram(
    model: Model, cells: NDArray[np.integer], noisy: Doubles, spread: float
) -> Floats:
    """The fleet's word frequencies, drawn towards the model's where the noise is the larger.

    `noisy` is the sum of the tallies in `cells`, of which START is the first.
    """
    shares, prior = model.unigram.astype(np.float64), model.unigram[cells]
    scale = (prior + _RARE) ** -0.5 * max(noisy[START], spread)
    shares[cells] = _posterior_mean(noisy / scale, spread / scale, prior)
    shares[: model.lexicon.unknown] = 0
    return np.asarray(shares / shares.sum(), np.float32)


def _posterior_mean(observed: Doubles, spread: Doubles, prior: Floats) -> Doubles:
    means = np.empty(len(prior))
    for first in range(0, len(prior), 4096):
        block = slice(first, first + 4096)
        guesses = prior[block, None] * np.exp(_LOG_RATIOS)
        belief = _LOG_PRIOR - ((guesses - observed[block, None]) / spread[block, None]) ** 2 / 2
        belief = np.exp(belief - belief.max(axis=1, keepdims=True))
        means[block] = (belief * guesses).sum(axis=1) / belief.sum(axis=1)
    # Where the count is this sharp, the guesses are too coarse and the prior does not matter.
    return np.where(observed > 6 * spread, observed, means)


def release_ngrams(
    model: Model,
    texts: Sequence[Ids],
    multiplier: float,
    noise: Noise,
    concentration: float | None = None,
) -> tuple[Ngrams, Ngrams]:
    """Pairs of common words, and then the triples whose two pairs were both released."""
    unknown = model.lexicon.unknown
    given = texts, unknown, concentration or 1.0, multiplier, noise
    ranked = unknown + 1 + np.argsort(-model.unigram[unknown + 1 :], kind="stable")
    contexts = np.concatenate([np.arange(unknown + 1), ranked])[:_RANK_PRODUCT]
    context_ranks = np.maximum(np.arange(len(contexts)) - unknown, 0) + 1
    lengths = np.minimum(_RANK_PRODUCT // context_ranks, min(len(ranked), _RANK_PRODUCT // 10))
    word_ranks = ranges(np.zeros_like(lengths), lengths)
    keys = np.repeat(contexts, lengths) << ID_BITS | ranked[word_ranks]
    rivals = np.repeat(context_ranks, lengths) * (word_ranks + 1)
    pairs = _release_order(2, keys, rivals, *given)

    starts, lengths, _ = pairs.find(pairs.keys & ID_MASK)
    second = ranges(starts, lengths)[:_MOST_CELLS]
    first = np.repeat(pairs.keys, lengths)[:_MOST_CELLS]
    keys = first << ID_BITS | pairs.keys[second] & ID_MASK
    rivals = 20 / pairs.shares[second]
    return pairs, _release_order(3, keys, rivals, *given)


def _release_order(
    order: int,
    keys: Keys,
    rivals: NDArray[np.number],
    texts: Sequence[Ids],
    unknown: int,
    concentration: float,
    multiplier: float,
    noise: Noise,
) -> Ngrams:
    """`rivals` is, for each cell, about how many cells are as likely beforehand to be real."""
    ascending = np.argsort(keys)
    keys, rivals = keys[ascending], rivals[ascending]
    contexts, context_of = np.unique(keys >> ID_BITS, return_inverse=True)

    def tally(text: Ids) -> tuple[NDArray[np.integer], Doubles]:
        typed, counts = np.unique(ngrams_of(text, order, unknown), return_counts=True)
        values = np.sqrt(counts)
        cells, counted = locate(keys, typed)
        places, known = locate(contexts, typed >> ID_BITS)
        places, same = np.unique(places[known], return_inverse=True)

        def tallied(values: Doubles) -> Doubles:
            totals = _TOTAL_WEIGHT * np.bincount(same, values[known], len(places))
            return np.append(values[counted], totals)

        # Clipped first, so that what the limit takes goes to no other cell.
        clipped = values / max(float(np.linalg.norm(tallied(values))), 1)
        confined = tallied(np.minimum(clipped, concentration))
        return np.append(cells[counted], len(keys) + places), confined

    noisy = noised_sum(texts, tally, len(keys) + len(contexts), 1.0, multiplier, noise)
    counts, totals = noisy[: len(keys)], noisy[len(keys) :] / _TOTAL_WEIGHT
    # The threshold only sifts noised values, so it serves accuracy and no guarantee rests on it.
    kept = np.flatnonzero(counts > multiplier * np.sqrt(2 * np.log(rivals + 10.0)))
    kept = kept[np.argsort(-counts[kept], kind="stable")[:MOST_NGRAMS]]
    totals = np.maximum(totals, np.bincount(context_of[kept], counts[kept], len(contexts)))
    shares = counts[kept] / (totals[context_of[kept]] + multiplier / _TOTAL_WEIGHT)
    return Ngrams.pruned(order, True, keys[kept], shares)
