"""hushword suggest"""

from hushword.cli._keyboard import Layout, Model, Personal, print_json
from hushword.cli._terminal import input_lines


def command(model: Model, layout: Layout = None, personal: Personal = None) -> None:
    """Print the three best words for each line of input, as a JSON list.

    They are next words if the line is empty or ends in a space, and else completions.
    """
    from hushword.api.keyboards import keyboard

    suggest = keyboard(model, layout=layout, personal=personal).suggest
    for line in input_lines():
        print_json(suggest(line))
