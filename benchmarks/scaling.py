"""The unit costs of a step on Dask, and the machines that two large tasks would take."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.dask_cluster import DaskCluster, dask_cluster
from benchmarks.discovery_fleets import people
from benchmarks.inputs import base_model
from benchmarks.intake import RATE
from benchmarks.markdown import paragraph, section, table
from benchmarks.timing import cpu_seconds
from hushword.attest.evidence import verify
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.host.hosting import Hosting
from hushword.host.log import Log
from hushword.lm.model import Model
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.task import Anchors, Guarantee, Step, Task, digests
from hushword.protocol.team import Division
from hushword.protocol.training import plan_training
from hushword.protocol.union import CAP
from hushword.protocol.words import plan_words
from hushword.service.cluster import Cluster
from hushword.service.remote import RemoteKeyholder, RemoteWorker
from hushword.text.tokens import VERSION
from hushword.workloads.items import pack
from hushword.workloads.training import sampled_text
from hushword.workloads.training_descent import Trainee, descend
from hushword.workloads.training_retention import Anchor

FEW, MANY = 1_500, 30_000
FLEET, TEAM = 500_000_000, 128
ROUNDS, COHORT, CORES = 5_000, 6_500, 8
_LETTERS = str.maketrans("0123456789", "bakedilomu")


def traffic(division: Division) -> tuple[int, int]:
    """Dask's tasks, which are the letters and each member's turns; and the letters' bytes."""
    members = len(division.shards)
    counts = [(members - 1) * (members if turn.route == "all" else 1) for turn in division.turns]
    size = sum(count * turn.room for count, turn in zip(counts, division.turns, strict=True))
    return sum(counts) + members * len(counts), size


def discover(cluster: DaskCluster, devices: int, alone: bool = False) -> tuple[np.ndarray, Task]:
    """For one step, the seconds of the attested workers, Dask's workers, scheduler and host."""
    keyholder, now = RemoteKeyholder(cluster.keyholder.url), int(time.time())
    claims, log = verify(keyholder.identity(), now), Log("scaling", Signer(Stream()))
    stage, inputs = plan_words(devices, 2, 1e-10), {"known.txt": b"hello\n"}
    task = Task(
        language="en",
        tokeniser=VERSION,
        inputs=digests(inputs),
        stages=(stage,),
        guarantee=Guarantee.of((stage,), 1e-10),
        anchors=Anchors(
            assurances=(claims.assurance,),
            roots=(claims.root,),
            measurements=(claims.measurement,),
            log_keys=(str(log.key),),
        ),
        expires=now + 3_600,
    )
    hosting, random = Hosting(task, inputs, log, keyholder, lambda: now), Stream()
    ranks = np.exp(np.random.default_rng(0).uniform(2, 16, (devices, CAP))).astype(int)
    sets = (" ".join(map(str, row)).translate(_LETTERS).split() for row in ranks.tolist())
    packed = (pack([(word, 1) for word in words], 1_000, stage) for words in sets)
    hosting.accept_all(0, [hosting.envelope(0).seal(data, random) for data in packed])

    parties = (
        [worker.child.pid for worker in cluster.workers],
        [relay.pid for relay in cluster.relays],
        [cluster.scheduler.pid],
        [psutil.Process().pid],
    )

    def spent() -> np.ndarray:
        times = ([psutil.Process(pid).cpu_times()[:2] for pid in pids] for pids in parties)
        return np.array(list(map(np.sum, times)))

    team, before = Cluster(cluster.client.scheduler.address, keyholder), spent()
    hosting.release_round(RemoteWorker(cluster.workers[0].url) if alone else team, silent)
    return spent() - before, task


@dataclass(frozen=True)
class Units:
    """Of discovery. Times are in seconds, and for one device unless they say otherwise."""

    step: Step
    alone: float
    in_team: float
    dealing: float
    letter_bytes: float
    memory: float
    task: np.ndarray
    """For one Dask task, by party."""

    @property
    def byte(self) -> float:
        """For a byte of a letter, both ends together."""
        return (self.in_team - self.alone) / self.letter_bytes


def measured() -> Units:
    with TemporaryDirectory() as folder, dask_cluster(Path(folder), 2) as cluster:
        discover(cluster, FEW)  # The first step pays for imports.
        small, task = discover(cluster, FEW)
        idle = sum(worker.memory() for worker in cluster.workers)
        each = (discover(cluster, MANY)[0] - small) / (MANY - FEW)
        memory = (sum(worker.memory() for worker in cluster.workers) - idle) / (MANY - FEW)
        few, many = (discover(cluster, devices, alone=True)[0][0] for devices in (FEW, MANY))
    step = task.steps()[0]
    tasks, size = traffic(Division(step, MANY, 2))
    alone = (many - few) / (MANY - FEW)
    return Units(step, alone, each[:2].sum(), each[3], size / MANY, memory, small / tasks)


