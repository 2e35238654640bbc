"""Processes that spread independent batches over the cores."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

import loky

from hushword.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CORES: int = loky.cpu_count()
# loky would take the loading of a model for a leak, and restart the process with a warning.
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12"}


class Pool:
    """Unlike the standard library's, its processes never run the caller's main module again."""

    def __init__(self) -> None:
        self._executor = loky.ProcessPoolExecutor(CORES, env=_SETTINGS)
        # The processes inherit the blocked signal, so that Ctrl-C is this one's alone to report.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._executor.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def map(
        self,
        function: Callable[[T], R],
        batches: Iterable[T],
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[R]:
        """In order, reading only a few batches ahead. A wait calls `waiting` every half second."""
        pending: deque[Future[R]] = deque()

        def first() -> R:
            while not wait([pending[0]], 0.5).done:
                waiting()
            return pending.popleft().result()

        try:
            for batch in batches:
                pending.append(self._executor.submit(function, batch))
                if len(pending) > 4 * CORES:
                    yield first()
            while pending:
                yield first()
        except loky.BrokenProcessPool:
            raise InputError("a process was killed, perhaps for want of memory") from None

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
