"""Where the keys are. Lengths are in keys, from the top left corner of the letters' area."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from hushword.errors import InputError
from hushword.record import Record, first_problem
from hushword.text.characters import normalise
from hushword.text.languages import primary

Point = tuple[float, float]

_MOST_BYTES = 1 << 16


class Row(Record):
    keys: Annotated[str, Field(min_length=1, max_length=20)]
    indent: Annotated[float, Field(ge=0, le=20)] = 0
    width: Annotated[float, Field(ge=0.5, le=3)] = 1
    """Of each key."""

    @field_validator("keys", mode="before")
    @classmethod
    def _folded(cls, keys: object) -> object:
        if not isinstance(keys, str):
            return keys
        return "".join(normalise(keys).replace("İ", "i").lower().split())


class KeyLayout(Record):
    version: Literal[1]
    rows: Annotated[tuple[Row, ...], Field(min_length=1, max_length=6)]

    @model_validator(mode="after")
    def _each_key_once(self) -> Self:
        if len(self.centres()) < sum(len(row.keys) for row in self.rows):
            raise ValueError("a key occurs twice")
        return self

    def centres(self) -> dict[str, Point]:
        return {
            key: (row.indent + (column + 0.5) * row.width, number + 0.5)
            for number, row in enumerate(self.rows)
            for column, key in enumerate(row.keys)
        }


_NAMED = {
    "qwerty": (("qwertyuiop", 0), ("asdfghjkl", 0.5), ("zxcvbnm", 1.5)),
    "azerty": (("azertyuiop", 0), ("qsdfghjklm", 0), ("wxcvbn'", 1.5)),
    "qwertz": (("qwertzuiop", 0), ("asdfghjkl", 0.5), ("yxcvbnm", 1.5)),
    "spanish": (("qwertyuiop", 0), ("asdfghjklñ", 0), ("zxcvbnm", 1.5)),
}
_BY_LANGUAGE = {
    "fr": "azerty",
    **dict.fromkeys(("es", "eu", "gl"), "spanish"),
    **dict.fromkeys(("cs", "de", "hr", "hu", "sk", "sl"), "qwertz"),
}


def layout_for(choice: str | Path | None, language: str) -> KeyLayout:
    """A layout by its name or from a file; without either, the language's usual one."""
    choice = choice or _BY_LANGUAGE.get(primary(language), "qwerty")
    if rows := _NAMED.get(str(choice).lower()):
        return KeyLayout(version=1, rows=tuple(Row(keys=k, indent=indent) for k, indent in rows))
    try:
        with Path(choice).open("rb") as file:
            data = file.read(_MOST_BYTES)
        return KeyLayout.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
    except OSError:
        raise InputError(
            f"the layout {choice} is no file, nor one of {', '.join(_NAMED)}"
        ) from None
    except ValidationError as error:
        raise InputError(f"{choice} is no layout file: {first_problem(error)}") from None
