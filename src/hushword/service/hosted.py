"""A host put together from its settings, and served."""

import logging
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn

from hushword.errors import InputError, Refused
from hushword.host.peers import WorkerPeer
from hushword.service.app import create_app
from hushword.service.database import Database
from hushword.service.folder import Folder
from hushword.service.host import Host
from hushword.service.log import DurableLog
from hushword.service.metrics import Metrics
from hushword.service.pause import Pause
from hushword.service.remote import LocalWorker, RemoteKeyholder, Unreachable, Workers
from hushword.service.running import Parts
from hushword.tlog.witness import WitnessPeer

_SECONDS_FOR_THE_ENCLAVE = 20

logger = logging.getLogger(__name__)


@contextmanager
def hosted(
    data: Path,
    keyholder: RemoteKeyholder,
    workers: Sequence[WorkerPeer],
    clock: Callable[[], int],
    *,
    patience: int,
    database: str | None = None,
    name: str | None = None,
    witnesses: Sequence[WitnessPeer] = (),
    quorum: int | None = None,
) -> Iterator[Host]:
    """Without `workers` it starts one of its own."""
    with ExitStack() as resources:
        folder = resources.enter_context(closing(Folder(data)))
        tables = resources.enter_context(closing(Database(database or data / "host.db")))
        log = DurableLog(tables, folder, *folder.log_key(tables, name), witnesses, quorum)
        if not workers:
            workers = [local := LocalWorker(keyholder)]
            resources.callback(local.stop)
        pause = Pause(tables, log, clock)
        parts = Parts(tables, log, keyholder, Workers(workers), clock, Metrics(), pause, patience)
        host = Host(parts, folder)
        _meet_enclave(host)
        resources.callback(host.stop)
        host.start()
        yield host


def _meet_enclave(host: Host) -> None:
    """A new host waits for it. One that has results to hand out starts without."""
    deadline = time.monotonic() + _SECONDS_FOR_THE_ENCLAVE
    while True:
        try:
            host.anchors()
            return
        except Refused as refusal:
            if host.folder.trust():
                logger.warning("No task can be opened for now: %s", refusal)
                return
            if not isinstance(refusal, Unreachable) or time.monotonic() > deadline:
                raise InputError(f"{refusal}: check --keyholder and --worker") from None
            time.sleep(0.1)


def http_server(
    host: Host, rate: float | None, tls: tuple[Path, Path] | None = None
) -> uvicorn.Server:
    """`tls` is the certificate chain and its key."""
    config = uvicorn.Config(
        create_app(host, rate),
        interface="asgi3",
        lifespan="off",
        ws="none",
        # Each phone brings a new connection, and under load uvloop is slower to accept them.
        loop="asyncio",
        # An access log would tie addresses to uploads.
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        ssl_certfile=tls and tls[0],
        ssl_keyfile=tls and tls[1],
    )
    try:
        config.load()
    except (ssl.SSLError, OSError):
        raise InputError(
            "--tls-cert and --tls-key take a certificate and its key, in PEM"
        ) from None
    return uvicorn.Server(config)
