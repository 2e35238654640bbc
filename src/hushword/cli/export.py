from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    model: Annotated[Path, Argument(help="A model folder.", show_default=False)],
    out: Annotated[
        Path, Argument(help="Ends in .onnx, .arpa, .combined or .dict.", show_default=False)
    ],
    int8: Annotated[bool, Option("--int8", help="ONNX weights in 8 bits.")] = False,
    gate: Annotated[
        bool, Option("--gate", help="ONNX with the pre-trained network too: forgets less.")
    ] = False,
    vocab: Annotated[
        Path | None,
        Option(metavar="FILE", help="A dictionary to add words and bigrams to."),
    ] = None,
    text: Annotated[
        list[Path] | None, Option(metavar="TABLE", help="Measure the export's accuracy on this.")
    ] = None,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Write a model as ONNX, as ARPA, or as a dictionary with bigrams."""
    from hushword.api.exporting import export
    from hushword.formats.tables import Layout

    with terminal.progress_bars() as progress:
        exported = export(
            model,
            out,
            int8=int8,
            gate=gate,
            vocab=vocab,
            text=text or (),
            layout=Layout(user_column, text_column, encoding),
            overwrite=overwrite,
            progress=progress,
        )
    terminal.show(exported, as_json)
    terminal.tell(
        "These figures are exact, and so not private."
        if text
        else "An export holds a part of the model's mix. Add --text TABLE to see its accuracy."
    )
