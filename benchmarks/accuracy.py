"""Next-word accuracy of `run` against ε and the fleet's size, beside its yardsticks."""

from collections.abc import Mapping

from benchmarks.device_training import given, trained
from benchmarks.inputs import main_job
from benchmarks.markdown import chart, paragraph, reaching, section, table
from benchmarks.training_fleets import THINNING, TRIGRAM, fleet, measured, thinned_run, trigram
from hushword.lm.model import Model
from hushword.report.charts import Points, line_chart

EPSILONS, SIZES = (8, 4, 2, 0.8), (4_000, 1_000)
GOOGLE = "Google's recipe, ε = 8"


def draw(name: str, title: str, label: str, points: Points, levels: Mapping[str, float]) -> None:
    ends = min(points)[0], max(points)[0]
    lines = {"run": sorted(points)} | {key: [(x, y) for x in ends] for key, y in levels.items()}
    drawn = line_chart(lines, title, label, "Top-3 accuracy, %", log_x=True)
    chart(f"accuracy-by-{name}", f"Top-3 accuracy by {name}", drawn)


def main() -> None:
    section(
        "Accuracy",
        f"""`run` on the [main job's](#main-job) data, with less budget or fewer people. {THINNING}
        The first row is the main job, thinned. [Google's recipe](#device-training) is not thinned,
        and its words are not charged to its ε.""",
    )
    base = Model.load(main_job() / "base")
    persons, others = fleet("en_ubuntu_irc", base), fleet("en_ubuntu_irc_test", base)

    def top3(model: Model) -> float:
        return 100 * measured(model, others).top3

    everyone, most = len(persons), max(EPSILONS)
    settings = [*((everyone, e) for e in EPSILONS), *((size, most) for size in SIZES)]
    runs = {(n, e): top3(thinned_run(persons[:n], base, e)) for n, e in settings}
    levels = {
        TRIGRAM: top3(trigram(base, persons)),
        GOOGLE: top3(trained("google", *given(), share=1)),
        "Base model": top3(base),
    }
    table(
        ("Model", "People", "Top-3, %"),
        [
            *((f"`run`, ε = {e:g}", n, f"{top:.1f}") for (n, e), top in runs.items()),
            *((name, "", f"{top:.1f}") for name, top in levels.items()),
        ],
    )
    paragraph(
        f"""At half of Google's ε, `run` should match its recipe. It has
        {reaching(runs[everyone, 4], levels[GOOGLE], "{:.1f}%")}."""
    )
    by_epsilon = [(e, top) for (n, e), top in runs.items() if n == everyone]
    draw("epsilon", f"{everyone:,} devices", "ε of the whole run", by_epsilon, levels)
    by_size = [(n, top) for (n, e), top in runs.items() if e == most]
    draw("devices", f"ε = {most:g}", "Devices", by_size, levels)


if __name__ == "__main__":
    main()
