"""The keyboard's time and memory, on usual input and on hostile input."""

import json
import logging
import random
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.keyboard_samples import hunspell, keyboards, messages, plain_words, toefl
from benchmarks.markdown import paragraph, section, table, within
from benchmarks.timing import seconds
from hushword.formats.output import write_files
from hushword.keyboard.engine import Keyboard
from hushword.lab.typist import Typist
from hushword.lm.model import Model
from hushword.lm.network import SHAPES, Network
from hushword.lm.vocabulary import commonest

KEYSTROKE, GLIDE, LOADING, MEGABYTES = 5, 30, 0.5, 60

LOAD = """
import json, sys, time, numpy
status = lambda name: next(int(l.split()[1]) for l in open("/proc/self/status") if name in l)
floor, start = status("VmRSS"), time.perf_counter()
from hushword.keyboard.engine import Keyboard
imported = time.perf_counter()
keyboard = Keyboard.load(sys.argv[1])
keyboard.suggest("how do I ins")
loaded = time.perf_counter()
for text, trace in map(json.loads, sys.stdin):
    keyboard.suggest(text), keyboard.proofread(text), keyboard.glide(trace, text)
    keyboard.learn(text)
print(imported - start, loaded - imported, (status("VmHWM") - floor) * 1024 / 1e6)
"""


def at_gboard_shape(model: Model) -> Model:
    """The same words and tables, under random networks of Gboard's size."""
    shape, unknown = SHAPES["gboard"], model.lexicon.unknown
    model = replace(model, vocabulary=commonest(model.unigram, unknown, shape.words))
    network = Network.initial(shape, model.row_shares, unknown, np.random.default_rng(0))
    memory = replace(model.memory, vocabulary=model.vocabulary, weights=network.flat.astype("f2"))
    return replace(model, network=network, memory=memory)


def timed(name: str, calls: Sequence[Callable[[], object]], limit: float = 0) -> tuple[object, ...]:
    p50, p99 = np.percentile([1e3 * seconds(call) for call in calls], (50, 99))
    return name, len(calls), f"{p50:.1f}", within(p99, limit, "{:.1f}") if limit else f"{p99:.1f}"


def traces_of(keyboard: Keyboard, texts: list[str]) -> list[tuple[str, object]]:
    typist = Typist(keyboard.layout, np.random.default_rng(0))
    return [(before, typist.trace(word)) for before, word in plain_words(keyboard, texts)]


def typing(keyboard: Keyboard, texts: list[str]) -> Iterator[tuple[object, ...]]:
    def press(text: str) -> None:
        if text.endswith(" "):
            keyboard.autocorrect(text[:-1])
        keyboard.suggest(text)

    presses = [partial(press, text[:cut]) for text in texts for cut in range(len(text) + 1)]
    yield timed("Keystroke", presses, KEYSTROKE)
    jumps = [partial(press, text[: len(text) // 2]) for text in texts]
    yield timed("First keystroke in the middle of a message", jumps, KEYSTROKE)
    glides = [partial(keyboard.glide, trace, text) for text, trace in traces_of(keyboard, texts)]
    yield timed("Glide", glides, GLIDE)
    yield timed("Proofreading a message", [partial(keyboard.proofread, text) for text in texts])
    keyboard.learn(messages("IRC", 1000, dev=True))
    yield timed("Keystroke, with 1,000 messages learned", presses, KEYSTROKE)
    keyboard.forget()


def loading(texts: list[str]) -> Iterator[tuple[str, ...]]:
    for name, keyboard in keyboards().items():
        work = "".join(json.dumps(pair) + "\n" for pair in traces_of(keyboard, texts)[:100])
        shapes = {"Default": keyboard.model, "Gboard's": at_gboard_shape(keyboard.model)}
        for shape, model in shapes.items():
            with TemporaryDirectory() as folder:
                write_files(Path(folder), model.to_files())
                command = [sys.executable, "-c", LOAD, folder]
                answer = subprocess.check_output(command, input=work, text=True)
            imports, load, peak = map(float, answer.split())
            figures = within(load, LOADING, "{:.2f}"), within(peak, MEGABYTES, "{:.1f}")
            yield name, shape, f"{imports:.2f}", *figures


def hostile(keyboard: Keyboard) -> Iterator[tuple[str, str]]:
    chance, units = (
        random.Random(0),
        ("a", "teh ", "to ", "a-", "我们", "e\u0301\u0301", "😀", ". "),
    )
    texts = [
        *(unit * 10**6 for unit in units),
        "".join(chance.choices("etaoinshr ", k=10**6)),
        "".join(map(chr, chance.choices(range(0x11000), k=10**6))),
    ]
    scribble = [(chance.uniform(0, 10), chance.uniform(0, 3)) for _ in range(10**6)]
    inputs = dict.fromkeys(("suggest", "compose", "correct", "proofread"), texts)
    for name, given in (inputs | {"glide": [scribble[:n] for n in (9, 99, 999, 10**6)]}).items():
        slowest = max(seconds(partial(getattr(keyboard, name), one)) for one in given)
        yield f"`{name}`", f"{1e3 * slowest:,.0f}"


def main() -> None:
    section(
        "Keyboard speed",
        """On IRC messages, with the [main job's](#main-job) words and tables under random networks
        of Gboard's shape. A keystroke is `suggest`, and at a space `autocorrect` too.""",
    )
    keyboard, texts = Keyboard(at_gboard_shape(keyboards()["Trained"].model)), messages("IRC", 150)
    table(("Call", "Calls", "Median, ms", "99th percentile, ms"), typing(keyboard, texts))
    typed = [wrong for wrong, _ in toefl()[:500]]
    ours = seconds(lambda: list(map(keyboard.correct, typed))) * 1e3 / len(typed)
    peer = seconds(partial(hunspell, typed)) * 1e3 / len(typed)
    paragraph(
        f"""A misspelling of TOEFL-Spell takes {ours:.1f} ms, and {peer:.1f} ms in Hunspell. Loading
        is timed in a new process, up to the first suggestion. Memory is the peak above the
        interpreter and NumPy, after 100 words. A trained model also keeps its pre-trained
        network."""
    )
    table(("Model", "Shape", "Imports, s", "Loading, s", "Memory, MB"), loading(texts))
    paragraph("On hostile texts of a million characters or more, and traces of a million points:")
    logging.disable()
    table(("Call", "Slowest, ms"), hostile(keyboard))


if __name__ == "__main__":
    main()
