"""Model deliveries with faults."""

import os
import shutil
import signal
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.markdown import section, table, within
from hushword.api.delivering import packaged
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.device.shelf import Shelf, profile
from hushword.device.storage import Folder
from hushword.errors import Refused
from hushword.formats.folders import read_folder
from hushword.lm.lexicon import Lexicon
from hushword.lm.model import Model
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.protocol.announcement import Announcement
from hushword.protocol.bundle import prefixed
from hushword.protocol.delivery import (
    MODELS,
    Application,
    Catalogue,
    Grant,
    Needs,
    Release,
    SignedCatalogue,
)
from hushword.protocol.entries import Keys, Offer, Receipt, SignedReceipt, UploadSet
from hushword.protocol.task import digests
from hushword.text.tokens import Tokeniser
from tests.world import NOW, World

PHONE = profile(tee_version=300, secure_boot=True, memory=64)
FAULTS = ("none", "corruption", "truncation", "replay", "kill")
DELIVERIES, VERSIONS = 10_000, 5

_FILE_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "fcntl.flock"}


@cache
def base() -> Model:
    english, text = Tokeniser("en"), ["see you there", "are you there", "see you soon"]
    lexicon = Lexicon.build(dict.fromkeys(" ".join(text).split(), 1.0), set(), english)
    shape = Shape(words=128, width=12, units=16)
    return pretrained("en", lexicon, [lexicon.encode(text, english)], shape, silent)


