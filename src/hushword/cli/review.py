"""hushword review"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hushword.cli._common import Json
from hushword.cli._terminal import show, tell

if TYPE_CHECKING:
    from hushword.formats.review import Word

_ANSWERS = {
    **dict.fromkeys(("a", "accept", "y", "yes"), "accept"),
    **dict.fromkeys(("r", "reject", "n", "no"), "reject"),
    **dict.fromkeys(("s", "skip", ""), "skip"),
    **dict.fromkeys(("q", "quit"), "quit"),
}


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The output of discover or run.")],
    accept: Annotated[
        list[str] | None, Option(metavar="WORD", help="Put this word in the dictionary.")
    ] = None,
    reject: Annotated[
        list[str] | None, Option(metavar="WORD", help="Keep this word out, flagged or not.")
    ] = None,
    list_only: Annotated[bool, Option("--list", help="Show the words; ask nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Accept or reject flagged words. Without options, asks about each open one.

    The dictionary in DIR is updated, and a later run with --after DIR keeps the decisions.
    """
    from hushword.api.reviewing import review

    words = review(folder, accept or (), reject or ())
    if not (accept or reject or list_only or as_json):
        answers: dict[str, list[str]] = {"accept": [], "reject": [], "skip": []}
        try:
            _ask([word for word in words if word.pending], answers)
        finally:  # An interruption keeps the answers so far.
            words = review(folder, answers["accept"], answers["reject"])
    listed = [word for word in words if word.flag or word.decision]
    counts = {
        "accepted": sum(word.decision == "accepted" for word in words),
        "rejected": sum(word.decision == "rejected" for word in words),
        "pending": sum(word.pending for word in words),
    }
    if as_json:
        show(counts | {"words": [word.model_dump() for word in listed]}, as_json)
        return
    if list_only:
        for word in listed:
            print(word.word, word.flag, word.note, word.decision or "pending", sep="\t")
    summary = ", ".join(f"{count} {name}" for name, count in counts.items())
    (tell if list_only else print)(summary)


def _ask(words: "list[Word]", answers: dict[str, list[str]]) -> None:
    for number, word in enumerate(words, 1):
        tell(f"[{number}/{len(words)}] {word.word}  ({word.flag} {word.note}".rstrip() + ")")
        answer = None
        while answer is None:
            print("  accept, reject, skip or quit? [a/r/S/q] ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            answer = _ANSWERS.get(line.strip().lower()) if line else "quit"
        if not sys.stdin.isatty():
            tell(answer)
        if answer == "quit":
            return
        answers[answer].append(word.word)
