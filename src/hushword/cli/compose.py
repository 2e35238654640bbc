"""hushword compose"""

from typing import Annotated

from typer import Option

from hushword.cli._keyboard import Model, Personal
from hushword.cli._terminal import input_lines


def command(
    model: Model,
    confidence: Annotated[
        float, Option(help="The least probability of the whole continuation.")
    ] = 0.5,
    personal: Personal = None,
) -> None:
    """Print what to append to each line of input, or an empty line if the model is unsure."""
    from hushword.api.keyboards import keyboard

    compose = keyboard(model, personal=personal).compose
    for line in input_lines():
        print(compose(line, confidence), flush=True)
