"""A real device for each person of a file."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from itertools import cycle, islice, repeat, takewhile
from pathlib import Path
from random import SystemRandom
from tempfile import TemporaryDirectory
from typing import Protocol, Self

import cbor2

from hushword.crypto.stream import Stream
from hushword.device.device import Device, DeviceState
from hushword.device.round import Round
from hushword.device.secure_sum import Session
from hushword.lab.pool import CORES, Pool
from hushword.lab.secure_fleet import batch_sizes, sum_batch
from hushword.progress import Progress, silent
from hushword.protocol.device_training import FederatedStage
from hushword.protocol.stage import BaseStage, Files
from hushword.protocol.summed import SummedStage
from hushword.protocol.task import Step
from hushword.trust.file import Trust

_BATCH = 250
_BATCH_BYTES = 2**24
_LONG = 2**14

_Batch = list[tuple[int, list[str], DeviceState]]
_Answers = tuple[list[bytes], dict[int, DeviceState]]


class People(Protocol):
    """Each person's messages, in the same order every time."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[list[str]]: ...


class Fleet:
    """The devices share one trust file, so a process checks an announcement once for all."""

    def __init__(self, people: People, trust: Trust, state: DeviceState, now: int) -> None:
        self._people, self._trust, self._now = people, trust, now
        self._states = [state] * len(people)
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.close()

    def uploads(
        self, step: Step, announce: Callable[[set[int]], bytes], files: Files, progress: Progress
    ) -> Iterator[bytes]:
        """One upload from each person, or from the next cohort of a fixed rotation.

        `announce` is given the sizes at which those devices last saw the log.
        """
        total, rotation = len(self._people), step.stage.rotation
        asked: Iterable[tuple[int, list[str]]] = enumerate(self._people)
        states = self._states
        if rotation:
            total = min(total, rotation.cohort)
            asked = list(islice(self._rotation, total))
            states = [states[place] for place, _ in asked]
        announcement = announce({size for state in states for size in state.seen})
        devices = ((place, messages, self._states[place]) for place, messages in asked)
        size = min(_BATCH, _BATCH_BYTES / step.stage.contribution_size, total / (2 * CORES))
        sizes: Iterable[int] = repeat(math.ceil(size))
        processes, threads = len(self._people) >= _worth_processes(step.stage), 1
        if isinstance(step.stage, SummedStage):
            sizes = list(batch_sizes(total, step.stage.batches))
            # A batch stays in one process. Threads help only with long vectors, which free the GIL.
            if len(sizes) == 1:
                processes, threads = False, CORES if step.stage.lanes >= _LONG else 1
        batches = takewhile(bool, (list(islice(devices, size)) for size in sizes))

        answered: Iterable[_Answers]
        if CORES > 1 and processes:
            # The public files are large, so each process reads them once, and not with each batch.
            request = self._scratch / "request"
            request.write_bytes(cbor2.dumps([self._trust.encode(), announcement, dict(files)]))
            answer = partial(_answer_in_process, request, step.round, self._now)
            answered = self._pool.map(answer, batches)
        else:
            rounds = [Round(self._trust, announcement, files, self._now) for _ in range(threads)]
            answered = (_answer(rounds, self._now, batch, progress) for batch in batches)

        done = 0
        for uploads, changed in answered:
            for place, state in changed.items():
                self._states[place] = state
            yield from uploads
            done += len(changed)
            progress(f"Devices seal their uploads for {step.stage.workload}", done, total)

    @cached_property
    def _rotation(self) -> Iterator[tuple[int, list[str]]]:
        people = list(enumerate(self._people))
        SystemRandom().shuffle(people)
        return cycle(people)

    @cached_property
    def _scratch(self) -> Path:
        return Path(self._resources.enter_context(TemporaryDirectory(prefix="hushword-")))

    @cached_property
    def _pool(self) -> Pool:
        pool = Pool()
        self._resources.callback(pool.close)
        return pool


def _worth_processes(stage: BaseStage) -> int:
    """Fewer devices finish before new processes have started."""
    if isinstance(stage, FederatedStage):
        return 100
    return 500 if isinstance(stage, SummedStage) else 5_000


def _answer(rounds: list[Round], now: int, batch: _Batch, progress: Progress = silent) -> _Answers:
    """`rounds` has a copy of the round for each thread of a secure sum."""
    round = rounds[0]
    devices = {place: Device(round.trust, state, lambda state: None) for place, _, state in batch}
    texts = [(devices[place], messages) for place, messages, _ in batch]
    if isinstance(round.step.stage, SummedStage):
        sessions = [
            Session(device, own, messages, now, Stream())
            for (device, messages), own in zip(texts, cycle(rounds))
        ]
        uploads = sum_batch(round, sessions, now, len(rounds), progress)
    else:
        random = Stream()
        uploads = [device.upload(round, messages, now, random) for device, messages in texts]
        for device in devices.values():
            device.acknowledged(round)
    states: dict[DeviceState, DeviceState] = {}  # Equal states are kept once.
    return uploads, {at: states.setdefault(one.state, one.state) for at, one in devices.items()}


@lru_cache(maxsize=1)
def _checked(request: Path, round: int, now: int) -> Round:
    trust, announcement, files = cbor2.loads(request.read_bytes())
    return Round(Trust.decode(trust), announcement, files, now)


def _answer_in_process(request: Path, round: int, now: int, batch: _Batch) -> _Answers:
    return _answer([_checked(request, round, now)], now, batch)
