"""The words that discovery finds in real text, beside the baselines."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.stats import spearmanr

from benchmarks import discovery_fleets as fleets
from benchmarks.baselines import CAPPED, LAPLACE, SIPS, yields
from benchmarks.discovery_fleets import CORPORA, DELTA, EPSILONS, contributions, released
from benchmarks.markdown import at_least, paragraph, reaching, section, table
from hushword.protocol.words import plan_words
from hushword.text.tokens import Tokeniser
from hushword.workloads.holdings import Holdings
from hushword.workloads.items import known_items
from hushword.workloads.words import WordsAggregate, WordsDevice

RUNS = 10
OURS = "Hushword"
YIELD_HEADER = "Fleet", OURS, LAPLACE, CAPPED, SIPS, "Over the best"
MARGINS = {LAPLACE: 5, CAPPED: 2, SIPS: 2}
"""The targets at ε = ln 3, on IRC and wherever devices hold ten words or so."""
FLOOR, RANKING = 0.85, 0.8

Yields = dict[str, float]
Rows = dict[str, tuple[float, ...]]
"""Each folded word's share, and the ends of its interval."""


def compared(holdings: Holdings, epsilon: float, found: Sequence[int]) -> Yields:
    return {OURS: float(np.mean(found))} | yields(holdings, epsilon, DELTA, 1 + len(found) // 5)


def yield_row(name: str, by_epsilon: Sequence[Yields]) -> list[str]:
    def words(mean: float) -> str:
        return f"{mean:,.0f}" if mean >= 10 else f"{mean:.1f}"

    cells = [" / ".join(words(one[method]) for one in by_epsilon) for method in (OURS, *MARGINS)]
    bests = [max(one[method] for method in MARGINS) for one in by_epsilon]
    if max(bests) < 1:
        return [name, *cells, "No baseline finds a word"]
    ratios = [one[OURS] / best for one, best in zip(by_epsilon, bests, strict=True)]
    shown = " / ".join(f"{ratio:.2f}" for ratio in ratios)
    return [name, *cells, f"{shown} ({at_least(min(ratios), FLOOR)})"]


def margins(by_fleet: Mapping[str, Yields]) -> None:
    table(
        ("At ε = ln 3, times the words of", *MARGINS),
        (
            (name, *(reaching(one[OURS] / one[m], aim, "{:.2f}") for m, aim in MARGINS.items()))
            for name, one in by_fleet.items()
        ),
    )


def rows(words: bytes, tokeniser: Tokeniser) -> Rows:
    cells = (line.split("\t") for line in words.decode().splitlines()[1:])
    return {tokeniser.fold(word): tuple(map(float, numbers)) for word, *numbers in cells}


def truthfulness(
    runs: Sequence[Rows], uses: Counter[str], shares: Counter[str]
) -> tuple[float, float]:
    ranks = [spearmanr([row[0] for row in run.values()], [uses[w] for w in run])[0] for run in runs]
    covered = [low <= shares[w] <= high for run in runs for w, (_, low, high) in run.items()]
    return np.mean(ranks), np.mean(covered)


def main() -> None:
    section(
        "Discovery yield",
        f"""Words found at δ = 10⁻⁸ with all of the budget counted: the mean of {RUNS} runs of the
        product's devices, aggregation and exact noise, without envelopes. Each cell has ε = ln 3,
        then ε = 4. The baselines have the same neighbours and candidates, and their caps and splits
        are tuned on the data for free. Laplace's cap is that of TensorFlow Federated's tutorial.
        The capped count is the best of Laplace, Gaussian and Desfontaines' optimal rule, which is
        the most that PipelineDP's defaults or OpenDP could give. DP-SIPS has one to three
        rounds.""",
    )
    irc: dict[str, Yields] = {}
    ranked: list[tuple[str, ...]] = []

    def measured() -> Iterator[list[str]]:
        for corpus, name in CORPORA.items():
            people, vocab, found = fleets.people(corpus), fleets.vocab(corpus[:2]), []
            tokeniser, files = vocab.tokeniser, vocab.known(())
            holdings, uses, shares = fleets.candidates(people, tokeniser, known_items(files))
            device = WordsDevice(plan_words(len(people), 1, DELTA), tokeniser, files)
            sent = contributions(device, people)
            for label, epsilon in EPSILONS.items():
                half = WordsAggregate(plan_words(len(people), epsilon, DELTA), tokeniser, files)
                runs = [rows(released(half, sent)["words.tsv"], tokeniser) for _ in range(RUNS)]
                found.append(compared(holdings, epsilon, list(map(len, runs))))
                if corpus in fleets.LARGE_CORPORA:
                    rank, held = truthfulness(runs, uses, shares)
                    aimed = corpus == "en_ubuntu_irc"
                    shown = reaching(rank, RANKING, "{:.2f}") if aimed else f"{rank:.2f}"
                    ranked.append((name, label, shown, f"{held:.0%}"))
            if corpus == "en_ubuntu_irc":
                irc[name] = found[0]
            yield yield_row(f"{name} ({len(people):,})", found)

    table(YIELD_HEADER, measured())
    margins(irc)
    paragraph("Each word comes with its share of all typed words, and a 90% interval.")
    table(("Fleet", "ε", "Spearman with the true counts", "Intervals that hold the truth"), ranked)
    paragraph(
        """The corpora, here and below, are by Kummerfeld and others (IRC), the contributors of 14
        open-source projects (commits), Demszky and others (GoEmotions, from Reddit), UC Davis
        (COWS-L2H, essays) and Tatoeba's contributors. The dictionaries are AOSP's (English and
        Spanish), AnySoftKeyboard's (Indonesian) and Rime's (Chinese)."""
    )


if __name__ == "__main__":
    main()
