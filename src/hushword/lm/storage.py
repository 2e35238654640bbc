"""The three files of a model folder. docs/training.md describes them."""

import json
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, ValidationError
from safetensors import SafetensorError

from hushword.errors import InputError
from hushword.lm.lexicon import START, START_WORD, Floats, Ids, Lexicon
from hushword.lm.memory import Fisher, Memory
from hushword.lm.network import Network, Shape
from hushword.lm.ngrams import ID_MASK, MOST_FOLLOWERS, Ngrams
from hushword.record import Digest, Record, digest, first_problem
from hushword.text import tokens

VERSION = 1
NAMES = MANIFEST, WORDS, WEIGHTS = "model.json", "words.json", "weights.safetensors"

Weight = Annotated[float, Field(ge=0, le=1)]


class Mix(Record):
    network: Weight
    """The network's weight against the unigram."""
    public: Weight
    """The weight of each table counted on public text."""
    private: Weight
    """The weight of each table of noised counts."""
    familiar: Weight = 0
    """That of each public table where a message reads like the public text, if it is larger.

    Unless it is 0, the pre-trained network also takes the trained one's place there.
    """

    def of(self, table: Ngrams, likeness: Floats) -> Floats:
        """A table's weight, for each chance that the message is of the public text's kind."""
        if table.private:
            return self.private * (1 - likeness)
        return self.public + max(self.familiar - self.public, 0) * likeness


class _Table(Record):
    order: Literal[2, 3]
    private: bool


class _Manifest(Record):
    version: int
    language: str
    tokeniser: int
    shape: Shape
    mix: Mix
    tables: tuple[_Table, ...]
    sha256: dict[str, Digest]


class Parts(NamedTuple):
    language: str
    lexicon: Lexicon
    unigram: Floats
    vocabulary: Ids
    network: Network
    tables: tuple[Ngrams, ...]
    mix: Mix
    memory: Memory


def encode(parts: Parts) -> dict[str, bytes]:
    lexicon = parts.lexicon
    arrays: dict[str, NDArray[Any]] = {
        "frequencies": lexicon.frequencies,
        "flags": lexicon.flags,
        "unigram": parts.unigram,
        "vocabulary": parts.vocabulary,
        "network": parts.network.flat,
        "public.text": parts.memory.text,
        "public.unigram": parts.memory.unigram,
        "public.vocabulary": parts.memory.vocabulary,
        "public.network": parts.memory.weights,
        "fisher.places": parts.memory.fisher.places,
        "fisher.values": parts.memory.fisher.values,
    }
    for number, table in enumerate(parts.tables):
        arrays |= {f"keys.{number}": table.keys, f"shares.{number}": table.shares}
    words = {"words": lexicon.word_lines.decode(), "spellings": lexicon.spelling_lines.decode()}
    files = {
        WORDS: json.dumps(words, ensure_ascii=False, separators=(",", ":")).encode(),
        WEIGHTS: safetensors.numpy.save(arrays),
    }
    manifest = _Manifest(
        version=VERSION,
        language=parts.language,
        tokeniser=tokens.VERSION,
        shape=parts.network.shape,
        mix=parts.mix,
        tables=tuple(_Table.model_validate(table, from_attributes=True) for table in parts.tables),
        sha256={name: digest(data) for name, data in files.items()},
    )
    return {MANIFEST: manifest.model_dump_json(indent=2).encode() + b"\n", **files}


def decode(read: Callable[[str], bytes]) -> Parts:
    """Reads one file at a time, and the largest first, which keeps a keyboard's peak memory low."""

    def checked(name: str) -> bytes:
        data = read(name)
        _require(digest(data) == manifest.sha256[name], f"{name} has the wrong hash")
        return data

    try:
        manifest = _read_manifest(read(MANIFEST))
        arrays = safetensors.numpy.load(checked(WEIGHTS))
        return _assemble(manifest, json.loads(checked(WORDS)), arrays)
    except KeyError as error:
        cause = f"it lacks {error}"
    except ValidationError as error:
        cause = f"{MANIFEST}: {first_problem(error)}"
    except json.JSONDecodeError:
        cause = "its JSON does not parse"
    except (ValueError, TypeError, RecursionError, SafetensorError) as error:
        cause = str(error)
    raise InputError(f"the model is damaged: {cause}")


