"""See a task on a host through: import sealed files, close it, and fetch its results."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter, ValidationError

from hushword.api.auditing import read_trust
from hushword.api.history import History
from hushword.api.inputs import Paths, Vocab, as_paths
from hushword.api.local import Finished, trust_for, weights_digest
from hushword.api.opening import AFTER, BASE, DENY, VOCAB, VOCAB_NAME
from hushword.api.publishing import Learned, publish
from hushword.api.reviewing import publish_corrections, publish_words
from hushword.attest.policy import Policy
from hushword.audit.checks import Audit
from hushword.errors import InputError, Refused
from hushword.formats.output import new_folder, write_files
from hushword.formats.review import CORRECTIONS, WITHHELD, Word
from hushword.progress import Progress, silent
from hushword.protocol.bundle import Bundle, outputs_folder, under
from hushword.protocol.entries import Chain, Entry, Offer
from hushword.protocol.summed import SummedStage
from hushword.protocol.task import Anchors
from hushword.protocol.wire import TRANSIENT, Rejected
from hushword.service.client import Server
from hushword.service.messages import (
    ATTACHED,
    BUNDLE,
    FOUND,
    LARGEST_REQUEST,
    LOST,
    MOST_IMPORTED,
    AttachmentName,
    Status,
)
from hushword.trust.file import Trust

_FIRST_POLL, _LAST_POLL = 0.02, 1.0
_SECONDS_OF_SILENCE = 120
_IMPORT_BYTES = 2**24

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Import:
    new: int
    repeated: int
    refused: dict[str, str]
    """Each file that was not taken, and why."""


def close_task(
    server: Server, key: str, *, one_round: bool = False, progress: Progress = silent
) -> Status:
    """Close the task on the uploads so far, and wait for its release.

    Rounds that have not begun are released empty. The host goes on even if this call does not.
    """
    status = server.status(key)
    key, through = status.id, status.round if one_round else status.rounds - 1
    status, pause, reason = server.close(key, through), _FIRST_POLL, None
    heard = time.monotonic()
    while status.state in ("open", "releasing", "stalled") and status.round <= through:
        if status.reason and status.reason != reason:
            logger.warning("The task is stalled, and the host keeps trying: %s", status.reason)
        reason = status.reason or reason
        progress("Releasing", status.released, status.steps)
        time.sleep(pause := min(1.2 * pause, _LAST_POLL))
        try:
            status, heard = server.status(key), time.monotonic()
        except Rejected as error:
            if error.code not in TRANSIENT or time.monotonic() > heard + _SECONDS_OF_SILENCE:
                raise
    _check_not_lost(status)
    if status.state == "paused" and status.round <= through:
        raise Refused(f"the task is closed, but its release is paused: {status.reason}")
    return status


def import_uploads(server: Server, key: str, files: Paths, progress: Progress = silent) -> Import:
    """Hand in sealed files, or folders of them. A file that is handed in twice counts once."""
    paths = [path for given in as_paths(files) for path in _files_in(given)]
    new = repeated = 0
    refused = {str(path): "it is too large" for path in paths if _size(path) > LARGEST_REQUEST // 2}
    for batch in _batches([path for path in paths if str(path) not in refused]):
        answer = server.import_files(key, map(Path.read_bytes, batch))
        new, repeated = new + answer.new, repeated + answer.repeated
        refused |= {str(batch[place]): why.message for place, why in answer.refused.items()}
        progress("Importing", new + repeated + len(refused), len(paths))
    return Import(new, repeated, refused)


def fetch_task(
    server: Server,
    key: str,
    out: Path | str,
    *,
    trust: Path | str | None = None,
    after: Path | str | None = None,
    overwrite: bool = False,
) -> Learned:
    """Audit the host's whole log, and write the folder that a run on a file would.

    Without `trust`, the audit accepts what the tasks themselves name. The review's decisions come
    from the folder `after`, or else from the one that the task was opened after.
    """
    with new_folder(Path(out), overwrite) as folder, TemporaryDirectory() as temporary:
        accepted, scratch = read_trust(Path(trust)) if trust else None, Path(temporary)
        earlier = History.read(after).folder
        status = server.status(key)
        key = status.id
        _check_not_lost(status)
        if status.state != "done":
            advice = status.reason or "`hushword task close` releases it"
            raise Refused(f"the task is {status.state}: {advice}")
        results = server.results(key)
        bundle, attached = under(results, BUNDLE), under(results, ATTACHED)
        accepted = accepted or _own_trust(Bundle.from_files(bundle).entries)
        audit = Audit(bundle, accepted, copies={}, allow_unopened=True)
        if not (verdict := audit.run()).ok:
            raise Refused(f"the host's log fails its audit, at {verdict.failure}")
        if (chain := audit.chains.get(key)) is None or chain.state != "done":
            raise Refused("the host's log does not show the task as done")

        _lay_out(scratch, attached)
        earlier = earlier or (scratch / AFTER if (scratch / AFTER).exists() else None)
        outputs = under(audit.bundle.outputs, outputs_folder(key))
        rows = None
        if "words.tsv" in outputs and VOCAB_NAME in attached:
            rows = _review(folder, outputs["words.tsv"], chain.task.language, scratch, earlier)
        elif CORRECTIONS in outputs and VOCAB_NAME in attached:
            vocab, deny = _attached(chain.task.language, scratch)
            given = vocab.dictionary, vocab.tokeniser, deny, earlier
            publish_corrections(folder, outputs[CORRECTIONS], *given)
        elif WITHHELD in attached:
            write_files(folder, {WITHHELD: attached[WITHHELD]})
        devices = min(status.uploads, _fewest_devices(chain))
        model = under(outputs, "model/")
        improved = weights_digest(model) != attached[BASE] if BASE in attached else None
        finished = Finished(chain, outputs, bundle, accepted, verdict, devices, improved)
        others = tuple(other for other in audit.chains.values() if other is not chain)
        return publish(folder, Path(out), finished, History(earlier, chains=others), rows)


def _check_not_lost(status: Status) -> None:
    if status.state in LOST:
        raise Refused(f"the task's state is {status.state}: {status.reason}")


def _fewest_devices(chain: Chain) -> int:
    """Uploads carry no names, so where a device may join several rounds this is a lower bound."""
    fewest = 0
    for stage in chain.task.stages:
        pairs = zip(chain.steps, chain.receipts, strict=True)
        counts = {step.round: one.uploads.count for step, one in pairs if step.stage is stage}
        totals = sum(map(bool, counts.values())) if isinstance(stage, SummedStage) else 0
        most = stage.rotation.most if stage.rotation else 1
        fewest = max(fewest, math.ceil((sum(counts.values()) - totals) / most))
    return fewest


def _own_trust(entries: Sequence[bytes]) -> Trust:
    """It concedes what any task of the log does, and asks for the newest task's witnesses."""
    decoded = (Entry.decode(entry).entry for entry in entries)
    if not (tasks := [entry.task for entry in decoded if isinstance(entry, Offer)]):
        raise Refused("the host's log holds no task")
    trust, newest = trust_for(tasks), tasks[-1].anchors
    conceded: dict[str, object] = {
        name: sorted({item for task in tasks for item in getattr(task.anchors.policy, name)})
        for name in ("sgx_mitigated", "tpm_roots", "psa_roots")
    }
    products = {floor.product for task in tasks for floor in task.anchors.policy.snp}
    conceded["snp"] = [{"product": product} for product in sorted(products)]
    conceded["intel_evaluation"] = min(task.anchors.policy.intel_evaluation for task in tasks)
    more = {"witnesses": newest.witnesses, "quorum": newest.quorum}
    anchors = Anchors.model_validate(
        trust.anchors.model_dump() | more | {"policy": Policy.model_validate(conceded)}
    )
    return trust.model_copy(update={"anchors": anchors})


