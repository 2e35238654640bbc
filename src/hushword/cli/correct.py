"""hushword correct"""

from hushword.cli._keyboard import Corrections, Layout, Model, Personal
from hushword.cli._terminal import input_lines


def command(
    model: Model, layout: Layout = None, corrections: Corrections = None, personal: Personal = None
) -> None:
    """Print each line of input, autocorrected."""
    from hushword.api.keyboards import keyboard

    correct = keyboard(model, layout=layout, corrections=corrections, personal=personal).correct
    for line in input_lines():
        print(correct(line), flush=True)
