"""Plain word lists, frequency lists and Keyman's word lists."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

from hushword.errors import InputError
from hushword.formats.dictionaries.base import Dictionary, Text, nfc
from hushword.formats.dictionaries.scales import Counts

_NUMBER = r"(?:\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE](?:-\d{1,3}|\+?\d{1,2}))?"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_IS_GROUPED = re.compile(r"-?\d[\d,.'’\s]*").fullmatch
_WORD_HEADINGS = {"word", "words", "term", "token", "wordform"}
_COUNT_HEADINGS = {"count", "counts", "frequency", "freq", "share", "weight", "probability"}
_FORMULA = re.compile(r'"|[=+@-].*[(|!]|=\w')
_HEAD = 8
_SAMPLE = 1000


class WordList(Dictionary):
    """A word a line, alone or with a count after a tab, space, comma or semicolon.

    Lines that start with `#` are comments. A repeated word's counts add up, and a missing count
    is 1, as in Keyman's compiler. Further columns are kept and ignored.
    """

    name = "word list"
    can_withhold = True  # No keyboard suggests from a bare list: it only says what is a word.

    def __init__(self, source: Text, delimiter: str | None, where: Path | str = "") -> None:
        self._source = source
        self._delimiter = delimiter
        self._where = where
        self._first, self.headings = self._header()
        self._word_at = _column(self.headings, _WORD_HEADINGS, 0)
        self._count_at = _column(self.headings, _COUNT_HEADINGS, self._word_at + 1)
        self._counts, self.counted = self._count()

    @classmethod
    def read(cls, path: Path) -> Self:
        source = Text.read(path)
        if not source.text.strip():
            logging.getLogger(__name__).warning("%s is empty.", path)
        return cls(source, _delimiter(source.lines(), path), path)

    @classmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        made = cls(Text(), None)
        made._append({word: share for word, share in shares.items() if made.holds(word)})
        return made

    def files(self, name: str) -> dict[str, bytes]:
        return {name: self._source.encode()}

    def frequencies(self) -> dict[str, float]:
        total = Counts(self._counts.values()).total
        return {word: count / total for word, count in self._counts.items()}

    def discovered(self) -> tuple[dict[str, float], set[str]] | None:
        if not (self.counted and {"word", "share"} <= set(self.headings)):
            return None
        flag_at = _column(self.headings, {"flag"}, len(self.headings))
        shares, flagged = {}, set()
        for number, word, share, cells in self._rows():
            # A list's missing count is 1, which here would be all that anyone types.
            if not share or float(share) > 1:
                raise InputError(
                    f"{self._where}, line {number}: {word[:20]!r} needs a share from 0 to 1"
                )
            shares[word] = float(share)
            if any(cells[flag_at : flag_at + 1]):
                flagged.add(word)
        return shares, flagged

    def holds(self, word: str) -> bool:
        # These lists are opened in spreadsheets, where no cell may turn into a formula.
        formula = self._delimiter is not None and _FORMULA.match(word)
        return super().holds(word) and not word.startswith("#") and not formula

    def remove(self, words: Iterable[str]) -> None:
        unwanted = set(map(nfc, words))
        gone = {number for number, word, _, _ in self._rows() if word in unwanted}
        lines = enumerate(self._source.lines(), 1)
        self._source.replace(line for number, line in lines if number not in gone)
        self._counts, _ = self._count()

    def _append(self, shares: Mapping[str, float]) -> None:
        scale = Counts(self._counts.values())
        self._source.extend(self._line(word, scale.count(share)) for word, share in shares.items())
        self._counts, _ = self._count()

    def _line(self, word: str, count: str) -> str:
        if self._delimiter in (",", ";") and (self._delimiter in word or '"' in word):
            word = '"' + word.replace('"', '""') + '"'
        cells = {self._word_at: word} | ({self._count_at: count} if self.counted else {})
        return (self._delimiter or "").join(cells.get(at, "") for at in range(max(cells) + 1))

    def _rows(self) -> Iterator[tuple[int, str, str, list[str]]]:
        """Line number, word, count and all cells."""
        lines = nfc(self._source.text).split("\n")[self._first :]
        word_at, count_at = self._word_at, self._count_at
        for number, line in enumerate(lines, self._first + 1):
            cells = _cells(line, self._delimiter)
            if len(cells) > word_at and cells[word_at] and not cells[0].startswith("#"):
                yield number, cells[word_at], cells[count_at] if cells[count_at:] else "", cells

    def _header(self) -> tuple[int, list[str]]:
        """The header's line number and headings. A title may stand above it."""
        for number, line in enumerate(self._source.text.split("\n", _HEAD)[:_HEAD], 1):
            cells = [cell.lower() for cell in _cells(line, self._delimiter)]
            if any(map(_IS_NUMBER, cells)):
                break
            named = _WORD_HEADINGS.intersection(cells) or _COUNT_HEADINGS.intersection(cells[1:])
            # With no counts in sight, only a first line can be told from a row of words.
            sure = number == 1 or _COUNT_HEADINGS.intersection(cells)
            if named and sure and len(list(filter(None, cells))) > 1 and line[0] != "#":
                return number, cells
        return 0, []

    def _count(self) -> tuple[dict[str, float], bool]:
        counts: dict[str, float] = {}
        numbers = 0
        others: list[tuple[int, str]] = []
        for number, word, cell, _ in self._rows():
            count = 1.0
            if cell and _IS_NUMBER(cell):
                count = float(cell)
                numbers += 1
            elif cell:
                others.append((number, cell))
            counts[word] = counts.get(word, 0.0) + count
        if others and all(map(str.isdigit, counts)):
            raise InputError(f"{self._where} has a number before each word: put the word first")
        garbled = [(number, cell) for number, cell in others if _IS_GROUPED(cell)]
        if numbers + len(garbled) <= len(others) - len(garbled):
            return dict.fromkeys(counts, 1.0), False  # The second column, if any, holds notes.
        if others:
            number, cell = (garbled or others)[0]
            raise InputError(
                f"{self._where}, line {number}: {cell[:20]!r} is no count; "
                "write counts like 1234 or 0.5, and a header like 'word, count'"
            )
        return counts, True