def _lay_out(scratch: Path, attached: Mapping[str, bytes]) -> None:
    try:
        TypeAdapter(list[AttachmentName]).validate_python(list(attached))
    except ValidationError:
        raise Refused("the host names a file outside the task's folder") from None
    write_files(scratch, attached)


def _attached(language: str, scratch: Path) -> tuple[Vocab, list[Path]]:
    """The dictionary and the deny list that the task was opened with."""
    name = Path((scratch / VOCAB_NAME).read_bytes().decode(errors="replace")).name
    deny = [scratch / DENY] if (scratch / DENY).exists() else []
    return Vocab.read(scratch / VOCAB / name, language), deny


def _review(
    folder: Path, released: bytes, language: str, scratch: Path, earlier: Path | None
) -> list[Word]:
    vocab, deny = _attached(language, scratch)
    given = vocab.path, vocab.dictionary, vocab.tokeniser, deny
    if (scratch / FOUND).exists():
        publish_words(scratch / "weeks", (scratch / FOUND).read_bytes(), *given, earlier)
        earlier = scratch / "weeks"
    return publish_words(folder, released, *given, earlier)


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} is missing")
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("[!.]*") if file.is_file())


def _size(path: Path) -> int:
    return path.stat().st_size


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    batch: list[Path] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += _size(path)
        if size >= _IMPORT_BYTES or len(batch) == MOST_IMPORTED:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
