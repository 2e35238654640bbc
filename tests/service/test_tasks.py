"""A task's life on a host, as its operator sees it."""

import json
from dataclasses import replace

import pytest

from hushword.api.opening import Campaign, open_training
from hushword.api.operating import close_task, fetch_task
from hushword.api.plans import Discovery
from hushword.attest.evidence import verify
from hushword.errors import Refused
from hushword.formats.output import write_files
from hushword.formats.review import Review
from hushword.protocol.trie import LAYERS
from hushword.protocol.wire import SealedFile
from hushword.service.messages import WEEK
from hushword.service.schema import ciphertexts, leaves
from hushword.service.sweeping import PROOF_SECONDS
from hushword.trust.file import Trust
from tests import tiny_model
from tests.served import CROWD, path_of, rows, until

DAY = 86_400


def words_in(folder):
    return [line.split("\t")[0] for line in (folder / "words.tsv").read_text().splitlines()[1:]]


def test_a_task_goes_from_open_to_an_audited_folder(serve, database, hushword, tmp_path):
    served, out = serve(database=database), tmp_path / "out"
    opened = hushword(
        "task", "open", "discover", "--vocab", served.vocab, "--epsilon", 4, *served.flags
    )
    key = opened.stdout.strip()
    round, uploads = served.send_all(key, ["hello rizz"])
    assert served.send(round, uploads[0]).status == 200
    served.stop()
    served.start()
    assert served.send(round, uploads[1]).status == 200

    status = json.loads(hushword("task", "status", key, "--json", *served.flags).stdout)
    assert (status["state"], status["uploads"]) == ("open", CROWD)
    early = hushword("task", "fetch", key, "--out", out, *served.flags)
    assert early.status == 1 and "task close" in early.stderr and not out.exists()
    for _ in range(2):
        assert "state: done" in hushword("task", "close", key, *served.flags).stdout
    fetched = json.loads(
        hushword("task", "fetch", key, "--out", out, "--json", *served.flags).stdout
    )

    assert (fetched["devices"], words_in(out)) == (CROWD, ["rizz"])
    assert (out / "vocab.txt").read_text().split() == ["hello", "there", "rizz"]
    for trust in (out / "trust.toml", served.data / "trust.toml"):
        assert hushword("audit", out / "audit", "--trust", trust).status == 0
    assert hushword("task", "list", *served.flags).stdout == f"{key}\tdone\twords\t{CROWD}\n"
    served.host.tidy()
    assert (rows(served, ciphertexts), rows(served, leaves)) == (0, CROWD)


def test_a_trial_on_intels_hardware_names_the_floor_that_every_party_demands(
    served, tmp_path, monkeypatch
):
    def as_intels(evidence, at):
        return replace(verify(evidence, at), kind="tdx", details={"evaluation": 17})

    monkeypatch.setattr("hushword.service.host.verify", as_intels)
    key = served.open()
    close_task(served.server, key)
    fetch_task(served.server, key, tmp_path / "out")
    trust = Trust.from_toml((tmp_path / "out/trust.toml").read_bytes())
    assert trust.anchors.policy.intel_evaluation == 17


def test_the_folder_has_the_files_of_a_run_on_a_file(served, hushword, tmp_path):
    table, deny = tmp_path / "text.csv", tmp_path / "deny.txt"
    table.write_text("user,text\n" + "".join(f"{n},rizz grawlix\n" for n in range(2 * CROWD)))
    deny.write_text("grawlix\n")
    options = "--vocab", served.vocab, "--epsilon", 8, "--deny", deny
    assert hushword("discover", table, *options, "--out", tmp_path / "file").status == 0
    key = hushword("task", "open", "discover", *options, *served.flags).stdout.strip()
    served.send_all(key, ["rizz grawlix"], 2 * CROWD)
    close_task(served.server, key)
    fetch_task(served.server, key, tmp_path / "host")

    def summary(folder):
        names = sorted(path.name for path in folder.iterdir())
        flags = {row.word: row.flag for row in Review.read(folder).words}
        return names, flags, (folder / "vocab.txt").read_text()

    assert summary(tmp_path / "host") == summary(tmp_path / "file")
    assert summary(tmp_path / "host")[1]["grawlix"] == "offensive"


def test_a_later_task_continues_from_a_fetched_one(served, hushword, tmp_path):
    learned, after = [], ()
    for name, text in (("one", "rizz"), ("two", "rizz yeet")):
        options = "--vocab", served.vocab, "--epsilon", 4, *after
        key = hushword("task", "open", "discover", *options, *served.flags).stdout.strip()
        served.send_all(key, [text])
        close_task(served.server, key)
        learned.append(fetch_task(served.server, key, tmp_path / name))
        after = "--after", tmp_path / name
    assert words_in(tmp_path / "two") == ["yeet"]
    assert {"rizz", "yeet"} < set((tmp_path / "two" / "vocab.txt").read_text().split())
    assert learned[1].epsilon > 1.4 * learned[0].epsilon


