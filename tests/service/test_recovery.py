"""Crashes, a full disk, backups and upgrades."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchmarks.crashes import Trial
from benchmarks.processes import service
from hushword.api.operating import close_task, fetch_task
from hushword.api.plans import Discovery
from hushword.audit.checks import Audit
from hushword.enclave.worker import Worker
from hushword.errors import InputError
from hushword.host.hosting import Hosting
from hushword.progress import silent
from hushword.protocol.bundle import Bundle, outputs_folder, prefixed
from hushword.service.database import Database
from hushword.service.folder import Folder
from hushword.service.log import DurableLog
from hushword.service.schema import blobs, ciphertexts, files, metadata, tasks
from hushword.service.store import SqlStore, Terms
from tests import tiny_model
from tests.served import CROWD, rows, until
from tests.world import NOW, World


class Killed(BaseException):
    pass


def test_a_host_killed_at_each_write_resumes_and_releases_each_step_once(database, tmp_path):
    world = World((tiny_model.stage(),), tiny_model.inputs())
    tables, moments, worked = Database(database or tmp_path / "host.db"), set(), []
    store = SqlStore(tables, lambda: NOW, Terms(NOW + 1, None, 100))

    def mortal(owner, name):
        """Dies before the call, and in its next life after it, once for each step."""
        call = getattr(owner, name)

        def die_once(when):
            if (moment := (when, owner.__class__, name, store.released)) not in moments:
                moments.add(moment)
                raise Killed

        def wrapped(*arguments):
            die_once("before")
            result = call(*arguments)
            die_once("after")
            return result

        setattr(owner, name, wrapped)

    class Counted(Worker):
        def work(self, *arguments):
            worked.append(store.released)
            return super().work(*arguments)

    for name in ("open", "close", "grant", "commit", "release"):
        mortal(world.keyholder, name)
    uploads = []
    with closing(tables), Folder(tmp_path) as folder:
        while True:
            log = DurableLog(tables, folder, "test-log", world.log_signer, (), None)
            with tables.reading() as connection:
                key = connection.scalar(sa.select(tasks.c.key))
            terms = Terms(NOW + 1, None, 100)
            store = (
                SqlStore.load(tables, lambda: NOW, key)
                if key
                else SqlStore(tables, lambda: NOW, terms)
            )
            mortal(log, "append")
            for name in ("begin", "add", "close", "keep"):
                mortal(store, name)
            try:
                hosting = Hosting(
                    world.task, world.inputs, log, world.keyholder, lambda: NOW, store
                )
                if hosting.stand:
                    if not uploads:
                        round = world.round(hosting)
                        uploads = [
                            world.device().upload(round, ["hello"], NOW, world.random)
                            for _ in range(5)
                        ]
                    assert all(isinstance(one, bool) for one in hosting.accept_all(0, uploads))
                    hosting.release_round(Counted(world.root, world.random), silent)
                break
            except Killed:
                continue
        bundle = Bundle(*log.snapshot(), prefixed(hosting.outputs, outputs_folder(key)))
    assert len(moments) >= 40
    assert [receipt.uploads.count for receipt in hosting.chain.receipts] == [5, 5, 5]
    assert worked == sorted(worked) and set(worked) == {0, 1, 2}
    assert Audit(bundle.to_files(), world.trust, {}).run().ok


def test_kill_9_of_real_processes(tmp_path):
    with service(tmp_path) as running:
        trial = Trial(running, devices=40, seed=0)
        trial.task(True, ["host"], ["worker", "host"])
        assert trial.tally["kills"] >= 2 and trial.tally["steps, each released once"] == 5
        assert [path.name for path in (tmp_path / "keyholder").iterdir()] == ["evidence.json"]


def test_the_hosts_own_worker_is_started_again_and_ends_with_the_host(served):
    served.stop()
    served.workers = []
    served.start()
    key, (worker,) = served.open(), served.host.parts.workers.peers
    worker._process.stdin.close()  # As when the host is killed.
    assert worker._process.wait(60) == 0
    assert close_task(served.server, key).state == "done"
    served.stop()
    assert worker._process.poll() is not None


def test_a_round_leaves_neither_its_uploads_nor_the_last_rounds_state(served):
    """So a thousand rounds cost only their receipts: see `python -m benchmarks.long_training`."""
    key = served.open(Discovery(via="local", epsilon=8), users=30)
    kept = []
    for _ in range(5):
        served.send_all(key, ["hell"], 1)
        close_task(served.server, key, one_round=True)
        served.host.tidy()
        kept.append((rows(served, ciphertexts), len(served.host.store(key).read_all("state"))))
    assert kept == [(0, 1)] * 5
    assert rows(served, blobs) <= rows(served, files)


def test_a_full_disk_refuses_uploads_and_loses_none(serve, tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        served = serve()
        key = served.open()
        round, _ = served.send_all(key, ["rizz"])
        (late,) = served.seal(round, ["rizz"], 1)
        served.host.parts.database.drop_journal()
        space = os.statvfs(disk)
        (disk / "ballast").write_bytes(bytes(space.f_bavail * space.f_frsize))

        refused = served.send(round, late)
        assert (refused.status, refused.headers["Retry-After"]) == (507, "5")
        served.ahead = 6 * 86_400 + 10
        served.host.find(key).wake()
        assert "disk is full" in until(lambda: served.server.status(key).reason)
        served.ahead = 0
        (disk / "ballast").unlink()
        until(lambda: served.state(key) != "stalled")
        served.send(round, late)
        acknowledged = CROWD + (served.send(round, late).status == 200)
        close_task(served.server, key)
        learned = fetch_task(served.server, key, tmp_path / "out")
        assert (learned.devices, learned.words) == (acknowledged, 1)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_backup_taken_while_serving_restores(served, tmp_path):
    key = served.open()
    served.send_all(key, ["rizz"])
    with closing(sqlite3.connect(served.data / "host.db")) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    served.stop()
    for path in served.data.glob("host.db*"):
        path.unlink()
    with pytest.raises(InputError, match="would fork that log"):
        served.start()
    (tmp_path / "backup.db").replace(served.data / "host.db")
    served.start()
    close_task(served.server, key)
    assert fetch_task(served.server, key, tmp_path / "out").words == 1


def test_a_backup_that_would_fork_the_log_is_refused(served, tmp_path):
    key = served.open()
    with closing(sqlite3.connect(served.data / "host.db")) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    close_task(served.server, key)
    seen = served.get("/log/checkpoint").data
    served.stop()
    for path in served.data.glob("host.db*"):
        path.unlink()
    (tmp_path / "backup.db").replace(served.data / "host.db")
    with pytest.raises(InputError, match="has 1 entries, and was seen with 2"):
        served.start()
    (served.data / "checkpoint").write_bytes(seen.replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match="would fork that log"):
        served.start()
    (served.data / "checkpoint").write_bytes(b"\xff")
    with pytest.raises(InputError, match="not a signed checkpoint"):
        served.start()


def test_one_log_has_one_host_and_one_key(serve, database, tmp_path):
    served = serve(database=database)
    with pytest.raises(InputError, match="another `hushword serve`"):
        Database(database) if database else Folder(served.data)
    assert {
        (served.data / name).stat().st_mode & 0o77 for name in ("admin-token", "log-key.json")
    } == {0}
    served.stop()
    (served.data / "log-key.json").unlink()
    with pytest.raises(InputError, match="is missing"):
        served.start()


def test_the_migrations_make_the_schema_and_a_newer_one_is_refused(database, tmp_path):
    location = database or tmp_path / "host.db"
    with closing(Database(location)) as tables, tables.writing() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Hushword"):
        Database(location)


def test_the_enclave_and_the_operator_need_no_extra():
    script = (
        "import sys, hushword.cli, hushword.api.enclaves; hushword.cli.build(); "
        "assert not {'duckdb', 'jinja2', 'hushword.formats'} & sys.modules.keys(); "
        "import hushword.api.operating; "
        "assert not {'fastapi', 'starlette', 'uvicorn', 'sqlalchemy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
