"""AOSP's `.combined` word list, the source of the dictionaries of LatinIME, HeliBoard and FUTO."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

from hushword.errors import InputError
from hushword.formats.dictionaries.base import Bigrams, Dictionary, Text, language_of, nfc
from hushword.formats.dictionaries.scales import STEP, TOP_LEVEL, Levels, stated_level

MAX_WORD = 47
"""Code points. AOSP's tools drop a word of 48 or more."""
WHITELIST = 15
"""The level of a shortcut that autocorrection applies."""

# Each pattern starts at a line feed, a literal that the engine can skip ahead to.
_LEVEL = r"0*(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_UP_TO_LEVEL = r"[^,\n]+(?:,[^,\n]*)*?, ?f="
_WORD = re.compile(r"\n[ \t]*word=([^,\n]+)(?:,[^,\n]*)*?, ?f=(\d+)")
_BAD_LINE = re.compile(
    rf"\n(?=.{{2000}})|\n(?![ \t]*(?:(?:word|bigram)={_UP_TO_LEVEL}{_LEVEL}[ \t]*[,\n]"
    rf"|shortcut={_UP_TO_LEVEL}(?:1[0-5]|\d|whitelist)[ \t]*[,\n]|ngram=|prev_word\[|[#\n]|\Z))"
)
_HEADER = re.compile(r"^[ \t]*[^#\s].*", re.MULTILINE)
_BLOCK = re.compile(r"(\n[ \t]*word=([^,\n]+).*)((?:\n++(?![ \t]*word=).+)*)")
_OFFENSIVE = re.compile(r"offensive(?:=true|(?=[:,\n]))|blacklisted=true")


@dataclass(slots=True)
class Entry:
    word: str
    level: int
    not_a_word: bool = False
    offensive: bool = False
    shortcuts: dict[str, int] = field(default_factory=dict)
    bigrams: dict[str, int] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        marks = ",not_a_word=true" * self.not_a_word + ",possibly_offensive=true" * self.offensive
        yield f" word={self.word},f={self.level}{marks}"
        for target, level in self.shortcuts.items():
            yield f"  shortcut={target},f={'whitelist' if level == WHITELIST else level}"
        for target, level in self.bigrams.items():
            yield f"  bigram={target},f={level}"


