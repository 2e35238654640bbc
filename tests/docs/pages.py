"""The README and the manual, as their examples, mentions of commands, links and headings."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    line: int
    runs: bool
    """False for data, and under a comment `<!-- not run: why -->`."""


def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    return [
        Block(
            token.info,
            token.content,
            token.map[0] + 1,
            token.info in ("sh", "console", "python")
            and not re.match(r"<!-- not run: \w", before.content),
        )
        for before, token in pairwise(_tokens(page))
        if token.type in ("fence", "code_block")
    ]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [
        token.attrs["href" if token.type == "link_open" else "src"]
        for token in _inline(page)
        if token.type in ("link_open", "image")
    ]


def anchors(page):
    """As GitHub names the headings."""
    return {
        re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-")
        for token, title in pairwise(_tokens(page))
        if token.type == "heading_open"
    }
