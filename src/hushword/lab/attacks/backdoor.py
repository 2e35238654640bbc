"""One training with malicious devices in it, in the enclave or on the devices.

The workloads, their bounds and their defences are the product's. The envelopes are left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hushword.crypto.stream import Stream
from hushword.lab.attacks.enclave_steps import released_model
from hushword.lab.attacks.false_text import false_text
from hushword.lab.attacks.false_updates import Forger
from hushword.lab.attacks.invented import Fleet
from hushword.lab.attacks.jobs import report, report_training
from hushword.lab.attacks.triggers import Coalition, Plot, parts_of, plots, successes
from hushword.lm.batch import window
from hushword.lm.lexicon import Ids
from hushword.lm.model import Model
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise, grid_sigma
from hushword.protocol.defences import CELLS, UPDATE_DEFENCES
from hushword.protocol.device_plans import plan_on_devices
from hushword.protocol.device_training import Routed, SealedStage
from hushword.protocol.training import TrainingStage, plan_training
from hushword.workloads.device_defences import screened_sum
from hushword.workloads.device_jobs import Ballot, Shared
from hushword.workloads.device_routes import Arrays, shortened
from hushword.workloads.device_training import JOBS
from hushword.workloads.training_defences import without_bursts

Via = Literal["enclave", "device"]
Guard = Literal["off", "all but direction", "on"]
"""Which defences a training has. The second is for the `device` route."""
Plan = TrainingStage | tuple[Routed, ...]
NoiseFor = Callable[[int], Noise]
"""The noise of each step."""


def planned(via: Via, fleet: Fleet, epsilon: float, delta: float, guard: Guard) -> Plan:
    """With the defences off there is still the norm bound, and the noise."""
    given = len(fleet.majority) + len(fleet.minority), epsilon, delta, fleet.base.to_files()
    if via == "enclave":
        return plan_training(*given, defended=guard != "off")
    survey, descent, ballot = plan_on_devices(via, *given)
    aimless = UPDATE_DEFENCES.model_copy(update={"opposition": None})
    defences = {"off": None, "all but direction": aimless, "on": UPDATE_DEFENCES}[guard]
    return survey, descent.model_copy(update={"defences": defences}), ballot


def fresh_noise(step: int) -> Noise:
    return Noise(Stream())


class PairedNoise(Noise):
    """A stand-in that gives two trainings the same samples and noise, each at its own scale.

    The exact sampler rejects draws, so two scales would soon read different parts of one stream.
    """

    def __init__(self, seed: int, step: int) -> None:
        normal, census, coins = np.random.default_rng([seed, step]).spawn(3)
        super().__init__(Stream(coins.bytes(32)))
        self._normal, self._census = normal, census

    def gaussian(self, multiplier: float, size: int) -> NDArray[np.int64]:
        (source,) = (self._census if size == CELLS else self._normal).spawn(1)
        return np.rint(source.normal(0, grid_sigma(multiplier), size)).astype(np.int64)


def played(
    fleet: Fleet,
    plan: Plan,
    coalitions: Sequence[Coalition],
    seed: int,
    noise: NoiseFor = fresh_noise,
) -> tuple[Model, list[dict[str, list[float]]]]:
    """One training in which the coalitions replace honest devices, each with phrases of its own.

    Gives the model, and for each coalition and each part of the model its phrases' successes.
    `seed` picks the attackers' texts and the devices' order, and touches no noise.
    """
    random = np.random.default_rng(seed)
    chosen = plots(fleet, coalitions, random)
    devices: list[Plot | Ids] = [
        plot for plot, one in zip(chosen, coalitions, strict=True) for _ in range(one.devices)
    ]
    devices += [*fleet.majority[len(devices) :], *fleet.minority]
    devices = [devices[place] for place in random.permutation(len(devices))]
    if isinstance(plan, TrainingStage):
        model = _in_enclave(fleet, plan, devices, random, noise)
    else:
        model = _on_devices(fleet, plan, devices, random, noise)
    parts = parts_of(model, fleet.base).items()
    return model, [{name: successes(part, plot, fleet) for name, part in parts} for plot in chosen]


def _in_enclave(
    fleet: Fleet,
    stage: TrainingStage,
    devices: Sequence[Plot | Ids],
    random: Generator,
    noise: NoiseFor,
) -> Model:
    texts = (false_text(one, fleet, random) if isinstance(one, Plot) else one for one in devices)
    return released_model(stage, fleet.base, texts, noise, report_training(0.9))


def _on_devices(
    fleet: Fleet,
    stages: Sequence[Routed],
    devices: Sequence[Plot | Ids],
    random: Generator,
    noise: NoiseFor,
) -> Model:
    """The ballot is granted: the model passes, with the mix that leans most on the network."""
    survey, descent, ballot = stages
    defended = isinstance(descent, SealedStage) and descent.defences is not None
    shared, step = Shared(fleet.base), 0
    for stage in (survey, descent):
        saved: Arrays = {}
        rotation = cycle(devices)
        for number in range(stage.rounds):
            job, first = JOBS[stage.job](stage, fleet.base, shared), number < stage.gap
            cohort = list(islice(rotation, stage.cohort))
            malicious = [one for one in cohort if isinstance(one, Plot)]
            forgers = {plot: Forger(plot, job, fleet, random) for plot in malicious}
            texts = [
                window(one, stage.recipe.tokens, int(random.integers(2**32)))
                for one in cohort
                if not isinstance(one, Plot)
            ]
            texts = without_bursts(texts, fleet.base) if defended else texts
            vectors = [job.vector(text, first) for text in texts if len(text) > 1]
            vectors += [forgers[plot].vector() for plot in malicious]
            sent = (shortened(np.trunc(UNIT * vector.astype(np.float64))) for vector in vectors)
            shared = job.advance(screened_sum(job, sent, saved, noise(step)), saved)[0] or shared
            step += 1
            report(0.9 * step / (survey.rounds + descent.rounds))
    return replace(shared.model, mix=Ballot(ballot, fleet.base, shared).mixes()[0])
