"""One person's own words and phrases. They are counted on the device, and never uploaded."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationError

from hushword.errors import InputError
from hushword.formats.output import write_new
from hushword.lm.lexicon import START_WORD
from hushword.record import Record, first_problem
from hushword.text.tokens import is_placeholder

Words = tuple[str, ...]

MOST_PHRASES = 30_000
_LONGEST_WORD = 48

_Word = Annotated[str, StringConstraints(pattern=r"^\S+$", max_length=_LONGEST_WORD)]


class _Saved(Record):
    version: Literal[1]
    spellings: dict[_Word, _Word]
    counts: dict[str, dict[_Word, Annotated[int, Field(gt=0, lt=2**53)]]]
    """By the zero to two words before, with a space between."""


class Personal:
    def __init__(self) -> None:
        self.followers: dict[Words, Counter[str]] = {(): Counter()}
        """How often each word came after each context of up to two words."""
        self.spellings: dict[str, str] = {}
        """How a word was last written, if not as it is folded."""
        self._phrases = 0

    @classmethod
    def load(cls, path: Path | str) -> Self:
        personal = cls()
        try:
            saved = _Saved.model_validate_json(
                Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
            )
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            raise InputError(f"{path} is no personal file: {first_problem(error)}") from None
        personal.spellings = saved.spellings
        for context, counts in saved.counts.items():
            personal.followers[tuple(context.split())] = Counter(counts)
        personal._tidy()
        return personal

    def save(self, path: Path | str) -> None:
        """Only the owner may read the file."""
        counts = {" ".join(context): dict(words) for context, words in self.followers.items()}
        saved = _Saved(version=1, spellings=self.spellings, counts=counts)
        write_new(Path(path), saved.model_dump_json().encode(), overwrite=True, mode=0o600)

    @property
    def words(self) -> Counter[str]:
        return self.followers[()]

    def count(self, sentence: Sequence[str], spelled: Sequence[str]) -> None:
        """Learn from a sentence's folded tokens, and the way that each was written."""
        before: Words = (START_WORD,)
        for word, spelling in zip(sentence, spelled, strict=True):
            # A word with a digit may be a code or a password that no label gave away.
            if max(len(word), len(spelling)) > _LONGEST_WORD or any(map(str.isdigit, word)):
                before = ()
                continue
            if not is_placeholder(word):
                for context in {(), before[-1:], before}:
                    followers = self.followers.setdefault(context, Counter())
                    self._phrases += word not in followers
                    followers[word] += 1
                # The capital that opens a sentence says nothing of the word.
                if before != (START_WORD,) or spelling[1:] != word[1:]:
                    self.spellings.pop(word, None)
                    if spelling != word:
                        self.spellings[word] = spelling
            before = (*before[-1:], word)
        while self._phrases > MOST_PHRASES:
            self._fade()

    def forget(self, word: str) -> None:
        """Drop a folded word, and every phrase or longer form that holds it, as `word's` does."""
        holds = re.compile(rf"(?<![^'-]){re.escape(word)}(?![^'-])").search
        for context, followers in self.followers.items():
            kept = {w: n for w, n in followers.items() if not any(map(holds, (*context, w)))}
            self.followers[context] = Counter(kept)
        self._tidy()

    def clear(self) -> None:
        self.followers = {(): Counter()}
        self._tidy()

    def _fade(self) -> None:
        """Halve every count, so that what was typed once and long ago makes room."""
        for context, followers in self.followers.items():
            self.followers[context] = Counter({w: n // 2 for w, n in followers.items() if n > 1})
        self._tidy()

    def _tidy(self) -> None:
        self.followers = {c: words for c, words in self.followers.items() if words or not c}
        self.spellings = {w: spelled for w, spelled in self.spellings.items() if w in self.words}
        self._phrases = sum(map(len, self.followers.values()))