class FrequencyTable(WordList):
    """A list that is always written with its counts."""

    name = "CSV frequency list"
    _written_with = ","

    @classmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        made, scale = cls(Text(), cls._written_with), Counts(())
        made.counted = True
        made._source.extend(
            made._line(word, scale.count(share) if share and word not in offensive else "0")
            for word, share in shares.items()
            if made.holds(word)
        )
        return cls(made._source, cls._written_with)


class Keyman(FrequencyTable):
    """`word<TAB>count<TAB>comment`, the source of a Keyman lexical model."""

    name = "Keyman word list"
    can_withhold = False
    _written_with = "\t"


def _column(headings: list[str], names: set[str], otherwise: int) -> int:
    return next((at for at, heading in enumerate(headings) if heading in names), otherwise)


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [line.strip()]
    if delimiter == " ":
        return line.strip().rsplit(None, 1) or [""]
    if '"' in line and (delimiter != "\t" or re.match(r'"[^\t]+"(\t|$)', line)):
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _delimiter(lines: list[str], path: Path) -> str | None:
    """A sign separates columns if most rows have a count after it: `Windows 10` is one entry."""
    rows = [line for line in lines if line.strip(" \t,;") and not line.startswith("#")]
    if ".csv" not in path.suffixes and any("\t" in row for row in rows):
        return "\t"
    for row in rows[:_HEAD]:
        for delimiter in "\t;,":
            cells = {cell.lower() for cell in _cells(row, delimiter)}
            if cells & _WORD_HEADINGS and cells & _COUNT_HEADINGS:
                return delimiter
    sample = rows[:: len(rows) // _SAMPLE + 1]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, row[:200])) for row in sample) > len(sample)

    for delimiter in "\t;,":
        if mostly(rf'\D{delimiter} *"?\d') or (".csv" in path.suffixes and mostly(delimiter)):
            return delimiter
    if mostly(rf"\S +{_NUMBER} *$"):
        return " "
    if mostly(r"^ *\d+[ ,;]+\D"):
        raise InputError(f"{path} has a number before each word: put the word first")
    return "," if ".csv" in path.suffixes else None
