"""The host's side of a round of secure sums: a mailbox that sorts devices into batches.

It lives in memory, and is not for sharing between threads. If it is lost, so are the batches under
way, and no others.
"""

from contextlib import suppress
from dataclasses import dataclass

from hushword.errors import Refused
from hushword.protocol.entries import Keys
from hushword.protocol.secure_sum import pack_total, terms_of
from hushword.protocol.task import Step
from hushword.protocol.upload import Envelope
from hushword.secagg.aggregator import Aggregator
from hushword.secagg.messages import Phase, sender


@dataclass(eq=False)
class _Batch:
    aggregator: Aggregator
    deadline: float = float("inf")


class Mailbox:
    def __init__(self, keys: Keys, step: Step, envelope: Envelope, patience: float) -> None:
        """A device that takes longer than `patience` seconds over a phase has dropped out."""
        self._terms = terms_of(step.stage, keys, step.round, envelope)
        self._envelope, self._patience = envelope, patience
        self.message_limit = self._terms.longest_message
        self._forming: _Batch | None = self._new_batch()
        self._running: list[_Batch] = []
        self._batches: dict[bytes, _Batch] = {}
        self._names: set[str] = set()
        self._finished: list[list[bytes]] = []

    @property
    def busy(self) -> bool:
        """Whether a batch is under way."""
        return bool(self._running)

    def post(self, message: bytes, now: float) -> None:
        """Take any message of a device. A repeat is ignored while its batch lasts."""
        identity = sender(message)
        batch = self._batches.get(identity)
        if batch is None and message.startswith(Phase.ADVERTISE.frame()):
            if (batch := self._forming) is None:
                raise Refused("the round takes no more devices")
        elif batch is None:
            raise Refused("that device is in no batch that is under way")
        batch.aggregator.receive(message)
        self._batches[identity] = batch
        if batch.aggregator.complete:
            self._advance(batch, now)
        elif batch is self._forming and len(batch.aggregator.identities) >= self._terms.fewest:
            batch.deadline = now + self._patience

    def fetch(self, identity: bytes) -> bytes | None:
        """A device's next request, or None while it must wait. A request holds no secret."""
        if (batch := self._batches.get(identity)) is None:
            raise Refused("that device is in no batch that is under way")
        return batch.aggregator.request(identity)

    def tick(self, now: float) -> None:
        """Go on without the devices whose time is up; start a batch that has stopped filling."""
        for batch in [*self._running, self._forming]:
            if batch and now >= batch.deadline:
                self._advance(batch, now)

    def close(self, now: float) -> None:
        """Take no more devices, and start the last batch if it has enough."""
        if self._forming and self._forming.aggregator.identities:
            self._advance(self._forming, now)
        self._forming = None

    def collect(self) -> list[list[bytes]]:
        """For each batch that has finished since the last call, its uploads and then its total."""
        finished, self._finished = self._finished, []
        return finished

    def _new_batch(self) -> _Batch:
        return _Batch(Aggregator(self._terms, self._admit))

    def _admit(self, upload: bytes) -> None:
        """An upload that the enclave would turn down must not get its vector into a sum."""
        if (name := self._envelope.admit(upload)) in self._names:
            raise Refused("the round has that upload, or another of its attested key")
        self._names.add(name)

    def _advance(self, batch: _Batch, now: float) -> None:
        aggregator, batch.deadline = batch.aggregator, now + self._patience
        if batch is self._forming:
            self._running.append(batch)
            self._forming = self._new_batch()
        with suppress(Refused):  # The batch has then ended without a total.
            aggregator.advance()
        if aggregator.phase == Phase.ENDED:
            self._running.remove(batch)
            for identity in aggregator.identities:
                del self._batches[identity]
        if total := aggregator.total:
            uploads = list(total.attachments.values())
            self._finished.append([*uploads, pack_total(uploads, total.vector)])
