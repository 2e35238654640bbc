"""The audit's checklist. Each check reads what the ones before it established."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from hushword.attest.claims import Assurance
from hushword.audit.summary import AsOf, TaskSummary, counted, models_of
from hushword.audit.verdict import Check, Verdict
from hushword.errors import Refused
from hushword.privacy import accounting
from hushword.privacy.events import Event, unamplified
from hushword.protocol.bundle import Bundle, outputs_folder
from hushword.protocol.entries import Chain, Entry, Offer, SignedReceipt, leaf_of
from hushword.protocol.probe import check_probes, probe_name
from hushword.protocol.stage import Files
from hushword.protocol.task import check_files
from hushword.tlog.merkle import Tree
from hushword.trust.anchors import demands_quorum, judge_log_signature, judge_offer, judge_witnesses
from hushword.trust.file import Trust


class _Idle(str):
    """The finding of a check that had nothing to examine."""


class Audit:
    def __init__(
        self,
        files: Files,
        trust: Trust,
        copies: Files,
        seen: Sequence[str] = (),
        allow_unopened: bool = False,
    ) -> None:
        """`files` are the bundle's; `copies` are published ones, under their released names.

        `seen` are checkpoints from an earlier audit or from elsewhere, which the log must extend.
        `allow_unopened` takes the host's word that the releases which it lists were never opened.
        """
        self._allow_unopened = allow_unopened
        self._files, self._trust, self._copies, self._seen = files, trust, copies, seen
        self.chains: dict[str, Chain] = {}
        self.to_remember: str | None = None
        """The checkpoint, once it is shown to extend `seen`. It binds the log even if a later
        check fails: the host must not be able to try again without the entry at fault."""

    def run(self) -> Verdict:
        checklist: dict[str, Callable[[], str]] = {
            "layout": self._layout,
            "checkpoint": self._checkpoint,
            "witnesses": self._witnesses,
            "log": self._log,
            "history": self._history,
            "evidence": self._evidence,
            "receipts": self._receipts,
            "privacy": self._privacy,
            "outputs": self._outputs,
            "noise": self._noise,
            "copies": self._published_copies,
        }
        checks: list[Check] = []
        for number, (name, check) in enumerate(checklist.items(), 1):
            if checks and not checks[-1].ok:
                checks.append(Check(number, name, None, "not reached"))
                continue
            try:
                finding = check()
                checks.append(Check(number, name, True, str(finding), isinstance(finding, _Idle)))
            except Refused as refusal:
                # It may quote a name from the bundle, which must not be able to draw on a terminal.
                detail = "".join(char if char.isprintable() else "?" for char in str(refusal))
                checks.append(Check(number, name, False, detail))
        return self._passed(checks) if checks[-1].ok else Verdict(False, checks=checks)

    def _layout(self) -> str:
        self.bundle = Bundle.from_files(self._files)
        return "the bundle has its format's files and no others"

    def _checkpoint(self) -> str:
        self._head = judge_log_signature(self._trust.anchors, self.bundle.checkpoint)
        return f"a trusted log signed checkpoint {self._head.size}"

    def _witnesses(self) -> str:
        anchors = self._trust.anchors
        self._cosigned = judge_witnesses(anchors, self.bundle.checkpoint)
        if not anchors.quorum:
            return _Idle("the trust file asks for none")
        return f"{len(self._cosigned)} of {len(anchors.witnesses)} cosigned; {anchors.quorum} must"

    def _log(self) -> str:
        self._tree = tree = Tree(map(leaf_of, self.bundle.entries))
        if len(tree) != self._head.size:
            raise Refused(f"the log has {len(tree)} entries, its checkpoint {self._head.size}")
        if tree.root() != self._head.root:
            raise Refused("an entry was changed or moved: the root is not the checkpoint's")
        self._entries = [Entry.decode(entry).entry for entry in self.bundle.entries]
        return "the entries hash to the checkpoint's root"

    def _history(self) -> str:
        sizes = []
        for note in self._seen:
            earlier = judge_log_signature(self._trust.anchors, note)
            if earlier.origin == self._head.origin and earlier.size > self._head.size:
                raise Refused(
                    f"the log went back, or this bundle is out of date: it has {self._head.size} "
                    f"entries, and the log was seen with {earlier.size}"
                )
            proof = self._tree.prove_consistency(min(earlier.size, self._head.size))
            self._head.check_extends(earlier, proof)
            sizes.append(str(earlier.size))
        self.to_remember = self.bundle.checkpoint
        if not sizes:
            return _Idle("no earlier checkpoint was given to compare")
        return f"the log extends what was seen before, at checkpoint {', '.join(sizes)}"

    def _evidence(self) -> str:
        self._offers = [entry for entry in self._entries if isinstance(entry, Offer)]
        if not self._offers:
            raise Refused("the log holds no task")
        self._claims = []
        for offer in self._offers:
            with _naming(offer):
                self._claims.append(judge_offer(self._trust.anchors, offer, offer.time))
        self._roots = [
            _weakest([claims.assurance, *offer.task.anchors.assurances])
            for offer, claims in zip(self._offers, self._claims, strict=True)
        ]
        return f"each task's keys come from trusted code on a {_weakest(self._roots)} root"

    def _receipts(self) -> str:
        for entry in self._entries:
            if isinstance(entry, SignedReceipt):
                if entry.receipt.key not in self.chains:
                    raise Refused("a receipt stands before its task, or without one")
                self.chains[entry.receipt.key].append(entry)
                continue
            chain = Chain(entry.task, entry.keys)
            if self.chains.setdefault(chain.key, chain) is not chain:
                raise Refused("a task's offer is repeated")
        states = Counter(chain.state for chain in self.chains.values())
        tasks = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
        count = len(self._entries) - len(self.chains)
        return f"{count} signed, in unbroken chains, one for each step (tasks: {tasks})"

    def _privacy(self) -> str:
        self._charged, self._unamplified = _Spending(), _Spending()
        for offer in self._offers:
            with _naming(offer):
                events = self._trust.charge_for(offer.task)
            self._charged.add(events, offer.task.guarantee.delta)
            self._unamplified.add(unamplified(events), offer.task.guarantee.delta)
        if not self._trust.total.admits(tuple(self._charged.events)):
            raise Refused("the tasks together cost more than the trust file's total")
        return "ε, recomputed from each task, is as stated and under the trust file's ceilings"

    def _outputs(self) -> str:
        self._expected = {key: dict(chain.outputs) for key, chain in self.chains.items()}
        self._unopened = set()
        for key in self.bundle.unopened:
            if key not in self.chains or not self.chains[key].receipts:
                raise Refused(f"task {key[:16]} is listed as unopened, and has no receipt")
            if not self._allow_unopened:
                raise Refused(
                    f"the last release of task {key[:16]} is missing. The host says that it was "
                    "never opened, and --allow-unopened takes its word"
                )
            last = self.chains[key].receipts[-1]
            self._unopened.add((key, last.step))
            for name in last.outputs:
                self._expected[key].pop(name, None)
        expected = {
            outputs_folder(key) + name: digest
            for key, outputs in self._expected.items()
            for name, digest in outputs.items()
        }
        check_files(self.bundle.outputs, expected)
        return f"the {counted(len(expected), 'file')} that the receipts name, and no others"

    def _noise(self) -> str:
        count = 0
        for key, chain in self.chains.items():
            for step, receipt in zip(chain.steps, chain.receipts, strict=False):
                if receipt.outcome == "released" and (key, receipt.step) not in self._unopened:
                    probe = self.bundle.outputs.get(outputs_folder(key) + probe_name(receipt.step))
                    check_probes(receipt.step, step.probed, receipt.probes, probe)
                    count += len(receipt.probes)
        if not count:
            return _Idle("no release carries a probe of the enclave's noise")
        return f"{counted(count, 'probe')}, each of the size that its task declares"

    def _published_copies(self) -> str:
        found, beside = [], dict(self._copies)
        # A model gathers the corrections of several tasks.
        learned = set(beside.pop("model/corrections.tsv", b"").splitlines())
        for _, released in self._releases("corrections.tsv"):
            learned -= set(released["corrections.tsv"].splitlines())
        if learned:
            raise Refused("model/corrections.tsv has a line that was not released")
        for name in sorted({file.split("/")[0] for file in beside}):
            copies = {file: data for file, data in beside.items() if _is_in(file, name)}
            keys = (key for key, released in self._releases(name) if _are_copies(copies, released))
            if not (key := next(keys, None)):
                raise Refused(f"{name} beside the bundle is not one that was released")
            found.append(f"{name} (task {key[:16]})")
        if not found:
            return _Idle("nothing lies beside the bundle to compare")
        return f"beside the bundle and as released: {', '.join(found)}"

    def released(self, name: str) -> dict[str, bytes]:
        """The file or folder `name` as the last task that released one left it."""
        return next((released for _, released in self._releases(name)), {})

    def _releases(self, name: str) -> Iterator[tuple[str, dict[str, bytes]]]:
        """Each task's key id and its file or folder `name`, the last task first."""
        for key, outputs in reversed(self._expected.items()):
            if files := [file for file in outputs if _is_in(file, name)]:
                yield key, {file: self.bundle.outputs[outputs_folder(key) + file] for file in files}

    def _passed(self, checks: list[Check]) -> Verdict:
        judged = zip(self._offers, self._claims, self._roots, self.chains.values(), strict=True)
        tasks = [
            TaskSummary.of(
                offer, claims, root, chain, self._trust.accepts_amplification(offer.task)
            )
            for offer, claims, root, chain in judged
        ]
        delta = math.fsum(task.delta for task in tasks)
        return Verdict(
            ok=True,
            root=_weakest(self._roots),
            epsilon=self._charged.epsilon(delta),
            delta=delta,
            epsilon_unamplified=self._unamplified.epsilon(delta),
            checks=checks,
            checkpoint=AsOf.of(self._head, self._cosigned),
            tasks=tasks,
            models=[model for task in tasks for model in models_of(task)],
            caveats=list(self._caveats()),
        )

    def _caveats(self) -> Iterator[str]:
        anchors = self._trust.anchors
        if not anchors.quorum:
            yield "No witness vouches for this log, so its host could show others a different one."
        if others := {key.partition("+")[0] for key in anchors.log_keys} - {self._head.origin}:
            yield f"Other trusted logs are not audited here: {', '.join(sorted(others))}."
        for key, chain in self.chains.items():
            task = f"Task {key[:16]}"
            if not demands_quorum(chain.task.anchors, anchors):
                yield (
                    f"{task} did not demand this quorum of witnesses, so it could have releases "
                    "that the log lacks. It is charged for all of its steps."
                )
            if chain.state == "withheld":
                yield f"{task} was stopped by the enclave: its noise was not of the declared size."
            if (key, len(chain.receipts) - 1) in self._unopened:
                yield (
                    f"{task}: the host says that its last release was never opened. Its files and "
                    "its probe could not be checked, and it is charged all the same."
                )


