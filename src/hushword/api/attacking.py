"""Attack the product's own mechanisms, on fleets that the attacks build."""

from dataclasses import dataclass
from functools import partial

from hushword.api.plans import check_choice
from hushword.errors import InputError
from hushword.lab.attacks.distinguishing import CONFIDENCE
from hushword.lab.attacks.epsilon import GAMES, Finding, Workload, measure
from hushword.lab.attacks.jobs import on_all_cores
from hushword.progress import Progress, silent
from hushword.protocol.task import check_budget


@dataclass(frozen=True)
class EpsilonAudit:
    ok: bool
    """Whether every bound on the product stays under the stated ε."""
    missed: int
    """How many broken variants stay under it too, for want of trials."""
    epsilon: float
    delta: float
    confidence: float
    """Of each finding's bound."""
    findings: list[Finding]


def attack_epsilon(
    what: Workload | None = None,
    *,
    epsilon: float = 1.0986,
    delta: float = 1e-8,
    trials: int = 1_000_000,
    divisor: int = 2,
    progress: Progress = silent,
) -> EpsilonAudit:
    """Bound ε from below by experiment, for one workload or for both.

    The broken variants divide their noise or their threshold by `divisor`.
    """
    if what is not None:
        check_choice("--what", what, Workload)
    check_budget(epsilon, delta)
    # A smaller ε needs larger crowds, and no number of trials that can be run tests a larger one.
    check_range("epsilon", epsilon, 0.25, 10)
    check_range("trials", trials, 1_000, 10_000_000)
    check_range("divisor", divisor, 2, 64)
    games = [game for game in GAMES if what in (None, game.workload)]
    variants = [(game, fault) for game in games for fault in game.variants]
    play = partial(measure, epsilon, delta, trials, divisor)
    findings = on_all_cores(play, variants, "Playing the games", progress)
    ok = not any(finding.exceeds and not finding.broken for finding in findings)
    missed = sum(finding.broken and not finding.exceeds for finding in findings)
    return EpsilonAudit(ok, missed, epsilon, delta, CONFIDENCE, findings)


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"for this attack, {name} must be from {least:,} to {most:,}")