class Combined(Dictionary):
    name = "AOSP word list"
    can_withhold = True
    holds_bigrams = True

    def __init__(self, source: Text, where: Path | str = "") -> None:
        self.source = source
        header = _HEADER.search(source.text)
        self.header = _attributes(header[0]) if header else {}
        if header is None or "word" in self.header or not self.header:
            raise InputError(f"{where} lacks a header such as dictionary=main:en,locale=en")
        self._first_line = header[0]
        if bad := _BAD_LINE.search(source.text, header.end()):
            line = source.text.count("\n", 0, bad.end()) + 1
            raise InputError(
                f"{where}, line {line}: expected word= or bigram= with f=0..255, "
                "or shortcut= with f=0..14 or whitelist, in under 2,000 characters"
            )
        self.language = language_of(self.header.get("locale"))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(Text.read(path), path)

    @classmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        levels = {word: stated_level(share) if share else 0 for word, share in shares.items()}
        return cls.of_levels(levels, offensive, language)

    @classmethod
    def of_levels(
        cls, levels: Mapping[str, int], offensive: set[str], language: str | None
    ) -> Self:
        made = cls(Text(attribute_line(new_header(language or "en")) + "\n"))
        for_words = (
            Entry(word, level, offensive=word in offensive)
            for word, level in levels.items()
            if made.holds(word)
        )
        made.source.extend(line for entry in for_words for line in entry.lines())
        return made

    def files(self, name: str) -> dict[str, bytes]:
        return {name: self.source.encode()}

    def set_language(self, language: str) -> None:
        """Name another locale in the header, and in the id that ends with it."""
        new = new_header(language)
        kind = self.header.get("dictionary", "main").partition(":")[0]
        self.header = new | self.header | {"locale": new["locale"]}
        self.header["dictionary"] = f"{kind}:{new['locale'].lower()}"
        old, self._first_line = self._first_line, attribute_line(self.header)
        self.source.text = self.source.text.replace(old, self._first_line, 1)
        self.language = language

    def levels(self) -> dict[str, int]:
        levels = _plain_levels(self.source.text)
        if levels is None:
            return {e.word: e.level for e in self.entries() if not e.not_a_word}
        return dict(levels)

    def frequencies(self) -> dict[str, float]:
        levels = self.levels()
        shares = Levels(levels.values()).shares
        return dict(zip(levels, map(shares.__getitem__, levels.values()), strict=True))

    def offensive(self) -> set[str]:
        text = nfc(self.source.text)
        return set(_marked(text, "offensive", _OFFENSIVE) + _marked(text, "blacklisted=true"))

    def corrections(self) -> dict[str, str]:
        text, found = nfc(self.source.text), {}
        for match in re.finditer("f=whitelist", text):
            block = _BLOCK.match(text, _entry_start(text, match.start()))
            if block:
                line = text[text.rfind("\n", 0, match.start()) : match.start()]
                found[block[2]] = _attributes(line).get("shortcut", "")
        return found

    def entries(self) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for line, word, below in _BLOCK.findall(nfc(self.source.text)):
            attributes = _attributes(line)
            not_a_word = attributes.get("not_a_word") == "true"
            entry = entries.setdefault(word, Entry(word, 0, not_a_word))
            entry.level = max(entry.level, int(attributes["f"]))
            entry.not_a_word &= not_a_word
            entry.offensive |= bool(_OFFENSIVE.search(line.partition(",")[2] + "\n"))
            for child in map(_attributes, below.split("\n")[1:]):
                if "shortcut" in child:
                    level = WHITELIST if child["f"] == "whitelist" else int(child["f"])
                    entry.shortcuts[child["shortcut"]] = level
                elif "bigram" in child:
                    entry.bigrams[child["bigram"]] = int(child["f"])
        return list(entries.values())

    def bigrams(self) -> dict[tuple[str, str], float]:
        return {
            (entry.word, target): STEP ** (level - TOP_LEVEL)
            for entry in self.entries()
            for target, level in entry.bigrams.items()
        }

    def add_bigrams(self, bigrams: Bigrams) -> None:
        levels, offensive = self.levels(), self.offensive()
        scale = Levels(levels.values())
        taken = set(self.bigrams())
        below: dict[str, str] = {}
        for pair, probability in bigrams.items():
            first, second = map(nfc, pair)
            # A bigram overrides its word's level, so it would bring back a withheld word.
            suggested = levels.get(second) and second not in offensive
            if first in levels and suggested and probability > 0 and (first, second) not in taken:
                level = max(scale.level(probability), levels[second])
                below[first] = below.get(first, "") + f"\n  bigram={second},f={level}"
        self.source.text = _BLOCK.sub(
            lambda block: block[0] + below.pop(nfc(block[2]), ""), self.source.text
        )

    def holds(self, word: str) -> bool:
        # AOSP's reader splits a line at every comma, and has no way to escape one.
        return super().holds(word) and "," not in word and len(word) <= MAX_WORD

    def remove(self, words: Iterable[str]) -> None:
        def without(block: re.Match[str]) -> str:
            return f"\n word={block[2]},f=0,not_a_word=true{block[3]}" * ("shortcut=" in block[3])

        self._rewrite(set(map(nfc, words)), without, "bigram")

    def withhold(self, words: Set[str]) -> None:
        def marked(block: re.Match[str]) -> str:
            attributes = _attributes(block[1]) | {"f": "0", "possibly_offensive": "true"}
            return f"\n {attribute_line(attributes)}{block[3]}"

        self._rewrite(words, marked, "bigram|shortcut")

    def _rewrite(self, words: Set[str], entry: Callable[[re.Match[str]], str], links: str) -> None:
        """Replace these words' entries, and drop the kinds of `links` that lead to them."""
        if words:
            self.source.text = re.sub(
                rf"\n[ \t]*(?:{links})=([^,\n]+).*",
                lambda line: "" if nfc(line[1]) in words else line[0],
                _BLOCK.sub(lambda b: entry(b) if nfc(b[2]) in words else b[0], self.source.text),
            )

    def _append(self, shares: Mapping[str, float]) -> None:
        scale = Levels(self.levels().values())
        new = {word: scale.level(share) for word, share in shares.items()}

        def promoted(block: re.Match[str]) -> str:
            if nfc(block[2]) not in new:
                return block[0]
            attributes = _attributes(block[1]) | {"f": str(new.pop(nfc(block[2])))}
            attributes.pop("not_a_word", None)
            return f"\n {attribute_line(attributes)}{block[3]}"

        # An entry that is there only to carry shortcuts becomes a word, and keeps them.
        if new.keys() & _marked(nfc(self.source.text), "not_a_word=true"):
            self.source.text = _BLOCK.sub(promoted, self.source.text)
        self.source.extend(f" word={word},f={level}" for word, level in new.items())


def new_header(language: str) -> dict[str, str]:
    locale = language.replace("-", "_")
    return {
        "dictionary": f"main:{locale.lower()}",
        "locale": locale,
        "description": f"Words ({language})",
        "version": "54",
    }


def attribute_line(attributes: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in attributes.items())


def _attributes(line: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in line.strip().split(","))
    return {key.strip(): value for key, equals, value in pairs if equals}


def _entry_start(text: str, position: int) -> int:
    """The line feed before the `word=` line that the position belongs to."""
    start = text.rfind("\n", 0, position)
    while start > 0 and not _WORD.match(text, start):
        start = text.rfind("\n", 0, start)
    return start


@lru_cache(maxsize=1)  # One run asks five times.
def _plain_levels(source: str) -> Mapping[str, int] | None:
    """None if a word is repeated, which takes a full parse."""
    text = nfc(source)
    pairs = _WORD.findall(text)
    levels = {word: int(level) for word, level in pairs}
    if len(levels) < len(pairs):  # A repeated word has its highest level, as in AOSP's tools.
        for word, level in pairs:
            levels[word] = max(levels[word], int(level))
    others = _marked(text, "not_a_word=true")
    for word in others:
        levels.pop(word, None)
    return None if len(levels) + len(others) < len(pairs) else levels


def _marked(text: str, mark: str, exactly: re.Pattern[str] | None = None) -> list[str]:
    """The words whose attributes have the mark, found without parsing every line."""
    words = []
    for match in re.finditer(mark, text):
        entry = _WORD.match(text, text.rfind("\n", 0, match.start()))
        among_attributes = entry and match.start() > entry.end(1)
        if entry and among_attributes and (not exactly or exactly.match(text, match.start())):
            words.append(entry[1])
    return words
