"""The personal spans that the scrubber removes, and the ordinary words that go with them."""

import json
from collections import Counter
from collections.abc import Iterator

import regex

from benchmarks.discovery_fleets import CORPORA, messages
from benchmarks.inputs import DATA
from benchmarks.markdown import paragraph, reaching, section, table, within
from hushword.formats.lines import read_lines
from hushword.text.tokens import Tokeniser, is_placeholder

MUST_GO = (
    *("EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"),
    "DOMAIN_NAME",
)
CHAT = ("en_ubuntu_irc", "en_reddit_one_comment_per_user", "es_learner_essays", "id_tatoeba")
REMOVED, LOST = 0.99, 0.005

# Independent of the tokeniser: links, and the masks that the corpora came with, hold no words.
_NOT_WORDS = regex.compile(
    r"\w+://\S+|www\.\S+|@u[0-9a-f]{10}|<(?:login|ip|email|phone|unconvertable)>"
    r"|\[(?:NAME|RELIGION)\]|\*[A-Z_]{3,}\*"
)
_WORD = regex.compile(r"\b\p{L}+(?:['’]\p{L}+)*\b")


def spans_removed() -> dict[str, tuple[int, int]]:
    """For each type of labelled span: those that leave no token behind, and all."""
    tokeniser = Tokeniser("en")
    gone: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for row in map(json.loads, read_lines(DATA / "pii/presidio_synthetic.jsonl.gz")):
        left = [span for span in tokeniser.spans(row["text"]) if not is_placeholder(span.token)]
        for label in row["spans"]:
            total[label["type"]] += 1
            gone[label["type"]] += not any(
                span.start < label["end"] and label["start"] < span.end for span in left
            )
    return {kind: (gone[kind], count) for kind, count in total.items()}


def ordinary_words_lost(corpus: str, every: int = 1) -> tuple[int, int]:
    """The runs of letters, outside links and masks, that a placeholder touches, and all of them."""
    tokeniser = Tokeniser(corpus[:2])
    lost = total = 0
    for text in messages(corpus)[::every]:
        scrubbed = [span for span in tokeniser.spans(text) if is_placeholder(span.token)]
        for word in _WORD.finditer(_NOT_WORDS.sub(lambda match: " " * len(match[0]), text)):
            total += 1
            lost += any(span.start < word.end() and word.start() < span.end for span in scrubbed)
    return lost, total


def removals() -> Iterator[tuple[object, ...]]:
    removed = spans_removed()
    for kind in MUST_GO:
        gone, total = removed.pop(kind)
        yield f"`{kind}`", gone, total, reaching(gone / total, REMOVED, "{:.0%}")
    for kind, (gone, total) in sorted(removed.items()):
        if gone:
            yield f"`{kind}`", gone, total, f"{gone / total:.0%}"
    untouched = {kind: total for kind, (gone, total) in sorted(removed.items()) if not gone}
    yield ", ".join(f"`{kind}`" for kind in untouched), 0, sum(untouched.values()), "0%"


def losses() -> Iterator[tuple[object, ...]]:
    for corpus in (*CHAT, "en_commit_subjects"):
        lost, total = ordinary_words_lost(corpus)
        share = within(lost / total, LOST, "{:.2%}") if corpus in CHAT else f"{lost / total:.2%}"
        yield CORPORA[corpus], lost, total, share


if __name__ == "__main__":
    section(
        "Scrubbing",
        """The labelled spans of Microsoft Presidio's synthetic sentences. A span is removed if no
        token but a placeholder overlaps it. The rules were written with these sentences in view, so
        expect less on other data. `DOMAIN_NAME` is URLs, and `DATE_TIME` covers bare years and
        weekdays.""",
    )
    table(("Label", "Removed", "Of", "Share"), removals())
    paragraph(
        """An ordinary word is a run of letters outside masks and `://` or `www.` links. It is lost
        if a placeholder touches it, as a month in a date is. Commit subjects are not chat, and are
        full of module paths and versions."""
    )
    table(("Corpus", "Words lost", "Of", "Share"), losses())
