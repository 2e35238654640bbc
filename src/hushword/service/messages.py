"""What an operator and the host say to each other."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from hushword.errors import InputError
from hushword.protocol.entries import Count
from hushword.protocol.task import MAX_STEPS, FileName, Task
from hushword.protocol.wire import Problem
from hushword.record import Digest, Hex, Record

Ending = Literal["done", "failed", "expired", "cancelled"]
State = Literal["open", "releasing", "stalled", "paused", "done", "failed", "expired", "cancelled"]
LOST = ("failed", "expired", "cancelled")
"""The states of a task that will not have its last release."""
RoundNumber = Annotated[int, Field(ge=0, lt=MAX_STEPS)]

ADMIN = "/v1/admin"
WEEK = 7 * 86_400
LARGEST_REQUEST = 2**29
MOST_IMPORTED = 5_000
"""Uploads in one request."""

BUNDLE, ATTACHED = "audit/", "attached/"
"""The two folders of a task's results."""
FOUND = "found.tsv"
"""The attachment in which a weekly task carries the words of the weeks before."""


def read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = file.read(1024).decode("utf-8-sig", errors="replace").strip()
    if not re.fullmatch("[!-~]{1,512}", token):
        raise InputError(f"{path} holds no token: that is one word, as in the host's admin-token")
    return token


def _within_folder(name: str) -> str:
    path = PurePosixPath(name)
    if str(path) != name or path.is_absolute() or {"..", ""} & {*path.parts, path.name}:
        raise ValueError("must be a plain relative path")
    return name


AttachmentName = Annotated[
    str,
    StringConstraints(pattern=r"^[^\x00-\x1f\\]+$", max_length=400),
    AfterValidator(_within_folder),
]


class Opening(Record):
    task: Task
    inputs: dict[FileName, Hex]
    attachments: dict[AttachmentName, Hex] = Field(default_factory=dict)
    """Handed back with the results, and shown to no device: the dictionary in its own format."""
    closes: Count
    """The Unix time by which the last round takes no more uploads."""
    most_uploads: Annotated[int, Field(gt=0, lt=2**31)]
    """A round closes at so many, unless its stage has a cohort of its own."""
    weekly: bool = False


class Closing(Record):
    through: RoundNumber
    """The last round to close. One that has not begun closes as it begins."""


class Cancelling(Record):
    only_recurrence: bool = False
    """Let the task itself go on."""


class Status(Record):
    id: Digest
    state: State
    reason: str | None
    """Why the task is stalled or paused, or ended without its last release."""
    uploads: int
    """In all rounds."""
    workload: str
    language: str
    epsilon: float
    delta: float
    round: int
    round_uploads: int
    rounds: int
    released: int
    steps: int
    closes: int
    expires: int
    recurs: int | None
    """When its successor is due, if it is the newest of a weekly series."""


class Imported(Record):
    new: int
    repeated: int
    refused: dict[int, Problem]
    """By the upload's place in the request."""
