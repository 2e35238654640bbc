from pathlib import Path
from typing import Annotated, Literal

import typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    text: common.Text,
    vocab: common.Vocab,
    out: common.Out,
    public: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Public text to pre-train on, one message a line."),
    ] = None,
    via: Annotated[
        Literal["enclave", "device"], typer.Option(help="Where the model is trained.")
    ] = "enclave",
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    language: common.Language = None,
    deny: common.Deny = None,
    after: common.After = None,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Discover new words and train the next-word model, under one privacy budget."""
    from hushword.api.learning import run
    from hushword.formats.tables import Layout

    with terminal.progress_bars() as progress:
        learned = run(
            text,
            vocab,
            out,
            public=public or (),
            via=via,
            epsilon=epsilon,
            delta=delta,
            language=language,
            layout=Layout(user_column, text_column, encoding),
            deny=deny or (),
            after=after,
            overwrite=overwrite,
            progress=progress,
        )
    terminal.show(learned, as_json)
