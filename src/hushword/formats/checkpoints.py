"""A log's signed checkpoint, as people save and pass it on."""

from hushword.errors import InputError, Refused
from hushword.tlog.checkpoint import Checkpoint


def read_checkpoint(data: bytes, name: object) -> str:
    """The note as it was signed, whatever an editor or a mail program did to its line ends."""
    try:
        lines = data.decode("utf-8-sig").strip().splitlines()
        note = "".join(f"{line.rstrip()}\n" for line in lines)
        Checkpoint.unverified(note)
    except (UnicodeDecodeError, Refused):
        raise InputError(f"{name} is not a signed checkpoint in UTF-8") from None
    return note
