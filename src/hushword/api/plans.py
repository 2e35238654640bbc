"""From a command's options to the stages and public files of its task.

A plan reads public facts only: the dictionary, the base model, earlier releases, and the number of
devices.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from hushword.api.history import History
from hushword.api.inputs import Vocab, given_words, listing
from hushword.errors import InputError
from hushword.formats.review import read_withheld
from hushword.lm.model import Model
from hushword.privacy.events import Event
from hushword.protocol.bundle import prefixed
from hushword.protocol.device_plans import plan_on_devices, too_few_on_devices
from hushword.protocol.frequencies import FrequenciesStage, plan_frequencies
from hushword.protocol.stage import Files
from hushword.protocol.summed_words import plan_summed_words
from hushword.protocol.task import Anchors, Guarantee, Stage, Task, check_budget, digests
from hushword.protocol.training import plan_training, too_few
from hushword.protocol.trie import TrieSetting, TrieStage, alphabet_of, plan_trie
from hushword.protocol.union import UnionStage
from hushword.protocol.words import plan_corrections, plan_words
from hushword.text.tokens import VERSION

What = Literal["words", "corrections", "frequencies"]
DiscoveryRoute = Literal["enclave", "secagg", "local"]
RunRoute = Literal["enclave", "device"]
TrainingRoute = Literal["enclave", "device", "secagg", "local"]

DISCOVERY_EPSILON = 1.0986
_WORDS_EPSILON, _WORDS_DELTA = 0.3, 0.3
"""The parts of a run's ε and δ that discovery would cost on its own."""


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    inputs: Files
    language: str
    delta: float

    def task(self, anchors: Anchors, expires: int) -> Task:
        return Task(
            language=self.language,
            tokeniser=VERSION,
            inputs=digests(self.inputs),
            stages=self.stages,
            guarantee=Guarantee.of(self.stages, self.delta),
            anchors=anchors,
            expires=expires,
        )


@dataclass(frozen=True)
class Discovery:
    """The options of a discovery. It can be built only from ones that go together."""

    what: What = "words"
    via: DiscoveryRoute = "enclave"
    epsilon: float | None = None
    """ln 3, unless it follows from `setting`."""
    delta: float = 1e-8
    setting: TrieSetting | None = None

    def __post_init__(self) -> None:
        check_choice("--what", self.what, What)
        check_choice("--via", self.via, DiscoveryRoute)
        check_budget(self.budget, self.delta)
        if self.what != "words" and self.via != "enclave":
            raise InputError(f"{self.what} are found only with --via enclave")
        if self.setting and self.via != "local":
            raise InputError("--votes and --local-epsilon belong to --via local")
        if self.setting and self.epsilon is not None:
            raise InputError("ε follows from --votes and --local-epsilon: give those or --epsilon")

    @property
    def budget(self) -> float:
        return DISCOVERY_EPSILON if self.epsilon is None else self.epsilon

    def plan(self, devices: int, vocab: Vocab, history: History) -> Plan:
        tokeniser, budget = vocab.tokeniser, (self.budget, self.delta)
        earlier = history.words(tokeniser.language)
        inputs = vocab.known(earlier)
        stage: UnionStage | FrequenciesStage | TrieStage
        if self.what == "corrections":
            stage = plan_corrections(devices, *budget)
            known = history.corrections(tokeniser.language)
            pairs = ("\t".join(tokeniser.fold_all(pair)) for pair in known)
            inputs = {"known.txt": listing(pairs)}
        elif self.what == "frequencies":
            stage = plan_frequencies(*budget)
            # A word that the review holds back is not in the dictionary, so it counts as missing.
            withheld = read_withheld(history.folder) if history.folder else frozenset()
            inputs = vocab.known(set(tokeniser.fold_all(earlier)) - withheld)
        elif self.via == "secagg":
            stage = plan_summed_words(devices, *budget)
        elif self.via == "local":
            alphabet = alphabet_of(inputs["known.txt"].decode())
            stage = plan_trie(devices, *budget, alphabet, self.setting)
        else:
            stage = plan_words(devices, *budget)
        _warn(stage.outlook(devices))
        return Plan((stage,), inputs, tokeniser.language, self.delta)


def check_choice(option: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{option} must be one of {', '.join(get_args(choices))}, not {value}")


def training_plan(
    devices: int,
    epsilon: float,
    delta: float,
    base: Model,
    words: Mapping[str, float],
    via: TrainingRoute = "enclave",
) -> Plan:
    files = base.to_files()
    stages = _training(via, devices, epsilon, delta, files, ())
    return Plan(stages, given_words(words) | prefixed(files, "base/"), base.language, delta)


def run_plan(
    devices: int,
    epsilon: float,
    delta: float,
    vocab: Vocab,
    base: Model,
    found_before: Mapping[str, float],
    via: RunRoute = "enclave",
) -> Plan:
    files = base.to_files()
    finding = plan_words(devices, epsilon * _WORDS_EPSILON, delta * _WORDS_DELTA, alone=False)
    _warn(finding.outlook(devices))
    training = _training(via, devices, epsilon, delta, files, finding.events(0))
    inputs = vocab.known(found_before) | given_words(found_before) | prefixed(files, "base/")
    return Plan((finding, *training), inputs, base.language, delta)


def _training(
    via: TrainingRoute,
    devices: int,
    epsilon: float,
    delta: float,
    base: Files,
    spent: Sequence[Event],
) -> tuple[Stage, ...]:
    if via == "enclave":
        _warn(too_few(devices, epsilon, delta))
        return (plan_training(devices, epsilon, delta, base, spent),)
    _warn(too_few_on_devices(via, devices, epsilon, delta))
    return plan_on_devices(via, devices, epsilon, delta, base, spent)


def _warn(message: str | None) -> None:
    if message:
        logging.getLogger(__name__).warning(message)
