"""Finding the spans of a message that identify somebody or unlock something.

Matching is linear in the length of the text: every repeat is bounded, or else is possessive and
can begin only where a run of its characters begins.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex

from hushword.text.characters import ALNUM, LETTER, UNSPACED, pattern
from hushword.text.languages import month_names
from hushword.text.passwords import SHORTEST, is_secret

PLACEHOLDERS = (
    "<card>",
    "<date>",
    "<email>",
    "<iban>",
    "<ip>",
    "<masked>",
    "<name>",
    "<number>",
    "<phone>",
    "<secret>",
    "<url>",
    "<user>",
)


class Span(NamedTuple):
    """`text[start:end]`, and the token that it becomes."""

    start: int
    end: int
    token: str


@dataclass(frozen=True)
class Rule:
    """A pattern, and the placeholder for its matches or a function that picks one, or none."""

    hints: tuple[str, ...]
    """One cheap pattern or two, found in the lower case of any line where the rule finds a span."""
    pattern: regex.Pattern[str]
    placeholder: str | Callable[[regex.Match[str]], str | None]

    def spans(self, line: str) -> Iterator[Span]:
        for match in self.pattern.finditer(line):
            chosen = self.placeholder
            if token := chosen if isinstance(chosen, str) else chosen(match):
                yield Span(*match.span(), token)


_DIGIT = r"\d"
_SIGN = r"[@/\\:]|[.-]\S"

# Masks that earlier anonymisers have left in a corpus.

_MASK = pattern(rf"""
    (?i: {"|".join(PLACEHOLDERS)} | <login> | <unconvertable> )
  | \[ (?: NAME | RELIGION | REDACTED | EMAIL | PHONE | URL | USER ) \]
  | \* (?: [A-Z]{{1,12}}_[A-Z_]{{1,24}} | ADDRESS | AGE | CITY | EMAIL | MONTH | NAME | NUMBER
         | PLACE | STATE | UNIVERSI[A-Z]{{1,3}} | YEAR ) \*
  | xxx [a-wyz]{{3,12}} xxx
""")


def _masked(mask: regex.Match[str]) -> str:
    label = mask[0].strip("<>[]*x").lower().replace("login", "user").rpartition("_")[2]
    return f"<{label}>" if f"<{label}>" in PLACEHOLDERS else "<masked>"


# Addresses and names.

_LOCAL = rf"[{ALNUM}_.%+'=\-]"
_LABEL = rf"[{ALNUM}\-]{{1,63}}+"
_AT = r"(?i: \ ? [\[({<] \ ? at \ ? [\])}>] \ ? )"
_DOT = r"(?i: \ ? [\[({<] \ ? dot \ ? [\])}>] \ ? | \ (?:dot|punto|ponto)\ )"
_EMAIL = pattern(rf"""
    (?<!{_LOCAL}) (?: {_LOCAL}++ | "[^"@]{{1,64}}+" )
    (?: @ [{ALNUM}_\-]++ (?: \. [{ALNUM}_\-]++ )*+
      | (?: \ ?@\  | \ @ (?={_LABEL}\.(?:com?|org|net|edu)\b) | {_AT} )
        {_LABEL} (?: (?:\.|{_DOT}) (?!\d) {_LABEL} ){{1,8}}
      | (?i:\ (?:at|arroba)\ ) {_LABEL} (?: {_DOT} {_LABEL} ){{1,8}} )
  | (?<!{UNSPACED}) {UNSPACED}++ @ {_LABEL} (?: \. {_LABEL} ){{1,8}}
  | @ (?<={ALNUM}@) {UNSPACED}{{1,63}}+ (?: \. \w{{1,63}}+ ){{1,8}}
""")


def _email(address: regex.Match[str]) -> str:
    """Without a domain, as in `root@box` or `P@ssword`, it is private all the same."""
    return "<secret>" if "@" in address[0] and "." not in address[0] else "<email>"


_HANDLE = rf"[{ALNUM}_]++ (?: [.\-] [{ALNUM}_]++ )*+ (?:'s\b)?"
_MENTION = pattern(rf"@ (?<!{ALNUM}@) (?: {_HANDLE} | {UNSPACED} \w{{0,29}} )")
_ACCOUNT = pattern(rf"(?: (?<!{ALNUM}) u/ | [/\\] (?:home|Users) [/\\] \K ) {_HANDLE}")

# New top-level domains keep coming, and `jo.doe` is no less private. So any ending in lower case
# makes an address, but for these types of file, none of which is a domain's.
_FILE_TYPES = """
    avi|bak|bat|bin|bz|cfg|conf|cpp|css|csv|dat|deb|dll|doc|docx|exe|gif|go|gz|htm|html|img|ini|iso
    |jar|jpeg|jpg|js|json|ko|list|lock|log|lst|lua|mod|pdf|php|png|ppt|pptx|rar|rpm|rst|sql|svg|tar
    |tgz|toml|ts|ttf|txt|wav|xls|xlsx|xml|yaml|yml
