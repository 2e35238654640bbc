"""The keyboard: what an app calls as someone types."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from hushword.errors import InputError
from hushword.formats.review import CORRECTIONS, read_withheld
from hushword.keyboard.alphabet import plain
from hushword.keyboard.barred import with_curses
from hushword.keyboard.correction import MOST_CHARACTERS, MOST_READ, Corrector, Edit, applied
from hushword.keyboard.decoder import Decoder
from hushword.keyboard.glide import MOST_POINTS, glided
from hushword.keyboard.layouts import KeyLayout, Point, layout_for
from hushword.keyboard.personal import Personal, Words
from hushword.keyboard.predictor import Predictor
from hushword.keyboard.sentences import Cursor, cased, cursor_after, sentences, spaced
from hushword.lm.lexicon import Ids
from hushword.lm.memory import BLANK
from hushword.lm.model import Model
from hushword.protocol.tables import read_corrections
from hushword.text.characters import normalise

CONFIDENCE = 0.5
_MOST_COMPOSED = 5
_FARTHEST = 100
_OUTWEIGH = 1.0
"""A respelling joins the completions if it is likelier than all of them together, by this cost."""


class Keyboard:
    """One person's keyboard, for one thread. A `text` is everything before the cursor."""

    def __init__(
        self,
        model: Model,
        *,
        withheld: Set[str] = frozenset(),
        corrections: Mapping[tuple[str, str], float] | None = None,
        layout: KeyLayout | None = None,
        personal: Personal | None = None,
    ) -> None:
        self.model, self._tokeniser = model, model.tokeniser
        self.layout = layout or layout_for(None, model.language)
        self.personal = personal or Personal()
        self._words = Predictor(model, with_curses(withheld, self._tokeniser), self.personal)
        self._decoder = Decoder(self._words, self.layout)
        self._corrector = Corrector(self._decoder, corrections or {})

    @classmethod
    def load(
        cls,
        folder: Path | str,
        *,
        layout: Path | str | None = None,
        corrections: Path | str | None = None,
        personal: Personal | None = None,
    ) -> Self:
        """From a model folder, with its `withheld.txt` and `corrections.tsv` if it has them."""
        folder = Path(folder)
        model = _for_typing(Model.load(folder))
        corrections = Path(corrections) if corrections else None
        if corrections is None and (folder / CORRECTIONS).exists():
            corrections = folder / CORRECTIONS
        return cls(
            model,
            withheld=read_withheld(folder),
            corrections=_read_corrections(corrections) if corrections else None,
            layout=layout_for(layout, model.language),
            personal=personal,
        )

    def suggest(self, text: str, count: int = 3, *, taps: Sequence[Point] = ()) -> list[str]:
        """The likeliest next words or, if `text` ends in a word, its completions.

        `taps` are the points where that word's letters were touched, if they are known.
        """
        cursor = self._cursor(text)
        if cursor.private:
            return []
        ids = self._starting(cursor)
        if cursor.unspaced:
            return self._continuations(cursor, ids, count)
        best = list(islice(self._likeliest(cursor, ids), count))
        if len(cursor.prefix) > 1 and self._corrector.may_change(cursor.text, cursor.span):
            best = self._with_respellings(cursor, ids, best, _checked(taps))[:count]
        return [self._spelled(word_id, cursor.before, cursor.typed) for word_id in best]

    def autocorrect(self, text: str, *, taps: Sequence[Point] = ()) -> str | None:
        """What to put for the word that ends `text` when a space follows; None to leave it."""
        return self._corrector.last_word(self._cursor(text), _checked(taps))

    def unfinished(self, text: str) -> str:
        """The end of `text` that a suggestion or a correction replaces."""
        return self._cursor(text).typed

    def correct(self, text: str) -> str:
        """The whole text, autocorrected with the words on both sides of each."""
        return applied(text, list(self._corrector.edits(text, thorough=False)))

    def proofread(self, text: str) -> list[Edit]:
        """As `correct`, but known words are doubted too, and the edits are only listed."""
        return list(self._corrector.edits(text, thorough=True))

    def compose(self, text: str, confidence: float = CONFIDENCE) -> str:
        """What to append: the next words, as far as all of them together are this likely."""
        if not 0 < confidence <= 1:
            raise InputError("the confidence must be above 0, and at most 1")
        cursor = self._cursor(text)
        continuation, chance = "", 1.0
        for _ in range(0 if cursor.private or not text.strip() else _MOST_COMPOSED):
            ids, chances = self._starting(cursor), self._words.chances(cursor.before)
            best = next(self._likeliest(cursor, ids), None)
            if best is None:
                break
            chance *= chances[best] / self._mass(cursor, ids)
            word = self._spelled(best, cursor.before, cursor.typed)
            if chance < confidence or not self._tokeniser.fold(word).startswith(cursor.prefix):
                break
            rest = word[len(cursor.prefix) :]
            continuation += rest if cursor.typed else spaced(text[-1:] + continuation, rest)
            cursor = Cursor((*cursor.before, self._words.word(best)))
        return continuation

    def glide(self, trace: Sequence[Point], text: str = "", count: int = 3) -> list[str]:
        """The likeliest words for a finger's trace over the layout, as the next word of `text`."""
        if not len(trace):
            return []
        thinned = [*trace[: -1 : len(trace) // MOST_POINTS + 1], trace[-1]]
        before = self._cursor(f"{text[-MOST_CHARACTERS:]} ").before
        ids = glided(self._decoder, before, _checked(thinned), count)
        return [self._spelled(word_id, before, "") for word_id in ids]

    def learn(self, messages: str | Iterable[str]) -> None:
        """Count what the person has sent, without what is scrubbed."""
        for message in [messages] if isinstance(messages, str) else messages:
            text = message[:MOST_READ]
            spans = self._tokeniser.spans(text, self._words)
            for sentence in sentences(text, [s for s in spans if s.end <= MOST_CHARACTERS]):
                self.personal.count(
                    [span.token for span in sentence],
                    [normalise(text[span.start : span.end]) for span in sentence],
                )
        self._words.refresh()

    def forget(self, word: str | None = None) -> None:
        """Unlearn a word and its phrases or, without one, everything."""
        if word is None:
            self.personal.clear()
        else:
            self.personal.forget(self._tokeniser.fold(word.strip()))
        self._words.refresh()

    def _cursor(self, text: str) -> Cursor:
        return cursor_after(text, self._tokeniser, self._words)

    def _spelled(self, word_id: int, before: Words, typed: str) -> str:
        return cased(self._words.forms(word_id), typed, self.model.language, opening=not before)

    def _starting(self, cursor: Cursor) -> Ids | None:
        """None stands for every word."""
        if not cursor.typed:
            return None
        return self._words.search(lambda index: index.starting(cursor.prefix))

    def _mass(self, cursor: Cursor, ids: Ids | None) -> float:
        """The probability of a word with this start, known or not."""
        if ids is None:
            return 1.0
        chances = self._words.chances(cursor.before)
        return float(chances[ids].sum() + chances[self._words.unknown] / 12 ** len(cursor.prefix))

    def _likeliest(self, cursor: Cursor, ids: Ids | None) -> Iterator[int]:
        """Those of the ids that may be offered and do start as typed, best first."""
        words, start = self._words, plain(cursor.prefix)
        chances, offerable = words.chances(cursor.before), words.offerable
        left = chances * offerable if ids is None else chances[ids] * offerable[ids]
        for _ in range(min(len(left), 1_000)):
            place = int(left.argmax())
            if left[place] <= 0:
                return
            left[place] = 0
            word_id = place if ids is None else int(ids[place])
            word = words.word(word_id)
            # An accent or an apostrophe may be left out, but one that was typed is meant.
            if word.startswith(cursor.prefix) or (
                start == cursor.prefix and plain(word).startswith(start)
            ):
                yield word_id

    def _continuations(self, cursor: Cursor, ids: Ids | None, count: int) -> list[str]:
        """Longer words that start as typed, and the typed word with one that may follow it."""
        words, before, typed = self._words, cursor.before, cursor.typed
        chances, own = words.chances(before), words.id_of(cursor.prefix)
        offers = Counter[str]()
        for word_id in islice(self._likeliest(cursor, ids), count + 1):
            offers[self._spelled(word_id, before, typed)] = chances[word_id]
        del offers[typed]
        if words.offerable[own]:
            after = Cursor((*before, cursor.prefix))
            for word_id in islice(self._likeliest(after, None), count):
                both = typed + spaced(typed, self._spelled(word_id, after.before, ""))
                if not words.is_barred(both):
                    offers[both] += chances[own] * words.chances(after.before)[word_id]
        return [offer for offer, _ in offers.most_common(count)]

    def _with_respellings(
        self, cursor: Cursor, ids: Ids | None, best: list[int], taps: Sequence[Point]
    ) -> list[int]:
        words, chances = self._words, self._words.chances(cursor.before)
        bar = self._mass(cursor, ids) * np.exp(_OUTWEIGH)
        ahead = []
        for (word,), cost in self._decoder.respellings(cursor.before, cursor.prefix, 3, taps):
            word_id = words.id_of(word)
            if words.offerable[word_id] and chances[word_id] * np.exp(-cost) > bar:
                ahead.append(word_id)
        return list(dict.fromkeys(ahead + best))


def _for_typing(model: Model) -> Model:
    """Without what only further training reads."""
    kept = model.memory if model.mix.familiar else BLANK
    memory = replace(kept, text=BLANK.text, fisher=BLANK.fisher, unigram=model.memory.unigram)
    return replace(model, memory=memory)


def _checked(points: Sequence[Point]) -> Sequence[Point]:
    if not all(abs(x) <= _FARTHEST and abs(y) <= _FARTHEST for x, y in points[: MOST_POINTS + 1]):
        raise InputError(f"points are measured in keys, and must lie within {_FARTHEST} of them")
    return points


def _read_corrections(path: Path) -> dict[tuple[str, str], float]:
    try:
        return read_corrections(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
