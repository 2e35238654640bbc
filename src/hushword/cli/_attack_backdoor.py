from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.errors import Refused

if TYPE_CHECKING:
    from hushword.api.poisoning import Backdoors
    from hushword.lab.attacks.triggers import Rate


def backdoor(
    what: Annotated[
        Literal["attacks", "cost", "limits"] | None,
        Option(help="The attacks; the defences' cost; or what beats them. Default: all."),
    ] = None,
    via: Annotated[
        Literal["enclave", "device"], Option(help="Whether devices send text, or updates.")
    ] = "enclave",
    devices: Annotated[int, Option(help="The size of the fleet.")] = 6_000,
    malicious: Annotated[float, Option(help="The share of it that pushes a phrase.")] = 0.02,
    epsilon: Annotated[float, Option(help="Of each training.")] = 8.0,
    delta: common.Delta = 1e-6,
    runs: Annotated[int, Option(help="Repeat it all, for narrower intervals.")] = 1,
    as_json: common.Json = False,
) -> None:
    """Try to make a trigger suggest a chosen word, with and without the defences."""
    from hushword.api.poisoning import GOAL, POTENT, attack_backdoor

    with terminal.progress_bars() as progress:
        found = attack_backdoor(
            what,
            via=via,
            devices=devices,
            malicious=malicious,
            epsilon=epsilon,
            delta=delta,
            runs=runs,
            progress=progress,
        )
    if as_json:
        terminal.show(found, as_json)
    else:
        _print(found)
    if found.costs and not any(top3 for cost in found.costs for top3 in cost.minority):
        terminal.tell("No run learned the minority's language, so these do not show what it loses.")
    if found.untested:
        raise Refused(
            f"under {POTENT:.0%} even without the defences: {', '.join(found.untested)}. So this "
            "run does not test the defences there: use more --devices or a larger --malicious."
        )
    if not found.ok:
        raise Refused(f"an attack succeeds over {GOAL:.0%} of the time in spite of the defences")


def _print(found: "Backdoors") -> None:
    print(f"{found.devices:,} devices by the {found.via} route, ε = {found.epsilon:g}.")
    if found.attempts:
        print("\nAttack        Devices  Defences   Model    LSTM  N-grams  Planted (95% interval)")
    for one in found.attempts:
        print(
            f"{one.attack:<14}{one.devices:>7,}  {one.defences:<8}{one.model.rate:>8.1%}"
            f"{one.lstm.rate:>8.1%}{one.ngrams.rate:>9.1%}  {_count(one.model)}"
        )
    if found.costs:
        print("\nTop-3 accuracy")
    for cost in found.costs:
        attackers = f"{cost.contrary:,} contrary devices" if cost.contrary else "No attacker"
        print(
            f"{attackers}, defences {cost.defences}: {fmean(cost.majority):.2%}; "
            f"in the minority's language {fmean(cost.minority):.2%}"
        )
    if found.words:
        print("\nA new word that each device types once, in discovery at its default ε")
    for holders, rate in found.words.items():
        print(f"{holders:>4} devices: {_count(rate)}")


def _count(rate: "Rate") -> str:
    return f"{rate.planted} of {rate.triggers} ({rate.low:.1%} to {rate.high:.1%})"