"""
_NAMED = rf"(?: {LETTER} [{ALNUM}\-]{{1,62}} | [{ALNUM}\-] {LETTER} )"
"""A label that is neither a number nor one letter, as in `1.first` and `p.ej`."""
_REST = r"""[^\s<>"。、“”「」《》【】]"""
_PATH = rf"""(?: {_REST} | <[a-z]{{2,8}}> )*+"""
_URL = pattern(rf"""
    (?<![A-Za-z0-9]) (?: [A-Za-z][A-Za-z0-9]{{0,30}}+ :// | (?i: www\. | magnet:\? ) (?=\w) )
    {_PATH}
  | (?<![{ALNUM}\-]) (?: {_LABEL} \. ){{1,8}}
    (?: (?: (?<={_NAMED}\.) (?! (?:{_FILE_TYPES}) (?![a-z]) ) [a-z]{{2,24}}+
          | (?i:com|org|net|edu|gov) | ai|cn|co|gg|io|jp|ly|ru|tv|рф ) (?![{ALNUM}'])
      | (?: [a-z]{{2,12}} | [A-Z]{{2,3}} ) (?=/\w) )
    (?: :\d{{1,5}} )? (?: (?: / | [?\#](?=\w) ) {_PATH} )?
""")

# Numbers. No check digit is tested: a mistyped number gives away nearly all of the real one.

_IPV4 = r"\d{1,3} (?: \.\d{1,3} ){3}"
_IP = pattern(rf"(?<!\d\.?) {_IPV4} (?!\.?\d) (?: [:/]\d{{1,5}} )?")
_COLON_GROUPS = pattern(rf"""
    (?<!{ALNUM}) (?: [0-9A-Fa-f]{{0,4}}+ : ){{2,8}} (?: {_IPV4} | [0-9A-Fa-f]{{0,4}} )
    (?: %\w{{1,16}} | /\d{{1,3}} )? (?!{ALNUM})
  | (?<!{ALNUM}) (?: [0-9A-Fa-f]{{2}} - ){{5}} [0-9A-Fa-f]{{2}} (?!{ALNUM})
""")


def _network_address(match: regex.Match[str]) -> str | None:
    """IPv6 and hardware addresses, but neither `12:30:45` nor `Face::add`."""
    groups = match[0]
    shortened = "::" in groups and any(map(str.isdigit, groups))
    hardware = groups.count("-") == 5 and not groups.replace("-", "").isdigit()
    return "<ip>" if shortened or hardware or groups.strip(":").count(":") >= 5 else None


_IBAN_GROUP = r"(?: [A-Z0-9]{1,4}+ | (?=[a-z]{0,3}\d) [a-z0-9]{1,4}+ )"
_IBAN = pattern(rf"""
    (?<!{ALNUM}) [A-Za-z]{{2}} \d\d
    (?: \ ? [A-Za-z0-9]{{11,30}}+ (?!{ALNUM})
      | (?: [\ \-] [A-Za-z0-9]{{4}} ){{2}} (?: [\ \-] {_IBAN_GROUP} (?!{ALNUM}) ){{1,6}} )
""")


def _iban(candidate: regex.Match[str]) -> str | None:
    return "<iban>" if sum(map(str.isdigit, candidate[0])) >= 10 else None


# A digit or two that belong to a neighbouring word (`mp3`, `COVID-19`, `4ever`) are left to it.
_DIGIT_GROUPS = pattern(rf"""
    (?: \(?\+\ ? | \( | (?<!{ALNUM}) [A-Za-z]{{1,4}} (?=\d{{5}}) )?
    (?<!\d) (?! (?<={LETTER}-?) \d\d?[\ ] )
    (?: (?P<group>\d++) (?: (?! \ \d\d?{LETTER}{{2}} ) [\ .\-/()_]{{1,3}} (?=\d) )? )++
    (?i: \ ? (?:ext\.?|x) \ ? \d{{1,4}} (?!\d) )? (?: [A-Za-z]{{1,3}} (?!{ALNUM}) )?
""")


def _number(match: regex.Match[str]) -> str | None:
    candidate = match[0]
    groups = [len(group) for group in match.captures("group")]
    digits = sum(groups)
    if digits < 7:
        sort_code = groups == [2, 2, 2] and "." not in candidate
        return "<number>" if sort_code or max(groups) >= 5 else None
    if "+" in candidate:
        return "<phone>"
    if candidate[0].isalpha() or groups == [3, 2, 4] or digits > 19:
        return "<number>"
    return "<card>" if digits >= 13 and groups[0] >= 4 else "<phone>"


def _dates(language: str) -> Rule:
    def any_of(names: set[str]) -> str:
        # Python lowers İ to an i with a dot above, and no other case rule pairs I with ı.
        spelled = (regex.escape(name).replace("ı", "[ıI]").replace("i", "[iİ]") for name in names)
        return rf"(?: {'|'.join(sorted(spelled))} ) (?!{LETTER})"

    english = {"sept"} | month_names("en", short=True)
    usual = month_names("en") | (english if language == "en" else month_names(language))
    month = any_of(usual)
    # Outside English many abbreviations are words, so they count only between a day and a year.
    names = usual | english | month_names(language, short=True)
    short = any_of(names)
    starts = sorted({re.sub("[iı]", "[iı]\u0307?", re.escape(name[:3])) for name in names})
    day = rf"\d\d? (?:st|nd|rd|th|er|º)? (?![{ALNUM}:])"
    gap = r"[\ ,.\-/]{1,2} (?: (?:of|del?|the) \ )?"
    year = rf"\d{{4}} (?!{ALNUM})"
    dates = pattern(rf"""(?i-f)
        (?<!{ALNUM}[.\-]?)
        (?: \d{{4}} ([\-/.]) \d\d? \1 \d\d?
          | \d\d? ([\-/.]) \d\d? \2 \d{{4}}
          | \d\d? ([\-/]) \d\d? \3 \d\d
          | (?: \d{{2,4}} \ ? [年년] \ ? )? \d\d? \ ? [月월] \ ? \d\d? \ ? [日号號일]
          | \d{{4}} \ ? [年년] \ ? \d\d? \ ? [月월]
          | {day} (?:{gap})? (?: {short} {gap} {year} | {month} (?: [\-\ ]'?\d\d (?![{ALNUM}:]) )? )
          | (?= \p{{L}} [\p{{L}}\p{{M}}]{{1,20}}+ \.? {gap} \d )
            {month} \.? {gap} (?: {day} (?: {gap} {year} )? | {year} ) )
        (?: [T\ ] \d\d?:\d\d (?: :\d\d (?:\.\d{{1,9}})? )? (?: Z | [+\-]\d\d:?\d\d )? )?
        (?! (?<=\d) [\-.]? \d )
    """)
    return Rule((_DIGIT, rf"[-/.]\d\d?[-/.]\d|[月월]|{'|'.join(starts)}"), dates, "<date>")


# Secrets: by their shape, or by the word that announces them.

_IN_STRING = rf"[!-~{ALNUM}]"
_STRING = pattern(rf"""
    (?<![!-~]) (?=[^\ ]{{{SHORTEST}}}) (?<!{ALNUM}) ["'(\[<]*+ \K
    (?= {_IN_STRING}{{{SHORTEST}}} ) (?! {LETTER}{{1,15}}+ [.,!?]? (?!{_IN_STRING}) )
    {_IN_STRING}+ (?<![.,:;?)\]>"'])
""")
_PASSWORD = (
    "password|passwd|passphrase|passcode|passwort|pwd|pw|contraseña|contrasena|senha|sandi|"
    "mi clave|mot de passe|wachtwoord|hasło|şifre|пароль|पासवर्ड|密码|密碼|パスワード|비밀번호|"
    "รหัสผ่าน"
)
_CODE = "pass|pin|otp|cvv|cvc|code|key|token|secret|clave|código|kode|验证码|驗證碼"
_IS = r"(?: \ (?:is|was|es|é|est|ist|adalah) (?:\ ?:\ ?|\ ) | \ ? [:=是为為は] \ ? :? | คือ \ ? )"
_VALUE = rf"""(?: "[^"]{{1,64}}+" | '[^']{{1,64}}+' | {_IN_STRING}++ )"""
_ANNOUNCED = pattern(rf"""(?i-f)
    (?: {_PASSWORD.replace(" ", "[ ]")} ) (?:nya)? (?:\ (?:saya|ku))? ["']?
    {_IS} \ {{0,8}} \K {_VALUE}
  | (?<![a-z]) (?: {_PASSWORD.replace(" ", "[ ]")} ) (?:\ to)? \ ? \K (?= [!-~]{{0,64}}? \d )
    (?<![a-z]) {_VALUE}
  | (?<![a-z]) (?: {_CODE} ) ["']? (?: {_IS} | \ ? ) \K (?<![a-z])
    (?= \d{{3}} | (?=[!-~]{{6}}) [!-~]{{0,64}}? \d (?<=[:=]\ ?[!-~]{{1,65}}) ) {_VALUE}
""")


def _secret(string: regex.Match[str]) -> str | None:
    return "<secret>" if is_secret(string[0]) else None


# The rules see full-width forms, dashes and wide spaces as ASCII. A full-width comma or the like
# ends a clause, and becomes an ideographic one so that no address runs on past it.
_PLAIN = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "，；！？"), ord("、")),
    **dict.fromkeys(map(ord, "‒–−"), ord("-")),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], ord(" ")),
}
_NOT_PLAIN = re.compile(f"[{''.join(map(chr, _PLAIN))}]")


