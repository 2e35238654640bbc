"""The words that discovery finds through secure aggregation, beside the best capped count."""

from collections.abc import Iterator

import numpy as np

from benchmarks import discovery_fleets as fleets
from benchmarks.baselines import CAPPED, yields
from benchmarks.discovery_fleets import DELTA, EPSILONS
from benchmarks.markdown import at_least, section, table
from hushword.crypto.stream import Stream
from hushword.lab.generated import generated
from hushword.privacy.noise import Noise
from hushword.protocol.summed_words import plan_summed_words
from hushword.protocol.words import plan_words
from hushword.workloads.holdings import Holdings
from hushword.workloads.items import Pool, known_items
from hushword.workloads.unlinked_union import Entries, UnlinkedUnion
from hushword.workloads.words import WordsDevice

RUNS, DEVICES = 10, 20_000


def cells(sent: Holdings, held: Holdings) -> Iterator[str]:
    casts = [Entries.cast(sent, Stream()) for _ in range(RUNS)]
    for epsilon in EPSILONS.values():
        stage = plan_summed_words(sent.sizes.size, epsilon, DELTA)
        unions = ((UnlinkedUnion(stage, Noise(Stream()), cast), cast.samples) for cast in casts)
        found = [union.release(samples).words.size for union, samples in unions]
        mean, error = np.mean(found), np.std(found, ddof=1) / RUNS**0.5
        best = yields(held, epsilon, DELTA, 3)[CAPPED]
        yield from (f"{mean:.1f} ± {error:.1f}", at_least(mean, best, "{:.1f}"))


def rows() -> Iterator[tuple[str, ...]]:
    vocab = fleets.vocab("en")
    tokeniser, files = vocab.tokeniser, vocab.known(())
    for corpus in fleets.LARGE_CORPORA:
        people, known = fleets.people(corpus), known_items(files)
        stage = plan_words(len(people), 1, DELTA)
        lists = fleets.contributions(WordsDevice(stage, tokeniser, files), people)
        sent = Pool(lists, tokeniser, known, stage).holdings
        yield fleets.CORPORA[corpus], *cells(sent, fleets.candidates(people, tokeniser, known)[0])
    for size in (1, 2, 4, 10, 50):
        holdings = generated(DEVICES, size, seed=100 + size, spread=0.5 * (size > 1))
        yield f"{DEVICES:,} generated devices of {size}", *cells(holdings, holdings)


if __name__ == "__main__":
    section(
        "Secagg yield",
        f"""Words found by `--via secagg` at δ = 10⁻⁸: the mean and standard error of {RUNS} runs of
        the product's devices and selection, without tables and masks. The target is the
        [best capped count](#discovery-yield), which gives no casing or shares, and which no rule
        can beat at one word a device. The ranking by length was chosen on these three corpora.""",
    )
    table(("Fleet", *(name for e in EPSILONS for name in (f"ε = {e}", CAPPED))), rows())
