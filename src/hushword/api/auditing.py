"""Check a bundle, offline."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hushword.audit.checks import Audit
from hushword.audit.verdict import Verdict
from hushword.errors import InputError, Refused
from hushword.formats.checkpoints import read_checkpoint
from hushword.formats.folders import MAX_FOLDER_BYTES, read_folder
from hushword.formats.output import check_new, write_new
from hushword.formats.review import WITHHELD
from hushword.protocol.bundle import prefixed
from hushword.report.pages import render
from hushword.tlog.witness import LONGEST_MESSAGE
from hushword.trust.file import Trust

TABLES = ("corrections.tsv", "frequencies.tsv", "coverage.json", "curve.json", "regions.json")
PUBLISHED = ("words.tsv", *TABLES, "model")
"""The outputs that a run also lays beside its bundle."""

_LONGEST_TRUST_FILE = 2**24


def audit(
    bundle: Path | str,
    trust: Path | str,
    *,
    seen: Sequence[Path | str] = (),
    remember: Path | str | None = None,
    allow_unopened: bool = False,
    html: Path | str | None = None,
    overwrite: bool = False,
) -> Verdict:
    """Go through the checklist. A failed check is in the verdict, and is not raised.

    A `words.tsv` or `model` beside the bundle is compared with what was released. The log must
    extend the checkpoints in the files `seen`, and that in `remember`, which is then replaced by
    the bundle's. `html` is where to write the verdict as a page. With `allow_unopened`, a release
    that the host says it never opened is a caveat, and not a missing file.
    """
    bundle, accepted = Path(bundle), read_trust(Path(trust))
    for written in (remember, html):
        if written and Path(written).resolve().is_relative_to(bundle.resolve()):
            raise InputError(f"{written} lies inside the bundle, which an audit does not change")
    if html:
        check_new(Path(html), overwrite)  # Before `remember` moves on.
    earlier = [*seen, remember] if remember and Path(remember).exists() else seen
    notes = [
        read_checkpoint(_read(Path(path), "the checkpoint", LONGEST_MESSAGE), path)
        for path in earlier
    ]
    checklist = Audit(
        _BundleFolder(bundle), accepted, _copies_beside(bundle), notes, allow_unopened
    )
    verdict = checklist.run()
    if remember and checklist.to_remember:
        write_new(Path(remember), checklist.to_remember.encode(), overwrite=True)
    if html:
        write_new(Path(html), render("audit.html", verdict=verdict, trust=accepted), overwrite)
    return verdict


def read_trust(path: Path) -> Trust:
    return Trust.from_toml(_read(path, "the trust file", _LONGEST_TRUST_FILE))


def open_audit(bundle: Path, trust: Trust) -> Audit:
    """With the whole bundle in memory, for an operator who goes on to use the bytes checked."""
    return Audit(dict(_BundleFolder(bundle)), trust, _copies_beside(bundle), allow_unopened=True)


class _BundleFolder(Mapping[str, bytes]):
    """Reads each file when it is asked for: a long log's probes need not fit in memory."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is {'not a folder' if folder.exists() else 'missing'}")
        if (folder / "audit" / "log.jsonl").exists():
            raise InputError(f"{folder} is a run's folder: its bundle is {folder / 'audit'}")
        # A link to a folder is not followed, so it must count as a file that was added.
        paths = sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
        self._paths = {path.relative_to(folder).as_posix(): path for path in paths}

    def __getitem__(self, name: str) -> bytes:
        if not self._paths[name].is_file():
            raise Refused(f"{name} is not a regular file")
        return _read(self._paths[name], "the bundle's file", MAX_FOLDER_BYTES)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _copies_beside(bundle: Path) -> dict[str, bytes]:
    copies: dict[str, bytes] = {}
    for name in PUBLISHED:
        path = bundle.resolve().parent / name
        if path.is_dir():
            copies |= prefixed(read_folder(path), f"{name}/")
        elif path.is_file():
            copies[name] = _read(path, "the published file", MAX_FOLDER_BYTES)
    # The review's list is no release. A model may carry a true copy of it, and nothing else.
    listed, carried = bundle.resolve().parent / WITHHELD, f"model/{WITHHELD}"
    if listed.is_file() and copies.get(carried) == _read(listed, "the list", MAX_FOLDER_BYTES):
        del copies[carried]
    return copies


def _read(path: Path, what: str, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{what} {path} is larger than the limit of {limit:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}") from None
