"""The host's append-only log, and its dealings with witnesses."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus

from hushword.crypto.sign import Signer
from hushword.errors import InputError, Refused
from hushword.protocol.announcement import Announcement
from hushword.protocol.entries import Consistency, Entry, Logged, Offer, SignedReceipt, leaf_of
from hushword.tlog.checkpoint import Checkpoint
from hushword.tlog.merkle import Tree
from hushword.tlog.note import Cosignature, NoteKey, cosignatures
from hushword.tlog.tiles import read_tile
from hushword.tlog.witness import Reply, Request, WitnessPeer

_REASONS: dict[int, str] = {
    HTTPStatus.NOT_FOUND: "it does not follow this log",
    HTTPStatus.FORBIDDEN: "it knows this log by another key",
    HTTPStatus.CONFLICT: "it has seen this log with other entries",
    HTTPStatus.UNPROCESSABLE_ENTITY: "it has seen this log with other entries",
}


class Unwitnessed(Refused):
    """Too few witnesses cosigned. Nothing is lost, and the call can be made again."""


class Log:
    """An entry must be durable before the next checkpoint: to sign and then forget is to fork."""

    def __init__(
        self,
        origin: str,
        signer: Signer,
        entries: Iterable[bytes] = (),
        witnesses: Sequence[WitnessPeer] = (),
        quorum: int | None = None,
    ) -> None:
        """The quorum is by default the least majority of the witnesses."""
        self.key = NoteKey(origin, signer.public)
        self.entries = list(entries)
        self.witness_keys = tuple(str(witness.key) for witness in witnesses)
        majority = len(witnesses) // 2 + 1 if witnesses else 0
        self.quorum = majority if quorum is None else quorum
        if len({witness.key.public for witness in witnesses}) < len(witnesses):
            raise InputError("a witness is named twice")
        if not majority <= self.quorum <= len(witnesses):
            raise InputError(f"the quorum must be from {majority} to {len(witnesses)}")
        self._signer, self._witnesses = signer, tuple(witnesses)
        self._leaves = list(map(leaf_of, self.entries))
        self._tree = Tree(self._leaves)
        self._published: tuple[int, str] = (-1, "")
        self._cosigned_sizes: dict[NoteKey, int] = {}

    def append(self, entry: Offer | SignedReceipt) -> int:
        self.entries.append(Entry(entry=entry).encode())
        self._leaves.append(leaf_of(self.entries[-1]))
        self._tree.append(self._leaves[-1])
        return len(self.entries) - 1

    def checkpoint(self) -> str:
        """Of all entries so far, with a quorum's cosignatures."""
        size = len(self._tree)
        if self._published[0] < size:
            note = self._sign()
            self._published = size, note + self._gather(note, size)
        return self._published[1]

    def prove(self, index: int, seen: Iterable[int] = ()) -> Logged:
        """That an entry is in the log, and that the log extends itself at the sizes `seen`."""
        return self._prove(index, seen, *self._covering(index))

    def announce(self, offer: int, receipt: int | None, seen: Iterable[int] = ()) -> bytes:
        """The announcement of a task, by the places of its offer and its last receipt."""
        head = self._covering(receipt or offer)
        return Announcement(
            offer=self._prove(offer, seen, *head),
            receipt=None if receipt is None else self._prove(receipt, (), *head),
        ).encode()

    def tile(self, path: str) -> bytes | None:
        return read_tile(path, self._tree, self._leaves)

    def _head(self) -> Checkpoint:
        return Checkpoint(self.key.name, len(self._tree), self._tree.root())

    def _sign(self) -> str:
        return self._head().sign(self._signer)

    def _covering(self, index: int) -> tuple[int, str]:
        """What is already cosigned can be proved while the witnesses are away."""
        if index >= self._published[0]:
            self.checkpoint()
        return self._published

    def _prove(self, index: int, seen: Iterable[int], size: int, note: str) -> Logged:
        return Logged(
            entry=Entry.decode(self.entries[index]).entry,
            index=index,
            proof=tuple(self._tree.prove_inclusion(index, size)),
            checkpoint=note,
            consistency=tuple(
                Consistency(size=old, proof=tuple(self._tree.prove_consistency(old, size)))
                for old in sorted(set(seen))
                if 0 < old < size
            ),
        )

    def _gather(self, note: str, size: int) -> str:
        """Signature lines. All witnesses are asked at once, so that waits do not add up."""
        if not self._witnesses:
            return ""
        with ThreadPoolExecutor(len(self._witnesses)) as pool:
            answers = list(pool.map(partial(self._ask, note, size), self._witnesses))
        lines = [str(answer) for answer in answers if isinstance(answer, Cosignature)]
        if len(lines) < self.quorum:
            reasons = "; ".join(answer for answer in answers if isinstance(answer, str))
            raise Unwitnessed(f"{len(lines)} of the {self.quorum} needed cosigned: {reasons}")
        return "".join(lines)

    def _ask(self, note: str, size: int, witness: WitnessPeer) -> Cosignature | str:
        """The witness's cosignature, or why there is none."""

        def submit(old: int) -> Reply:
            proof = self._tree.prove_consistency(old, size)
            return witness.add_checkpoint(Request(old, proof, note).encode())

        key = witness.key
        try:
            reply = submit(self._cosigned_sizes.get(key, 0))
            if reply.status == HTTPStatus.CONFLICT and re.fullmatch("[0-9]{1,19}\n", reply.body):
                if int(reply.body) > size:
                    raise Refused(f"it has seen this log with {int(reply.body)} entries")
                reply = submit(int(reply.body))
            if reply.status != HTTPStatus.OK:
                raise Refused(_REASONS.get(reply.status, f"it answered with status {reply.status}"))
            if not (found := cosignatures(note + reply.body, [key])):
                raise Refused("it answered with another key")
        except Refused as refusal:
            return f"{key.name}: {refusal}"
        self._cosigned_sizes[key] = size
        return found[0]
