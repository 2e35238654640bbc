"""The planner's forecasts beside real runs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks import discovery_fleets as fleets
from benchmarks.discovery_fleets import CORPORA, DELTA, EPSILONS, contributions, released
from benchmarks.markdown import paragraph, section, table, verdict
from hushword.crypto.stream import Stream
from hushword.lab import planner
from hushword.lab.generated import generated as generated_fleet
from hushword.lab.populations import Generated, Proxy
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.tables import read_words
from hushword.protocol.words import plan_words
from hushword.workloads.union import SetUnion
from hushword.workloads.words import WordsAggregate, WordsDevice

RUNS, TOLERANCE = 8, 0.15
PARTS = (1, 3, 10, 30)
"""The planner is shown one in so many of the people, and forecasts for all of them."""
GENERATED = (5_000, 5), (100_000, 50), (1_000_000, 1), (1_000_000, 5)

numbers = np.random.default_rng()


def error(forecast: planner.Yield, real: float, judged: bool) -> str:
    if real < 1:
        return f"{forecast.words:.1f} words"
    off = forecast.words / real - 1
    shown = f"{off:+.0%}" + ("" if forecast.low <= real <= forecast.high else " †")
    return f"{shown} ({verdict(f'±{TOLERANCE:.0%}', abs(off) <= TOLERANCE)})" if judged else shown


def even_chance(proxy: Proxy, selector: planner.Selector, found: Counter[str]) -> str:
    """How often the words came out for which this fleet is said to give an even chance."""
    even = planner.Chances.of(proxy, selector, numbers).holders_for(0.5)
    holders = np.bincount(proxy.holdings.words)
    near = [proxy.spellings[word] for word in np.flatnonzero(abs(holders / even - 1) <= 0.15)]
    return f"{np.mean([found[word] for word in near]) / RUNS:.0%} of {len(near)} words"


def corpus(name: str) -> Iterator[tuple[str, ...]]:
    people, vocab = fleets.people(name), fleets.vocab(name[:2])
    tokeniser, files, users = vocab.tokeniser, vocab.known(()), len(people)
    sent = contributions(WordsDevice(plan_words(users, 1, DELTA), tokeniser, files), people)
    samples = ([people[place] for place in numbers.permutation(users)[::part]] for part in PARTS)
    proxies = [Proxy.read(sample, tokeniser, files, silent) for sample in samples]
    whole = proxies[0]
    for label, epsilon in EPSILONS.items():
        aggregate = WordsAggregate(plan_words(users, epsilon, DELTA), tokeniser, files)
        found: Counter[str] = Counter()
        for _ in range(RUNS):
            found.update(tokeniser.fold_all(read_words(released(aggregate, sent)["words.tsv"])))
        covered = sum(whole.uses[word] * runs for word, runs in found.items()) / RUNS
        real, selector = found.total() / RUNS, planner.in_enclave(users, epsilon, DELTA, Stream())
        forecasts = [planner.predict(proxy, selector, numbers) for proxy in proxies]
        yield (
            CORPORA[name],
            label,
            f"{real:.1f}",
            *(error(forecast, real, forecast is forecasts[0]) for forecast in forecasts),
            f"{covered / whole.uses.total():.1%} / {forecasts[0].covered:.1%}",
            even_chance(whole, selector, found) if real >= 20 else "",
        )


def generated() -> Iterator[tuple[object, ...]]:
    for users, each in GENERATED:
        holdings = generated_fleet(users, each, seed=users)
        for label, epsilon in EPSILONS.items():
            union = SetUnion(plan_words(users, epsilon, DELTA), Noise(Stream()))
            runs = RUNS if users < 100_000 else 1
            real = np.mean([union.release(holdings).words.size for _ in range(runs)])
            selector = planner.in_enclave(users, epsilon, DELTA, Stream())
            forecast = planner.predict(Generated(each), selector, numbers)
            yield users, each, label, f"{real:,.0f}", error(forecast, real, judged=True)


if __name__ == "__main__":
    section(
        "Planner",
        f"""The forecast's error against the mean of {RUNS} real runs on the whole corpus, at
        δ = 10⁻⁸ and without envelopes. The planner is shown all of the people, or a random part of
        them. † marks a truth outside the forecast's range. The last column takes the words whose
        holders are within 15% of the number said to give an even chance.""",
    )
    shown = ("From all", *(f"From 1/{part}" for part in PARTS[1:]))
    table(
        ("Corpus", "ε", "Real words", *shown, "Use covered, real / forecast", "Came out"),
        (row for name in CORPORA for row in corpus(name)),
    )
    paragraph("On generated fleets, which from 100,000 devices on are run once:")
    table(("Devices", "Words each", "ε", "Real words", "Error"), generated())
