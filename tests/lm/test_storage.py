import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from hushword.errors import InputError
from hushword.formats.output import write_files
from hushword.lm.model import Model
from hushword.lm.network import Network
from hushword.lm.ngrams import ID_BITS, MOST_FOLLOWERS, Ngrams
from hushword.lm.storage import MANIFEST, NAMES, WEIGHTS, WORDS
from hushword.record import digest
from tests.tiny_model import base


def with_manifest(files, **fields):
    return files | {MANIFEST: json.dumps(json.loads(files[MANIFEST]) | fields).encode()}


def rehashed(name, data):
    files = base().to_files() | {name: data}
    return with_manifest(files, sha256={name: digest(files[name]) for name in (WORDS, WEIGHTS)})


def test_a_model_reads_back_as_it_was_written(tmp_path):
    write_files(tmp_path, base().to_files())
    assert Model.load(tmp_path).to_files() == base().to_files()


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_file_is_named(tmp_path, name):
    write_files(tmp_path, base().to_files())
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match=name):
        Model.load(tmp_path)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_cut_short_is_damage(name, kept):
    files = base().to_files()
    with pytest.raises(InputError, match="damaged"):
        Model.from_files(files | {name: files[name][: int(kept * len(files[name]))]})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "not version 1"),
        ({"tokeniser": 99}, "version 99 of the tokeniser"),
        ({"language": "not a tag"}, "not a tag"),
        ({"mix": {"network": 2}}, "damaged"),
        ({"shape": {"words": 128, "width": 5, "units": 16}}, "damaged"),
        ({"extra": 1}, "damaged"),
    ],
)
def test_a_wrong_manifest_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Model.from_files(with_manifest(base().to_files(), **fields)).encode(["hello"])


@pytest.mark.parametrize("name", sorted(safetensors.numpy.load(base().to_files()[WEIGHTS])))
@pytest.mark.parametrize("fault", ["missing", "type", "nested", "value"])
def test_a_wrong_array_is_damage_even_with_the_right_hash(name, fault):
    arrays = safetensors.numpy.load(base().to_files()[WEIGHTS])
    good = arrays.pop(name)
    if fault != "missing":
        poison = np.nan if good.dtype.kind == "f" else np.iinfo(good.dtype).max
        arrays[name] = {
            "type": good.astype(np.float64),
            "nested": good[None],
            "value": np.append(good, np.array(poison, good.dtype)),
        }[fault]
    with pytest.raises(InputError, match="damaged"):
        Model.from_files(rehashed(WEIGHTS, safetensors.numpy.save(arrays)))


@pytest.mark.parametrize("words", [b"[]", b"7", b'{"words":[1],"spellings":{}}', b"\xff"])
def test_wrong_words_are_damage_even_with_the_right_hash(words):
    with pytest.raises(InputError, match="damaged"):
        Model.from_files(rehashed(WORDS, words))


def table(context, followers):
    keys = np.array([context << ID_BITS | word for word in followers])
    return Ngrams(2, False, keys, np.full(len(keys), 0.01, np.float32))


def test_a_model_on_which_only_some_texts_would_fail_is_refused():
    model = base()
    word, reserved = model.lexicon.unknown + 1, model.lexicon.unknown
    fullest = table(word, range(word, word + MOST_FOLLOWERS))
    Model.from_files(replace(model, tables=(fullest,)).to_files())
    wordless = Network(model.network.shape, word, reserved)
    narrow = model.network.shape.model_copy(update={"width": 1})
    for changes, cause in (
        ({"network": Network(narrow, len(model.vocabulary), reserved)}, "too narrow"),
        ({"tables": (table(word, [reserved - 1]),)}, "ends in no word"),
        ({"tables": (table(word, range(word, word + MOST_FOLLOWERS + 1)),)}, "too many followers"),
        ({"tables": (fullest, fullest)}, "repeated"),
        ({"vocabulary": model.vocabulary[:word], "network": wordless}, "vocabulary does not fit"),
    ):
        with pytest.raises(InputError, match=cause):
            Model.from_files(replace(model, **changes).to_files())
    with pytest.raises(InputError, match="at most 2,097,151 words"):
        replace(model, lexicon=replace(model.lexicon, flags=np.zeros(2**ID_BITS, np.uint8)))
