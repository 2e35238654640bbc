"""The fleets on which discovery is measured, and its two halves without envelopes."""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.inputs import DATA, DICTIONARIES
from hushword import api
from hushword.api.inputs import Vocab
from hushword.crypto.stream import Stream
from hushword.formats.tables import read_people
from hushword.lab.generated import counted, generated
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.entries import Keys
from hushword.protocol.stage import Files
from hushword.protocol.tables import read_words
from hushword.protocol.task import Stage
from hushword.protocol.upload import Envelope
from hushword.text.tokens import Tokeniser
from hushword.workloads.base import AggregateHalf, DeviceHalf
from hushword.workloads.holdings import Holdings

LN3, DELTA = math.log(3), 1e-8
EPSILONS = {"ln 3": LN3, "4": 4.0}
CORPORA = {
    "en_ubuntu_irc": "Ubuntu IRC",
    "en_ubuntu_irc_test": "Ubuntu IRC, other people",
    "en_commit_subjects": "Commit subjects",
    "en_reddit_one_comment_per_user": "Reddit, a comment each",
    "es_learner_essays": "Spanish essays",
    "id_tatoeba": "Indonesian Tatoeba",
    "zh_tatoeba": "Chinese Tatoeba",
}
LARGE_CORPORA = "en_ubuntu_irc", "en_commit_subjects", "en_reddit_one_comment_per_user"
_CONSONANTS = [letter for letter in ascii_lowercase if letter not in "aeiouy"]
_KNOWN = "i think that we should try this one again when you have some time"


def people(corpus: str) -> list[list[str]]:
    return list(read_people([DATA / "users" / f"{corpus}.jsonl.gz"]))


def messages(corpus: str) -> list[str]:
    return [text for person in people(corpus) for text in person]


@cache
def vocab(language: str) -> Vocab:
    return Vocab.read(DICTIONARIES[language], language)


def contributions(device: DeviceHalf, fleet: Iterable[Sequence[str]]) -> list[bytes]:
    random = Stream()
    return [device.contribution(own, random) for own in fleet]


def released(aggregate: AggregateHalf, sent: Iterable[bytes]) -> Files:
    return aggregate.step(0, sent, b"", Noise(Stream()), silent).outputs


def upload_size(stage: Stage) -> int:
    """With its envelope."""
    keys = Keys(task="00" * 32, sealing="00" * 32, signing="00" * 32, expires=1)
    return Envelope(keys, 0, stage.contribution_size).size


def candidates(
    fleet: Sequence[Sequence[str]], tokeniser: Tokeniser, known: Set[str]
) -> tuple[Holdings, Counter[str], Counter[str]]:
    """All that devices could send, before any cap; each word's uses; and its mean share."""
    numbers: dict[str, int] = {}
    devices, words = [], []
    uses, shares = Counter(), Counter()
    for device, own in enumerate(fleet):
        text = "\n".join(own)
        typed = len(tokeniser.cased(text, known))
        for word in tokeniser.fold_all(tokeniser.unknown(text, known)):
            devices.append(device)
            words.append(numbers.setdefault(word, len(numbers)))
            uses[word] += 1
            shares[word] += 1 / (typed * len(fleet))
    return counted(np.array(devices), np.array(words), len(fleet)), uses, shares


def spelled(number: int) -> str:
    """A pronounceable word of eight letters for each number of a generated fleet."""
    syllables = []
    for _ in range(4):
        number, syllable = divmod(number, 100)
        syllables.append(_CONSONANTS[syllable // 5] + "aeiou"[syllable % 5])
    return "".join(syllables)


def unknown_words(devices: int, each: int) -> Iterator[list[str]]:
    held, numbers = generated(devices, each, seed=1).compacted()
    spellings = list(map(spelled, numbers.tolist()))
    for start, end in pairwise(held.starts.tolist()):
        yield [spellings[word] for word in held.words[start:end].tolist()]


def chatting(devices: int) -> Iterator[list[str]]:
    """Each person has ten unknown words or so, two to a message of sixteen."""
    for words in unknown_words(devices, 10):
        yield [" ".join([_KNOWN, *words[start : start + 2]]) for start in range(0, len(words), 2)]


def written(folder: Path, fleet: Iterable[Sequence[str]]) -> Path:
    with (folder / "chat.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(("user", "text"))
        rows.writerows((user, text) for user, own in enumerate(fleet) for text in own)
    return folder / "chat.csv"


def found_in(out: Path) -> list[str]:
    return list(read_words((out / "words.tsv").read_bytes()))


def discover(fleet: Iterable[Sequence[str]], known: Iterable[str], **options: Any) -> list[str]:
    """The whole of `discover`, envelopes included, from files as a user would give them."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "known.txt").write_text("\n".join(known), encoding="utf-8")
        api.discover(written(folder, fleet), folder / "known.txt", folder / "out", **options)
        return found_in(folder / "out")
