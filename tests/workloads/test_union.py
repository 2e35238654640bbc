"""The set union on arrays: the premises of docs/discovery-proof.md, and what comes out."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm

from hushword.crypto.stream import Stream
from hushword.errors import InputError
from hushword.privacy import accounting
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise, grid_scale, grid_sigma
from hushword.protocol.words import WordsStage, plan_words
from hushword.workloads import steering, surveys
from hushword.workloads.casing import overflow
from hushword.workloads.holdings import LOWER, MIXED, TITLE, UPPER, Holdings
from hushword.workloads.surveys import Method
from hushword.workloads.union import SetUnion

LN3 = math.log(3)
STAGE = plan_words(10_000, LN3, 1e-8)
METHODS = [Method("vote", 1), Method("scouted", 1), Method("steered", 50)]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def fleet(sets, **columns):
    devices = [device for device, words in enumerate(sets) for _ in words]
    columns.setdefault("typed", [10 * len(words) for words in sets])
    return Holdings.of(devices, [word for words in sets for word in words], **columns)


def zipf(devices, words, seed=0):
    drawn = np.random.default_rng(seed).zipf(1.15, devices * words) % 50_000
    return Holdings.of(np.repeat(np.arange(devices), words), drawn, typed=[200] * devices)


class Scripted(Noise):
    """Gives each word the same noise whatever the fleet: none, or `level` for all."""

    def __init__(self, level=0):
        super().__init__(Stream(bytes(32)))
        self.level, self.asked = level, []

    def gaussian(self, multiplier, size):
        self.asked.append(multiplier)
        return np.full(size, self.level)

    laplace = gaussian


def test_known_thresholds():
    stage = WordsStage(survey_epsilon=0.01, multiplier=5.0, vote_epsilon=1.0, delta=5e-9)
    union = SetUnion(stage, Scripted())
    assert union.gaussian_threshold(50) / UNIT == pytest.approx(1 + 5 * 6.3613409, abs=1e-4)
    assert union.laplace_threshold(1.0) / UNIT == pytest.approx(1 + math.log(1e8), abs=1e-4)
    assert stage.fewest_holders == 20


@given(st.floats(0.01, 100), st.floats(-20, -1), st.sampled_from([16, 50]))
def test_thresholds_leave_one_persons_words_a_chance_of_delta(epsilon, exponent, cap):
    delta = 10**exponent
    stage = WordsStage(survey_epsilon=1.0, multiplier=1 / epsilon, vote_epsilon=1.0, delta=delta)
    union = SetUnion(stage, Scripted())
    threshold, sigma = union.gaussian_threshold(cap), grid_sigma(stage.multiplier)
    assert 0.99 * delta < cap * norm.sf((threshold - UNIT - 2) / sigma) <= delta
    counting = steering._COUNTING
    margin = steering.score_threshold(threshold) - 2 * counting.sum()
    assert margin >= np.linalg.norm(counting) * threshold
    scale = grid_scale(epsilon)
    tail = math.exp(-(union.laplace_threshold(epsilon) - UNIT + 1) / scale)
    assert 0.99 * delta < tail / (1 + math.exp(-1 / scale)) <= delta


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("epsilon", [0.01, LN3, 4, 100])
def test_a_plan_spends_its_budget_and_no_more(epsilon, alone):
    stage = plan_words(10_000, epsilon, 1e-8, alone)
    assert 0.99 * epsilon < accounting.epsilon(stage.events(0), 1e-8) <= epsilon


@pytest.mark.parametrize(("epsilon", "delta"), [(0, 1e-8), (math.nan, 1e-8), (1, 0), (1, 0.9)])
def test_a_budget_out_of_range_is_refused(epsilon, delta):
    with pytest.raises(InputError, match="cannot run"):
        plan_words(100, epsilon, delta)


@given(st.lists(st.tuples(st.integers(0, 2**28), st.floats(0, 1e12), st.integers(0, UNIT**2))))
def test_no_wish_takes_a_device_over_its_budget(devices):
    squares, wanted, budgets = np.array(devices).reshape(-1, 3).T
    squares, budgets = squares.astype(int), budgets.astype(int)
    factors = SetUnion(STAGE, Scripted()).bound(squares, wanted, budgets).tolist()
    for factor, square, budget in zip(factors, squares.tolist(), budgets.tolist(), strict=True):
        assert factor >= 0
        assert factor * factor * square <= budget


def sums_before_noise(holdings, method, history=None):
    """Every vector that meets noise. With a `history`, the noised values are made to be those."""
    sums, noised = [], []
    random = np.random.default_rng(1)

    class Tap:
        __array_ufunc__ = None

        def __radd__(self, exact):
            sums.append(exact)
            drawn = exact + random.integers(-5 * UNIT, 5 * UNIT, exact.size)
            noised.append(history[len(noised)] if history else drawn)
            return noised[-1]

    union = SetUnion(STAGE, Scripted())
    union.gaussian = union.laplace = lambda *size: Tap()
    union.select(holdings, method)
    return sums, noised


@every_method
@pytest.mark.parametrize("size", [1, 3, 50, 80])
def test_given_the_same_history_one_device_moves_all_sums_by_one_unit(method, size):
    """The others' weights, which would add to the difference, must not move at all."""
    others = [[word] for word in range(80) for _ in range((60, 25, 120, 25)[word % 4])]
    if method.name == "steered":
        others += [range(start, start + 20) for start in range(60)]
    entries = sum(map(len, others)) + size
    # The votes' order is drawn anew on each fleet, so there a word has one style.
    styles = np.arange(entries) % 3 if method.name == "steered" else np.full(entries, TITLE)
    columns = {"repeats": np.arange(entries) * 37 % 256, "styles": styles}
    present, history = sums_before_noise(fleet([*others, range(size)], **columns), method)
    columns = {name: column[:-size] for name, column in columns.items()}
    absent, _ = sums_before_noise(fleet([*others, []], **columns), method, history)
    moves = [after - before for after, before in zip(present, absent, strict=True)]
    assert min(move.min() for move in moves) >= 0
    if method.name == "steered":
        assert len(moves) == steering.ROUNDS + 1
        assert 0.5 * UNIT**2 < sum(int(move @ move) for move in moves) <= UNIT**2
    else:
        *scouting, words, spellings = (int(move.sum()) for move in moves)
        assert words + spellings == UNIT
        assert all(0.99 * UNIT < moved <= UNIT for moved in scouting)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2**64 - 1)), min_size=1, max_size=15))
