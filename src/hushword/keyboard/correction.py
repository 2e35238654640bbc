"""Autocorrect and proofreading: for each word, whether another reading beats the typed one."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex

from hushword.keyboard.alphabet import plain
from hushword.keyboard.caution import lead_needed, may_replace_name, takes_pronouns
from hushword.keyboard.confusions import confusions
from hushword.keyboard.decoder import Decoder, Reading
from hushword.keyboard.index import LONGEST
from hushword.keyboard.layouts import Point
from hushword.keyboard.personal import Words
from hushword.keyboard.sentences import Cursor, cased, sentences
from hushword.keyboard.typos import VOWELS
from hushword.text.characters import LETTER, pattern
from hushword.text.languages import CLITICS, primary
from hushword.text.tokens import Span

_log = logging.getLogger(__name__)

MOST_CHARACTERS = 50_000
MOST_DECISIONS = 500
"""Doubtful words in one text. What lies beyond either limit is left as typed."""
MOST_READ = MOST_CHARACTERS + 2_000
"""The scrubber must see the end of an address that the limit cuts, to know its start."""

# The cost of keeping a word that the model lacks: that of its spelling among all such words.
_NEW_WORD = 7.7
_NEW_LETTER = 1.75
_NAME = 4.0
"""Off that, for capitals that no sentence's opening explains."""
_OPENING_NAME = 1.9
_STRETCHED = 5.0
_INITIALS = 1.5
"""For two letters, or no vowel: `rm`, `tbh`."""
_HABIT = 5.7
"""A word that crowds type, and nobody has reviewed, is changed only for a slip this cheap."""

_EXTRA_SPACE = 6.0
_REAL_WORD = 1.5
"""On top of a slip's cost, to change a known word in proofreading."""
_UNASKED = 4.0
"""On top of that, to change it while someone types."""
_CONFUSED = 1.5
_REPEATED = 2.0
_LEARNED_FOR_UNKNOWN, _LEARNED_FOR_KNOWN = -4.0, 0.5
_REACH = 4.0
"""The most that the following words are thought able to add to a reading's lead."""
_RIVALS = 3
_USES_TO_KEEP = 2

_WORD = pattern(rf"[{LETTER}\p{{M}}]++ (?: ['\-] [{LETTER}\p{{M}}]++ )*+")
_CODE_BEFORE = regex.compile(r"(?<=[/\\_=@#$%&+~|<\[{`^]|[\w.][.:]|(?<![\w-])--?|(?<!\S)[.!:])")
_CODE_AFTER = regex.compile(r"[/\\_=@#$%&+~|>\]}`^(]|[.:]\w|['’-](?!\S)(?<=in.|-)")
_STRETCH = regex.compile(r"([aeiouy])\1\1|(\pL)\2\2(?:\2|$)")
_DOUBLED_ON_PURPOSE = frozenset({"had", "that", "very", "no", "so", "bye", "ha", "really"})

Kind = Literal["spelling", "spacing", "word", "repeat"]


@dataclass(frozen=True)
class Edit:
    """Put `replacement` for `text[start:end]`, which is `typed`."""

    start: int
    end: int
    typed: str
    replacement: str
    kind: Kind


class _Place(NamedTuple):
    """One word of a sentence."""

    text: str
    span: Span
    before: Words
    after: Sequence[Span]

    @property
    def typed(self) -> str:
        return self.text[self.span.start : self.span.end]


def applied(text: str, edits: Sequence[Edit]) -> str:
    pieces, done = list[str](), 0
    for edit in edits:
        pieces += text[done : edit.start], edit.replacement
        done = edit.end
    return "".join(pieces) + text[done:]


