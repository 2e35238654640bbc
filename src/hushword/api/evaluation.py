"""Measuring a model on people's text."""

from pathlib import Path

from hushword.api.inputs import Paths, as_paths
from hushword.formats.tables import Layout, read_people
from hushword.lab.evaluation import Accuracy, accuracy
from hushword.lm.model import Model
from hushword.progress import Progress, silent


def evaluate(
    model: Path | str | Model,
    text: Paths,
    *,
    layout: Layout = Layout(),  # noqa: B008 - it is frozen
    progress: Progress = silent,
) -> Accuracy:
    """Next-word accuracy over every word of the text. The figures are exact, and so not private."""
    loaded = model if isinstance(model, Model) else Model.load(Path(model))
    people = read_people(as_paths(text), layout, progress=progress)
    texts = []
    for messages in people:
        texts.append(loaded.encode(messages))
        progress("Finding the words", len(texts), len(people))
    return accuracy(loaded, texts, progress)
