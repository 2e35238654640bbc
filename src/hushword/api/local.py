"""One task on a local file: all four parties in one program, on a simulated root."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from hushword.api.history import History
from hushword.api.plans import Plan
from hushword.attest.simulated import SimulatedRoot
from hushword.audit.checks import Audit
from hushword.audit.verdict import Verdict
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.device.device import Charge, DeviceState
from hushword.enclave.keyholder import Keyholder
from hushword.enclave.worker import Worker
from hushword.errors import Refused
from hushword.host.hosting import Hosting
from hushword.host.log import Log
from hushword.lab.fleet import Fleet, People
from hushword.lm.model import Model
from hushword.privacy.ledger import Budget
from hushword.progress import Progress, doing, silent
from hushword.protocol.bundle import Bundle, outputs_folder, prefixed, under
from hushword.protocol.device_training import FederatedStage
from hushword.protocol.entries import Chain
from hushword.protocol.probe import PROBES
from hushword.protocol.stage import Files
from hushword.protocol.task import Anchors, Step, Task
from hushword.record import digest
from hushword.trust.file import TaskCeiling, Trust

_DAY = 86_400


@dataclass(frozen=True)
class Finished:
    chain: Chain
    outputs: Files
    bundle: Files
    trust: Trust
    verdict: Verdict
    devices: int
    """How many were asked."""
    improved: bool | None = None
    """False if training gave the base model back. None without training, or without that model."""


def carry_out(people: People, plan: Plan, history: History, progress: Progress) -> Finished:
    # One coarse time serves the whole run, so that the bundle tells nothing of how long it took.
    today = int(time.time()) // _DAY * _DAY
    root = SimulatedRoot(Stream())
    log = Log("hushword-local-run", Signer(Stream()), history.bundle.entries)
    anchors = Anchors(
        assurances=("simulated",),
        roots=(root.fingerprint,),
        measurements=(root.measurement,),
        log_keys=(str(log.key),),
    )
    task = plan.task(anchors, expires=today + _DAY)
    trust = trust_for([*(chain.task for chain in history.chains), task])
    # Anyone here may have joined every earlier task, so each device starts with all of them paid.
    paid = tuple(Charge(key=chain.key, events=chain.task.events()) for chain in history.chains)
    hosting = Hosting(task, plan.inputs, log, Keyholder(root, Stream()), lambda: today)
    worker = Worker(root, Stream())
    fleet = Fleet(people, trust, DeviceState(charges=paid), today)
    # Most products here are small, and a BLAS's own threads would only wait for one another.
    with threadpool_limits(1, "blas"), _telling_of_releases(hosting.chain), fleet:
        while hosting.chain.state == "open":
            step = hosting.step
            sealing = _over_rounds(progress, step) if step.stage.rotation else progress
            for upload in fleet.uploads(step, hosting.announce, hosting.files, sealing):
                hosting.accept(upload)
            hosting.release_round(worker, silent if step.stage.rotation else progress)

    released = prefixed(hosting.outputs, outputs_folder(hosting.chain.key))
    outputs = {**history.bundle.outputs, **released}
    bundle = Bundle(log.checkpoint(), log.entries, outputs).to_files()
    with doing(progress, "Auditing"):
        verdict = Audit(bundle, trust, copies={}).run()
    if not verdict.ok:
        raise Refused(f"the run fails its own audit, at {verdict.failure}")
    base, model = under(plan.inputs, "base/"), under(hosting.outputs, "model/")
    improved = weights_digest(model) != weights_digest(base) if model else None
    return Finished(hosting.chain, hosting.outputs, bundle, trust, verdict, len(people), improved)


def _over_rounds(progress: Progress, step: Step) -> Progress:
    """Shows one round's progress as a part of its stage's."""
    stage = step.stage
    activity = f"Rounds of the {stage.job}" if isinstance(stage, FederatedStage) else "Rounds"
    return lambda _, done, total: progress(
        activity, 100 * step.within + 100 * done // total, 100 * stage.steps
    )


def weights_digest(model: Files) -> bytes:
    """It stays the same if training gives the base model back."""
    return digest(Model.from_files(model).network.flat.tobytes()).encode()


@contextmanager
def _telling_of_releases(chain: Chain) -> Iterator[None]:
    try:
        yield
    except BaseException as stop:
        if done := len(chain.receipts):
            names = sorted(name for name in chain.outputs if not name.startswith(PROBES))
            stop.add_note(
                f"{done} of {len(chain.steps)} steps had been released, with "
                f"{', '.join(names) or 'no result yet'}. That never left this program, and is "
                "discarded"
            )
        raise


def trust_for(tasks: Sequence[Task]) -> Trust:
    """Accepts these tasks' anchors and nothing else, with a budget that has room for no more."""
    anchors = {
        name: tuple(dict.fromkeys(item for task in tasks for item in getattr(task.anchors, name)))
        for name in ("assurances", "roots", "measurements", "log_keys")
    }
    deltas = [task.guarantee.delta for task in tasks]
    return Trust(
        secret_sampling=True,
        honest_devices=max(stage.route.honest_devices for task in tasks for stage in task.stages),
        anchors=Anchors.model_validate(anchors),
        task=TaskCeiling(epsilon=max(task.guarantee.epsilon for task in tasks), delta=max(deltas)),
        total=Budget.covering([e for task in tasks for e in task.events()], math.fsum(deltas)),
    )
