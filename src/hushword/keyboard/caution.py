"""How clearly a correction must beat a word that the model lacks, which may be slang or a name.

Such words stand to their nearest known word otherwise than slips do: they add a letter in front
(`xchat`), or join two words (`pastebin`), where slips drop and swap letters. docs/keyboard.md says
how the leads were fitted.
"""

import re

from rapidfuzz.distance import OSA

from hushword.keyboard.alphabet import plain
from hushword.keyboard.decoder import Decoder
from hushword.keyboard.personal import Words
from hushword.keyboard.predictor import Predictor
from hushword.text.languages import primary

_OPENING, _WITHIN = -2.5, 2.5
"""After other words, one that was meant tends to fit them much better than a chance neighbour."""
_WHOLLY_OTHER = 5.7
"""Times the share of the letters that change."""
_OTHER_START = 1.5
_PREFIXED = 2.5
_DROPPED_LETTER = -2.0
_SHUFFLED = -4.4
_COMPOUND = 4.0
_FUNCTION_WORD = 1e-2
"""The share of a word such as `a` or `the`, from which no compound is coined."""
_ENCLITIC = re.compile(r"(?:me|te|se|nos|os)?(?:l[aeo]s?)?$")
_HOST = re.compile(r"[aei]r$|ndo$|\w{3}[ae]$")
"""A Spanish infinitive, gerund or imperative."""


def takes_pronouns(words: Predictor, typed: str) -> bool:
    """Whether a folded word may be a Spanish verb with pronouns, of which no list has all."""
    if primary(words.model.language) != "es":
        return False
    verbs = (typed[:cut] for cut in range(2, len(typed)) if _ENCLITIC.match(typed, cut))
    return any(_HOST.search(verb) and plain(verb) in words for verb in verbs)


def may_replace_name(words: Predictor, typed: str, meant: Words) -> bool:
    """A capital within a sentence marks a name, so `Atenas` never becomes `Antenas`."""
    return (
        plain(typed) == plain("".join(meant)) or words.forms(words.id_of(meant[0]))[0] != meant[0]
    )


def lead_needed(decoder: Decoder, before: Words, typed: str, meant: Words) -> float:
    """In the decoder's score. The folded word stays unless `meant` leads it by more."""
    words, lead = decoder.words, _WITHIN if before else _OPENING
    if len(meant) > 1:
        shares = words.model.unigram.take(list(map(words.id_of, meant)), mode="clip")
        return lead + _COMPOUND * bool(shares.max() < _FUNCTION_WORD)
    typed, word = plain(typed), plain(meant[0])
    if decoder.slips.is_near_miss(typed, word):
        return 0.0
    lead += _WHOLLY_OTHER * OSA.distance(typed, word) / max(len(typed), 1)
    lead += _DROPPED_LETTER * max(len(word) - len(typed), 0)
    if sorted(typed) == sorted(word):
        return lead + _SHUFFLED
    if typed[:1] != word[:1]:
        lead += _OTHER_START + _PREFIXED * typed.endswith(word)
    return lead
