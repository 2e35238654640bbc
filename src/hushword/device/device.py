"""One person's device: it charges its own budget, and then seals."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

from hushword.crypto.stream import Stream
from hushword.device.round import Round
from hushword.errors import Refused
from hushword.privacy.accounting import renyi_curve
from hushword.privacy.events import Event
from hushword.privacy.ledger import Budget
from hushword.protocol.entries import Logged, Offer, Receipt, SignedReceipt
from hushword.protocol.summed import SummedStage
from hushword.protocol.upload import Ticket, UploadProof
from hushword.record import Digest, Record
from hushword.tlog.checkpoint import Checkpoint
from hushword.tlog.merkle import check_inclusion
from hushword.trust.anchors import judge_history, judge_logged
from hushword.trust.devices import AttestedEnvelope, Keystore
from hushword.trust.file import Trust
from hushword.workloads.base import NewcomerAware


class Charge(Record):
    """One task under one key. A new key is a new charge, even for the same task."""

    key: Digest
    events: tuple[Event, ...]
    rounds: tuple[int, ...] = ()
    """Those joined, in order."""
    upload: bytes = b""
    """The last one, until it is acknowledged. A retry sends it again: a second sealing would count
    the person twice."""


class DeviceState(Record):
    format: Literal[1] = 1
    charges: tuple[Charge, ...] = ()
    checkpoints: tuple[str, ...] = ()
    """The last one seen of each log. A later one must be proved to extend it."""

    @property
    def seen(self) -> tuple[int, ...]:
        """Their sizes, from which the host is to send those proofs."""
        return _sizes(self.checkpoints)

    @property
    def spent(self) -> tuple[Event, ...]:
        return tuple(event for paid in self.charges for event in paid.events)

    def epsilon(self, total: Budget) -> float:
        """What all charges come to, as that ceiling counts them."""
        return total.spent(renyi_curve(self.spent)) if self.spent else 0.0


@lru_cache(maxsize=4096)
def _sizes(checkpoints: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(Checkpoint.unverified(note).size for note in checkpoints)


class Device:
    def __init__(
        self,
        trust: Trust,
        state: DeviceState,
        save: Callable[[DeviceState], None],
        keystore: Keystore | None = None,
    ) -> None:
        """`save` returns only when the state is durable."""
        self._trust, self.state, self._save = trust, state, save
        self._keystore = keystore

    def upload(self, round: Round, messages: Sequence[str], now: int, random: Stream) -> bytes:
        """The sealed upload for a round. Until it is acknowledged, the same bytes every time."""
        charge = self._charge(round)
        if charge and charge.upload and charge.rounds[-1] == round.step.round:
            return charge.upload
        if isinstance(round.step.stage, SummedStage):
            raise Refused("this round is a secure sum, which takes an exchange with the host")
        upload = self.seal(round, self.contribute(round, messages, now, random), now, random)
        self.join(round, upload)
        return upload

    def contribute(self, round: Round, messages: Sequence[str], now: int, random: Stream) -> bytes:
        """What the workload makes of the text, if the device may join the round."""
        joined = self.admit(round, now)
        workload = round.workload
        make = workload.contribution
        if not joined and round.step.stage.rotation and isinstance(workload, NewcomerAware):
            make = workload.first_contribution
        with round.working:
            try:
                return make(messages, random)
            except Exception:
                # To stay away would tell the host, at no charge, that this text fails its task.
                return make((), random)

    def seal(self, round: Round, contribution: bytes, now: int, random: Stream) -> bytes:
        """Signed too, if the task demands that. It must not leave before `join`."""
        if self._keystore and isinstance(round.envelope, AttestedEnvelope):
            return round.envelope.seal_and_sign(contribution, self._keystore, now)
        return round.envelope.seal(contribution, random)

    def admit(self, round: Round, now: int) -> int:
        """Refuse a round that the device may not join; else, how many of its stage's it has."""
        if round.trust is not self._trust and round.trust != self._trust:
            raise ValueError("the round was checked under another trust than this device's")
        if now >= round.task.expires:
            raise Refused("the task has expired")
        if round.task.anchors.devices and not self._keystore:
            raise Refused("the task demands an attested key, and this device has none")
        round.follow(self.state.checkpoints)
        charge, step = self._charge(round), round.step
        if charge is None:
            if not self._trust.total.admits(self.state.spent + round.events):
                raise Refused("the task does not fit in what is left of this device's budget")
            return 0
        if charge.rounds[-1] >= step.round:
            raise Refused("this device has already joined this round, or a later one")
        if not (rotation := step.stage.rotation):
            return 0
        joined = self._joined(round)
        if len(joined) >= rotation.most or (joined and step.round - joined[-1] < rotation.gap):
            raise Refused("this device has joined as many of these rounds as the task allows")
        return len(joined)

    def join(self, round: Round, upload: bytes) -> None:
        """Make the charge for an admitted round durable, with its upload, before that can leave."""
        earlier = self._charge(round)
        rounds = (*(earlier.rounds if earlier else ()), round.step.round)
        charge = Charge(key=round.key, events=round.events, rounds=rounds, upload=upload)
        self._record(charge, round.follow(self.state.checkpoints))

    def next_round(self, round: Round) -> int:
        """The earliest that the device may join after this one, which it has joined."""
        step = round.step
        if not (rotation := step.stage.rotation):
            return step.round + 1
        next_stage = step.round - step.within + step.stage.steps
        done = len(self._joined(round)) >= rotation.most
        return next_stage if done else min(step.round + rotation.gap, next_stage)

    def acknowledged(self, round: Round) -> None:
        """The host has the upload, so the device need not keep it."""
        charge = self._charge(round)
        if charge and charge.rounds[-1] == round.step.round:
            self._record(charge.model_copy(update={"upload": b""}), self.state.checkpoints)

    def follow(self, logged: Logged) -> Offer | SignedReceipt:
        """The entry, if it is in a trusted log that extends the one this device has seen."""
        entry = judge_logged(self._trust.anchors, logged)
        checkpoints = judge_history(self._trust.anchors, logged, self.state.checkpoints)
        if checkpoints != self.state.checkpoints:
            self._set(DeviceState(charges=self.state.charges, checkpoints=checkpoints))
        return entry

    def check_upload(self, ticket: Ticket, proof_bytes: bytes) -> Receipt:
        """A logged receipt that names the ticket's upload among those that its step read."""
        proof = UploadProof.decode(proof_bytes)
        signed = self.follow(proof.receipt)
        if not isinstance(signed, SignedReceipt):
            raise Refused("the proof of the upload holds no receipt")
        signed.check_signature(ticket.keys)
        receipt = signed.receipt
        if not ticket.steps[0] <= receipt.step <= ticket.steps[1]:
            raise Refused("the receipt is of another round than the upload")
        leaf, root = bytes.fromhex(ticket.leaf), bytes.fromhex(receipt.uploads.root)
        try:
            check_inclusion(leaf, proof.index, receipt.uploads.count, proof.proof, root)
        except Refused:
            raise Refused("the upload is not among those that the receipt names") from None
        return receipt

    def _charge(self, round: Round) -> Charge | None:
        return next((paid for paid in self.state.charges if paid.key == round.key), None)

    def _joined(self, round: Round) -> list[int]:
        """The rounds of this one's rotating stage."""
        charge, first = self._charge(round), round.step.round - round.step.within
        return [earlier for earlier in (charge.rounds if charge else ()) if earlier >= first]

    def _record(self, charge: Charge, checkpoints: tuple[str, ...]) -> None:
        others = (paid for paid in self.state.charges if paid.key != charge.key)
        self._set(DeviceState(charges=(*others, charge), checkpoints=checkpoints))

    def _set(self, state: DeviceState) -> None:
        self._save(state)
        self.state = state
