"""A model in the formats that keyboards load. None holds the whole mix, so each is measured."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from hushword.api.inputs import Paths, as_paths
from hushword.api.reviewing import take_out
from hushword.errors import InputError, needing_extra
from hushword.formats import arpa, dictionaries
from hushword.formats.output import check_new, write_beside
from hushword.formats.review import read_withheld
from hushword.formats.tables import Layout, read_people
from hushword.keyboard.barred import barred, with_curses
from hushword.lab.evaluation import accuracy
from hushword.lm.backoff import Backoff, Context
from hushword.lm.lexicon import START, Flag, Floats, Ids
from hushword.lm.memory import BLANK
from hushword.lm.model import Model
from hushword.lm.network import Network
from hushword.progress import Progress, silent

_ARPA_FOLLOWERS, _DICTIONARY_FOLLOWERS = 12, 3

_Measure = Callable[[Sequence[Ids]], tuple[float, float]]
"""From texts to top-1 and top-3 accuracy."""


@dataclass(frozen=True)
class Exported:
    files: list[str]
    bytes: int
    """Of the first file."""
    top1: float | None = None
    top3: float | None = None
    """Of what was written, on the given text. Exact, and so not private."""
    model_top3: float | None = None
    """Of the whole model, on the same text."""


def export(
    model: Path | str,
    out: Path | str,
    *,
    int8: bool = False,
    gate: bool = False,
    vocab: Path | str | None = None,
    text: Paths = (),
    layout: Layout = Layout(),  # noqa: B008 - it is frozen
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write the model folder as `.onnx`, as `.arpa`, or as a dictionary, by the name of `out`.

    A dictionary is `vocab` with the model's new words and bigrams, or else the model's own words.
    No export offers an offensive word, or one that the review withholds. `gate` adds the
    pre-trained network to an ONNX file, which then forgets less, at over twice the size.
    """
    out, kind = Path(out), Path(out).suffix.lower()
    if (int8 or gate) and kind != ".onnx":
        raise InputError(f"{'--int8' if int8 else '--gate'} is for an .onnx file")
    if vocab and kind in (".onnx", ".arpa"):
        raise InputError("--vocab is for export to a dictionary")
    if kind not in (".onnx", ".arpa"):
        try:
            dictionaries.format_of(out)
        except InputError as error:
            raise InputError(f"{error}; a model's in .onnx or .arpa") from None
    check_new(out, overwrite)
    loaded = Model.load(Path(model))
    withheld = with_curses(read_withheld(Path(model)), loaded.tokeniser)
    loaded = _withholding(loaded, barred(loaded.lexicon, withheld))
    people = read_people(paths, layout, progress=progress) if (paths := as_paths(text)) else None
    if kind == ".onnx":
        files, measure = _onnx(loaded, out.name, int8, gate)
    elif kind == ".arpa":
        files, measure = _arpa(loaded, out.name, progress)
    else:
        files, measure = _dictionary(loaded, out, vocab, withheld, progress)
    figures: tuple[float, ...] = ()
    if people is not None:
        texts = list(map(loaded.encode, people))
        whole = accuracy(loaded, texts, progress).top3
        figures = (*measure(texts), whole)
    write_beside(out, files, overwrite)
    return Exported([str(out.parent / name) for name in files], len(files[out.name]), *figures)


def _withholding(model: Model, words: Set[str]) -> Model:
    lexicon = model.lexicon
    flags = lexicon.flags.copy()
    flags[[lexicon.ids[word] for word in words if word in lexicon]] |= np.uint8(Flag.OFFENSIVE)
    return replace(model, lexicon=replace(lexicon, flags=flags))


def _offering(model: Model, offered: np.ndarray) -> Model:
    flags = np.where(offered, 0, Flag.NEVER_SUGGEST).astype(np.uint8) | model.lexicon.flags
    return replace(model, lexicon=replace(model.lexicon, flags=flags))


