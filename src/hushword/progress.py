"""How long work reports its progress. It is shown to the user and never stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Called with the name of the activity, the units done and the units in all."""


def silent(activity: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def doing(progress: Progress, activity: str) -> Iterator[None]:
    """For work that takes a while, and has no parts to count."""
    progress(activity, 0, 1)
    yield
    progress(activity, 1, 1)
