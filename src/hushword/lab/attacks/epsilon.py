"""The audit of ε: every game, on the product and on the broken variants that it should catch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hushword.crypto.stream import Stream
from hushword.lab.attacks import discovery, routes, training
from hushword.lab.attacks.distinguishing import Fault, Observed, Setting, lower_bound
from hushword.protocol.union import CAP
from hushword.workloads.surveys import Method

Workload = Literal["discovery", "training"]

_LEAST_TRIALS = 200
_METHODS = (Method("steered", CAP), Method("scouted", 1), Method("vote", 1))
_VARIANTS: Mapping[Fault | None, str] = {
    None: "product",
    "noise": "1/{} of the noise",
    "threshold": "1/{} of the threshold",
    "bound": "no bound on a device",
    "sampling": "nobody left out of the sample",
    "denominator": "divided by the devices with text",
}


@dataclass(frozen=True)
class Game:
    workload: Workload
    name: str
    play: Callable[[Setting], list[Observed]]
    variants: Mapping[Fault | None, float]
    """For the product and each fault, its part of the trials. A gross fault needs few."""


def _discovery(method: Method) -> tuple[Game, ...]:
    def game(
        name: str, play: Callable[[Method, Setting], list[Observed]], fault: Fault, part: float
    ) -> Game:
        variants: dict[Fault | None, float] = {None: part, fault: part}
        return Game("discovery", f"{method.name}, {name}", partial(play, method), variants)

    return (
        game("one word", discovery.tipping, "noise", 1 if method.name == "steered" else 0.1),
        game("many words", discovery.spreading, "bound", 0.002),
        game("a secret", discovery.secret, "threshold", 1),
    )


def _summed(
    name: str, play: Callable[..., list[Observed]], method: Method, fault: Fault, part: float
) -> Game:
    playing = partial(play, method, kind=discovery.Unlinked)
    return Game("discovery", f"secagg {name}", playing, {None: part, fault: part})


GAMES = (
    *(game for method in _METHODS for game in _discovery(method)),
    _summed("weights, one word", discovery.tipping, _METHODS[0], "noise", 1),
    _summed("weights, many words", discovery.spreading, _METHODS[0], "bound", 0.002),
    _summed("vote, one word", discovery.tipping, _METHODS[2], "noise", 0.1),
    Game("discovery", "local reports", routes.trie_reports, {None: 0.1, "noise": 0.1}),
    Game("training", "counts", training.counts, {None: 1, "noise": 1, "bound": 0.002}),
    Game(
        "training",
        "descent",
        training.descent,
        {None: 0.6, "noise": 0.6, "sampling": 0.05, "bound": 0.01},
    ),
    Game("training", "density histogram", training.census, {None: 1, "noise": 1, "bound": 0.002}),
    Game("training", "tiny cohort", training.tiny_cohort, {None: 0.001, "denominator": 0.001}),
    Game("training", "device rounds", routes.correlated_rounds, {None: 1, "noise": 1}),
    Game(
        "training", "device sketches", routes.sketched_rounds, {None: 1, "noise": 1, "bound": 0.1}
    ),
    Game("training", "secagg shares", routes.shared_noise, {None: 1, "noise": 1}),
    Game("training", "local noise", routes.own_noise, {None: 1, "noise": 1}),
)


@dataclass(frozen=True)
class Finding:
    workload: Workload
    game: str
    variant: str
    broken: bool
    trials: int
    """On each neighbour."""
    lower_bound: float
    exceeds: bool
    """Whether the bound refutes the stated ε."""


def measure(
    epsilon: float,
    delta: float,
    trials: int,
    divisor: int,
    variant: tuple[Game, Fault | None],
    random: Stream,
) -> Finding:
    game, fault = variant
    trials = max(round(trials * game.variants[fault]), _LEAST_TRIALS)
    bound = lower_bound(game.play(Setting(epsilon, delta, trials, fault, divisor, random)), delta)
    name = _VARIANTS[fault].format(divisor)
    return Finding(game.workload, game.name, name, bool(fault), trials, bound, bound > epsilon)
