from pathlib import Path
from typing import Annotated

import typer

from hushword.cli._common import Json, Overwrite
from hushword.cli._terminal import show


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="The folder audit/ of a run.")],
    trust: Annotated[Path, typer.Option(metavar="FILE", help="What you accept.")],
    remember: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keeps the last checkpoint, which the log must extend."),
    ] = None,
    seen: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A checkpoint from elsewhere that the log must extend."),
    ] = None,
    allow_unopened: Annotated[
        bool,
        typer.Option("--allow-unopened", help="Pass releases that the host says it never opened."),
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the verdict as a page.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Check a whole log offline, and recompute its privacy claim."""
    from hushword.api.auditing import audit

    verdict = audit(
        bundle,
        trust,
        seen=seen or (),
        remember=remember,
        allow_unopened=allow_unopened,
        html=html,
        overwrite=overwrite,
    )
    if as_json:
        show(verdict, as_json)
    else:
        print(verdict)
    if not verdict.ok:
        raise typer.Exit(1)
