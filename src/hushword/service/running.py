"""One task that has not ended: it takes uploads, and a thread of its own closes and releases."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from threading import Event, Lock, Thread

from hushword.errors import Refused
from hushword.host.hosting import ENDINGS, Hosting, Stand
from hushword.host.secure_sum import Mailbox
from hushword.progress import silent
from hushword.protocol.summed import SummedStage
from hushword.protocol.upload import Envelope
from hushword.protocol.wire import Listed, Rejected
from hushword.service.database import Database
from hushword.service.log import DurableLog
from hushword.service.messages import Ending, State, Status
from hushword.service.metrics import Metrics
from hushword.service.pause import Pause
from hushword.service.remote import RemoteKeyholder, Workers
from hushword.service.store import SqlStore
from hushword.service.sums import Sums
from hushword.trust.devices import envelope_for

PLACE_SECONDS = 120
"""For so long a place in a round is held for the device that took it."""

CANCELLED = "the operator cancelled it"

_CLOCK_SLACK = 60
_TICK, _FIRST_RETRY, _LAST_RETRY = 1.0, 0.25, 15.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    """What all tasks of a host share."""

    database: Database
    log: DurableLog
    keyholder: RemoteKeyholder
    workers: Workers
    clock: Callable[[], int]
    metrics: Metrics
    pause: Pause
    patience: int
    """The seconds that a device has for each phase of a secure sum."""


@dataclass(frozen=True)
class Trouble:
    """With the keyholder. Nothing is deleted for it before the expiry: the cause may be a wrong
    address, and then the task goes on once that is put right."""

    state: State
    answer: Rejected
    """For devices, so that none spends budget on a task that may never be released."""


class Running:
    def __init__(self, parts: Parts, key: str) -> None:
        self._parts, self.key = parts, key
        self._admitting, self._releasing, self._placing = Lock(), Lock(), Lock()
        self._wake, self._stopped = Event(), False
        self._places: deque[int] = deque()
        self._stall: str | None = None
        self._announcement = lru_cache(maxsize=64)(self._announce)
        self._trouble: Trouble | None = None
        self._sums: Sums | None = None
        self._load()
        self.task = self.hosting.chain.task
        self._steps = {step.round: step for step in self.hosting.chain.steps}
        self._thread = Thread(target=self._drive, name=f"task {key[:16]}", daemon=True)
        self._thread.start()

    @property
    def state(self) -> State:
        if self.store.ending:
            return self.store.ending
        if (stand := self.hosting.stand) is None:
            return "releasing"
        if self._trouble:
            return self._trouble.state
        if self._paused:
            return "paused"
        if self._stall:
            return "stalled"
        return "releasing" if self._due(stand) else "open"

    @property
    def _paused(self) -> bool:
        """The task that caused a pause goes on to its end."""
        causes = self._parts.pause.causes
        return bool(causes) and self.key not in causes

    def stop(self) -> None:
        """A step under way is abandoned as in a crash, unless it ends at once."""
        self._stopped = True
        self._wake.set()
        self._thread.join(_TICK)

    def wake(self) -> None:
        self._wake.set()

    def listed(self) -> Listed | None:
        stand = self.hosting.stand
        if stand is None or self.state not in ("open", "releasing", "stalled", "paused"):
            return None
        return Listed(
            key=self.key,
            language=self.task.language,
            workload=stand.step.stage.workload,
            via=stand.step.stage.route.via,
            round=stand.step.round,
            collecting=self.state == "open",
            files=stand.digests,
            expires=self.task.expires,
        )

    def status(self) -> Status:
        cause = self._parts.pause.reason or self._stall
        cause = str(self._trouble.answer) if self._trouble else cause
        return self.store.status(self.state, cause)

    def report(self, trouble: Trouble | None) -> None:
        """What the keyholder said of this task. At the expiry it rightly forgets the key."""
        if self._parts.clock() < self.task.expires - _CLOCK_SLACK:
            before, self._trouble = self._trouble, trouble
            if trouble and not (before and before.state == trouble.state):
                logger.warning("Task %s %s: %s", self.key[:16], trouble.state, trouble.answer)

    def envelope(self, round: int) -> Envelope:
        """Of the present round or of an earlier one, for which a retry may still come."""
        if not 0 <= round <= self.store.round:
            raise Rejected("closed", f"round {round} has not begun")
        if self._is_summed(round):
            raise Rejected("refused", f"round {round} takes uploads only through its secure sum")
        if (stand := self.hosting.stand) and stand.step.round == round:
            return stand.envelope
        return envelope_for(self.task, self.hosting.chain.keys, self._steps[round])

    def announce(self, round: int, seen: frozenset[int]) -> bytes:
        self.check_collecting(round)
        return self._announcement(seen, self.store.released, self._parts.log.published)

    def check_collecting(self, round: int) -> None:
        if self._trouble:
            raise self._trouble.answer.anew()
        self._check_alive()
        self._parts.pause.check()
        self.hosting.envelope(round)

    def take_place(self, round: int) -> None:
        """A device asks before it seals, so that it does not spend its turn on a full round."""
        self.check_collecting(round)
        now = self._parts.clock()
        if self._steps[round].stage.rotation:
            with self._placing:
                while self._places and self._places[0] <= now:
                    self._places.popleft()
                if len(self._places) >= self._room(round):
                    raise Rejected("full", f"all places in round {round} are taken")
                self._places.append(now + PLACE_SECONDS)

    def accept(self, round: int, uploads: Sequence[bytes]) -> list[bool | Rejected]:
        """Returns once the new ones are durable. See `Hosting.accept_all`."""
        if self._trouble and self._trouble.state == "failed":
            raise self._trouble.answer.anew()
        self.envelope(round)
        return self._keep(round, uploads)

    def sums(self, round: int) -> Sums:
        """A batch that is under way may finish although its round is due."""
        self.check_collecting(round)
        if not self._is_summed(round):
            raise Rejected("refused", f"round {round} has no secure sum")
        with self._placing:
            if self._sums is None or self._sums.round < round:
                step, parts, envelope = (
                    self._steps[round],
                    self._parts,
                    self.hosting.envelope(round),
                )
                mailbox = Mailbox(self.hosting.chain.keys, step, envelope, parts.patience)
                self._sums = Sums(round, mailbox, parts.clock)
            return self._sums

    def close(self, through: int) -> None:
        with self._admitting:
            self.store.request_close(through)
        self._wake.set()

    def cancel(self) -> None:
        if not self._releasing.acquire(timeout=5):
            raise Rejected("pending", "a step is being released: cancel when it is done", 5)
        try:
            self._end("cancelled", CANCELLED)
        finally:
            self._releasing.release()

    def _keep(self, round: int, uploads: Sequence[bytes]) -> list[bool | Rejected]:
        metrics = self._parts.metrics
        with self._admitting, metrics.commit_seconds.time():
            self._check_alive()
            # A batch's uploads are of no use without its total, which comes last.
            room = None if self._is_summed(round) else self._room(round)
            answers = self.hosting.accept_all(round, uploads, room)
            new, repeated = answers.count(True), answers.count(False)
            with self._placing:
                for _ in range(min(new, len(self._places))):
                    self._places.popleft()
            if new and self._room(round) <= 0:
                self._wake.set()
        metrics.count_uploads(new, repeated, len(answers) - new - repeated)
        return answers

    def _announce(self, seen: frozenset[int], released: int, published: int) -> bytes:
        """The last two arguments only tell the cache when an announcement is out of date."""
        return self.hosting.announce(seen)

    def _check_alive(self) -> None:
        if self.store.ending or self._parts.clock() >= self.task.expires:
            raise Rejected("ended", "the task has ended")

    def _is_summed(self, round: int) -> bool:
        return isinstance(self._steps[round].stage, SummedStage)

    def _room(self, round: int) -> int:
        rotation = self._steps[round].stage.rotation
        if rotation and self._is_summed(round) and self.store.round_uploads:
            return 0
        most = rotation.cohort if rotation else self.store.terms.most_uploads
        return most - self.store.round_uploads

    def _due(self, stand: Stand) -> bool:
        """The rounds that are left share the time that is left."""
        store, round = self.store, stand.step.round
        share = (store.terms.closes - store.began) / (len(self._steps) - round)
        return (
            round < store.closed
            or round <= store.close_through
            or self._room(round) <= 0
            or self._parts.clock() >= store.began + share
        )

    def _load(self) -> None:
        parts = self._parts
        parts.log.catch_up()
        with self._admitting:
            store = SqlStore.load(parts.database, parts.clock, self.key)
            hosting = Hosting(store.task, {}, parts.log, parts.keyholder, parts.clock, store)
            self.store, self.hosting = store, hosting

    def _drive(self) -> None:
        pause = 0.0
        while not self._stopped and not self.store.ending:
            self._wake.clear()
            released = self.store.released
            try:
                with self._releasing:
                    if pause:
                        # After a failure only the database knows what was done, as after a crash.
                        self._load()
                    self._advance()
                pause, self._stall = 0.0, None
            except Exception as error:
                longer = 2 * pause if self.store.released == released else 0
                pause = min(max(longer, _FIRST_RETRY), _LAST_RETRY)
                self._note(error)
            self._wake.wait(pause or _TICK)

    def _note(self, error: Exception) -> None:
        expected = isinstance(error, Refused)
        reason = str(error) if expected else f"the host met an error ({type(error).__name__})"
        if reason != self._stall and not self._stopped:
            logger.warning("Task %s is stalled: %s", self.key[:16], reason, exc_info=not expected)
        self._stall = reason
        self._parts.metrics.retries.inc()

    def _advance(self) -> None:
        """Do all that is due."""
        hosting = self.hosting
        while not self._stopped and not self.store.ending:
            if (stand := hosting.stand) is None:
                fault = ENDINGS.get(hosting.chain.state)
                step = len(hosting.chain.receipts) - 1
                self._end("failed" if fault else "done", fault and fault.format(step))
            elif self._parts.clock() >= self.task.expires:
                if self._trouble and self._trouble.state == "failed":
                    self._end("failed", str(self._trouble.answer))
                else:
                    self._end("expired", "it expired before its last release")
            elif self._trouble or self._paused:
                return
            elif self._settle_sums(stand) and self._due(stand):
                self._release(stand.step.round)
            else:
                # Without its witnesses a round cannot be announced, and the status should say so.
                self._announcement(frozenset(), self.store.released, self._parts.log.published)
                return

    def _settle_sums(self, stand: Stand) -> bool:
        """Keep the batches that have finished. False while the round must wait for one."""
        round = stand.step.round
        if not self._is_summed(round) or round < self.store.closed:
            return True
        sums, keep = self.sums(round), partial(self._keep, round)
        sums.flush(keep)
        if not self._due(stand):
            return False
        sums.close()
        return sums.flush(keep)

    def _release(self, round: int) -> None:
        with self._admitting:
            self.hosting.close_round()
        with self._placing:
            self._places.clear()
        count, parts = self.store.round_uploads, self._parts
        with parts.workers.lease() as worker, parts.metrics.release_seconds.time():
            self._stall = None
            if self._paused:
                return  # It began while this task waited for the worker.
            try:
                self.hosting.release_round(worker, silent)
            except Refused:
                if self.hosting.stand:
                    raise
                return  # The enclave ended the task, and its receipt says why.
        logger.info("Task %s released round %d, of %d uploads", self.key[:16], round, count)

    def _end(self, ending: Ending, reason: str | None) -> None:
        with self._admitting:
            if not self.store.ending:
                self.store.end(ending, reason)
                logger.info("Task %s ended: %s", self.key[:16], reason or ending)
