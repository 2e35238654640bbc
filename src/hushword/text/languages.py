"""What differs by language: the tag, the case of I, clitics and the names of months."""

import re
from datetime import datetime

from hushword.errors import InputError

DOTLESS_I = frozenset({"az", "crh", "gag", "tr", "tt"})
"""Languages whose Latin alphabet pairs I with ı and İ with i."""

_ELIDED = r"(?i)^(?:[cdjlmnst]|(?:jus|lors|puis)?qu|un|(?:a|da|de|ne|su|que)ll|quest)'"
CLITICS = {
    **dict.fromkeys(("ca", "fr", "it"), re.compile(_ELIDED)),
    **dict.fromkeys(DOTLESS_I, re.compile(r"(?<=\w\w)'.*")),
}
"""What an apostrophe attaches to any word: French `l'appli`, Turkish `TikTok'ta`."""

# ICU answers for a language that it lacks in the machine's own, so only these are asked for.
CALENDAR_LANGUAGES = frozenset(
    re.findall(
        r"\w+",
        """af am ar az be bg bn bs ca cs cy da de el en es et eu fa fi fil fr ga gl gu ha he hi hr
        hu hy id is it jv ka kk km kn lo lt lv mk ml mr ms my nb ne nl nn no pa pl pt ro ru si sk
        sl sq sr sv sw ta te th tr uk ur uz yo zu""",
    )
)

_ENGLISH_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)

_TAG = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?((?:-[a-z0-9]{1,8}){0,8})")
# Android and Java still write the codes that ISO 639 has withdrawn.
_WITHDRAWN = {"in": "id", "iw": "he", "ji": "yi"}


def language_tag(tag: str) -> str:
    """The usual spelling of a BCP 47 tag: `EN_us` is `en-US`."""
    match = _TAG.fullmatch(tag.strip().replace("_", "-").lower())
    if match is None:
        raise InputError(f"{tag[:40]!r} is not a BCP 47 language tag such as en, pt-BR or zh-Hant")
    language, script, region, rest = match.groups("")
    return _WITHDRAWN.get(language, language) + script.title() + region.upper() + rest


def primary(tag: str) -> str:
    """Without script or region: `pt` of `pt-BR`."""
    return tag.partition("-")[0]


def month_names(language: str, *, short: bool = False) -> set[str]:
    """The months as dates spell them in a language, in lower case; none if ICU lacks it."""
    if language not in CALENDAR_LANGUAGES:
        return set()
    # ICU takes 8 MB, of which a keyboard has few, so it is loaded only where it is needed.
    if language == "en":
        return {name[:3] if short else name for name in _ENGLISH_MONTHS}
    from icu4py.messageformat import MessageFormat

    styles = ("MMM",) if short else ("MMMM", "LLLL")
    formats = [MessageFormat(f"{{day,date,{style}}}", language) for style in styles]
    # The 10th lies well inside a month in every time zone, in the Persian calendar too.
    days = [datetime(2001, month, 10) for month in range(1, 13)]
    names = {form.format({"day": day}).lower().rstrip(".") for form in formats for day in days}
    return {name for name in names if not name.isdigit()}
