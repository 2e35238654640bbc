"""Why a person should look at a discovered word before it ships.

Only released words and public lists are read here, so flagging costs no privacy.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from hushword.formats.dictionaries import Dictionary
from hushword.formats.review import Flag
from hushword.keyboard.barred import curses
from hushword.keyboard.typos import VOWELS, Speller, skeleton, unmarked
from hushword.text.characters import UNSPACED, pattern
from hushword.text.tokens import Tokeniser, is_placeholder

TYPO_ODDS = 3.0

_STRETCH = regex.compile(r"(\pL)\1\1")
_SEAM = regex.compile(r"(?=.{9})(?!.*(\pL)\1{3})(?!.*(\pL)\2\2.{0,2}$)")
"""A long word with just three of a letter well inside it may be a compound: `Schifffahrt`."""
_UNSPACED = pattern(UNSPACED)
_LETTERS_ONLY = regex.compile(r"[\pL\pM'’]+")
_DISGUISES = str.maketrans("013457@$!", "oieastasi", " -_.")
_INNER_DIGITS = regex.compile(r"\pL+\d+\pL+")
_ADDRESS = regex.compile(r"\S@|^@|://|^www\.|\pL\.\pL{2,}$|\pL_\pL")
_NUMBERED = regex.compile(r"(\pL{3,})[-_.]?(\d{2,})\pL?")
_TWO_NAMES = regex.compile(r"(\p{Lu}\p{Ll}{2,})(\p{Lu}\p{Ll}{2,})")
_CURSE_SHARE = 1e-4
"""Dictionaries rank offensive words far lower than people type them."""
_PRONOUN_SHARE = 5e-4
"""Only after a word this common is `'s` a verb, as in `there's`; `distros` is a fair plural."""
_LONGEST = 64


class Finding(NamedTuple):
    flag: Flag
    note: str


_NEAR_A_CURSE = Finding("offensive", "one slip from an offensive word")


class Flagger:
    def __init__(self, dictionary: Dictionary, tokeniser: Tokeniser, deny: Iterable[str]) -> None:
        self._tokeniser = tokeniser
        spelled = dictionary.frequencies()
        measured = len(set(spelled.values()) - {0.0}) > 1
        if not measured:
            spelled = _by_length(spelled)
        # English curses travel, so they are held in any language whose dictionary lacks them.
        listed = curses(tokeniser.language) | (curses("en") - spelled.keys())
        marked = dictionary.offensive() | listed
        self._spelling: dict[str, str] = {}
        shares: dict[str, float] = {}
        for word, folded in zip(spelled, tokeniser.fold_all(spelled), strict=True):
            if word not in marked and spelled[word] > shares.get(folded, 0.0):
                self._spelling[folded], shares[folded] = word, spelled[word]
        self._denied = set(tokeniser.fold_all(deny))
        self._long_denied = [word for word in self._denied if len(word) > 4]
        self._marked = set(tokeniser.fold_all(marked)) - shares.keys()
        # AOSP also marks short names and abbreviations, such as "Ed" and "kW": no root of a curse.
        roots = tokeniser.fold_all(
            word for word in marked if (word.islower() and len(word) > 3) or _UNSPACED.match(word)
        )
        self._roots = self._denied | (self._marked & set(roots))
        self._plain_roots = {unmarked(root).translate(_DISGUISES) for root in self._roots}
        self._clipped_roots = {clipped for root in self._roots for clipped in _clipped(root)}
        self._root_skeletons = {skeleton(root) for root in self._plain_roots}
        self._shares = {word: share for word, share in shares.items() if word not in self._denied}
        self._speller = Speller(self._shares | dict.fromkeys(self._roots, _CURSE_SHARE), measured)
        self._listed = {
            tokeniser.fold(wrong): right
            for wrong, right in dictionary.corrections().items()
            if tokeniser.fold(wrong) != tokeniser.fold(right)
        }

    def check(self, word: str, share: float) -> Finding:
        """The gravest reason to hold the word back. A note never spells out an offensive word."""
        folded = self._tokeniser.fold(word)
        if folded in self._denied:
            return Finding("offensive", "on a deny list")
        if folded in self._marked:
            return Finding("offensive", "known as offensive")
        if len(folded) > _LONGEST:
            return Finding("personal", "too long for a word")
        if self._hides_a_curse(folded):
            return Finding("offensive", "a form of an offensive word")
        if reason := self._personal(word, folded):
            return Finding("personal", reason)
        if extractOne(folded, self._long_denied, scorer=OSA.distance, score_cutoff=1):
            return _NEAR_A_CURSE
        if _UNSPACED.search(word) or not _LETTERS_ONLY.fullmatch(word):
            return Finding("", "")
        if _is_stretched(word, folded):
            plain = self._unstretched(folded)
            if plain or not _SEAM.match(folded):
                return Finding("stretched", f"for {self._spelling[plain]}" if plain else "")
        meant = self._meant(word, folded, share)
        if meant is None:
            veiled = folded in self._clipped_roots
            return _NEAR_A_CURSE if veiled and not word.isupper() else Finding("", "")
        if meant in self._roots or meant in self._marked:
            return _NEAR_A_CURSE
        return Finding("typo", f"for {self._spelling.get(meant, meant)}")

    def offends(self, word: str) -> bool:
        """For any word, new or not. Of the dictionary's own, only its marks and denials count."""
        if self._tokeniser.fold(word) in self._shares:
            return False
        return self.check(word, 0.0).flag == "offensive"

    def _unstretched(self, folded: str) -> str | None:
        """The word that the runs shorten to, with a lean to the longer: `cool`, not `col`."""
        runs = regex.sub(r"(\pL)\1+", r"\1+", folded)
        words = [w for w in self._speller.alike(folded) if w in self._shares]
        fitting = (word for word in words if regex.fullmatch(runs, word))
        return max(fitting, key=lambda word: self._shares[word] * 10 ** len(word), default=None)

    def _hides_a_curse(self, folded: str) -> bool:
        plain = unmarked(folded).translate(_DISGUISES)
        if plain in self._plain_roots and any(map(str.isalpha, folded)):
            return True
        if plain in self._marked and _INNER_DIGITS.fullmatch(folded):
            return True
        if skeleton(plain) != plain and skeleton(plain) in self._root_skeletons:
            return True
        if _UNSPACED.search(folded):
            ends = range(len(folded) + 1)
            return any(folded[i:j] in self._roots for i in ends for j in ends[i + 1 :])
        if not self._roots.isdisjoint(regex.split(r"[-'\d]+", folded)):
            return True
        for cut in range(3, len(folded)):
            head, tail = folded[:cut], folded[cut:]
            ending = (cut > 3 and len(tail) <= (3 if head in self._denied else 2)) or tail == "s"
            if head in self._roots and (ending or (len(tail) > 3 and tail in self._shares)):
                return True
            curse = tail in self._roots or tail in self._marked
            if curse and len(tail) > 2 and cut > 3 and head in self._shares:
                return True
        return False

    def _personal(self, word: str, folded: str) -> str:
        if _ADDRESS.search(folded):
            return "looks like an address or a login"
        if sum(map(str.isdigit, word)) > 5 or any(
            map(is_placeholder, self._tokeniser.tokens(word))
        ):
            return "looks like a number or a key"
        if numbered := _NUMBERED.fullmatch(folded):
            stem, digits = numbered.groups()
            chosen = regex.fullmatch(r"(19|20)\d\d|123\d*", digits)
            if self._is_name(stem) or (chosen and (len(stem) > 3 or stem in self._shares)):
                return "looks like a login or a password"
        if (names := _TWO_NAMES.fullmatch(word)) and all(map(self._is_name, names.groups())):
            return "looks like a full name"
        return ""

    def _is_name(self, word: str) -> bool:
        return self._spelling.get(self._tokeniser.fold(word), "").istitle()

    def _meant(self, word: str, folded: str, share: float) -> str | None:
        if folded in self._listed:
            return self._tokeniser.fold(self._listed[folded])
        if len(folded) < 3 or word[1:] != word[1:].lower():
            return None  # Capitals inside a word are typed on purpose.
        for known in self._speller.alike(folded):
            # Many people leave out accents and apostrophes, so a high share is no defence.
            possessive = known.endswith("'s") and self._shares.get(known[:-2], 0) < _PRONOUN_SHARE
            if known != folded and unmarked(known) == unmarked(folded) and not possessive:
                return known
        odds = self._speller.odds(folded, share)
        if sum(odds.values()) > TYPO_ODDS * (1 if word == folded else 10):
            return max(odds, key=odds.__getitem__)
        return None


def _clipped(word: str) -> list[str]:
    """As people shorten a curse on purpose: without an inner vowel, or with `k` for `ck`."""
    vowels = (at for at in range(1, len(word) - 1) if word[at] in VOWELS)
    return [word.replace("ck", "k"), *(word[:at] + word[at + 1 :] for at in vowels)]


def _is_stretched(word: str, folded: str) -> bool:
    """`cooool`, but not `www`, `IEEE` or `pppoe`."""
    run = _STRETCH.search(folded, pos=1)
    return run is not None and len(folded) > 3 and not (word.isupper() and len(word) < 5)


def _by_length(words: dict[str, float]) -> dict[str, float]:
    """Shares for a list without any: short words are few and common, long ones many and rare.

    Slips that a crowd shares are slips for common words, so each word counts as a common one of
    its length, unless it is a name.
    """
    sizes = Counter(map(len, words))
    return {
        word: min(3 * 0.75 ** len(word) / sizes[len(word)], 4e-4)
        * bool(share)
        * (1 if word.islower() else 0.05)
        for word, share in words.items()
    }
