"""Discovery in Spanish, Indonesian and Chinese."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate

from benchmarks.discovery_fleets import discover, people
from benchmarks.inputs import DATA, DICTIONARIES
from benchmarks.markdown import section, table
from hushword.formats.dictionaries import load
from hushword.formats.lines import read_lines
from hushword.text.tokens import Tokeniser

DEVICES, HELD_OUT = 10_000, 100


def dealt(texts: list[str]) -> list[list[str]]:
    return [texts[device::DEVICES] for device in range(DEVICES)]


def first(words: Sequence[str]) -> str:
    return ", ".join(f"`{word}`" for word in words[:5])


def rows() -> Iterator[tuple[object, ...]]:
    known = {name: load(DICTIONARIES[name]).frequencies() for name in ("es", "id", "zh")}
    essays = people("es_learner_essays")
    found = discover(essays, known["es"], language="es")
    yield "Spanish", f"{len(essays):,} real authors of essays", len(found), "", first(found)

    names = "id_informal_tweets", "id_reviews"
    texts = [line for name in names for line in read_lines(DATA / f"text/{name}.txt.gz")]
    found = discover(dealt(texts), known["id"], language="id")
    slang = {line.partition("\t")[0] for line in read_lines(DATA / "oov/id_slang.tsv")}
    informal = [word for word in found if word in slang]
    fleet = f"{DEVICES:,} devices, dealt lines of tweets and reviews"
    yield "Indonesian", fleet, len(found), f"{len(informal)} informal", first(informal)

    chinese = Tokeniser("zh")
    counts = dict(line.split() for line in read_lines(DATA / "frequencies/zh_cn_50k.txt.gz"))
    words = [word for word in counts if word in known["zh"]]
    held_out = [word for word in words if len(chinese.tokens(word)) > 1][:HELD_OUT]
    source, weights = random.Random(0), list(accumulate(int(counts[word]) for word in words))
    texts = ["".join(source.choices(words, cum_weights=weights, k=10)) for _ in range(20 * DEVICES)]
    found = discover(dealt(texts), known["zh"].keys() - held_out, language="zh")
    whole = [word for word in found if word in held_out]
    fleet = f"{DEVICES:,} devices of 200 words, drawn from subtitles' frequencies"
    yield "Chinese", fleet, len(found), f"{len(whole)} held out", first(whole)


if __name__ == "__main__":
    section(
        "Languages",
        f"""One run each of `discover` with its defaults. Indonesian and Chinese have too few
        authors, so their fleets are generated: from STIF-Indonesia's tweets and IndoNLU's reviews,
        and from Hermit Dave's counts of OpenSubtitles. An informal word is one in IndoCollex. The
        {HELD_OUT} commonest Chinese words that ICU cuts up are held out of the dictionary, and
        count only if they come back whole.""",
    )
    table(("Language", "Fleet", "Words found", "Of them", "The first of those"), rows())
