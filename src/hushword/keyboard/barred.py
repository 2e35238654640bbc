"""The words that neither the keyboard nor an export ever offers."""

from collections.abc import Iterable, Set

import numpy as np

from hushword.lm.lexicon import Flag, Lexicon
from hushword.text.languages import primary
from hushword.text.tokens import Tokeniser

# Many dictionaries mark no word, and AOSP's marks `marica` but not `maricas`. These are slurs and
# obscenities with no everyday harmless sense, each a stem and its endings. The lists are
# model-labelled, and no native speaker has read them.
_CURSES = {
    "de": """
        arschl/och/öcher fick//e/en/er/st/t fotze//n hure//n/nsohn/nsöhne judensau kanake//n
        missgeburt//en neger//in/n nutte//n schlampe//n schwuchtel//n spast//i/en wichser
    """,
    "en": """
        arsehole//s asshole//s beaner//s bitch//es/y blowjob//s chink//s cocksucker//s coon//s
        cunt//s dago//s/es dark/ie/ies/y dickhead//s fag//s/got/gots/gy fuck//s/ed/er/ers/in/ing
        gook//s honk/y/ies jap//s kike//s motherfuck/er/ers/ing nigg/a/as/az/er/ers paki//s
        raghead//s retard//s/ed shemale//s shit//s/ty/head bullshit slut//s/ty spaz spic//s
        squaw//s towelhead//s trann/y/ies twat//s wanker//s wetback//s whore//s wog//s wop//s
    """,
    "es": """
        bollera//s cabr/ón/on/ona/ones/onas chinga//r/da/das/do/dos coño//s culer/o/os/a/as
        follar//te/me/la/lo gilipoll/as/ez/eces hijoputa//s hijueputa//s joder jodid/o/os/a/as
        malparid/o/os/a/as maric/a/as/ón/on/ones/ona/onas mierda//s negrata//s pendej/o/os/a/as
        put/a/as/o/os/ada/adas sudaca//s subnormal//es tortillera//s
    """,
    "fr": """
        bamboula//s bougnoule//s connard//s connasse//s encul/er/é/és/ée/ées gouine//s merde//s
        nègre//s négresse//s niquer pédé//s putain//s pute//s salope//s tarlouze//s youpin//s
    """,
    "id": """
        bajingan bangsat bencong entot jancok jancuk kontol lonte memek ngentot pepek perek pukimak
    """,
    "it": """
        cazz/o/i coglion/e/i culatton/e/i fanculo vaffanculo froci//o merd/a/e negr/o/i/a/e
        puttan/a/e ricchion/e/i stronz/o/i/a/e
    """,
    "pt": """
        boiola//s buceta//s caralho//s fod/a/as/er/ido/ida merda//s porra put/a/as/aria traveco//s
        viad/o/os/inho
    """,
    "ru": """
        бля//дь/ди/ть еба/ть/л/ла/ный ёбаный жид//ы мудак//и пидор//ы/ас/асы пизд/а/у/ы/ец
        ху/й/я/ю/йня/ёво чурк/а/и шлюх/а/и
    """,
    "zh": "傻逼 傻屄 婊子 操你妈 操你媽 他妈的 他媽的 支那人 鸡巴 雞巴 黑鬼 贱人 賤人 肏",
}


def curses(language: str) -> set[str]:
    """Folded. Empty for a language without a list."""
    entries = (entry.split("/") for entry in _CURSES.get(primary(language), "").split())
    return {stem + ending for stem, *endings in entries for ending in endings or [""]}


def with_curses(withheld: Iterable[str], tokeniser: Tokeniser) -> set[str]:
    """The lines of a `withheld.txt`, folded, and the curses of the language."""
    return {*tokeniser.fold_all(withheld), *curses(tokeniser.language)}


def barred(lexicon: Lexicon, withheld: Set[str]) -> set[str]:
    """These folded words and those that the dictionary marks, with their possessives."""
    marked = np.flatnonzero(lexicon.flags & Flag.OFFENSIVE.value).tolist()
    words = {*withheld, *map(lexicon.word, marked)}
    return words | {f"{word}'s" for word in words}
