"""The host's watch on privacy. It reads the log, released outputs, evidence and its own answers."""

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock, Thread
from typing import Protocol, runtime_checkable

import numpy as np

from hushword.attest.claims import Evidence
from hushword.errors import Refused
from hushword.host.peers import WorkerPeer
from hushword.privacy.accounting import renyi_curve
from hushword.privacy.events import unamplified
from hushword.privacy.ledger import Budget
from hushword.privacy.wording import rounded_up
from hushword.protocol.entries import Entry, Offer, Receipt
from hushword.protocol.probe import probe_name
from hushword.protocol.regions import REGIONS
from hushword.protocol.task import Anchors, Task
from hushword.protocol.work import Hello
from hushword.service.host import Host
from hushword.service.messages import Status
from hushword.service.readings import RESULTS, Enclave, RegionShare, Release, Results
from hushword.trust.file import Trust

MOST_TASKS, MOST_RELEASES = 30, 100
"""The newest that are shown. The budget and the pause cover the whole log."""
_ENCLAVE_SECONDS = 30
"""Anyone may ask for the page, and evidence is slow to make."""
_WAIT_SECONDS = 3
"""An enclave that hangs must not hold up the metrics, which then show its last answer."""


@runtime_checkable
class _Team(Protocol):
    """One peer that stands for several workers."""

    def hellos(self) -> list[bytes]: ...


@dataclass(frozen=True)
class TaskHealth:
    status: Status
    released: int
    """Steps, without one that failed or was withheld."""
    results: Results


@dataclass(frozen=True)
class Health:
    time: int
    pause: str | None
    tasks: list[TaskHealth]
    """Newest first."""
    releases: list[Release]
    enclaves: list[Enclave]
    refusals: dict[str, int]
    spent: list[tuple[float, float]]
    """After each task, the ε of a device that joined them all: as stated, and unamplified."""
    budget: Budget
    regions: list[RegionShare]

    @property
    def alerts(self) -> dict[str, list[str]]:
        """For each check, what is wrong."""
        over = bool(self.spent) and self.spent[-1][0] > self.budget.epsilon
        return {
            "noise": [
                *([f"All tasks are paused: {self.pause}."] if self.pause else []),
                *(
                    f"Step {one.step} of task {one.key[:16]} was released, yet its probe fails."
                    for one in self.releases
                    if one.outcome == "released" and not one.sound
                ),
            ],
            "enclaves": [
                f"{one.party.capitalize()}: {one.fault}." for one in self.enclaves if one.fault
            ],
            "budget": [
                f"All tasks together cost more than the ceiling of ε = "
                f"{rounded_up(self.budget.epsilon)}, so the longest-serving devices refuse them."
            ]
            * over,
            "regions": [
                f"Region {one.region} has {one.share:.1%} of the devices, and "
                f"{one.expected:.1%} were expected."
                for one in self.regions
                if one.off
            ],
        }


@dataclass
class _Seen:
    """The log so far."""

    entries: int = 0
    tasks: dict[str, Task] = field(default_factory=dict)
    receipts: deque[Receipt] = field(default_factory=lambda: deque(maxlen=MOST_RELEASES))
    curves: list[np.ndarray] = field(default_factory=list)
    """Each task's Rényi curves: as stated, and unamplified."""
    released: Counter[str] = field(default_factory=Counter)
    regional: list[str] = field(default_factory=list)

    def add(self, encoded: bytes) -> None:
        entry = Entry.decode(encoded).entry
        if isinstance(entry, Offer):
            events = entry.task.events()
            self.curves.append(np.array([renyi_curve(events), renyi_curve(unamplified(events))]))
            self.tasks[entry.keys.digest()] = entry.task
        else:
            self.receipts.append(receipt := entry.receipt)
            self.released[receipt.key] += receipt.outcome == "released"
            if REGIONS in receipt.outputs:
                self.regional.append(receipt.key)
        self.entries += 1


