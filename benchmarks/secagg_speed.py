"""Secure aggregation beside Flower's, a large cohort, and the decoding of tables."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.discovery_fleets import spelled
from benchmarks.inputs import DICTIONARIES, IRC_TEST, peer, peer_version
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.timing import LINEAR, cpu_seconds, hushword
from hushword.crypto.stream import Stream
from hushword.privacy.bounds import to_grid
from hushword.protocol.summed_words import ENTRY_SIZE
from hushword.secagg.aggregator import Aggregator
from hushword.secagg.iblt import Table
from hushword.secagg.masks import apply_masks
from hushword.secagg.messages import Phase, open_advert
from hushword.secagg.participant import Participant
from hushword.secagg.terms import Terms

MILLION = 1_000_000
TIMES_FLOWER = {"device": 5, "recovery": 10}
DECODING = 0.15


class Clock(Counter[str]):
    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self[name] += time.process_time() - start


def one_sum(terms: Terms, dropouts: int) -> Clock:
    """Devices drop out after sharing, which costs the host most. The sum is checked."""
    clock, random = Clock(), Stream()
    host = Aggregator(terms, admit=lambda attachment: None)
    with clock.of("devices"):
        devices = [Participant(terms, random) for _ in range(terms.devices)]
    update = np.random.default_rng(0).normal(size=terms.length).astype(np.float32)
    expected, last_masks = np.zeros(terms.length, np.int64), []
    for phase in list(Phase)[:4]:
        for number, device in enumerate(devices[dropouts if phase >= Phase.MASK else 0 :]):
            with clock.of("host"):
                request = host.request(device.identity)
            open_advert.cache_clear()  # A real device checks every signature itself.
            with clock.of("devices" if phase < Phase.MASK else "survivors"):
                if phase == Phase.ADVERTISE:
                    message = device.advert
                elif phase == Phase.MASK:
                    vector = to_grid(update, 1 + number).astype(np.int32)
                    last_masks.append(random.take(32))
                    message = device.mask(request, vector, b"", last_masks[-1])
                else:
                    message = (device.share if phase == Phase.SHARE else device.reveal)(request)
            if phase == Phase.MASK:
                expected += vector
            with clock.of("host"):
                host.receive(message)
        with clock.of("unmasking" if phase == Phase.REVEAL else "host"):
            host.advance()
    with clock.of("enclave"):
        apply_masks(host.total.vector, taken=last_masks)
    if not np.array_equal(host.total.vector.view(np.int32), expected):
        raise SystemExit("the sum is wrong")
    clock["device"] = clock["devices"] / len(devices) + clock["survivors"] / len(last_masks)
    return clock


def flower() -> None:
    terms, dropouts = Terms(b"", 81, 72, 4, MILLION, 2**20), 4
    degree, threshold = terms.sharing(terms.devices)
    script = Path(__file__).with_name("secagg_flower.py")
    command = [peer("flwr"), "-P", script, *map(str, (MILLION, degree, threshold))]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(3)]
    clock = one_sum(terms, dropouts)
    # All of the unmasking is put down to the dropouts but one plain mask for each survivor, which
    # is what the enclave's part takes too.
    clock["recovery"] = (clock["unmasking"] - clock["enclave"]) / dropouts
    section(
        "Secagg speed",
        f"""Processor time for a million values, {degree} neighbours and a threshold of {threshold},
        beside the SecAgg+ functions of Flower {peer_version("flwr")}. Flower's time is its best of
        three, and ours the mean over {terms.devices} devices.""",
    )

    def row(name: str, part: str) -> tuple[str, ...]:
        ours, theirs = 1e3 * clock[part], 1e3 * min(run[part] for run in runs)
        ratio = reaching(theirs / ours, TIMES_FLOWER[part], "{:.1f}")
        return name, f"{ours:.1f}", f"{theirs:.0f}", ratio

    masks = 1e3 * (degree + 2) * clock["enclave"] / (terms.devices - dropouts)
    table(
        ("Work", "Hushword, ms", "Flower, ms", "Times as fast"),
        [
            row("A device's whole work, from floats to its last shares", "device"),
            (f"Its {degree + 2} masks alone", f"{masks:.1f}", "", ""),
            row("The host's recovery of one dropout", "recovery"),
        ],
    )


def cohort() -> None:
    clock = one_sum(Terms(b"", 1000, 900, 50, MILLION, 2**20), 100)
    host = clock["host"] + clock["unmasking"]
    paragraph(
        f"""1,000 such devices, of which 100 drop out after sharing, give the exact sum in
        {clock.total() - clock["device"]:.0f} s for all parties together. A device takes
        {1e3 * clock["device"]:.0f} ms, the host {host:.1f} s and the enclave
        {clock["enclave"]:.1f} s."""
    )


def decoding(count: int) -> float:
    words = [spelled(number).encode().ljust(ENTRY_SIZE, b"\0") for number in range(count)]
    lookup = Table.holding(count, ENTRY_SIZE, 1e-10)
    vectors = [lookup.encode(words, Stream()) for _ in range(6)]
    if sorted(lookup.decode(vectors.pop())) != sorted(words):
        raise SystemExit("the table was misread")
    return np.median([cpu_seconds(partial(lookup.decode, vector)) for vector in vectors])


def discovering(via: str) -> str:
    with TemporaryDirectory() as out:
        given = IRC_TEST, "--vocab", DICTIONARIES["en"], "--via", via, "--out", out
        return f"{hushword('discover', *given).seconds:.1f}"


if __name__ == "__main__":
    flower()
    cohort()
    small, large = decoding(10_000), decoding(100_000)
    table(
        ("Work", "Seconds"),
        [
            ("Decoding a table of 10,000 words, median of 5", within(small, DECODING, "{:.3f}")),
            ("Of 100,000, in linear time", within(large, 10 * LINEAR * small, "{:.3f}")),
            (
                "`discover --via secagg` on the other IRC people, by the clock",
                discovering("secagg"),
            ),
            ("The same by `--via enclave`", discovering("enclave")),
        ],
    )