def rules(language: str) -> list[Rule]:
    """In order of precedence, which decides only what overlapping matches are called."""
    five_digits = r"\d(?:[ .\-/()_]{0,3}\d){4}"
    return [
        Rule((r"@|at ?[\])}>]|dot[ \])}>]| p[ou]nto ",), _EMAIL, _email),
        Rule((_SIGN, "@"), _MENTION, "<user>"),
        Rule((_SIGN, r"\.[\w-]|://|:\?"), _URL, "<url>"),
        Rule((r"<|\[|\*|xxx",), _MASK, _masked),
        Rule((_SIGN, r"u/|home[/\\]|users[/\\]"), _ACCOUNT, "<user>"),
        Rule((_SIGN, r":\w{0,4}:|-\w\w-"), _COLON_GROUPS, _network_address),
        Rule((_DIGIT, r"\.\d{1,3}\.\d"), _IP, "<ip>"),
        Rule((_DIGIT, r"[a-z]{2}\d\d[ \-\w]{11}"), _IBAN, _iban),
        _dates(language),
        Rule((_DIGIT, five_digits), _DIGIT_GROUPS, _number),
        Rule((f"{_PASSWORD}|{_CODE}",), _ANNOUNCED, "<secret>"),
        Rule((r"(?<![^ ])(?:[^ ]{16}|(?=[^ ]{8})[^ \d#$%^]*+[^ ])",), _STRING, _secret),
    ]


