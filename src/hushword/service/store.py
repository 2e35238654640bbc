"""One task in the database. Each method is one transaction."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import sqlalchemy as sa

from hushword.host.store import Upload
from hushword.protocol.entries import Offer
from hushword.protocol.secure_sum import is_total
from hushword.protocol.stage import Files
from hushword.protocol.task import Task, digests, lasting
from hushword.protocol.wire import Rejected
from hushword.service.database import Database, insert_all
from hushword.service.messages import Ending, State, Status
from hushword.service.schema import blobs, ciphertexts, files, leaves, log, rounds, tasks

_PAGE_BYTES = 2**22

_ROUND = (rounds.c.key == sa.bindparam("task")) & (rounds.c.round == sa.bindparam("number"))
_COUNT = sa.select(rounds.c.uploads).where(_ROUND)
_LEAVES = sa.select(leaves.c.leaf).where(
    leaves.c.round_id == sa.select(rounds.c.id).where(_ROUND).scalar_subquery()
)
_AMONG = {
    "sqlite": _LEAVES.where(leaves.c.leaf.in_(sa.bindparam("leaves", expanding=True))),
    "postgresql": _LEAVES.where(
        leaves.c.leaf == sa.any_(sa.bindparam("leaves", type_=sa.ARRAY(sa.LargeBinary)))
    ),
}
_STOP_RECURRING = tasks.update().where(tasks.c.series == sa.bindparam("first")).values(recurs=None)
_TAKE_PLACES = (
    rounds.update()
    .where(_ROUND, rounds.c.state == "open")
    .values(
        uploads=rounds.c.uploads + sa.bindparam("more"),
        totals=rounds.c.totals + sa.bindparam("sums"),
    )
    .returning(rounds.c.id, rounds.c.uploads)
)


@dataclass(frozen=True)
class Terms:
    """What the operator decides of a task. Nothing of it is logged, and no device relies on it."""

    closes: int
    recurs: int | None
    most_uploads: int
    attachments: Files = field(default_factory=dict)
    series: str | None = None
    """The first task of the weekly series that this one continues."""


def stop_recurring(database: Database, series: str) -> None:
    with database.writing() as connection:
        connection.execute(_STOP_RECURRING, {"first": series})


class SqlStore:
    """A `host.store.Store`. Its attributes mirror rows that only this object changes."""

    def __init__(self, database: Database, clock: Callable[[], int], terms: Terms) -> None:
        self._database, self._clock, self.terms = database, clock, terms
        self.offer: Offer | None = None
        self.key = self.series = ""
        self.closed = self.released = 0
        self.close_through = -1
        self.round = self.round_uploads = 0
        self.opened = self.began = clock()
        self.ending: Ending | None = None
        self.reason: str | None = None

    @classmethod
    def load(cls, database: Database, clock: Callable[[], int], key: str) -> Self:
        of_task = rounds.c.key == key
        with database.reading() as connection:
            task = connection.execute(tasks.select().where(tasks.c.key == key)).first()
            if task is None:
                raise Rejected("unknown", "the host has no such task")
            newest = rounds.select().where(of_task).order_by(rounds.c.round.desc()).limit(1)
            last = connection.execute(newest).one()
        store = cls(database, clock, Terms(task.closes, task.recurs, task.most_uploads))
        store.opened, store.series = task.opened, task.series
        store.offer, store.key = Offer.decode(task.offer), key
        store.released, store.close_through = task.released, task.close_through
        store.ending, store.reason = task.ending, task.reason
        store.round, store.began, store.round_uploads = last.round, last.began, last.uploads
        store.closed = last.round + (last.state != "open")
        return store

    @property
    def task(self) -> Task:
        if self.offer is None:
            raise ValueError("the store holds no task yet")
        return self.offer.task

    def status(self, state: State, reason: str | None) -> Status:
        """The arguments count only until the task has ended."""
        task, steps = self.task, self.task.steps()
        stage = steps[min(self.released, len(steps) - 1)].stage
        of_devices = sa.select(sa.func.sum(rounds.c.uploads - rounds.c.totals))
        with self._database.reading() as connection:
            uploads = connection.scalar(of_devices.where(rounds.c.key == self.key))
            recurs = connection.scalar(sa.select(tasks.c.recurs).where(tasks.c.key == self.key))
        return Status(
            id=self.key,
            state=self.ending or state,
            reason=self.reason if self.ending else reason,
            uploads=uploads or 0,
            workload=stage.workload,
            language=task.language,
            epsilon=task.guarantee.epsilon,
            delta=task.guarantee.delta,
            round=self.round,
            round_uploads=self.round_uploads,
            rounds=steps[-1].round + 1,
            released=self.released,
            steps=len(steps),
            closes=self.terms.closes,
            expires=task.expires,
            recurs=recurs,
        )

    def begin(self, offer: Offer, inputs: Files) -> None:
        self.key, terms = offer.keys.digest(), self.terms
        self.series = terms.series or self.key
        row = {
            "key": self.key,
            "series": self.series,
            "most_uploads": terms.most_uploads,
            "offer": offer.encode(),
            "opened": self.began,
            "closes": terms.closes,
            "expires": offer.task.expires,
            "recurs": terms.recurs,
            "close_through": self.close_through,
            "released": 0,
        }
        with self._database.writing() as connection:
            connection.execute(_STOP_RECURRING, {"first": self.series})
            connection.execute(tasks.insert(), row)
            self._begin_round(connection, 0, self.began)
            self._put(connection, "input", inputs)
            self._put(connection, "attachment", terms.attachments)
        self.offer = offer

    def logged(self) -> list[int]:
        query = sa.select(log.c.position).where(log.c.key == self.key).order_by(log.c.position)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def _count(self, round: int) -> int:
        with self._database.reading() as connection:
            return connection.scalar(_COUNT, self._round(round)) or 0

    def leaves_among(self, round: int, leaves: Collection[bytes]) -> set[bytes]:
        with self._database.reading() as connection:
            query = _AMONG[connection.dialect.name]
            return set(connection.scalars(query, {**self._round(round), "leaves": list(leaves)}))

    def place_of(self, round: int, leaf: bytes) -> int | None:
        query = self._of_round(leaves, leaves.c.position).where(leaves.c.leaf == leaf)
        with self._database.reading() as connection:
            place: int | None = connection.scalar(query, self._round(round))
        return place

    def has_device(self, round: int, device: str) -> bool:
        query = self._of_round(leaves, leaves.c.position).where(leaves.c.device == device)
        with self._database.reading() as connection:
            return connection.scalar(query, self._round(round)) is not None

    def add(self, round: int, uploads: Sequence[Upload]) -> None:
        self._database.check_room()
        totals = sum(is_total(upload.data) for upload in uploads)
        with self._database.writing() as connection:
            more = {**self._round(round), "more": len(uploads), "sums": totals}
            taken = connection.execute(_TAKE_PLACES, more).first()
            if taken is None:
                raise Rejected("closed", f"round {round} takes no uploads")
            ids, places = [taken.id] * len(uploads), range(taken.uploads)[-len(uploads) :]
            data, hashes, devices = zip(*uploads, strict=True)
            insert_all(connection, leaves, ids, hashes, places, devices)
            insert_all(connection, ciphertexts, ids, places, data)
        self.round_uploads = taken.uploads

    def close(self, round: int) -> None:
        closing = rounds.update().where(_ROUND, rounds.c.state == "open").values(state="closed")
        with self._database.writing() as connection:
            connection.execute(closing, self._round(round))
        self.closed = round + 1

    def uploads(self, round: int) -> Iterator[bytes]:
        """A page a transaction, so that a slow reader holds nothing up."""
        query = self._of_round(ciphertexts, ciphertexts.c.data).order_by(ciphertexts.c.position)
        count, start, size = self._count(round), 0, 1
        while start < count:
            page = query.where(ciphertexts.c.position.between(start, start + size - 1))
            with self._database.reading() as connection:
                found = connection.scalars(page, self._round(round)).all()
            if len(found) < min(size, count - start):
                raise Rejected("ended", f"the uploads of round {round} have been deleted")
            yield from found
            start, size = start + size, max(1, _PAGE_BYTES // len(found[0]))

    def leaves(self, round: int) -> list[bytes]:
        """In the uploads' order. They outlast the ciphertexts, so that devices can get proofs."""
        query = self._of_round(leaves, leaves.c.leaf).order_by(leaves.c.position)
        with self._database.reading() as connection:
            return list(connection.scalars(query, self._round(round)))

    def keep(self, step: int, outputs: Files, next_round: int | None) -> None:
        now, lasts = self._clock(), lasting(outputs)
        moves_on = next_round is not None and next_round > self.round
        with self._database.writing() as connection:
            self._update(connection, released=step + 1)
            self._drop_state(connection)
            self._put(connection, "output", lasts)
            self._put(connection, "state", {n: d for n, d in outputs.items() if n not in lasts})
            if moves_on:
                self._spend_rounds(connection)
                self._begin_round(connection, self.round + 1, now)
        if moves_on:
            self.round, self.began, self.round_uploads = self.round + 1, now, 0
        self.released = step + 1

    def read(self, names: Collection[str]) -> dict[str, bytes]:
        return self._read(files.c.kind != "attachment", files.c.name.in_(list(names)))

    def read_all(self, kind: str) -> dict[str, bytes]:
        return self._read(files.c.kind == kind)

    def request_close(self, through: int) -> None:
        through = max(through, self.close_through)
        with self._database.writing() as connection:
            self._update(connection, close_through=through)
        self.close_through = through

    def end(self, ending: Ending, reason: str | None) -> None:
        with self._database.writing() as connection:
            self._update(connection, ending=ending, reason=reason)
            self._spend_rounds(connection)
            self._drop_state(connection)
        self.ending, self.reason = ending, reason

    def _round(self, round: int) -> dict[str, object]:
        return {"task": self.key, "number": round}

    def _of_round(self, table: sa.Table, column: sa.Column[Any]) -> sa.Select[Any]:
        round_id = sa.select(rounds.c.id).where(_ROUND).scalar_subquery()
        return sa.select(column).where(table.c.round_id == round_id)

    def _read(self, *which: sa.ColumnElement[bool]) -> dict[str, bytes]:
        query = sa.select(files.c.name, blobs.c.data).join(blobs)
        with self._database.reading() as connection:
            found = connection.execute(query.where(files.c.key == self.key, *which))
            return {row.name: row.data for row in found}

    def _update(self, connection: sa.Connection, **values: object) -> None:
        connection.execute(tasks.update().where(tasks.c.key == self.key), values)

    def _begin_round(self, connection: sa.Connection, round: int, now: int) -> None:
        row = {
            "key": self.key,
            "round": round,
            "began": now,
            "uploads": 0,
            "totals": 0,
            "state": "open",
        }
        connection.execute(rounds.insert(), row)

    def _spend_rounds(self, connection: sa.Connection) -> None:
        live = rounds.update().where(
            rounds.c.key == self.key, rounds.c.state.in_(["open", "closed"])
        )
        connection.execute(live, {"state": "spent"})

    def _put(self, connection: sa.Connection, kind: str, contents: Files) -> None:
        for name, digest in digests(contents).items():
            if not connection.scalar(sa.select(blobs.c.digest).where(blobs.c.digest == digest)):
                connection.execute(blobs.insert(), {"digest": digest, "data": contents[name]})
            row = {"key": self.key, "kind": kind, "name": name, "digest": digest}
            connection.execute(files.insert(), row)

    def _drop_state(self, connection: sa.Connection) -> None:
        state = files.delete().where(files.c.key == self.key, files.c.kind == "state")
        dropped = connection.scalars(state.returning(files.c.digest)).all()
        unused = ~sa.exists().where(files.c.digest == blobs.c.digest)
        connection.execute(blobs.delete().where(blobs.c.digest.in_(dropped), unused))
