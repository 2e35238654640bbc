import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from hushword.cli import _common as common
from hushword.cli import _terminal as terminal
from hushword.cli._client import Ca, Id, Token, Url, connect
from hushword.errors import InputError

if TYPE_CHECKING:
    from hushword.service.messages import Status

app = Typer(help="Open a task on a host, and see it through.")
opening = Typer(help="Open a task, and print its id.", no_args_is_help=True)
app.add_typer(opening, name="open")

_MOST_SHOWN = 20


Users = Annotated[
    int | None,
    Option(metavar="N", help="The devices expected. Default: as many as the host last counted."),
]
Days = Annotated[float, Option(help="For how long it takes uploads, unless it is closed sooner.")]
Weekly = Annotated[bool, Option("--weekly", help="Open it again every week.")]
Trust = Annotated[
    Path | None,
    Option(metavar="FILE", help="The trust file that the devices have. Default: the host's word."),
]


@opening.command()
def discover(
    vocab: common.Vocab,
    url: Url,
    token: Token,
    what: common.What = "words",
    via: common.DiscoveryRoute = "enclave",
    epsilon: common.DiscoveryEpsilon = None,
    delta: common.Delta = 1e-8,
    votes: common.Votes = None,
    local_epsilon: common.LocalEpsilon = None,
    users_per_layer: common.UsersPerLayer = None,
    language: common.Language = None,
    deny: common.Deny = None,
    after: common.After = None,
    users: Users = None,
    days: Days = 6,
    weekly: Weekly = False,
    trust: Trust = None,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Find the words that many people type and the dictionary lacks."""
    from hushword.api.opening import Campaign, open_discovery
    from hushword.api.plans import Discovery
    from hushword.protocol.trie import trie_setting

    setting = trie_setting(votes, local_epsilon, users_per_layer)
    opened = open_discovery(
        connect(url, token, ca),
        vocab,
        Discovery(what, via, epsilon, delta, setting),
        Campaign(users, days, weekly, trust),
        language=language,
        deny=deny or (),
        after=after,
    )
    _show_opened(opened, as_json)


@opening.command()
def train(
    url: Url,
    token: Token,
    base: Annotated[
        Path | None,
        Option(metavar="MODEL", help="The model to start from. Default: that of --after."),
    ] = None,
    words: Annotated[
        Path | None,
        Option(metavar="FILE", help="Words to add to the vocabulary: a words.tsv or a list."),
    ] = None,
    via: common.TrainingRoute = "enclave",
    epsilon: common.Epsilon = 8.0,
    delta: common.Delta = 1e-6,
    after: common.After = None,
    users: Users = None,
    days: Days = 6,
    trust: Trust = None,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Train a next-word model on people's text, privately."""
    from hushword.api.opening import Campaign, open_training

    opened = open_training(
        connect(url, token, ca),
        base,
        Campaign(users, days, trust=trust),
        words=words,
        via=via,
        epsilon=epsilon,
        delta=delta,
        after=after,
    )
    _show_opened(opened, as_json)


@opening.command()
def regions(
    shares: Annotated[
        list[str], Argument(metavar="REGION=SHARE...", help="As expected: US=0.6 GB=25%.")
    ],
    url: Url,
    token: Token,
    language: Annotated[str, Option("--lang", metavar="TAG", help="Of the devices.")] = "en",
    epsilon: common.Epsilon = 0.25,
    delta: common.Delta = 1e-8,
    days: Days = 6,
    weekly: Weekly = False,
    trust: Trust = None,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Count the devices by region, with noise, for the health page."""
    from hushword.api.opening import Campaign, open_regions

    expected = dict(map(_expected_share, shares))
    if len(expected) < len(shares):
        raise InputError("a region is named twice")
    opened = open_regions(
        connect(url, token, ca),
        expected,
        Campaign(days=days, weekly=weekly, trust=trust),
        language=language,
        epsilon=epsilon,
        delta=delta,
    )
    _show_opened(opened, as_json)


@app.command("list")
def list_(url: Url, token: Token, ca: Ca = None, as_json: common.Json = False) -> None:
    """All tasks, oldest first: id, state, workload and uploads."""
    statuses = connect(url, token, ca).statuses()
    if as_json:
        terminal.show({"tasks": [one.model_dump() for one in statuses]}, as_json)
        return
    for one in statuses:
        print(one.id, one.state, one.workload, one.uploads, sep="\t")


@app.command()
def status(key: Id, url: Url, token: Token, ca: Ca = None, as_json: common.Json = False) -> None:
    """Where a task stands."""
    _show(connect(url, token, ca).status(key), as_json)


@app.command()
def close(
    key: Id,
    url: Url,
    token: Token,
    one_round: Annotated[
        bool, Option("--round", help="Only the present round, of a task that has many.")
    ] = False,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Take no more uploads, and wait for the release."""
    from hushword.api.operating import close_task

    with terminal.progress_bars() as progress:
        closed = close_task(connect(url, token, ca), key, one_round=one_round, progress=progress)
    _show(closed, as_json)


@app.command()
def cancel(
    key: Id,
    url: Url,
    token: Token,
    only_recurrence: Annotated[
        bool, Option("--only-recurrence", help="Let the task go on, but open no further week.")
    ] = False,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """End a task without its release, delete its uploads, and stop it from recurring."""
    _show(connect(url, token, ca).cancel(key, only_recurrence), as_json)


@app.command()
def resume(key: Id, url: Url, token: Token, ca: Ca = None, as_json: common.Json = False) -> None:
    """Lift a withheld task's pause, and begin it again. Prints the new id: devices pay anew."""
    server = connect(url, token, ca)
    successor = server.resume(key)
    if still := next((one for one in server.statuses() if one.state == "paused"), None):
        terminal.tell(f"That pause is lifted, but another stands: {still.reason}")
    else:
        terminal.tell("The pause is lifted.")
    if as_json or not successor.id.startswith(key):
        _show_opened(successor, as_json)


@app.command()
def fetch(
    key: Id,
    out: common.Out,
    url: Url,
    token: Token,
    after: Annotated[
        Path | None, Option(metavar="DIR", help="An earlier folder, whose review carries over.")
    ] = None,
    trust: Trust = None,
    overwrite: common.Overwrite = False,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Audit the host's log, and write a finished task's results."""
    from hushword.api.operating import fetch_task

    server = connect(url, token, ca)
    learned = fetch_task(server, key, out, trust=trust, after=after, overwrite=overwrite)
    terminal.show(learned, as_json)


@app.command("import")
def import_(
    key: Id,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Sealed files, or folders.")],
    url: Url,
    token: Token,
    ca: Ca = None,
    as_json: common.Json = False,
) -> None:
    """Hand in uploads that arrived as sealed files. The good ones count even if others fail."""
    from hushword.api.operating import import_uploads

    with terminal.progress_bars() as progress:
        taken = import_uploads(connect(url, token, ca), key, files, progress)
    for name, why in list(taken.refused.items())[:_MOST_SHOWN]:
        terminal.tell(f"{name} was refused: {why}")
    counts = {"new": taken.new, "repeated": taken.repeated, "refused": len(taken.refused)}
    terminal.show(counts, as_json)
    if taken.refused:
        raise Exit(1)


def _expected_share(text: str) -> tuple[str, float]:
    if not (match := re.fullmatch(r"([^=]+)=(\d*\.?\d+)(%?),?", text.strip())):
        raise InputError(f"a region is written like US=0.6 or US=60%, not {text}")
    return match[1], float(match[2]) / (100 if match[3] else 1)


def _show(status: "Status", as_json: bool) -> None:
    fields = status.model_dump()
    for name in () if as_json else ("closes", "expires", "recurs"):
        fields[name] = fields[name] and time.strftime("%F %R UTC", time.gmtime(fields[name]))
    terminal.show(fields, as_json)


def _show_opened(opened: "Status", as_json: bool) -> None:
    if as_json:
        terminal.show(opened.model_dump(), as_json)
    else:
        print(opened.id)
