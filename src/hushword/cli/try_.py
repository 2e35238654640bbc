"""hushword try"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hushword.cli._keyboard import Corrections, Layout, Model
from hushword.cli._terminal import tell


def command(
    model: Model,
    base: Annotated[
        Path | None,
        Option(metavar="MODEL", help="A model to compare. Default: the base beside MODEL."),
    ] = None,
    layout: Layout = None,
    corrections: Corrections = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: a free one.")] = 0,
) -> None:
    """Serve a keyboard to this computer's browser, and print its address."""
    from hushword.api.trying import try_server

    with try_server(model, base=base, layout=layout, corrections=corrections, port=port) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        tell("Open that address in a browser. Ctrl-C stops the server.")
        server.serve_forever()
