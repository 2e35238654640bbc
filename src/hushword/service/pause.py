"""A withheld release pauses the host's tasks, since they all draw from the same sampler.

The pause follows from the log, so no crash can lose it. Only its lifting is stored.
"""

import logging
from collections.abc import Callable
from threading import Lock

import sqlalchemy as sa

from hushword.protocol.entries import Entry, SignedReceipt
from hushword.protocol.wire import Rejected
from hushword.service.database import Database
from hushword.service.log import DurableLog
from hushword.service.schema import lifts

_RETRY_SECONDS = 3_600

logger = logging.getLogger(__name__)


class Pause:
    def __init__(self, database: Database, log: DurableLog, clock: Callable[[], int]) -> None:
        self._database, self._log, self._clock = database, log, clock
        self._lock, self._read = Lock(), 0
        self._withheld: dict[str, int] = {}
        with database.reading() as connection:
            self._lifted = set(connection.scalars(sa.select(lifts.c.key)))

    @property
    def causes(self) -> dict[str, int]:
        """The step of each task whose withheld release no operator has answered for."""
        with self._lock:
            for encoded in self._log.entries[self._read :]:
                # Parsing every entry would slow the start of a host with a long log.
                entry = Entry.decode(encoded).entry if b'"withheld"' in encoded else None
                if isinstance(entry, SignedReceipt) and entry.receipt.outcome == "withheld":
                    self._withheld[entry.receipt.key] = entry.receipt.step
                self._read += 1
            return {key: step for key, step in self._withheld.items() if key not in self._lifted}

    @property
    def reason(self) -> str | None:
        for key, step in self.causes.items():
            return (
                f"the enclave withheld step {step} of task {key[:16]}, whose noise probe was off. "
                f"Once the enclave is checked, `hushword task resume {key[:16]}` lifts the pause"
            )
        return None

    def check(self) -> None:
        """For devices, so that none spends budget on a sampler that is under suspicion."""
        if self.causes:
            raise Rejected("unavailable", "the host has paused its tasks", _RETRY_SECONDS)

    def lift(self, key: str) -> bool:
        """False if it was lifted before.

        It names the cause, so that it cannot lift one that the operator has not seen.
        """
        known = key in self.causes
        with self._lock:
            if key in self._lifted:
                return False
            if not known:
                raise Rejected("refused", "that task caused no pause: name the withheld one")
            with self._database.writing() as connection:
                connection.execute(lifts.insert(), {"key": key, "time": self._clock()})
            self._lifted.add(key)
        logger.warning("The operator lifted the pause that task %s caused", key[:16])
        return True
