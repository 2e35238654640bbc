from pathlib import Path
from typing import Annotated

import typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    text: common.Text,
    out: common.Out,
    base: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="The model to start from. Default: that of --after."),
    ] = None,
    words: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Words to add to the vocabulary: a words.tsv or a list."),
    ] = None,
    via: common.TrainingRoute = "enclave",
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    after: common.After = None,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Train a next-word model on people's text, privately."""
    from hushword.api.learning import train
    from hushword.formats.tables import Layout

    with terminal.progress_bars() as progress:
        learned = train(
            text,
            base,
            out,
            words=words,
            via=via,
            epsilon=epsilon,
            delta=delta,
            layout=Layout(user_column, text_column, encoding),
            after=after,
            overwrite=overwrite,
            progress=progress,
        )
    terminal.show(learned, as_json)
