"""What an app embeds. docs/devices.md is its manual."""

import os
import sys
import time
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from threading import Lock, get_native_id
from typing import NamedTuple

from hushword.crypto.stream import Stream
from hushword.device.device import Device
from hushword.device.journal import Fate, Journal, Kind, Sent
from hushword.device.link import LONGEST_WAIT, Link, back_off, is_transient, path_of
from hushword.device.round import Round
from hushword.device.secure_sum import Session
from hushword.device.storage import Storage
from hushword.device.texts import Texts, TextStore, forget_text, served_as
from hushword.errors import Refused
from hushword.protocol.invitation import Invitation
from hushword.protocol.summed import SummedStage
from hushword.protocol.upload import Envelope
from hushword.protocol.wire import Listed, Rejected, SealedFile
from hushword.text.languages import primary
from hushword.trust.devices import Keystore
from hushword.trust.file import Trust

NICENESS = 10
"""That of Android's background threads."""

BEAT = 2.0
"""Work on text takes a whole multiple of so many seconds, since the host can time it."""

_FIRST_RETRY = 60
_SUM_SECONDS, _SUM_POLL = 600, 5
_CLOCK_SLACK = 3600


class Conditions(NamedTuple):
    idle: bool
    charging: bool
    unmetered: bool


@dataclass
class Report:
    """Of one call of `work`."""

    sent: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    """The reason for each task that the device, or the host, turned down."""
    postponed: str | None = None
    """Why the work stopped early."""
    retry_at: int | None = None
    clock_error: int | None = None
    """The seconds by which the device's clock is ahead of the host's, if that is over an hour."""


class _Busy(Exception):
    """The device is no longer idle, charging and unmetered."""


