"""An attack's independent parts, each in a process and with randomness of its own."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from hushword.crypto.stream import Stream
from hushword.lab.pool import Pool
from hushword.progress import Progress

T = TypeVar("T")
R = TypeVar("R")


def on_all_cores(
    work: Callable[[T, Stream], R], jobs: Sequence[T], activity: str, progress: Progress
) -> list[R]:
    results: list[R] = []
    progress(activity, 0, len(jobs))
    with closing(Pool()) as pool:
        for result in pool.map(partial(_keyed, work), jobs):
            results.append(result)
            progress(activity, len(results), len(jobs))
    return results


def _keyed(work: Callable[[T, Stream], R], job: T) -> R:
    return work(job, Stream())
