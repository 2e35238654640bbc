"""hushword personal"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hushword.cli._common import Json
from hushword.cli._keyboard import Model
from hushword.cli._terminal import input_lines, show
from hushword.errors import InputError

app = Typer(help="Keep one person's own words in a file, for the keyboard's --personal.")

File = Annotated[Path, Argument(metavar="FILE", help="The person's file.")]


@app.command()
def learn(model: Model, file: File, as_json: Json = False) -> None:
    """Count the messages on standard input, one a line, into a new or existing file."""
    from hushword.api.keyboards import learn_personal

    show({"words": learn_personal(model, file, input_lines())}, as_json)


@app.command()
def forget(
    model: Model,
    file: File,
    words: Annotated[list[str] | None, Argument(metavar="[WORD]...")] = None,
    everything: Annotated[bool, Option("--all", help="Forget every word.")] = False,
    as_json: Json = False,
) -> None:
    """Drop words, and the phrases that hold them."""
    from hushword.api.keyboards import forget_personal

    if bool(words) == everything:
        raise InputError("name the words to forget, or else pass --all")
    show({"words": forget_personal(model, file, words or None)}, as_json)
