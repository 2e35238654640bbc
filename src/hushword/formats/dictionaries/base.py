"""What every dictionary format can do."""

import codecs
import copy
import math
import re
import statistics
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from pathlib import Path
from typing import ClassVar, Self

from hushword.errors import InputError
from hushword.formats.lines import open_bytes
from hushword.text.languages import language_tag

MAX_BYTES = 256 << 20
"""Unpacked. AOSP's English word list has 7 MB."""

_RARE = 1e-6
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

Bigrams = Mapping[tuple[str, str], float]
"""(word, next word) -> the probability of the next word after the first."""


class Dictionary(ABC):
    """A dictionary keeps the text that it was read from, so that an edit loses nothing else."""

    name: ClassVar[str]
    can_withhold: ClassVar[bool] = False
    """Whether the format can list a word without its keyboard offering it."""
    holds_bigrams: ClassVar[bool] = False

    language: str | None = None
    """A BCP 47 tag, if the dictionary names its language."""

    @classmethod
    @abstractmethod
    def read(cls, path: Path) -> Self: ...

    @classmethod
    @abstractmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        """A new dictionary of those of the words that the format can hold."""

    @abstractmethod
    def files(self, name: str) -> dict[str, bytes]:
        """The file called `name`, and those that must lie beside it."""

    @abstractmethod
    def frequencies(self) -> dict[str, float]:
        """Every word, as spelled but in NFC, with its estimated share of all typed words.

        The shares sum to 1. A share of 0 marks a word that is known but never suggested.
        """

    @abstractmethod
    def _append(self, shares: Mapping[str, float]) -> None: ...

    @abstractmethod
    def remove(self, words: Iterable[str]) -> None:
        """Take back words that `add` put in."""

    def withhold(self, words: Set[str]) -> None:
        """Keep its keyboard from offering these of its words: by a mark, or else by their loss."""
        self.remove(words)

    def copy(self) -> Self:
        """A copy that can be edited alone: its texts and tables are its own."""
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def offensive(self) -> set[str]:
        return set()

    def corrections(self) -> dict[str, str]:
        """Misspellings that the dictionary lists, with the word meant."""
        return {}

    def discovered(self) -> tuple[dict[str, float], set[str]] | None:
        """Of a discovery's `words.tsv`, however it was saved: the shares, and the flagged words."""
        return None

    def bigrams(self) -> dict[tuple[str, str], float]:
        return {}

    def add_bigrams(self, bigrams: Bigrams) -> None:
        """Add pairs of the dictionary's words. A pair that it has keeps its value."""
        raise InputError(f"a {self.name} holds no bigrams: use .combined or .dict")

    def holds(self, word: str) -> bool:
        """Whether the format can store the word and give it back unchanged."""
        return bool(word) and word == word.strip() and not _CONTROL.search(word)

    def add(self, words: Mapping[str, float | None]) -> list[str]:
        """Add words by their share of all typed words, and return those that went in.

        A word that is already there keeps its entry, and one that the format cannot hold is left
        out. Without a positive share, a word is as likely as the dictionary's median word.
        """
        known = self.frequencies()
        typical = typical_share(known)
        new = {}
        for spelling, share in words.items():
            word = nfc(spelling)
            if word not in known and self.holds(word):
                new[word] = min(share, 1.0) if share and 0 < share < math.inf else typical
        if new:
            self._append(new)
        return list(new)


def typical_share(shares: Mapping[str, float]) -> float:
    return statistics.median([share for share in shares.values() if share] or [_RARE])


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def language_of(locale: str | None) -> str | None:
    """`en_US` as `en-US`; None for what is no locale."""
    try:
        return language_tag(locale or "")
    except InputError:
        return None


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        data = b"".join(islice(iter(lambda: file.read(1 << 20), b""), (MAX_BYTES >> 20) + 1))
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a dictionary")
    return data


class Text:
    """A file's text with plain line feeds, and the line ending to write it back with."""

    def __init__(self, text: str = "") -> None:
        self._ending = "\r\n" if "\r\n" in text else "\n"
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self.text and not self.text.endswith("\n"):
            self.text += "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_bytes(path)
        # Keyman's format allows UTF-16 with a byte-order mark, which is what spreadsheets save.
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not UTF-8; save it as UTF-8") from None
        if "\0" in text:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
        return cls(text)

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def replace(self, lines: Iterable[str]) -> None:
        self.text = ""
        self.extend(lines)

    def extend(self, lines: Iterable[str]) -> None:
        self.text += "".join(f"{line}\n" for line in lines)

    def encode(self, encoding: str = "utf-8") -> bytes:
        return self.text.replace("\n", self._ending).encode(encoding, "surrogateescape")
