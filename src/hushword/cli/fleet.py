from typing import Annotated

from typer import Exit, Option

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.cli._client import Ca, State, Trust, Url


def command(
    text: common.Text,
    url: Url,
    trust: Trust,
    state: State,
    language: Annotated[
        str | None, Option("--lang", metavar="TAG", help="Join only this language's tasks.")
    ] = None,
    patience: Annotated[
        float, Option(min=0, metavar="SECONDS", help="Give up if nothing moves for so long.")
    ] = 120,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Join a host's open tasks with one real device client for each user."""
    from hushword.api.fleets import fleet
    from hushword.formats.tables import Layout

    with terminal.progress_bars() as progress:
        tally = fleet(
            text,
            url,
            trust,
            state,
            language=language,
            layout=Layout(user_column, text_column, encoding),
            ca=ca,
            patience=patience,
            progress=progress,
        )
    for reason, devices in tally.reasons.items():
        terminal.tell(f"{devices:,} refused: {reason}")
    terminal.show({"uploaded": tally.uploaded, "refused": tally.refused}, as_json)
    if tally.refused and not tally.uploaded:
        raise Exit(1)
