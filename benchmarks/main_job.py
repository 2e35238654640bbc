"""The main job: `hushword run` on the IRC logs, its model's accuracy, and its audit."""

from benchmarks.discovery_fleets import found_in
from benchmarks.inputs import main_job_anew
from benchmarks.markdown import reaching, section, table, within
from benchmarks.timing import hushword
from benchmarks.training_fleets import OF_TRIGRAM, TRIGRAM, fleet, measured, trigram
from hushword.lm.model import Model

WORDS, GAIN, SECONDS, GIGABYTES, AUDIT_SECONDS = 300, 4, 900, 3, 5


def main() -> None:
    out, cost = main_job_anew()
    audit = min(
        hushword("audit", out / "audit", "--trust", out / "trust.toml").seconds for _ in range(3)
    )
    size = sum(path.stat().st_size for path in (out / "audit").rglob("*") if path.is_file())
    base = Model.load(out / "base")
    persons, others = fleet("en_ubuntu_irc", base), fleet("en_ubuntu_irc_test", base)
    section(
        "Main job",
        f"""One `hushword run` with its defaults, ε = 8 and δ = 10⁻⁶, on Ubuntu IRC's
        {len(persons):,} people (Kummerfeld and others). The dictionary is AOSP's English one, and
        the public text is Mozilla's Common Voice and the Schema-Guided Dialogues (Rastogi and
        others). Accuracy is that of the next word for {len(others):,} other people; the settings
        were chosen on 700 of the training file's. The trigram is Kneser-Ney on all of the fleet's
        text and words.""",
    )
    models = {
        "Public text alone": base,
        "`run`": Model.load(out / "model"),
        TRIGRAM: trigram(base, persons),
    }
    scores = {name: measured(model, others) for name, model in models.items()}
    table(
        ("Model", "Top-1", "Top-3", "Unknown words"),
        ((n, f"{s.top1:.1%}", f"{s.top3:.1%}", f"{s.oov_rate:.1%}") for n, s in scores.items()),
    )
    before, after, bound = (100 * score.top3 for score in scores.values())
    table(
        ("What", "Measured"),
        [
            ("New words", reaching(len(found_in(out)), WORDS, "{}")),
            ("Points of top-3 over the public text", reaching(after - before, GAIN, "{:.1f}")),
            ("Share of the trigram's top-3", reaching(after / bound, OF_TRIGRAM, "{:.3f}")),
            ("Time", within(cost.seconds, SECONDS, "{:.0f} s")),
            ("Memory, over all processes", within(cost.gigabytes, GIGABYTES, "{:.1f} GB")),
            (
                f"A passing audit of its {size / 1e6:.0f} MB",
                within(audit, AUDIT_SECONDS, "{:.1f} s"),
            ),
        ],
    )


if __name__ == "__main__":
    main()