def _read_manifest(data: bytes) -> _Manifest:
    fields = json.loads(data)
    if fields["version"] != VERSION:
        raise InputError(f"the model's format is not version {VERSION}, which this Hushword reads")
    manifest = _Manifest.model_validate(fields)
    if manifest.tokeniser != tokens.VERSION:
        raise InputError(
            f"the model was made with version {manifest.tokeniser} of the tokeniser, "
            f"and this Hushword has version {tokens.VERSION}"
        )
    return manifest


def _assemble(manifest: _Manifest, listed: Any, arrays: dict[str, NDArray[Any]]) -> Parts:
    def array(name: str, kind: str, size: int | None = None, signed: bool = False) -> NDArray[Any]:
        values = arrays[name]
        fits = values.dtype == kind and values.ndim == 1 and size in (None, len(values))
        _require(fits, f"{name} has the wrong type or size")
        in_range = np.isfinite(values).all() and (signed or (values >= 0).all())
        _require(in_range, f"{name} holds a number out of range")
        return values

    words, spellings = (str.encode(listed[name]) for name in ("words", "spellings"))
    size = words.count(b"\n")
    opened = words.startswith(f"{START_WORD}\n".encode())
    _require(opened and words.endswith(b"\n"), "the words are malformed")
    _require(spellings.count(b"\n") == size, "the spellings are malformed")
    lexicon = Lexicon(
        words, spellings, array("frequencies", "f4", size), array("flags", "u1", size)
    )

    def network_of(vocabulary: Ids, weights: NDArray[Any]) -> Network:
        reserved = lexicon.unknown + 1
        _require(
            np.array_equal(vocabulary[:reserved], np.arange(reserved))
            and reserved < len(vocabulary) <= manifest.shape.words
            and (np.diff(vocabulary, append=size) > 0).all(),
            "the vocabulary does not fit the words",
        )
        return Network(manifest.shape, len(vocabulary), lexicon.unknown, weights)

    # At width 1 a text's rows meet a vector, and OpenBLAS's SSE kernels add such a product up in
    # an order that follows the rows' address. The texts before it would change its rounding.
    _require(manifest.shape.width > 1, "the network is too narrow")
    vocabulary, weights = array("vocabulary", "i4"), array("network", "f4", signed=True)
    network = network_of(vocabulary, weights)
    # A task brings its own base model. One on which some word fails, or takes all of the memory,
    # would tell the host who typed that word, so no table may be other than training makes them.
    _require(len(set(manifest.tables)) == len(manifest.tables), "a table is repeated")
    tables = []
    for number, table in enumerate(manifest.tables):
        keys = array(f"keys.{number}", "i8")
        _require((np.diff(keys) > 0).all() and (keys & ID_MASK < size).all(), "bad n-grams")
        _require((keys & ID_MASK >= lexicon.unknown).all(), "an n-gram ends in no word")
        apart = keys[MOST_FOLLOWERS:] ^ keys[:-MOST_FOLLOWERS] > ID_MASK
        _require(apart.all(), "a context has too many followers")
        shares = array(f"shares.{number}", "f4", len(keys))
        tables.append(Ngrams(table.order, table.private, keys, shares))
    unigram = array("unigram", "f4", size)
    text, public = array("public.text", "i4"), array("public.unigram", "f4")
    is_text = (text < size).all() and (not len(text) or text[0] == START != text[-1])
    _require(is_text and len(public) <= size, "the public text does not fit the words")
    places = array("fisher.places", "i4")
    _require((places < len(weights)).all(), "the Fisher diagonal does not fit the network")
    fisher = Fisher(places, array("fisher.values", "f2", len(places)))
    first = array("public.vocabulary", "i4"), array("public.network", "f2", signed=True)
    if any(map(len, first)):
        network_of(*first)
    memory = Memory(text, public, fisher, *first)
    language, mix = manifest.language, manifest.mix
    return Parts(language, lexicon, unigram, vocabulary, network, tuple(tables), mix, memory)


def _require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
