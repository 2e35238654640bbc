from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option, Typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.cli._client import Ca, Id, State, Trust, Url

app = Typer(help="One device: consent, budget, send or seal to a file, install a model.")

_KINDS = "words, updates (to the model), text (sealed for the enclave) or region"

Language = Annotated[str, Option("--lang", metavar="TAG", help="The language that it types.")]
Text = Annotated[Path | None, Option(metavar="FILE", help="Its owner's messages, one a line.")]
Corrections = Annotated[
    Path | None, Option(metavar="FILE", help="On each line: typed, a tab, and kept.")
]
Region = Annotated[str, Option(metavar="CODE", help="Such as BR, for a count by region.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="A new file.")]


@app.command()
def consent(
    kinds: Annotated[list[str], Argument(metavar="KIND...", help=f"Any of {_KINDS}.")],
    state: State,
    as_json: common.Json = False,
) -> None:
    """Agree to send these kinds of data. Until then a device sends nothing."""
    from hushword.api.devices import give_consent

    _show_consent(give_consent(state, *cast(Any, kinds)), as_json)


@app.command()
def withdraw(
    state: State,
    kinds: Annotated[list[str] | None, Argument(metavar="[KIND]...", help="Default: all.")] = None,
    as_json: common.Json = False,
) -> None:
    """Take consent back, and drop what has not been sent. The budget stays spent."""
    from hushword.api.devices import withdraw_consent

    _show_consent(withdraw_consent(state, *cast(Any, kinds or ())), as_json)


@app.command()
def history(state: State, as_json: common.Json = False) -> None:
    """What was sent, when, and at which ε."""
    from hushword.api.devices import device_history

    uploads = device_history(state)
    if as_json:
        terminal.show({"history": [one.model_dump(exclude={"upload"}) for one in uploads]}, as_json)
    else:
        print("\n".join(map(str, uploads)) or "Nothing has been sent.")


@app.command()
def budget(state: State, trust: Trust, as_json: common.Json = False) -> None:
    """What all its tasks have cost, beside the ceiling."""
    from hushword.api.devices import device_budget

    terminal.show(device_budget(state, trust), as_json)


@app.command()
def send(
    url: Url,
    trust: Trust,
    state: State,
    text: Text = None,
    corrections: Corrections = None,
    language: Language = "en",
    region: Region = "",
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Take part in the host's open tasks."""
    from hushword.api import devices

    device = devices.OneDevice(state, trust, language, text, corrections, region)
    report = devices.send(device, url, ca)
    for key, reason in report.refused.items():
        terminal.tell(f"Task {key[:16]} was refused: {reason}")
    if report.clock_error:
        terminal.tell(f"This clock is {report.clock_error:+,} s from the host's.")
    if report.postponed:
        terminal.tell(f"The device stopped: {report.postponed}")
    terminal.show({"uploaded": report.sent, "refused": len(report.refused)}, as_json)
    if report.refused or report.postponed:
        raise Exit(1)


@app.command()
def invite(
    key: Id, url: Url, out: OutFile, overwrite: common.Overwrite = False, ca: Ca = None
) -> None:
    """Write a task's present round to a file, for devices that have no network."""
    from hushword.api import devices

    devices.invite(url, key, out, ca=ca, overwrite=overwrite)


@app.command()
def seal(
    invitation: Annotated[Path, Argument(metavar="INVITATION", help="From `device invite`.")],
    trust: Trust,
    state: State,
    out: OutFile,
    text: Text = None,
    corrections: Corrections = None,
    language: Language = "en",
    region: Region = "",
    overwrite: common.Overwrite = False,
) -> None:
    """Answer an invitation with one sealed file, for `task import`."""
    from hushword.api.devices import OneDevice, seal_to_file

    device = OneDevice(state, trust, language, text, corrections, region)
    seal_to_file(device, invitation, out, overwrite=overwrite)


@app.command()
def install(
    url: Url,
    trust: Trust,
    state: State,
    language: Language = "en",
    tee_version: Annotated[int, Option(min=0, max=2**31, help="That of its key store.")] = 0,
    secure_boot: Annotated[bool, Option("--secure-boot", help="It booted verified.")] = False,
    memory: Annotated[int, Option(min=0, max=2**31, metavar="MIB", help="For a model.")] = 256,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Apply recalls, install a newer model if there is one, and print the one to use."""
    from hushword.api.devices import install_model

    current = install_model(
        state,
        trust,
        url,
        language=language,
        tee_version=tee_version,
        secure_boot=secure_boot,
        memory=memory,
        ca=ca,
    )
    if current is None:
        terminal.tell("No delivered model is for this device: it keeps the one in its app.")
    version, folder = current or (None, None)
    terminal.show({"version": version, "model": folder}, as_json)


def _show_consent(kinds: tuple[str, ...], as_json: bool) -> None:
    terminal.show({"consent": kinds if as_json else ", ".join(kinds) or "none"}, as_json)