class Depot:
    """A publisher and an honest host. Receipts are signed here, in place of a training."""

    def __init__(self) -> None:
        self.world, self.publisher, self.enclave = World(), Signer(Stream()), Signer(Stream())
        trust, task = self.world.trust, self.world.task
        self.trust = trust.model_copy(update={"publishers": (self.publisher.public.hex(),)})
        signing = self.enclave.public.hex()
        self.keys = Keys(
            task=task.digest(), sealing="00" * 32, signing=signing, expires=task.expires
        )
        evidence = self.world.root.attest(bytes.fromhex(self.keys.digest()))
        offer = Offer(task=task, keys=self.keys, evidence=evidence, time=NOW)
        self.offer = self.world.log.append(offer)
        self.releases: dict[int, Release] = {}
        self.secrets: dict[int, tuple[bytes, int]] = {}
        self.packages: dict[str, bytes] = {}
        self.files: dict[int, dict[str, bytes]] = {}
        self.catalogues: list[bytes] = []

    def release(self, **changes: Any) -> Release:
        version, model = len(self.releases) + 1, base()
        mix = model.mix.model_copy(update={"network": 1 / (1 + version)})
        files, task = Model.to_files(replace(model, mix=mix)), self.world.task
        receipt = Receipt(
            task=self.keys.task,
            key=self.keys.digest(),
            step=version,
            parent="00" * 32,
            uploads=UploadSet.of([]),
            outcome="released",
            outputs=digests(prefixed(files, "model/")),
            files="00" * 32,
            probes=(),
            events=(),
            guarantee=task.guarantee,
            route=task.stages[0].route,
        )
        place = self.world.log.append(SignedReceipt.sign(receipt, self.enclave))
        release, secret, package = packaged(version, files, receipt, Needs(**dict(PHONE)))
        self.releases[version], self.secrets[version] = release, (secret, place)
        self.packages[release.package.sha256], self.files[version] = package, files
        return self.amend(version, **{"percent": 100, **changes})

    def amend(self, version: int, **changes: Any) -> Release:
        self.releases[version] = self.releases[version].model_copy(update=changes)
        releases = tuple(self.releases.values())
        catalogue = Catalogue(serial=len(self.catalogues) + 1, expires=NOW + 1, releases=releases)
        self.catalogues.append(SignedCatalogue.sign(catalogue, self.publisher).encode())
        return self.releases[version]

    def call(self, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        name = path.rpartition("/")[2]
        if body is None:
            return self.catalogues[-1] if path == MODELS else self.packages[name]
        application, (secret, place) = Application.decode(body), self.secrets[int(name)]
        logged = Announcement.decode(self.world.log.announce(self.offer, place, application.seen))
        return Grant.of(logged, secret, application.recipient).encode()


class Faulty:
    """Spoils one of the three answers. `heard` has the earlier ones, of any device."""

    def __init__(self, depot: Depot, fault: str, random: Random, heard: list[list[bytes]]) -> None:
        self._depot, self._fault, self._random, self._heard = depot, fault, random, heard
        self._place, self._target = count(), random.randrange(3)

    def call(self, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        answer, place, random = self._depot.call(path, body), next(self._place), self._random
        if answer not in self._heard[place][-50:]:
            self._heard[place].append(answer)
        at = random.randrange(len(answer))
        match self._fault if place == self._target else None:
            case "corruption":
                return (
                    answer[:at] + bytes([answer[at] ^ 1 << random.randrange(8)]) + answer[at + 1 :]
                )
            case "truncation":
                return answer[:at]
            case "replay":
                return random.choice(
                    [one for one in self._heard[place] if one != answer] or [answer]
                )
        return answer


def update(path: Path, depot: Depot, source: Any = None, now: int = NOW) -> int | None:
    """The version that the device has afterwards."""
    with Folder(path) as folder:
        Shelf(folder, "en").update(source or depot, depot.trust, PHONE, now)
    return version_in(path)


def version_in(path: Path) -> int | None:
    with Folder(path) as folder:
        current = Shelf(folder, "en").current()
    return current and current[0]


def killed(path: Path, depot: Depot, at: int) -> bool:
    """Update in a process that dies at its call number `at`, if it makes so many."""
    if not (child := os.fork()):
        calls = count()

        def die(*anything: object) -> None:
            if next(calls) == at:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(lambda event, arguments: die() if event in _FILE_EVENTS else None)
            os.fsync = die
            with Folder(path) as folder:
                Shelf(folder, "en").update(depot, depot.trust, PHONE, NOW)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status > 0:
        raise RuntimeError("an honest delivery failed")
    return status < 0


def run(deliveries: int, scratch: Path, seed: int = 0) -> Counter[str]:
    """Every device begins with version 1, and meets each later one once, perhaps with a fault."""
    depot, random, tally = Depot(), Random(seed), Counter[str]()
    heard: list[list[bytes]] = [[], [], []]
    depot.release()
    devices = {scratch / str(number): 1 for number in range(deliveries // VERSIONS)}
    update(scratch / "first", depot, Faulty(depot, "none", random, heard))
    for path in devices:
        shutil.copytree(scratch / "first", path)
    for _ in range(VERSIONS):
        newest = depot.release().version
        for path, before in devices.items():
            fault, outcome = random.choice(FAULTS), "completed"
            try:
                if fault != "kill":
                    update(path, depot, Faulty(depot, fault, random, heard))
                elif killed(path, depot, random.randrange(60)):
                    outcome = "killed"
            except Refused:
                outcome = "refused"
            devices[path] = after = version_in(path) or 0
            tally[f"{fault}: {outcome}, {'new' if after == newest else 'earlier'} model"] += 1
            tally["went back"] += after < before
            whole = after and read_folder(path / f"version-{after}") == depot.files[after]
            tally["without a working model"] += not whole
    behind = [path for path, version in devices.items() if version < newest]
    tally["could not catch up"] = sum(update(path, depot) != newest for path in behind)
    return tally


def main() -> None:
    section(
        "Delivery",
        f"""{DELIVERIES:,} deliveries of a tiny model: {VERSIONS} versions to each of
        {DELIVERIES // VERSIONS:,} devices with real folders, from a host in the same process. A
        fault spoils one of the host's three answers. A kill is a SIGKILL at one of the device's
        calls to the file system, and may be set for after the last. Then the device restarts, and
        must name a model that is byte for byte a released one. At the end, each that is behind gets
        one honest delivery. Loss of power is not tested.""",
    )
    with TemporaryDirectory() as folder:
        tally = run(DELIVERIES, Path(folder))
    table(
        ("Fault", "Delivery", "Then on the earlier model", "On the new one"),
        (
            (fault, outcome, *counts)
            for fault in FAULTS
            for outcome in ("completed", "refused", "killed")
            if any(counts := [tally[f"{fault}: {outcome}, {m} model"] for m in ("earlier", "new")])
        ),
    )
    failures = "without a working model", "went back", "could not catch up"
    table(list(map(str.capitalize, failures)), [[within(tally[f], 0, "{}") for f in failures]])


if __name__ == "__main__":
    main()
