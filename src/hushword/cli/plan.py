from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.errors import InputError

if TYPE_CHECKING:
    from hushword.api.planning import Forecast


def command(
    users: Annotated[int | None, Option(metavar="N", help="The size of the fleet.")] = None,
    text: Annotated[
        list[Path] | None,
        Argument(metavar="[TEXT]...", help="Text like the fleet's. Default: a generated fleet."),
    ] = None,
    vocab: Annotated[Path | None, Option(metavar="FILE", help="The dictionary, for TEXT.")] = None,
    via: common.DiscoveryRoute = "enclave",
    epsilon: Annotated[
        list[float] | None, Option(help="May be repeated. Default: 0.5, 1.0986, 4 and 8.")
    ] = None,
    delta: common.Delta = 1e-8,
    votes: common.Votes = None,
    local_epsilon: common.LocalEpsilon = None,
    users_per_layer: common.UsersPerLayer = None,
    word: Annotated[
        list[str] | None, Option(help="Find the fleet that this word of TEXT needs.")
    ] = None,
    share: Annotated[
        list[float] | None,
        Option(help="The same for a word that this fraction of the people type."),
    ] = None,
    words_per_user: Annotated[
        int | None, Option(metavar="N", help="Unknown words of a generated person. Default: 5.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="An HTML page, with charts.")] = None,
    language: common.Language = None,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Forecast the words that a fleet would reveal. Figures from TEXT are not private."""
    from hushword.api.local_planning import plan_local
    from hushword.api.planning import EPSILONS, plan
    from hushword.formats.tables import Layout
    from hushword.protocol.trie import trie_setting

    layout = Layout(user_column, text_column, encoding)
    setting = trie_setting(votes, local_epsilon, users_per_layer)
    if via == "local":
        if word or share or out or len(epsilon or ()) > 1:
            raise InputError("--via local takes one --epsilon, and no --word, --share or --out")
        with terminal.progress_bars() as progress:
            local = plan_local(
                text or (),
                vocab,
                users=users,
                epsilon=epsilon[0] if epsilon else None,
                delta=delta,
                setting=setting,
                words_per_user=words_per_user,
                language=language,
                layout=layout,
                progress=progress,
            )
        terminal.show(local if as_json else vars(local) | {"notices": None}, as_json)
        return
    if setting:
        raise InputError("--votes and --local-epsilon belong to --via local")
    if users is None:
        raise InputError("give the fleet's size with --users")
    with terminal.progress_bars() as progress:
        forecast = plan(
            text or (),
            vocab,
            users=users,
            via=via,
            epsilons=epsilon or EPSILONS,
            delta=delta,
            words=word or (),
            shares=share or (),
            words_per_user=words_per_user,
            out=out,
            language=language,
            layout=layout,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        terminal.show(forecast, as_json)
    else:
        _print(forecast)


def _print(forecast: "Forecast") -> None:
    def count(number: float | None) -> str:
        return "none" if number is None else f"{number:,.0f}"

    row = "{:>8}{:>10}{:>22}{:>22}{:>30}".format
    print(row("ε", "Words", "Likely range", "Unknown use covered", "People who must type a word"))
    for at in forecast.prospects:
        span = f"{count(at.low)} to {count(at.high)}"
        print(row(f"{at.epsilon:g}", count(at.words), span, f"{at.covered:.1%}", count(at.holders)))
    for needs in zip(*(at.needs for at in forecast.prospects), strict=True):
        if needs[0].share:
            print(f"\n{needs[0].word or 'A word'}, typed by {100 * needs[0].share:.3g}%, needs:")
            for at, need in zip(forecast.prospects, needs, strict=True):
                print(
                    f"  at ε = {at.epsilon:g}, {count(need.users)} people for an even chance, "
                    f"{count(need.users_likely)} for nine in ten"
                )
