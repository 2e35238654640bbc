"""Several workers share a step, and the host carries their letters."""

import threading
from itertools import product

import numpy as np
import pytest

from hushword.device.keystore import SimulatedKeystore
from hushword.enclave.worker import Worker
from hushword.errors import Refused
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.entries import UploadSet
from hushword.protocol.tables import read_words
from hushword.protocol.team import Division, Seat
from hushword.protocol.words import plan_corrections, plan_words
from hushword.tlog.merkle import Tree
from hushword.workloads import surveys, training_descent
from hushword.workloads.items import pack
from hushword.workloads.shared_union import _SharedUnion
from hushword.workloads.sharing import SharedNoise
from hushword.workloads.surveys import Method
from hushword.workloads.training import TrainingAggregate
from hushword.workloads.union import SetUnion
from tests import tiny_model
from tests.device.test_uploads import MAKER, PHONES, upload
from tests.teams import Threads
from tests.world import CROWD, NOW, World

WORDS = ["".join(letters) for letters in product("bdfgklmprz", "aeiou", "bdgkmp", "aiou")]


@pytest.fixture
def world():
    return World()


def sealed(world, contributions):
    envelope = world.round().envelope
    return [envelope.seal(data, world.random) for data in contributions]


def holding(world, sets):
    stage = world.task.stages[0]
    return sealed(world, (pack([(word, 1) for word in words], 100, stage) for words in sets))


def attempt(world, uploads, team):
    world.close(uploads)
    return team.work(world.keyholder.grant(world.key, team.hello(), NOW), uploads, world.inputs)


def table(world, uploads, members):
    result = attempt(world, uploads, Threads(world, members))
    return world.release(world.commit(result))["words.tsv"]


@pytest.fixture
def draws(monkeypatch):
    """No noise but the probe's. Lists the size of each draw."""
    sizes, draw = [], Noise._draw

    def quiet(self, probe, sample, size):
        sizes.append((probe, size))
        return np.zeros_like(draw(self, probe, sample, size))

    monkeypatch.setattr(Noise, "_draw", quiet)
    return sizes


def drawn(sizes):
    totals = {probe: sum(size for other, size in sizes if other == probe) for probe, _ in sizes}
    sizes.clear()
    return totals


@pytest.mark.parametrize("name", ["steered", "scouted", "vote"])
def test_a_team_computes_what_one_worker_does_and_draws_as_much_noise(name, draws, monkeypatch):
    random = np.random.default_rng(0)
    most = 30 if name == "steered" else 1  # A choice among several words would be random.
    odds = 1 / np.arange(1, len(WORDS) + 1) ** (1 if most > 1 else 1.3)
    spelled = ["iPhöne", "Paris", "NASA", *WORDS[3:]]
    sets = [
        [spelled[word] for word in random.choice(len(WORDS), most, False, odds / odds.sum())]
        for _ in range(900)
    ]
    monkeypatch.setattr(surveys, "method", lambda *_, **__: Method(name, min(most, 16)))
    found = []
    for members in (1, 3):
        world = World()
        rows = table(world, holding(world, sets), members).decode().splitlines()
        found.append((sorted(rows), drawn(draws)))
    assert found[0] == found[1]
    assert len(rows) > 5
    assert "iPhöne" in {row.split("\t")[0] for row in rows}


def test_a_team_trains_the_model_that_one_worker_does(draws, monkeypatch):
    stage, files = tiny_model.stage(), tiny_model.inputs()
    everyone = stage.descent.model_copy(update={"sampling": 1.0, "rounds_per_step": 3})
    stage = stage.model_copy(update={"descent": everyone})
    sent = tiny_model.contributions([texts[:8] for texts in tiny_model.FLEET.people[:40]], files)
    sums, added = [], Noise.added
    monkeypatch.setattr(Noise, "added", lambda *given: sums.append(added(*given)) or sums[-1])
    found = []
    for members in (1, 3):
        world = World((stage,), files)
        for data in sealed(world, sent):
            world.hosting.accept(data)
        world.hosting.release_round(Threads(world, members), silent)
        assert world.hosting.chain.state != "open"
        found.append(([total.tolist() for total in sums], drawn(draws)))
        assert len(sums) == 3 and all(total.any() for total in sums)
        sums.clear()
    assert found[0] == found[1]


