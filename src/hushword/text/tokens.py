"""The tokeniser that devices and the keyboard share."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from functools import cache

from hushword.text import segments
from hushword.text.characters import ALNUM, LETTER, UNSPACED, normalise, origins, pattern
from hushword.text.languages import CLITICS, DOTLESS_I, language_tag, primary
from hushword.text.passwords import QUANTITY
from hushword.text.scrub import PLACEHOLDERS, Scrubber, Span

__all__ = ["PLACEHOLDERS", "VERSION", "Span", "Tokeniser", "is_placeholder"]

VERSION = 1
"""Named in every task and model. Any change to the tokens of any text needs a new one."""

# What may stand inside a word: apostrophes and hyphens, the Persian and Indic joiners, Mongolian's
# vowel separator, Hebrew's abbreviation marks, Catalan's middle dot, and the marks inside a number.
_INNER = r"""
    ['\-\u200c\u200d\u180e׳״] \u200c? | · (?<=[lL].) (?=[lL]) | [.,:] (?<=\d.) (?=\d)
"""
_WORD = rf"""
    [{LETTER}\d] (?![\ufe0f\u20e3](?<=\d.)) {ALNUM}*+ (?: (?:{_INNER}) {ALNUM}++ )*+
"""
# The sequences of UTS #51. ©, ® and ™ count only with the selector that makes them emoji.
_PICTURE = r"""
    \p{Extended_Pictographic} (?<![©®™](?!\ufe0f))
    \ufe0f? (?: \p{Emoji_Modifier} | [\U000e0030-\U000e007a]{3,7} \U000e007f )?
"""
_EMOJI = rf"""
    \p{{Regional_Indicator}}{{2}} | [0-9\#*] \ufe0f? \u20e3 | {_PICTURE} (?: \u200d {_PICTURE} )*+
"""
# A run is cut now and then, so that the segmenter's time does not rest on its input.
_RUN = rf"(?: {UNSPACED} [\u3099\u309a]? ){{1,1000}}+"
_TOKEN = pattern(rf"{_WORD} | {_RUN} | {_EMOJI}")
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]++(?:(?:['-]|[.,:](?<=[0-9].)(?=[0-9]))[A-Za-z0-9]++)*+")
"""What `_TOKEN` comes to on ASCII, where it is several times quicker."""
_UNSPACED = pattern(UNSPACED)
_NUMBER = pattern(rf"[\d\-]+ | .*[.,:].* | {QUANTITY.pattern}")
_PICTURED = pattern(_EMOJI)
_TWO_LETTERS = pattern(r"(?=.*?\p{L}) ..")

_PLACEHOLDERS = frozenset(PLACEHOLDERS)
_NOTHING: Set[str] = frozenset()
_scrubber = cache(Scrubber)


def is_placeholder(token: str) -> bool:
    """A placeholder is context only: never a training target, a new word or a suggestion."""
    return token in _PLACEHOLDERS


class Tokeniser:
    """Scrubs text and cuts it into words, numbers, emoji and placeholders; punctuation is dropped.

    Nothing reaches across a line break, so several messages may be given at once, one a line.
    Wherever a method takes `known`, that is a set of folded words; in scripts without spaces,
    segments that together spell one of them come as one token.
    """

    def __init__(self, language: str) -> None:
        self.language = language_tag(language)
        code = primary(self.language)
        self._dotless = code in DOTLESS_I
        self._clitic = CLITICS.get(code)
        self._scrubber = _scrubber(code)

    def fold(self, word: str) -> str:
        """The form under which a word is looked up: normalised, in the language's lower case."""
        return self._lower(normalise(word))

    def fold_all(self, words: Iterable[str]) -> list[str]:
        """`fold` of each word, quick enough for a whole dictionary."""
        if self._dotless:
            return list(map(self.fold, words))
        return [w.lower() if w.isascii() and "`" not in w else self.fold(w) for w in words]

    def tokens(self, text: str, known: Set[str] = _NOTHING) -> list[str]:
        """What a device learns from, folded."""
        return self._lower_all(self.cased(text, known))

    def cased(self, text: str, known: Set[str] = _NOTHING) -> list[str]:
        """The same tokens, in the case that they were typed in."""
        text = normalise(text)
        tokens = self._uncut(text)
        if text.isascii() or not _UNSPACED.search(text):
            return tokens
        return [word for token in tokens for word in _cut(token, known)]

    def spans(self, text: str, known: Set[str] = _NOTHING) -> list[Span]:
        """The same tokens, folded, each with its place in `text` as given."""
        normal = normalise(text)
        spans: list[Span] = []
        done = line_start = 0
        for line in normal.split("\n"):
            for start, end, placeholder in self._scrubber.spans(line):
                spans += self._placed(normal[done : line_start + start], done, known)
                done = line_start + end
                spans.append(Span(line_start + start, done, placeholder))
            line_start += len(line) + 1
        spans += self._placed(normal[done:], done, known)
        if normal == text:
            return spans
        places = origins(text)
        return [Span(places[start], places[end], token) for start, end, token in spans]

    def unknown(self, text: str, known: Set[str]) -> list[str]:
        """The candidates for discovery, as typed, one for each time that they occur.

        They are words of two characters or more, emoji and, in scripts without spaces, joins of
        segments, which may overlap. They are never placeholders, numbers, measures, or compounds of
        known words, and they hold no space or control character.
        """
        tokens = self._uncut(normalise(text))
        found: list[str] = []
        for token, folded in zip(tokens, self._lower_all(tokens), strict=True):
            if folded in known or token in _PLACEHOLDERS:
                continue
            if _UNSPACED.match(token):
                found += segments.candidates(token, known)
                continue
            word = self._clitic.sub("", token) if self._clitic else token
            if self._is_new(self._lower(word), known):
                found.append(word)
        return found

    @staticmethod
    def _is_new(word: str, known: Set[str]) -> bool:
        if word in known:
            return False
        if word.isalpha():
            return len(word) > 1
        if _PICTURED.match(word):
            # Dictionaries differ on whether they spell an emoji with its selector.
            return word.replace("\ufe0f", "") not in known
        if _NUMBER.fullmatch(word) or not _TWO_LETTERS.match(word):
            return False
        # A leading number only counts (`64-bit`); a trailing one names something (`COVID-19`).
        first, *rest = word.split("-")
        return not ((first in known or first.isdigit()) and all(part in known for part in rest))

    def _placed(self, stretch: str, offset: int, known: Set[str]) -> Iterator[Span]:
        for match in _TOKEN.finditer(stretch):
            place = offset + match.start()
            for word in _cut(match[0], known):
                yield Span(place, place + len(word), self._lower(word))
                place += len(word)

    def _uncut(self, text: str) -> list[str]:
        """The tokens of normalised text, with each run of unspaced letters still in one piece."""
        tokens: list[str] = []
        for line in text.split("\n"):
            find = _ASCII_TOKEN.findall if line.isascii() else _TOKEN.findall
            done = 0
            for start, end, placeholder in self._scrubber.spans(line):
                tokens += find(line[done:start])
                tokens.append(placeholder)
                done = end
            tokens += find(line[done:])
        return tokens

    def _lower(self, text: str) -> str:
        if self._dotless:
            text = text.replace("I", "ı")
        if text.isascii():
            return text.lower()
        # Ⓜ is an emoji, and some capitals compose with an accent only once they are lowered.
        return unicodedata.normalize("NFC", text.replace("İ", "i").lower().replace("ⓜ", "Ⓜ"))

    def _lower_all(self, tokens: list[str]) -> list[str]:
        return self._lower(" ".join(tokens)).split()


def _cut(token: str, known: Set[str]) -> list[str]:
    if not _UNSPACED.match(token):
        return [token]
    pieces = segments.segments(token)
    return segments.rejoined(pieces, known) if known else pieces