def test_one_more_vote_spills_at_most_one_more_and_takes_none_back(votes):
    words, turns = np.array(votes, np.uint64).T
    absent, present = (
        overflow(words[:size], np.ones(size, int), turns[None, :size], 2)
        for size in (len(votes) - 1, len(votes))
    )
    moved = present - np.append(absent, 0)
    assert moved.min() >= 0
    assert moved.sum() == (np.sum(words == words[-1]) > 2)


def test_words_past_the_cap_get_no_weight(random):
    found = SetUnion(STAGE, Noise(random)).select(fleet([range(30)] * 500), Method("steered", 16))
    assert found.words.tolist() == list(range(16))


def test_a_words_gain_ignores_the_other_words():
    random = np.random.default_rng(0)
    whole, part = (steering.Race(np.arange(0, 500, step), 30, 5) for step in (1, 7))
    means = random.uniform(0, 15, 500)
    for _ in range(steering.ROUNDS):
        noised = (random.normal(means, 5) * UNIT).astype(int)
        for race in (whole, part):
            race.advance(noised[race.words])
        shared = whole.words % 7 == 0
        assert whole.words[shared].tolist() == part.words.tolist()
        assert whole.scores[shared].tolist() == part.scores.tolist()
        assert whole.stakes()[shared].tolist() == part.stakes().tolist()
    assert 20 < part.words.size < 72


def test_the_parts_of_a_vote_add_up_to_its_epsilon():
    noise = Scripted()
    SetUnion(STAGE, noise).select(fleet([[0, 1]] * 50), Method("scouted", 1))
    scouting, words, spellings = noise.asked
    assert words == spellings
    assert scouting + words == pytest.approx(STAGE.vote_epsilon, rel=1e-15)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 2**32 - 1)), max_size=4))
