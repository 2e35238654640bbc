"""The service as its own commands start it, on loopback, for benchmarks that load it or kill it."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import urllib3

from hushword.api.auditing import read_trust
from hushword.cli import main
from hushword.device.round import Round
from hushword.lab.demo_fleet import DemoFleet
from hushword.lm.lexicon import Lexicon
from hushword.lm.model import Model
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.protocol.wire import Listing
from hushword.service.client import Server
from hushword.text.tokens import Tokeniser

PARTIES = "host", "keyholder", "worker"

# Each process is forked from one that has the imports behind it, so that a restart is quick.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["__main__", __name__, "hushword.api.serving", "hushword.service.hosted"]
)


def _command(arguments: list[str], output: Connection, log: Path) -> None:
    sys.stdout = os.fdopen(output.fileno(), "w")
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    sys.argv = ["hushword", *arguments]
    main()


class Process:
    """It comes back on the port that it first got."""

    def __init__(self, folder: Path, *arguments: object) -> None:
        self._arguments = list(map(str, arguments))
        self.log, self.port = folder / f"{arguments[0]}.log", 0
        self.launch()

    def launch(self) -> None:
        self._output, theirs = _FORKS.Pipe(duplex=False)
        arguments = [*self._arguments, "--port", str(self.port)]
        self.child = _FORKS.Process(target=_command, args=[arguments, theirs, self.log])
        with theirs:
            self.child.start()

    def ready(self) -> str:
        with open(self._output.fileno(), closefd=False) as lines:
            self.url = lines.readline().strip()
        if not self.url:
            raise RuntimeError(self.log.read_text())
        self.port = int(self.url.rpartition(":")[2])
        return self.url

    def close(self) -> None:
        """SIGKILL."""
        self.child.kill()
        self.child.join()
        self._output.close()

    def kill_and_restart(self) -> None:
        self.close()
        self.launch()
        self.ready()

    def memory(self, which: str = "VmHWM") -> int:
        """Resident bytes: at their peak, or with `VmRSS` now."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return 1024 * int(status.partition(f"{which}:")[2].split()[0])


def small_model(fleet: DemoFleet) -> Model:
    """One that trains in a moment."""
    english, shape = Tokeniser("en"), Shape(words=128, width=12, units=16)
    lexicon = Lexicon.build(dict.fromkeys(fleet.dictionary, 1.0), set(), english)
    return pretrained("en", lexicon, [lexicon.encode(fleet.public[:600], english)], shape, silent)


@dataclass
class Service:
    folder: Path
    keyholder: Process
    worker: Process
    host: Process
    server: Server

    def round(self, key: str) -> Round:
        def get(path: str) -> bytes:
            return urllib3.request("GET", self.host.url + path).data

        listing = Listing.decode(get("/v1/tasks"))
        task = next(task for task in listing.tasks if task.key == key)
        files = {name: get(f"/v1/files/{digest}") for name, digest in task.files.items()}
        announcement = get(f"/v1/tasks/{key}/rounds/{task.round}/announcement")
        trust = read_trust(self.folder / "host" / "trust.toml")
        return Round(trust, announcement, files, listing.time)


@contextmanager
def service(folder: Path, database: str | None = None) -> Iterator[Service]:
    with ExitStack() as running:

        def start(*arguments: object) -> Process:
            return running.enter_context(closing(Process(folder, *arguments)))

        keyholder = start("keyholder", "--root", "simulated", "--data", folder / "keyholder")
        worker = start("worker", "--root", "simulated")
        peers = "--keyholder", keyholder.ready(), "--worker", worker.ready()
        stored = ("--database", database) if database else ()
        host = start("serve", "--data", folder / "host", *peers, *stored)
        server = Server(host.ready(), folder / "host" / "admin-token")
        yield Service(folder, keyholder, worker, host, server)
