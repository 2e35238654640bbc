"""Converting a dictionary, and growing it from curated lists. Neither touches anyone's budget."""

import logging
import statistics
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.dictionaries import Dictionary
from hushword.formats.dictionaries.base import typical_share
from hushword.formats.dictionaries.combined import Combined
from hushword.formats.lines import read_lines
from hushword.formats.output import check_new
from hushword.formats.review import REVIEW, WORDS, Review
from hushword.formats.tables import Layout, read_people
from hushword.text.tokens import Tokeniser, is_placeholder

_TABLES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet"}
_ENOUGH_IN_COMMON = 20
_BATCH = 1000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Converted:
    format: str
    words: int
    """In the dictionary that was written."""
    added: int
    held_back: int
    """Offered words that were flagged, rejected, or marked as offensive or never to suggest."""
    left_out: int
    """Words that the format cannot hold, or cannot keep from being suggested."""
    oov_rate_before: float | None = None
    oov_rate_after: float | None = None
    """The part of the text's words that the dictionary lacks. Exact, and so not private."""


def convert_vocab(
    source: Path | str,
    out: Path | str,
    *,
    add: Sequence[Path | str] = (),
    text: Path | str | None = None,
    layout: Layout = Layout(),  # noqa: B008 - it is frozen
    language: str | None = None,
    keep_offensive: bool = False,
    overwrite: bool = False,
) -> Converted:
    """Write `source` in the format that `out` names, with the words of the lists in `add`.

    A list is any dictionary, or the output folder or `words.tsv` of a discovery. With `text`, a
    table or a file of lines, the out-of-vocabulary rate is measured before and after.
    """
    out = Path(out)
    kind = dictionaries.format_of(out)
    check_new(out, overwrite)
    original = dictionaries.load(Path(source))
    tokeniser = Tokeniser(language or original.language or "en")
    before = original.frequencies()
    named = tokeniser.language if language else None
    result = dictionaries.convert(original, kind, named, keep_offensive)
    if isinstance(result, Combined):
        if named and named != result.language:
            result.set_language(named)
        elif not named and not original.language:
            _log.warning("%s names no language, so %s says en: see --lang.", source, out.name)
    known_before = set(tokeniser.fold_all(before))
    seen, added, held_back, left_out = set(known_before), 0, 0, 0
    for path in add:
        offered, held = _offer(Path(path), before)
        new = {}
        for word, folded in zip(offered, tokeniser.fold_all(offered), strict=True):
            if folded not in seen:
                seen.add(folded)
                new[word] = offered[word]
        taken = len(result.add(new))
        added, held_back, left_out = added + taken, held_back + held, left_out + len(new) - taken
    after = result.frequencies()
    left_out += len(before.keys() - after.keys())
    if not kind.can_withhold and not keep_offensive and original.offensive():
        _log.warning("The format cannot mark offensive words, so they are left out.")
    if isinstance(original, Combined) and not isinstance(result, Combined):
        _log.warning("The format holds no shortcuts or bigrams, so any are left out.")
    rates: Sequence[float | None] = (None, None)
    if text is not None:
        known = (known_before, set(tokeniser.fold_all(after)))
        rates = _oov_rates(_messages(Path(text), layout), tokeniser, known)
    dictionaries.save(result, out, overwrite)
    return Converted(kind.name, len(after), added, held_back, left_out, *rates)


def _offer(path: Path, known: dict[str, float]) -> tuple[dict[str, float], int]:
    """A list's words with their shares of all typed words, and how many it holds back."""
    folder = path if path.is_dir() else path.parent
    if path.is_dir() or (path.name == WORDS and (folder / REVIEW).exists()):
        rows = Review.read(folder).words
        shares = {row.word: row.share for row in rows if row.ships}
        return shares, len(rows) - len(shares)
    listed = dictionaries.load_list(path)
    if table := listed.discovered():
        shares, held = table
    else:
        shares = _rescaled(listed, known)
        held = listed.offensive() | {word for word, share in shares.items() if not share}
    return {word: share for word, share in shares.items() if word not in held}, len(held)


def _rescaled(listed: Dictionary, known: dict[str, float]) -> dict[str, float]:
    """A list's counts are parts of that list alone, so they are pinned to the dictionary's.

    The words that both have set the scale. Failing that, the list's median word is as likely as
    the dictionary's. No newcomer passes the dictionary's likeliest word.
    """
    shares = listed.frequencies()
    ratios = [known[word] / share for word, share in shares.items() if share and known.get(word)]
    if len(ratios) >= _ENOUGH_IN_COMMON and len(set(shares.values()) - {0.0}) > 1:
        factor = statistics.median(ratios)
    else:
        factor = typical_share(known) / typical_share(shares)
    ceiling = max(known.values()) if len(set(known.values())) > 1 else 1.0
    return {word: min(share * factor, ceiling) for word, share in shares.items()}


def _messages(path: Path, layout: Layout) -> Iterator[str]:
    if _TABLES.isdisjoint(suffix.lower() for suffix in path.suffixes):
        return read_lines(path)
    return chain.from_iterable(read_people(path, layout))


def _oov_rates(
    messages: Iterable[str], tokeniser: Tokeniser, vocabularies: Sequence[Set[str]]
) -> list[float]:
    """Over one and the same list of words: no placeholders, numbers or emoji."""
    messages, total, missing = iter(messages), 0, [0] * len(vocabularies)
    everything = frozenset().union(*vocabularies)
    while batch := "\n".join(f"{message} " for message in islice(messages, _BATCH)):
        tokens = tokeniser.tokens(batch, everything)
        words = [t for t in tokens if not is_placeholder(t) and any(map(str.isalpha, t))]
        total += len(words)
        for index, known in enumerate(vocabularies):
            missing[index] += len(words) - sum(map(known.__contains__, words))
    if not total:
        raise InputError("the text has no words to measure on")
    return [count / total for count in missing]
