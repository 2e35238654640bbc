"""The keyboard of a model folder, with a person's file, and traces as JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError

from hushword.errors import InputError
from hushword.keyboard.engine import Keyboard
from hushword.keyboard.layouts import Point
from hushword.keyboard.personal import Personal
from hushword.record import first_problem


def keyboard(
    model: Path | str,
    *,
    layout: Path | str | None = None,
    corrections: Path | str | None = None,
    personal: Path | str | None = None,
) -> Keyboard:
    """`layout` is a name or a layout file, and `personal` a file that `learn_personal` wrote."""
    own = Personal.load(personal) if personal else None
    return Keyboard.load(model, layout=layout, corrections=corrections, personal=own)


def learn_personal(model: Path | str, file: Path | str, messages: Iterable[str]) -> int:
    """Count one person's messages into their file, new or old. Gives how many words it holds."""
    own = keyboard(model, personal=file if Path(file).exists() else None)
    own.learn(messages)
    own.personal.save(file)
    return len(own.personal.words)


def forget_personal(model: Path | str, file: Path | str, words: Iterable[str] | None) -> int:
    """Drop these words from a person's file or, given None, all. Gives how many it still holds."""
    own = keyboard(model, personal=file)
    for word in [None] if words is None else words:
        own.forget(word)
    own.personal.save(file)
    return len(own.personal.words)


def _without_time(point: Any) -> Any:
    if isinstance(point, dict):
        return point.get("x"), point.get("y")
    return point[:2] if isinstance(point, list) and len(point) == 3 else point


class Trace(BaseModel, extra="forbid", allow_inf_nan=False):
    points: list[Annotated[Point, BeforeValidator(_without_time)]]
    text: str = ""
    """What stands before the word."""


_TRACE: TypeAdapter[Trace] = TypeAdapter(
    Annotated[Trace, BeforeValidator(lambda v: {"points": v} if isinstance(v, list) else v)]
)


def read_trace(line: str) -> Trace:
    """From a JSON object, or from the list of points alone. A blank line has no points."""
    try:
        return _TRACE.validate_json(line.strip() or "[]")
    except ValidationError as error:
        example = '{"points": [[5.9, 1.5], [7.5, 0.5]], "text": "oh"}'
        raise InputError(f"{first_problem(error)}. A trace is like {example}") from None
