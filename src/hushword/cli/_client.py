"""Options of the commands that call a host, or run a device."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hushword.errors import InputError

if TYPE_CHECKING:
    from hushword.service.client import Server


def _task_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{8,64}", key := text.strip().lower()):
        raise InputError(
            "a task's id is 8 to 64 hex digits, as `task open` or `task list` prints it"
        )
    return key


Id = Annotated[str, Argument(metavar="ID", callback=_task_id, help="The task.")]
Url = Annotated[str, Option("--server", metavar="URL", envvar="HUSHWORD_SERVER", help="The host.")]
Token = Annotated[
    Path,
    Option("--token-file", metavar="FILE", envvar="HUSHWORD_TOKEN_FILE", help="Its admin-token."),
]
Ca = Annotated[
    Path | None,
    Option(metavar="FILE", envvar="HUSHWORD_CA", help="Certificates to trust for its TLS."),
]
Trust = Annotated[Path, Option(metavar="FILE", help="The trust file that ships in the app.")]
State = Annotated[Path, Option(metavar="DIR", help="Where budget and history are kept.")]


def connect(url: str, token: Path, ca: Path | None) -> "Server":
    from hushword.service.client import Server

    return Server(url, token, ca)
