"""One attempt to get a newer model: a state machine that can hold only what it has verified.

It is fed a catalogue, a grant and a package, in that order, and does no I/O. A bad message is
`Refused` and changes nothing. A call out of order is the caller's mistake, and a `RuntimeError`.
"""

import hashlib
from typing import Literal

from hushword.crypto.seal import Opener
from hushword.crypto.stream import Stream
from hushword.device.device import DeviceState
from hushword.device.texts import served_as
from hushword.errors import Refused
from hushword.protocol.delivery import Application, Grant, Profile, Release, SignedCatalogue
from hushword.protocol.entries import Offer, SignedReceipt
from hushword.protocol.task import check_files
from hushword.record import Record, digest
from hushword.text.languages import primary
from hushword.trust.anchors import judge_history, judge_logged, judge_offer
from hushword.trust.file import Trust


class Installed(Record):
    """What a device remembers of one language's models."""

    format: Literal[1] = 1
    salt: bytes
    """Decides the device's place in each rollout, and never leaves it."""
    models: tuple[Release, ...] = ()
    """The present one, and then the last good one before it."""
    floor: int = 1
    """No lower version is ever installed."""
    serials: dict[str, int] = {}  # noqa: RUF012 - pydantic copies it
    """For each publisher, that of its newest catalogue seen."""
    checkpoints: tuple[str, ...] = ()


class Delivery:
    def __init__(self, trust: Trust, state: Installed, language: str, profile: Profile) -> None:
        self._trust, self._language, self._profile = trust, served_as(language), profile
        self.state = state
        """To be saved after the catalogue, and after `accept` or `reject`."""
        self._expects: Literal["catalogue", "grant", "package", "verdict"] | None = "catalogue"
        self._recipient = Opener(Stream().take(32))
        self._release: Release
        self._secret: bytes

    def load_catalogue(self, data: bytes, now: int) -> Release | None:
        """Applies its recalls. Returns the newest release that is for this device, if it is new."""
        self._expect("catalogue")
        signed, state = SignedCatalogue.decode(data), self.state
        if signed.publisher not in self._trust.publishers:
            raise Refused("the catalogue's publisher is not in the trust file")
        signed.check_signature()
        catalogue = signed.catalogue
        if catalogue.serial < state.serials.get(signed.publisher, 0):
            raise Refused("the catalogue is older than one that this device has seen")
        recalled = {release.version for release in catalogue.releases if release.recalled}
        kept = tuple(model for model in state.models if model.version not in recalled)
        self._change(models=kept, serials=state.serials | {signed.publisher: catalogue.serial})
        self._expects = None
        least = max([state.floor, *(model.version + 1 for model in kept)])
        # A stale catalogue may hide a recall, so it can take a model away and bring none.
        for release in reversed(catalogue.releases) if now < catalogue.expires else ():
            if release.version >= least and self._suits(release):
                self._release, self._expects = release, "grant"
                return release
        return None

    def application(self) -> bytes:
        self._expect("grant")
        seen = DeviceState(checkpoints=self.state.checkpoints).seen
        recipient = self._recipient.public.hex()
        return Application(profile=self._profile, recipient=recipient, seen=seen).encode()

    def load_grant(self, data: bytes) -> None:
        """That a trusted enclave released these very files, in a log that the witnesses saw."""
        self._expect("grant")
        grant, anchors = Grant.decode(data), self._trust.anchors
        first, second = grant.logged.offer, grant.logged.receipt
        if second is None or first.checkpoint != second.checkpoint:
            raise Refused("the grant does not hold two entries under one checkpoint")
        offer, signed = judge_logged(anchors, first), judge_logged(anchors, second)
        if not (isinstance(offer, Offer) and isinstance(signed, SignedReceipt)):
            raise Refused("the grant does not hold an offer and a receipt")
        checkpoints = judge_history(anchors, first, self.state.checkpoints)
        # As of its own time: the task has long ended.
        judge_offer(anchors, offer, offer.time)
        if offer.keys.digest() != self._release.key:
            raise Refused("the grant is of another task than the release")
        signed.check_signature(offer.keys)
        self._release.check_receipt(signed.receipt)
        self._secret = grant.secret(self._recipient)
        self._change(checkpoints=checkpoints)
        self._expects = "package"

    def load_package(self, data: bytes) -> dict[str, bytes]:
        """The model's files, for the self-test."""
        self._expect("package")
        release = self._release
        if digest(data) != release.package.sha256:
            raise Refused("the package is damaged, cut short, or of another release")
        files = release.unpack(data, self._secret)
        check_files(files, release.digests)
        self._expects = "verdict"
        return files

    def accept(self) -> None:
        """The model is on the disk, and has passed its self-test."""
        self._expect("verdict")
        self._change(models=(self._release, *self.state.models[:1]), floor=self._release.version)
        self._expects = None

    def reject(self) -> None:
        """It has failed its self-test, and so is not fetched again."""
        self._expect("verdict")
        self._change(floor=self._release.version + 1)
        self._expects = None

    def _suits(self, release: Release) -> bool:
        lot = hashlib.sha256(self.state.salt + release.version.to_bytes(4)).digest()
        return (
            not release.recalled
            and primary(release.language) == self._language
            and int.from_bytes(lot) % 100 < release.percent
            and not release.needs.unmet(self._profile)
        )

    def _change(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)

    def _expect(self, message: str) -> None:
        if self._expects != message:
            raise RuntimeError(f"the delivery expects {self._expects or 'nothing'}, not {message}")
