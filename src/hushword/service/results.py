"""What the host hands out after a release: the audit bundle, and proofs for devices."""

import time
from collections.abc import Iterator
from functools import lru_cache
from threading import Lock

from hushword.protocol.bundle import Bundle, outputs_folder, prefixed
from hushword.protocol.entries import Entry, Receipt, SignedReceipt
from hushword.protocol.task import lasting
from hushword.protocol.upload import UploadProof
from hushword.protocol.wire import Rejected
from hushword.service.host import Host
from hushword.service.messages import ATTACHED, BUNDLE, LOST
from hushword.service.store import SqlStore
from hushword.tlog.merkle import Tree

_SECONDS_FOR_A_RELEASE = 10


def results(host: Host, key: str) -> Iterator[tuple[str, bytes]]:
    """The bundle of the whole log and a task's attachments, read one file at a time."""
    attachments = host.store(key).read_all("attachment")
    checkpoint, entries = host.parts.log.snapshot()
    receipts: dict[str, list[Receipt]] = {}
    for entry in (Entry.decode(encoded).entry for encoded in entries):
        if isinstance(entry, SignedReceipt):
            receipts.setdefault(entry.receipt.key, []).append(entry.receipt)
    stores = {key: _settled(host, key, len(own)) for key, own in receipts.items()}
    unopened = [key for key, own in receipts.items() if stores[key].released < len(own)]

    def files() -> Iterator[tuple[str, bytes]]:
        yield from prefixed(attachments, ATTACHED).items()
        yield from prefixed(Bundle(checkpoint, entries, {}, unopened).to_files(), BUNDLE).items()
        for key, store in stores.items():
            for receipt in receipts[key][: store.released]:
                outputs = store.read(lasting(receipt.outputs))
                yield from prefixed(outputs, f"{BUNDLE}outputs/{outputs_folder(key)}").items()

    return files()


def _settled(host: Host, key: str, receipts: int) -> SqlStore:
    """A receipt is logged a moment before its outputs are kept, and a bundle needs both."""
    deadline = time.monotonic() + _SECONDS_FOR_A_RELEASE
    while True:
        lost = host.status(key).state in LOST
        if (store := host.store(key)).released >= receipts or lost or store.ending:
            return store
        if time.monotonic() > deadline:
            raise Rejected("pending", f"task {key[:16]} is in the middle of a release", 5)
        time.sleep(0.05)


class Proofs:
    """That an upload was among those of a receipt. The trees of a few rounds are kept."""

    def __init__(self, host: Host) -> None:
        self._host, self._building = host, Lock()
        self._tree = lru_cache(maxsize=4)(self._build)

    def prove(self, key: str, round: int, leaf: bytes, seen: frozenset[int]) -> bytes:
        store = self._host.store(key)
        if (place := store.place_of(round, leaf)) is None:
            raise Rejected("unknown", "the round holds no such upload")
        step = [step.round for step in store.task.steps()].index(round)
        if step >= store.released:
            if store.ending:
                raise Rejected("ended", "the task ended before it released this round")
            raise Rejected("pending", "the round is not released yet", 600)
        with self._building:
            tree = self._tree(key, round)
        receipt = self._host.parts.log.prove(store.logged()[step + 1], seen)
        return UploadProof.of(tree, place, receipt).encode()

    def _build(self, key: str, round: int) -> Tree:
        return Tree.of_hashes(self._host.store(key).leaves(round))