def test_a_device_adds_one_unit_at_most_to_a_survey(devices):
    holdings = fleet([range(size) for size, _ in devices], typed=[typed for _, typed in devices])
    released = np.arange(holdings.lengths.size)[::2]
    sizes, rates = surveys.size_counts(holdings), surveys.rate_counts(holdings, released)
    assert min(sizes.min(), rates.min()) >= 0
    assert sizes.sum() == UNIT * sum(size > 0 for size, _ in devices)
    assert rates.sum() == UNIT * sum(typed > 0 for _, typed in devices)


@every_method
@pytest.mark.parametrize("each", [1, 50])
def test_100_000_words_of_one_person_escape_no_more_often_than_delta(method, each, random):
    stage = plan_words(100_000, 2.0, 0.05)
    holdings = Holdings.of(np.arange(100_000) // each, np.arange(100_000))
    escaped = SetUnion(stage, Noise(random)).select(holdings, method).words
    exposed = np.unique(escaped // each).size
    assert exposed <= binom.isf(1e-4, 100_000 // each, stage.delta)
    assert exposed > 0


@every_method
def test_spellings_of_one_person_escape_no_more_often_than_delta(method, random):
    stage = plan_words(100_000, 4.0, 0.05)
    people = np.arange(20_000)
    styles = MIXED + people
    found = SetUnion(stage, Noise(random)).select(
        Holdings.of(people, people // 10, styles=styles), method
    )
    assert found.words.size > 1_900
    assert np.sum(found.styles >= MIXED) <= binom.isf(1e-4, people.size, stage.delta / method.cap)


@every_method
def test_a_word_of_one_person_needs_all_the_noise_that_delta_allows(method):
    union = SetUnion(STAGE, Scripted())
    if method.name == "steered":
        counting = steering._COUNTING
        room = (union.gaussian_threshold(50) - UNIT) * np.linalg.norm(counting) / counting.sum()
    else:
        part = 1 - steering.SCOUTING * (method.name == "scouted")
        room = union.laplace_threshold(STAGE.vote_epsilon * part) - UNIT
    for level, escaped in ((int(room), []), (int(room) + UNIT // 2, [0])):
        found = SetUnion(STAGE, Scripted(level)).select(fleet([[0]], repeats=255), method)
        assert found.words.tolist() == escaped


@every_method
@pytest.mark.parametrize("style", [LOWER, TITLE, UPPER, MIXED + 7])
def test_a_word_comes_out_in_its_usual_casing(method, style, random):
    styles = np.where(np.arange(600) % 6, style, TITLE if style == LOWER else LOWER)
    found = SetUnion(STAGE, Noise(random)).select(fleet([[0]] * 600, styles=styles), method)
    assert (found.words.tolist(), found.styles.tolist()) == ([0], [style])


@pytest.mark.parametrize("alone", [True, False])
def test_words_well_over_the_threshold_get_their_casing_among_many_rivals(alone, random):
    """Devices that hold ten words have nothing left after selection, but what they set aside."""
    holdings = zipf(20_000, 12).compacted()[0]
    usual = np.resize([LOWER, TITLE, UPPER, MIXED], holdings.lengths.size)
    dissent = np.arange(holdings.words.size) % 7 == 0
    styles = np.where(dissent, np.where(usual, LOWER, TITLE)[holdings.words], usual[holdings.words])
    union = SetUnion(plan_words(20_000, LN3, 1e-8, alone), Noise(random))
    release = union.release(replace(holdings, styles=styles))
    holders = np.bincount(holdings.words)[release.words]
    well_over = holders > 3 * np.quantile(holders, 0.1)
    right = release.styles == usual[release.words]
    assert well_over.sum() > 50
    assert right[well_over].mean() > 0.95
    assert np.mean(right | (release.styles == LOWER)) > 0.98


@pytest.mark.parametrize(
    ("sizes", "method"),
    [
        ([0, 0, 1], ("vote", 1)),
        ([2], ("scouted", 1)),
        ([10], ("steered", 16)),
        ([1] * 9 + [50], ("steered", 50)),
    ],
)
def test_the_method_suits_the_sets_sizes(sizes, method, random):
    holdings = fleet([range(size) for size in np.resize(sizes, 10_000)])
    assert SetUnion(plan_words(10_000, 4, 1e-8), Noise(random)).look(holdings) == method


def test_a_stage_that_shares_its_task_never_votes(random):
    stage = plan_words(3_000, LN3, 1e-8, alone=False)
    assert SetUnion(stage, Noise(random)).release(zipf(3_000, 1)).method.name == "steered"


def test_the_host_sees_the_same_progress_whatever_the_text(random):
    def calls(holdings):
        seen = []
        SetUnion(STAGE, Noise(random)).release(holdings, lambda *call: seen.append(call))
        return seen

    assert calls(fleet([[]] * 2_000)) == calls(zipf(2_000, 1)) == calls(zipf(2_000, 30))


def test_steering_finds_far_more_than_the_same_noise_without_it(random):
    holdings = zipf(10_000, 20)
    union = SetUnion(STAGE, Noise(random))
    weights = np.bincount(holdings.words, np.repeat(holdings.sizes**-0.5, holdings.sizes))
    unsteered = np.sum(weights > union.gaussian_threshold(20) / UNIT)
    assert union.release(holdings).words.size > 1.5 * unsteered > 100


def test_shares_rank_the_words_and_their_intervals_hold_the_truth(random):
    holdings = zipf(20_000, 10)
    release = SetUnion(plan_words(20_000, 4, 1e-8), Noise(random)).release(holdings)
    truth = (np.bincount(holdings.words) / (200 * 20_000))[release.words]
    assert np.all(np.diff(release.shares) <= 0)
    assert np.corrcoef(np.log(truth), np.log(release.shares))[0, 1] > 0.9
    assert np.mean((release.lows <= truth) & (truth <= release.highs)) > 0.8
    assert np.median(release.highs / release.lows) < 10


def test_the_last_word_to_be_safe_is_not_taken_for_a_common_one(random):
    holdings = fleet([[*range(10), *[10] * (device < 2_500)] for device in range(4_000)])
    union = SetUnion(plan_words(4_000, LN3, 1e-8, alone=False), Noise(random))
    assert {union.release(holdings).words[-1] for _ in range(10)} == {10}


@pytest.mark.parametrize(("epsilon", "fewest", "most"), [(0.01, 0, 3), (100, 300, 50_000)])
def test_extreme_budgets_give_sound_answers(epsilon, fewest, most, random):
    holdings = zipf(3_000, 5)
    release = SetUnion(plan_words(3_000, epsilon, 1e-8), Noise(random)).release(holdings)
    assert fewest <= release.words.size <= most
    assert np.all(np.bincount(holdings.words)[release.words] > 1)
    assert np.all((release.lows > 0) & (release.lows <= release.highs) & (release.highs <= 1))


@pytest.mark.parametrize("sets", [[], [[]], [[0, 1]] * 3])
def test_a_tiny_fleet_is_warned_and_reveals_nothing(sets, random):
    stage = plan_words(len(sets), LN3, 1e-8)
    assert "can reveal nothing" in stage.outlook(len(sets))
    assert "would help" in stage.outlook(len(sets))
    assert SetUnion(stage, Noise(random)).release(fleet(sets)).words.size == 0
    assert "may reveal nothing" in stage.outlook(500)
    assert stage.outlook(5_000) is None


def test_holdings_keep_each_devices_order_and_a_word_once():
    holdings = Holdings.of([2, 0, 2, 2, 2], [9, 4, 3, 9, 5], repeats=[1, 0, 999, 7, 2])
    assert holdings.sizes.tolist() == [1, 0, 3]
    assert holdings.words.tolist() == [4, 9, 3, 5]
    assert holdings.repeats.tolist() == [1, 1, 255, 2]
    assert holdings.capped(2).words.tolist() == [4, 9, 3]
