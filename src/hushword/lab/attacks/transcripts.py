"""Training by each route's default plan, keeping only what it publishes to the host.

There are no envelopes, masks, receipts or probes here: none of them depends on the text. On
`device` the updates are not screened, which could only take weight from a victim.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushword.lab.attacks.enclave_steps import released_model
from hushword.lab.attacks.jobs import report, report_training
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.model import Model
from hushword.lm.storage import Mix
from hushword.privacy.bounds import UNIT
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise
from hushword.protocol.device_plans import Via, plan_on_devices
from hushword.protocol.device_training import MaskedStage, Routed, SealedStage
from hushword.protocol.training import plan_training
from hushword.workloads.device_jobs import Shared
from hushword.workloads.device_routes import Arrays, Noised, correlated
from hushword.workloads.device_training import JOBS
from hushword.workloads.training_defences import without_bursts

TRAINED = 0.5
"""About how much of a job is done once its training is."""
_SILENCE = 1e-4
"""The multiplier of noise that is off. The thresholds that follow from the noise go with it."""


class Training(NamedTuple):
    base: Model
    texts: Sequence[Ids]
    """One for each device, and empty where the text is left out."""
    epsilon: float
    delta: float
    noised: bool


class Rounds(NamedTuple):
    """The descent on devices."""

    stage: Routed
    cohorts: list[NDArray[np.intp]]
    """The devices that join the first rounds, and then every `gap` rounds."""
    states: list[Shared]
    """What each round starts from, and then the trained model that goes to the ballot."""


def in_enclave(training: Training, noise: Noise) -> Model:
    """The released model, with its word frequencies and n-grams. No earlier step has an output."""
    base, texts, epsilon, delta, noised = training
    # The host picks a base that makes no use of its network, so that the trained one wins the vote.
    base = replace(base, mix=Mix(network=0, public=0, private=0))
    stage = plan_training(len(texts), epsilon, delta, base.to_files())
    if not noised:
        names = "frequency_multiplier", "ngram_multiplier", "choice_multiplier"
        descent = stage.descent.model_copy(update={"multiplier": _SILENCE})
        stage = stage.model_copy(update={"descent": descent, **dict.fromkeys(names, _SILENCE)})
    return released_model(stage, base, texts, lambda step: noise, report_training(TRAINED))


def on_devices(via: Via, devices: int, training: Training, noise: Noise) -> Rounds:
    """Planned for `devices`, of which the host has invented all that `training` lacks.

    The ballot is left out: it only picks between models that the host has seen by then.
    """
    base, texts, epsilon, delta, noised = training
    survey, descent, _ = plan_on_devices(via, devices, epsilon, delta, base.to_files())
    if not noised:
        survey, descent = (
            stage.model_copy(update={"multiplier": _SILENCE}) for stage in (survey, descent)
        )
    texts = without_bursts(texts, base)
    surveyed = _states(survey, base, Shared(base), [texts], noise)[-1]
    # Nobody is asked into the last round alone, whose weights the host does not get.
    cohorts = np.array_split(
        np.arange(len(texts)), min(descent.gap, descent.rounds - 1, len(texts))
    )
    asked = [[texts[device] for device in cohort] for cohort in cohorts]
    return Rounds(descent, cohorts, _states(descent, base, surveyed, asked, noise))


def _states(
    stage: Routed, base: Model, start: Shared, cohorts: Sequence[Sequence[Ids]], noise: Noise
) -> list[Shared]:
    states, saved = [start], Arrays()
    for round in range(stage.rounds):
        job, total = JOBS[stage.job](stage, base, states[-1]), GridSum(stage.length, 1.0)
        cohort = cohorts[round % stage.gap] if round % stage.gap < len(cohorts) else []
        for text in filter(len, cohort):
            total.vector[:] = job.vector(text, round < stage.gap)
            total.add()
        if isinstance(stage, SealedStage):
            noised = correlated(stage, total.total(), saved, noise)
        else:
            # One draw stands for the sum of the devices' own, as `share_sigma` allows.
            # The devices that a secure sum's ε takes for honest add theirs, with or without text.
            shares = stage.cohort if isinstance(stage, MaskedStage) else max(len(cohort), 1)
            spread = stage.multiplier * math.sqrt(stage.most * shares / stage.summed[1])
            noised = Noised((total.total() + noise.gaussian(spread, stage.length)) / UNIT, spread)
        following, _ = job.advance(noised, saved)
        states += [following] if following else []
        if stage.job == "descent":
            report(TRAINED * (round + 1) / stage.rounds)
    return states


def pushes(base: Model, rounds: Rounds) -> Floats:
    """Each round's noised sum, as a step of the weights, from the published states alone.

    The host works out where the weights would have gone had every sum been zero, and undoes the
    rate and the momentum. The last round's weights are published only within an average.
    """
    stage, states = rounds.stage, rounds.states[:-1]
    nothing, saved, moves = Noised(np.zeros(stage.length), 1), Arrays(), []
    for state, published in pairwise(states):
        idle, _ = JOBS[stage.job](stage, base, state).advance(nothing, saved)
        rate = min(1, 2 * (1 - state.round / stage.rounds))
        moves += [(published.model.network.flat - idle.model.network.flat) / rate] if idle else []
    steps = np.array(moves, np.float32)
    steps[1:] -= stage.recipe.momentum * steps[:-1]
    steps /= [[state.clip] for state in states[:-1]]
    return steps
