"""The successor of a weekly or a withheld task. It has its own key, so devices pay anew."""

from dataclasses import replace

from hushword.protocol.stage import Files
from hushword.protocol.tables import read_words
from hushword.protocol.task import Task, digests
from hushword.service.messages import FOUND, WEEK
from hushword.service.store import SqlStore, Terms
from hushword.text.tokens import Tokeniser


def successor(store: SqlStore, now: int) -> tuple[Task, Files, Terms]:
    """Weeks that went by while the host was down are left out.

    The words found so far count as known, so that devices spend their votes on others.
    """
    task, terms = store.task, store.terms
    inputs, attachments = store.read_all("input"), store.read_all("attachment")
    if "known.txt" in inputs and (found := store.read(["words.tsv"]).get("words.tsv")):
        folded = Tokeniser(task.language).fold_all(list(read_words(found)))
        known = {*inputs["known.txt"].splitlines(), *(word.encode() for word in folded)}
        inputs["known.txt"] = b"".join(word + b"\n" for word in sorted(known))
        header, _, rows = found.partition(b"\n")
        attachments[FOUND] = attachments.get(FOUND, header + b"\n") + rows
    due, later = terms.recurs, now - store.opened
    return (
        task.model_copy(update={"expires": task.expires + later, "inputs": digests(inputs)}),
        inputs,
        replace(
            terms,
            closes=terms.closes + later,
            recurs=due and due + ((now - due) // WEEK + 1) * WEEK,
            attachments=attachments,
            series=store.series,
        ),
    )
