"""How fast text is scrubbed and tokenised, and dictionaries are loaded."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from icu4py.breakers import WordBreaker

from benchmarks.discovery_fleets import CORPORA, messages, vocab
from benchmarks.inputs import DATA, DICTIONARIES
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.scrubbing import CHAT
from benchmarks.timing import LINEAR, cpu_seconds
from hushword.formats.dictionaries import load, save
from hushword.text.tokens import Tokeniser
from hushword.workloads.items import known_items

MESSAGES, WORDS_A_SECOND, LOADING = 40_000, 500_000, 0.5
NEAR_MISSES = [
    *["a", "1", "a.", "a@", "@a", "1 ", "1-", "1.", "a1", "a-", "a:", ":", "(", '"', "'", "_"],
    *["a at ", "a dot ", "a.com/", "www.", "a://", "pin=", "password ", "GB82 ", "3 May "],
    *["xxx", "*A_", "<ip>", "aB", "a$", "\u0301\u0323", "\u0301\u00ad\u0323", "e\u0301", "ก"],
    *["内", "内@", "内a", "ｱ", "👩\u200d", "🇺", "\u200b", "é1", "pwd", "pwd1", "a1-"],
]


def tokenising(corpus: str) -> tuple[object, ...]:
    texts, known = messages(corpus)[:MESSAGES], known_items(vocab(corpus[:2]).known(()))
    tokeniser = Tokeniser(corpus[:2])
    words = sum(len(tokeniser.tokens(text)) for text in texts)

    def rate(work: Callable[[str], object]) -> float:
        return round(words / cpu_seconds(lambda: sum(not work(text) for text in texts), 2), -3)

    tokens, icu = rate(tokeniser.tokens), rate(lambda text: list(WordBreaker(text, "root")))
    unknown = rate(partial(tokeniser.unknown, known=known))
    shown = reaching(tokens, WORDS_A_SECOND, "{:,.0f}")
    return CORPORA[corpus], shown, f"{tokens / icu:.2f}", int(unknown)


def hostile() -> None:
    tokeniser = Tokeniser("en")

    def cost(unit: str, size: int) -> float:
        text = unit * (size // len(unit)) + " 12345.x@ pin"
        return cpu_seconds(lambda: (tokeniser.spans(text), tokeniser.unknown(text, set())), 3)

    costs = [(cost(unit, 50_000), cost(unit, 5_000)) for unit in NEAR_MISSES]
    steepest = max(large / small for large, small in costs)
    paragraph(
        f"""Of {len(costs)} hostile lines that repeat a near miss for 50,000 characters, the slowest
        takes {max(costs)[0]:.2f} s. The steepest takes {within(steepest, 10 * LINEAR, "{:.1f}")}
        times as long as a tenth of it."""
    )


def read(path: Path) -> int:
    dictionary = load(path)
    dictionary.offensive()
    return len(dictionary.frequencies())


def loading(folder: Path) -> Iterator[tuple[object, ...]]:
    aosp, binary = DICTIONARIES["en"], folder / "en_US.dict"
    took = cpu_seconds(partial(read, aosp), 3)
    yield "AOSP English, `.combined.gz`", read(aosp), within(took, LOADING, "{:.2f}")
    floor = cpu_seconds(lambda: gzip.decompress(aosp.read_bytes()).decode().splitlines(), 3)
    yield "Only unpacking that into lines", "", f"{floor:.2f}"
    yield "Writing it as `.dict`", "", f"{cpu_seconds(partial(save, load(aosp), binary)):.2f}"
    for name, path in {
        "Reading that `.dict`": binary,
        "Hunspell English": DATA / "vocab/hunspell/en_US.dic",
        "Hunspell Spanish": DATA / "vocab/hunspell/es_ES.dic",
        "Rime `pinyin_simp`": DICTIONARIES["zh"],
    }.items():
        yield name, read(path), f"{cpu_seconds(partial(read, path)):.2f}"


if __name__ == "__main__":
    section(
        "Text speed",
        f"""Tokens a second of processor time, scrubbing included, with one call for each of up to
        {MESSAGES:,} messages. ICU's bare word breaker neither scrubs nor folds.""",
    )
    corpora = *CHAT, "zh_tatoeba", "en_commit_subjects"
    table(("Corpus", "`tokens`", "Of ICU's speed", "`unknown`"), map(tokenising, corpora))
    hostile()
    with TemporaryDirectory() as scratch:
        table(("Loading a dictionary", "Words", "Seconds"), loading(Path(scratch)))
