"""The output folder of a run on a file. All of it derives from releases and public facts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hushword.api.auditing import TABLES
from hushword.api.history import History
from hushword.api.inputs import listing
from hushword.api.local import Finished
from hushword.api.reviewing import settle, share_withheld
from hushword.formats.output import write_files, write_new
from hushword.formats.review import CORRECTIONS, REVIEW, WITHHELD, Word, read_withheld
from hushword.privacy.wording import rounded_up
from hushword.protocol.bundle import Bundle, outputs_folder, prefixed
from hushword.protocol.curve import CURVE, Curve
from hushword.protocol.frequencies import Coverage
from hushword.protocol.tables import read_corrections, read_words
from hushword.protocol.trie import TrieStage
from hushword.report.charts import line_chart
from hushword.report.pages import render

_LARGEST_PLAIN_ODDS = 14


@dataclass(frozen=True)
class Learned:
    out: Path
    devices: int
    words: int | None
    """How many new words were released, if the run looked for any."""
    flagged: int | None
    """How many of those wait for review."""
    corrections: int | None
    frequencies: int | None
    """How many known words stood out from the noise."""
    oov_rate: float | None
    """A private estimate of the share of typed words that the dictionary lacks."""
    improved: bool | None
    """False if the trained model lost the noised test, and `model/` holds the base model."""
    epsilon: float
    """Per person, for this run and all the earlier ones that it continues."""
    delta: float
    epsilon_unamplified: float
    """Without secret sampling or honest devices. On the local route, the local ε of a person."""
    epsilon_per_word: float | None
    """On the local route, for this run, if one vote is hidden and not all of a person's."""


def publish(
    folder: Path, out: Path, finished: Finished, history: History, words: Sequence[Word] | None
) -> Learned:
    """Write all but the words, which the review has laid in `folder` already."""
    chain, verdict = finished.chain, finished.verdict
    guarantee, first = chain.task.guarantee, chain.task.stages[0]
    devices = finished.devices
    per_word = first.epsilon_per_word if isinstance(first, TrieStage) else None
    outputs = finished.outputs
    model = {name: data for name, data in outputs.items() if name.startswith("model/")}
    tables = {name: outputs[name] for name in TABLES if name in outputs}
    corrections = usable = frequencies = coverage = None
    if CORRECTIONS in tables:
        corrections = usable = read_corrections(tables[CORRECTIONS])
        if (folder / CORRECTIONS).exists():
            usable = read_corrections((folder / CORRECTIONS).read_bytes())
    if "frequencies.tsv" in tables:
        frequencies = read_words(tables["frequencies.tsv"])
        coverage = Coverage.decode(outputs["coverage.json"])
    if words is None:
        _carry_review(folder, history)
    report = render(
        "run.html",
        task=chain.keys.task,
        language=chain.task.language,
        devices=devices,
        guarantee=guarantee,
        routes=list(dict.fromkeys(stage.route for stage in chain.task.stages)),
        odds=_odds(verdict.epsilon or math.inf),
        per_word=per_word,
        verdict=verdict,
        earlier_tasks=len(history.chains),
        words=words,
        corrections=corrections,
        usable=usable,
        frequencies=frequencies,
        coverage=coverage,
        trained=bool(model),
        improved=finished.improved,
        charts=_charts(Curve.decode(outputs[CURVE])) if CURVE in outputs else [],
        releases=list(zip(chain.steps, chain.receipts, strict=True)),
    )
    extras = {"trust.toml": finished.trust.to_toml(), "report.html": report}
    if corrections is not None:
        model = prefixed(history.model_in(chain.task.language), "model/")
    if model and (learned := _all_corrections(finished, history)):
        model[f"model/{CORRECTIONS}"] = learned
    # The review has written a table that it flags.
    tables = {name: data for name, data in tables.items() if not (folder / name).exists()}
    write_files(folder, model | tables | prefixed(finished.bundle, "audit/") | extras)
    if (folder / WITHHELD).exists():
        share_withheld(folder)
    return Learned(
        out=out,
        devices=devices,
        words=None if words is None else len(words),
        flagged=None if words is None else sum(row.pending for row in words),
        corrections=None if corrections is None else len(corrections),
        frequencies=None if frequencies is None else len(frequencies),
        oov_rate=coverage.oov_rate if coverage else None,
        improved=finished.improved,
        epsilon=verdict.epsilon or math.inf,
        delta=verdict.delta or 1.0,
        epsilon_unamplified=verdict.epsilon_unamplified or math.inf,
        epsilon_per_word=per_word,
    )


def _carry_review(folder: Path, history: History) -> None:
    """What the earlier folder withholds stays withheld, beside what this run's inputs do."""
    carried = history.review_files()
    write_files(folder, {n: data for n, data in carried.items() if not (folder / n).exists()})
    own = read_withheld(folder)
    if history.folder and own != (earlier := read_withheld(history.folder)):
        write_new(folder / WITHHELD, listing(own | earlier), overwrite=True)
        if REVIEW in carried:
            settle(folder, set(), set())


def _all_corrections(finished: Finished, history: History) -> bytes:
    """Of every run in this language, since each releases only those that are new."""
    chains = [c for c in history.chains if c.task.language == finished.chain.task.language]
    outputs = Bundle.from_files(finished.bundle).outputs
    tables = (
        outputs.get(outputs_folder(c.key) + CORRECTIONS, b"") for c in (*chains, finished.chain)
    )
    return b"".join(dict.fromkeys(line for table in tables for line in table.splitlines(True)))


def _charts(curve: Curve) -> list[str]:
    losses = [(point.round, point.loss) for point in curve.points]
    hits = [(point.round, 100 * point.accuracy) for point in curve.points]
    return [
        line_chart({"": losses}, "Loss, with noise", "Round", "Nats a word"),
        line_chart({"": hits}, "Top-1 accuracy, with noise", "Round", "%"),
    ]


def _odds(epsilon: float) -> str:
    if epsilon > _LARGEST_PLAIN_ODDS:
        return f"e to the power {rounded_up(epsilon)}"
    return f"{math.ceil(math.exp(epsilon) * 100) / 100:,}"