def test_a_weekly_task_closes_itself_and_comes_again_until_cancelled(serve, database, tmp_path):
    served = serve(database=database)
    first = served.open(weekly=True)
    served.send_all(first, ["rizz"])
    served.ahead = 6 * DAY + 10
    served.host.find(first).wake()
    until(lambda: served.state(first) == "done")

    served.ahead = 3 * WEEK + 10  # Missed weeks are not made up for.
    served.host.recur()
    served.host.recur()
    old, new = served.server.statuses()
    assert (old.recurs, new.state) == (None, "open")
    assert WEEK - 60 < new.recurs - served.now() <= WEEK
    served.send_all(new.id, ["rizz yeet"])
    close_task(served.server, new.id)
    fetch_task(served.server, new.id, tmp_path / "out")
    assert words_in(tmp_path / "out") == ["yeet"]
    assert {"rizz", "yeet"} < set((tmp_path / "out" / "vocab.txt").read_text().split())

    served.server.cancel(first, only_recurrence=False)
    served.ahead += 2 * WEEK
    served.host.recur()
    assert [status.state for status in served.server.statuses()] == ["done", "done"]


def test_a_series_that_cannot_go_on_holds_up_no_other(served, monkeypatch):
    for _ in range(2):
        close_task(served.server, served.open(weekly=True))
    stuck, opening = served.server.statuses()[0].id, served.host.open

    def open(task, inputs, terms):
        if terms.series == stuck:
            raise Refused("the enclave's measurement is not trusted")
        return opening(task, inputs, terms)

    monkeypatch.setattr(served.host, "open", open)
    served.ahead = WEEK + 10
    with pytest.raises(Refused, match=stuck[:16]):
        served.host.recur()
    assert [status.state for status in served.server.statuses()] == ["done", "done", "open"]


def test_cohorts_are_planned_for_the_devices_that_the_host_last_counted(served):
    def cohort():
        key = served.open(Discovery(via="local", epsilon=4), users=None)
        return served.host.store(key).task.stages[0].rotation.cohort

    assert cohort() == 200 // LAYERS
    served.send_all(key := served.open(), ["rizz"], 3 * LAYERS)
    assert close_task(served.server, key[:8]).id == key
    close_task(served.server, served.open())  # Nobody joined, so it counts no fleet.
    assert cohort() == 3


def test_training_does_not_recur_from_a_stale_base(served, tmp_path):
    write_files(tmp_path / "base", tiny_model.base().to_files())
    with pytest.raises(Refused, match="--after"):
        open_training(served.server, tmp_path / "base", Campaign(40, weekly=True))
    assert served.server.statuses() == []


@pytest.mark.parametrize("won", [False, True])
def test_a_fetched_report_says_if_training_gave_the_base_back(served, tmp_path, monkeypatch, won):
    monkeypatch.setattr("hushword.workloads.training_choice.ACCEPTANCE_SIGMAS", -99 if won else 99)
    write_files(tmp_path / "base", tiny_model.base().to_files())
    key = open_training(served.server, tmp_path / "base", Campaign(40)).id
    close_task(served.server, key)
    assert fetch_task(served.server, key, tmp_path / "out").improved is won
    assert ("<b>base model</b>" in (tmp_path / "out" / "report.html").read_text()) is not won


def test_an_expired_task_leaves_no_ciphertext_on_the_disk(served):
    key = served.open()
    round, uploads = served.send_all(key, ["rizz"])

    def on_disk():
        stored = b"".join(path.read_bytes() for path in served.data.iterdir())
        return sum(upload[100:132] in stored for upload in uploads)

    assert on_disk() == CROWD
    served.stop()
    served.ahead = 8 * DAY
    served.start()
    until(lambda: served.state(key) == "expired")
    assert served.send(round, uploads[0]).status == 410
    served.host.tidy()
    until(lambda: on_disk() == 0)
    served.ahead += PROOF_SECONDS
    served.host.tidy()
    assert rows(served, leaves) == 0


def test_a_cancelled_task_releases_nothing(served, hushword):
    key = served.open()
    served.send_all(key, ["rizz"], 3)
    assert "state: cancelled" in hushword("task", "cancel", key, *served.flags).stdout
    closed = hushword("task", "close", key, *served.flags)
    assert closed.status == 1 and "cancelled" in closed.stderr
    served.host.tidy()
    assert (rows(served, ciphertexts), len(served.host.parts.log.entries)) == (0, 1)


