"""Hunspell's `.dic` of stems, with the `.aff` of affix rules beside it."""

import codecs
import logging
import re
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from pathlib import Path
from string import ascii_letters
from typing import Self

from hushword.errors import InputError
from hushword.formats.dictionaries.affixes import Affixes
from hushword.formats.dictionaries.base import Dictionary, Text, language_of, nfc, read_bytes

MAX_FORMS = 10_000_000
"""Debian's Spanish dictionary has under a million."""

_CODECS = {"microsoft-cp1251": "cp1251", "tis620-2533": "tis-620"}
_MORPHOLOGY = re.compile(r"\t| \S\S:")
_SLASH = re.compile(r"(?<=[^\\])/")
_NEW_AFFIXES = "SET UTF-8\n{language}NOSUGGEST !\nICONV 1\nICONV ’ '\nWORDCHARS {signs}\n"

_log = logging.getLogger(__name__)


class Hunspell(Dictionary):
    name = "Hunspell dictionary"
    can_withhold = True

    def __init__(self, stems: Text, rules: Text, encoding: str, where: Path) -> None:
        self._stems, self._rules, self._encoding, self._where = stems, rules, encoding, where
        try:
            self._affixes = Affixes(rules.lines(), encoding)
        except ValueError as error:
            raise InputError(f"the .aff of {where}, line {error}: not an affix rule") from None
        if not re.match(r"\s*\d", stems.text):
            raise InputError(f"{where} does not start with its number of stems, as a .dic must")
        # `de_DE.dic` and `de.dic` name a language. `my.dic` is seldom Burmese.
        locale = re.match(r"[a-z]{2,3}[_-][A-Z]{2}|(?!my)[a-z]{2}(?=\.)", where.name)
        self.language = language_of(self._affixes.options.get("LANG") or (locale and locale[0]))
        self._words: dict[str, bool] = {}  # Whether each may be suggested.
        self._expand()

    @classmethod
    def read(cls, path: Path) -> Self:
        beside = path.with_name(_affix_name(path.name))
        if not beside.is_file():
            raise InputError(f"{path} needs its affix rules in {beside.name} beside it")
        files = [read_bytes(file).removeprefix(codecs.BOM_UTF8) for file in (path, beside)]
        named = re.search(rb"(?:^|\r)SET[ \t]+([\w.-]+)", files[1], re.MULTILINE)
        name = named[1].decode().lower() if named else "iso8859-1"
        encoding = _CODECS.get(name, name)
        try:
            # Comments and flags in real files are often in another encoding than SET says.
            stems, rules = (Text(data.decode(encoding, "surrogateescape")) for data in files)
        except (LookupError, UnicodeError):
            raise InputError(f"{beside} names an encoding that cannot be read: {name}") from None
        made = cls(stems, rules, encoding, path)
        if {"COMPOUNDFLAG", "COMPOUNDBEGIN"} & made._affixes.options.keys():
            _log.warning(
                "%s allows free compounds: those that it does not list count as new.", path
            )
        return made

    @classmethod
    def build(cls, shares: Mapping[str, float], offensive: set[str], language: str | None) -> Self:
        signs = {c for c in set("".join(shares)) if not c.isalpha() and c.isprintable()} - {" "}
        rules = _NEW_AFFIXES.format(
            language=f"LANG {language.replace('-', '_')}\n" if language else "",
            signs="".join(sorted(signs | set("'’"))),
        )
        made = cls(Text("0"), Text(rules), "utf-8", Path())
        made._stems.extend(
            _escaped(word) + ("" if share and word not in offensive else "/!")
            for word, share in shares.items()
            if made.holds(word)
        )
        made._recount()
        made._expand()
        return made

    def files(self, name: str) -> dict[str, bytes]:
        return {
            _affix_name(name): self._rules.encode(self._encoding),
            name: self._stems.encode(self._encoding),
        }

    def frequencies(self) -> dict[str, float]:
        share = 1 / (sum(self._words.values()) or 1)
        return {word: share * suggested for word, suggested in self._words.items()}

    def offensive(self) -> set[str]:
        """NOSUGGEST is the flag that hunspell(5) proposes for vulgar and obscene words."""
        return {word for word, suggested in self._words.items() if not suggested}

    def holds(self, word: str) -> bool:
        return (
            super().holds(word)
            and not (_MORPHOLOGY.search(word) or "\\" in word or word.startswith("#"))
            and word not in self._forbidden
            and (self._encodes(word) or self._can_widen)
        )

    def remove(self, words: Iterable[str]) -> None:
        unwanted = {_escaped(nfc(word)) for word in words}
        count, *stems = self._stems.lines()
        self._stems.replace([count, *(line for line in stems if line not in unwanted)])
        self._recount()
        self._expand()

    def withhold(self, words: Set[str]) -> None:
        """Hunspell suggests what any unmarked entry gives, so such an entry is spelled out."""
        mark, special = self._mark(), self._affixes.special
        count, *lines = self._stems.text.lstrip().split("\n")[:-1]
        stems = [count]
        for line in lines:
            stem, listed = _entry(line)
            flags = self._affixes.flags(listed)
            unmarked = stem and flags.isdisjoint((special["NOSUGGEST"], special["FORBIDDENWORD"]))
            forms = _spelled(list(self._affixes.forms(stem, flags))) if unmarked else []
            if words.isdisjoint(forms):
                stems.append(line)
            else:
                stems += (_escaped(w) + f"/{mark}" * (w in words) for w in dict.fromkeys(forms))
        self._stems.replace(stems)
        self._recount()
        self._words |= dict.fromkeys(words, False)

    def _mark(self) -> str:
        """The flags of a stem that is never suggested, which the rules gain if need be."""
        rules, mark = self._rules.lines(), self._affixes.options.get("NOSUGGEST")
        if not mark:
            mark = self._unused_flag()
            rules.append(f"NOSUGGEST {mark}")
        if aliases := [at for at, line in enumerate(rules) if line.split()[:1] == ["AF"]]:
            rules.insert(aliases[-1] + 1, f"AF {mark}")
            mark = str(len(aliases))  # The first of those lines counts the others.
            rules[aliases[0]] = f"AF {mark}"
        self._rules.replace(rules)
        self._affixes = Affixes(rules, self._encoding)
        return mark

    def _unused_flag(self) -> str:
        rules = re.sub(r"(?m)^(?:#|TRY|KEY|WORDCHARS).*", "", self._rules.text)
        taken = rules + "".join(set(re.findall(r"/\S+", self._stems.text)))
        kind = self._affixes.options.get("FLAG")
        signs = [sign * (1 + (kind == "long")) for sign in "!~^*+=%&@<>;|" + ascii_letters]
        for flag in map(str, range(65_000, 0, -1)) if kind == "num" else signs:
            if flag not in taken:
                return flag
        raise InputError(f"{self._where} has no flag left: name a NOSUGGEST flag in its .aff")

    def _append(self, shares: Mapping[str, float]) -> None:
        if not all(map(self._encodes, shares)):
            _log.warning(
                "New words do not fit in %s, so the .dic and .aff are now UTF-8.", self._encoding
            )
            flag = [] if "FLAG" in self._affixes.options else ["FLAG UTF-8"]
            rules = [line for line in self._rules.lines() if line.split()[:1] != ["SET"]]
            self._rules.replace(["SET UTF-8", *flag, *rules])
            self._encoding = "utf-8"
            self._affixes = Affixes(self._rules.lines(), self._encoding)
        self._stems.extend(map(_escaped, shares))
        self._recount()
        self._words |= dict.fromkeys(shares, True)

    def _encodes(self, word: str) -> bool:
        return word.encode(self._encoding, "replace").decode(self._encoding) == word

    def _recount(self) -> None:
        first, _, rest = self._stems.text.lstrip().partition("\n")
        stems = sum(1 for line in rest.split("\n") if line.strip())
        self._stems.text = re.sub(r"\d+", str(stems), first, count=1) + "\n" + rest

    def _expand(self) -> None:
        affixes, room = self._affixes, MAX_FORMS
        suggested: list[str] = []
        withheld: list[str] = []
        forbidden: list[str] = []
        self._can_widen = True
        for line in self._stems.text.lstrip().split("\n")[1:]:
            stem, listed = _entry(line)
            if not stem:
                continue
            # Two-byte flags would be cut in other places after a change to UTF-8.
            self._can_widen &= listed.isascii() or affixes.options.get("FLAG") != "long"
            flags = affixes.flags(listed)
            forms = list(islice(affixes.forms(stem, flags), room + 1))
            room -= len(forms)
            if room < 0:
                raise InputError(
                    f"{self._where} makes over {MAX_FORMS:,} word forms, which is the limit: "
                    "use a frequency list of the language"
                )
            if affixes.special["FORBIDDENWORD"] in flags:
                forbidden += forms
            else:
                (withheld if affixes.special["NOSUGGEST"] in flags else suggested).extend(forms)
        self._forbidden = set(_spelled(forbidden))
        self._words = dict.fromkeys(_spelled(suggested), True)
        for word in _spelled(withheld):
            self._words.setdefault(word, False)
        for word in self._forbidden:
            self._words.pop(word, None)


def _entry(line: str) -> tuple[str, str]:
    """A line's stem, which is empty for a comment, and its flags as written."""
    stem, *rest = _SLASH.split(_MORPHOLOGY.split(line, 1)[0].strip(), 1)
    return "" if stem.startswith("#") else stem.replace("\\/", "/"), "".join(rest).partition(" ")[0]


def _spelled(forms: list[str]) -> list[str]:
    """In NFC, without the forms that hold bytes foreign to the file's encoding."""
    text = nfc("\n".join(forms))
    if re.search("[\ud800-\udfff]", text):
        text = re.sub("(?m)^.*[\ud800-\udfff].*", "", text)
    return [word for word in text.split("\n") if word]


def _escaped(word: str) -> str:
    return word.replace("/", "\\/")


def _affix_name(name: str) -> str:
    return re.sub(r"(?i)\.dic(\.gz)?$", r".aff\1", name)
