"""Memory over a thousand rounds of training, and in the secure step."""

import resource
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.markdown import paragraph, section, table, within
from benchmarks.processes import PARTIES, Service, service, small_model
from hushword.api.operating import close_task
from hushword.api.plans import training_plan
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.lab.demo_fleet import generate
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise
from hushword.privacy.secure_step import CHUNK, SecureStep
from hushword.progress import silent
from hushword.protocol.device_plans import plan_on_devices
from hushword.protocol.upload import Envelope
from hushword.protocol.wire import SealedFile
from hushword.service.messages import Opening
from hushword.workloads.device_training import FederatedAggregate, FederatedDevice
from tests.tiny_model import ENGLISH, FLEET, base, inputs

READINGS, COHORT = (10, 100, 500, 1_000), 4
ROUNDS, FLAT = READINGS[-1], 1.1


def descending() -> Iterator[int]:
    """Peak bytes as both halves of the descent go through their rounds."""
    stage = plan_on_devices("device", 400, 8, 1e-6, base().to_files())[1]
    stage = stage.model_copy(update={"rounds": ROUNDS, "cohort": COHORT, "gap": 100, "most": 10})
    files, checkpoint, random = inputs(), b"", Stream()
    for step in range(ROUNDS):
        device = FederatedDevice(stage, ENGLISH, files)
        sent = [device.contribution(own, random) for own in FLEET.people[step % 100 :: 100]]
        aggregate = FederatedAggregate(stage, ENGLISH, files)
        outcome = aggregate.step(step, sent, checkpoint, Noise(random), silent)
        files, checkpoint = files | outcome.outputs, outcome.checkpoint
        if step + 1 in READINGS:
            yield 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def served(running: Service) -> Iterator[list[int]]:
    """Each party's resident bytes."""
    server = running.server
    plan = training_plan(100_000, 8, 1e-6, small_model(generate(100)), {}, "device")
    survey, descent, ballot = (stage.model_copy(update={"cohort": COHORT}) for stage in plan.stages)
    stages = survey, descent.model_copy(update={"rounds": ROUNDS, "gap": ROUNDS}), ballot
    closes = int(time.time()) + 30 * 86_400
    task = replace(plan, stages=stages).task(server.anchors(), closes + 1)
    inputs = {name: data.hex() for name, data in plan.inputs.items()}
    key = server.open(Opening(task=task, inputs=inputs, closes=closes, most_uploads=COHORT)).id
    keys, random = running.round(key).keys, Stream()
    for step in task.steps():
        size = step.stage.contribution_size
        envelope = Envelope(keys, step.round, size)
        uploads = (envelope.seal(bytes(size), random) for _ in range(COHORT))
        server.import_files(key, (SealedFile(key, step.round, one).encode() for one in uploads))
        close_task(server, key, one_round=True)
        if step.round in READINGS:
            yield [getattr(running, name).memory("VmRSS") for name in PARTIES]


def row(name: str, readings: list[int]) -> list[str]:
    *earlier, last = (size / 1e6 for size in readings)
    return [name, *(f"{size:.0f}" for size in earlier), within(last, FLAT * earlier[1], "{:.0f}")]


def secure_steps_peak(chunks: int) -> int:
    chunk, random = np.ones(CHUNK, np.float32), Stream()
    tracemalloc.start()
    step = SecureStep(chunks * CHUNK, UNIT, UNIT, b"", Signer(random), random)
    for call in (step.measure, step.release):
        for _ in range(chunks):
            call(chunk)
    step.commit(), step.sign()
    return tracemalloc.get_traced_memory()[1]


def main() -> None:
    section(
        "Long training",
        f"""Resident memory in MB, as a tiny model trains by the `device` route on {COHORT} devices
        a round. It counts as flat if it ends within {FLAT - 1:.0%} of its size after round
        {READINGS[1]}.""",
    )
    rows = [row("Devices and descent, in one process", list(descending()))]
    with TemporaryDirectory() as folder, service(Path(folder)) as running:
        by_party = zip(PARTIES, *served(running), strict=True)
        rows += [row(f"The service's {party}", readings) for party, *readings in by_party]
    table(("After round", *READINGS), rows)
    paragraph(
        f"""By `tracemalloc`, the secure step streams {256 * CHUNK:,} values in
        {within(secure_steps_peak(256) / 1e6, 1, "{:.2f} MB")}."""
    )


if __name__ == "__main__":
    main()
