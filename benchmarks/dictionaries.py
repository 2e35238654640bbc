"""Fitting new words to a dictionary's scale, and the review's flags."""

import csv
import math
import statistics
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.discovery_fleets import CORPORA, LARGE_CORPORA
from benchmarks.inputs import DATA, DICTIONARIES
from benchmarks.markdown import paragraph, section, table
from hushword import api
from hushword.formats.dictionaries import load
from hushword.formats.dictionaries.combined import Combined
from hushword.formats.dictionaries.scales import Levels, stated_level
from hushword.keyboard.flags import Flagger
from hushword.text.tokens import Tokeniser

COMMONEST = 20_000


def level_errors(language: str) -> Iterator[str]:
    levels = Combined.read(DICTIONARIES[language]).levels()
    shares = load(DATA / f"frequencies/{language}_50k.txt.gz").frequencies()
    words = [word for word in list(shares)[:COMMONEST] if levels.get(word)]
    for level in (Levels(levels.values()).level, stated_level):
        errors = [level(shares[word]) - levels[word] for word in words]
        yield f"{statistics.median(map(math.fabs, errors)):.0f} ({statistics.median(errors):+.0f})"


def held_back(corpus: str) -> tuple[object, ...]:
    with TemporaryDirectory() as folder:
        api.discover(DATA / f"users/{corpus}.jsonl.gz", DICTIONARIES["en"], folder)
        words = api.review(folder)
    held = [row for row in words if row.flag]
    shown = [f"`{row.word}`" for row in held if row.flag != "offensive"]
    return CORPORA[corpus], len(words), len(held), ", ".join(shown)


def misspellings() -> Iterator[tuple[object, ...]]:
    with (DATA / "misspellings/toefl_spell.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["type"] == "M"]
    pairs = {(row["misspelling"], row["correction"].lower()) for row in rows}
    plain = DATA / "vocab/plain/american-english.txt"
    for name, path in {"AOSP": DICTIONARIES["en"], "SCOWL, without frequencies": plain}.items():
        dictionary, tokeniser = load(path), Tokeniser("en")
        known = set(tokeniser.fold_all(dictionary.frequencies()))
        flagger = Flagger(dictionary, tokeniser, ())
        found = [
            (flagger.check(wrong, 1e-5), right)
            for wrong, right in pairs
            if tokeniser.fold(wrong) not in known
        ]
        flagged = sum(bool(finding.flag) for finding, _ in found)
        named = sum(finding.note.lower() == f"for {right}" for finding, right in found)
        yield name, len(found), f"{flagged / len(found):.0%}", f"{named / flagged:.0%}"


if __name__ == "__main__":
    section(
        "Dictionaries",
        f"""The level that each of OpenSubtitles' {COMMONEST:,} commonest words (Hermit Dave's
        FrequencyWords) would get as a new word, against the level that AOSP gave it: the median
        error, and in brackets the bias.""",
    )
    table(
        ("Dictionary", "By rank, as Hushword does", "By the format's stated scale"),
        [("English", *level_errors("en")), ("Spanish", *level_errors("es"))],
    )
    paragraph(
        """The words that the review holds back after one `discover` with its defaults. The flags'
        weights were set while looking at the IRC and Reddit words, never at the commit subjects."""
    )
    header = "Corpus", "Released", "Held back", "Those, but for the offensive ones"
    table(header, map(held_back, LARGE_CORPORA))
    paragraph(
        "The misspellings of TOEFL-Spell (Flor, Fried and Rozovskaya), each at a share of 10⁻⁵:"
    )
    table(
        ("Dictionary", "Misspellings", "Flagged", "Of those, with the word meant"), misspellings()
    )
