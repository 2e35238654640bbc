"""Devices trained a second, beside Apple's pfl with PyTorch."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.inputs import peer, peer_version
from benchmarks.markdown import reaching, section, table
from hushword.crypto.stream import Stream
from hushword.lm.backprop import backpropagate
from hushword.lm.batch import CORES, Batch, groups
from hushword.lm.local import LocalTrainer
from hushword.lm.network import SHAPES, Network, Shape
from hushword.privacy.bounds import UNIT
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise

CASES = (Shape(words=4_000, width=64, units=128), 8, 200, 3), (SHAPES["gboard"], 32, 50, 2)
"""The shape, the sentences a device, the devices in a process's round, and the aim over pfl."""
OF_SGEMM = 0.7
REPEATS = 2
RATE = 1e-3


def one_round(network: Network, sentences: np.ndarray, batch: int) -> None:
    """`sentences` is devices × sentences × ids, each opening with 0 and padded with −1."""
    total = GridSum(network.flat.size, 1.0)
    update = network.like(total.vector)
    if batch < sentences.shape[1]:
        trainer = LocalTrainer(network, RATE)
        for own in sentences:
            parts = np.split(own, len(own) // batch)
            trainer.train([part[part >= 0] for part in parts], update)
            total.add()
    else:
        for texts in groups([own[own >= 0] for own in sentences], 768):
            packed = Batch(texts)
            trace = backpropagate(network, packed)
            for span in packed.spans:
                trace.gradient(span, update)
                total.add()
    noisy = total.total() + Noise(Stream()).gaussian(1.0, network.flat.size)
    network.flat -= RATE / (UNIT * len(sentences)) * noisy


def serve(path: str, batch: str, cohort: str) -> None:
    """Answers as the peer does: the first device's loss, then a round's seconds for each line."""
    saved = dict(np.load(path))
    units, width = saved["projection"].shape
    network = Network(
        Shape(words=len(saved["words"]), width=width, units=units), len(saved["words"]), 0
    )
    network.flat[:] = np.concatenate(
        [saved[name].ravel() for name in ("words", "gates", "projection")]
    )
    sentences = saved["sentences"]
    loss = backpropagate(network, Batch([sentences[0][sentences[0] >= 0]])).losses.sum()
    one_round(network, sentences[:3], int(batch))
    print(float(loss), flush=True)
    while sys.stdin.readline():
        began = time.perf_counter()
        one_round(network, sentences[: int(cohort)], int(batch))
        print(time.perf_counter() - began, flush=True)


def sgemm() -> None:
    """Answers with the seconds of 10⁹ operations in large products."""
    square = np.ones((1024, 1024), np.float32)
    print(0, flush=True)
    while sys.stdin.readline():
        began = time.perf_counter()
        for _ in range(20):
            square @ square
        print((time.perf_counter() - began) * 1e9 / (20 * 2 * 1024**3), flush=True)


def timed(command: Sequence[object]) -> tuple[float, float]:
    """With a process on each core: the first's opening answer, and their best rounds a second."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen(list(map(str, command)), env=environment, **pipes))
            for _ in range(CORES)
        ]
        openings, rates = [json.loads(worker.stdout.readline()) for worker in workers], []
        for _ in range(REPEATS):
            for worker in workers:
                worker.stdin.write("\n")
            rates.append(sum(1 / json.loads(worker.stdout.readline()) for worker in workers))
    return openings[0], max(rates)


def rows(shape: Shape, count: int, cohort: int, aim: float) -> Iterator[tuple[object, ...]]:
    ours = [sys.executable, "-m", __spec__.name]
    theirs = [peer("pfl"), "-P", Path(__file__).with_name("training_speed_pfl.py")]
    random = np.random.default_rng(0)
    network = Network.initial(shape, np.full(shape.words, 1 / shape.words), 0, random)
    sentences = random.integers(1, shape.words, (cohort, count, 21), np.int32)
    sentences[np.arange(21) > random.integers(4, 21, (cohort, count, 1))] = -1
    sentences[:, :, 0] = 0
    operations = 6 * network.flat.size * np.count_nonzero(sentences > 0)
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        matrices = {part: getattr(network, part) for part in ("words", "gates", "projection")}
        np.savez(file.name, sentences=sentences, **matrices)
        for batch in (count, count // 2):
            limit = 1e9 * timed([*ours, "sgemm"])[1]
            loss, rate = timed([*ours, "serve", file.name, batch, cohort])
            peers_loss, peers_rate = timed([*theirs, file.name, batch, cohort])
            if not math.isclose(loss, peers_loss, rel_tol=1e-4):
                raise SystemExit(f"the two models differ: losses {loss} and {peers_loss}")
            yield (
                f"{shape.words:,}, {shape.width}, {shape.units}",
                count,
                count // batch,
                f"{rate * cohort:.1f}",
                f"{peers_rate * cohort:.1f}",
                reaching(rate / peers_rate, aim, "{:.2f}"),
                f"{limit / 1e9:.0f}",
                reaching(rate * operations / limit, OF_SGEMM, "{:.0%}"),
            )


def main() -> None:
    section(
        "Training speed",
        f"""Beside pfl {peer_version("pfl")} with PyTorch. Both sides have the same weights, the
        same sentences of 4 to 20 words, and one process a core. A round is plain local SGD,
        clipping, the sum, noise and the server's step, with no whitening and no envelopes. With one
        step, Hushword batches across devices. The last column counts 6 operations for each weight
        and word, against large matrix products in the same run.""",
    )
    setting = "Words, width, units", "Sentences", "Local steps"
    table(
        (*setting, "Devices a second", "pfl", "Ratio", "sgemm, GFLOP/s", "Share of it"),
        (row for case in CASES for row in rows(*case)),
    )


if __name__ == "__main__":
    # With arguments, this is one of the processes that `timed` starts.
    part, *arguments = sys.argv[1:] or ["main"]
    {"main": main, "serve": serve, "sgemm": sgemm}[part](*arguments)