class Client:
    """Off until `consent`. It and the calls about text may come from any thread, at any time."""

    def __init__(
        self,
        trust: Trust,
        storage: Storage,
        languages: Collection[str],
        texts: Texts | None = None,
        keystore: Keystore | None = None,
        clock: Callable[[], float] = time.time,
        region: str = "",
        beat: float = BEAT,
    ) -> None:
        """It joins the tasks of `languages` whether or not it has text, so joining tells none."""
        self._trust, self._storage, self._keystore = trust, storage, keystore
        self._languages, self._clock = set(map(served_as, languages)), clock
        self._texts, self._joining, self._beat = texts or TextStore(), Lock(), beat
        self.journal = Journal(storage)
        self.region = region
        """A code such as `BR`, from the app. It is read only for a count by region."""
        self._envelope: tuple[Sent, Envelope] | None = None

    def consent(self, *kinds: Kind) -> None:
        self.journal.consent(*kinds)

    def withdraw(self, *kinds: Kind) -> None:
        """Of every kind, if none is named. All text is deleted, and the budget stays spent."""
        with self.journal.lock:
            # The text goes first, so that a crash cannot leave it behind with no consent.
            self._texts.clear()
            forget_text(self._storage)
            self.journal.withdraw(*kinds)

    def typed(self, text: str, language: str, *, password: bool) -> None:
        """A finished message. `password` is whether its field is marked as one, or as private."""
        self._note(language, (text,), password)

    def corrected(self, typed: str, kept: str, language: str, *, password: bool) -> None:
        if self.journal.allows("corrections"):
            self._note(language, (typed, kept), password)

    def history(self) -> list[str]:
        """What was sent, when and at which ε, in plain words, oldest first."""
        return list(map(str, self.journal.state.history))

    def work(self, link: Link, conditions: Callable[[], Conditions]) -> Report:
        """Take part in whatever is open. Call it now and then from the system's job scheduler.

        It blocks, and works on a thread of low priority. `conditions` is asked before each step.
        """
        with ThreadPoolExecutor(1, "hushword", _lower_priority) as background:
            return background.submit(self._work, link, conditions).result()

    def seal(self, invited: Invitation) -> bytes:
        """The sealed file for an invitation. Until the task expires, the same bytes every time."""
        self._tidy()
        round = Round(self._trust, invited.announcement.encode(), invited.files, self._now())
        if isinstance(round.step.stage, SummedStage):
            raise Refused("this round is a secure sum, which takes an exchange with the host")
        with self._joining:
            sent = self.journal.last(round.key)
            if not (sent and sent.upload and sent.round == round.step.round):
                sent = self._seal(round, "filed")
        return SealedFile(sent.key, sent.round, sent.upload).encode()

    def wants(self, listed: Listed) -> bool:
        """Whether the round is worth fetching and checking."""
        last = self.journal.last(listed.key)
        return (
            listed.collecting
            and self.journal.allows(listed.workload)
            and primary(listed.language) in self._languages
            and (last is None or listed.round >= last.next_round)
        )

    def check(self, link: Link, listed: Listed) -> Round:
        """The round, if the device may join it."""
        round = link.round(self._trust, listed, self.journal.state.budget.seen, self._now())
        self._admitted(round)
        return round

    def join(self, link: Link, round: Round) -> Generator[float, None, None]:
        """Take part, step by step. Between steps it yields the seconds to wait."""
        with self._joining:
            if round.step.stage.rotation:
                link.call(f"{path_of(round.key, round.step.round)}/places", b"")
            if isinstance(round.step.stage, SummedStage):
                for seconds in self._sum(link, round):
                    yield seconds
                    self.journal.check_consent(round.step.stage.workload)
                return
            with self._on_the_beat():
                sent = self._seal(round, "waiting")
            self._envelope = sent, round.envelope
            yield 0
            self.send(link, sent)

    def waiting(self) -> list[Sent]:
        return [sent for sent in self.journal.state.history if sent.fate == "waiting"]

    def send(self, link: Link, sent: Sent) -> None:
        """The upload stays in the journal only if another try could succeed."""
        if sent not in self.waiting():
            raise Refused("the upload was withdrawn")
        envelope = self._envelope[1] if self._envelope and self._envelope[0] == sent else None
        try:
            link.send(sent.key, sent.round, sent.upload, envelope)
        except Refused as error:
            if not is_transient(error):
                self.journal.drop(lambda other: other == sent)
            raise
        self.journal.delivered(sent)
        self._envelope = None

    def _now(self) -> int:
        return int(self._clock())

    @contextmanager
    def _on_the_beat(self) -> Iterator[None]:
        """Also after a refusal, which the host can bring about and time at no charge."""
        began = time.monotonic()
        try:
            yield
        finally:
            if self._beat:
                time.sleep((began - time.monotonic()) % self._beat)

    def _tidy(self) -> None:
        self._texts.expire(now := self._now())
        self.journal.drop(lambda sent: sent.expires <= now)

    def _note(self, language: str, sides: tuple[str, ...], password: bool) -> None:
        with self.journal.lock:
            if set(self.journal.state.consent) - {"region"} and not password:
                self._texts.add(language, sides, self._now())

    def _work(self, link: Link, conditions: Callable[[], Conditions]) -> Report:
        journal, now, report = self.journal, self._now(), Report()
        self._tidy()
        if not journal.state.consent:
            return Report(postponed="the person has not consented")
        # A time further off than any back-off was set under another clock.
        if 0 < journal.state.retry_at - now <= 2 * LONGEST_WAIT:
            return Report(postponed="the last try failed", retry_at=journal.state.retry_at)

        def pause(seconds: float) -> None:
            time.sleep(seconds)
            if not all(conditions()):
                raise _Busy

        try:
            self._visit(link, pause, report)
            journal.update(failures=0, retry_at=0)
        except _Busy:
            report.postponed = "the device is not idle, charging and on an unmetered network"
        except Refused as error:
            failures = journal.state.failures + 1
            report.postponed = str(error)
            report.retry_at = self._now() + round(back_off(error, failures, _FIRST_RETRY))
            journal.update(failures=failures, retry_at=report.retry_at)
        return report

    def _visit(self, link: Link, pause: Callable[[float], None], report: Report) -> None:
        """One task's trouble does not hold up another. The last is raised at the end."""
        troubles: list[Refused] = []

        @contextmanager
        def attempt(key: str) -> Iterator[None]:
            pause(0)
            try:
                yield
                report.sent += 1
            except Refused as error:
                if is_transient(error):
                    troubles.append(error)
                else:
                    report.refused[key] = str(error)

        for sent in self.waiting():
            with attempt(sent.key):
                self.send(link, sent)
        pause(0)
        listing = link.listing()
        if abs(ahead := self._now() - listing.time) > _CLOCK_SLACK:
            report.clock_error = ahead
        for listed in filter(self.wants, listing.tasks):
            with attempt(listed.key):
                round = self.check(link, listed)
                pause(0)
                with closing(self.join(link, round)) as steps:
                    for seconds in steps:
                        pause(seconds)
        if troubles:
            raise troubles[-1]

    def _admitted(self, round: Round) -> Device:
        """Its state is written by `_record`, along with the rest of the journal."""
        self.journal.check_consent(round.step.stage.workload)
        if served_as(round.task.language) not in self._languages:
            raise Refused(f"the task is for {round.task.language}, which this device does not type")
        device = Device(self._trust, self.journal.state.budget, lambda state: None, self._keystore)
        device.admit(round, self._now())
        return device

    def _messages(self, round: Round) -> list[str]:
        if round.step.stage.workload == "regions":
            return [self.region]
        corrections = round.step.stage.workload == "corrections"
        return self._texts.messages(round.task.language, corrections, self._now())

    def _seal(self, round: Round, fate: Fate) -> Sent:
        device, now, random = self._admitted(round), self._now(), Stream()
        contribution = device.contribute(round, self._messages(round), now, random)
        upload = device.seal(round, contribution, now, random)
        device.join(round, b"")
        return self._record(device, round, len(upload), fate, upload)

    def _record(self, device: Device, round: Round, size: int, fate: Fate, upload: bytes) -> Sent:
        sent = Sent(
            time=self._now(),
            key=round.key,
            round=round.step.round,
            next_round=device.next_round(round),
            expires=round.task.expires,
            workload=round.step.stage.workload,
            size=size,
            epsilon=round.epsilon,
            delta=round.task.guarantee.delta,
            fate=fate,
            upload=upload,
        )
        with self.journal.lock:
            # The person may have withdrawn while the contribution was being made.
            self.journal.check_consent(sent.workload)
            self.journal.update(budget=device.state, history=(*self.journal.state.history, sent))
        return sent

    def _sum(self, link: Link, round: Round) -> Iterator[float]:
        device, path = self._admitted(round), f"{path_of(round.key, round.step.round)}/sum"
        with self._on_the_beat():
            session = Session(device, round, self._messages(round), self._now(), Stream())
        message, charged = session.advert, False
        try:
            while True:
                yield from self._persist(link, path, message)
                if session.done:
                    return
                yield 0
                request = yield from self._persist(link, f"{path}/{session.identity.hex()}")
                with self._on_the_beat():
                    message = session.answer(request, self._now())
                if session.upload and not charged:
                    self._record(device, round, len(message), "sent", b"")
                    charged = True
        except Rejected as error:
            # The sum needs only enough devices' last messages, and may be over before this one's.
            if session.done:
                return
            if error.code == "refused" and not charged:
                raise Rejected("pending", f"the secure sum broke off: {error}") from None
            raise

    def _persist(
        self, link: Link, path: str, body: bytes | None = None
    ) -> Generator[float, None, bytes]:
        """A session cannot be resumed later, so it waits for the host and the other devices."""
        began, failures = time.monotonic(), 0
        while True:
            try:
                return link.call(path, body)
            except Rejected as error:
                if not is_transient(error) or time.monotonic() > began + _SUM_SECONDS:
                    raise
                failures += 1
                seconds = min(back_off(error, failures, 0.1), _SUM_POLL)
            yield seconds


def _lower_priority() -> None:
    # Elsewhere this call would name a process, and not a thread.
    if sys.platform in ("linux", "android"):
        thread = get_native_id()
        present = os.getpriority(os.PRIO_PROCESS, thread)
        os.setpriority(os.PRIO_PROCESS, thread, max(present, NICENESS))
