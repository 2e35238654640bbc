"""What a subject prints: a heading, its method, and tables with each target beside its figure."""

import textwrap
from collections.abc import Iterable, Sequence

from benchmarks.inputs import DOCS

MET, MISSED = ": met", ": **missed**"


def paragraph(text: str) -> None:
    filled = textwrap.fill(" ".join(text.split()), 110, break_on_hyphens=False)
    print(filled, end="\n\n", flush=True)


def section(title: str, method: str) -> None:
    """The title is the subject's name in words, so that the name is also the anchor."""
    print(f"## {title}\n")
    paragraph(method)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as it comes, which shows a long subject's progress."""

    def line(cells: Iterable[object]) -> None:
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
        print("|", " | ".join(text.replace("|", "\\|") for text in texts), "|", flush=True)

    line(header)
    print("|---" * len(header) + "|")
    for row in rows:
        line(cell for cell, _ in zip(row, header, strict=True))
    print(flush=True)


def chart(name: str, description: str, svg: str) -> None:
    (DOCS / f"{name}.svg").write_text(f"{svg}\n", encoding="utf-8")
    print(f"![{description}]({name}.svg)\n")


def verdict(target: str, holds: bool) -> str:
    return target + (MET if holds else MISSED)


def at_least(value: float, target: float, form: str = "{:,}") -> str:
    return verdict(f"≥ {form.format(target)}", value >= target)


def at_most(value: float, target: float, form: str = "{:,}") -> str:
    return verdict(f"≤ {form.format(target)}", value <= target)


def reaching(value: float, target: float, form: str) -> str:
    """A figure, with the least that it should be in brackets."""
    return f"{form.format(value)} ({at_least(value, target, form)})"


def within(value: float, limit: float, form: str) -> str:
    return f"{form.format(value)} ({at_most(value, limit, form)})"
