"""One command as its user sees it, under a terminal; or its call of the API from loaded Python."""

import os
import pty
import re
import select
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from benchmarks.inputs import ROOT
from benchmarks.timing import HUSHWORD

_ORNAMENT = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[━╸╺\u2800-\u28ff]|[\d-]+:[\d-]+:[\d-]+")
"""Escapes, bars, spinners and clocks, which move whether or not the work does."""


@dataclass(frozen=True)
class Watched:
    seconds: float
    cpu: float
    silence: float
    """The longest time with no result on standard output and no new words on the terminal."""
    output: str
    status: int
    messages: str


def watched(command: Sequence[object], folder: Path, lines: Path = Path(os.devnull)) -> Watched:
    terminal, theirs = pty.openpty()
    # The product chooses its own threads, as it does for a user.
    settings = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    settings |= {"TERM": "xterm", "COLUMNS": "120"}
    settings["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(ROOT)]))
    news, output, partial, shown = [time.perf_counter()], b"", b"", {"": None}
    streams = {"stdout": subprocess.PIPE, "stderr": theirs}
    with (
        lines.open() as given,
        subprocess.Popen(command, stdin=given, cwd=folder, env=settings, **streams) as run,
    ):
        results, ended = run.stdout.fileno(), os.pidfd_open(run.pid)
        open_ends = [results, terminal]
        while (ready := select.select([*open_ends, ended], [], [])[0]) != [ended]:
            before = len(output), len(shown)
            if results in ready:
                output += (data := os.read(results, 2**16))
                open_ends = open_ends if data else [terminal]
            if terminal in ready:
                *whole, partial = re.split(rb"[\r\n]", partial + os.read(terminal, 2**16))
                plain = (_ORNAMENT.sub("", line.decode(errors="replace")) for line in whole)
                shown |= dict.fromkeys(" ".join(line.split()) for line in plain)
            if (len(output), len(shown)) != before:
                news.append(time.perf_counter())
        _, status, usage = os.wait4(run.pid, 0)
        news.append(time.perf_counter())
    for descriptor in (terminal, theirs, ended):
        os.close(descriptor)
    return Watched(
        seconds=news[-1] - news[0],
        cpu=usage.ru_utime + usage.ru_stime,
        silence=max(later - earlier for earlier, later in pairwise(news)),
        output=output.decode(),
        status=os.waitstatus_to_exitcode(status),
        messages="\n".join(list(shown)[-12:]),
    )


def as_command(words: Sequence[str], folder: Path, lines: Path = Path(os.devnull)) -> Watched:
    return watched([HUSHWORD, *words], folder, lines)


def from_python(words: Sequence[str], folder: Path, lines: Path = Path(os.devnull)) -> Watched:
    record = folder / "seconds"
    seen = watched([sys.executable, "-m", __name__, record, *words], folder, lines)
    return replace(seen, seconds=float(record.read_text()))


def _call(record: str, *words: str) -> None:
    """Without the settings that `hushword` makes for its own process, as in a user's script."""
    import typer

    from hushword import api, cli

    for name in dir(api):
        getattr(api, name)
    command, start = typer.main.get_command(cli.build()), time.perf_counter()
    try:
        command(list(words))
    finally:
        Path(record).write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    _call(*sys.argv[1:])
