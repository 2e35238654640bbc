from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.cli._client import Ca, Token, Url, connect

if TYPE_CHECKING:
    from hushword.protocol.delivery import Release

app = Typer(help="Deliver trained models to devices: release, roll out, recall.")

Publisher = Annotated[Path, Option(metavar="DIR", help="Holds the signing key and the catalogue.")]
Version = Annotated[int, Argument(metavar="VERSION", help="As `model release` printed it.")]


@app.command()
def key(publisher: Publisher) -> None:
    """Print the public key, for `publishers` in the trust file. The first call makes it."""
    from hushword.api.delivering import publisher_key

    print(publisher_key(publisher))


@app.command()
def release(
    run: Annotated[Path, Argument(metavar="DIR", help="A training task's fetched folder.")],
    publisher: Publisher,
    url: Url,
    token: Token,
    tee_version: Annotated[
        int, Option(min=0, max=2**31, help="The least that a device needs.")
    ] = 0,
    secure_boot: Annotated[bool, Option("--secure-boot", help="A device needs it.")] = False,
    memory: Annotated[
        int | None, Option(min=0, max=2**31, metavar="MIB", help="Default: from the model's size.")
    ] = None,
    deny: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Hold it if it can suggest these words.")
    ] = None,
    retain: Annotated[
        float, Option(help="Hold it if it keeps less of its accuracy on public text.")
    ] = 0.75,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Sign a model as the next version. No device gets it before `model rollout`."""
    from hushword.api.delivering import release_model

    server = connect(url, token, ca)
    released = release_model(
        server,
        publisher,
        run,
        tee_version=tee_version,
        secure_boot=secure_boot,
        memory=memory,
        deny=deny or (),
        retain=retain,
    )
    _show(released, as_json)


@app.command()
def rollout(
    version: Version,
    percent: Annotated[int, Argument(metavar="PERCENT", help="Of the devices, from 0 to 100.")],
    publisher: Publisher,
    url: Url,
    token: Token,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Offer a version to a share of the devices."""
    from hushword.api.delivering import roll_out

    changed = roll_out(connect(url, token, ca), publisher, version, percent)
    _show(changed, as_json)


@app.command()
def recall(
    version: Version,
    publisher: Publisher,
    url: Url,
    token: Token,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Take a version back for good. Devices return to their last good model."""
    from hushword.api.delivering import recall_model

    _show(recall_model(connect(url, token, ca), publisher, version), as_json)


@app.command("list")
def list_(publisher: Publisher, as_json: common.Json = False) -> None:
    """All versions, oldest first: version, language, and share or `recalled`."""
    from hushword.api.delivering import releases

    if as_json:
        terminal.show({"releases": list(map(_summary, releases(publisher)))}, as_json)
        return
    for one in releases(publisher):
        print(
            one.version, one.language, "recalled" if one.recalled else f"{one.percent}%", sep="\t"
        )


def _summary(release: "Release") -> dict[str, object]:
    return release.model_dump(include={"version", "language", "percent", "recalled", "needs"})


def _show(release: "Release", as_json: bool) -> None:
    fields = _summary(release)
    if not as_json:
        fields["needs"] = ", ".join(f"{name} {value}" for name, value in release.needs)
    terminal.show(fields, as_json)
