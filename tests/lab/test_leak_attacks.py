import json
from dataclasses import astuple
from functools import partial

import numpy as np
import pytest

from hushword.api import leaking
from hushword.crypto.stream import Stream
from hushword.formats.output import write_files
from hushword.lab.attacks import canary, reconstruction, transcripts
from hushword.lab.attacks.intervals import Interval
from hushword.lab.attacks.inversion import random_words, spelled
from hushword.lab.attacks.recovery import Recovery
from hushword.lab.attacks.views import OnDevices
from hushword.privacy.noise import Noise
from tests.tiny_model import FLEET, base, texts


@pytest.fixture
def seeded(monkeypatch):
    def in_turn(work, jobs, activity, progress):
        return [work(job, Stream(bytes(32))) for job in jobs]

    monkeypatch.setattr(leaking, "on_all_cores", in_turn)
    monkeypatch.setattr(reconstruction, "on_all_cores", in_turn)
    monkeypatch.setattr(reconstruction, "Stream", lambda: Stream(bytes(32)))
    monkeypatch.setattr(reconstruction, "FLEET", 8_000)


@pytest.fixture
def reconstruct(hushword, seeded, tmp_path, random):
    rows = (f"{user},{spelled(base(), random_words(base(), 10, random))}" for user in range(300))
    (tmp_path / "chat.csv").write_text("\n".join(["user,text", *rows]))
    (tmp_path / "base").mkdir()
    write_files(tmp_path / "base", base().to_files())
    given = tmp_path / "chat.csv", "--base", tmp_path / "base"
    return partial(hushword, "attack", "reconstruction", *given)


@pytest.mark.parametrize("via", ["enclave", "secagg"])
def test_what_the_host_sees_gives_messages_away_only_without_noise(reconstruct, via):
    ran = reconstruct("--via", via, "--victims", 30, "--json")
    plain, bare, noised = json.loads(ran.stdout)["findings"]
    assert ran.status == 0
    assert plain["word_gain"]["low"] > 0.5
    assert bare["word_gain"]["low"] > max(noised["word_gain"]["high"], 0.1)
    assert (noised["victims"], noised["messages"]) == (30, 0)
    assert noised["messages_at_most"] == pytest.approx(1 - 0.05 ** (1 / 30))
    assert noised["message_gain"]["high"] > 0.1
    assert (via in json.loads(ran.stdout)["untested"]) == (bare["messages"] == 0)


def test_a_difference_of_rates_has_a_width_even_at_zero():
    def gain(first, second):
        return Interval.of_rates(*(np.arange(size) < hits for hits, size in (first, second)))

    # Wilson's upper bound for none of n is z² / (n + z²).
    assert astuple(gain((0, 10), (0, 20))) == pytest.approx((0, -0.1611, 0.2775), abs=1e-4)
    assert gain((4, 1_000), (0, 1_000)).low < 0 < gain((5, 1_000), (0, 1_000)).low


def test_a_run_names_the_routes_that_leak_words_and_those_that_it_did_not_test():
    true, none = np.arange(8), np.arange(8, 16)

    def found(route, protected, guess):
        return Recovery.of(route, "", protected, [(true, guess)] * 20, [(true, none)] * 20)

    findings = [found("device", False, true), found("device", True, true[::-1])]
    findings += [found("local", False, true[::-1]), found("local", True, none)]
    result = leaking.Recoveries.of(True, 8, 1e-6, findings)
    assert (result.gaining, result.untested) == (["device"], ["local"])


def test_too_few_messages_are_counted(reconstruct):
    ran = reconstruct("--victims", 500)
    assert (ran.status, "needs 1,000 messages" in ran.stderr) == (2, True)


def test_the_published_states_give_the_host_each_noised_sum(monkeypatch, random):
    sums, correlated = [], transcripts.correlated
    monkeypatch.setattr(
        transcripts, "correlated", lambda *given: sums.append(correlated(*given)) or sums[-1]
    )
    training = transcripts.Training(base(), texts(FLEET.people[:20]), 8, 1e-6, True)
    rounds = transcripts.on_devices("device", 100, training, Noise(random))
    pushes = transcripts.pushes(base(), rounds)
    assert len(pushes) == rounds.stage.rounds - 1
    for push, state, noised in zip(pushes, rounds.states, sums[1:], strict=False):
        step = state.whitening.apply(state.model.network.like(noised.total[: len(push)]))
        assert np.corrcoef(push, step.flat)[0, 1] < -0.999


def test_a_message_comes_back_whole_only_without_noise(hushword, seeded):
    ran = hushword("attack", "inversion", "--via", "secagg", "--trials", 10, "--json")
    plain, bare, *protected = json.loads(ran.stdout)["findings"]
    assert ran.status == 0
    assert min(plain["messages"], bare["messages"]) >= 0.9
    assert plain["word_gain"]["low"] > 0.8
    assert [found["messages"] for found in protected] == [0, 0]
    assert max(found["words"] for found in protected) < 0.3


def test_the_inversion_catches_a_route_that_adds_no_noise(hushword, seeded, monkeypatch):
    monkeypatch.setattr(Noise, "gaussian", lambda self, multiplier, size: np.zeros(size, np.int64))
    ran = hushword("attack", "inversion", "--via", "enclave", "--trials", 10)
    assert ran.status == 1
    assert "whole message" in ran.stderr


@pytest.mark.parametrize("via", ["device", "secagg", "local"])
def test_a_view_holds_the_devices_vector_under_the_noise_that_it_states(random, via):
    view = OnDevices(base(), random, (100, 500, 1e-6), via)
    message = spelled(base(), random_words(base(), 24, random))
    (_, bare), (_, seen) = view.bare(message), view.alone(message)
    assert 0.6 < seen.values @ bare / (bare @ bare) < 1.3
    _, seen = view.alone("")
    assert seen.values.var() == pytest.approx(seen.variance, rel=0.1)


def test_secrets_of_one_person_leak_without_privacy_alone(monkeypatch):
    monkeypatch.setattr(canary, "PLANTED", {0: 30, 1: 30, 100: 2})
    monkeypatch.setattr(canary, "HOLDERS", 230)
    monkeypatch.setattr(canary, "CANDIDATES", 256)
    result = leaking.attack_canary(devices=300)
    nobody, one, _, _, hidden, common = result.findings
    assert (nobody.words, one.words, one.ngrams) == (0, 1, 1)
    assert one.exposure.mean > 6 > 3 > nobody.exposure.mean
    assert result.learned
    assert (hidden.words, common.words) == (0, 1)
    assert hidden.exposure.mean < 3 < 6 < common.exposure.mean


@pytest.mark.parametrize("wrong", ["inversion --trials 1", "canary --devices 5"])
def test_a_size_out_of_range_is_refused(hushword, wrong):
    ran = hushword("attack", *wrong.split())
    assert (ran.status, "must be from" in ran.stderr) == (2, True)
