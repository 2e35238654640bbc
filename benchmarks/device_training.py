"""Accuracy of training on the devices, by route and frequency tier, beside Google's recipe."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from benchmarks.discovery_fleets import people
from benchmarks.inputs import main_job
from benchmarks.markdown import paragraph, section, table
from hushword.api.inputs import read_given_words
from hushword.crypto.stream import Stream
from hushword.lm.batch import groups, split_messages, window
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.local import LocalTrainer, tiers
from hushword.lm.model import Model
from hushword.lm.scoring import Scores
from hushword.lm.storage import Mix
from hushword.privacy.blt import Strategy
from hushword.privacy.bounds import UNIT, to_grid
from hushword.privacy.grid_sum import GridSum
from hushword.privacy.noise import Noise
from hushword.protocol.bundle import under
from hushword.protocol.device_plans import plan_on_devices
from hushword.protocol.device_training import Routed, SealedStage
from hushword.workloads.device_defences import screened_sum
from hushword.workloads.device_jobs import Job, Shared
from hushword.workloads.device_routes import Arrays, Noised, noised_sum, shortened
from hushword.workloads.device_training import JOBS

GOOGLE = Strategy(
    decays=(0.9999999999921251, 0.9944453083640997, 0.8985923474607591, 0.4912001418098778),
    scales=(0.0070314825502323835, 0.10613806907600574, 0.1898159060327625, 0.1966594748073734),
)
RECIPES = {
    "`device`": ("device", 0.1),
    "`device`, with equal weights for the tiers": ("untiered", 0.1),
    "Google's recipe": ("google", 0.1),
    "`secagg`": ("secagg", 1),
    "`local`": ("local", 0.1),
}
"""With the share of each cohort that is trained."""
TUNED = {"local_rate": 0.01, "batches": 1, "server_rate": 1.0, "momentum": 0.9}


def cohorts(stage: Routed, texts: Sequence[Ids]) -> Iterator[list[tuple[Ids, bool]]]:
    """A fixed rotation. With each text, whether its device is new to the stage."""
    random, asked = np.random.default_rng(0), cycle(texts)
    for number in range(stage.rounds):
        yield [
            (window(text, stage.recipe.tokens, int(random.integers(2**32))), number < stage.gap)
            for text in islice(asked, stage.cohort)
        ]


def vectors(
    vector: Callable[[Ids, bool], Floats], cohort: Sequence[tuple[Ids, bool]]
) -> Iterator[Floats]:
    return (vector(text, first) for text, first in cohort if len(text) > 1)


def sent(updates: Iterable[Floats]) -> Iterator[bytes]:
    return (shortened(to_grid(update, 1.0)) for update in updates)


def summed(job: Job, cohort: Sequence[tuple[Ids, bool]], saved: Arrays) -> Noised:
    stage, noise = job.stage, Noise(Stream())
    if isinstance(stage, SealedStage):
        return screened_sum(job, sent(vectors(job.vector, cohort)), saved, noise)
    total = GridSum(stage.length, 1.0)
    for update in vectors(job.vector, cohort):
        total.vector[:] = update
        total.add()
    spread = math.sqrt(len(cohort)) * stage.sigma / stage.unit
    return Noised((total.total() + noise.gaussian(spread, stage.length)) / UNIT, spread)


def carried_out(
    stages: Sequence[Routed], base: Model, texts: Sequence[Ids], shared: Shared
) -> Model:
    for stage in stages:
        saved: Arrays = {}
        for cohort in cohorts(stage, texts):
            job = JOBS[stage.job](stage, base, shared)
            following, outputs = job.advance(summed(job, cohort, saved), saved)
            if following is None:
                return Model.from_files(under(outputs, "model/"))
            shared = following
    return shared.model


def googles_recipe(
    stage: SealedStage, model: Model, texts: Sequence[Ids], tuned: dict[str, float]
) -> Model:
    """Federated averaging of plain SGD, with server momentum and the published BLT.

    The clip norm is so low that every update is clipped, and the server's rate is for unit updates.
    """
    plain = {"strategy": GOOGLE, "length": model.network.flat.size, "defences": None}
    stage, noise = stage.model_copy(update=plain), Noise(Stream())
    network = model.network.like(model.network.flat.copy())
    trainer, update = LocalTrainer(network, tuned["local_rate"]), network.like()
    velocity, saved = np.zeros_like(network.flat), {}

    def vector(text: Ids, first: bool) -> Floats:
        messages = split_messages(model.rows[text])
        count = min(int(tuned["batches"]), len(messages))
        trainer.train([np.concatenate(messages[at::count]) for at in range(count)], update)
        return update.flat / (np.linalg.norm(update.flat) + 1e-12)

    for number, cohort in enumerate(cohorts(stage, texts)):
        velocity *= tuned["momentum"]
        updates = sent(vectors(vector, cohort))
        velocity += noised_sum(stage, updates, number, saved, noise).total / stage.cohort
        network.flat -= tuned["server_rate"] * min(1, 2 * (1 - number / stage.rounds)) * velocity
    return replace(model, network=network, tables=(), mix=Mix(network=1, public=0, private=0))


def accuracy_by_tier(model: Model, base: Model, texts: Sequence[Ids]) -> list[str]:
    tier_of = tiers(base.unigram)
    hits, words = np.zeros((2, 3)), np.zeros(3)
    for group in groups(texts):
        scores = Scores(model, group)
        found, tier = scores.hits(model.mix), tier_of[scores.targets]
        tier[scores.targets == base.lexicon.unknown] = 2
        hits += [np.bincount(tier, hit, 3) for hit in (found[:, 0], found.any(axis=1))]
        words += np.bincount(tier, minlength=3)
    return [f"{share:.1%}" for share in (*hits.sum(axis=1) / words.sum(), *hits[1] / words)]


def thinned(stage: Routed, share: float) -> Routed:
    """With a part of each cohort, and the same noise in the cohort's mean."""
    cohort = round(share * stage.cohort)
    # Where each device adds its own noise, the smaller cohort already has less of it.
    scale = (cohort / stage.cohort) ** (1 if isinstance(stage, SealedStage) else 0.5)
    return stage.model_copy(update={"cohort": cohort, "multiplier": scale * stage.multiplier})


