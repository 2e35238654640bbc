"""How long `hushword audit` takes as a log grows."""

from collections.abc import Callable, Iterator
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.markdown import section, table, within
from benchmarks.timing import LINEAR, hushword, seconds
from hushword.api.local import trust_for
from hushword.attest.simulated import SimulatedRoot
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.formats.output import write_files
from hushword.host.log import Log
from hushword.privacy.events import Pure, declared_multipliers
from hushword.privacy.noise import PROBE_DRAWS, Noise, grid_scale, grid_sigma
from hushword.protocol.bundle import Bundle, outputs_folder
from hushword.protocol.entries import Chain, Keys, Offer, Receipt, SignedReceipt, UploadSet
from hushword.protocol.probe import probe_file, probe_name
from hushword.protocol.task import Anchors, Guarantee, Stage, Step, Task, digests, listing_digest
from hushword.protocol.training import RETENTION, Descent, TrainingStage
from hushword.protocol.words import WordsStage
from hushword.record import digest
from hushword.text.tokens import VERSION

SIZES = (100, 1_000, 10_000)
NOW = 1_800_000_000
DELTA = 1e-9


def training(number: int) -> Stage:
    """No two tasks have the same noise, so no ε is computed once for several."""
    descent = Descent(
        steps=98,
        rounds_per_step=2,
        sampling=0.02,
        multiplier=3 + number / 1000,
        curve_multiplier=30,
        learning_rate=0.05,
        damping=1,
        rare=0.001,
    )
    multipliers = {"frequency_multiplier": 40, "ngram_multiplier": 30, "choice_multiplier": 50}
    return TrainingStage(
        tokens=256,
        model_size=1,
        checkpoint_size=1,
        descent=descent,
        retention=RETENTION,
        **multipliers,
    )


def discovery(number: int) -> Stage:
    multiplier = 20 + number / 1000
    return WordsStage(
        survey_epsilon=0.004, multiplier=multiplier, vote_epsilon=0.2, delta=DELTA / 2
    )


class Growing:
    """A bundle on disk. Its receipts and probes are made here, without uploads or an enclave."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.random = folder, Stream()
        self.root, self.log = SimulatedRoot(self.random), Log("benchmark", Signer(self.random))
        self.tasks: list[Task] = []

    @property
    def receipts(self) -> int:
        return len(self.log.entries) - len(self.tasks)

    def add(self, stage: Stage) -> None:
        task = Task(
            language="en",
            tokeniser=VERSION,
            inputs={},
            stages=(stage,),
            guarantee=Guarantee.of([stage], DELTA),
            anchors=Anchors(
                assurances=("simulated",),
                roots=(self.root.fingerprint,),
                measurements=(self.root.measurement,),
                log_keys=(str(self.log.key),),
            ),
            expires=NOW + 1,
        )
        signer = Signer(self.random)
        keys = Keys(
            task=task.digest(), sealing="00" * 32, signing=signer.public.hex(), expires=task.expires
        )
        chain = Chain(task, keys)
        evidence = self.root.attest(bytes.fromhex(chain.key))
        self.log.append(Offer(task=task, keys=keys, evidence=evidence, time=NOW))
        self.tasks.append(task)
        for step in chain.steps:
            signed = SignedReceipt.sign(self._release(chain, step), signer)
            chain.append(signed)
            self.log.append(signed)

    def publish(self) -> None:
        for name, data in Bundle(self.log.checkpoint(), self.log.entries, {}).to_files().items():
            (self.folder / "audit" / name).write_bytes(data)
        (self.folder / "trust.toml").write_bytes(trust_for(self.tasks).to_toml())

    def _release(self, chain: Chain, step: Step) -> Receipt:
        noise, draw = Noise(self.random), np.random.default_rng()
        for epsilon in {event.epsilon for event in step.events if isinstance(event, Pure)}:
            draws = draw.laplace(0, grid_scale(epsilon), PROBE_DRAWS["laplace"])
            noise.probes["laplace", epsilon] = draws.astype(np.int64)
        for multiplier in declared_multipliers(step.events):
            draws = draw.normal(0, grid_sigma(multiplier), PROBE_DRAWS["gaussian"])
            noise.probes["gaussian", multiplier] = draws.astype(np.int64)
        outputs = {probe_name(step.within): probe_file(noise)}
        write_files(self.folder / "audit/outputs" / outputs_folder(chain.key), outputs)
        return Receipt(
            task=chain.keys.task,
            key=chain.key,
            step=step.within,
            parent=chain.head,
            uploads=UploadSet.of([]),
            outcome="released",
            outputs=digests(outputs),
            files=listing_digest({}),
            probes=tuple(noise.probes),
            events=step.events,
            guarantee=chain.task.guarantee,
            route=step.stage.route,
        )


def growth(name: str, stage: Callable[[int], Stage]) -> Iterator[tuple[object, ...]]:
    with TemporaryDirectory() as scratch:
        folder, numbers, taken, rates = Path(scratch), count(), {}, []
        bundle = Growing(folder)
        for before, size in pairwise((0, *SIZES)):
            while bundle.receipts < size:
                bundle.add(stage(next(numbers)))
            bundle.publish()
            cost = hushword("audit", folder / "audit", "--trust", folder / "trust.toml")
            taken[size], each = cost.seconds, ""
            if before:
                rates.append(1e3 * (taken[size] - taken[before]) / (size - before))
                limit = LINEAR * rates[0]
                each = within(rates[-1], limit, "{:.1f}") if rates[1:] else f"{rates[0]:.1f}"
            yield name, size, f"{cost.seconds:.1f}", each, *hashing(folder / "audit")


def hashing(folder: Path) -> tuple[str, str]:
    files = [path for path in folder.rglob("*") if path.is_file()]
    took = seconds(lambda: [digest(path.read_bytes()) for path in files])
    return f"{sum(path.stat().st_size for path in files) / 1e6:,.0f}", f"{took:.2f}"


if __name__ == "__main__":
    section(
        "Audit",
        f"""`hushword audit`, start-up included, on generated logs in which no two tasks have the
        same noise. Growth counts as linear if a further receipt costs at most {LINEAR} times what
        it did in the smaller log. For a real bundle, see the [main job](#main-job).""",
    )
    logs = {"Training, 100 receipts each": training, "Discovery, one each": discovery}
    table(
        ("Tasks", "Receipts", "Seconds", "A further receipt, ms", "MB", "Only hashing them, s"),
        (row for log in logs.items() for row in growth(*log)),
    )
