"""What a fleet would yield, worked out before anyone's privacy is spent."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from hushword.api.inputs import Paths, Vocab, as_paths
from hushword.crypto.stream import Stream
from hushword.errors import InputError
from hushword.formats.output import check_new, write_new
from hushword.formats.tables import Layout, read_people
from hushword.lab import planner
from hushword.lab.planner import MOST_USERS, TESTED_REACH, Chances, Selector
from hushword.lab.populations import Generated, Population, Proxy
from hushword.lab.summed_planner import in_secure_sums
from hushword.progress import Progress, silent
from hushword.protocol.task import check_budget
from hushword.protocol.union import CAP
from hushword.report.charts import line_chart
from hushword.report.pages import render

Simulation = Callable[[int, float, float, Stream], Selector]
"""From a fleet's size, ε and δ to a route's selection."""

ROUTES: Mapping[str, Simulation] = {"enclave": planner.in_enclave, "secagg": in_secure_sums}
EPSILONS = (0.5, 1.0986, 4.0, 8.0)

_MOST_EPSILONS = 7
_USUAL = Layout()
_USUAL_WORDS_EACH = 5
_CHART_FACTORS = (0.1, 0.3, 3, 10)
_FEW_WORDS = 3
_FEW_HOLDERS = 10
_EVEN, _LIKELY = 0.5, 0.9

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Need:
    """The fleet that one word needs. None stands for a word that no fleet reveals."""

    word: str | None
    share: float
    """Of the people, who type it."""
    users: int | None
    """For an even chance."""
    users_likely: int | None
    """For nine chances in ten."""


@dataclass(frozen=True)
class Prospect:
    epsilon: float
    words: float
    """The expected number. One run is likely to find from `low` to `high`."""
    low: float
    high: float
    covered: float
    """The share of out-of-vocabulary use that those words make up."""
    holders: int | None
    """How many people must type a word to give it an even chance."""
    needs: list[Need]


@dataclass(frozen=True)
class Forecast:
    users: int
    via: str
    delta: float
    proxy_users: int | None
    """None for a generated fleet."""
    prospects: list[Prospect]
    notices: list[str]


@dataclass(frozen=True)
class StandIn:
    """The people who stand in for a fleet's: those of some text, or generated ones."""

    population: Population
    known: str = ""
    """The dictionary's folded words, one a line."""

    @classmethod
    def read(
        cls,
        text: Paths,
        vocab: Path | str | None,
        words_each: int | None,
        language: str | None,
        layout: Layout,
        progress: Progress,
    ) -> Self:
        if paths := as_paths(text):
            if vocab is None or words_each is not None:
                raise InputError("with TEXT, give --vocab and leave out --words-per-user")
            dictionary = Vocab.read(vocab, language)
            people, known = read_people(paths, layout, progress=progress), dictionary.known(())
            proxy = Proxy.read(people, dictionary.tokeniser, known, progress)
            return cls(proxy, known["known.txt"].decode())
        if vocab is not None:
            raise InputError("--vocab and --word need TEXT; for a generated fleet, use --share")
        if words_each is not None and not 1 <= words_each <= CAP:
            raise InputError(f"--words-per-user must be from 1 to {CAP}")
        return cls(Generated(words_each or _USUAL_WORDS_EACH))

    def notices(self, users: int) -> list[str]:
        people = self.population
        if not isinstance(people, Proxy):
            return [
                f"This fleet is generated, with about {people.words_each} unknown words a person "
                "by Zipf's law. Text like the real fleet's gives a better forecast."
            ]
        notices = ["These figures come from the text without noise: they are NOT private."]
        if users > people.known:
            notices.append(
                f"They are extrapolated from {people.known:,} people to {users:,} like them."
                + (users > TESTED_REACH * people.known)
                * f" Past {TESTED_REACH} times as many, take them as a rough guide."
            )
        return notices


