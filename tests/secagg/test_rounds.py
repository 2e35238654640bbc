"""Rounds of secure sums among the four parties, with a host that tries for more than the sum."""

import numpy as np
import pytest

from hushword.attest.simulated import SimulatedRoot
from hushword.crypto.seal import Opener
from hushword.device.device import Device, DeviceState
from hushword.device.keystore import SimulatedKeystore
from hushword.device.secure_sum import Session
from hushword.errors import Refused
from hushword.host.secure_sum import Mailbox
from hushword.lab.secure_fleet import batch_sizes, sum_batch
from hushword.lab.summed_planner import traffic
from hushword.protocol.secure_sum import Sum, open_sums, pack_total
from hushword.protocol.summed import Batches
from hushword.protocol.summed_words import TALLY, Tally, plan_summed_words
from hushword.protocol.tables import read_words
from hushword.protocol.task import DeviceAnchors
from hushword.secagg.masks import LANE
from hushword.workloads.summed_words import without_blanks
from tests.world import NOW, World

SIZE, PATIENCE = 6, 10
BATCHES = Batches(most=SIZE, fewest=SIZE - 1, corrupt=0)
STAGE = plan_summed_words(SIZE, 40, 1e-8).model_copy(update={"batches": BATCHES})


class Summing(World):
    def __init__(self, **anchors):
        super().__init__((STAGE,), **anchors)
        self.checked = round = self.round()
        self.mailbox = Mailbox(round.keys, round.step, round.envelope, PATIENCE)

    def session(self, text="rizz", device=None):
        return Session(device or self.device(), self.checked, [text], NOW, self.random)

    def batch(self, text="rizz"):
        *uploads, total = sum_batch(self.checked, [self.session(text) for _ in range(SIZE)], NOW)
        return uploads, total

    def advertised(self, count=SIZE, devices=()):
        sessions = [self.session(device=device) for device in devices or [None] * count]
        for session in sessions:
            self.mailbox.post(session.advert, 0)
        return sessions

    def phase(self, sessions, now=0):
        for session in sessions:
            self.mailbox.post(session.answer(self.mailbox.fetch(session.identity), NOW), now)

    def sums(self, uploads):
        """What the enclave sees, and so whoever breaks it."""
        opener = Opener(self.keyholder._held[self.key].secrets.upload_key)
        return list(map(Sum.read, open_sums(STAGE, self.checked.envelope, uploads, opener)))

    def outputs(self, uploads):
        self.close(uploads)
        outputs = self.release(self.commit(self.work(uploads)))
        return set(read_words(outputs["words.tsv"])), Tally.decode(outputs[TALLY])


@pytest.fixture
def world():
    return Summing()


def vector_of(total):
    return np.frombuffer(total[-4 * STAGE.lanes :], LANE)


def test_only_the_enclave_reads_a_batch_and_sees_no_sender(world):
    texts = ["rizz", "hello there", "", "zzyzx rizz", "ПРИВЕТИК", "नमस्तेजी"]
    *uploads, total = sum_batch(world.checked, [world.session(text) for text in texts], NOW)
    assert STAGE.table.decode(vector_of(total)) is None
    assert b"zzyzx" not in b"".join([*uploads, total])
    (seen,) = world.sums([total, *reversed(uploads)])
    payloads = STAGE.table.decode(seen.vector)
    assert (seen.devices, len(payloads)) == (SIZE, 50 * SIZE)
    words = [word.decode() for word in without_blanks(payloads)["word"] if word]
    assert sorted(words) == ["rizz", "rizz", "zzyzx", "ПРИВЕТИК", "नमस्तेजी"]


def test_a_total_cannot_be_used_twice_or_regrouped(world):
    (first, total), (second, other) = world.batch(), world.batch()
    uploads, vector = [*first, *second], vector_of(total)

    def read(*totals, uploads=uploads):
        sums = world.sums([*uploads, *totals])
        return [one and STAGE.table.decode(one.vector) is not None for one in sums]

    assert read(total, other, total, uploads=[*uploads, *first]) == [True, True, None]
    assert read(pack_total(first[:1], vector), pack_total([first[0]] * SIZE, vector)) == [None] * 2
    assert read(total, total[:-1], total[:9], uploads=first[1:]) == [None] * 3
    assert read(pack_total(first[1:], vector)) == [False]
    assert read(pack_total([second[0], *first[1:]], vector)) == [False]
    assert read(pack_total(first, vector + vector)) == [False]


def test_a_total_opens_under_no_other_key(world):
    uploads, total = world.batch()
    world.hosting = world.host(world.task, world.keyholder)
    world.key, world.checked = world.hosting.chain.key, world.round()
    assert world.sums([*uploads, total]) == [None]


def test_a_damaged_batch_is_counted_and_left_out(world):
    (first, total), (second, other) = world.batch("rizz"), world.batch("skibidi")
    damaged = other[:-1] + bytes([other[-1] ^ 1])
    words, tally = world.outputs([*first, total, *second, damaged])
    assert (words, tally) == ({"rizz"}, Tally(batches=2, decoded=1, devices=SIZE))


