"""The host's log, kept in its database."""

import errno
import time
from collections.abc import Iterable, Sequence
from threading import RLock

import sqlalchemy as sa

from hushword.crypto.sign import Signer
from hushword.device.storage import Storage
from hushword.errors import InputError
from hushword.formats.checkpoints import read_checkpoint
from hushword.host.log import Log, Unwitnessed
from hushword.protocol.entries import Entry, Logged, Offer, SignedReceipt
from hushword.protocol.wire import Code, Rejected
from hushword.service.database import Database
from hushword.service.schema import log
from hushword.tlog.checkpoint import Checkpoint, Forked
from hushword.tlog.witness import WitnessPeer

_SECONDS_BETWEEN_ASKS = 1
_SIGNED = "checkpoint"


class DurableLog(Log):
    """An entry is in the database before it is in the tree. Any thread may call it."""

    def __init__(
        self,
        database: Database,
        folder: Storage,
        origin: str,
        signer: Signer,
        witnesses: Sequence[WitnessPeer],
        quorum: int | None,
    ) -> None:
        self._database, self._folder, self._lock = database, folder, RLock()
        self._refusal, self._ask_again = "", 0.0
        super().__init__(origin, signer, self._stored(0), witnesses, quorum)
        self._places = {entry: place for place, entry in enumerate(self.entries)}
        self._check_not_rolled_back()

    @property
    def published(self) -> int:
        """The size of the newest checkpoint that anyone was shown."""
        return self._published[0]

    def catch_up(self) -> None:
        """Take in what a commit stored although it was reported to have failed."""
        with self._lock:
            for stored in self._stored(len(self.entries)):
                self._remember(Entry.decode(stored).entry)

    def append(self, entry: Offer | SignedReceipt) -> int:
        """An entry that is there already keeps its place: a repeat would fail every audit."""
        encoded = Entry(entry=entry).encode()
        key = entry.keys.digest() if isinstance(entry, Offer) else entry.receipt.key
        with self._lock:
            self.catch_up()
            if encoded not in self._places:
                row = {"position": len(self.entries), "key": key, "entry": encoded}
                with self._database.writing() as connection:
                    connection.execute(log.insert(), row)
                self._remember(entry)
            return self._places[encoded]

    def checkpoint(self) -> str:
        """Calls that queued up behind witnesses who are away share one refusal."""
        with self._lock:
            if time.monotonic() < self._ask_again:
                raise Unwitnessed(self._refusal)
            try:
                return super().checkpoint()
            except Unwitnessed as refusal:
                self._refusal = str(refusal)
                self._ask_again = time.monotonic() + _SECONDS_BETWEEN_ASKS
                raise

    def snapshot(self) -> tuple[str, list[bytes]]:
        """A checkpoint, and its entries."""
        with self._lock:
            return self.checkpoint(), list(self.entries)

    def prove(self, index: int, seen: Iterable[int] = ()) -> Logged:
        with self._lock:
            return super().prove(index, seen)

    def announce(self, offer: int, receipt: int | None, seen: Iterable[int] = ()) -> bytes:
        with self._lock:
            return super().announce(offer, receipt, seen)

    def tile(self, path: str) -> bytes | None:
        with self._lock:
            return super().tile(path)

    def _sign(self) -> str:
        """Kept apart from the database before anyone sees it, so that an old backup is noticed."""
        note = super()._sign()
        try:
            self._folder.write(_SIGNED, note.encode())
        except OSError as error:
            code: Code = "no_space" if error.errno == errno.ENOSPC else "unavailable"
            raise Rejected(
                code, f"the host cannot keep a checkpoint: {error.strerror}", 5
            ) from None
        return note

    def _check_not_rolled_back(self) -> None:
        if (note := self._folder.read(_SIGNED)) is None:
            return
        head = self._head()
        signed = Checkpoint.unverified(read_checkpoint(note, f"the data folder's `{_SIGNED}`"))
        try:
            head.check_extends(signed, self._tree.prove_consistency(min(signed.size, head.size)))
        except Forked as refusal:
            raise InputError(
                f"the database is behind the data folder's `{_SIGNED}` ({refusal}). To go on would "
                "fork that log: restore a newer backup, or use a new --data folder"
            ) from None

    def _remember(self, entry: Offer | SignedReceipt) -> None:
        place = super().append(entry)
        self._places[self.entries[place]] = place

    def _stored(self, start: int) -> list[bytes]:
        query = sa.select(log.c.entry).where(log.c.position >= start).order_by(log.c.position)
        with self._database.reading() as connection:
            return list(connection.scalars(query))
