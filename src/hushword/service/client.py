"""An operator's and a publisher's calls to a host. It needs none of the server's libraries."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import urllib3
from pydantic import TypeAdapter, ValidationError

from hushword.errors import InputError, Refused
from hushword.formats.urls import parse_url, tls_options
from hushword.protocol.delivery import Release, SignedCatalogue
from hushword.protocol.task import Anchors
from hushword.protocol.wire import Problem, Rejected
from hushword.record import Record
from hushword.service.frames import MEDIA_TYPE, framed, take_named, unframed
from hushword.service.listening import is_loopback
from hushword.service.messages import (
    ADMIN,
    LARGEST_REQUEST,
    Cancelling,
    Closing,
    Imported,
    Opening,
    Status,
    read_token,
)
from hushword.service.remote import Unreachable

T = TypeVar("T")

_ID_DIGITS = 64
_TIMEOUT = urllib3.Timeout(connect=30, read=600)


class Server:
    def __init__(self, url: str, token_file: Path | str, ca: Path | str | None = None) -> None:
        """`ca` has the certificates to trust in place of the system's."""
        parsed = parse_url(url, "server")
        if parsed.scheme == "http" and not is_loopback(parsed.host or ""):
            raise InputError(
                f"the token would cross the network in the clear: use https, not {url}"
            )
        self._url, self._token = parsed.url, read_token(Path(token_file))
        tls = tls_options(parsed, ca).get("ssl_context")
        self._pool = urllib3.PoolManager(retries=False, timeout=_TIMEOUT, ssl_context=tls)

    def anchors(self) -> Anchors:
        return self._ask(Anchors, "/anchors")

    def open(self, opening: Opening) -> Status:
        return self._ask(Status, "/tasks", opening)

    def statuses(self) -> list[Status]:
        return self._ask(list[Status], "/tasks")

    def status(self, key: str) -> Status:
        return self._ask(Status, self._task(key))

    def close(self, key: str, through: int) -> Status:
        return self._ask(Status, f"{self._task(key)}/close", Closing(through=through))

    def cancel(self, key: str, only_recurrence: bool) -> Status:
        cancelling = Cancelling(only_recurrence=only_recurrence)
        return self._ask(Status, f"{self._task(key)}/cancel", cancelling)

    def resume(self, key: str) -> Status:
        """Lift the pause that this task caused. The answer is of its successor, if it has one."""
        return self._ask(Status, f"{self._task(key)}/resume", b"")

    def import_files(self, key: str, sealed: Iterable[bytes]) -> Imported:
        return self._ask(Imported, f"{self._task(key)}/uploads", b"".join(framed(sealed)))

    def results(self, key: str) -> dict[str, bytes]:
        return take_named(unframed([self._call(f"{self._task(key)}/results", None)]))

    def deposit(self, release: Release, secret: bytes, package: bytes) -> None:
        self._call("/packages", b"".join(framed([release.encode(), secret, package])))

    def publish(self, catalogue: SignedCatalogue) -> None:
        self._call("/models", catalogue.encode())

    def _task(self, key: str) -> str:
        """The path of the task whose id is `key`, or begins with it."""
        if len(key) < _ID_DIGITS:
            found = [status.id for status in self.statuses() if status.id.startswith(key)]
            if len(found) != 1:
                raise InputError(f"{len(found) or 'no'} tasks of the host begin with {key}")
            (key,) = found
        return f"/tasks/{key}"

    def _ask(self, kind: type[T], path: str, body: Record | bytes | None = None) -> T:
        try:
            return TypeAdapter(kind).validate_json(self._call(path, body))
        except ValidationError:
            raise Refused(f"{self._url} is no Hushword host of this version") from None

    def _call(self, path: str, body: Record | bytes | None) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": MEDIA_TYPE}
        if isinstance(body, Record):
            body, headers["Content-Type"] = body.model_dump_json().encode(), "application/json"
        if body and len(body) > LARGEST_REQUEST:
            raise InputError(f"the task's files exceed the limit of {LARGEST_REQUEST >> 21} MiB")
        method, url = "GET" if body is None else "POST", self._url + ADMIN + path
        try:
            response = self._pool.request(method, url, body=body, headers=headers)
        except urllib3.exceptions.SSLError as error:
            raise Refused(f"no TLS connection to {self._url}: {error}") from None
        except urllib3.exceptions.HTTPError:
            raise Unreachable(f"the host at {self._url} does not answer") from None
        if response.status < 300:
            return response.data
        try:
            problem = Problem.model_validate_json(response.data)
        except ValidationError:
            raise Unreachable(f"{self._url} answers with status {response.status}") from None
        if problem.error in ("unknown", "malformed"):
            raise InputError(problem.message)
        raise Rejected(problem.error, problem.message)
