"""hushword vocab"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hushword.cli._common import Encoding, Json, Language, Overwrite, TextColumn, UserColumn
from hushword.cli._terminal import show

app = Typer(help="Work on dictionaries.")


@app.command()
def convert(
    source: Annotated[Path, Argument(metavar="IN", help="The dictionary.")],
    out: Annotated[Path, Argument(metavar="OUT", help="The dictionary to write.")],
    add: Annotated[
        list[Path] | None,
        Option(metavar="WORDS", help="A list to merge, or the output folder of a discovery."),
    ] = None,
    text: Annotated[
        Path | None,
        Option(metavar="FILE", help="Measure the out-of-vocabulary rate here (not private)."),
    ] = None,
    language: Language = None,
    keep_offensive: Annotated[
        bool,
        Option("--keep-offensive", help="Keep offensive words in a format that cannot mark them."),
    ] = False,
    user_column: UserColumn = "user",
    text_column: TextColumn = "text",
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Convert a dictionary, and add words to it. This costs no privacy.

    Formats go by file name: .txt and .csv (lists), .tsv (Keyman), .combined and .dict (AOSP,
    HeliBoard, FUTO), .dic (Hunspell), .xml (AnySoftKeyboard), .dict.yaml (Rime); also with .gz.
    """
    from hushword.api.vocab import convert_vocab
    from hushword.formats.tables import Layout

    result = convert_vocab(
        source,
        out,
        add=add or (),
        text=text,
        layout=Layout(user_column, text_column, encoding),
        language=language,
        keep_offensive=keep_offensive,
        overwrite=overwrite,
    )
    show(result, as_json)
