"""Time and memory of reading ten million rows."""

import csv
import gzip
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.discovery_fleets import messages
from benchmarks.markdown import section, table, within
from hushword.formats.tables import read_people

ROWS, USERS, GIGABYTES = 10_000_000, 1_000_000, 2


def read(path: Path) -> tuple[object, ...]:
    start = time.process_time()
    people = read_people(path)
    rows = sum(map(len, people))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    took = round(time.process_time() - start)
    return f"`{path.name}`", rows, len(people), took, within(peak, GIGABYTES, "{:.2f}")


def main(folder: Path) -> None:
    section(
        "Large tables",
        """IRC messages under users whose rows lie as far apart as they can. Each file is read,
        grouped and iterated once, in a new process.""",
    )
    texts, delimited = messages("en_ubuntu_irc"), folder / "chat.csv.gz"
    with gzip.open(delimited, "wt", 1, "utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "text"])
        writer.writerows((f"{row % USERS:07}", texts[row % len(texts)]) for row in range(ROWS))
    parquet = folder / "chat.parquet"
    with duckdb.connect() as db:
        db.read_csv(str(delimited), all_varchar=True, quotechar='"').write_parquet(str(parquet))
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh:
        header = "File", "Rows", "People", "Seconds of CPU", "GB"
        table(header, fresh.map(read, (delimited, parquet)))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
