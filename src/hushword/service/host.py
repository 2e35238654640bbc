"""All of a host's tasks: it opens them, watches their keyholder, repeats them and cleans up."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from threading import Event, Lock, Thread

import sqlalchemy as sa

from hushword.attest.claims import Evidence
from hushword.attest.evidence import verify
from hushword.errors import Refused
from hushword.protocol.entries import Offer
from hushword.protocol.stage import Files
from hushword.protocol.task import Anchors, Task, check_files
from hushword.protocol.wire import Listing, Rejected
from hushword.protocol.work import Hello
from hushword.service.folder import Folder
from hushword.service.messages import Status
from hushword.service.recurrence import successor
from hushword.service.remote import Unreachable
from hushword.service.running import CANCELLED, Parts, Running, Trouble
from hushword.service.schema import tasks
from hushword.service.store import SqlStore, Terms, stop_recurring
from hushword.service.sweeping import sweep
from hushword.trust.anchors import demands_quorum, judge_enclave, judge_offer

_TICK = 1.0
_BETWEEN_SWEEPS = 0.005
_ADOPTING = "the task is being taken up"
_LOST = "the keyholder has lost the task's key, as it does when it restarts: open the task again"
_GONE = "the keyholder is not running, and a task's key ends with it: open the task again"

logger = logging.getLogger(__name__)


class Host:
    def __init__(self, parts: Parts, folder: Folder) -> None:
        self.parts, self.folder = parts, folder
        self._running: dict[str, Running] = {}
        """Replaced whole, so that it can be read without the lock."""
        self._adopting, self._describing, self._recurring = Lock(), Lock(), Lock()
        self._stopped = Event()
        self._threads = [
            Thread(target=self._repeat, args=[chore, seconds], name=chore.__name__, daemon=True)
            for chore, seconds in ((self.watch, _TICK), (self.tidy, _TICK), (self.recur, 60))
        ]

    def start(self) -> None:
        self._adopt()
        self.watch()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in filter(Thread.is_alive, self._threads):
            thread.join(_TICK)
        for running in self._running.values():
            running.stop()

    def anchors(self) -> Anchors:
        """This host's enclaves, as they describe themselves, and its log."""
        now, log = self.parts.clock(), self.parts.log
        claims = [verify(evidence, now) for _, evidence in self._enclaves()]
        products = {str(claim.details["product"]) for claim in claims if claim.kind == "snp"}
        intel = (claim.details for claim in claims if claim.kind in ("tdx", "sgx"))
        policy = {
            "snp": [{"product": product} for product in sorted(products)],
            "intel_evaluation": min((int(str(one["evaluation"])) for one in intel), default=0),
        }
        anchors = Anchors.model_validate(
            {
                "assurances": sorted({claim.assurance for claim in claims}),
                "roots": sorted({claim.root for claim in claims}),
                "measurements": sorted({claim.measurement for claim in claims}),
                "log_keys": [str(log.key)],
                "witnesses": log.witness_keys,
                "quorum": log.quorum,
                "policy": policy,
            }
        )
        with self._describing:
            self.folder.update_trust(anchors)
        return anchors

    def open(self, task: Task, inputs: Files, terms: Terms) -> str:
        if reason := self.parts.pause.reason:
            raise Refused(f"the host is paused: {reason}")
        return self._open(task, inputs, terms)

    def resume(self, key: str) -> str:
        """Lift the pause that a withheld task caused, and return the id under which it goes on.

        Its own key is gone for good: with free redraws, a faulty sampler would pass in the end. So
        it begins again under a new one, unless it was cancelled, or resumed before.
        """
        with self._recurring:
            store = self.store(key)
            if not self.parts.pause.lift(key) or store.ending == "cancelled":
                return key
            try:
                return self._open(*successor(store, self.parts.clock()))
            except Refused as refusal:
                raise Refused(
                    f"the pause is lifted, but the task must be opened anew: {refusal}"
                ) from None

    def _open(self, task: Task, inputs: Files, terms: Terms) -> str:
        """Refuses a task that could never be released here: devices would pay for nothing."""
        parts, anchors, now = self.parts, task.anchors, self.parts.clock()
        check_files(inputs, task.inputs)
        if not now < terms.closes < task.expires:
            raise Refused("a task must close after now, by the host's clock, and before it expires")
        if str(parts.log.key) not in anchors.log_keys:
            raise Refused(f"the task does not accept this host's log, {parts.log.key}")
        waited_for = {"witnesses": parts.log.witness_keys, "quorum": parts.log.quorum}
        if not demands_quorum(anchors.model_copy(update=waited_for), anchors):
            raise Refused("the task demands witnesses that this host does not wait for")
        for party, evidence in self._enclaves():
            judge_enclave(anchors, evidence, now, party)
        offer = Offer.decode(parts.keyholder.open(task.encode(), now))
        # An offer that fails this would fail every later audit of the log.
        judge_offer(anchors, offer, now)
        store = SqlStore(parts.database, parts.clock, terms)
        store.begin(offer, inputs)
        logger.info("Task %s is open", store.key[:16])
        self._adopt()
        return store.key

    def listing(self) -> Listing:
        listed = (running.listed() for running in self._running.values())
        return Listing(time=self.parts.clock(), tasks=tuple(filter(None, listed)))

    def public_file(self, digest: str) -> bytes:
        for running in self._running.values():
            stand = running.hosting.stand
            for name, hashed in stand.digests.items() if stand else ():
                if stand and hashed == digest:
                    return stand.files[name]
        raise Rejected("unknown", "no open round starts from such a file")

    def find(self, key: str) -> Running | None:
        """Without a query."""
        return self._running.get(key)

    def running(self, key: str) -> Running:
        if running := self.find(key):
            return running
        if self.store(key).ending:
            raise Rejected("ended", "the task has ended")
        raise Rejected("unavailable", _ADOPTING)

    def store(self, key: str) -> SqlStore:
        return SqlStore.load(self.parts.database, self.parts.clock, key)

    def status(self, key: str) -> Status:
        running, pause = self.find(key), self.parts.pause
        status = running.status() if running else self.store(key).status("stalled", _ADOPTING)
        if status.state == "failed" and key in pause.causes:
            return status.model_copy(update={"state": "paused", "reason": pause.reason})
        return status

    def statuses(self) -> list[Status]:
        return [self.status(key) for key in self._keys()]

    def cancel(self, key: str, only_recurrence: bool) -> None:
        with self._recurring:
            stop_recurring(self.parts.database, self.store(key).series)
        if only_recurrence:
            return
        if running := self.find(key):
            running.cancel()
        if key in self.parts.pause.causes:
            self.store(key).end("cancelled", CANCELLED)
            self._adopt()

    def count_states(self) -> Counter[str]:
        query = sa.select(tasks.c.ending, sa.func.count()).group_by(tasks.c.ending)
        causes = list(self.parts.pause.causes)
        with self.parts.database.reading() as connection:
            found = connection.execute(query.where(tasks.c.key.not_in(causes)))
            counts = Counter({ending: count for ending, count in found if ending})
        live = (one for one in self._running.values() if not one.store.ending)
        counts.update(one.state for one in live if one.key not in causes)
        counts.update(self.status(key).state for key in causes)
        return counts

    def watch(self) -> None:
        """Ask the keyholder which keys it still has."""
        watched = list(self._running.values())
        try:
            held = self.parts.keyholder.held()
            missing = Trouble("failed", Rejected("ended", _LOST))
        except Unreachable as error:
            held, missing = None, Trouble("stalled", error)
            if error.absent:
                missing = Trouble("failed", Rejected("unavailable", _GONE, 60))
        self.parts.metrics.keyholder_up.set(held is not None)
        for running in watched:
            running.report(None if held and running.key in held else missing)

    def tidy(self) -> None:
        self._adopt()
        while sweep(self.parts.database, self.parts.clock()):
            if self._stopped.wait(_BETWEEN_SWEEPS):
                return

    def recur(self) -> None:
        now, refusals = self.parts.clock(), []
        with self._recurring:
            # A week waits for the one before, whose words it takes as known.
            for key in self._keys(tasks.c.recurs <= now, tasks.c.ending.is_not(None)):
                try:
                    self.open(*successor(self.store(key), now))
                except Refused as refusal:
                    # One series, say of an enclave that is gone, must not hold up the others.
                    refusals.append(f"task {key[:16]}: {refusal}")
        if refusals:
            raise Refused("; ".join(refusals))

    def _enclaves(self) -> Iterator[tuple[str, Evidence]]:
        """The keyholder, and the workers that answer, of which there is at least one."""
        yield "keyholder", self.parts.keyholder.identity()
        hellos, workers = [], self.parts.workers.peers
        for worker in workers:
            try:
                hellos.append(worker.hello())
            except Unreachable:
                if worker is workers[-1] and not hellos:
                    raise
        for hello in hellos:
            yield "worker", Hello.decode(hello).evidence

    def _keys(self, *which: sa.ColumnElement[bool]) -> list[str]:
        query = sa.select(tasks.c.key).where(*which).order_by(tasks.c.opened, tasks.c.key)
        with self.parts.database.reading() as connection:
            return list(connection.scalars(query))

    def _adopt(self) -> None:
        """Run each task that has not ended, and let go of the others."""
        with self._adopting:
            keys = self._keys(tasks.c.ending.is_(None))
            self._running = {key: kept for key, kept in self._running.items() if key in keys}
            for key in keys:
                if key not in self._running and not self._stopped.is_set():
                    self._running = self._running | {key: Running(self.parts, key)}

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        last = ""
        while not self._stopped.wait(seconds):
            try:
                chore()
                last = ""
            except Exception as error:
                if str(error) != last:
                    unexpected = not isinstance(error, Refused)
                    logger.warning("Cannot %s: %s", chore.__name__, error, exc_info=unexpected)
                last = str(error)
