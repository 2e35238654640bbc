"""Run a witness for logs."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.device.storage import Folder
from hushword.errors import InputError, Refused, needing_extra
from hushword.record import Record
from hushword.service.listening import listen, url_of
from hushword.tlog.note import NoteKey
from hushword.tlog.witness import Witness

_FILE = "witness.json"


class WitnessState(Record):
    """One file, so that the key cannot outlive the memory of what it cosigned."""

    format: Literal[1] = 1
    name: str
    seed: Annotated[bytes, Field(min_length=32, max_length=32, repr=False)]
    latest: dict[str, str]


def witness_key(data: Path | str, name: str | None = None) -> str:
    """The key for trust files. The first call on a folder makes it, and needs a name."""
    with open_witness(Path(data), name, ()) as witness:
        return str(witness.key)


def run_witness(
    data: Path | str,
    logs: Sequence[str],
    *,
    name: str | None = None,
    host: str = "127.0.0.1",
    port: int,
    ready: Callable[[str], None] = lambda address: None,
) -> None:
    """Cosign for the logs with these keys until stopped. `ready` gets the witness as KEY@URL."""
    with needing_extra("service"):
        from hushword.service.witness import serve
    if not logs:
        raise InputError("name a log to follow with --log KEY, from its trust file's log_keys")
    with open_witness(Path(data), name, logs) as witness, listen(host, port) as listener:
        ready(f"{witness.key}@{url_of(listener)}")
        serve(witness, listener)


@contextmanager
def open_witness(data: Path, name: str | None, logs: Sequence[str]) -> Iterator[Witness]:
    """Holds the folder's lock: two processes with one key could each cosign another log."""
    with Folder(data, "witness") as folder:
        state = _load(data / _FILE, name)

        def save(latest: Mapping[str, str]) -> None:
            folder.write(_FILE, state.model_copy(update={"latest": dict(latest)}).encode())

        signer = Signer(Stream(state.seed))
        try:
            keys = list(map(NoteKey.parse, logs))
            witness = Witness(
                state.name, signer, keys, state.latest, save, lambda: int(time.time())
            )
        except Refused as error:
            raise InputError(str(error)) from None
        save(state.latest)
        yield witness


def _load(path: Path, name: str | None) -> WitnessState:
    if not path.exists():
        if name is None:
            raise InputError("a new witness needs a --name, such as example.org/witness")
        return WitnessState(name=name, seed=os.urandom(32), latest={})
    try:
        state = WitnessState.decode(path.read_bytes())
    except Refused as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if name not in (None, state.name):
        raise InputError(f"the witness in {path.parent} is named {state.name}")
    return state
