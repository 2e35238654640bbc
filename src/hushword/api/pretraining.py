"""Making a base model from public text and a dictionary."""

import logging
from collections.abc import Sequence
from pathlib import Path

from hushword.api.inputs import Paths, as_paths
from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.lines import read_lines
from hushword.formats.output import new_folder, write_files
from hushword.lm.lexicon import Lexicon
from hushword.lm.model import Model
from hushword.lm.network import SHAPES
from hushword.lm.pretraining import pretrained
from hushword.progress import Progress, silent
from hushword.text.tokens import Tokeniser

_log = logging.getLogger(__name__)


def pretrain(
    public: Paths,
    vocab: Path | str,
    out: Path | str,
    *,
    language: str | None = None,
    shape: str = "small",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Model:
    """Write a base model to the folder `out`. The text must be public: nothing here protects it."""
    with new_folder(Path(out), overwrite) as folder:
        dictionary = dictionaries.load(Path(vocab))
        model = base_model(as_paths(public), dictionary, language, progress, shape)
        write_files(folder, model.to_files())
    return model


def base_model(
    public: Sequence[Path],
    dictionary: dictionaries.Dictionary,
    language: str | None = None,
    progress: Progress = silent,
    shape: str = "small",
) -> Model:
    """Without public text, the model is the dictionary's frequencies."""
    if shape not in SHAPES:
        raise InputError(f"the shape must be one of {', '.join(SHAPES)}")
    tokeniser = Tokeniser(language or dictionary.language or "en")
    lexicon = Lexicon.build(dictionary.frequencies(), dictionary.offensive(), tokeniser)
    sources = [lexicon.encode(read_lines(path, progress=progress), tokeniser) for path in public]
    for path, source in zip(public, sources, strict=True):
        if not (source > lexicon.unknown).any():
            _log.warning("%s has no word of the dictionary, so nothing is learned from it", path)
    return pretrained(tokeniser.language, lexicon, sources, SHAPES[shape], progress)
