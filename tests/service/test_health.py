import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from hushword.api.opening import open_regions
from hushword.api.operating import close_task
from hushword.attest.claims import Evidence
from hushword.attest.simulated import SimulatedRoot
from hushword.crypto.stream import Stream
from hushword.enclave.worker import Worker
from hushword.errors import Refused
from hushword.privacy import noise
from hushword.protocol.regions import plan_regions
from hushword.protocol.task import Anchors
from hushword.service.enclave import worker_server
from hushword.service.health import Watch
from hushword.service.messages import ADMIN, WEEK
from hushword.service.readings import Enclave, region_shares
from hushword.service.remote import RemoteWorker
from tests.attest.conftest import sample  # noqa: F401
from tests.keyboard.test_page import QUIET
from tests.served import enclave, path_of, until


def metrics(served):
    families = text_string_to_metric_families(served.get("/metrics").data.decode())
    return {
        (one.name.removeprefix("hushword_"), *one.labels.values()): one.value
        for family in families
        for one in family.samples
    }


def withhold(served, key):
    """Close a task while the sampler gives a tenth too little noise."""
    sound = noise.discrete_gaussian, noise.discrete_laplace
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(noise, "discrete_gaussian", lambda *given: sound[0](*given) * 9 // 10)
        patch.setattr(noise, "discrete_laplace", lambda *given: sound[1](*given) * 9 // 10)
        with pytest.raises(Refused, match="withheld"):
            close_task(served.server, key)


def count_regions(served, hushword, tmp_path):
    """Half of the devices were expected in GB, and a tenth are there."""
    opened = hushword("task", "open", "regions", "us=0.5", "GB=50%", "--epsilon", 8, *served.flags)
    people = tmp_path / "regions.csv"
    people.write_text(
        "user,region\n" + "".join(f"{n},{'US' if n > 3 else 'gb'}\n" for n in range(40))
    )
    trust, state = served.data / "trust.toml", tmp_path / "phones"
    hushword("fleet", people, "--server", served.url, "--trust", trust, "--state", state)
    key = opened.stdout.strip()
    assert close_task(served.server, key).uploads == 40
    return key


def test_a_faulty_sampler_pauses_every_task_until_the_operator_lifts_it(serve, database, hushword):
    served = serve(database=database)
    faulty, other = served.open(), served.open()
    round, _ = served.send_all(other, ["rizz"])
    (sealed_before,) = served.seal(round, ["rizz"], 1)
    assert hushword("task", "resume", faulty, *served.flags).status == 1
    withhold(served, faulty)
    assert list(served.host.store(faulty).read_all("output")) == []

    served.stop()
    served.start()
    assert (served.state(faulty), served.state(other)) == ("paused", "paused")
    assert not served.listed(other).collecting
    assert served.get(f"{path_of(round)}/announcement").status == 503
    assert served.send(round, sealed_before).status == 201
    with pytest.raises(Refused, match="paused"):
        served.open()
    with pytest.raises(Refused, match=f"task resume {faulty[:16]}"):
        close_task(served.server, other)
    assert served.post(f"{ADMIN}/tasks/{faulty}/resume").status == 401
    assert hushword("task", "resume", other, *served.flags).status == 1
    served.host.find(other)._advance()
    seen = metrics(served)
    assert seen["paused",] == seen["health_alerts", "noise"] == 1
    assert (seen["tasks", "paused"], seen["tasks", "failed"]) == (2, 0)
    assert seen["task_progress", other[:16]] == 0
    assert seen["refusals_total", "unavailable"] == seen["refusals_total", "unauthorised"] == 1

    again = hushword("task", "resume", faulty[:16], *served.flags).stdout.strip()
    assert (served.state(faulty), served.state(again)) == ("failed", "open")
    assert hushword("task", "resume", faulty, *served.flags).stdout == ""
    assert len(served.server.statuses()) == 3
    assert close_task(served.server, other).state == "done"
    served.stop()
    served.start()
    seen = metrics(served)
    assert seen["paused",] == seen["health_alerts", "noise"] == 0
    assert seen["noise_ratio", other[:16]] == pytest.approx(1, abs=0.05)
    assert seen["task_result", "new words", other[:16]] == 1


def test_a_weekly_task_waits_for_the_lifting(served):
    withhold(served, key := served.open(weekly=True))
    served.ahead = WEEK + 60
    with pytest.raises(Refused, match="paused"):
        served.host.recur()
    assert served.server.resume(key).recurs > served.now()
    served.host.recur()
    assert [one.state for one in served.server.statuses()] == ["failed", "open"]


def test_a_resumed_task_is_paid_for_anew_and_takes_no_old_upload(served):
    device, old = served.device(), served.round(key := served.open())
    upload = device.upload(old, ["rizz"], served.now(), Stream())
    withhold(served, key)
    again = served.server.resume(key)
    new = served.round(again.id, device.state.seen)
    assert (again.recurs, new.task.stages) == (None, old.task.stages)
    device.upload(new, ["rizz"], served.now(), Stream())
    assert [charge.key for charge in device.state.charges] == [key, again.id]
    assert served.send(old, upload).status == 410


def test_a_cancelled_task_is_not_begun_again(served):
    withhold(served, key := served.open())
    assert served.server.cancel(key, only_recurrence=False).state == "cancelled"
    with pytest.raises(Refused, match="paused"):
        served.open()
    assert served.server.resume(key).id == key
    assert served.state(served.open()) == "open"


def test_a_worker_of_another_image_is_named(served):
    def rogue(listener, root, clock):
        return worker_server(listener, SimulatedRoot(Stream(bytes(32)), "ab" * 32), clock)

    served.open()
    assert metrics(served)["health_alerts", "enclaves"] == 0
    with enclave(rogue, served.now) as url:
        served.stop()
        served.workers.append(RemoteWorker(url))
        served.start()
        seen = until(lambda: (now := metrics(served))["health_alerts", "enclaves"] and now)
    assert seen["health_alerts", "enclaves"] == 1
    assert seen["enclave_allowed", "", "ab" * 32, "worker 2", "simulated"] == 0


def test_enclaves_that_have_yet_to_answer_are_not_called_sound(served, monkeypatch):
    monkeypatch.setattr(Watch, "_ask_enclaves", lambda self, allowed: None)
    assert metrics(served)["health_alerts", "enclaves"] == 1


def test_every_member_of_a_team_is_checked(served):
    class Team(RemoteWorker):
        def __init__(self):
            self.hello = served.workers[0].hello

        def hellos(self):
            rogue = Worker(SimulatedRoot(Stream(bytes(32)), "ab" * 32), Stream())
            return [self.hello(), rogue.hello()]

    served.open()
    served.stop()
    served.workers[0] = Team()
    served.start()
    seen = until(lambda: (now := metrics(served))["health_alerts", "enclaves"] and now)
    assert seen["enclave_allowed", "", "ab" * 32, "worker 2", "simulated"] == 0


def test_real_firmware_under_the_floor_is_shown_and_not_allowed(sample):  # noqa: F811
    genuine = sample("snp", "turin")
    claims, evidence = genuine.verify(), Evidence.of("snp", *genuine.parts)

    def judged(floor, product="turin"):
        policy = {"snp": [{"product": product, "microcode": floor}]}
        anchors = Anchors(
            roots=[claims.root], measurements=[claims.measurement], log_keys=[], policy=policy
        )
        return Enclave.of("worker", evidence, [anchors], genuine.at)

    assert judged(71).fault is None
    assert "no floor for the firmware of AMD's turin" in judged(71, "milan").fault
    assert "too old" in judged(72).fault
    assert "'microcode': 71" in judged(72).firmware


def test_the_budget_is_that_of_a_device_which_joined_every_task(served):
    device = served.device()
    for key in (served.open(), served.open()):
        device.upload(served.round(key, device.state.seen), [], served.now(), Stream())
    seen, total = metrics(served), served.trust.total
    assert seen["epsilon_spent", "stated"] == pytest.approx(device.state.epsilon(total))
    assert seen["health_alerts", "budget"] == 0
    lower = served.trust.model_copy(update={"total": total.model_copy(update={"epsilon": 1})})
    (served.data / "trust.toml").write_bytes(lower.to_toml())
    assert metrics(served)["health_alerts", "budget"] == 1


def test_a_count_by_region_is_audited_and_set_against_the_expected(served, hushword, tmp_path):
    key = count_regions(served, hushword, tmp_path)
    seen = metrics(served)
    assert seen["region_share", "noised", "GB"] == pytest.approx(0.1, abs=0.12)
    assert seen["health_alerts", "regions"] == 2
    assert hushword("task", "fetch", key, "--out", tmp_path / "out", *served.flags).status == 0
    assert abs(json.loads((tmp_path / "out/regions.json").read_text())["counts"]["US"] - 36) <= 5
    assert hushword("task", "open", "regions", "US:1", *served.flags).status == 2


def test_a_region_leaves_only_with_a_consent_of_its_own(served, hushword, tmp_path):
    key = open_regions(served.server, {"BR": 1}, epsilon=15).id
    state = "--state", tmp_path / "phone"
    send = "device", "send", *state, "--server", served.url, "--trust", served.data / "trust.toml"
    for kinds, uploads in ((["words", "updates", "text"], 0), (["region"], 1)):
        hushword("device", "consent", *kinds, *state)
        assert hushword(*send, "--region", "br").status == 0
        assert served.server.status(key).uploads == uploads
    assert "your region" in hushword("device", "history", *state).stdout


def test_noise_alone_puts_no_region_off(random):
    stage = plan_regions({"US": 0.9, "NZ": 0.01}, 0.25, 1e-8)
    draws = noise.Noise(random).gaussian(stage.multiplier, 1_500).reshape(-1, 3) // noise.UNIT
    for row in draws + np.array([10, 900, 90]):
        counts = dict(zip(stage.shares, row.tolist(), strict=True))
        assert not any(one.off for one in region_shares(stage, counts))


def test_the_page_fits_a_desk_and_a_phone_and_shows_no_word(served, hushword, tmp_path):
    assert b"None has been opened" in served.get("/health").data
    count_regions(served, hushword, tmp_path)
    round, _ = served.send_all(words := served.open(), ["rizz"])
    served.send(round, b"short")
    close_task(served.server, words)
    faulty, _ = served.open(), served.open()
    withhold(served, faulty)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url := f"{served.url}/health")
        expect(page.locator("#verdict")).to_have_text("Paused")
        expect(page.get_by_role("alert").first).to_contain_text(f"task resume {faulty[:16]}")
        expect(page.locator("#tasks")).to_contain_text("New words: 1")
        expect(page.locator("#regions")).to_contain_text("GB (off)")
        expect(page.locator("#refusals td").first).to_be_visible()
        expect(page.locator("svg[role=img]")).to_have_count(2)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert "rizz" not in page.content()
        assert asked == [url]
        served.server.resume(faulty)
        page.reload()
        expect(page.locator("#verdict")).to_have_text("Alert")