class _Spending:
    """What a person in every task has spent."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._epsilons: list[float] = []

    def add(self, events: Sequence[Event], delta: float) -> None:
        self.events += events
        self._epsilons.append(accounting.epsilon(events, delta))

    def epsilon(self, delta: float) -> float:
        """`delta` is the sum of the tasks' own."""
        return min(math.fsum(self._epsilons), accounting.loose_epsilon(self.events, delta))


@contextmanager
def _naming(offer: Offer) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(f"{refusal} (task {offer.keys.digest()[:16]})") from None


def _weakest(roots: Iterable[Assurance]) -> Assurance:
    return min(roots, key=get_args(Assurance).index)


def _is_in(file: str, name: str) -> bool:
    return file.split("/")[0] == name


def _are_copies(copies: Files, released: Files) -> bool:
    return copies.keys() == released.keys() and all(
        _is_copy(name, copies[name], released[name]) for name in copies
    )


def _is_copy(name: str, copy: bytes, released: bytes) -> bool:
    """A published table of words or corrections adds the review's columns to each line."""
    if name not in ("words.tsv", "corrections.tsv"):
        return copy == released
    lines, released_lines = copy.splitlines(), released.splitlines()
    return len(lines) == len(released_lines) and all(
        (line + b"\t").startswith(original + b"\t")
        for line, original in zip(lines, released_lines, strict=True)
    )