def _merged(found: list[tuple[Span, int]]) -> list[Span]:
    """Join overlapping spans, under the name of the best-ranked that covers most of the whole."""
    groups: list[list[tuple[Span, int]]] = []
    reach = 0
    for span, rank in sorted(found):
        if span.start >= reach:
            groups.append([])
        groups[-1].append((span, rank))
        reach = max(reach, span.end)
    spans = []
    for group in groups:
        start, end = group[0][0].start, max(span.end for span, _ in group)
        *_, token = min((2 * (s.end - s.start) <= end - start, rank, s.token) for s, rank in group)
        spans.append(Span(start, end, token))
    return spans


# Most private spans in chat are a mention or a link that stands alone. Finding those first, and
# hiding them from the rules, saves most of the work.
_ALONE = re.compile(
    r"@(?<![^ ]@)[A-Za-z]\w*+(?=[:,]?(?: |$))|http(?<![^ ]http)s?://[!#-;=?-~]++(?= |$)", re.ASCII
)


class Scrubber:
    """Finds private spans in normalised text."""

    def __init__(self, language: str) -> None:
        # Rules are filed under their first hint, so that a plain line is passed over quickly.
        filed = defaultdict(list)
        for rank, rule in enumerate(rules(language)):
            filed[rule.hints[0]].append((rank, re.compile(rule.hints[-1]).search, rule))
        self._filed = [(re.compile(hint).search, ranked) for hint, ranked in filed.items()]

    def spans(self, line: str) -> list[Span]:
        """The private spans of one line, in order and disjoint."""
        if not line.isascii() and _NOT_PLAIN.search(line):
            line = line.translate(_PLAIN)
        found: list[tuple[Span, int]] = []
        if "@" in line or "://" in line:

            def hide(match: re.Match[str]) -> str:
                found.append((Span(*match.span(), "<user>" if match[0][0] == "@" else "<url>"), -1))
                return "\0".ljust(len(match[0]))

            line = _ALONE.sub(hide, line)
        lower = line.lower()
        for first_hint, ranked in self._filed:
            if first_hint(lower):
                for rank, last_hint, rule in ranked:
                    if last_hint(lower):
                        found += [(span, rank) for span in rule.spans(line)]
        return _merged(found) if len(found) > 1 else [span for span, _ in found]
