import csv
import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from hushword import api, formats
from hushword.errors import InputError
from hushword.formats import dictionaries, onnx_step
from hushword.formats.output import write_files
from hushword.lm.network import SHAPES, Network
from tests import tiny_model

onnxruntime.disable_telemetry_events()
MESSAGES = tiny_model.FLEET.public[:200]


@pytest.fixture(scope="module")
def model():
    """As if training had changed the network, its words and the unigram."""
    base = tiny_model.base().with_words({"Rizz": 0.01, "slurword": 0.3})
    noise = np.random.default_rng(1).normal(0, 0.4, base.network.flat.size).astype("f4")
    vocabulary = np.append(base.vocabulary[:-2], [len(base.lexicon) - 2, len(base.lexicon) - 1])
    unigram = base.unigram ** np.float32(0.7)
    return replace(
        base,
        unigram=unigram / unigram.sum(),
        vocabulary=vocabulary.astype("i4"),
        network=base.network.like(base.network.flat + noise),
        mix=base.mix.model_copy(update={"familiar": 0.5}),
    )


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    write_files(folder, model.to_files() | {"withheld.txt": b"slurword\nthe\n"})
    return folder


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("user", "text"), *enumerate(MESSAGES)])
    return path


def top3(offers):
    """Of a function from the words so far to the chance of each word."""
    hits = []
    for message in MESSAGES:
        words = tiny_model.ENGLISH.tokens(message)
        for place, word in enumerate(words):
            chances = offers(["<s>", *words[:place]])
            hits.append(word in sorted(chances, key=lambda one: -chances[one])[:3])
    return np.mean(hits)


@pytest.mark.parametrize(("int8", "gate"), [(False, True), (True, True), (True, False)])
def test_onnxruntime_reaches_the_reported_accuracy(folder, text, tmp_path, int8, gate):
    exported = api.export(folder, tmp_path / "m.onnx", int8=int8, gate=gate, text=text)
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    assert onnx.load(tmp_path / "m.onnx").ir_version <= 9
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    words = [line.split("\t")[0] for line in (tmp_path / "m.words.tsv").read_text().splitlines()]
    sizes = [given.shape[1] for given in session.get_inputs()[1:]]

    def offers(before):
        cell, output = (np.zeros((1, size), "f4") for size in sizes)
        for word in before:
            row = np.array([words.index(word if word in words else "<unk>")])
            chances, cell, output = session.run(None, {"word": row, "cell": cell, "output": output})
        return dict(zip(words, chances[0], strict=True))

    assert 0.1 < exported.top3 == pytest.approx(top3(offers), abs=0.002)
    assert offers(["<s>"])["<unk>"] == offers(["<s>"])["<url>"] == 0
    assert sum(offers(["<s>", "rizz"]).values()) == pytest.approx(1, abs=1e-5)
    assert {"rizz", "slurword", "the"} & set(words) == {"rizz"}


def test_the_gate_keeps_what_the_trained_network_forgot(folder, text, tmp_path):
    gated = api.export(folder, tmp_path / "two.onnx", gate=True, text=text)
    alone = api.export(folder, tmp_path / "one.onnx", text=text)
    assert gated.top3 > alone.top3 + 0.05


def test_gboards_shape_fits_in_one_and_a_half_megabytes():
    shares = np.full(10_000, 1e-4, "f4")
    network = Network.initial(SHAPES["gboard"], shares, 5, np.random.default_rng(0))
    assert len(onnx_step.encode(network, shares > 0, int8=True)) < 1_500_000
    assert 0 < np.abs(onnx_step.rounded(network).flat - network.flat).max() < 0.01


def test_an_arpa_file_sums_to_one_and_reaches_the_reported_accuracy(folder, text, tmp_path):
    exported = api.export(folder, tmp_path / "m.arpa", text=text)
    rows = [line.split("\t") for line in (tmp_path / "m.arpa").read_text().splitlines()]
    listed = {tuple(row[1].split()): [*map(float, row[::2]), 0] for row in rows if len(row) > 1}
    words = [ngram[0] for ngram in listed if len(ngram) == 1]
    assert all(ngram[:-1] in listed for ngram in listed if len(ngram) > 1)
    assert "rizz" in words
    assert not {"slurword", "the"} & {word for ngram in listed for word in ngram}

    def log(ngram):
        return (
            listed[ngram][0]
            if ngram in listed
            else listed.get(ngram[:-1], [0, 0])[1] + log(ngram[1:])
        )

    def offers(before):
        return {word: 10 ** log((*before[-2:], word)) for word in words if word[0] != "<"}

    for context in [(), ("<s>",), max(listed, key=len)[:2]]:
        assert sum(10 ** log((*context, word)) for word in words) == pytest.approx(1, abs=1e-3)
    assert 0.7 * exported.model_top3 < exported.top3 == pytest.approx(top3(offers), abs=0.003)


@pytest.mark.parametrize("name", ["main.combined", "main.dict"])
def test_a_dictionary_keeps_its_words_and_gains_new_ones_and_bigrams(folder, text, tmp_path, name):
    vocab = tmp_path / "words.txt"
    vocab.write_text("\n".join([*tiny_model.FLEET.dictionary, "unused", "slurword"]))
    exported = api.export(folder, tmp_path / name, vocab=vocab, text=text)
    written = dictionaries.load(tmp_path / name)
    assert written.frequencies().keys() == {*vocab.read_text().split(), "Rizz"} - {"slurword"}
    assert written.offensive() == {"the"}
    assert not {"slurword", "the"} & {second for _, second in written.bigrams()}
    assert exported.top3 > 2 * api.export(folder, tmp_path / "plain.txt", text=text).top3


def test_a_word_with_a_space_stays_out_of_an_arpa_file(model, tmp_path):
    write_files(tmp_path / "m", model.with_words({"New York": 0.2}).to_files())
    api.export(tmp_path / "m", tmp_path / "m.arpa")
    assert "york" not in (tmp_path / "m.arpa").read_text()


def test_the_command_never_overwrites_and_names_a_missing_extra(
    hushword, folder, tmp_path, monkeypatch
):
    assert json.loads(hushword("export", folder, tmp_path / "m.onnx", "--json").stdout)["bytes"]
    assert "exists" in hushword("export", folder, tmp_path / "m.onnx").stderr
    assert "--int8 is for" in hushword("export", folder, tmp_path / "m.arpa", "--int8").stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "hushword.formats.onnx_step")
    monkeypatch.delattr(formats, "onnx_step")
    assert "'.[onnx]'" in hushword("export", folder, tmp_path / "n.onnx").stderr


def test_an_unknown_ending_is_refused_at_once_with_all_that_there_are(tmp_path):
    with pytest.raises(InputError, match=r"\.combined.*\.onnx or \.arpa"):
        api.export(tmp_path / "not even read", tmp_path / "model.tflite")
