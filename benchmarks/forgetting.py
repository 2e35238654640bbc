"""What each method keeps of an old domain, and what that costs on the new one."""

from benchmarks.discovery_fleets import vocab
from benchmarks.inputs import DATA
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.training_fleets import (
    COHORT,
    THINNING,
    Person,
    discovered,
    fleet,
    measured,
    thinned,
    trained,
)
from hushword.formats.lines import read_lines
from hushword.lm.lexicon import Lexicon
from hushword.lm.model import Model
from hushword.lm.network import SHAPES
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.protocol.training import RETENTION, Retention

KEPT, GIVEN_UP = 0.95, 1
NONE, DEFAULT = "None", "Replay and the gate, the default"
METHODS = {
    NONE: Retention(),
    "Consolidation, 0.3": Retention(consolidation=0.3),
    "Freezing, after 0.2 and 0.5 of the rounds": Retention(freeze_gates=0.2, freeze_projection=0.5),
    f"Replay, {RETENTION.replay}": Retention(replay=RETENTION.replay),
    "The gate": Retention(familiar=RETENTION.familiar),
    DEFAULT: RETENTION,
}


def old_domain() -> tuple[Model, list[Person]]:
    """The base model, and the text that it has not seen."""
    lines = list(enumerate(read_lines(DATA / "text" / "en_state_union.txt.gz")))
    seen = [line for number, line in lines if number // 100 % 10]
    unseen = [line for number, line in lines if not number // 100 % 10]
    dictionary, tokeniser = vocab("en").dictionary, vocab("en").tokeniser
    lexicon = Lexicon.build(dictionary.frequencies(), dictionary.offensive(), tokeniser)
    sources = [lexicon.encode(seen, tokeniser)]
    base = pretrained(tokeniser.language, lexicon, sources, SHAPES["small"], silent)
    return base, [Person(unseen, base)]


def main() -> None:
    section(
        "Forgetting",
        f"""The base model learns State of the Union speeches (from C-SPAN, by NLTK), but for every
        tenth block of 100 sentences, which is the old domain's test. It then trains on Ubuntu IRC
        as `run` does, at ε = 8. {THINNING} The gate's two constants were chosen on this test, and
        consolidation and freezing are each tried at one setting.""",
    )
    base, old = old_domain()
    persons, new = fleet("en_ubuntu_irc", base), fleet("en_ubuntu_irc_test", base)
    stage, files = discovered(persons, base, 8, {})
    stage = thinned(stage, len(persons), COHORT)

    def top3(model: Model) -> tuple[float, float]:
        return measured(model, old).top3, measured(model, new).top3

    scores = {"Base model": top3(base)} | {
        name: top3(trained(persons, stage.model_copy(update={"retention": method}), files))
        for name, method in METHODS.items()
    }
    before = scores["Base model"][0]
    table(
        ("Method", "Old top-3", "Kept", "New top-3"),
        ((name, f"{a:.1%}", f"{a / before:.0%}", f"{b:.1%}") for name, (a, b) in scores.items()),
    )
    kept, given_up = scores[DEFAULT][0] / before, 100 * (scores[NONE][1] - scores[DEFAULT][1])
    paragraph(
        f"""The default keeps {reaching(kept, KEPT, "{:.1%}")}, and gives up
        {within(given_up, GIVEN_UP, "{:.1f}")} points on the new domain."""
    )


if __name__ == "__main__":
    main()
