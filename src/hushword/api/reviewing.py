"""From released words to a dictionary that can ship, with a person deciding the doubtful ones."""

import logging
from collections.abc import Iterable, Sequence, Set
from pathlib import Path

from hushword.api.inputs import listing
from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.dictionaries import Dictionary
from hushword.formats.output import write_files, write_new
from hushword.formats.review import (
    CORRECTIONS,
    REVIEW,
    WITHHELD,
    WORDS,
    Decision,
    Flag,
    Review,
    Word,
    flagged_table,
    read_withheld,
)
from hushword.keyboard.flags import Flagger
from hushword.lm.model import Model
from hushword.protocol.tables import read_words
from hushword.text.tokens import Tokeniser

_TAKEN = {WORDS, WITHHELD, CORRECTIONS, "frequencies.tsv", "demo.txt", "model", "base", "audit"}
"""Names that an output folder uses for something else."""


def read_deny(paths: Sequence[Path]) -> list[str]:
    """The words of deny lists. Call it before a run too, so that a bad list costs no budget."""
    return [word for path in paths for word in dictionaries.load_list(path).frequencies()]


def publish_words(
    folder: Path,
    released: bytes,
    vocab: Path,
    dictionary: Dictionary,
    tokeniser: Tokeniser,
    deny: Sequence[Path] = (),
    earlier: Path | None = None,
) -> list[Word]:
    """Flag the released words, and write them, their review and the grown dictionary.

    `dictionary`, which was read from `vocab`, is not changed. The words, decisions and deny lists
    of the output folder `earlier` carry over. Returns this run's words, in their released order.
    """
    before, denied_before = _recorded(earlier, dictionary, tokeniser) if earlier else ([], set())
    old = {tokeniser.fold(row.word): row for row in before}
    newly_denied = set(tokeniser.fold_all(read_deny(deny))) - denied_before
    denied = sorted(denied_before | newly_denied)
    flagger = Flagger(dictionary, tokeniser, denied)

    def judged(word: str, share: float, was: Word | None) -> Word:
        flag, note = flagger.check(word, share)
        if was and was.flag and not flag:
            flag, note = was.flag, was.note
        decision = was.decision if was else ""
        if decision == "accepted" and tokeniser.fold(word) in newly_denied:
            decision = ""
        return Word(word=word, share=max(share, 0.0), flag=flag, note=note, decision=decision)

    rows = [
        judged(word, share, old.pop(tokeniser.fold(word), None))
        for word, share in read_words(released).items()
    ]
    shares = dictionary.frequencies() if old else {}
    present = set(tokeniser.fold_all(word for word, share in shares.items() if share))
    for key, row in old.items():
        if newly_denied and (again := judged(row.word, row.share, row)).flag == "offensive":
            old[key] = again
        elif row.pending and key in present:  # Its maker has put it in since.
            old[key] = row.model_copy(update={"decision": "accepted"})
    name = f"dictionary-{vocab.name}" if vocab.name.lower() in _TAKEN else vocab.name
    record = Review(
        language=tokeniser.language,
        dictionary=name,
        words=(*rows, *old.values()),
        deny=tuple(denied),
    )
    grown = dictionary.copy()
    _apply(record, grown, tokeniser)
    findings = {row.word: (row.flag, row.note) for row in rows}
    files = {
        WORDS: flagged_table(released, lambda cells: findings[cells[0]]),
        REVIEW: record.to_bytes(),
        WITHHELD: withheld_listing(record, tokeniser),
    }
    write_files(folder, dictionaries.encode(grown, name) | files)
    return rows


def publish_corrections(
    folder: Path,
    released: bytes,
    dictionary: Dictionary,
    tokeniser: Tokeniser,
    deny: Sequence[Path] = (),
    earlier: Path | None = None,
) -> None:
    """Write the released pairs, with a flag on those that would correct to an offensive word.

    A deny list goes into `withheld.txt`, where the keyboard and later runs find it.
    """
    denied_before = _recorded(earlier, dictionary, tokeniser)[1] if earlier else set()
    denied = tokeniser.fold_all(read_deny(deny))
    flagger = Flagger(dictionary, tokeniser, [*denied_before, *denied])
    if denied:
        withheld = {*denied, *(read_withheld(earlier) if earlier else ())}
        write_files(folder, {WITHHELD: listing(withheld)})

    def judge(cells: list[str]) -> tuple[Flag, str]:
        kept = cells[1]
        offends = any(map(flagger.offends, {kept, *kept.split()}))
        return ("offensive", "never correct to this") if offends else ("", "")

    write_files(folder, {CORRECTIONS: flagged_table(released, judge)})


def review(
    folder: Path | str, accept: Iterable[str] = (), reject: Iterable[str] = ()
) -> list[Word]:
    """Record decisions on an output folder's words, and bring its dictionary in line with them.

    Returns every word under review. With no decision given, nothing is written.
    """
    folder = Path(folder)
    record = Review.read(folder)
    tokeniser = Tokeniser(record.language)
    accepted, rejected = set(tokeniser.fold_all(accept)), set(tokeniser.fold_all(reject))
    if not accepted and not rejected:
        return list(record.words)
    return settle(folder, accepted, rejected)


