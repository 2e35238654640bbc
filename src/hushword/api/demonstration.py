"""The main job on a generated fleet, with nothing to supply."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hushword.api.auditing import audit
from hushword.api.evaluation import evaluate
from hushword.api.learning import run
from hushword.audit.verdict import Verdict
from hushword.formats.folders import read_folder
from hushword.formats.output import new_folder, write_files
from hushword.lab.demo_fleet import PLANTED, SECRET_REPEATS, DemoFleet, generate
from hushword.progress import Progress, silent
from hushword.protocol.tables import read_words

DEVICES = 3_000

_ABOUT = b"""All text in this folder is generated: no person typed it.
input/ holds what the demo ran on, and run/ the results.
"""


@dataclass(frozen=True)
class Planted:
    word: str
    people: int
    found: bool


@dataclass(frozen=True)
class Demo:
    out: Path
    devices: int
    planted: list[Planted]
    secrets: int
    secret_repeats: int
    secrets_leaked: int
    """How many of the secrets stand anywhere in the run's output folder."""
    top3_before: float
    top3_after: float
    audit: Verdict


def demo(out: Path | str = "demo", *, overwrite: bool = False, progress: Progress = silent) -> Demo:
    """Generate a fleet with planted words and secrets; then run, evaluate and audit."""
    with new_folder(Path(out), overwrite) as folder:
        fleet = generate(DEVICES)
        people, others, vocab, public = write_inputs(fleet, folder / "input")
        write_files(folder, {"demo.txt": _ABOUT})
        results = folder / "run"
        run(people, vocab, results, public=public, progress=progress)
        found = read_words((results / "words.tsv").read_bytes())
        written = read_folder(results).values()
        return Demo(
            out=Path(out),
            devices=DEVICES,
            planted=[Planted(word, fleet.holders(word), word in found) for word in PLANTED],
            secrets=len(fleet.secrets),
            secret_repeats=SECRET_REPEATS,
            secrets_leaked=sum(
                any(secret.encode() in data for data in written) for secret in fleet.secrets
            ),
            top3_before=evaluate(results / "base", others).top3,
            top3_after=evaluate(results / "model", others).top3,
            audit=audit(results / "audit", results / "trust.toml"),
        )


class Inputs(NamedTuple):
    people: Path
    others: Path
    vocab: Path
    public: Path


def write_inputs(fleet: DemoFleet, folder: Path) -> Inputs:
    files = {
        "people.jsonl": _table(fleet.people),
        "other_people.jsonl": _table(fleet.other_people),
        "dictionary.txt": _lines(fleet.dictionary),
        "public.txt": _lines(fleet.public),
    }
    write_files(folder, files)
    return Inputs(*(folder / name for name in files))


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _table(people: list[list[str]]) -> bytes:
    return _lines(
        [
            json.dumps({"user": f"generated-{number}", "text": message})
            for number, messages in enumerate(people)
            for message in messages
        ]
    )
