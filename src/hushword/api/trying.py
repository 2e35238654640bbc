"""A keyboard in the browser, served to this computer alone. What is typed stays in the page."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from hushword.api.keyboards import keyboard
from hushword.errors import InputError
from hushword.formats.review import read_withheld
from hushword.keyboard.engine import Keyboard
from hushword.keyboard.layouts import Point
from hushword.lm.model import Model
from hushword.record import Record, first_problem
from hushword.text.tokens import is_placeholder

_LONGEST_TEXT = 2_000
_MOST_BYTES = 1 << 18
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _Asked(Record):
    text: Annotated[str, Field(max_length=_LONGEST_TEXT)] = ""
    points: list[Point] = Field(default_factory=list)
    """The taps of the last word, or a glide's trace."""
    sent: tuple[Annotated[str, Field(max_length=_LONGEST_TEXT)], ...] = ()
    """The messages to learn from. The page keeps them, so that no other caller sees their words."""


class _Trial:
    """The page's questions. Each keyboard gives its own answer; the last one is typed with."""

    def __init__(self, keyboards: Mapping[str, Keyboard]) -> None:
        self._keyboards = keyboards
        *_, self._main = keyboards.values()
        self._lock = threading.Lock()
        self._sent: tuple[str, ...] = ()
        self.answers: dict[str, Callable[[_Asked], Any]] = {
            "/setup": self._setup,
            "/type": self._type,
            "/glide": self._glide,
            "/review": self._review,
            "/learned": lambda _: len(self._main.personal.words),
        }

    def answer(self, question: str, asked: _Asked) -> Any:
        with self._lock:
            if asked.sent != self._sent:
                for each in self._keyboards.values():
                    each.forget()
                    each.learn(asked.sent)
                self._sent = asked.sent
            return self.answers[question](asked)

    def _setup(self, asked: _Asked) -> Any:
        return {
            "names": list(self._keyboards),
            "language": self._main.model.language,
            "rows": self._main.layout.model_dump()["rows"],
        }

    def _type(self, asked: _Asked) -> Any:
        return [
            {
                "unfinished": each.unfinished(asked.text),
                "words": each.suggest(asked.text, taps=asked.points),
                "correction": each.autocorrect(asked.text, taps=asked.points),
                "continuation": each.compose(asked.text),
            }
            for each in self._keyboards.values()
        ]

    def _glide(self, asked: _Asked) -> Any:
        return [each.glide(asked.points, asked.text) for each in self._keyboards.values()]

    def _review(self, asked: _Asked) -> Any:
        model = self._main.model
        known = model.lexicon.ids.keys()
        return {
            "edits": [asdict(edit) for edit in self._main.proofread(asked.text)],
            "new_words": list(dict.fromkeys(model.tokeniser.unknown(asked.text, known))),
            "tokens": [
                {"token": token, "scrubbed": is_placeholder(token)}
                for token in map(model.lexicon.word, model.encode([asked.text])[1:])
            ],
        }


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, trial: _Trial, *arguments: Any) -> None:
        self._trial = trial
        super().__init__(*arguments)

    def parse_request(self) -> bool:
        """Another site may point its name at this address, or post to it from the browser."""
        if not super().parse_request():
            return False
        port = self.connection.getsockname()[1]
        hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        host = self.headers["Host"]
        if host in hosts and self.headers["Origin"] in (None, f"http://{host}"):
            return True
        self._fail(HTTPStatus.FORBIDDEN, f"open this page as http://127.0.0.1:{port}/")
        return False

    def do_GET(self) -> None:
        if found := _FILES.get(self.path.partition("?")[0]):
            name, kind = found
            self._send(
                HTTPStatus.OK, kind, (files("hushword.keyboard") / "page" / name).read_bytes()
            )
        else:
            self._fail(HTTPStatus.NOT_FOUND, "no such page")

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        if self.path not in self._trial.answers:
            return self._fail(HTTPStatus.NOT_FOUND, "no such question")
        if not (size.isdecimal() and len(size) < 9 and int(size) <= _MOST_BYTES):
            return self._fail(HTTPStatus.BAD_REQUEST, f"state a length of at most {_MOST_BYTES}")
        try:
            asked = _Asked.model_validate_json(self.rfile.read(int(size)))
            body = json.dumps(self._trial.answer(self.path, asked)).encode()
        except ValidationError as error:
            return self._fail(HTTPStatus.BAD_REQUEST, first_problem(error))
        except InputError as error:
            return self._fail(HTTPStatus.BAD_REQUEST, str(error))
        return self._send(HTTPStatus.OK, "application/json", body)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing that is typed reaches a log."""

    def _fail(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "text/plain", message.encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def try_server(
    model: Path | str,
    *,
    base: Path | str | None = None,
    layout: Path | str | None = None,
    corrections: Path | str | None = None,
    port: int = 0,
) -> ThreadingHTTPServer:
    """Bound to 127.0.0.1, and ready for `serve_forever`. Port 0 picks a free one.

    `base` is shown beside `model`. It defaults to the `base` folder that `run` leaves next to it.
    """
    model, base = Path(model), Path(base) if base else None
    main = keyboard(model, layout=layout, corrections=corrections)
    beside = model.resolve().parent / "base"
    if base is None and beside != model.resolve() and (beside / "model.json").exists():
        base = beside
    keyboards = {"This model": main}
    if base:
        before = Model.load(base)
        denied = read_withheld(base) | (read_withheld(model) & before.lexicon.ids.keys())
        untrained = Keyboard(before, withheld=denied, layout=main.layout)
        keyboards = {"Base model": untrained, "Trained model": main}
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, _Trial(keyboards)))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
