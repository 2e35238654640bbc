"""Reading what has been typed so far, and writing a word in the case that fits it."""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import regex

from hushword.keyboard.personal import Words
from hushword.text.characters import UNSPACED, pattern
from hushword.text.languages import DOTLESS_I, primary
from hushword.text.tokens import Span, Tokeniser, is_placeholder

WINDOW = 300
"""Characters before the cursor that are read."""

_BREAK = regex.compile(r"[\n。！？]|[.!?؟।]['\"”’»)]*\s")
_ABBREVIATED = regex.compile(r"(?<=\b(?:M[rs]|Mrs|Dra?|Sra?|St|vs|\p{L}\.\p{L}))\.")
_UNSPACED = pattern(UNSPACED)
_UNFINISHED = ("", "'", "’", "-")


class Cursor(NamedTuple):
    before: Words
    """The folded words of the sentence so far."""
    text: str = ""
    span: Span = Span(0, 0, "")
    """The unfinished word in `text`, if there is one."""

    @property
    def typed(self) -> str:
        return self.text[self.span.start : self.span.end]

    @property
    def prefix(self) -> str:
        return self.span.token

    @property
    def private(self) -> bool:
        """Whether the cursor is at the end of an address, a number or the like."""
        return is_placeholder(self.prefix)

    @property
    def unspaced(self) -> bool:
        """Whether the word is in a script where no space would tell that it has ended."""
        return bool(_UNSPACED.match(self.prefix))


def sentences(text: str, spans: Sequence[Span]) -> Iterator[list[Span]]:
    """The spans by sentence. The last list is empty if the text ends a sentence."""
    sentence: list[Span] = []
    for span in (*spans, None):
        if sentence:
            gap = sentence[-1].end
            gap += bool(_ABBREVIATED.match(text, gap))
            if _BREAK.search(text, gap, span.start if span else len(text)):
                yield sentence
                sentence = []
        if span:
            sentence.append(span)
    yield sentence


def cursor_after(text: str, tokeniser: Tokeniser, known: Set[str]) -> Cursor:
    text = text[-WINDOW:]
    *_, sentence = sentences(text, tokeniser.spans(text, known))
    words = tuple(span.token for span in sentence)
    if not sentence or text[sentence[-1].end :] not in _UNFINISHED:
        return Cursor(words)
    start, end, word = sentence[-1]
    if is_placeholder(word):
        return Cursor(words[:-1], text, Span(start, len(text), word))
    if not word[0].isalnum():
        return Cursor(words)  # An emoji is whole.
    return Cursor(words[:-1], text, Span(start, len(text), word + tokeniser.fold(text[end:])))


def spaced(text: str, word: str) -> str:
    """The word, after a space if it needs one to follow the text."""
    return word if text[-1:].isspace() or _UNSPACED.match(word) else f" {word}"


def cased(forms: Sequence[str], typed: str, language: str, *, opening: bool = False) -> str:
    """A word, given as its spellings, in the case of what was typed for it."""

    def upper(text: str) -> str:
        return (text.replace("i", "İ") if primary(language) in DOTLESS_I else text).upper()

    if typed != typed.lower():
        if exact := next((form for form in forms if form.startswith(typed)), None):
            return exact
        if typed.isupper() and sum(map(str.isalpha, typed)) > 1:
            return upper(forms[0])
    word = forms[0]
    # A name with its own capitals, such as iPhone, keeps them.
    if (typed[0].isupper() if typed else opening) and word.islower():
        return upper(word[0]) + word[1:]
    return word