def descent_costs() -> tuple[float, float, int]:
    """The seconds of a gradient and of an empty round, and the bytes of a letter."""
    model, random = Model.load(base_model()), Stream()
    stage, some = (
        plan_training(1_000_000, 8, 1e-10, model.to_files()),
        people("en_ubuntu_irc")[:300],
    )
    texts = [model.rows[sampled_text(model, own, stage.tokens, random)] for own in some]
    # With a large fleet's noise on so few devices, any real rate would overflow the weights.
    plan = stage.descent.model_copy(update={"sampling": 1, "learning_rate": 1e-9})
    anchor = Anchor.of(model, stage.retention)

    def cost(cohort: list[np.ndarray], rounds: int) -> float:
        trainee = Trainee.starting(model.network)
        steps = descend(trainee, anchor, cohort, plan, range(rounds), Noise(random), stage.defences)
        return cpu_seconds(lambda: list(steps))

    cost(texts[:8], 1)
    fixed = cost([], 5) / 5
    return (cost(texts, 1) - cost([], 1)) / len(texts), fixed, stage.checkpoint_size // 2


def large_discovery(units: Units) -> None:
    division = Division(units.step, FLEET, TEAM)
    (tasks, size), shard = traffic(division), FLEET / TEAM
    led = (TEAM - 1) * sum(turn.room for turn in division.turns if turn.route == "to leader")
    parts = {
        "The host deals out the uploads": FLEET * units.dealing,
        "The members, side by side": shard * units.alone + size / TEAM * units.byte,
        f"The leader takes in {led / 1e12:.1f} TB, at half a byte's cost": led * units.byte / 2,
        "The scheduler": tasks * units.task[2],
    }
    memory = shard * units.memory * size / FLEET / units.letter_bytes
    paragraph(
        f"""**Discovery among {FLEET:,} devices**, on {TEAM} machines, has {tasks:,} Dask tasks and
        {size / 1e12:.1f} TB of letters. If memory grows as the letters do, a machine needs
        {memory / 1e9:.0f} GB, and the leader more. Before that, one host takes
        {FLEET / RATE / 86_400:.1f} days to collect the uploads at {RATE:,} a second."""
    )
    parts["In all"] = sum(parts.values())
    table(("Part", "Hours"), ((name, f"{took / 3_600:.1f}") for name, took in parts.items()))


def large_training(units: Units, gradient: float, fixed: float, letter: int) -> None:
    member = 2 * letter * units.byte + 4 * units.task.sum()
    paragraph(
        f"""**{ROUNDS:,} rounds of {COHORT:,} devices** take
        {ROUNDS * COHORT * gradient / 3_600:.0f} core-hours of gradients, which are taken to divide
        evenly. Each further machine adds two letters at the leader and four Dask tasks to a
        round."""
    )

    def row(machines: int) -> tuple[object, ...]:
        parts = math.ceil(COHORT / (CORES * machines)) * gradient, (machines - 1) * member
        one = sum(parts) + fixed
        return machines, *(f"{took:.2f}" for took in (*parts, one)), f"{ROUNDS * one / 3_600:.1f}"

    times = "Gradients, s", "Letters and tasks, s", "A round, s", "All rounds, h"
    table((f"Machines of {CORES} cores", *times), map(row, (1, 2, 4, 8)))


def main() -> None:
    section(
        "Scaling",
        f"""Processor time over loopback. Discovery runs on a real scheduler with two workers, for
        {FEW:,} and {MANY:,} devices of {CAP} words. Training's descent is timed on the default
        English model and 300 IRC people. **The two large cases are arithmetic on these unit
        costs**, and leave out the network's delay and the cost of confidential hardware.""",
    )
    units, (gradient, fixed, letter) = measured(), descent_costs()
    table(
        ("Unit", "Cost"),
        [
            ("A device's words, on a lone worker", f"{1e6 * units.alone:.0f} µs"),
            ("The same in a team of two, with Dask's workers", f"{1e6 * units.in_team:.0f} µs"),
            ("Its letters in that team", f"{units.letter_bytes / 1e3:.1f} kB"),
            ("So a byte of a letter, both ends together", f"{1e9 * units.byte:.0f} ns"),
            ("Its memory in that team", f"{units.memory / 1e3:.1f} kB"),
            ("Dealing out its upload", f"{1e6 * units.dealing:.0f} µs"),
            ("A Dask task: one letter, or one member's turn", f"{1e3 * units.task.sum():.1f} ms"),
            ("The scheduler's part of that", f"{1e3 * units.task[2]:.1f} ms"),
            ("A device's gradient", f"{1e3 * gradient:.1f} ms"),
            ("A round of training, on every member", f"{fixed:.2f} s"),
            ("That round's letter, each way", f"{letter / 1e6:.1f} MB"),
        ],
    )
    large_discovery(units)
    large_training(units, gradient, fixed, letter)


if __name__ == "__main__":
    main()
