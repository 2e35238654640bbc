"""Keyboards' dictionaries, read and written in their own formats."""

import gzip
from copy import copy
from pathlib import Path

from hushword.errors import InputError
from hushword.formats.dictionaries.anysoft import AnySoft
from hushword.formats.dictionaries.base import Bigrams, Dictionary
from hushword.formats.dictionaries.binary import Binary
from hushword.formats.dictionaries.combined import Combined
from hushword.formats.dictionaries.hunspell import Hunspell
from hushword.formats.dictionaries.lists import FrequencyTable, Keyman, WordList
from hushword.formats.dictionaries.rime import Rime
from hushword.formats.output import write_beside

__all__ = ["Bigrams", "Dictionary", "convert", "encode", "format_of", "load", "load_list", "save"]

_FORMATS: dict[str, type[Dictionary]] = {
    ".txt": WordList,
    ".csv": FrequencyTable,
    ".tsv": Keyman,
    ".combined": Combined,
    ".dict": Binary,
    ".dic": Hunspell,
    ".xml": AnySoft,
    ".dict.yaml": Rime,
}


def format_of(path: Path, otherwise: type[Dictionary] | None = None) -> type[Dictionary]:
    """By the file's name. One without an ending, like `/usr/share/dict/words`, is a list."""
    name = path.name.lower().removesuffix(".gz")
    for suffix, kind in _FORMATS.items():
        if name.endswith(suffix):
            return kind
    if otherwise or "." not in name:
        return otherwise or WordList
    raise InputError(f"{path}: a dictionary's name ends in one of {', '.join(_FORMATS)}")


def load(path: Path) -> Dictionary:
    return format_of(Path(path)).read(Path(path))


def load_list(path: Path) -> Dictionary:
    """Words to add or deny: a dictionary of any format, or a plain list under any name."""
    return format_of(Path(path), WordList).read(Path(path))


def convert(
    source: Dictionary, kind: type[Dictionary], language: str | None = None, offensive: bool = False
) -> Dictionary:
    """The dictionary in another format, with all that this can hold; `source` if it is the same.

    A format that cannot mark offensive words would have its keyboard suggest them, so they are
    left out of it unless `offensive` is set.
    """
    if type(source) is kind:
        return source
    if isinstance(source, Combined) and issubclass(kind, Combined):
        return kind(copy(source.source))
    language, marked = language or source.language, source.offensive()
    left_out = set() if offensive or kind.can_withhold else marked
    if isinstance(source, Combined | AnySoft) and issubclass(kind, Combined | AnySoft):
        levels = {word: level for word, level in source.levels().items() if word not in left_out}
        return kind.of_levels(levels, marked, language)
    ranked = sorted(source.frequencies().items(), key=lambda item: -item[1])
    shares = {word: share for word, share in ranked if word not in left_out}
    return kind.build(shares, marked if kind.can_withhold else set(), language)


def encode(dictionary: Dictionary, name: str) -> dict[str, bytes]:
    """The file called `name` and its companions, by relative path, the same bytes every time."""
    files = convert(dictionary, format_of(Path(name))).files(name)
    return {
        name: gzip.compress(data, 6, mtime=0) if name.lower().endswith(".gz") else data
        for name, data in files.items()
    }


def save(dictionary: Dictionary, path: Path, overwrite: bool = False) -> None:
    """Write in the format that the name asks for. Each file is replaced whole or not at all."""
    write_beside(path, encode(dictionary, path.name), overwrite)
