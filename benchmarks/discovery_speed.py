"""Selection beside PipelineDP, and the whole of `discover` beside its bare cost."""

import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import discovery_fleets as fleets
from benchmarks.discovery_fleets import DELTA, LN3, contributions, released
from benchmarks.inputs import DICTIONARIES, IRC, peer, peer_version
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.timing import Cost, cpu_seconds, hushword, seconds
from hushword.crypto.seal import PAD_OVERHEAD, Opener, seal
from hushword.crypto.stream import Stream
from hushword.formats.tables import read_people
from hushword.privacy.noise import Noise
from hushword.protocol.tables import read_words
from hushword.protocol.words import plan_words
from hushword.text.tokens import Tokeniser
from hushword.workloads.items import Pool, known_items
from hushword.workloads.union import SetUnion
from hushword.workloads.words import WordsAggregate, WordsDevice

DEVICES, TIMES_PEER, TIMES_BARE = 100_000, 4, 2

_PEER = """
import sys, time, pipeline_dp as dp
rows = [(user, word) for user, line in enumerate(sys.stdin) for word in line.split()]
start = time.perf_counter()
budget = dp.NaiveBudgetAccountant(float(sys.argv[1]), float(sys.argv[2]))
found = dp.DPEngine(budget, dp.LocalBackend()).select_partitions(
    rows,
    dp.SelectPartitionsParams(max_partitions_contributed=int(sys.argv[3])),
    dp.DataExtractors(privacy_id_extractor=lambda r: r[0], partition_extractor=lambda r: r[1]),
)
budget.compute_budgets()
print(len(list(found)), time.perf_counter() - start)
"""


def selection(each: int) -> Iterator[tuple[object, ...]]:
    stage = plan_words(DEVICES, LN3, DELTA)
    half = stage, Tokeniser("en"), {"known.txt": b""}
    texts = list(map(" ".join, fleets.unknown_words(DEVICES, each)))
    sent = contributions(WordsDevice(*half), ([text] for text in texts))
    start = time.perf_counter()
    words = len(read_words(released(WordsAggregate(*half), sent)["words.tsv"]))
    ours = time.perf_counter() - start
    yield each, "Hushword", words, f"{ours:.2f}", ""
    holdings = Pool(sent, half[1], set(), stage).holdings
    numbered = seconds(partial(SetUnion(stage, Noise(Stream())).release, holdings))
    yield each, "Hushword, once the strings are numbered", "", f"{numbered:.2f}", ""
    for cap in (8, 1):
        command = [peer("pipeline-dp"), "-c", _PEER, str(LN3), str(DELTA), str(cap)]
        found, theirs = subprocess.check_output(command, input="\n".join(texts), text=True).split()
        ratio = reaching(float(theirs) / ours, TIMES_PEER, "{:.1f}")
        yield each, f"PipelineDP, cap {cap}", int(found), f"{float(theirs):.2f}", ratio


def discover(text: Path) -> tuple[int, Cost]:
    """With the number of words found."""
    with TemporaryDirectory() as out:
        cost = hushword("discover", text, "--vocab", DICTIONARIES["en"], "--out", out)
        return len(fleets.found_in(Path(out))), cost


def whole(name: str, text: Path) -> tuple[str, ...]:
    cost, texts = discover(text)[1], list(map("\n".join, read_people([text])))
    vocab, opener = fleets.vocab("en"), Opener(os.urandom(32))
    known = known_items(vocab.known(()))
    padded = bytes(plan_words(len(texts), LN3, DELTA).contribution_size + PAD_OVERHEAD)

    def bare_work() -> None:
        for person in texts:
            vocab.tokeniser.unknown(person, known)
            opener.open(seal(opener.public, padded, b""), b"")

    bare = cpu_seconds(bare_work)
    ratios = within(cost.seconds / bare, TIMES_BARE, "{:.2f}"), f"{cost.cpu / bare:.2f}"
    return name, f"{cost.seconds:.1f}", f"{bare:.1f}", *ratios


def main() -> None:
    section(
        "Discovery speed",
        f"""Selection over {DEVICES:,} generated devices, from strings in memory, beside
        `select_partitions` of PipelineDP {peer_version("pipeline-dp")}. Its usual cap is 8, and it
        is quickest at 1.""",
    )
    header = "Words a device", "Method", "Words found", "Seconds", "Times Hushword's"
    table(header, (row for each in (2, 10) for row in selection(each)))
    paragraph("The whole command, beside one core that only tokenises, seals and opens:")
    with TemporaryDirectory() as folder:
        generated = fleets.written(Path(folder), fleets.chatting(DEVICES))
        texts = {"Ubuntu IRC": IRC, f"{DEVICES:,} generated devices": generated}
        header = "Fleet", "`discover`, s", "Bare, s", "Ratio", "Ratio in CPU time"
        table(header, map(whole, texts, texts.values()))


if __name__ == "__main__":
    main()
