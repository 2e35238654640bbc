"""One batch of real devices and the host's mailbox, joined within one process."""

from collections.abc import Iterator, Sequence
from threading import Lock

from hushword.device.round import Round
from hushword.device.secure_sum import Session
from hushword.errors import Refused
from hushword.host.secure_sum import Mailbox
from hushword.lm.batch import cores
from hushword.progress import Progress, silent
from hushword.protocol.summed import Batches

_PATIENCE = 1
_REQUESTS = 3
_AT_ONCE = 8


def batch_sizes(devices: int, batches: Batches) -> Iterator[int]:
    """As few batches as will do, and equal, so that no remainder is too small to be summed."""
    count = -(-devices // batches.most)
    return ((devices + number) // count for number in range(count))


def sum_batch(
    round: Round,
    sessions: Sequence[Session],
    now: int,
    threads: int = 1,
    progress: Progress = silent,
) -> list[bytes]:
    """The devices' uploads and their total. Nobody drops out, so an abort is an error.

    The threads take the sessions in turn, and must not share a `Stream`.
    """
    mailbox, turn = Mailbox(round.keys, round.step, round.envelope, _PATIENCE), Lock()
    for session in sessions:
        mailbox.post(session.advert, now)
    mailbox.close(now)
    if not mailbox.busy:
        raise Refused(f"{len(sessions):,} devices are too few for this task's secure sums")

    def exchange(session: Session) -> None:
        with turn:
            request = mailbox.fetch(session.identity)
        if request:
            answer = session.answer(request, now)
            with turn:
                mailbox.post(answer, now)

    with cores() as pool:
        for phase in range(_REQUESTS):
            # A few at a time, so that an interrupt does not wait for the whole batch.
            for first in range(0, len(sessions), _AT_ONCE * threads):
                some = sessions[first : first + _AT_ONCE * threads]
                parts = (some[thread::threads] for thread in range(threads))
                list(pool.map(lambda part: list(map(exchange, part)), parts))
                done = phase * len(sessions) + first + len(some)
                progress("Devices take a secure sum", done, _REQUESTS * len(sessions))
    (uploads,) = mailbox.collect()
    return uploads
