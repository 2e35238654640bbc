"""Real words that people write for one another, because they sound alike or nearly so."""

from functools import cache

from hushword.text.languages import primary

_SETS = {
    "en": """
        their/there/they're your/you're its/it's to/too/two then/than were/we're/where
        whose/who's lose/loose affect/effect accept/except weather/whether know/no new/knew
        here/hear right/write a/an of/off buy/by/bye threw/through quite/quiet passed/past
        piece/peace principal/principle advice/advise break/brake hole/whole weak/week
        wait/weight which/witch would/wood one/won our/hour sea/see meat/meet plain/plane
        site/sight/cite sale/sail role/roll wear/where bare/bear board/bored chose/choose
        breath/breathe desert/dessert later/latter lead/led personal/personnel allowed/aloud
        complement/compliment stationary/stationery fair/fare for/four from/form waist/waste
        since/sense thing/think though/thought/through now/know sent/scent/cent
        theirs/there's lets/let's cant/can't wont/won't well/we'll ill/i'll
    """,
    "es": """
        a/ha e/he ay/hay/ahí halla/haya/allá hecho/echo tubo/tuvo valla/vaya
        hasta/asta hola/ola botar/votar casa/caza cien/sien ves/vez has/haz/as bello/vello
        cayó/calló rayar/rallar
    """,
    "fr": """
        a/à ou/où et/est son/sont on/ont ces/ses/c'est/s'est ce/se mais/mes/met peu/peut/peux
        quand/quant sans/s'en vers/vert/verre
    """,
    "de": "das/dass seit/seid wieder/wider war/wahr wen/wenn den/denn ist/isst man/mann",
}


@cache
def confusions(language: str) -> dict[str, set[str]]:
    """For each such word of a language, the others."""
    others: dict[str, set[str]] = {}
    for group in _SETS.get(primary(language), "").split():
        words = set(group.split("/"))
        for word in words:
            others.setdefault(word, set()).update(words - {word})
    return others