def test_the_keyholders_death_fails_open_tasks_closed(served, hushword, tmp_path):
    finished, key = served.open(), served.open()
    close_task(served.server, finished)
    round, uploads = served.send_all(key, ["rizz"], 3)

    served.keyholder.close()
    status = served.server.status(key)
    assert status.state == "failed" and "keyholder is not running" in status.reason
    assert served.listed(key) is None
    assert served.get(f"{path_of(round)}/announcement").status == 503
    served.stop()
    served.start()
    fetch_task(served.server, finished, tmp_path / "before")

    served.restart_keyholder()
    closed = hushword("task", "close", key, *served.flags)
    assert closed.status == 1 and "lost the task's key" in closed.stderr
    assert served.send(round, uploads[0]).json()["error"] == "ended"
    again = served.open()
    served.send_all(again, ["rizz"])
    close_task(served.server, again)
    assert fetch_task(served.server, again, tmp_path / "after").words == 1

    served.ahead = 8 * DAY
    served.host.find(key).wake()
    assert until(lambda: served.host.store(key).ending) == "failed"


def test_a_wrong_keyholder_address_loses_nothing(served, tmp_path):
    key, right = served.open(), served.keyholder_url
    served.send_all(key, ["rizz"])
    for url, state in ((served.url, "failed"), (right, "open")):
        served.keyholder_url = url
        served.stop()
        served.start()
        served.host.tidy()
        assert served.state(key) == state
    close_task(served.server, key)
    assert fetch_task(served.server, key, tmp_path / "out").words == 1


def test_sealed_files_are_imported_once_and_bad_ones_named(served, hushword, tmp_path):
    key, inbox = served.open(), tmp_path / "inbox"
    inbox.mkdir()
    uploads = served.seal(served.round(key), ["rizz"])
    for number, upload in enumerate(uploads):
        (inbox / f"{number}.sealed").write_bytes(SealedFile(key, 0, upload).encode())
    bad = {
        "not a sealed upload": b"",
        "another task": SealedFile("0" * 64, 0, uploads[0]).encode(),
        "has not begun": SealedFile(key, 2**31, uploads[0]).encode(),
        "version and size": SealedFile(key, 0, uploads[0][:-1]).encode(),
    }
    for number, data in enumerate(bad.values()):
        (inbox / f"bad{number}").write_bytes(data)
    done = hushword("task", "import", key, inbox, inbox / "0.sealed", "--json", *served.flags)
    assert (done.status, json.loads(done.stdout)) == (
        1,
        {"new": CROWD, "repeated": 1, "refused": 4},
    )
    for number, cause in enumerate(bad):
        assert cause in next(line for line in done.stderr.splitlines() if f"bad{number}" in line)
    close_task(served.server, key)
    assert fetch_task(served.server, key, tmp_path / "out").words == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"measurements": ("00" * 32,)}, "measurement is not trusted"),
        ({"log_keys": ()}, "this host's log"),
    ],
)
def test_a_task_that_could_never_be_released_is_not_logged(served, tmp_path, change, cause):
    anchors = served.trust.anchors.model_copy(update=change)
    (trust := tmp_path / "app.toml").write_bytes(
        served.trust.model_copy(update={"anchors": anchors}).to_toml()
    )
    with pytest.raises(Refused, match=cause):
        served.open(trust=trust)
    assert served.host.parts.log.entries == []


def test_an_operators_slips_get_one_clear_message(served, hushword, tmp_path):
    key, wrong = served.open(), tmp_path / "wrong"
    wrong.write_text("guess\n")
    (edited := tmp_path / "edited").write_bytes(
        b"\xef\xbb\xbf" + served.token.read_bytes() + b"\r\n"
    )
    assert (
        hushword("task", "status", key, "--server", f"{served.url}/", "--token-file", edited).status
        == 0
    )
    opening = "open", "discover", "--vocab", served.vocab
    for arguments, status, cause in [
        (("status", key[:7], *served.flags), 2, "8 to 64 hex digits"),
        (("status", "0" * 16, *served.flags), 2, "no tasks of the host begin"),
        (("status", "0" * 64, *served.flags), 2, "no such task"),
        (("status", key, "--server", served.url, "--token-file", wrong), 1, "needs the token"),
        (("status", key, "--server", served.url, "--token-file", served.vocab), 2, "no token"),
        (("status", key, "--server", served.url[7:], "--token-file", wrong), 2, "must look like"),
        (("status", key, "--server", served.keyholder_url, "--token-file", wrong), 1, "status 404"),
        (("import", key, tmp_path / "none", *served.flags), 2, "is missing"),
        ((*opening, "--days", "nan", *served.flags), 2, "--days"),
        ((*opening, "--days", 8, "--weekly", *served.flags), 2, "--days"),
        ((*opening, "--epsilon", 0, *served.flags), 2, "epsilon"),
        (
            (*opening, "--epsilon", 99, "--trust", served.data / "trust.toml", *served.flags),
            1,
            "ceiling",
        ),
    ]:
        failed = hushword("task", *arguments)
        assert (failed.status, failed.stdout) == (status, "") and cause in failed.stderr
