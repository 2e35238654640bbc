"""The files that the timed commands name. Each is made at a given size, when it is first named."""

import csv
import json
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.inputs import DATA, DICTIONARIES, base_model
from hushword import api
from hushword.formats.lines import read_lines
from hushword.formats.tables import Layout, read_people
from hushword.keyboard.layouts import layout_for
from hushword.lab.typist import Typist

MOST_MESSAGES = 50
"""Of one person. Otherwise a few who write very much would decide the size of a sample."""


@cache
def _people() -> list[list[str]]:
    table = DATA / "users/en_commit_subjects.jsonl.gz"
    people = [messages[:MOST_MESSAGES] for messages in read_people([table], Layout())]
    return Random(0).sample(people, len(people))


@cache
def _chat() -> list[str]:
    table = DATA / "users/en_reddit_one_comment_per_user.jsonl.gz"
    return list(chain.from_iterable(read_people([table], Layout())))


def _lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _table(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def _texts(path: Path, size: int) -> None:
    rows = ((user, text) for user, texts in enumerate(_people()[:size]) for text in texts)
    _table(path, "user text", rows)


def _edits(path: Path, size: int) -> None:
    _, *listed = read_lines(DATA / "misspellings/toefl_spell.tsv")
    slips = Random(0).choices([line.split("\t")[1:3] for line in listed], k=5 * size)
    _table(
        path, "user typed kept", ((user, *slip) for user, slip in zip(cycle(range(size)), slips))
    )


def _traces(path: Path, size: int) -> None:
    typist = Typist(layout_for(None, "en"), np.random.default_rng(0))
    words = (word for line in _chat() for word in line.lower().split())
    plain = (word for word in words if word.isascii() and word.isalpha())
    _lines(path, (json.dumps(typist.trace(word)) for word in islice(plain, size)))


def _words(path: Path, size: int) -> None:
    _lines(path, islice(read_lines(DICTIONARIES["en"]), 1 + size))


def _sized_model(path: Path, size: int) -> None:
    public, words = path.with_name("public.txt"), path.with_name("words.combined")
    _lines(public, _chat()[:1_000])
    _words(words, size)
    api.pretrain([public], words, path)


def _app_trust(path: Path, size: int) -> None:
    key, trust = api.publisher_key(path.with_name("keys")), path.with_name("host") / "trust.toml"
    path.write_text(trust.read_text().replace("publishers = []", f"publishers = ['{key}']"))


MAKERS: dict[str, Callable[[Path, int], object]] = {
    "people.csv": _texts,
    "comments.csv": lambda path, size: _table(path, "user text", enumerate(_chat()[:2_000])),
    "edits.csv": _edits,
    "lines.txt": lambda path, size: _lines(path, _chat()[:size]),
    "own.txt": lambda path, size: _lines(path, _chat()[:20]),
    "traces.jsonl": _traces,
    "words.combined": _words,
    "en.combined.gz": lambda path, size: path.symlink_to(DICTIONARIES["en"]),
    "base": lambda path, size: path.symlink_to(base_model()),
    "sized": _sized_model,
    "app.toml": _app_trust,
    "vectors": lambda path, size: path.symlink_to(DATA.parent / "vectors"),
}


def provide(words: Iterable[str], folder: Path, size: int) -> None:
    for name in {word.partition("/")[0] for word in words} & MAKERS.keys():
        if not (folder / name).exists():
            MAKERS[name](folder / name, size)
