import dataclasses
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hushword.cli._common import Json, Out, Overwrite
from hushword.cli._terminal import show

app = typer.Typer(help="Check or produce evidence of what code runs where, and build that code.")


@app.command()
def verify(
    kind: Annotated[
        str, Argument(metavar="KIND", help="snp, tdx, sgx, nitro, android, psa or tpm.")
    ],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The evidence: see above.")],
    at: Annotated[
        datetime | None,
        Option(
            metavar="TIME",
            parser=datetime.fromisoformat,
            help="ISO 8601, in UTC unless it names a zone. Default: now.",
        ),
    ] = None,
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="Lowest TCB and patch levels, in TOML.")
    ] = None,
    revoked: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="An X.509 revocation list, or Android's status list in JSON."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Verify evidence offline, up to its vendor's root.

    \b
    snp REPORT LEAF CHAIN    nitro DOCUMENT    psa TOKEN KEY
    tdx QUOTE COLLATERAL     android CHAIN     tpm QUOTE SIGNATURE KEY
    sgx QUOTE COLLATERAL
    """
    from hushword.api.attestation import read_policy, verify_evidence

    verdict = verify_evidence(kind, files, at, read_policy(policy, revoked or ()))
    claims = None
    if verdict.claims:
        claims = dataclasses.asdict(verdict.claims)
        claims |= {"bound": verdict.claims.bound.hex(), "key": verdict.claims.key.hex() or None}
    if as_json or claims is None:
        show({"ok": verdict.ok, "claims": claims, "reason": verdict.reason}, as_json)
    else:
        details = claims.pop("details")
        show({"ok": True, **claims, **details}, as_json)
    if not verdict.ok:
        raise typer.Exit(1)


@app.command()
def produce(
    bound: Annotated[
        bytes,
        Argument(metavar="HEX", parser=bytes.fromhex, help="The 32 bytes to vouch for."),
    ],
    out: Out,
    root: Annotated[
        str | None,
        Option(metavar="KIND", help="snp, tdx, nitro or tpm. Default: the confidential hardware."),
    ] = None,
    collateral: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The vendor's certificates or collateral, leaf first."),
    ] = None,
    tcti: Annotated[
        str | None, Option(metavar="NAME", help="Where the TPM is. Default: device:/dev/tpmrm0.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Ask this machine for evidence, and write it as the files that `verify` takes."""
    from hushword.api.attestation import produce_evidence

    kind, files = produce_evidence(bound, out, root, collateral or (), tcti, overwrite)
    show({"kind": kind, "files": [str(path) for path in files]}, as_json)


@app.command()
def image(
    wheels: Annotated[
        Path, Argument(metavar="WHEELS", help="A folder of the pinned dependencies' wheels.")
    ],
    checkout: Annotated[Path, Option(metavar="DIR", help="Hushword's checkout.")] = Path(),
    system: Annotated[
        Path | None, Option(metavar="FILE", help="A tar of the operating system, with /init.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to keep the image.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build the enclave's image reproducibly, and print its SHA-256 digest."""
    from hushword.api.attestation import build_image

    built = build_image(wheels, checkout, system, out, overwrite)
    if as_json:
        show(built, as_json)
    else:
        print(built.sha256)
