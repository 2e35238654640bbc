"""hushword glide"""

from hushword.cli._keyboard import Layout, Model, Personal, print_json
from hushword.cli._terminal import input_lines
from hushword.errors import InputError


def command(model: Model, layout: Layout = None, personal: Personal = None) -> None:
    """Print the three best words for each line's trace, as a JSON list.

    A trace is [[x, y], ...], or {"points": [[x, y], ...], "text": "the words before"}.
    The unit is one key, and y grows downwards. On QWERTY the centre of q is (0.5, 0.5),
    that of a is (1, 1.5) and that of z is (2, 2.5).
    """
    from hushword.api.keyboards import keyboard, read_trace

    glide = keyboard(model, layout=layout, personal=personal).glide
    for number, line in enumerate(input_lines(), 1):
        try:
            trace = read_trace(line)
            print_json(glide(trace.points, trace.text))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
