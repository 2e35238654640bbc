"""Options and output that several commands share."""

import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from hushword.errors import InputError
from hushword.privacy.wording import rounded_up
from hushword.progress import Progress

Text = Annotated[
    list[Path],
    Argument(metavar="TEXT...", help="Tables with a user and a text column.", show_default=False),
]
Vocab = Annotated[Path, Option(metavar="FILE", help="The dictionary.")]
Out = Annotated[Path, Option(metavar="DIR", help="A new folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]
Language = Annotated[
    str | None,
    Option("--lang", metavar="TAG", help="BCP 47 tag. Default: the dictionary's, or else en."),
]
Epsilon = Annotated[float, Option(help="Privacy loss per person, for the whole command.")]
Delta = Annotated[float, Option(help="The δ of the (ε, δ) guarantee.")]
After = Annotated[
    Path | None,
    Option(metavar="DIR", help="Continue from an earlier run's words, model and budget."),
]
Deny = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Words to flag as offensive, one a line.")
]
What = Annotated[
    Literal["words", "corrections", "frequencies"],
    Option(help="New words; pairs in the columns typed and kept; or known words' shares."),
]
DiscoveryRoute = Annotated[
    Literal["enclave", "secagg", "local"],
    Option("--via", help="What leaves a device: sealed words, a masked table, or random reports."),
]
TrainingRoute = Annotated[
    Literal["enclave", "device", "secagg", "local"],
    Option(
        "--via",
        help="Train in the enclave; or on the devices, with the noise added by the enclave, "
        "in shares under masks, or whole by each device.",
    ),
]
DiscoveryEpsilon = Annotated[
    float | None,
    Option(help="Privacy loss per person, for the whole command.", show_default="1.0986"),
]
Votes = Annotated[
    int | None, Option(metavar="N", help="With --via local, in place of --epsilon. Gboard: 60.")
]
LocalEpsilon = Annotated[float | None, Option(help="Of each of those votes. Gboard: 10.")]
UsersPerLayer = Annotated[
    int | None, Option(metavar="N", help="With those votes. Gboard: 500000. Default: a 15th.")
]
UserColumn = Annotated[str, Option(metavar="NAME", help="The column that names the person.")]
TextColumn = Annotated[str, Option(metavar="NAME", help="The column that holds the text.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The tables' encoding.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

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
