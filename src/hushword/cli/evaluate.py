from pathlib import Path
from typing import Annotated

import typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    text: common.Text,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    as_json: common.Json = False,
) -> None:
    """Measure next-word accuracy on people's text. The figures are not private."""
    from hushword.api.evaluation import evaluate
    from hushword.formats.tables import Layout

    layout = Layout(user_column, text_column, encoding)
    with terminal.progress_bars() as progress:
        accuracy = evaluate(model, text, layout=layout, progress=progress)
    terminal.tell("These figures are exact, so they are not private: no ε covers them.")
    terminal.show(accuracy, as_json)