class Corrector:
    def __init__(self, decoder: Decoder, learned: Mapping[tuple[str, str], float]) -> None:
        """`learned` holds each (typed, kept) that devices reported, with its share."""
        self._decoder, self._words = decoder, decoder.words
        self._tokeniser = tokeniser = decoder.words.model.tokeniser
        self._confusions = confusions(tokeniser.language)
        self._clitic = CLITICS.get(primary(tokeniser.language))
        shares: dict[str, dict[Words, float]] = defaultdict(dict)
        for (typed, kept), share in learned.items():
            if words := tuple(tokeniser.fold(kept).split()):
                shares[tokeniser.fold(typed)][words] = share + 1e-9
        self._learned = {
            typed: [Reading(w, math.log(sum(kept.values()) / share)) for w, share in kept.items()]
            for typed, kept in shares.items()
        }

    def edits(self, text: str, *, thorough: bool) -> Iterator[Edit]:
        """In order. Only if `thorough` is every known word doubted too."""
        read = text[:MOST_READ]
        decisions = done = 0
        for sentence in sentences(read, self._tokeniser.spans(read, self._words)):
            before: Words = ()
            for number, span in enumerate(sentence):
                if span.start < done:
                    continue
                if decisions == MOST_DECISIONS or span.end > MOST_CHARACTERS:
                    _log.warning("a text is too long: all after character %d is left", span.start)
                    return
                place = _Place(read, span, before, sentence[number + 1 : number + 4])
                words: Words = (span.token,)
                if self._is_doubtful(place, thorough):
                    decisions += 1
                    if found := self._joined(place, thorough) or self._alone(place, thorough):
                        edit, words = found
                        done = edit.end
                        yield edit
                before += words

    def last_word(self, cursor: Cursor, taps: Sequence[Point]) -> str | None:
        """What to put for the word that ends the text, if anything."""
        place = _Place(cursor.text, cursor.span, cursor.before, ())
        found = self._is_doubtful(place, False) and self._alone(place, False, taps)
        return found[0].replacement if found else None

    def _is_doubtful(self, place: _Place, thorough: bool) -> bool:
        word = place.span.token
        if not self.may_change(place.text, place.span):
            return False
        if thorough or word in self._learned or not self._is_known(word):
            return True
        following = self._next_word(place)
        if following is None:
            return bool(self._twins(word))
        pair = f"{word} {following.token}"
        return (
            pair in self._learned or not self._is_known(following.token) or any(self._twins(word))
        )

    def may_change(self, text: str, span: Span) -> bool:
        """Not if it is scrubbed, part of a path or a command, or shows that it was meant."""
        typed, word, words = text[span.start : span.end], span.token, self._words
        if len(word) > LONGEST or not _WORD.fullmatch(word):
            return False
        if _CODE_BEFORE.match(text, span.start) or _CODE_AFTER.match(text, span.end):
            return False
        if not typed.isupper() and typed[2:] != typed[2:].lower():
            return False
        word_id = words.id_of(word)
        if word_id == words.unknown:
            return word not in words.withheld
        if words.is_own(word_id) or words.is_discovered(word_id):
            return not self._is_known(word)
        return bool(words.offerable[word_id])

    def _is_known(self, word: str) -> bool:
        words, word_id = self._words, self._words.id_of(word)
        if word_id == words.unknown:
            stem = self._clitic.sub("", word) if self._clitic else word.removesuffix("'s")
            return all(part in words for part in stem.split("-"))
        if words.is_own(word_id) or (words.is_discovered(word_id) and word in words.withheld):
            return words.personal.words[word] >= _USES_TO_KEEP
        return True

    def _next_word(self, place: _Place) -> Span | None:
        """The word after one space, if it may be changed."""
        following = place.after[0] if place.after else None
        if following and place.text[place.span.end : following.start] == " ":
            return following if self.may_change(place.text, following) else None
        return None

    def _twins(self, word: str) -> list[Reading]:
        """The word with accents or an apostrophe, where that is the commoner spelling."""
        return [Reading((twin,), _CONFUSED) for twin in self._words.twins(word)]

    def _keeping(self, word: str, typed: str, opening: bool) -> float:
        """The cost of the word as typed."""
        if self._is_known(word):
            return 0.0
        cost = _NEW_WORD + _NEW_LETTER * len(word)
        if typed[0].isupper():
            cost -= _OPENING_NAME if opening and not typed.isupper() else _NAME
        cost -= _INITIALS * (len(word) < 3 or VOWELS.isdisjoint(plain(word)))
        return cost - _STRETCHED * bool(_STRETCH.search(word))

    def _as_typed(self, place: _Place, span: Span) -> Reading:
        """A word that is not to be trusted is scored as one that the model lacks."""
        word, opening = span.token, not place.before and span is place.span
        cost = self._keeping(word, place.text[span.start : span.end], opening)
        return Reading((word if self._is_known(word) else "",), cost)

    def _alone(
        self, place: _Place, thorough: bool, taps: Sequence[Point] = ()
    ) -> tuple[Edit, Words] | None:
        word, decoder = place.span.token, self._decoder
        known, learned = self._is_known(word), self._learned.get(word, [])
        if not known:
            rivals = decoder.splits(word)
            if len(word) > 1:
                rivals = decoder.respellings(place.before, word, _RIVALS, taps) + rivals
            if word in self._words.withheld:
                rivals = [rival for rival in rivals if rival.cost <= _HABIT]
            if takes_pronouns(self._words, word):
                rivals = [rival for rival in rivals if plain(" ".join(rival.words)) == plain(word)]
            rivals += _dearer(learned, _LEARNED_FOR_UNKNOWN)
        elif word not in self._words or (place.before and place.typed[0].isupper()):
            return None
        else:
            rivals = self._twins(word) + _dearer(learned, _LEARNED_FOR_KNOWN)
            if thorough:
                rivals += decoder.respellings(place.before, word, _RIVALS)
                rivals += [Reading((w,), _CONFUSED) for w in sorted(self._confusions.get(word, ()))]
            rivals = _dearer(rivals, _REAL_WORD + (0 if thorough else _UNASKED))
        typed = self._as_typed(place, place.span)
        best = self._winner(place, typed, rivals, place.after)
        if best and not known and all(best != reading.words for reading in learned):
            named = place.before and place.typed.istitle()
            if named and not may_replace_name(self._words, word, best):
                return None
            lead = lead_needed(decoder, place.before, word, best)
            if lead > 0:
                rivals = _dearer([rival for rival in rivals if rival.words == best], lead)
                best = self._winner(place, typed, rivals, place.after)
        if best is None:
            return None
        kind: Kind = "spacing" if len(best) > 1 else "word" if known else "spelling"
        return self._edit(place, place.span.end, best, kind)

    def _joined(self, place: _Place, thorough: bool) -> tuple[Edit, Words] | None:
        """This word and the next, read without the space between them."""
        following = self._next_word(place)
        if following is None:
            return None
        pair = first, second = place.span.token, following.token
        if thorough and first == second and first not in _DOUBLED_ON_PURPOSE:
            rivals = [Reading((first,), _REPEATED)]
        elif not all(map(self._is_known, pair)):
            moved = (first[:-1], first[-1] + second), (first + second[0], second[1:])
            rivals = [Reading(words, _EXTRA_SPACE) for words in ((first + second,), *moved)]
        elif thorough:
            rivals = [Reading((first + second,), _EXTRA_SPACE + _REAL_WORD)]
        else:
            rivals = []
        rivals += _dearer(self._learned.get(" ".join(pair), []), _LEARNED_FOR_KNOWN)
        rivals = [rival for rival in rivals if self._may_offer(rival)]
        if not rivals:
            return None
        one, other = (self._mended(place, span) for span in (place.span, following))
        apart = Reading(one.words + other.words, one.cost + other.cost)
        best = self._winner(place, apart, rivals, place.after[1:])
        kind: Kind = "repeat" if best == (first,) else "spacing"
        return self._edit(place, following.end, best, kind) if best else None

    def _mended(self, place: _Place, span: Span) -> Reading:
        """The best reading of one of two words, if the space between them is right."""
        readings = [self._as_typed(place, span)]
        if not self._is_known(span.token):
            readings += self._decoder.respellings(place.before, span.token, 1)
        return max(readings, key=lambda reading: self._decoder.score(place.before, reading))

    def _may_offer(self, reading: Reading) -> bool:
        """A deny list may name a phrase whose words are each harmless."""
        if len(reading.words) > 1 and self._words.is_barred(" ".join(reading.words)):
            return False
        return all(self._words.offerable[self._words.id_of(word)] for word in reading.words)

    def _winner(
        self, place: _Place, typed: Reading, rivals: list[Reading], after: Sequence[Span]
    ) -> Words | None:
        """The rival that beats what was typed, and every other."""
        score, words = self._decoder.score, self._words
        # A slip for a curse is left, and not turned into the next best word. A crowd's slip for
        # a word is no rival of that word.
        readings = [typed] + [
            rival
            for rival in rivals
            if self._may_offer(rival) or words.is_offensive(words.id_of(rival.words[0]))
        ]
        scores = {reading: score(place.before, reading) for reading in readings}
        close = [r for r in scores if scores[r] >= max(scores.values()) - _REACH * bool(after)]
        if len(close) > 1:
            following = tuple(span.token for span in after[:2])
            scores = {reading: score(place.before, reading, following) for reading in close}
        best = max(close, key=scores.__getitem__)
        return best.words if best != typed and self._may_offer(best) else None

    def _edit(self, place: _Place, end: int, words: Words, kind: Kind) -> tuple[Edit, Words]:
        typed, language = place.text[place.span.start : end], self._tokeniser.language
        models = [place.typed] + [place.typed if typed.isupper() else ""] * (len(words) - 1)
        replacement = " ".join(
            cased(self._words.forms(self._words.id_of(word)), model, language)
            for word, model in zip(words, models, strict=True)
        )
        if "’" in typed:
            replacement = replacement.replace("'", "’")
        return Edit(place.span.start, end, typed, replacement, kind), words


def _dearer(readings: list[Reading], cost: float) -> list[Reading]:
    return [Reading(reading.words, reading.cost + cost) for reading in readings]
