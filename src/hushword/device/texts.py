"""The recent text from which a device makes its contributions."""

from collections import deque
from collections.abc import Iterable
from threading import Lock
from typing import Literal, Protocol

from pydantic import ValidationError

from hushword.crypto.seal import decrypt, encrypt
from hushword.crypto.stream import Stream
from hushword.device.storage import Storage
from hushword.errors import InputError, Refused
from hushword.record import Record
from hushword.text.languages import language_tag, primary
from hushword.text.tokens import Tokeniser, is_placeholder

DAYS, CHARACTERS = 30, 200_000
"""For how long text is kept, and how much of it."""

_NAME, _CONTEXT = "text", b"hushword text 1\n"
_DAY = 86_400
_KEY_SIZE = 32


class Texts(Protocol):
    def add(self, language: str, sides: tuple[str, ...], now: int) -> None:
        """One message, or what was typed and what was kept in its place."""

    def messages(self, language: str, corrections: bool, now: int) -> list[str]:
        """The two sides of a correction have a tab between them."""

    def expire(self, now: int) -> None: ...
    def clear(self) -> None: ...


class _Note(Record):
    time: int
    language: str
    sides: tuple[str, ...]

    @property
    def size(self) -> int:
        return sum(len(side) + 1 for side in self.sides)

    def is_fresh(self, now: int) -> bool:
        """One from the future was made under a wrong clock, and its age is unknown."""
        return -_DAY < now - self.time < DAYS * _DAY


class _Notes(Record):
    format: Literal[1] = 1
    notes: tuple[_Note, ...]


class TextStore:
    """Scrubs text as it comes in. It is in memory only, unless it has a storage and a key."""

    def __init__(self, storage: Storage | None = None, key: bytes = b"") -> None:
        """`key` is 32 random bytes that the app keeps elsewhere, as in the system's keystore."""
        if storage is not None and len(key) != _KEY_SIZE:
            raise InputError(f"text is stored only under a key of {_KEY_SIZE} bytes")
        self._storage, self._key, self._lock = storage, key, Lock()
        self._notes: deque[_Note] = deque()
        self._size = 0
        if storage is not None and (stored := storage.read(_NAME)):
            try:
                self._set(_Notes.model_validate_json(decrypt(key, stored, _CONTEXT)).notes)
            except (Refused, ValidationError):
                # It can never be read, and so could never expire either.
                self.clear()

    def add(self, language: str, sides: tuple[str, ...], now: int) -> None:
        tokeniser = Tokeniser(language)
        scrubbed = tuple(
            _scrubbed(side, tokeniser)[: CHARACTERS // len(sides) - 1] for side in sides
        )
        note = _Note(time=now, language=served_as(language), sides=scrubbed)
        with self._lock:
            self._notes.append(note)
            self._size += note.size
            while self._notes and (self._size > CHARACTERS or not self._notes[0].is_fresh(now)):
                self._size -= self._notes.popleft().size
            self._save()

    def messages(self, language: str, corrections: bool, now: int) -> list[str]:
        self.expire(now)
        wanted = served_as(language), 1 + corrections
        with self._lock:
            return ["\t".join(n.sides) for n in self._notes if (n.language, len(n.sides)) == wanted]

    def expire(self, now: int) -> None:
        with self._lock:
            if len(fresh := [n for n in self._notes if n.is_fresh(now)]) < len(self._notes):
                self._set(fresh)
                self._save()

    def clear(self) -> None:
        with self._lock:
            self._set(())
            if self._storage is not None:
                forget_text(self._storage)

    def _set(self, notes: Iterable[_Note]) -> None:
        self._notes = deque(notes)
        self._size = sum(note.size for note in self._notes)

    def _save(self) -> None:
        if self._storage is not None:
            plain = _Notes(notes=tuple(self._notes)).model_dump_json().encode()
            self._storage.write(_NAME, encrypt(self._key, plain, _CONTEXT, Stream()))


def forget_text(storage: Storage) -> None:
    """It needs no key."""
    storage.write(_NAME, b"")


def served_as(language: str) -> str:
    """`pt` for `pt_BR`: a task is served by all text of its language, whatever the region."""
    return primary(language_tag(language))


def _scrubbed(text: str, tokeniser: Tokeniser) -> str:
    # Lone surrogates, which a phone's UTF-16 can hold, have no UTF-8.
    text = text.encode(errors="replace").decode()
    pieces, done = [], 0
    for start, end, token in tokeniser.spans(text):
        if is_placeholder(token):
            pieces += [text[done:start], token]
            done = end
    return "".join([*pieces, text[done:]]).replace("\t", " ")
