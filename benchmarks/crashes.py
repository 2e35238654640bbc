"""`kill -9` of the host or the worker at random moments of discovery and training."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import urllib3

from benchmarks.markdown import reaching, section, table
from benchmarks.processes import Service, service, small_model
from hushword.api.opening import Campaign, open_discovery, open_training
from hushword.api.operating import close_task, fetch_task
from hushword.api.plans import Discovery
from hushword.crypto.stream import Stream
from hushword.device.device import Device, DeviceState
from hushword.device.round import Round
from hushword.formats.output import write_files
from hushword.lab.demo_fleet import generate
from hushword.protocol.entries import Entry, SignedReceipt
from hushword.tlog.merkle import Tree, leaf_hash

KILLS = 200
_SENDERS = 4
_PLANNED_FOR = 6_000
"""Devices. Training then has five steps, with a checkpoint after each."""


def demand(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {failure}")


class Trial:
    def __init__(self, running: Service, devices: int, seed: int) -> None:
        self.running, self.chance = running, random.Random(seed)
        self.tally: Counter[str] = Counter()
        self._http = urllib3.PoolManager(retries=False, timeout=120, maxsize=_SENDERS)
        self._fleet = fleet = generate(devices)
        write_files(running.folder / "base", small_model(fleet).to_files())
        (running.folder / "vocab.txt").write_text("\n".join(fleet.dictionary))

    def task(self, training: bool, while_uploading: list[str], while_releasing: list[str]) -> None:
        """The lists name the processes to kill, one after the other."""
        server, folder, campaign = self.running.server, self.running.folder, Campaign(_PLANNED_FOR)
        if training:
            key = open_training(server, folder / "base", campaign).id
        else:
            key = open_discovery(server, folder / "vocab.txt", Discovery(), campaign).id
        round = self.running.round(key)
        uploads = [
            self._device(round).upload(round, messages, int(time.time()), Stream())
            for messages in self._fleet.people
        ]
        self._upload(key, uploads, while_uploading)
        server.close(key, 0)
        steps = sorted(self.chance.randrange(len(round.task.steps())) for _ in while_releasing)
        for victim, step in zip(while_releasing, steps, strict=True):
            self._kill_in_release(key, victim, step, 0.1 if training else 0.01)
        close_task(server, key)
        self._check(round, uploads)

    def _upload(self, key: str, uploads: list[bytes], victims: list[str]) -> None:
        url = f"{self.running.host.url}/v1/tasks/{key}/rounds/0/uploads"
        acknowledged: list[bytes] = []

        def send(upload: bytes) -> int:
            while True:
                try:
                    if (status := self._http.request("POST", url, body=upload).status) < 500:
                        acknowledged.append(upload)
                        return status
                except urllib3.exceptions.HTTPError:
                    time.sleep(0.1)

        with ThreadPoolExecutor(_SENDERS) as senders:
            sent = senders.map(send, uploads)
            moments = sorted(self.chance.randrange(len(uploads) - _SENDERS) for _ in victims)
            for victim, moment in zip(victims, moments, strict=True):
                while len(acknowledged) < moment:
                    time.sleep(0.005)
                self._kill(victim, "taking uploads")
            statuses = Counter(sent)
            demand(statuses.keys() <= {200, 201}, f"uploads were answered with {statuses}")
            self.tally["uploads acknowledged"] += len(uploads)
            self.tally["uploads stored whose first answer was lost"] += statuses[200]
            demand(set(senders.map(send, uploads)) == {200}, "an acknowledged upload was lost")

    def _kill_in_release(self, key: str, victim: str, step: int, mean_seconds: float) -> None:
        """At a random moment of the step, once the host is at work again."""
        server = self.running.server
        while (status := server.status(key)).state == "stalled" or status.released < step:
            time.sleep(0.03)
        time.sleep(self.chance.expovariate(1 / mean_seconds))
        status = server.status(key)
        if status.state != "done":
            self._kill(victim, "training from a checkpoint" if status.released else "releasing")

    def _kill(self, victim: str, phase: str) -> None:
        getattr(self.running, victim).kill_and_restart()
        self.tally["kills"] += 1
        self.tally[f"kills of the {victim}, {phase}"] += 1

    def _check(self, round: Round, uploads: list[bytes]) -> None:
        out = self.running.folder / "out"
        fetch_task(self.running.server, round.key, out, overwrite=True)  # It audits the whole log.
        lines = (out / "audit" / "log.jsonl").read_bytes().splitlines()
        entries = [Entry.decode(line).entry for line in lines]
        signed = (entry.receipt for entry in entries if isinstance(entry, SignedReceipt))
        receipts = [receipt for receipt in signed if receipt.key == round.key]
        steps = list(range(len(round.task.steps())))
        demand([receipt.step for receipt in receipts] == steps, "a step has no receipt, or two")
        url = f"{self.running.host.url}/v1/tasks/{round.key}/rounds/0/uploads"
        places = {
            upload: self._http.request("GET", f"{url}/{leaf_hash(upload).hex()}").json()["index"]
            for upload in uploads
        }
        read = Tree(sorted(uploads, key=places.__getitem__)).root().hex()
        demand({one.uploads.root for one in receipts} == {read}, "a step read other uploads")
        self.tally["tasks audited"] += 1
        self.tally["steps, each released once"] += len(steps)

    @staticmethod
    def _device(round: Round) -> Device:
        return Device(round.trust, DeviceState(), save=lambda state: None)


def main() -> None:
    section(
        "Crashes",
        """SIGKILL at random moments of discovery and training tasks, on SQLite. The script fails,
        and writes nothing here, if an acknowledged upload is lost or counted twice, a step has no
        receipt or two, a receipt names other uploads than the acknowledged ones, or an audit fails.
        Loss of power is not tested.""",
    )
    with TemporaryDirectory() as folder, service(Path(folder)) as running:
        trial = Trial(running, devices=100, seed=0)
        while trial.tally["kills"] < KILLS:
            training = trial.chance.random() < 0.4
            victims = trial.chance.choices(["host", "worker"], k=15 if training else 6)
            trial.task(training, ["host"] * 5, victims)
    survived = "Kills survived", reaching(trial.tally.pop("kills"), KILLS, "{}")
    counts = ((name.capitalize(), count) for name, count in sorted(trial.tally.items()))
    table(("What", "Count"), [survived, *counts])


if __name__ == "__main__":
    main()
