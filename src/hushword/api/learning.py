"""Learn from a file of people's text: new words, a better model, or both under one budget."""

from pathlib import Path

from hushword.api.history import History
from hushword.api.inputs import Paths, Vocab, as_paths, listing
from hushword.api.local import Finished, carry_out
from hushword.api.plans import (
    Discovery,
    DiscoveryRoute,
    RunRoute,
    TrainingRoute,
    What,
    check_choice,
    run_plan,
    training_plan,
)
from hushword.api.pretraining import base_model
from hushword.api.publishing import Learned, publish
from hushword.api.reviewing import publish_corrections, publish_words, read_deny
from hushword.errors import InputError
from hushword.formats.output import new_folder, write_files
from hushword.formats.review import CORRECTIONS, WITHHELD, Word
from hushword.formats.tables import Layout, read_people
from hushword.lm.model import Model
from hushword.progress import Progress, doing, silent
from hushword.protocol.bundle import prefixed
from hushword.protocol.task import check_budget
from hushword.protocol.trie import TrieSetting

_USUAL = Layout()
_CALIBRATING = "Calibrating the noise"


def run(
    text: Paths,
    vocab: Path | str,
    out: Path | str,
    *,
    public: Paths = (),
    via: RunRoute = "enclave",
    epsilon: float = 8.0,
    delta: float = 1e-6,
    language: str | None = None,
    deny: Paths = (),
    after: Path | str | None = None,
    layout: Layout = _USUAL,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Learned:
    """Discover words, grow the vocabulary and train, all within (`epsilon`, `delta`) a person."""
    check_choice("--via", via, RunRoute)
    check_budget(epsilon, delta)
    public, deny = as_paths(public), as_paths(deny)
    with new_folder(Path(out), overwrite) as folder:
        history = History.read(after)
        if history.model and public:
            raise InputError("--after continues from the earlier run's model: leave out --public")
        words = history.vocab(vocab, language)
        read_deny(deny)
        people = read_people(as_paths(text), layout, progress=progress)
        if history.model:
            base = Model.from_files(history.model)
            if base.language != words.tokeniser.language:
                raise InputError(f"the earlier run's model is for {base.language}: drop --lang")
        else:
            base = base_model(public, words.dictionary, words.tokeniser.language, progress)
        with doing(progress, _CALIBRATING):
            earlier = history.words(base.language)
            plan = run_plan(len(people), epsilon, delta, words, base, earlier, via)
        finished = carry_out(people, plan, history, progress)
        rows = _review(folder, finished, words, deny, history)
        write_files(folder, prefixed(base.to_files(), "base/"))
        return publish(folder, Path(out), finished, history, rows)


def discover(
    text: Paths,
    vocab: Path | str,
    out: Path | str,
    *,
    what: What = "words",
    via: DiscoveryRoute = "enclave",
    epsilon: float | None = None,
    delta: float = 1e-8,
    setting: TrieSetting | None = None,
    language: str | None = None,
    deny: Paths = (),
    after: Path | str | None = None,
    layout: Layout = _USUAL,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Learned:
    """Find the words that many people type and the dictionary lacks.

    Or find their common `corrections`, from the columns `typed` and `kept`; or the `frequencies`
    of the known words, with the share of typed words that the dictionary lacks.

    `epsilon` is ln 3 by default. On the local route, it may instead follow from a `setting`.
    """
    options = Discovery(what, via, epsilon, delta, setting)
    if (deny := as_paths(deny)) and what == "frequencies":
        raise InputError("--deny does nothing for frequencies: leave it out")
    with new_folder(Path(out), overwrite) as folder:
        history = History.read(after)
        words = history.vocab(vocab, language)
        read_deny(deny)
        columns = ("typed", "kept") if what == "corrections" else ("text",)
        people = read_people(as_paths(text), layout, columns, progress)
        with doing(progress, _CALIBRATING):
            plan = options.plan(len(people), words, history)
        finished = carry_out(people, plan, history, progress)
        rows = _review(folder, finished, words, deny, history) if what == "words" else None
        if what == "corrections":
            given = words.dictionary, words.tokeniser, deny, history.folder
            publish_corrections(folder, finished.outputs[CORRECTIONS], *given)
        return publish(folder, Path(out), finished, history, rows)


def train(
    text: Paths,
    base: Path | str | None,
    out: Path | str,
    *,
    words: Path | str | None = None,
    via: TrainingRoute = "enclave",
    epsilon: float = 8.0,
    delta: float = 1e-6,
    after: Path | str | None = None,
    layout: Layout = _USUAL,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Learned:
    """Train from the model folder `base`, or from the last model of the run `after`."""
    check_choice("--via", via, TrainingRoute)
    check_budget(epsilon, delta)
    with new_folder(Path(out), overwrite) as folder:
        history = History.read(after)
        model, new_words, withheld = history.training_start(base, words)
        people = read_people(as_paths(text), layout, progress=progress)
        with doing(progress, _CALIBRATING):
            plan = training_plan(len(people), epsilon, delta, model, new_words, via)
        finished = carry_out(people, plan, history, progress)
        if withheld:
            write_files(folder, {WITHHELD: listing(withheld)})
        return publish(folder, Path(out), finished, history, None)


def _review(
    folder: Path, finished: Finished, words: Vocab, deny: list[Path], history: History
) -> list[Word]:
    released = finished.outputs["words.tsv"]
    return publish_words(
        folder, released, words.path, words.dictionary, words.tokeniser, deny, history.folder
    )
