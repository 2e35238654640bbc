"""docs/figures.md: the subjects in their order, and the page that their sections make up."""

import fcntl
import os
import re
from collections.abc import Mapping
from pathlib import Path

from benchmarks.inputs import DOCS
from benchmarks.markdown import MET, MISSED
from hushword.formats.output import write_new

PAGE = DOCS / "figures.md"
GROUPS = {
    "Headlines": "main_job discovery_yield keyboard",
    "Discovery": "generated_yield frequencies_and_corrections languages planner discovery_speed "
    "million_devices",
    "Training": "accuracy other_corpora forgetting device_training device_job "
    "training_speed long_training",
    "Other routes": "routes secagg_yield secagg_speed local_speed",
    "Attacks": "attacks defences",
    "Text and typing": "scrubbing dictionaries exports text_speed large_tables keyboard_speed",
    "Operation": "intake million_uploads fleet crashes delivery scaling audit fuzzing commands",
    "The code": "trusted_code",
}
SUBJECTS = " ".join(GROUPS.values()).split()
"""Each is a module here that prints its section."""

_OPENING = """# Figures

`make bench` writes this page, and `make bench SUBJECTS="planner audit"` only those sections. Each
is what the script of its name in `benchmarks/` printed, so change the script and not the page. The
scripts need Linux, and the public data that they credit in `../shared/data`. Every enclave here
has a simulated root. The noise is fresh in each run, so a figure near its target can fall on
either side. In brackets are the targets that a section meets, of all that it has.
"""


def anchor(subject: str) -> str:
    return subject.replace("_", "-")


def sections(text: str) -> dict[str, str]:
    """By the subject that each heading names."""
    parts = re.split(r"^(?=## )", text, flags=re.MULTILINE)[1:]
    return {part[3 : part.index("\n")].lower().replace(" ", "_"): part.strip() for part in parts}


def composed(measured: Mapping[str, str]) -> str:
    def title(subject: str) -> str:
        return subject.replace("_", " ").capitalize()

    texts = {one: measured.get(one, f"## {title(one)}\n\nNot measured.") for one in SUBJECTS}

    def link(subject: str) -> str:
        met, missed = map(texts[subject].count, (MET, MISSED))
        score = f" ({met} of {met + missed})" if met + missed else ""
        return f"[{title(subject)}](#{anchor(subject)}){score}"

    contents = (
        f"- **{group}:** {', '.join(map(link, subjects.split()))}\n"
        for group, subjects in GROUPS.items()
    )
    return "\n".join([_OPENING, "".join(contents), "\n\n".join(texts.values()), ""])


def replace(fresh: Mapping[str, str], page: Path = PAGE) -> None:
    """The folder is locked from reading to writing, for runners that finish together."""
    folder = os.open(page.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        measured = sections(page.read_text("utf-8")) if page.exists() else {}
        write_new(page, composed({**measured, **fresh}).encode(), overwrite=True)
    finally:
        os.close(folder)
