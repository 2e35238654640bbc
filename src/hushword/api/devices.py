"""One device whose state is a folder, as `hushword device` runs it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hushword.api.auditing import read_trust
from hushword.device.client import Client, Conditions, Report
from hushword.device.journal import Journal, Kind, Sent
from hushword.device.link import MOST_SEEN, Link
from hushword.device.shelf import Shelf, profile
from hushword.device.storage import Folder
from hushword.device.texts import forget_text, served_as
from hushword.errors import InputError
from hushword.formats.lines import read_lines
from hushword.formats.output import check_new, write_new
from hushword.protocol.announcement import Announcement
from hushword.protocol.invitation import Invitation
from hushword.tlog.checkpoint import Checkpoint

_LARGEST_INVITATION = 2**30
_READY = Conditions(idle=True, charging=True, unmetered=True)


@dataclass(frozen=True)
class OneDevice:
    state: Path | str
    trust: Path | str
    language: str = "en"
    text: Path | str | None = None
    """Its owner's messages, one a line. They are held in memory only."""
    corrections: Path | str | None = None
    """On each line what was typed, a tab, and what was kept."""
    region: str = ""

    @contextmanager
    def client(self) -> Iterator[Client]:
        trust, language = read_trust(Path(self.trust)), self.language
        messages = list(read_lines(Path(self.text))) if self.text else []
        pairs = _read_pairs(Path(self.corrections)) if self.corrections else []
        with Folder(self.state) as folder:
            client = Client(trust, folder, [language], region=self.region)
            for message in messages:
                client.typed(message, language, password=False)
            for typed, kept in pairs:
                client.corrected(typed, kept, language, password=False)
            yield client


@dataclass(frozen=True)
class Spending:
    tasks: int
    epsilon: float
    """Of all those tasks together, as the ceiling counts it."""
    ceiling: float
    delta: float


def give_consent(state: Path | str, *kinds: Kind) -> tuple[Kind, ...]:
    """Returns all that the person now consents to."""
    with Folder(state) as folder:
        (journal := Journal(folder)).consent(*kinds)
        return journal.state.consent


def withdraw_consent(state: Path | str, *kinds: Kind) -> tuple[Kind, ...]:
    """Of every kind, if none is named. Returns what is left."""
    with _existing(state) as folder:
        forget_text(folder)
        (journal := Journal(folder)).withdraw(*kinds)
        return journal.state.consent


def device_history(state: Path | str) -> tuple[Sent, ...]:
    with _existing(state) as folder:
        return Journal(folder).state.history


def device_budget(state: Path | str, trust: Path | str) -> Spending:
    total = read_trust(Path(trust)).total
    with _existing(state) as folder:
        budget = Journal(folder).state.budget
    return Spending(len(budget.charges), budget.epsilon(total), total.epsilon, total.delta)


def send(device: OneDevice, server: str, ca: Path | str | None = None) -> Report:
    """Take part in the host's open tasks now. The caller vouches that this is a good time."""
    link = Link(server, ca)
    with device.client() as client:
        client.journal.update(retry_at=0)
        return client.work(link, lambda: _READY)


def invite(
    server: str, key: str, out: Path | str, *, ca: Path | str | None = None, overwrite: bool = False
) -> None:
    """Write a task's present round to a file, for devices that have no network."""
    link = Link(server, ca)
    listed = next((task for task in link.listing().tasks if task.key.startswith(key)), None)
    if listed is None:
        raise InputError(f"the host has no open task {key}")
    first = Announcement.decode(link.announcement(listed, ()))
    sizes = range(1, Checkpoint.unverified(first.offer.checkpoint).size)
    others = (
        Announcement.decode(link.announcement(listed, sizes[start : start + MOST_SEEN]))
        for start in range(0, len(sizes), MOST_SEEN)
    )
    write_new(Path(out), Invitation.of([first, *others], link.files(listed)).encode(), overwrite)


def seal_to_file(
    device: OneDevice, invitation: Path | str, out: Path | str, *, overwrite: bool = False
) -> None:
    """Answer an invitation with one sealed file, for `hushword task import`."""
    if Path(invitation).stat().st_size > _LARGEST_INVITATION:
        raise InputError(f"{invitation} is larger than any invitation")
    check_new(Path(out), overwrite)
    try:
        # It is checked piece by piece, so an editor's changes to its spacing do no harm.
        invited = Invitation.model_validate_json(Path(invitation).read_text("utf-8-sig", "replace"))
    except ValidationError:
        raise InputError(f"{invitation} is no invitation: `device invite` writes one") from None
    with device.client() as client:
        write_new(Path(out), client.seal(invited), overwrite)


def install_model(
    state: Path | str,
    trust: Path | str,
    server: str,
    *,
    language: str = "en",
    tee_version: int = 0,
    secure_boot: bool = False,
    memory: int = 256,
    ca: Path | str | None = None,
) -> tuple[int, Path] | None:
    """Apply recalls and take a newer model. Returns the version to use now, and its folder."""
    link, accepted = Link(server, ca), read_trust(Path(trust))
    with Folder(Path(state) / f"models-{served_as(language)}") as folder:
        shelf = Shelf(folder, language)
        shelf.update(link, accepted, profile(tee_version, secure_boot, memory), int(time.time()))
        return shelf.current()


def _existing(state: Path | str) -> Folder:
    """A mistyped folder must not pass for a device that has sent nothing."""
    if not Path(state).is_dir():
        raise InputError(f"{state} holds no device: `hushword device consent` begins one")
    return Folder(state)


def _read_pairs(path: Path) -> list[list[str]]:
    pairs = [line.split("\t") for line in read_lines(path)]
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2:
            raise InputError(
                f"{path}, row {number}: expected what was typed, a tab, and what was kept"
            )
    swapped = [name.strip().lower() for name in pairs[0]] == ["kept", "typed"]
    return [pair[::-1] for pair in pairs[1:]] if swapped else pairs