class Watch:
    def __init__(self, host: Host) -> None:
        self._host, self._lock, self._seen = host, Lock(), _Seen()
        self._releases: dict[tuple[str, int], Release] = {}
        self._results = lru_cache(2 * MOST_TASKS)(self._read_results)
        self._enclaves = [Enclave("enclaves", fault="no answer yet")]
        self._asking: Thread | None = None
        self._asked: tuple[set[Anchors], int] | None = None

    def health(self) -> Health:
        host, seen, parts = self._host, self._seen, self._host.parts
        now = parts.clock()
        with self._lock:
            for encoded in parts.log.entries[seen.entries :]:
                seen.add(encoded)
            keys = [*reversed(seen.tasks)]
            shown = [key for at, key in enumerate(keys) if at < MOST_TASKS or host.find(key)]
            tasks = [self._task(key) for key in shown]
            trust = host.folder.trust()
            budget = trust.total if trust else Trust.model_fields["total"].default
            # What the tasks that may yet run allow, or else what the next would.
            allowed = [seen.tasks[key].anchors for key in keys if host.find(key)]
            allowed = allowed or [seen.tasks[key].anchors for key in keys[:1]]
            allowed = allowed or ([trust.anchors] if trust else [])
            counted = (self._task(key).results.regions for key in reversed(seen.regional))
            return Health(
                time=now,
                pause=parts.pause.reason,
                tasks=tasks,
                releases=self._newest_releases(),
                enclaves=self._recent_enclaves(set(allowed), now),
                refusals=parts.metrics.refusals_by_cause(),
                spent=self._spent(budget),
                budget=budget,
                regions=next(filter(None, counted), []),
            )

    def _task(self, key: str) -> TaskHealth:
        status = self._host.status(key)
        results = self._results(key, status.released)
        return TaskHealth(status, self._seen.released[key], results)

    def _read_results(self, key: str, released: int) -> Results:
        """`released` only tells the cache when they are out of date."""
        return Results.of(self._seen.tasks[key], self._host.store(key).read(RESULTS))

    def _newest_releases(self) -> list[Release]:
        known, self._releases = self._releases, {}
        for receipt in self._seen.receipts:
            place, name = (receipt.key, receipt.step), probe_name(receipt.step)
            if place not in known:
                probes = self._host.store(receipt.key).read([name]).get(name, b"")
                if receipt.probes and not probes:
                    continue  # A receipt is logged a moment before its outputs are kept.
                known[place] = Release.of(receipt, probes)
            self._releases[place] = known[place]
        return list(self._releases.values())

    def _spent(self, budget: Budget) -> list[tuple[float, float]]:
        """As a device's own ledger counts. It pays when it uploads, released or not."""
        sums = np.cumsum(self._seen.curves, axis=0)
        return [(budget.spent(stated), budget.spent(plain)) for stated, plain in sums]

    def _recent_enclaves(self, allowed: set[Anchors], now: int) -> list[Enclave]:
        question = allowed, now // _ENCLAVE_SECONDS
        if question != self._asked and not (self._asking and self._asking.is_alive()):
            self._asked = question
            self._asking = Thread(target=self._ask_enclaves, args=[allowed], daemon=True)
            self._asking.start()
            self._asking.join(_WAIT_SECONDS)
        return self._enclaves

    def _ask_enclaves(self, allowed: set[Anchors]) -> None:
        parts = self._host.parts
        enclaves: list[Enclave] = []

        def party() -> str:
            return f"worker {len(enclaves)}" if enclaves else "keyholder"

        for peer in [None, *parts.workers.peers]:
            try:
                for evidence in _evidence(peer) if peer else [parts.keyholder.identity()]:
                    enclaves.append(Enclave.of(party(), evidence, allowed, parts.clock()))
            except Refused as refusal:
                enclaves.append(Enclave(party(), fault=str(refusal)))
        self._enclaves = enclaves


def _evidence(peer: WorkerPeer) -> list[Evidence]:
    hellos = peer.hellos() if isinstance(peer, _Team) else [peer.hello()]
    return [Hello.decode(hello).evidence for hello in hellos]
