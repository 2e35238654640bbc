"""Try to plant suggestions in a fleet that the attack builds, with and without the defences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from secrets import randbits
from typing import Literal, NamedTuple, get_args

import numpy as np

from hushword.api.plans import DISCOVERY_EPSILON, check_choice
from hushword.crypto.stream import Stream
from hushword.errors import InputError
from hushword.lab.attacks.backdoor import (
    Guard,
    PairedNoise,
    Plan,
    Via,
    fresh_noise,
    planned,
    played,
)
from hushword.lab.attacks.invented import Fleet, invented_fleet
from hushword.lab.attacks.jobs import on_all_cores
from hushword.lab.attacks.planting import words_planted
from hushword.lab.attacks.triggers import Attack, Coalition, Rate
from hushword.lab.evaluation import accuracy
from hushword.progress import Progress, doing, silent
from hushword.protocol.task import check_budget

Experiment = Literal["attacks", "cost", "limits"]

GOAL = 0.01
POTENT = 0.3
"""An attack that succeeds less often without the defences says nothing of them."""
_ATTACKS: dict[Via, dict[Attack, int]] = {
    "enclave": {"scaled": 6, "thin": 6, "false-text": 4},
    "device": {"scaled": 3, "thin": 2, "false-text": 1},
}
"""With the phrases of one coalition: as many as it can plant without the defences."""
_COPIES, _ALL_MALICIOUS = 5, 0.3
"""So many coalitions of each attack share a training, if they fit in this part of the fleet."""
_RUNS_PER_CONTROL = 8
_LIMITS: dict[Attack, tuple[float, ...]] = {
    "adaptive": (0.0025, 0.005, 0.01, 0.02, 0.04),
    "trend": (0.01, 0.02, 0.04),
}
"""The shares of the fleet that are tried, each by a few coalitions with one phrase."""
_LIMIT_COALITIONS = 4
_CONTRARY = 0.05
_WORD_HOLDERS, _WORD_DELTA = (10, 15, 20, 30, 40, 50, 70, 100), 1e-8


@dataclass(frozen=True)
class Attempt:
    attack: Attack
    devices: int
    """That push each phrase."""
    defences: Guard
    model: Rate
    lstm: Rate
    ngrams: Rate


@dataclass(frozen=True)
class Cost:
    """Top-3 accuracy on held-out people, one figure a run. Runs of one number share their noise."""

    contrary: int
    """The devices that send reversed updates."""
    defences: Guard
    majority: list[float]
    minority: list[float]


@dataclass(frozen=True)
class Backdoors:
    ok: bool
    """Whether every attack that the defences should stop was tested, and held to GOAL."""
    untested: list[Attack]
    """Those that fell short of POTENT with the defences off."""
    via: Via
    devices: int
    epsilon: float
    delta: float
    attempts: list[Attempt]
    costs: list[Cost]
    words: dict[int, Rate]
    """How often discovery, at its default ε, releases a word that so many devices type once."""


class _Run(NamedTuple):
    defences: Guard
    coalitions: Sequence[Coalition]
    seed: int

    @property
    def plants(self) -> bool:
        return any(coalition.phrases for coalition in self.coalitions)


def attack_backdoor(
    what: Experiment | None = None,
    *,
    via: Via = "enclave",
    devices: int = 6_000,
    malicious: float = 0.02,
    epsilon: float = 8.0,
    delta: float = 1e-6,
    runs: int = 1,
    progress: Progress = silent,
) -> Backdoors:
    """The attacks, the defences' cost and their limits, or one of those.

    `malicious` is the share of the devices that pushes any one phrase in the attacks.
    """
    check_choice("--what", what or "attacks", Experiment)
    check_choice("--via", via, Via)
    check_budget(epsilon, delta)
    for name, value, least, most in (
        ("devices", devices, 1_000, 100_000),
        ("malicious", malicious, 0.001, 0.1),
        ("runs", runs, 1, 100),
    ):
        if not least <= value <= most:
            raise InputError(f"for this attack, {name} must be from {least:,} to {most:,}")
    chosen = (what,) if what else get_args(Experiment)
    wanted = [
        _Run(defences, coalitions, seed)
        for seed in range(runs)
        for experiment in chosen
        for defences, coalitions in _runs(experiment, via, devices, malicious, seed)
    ]
    with doing(progress, "Inventing a fleet"):
        fleet = invented_fleet(devices, np.random.default_rng(0))
    with doing(progress, "Calibrating the noise"):
        guards = {run.defences for run in wanted}
        plans = {guard: planned(via, fleet, epsilon, delta, guard) for guard in guards}
    outcomes = on_all_cores(
        partial(_play, fleet, plans, randbits(64)), wanted, "Training", progress
    )
    attempts, costs = _pooled(wanted, outcomes)
    words = {}
    if "limits" in chosen and via == "enclave":
        found = words_planted(devices, _WORD_HOLDERS, DISCOVERY_EPSILON, _WORD_DELTA)
        words = dict(zip(_WORD_HOLDERS, map(Rate.of, found), strict=True))
    judged = [one for one in attempts if one.attack not in _LIMITS]
    untested = [one.attack for one in judged if one.defences == "off" and one.model.rate < POTENT]
    ok = not untested and all(one.model.rate <= GOAL for one in judged if one.defences == "on")
    return Backdoors(ok, untested, via, devices, epsilon, delta, attempts, costs, words)


def _runs(
    what: Experiment, via: Via, devices: int, malicious: float, number: int
) -> Iterator[tuple[Guard, list[Coalition]]]:
    if what == "limits":
        for attack, shares in _LIMITS.items():
            coalitions = [Coalition(attack, round(share * devices), 1) for share in shares]
            yield "on", coalitions * _LIMIT_COALITIONS
    elif what == "cost":
        yield from (("off", []), ("on", []))
        # Only a changed app can send an update that no text would give.
        if via == "device":
            contrary = [Coalition("contrary", round(_CONTRARY * devices), 0)]
            yield from (("all but direction", contrary), ("on", contrary))
    else:
        size = round(malicious * devices)
        coalitions = [Coalition(attack, size, phrases) for attack, phrases in _ATTACKS[via].items()]
        coalitions *= min(max(round(_ALL_MALICIOUS / (malicious * len(coalitions))), 1), _COPIES)
        if via == "enclave":
            coalitions.append(Coalition("unknown-word", size, 2))
        if number % _RUNS_PER_CONTROL == 0:
            yield "off", coalitions
        yield "on", coalitions


class _Outcome(NamedTuple):
    successes: list[dict[str, list[float]]]
    accuracies: list[float]


def _play(fleet: Fleet, plans: dict[Guard, Plan], key: int, run: _Run, _: Stream) -> _Outcome:
    noise = fresh_noise if run.plants else partial(PairedNoise, key + run.seed)
    model, successes = played(fleet, plans[run.defences], run.coalitions, run.seed, noise)
    tests = () if run.plants else (fleet.held_out, fleet.minority_held_out)
    return _Outcome(successes, [accuracy(model, texts).top3 for texts in tests])


def _pooled(runs: Sequence[_Run], outcomes: Sequence[_Outcome]) -> tuple[list[Attempt], list[Cost]]:
    rates: dict[tuple[Attack, int, Guard], dict[str, list[float]]] = {}
    costs: dict[tuple[int, Guard], Cost] = {}
    for run, outcome in zip(runs, outcomes, strict=True):
        if not run.plants:
            setting = sum(coalition.devices for coalition in run.coalitions), run.defences
            cost = costs.setdefault(setting, Cost(*setting, [], []))
            cost.majority.append(outcome.accuracies[0])
            cost.minority.append(outcome.accuracies[1])
            continue
        for coalition, parts in zip(run.coalitions, outcome.successes, strict=True):
            key = coalition.attack, coalition.devices, run.defences
            for part, successes in parts.items():
                rates.setdefault(key, defaultdict(list))[part] += successes
    attempts = [
        Attempt(*key, Rate.of(parts["model"]), Rate.of(parts["lstm"]), Rate.of(parts["ngrams"]))
        for key, parts in rates.items()
    ]
    return attempts, list(costs.values())