def test_a_round_without_a_batch_releases_nothing(world):
    assert world.outputs([]) == (set(), Tally(batches=0, decoded=0, devices=0))


def test_a_device_is_charged_before_its_vector_leaves_and_gives_no_second(world):
    saved = []
    device = Device(world.trust, DeviceState(), saved.append)
    others = [world.device() for _ in range(SIZE - 2)]
    first, twin, *rest = world.advertised(devices=[device, device, *others])
    world.phase([first, twin, *rest])
    assert not any(state.charges for state in saved)
    world.phase([first])
    assert [charge.rounds for charge in saved[-1].charges] == [(0,)]
    with pytest.raises(Refused, match="already joined"):
        world.phase([twin])
    with pytest.raises(Refused, match="already joined"):
        world.session(device=Device(world.trust, saved[-1], saved.append))
    with pytest.raises(Refused, match="secure sum"):
        world.device().upload(world.checked, ["rizz"], NOW, world.random)


def test_the_mailbox_goes_on_without_a_slow_device(world):
    slow, *rest = sessions = world.advertised()
    mailbox, next_one = world.mailbox, world.advertised(1)[0]
    world.phase(sessions)
    world.phase(rest, now=5)
    mailbox.tick(PATIENCE - 1)
    assert mailbox.fetch(rest[0].identity) is mailbox.fetch(next_one.identity) is None
    late = slow.answer(mailbox.fetch(slow.identity), NOW)
    mailbox.tick(PATIENCE)
    with pytest.raises(Refused):
        mailbox.post(late, PATIENCE)
    world.phase(rest)
    (uploads,) = mailbox.collect()
    assert all(session.done for session in rest) and not mailbox.busy and not mailbox.collect()
    assert sorted(uploads[:-1]) == sorted(session.upload for session in rest)
    assert world.outputs(uploads) == ({"rizz"}, Tally(batches=1, decoded=1, devices=SIZE - 1))


def test_an_attested_key_gets_one_vector_into_a_round(random):
    maker = SimulatedRoot(random, "aa" * 32)
    roots = {"roots": (maker.fingerprint,), "measurements": (maker.measurement,)}
    world = Summing(devices=DeviceAnchors(assurances=("simulated",), **roots))
    keystores = [SimulatedKeystore(maker) for _ in range(SIZE - 1)]
    phones = [Device(world.trust, DeviceState(), id, keys) for keys in [*keystores, keystores[0]]]
    *sessions, clone = world.advertised(devices=phones)
    world.phase([*sessions, clone])
    world.phase(sessions)
    with pytest.raises(Refused, match="attested key"):
        world.phase([clone])
    world.mailbox.tick(PATIENCE)
    world.phase(sessions)
    (uploads,) = world.mailbox.collect()
    assert world.hosting.accept_all(0, uploads) == [True] * SIZE
    assert world.outputs(uploads) == ({"rizz"}, Tally(batches=1, decoded=1, devices=SIZE - 1))


def test_a_batch_that_stops_filling_starts_once_it_has_enough(world):
    first = world.advertised(SIZE - 2)[0]
    world.mailbox.tick(PATIENCE)
    world.advertised(1)
    world.mailbox.tick(PATIENCE - 1)
    assert world.mailbox.fetch(first.identity) is None
    world.mailbox.tick(PATIENCE)
    assert world.mailbox.fetch(first.identity)


def test_too_few_devices_abort_and_are_not_charged(world):
    devices = [world.device() for _ in range(SIZE - 2)]
    sessions = world.advertised(devices=devices)
    world.mailbox.close(0)
    assert not world.mailbox.busy and not world.mailbox.collect()
    assert not any(device.state.charges for device in devices)
    with pytest.raises(Refused, match="no batch"):
        world.mailbox.fetch(sessions[0].identity)
    with pytest.raises(Refused, match="no more devices"):
        world.advertised(1)


def test_the_stated_traffic_is_that_of_a_real_device_whatever_it_typed(world):
    sessions = [world.session("rizz " * count + "x" * count) for count in range(SIZE)]
    sent, received = [len(session.advert) for session in sessions], [0] * SIZE
    for session in sessions:
        world.mailbox.post(session.advert, 0)
    while not sessions[0].done:
        for number, session in enumerate(sessions):
            request = world.mailbox.fetch(session.identity)
            message = session.answer(request, NOW)
            assert len(message) <= world.mailbox.message_limit
            world.mailbox.post(message, 0)
            sent[number] += len(message)
            received[number] += len(request)
    assert set(zip(sent, received, strict=True)) == {traffic(STAGE)}


@pytest.mark.parametrize("devices", [2, 3, 99, 149, 151, 10_001, 1_000_003])
def test_every_fleet_divides_into_batches_that_can_be_summed(devices):
    batches = Batches.plan(devices, 100)
    sizes = list(batch_sizes(devices, batches))
    assert sum(sizes) == devices
    assert batches.fewest <= min(sizes) <= max(sizes) <= batches.most < 150
