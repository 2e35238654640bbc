"""Next-word accuracy on corpora that the settings were not chosen on."""

from benchmarks.discovery_fleets import CORPORA
from benchmarks.inputs import DATA, DICTIONARIES, base_model
from benchmarks.markdown import reaching, section, table
from benchmarks.training_fleets import THINNING, TRIGRAM, fleet, measured, thinned_run, trigram
from hushword.api import pretraining
from hushword.formats.dictionaries import load
from hushword.lm.model import Model


def row(corpus: str, base: Model) -> tuple[object, ...]:
    persons = fleet(corpus, base)
    others, persons = persons[: len(persons) // 10], persons[len(persons) // 10 :]
    models = base, thinned_run(persons, base, 8), trigram(base, persons)
    before, after, bound = (measured(model, others).top3 for model in models)
    cells = reaching(after, before, "{:.1%}"), f"{bound:.1%}", f"{after / bound:.2f}"
    return CORPORA[corpus], len(persons), f"{before:.1%}", *cells


if __name__ == "__main__":
    section(
        "Other corpora",
        f"""Top-3 accuracy of `run` at ε = 8, for a tenth of each corpus's people, who are held out.
        It must never be under the base model's. The Spanish base is from AOSP's Spanish dictionary
        and Common Voice. {THINNING}""",
    )
    english = Model.load(base_model())
    spanish = pretraining.base_model(
        [DATA / "text/es_common_voice.txt.gz"], load(DICTIONARIES["es"])
    )
    bases = {
        "es_learner_essays": spanish,
        "en_commit_subjects": english,
        "en_reddit_one_comment_per_user": english,
    }
    header = "Corpus", "People", "Base model", "`run`", TRIGRAM, "`run` over the trigram"
    table(header, map(row, bases, bases.values()))
