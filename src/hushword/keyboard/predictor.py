"""The language model as the keyboard sees it: the shared one, with a person's own counts on top."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache

import numpy as np

from hushword.keyboard.alphabet import Alphabet, Codes
from hushword.keyboard.barred import barred
from hushword.keyboard.index import Index
from hushword.keyboard.personal import Personal, Words
from hushword.keyboard.typos import unmarked
from hushword.lm.lexicon import START_WORD, Flag, Floats, Ids, Lexicon
from hushword.lm.model import Model, State

_RAREST, _OWN_SHARE, _UNKNOWN_SHARE = 1e-8, 1e-4, 0.03
_STRIDE = 6
"""The network reads the last 6 to 11 words. Its start moves in strides, so states are reused."""
_OWN_WORDS, _OWN_WORDS_AFTER = 0.12, 60
"""The most weight that a person's word counts get, and after how many words they get half."""
_DOUBT, _DOUBT_PER_FOLLOWER = 3.0, 3.0
"""The shared model counts as so many uses of a phrase, and more where the person varies."""
_RUN = re.compile(r"(.)\1{2,}")


class Predictor(Set[str]):
    """Also the set of known words. The person's own take the ids after the model's."""

    def __init__(self, model: Model, withheld: Set[str], personal: Personal) -> None:
        self.model, self.withheld, self.personal = model, withheld, personal
        self.unknown = model.lexicon.unknown
        # The model's first use makes large temporary arrays, whose room the index can then take.
        model.distribution(model.start())
        self.alphabet = Alphabet.of(model.lexicon.word_lines)
        self.shared = Index(model.lexicon, self.alphabet)
        self._shared_id = lru_cache(4096)(self.shared.find)
        self.twins = lru_cache(4096)(self._twins)
        self._state = lru_cache(128)(self._read)
        self._chances = lru_cache(2)(self._mixed)
        self._suggestible = model.lexicon.suggestible.copy()
        self._barred = barred(model.lexicon, withheld)
        self._suggestible[[i for i in map(self.shared.find, self._barred) if i is not None]] = False
        self._own_ids: dict[str, int] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take up what has changed in `personal`."""
        first, counts = len(self.model.lexicon), self.personal.words
        before = {word: found for word, found in self._own_ids.items() if found < first}
        found = {word: before.get(word) or self._shared_id(word) for word in counts}
        new = [word for word in counts if found[word] is None]
        self._own_ids = {word: known for word, known in found.items() if known is not None}
        self._own_ids |= {word: first + place for place, word in enumerate(new)}
        lexicon = Lexicon(
            "".join(f"{word}\n" for word in new).encode(),
            "".join(f"{self.personal.spellings.get(word, '')}\n" for word in new).encode(),
            np.zeros(len(new), np.float32),
            np.zeros(len(new), np.uint8),
        )
        self._own = Index(lexicon, self.alphabet, first)
        allowed = np.array([self._barred.isdisjoint(_roots(word)) for word in new], bool)
        self.offerable = np.concatenate([self._suggestible, allowed])
        """False for placeholders, and for offensive, denied and unreviewed words."""
        self._own_counts = self._counted(())
        self._chances.cache_clear()

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.id_of(word) != self.unknown

    def __iter__(self) -> Iterator[str]:
        return map(self.word, range(len(self)))

    def __len__(self) -> int:
        return len(self.offerable)

    def id_of(self, word: str) -> int:
        found = self._own_ids.get(word) or self._shared_id(word)
        return self.unknown if found is None else found

    def word(self, word_id: int) -> str:
        index = self._index_of(word_id)
        return index.lexicon.word(word_id - index.first)

    def forms(self, word_id: int) -> list[str]:
        index = self._index_of(word_id)
        return index.lexicon.forms(word_id - index.first)

    def is_own(self, word_id: int) -> bool:
        return word_id >= self._own.first

    def is_discovered(self, word_id: int) -> bool:
        return self._has(word_id, Flag.DISCOVERED)

    def is_offensive(self, word_id: int) -> bool:
        """Marked so in the dictionary, or one of its words that a review has denied."""
        denied = self.word(word_id) in self.withheld and not self.is_discovered(word_id)
        return denied or self._has(word_id, Flag.OFFENSIVE)

    def is_barred(self, word: str) -> bool:
        return word in self._barred

    def search(self, query: Callable[[Index], Ids]) -> Ids:
        """Ask the model's words and the person's own."""
        return np.concatenate([query(i) for i in (self.shared, self._own) if len(i.lexicon)])

    def codes(self, ids: Ids) -> Codes:
        own = ids >= self._own.first
        codes = self.shared.codes(np.where(own, 0, ids))
        codes[own] = self._own.codes(ids[own])
        return codes

    def chances(self, before: Words) -> Floats:
        """For every id, the probability that it follows these words of a sentence. Read only."""
        return self._chances(before[max(0, len(before) // _STRIDE - 1) * _STRIDE :])

    def frequencies(self, ids: Ids) -> Floats:
        """Out of context, and by the dictionary or discovery alone."""
        listed = self.model.lexicon.frequencies
        shares: Floats = np.maximum(listed.take(ids, mode="clip"), _RAREST)
        shares[ids >= len(listed)] = _OWN_SHARE
        shares[ids == self.unknown] = _UNKNOWN_SHARE
        return shares

    def _has(self, word_id: int, flag: Flag) -> bool:
        return not self.is_own(word_id) and bool(
            int(self.model.lexicon.flags[word_id]) & flag.value
        )

    def _twins(self, word: str) -> list[str]:
        """The commoner words that are this one with accents or an apostrophe."""
        own, unigram = self._shared_id(word), self.model.unigram
        ids = self.shared.alike(word)
        commoner = map(self.word, ids[unigram[ids] > unigram[own]].tolist() if own else ())
        return [twin for twin in commoner if unmarked(twin) == word]

    def _index_of(self, word_id: int) -> Index:
        return self._own if self.is_own(word_id) else self.shared

    def _read(self, words: Words) -> State:
        if not words:
            return self.model.start()
        found = self._shared_id(words[-1])
        return self.model.advance(self._state(words[:-1]), found or self.unknown)

    def _counted(self, context: Words) -> tuple[Ids, Floats]:
        followers = self.personal.followers[context]
        ids = np.fromiter(map(self.id_of, followers), np.int32, len(followers))
        return ids, np.fromiter(followers.values(), np.float32, len(followers))

    def _mixed(self, before: Words) -> Floats:
        shared = self.model.distribution(self._state(before))
        if not self.personal.words:
            return shared
        last = (START_WORD, *before)[-2:]
        rest, layers = 1.0, []
        for context in dict.fromkeys((last, last[-1:])):
            if context in self.personal.followers:
                ids, counts = self._counted(context)
                doubt = _DOUBT + _DOUBT_PER_FOLLOWER * len(ids)
                rest /= float(counts.sum()) + doubt
                layers.append((ids, rest * counts))
                rest *= doubt
        ids, counts = self._own_counts
        each = _OWN_WORDS / (float(counts.sum()) + _OWN_WORDS_AFTER)
        layers.append((ids, rest * each * counts))
        chances = np.zeros(len(self), np.float32)
        np.multiply(shared, rest * (1 - each * float(counts.sum())), out=chances[: len(shared)])
        for ids, shares in layers:
            chances[ids] += shares
        return chances


@lru_cache(4096)
def _roots(word: str) -> tuple[str, ...]:
    """The word and its parts, each also without accents and stretched letters."""
    parts = {word, *re.split("['-]", word)}
    parts |= set(map(unmarked, parts))
    return tuple({_RUN.sub(run, part) for part in parts for run in (r"\1", r"\1\1")} | parts)
