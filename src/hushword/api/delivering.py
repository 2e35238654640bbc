"""A publisher's side of model delivery: release, roll out by stages, recall.

The publisher's folder holds its key and its catalogue. The host has only a copy, which is never
read back, so it cannot get an old or changed catalogue signed.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from hushword.api.gating import RETAIN, check_denied, check_regression, held_back
from hushword.api.history import History
from hushword.api.inputs import Paths, as_paths
from hushword.api.reviewing import read_deny
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.device.self_test import known_answers, self_test
from hushword.device.shelf import profile
from hushword.device.storage import Folder
from hushword.errors import InputError, Refused
from hushword.formats.folders import read_folder
from hushword.formats.output import write_files
from hushword.formats.review import WITHHELD, read_withheld
from hushword.lm.model import Model
from hushword.lm.storage import MANIFEST, NAMES
from hushword.protocol.delivery import (
    COMPANIONS,
    LARGEST_PACKAGE,
    SECRET_SIZE,
    Blob,
    Catalogue,
    Needs,
    Release,
    SignedCatalogue,
    pack,
)
from hushword.protocol.entries import Receipt
from hushword.protocol.stage import Files
from hushword.record import Record, digest
from hushword.service.client import Server

CATALOGUE_DAYS = 180

_FILE = "publisher.json"
_COPIES_IN_MEMORY = 4
"""An installation holds the package, its plaintext, the files and the loaded model at once."""


class _Publisher(Record):
    format: Literal[1] = 1
    seed: Annotated[bytes, Field(min_length=32, max_length=32, repr=False)]
    catalogue: Catalogue = Catalogue(serial=0, expires=0, releases=())

    @property
    def signer(self) -> Signer:
        return Signer(Stream(self.seed))


def publisher_key(publisher: Path | str) -> str:
    """The public key for `publishers` in the trust file. The first call makes the key."""
    with Folder(publisher) as folder:
        if folder.read(_FILE) is None:
            folder.write(_FILE, _Publisher(seed=os.urandom(32)).encode())
    with _opened(publisher) as (_, own):
        return own.signer.public.hex()


def releases(publisher: Path | str) -> tuple[Release, ...]:
    with _opened(publisher) as (_, own):
        return own.catalogue.releases


def release_model(
    server: Server,
    publisher: Path | str,
    run: Path | str,
    *,
    tee_version: int = 0,
    secure_boot: bool = False,
    memory: int | None = None,
    deny: Paths = (),
    retain: float = RETAIN,
) -> Release:
    """Sign the model of a fetched folder as the next version. No device gets it before a rollout.

    The first keywords are what it needs of a device; `memory`, in MiB, follows from its size by
    default. It is held if it can suggest a word of the lists `deny` or one that its review held
    back, or keeps less than `retain` of its accuracy on public text.
    """
    run = Path(run)
    with _opened(publisher) as (folder, own):
        files, receipt = _released(run)
        size = sum(map(len, files.values()))
        if size > LARGEST_PACKAGE - 2**10:
            raise InputError(f"the model is over the limit of {LARGEST_PACKAGE >> 20} MiB")
        least = math.ceil(_COPIES_IN_MEMORY * size / 2**20) if memory is None else memory
        needs = Needs(**dict(profile(tee_version, secure_boot, least)))
        earlier = own.catalogue.releases
        release, secret, package = packaged(len(earlier) + 1, files, receipt, needs)
        _gate(release, files, [*read_deny(as_paths(deny)), *held_back(run)], retain)
        server.deposit(release, secret, package)
        _publish(server, folder, own, (*earlier, release))
        return release


def roll_out(server: Server, publisher: Path | str, version: int, percent: int) -> Release:
    """Offer a version to so many of the devices. A lower share halts it, and takes it from none."""
    if not 0 <= percent <= 100:
        raise InputError(f"the share must be from 0 to 100 percent, not {percent}")
    return _amend(server, publisher, version, percent, recalled=False)


def recall_model(server: Server, publisher: Path | str, version: int) -> Release:
    """For good. Devices that have it go back to their last good model."""
    return _amend(server, publisher, version, 0, recalled=True)


def packaged(
    version: int, files: Files, receipt: Receipt, needs: Needs
) -> tuple[Release, bytes, bytes]:
    """The release, its key and its package."""
    model, random = Model.from_files(files), Stream()
    secret = random.take(SECRET_SIZE)
    package = pack(files, secret, random)
    release = Release(
        version=version,
        language=model.language,
        key=receipt.key,
        step=receipt.step,
        files={name: Blob(sha256=digest(data), size=len(data)) for name, data in files.items()},
        package=Blob(sha256=digest(package), size=len(package)),
        needs=needs,
        answers=known_answers(model),
    )
    return release, secret, package


def _gate(release: Release, files: Files, denied: Iterable[str], retain: float) -> None:
    """Every check that can hold a model back. One that is refused here is never signed."""
    with TemporaryDirectory(prefix="hushword-") as scratch:
        write_files(Path(scratch), files)
        self_test(Path(scratch), release.answers)
        withheld = read_withheld(Path(scratch))
    model = Model.from_files(files)
    check_denied(model, denied, withheld)
    check_regression(model, retain)


def _released(run: Path) -> tuple[dict[str, bytes], Receipt]:
    """The model's files with their companions, and its receipt in the audited bundle."""
    if not ((run / "model").is_dir() and (run / "audit").is_dir()):
        raise InputError(f"{run} is not the folder that `task fetch` writes for a training task")
    found = read_folder(run / "model")
    files = {name: data for name, data in found.items() if name in {*NAMES, *COMPANIONS}}
    # The review goes on after the fetch, and keeps its verdicts beside the model.
    if (run / WITHHELD).is_file():
        files[WITHHELD] = (run / WITHHELD).read_bytes()
    wanted = digest(files.get(MANIFEST, b""))
    for chain in reversed(History.read(run).chains):
        for receipt in chain.receipts:
            if receipt.outputs.get(f"model/{MANIFEST}") == wanted:
                return files, receipt
    raise InputError(f"no receipt in {run / 'audit'} released the model beside it")


def _amend(
    server: Server, publisher: Path | str, version: int, percent: int, recalled: bool
) -> Release:
    with _opened(publisher) as (folder, own):
        if not (release := own.catalogue.find(version)):
            raise InputError(f"there is no version {version}: see `hushword model list`")
        if release.recalled and not recalled:
            raise Refused(f"version {version} was recalled: release its model as a new version")
        new = release.model_copy(update={"percent": percent, "recalled": recalled})
        _publish(server, folder, own, (new if r is release else r for r in own.catalogue.releases))
        return new


def _publish(server: Server, folder: Folder, own: _Publisher, all: Iterable[Release]) -> None:
    """Saved first, so that no serial is ever signed twice. After a failure, ask again."""
    expires = int(time.time()) + CATALOGUE_DAYS * 86_400
    catalogue = Catalogue(serial=own.catalogue.serial + 1, expires=expires, releases=tuple(all))
    folder.write(_FILE, _Publisher(seed=own.seed, catalogue=catalogue).encode())
    server.publish(SignedCatalogue.sign(catalogue, own.signer))


@contextmanager
def _opened(publisher: Path | str) -> Iterator[tuple[Folder, _Publisher]]:
    path = Path(publisher) / _FILE
    if not path.is_file():
        raise InputError(f"{path} is missing: `hushword model key` makes it")
    with Folder(publisher) as folder:
        try:
            own = _Publisher.model_validate_json(path.read_text("utf-8-sig", "replace"))
        except ValidationError:
            raise InputError(f"{path} is damaged, or of a newer version") from None
        yield folder, own
