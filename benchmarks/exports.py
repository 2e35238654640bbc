"""The size and accuracy of each export, and KenLM's reading of the ARPA file."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.discovery_fleets import messages
from benchmarks.inputs import DICTIONARIES, IRC_TEST, main_job, peer, peer_version
from benchmarks.markdown import paragraph, section, table, within
from hushword import api
from hushword.formats import onnx_step
from hushword.lm.network import SHAPES, Network
from hushword.text.tokens import Tokeniser

INT8_LOSS, INT8_BYTES, AGREEMENT = 0.3, 1_500_000, 1e-4
_KENLM = """
import sys, kenlm
model = kenlm.Model(sys.argv[1])
for line in sys.stdin:
    print(*(score for score, _, _ in model.full_scores(line, eos=False)))
"""


def own_scores(arpa: Path, sentences: list[list[str]]) -> Iterator[float]:
    """By the format's back-off rule."""
    cells = (line.split("\t") for line in arpa.read_text("utf-8").splitlines() if "\t" in line)
    listed = {tuple(row[1].split()): (*map(float, row[::2]), 0) for row in cells}

    def score(ngram: tuple[str, ...]) -> float:
        if ngram in listed:
            return listed[ngram][0]
        return listed.get(ngram[:-1], (0, 0))[1] + score(ngram[1:])

    for sentence in sentences:
        words = "<s>", *(word if (word,) in listed else "<unk>" for word in sentence)
        yield from (score(words[:end][-3:]) for end in range(2, len(words) + 1))


def kenlm(arpa: Path) -> None:
    sentences = list(map(Tokeniser("en").tokens, messages("en_ubuntu_irc_test")[:1_000]))
    text, command = "\n".join(map(" ".join, sentences)), [peer("kenlm"), "-c", _KENLM, arpa]
    theirs = np.array(subprocess.check_output(command, input=text, text=True).split(), float)
    gap = np.abs(theirs - list(own_scores(arpa, sentences))).max()
    paragraph(
        f"""KenLM {peer_version("kenlm")} loads the ARPA file. Over {theirs.size:,} words, its
        scores differ from the file's own back-off rule by at most
        {within(gap, AGREEMENT, "{:.0e}")}."""
    )


def gboard_bytes() -> int:
    shape = SHAPES["gboard"]
    shares = np.full(shape.words, 1 / shape.words)
    network = Network.initial(shape, shares, 0, np.random.default_rng(0))
    return len(onnx_step.encode(network, shares > 0, int8=True))


def main(folder: Path) -> None:
    section("Exports", "`export --text` of the [main job's](#main-job) model, on its test people.")
    kinds = {
        "ONNX": ("model.onnx", {}),
        "ONNX, `--int8`": ("small.onnx", {"int8": True}),
        "ONNX, `--int8 --gate`": ("gated.onnx", {"int8": True, "gate": True}),
        "ARPA": ("model.arpa", {}),
        "`.dict`, on AOSP's English dictionary": ("main.dict", {"vocab": DICTIONARIES["en"]}),
    }
    made = {
        name: api.export(main_job() / "model", folder / file, text=IRC_TEST, **options)
        for name, (file, options) in kinds.items()
    }
    exact, rounded, *_ = made.values()
    rows = [(name, e.bytes, f"{e.top1:.1%}", f"{e.top3:.1%}") for name, e in made.items()]
    whole = "The whole model", "", "", f"{exact.model_top3:.1%}"
    table(("Export", "Bytes", "Top-1", "Top-3"), [whole, *rows])
    paragraph(
        f"""8 bits lose {within(100 * (exact.top3 - rounded.top3), INT8_LOSS, "{:.2f}")} points of
        top-3, at this default shape. Gboard's shape, without `--gate`, then takes
        {within(gboard_bytes(), INT8_BYTES, "{:,}")} bytes."""
    )
    kenlm(folder / "model.arpa")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
