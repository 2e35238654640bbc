"""Writing results: whole or not at all, and never over something unasked."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hushword.errors import InputError

_OUR_FOLDERS = ("trust.toml", "model.json", "demo.txt")
"""A folder is replaced only if it holds one of these, so that a slip cannot delete other work."""


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """A scratch folder on the same file system as `path`, removed whatever happens."""
    parent = next(folder for folder in path.parents if folder.exists())
    scratch = parent / f".{path.name[:64]}.{secrets.token_hex(4)}.partial"
    try:
        scratch.mkdir()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield scratch
    except OSError as error:
        if error.filename and not Path(error.filename).is_relative_to(scratch):
            raise
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_folder(path: Path, overwrite: bool) -> None:
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{path} exists: choose another --out, or pass --overwrite")
    if not any((path / name).is_file() for name in _OUR_FOLDERS):
        raise InputError(f"{path} is not an output folder of Hushword, so it is not overwritten")


@contextmanager
def new_folder(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` if the block ends well. Enter it first."""
    _check_folder(path, overwrite)
    target = path.resolve()
    if Path.cwd().is_relative_to(target):
        raise InputError(f"{path} holds the current folder: name a new folder with --out")
    with _staged(target) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        _check_folder(path, overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.exists():
                target.rename(scratch / "old")
            (scratch / "new").rename(target)
        finally:
            if (scratch / "old").exists() and not target.exists():
                (scratch / "old").rename(target)


def check_new(path: Path, overwrite: bool) -> None:
    """Writing checks this too. Call it before long work, so that none is wasted."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: choose another name, or pass --overwrite")


def write_new(path: Path, data: bytes, overwrite: bool = False, mode: int = 0o666) -> None:
    check_new(path, overwrite)
    target = path.resolve()
    with _staged(target) as scratch:
        (scratch / "new").touch(mode)
        (scratch / "new").write_bytes(data)
        target.parent.mkdir(parents=True, exist_ok=True)
        (scratch / "new").replace(target)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Lay files, named by relative paths, into a folder from `new_folder`."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def write_beside(path: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    """The file `path` and its companions, by name. A companion that is already right may stay."""
    wanted = {path.parent / name: data for name, data in files.items()}
    for file, data in list(wanted.items()):
        if file != path and file.is_file() and file.read_bytes() == data:
            del wanted[file]
        else:
            check_new(file, overwrite)
    for file, data in wanted.items():
        write_new(file, data, overwrite)
