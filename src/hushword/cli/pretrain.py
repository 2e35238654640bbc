from pathlib import Path
from typing import Annotated

import typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    vocab: common.Vocab,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new folder for the model.")],
    public: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Public text, one message a line."),
    ] = None,
    shape: Annotated[
        str, typer.Option(metavar="NAME", help="small, or gboard for a large fleet.")
    ] = "small",
    language: common.Language = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Make a base model from public text and a dictionary."""
    from hushword.api.pretraining import pretrain

    with terminal.progress_bars() as progress:
        model = pretrain(
            public or (),
            vocab,
            out,
            language=language,
            shape=shape,
            overwrite=overwrite,
            progress=progress,
        )
    words = len(model.lexicon) - model.lexicon.unknown - 1
    terminal.show({"model": out, "words": words, "parameters": model.network.flat.size}, as_json)
