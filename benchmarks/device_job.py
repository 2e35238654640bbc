"""`hushword train --via device` itself, with every device and all of the cryptography."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import IRC, IRC_TEST, main_job
from benchmarks.markdown import section, table
from benchmarks.timing import hushword
from hushword import api

if __name__ == "__main__":
    job = main_job()
    section(
        "Device job",
        """One `hushword train --via device` with its defaults, on the [main job's](#main-job)
        people and base model. That job's words are given, and are not charged to this ε = 8.""",
    )
    with TemporaryDirectory() as out:
        given = "--base", job / "base", "--words", job / "words.tsv", "--via", "device"
        cost = hushword("train", IRC, *given, "--out", out)
        models = Path(out) / "model", job / "base", job / "model"
        top3 = [f"{api.evaluate(model, IRC_TEST).top3:.1%}" for model in models]
    table(
        ("Top-3", "Of the base model", "Of the main job", "Seconds", "Of CPU", "GB"),
        [(*top3, round(cost.seconds), round(cost.cpu), f"{cost.gigabytes:.1f}")],
    )
