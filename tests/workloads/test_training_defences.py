from dataclasses import replace

import numpy as np
import pytest

from hushword.crypto.stream import Stream
from hushword.errors import Refused
from hushword.lm.lexicon import START
from hushword.privacy.events import Gaussian
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.defences import TABLES, Defences
from hushword.protocol.probe import check_probes, probe_file
from hushword.workloads.training import TrainingAggregate
from hushword.workloads.training_counts import release_ngrams
from hushword.workloads.training_defences import screened, take_census, without_bursts
from hushword.workloads.training_limits import Direction, confine, row_norms
from tests import tiny_model
from tests.tiny_model import ENGLISH, FLEET, Noiseless, base, stage

PHRASE = "cinema bicycle lamp"


def unknown():
    return base().lexicon.unknown


def strangers(count, seed=0):
    """Texts of random ids, among them placeholders, repeats, and some with nothing."""
    random, texts = np.random.default_rng(seed), []
    for size in random.integers(0, 60, count):
        ids = random.integers(1, random.choice([unknown() + 3, len(base().lexicon)]), size)
        texts.append(np.insert(ids, np.arange(0, size, 7), START).astype(np.int32))
    return texts


def test_a_burst_is_cut_and_the_rest_stays():
    ordinary = ["call me when you get home", "love you so much"]
    flood = base().encode([*ordinary, *[PHRASE] * 9, f"love {PHRASE} soup"])
    (kept,) = without_bursts([flood], base())
    assert kept.tolist() == base().encode([*ordinary, "love cinema", "soup"]).tolist()


def test_a_burst_after_a_word_outside_the_lexicon_is_cut():
    flood = base().encode([f"{word} zzqx bicycle" for word in ("my", "love", "see", "call") * 2])
    (kept,) = without_bursts([flood], base())
    assert base().lexicon.ids["bicycle"] not in kept and np.count_nonzero(kept == unknown()) == 8


def test_a_word_that_the_device_uses_widely_may_repeat_after_another():
    ids = base().lexicon.ids
    elsewhere = [[START, word, ids["bicycle"]] for word in range(30, 36)]
    text = np.int32([[START, word, ids["lamp"], ids["bicycle"]] for word in range(40, 46)]).ravel()
    alone, among = without_bursts([text, np.append(text, elsewhere)], base())
    assert ids["bicycle"] not in alone and np.count_nonzero(among == ids["bicycle"]) == 12


def test_a_long_history_allows_more_repeats():
    repeats = base().encode([PHRASE] * 6)
    short, long = without_bursts([repeats, np.concatenate([repeats, *strangers(20)])], base())
    assert not len(short) and long[: len(repeats)].tolist() == repeats.tolist()


def test_one_history_does_not_vouch_for_many_repeated_phrases():
    many = [np.array([START, word, word + 1], np.int32) for word in range(30, 110, 2)] * 12
    history = np.concatenate(strangers(20))
    (kept,) = without_bursts([np.concatenate([*many, history])], base())
    assert np.count_nonzero((kept[:-1] == 30) & (kept[1:] == 31)) == 0


def test_words_outside_the_lexicon_are_no_burst_and_no_cluster():
    random = np.random.default_rng(0)
    words = ("xa", "zu", "qo", "the", "is", "a", "my", "you", "to", "so")
    foreign = [base().encode([" xo ".join(random.choice(words, 20))]) for _ in range(40)]
    texts, plan = [*foreign, *strangers(400)], Defences(density_multiplier=4)
    assert sum(map(len, without_bursts(foreign, base()))) > 0.99 * sum(map(len, foreign))
    assert all(map(len, screened(texts, base(), plan, None, Noiseless())[0][:40]))


def test_a_tight_cluster_loses_its_weight_and_a_trend_does_not():
    crowd = [text for text in strangers(2_000) if text.max(initial=0) > unknown() + 3]
    trend = [np.append(text, base().encode([PHRASE])) for text in crowd if len(text) > 30][:60]
    cluster = [base().encode(["soup lamp cinema"])] * 30
    plan, noise = Defences(density_multiplier=4), Noise(Stream(bytes(32)))
    kept = screened([*cluster, *trend, *crowd], base(), plan, None, noise)[0]
    assert not any(map(len, kept[:30])) and all(map(len, kept[30:90]))