def _onnx(model: Model, name: str, int8: bool, gate: bool) -> tuple[dict[str, bytes], _Measure]:
    with needing_extra("onnx"):
        from hushword.formats import onnx_step

    lexicon, unknown = model.lexicon, model.lexicon.unknown
    first = model.pretrained if model.mix.familiar and gate else None
    rows = np.union1d(model.vocabulary, model.memory.vocabulary) if first else model.vocabulary
    rows = rows[lexicon.suggestible[rows] | (rows <= unknown)]
    offered = rows > unknown

    def over_rows(network: Network, its_rows: Ids, biases: Floats) -> Network:
        words = network.words[its_rows]
        words[:, -1] = np.where(offered, words[:, -1] + biases, onnx_step.NEVER)
        flat = np.concatenate([words.ravel(), network.flat[network.words.size :]])
        return Network(network.shape, len(rows), unknown, flat)

    # A word that the trained network lacks has its part of `<unk>`, as in the whole model.
    network = over_rows(model.network, model.rows[rows], np.log(model.within_row[rows] + 1e-30))
    stored = onnx_step.rounded if int8 else lambda network: network
    second, memory = None, BLANK
    if first:
        lacking = (first.rows(rows) == unknown) * np.float32(onnx_step.NEVER)
        old = over_rows(first.network, first.rows(rows), lacking)
        second = onnx_step.Gate(old, model.evidence(rows))
        memory = replace(model.memory, vocabulary=rows, weights=stored(old).flat.astype(np.float16))
    listed = "".join(f"{lexicon.word(row)}\t{lexicon.spelled(row)}\n" for row in rows.tolist())
    files = {
        name: onnx_step.encode(network, offered, int8, second),
        f"{Path(name).stem}.words.tsv": listed.encode(),
    }

    def measure(texts: Sequence[Ids]) -> tuple[float, float]:
        mix = model.mix.model_copy(update={"network": 1.0})
        parts = replace(model, vocabulary=rows, network=stored(network), tables=(), mix=mix)
        read = rows[parts.rows]  # The id that each word is fed as.
        parts = _offering(replace(parts, memory=memory), read > unknown)
        measured = accuracy(parts, (read[text] for text in texts))
        return measured.top1, measured.top3

    return files, measure


def _arpa(model: Model, name: str, progress: Progress) -> tuple[dict[str, bytes], _Measure]:
    # The format separates words by spaces.
    model = _offering(model, np.array([len(word.split()) == 1 for word in model.lexicon.words]))
    backoff = Backoff.distilled(model, 3, _ARPA_FOLLOWERS, progress)
    measure = partial(_backoff_accuracy, backoff, model.lexicon.unknown)
    return {name: arpa.encode(backoff, model.lexicon)}, measure


def _dictionary(
    model: Model, out: Path, vocab: Path | str | None, withheld: Set[str], progress: Progress
) -> tuple[dict[str, bytes], _Measure]:
    kind, lexicon = dictionaries.format_of(out), model.lexicon
    flags, shares = lexicon.flags.tolist(), model.unigram.tolist()
    offered = np.flatnonzero(lexicon.suggestible).tolist()
    if vocab:
        dictionary = dictionaries.convert(dictionaries.load(Path(vocab)), kind, model.language)
        found = {lexicon.spelled(word) for word, flag in enumerate(flags) if flag & Flag.DISCOVERED}
        take_out(dictionary, model.tokeniser, withheld, found)
        new = (word for word in offered if flags[word] & Flag.DISCOVERED)
        dictionary.add({lexicon.spelled(word): shares[word] for word in new})
    else:
        likeliest = sorted(offered, key=lambda word: -shares[word])
        spelled = {form: shares[word] for word in likeliest for form in lexicon.forms(word)}
        dictionary = kind.build(spelled, set(), model.language)
    if kind.holds_bigrams:
        distilled = Backoff.distilled(model, 2, _DICTIONARY_FOLLOWERS, progress)
        dictionary.add_bigrams(
            {
                (lexicon.spelled(first), lexicon.spelled(second)): chance
                for (first,), followers in distilled.followers.items()
                for second, chance in followers.items()
            }
        )

    def measure(texts: Sequence[Ids]) -> tuple[float, float]:
        """As a keyboard ranks them: a word's bigrams first, and then the commonest words."""
        ids, fold = lexicon.ids, model.tokeniser.fold
        stored = Backoff(np.where(lexicon.suggestible, model.unigram, 0))
        for pair, chance in dictionary.bigrams().items():
            first, second = (ids.get(fold(word), START) for word in pair)
            if START not in (first, second):
                stored.followers.setdefault((first,), {})[second] = 1 + chance
        return _backoff_accuracy(stored, lexicon.unknown, texts)

    return dictionaries.encode(dictionary, out.name), measure


def _backoff_accuracy(backoff: Backoff, unknown: int, texts: Sequence[Ids]) -> tuple[float, float]:
    best = cache(lambda context: backoff.best(context, 3))
    first = among = words = 0
    context: Context = ()
    for word in np.concatenate(texts).tolist():
        if word >= unknown:
            offers = best(context if context in backoff.followers else context[-1:])
            first, among, words = first + (word in offers[:1]), among + (word in offers), words + 1
        context = (word,) if word == START else (*context[-1:], word)
    return first / words, among / words
