"""Rime's `.dict.yaml`: a YAML header, then rows of text, code and weight separated by tabs."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice, product
from pathlib import Path, PurePosixPath
from typing import Self

import regex
import yaml

from hushword.errors import InputError
from hushword.formats.dictionaries.base import Dictionary, Text, nfc
from hushword.formats.dictionaries.scales import Counts
from hushword.text.languages import primary

_SUFFIX = ".dict.yaml"
_HEADER_END = re.compile(r"^\.\.\.[ \t]*\n", re.MULTILINE)
_NEW_HEADER = '# Rime dictionary\n---\nname: words\nversion: "1"\nsort: by_weight\n...\n\n'
_HAN = regex.compile(r"\p{Han}")
_UNWEIGHTED = 0.5
"""What a weight of 0, or none, counts as: in Rime it means rare, not withheld."""
_LEAST_READING = 0.05
"""Rime's own encoder ignores a reading with less than this part of a character's weight."""
_MAX_READINGS = 8


class Rime(Dictionary):
    name = "Rime dictionary"

    def __init__(self, source: Text, where: Path | str = "") -> None:
        self._source = source
        end = _HEADER_END.search(source.text)
        try:
            header = yaml.load(source.text[: end.start()], yaml.BaseLoader) if end else None
        except (yaml.YAMLError, RecursionError):
            header = None
        if end is None or not isinstance(header, dict):
            raise InputError(f"{where} lacks a valid YAML header between '---' and '...'")
        self._body = end.end()
        self._columns = header.get("columns") or ["text", "code", "weight"]
        self._tables = header.get("import_tables") or []
        lists = (self._columns, self._tables)
        if not all(isinstance(x, list) and all(isinstance(y, str) for y in x) for x in lists):
            raise InputError(f"{where}: columns and import_tables must be lists of names")
        if "text" not in self._columns:
            raise InputError(f"{where} has no column named text")
        self._has_encoder = "encoder" in header
        self._imported: dict[str, Rime] = {}
        self._name = header.get("name")
        sample = source.text[self._body : self._body + 100_000]
        if _HAN.search(sample):
            self.language = "ja" if len(regex.findall(r"\p{Hiragana}", sample)) > 500 else "zh"

    @classmethod
    def read(cls, path: Path) -> Self:
        made = cls(Text.read(path), path)
        for table in made._tables:
            if table == made._name:
                continue
            if PurePosixPath(table).is_absolute() or ".." in table or "\\" in table:
                raise InputError(f"{path} imports a table from outside its folder: {table}")
            beside = path.parent / (table + _SUFFIX)
            made._imported[table] = cls(Text.read(beside), beside)
            made.language = made.language or made._imported[table].language
        return made

    @classmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        from pypinyin import lazy_pinyin  # Its tables take a while to load.

        made, scale = cls(Text(_NEW_HEADER)), Counts(())
        for_pinyin = primary(language or "zh") == "zh"
        rows = []
        for word, share in shares.items():
            pieces = lazy_pinyin(word) if for_pinyin and _HAN.search(word) else [word]
            code = " ".join(filter(None, map(_typed, pieces)))
            if code and not _HAN.search(code) and _fits_a_row(made, word):
                rows.append(made._row(word, code, scale.count(share) if share else "0"))
        made._source.extend(rows)
        return cls(made._source)

    def files(self, name: str) -> dict[str, bytes]:
        # Rime looks for a dictionary's rows in the file that its header names.
        stem = re.sub(r"(?i)\.dict\.yaml(\.gz)?$", "", name)
        if stem in self._imported:
            raise InputError(f"{name} is the name of a table that the dictionary imports")
        data = self._source.encode()
        if stem != self._name:
            line = yaml.safe_dump({"name": stem}, allow_unicode=True, width=10_000).strip().encode()
            data = re.sub(rb"(?m)^name:[^\r\n]*", lambda _: line, data, count=1)
        beside = {table + _SUFFIX: x._source.encode() for table, x in self._imported.items()}
        return beside | {name: data}

    def frequencies(self) -> dict[str, float]:
        weights: dict[str, float] = {}
        for word, _, weight in self._all_rows():
            weights[word] = weights.get(word, 0.0) + (weight or _UNWEIGHTED)
        total = sum(weights.values())
        return {word: weight / total for word, weight in weights.items()}

    def holds(self, word: str) -> bool:
        return _fits_a_row(self, word) and bool(self._codes(word))

    def remove(self, words: Iterable[str]) -> None:
        unwanted, text = set(map(nfc, words)), self._source.text
        self._imported = {name: table.copy() for name, table in self._imported.items()}
        for table in self._imported.values():
            table.remove(unwanted)
        self._source.text = text[: self._body]
        self._source.extend(
            line
            for line in text[self._body :].split("\n")[:-1]
            if nfc(self._cells(line).get("text", "")) not in unwanted
        )

    def _append(self, shares: Mapping[str, float]) -> None:
        weights = [weight for _, _, weight in self._all_rows()]
        scale, rows = Counts(weights), []
        weighted = max(weights, default=0) > 1
        for word, share in shares.items():
            codes = self._codes(word)
            weight = scale.count(share / len(codes)) if weighted else ""
            rows += [self._row(word, code, weight) for code in codes]
        self._source.extend(rows)

    def _row(self, word: str, code: str, weight: str) -> str:
        cells = {"text": word, "code": code, "weight": weight}
        return "\t".join(cells.get(column, "") for column in self._columns).rstrip("\t")

    def _cells(self, line: str) -> dict[str, str]:
        return dict(zip(self._columns, line.rstrip(" \t").split("\t"), strict=False))

    def _all_rows(self) -> Iterator[tuple[str, str, float]]:
        for table in (self, *self._imported.values()):
            comments = True
            for line in nfc(table._source.text[table._body :]).split("\n"):
                if comments and line.startswith("#"):
                    comments = line.rstrip() != "# no comment"
                elif (cells := table._cells(line)).get("text"):
                    yield cells["text"], cells.get("code", ""), _weight(cells.get("weight", ""))

    @cached_property
    def _readings(self) -> dict[str, list[str]]:
        weighted: dict[str, dict[str, float]] = {}
        for word, code, weight in self._all_rows():
            if code:
                weighted.setdefault(word, {})[code] = weight
        return {
            word: sorted(
                (
                    c
                    for c, weight in codes.items()
                    if weight >= _LEAST_READING * sum(codes.values())
                ),
                key=lambda code: -codes[code],
            )
            for word, codes in weighted.items()
        }

    def _codes(self, word: str) -> list[str]:
        """How a new word is typed, by the dictionary's own readings of its longest known parts.

        Longer parts settle characters that have several readings. The empty code leaves the work
        to Rime, for a table such as Cangjie whose header has rules for coding phrases.
        """
        parts, rest = [], word
        while rest:
            known = next((n for n in range(len(rest), 0, -1) if self._readings.get(rest[:n])), 0)
            spelled = regex.match(r"[^\p{Han}]+", rest)
            if known and not rest[:known].isascii():
                parts.append(self._readings[rest[:known]])
                rest = rest[known:]
            elif spelled and (code := _typed(spelled[0])):
                parts.append([code])
                rest = rest[spelled.end() :]
            else:
                return []
        if "code" not in self._columns or (self._has_encoder and _HAN.search(word)):
            return [""] if all(character in self._readings for character in word) else []
        return [" ".join(codes) for codes in islice(product(*parts), _MAX_READINGS)]


def _fits_a_row(rime: Rime, word: str) -> bool:
    return Dictionary.holds(rime, word) and not word.startswith("#") and len(word) <= 64


def _typed(text: str) -> str:
    """The keys for text in an alphabet: its lower-case letters and digits, without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).lower() if c.isalnum())


def _weight(cell: str) -> float:
    """A percentage is a part of a weight kept outside the dictionary, taken here as 1."""
    try:
        weight = float(cell[:-1]) / 100 if cell.endswith("%") else float(cell)
    except ValueError:
        return 0.0  # As Rime's compiler does.
    return weight if 0 <= weight < math.inf else 0.0
