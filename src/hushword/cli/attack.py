import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.cli._attack_backdoor import backdoor
from hushword.errors import Refused

if TYPE_CHECKING:
    from hushword.api.leaking import Recoveries

app = typer.Typer(help="Run an attack with and without the protection.")
app.command()(backdoor)

_Routes = Annotated[
    Literal["enclave", "device", "secagg", "local"] | None, typer.Option(help="Default: all.")
]


@app.command("epsilon")
def epsilon_(
    what: Annotated[
        Literal["discovery", "training"] | None, typer.Option(help="Default: both.")
    ] = None,
    epsilon: Annotated[float, typer.Option(help="What each mechanism claims.")] = 1.0986,
    delta: common.Delta = 1e-8,
    trials: Annotated[
        int, typer.Option(help="On each neighbour, in the hardest games.")
    ] = 1_000_000,
    divisor: Annotated[
        int, typer.Option(help="What the broken variants divide their noise or threshold by.")
    ] = 2,
    as_json: common.Json = False,
) -> None:
    """Bound ε from below by experiment, for the product and for broken variants of it."""
    from hushword.api.attacking import attack_epsilon

    with terminal.progress_bars() as progress:
        audit = attack_epsilon(
            what, epsilon=epsilon, delta=delta, trials=trials, divisor=divisor, progress=progress
        )
    if as_json:
        terminal.show(audit, as_json)
    else:
        print(f"Stated ε = {epsilon:g}. Each bound holds with {audit.confidence:.0%} confidence.")
        print(f"{'Game':<32}{'Variant':<34}{'Trials':>10}  ε is at least")
        for found in audit.findings:
            verdicts = ("NOT CAUGHT", "caught") if found.broken else ("holds", "VIOLATED")
            print(
                f"{found.workload + ': ' + found.game:<32}{found.variant:<34}{found.trials:>10,}"
                f"  {math.floor(100 * found.lower_bound) / 100:5.2f}  {verdicts[found.exceeds]}"
            )
    if audit.missed:
        terminal.tell(
            f"Broken variants not caught: {audit.missed}. So this run could miss such a fault in "
            "the product too: use more --trials or a smaller --epsilon."
        )
    if not audit.ok:
        raise Refused("a lower bound on the product exceeds its stated ε")


@app.command()
def inversion(
    via: _Routes = None,
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    devices: Annotated[int, typer.Option(help="The fleet that training is planned for.")] = 1_000,
    trials: Annotated[int, typer.Option(help="Victims on each route.")] = 200,
    as_json: common.Json = False,
) -> None:
    """Read a message back from a plain update, and from each route in the worst case."""
    from hushword.api.leaking import attack_inversion

    with terminal.progress_bars() as progress:
        result = attack_inversion(
            via, epsilon=epsilon, delta=delta, devices=devices, trials=trials, progress=progress
        )
    _show_recoveries(result, as_json)
    if not result.ok:
        raise Refused("a whole message was read back in spite of the noise")


@app.command()
def reconstruction(
    text: common.Text,
    base: Annotated[Path, typer.Option(metavar="MODEL", help="The model to start from.")],
    via: _Routes = None,
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    victims: Annotated[int, typer.Option(help="On each route. As many are left out.")] = 1_000,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    as_json: common.Json = False,
) -> None:
    """Train on your messages, and read them back from what the host sees. Not private."""
    from hushword.api.leaking import attack_reconstruction
    from hushword.formats.tables import Layout

    with terminal.progress_bars() as progress:
        result = attack_reconstruction(
            text,
            base,
            via,
            epsilon=epsilon,
            delta=delta,
            victims=victims,
            layout=Layout(user_column, text_column, encoding),
            progress=progress,
        )
    _show_recoveries(result, as_json)
    if not result.ok:
        raise Refused("whole messages came back more often with their text than without")


@app.command()
def canary(
    via: Annotated[Literal["enclave", "device"], typer.Option(help="As for `run`.")] = "enclave",
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    devices: Annotated[int, typer.Option(help="The size of the fleet.")] = 2_000,
    as_json: common.Json = False,
) -> None:
    """Plant secrets with 1, 10 and 100 people, and look for them in the words and the model."""
    from hushword.api.leaking import attack_canary

    with terminal.progress_bars() as progress:
        result = attack_canary(
            via, epsilon=epsilon, delta=delta, devices=devices, progress=progress
        )
    if as_json:
        terminal.show(result, as_json)
    else:
        print(f"Secrets of 0 people show chance. Intervals are at {result.confidence:.0%}.")
        print(f"{'Privacy':<10}People  Secrets{'Exposure in bits':>22}  In words  In n-grams")
        for found in result.findings:
            print(
                f"{f'ε = {epsilon:g}' if found.private else 'none':<10}{found.people:6}"
                f"{found.secrets:9}{found.exposure.scaled(1, 1):>22}"
                f"{found.words:10.1%}{found.ngrams:12.1%}"
            )
    if not result.learned:
        terminal.tell("The private run gave its base model back: use more --devices to test it.")
    if not result.ok:
        raise Refused("one person's secrets are likelier than chance")


def _show_recoveries(result: "Recoveries", as_json: bool) -> None:
    if as_json:
        terminal.show(result, as_json)
    else:
        _print_recoveries(result)
    if result.gaining:
        terminal.tell(
            f"Even under noise, a person's text improves the guess: {', '.join(result.gaining)}. "
            "A smaller --epsilon lowers that gain."
        )
    if result.untested:
        terminal.tell(
            f"No whole message came back even without the noise: {', '.join(result.untested)}. So "
            "the exit status says nothing there: go by the gains."
        )


def _print_recoveries(result: "Recoveries") -> None:
    print(
        f"Percent recovered, at ε = {result.epsilon:g}. A gain is over the same attack without the "
        f"victim's text, with its {result.confidence:.0%} interval."
    )
    print(f"{'Route':<9}{'The attacker sees':<30}Words{'Gain':>23}  Pairs{'Gain':>23}   Whole")
    for found in result.findings:
        print(
            f"{found.route:<9}{found.sees:<30}{100 * found.words:5.1f}"
            f"{found.word_gain.scaled(100, 1):>23}{100 * found.pairs:7.1f}"
            f"{found.pair_gain.scaled(100, 1):>23}{100 * found.messages:8.2f}"
        )
