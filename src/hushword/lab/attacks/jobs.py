"""An attack's independent jobs, spread over the cores, with their progress added up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from hushword.crypto.stream import Stream
from hushword.lab.pool import Pool
from hushword.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_PARTS = 1_000
_OWN_CELL: ContextVar[np.ndarray[Any, Any] | None] = ContextVar("own_cell", default=None)


def on_all_cores(
    work: Callable[[T, Stream], R], jobs: Sequence[T], activity: str, progress: Progress
) -> list[R]:
    """Each job gets a generator of its own, and may call `report`."""
    with TemporaryDirectory() as folder, closing(Pool()) as pool:
        path = Path(folder, "done")
        done = np.memmap(path, np.int64, "w+", shape=len(jobs))

        def show() -> None:
            progress(activity, int(done.sum()), _PARTS * len(jobs))

        show()
        results = list(pool.map(partial(_run, work, path), enumerate(jobs), waiting=show))
        show()
    return results


def report(share: float) -> None:
    """How much of the running job is done. Outside `on_all_cores` it does nothing."""
    if (cell := _OWN_CELL.get()) is not None:
        cell[:] = _PARTS * share


def reported(trials: Sequence[T]) -> Iterator[T]:
    """For a job that is these trials, in turn."""
    for done, trial in enumerate(trials):
        report(done / len(trials))
        yield trial


def report_training(most: float) -> Progress:
    """For the enclave's steps, whose rounds make up this share of the job."""
    return lambda activity, done, total: (
        report(most * done / total) if activity == "Training" else None
    )


def _run(work: Callable[[T, Stream], R], path: Path, numbered: tuple[int, T]) -> R:
    number, job = numbered
    _OWN_CELL.set(np.memmap(path, np.int64, "r+")[number : number + 1])
    result = work(job, Stream())
    report(1)
    return result
