"""Run the host."""

import gc
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from hushword.api.enclaves import Ready, unix_time
from hushword.errors import InputError, needing_extra
from hushword.host.peers import WorkerPeer
from hushword.service.listening import is_loopback, listen, url_of
from hushword.service.remote import RemoteKeyholder, RemoteWorker


def serve(
    data: Path | str,
    keyholder: str,
    *,
    port: int,
    host: str = "127.0.0.1",
    database: str | None = None,
    workers: Sequence[str] = (),
    dask: str | None = None,
    name: str | None = None,
    witnesses: Sequence[str] = (),
    quorum: int | None = None,
    rate: float | None = None,
    patience: int = 120,
    tls_cert: Path | str | None = None,
    tls_key: Path | str | None = None,
    ready: Ready = lambda url: None,
) -> None:
    """Serve until stopped. `workers` are URLs, and `witnesses` are each KEY@URL.

    `dask` is the address of a scheduler, whose workers then share each step.
    `patience` is the seconds that a device has for each phase of a secure sum.
    """
    with needing_extra("service"):
        from hushword.service.hosted import hosted, http_server
        from hushword.service.witness import RemoteWitness
    holder = RemoteKeyholder(keyholder)
    peers: list[WorkerPeer] = list(map(RemoteWorker, workers))
    if dask is not None:
        if workers:
            raise InputError("give --worker or --dask, not both")
        with needing_extra("dask"):
            from hushword.service.cluster import Cluster
        peers = [Cluster(dask, holder)]
    if bool(tls_cert) != bool(tls_key):
        raise InputError("--tls-cert and --tls-key go together")
    if rate is not None and not 0.1 <= rate <= 1e9:
        raise InputError("--rate must be from 0.1 to 1e9 requests a second")
    tls = (Path(tls_cert), Path(tls_key)) if tls_cert and tls_key else None
    if not tls and not is_loopback(host):
        logging.getLogger(__name__).warning(
            "Without --tls-cert this port is plain HTTP: let only a proxy that adds TLS reach it."
        )
    with (
        listen(host, port) as listener,
        hosted(
            Path(data),
            holder,
            peers,
            unix_time,
            database=database,
            name=name,
            witnesses=list(map(RemoteWitness.parse, witnesses)),
            quorum=quorum,
            patience=patience,
        ) as running,
    ):
        server = http_server(running, rate, tls)
        # A collection that walked through all that was imported would hold up every request.
        gc.freeze()
        # The thread that commits gives up the interpreter at each row, and must get it back soon.
        sys.setswitchinterval(0.0003)
        ready(url_of(listener, "https" if tls else "http"))
        server.run([listener])
