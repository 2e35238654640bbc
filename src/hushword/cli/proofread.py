"""hushword proofread"""

from dataclasses import asdict

from hushword.cli._keyboard import Corrections, Layout, Model, Personal, print_json
from hushword.cli._terminal import input_lines


def command(
    model: Model, layout: Layout = None, corrections: Corrections = None, personal: Personal = None
) -> None:
    """Print the edits for each line of input, real-word errors included, as a JSON list.

    An edit has start and end (in characters), typed, replacement and kind.
    """
    from hushword.api.keyboards import keyboard

    proofread = keyboard(model, layout=layout, corrections=corrections, personal=personal).proofread
    for line in input_lines():
        print_json([asdict(edit) for edit in proofread(line)])
