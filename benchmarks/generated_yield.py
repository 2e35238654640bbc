"""The words that discovery finds as fleets and their sets of words grow, beside the baselines."""

from functools import cache
from itertools import product

from benchmarks.discovery_fleets import DELTA, EPSILONS
from benchmarks.discovery_yield import YIELD_HEADER, Yields, compared, margins, yield_row
from benchmarks.markdown import chart, section, table
from hushword.crypto.stream import Stream
from hushword.lab.generated import generated
from hushword.privacy.noise import Noise
from hushword.protocol.words import plan_words
from hushword.report.charts import line_chart
from hushword.workloads.union import SetUnion

RUNS = {1_000: 20, 10_000: 5, 100_000: 1, 1_000_000: 1}
"""By the number of devices."""


@cache
def found(words: int, devices: int) -> list[Yields]:
    """At each ε."""
    # Exactly one word a device is the case that is hardest to match.
    holdings = generated(devices, words, seed=devices + words, spread=0.5 * (words > 1))
    holdings, each = holdings.compacted()[0], []
    for epsilon in EPSILONS.values():
        union = SetUnion(plan_words(devices, epsilon, DELTA), Noise(Stream()))
        sizes = [union.release(holdings).words.size for _ in range(RUNS[devices])]
        each.append(compared(holdings, epsilon, sizes))
    return each


def main() -> None:
    section(
        "Generated yield",
        f"""As in [Discovery yield](#discovery-yield), for the set union on devices that draw their
        unknown words by Zipf's law with exponent 1.05. The fleets, from the smallest, are run
        {", ".join(map(str, RUNS.values()))} times. Each cell has ε = ln 3, then ε = 4.""",
    )
    fleets = product((1, 2, 10, 50), RUNS)
    table(YIELD_HEADER, (yield_row(f"{n:,} devices of {w}", found(w, n)) for w, n in fleets))
    ten = {devices: found(10, devices)[0] for devices in RUNS}
    margins({f"{devices:,} devices of 10": yields for devices, yields in ten.items()})
    curves = {method: [(n, ten[n][method]) for n in ten] for method in YIELD_HEADER[1:-1]}
    title = "Words found at ε = ln 3, with ten unknown words a device"
    drawn = line_chart(curves, title, "Devices", "Words", log_x=True, log_y=True)
    chart("discovery-yield", "Words found against the size of the fleet", drawn)


if __name__ == "__main__":
    main()
