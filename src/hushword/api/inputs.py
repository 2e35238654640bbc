"""From the files that a user names to the public files that a task names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hushword.formats import dictionaries
from hushword.formats.review import WITHHELD
from hushword.text.tokens import Tokeniser

Paths = Path | str | Iterable[Path | str]

_RARE = 1e-5


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]


@dataclass(frozen=True)
class Vocab:
    """A user's dictionary, and how words are to be read against it."""

    path: Path
    dictionary: dictionaries.Dictionary
    tokeniser: Tokeniser

    @classmethod
    def read(cls, path: Path | str, language: str | None) -> Self:
        dictionary = dictionaries.load(Path(path))
        return cls(Path(path), dictionary, Tokeniser(language or dictionary.language or "en"))

    def known(self, found_before: Iterable[str]) -> dict[str, bytes]:
        words = self.tokeniser.fold_all([*self.dictionary.frequencies(), *found_before])
        return {"known.txt": listing(words)}


def listing(items: Iterable[str]) -> bytes:
    """Each item once, sorted, one a line."""
    return "".join(f"{item}\n" for item in sorted(set(items))).encode()


def read_given_words(path: Path) -> dict[str, float]:
    """A `words.tsv` with its shares, or any dictionary, whose words then count as rare."""
    listed = dictionaries.load_list(path)
    shares, flagged = listed.discovered() or (dict.fromkeys(listed.frequencies(), _RARE), set())
    if path.with_name(WITHHELD).exists():
        return shares
    # Away from its folder, nothing else would keep a flagged word from being suggested.
    return {word: share for word, share in shares.items() if word not in flagged}


def given_words(shares: Mapping[str, float]) -> dict[str, bytes]:
    """Words for training to take in that this task does not discover itself."""
    rows = "".join(f"{word}\t{share!r}\n" for word, share in shares.items())
    return {"given/words.tsv": f"word\tshare\n{rows}".encode()} if shares else {}