def test_with_noise_the_common_word_comes_out_and_a_repeated_upload_counts_once(world):
    uploads = holding(world, [["zorp"]] * CROWD) + holding(world, [["glimmerwick"]]) * 500
    assert set(read_words(table(world, uploads, 4))) == {"zorp"}


@pytest.mark.parametrize("name", ["steered", "scouted"])
def test_a_faulty_sampler_on_any_member_withholds_the_release(name, world, monkeypatch):
    def faulty(self, probe, sample, size):
        divisor = 2 if self.peers.rank == 2 else 1
        return Noise._draw(self, probe, lambda count: sample(count) // divisor, size)

    monkeypatch.setattr(surveys, "method", lambda *_, **__: Method(name, 16))
    monkeypatch.setattr(SharedNoise, "_draw", faulty)
    signed = world.commit(attempt(world, holding(world, [["zorp"]] * 9), Threads(world, 3)))
    assert signed.receipt.outcome == "withheld"


def test_a_team_finds_corrections():
    world = World((plan_corrections(CROWD, 4, 1e-8),))
    result = attempt(world, world.uploads(["teh cat\tthe cat"]), Threads(world, 2))
    rows = world.release(world.commit(result))["corrections.tsv"].splitlines()[1:]
    assert [row.split(b"\t")[:2] for row in rows] == [[b"teh", b"the"]]


def test_a_step_that_is_not_shared_gets_every_contribution_in_order(monkeypatch):
    monkeypatch.setattr("hushword.protocol.team._PARCEL_BYTES", 1_000)
    world, seen = World((tiny_model.stage(),), tiny_model.inputs()), []
    monkeypatch.setattr(TrainingAggregate, "step", lambda _, step, given, *rest: seen.extend(given))
    sent = [world.random.take(size) for size in (5, 0, 4_096, 1, 700, 4_096, 0)]
    attempt(world, sealed(world, sent), Threads(world, 3))
    assert seen == sent


def test_of_copies_in_several_shards_the_first_that_opens_counts(world, monkeypatch):
    held, release = [], SetUnion.release

    def watched(self, holdings, progress):
        held.append((self.noise.peers.rank, holdings.sizes.tolist()))
        return release(self, holdings, progress)

    monkeypatch.setattr(SetUnion, "release", watched)
    one, other = holding(world, [["zorp"], ["blick", "zorp"]])
    damaged = one[:-1] + bytes([one[-1] ^ 1])
    table(world, [damaged, other, one, other, b"", one], 3)
    assert sorted(held) == [(0, [0, 2]), (1, [1, 0]), (2, [0, 0])]


def test_one_attested_key_has_one_upload_across_shards():
    world, keystore = World(devices=PHONES), SimulatedKeystore(MAKER)
    twice = [upload(world, world.round(), keystore) for _ in range(2)]
    with pytest.raises(Refused, match="two uploads of one attested key"):
        attempt(world, twice, Threads(world, 2))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_team_may_outnumber_the_uploads(world, count):
    assert not read_words(table(world, holding(world, [["zorp"]] * count), 3))


def test_the_shards_blocks_make_up_the_rounds_tree(world):
    step = world.task.steps()[0]
    for count, members in product((0, 1, 63, 64, 129, 1_000, 1_537), (1, 2, 7)):
        uploads, division = [n.to_bytes(2) for n in range(count)], Division(step, count, members)
        assert [n for shard in division.shards for n in shard] == list(range(count))
        roots = (
            Tree(uploads[at : min(at + division.block, shard.stop)]).root()
            for shard in division.shards
            for at in shard[:: division.block]
        )
        assert Tree.of_hashes(roots).root().hex() == UploadSet.of(uploads).root


@pytest.mark.parametrize(
    "deal",
    [
        lambda shards: shards[::-1],
        lambda shards: [shards[0], shards[0]],
        lambda shards: [shards[0], shards[1][:-1]],
        lambda shards: [shards[0] + shards[1][:1], shards[1][1:]],
    ],
)
def test_other_shards_are_refused_by_every_member(world, deal):
    team = Threads(world, 2, deal=deal)
    with pytest.raises(Refused, match="not the uploads"):
        attempt(world, holding(world, [["zorp"]] * 6), team)
    assert all(isinstance(ending, Refused) for ending in team.endings)


def test_a_letter_serves_one_attempt_sender_receiver_and_turn(world):
    uploads, honest = holding(world, [["zorp"]] * CROWD), Threads(world, 3)
    attempt(world, uploads, honest)
    earlier, target = honest.letters, (12, 1, 0)
    for forge in (
        lambda letters: None,
        lambda letters: earlier[target],
        lambda letters: letters[12, 2, 0],
        lambda letters: letters[12, 1, 2],
        lambda letters: letters[12, 0, 1],
        lambda letters: letters[10, 1, 0],
        lambda letters: letters[target][:-1],
    ):
        team = Threads(world, 3, lambda got, at, f=forge: f(got) if at == target else got[at])
        with pytest.raises(Refused):
            attempt(world, uploads, team)
        assert max(turn for turn, sender, _ in team.letters if sender == 0) == 12
    # None of that has cost more than its attempt.
    assert set(read_words(table(world, uploads, 2))) == {"zorp"}


def test_a_members_whole_part_cannot_be_replayed_to_the_same_leader(world):
    uploads, replayed = holding(world, [["zorp"]] * 6), {}
    team = Threads(world, 2, lambda letters, address: (letters | replayed)[address])
    attempt(world, uploads, team)
    replayed |= {address: letter for address, letter in team.letters.items() if address[1] == 1}
    with pytest.raises(Refused, match="not made under this key"):
        attempt(world, uploads, team)


def test_a_seat_outside_the_team_is_refused(world):
    world.close([])
    worker = Worker(world.root, world.random)
    grant = world.keyholder.grant(world.key, worker.hello(), NOW)
    for rank, members in ((1, 1), (0, 0), (0, 10**9), (-1, 2)):
        with pytest.raises(Refused, match="team"):
            worker.work(grant, [], world.inputs, NOW, silent, Seat(rank, members, tuple))


def discovery_traffic(sets):
    world = World((plan_words(CROWD, 8, 1e-8),))
    team = Threads(world, 3)
    result = attempt(world, holding(world, sets), team)
    # Four bytes would turn up by chance in so much ciphertext.
    assert not any(b"abcdef" in letter for letter in team.letters.values())
    return team.traffic(), world.commit(result).receipt


def test_the_traffic_of_discovery_shows_neither_words_nor_method_nor_a_failure(monkeypatch):
    distinct = [[f"{word}{WORDS[n]}abcdef" for word in WORDS[:50]] for n in range(CROWD)]
    seen, receipts = zip(
        *map(discovery_traffic, ([[]] * CROWD, [["abcdef"]] * CROWD, distinct)), strict=True
    )
    assert seen[0] == seen[1] == seen[2]
    assert seen[0][1][1:] == [0, 0], "only the leader has a result"
    assert {receipt.outcome for receipt in receipts} == {"released"}
    assert receipts[1].probes != receipts[2].probes, "the methods differ"

    for method, rank in product(("look", "bound", "announced"), (0, 2)):
        with monkeypatch.context() as patch:
            fail_on(patch, method, rank)
            traffic, receipt = discovery_traffic(distinct)
        assert (traffic, receipt.outcome) == (seen[0], "failed")


def fail_on(patch, method, rank):
    sound = getattr(_SharedUnion, method)

    def failing(self, *given):
        if self.noise.peers.rank == rank:
            raise Refused("zorp")
        return sound(self, *given)

    patch.setattr(_SharedUnion, method, failing)


def test_the_traffic_of_training_shows_neither_text_nor_sample_nor_a_failure(monkeypatch):
    stage, files = tiny_model.stage(), tiny_model.inputs()
    some = stage.descent.model_copy(update={"sampling": 0.3, "rounds_per_step": 2})

    def traffic(sent):
        world = World((stage.model_copy(update={"descent": some}),), files)
        uploads, team, seen = sealed(world, sent), Threads(world, 2), []
        for step in range(2):
            world.close(uploads)
            grant = world.keyholder.grant(world.key, team.hello(), NOW)
            receipt = world.commit(team.work(grant, uploads, files), step).receipt
            seen.append(team.traffic())
        return seen, receipt.outcome

    sent = tiny_model.contributions(tiny_model.FLEET.people[:20], files)
    seen, outcome = traffic(sent)
    assert outcome == "released"
    assert traffic([b""] * 20) == (seen, "released")

    first, sound = threading.Lock(), training_descent.clipped_sum
    monkeypatch.setattr(
        training_descent,
        "clipped_sum",
        lambda *given: 1 / 0 if first.acquire(blocking=False) else sound(*given),
    )
    assert traffic(sent) == (seen, "failed")
