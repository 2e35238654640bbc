"""How fast the host takes durable uploads."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import uvloop

from benchmarks.discovery_fleets import DELTA, LN3, upload_size
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.postgresql import postgresql
from benchmarks.processes import service
from benchmarks.uploads import opened, sealed
from hushword.protocol.words import plan_words
from hushword.service.listening import listen

UPLOADS, RATE, P99 = 8_000, 2_000, 100
_CONNECTIONS = 256


class Speed(NamedTuple):
    rate: float
    median: float
    p99: float


async def load(port: int, requests: list[bytes], rate: int | None, reuse: bool) -> Speed:
    """At a `rate`, latency counts from when a request was due, however late it was sent."""
    waits: list[float] = []
    due = enumerate(requests)
    began = time.perf_counter() + (0.2 if rate else 0)

    async def client() -> None:
        writer = None
        for number, request in due:
            start = began + number / rate if rate else time.perf_counter()
            if (early := start - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            if writer is None:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request)
            if not (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 201"):
                raise RuntimeError(head)
            waits.append(time.perf_counter() - start)
            if not reuse:
                writer = writer.close()
        if writer:
            writer.close()

    await asyncio.gather(*(client() for _ in range(_CONNECTIONS)))
    median, p99 = np.quantile(waits, [0.5, 0.99]) * 1000
    return Speed(len(requests) / (time.perf_counter() - began), median, p99)


async def bare(scope: Any, receive: Callable[[], Any], send: Callable[[Any], Any]) -> None:
    """The limit: the same HTTP server, for an application that keeps nothing."""
    await receive()
    await send(
        {"type": "http.response.start", "status": 201, "headers": [(b"content-length", b"0")]}
    )
    await send({"type": "http.response.body"})


def bare_speed(requests: list[bytes]) -> Speed:
    with listen("127.0.0.1", 0) as listener:
        command = [sys.executable, "-m", "uvicorn", "benchmarks.intake:bare", "--lifespan=off"]
        command += ["--loop=asyncio"]
        command += ["--log-level=error", f"--fd={listener.fileno()}"]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                uvloop.run(load(listener.getsockname()[1], requests[:100], None, True))
                return uvloop.run(load(listener.getsockname()[1], requests, None, True))
            finally:
                server.kill()


def syncs_a_second(folder: Path, upload: bytes) -> int:
    """What a host that waited for the disk after each upload could reach at best."""
    with (folder / "synced").open("wb", buffering=0) as file:
        began = time.perf_counter()
        for _ in range(500):
            file.write(upload)
            os.fdatasync(file.fileno())
    return round(500 / (time.perf_counter() - began))


def posts(path: str, uploads: list[bytes]) -> list[bytes]:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(uploads[0])}\r\n\r\n"
    return [head.encode() + upload for upload in uploads]


def loads(name: str, database: str | None) -> Iterator[tuple[str, ...]]:
    kinds = list(product((None, RATE), (True, False)))
    with TemporaryDirectory() as folder, service(Path(folder), database) as running:
        round = opened(running, UPLOADS)
        for seed, (rate, reuse) in enumerate(kinds):
            uploads = sealed(round.envelope, round.step.stage, UPLOADS, seed)
            requests = posts(f"/v1/tasks/{round.key}/rounds/0/uploads", uploads)
            speed = uvloop.run(load(running.host.port, requests, rate, reuse))
            yield (
                name,
                f"{rate:,} a second" if rate else "Flat out",
                "Kept" if reuse else "One for each upload",
                f"{speed.rate:,.0f}" if rate else reaching(speed.rate, RATE, "{:,.0f}"),
                f"{speed.median:,.0f}",
                within(speed.p99, P99, "{:,.0f}") if rate else f"{speed.p99:,.0f}",
            )
        running.host.kill_and_restart()
        if running.server.status(round.key).uploads != len(kinds) * UPLOADS:
            raise SystemExit("an acknowledged upload was lost")


def main() -> None:
    section(
        "Intake",
        f"""{UPLOADS:,} sealed uploads a row, from {_CONNECTIONS} clients on the same cores, over
        loopback without TLS. At a fixed rate, latency counts from when a request was due. The
        script fails unless every acknowledged upload is there after `kill -9`.""",
    )
    with postgresql() as new_database:
        databases = {"SQLite": None, "PostgreSQL": new_database()}
        table(
            ("Database", "Load", "Connections", "A second", "Median, ms", "99th percentile, ms"),
            (row for database in databases.items() for row in loads(*database)),
        )
    upload = os.urandom(upload_size(plan_words(UPLOADS, LN3, DELTA)))
    with TemporaryDirectory() as folder:
        syncs = syncs_a_second(Path(folder), upload)
    paragraph(
        f"""The HTTP server alone, keeping nothing, answers
        {bare_speed(posts("/", [upload] * UPLOADS)).rate:,.0f} a second. The disk syncs {syncs:,}
        single uploads a second."""
    )


if __name__ == "__main__":
    main()