def trained(name: str, base: Model, texts: Sequence[Ids], share: float) -> Model:
    via = name if name in ("secagg", "local") else "device"
    stages = plan_on_devices(via, len(texts), 8, 1e-6, base.to_files())
    stages = (stages[0], *(thinned(stage, share) for stage in stages[1:]))
    if name == "google":
        # It is given the same vocabulary, at the same small cost.
        start = carried_out(stages[:1], base, texts, Shared(base))
        return googles_recipe(stages[1], start, texts, TUNED)
    if name == "untiered":
        recipe = stages[0].recipe.model_copy(update={"tier_weights": (1.0, 1.0, 1.0)})
        stages = tuple(stage.model_copy(update={"recipe": recipe}) for stage in stages)
    return carried_out(stages, base, texts, Shared(base))


def given() -> tuple[Model, list[Ids]]:
    """The main job's base with its words, and its people's texts in a fixed random order."""
    job = main_job()
    base = Model.load(job / "base").with_words(read_given_words(job / "words.tsv"))
    texts = list(map(base.encode, people("en_ubuntu_irc")))
    return base, [texts[place] for place in np.random.default_rng(0).permutation(len(texts))]


def main() -> None:
    section(
        "Device training",
        """The routes that train on the devices, on the [main job's](#main-job) data at ε = 8,
        δ = 10⁻⁶. That job's words are given, and not charged. Each row is one run of the product's
        stages without envelopes; for `secagg` and `local`, the sum of the devices' noise is drawn
        at once. A share under 1 trains that part of each cohort, with the real run's noise in its
        mean and more sampling error. Tier 0 has the words that are commonest in public text.""",
    )
    base, texts = given()
    test = list(map(base.encode, people("en_ubuntu_irc_test")))

    def rows() -> Iterator[tuple[object, ...]]:
        yield "Base model", "", *accuracy_by_tier(base, base, test)
        for label, (name, share) in RECIPES.items():
            yield label, share, *accuracy_by_tier(trained(name, base, texts, share), base, test)

    table(("Recipe", "Share", "Top-1", "Top-3", "Top-3 in tier 0", "In 1", "In 2"), rows())
    paragraph(
        """*Google's recipe* is the LSTM alone, with federated averaging of plain SGD, server
        momentum, Google's published BLT and a fixed rotation. It gets the same base, vocabulary,
        rounds and cohorts as `device`. It is the best of three settings of the server's rate and
        the local steps, on the 700 held-out people on whom the rate of `device` was chosen. With
        every device trained, it is under [Accuracy](#accuracy), and `device` under [Device
        job](#device-job)."""
    )


if __name__ == "__main__":
    main()
