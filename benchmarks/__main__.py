"""Measure each subject in a process of its own, and put what it printed in docs/figures.md."""

import argparse
import ctypes
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from benchmarks import page
from benchmarks.inputs import ROOT

_PR_SET_CHILD_SUBREAPER = 36
_BUSY = 0.1
"""The share of the processor above which other work spoils a time."""


def others_cpu() -> float:
    """Seconds that the machine has spent on anything but this process and its ended children."""
    machine = psutil.cpu_times()
    own = sum(os.times()[:4])
    return machine.user + machine.nice + machine.system + machine.steal - own


def conditions(took: float, others: float) -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    share = max(others, 0) / (took * psutil.cpu_count())
    state = f"busy: other work took {share:.0%} of them" if share > _BUSY else "otherwise idle"
    kernel = next(one.get("architecture") for one in threadpool_info() if one["user_api"] == "blas")
    return (
        f"*Measured in {took:,.0f} s with Python {platform.python_version()} and NumPy "
        f"{np.__version__} ({kernel} kernels), on "
        f"{psutil.cpu_count()} cores of {named[1] if named else platform.machine()}, {state}.*"
    )


def measure(subject: str) -> bool:
    start, others, printed = time.perf_counter(), others_cpu(), ""
    command = [sys.executable, "-X", "utf8", "-m", f"benchmarks.{subject}"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8") as run:
        for line in run.stdout:
            print(line, end="", flush=True)
            printed += line
    psutil.wait_procs(psutil.Process().children(), timeout=10)
    if run.returncode:
        return False
    if not printed.startswith("## ") or list(page.sections(printed)) != [subject]:
        print(f"{subject} must print one section, with its name as the title", file=sys.stderr)
        return False
    note = conditions(time.perf_counter() - start, others_cpu() - others)
    print(note, end="\n\n", flush=True)
    page.replace({subject: f"{printed.strip()}\n\n{note}"})
    return True


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"by default all: {' '.join(page.SUBJECTS)}")
    subjects = parser.parse_args().subjects or page.SUBJECTS
    if unknown := [subject for subject in subjects if subject not in page.SUBJECTS]:
        parser.error(f"no such subject: {' '.join(unknown)}. See --help")
    # A subject's orphans, such as its fork server, end here, so that their time counts as ours.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if failed := [subject for subject in subjects if not measure(subject)]:
        sys.exit(f"Failed, and left as they were on the page: {' '.join(failed)}")


if __name__ == "__main__":
    main()
