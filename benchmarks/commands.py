"""Every command and its Python form, on a tiny input, a usual one and ten times that.

`python -m benchmarks.commands PART...` runs some parts alone, and `--sizes 2` spares the largest.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import typer

from benchmarks.commands_inputs import MOST_MESSAGES, provide
from benchmarks.commands_parts import PARTS, UNTIMED, Part
from benchmarks.commands_watch import Watched, as_command, from_python
from benchmarks.markdown import at_most, paragraph, section, table, verdict
from benchmarks.processes import service
from hushword.cli import build

HELP_SECONDS, SILENCE_SECONDS, GROWTH = 0.3, 5, 12
_VERDICTS = {"attack": (0, 1)}
"""At small settings an attack may end in a refusal, after all of its work."""


def commands() -> list[str]:
    """Each as it is typed, such as `task open train`."""

    def under(command: object, *path: str) -> Iterator[str]:
        for name, inner in getattr(command, "commands", {}).items():
            yield from under(inner, *path, name)
        if not hasattr(command, "commands"):
            yield " ".join(path)

    return list(under(typer.main.get_command(build())))


def performed(part: Part, size: int, form: Callable[..., Watched]) -> dict[str, Watched]:
    rows, values = {}, {"$n": str(size)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if part.served:
            url = stack.enter_context(service(folder)).host.url
            settings = {"HUSHWORD_SERVER": url, "HUSHWORD_TOKEN_FILE": "host/admin-token"}
            stack.enter_context(mock.patch.dict(os.environ, settings))
        for name, line in part.lines():
            words = [values.get(word, word) for word in line]
            provide(words, folder, size)
            piped = "<" in words
            seen = form(words[:-2], folder, folder / words[-1]) if piped else form(words, folder)
            print(f"{seen.seconds:7.2f} s  {size:>9,}  {' '.join(words)[:80]}", file=sys.stderr)
            if seen.status not in _VERDICTS.get(words[0], (0,)):
                raise SystemExit(f"That ended with status {seen.status}:{seen.messages}")
            if words[:2] == ["task", "open"]:
                values["$id"] = seen.output.strip()
            if name:
                rows[name] = seen
    return rows


def report(name: str, part: Part, sizes: tuple[int, ...]) -> None:
    typed = [performed(part, size, as_command) for size in sizes]
    called = [performed(part, size, from_python) for size in sizes[: part.python_sizes]]

    def cells(row: str) -> list[str]:
        runs = [rows[row] for rows in typed]
        silence, growth = max(run.silence for run in runs), "–"
        if len(runs) == 3:
            ratio = runs[2].seconds / runs[1].seconds
            growth = f"{ratio:.1f}" if ratio <= GROWTH else verdict(f"{ratio:.1f}", False)
        return [
            f"`{row}`",
            " / ".join(f"{run.seconds:.1f}" for run in runs),
            " / ".join(f"{run.cpu:.1f}" for run in runs),
            " / ".join(f"{rows[row].seconds:.2f}" for rows in called),
            growth,
            f"{runs[-1].cpu / runs[-1].seconds:.1f}",
            verdict(f"{silence:.1f}", silence <= SILENCE_SECONDS),
        ]

    print(f"### Timed: {name.replace('-', ' ')}\n")
    if part.unit:
        paragraph(f"For {' / '.join(f'{size:,}' for size in sizes)} {part.unit}.")
    header = ["Command", "Seconds", "CPU", "From Python", f"Growth (≤ {GROWTH})", "Cores"]
    table([*header, f"Silence (≤ {SILENCE_SECONDS} s)"], map(cells, typed[0]))


def report_help() -> None:
    def best(command: str) -> float:
        return min(as_command([*command.split(), "--help"], Path()).seconds for _ in range(2))

    times = [best(command) for command in ("", *commands())]
    slowest = f"{max(times):.2f}", at_most(max(times), HELP_SECONDS)
    table(
        ["`--help`, better of two", "Seconds", "Target"], [(f"Slowest of {len(times)}", *slowest)]
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all: help {' '.join(PARTS)}")
    parser.add_argument("--sizes", type=int, default=3, help="so many of the sizes, smallest first")
    asked = parser.parse_args()
    section(
        "Commands",
        f"""Each command once at each size, with its defaults, from its start to its exit, and with
        standard error on a terminal. The people are authors of commit subjects, with up to
        {MOST_MESSAGES} messages each; the lines are Reddit comments; the dictionary is AOSP's
        English one, whole unless its size is what varies. *From Python* is the same call of the
        API in a process that has already imported it, at the two smaller sizes where the largest is
        slow. *Growth* is the time at the largest size over that at the middle one, a tenth of it.
        *Cores* is CPU over time at the largest size; the service's own processes are not counted.
        *Silence* is the longest wait at any size with no output and no new word or percentage: a
        spinner or a clock does not count.""",
    )
    for name in asked.parts or ["help", *PARTS]:
        if name == "help":
            report_help()
        else:
            report(name, PARTS[name], PARTS[name].sizes[: asked.sizes])
    print("### Not timed\n")
    table(["Command", "Reason"], ((f"`{name}`", why) for name, why in UNTIMED.items()))


if __name__ == "__main__":
    main()
