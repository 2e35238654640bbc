"""Reading natural messages back from what training publishes to the host.

Many victims share a run. A random half has its text left out, and the attack is not told which, so
the difference between the halves is what a person's own text gave away.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hushword.crypto.stream import Stream
from hushword.errors import InputError
from hushword.lab.attacks import clues, transcripts
from hushword.lab.attacks.jobs import on_all_cores, report
from hushword.lab.attacks.reader import HIDDEN, OPENING, Known, fitted_trust
from hushword.lab.attacks.recovery import Recovery, Trial
from hushword.lab.attacks.transcripts import Training
from hushword.lab.attacks.views import Target
from hushword.lm.lexicon import START, Floats, Ids
from hushword.lm.model import Model
from hushword.privacy.noise import Noise
from hushword.progress import Progress
from hushword.protocol.stage import Files

WORDS = OPENING + HIDDEN

PEOPLE = {"plain": 200, "enclave": 2_000, "device": 1_400, "secagg": 1_400, "local": 1_400}
"""In one run. Fewer hide each other less, but the enclave needs many to release a model at all."""
FLEET = 20_000
"""Training on devices is planned for so many, so that the people are spread over many cohorts."""

_REPEATS = 3
"""On a device, a message typed so often has the full weight, and is not yet a burst."""
_KNOWN = 400
"""About so many messages of a rehearsal are learned from."""
_SEES = {"plain": "a device's gradient", "enclave": "the released model"}

_Trials = tuple[list[Trial], list[Trial]]


def excerpts(messages: Iterable[str], base: Model, count: int) -> Ids:
    """So many different ones in a random order, a row each: START, and WORDS words of a message.

    They are its first run of words that the network knows: a gradient can spell no others.
    """
    found: dict[bytes, Ids] = {}
    for message in messages:
        ids = base.encode([message])
        first = (base.rows[ids] > base.lexicon.unknown).tobytes().find(b"\1" * WORDS)
        if first > 0:
            words = ids[first : first + WORDS]
            found[words.tobytes()] = np.insert(words, 0, START)
        if len(found) == count:
            return np.array(list(found.values()))[np.argsort(Stream().words(count))]
    raise InputError(
        f"the attack needs {count:,} messages, half to leave out, with {WORDS} words in a row that "
        f"the network knows, and the text has {len(found):,}: lower --victims"
    )


@dataclass(frozen=True)
class Setup:
    target: Target
    noised: bool
    epsilon: float
    delta: float

    def rehearse(self, base: Model, messages: Ids, random: Stream) -> Floats:
        """The trust in each clue, from a run whose texts the attacker knows."""
        present, groups = self._run(base, messages, random)
        known: tuple[list[Known], list[Known]] = [], []
        for seen, devices in groups:
            devices = devices[: math.ceil(_KNOWN * len(devices) / len(messages))]
            for side, some in zip(known, (present[devices], ~present[devices]), strict=True):
                if some.any():
                    side.append((seen, seen.model.rows[messages[devices[some]]]))
        return fitted_trust(*known)

    def attack(self, base: Model, messages: Ids, trust: Floats, random: Stream) -> _Trials:
        """The trials of those whose text was in, and of the others."""
        present, groups = self._run(base, messages, random)
        trials: _Trials = [], []
        for seen, devices in groups:
            rows = seen.finish(seen.model.rows[messages[devices, :-HIDDEN]], trust)
            for device, guess in zip(devices, seen.model.vocabulary[rows], strict=True):
                trials[not present[device]].append((messages[device, -HIDDEN:], guess))
            guessed = sum(map(len, trials)) / len(messages)
            report(transcripts.TRAINED + (1 - transcripts.TRAINED) * guessed)
        return trials

    def _run(
        self, base: Model, messages: Ids, random: Stream
    ) -> tuple[NDArray[np.bool_], clues.Groups]:
        present, noise = np.argsort(random.words(len(messages))) % 2 == 0, Noise(random)
        repeats = present * (1 if self.target in ("plain", "enclave") else _REPEATS)
        texts = list(map(np.tile, messages, repeats))
        training = Training(base, texts, self.epsilon, self.delta, self.noised)
        if self.target == "plain":
            return present, clues.of_gradients(base, texts)
        if self.target == "enclave":
            released = transcripts.in_enclave(training, noise)
            return present, iter([(clues.of_model(base, released), np.arange(len(texts)))])
        rounds = transcripts.on_devices(self.target, FLEET, training, noise)
        return present, clues.of_rounds(base, rounds)


def attack(
    setups: Sequence[Setup], base: Model, messages: Ids, progress: Progress
) -> list[Recovery]:
    """Under noise, every message has a device in one of the runs. Without, one run is enough."""
    files, runs = base.to_files(), []
    trusts = on_all_cores(partial(_rehearse, files, messages), setups, "Rehearsing", progress)
    for setup, trust in zip(setups, trusts, strict=True):
        parts = np.array_split(messages, max(round(len(messages) / PEOPLE[setup.target]), 1))
        runs += [(setup, part, trust) for part in parts[: None if setup.noised else 1]]
    played = on_all_cores(partial(_attack, files), runs, "Training and attacking", progress)
    findings = []
    for setup in setups:
        own = (trials for (one, *_), trials in zip(runs, played, strict=True) if one == setup)
        sides = map(chain.from_iterable, zip(*own, strict=True))
        sees = _SEES.get(setup.target, "each round's model")
        sees += ", no noise" * (not setup.noised)
        findings.append(Recovery.of(setup.target, sees, setup.noised, *sides))
    return findings


def _rehearse(base: Files, messages: Ids, setup: Setup, random: Stream) -> Floats:
    return setup.rehearse(Model.from_files(base), messages[-PEOPLE[setup.target] :], random)


def _attack(base: Files, run: tuple[Setup, Ids, Floats], random: Stream) -> _Trials:
    setup, messages, trust = run
    return setup.attack(Model.from_files(base), messages, trust, random)
