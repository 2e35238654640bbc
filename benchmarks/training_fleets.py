"""`run` without envelopes: the product's plans, workloads and noise, on text tokenised once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from random import Random

import numpy as np

from benchmarks.discovery_fleets import people, released, vocab
from hushword.api.plans import run_plan
from hushword.crypto.stream import Stream
from hushword.lab.evaluation import Accuracy, accuracy
from hushword.lm.lexicon import START_WORD, Ids, Lexicon
from hushword.lm.model import Model
from hushword.lm.ngrams import ID_BITS, ORDERS, Ngrams, ngrams_of
from hushword.lm.storage import Mix
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.bundle import under
from hushword.protocol.stage import Files
from hushword.protocol.training import TrainingStage
from hushword.workloads.training import TrainingAggregate, starting_model
from hushword.workloads.words import WordsAggregate, WordsDevice

DELTA, COHORT, DISCOUNT = 1e-6, 96, 0.85
TRIGRAM, OF_TRIGRAM = "Trigram, not private", 0.85
THINNING = f"""Each is one run without envelopes, on cohorts thinned to {COHORT} devices with their
noise in proportion. That saves time, is not private, and adds sampling error."""


@dataclass(frozen=True, eq=False)
class Person:
    messages: Sequence[str]
    base: Model
    sent: dict[bytes, bytes] = field(default_factory=dict)
    """Its contribution to discovery, by the known words. That does not depend on ε."""

    @cached_property
    def tokens(self) -> list[str]:
        """Of the messages in a random order, as a device sends them."""
        split, known = self.base.tokeniser.tokens, self.base.lexicon.ids.keys()
        shuffled = Random(0).sample(self.messages, len(self.messages))
        tokenised = filter(None, (split(message, known) for message in shuffled))
        return [token for tokens in tokenised for token in (START_WORD, *tokens)]

    def text(self, lexicon: Lexicon) -> Ids:
        ids, unknown = lexicon.ids, lexicon.unknown
        return np.array([ids.get(token, unknown) for token in self.tokens], np.int32)


def fleet(corpus: str, base: Model) -> list[Person]:
    """In a fixed random order, so that any slice is a fair sample."""
    everyone = people(corpus)
    return [Person(messages, base) for messages in Random(0).sample(everyone, len(everyone))]


def measured(model: Model, persons: Sequence[Person]) -> Accuracy:
    return accuracy(model, (person.text(model.lexicon) for person in persons))


def discovered(
    persons: Sequence[Person], base: Model, epsilon: float, before: Mapping[str, float]
) -> tuple[TrainingStage, Files]:
    """The first half of a run: its training stage, and the files that it starts from."""
    plan = run_plan(len(persons), epsilon, DELTA, vocab(base.language[:2]), base, before)
    finding, training = plan.stages
    random, given = Stream(), (finding, base.tokeniser, plan.inputs)
    device, known = WordsDevice(*given), sha256(plan.inputs["known.txt"]).digest()
    for person in persons:
        if known not in person.sent:
            person.sent[known] = device.contribution(person.messages, random)
    sent = (person.sent[known] for person in persons)
    return training, {**plan.inputs, **released(WordsAggregate(*given), sent)}


def trained(persons: Sequence[Person], stage: TrainingStage, files: Files) -> Model:
    tokeniser = persons[0].base.tokeniser
    lexicon = starting_model(tokeniser, files).lexicon
    sent = [person.text(lexicon)[: stage.tokens].astype("<u4").tobytes() for person in persons]
    aggregate, checkpoint = TrainingAggregate(stage, tokeniser, files), b""
    for step in range(stage.steps):
        outcome = aggregate.step(step, sent, checkpoint, Noise(Stream()), silent)
        checkpoint = outcome.checkpoint
    return Model.from_files(under(outcome.outputs, "model/"))


def thinned(stage: TrainingStage, devices: int, most: float) -> TrainingStage:
    """With cohorts cut to `most` devices, and their noise in proportion. Faster, and not private.

    The noise keeps its ratio to the signal, and the error of sampling grows. So accuracy is a
    little under that of the real stage.
    """
    descent = stage.descent
    factor = max(descent.sampling * devices / most, 1)
    smaller = {"sampling": descent.sampling / factor, "multiplier": descent.multiplier / factor}
    return stage.model_copy(update={"descent": descent.model_copy(update=smaller)})


def thinned_run(persons: Sequence[Person], base: Model, epsilon: float) -> Model:
    stage, files = discovered(persons, base, epsilon, {})
    return trained(persons, thinned(stage, len(persons), COHORT), files)


def trigram(base: Model, persons: Sequence[Person]) -> Model:
    """Interpolated Kneser-Ney on all of the text and all of its words, without privacy."""
    typed = Counter(token for person in persons for token in person.tokens)
    model = base.with_words(dict.fromkeys(typed, 1e-9))
    text = np.concatenate([person.text(model.lexicon) for person in persons])
    keys, counts = np.unique(ngrams_of(text, 3, model.lexicon.unknown), return_counts=True)
    tables = []
    for order in reversed(ORDERS):
        context = np.unique(keys >> ID_BITS, return_inverse=True)[1]
        shares = (counts - DISCOUNT) / np.bincount(context, counts)[context]
        tables.insert(0, Ngrams.pruned(order, False, keys, shares))
        keys, counts = np.unique(keys % (1 << ID_BITS * (order - 1)), return_counts=True)
    unigram = np.zeros_like(model.unigram)
    unigram[keys] = counts / counts.sum()
    mix = Mix(network=0, public=1, private=0)
    return replace(model, unigram=unigram, tables=tuple(tables), mix=mix)
