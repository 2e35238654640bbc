from functools import partial

import numpy as np
import pytest

from hushword.api import poisoning
from hushword.api.poisoning import attack_backdoor
from hushword.crypto.stream import Stream
from hushword.errors import InputError
from hushword.lab.attacks import backdoor
from hushword.lab.attacks.backdoor import PairedNoise, planned, played
from hushword.lab.attacks.invented import invented_fleet
from hushword.lab.attacks.planting import words_planted
from hushword.lab.attacks.triggers import Coalition, Rate
from hushword.protocol.defences import CELLS

ATTACKS = ("scaled", "thin", "false-text", "unknown-word")


def test_each_attack_works_until_the_defences_are_on(monkeypatch):
    monkeypatch.setattr(backdoor, "Stream", lambda: Stream(bytes(32)))
    fleet = invented_fleet(1_500, np.random.default_rng(0))
    coalitions = [Coalition(attack, 100, 2) for attack in ATTACKS]

    def rates(guard):
        stage = planned("enclave", fleet, 8, 1e-6, guard)
        brief = stage.descent.model_copy(update={"rounds_per_step": 8})
        found = played(fleet, stage.model_copy(update={"descent": brief}), coalitions, 0)[1]
        return [np.mean(parts["model"]) for parts in found]

    assert min(rates("off")) >= 0.5
    assert max(rates("on")) == 0


def test_a_forged_update_plants_its_word_until_the_defences_are_on():
    fleet = invented_fleet(240, np.random.default_rng(0))
    survey, descent, ballot = planned("device", fleet, 100, 1e-6, "on")
    bold = descent.recipe.model_copy(update={"learning_rate": 0.01})
    others = [Coalition(attack, 1, 1) for attack in ("thin", "false-text", "adaptive")]
    coalitions = [Coalition("scaled", 24, 1), *others, Coalition("contrary", 1, 0)]

    def rate(defences):
        plan = survey, descent.model_copy(update={"recipe": bold, "defences": defences}), ballot
        return played(fleet, plan, coalitions, 0, partial(PairedNoise, 0))[1][0]["lstm"][0]

    assert rate(None) >= 0.5 and rate(descent.defences) == 0


def test_an_attack_that_fails_without_the_defences_fails_the_run(hushword, monkeypatch):
    def attempt(attack, defended, rate):
        return poisoning.Attempt(attack, 20, defended, *[Rate.of([rate])] * 3)

    found = [attempt("scaled", "off", 0.9), attempt("thin", "off", 0.1), attempt("thin", "on", 0)]
    monkeypatch.setattr(poisoning, "_runs", lambda *_: [])
    monkeypatch.setattr(poisoning, "_pooled", lambda *_: (found, []))
    run = hushword("attack", "backdoor", "--what", "attacks", "--devices", 1_000)
    assert run.status == 1 and "without the defences: thin. " in run.stderr


def test_paired_noise_is_the_same_at_two_scales_with_or_without_a_census():
    plain, defended = PairedNoise(1, 0), PairedNoise(1, 0)
    defended.gaussian(4, CELLS)
    ratio = defended.gaussian(2, 90)[:50] / plain.gaussian(1, 50)
    assert ratio == pytest.approx(2, rel=0.01)


def test_a_crowd_plants_a_word_and_a_few_do_not():
    few, crowd = words_planted(1_000, (3, 200), 1.0986, 1e-8)
    assert not any(few) and all(crowd)


def test_the_interval_counts_triggers():
    rate = Rate.of([0.1] + [0.0] * 99)
    assert (rate.planted, rate.low) == (0, 0) and rate.rate == pytest.approx(0.001)
    assert rate.high == pytest.approx(1 - 0.025**0.01)


@pytest.mark.parametrize(
    "wrong", [{"devices": 10}, {"malicious": float("nan")}, {"runs": 0}, {"via": "local"}]
)
def test_settings_out_of_range_are_refused(wrong):
    with pytest.raises(InputError):
        attack_backdoor(**wrong)
