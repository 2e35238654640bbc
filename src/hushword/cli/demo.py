from pathlib import Path

import typer

from hushword.cli._common import Json, Out, Overwrite
from hushword.cli._terminal import progress_bars, show


def command(out: Out = Path("demo"), overwrite: Overwrite = False, as_json: Json = False) -> None:
    """Run the main job on a generated fleet, then evaluate and audit it."""
    from hushword.api.demonstration import demo

    with progress_bars() as progress:
        shown = demo(out, overwrite=overwrite, progress=progress)
    if as_json:
        show(shown, as_json)
    else:
        print(f"A generated fleet of {shown.devices:,} people: nobody typed this text.\n")
        print(f"{'Planted word':16}{'People':>6}")
        for planted in shown.planted:
            print(
                f"{planted.word:16}{planted.people:6}  {'found' if planted.found else 'not found'}"
            )
        print(
            f"\nSecrets, each typed {shown.secret_repeats} times by one person: "
            f"{shown.secrets_leaked} of {shown.secrets} are in the output.\n"
            "Next word among the top three, for other generated people: "
            f"{shown.top3_before:.1%} before, {shown.top3_after:.1%} after.\n\n"
            f"{shown.audit}\n\nThe report is {shown.out / 'run' / 'report.html'}"
        )
    if shown.secrets_leaked or not shown.audit.ok:
        raise typer.Exit(1)
