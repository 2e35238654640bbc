"""A command's standard streams: lines in, results out, and messages and progress beside them."""

import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from hushword.errors import InputError
from hushword.privacy.wording import rounded_up
from hushword.progress import Progress

_SECONDS_BETWEEN_LINES = 10


def show(result: Any, as_json: bool) -> None:
    """Print a dataclass or a dict, as JSON or as one line a field."""
    fields = result if isinstance(result, dict) else dataclasses.asdict(result)
    if as_json:
        print(json.dumps(fields, ensure_ascii=False, default=str))
        return
    for name, value in fields.items():
        if isinstance(value, float) and "epsilon" in name:
            print(f"{name}: {rounded_up(value)}")
        elif value is not None:
            print(f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}")


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def input_lines() -> Iterator[str]:
    """The lines of standard input, without their line ends."""
    with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as lines:
        try:
            yield from (line.removesuffix("\n") for line in lines)
        except UnicodeDecodeError:
            raise InputError("standard input is not UTF-8") from None


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Progress and time left on standard error: bars on a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    import rich.progress
    from rich.console import Console

    columns = rich.progress.SpinnerColumn(), *rich.progress.Progress.get_default_columns()
    console = Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, redirect_stdout=False) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def update(activity: str, done: int, total: int) -> None:
            if activity not in tasks:
                tasks[activity] = bars.add_task(activity)
            bars.update(tasks[activity], completed=done, total=total)

        yield update


def _progress_lines() -> Progress:
    starts: dict[str, tuple[float, int]] = {}
    last_line = 0.0

    def update(activity: str, done: int, total: int) -> None:
        nonlocal last_line
        now = time.monotonic()
        began, done_then = starts.setdefault(activity, (now, done))
        if began == now:
            tell(activity)
        elif now - last_line >= _SECONDS_BETWEEN_LINES and done_then < done < total:
            left = timedelta(seconds=round((now - began) * (total - done) / (done - done_then)))
            tell(f"{activity}: {done / total:.0%}, {left} left")
        else:
            return
        last_line = now

    return update
