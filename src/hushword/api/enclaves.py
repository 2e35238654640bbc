"""Run the enclave's two halves as processes. They need no extra, and read no user's file."""

import logging
import resource
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from hushword.attest import platforms
from hushword.attest.claims import Attester
from hushword.attest.simulated import SimulatedRoot
from hushword.crypto.stream import Stream
from hushword.record import digest
from hushword.service.enclave import IDENTITY, keyholder_server, worker_server
from hushword.service.listening import listen, url_of

Ready = Callable[[str], None]
"""Called with the URL, once it is listened on."""

# Public, so that every simulated process has one root, and has it again after a restart.
_SIMULATED_SEED = bytes.fromhex(digest(b"hushword simulated root of the service"))


def run_keyholder(
    data: Path | str,
    *,
    port: int,
    host: str = "127.0.0.1",
    root: str | None = None,
    collateral: Sequence[Path | str] = (),
    tcti: str | None = None,
    ready: Ready = lambda url: None,
) -> None:
    """Hold tasks' keys until stopped. `data` gets `evidence.json`, which says what this is."""
    attester = _attester(root, collateral, tcti)
    if root == "simulated":
        logging.getLogger(__name__).warning(
            "A simulated root protects nothing: whoever can reach this port can read the uploads."
        )
    with listen(host, port) as listener:
        Path(data).mkdir(parents=True, exist_ok=True)
        (Path(data) / "evidence.json").write_bytes(attester.attest(IDENTITY).encode())
        server = keyholder_server(listener, attester, unix_time)
        ready(url_of(listener))
        server.serve_forever()


def run_worker(
    *,
    port: int,
    host: str = "127.0.0.1",
    root: str | None = None,
    collateral: Sequence[Path | str] = (),
    tcti: str | None = None,
    ready: Ready = lambda url: None,
) -> None:
    """Carry out the steps that a keyholder grants, until stopped. It writes no file."""
    attester = _attester(root, collateral, tcti)
    with listen(host, port) as listener:
        server = worker_server(listener, attester, unix_time)
        server.calls["hello"](iter(()))  # A platform that gives no evidence fails now.
        ready(url_of(listener))
        server.serve_forever()


def unix_time() -> int:
    return int(time.time())


def _attester(root: str | None, collateral: Sequence[Path | str], tcti: str | None) -> Attester:
    # A core dump would put keys and text on a disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if root == "simulated":
        return SimulatedRoot(Stream(_SIMULATED_SEED))
    return platforms.attester(root, list(map(Path, collateral)), tcti)
