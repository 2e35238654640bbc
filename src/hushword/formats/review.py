"""The files of a review: `review.json`, and `words.tsv` and `withheld.txt` beside it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationError

from hushword.errors import InputError
from hushword.record import Record, first_problem

REVIEW = "review.json"
WORDS = "words.tsv"
CORRECTIONS = "corrections.tsv"
WITHHELD = "withheld.txt"

Flag = Literal["", "typo", "stretched", "offensive", "personal"]
Decision = Literal["", "accepted", "rejected"]


class Word(Record):
    word: str
    share: Annotated[float, Field(ge=0)]
    flag: Flag = ""
    note: str = ""
    decision: Decision = ""

    @property
    def ships(self) -> bool:
        return self.decision == "accepted" or not (self.flag or self.decision)

    @property
    def pending(self) -> bool:
        return bool(self.flag) and not self.decision


class Review(Record):
    version: Literal[1] = 1
    language: str
    dictionary: Annotated[str, StringConstraints(pattern=r"^[^/\\]+$")]
    """The name of the updated dictionary, in the same folder."""
    words: tuple[Word, ...]
    """This run's words, then those of earlier runs."""
    deny: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / REVIEW).read_bytes())
        except OSError:
            raise InputError(
                f"{folder} has no {REVIEW}: name the output of discover or run"
            ) from None
        except ValidationError as error:
            raise InputError(f"{folder / REVIEW}: {first_problem(error)}") from None

    def to_bytes(self) -> bytes:
        """Indented, for the people who keep it under version control."""
        return self.model_dump_json(indent=1).encode() + b"\n"


def flagged_table(released: bytes, judge: Callable[[list[str]], tuple[Flag, str]]) -> bytes:
    """The released table, each line unchanged, then the `flag` and `note` that its cells get."""
    header, *lines = released.decode().removesuffix("\n").split("\n")
    rows = [(header, "flag", "note"), *((line, *judge(line.split("\t"))) for line in lines)]
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def read_withheld(folder: Path) -> frozenset[str]:
    """The folded words that a keyboard must not offer. Empty if the folder has no review."""
    path = folder / WITHHELD
    try:
        lines = path.read_text("utf-8-sig").splitlines() if path.exists() else ()
    except (OSError, UnicodeDecodeError):
        raise InputError(f"cannot read {path} as UTF-8 text") from None
    return frozenset(filter(None, map(str.strip, lines)))