def plan(
    text: Paths = (),
    vocab: Path | str | None = None,
    *,
    users: int,
    via: str = "enclave",
    epsilons: Iterable[float] = EPSILONS,
    delta: float = 1e-8,
    words: Sequence[str] = (),
    shares: Sequence[float] = (),
    words_per_user: int | None = None,
    out: Path | str | None = None,
    language: str | None = None,
    layout: Layout = _USUAL,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Forecast:
    """What `discover` would find among `users` people. Figures from `text` are NOT private.

    The people are like those of `text`, or else generated with about `words_per_user` unknown
    words each. For each of `words` in the text, and for a word that each of `shares` of the people
    type, it finds the fleet that is needed. `out` names an HTML page, with charts.
    """
    text, epsilons = as_paths(text), sorted(set(epsilons))
    _check(users, via, epsilons, delta, shares)
    if out and Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the charts are a web page: end --out in .html, not {out}")
    if out:
        check_new(Path(out), overwrite)
    wanted: list[tuple[str | None, float]] = [(None, share) for share in shares]
    if words and not text:
        raise InputError("--vocab and --word need TEXT; for a generated fleet, use --share")
    people = StandIn.read(text, vocab, words_per_user, language, layout, progress)
    population, proxy_users, notices = people.population, None, people.notices(users)
    if isinstance(population, Proxy):
        proxy_users = population.known
        wanted += [(word, population.share_of(word)) for word in words]
        notices += _caveats(population, wanted)

    fleets = [_Fleet(population, ROUTES[via], epsilon, delta) for epsilon in epsilons]
    prospects = []
    for fleet in fleets:
        prospects.append(fleet.prospect(users, wanted))
        progress("Simulating", len(prospects), len(fleets))
    notices += _advice(fleets, prospects, users)
    forecast = Forecast(users, via, delta, proxy_users, prospects, notices)
    if out:
        write_new(Path(out), _page(forecast, fleets, progress), overwrite)
    for notice in notices:
        _log.warning(notice)
    return forecast


def check_users(users: int) -> None:
    if not 1 <= users <= MOST_USERS:
        raise InputError(f"--users must be from 1 to {MOST_USERS:,}")


def _check(
    users: int, via: str, epsilons: Sequence[float], delta: float, shares: Sequence[float]
) -> None:
    check_users(users)
    if via not in ROUTES:
        raise InputError(f"--via must be one of {', '.join(ROUTES)}; for local, call plan_local")
    if not 1 <= len(epsilons) <= _MOST_EPSILONS:
        raise InputError(f"give from 1 to {_MOST_EPSILONS} values of --epsilon")
    for epsilon in epsilons:
        check_budget(epsilon, delta)
    if not all(1e-12 <= share <= 1 for share in shares):
        raise InputError("--share is a fraction of the people, such as 0.01: from 1e-12 to 1")


def _caveats(proxy: Proxy, wanted: Sequence[tuple[str | None, float]]) -> list[str]:
    notices = []
    for word, share in wanted:
        if word is not None and not share:
            notices.append(
                f"Nobody in the text would send {word!r}: it is in the dictionary, is scrubbed, or "
                "is not typed there. Give its share of the people with --share."
            )
        elif word is not None and (holders := round(share * proxy.known)) < _FEW_HOLDERS:
            notices.append(f"The figures for {word!r} are rough: the text has it from {holders}.")
    return notices


@dataclass(frozen=True)
class _Fleet:
    """One kind of people on one route and budget, in any number."""

    population: Population
    simulation: Simulation
    epsilon: float
    delta: float

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng()

    def _selector(self, users: int) -> Selector:
        return self.simulation(users, self.epsilon, self.delta, Stream())

    def predict(self, users: int) -> planner.Yield:
        return planner.predict(self.population, self._selector(users), self._random)

    def chances(self, users: int) -> Chances:
        return Chances.of(self.population, self._selector(users), self._random)

    def prospect(self, users: int, wanted: Sequence[tuple[str | None, float]]) -> Prospect:
        found, chances = self.predict(users), self.chances(users)
        needs = [self._need(word, share, chances) for word, share in wanted]
        holders = chances.holders_for(_EVEN)
        return Prospect(
            self.epsilon, found.words, found.low, found.high, found.covered, holders, needs
        )

    def _need(self, word: str | None, share: float, chances: Chances) -> Need:
        guess = chances.holders_for(_EVEN)
        if not (share and guess):
            return Need(word, share, None, None)
        # A word's rivals change with the fleet's size, so look again at about the size it needs.
        chances = self.chances(min(math.ceil(guess / share), MOST_USERS))
        users, likely = map(partial(chances.users_for, share), (_EVEN, _LIKELY))
        return Need(word, share, users, likely)


def _advice(fleets: Sequence[_Fleet], prospects: Sequence[Prospect], users: int) -> list[str]:
    """What would help at the largest ε that finds next to nothing."""
    poor = [f for f, p in zip(fleets, prospects, strict=True) if p.words < _FEW_WORDS]
    if not poor:
        return []
    larger = (users * 2**power for power in range(1, int(math.log2(MOST_USERS / users)) + 1))
    enough = next((size for size in larger if poor[-1].predict(size).words >= _FEW_WORDS), None)
    helps = [f"about {enough:,} people would find a few words"] if enough else []
    helps += ["a larger ε needs fewer people"] if enough else ["no fleet of such people would do"]
    return [
        f"At ε = {poor[-1].epsilon:g} or less, expect nothing or next to nothing: "
        f"{'; '.join(helps)}; a curated list costs no privacy."
    ]


def _page(forecast: Forecast, fleets: Sequence[_Fleet], progress: Progress) -> bytes:
    others = {min(math.ceil(forecast.users * factor), MOST_USERS) for factor in _CHART_FACTORS}
    words, covered = {}, {}
    for fleet, prospect in zip(fleets, forecast.prospects, strict=True):
        found: dict[int, planner.Yield | Prospect] = {size: fleet.predict(size) for size in others}
        points = sorted((found | {forecast.users: prospect}).items())
        name = f"ε = {fleet.epsilon:g}"
        words[name] = [(size, point.words) for size, point in points]
        covered[name] = [(size, 100 * point.covered) for size, point in points]
        progress("Drawing the charts", len(words), len(fleets))
    charts = [
        line_chart(words, "Words found", "People", "Words", log_x=True),
        line_chart(covered, "Out-of-vocabulary use covered", "People", "%", log_x=True),
    ]
    return render("plan.html", forecast=forecast, charts=charts)
