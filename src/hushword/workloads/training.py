"""Training the next-word model in the enclave, on token ids that devices send."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from hushword.crypto.stream import Stream
from hushword.errors import Refused
from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.memory import Fisher
from hushword.lm.model import Model
from hushword.lm.network import Network
from hushword.lm.vocabulary import commonest, regrown
from hushword.privacy.noise import Noise
from hushword.progress import Progress
from hushword.protocol.bundle import prefixed, under
from hushword.protocol.curve import CURVE
from hushword.protocol.stage import Files
from hushword.protocol.tables import read_words
from hushword.protocol.training import ID_BYTES, MOST_NEW_WORD_BYTES, MOST_NEW_WORDS, TrainingStage
from hushword.text.tokens import Tokeniser
from hushword.workloads.base import Outcome
from hushword.workloads.training_census import Census
from hushword.workloads.training_choice import beats, choose_mix
from hushword.workloads.training_counts import release_ngrams, release_unigram
from hushword.workloads.training_defences import screened
from hushword.workloads.training_descent import Trainee, descend
from hushword.workloads.training_retention import Anchor, consolidated

_BASE_WEIGHT = 0.1
"""The base model's say in the new vocabulary, which keeps its commonest words their rows."""


def starting_model(tokeniser: Tokeniser, files: Files) -> Model:
    """The task's base model with the discovered words. Its lexicon gives the ids of the uploads."""
    model = Model.from_files(under(files, "base/"))
    if model.language != tokeniser.language:
        raise Refused(f"the base model is for {model.language}, the task for {tokeniser.language}")
    shares = {
        word: share
        for name in ("given/words.tsv", "words.tsv")
        if name in files
        for word, share in read_words(files[name]).items()
    }
    words = sorted(shares, key=lambda word: -shares[word])[:MOST_NEW_WORDS]
    sizes = accumulate(len(word.encode()) for word in words)
    return model.with_words(
        {
            word: shares[word]
            for word, size in zip(words, sizes, strict=True)
            if size <= MOST_NEW_WORD_BYTES
        }
    )


def sampled_text(model: Model, messages: Sequence[str], tokens: int, random: Stream) -> Ids:
    """Scrubbed messages in a random order, as ids. A word outside the lexicon is `<unk>`."""
    texts, size = [np.empty(0, np.int32)], 0
    for place in np.argsort(random.words(len(messages))):
        texts.append(model.encode([messages[place]]))
        if (size := size + len(texts[-1])) >= tokens:
            break
    return np.concatenate(texts)[:tokens]


def refitted(base: Model, unigram: Floats) -> Model:
    """With the network's rows given to the words that are commonest by `unigram`."""
    merit = unigram + np.float32(_BASE_WEIGHT) * base.unigram
    return regrown(base, unigram, commonest(merit, base.lexicon.unknown, base.network.shape.words))


def read_text(contribution: bytes, stage: TrainingStage, model: Model) -> Ids:
    """A text that opens with START and has no empty message. Garbage gives an empty one."""
    count = min(len(contribution) // ID_BYTES, stage.tokens)
    ids = np.frombuffer(contribution, "<u4", count)
    if not count or ids[0] != START or ids.max() >= len(model.lexicon):
        return np.empty(0, np.int32)
    return np.asarray(ids[(ids != START) | (np.append(ids[1:], START) != START)], np.int32)


class TrainingDevice:
    def __init__(self, stage: TrainingStage, tokeniser: Tokeniser, files: Files) -> None:
        self._stage = stage
        self._model = starting_model(tokeniser, files)

    def contribution(self, messages: Sequence[str], random: Stream) -> bytes:
        return (
            sampled_text(self._model, messages, self._stage.tokens, random).astype("<u4").tobytes()
        )


class TrainingAggregate:
    def __init__(self, stage: TrainingStage, tokeniser: Tokeniser, files: Files) -> None:
        self._stage = stage
        self._base = starting_model(tokeniser, files)

    def step(
        self,
        step: int,
        contributions: Iterable[bytes],
        checkpoint: bytes,
        noise: Noise,
        progress: Progress,
    ) -> Outcome:
        texts = [read_text(data, self._stage, self._base) for data in contributions]
        saved = safetensors.numpy.load(checkpoint) if step else {}
        defences = self._stage.defences
        texts, census = screened(texts, self._base, defences, Census.saved_in(saved), noise)
        if step == 0:
            return Outcome({}, _save(*self._begin(texts, noise, progress), census))
        model, trainee = self._restore(saved)
        plan = self._stage.descent
        if step == self._stage.steps - 1:
            files = self._finish(model, trainee, texts, noise, progress).to_files()
            return Outcome(prefixed(files, "model/") | {CURVE: trainee.curve(plan).encode()})
        rounds = range((step - 1) * plan.rounds_per_step, step * plan.rounds_per_step)
        anchor, rows = Anchor.of(model, self._stage.retention), [model.rows[text] for text in texts]
        for done in descend(trainee, anchor, rows, plan, rounds, noise, defences):
            progress("Training", done, plan.rounds)
        return Outcome({}, _save(model, trainee, census))

    def _begin(
        self, texts: Sequence[Ids], noise: Noise, progress: Progress
    ) -> tuple[Model, Trainee]:
        """Give the network's rows to the words that this fleet types most."""
        base = self._base
        progress("Choosing the vocabulary", 0, 1)
        unigram = release_unigram(base, texts, self._stage.frequency_multiplier, noise)
        model = refitted(base, unigram)
        progress("Choosing the vocabulary", 1, 1)
        return model, Trainee.starting(model.network)

    def _finish(
        self, start: Model, trainee: Trainee, texts: Sequence[Ids], noise: Noise, progress: Progress
    ) -> Model:
        stage, activity = self._stage, "Counting n-grams and mixing"
        progress(activity, 0, 3)
        public = tuple(table for table in start.tables if not table.private)
        older = {table.order: table for table in start.tables if table.private}
        counted = release_ngrams(
            start, texts, stage.ngram_multiplier, noise, stage.defences.concentration
        )
        private = tuple(
            table.joined(older[table.order]) if table.order in older else table for table in counted
        )
        model = replace(
            start,
            network=start.network.like(trainee.average),
            tables=public + private,
            mix=start.mix.model_copy(update={"familiar": stage.retention.familiar}),
        )
        progress(activity, 1, 3)
        model = replace(model, mix=choose_mix(model, texts, stage.choice_multiplier, noise))
        progress(activity, 2, 3)
        better = beats(model, self._base, texts, stage.choice_multiplier, noise)
        progress(activity, 3, 3)
        return consolidated(model) if better and np.isfinite(trainee.average).all() else self._base

    def _restore(self, saved: Mapping[str, NDArray[Any]]) -> tuple[Model, Trainee]:
        old = self._base.network
        vocabulary = saved["vocabulary"]
        start = replace(
            self._base,
            unigram=saved["unigram"],
            vocabulary=vocabulary,
            network=Network(old.shape, len(vocabulary), old.context_only, saved["start"]),
            memory=replace(self._base.memory, fisher=Fisher(saved["places"], saved["values"])),
        )
        return start, Trainee(**{name: saved[name].copy() for name in Trainee._fields})


def _save(model: Model, trainee: Trainee, census: Census | None) -> bytes:
    return safetensors.numpy.save(
        {
            "unigram": model.unigram,
            "vocabulary": model.vocabulary,
            "start": model.network.flat,
            **vars(model.memory.fisher),
            **trainee._asdict(),
            **(census._asdict() if census else {}),
        }
    )
