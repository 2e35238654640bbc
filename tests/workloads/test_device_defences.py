from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from hushword.crypto.stream import Stream
from hushword.lm.network import Network
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise
from hushword.protocol.defences import CELLS
from hushword.protocol.device_plans import plan_on_devices
from hushword.protocol.device_training import TALLIES
from hushword.workloads.device_defences import screened_sum
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Shared
from hushword.workloads.device_routes import shortened
from hushword.workloads.training_limits import row_norms
from tests.tiny_model import FLEET, Noiseless, base, texts


@cache
def stage():
    return plan_on_devices("device", 4_000, 8, 1e-6, base().to_files())[1]


def job(round=None):
    return Descent(stage(), base(), Shared(base(), round=stage().gap if round is None else round))


def forged(seed):
    return np.random.default_rng(seed).standard_normal(stage().length)


def summed(vectors, saved, round=None, noise=None):
    sent = [shortened(np.trunc(UNIT * vector)) for vector in vectors]
    return screened_sum(job(round), sent, saved, noise or Noiseless()).total


class Recording(Noise):
    """Adds nothing, so that the stream which would be noised can be rebuilt."""

    def __init__(self):
        super().__init__(Stream(bytes(32)))
        self.calls = []

    def gaussian(self, multiplier, size):
        self.calls.append((multiplier, size))
        return np.zeros(size, np.int64)


def test_vector_and_votes_of_every_round_joined_move_the_stream_by_one_clip_norm():
    plan, noise = stage(), Recording()
    vector = forged(0)
    vector[-TALLIES:] = 1e3
    saved = {}
    total = summed([vector], saved, noise=noise)
    votes = saved["histogram"] * plan.defences.sketch_norm / 4
    assert noise.calls == [(plan.multiplier, plan.length + CELLS)]
    assert np.linalg.norm(votes) == pytest.approx(plan.defences.sketch_norm, rel=1e-3)
    worst = plan.gain * plan.strategy.sensitivity(plan.rounds, plan.gap, plan.most)
    assert np.linalg.norm(total) <= 1
    assert 0.99 < worst * np.hypot(1, np.linalg.norm(votes)) <= 1


def test_a_forged_vector_is_held_to_what_an_honest_one_can_be():
    vector = np.zeros(stage().length)
    update = base().network.like(vector[: base().network.flat.size])
    update.words[20], vector[-TALLIES:] = 50, 50
    late, early = summed([vector], {}), summed([vector], {}, round=0)
    rows = [row_norms(base().network.like(one[: len(update.flat)]))[20] for one in (late, early)]
    assert rows == pytest.approx([0.245, 0.3 * 0.245], rel=0.01)
    assert late[-TALLIES:] == pytest.approx([0.07, 0.1, 0.1, 0.1], rel=0.01)


def test_an_honest_vector_loses_nothing_but_the_excess_of_its_heavy_rows():
    vector = job().vector(max(texts(FLEET.people[20:40]), key=len), False)
    total = summed([vector.astype(float)], {})
    update = base().network.like(vector[: base().network.flat.size])
    update.words *= (0.245 / np.maximum(row_norms(update), 0.245))[:, None]
    assert total == pytest.approx(vector, abs=1e-3)


def test_a_cluster_loses_its_weight_only_once_a_noised_round_has_shown_it():
    saved, noise, cluster = {"uploads": 5_000}, Noise(Stream(bytes(32))), forged(0)
    first = summed([cluster] * 150, saved, noise=noise)
    assert first @ cluster / np.linalg.norm(cluster) > 130

    def kept(vector):
        census = {name: saved[name] for name in ("salts", "histogram", "uploads")}
        return summed([vector], census).any()

    assert not kept(cluster) and not kept(cluster / 500 + forged(1) / 5_000) and kept(forged(1))


def test_within_a_round_no_device_changes_anothers_weight():
    vectors = [forged(0)] * 30 + [forged(1)]
    alone = 30 * summed(vectors[:1], {}) + summed(vectors[-1:], {})
    np.testing.assert_allclose(summed(vectors, {}), alone, atol=1e-4)


def test_an_update_against_the_trend_is_left_out():
    trend = forged(0)[: base().network.flat.size].astype(np.float32)
    assert summed([forged(0)], {"trend": trend}).any()
    assert not summed([-forged(0)], {"trend": trend}).any()


def test_garbage_neither_counts_nor_warns():
    size = stage().contribution_size
    sent = [b"", bytes(size), b"\xff" * size, b"\x14" + b"\x00\x80" * stage().length]
    with np.errstate(all="raise"):
        total = screened_sum(job(), sent, {}, Noiseless()).total
    assert 0.5 < np.linalg.norm(total) <= 1


def test_an_update_cannot_fail_a_model_with_fewer_rows_than_a_sketch_reads():
    network = Network(base().network.shape, 4, 2)
    crafted = Descent(stage(), base(), Shared(replace(base(), network=network)))
    sent = [shortened(np.trunc(UNIT * forged(0)))]
    assert screened_sum(crafted, sent, {}, Noiseless()).total.any()
