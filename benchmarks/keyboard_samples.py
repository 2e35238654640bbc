"""What the keyboard is measured on. Its constants were chosen on the `dev` halves."""

import json
import random
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from benchmarks.inputs import DATA, main_job
from hushword.formats.lines import read_lines
from hushword.keyboard.engine import Keyboard
from hushword.text.tokens import Span, is_placeholder

TEXTS = {
    "IRC": "users/en_ubuntu_irc_test.jsonl.gz",
    "Reddit": "users/en_reddit_one_comment_per_user.jsonl.gz",
    "speeches": "text/en_state_union.txt.gz",
}


@cache
def keyboards() -> dict[str, Keyboard]:
    return {
        "Base": Keyboard.load(main_job() / "base"),
        "Trained": Keyboard.load(main_job() / "model"),
    }


def is_dev(key: str) -> bool:
    return zlib.crc32(key.encode()) % 2 == 0


@cache
def people(name: str, dev: bool = False) -> list[list[str]]:
    """Each person's messages, in order. A line of public text counts as a person."""
    grouped = defaultdict(list)
    for line in read_lines(DATA / TEXTS[name]):
        row = json.loads(line) if ".jsonl" in TEXTS[name] else {"user": line, "text": line}
        grouped[row["user"]].append(row["text"])
    return [said for user, said in grouped.items() if is_dev(user) == dev]


def messages(name: str, count: int, dev: bool = False) -> list[str]:
    return random.Random(0).sample([text for said in people(name, dev) for text in said], count)


def words_of(keyboard: Keyboard, texts: list[str]) -> Iterator[tuple[str, Span]]:
    for text in texts:
        for span in keyboard.model.tokeniser.spans(text):
            if not is_placeholder(span.token):
                yield text, span


def plain_words(keyboard: Keyboard, texts: list[str]) -> Iterator[tuple[str, str]]:
    """Each word of two letters or more, all on the keys, after the text before it."""
    for text, (start, _, word) in words_of(keyboard, texts):
        if len(word) > 1 and word.isascii() and word.replace("'", "").isalpha():
            yield text[:start], word


def toefl() -> list[tuple[str, str]]:
    rows = [line.split("\t") for line in read_lines(DATA / "misspellings/toefl_spell.tsv")]
    return [(row[1], row[2]) for row in rows if row[3] == "M" and not is_dev(row[0])]


def codespell(count: int) -> list[tuple[str, str]]:
    lines = read_lines(DATA / "misspellings/codespell_dictionary.txt.gz")
    pairs = [line.strip().split("->") for line in lines if "," not in line]
    return random.Random(0).sample([(a, b) for a, b in pairs if not is_dev(b)], count)


def hunspell(words: list[str]) -> list[str]:
    """The first suggestion for each word, or the word."""
    command = ["hunspell", "-a", "-i", "utf-8", "-d", str(DATA / "vocab/hunspell/en_US")]
    asked = "".join(f"^{word}\n" for word in words)
    out = subprocess.run(command, input=asked, capture_output=True, text=True, check=True).stdout
    answers = out.partition("\n")[2].split("\n\n")
    return [
        answer.split("\n")[0].partition(": ")[2].split(", ")[0] or word
        for word, answer in zip(words, answers, strict=False)
    ]
