"""The host's data folder: its log's key, the operator's tokens and a trust file for trials."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.device import storage
from hushword.errors import InputError, Refused
from hushword.privacy.ledger import Budget
from hushword.protocol.task import Anchors
from hushword.record import Record
from hushword.service.database import Database
from hushword.service.messages import read_token
from hushword.service.schema import identity
from hushword.tlog.note import NoteKey
from hushword.trust.file import TaskCeiling, Trust

_KEY, _TRUST = "log-key.json", "trust.toml"
_TRIAL_TOTAL = Budget(epsilon=62, delta=1e-4, order=2)
"""Room for tasks of a larger δ, and yet spent before the devices' default, so that the health
page alerts in time."""


class LogKey(Record):
    format: Literal[1] = 1
    name: str
    seed: Annotated[bytes, Field(min_length=32, max_length=32, repr=False)]
    used: bool = False
    """Whether a database was begun under it."""


class Folder(storage.Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "`hushword serve`")

    def token(self, role: Literal["admin", "watch"]) -> bytes:
        if not (path := self.path / f"{role}-token").exists():
            self.write(path.name, f"{secrets.token_urlsafe(32)}\n".encode())
        return read_token(path).encode()

    def log_key(self, database: Database, name: str | None) -> tuple[str, Signer]:
        """The log's name and signer, if the database is the one that holds this key's log."""
        path = self.path / _KEY
        with database.reading() as connection:
            recorded = connection.scalar(sa.select(identity.c.log_key))
        if recorded and not path.exists():
            raise InputError(f"the database holds a log, and its key {path} is missing")
        fresh = LogKey(name=name or f"hushword/{secrets.token_hex(6)}", seed=os.urandom(32))
        try:
            key = LogKey.decode(path.read_bytes()) if path.exists() else fresh
            signer = Signer(Stream(key.seed))
            public = str(NoteKey(key.name, signer.public))
        except Refused as error:
            raise InputError(f"{path}: {error}") from None
        if name not in (None, key.name):
            raise InputError(f"the log in {self.path} is named {key.name}")
        if recorded != public and (recorded or key.used):
            raise InputError(
                f"the database does not hold the log of {path}. To go on would fork that log: "
                "give the --database of the last start, restore it, or use a new --data folder"
            )
        if not recorded:
            self.write(_KEY, key.encode())
            with database.writing() as connection:
                connection.execute(identity.insert(), {"log_key": public})
        if not key.used:
            self.write(_KEY, key.model_copy(update={"used": True}).encode())
        return key.name, signer

    def trust(self) -> Trust | None:
        path = self.path / _TRUST
        return Trust.from_toml(path.read_bytes()) if path.exists() else None

    def update_trust(self, anchors: Anchors) -> None:
        """Ceilings that the operator edited stay, and so do the enclaves of earlier tasks."""
        before = self.trust()
        trust = before or Trust(
            secret_sampling=True,
            honest_devices=10**9,
            anchors=anchors,
            task=TaskCeiling(epsilon=16, delta=1e-5),
            total=_TRIAL_TOTAL,
        )
        merged = {
            name: tuple(dict.fromkeys([*getattr(trust.anchors, name), *getattr(anchors, name)]))
            for name in ("assurances", "roots", "measurements", "log_keys")
        }
        witnessed = {"witnesses": anchors.witnesses, "quorum": anchors.quorum}
        trust = trust.model_copy(
            update={"anchors": trust.anchors.model_copy(update=merged | witnessed)}
        )
        if trust != before:
            self.write(_TRUST, trust.to_toml(), 0o644)
