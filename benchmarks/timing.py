"""The time and memory of a call, or of a command with all of its processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from timeit import repeat

import psutil

HUSHWORD = Path(sys.executable).with_name("hushword")
LINEAR = 1.25
"""A time counts as linear if ten times the work raises the cost of a unit by no more than this."""


def seconds(work: Callable[[], object], best_of: int = 1) -> float:
    """By the clock."""
    return min(repeat(work, "gc.enable()", repeat=best_of, number=1))


def cpu_seconds(work: Callable[[], object], best_of: int = 1) -> float:
    """Of this process, over all of its threads."""
    return min(repeat(work, "gc.enable()", time.process_time, best_of, 1))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    gigabytes: float
    """The peak of the processes' resident memory, summed."""


def hushword(*arguments: object) -> Cost:
    """Run the command, which must succeed. Its output is dropped, and its messages are shown."""
    command, memory, start = [HUSHWORD, *map(str, arguments)], 0, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
            memory = max(memory, _resident(run.pid))
            time.sleep(0.02)
        took, (_, status, usage) = time.perf_counter() - start, ended
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(took, usage.ru_utime + usage.ru_stime, memory / 1e9)


def _resident(process: int) -> int:
    """Bytes, with the descendants'. psutil would find those by reading every process there is."""
    with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
        lists = [path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")]
        children = map(int, " ".join(lists).split())
        return psutil.Process(process).memory_info().rss + sum(map(_resident, children))
    return 0