def test_a_large_cluster_does_not_hide_a_small_one():
    large, small = ([base().encode([text])] for text in (PHRASE, "soup lamp cinema"))
    crowd = [text for text in strangers(6_000) if text.max(initial=0) > unknown() + 3]
    plan, noise = Defences(density_multiplier=4), Noise(Stream(bytes(32)))
    kept = screened([*large * 200, *small * 30, *crowd], base(), plan, None, noise)[0]
    assert not any(map(len, kept[:230]))


def test_a_fleet_that_all_writes_alike_is_no_cluster():
    texts = tiny_model.texts(FLEET.people)
    noise = Noise(Stream(bytes(32)))
    for multiplier in (1, 2, 4, 4, 4, 8, 30):
        kept = screened(texts, base(), Defences(density_multiplier=multiplier), None, noise)[0]
        assert np.mean([len(text) > 0 for text in kept]) > 0.95


def test_one_device_moves_the_histogram_by_one_clip_norm_at_most():
    texts = strangers(40)
    whole = take_census(texts, unknown(), 1, Noiseless()).histogram
    moves = set()
    for place, text in enumerate(texts):
        others = [*texts[:place], text[:0], *texts[place + 1 :]]
        moved = whole - take_census(others, unknown(), 1, Noiseless()).histogram
        moves.add(float(moved @ moved) / TABLES)
    assert moves - {0} == {1}


def test_the_histogram_has_the_declared_noise_in_every_cell():
    census = take_census([], unknown(), 5, Noise(Stream(bytes(32))))
    assert census.histogram.std() / TABLES**0.5 == pytest.approx(5, rel=0.02)


def test_given_the_census_no_device_changes_what_another_keeps():
    texts = [*strangers(1_500), *[base().encode([PHRASE])] * 200]
    plan, noise = Defences(bursts=True, density_multiplier=2), Noise(Stream(bytes(32)))
    together, census = screened(texts, base(), plan, None, noise)
    assert not len(together[-1]) and any(
        0 < len(a) < len(b) for a, b in zip(together, texts, strict=True)
    )
    for place in (*range(0, 1_500, 150), 1_699):
        alone = [text if other == place else text[:0] for other, text in enumerate(texts)]
        kept = screened(alone, base(), plan, census, noise)[0][place]
        assert kept.tolist() == together[place].tolist()


@pytest.mark.parametrize("ids", [[], [START], [START, 1], [START, 1, START], [START, 40] * 9])
def test_no_text_makes_the_defences_fail(ids):
    texts = [np.array(ids, np.int32)] * 2
    hostile = replace(base(), unigram=np.full_like(base().unigram, 3e38))
    with np.errstate(all="raise"):
        assert len(screened(texts, hostile, stage().defences, None, Noiseless())[0]) == 2


def test_the_census_is_charged_and_probed():
    defences = stage().defences
    assert defences.bursts and defences.opposition
    assert Gaussian(multipliers=(defences.density_multiplier,)) in stage().events(0)
    noise, aggregate = Noise(Stream()), TrainingAggregate(stage(), ENGLISH, tiny_model.inputs())
    aggregate.step(0, [], b"", noise, silent)
    check_probes(0, stage().probed(0), list(noise.probes), probe_file(noise))
    noise.probes["gaussian", defences.density_multiplier] //= 2
    with pytest.raises(Refused, match="not of the size"):
        check_probes(0, stage().probed(0), list(noise.probes), probe_file(noise))


@pytest.mark.parametrize("size", [400, 160_000])
def test_only_an_update_against_the_trend_is_left_out_at_any_size(size):
    trend, chance = np.random.default_rng(0).standard_normal((2, size), np.float32)
    against = chance - 10 / size**0.5 * trend
    assert not Direction(0 * trend, 5).opposed_by(against)
    updates = trend, chance, against, np.nan * chance
    assert [Direction(trend, 5).opposed_by(one) for one in updates] == [False, False, True, False]


def test_what_a_heavy_row_loses_goes_to_no_other():
    update = base().network.like()
    update.words[20, 0], update.words[21, 0] = 99, 10
    confine(update, 1.0, 0.25)
    assert row_norms(update)[20:22] == pytest.approx([0.25, 10 / np.hypot(99, 10)])


def test_a_device_with_one_pair_has_only_its_part_of_a_vote():
    alone = [base().encode(["bicycle lamp"])] * 30

    def released(concentration):
        return len(release_ngrams(base(), alone, 3, Noiseless(), concentration)[0].keys)

    assert (released(None), released(0.25)) == (2, 0)
