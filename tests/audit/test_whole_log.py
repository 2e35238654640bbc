"""Witnesses, earlier checkpoints, and the verdict on several tasks as text, JSON and a page."""

import json
import os
from dataclasses import replace

import pytest

from hushword.audit.checks import Audit
from hushword.formats.output import write_files
from hushword.protocol.bundle import prefixed
from tests.world import World


class History:
    """Two finished tasks and an open one, and a second face that lacks the second task."""

    def __init__(self):
        self.world = world = World(witnesses=3)
        self.trust = world.trust_for(tasks=3)
        self.early = world.finish(["zorp"])
        world.hosting = world.host(world.task)
        world.key = world.hosting.chain.key
        second = world.finish(["blick"])
        world.host(world.task)
        outputs = {**self.early.outputs, **second.outputs}
        self.whole = self._bundle(outputs)
        world.log = world.fork(2)
        for _ in range(3):
            world.host(world.task)
        self.forked = self._bundle(self.early.outputs)
        alone = self.trust.anchors.model_copy(update={"witnesses": (), "quorum": 0})
        self.unwitnessed_trust = world.trust_for(tasks=4).model_copy(update={"anchors": alone})

    def _bundle(self, outputs):
        log = self.world.log
        return replace(
            self.early, checkpoint=log.checkpoint(), entries=log.entries, outputs=outputs
        )


@pytest.fixture(scope="module")
def history():
    return History()


@pytest.fixture
def audit(history, hushword, tmp_path):
    for name in ("early", "whole", "forked"):
        write_files(tmp_path, prefixed(getattr(history, name).to_files(), f"{name}/"))

    def call(name, *options, trust=history.trust):
        (tmp_path / "trust.toml").write_bytes(trust.to_toml())
        return hushword("audit", tmp_path / name, "--trust", tmp_path / "trust.toml", *options)

    return call


def verdict_on(bundle, trust, *seen):
    return Audit(bundle.to_files(), trust, {}, [one.checkpoint for one in seen]).run()


def test_the_quorum_is_counted_in_distinct_trusted_witnesses(history):
    *signed, first, second, _ = history.whole.checkpoint.splitlines(keepends=True)
    stale = history.early.checkpoint.splitlines(keepends=True)[-1]

    def with_lines(*lines):
        bundle = replace(history.whole, checkpoint="".join([*signed, *lines]))
        return verdict_on(bundle, history.trust)

    assert with_lines(first, second).ok
    for lines in ((), (first,), (first, first), (first, stale)):
        assert "witnesses:" in with_lines(*lines).failure
    assert "witnesses:" in verdict_on(history.forked, history.trust).failure


def test_without_witnesses_only_an_earlier_checkpoint_shows_a_second_face(history):
    trust = history.unwitnessed_trust
    verdict = verdict_on(history.forked, trust, history.early)
    assert verdict.ok
    assert [check.name for check in verdict.checks if check.mark == "n/a"] == [
        "witnesses",
        "copies",
    ]
    assert "could show others a different one" in verdict.caveats[0]
    assert "history: the log at 5" in verdict_on(history.forked, trust, history.whole).failure
    assert "history: the log went back" in verdict_on(history.early, trust, history.whole).failure


def test_a_release_listed_as_unopened_fails_unless_allowed_and_is_charged(history, audit, tmp_path):
    key = verdict_on(history.early, history.trust).tasks[0].key
    write_files(tmp_path / "bare", replace(history.early, outputs={}, unopened=[key]).to_files())
    refused = audit("bare")
    assert refused.status == 1
    assert "check 9, outputs: the last release" in refused.stdout
    verdict = json.loads(audit("bare", "--allow-unopened", "--json").stdout)
    assert verdict["epsilon"] > 3.9
    assert "never opened" in verdict["caveats"][0]
    for unopened in ([key], ["00" * 32]):
        files = replace(history.early, unopened=unopened).to_files()
        assert "outputs:" in Audit(files, history.trust, {}, allow_unopened=True).run().failure


def test_a_link_or_a_pipe_in_a_bundle_fails_it(audit, tmp_path):
    (tmp_path / "whole" / "outputs" / "more").symlink_to(tmp_path / "early")
    assert "check 9, outputs: more was added" in audit("whole").stdout
    (tmp_path / "early" / "log.jsonl").unlink()
    os.mkfifo(tmp_path / "early" / "log.jsonl")
    assert "check 1, layout: log.jsonl is not a regular file" in audit("early").stdout


def test_a_checkpoint_too_long_to_read_back_is_not_remembered(history):
    padded = replace(history.early, checkpoint=f"{history.early.checkpoint}— x {'A' * 2**17}\n")
    audit = Audit(padded.to_files(), history.trust, {})
    assert "layout: the checkpoint has more than" in audit.run().failure
    assert audit.to_remember is None


def test_the_verdict_covers_every_task_in_each_form(audit, tmp_path):
    verdict = json.loads(audit("whole", "--json", "--html", tmp_path / "page.html").stdout)
    assert (verdict["ok"], verdict["root"], verdict["checkpoint"]["size"]) == (True, "simulated", 5)
    assert [task["state"] for task in verdict["tasks"]] == ["done", "done", "open"]
    assert 8 < verdict["epsilon"] <= 12
    assert verdict["delta"] == pytest.approx(3e-8)
    for text in (audit("whole").stdout, (tmp_path / "page.html").read_text()):
        assert "as of checkpoint 5" in text
        assert "root is simulated" in text
        assert all(task["key"][:16] in text for task in verdict["tasks"])


def test_a_failed_page_makes_no_claim_and_keeps_names_as_text(audit, tmp_path):
    (tmp_path / "whole" / "<img src=x>\x1b").touch()
    result = audit("whole", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert result.status == 1
    assert "\x1b" not in result.stdout
    assert "&lt;img" in page
    assert "<img" not in page
    assert "joined every task" not in page


def test_a_page_in_the_way_is_refused_before_the_memory_moves(audit, tmp_path):
    (page := tmp_path / "page.html").write_text("mine")
    assert audit("whole", "--html", page, "--remember", tmp_path / "memory").status == 2
    assert page.read_text() == "mine" and not (tmp_path / "memory").exists()


def test_an_auditor_remembers_the_last_checkpoint(history, audit, tmp_path):
    memory = tmp_path / "memory"
    for name, status in (("early", 0), ("whole", 0), ("early", 1), ("forked", 1), ("whole", 0)):
        assert audit(name, "--remember", memory, trust=history.unwitnessed_trust).status == status
    assert memory.read_text() == history.whole.checkpoint
    memory.write_bytes(b"\xef\xbb\xbf" + memory.read_bytes().replace(b"\n", b"\r\n"))
    assert [audit(name, "--seen", memory).status for name in ("whole", "early")] == [0, 1]
    memory.write_text("nonsense")
    assert audit("whole", "--remember", memory).status == 2
    assert audit("whole", "--remember", tmp_path / "whole" / "memory").status == 2
