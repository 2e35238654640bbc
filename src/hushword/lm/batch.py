"""Packing many texts into one pass of the network, with no padding between messages."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hushword.lm.lexicon import START, Floats, Ids

BATCH_TOKENS = 2048
TILE = 48
"""A multiple of the rows that common BLAS kernels take at once, so no row meets an edge kernel."""
CORES = min(os.cpu_count() or 1, 8)


class Batch:
    """Texts of vocabulary rows, each opening with START. Every other token is one position.

    A message longer than `reach` is read in pieces, each from a fresh state.
    """

    def __init__(self, texts: Sequence[Ids], reach: int = 32) -> None:
        rows = np.concatenate(texts)
        opens = rows == START
        self.positions = np.flatnonzero(~opens)
        """Where each position's target lies among the texts, end to end."""
        self.inputs = rows[self.positions - 1]
        self.targets = rows[self.positions]
        ends = np.searchsorted(self.positions, np.cumsum([0, *map(len, texts)]))
        self.spans = [slice(*pair) for pair in pairwise(ends.tolist())]
        """Each text's positions."""

        opening = np.maximum.accumulate(np.where(opens, np.arange(len(rows)), 0))
        depth = (self.positions - opening[self.positions] - 1) % reach
        piece = np.cumsum(depth == 0) - 1
        longest_first = np.argsort(np.argsort(-np.bincount(piece), kind="stable"))
        offsets = np.cumsum([0, *np.bincount(depth)])
        self.steps = [slice(*pair) for pair in pairwise(offsets.tolist())]
        """In packed order, each time step's rows. Those that go on are the first of the last."""
        self.places: NDArray[np.intp] = offsets[depth] + longest_first[piece]
        """Each position's row in packed order."""

    def __len__(self) -> int:
        return len(self.positions)

    def packed(self, values: Floats) -> Floats:
        packed = np.empty_like(values)
        packed[self.places] = values
        return packed

    def by_text(self, left: Floats, right: Floats) -> Floats:
        """A product of rows in the order of the texts, in which no text affects another's rounding.

        Each text has a call to itself, which is faster than `tiled` where the tiles must be small.
        """
        result = np.empty((len(left), right.shape[1]), left.dtype)
        for span in self.spans:
            np.matmul(left[span], right, out=result[span])
        return result


def groups(texts: Sequence[Ids], tokens: int = BATCH_TOKENS) -> Iterator[Sequence[Ids]]:
    """Runs of whole texts, each of about so many tokens."""
    first = size = 0
    for last, text in enumerate(texts, 1):
        size += len(text)
        if size >= tokens or last == len(texts):
            yield texts[first:last]
            first, size = last, 0


def split_messages(text: Ids) -> list[Ids]:
    return np.split(text, np.flatnonzero(text == START))[1:]


def window(text: Ids, size: int, turn: int) -> Ids:
    """At most `size` tokens, read round from the opening of the message that `turn` picks."""
    if len(text) <= size:
        return text
    openings = np.flatnonzero(text == START)
    first = openings[turn % len(openings)]
    return text.take(np.arange(first, first + size), mode="wrap")


def tiled(left: Floats, right: Floats) -> Floats:
    """A product in which no row's result depends, even in rounding, on any other row or its place.

    A BLAS picks its kernels by the sizes of the matrices, so every call here has the same sizes.
    """
    inner, columns = right.shape
    tile = _even_tile(inner, columns, right.strides[1] == right.itemsize)
    whole = len(left) // tile
    left = np.ascontiguousarray(left)
    result = np.empty((-(-len(left) // tile), tile, columns), np.float32)
    np.matmul(left[: whole * tile].reshape(whole, tile, inner), right, out=result[:whole])
    if whole < len(result):
        last = np.zeros((tile, inner), np.float32)
        last[: len(left) % tile] = left[whole * tile :]
        np.matmul(last, right, out=result[whole])
    return result.reshape(-1, columns)[: len(left)]


@cache
def _even_tile(inner: int, columns: int, by_rows: bool) -> int:
    """The largest tile in which this machine's BLAS rounds every row alike, by a public trial."""
    random = np.random.default_rng(0)
    right = random.standard_normal((inner, columns), np.float32)
    right = right if by_rows else np.asfortranarray(right)
    rows = random.standard_normal((32, 1, inner), np.float32)
    for tile in (TILE, 32, 24, 16, 8, 4):
        results = np.repeat(rows, tile, axis=1) @ right
        if (results == results[:, :1]).all():
            return tile
    return 1


@contextmanager
def cores() -> Iterator[ThreadPoolExecutor]:
    """One thread a core, each with one BLAS thread."""
    with threadpool_limits(1, "blas"):
        pool = ThreadPoolExecutor(CORES)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