def settle(folder: Path, accepted: Set[str], rejected: Set[str]) -> list[Word]:
    """Make the record, the dictionary and the lists agree, after deciding these folded words."""
    record = Review.read(folder)
    tokeniser = Tokeniser(record.language)
    dictionary = dictionaries.load(folder / record.dictionary)
    rows, denied = _recorded(folder, dictionary, tokeniser)
    keys = tokeniser.fold_all(row.word for row in rows)
    if both := accepted & rejected:
        raise InputError(f"cannot both accept and reject: {', '.join(sorted(both))}")
    if strangers := (accepted | rejected) - set(keys):
        raise InputError(f"not among the words of {folder}: {', '.join(sorted(strangers))}")
    decisions: dict[str, Decision] = dict.fromkeys(accepted, "accepted")
    decisions |= dict.fromkeys(rejected, "rejected")
    words = tuple(
        row.model_copy(update={"decision": decisions.get(key, row.decision)})
        for key, row in zip(keys, rows, strict=True)
    )
    record = record.model_copy(update={"words": words, "deny": tuple(sorted(denied))})
    _apply(record, dictionary, tokeniser)
    # The record goes last: after a crash the word is still open, and deciding it again mends all.
    dictionaries.save(dictionary, folder / record.dictionary, overwrite=True)
    write_new(folder / WITHHELD, withheld_listing(record, tokeniser), overwrite=True)
    share_withheld(folder)
    write_new(folder / REVIEW, record.to_bytes(), overwrite=True)
    return list(words)


def share_withheld(folder: Path) -> None:
    """Give the folder's models their own list, so that one that ships alone still has it."""
    withheld = read_withheld(folder)
    if (folder / "model").is_dir():
        write_new(folder / "model" / WITHHELD, (folder / WITHHELD).read_bytes(), overwrite=True)
    if (folder / "base").is_dir():
        # A keyboard leaves a withheld word that it lacks as typed, even if it is a typo.
        known = withheld & Model.load(folder / "base").lexicon.ids.keys()
        write_new(folder / "base" / WITHHELD, listing(known), overwrite=True)


def _recorded(
    folder: Path, dictionary: Dictionary, tokeniser: Tokeniser
) -> tuple[list[Word], set[str]]:
    """The words and the deny list of an output folder.

    Its `withheld.txt` may say more than its record: training alone leaves no record, and people add
    lines. Such a word counts as denied if the dictionary has it, and else as rejected.
    """
    record = Review.read(folder) if (folder / REVIEW).exists() else None
    rows, denied = (record.words, set(record.deny)) if record else ((), set())
    words = dict(zip(tokeniser.fold_all(row.word for row in rows), rows, strict=True))
    listed = set(tokeniser.fold_all(read_withheld(folder)))
    if added := listed - words.keys() - denied:
        denied |= added.intersection(tokeniser.fold_all(dictionary.frequencies()))
    words |= {word: Word(word=word, share=0.0) for word in sorted(added - denied)}
    for key, row in words.items():
        if key in listed and row.ships:
            words[key] = row.model_copy(update={"decision": "rejected"})
    return list(words.values()), denied


def _apply(record: Review, dictionary: Dictionary, tokeniser: Tokeniser) -> None:
    held = {row.word for row in record.words if not row.ships}
    take_out(dictionary, tokeniser, _withheld(record, tokeniser), held)
    known = set(tokeniser.fold_all(dictionary.frequencies()))
    new = {
        row.word: row.share
        for row in record.words
        if row.ships and tokeniser.fold(row.word) not in known
    }
    if left_out := sorted(new.keys() - dictionary.add(new)):
        logging.getLogger(__name__).warning(
            "This %s cannot hold: %s", dictionary.name, ", ".join(left_out)
        )


def take_out(dictionary: Dictionary, tokeniser: Tokeniser, words: Set[str], new: Set[str]) -> None:
    """Keep a dictionary from offering these folded words, in any casing.

    The spellings in `new` came from discovery, and leave it. Its own are marked, if it can mark.
    """
    offered = [word for word, share in dictionary.frequencies().items() if share]
    folded = zip(offered, tokeniser.fold_all(offered), strict=True)
    unwanted = {word for word, key in folded if key in words}
    # A marked entry was not put there by a review, and is not for it to remove.
    if discovered := (unwanted & new) - dictionary.offensive():
        dictionary.remove(discovered)
    if own := unwanted - discovered:
        dictionary.withhold(own)


def withheld_listing(record: Review, tokeniser: Tokeniser) -> bytes:
    return listing(_withheld(record, tokeniser))


def _withheld(record: Review, tokeniser: Tokeniser) -> set[str]:
    held = tokeniser.fold_all(row.word for row in record.words if not row.ships)
    accepted = tokeniser.fold_all(row.word for row in record.words if row.decision == "accepted")
    return {*held, *record.deny} - set(accepted)
