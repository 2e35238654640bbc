"""Time and memory of `discover` as a fleet grows to a million."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.discovery_fleets import chatting, written
from benchmarks.discovery_speed import discover
from benchmarks.markdown import section, table, within
from benchmarks.timing import LINEAR

SIZES, GIGABYTES = (100_000, 1_000_000), 4


def rows(folder: Path) -> Iterator[tuple[object, ...]]:
    limit = None
    for devices in SIZES:
        words, cost = discover(written(folder, chatting(devices)))
        each, memory = 1e6 * cost.seconds / devices, within(cost.gigabytes, GIGABYTES, "{:.1f}")
        shown = within(each, limit, "{:.0f}") if limit else f"{each:.0f}"
        yield devices, words, round(cost.seconds), shown, memory
        limit = LINEAR * each


if __name__ == "__main__":
    section(
        "Million devices",
        f"""`hushword discover` on a CSV file of generated people, who each type about 75 words, ten
        of them unknown. Growth counts as linear if a device costs at most {LINEAR} times what it
        does in the smaller fleet.""",
    )
    with TemporaryDirectory() as scratch:
        header = "Devices", "Words found", "Seconds", "A device, µs", "GB, over all processes"
        table(header, rows(Path(scratch)))
