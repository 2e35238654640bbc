from pathlib import Path
from typing import Annotated

import typer

from hushword.cli import _service as service


def command(
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps the key, and what was cosigned.")
    ],
    name: Annotated[
        str | None, typer.Option(help="Of a new witness, such as example.org/witness.")
    ] = None,
    log: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A log to follow. Repeat for more.")
    ] = None,
    port: service.Port = 7380,
    host: service.Host = "127.0.0.1",
    print_key: Annotated[
        bool, typer.Option("--print-key", help="Print the key for trust files, and stop.")
    ] = False,
) -> None:
    """Cosign a log's checkpoints, so that it cannot show two faces. Prints KEY@URL when ready."""
    from hushword.api.witnessing import run_witness, witness_key

    if print_key:
        print(witness_key(data, name))
    else:
        run_witness(data, log or (), name=name, host=host, port=port, ready=service.print_url)
