"""What it takes the service to release a million uploads."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.markdown import section, table, within
from benchmarks.processes import PARTIES, Service, service
from benchmarks.timing import seconds
from benchmarks.uploads import opened, sealed
from hushword.api.operating import close_task, fetch_task
from hushword.protocol.wire import SealedFile

UPLOADS, BATCH = 1_000_000, 1_000
SECONDS, GIGABYTES = 300, 4


def release(running: Service) -> list[tuple[str, object]]:
    round, server = opened(running, UPLOADS), running.server
    batch = partial(sealed, round.envelope, round.step.stage, BATCH)
    with ProcessPoolExecutor(mp_context=get_context("forkserver")) as devices:
        for uploads in devices.map(batch, range(UPLOADS // BATCH)):
            server.import_files(round.key, [SealedFile(round.key, 0, u).encode() for u in uploads])
    stored = sum(path.stat().st_size for path in (running.folder / "host").rglob("*"))
    took = seconds(partial(close_task, server, round.key))
    learned = fetch_task(server, round.key, running.folder / "out")
    peaks = {party: getattr(running, party).memory() / 1e9 for party in PARTIES}
    return [
        ("Uploads", learned.devices),
        ("Words released", learned.words),
        ("From `task close` to the release", within(took, SECONDS, "{:.0f} s")),
        *((f"The {party}'s peak memory", f"{peak:.2f} GB") for party, peak in peaks.items()),
        ("Those together", within(sum(peaks.values()), GIGABYTES, "{:.2f} GB")),
        ("The host's folder", f"{stored / 1e9:.2f} GB"),
    ]


if __name__ == "__main__":
    section("Million uploads", "Sealed uploads of about twenty new words each, on SQLite.")
    with TemporaryDirectory() as folder, service(Path(folder)) as running:
        table(("What", "Measured"), release(running))
