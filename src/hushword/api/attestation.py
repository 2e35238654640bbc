"""Checking evidence that lies in files, and asking this machine for some."""

import json
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from hushword.attest import certificates, evidence, image, platforms
from hushword.attest.claims import Claims, Evidence
from hushword.attest.policy import NO_POLICY, Policy
from hushword.errors import InputError, Refused
from hushword.formats.output import write_new
from hushword.record import digest, first_problem

_LONGEST_LIST = 16 << 20


@dataclass(frozen=True)
class EvidenceVerdict:
    ok: bool
    claims: Claims | None
    """Only of evidence that passed."""
    reason: str | None


@dataclass(frozen=True)
class ImageDigest:
    sha256: str
    size: int
    inputs: dict[str, str]


def verify_evidence(
    kind: str, files: Sequence[Path | str], at: datetime | None = None, policy: Policy = NO_POLICY
) -> EvidenceVerdict:
    """Check evidence offline, as of `at` or now. A time without a zone is in UTC."""
    if kind not in evidence.KINDS:
        raise InputError(f"the kind must be one of {', '.join(evidence.KINDS)}")
    parts = evidence.KINDS[kind].parts
    if len(files) != len(parts):
        raise InputError(f"{kind} takes these files: {' '.join(parts).upper()}")
    contents = [_read(path, evidence.LONGEST_PART + 1) for path in files]
    moment = at.replace(tzinfo=at.tzinfo or UTC).timestamp() if at else time.time()
    try:
        claims = evidence.verify(Evidence.of(kind, *contents), int(moment), policy)
    except Refused as refusal:
        return EvidenceVerdict(False, None, str(refusal))
    return EvidenceVerdict(True, claims, None)


def read_policy(path: Path | str | None = None, revoked: Sequence[Path | str] = ()) -> Policy:
    """A policy in TOML, with revocation lists added: X.509 CRLs, or Google's status list."""
    try:
        text = _read_list(path).decode("utf-8-sig") if path else ""
        policy = Policy.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise InputError(f"{path} is not a valid policy: {first_problem(error)}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    for listing in revoked:
        try:
            policy = _with_revocations(policy, _read_list(listing))
        except (*evidence.UNREADABLE, Refused):
            raise InputError(
                f"{listing} is neither an X.509 revocation list nor Android's status list"
            ) from None
    return policy


def produce_evidence(
    bound: bytes,
    out: Path | str,
    root: str | None = None,
    collateral: Sequence[Path | str] = (),
    tcti: str | None = None,
    overwrite: bool = False,
) -> tuple[str, list[Path]]:
    """Have this machine vouch for 32 bytes. Returns the kind and files for `verify_evidence`."""
    if len(bound) != 32:
        raise InputError(f"evidence binds 32 bytes, not {len(bound)}")
    made = platforms.attester(root, list(map(Path, collateral)), tcti).attest(bound)
    files = [Path(out, name) for name in evidence.KINDS[made.kind].parts]
    for path, part in zip(files, made.parts, strict=True):
        write_new(path, bytes.fromhex(part), overwrite)
    return made.kind, files


def build_image(
    wheels: Path | str,
    checkout: Path | str = Path(),
    system: Path | str | None = None,
    out: Path | str | None = None,
    overwrite: bool = False,
) -> ImageDigest:
    """Build the enclave's initramfs reproducibly, and keep it if there is an `out`."""
    built = image.build(Path(checkout), Path(wheels), Path(system) if system else None)
    if out is not None:
        write_new(Path(out), built.cpio, overwrite)
    return ImageDigest(digest(built.cpio), len(built.cpio), built.inputs)


def _with_revocations(policy: Policy, data: bytes) -> Policy:
    fields = policy.model_dump()
    if certificates.is_json(data):
        # Google lists only keys that are revoked or suspended.
        fields["android_revoked"] += tuple(map(str.lower, json.loads(data)["entries"].keys()))
    else:
        fields["crls"] += tuple(der.hex() for der in certificates.load_crls(data))
    return Policy.model_validate(fields)


def _read(path: Path | str, limit: int) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(limit)


def _read_list(path: Path | str) -> bytes:
    data = _read(path, _LONGEST_LIST + 1)
    if len(data) > _LONGEST_LIST:
        raise InputError(f"{path} is larger than {_LONGEST_LIST >> 20} MiB")
    return data
