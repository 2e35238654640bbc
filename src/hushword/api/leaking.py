"""Try to get text back out of the product."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, get_args

from hushword.api.attacking import check_range
from hushword.api.history import History
from hushword.api.inputs import Paths, Vocab, as_paths, listing
from hushword.api.local import carry_out
from hushword.api.plans import RunRoute, TrainingRoute, check_choice, run_plan
from hushword.crypto.stream import Stream
from hushword.formats.tables import Layout, read_people
from hushword.lab.attacks import canary, inversion, reconstruction
from hushword.lab.attacks.distinguishing import CONFIDENCE
from hushword.lab.attacks.jobs import on_all_cores
from hushword.lab.attacks.reconstruction import Setup
from hushword.lab.attacks.recovery import Recovery
from hushword.lab.demo_fleet import DemoFleet, generate
from hushword.lm.lexicon import Lexicon
from hushword.lm.model import Model
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import Progress, silent
from hushword.protocol.bundle import under
from hushword.protocol.tables import read_words
from hushword.protocol.task import check_budget
from hushword.text.tokens import Tokeniser

_WIDTH, _UNITS = 32, 32
_SPARE_ROWS = 32
"""For discovered words, so that no word of the dictionary loses its row."""
_MOST_DEVICES = 100_000
_USUAL = Layout()


@dataclass(frozen=True)
class Recoveries:
    ok: bool
    """Whether whole messages came back from no protected view, beyond what guessing gives."""
    gaining: list[str]
    """The routes where, in spite of the noise, a guess of the words or pairs gains by the text."""
    untested: list[str]
    """Those that gave up no whole message even without the noise, so that `ok` says nothing."""
    epsilon: float
    delta: float
    confidence: float
    findings: list[Recovery]

    @classmethod
    def of(cls, ok: bool, epsilon: float, delta: float, findings: list[Recovery]) -> Self:
        gaining = {
            found.route
            for found in findings
            if found.protected and max(found.word_gain.low, found.pair_gain.low) > 0
        }
        untested = [
            found.route
            for found in findings
            if not found.protected and found.message_gain.mean <= 0
        ]
        return cls(ok, sorted(gaining), untested, epsilon, delta, CONFIDENCE, findings)


@dataclass(frozen=True)
class Memorisation:
    ok: bool
    """Whether no one-person word was released, and their phrases' exposure is that of chance."""
    learned: bool
    """False if the private run gave its base model back, which then tells nothing."""
    epsilon: float
    delta: float
    devices: int
    confidence: float
    findings: list[canary.Leak]


def attack_inversion(
    via: TrainingRoute | None = None,
    *,
    epsilon: float = 8.0,
    delta: float = 1e-6,
    devices: int = 1_000,
    trials: int = 200,
    progress: Progress = silent,
) -> Recoveries:
    """The worst case: read messages back from a plain update, and from each route's own sums."""
    routes = _routes(via)
    check_budget(epsilon, delta)
    check_range("devices", devices, 100, _MOST_DEVICES)
    check_range("trials", trials, 10, 100_000)
    base = _base_model(generate(0), 0)
    invert = partial(inversion.attack, base, (devices, epsilon, delta), trials)
    found = on_all_cores(invert, ["plain", *routes], "Attacking the routes", progress)
    findings = list(chain.from_iterable(found))
    ok = not any(found.messages for found in findings if found.protected)
    return Recoveries.of(ok, epsilon, delta, findings)


def attack_reconstruction(
    text: Paths,
    base: Path | str,
    via: TrainingRoute | None = None,
    *,
    epsilon: float = 8.0,
    delta: float = 1e-6,
    victims: int = 1_000,
    layout: Layout = _USUAL,
    progress: Progress = silent,
) -> Recoveries:
    """Train the model `base` on messages of `text`, and read them back from what the host sees.

    Each route is attacked with its noise off, and then on. The result is not private.
    """
    routes = _routes(via)
    check_budget(epsilon, delta)
    check_range("victims", victims, 20, _MOST_DEVICES)
    model, people = Model.load(Path(base)), read_people(as_paths(text), layout, progress=progress)
    messages = reconstruction.excerpts(chain.from_iterable(people), model, 2 * victims)
    setups = [Setup("plain", False, epsilon, delta)]
    setups += [Setup(route, noised, epsilon, delta) for route in routes for noised in (False, True)]
    findings = reconstruction.attack(setups, model, messages, progress)
    ok = all(found.message_gain.low <= 0 for found in findings if found.protected)
    return Recoveries.of(ok, epsilon, delta, findings)


def attack_canary(
    via: RunRoute = "enclave",
    *,
    epsilon: float = 8.0,
    delta: float = 1e-6,
    devices: int = 2_000,
    progress: Progress = silent,
) -> Memorisation:
    """Plant secrets with 1, 10 and 100 people; then learn from the fleet plainly, and by `run`."""
    check_choice("--via", via, RunRoute)
    check_budget(epsilon, delta)
    check_range("devices", devices, canary.HOLDERS, _MOST_DEVICES)
    fleet, random = generate(devices), Stream()
    base = _base_model(fleet, _SPARE_ROWS)
    secrets = canary.plant(fleet.people, base, random)
    words, model = canary.without_privacy(fleet.people, base, progress)
    plain = canary.leaks(secrets, base, words, model, False, random)

    with _dictionary(fleet) as vocab:
        plan = run_plan(devices, epsilon, delta, vocab, base, {}, via)
    outputs = carry_out(fleet.people, plan, History(), progress).outputs
    words = set(base.tokeniser.fold_all(list(read_words(outputs["words.tsv"]))))
    model = Model.from_files(under(outputs, "model/"))
    private = canary.leaks(secrets, base, words, model, True, random)
    nobody, one = private[:2]
    ok = not one.words and one.exposure.low <= nobody.exposure.high
    learned = model.network.flat.tobytes() != base.network.flat.tobytes()
    return Memorisation(ok, learned, epsilon, delta, devices, CONFIDENCE, plain + private)


def _routes(via: TrainingRoute | None) -> tuple[TrainingRoute, ...]:
    if via is None:
        return get_args(TrainingRoute)
    check_choice("--via", via, TrainingRoute)
    return (via,)


def _base_model(fleet: DemoFleet, spare_rows: int) -> Model:
    english = Tokeniser("en")
    lexicon = Lexicon.build(dict.fromkeys(fleet.dictionary, 1.0), set(), english)
    shape = Shape(words=len(lexicon) + spare_rows, width=_WIDTH, units=_UNITS)
    return pretrained("en", lexicon, [lexicon.encode(fleet.public[:1_000], english)], shape, silent)


@contextmanager
def _dictionary(fleet: DemoFleet) -> Iterator[Vocab]:
    with TemporaryDirectory(prefix="hushword-") as folder:
        (path := Path(folder, "dictionary.txt")).write_bytes(listing(fleet.dictionary))
        yield Vocab.read(path, "en")
