"""The three routes of discovery on the same generated fleets."""

from collections.abc import Iterator
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from benchmarks.discovery_fleets import DELTA, discover, upload_size
from benchmarks.markdown import paragraph, section, table
from hushword import api
from hushword.api.plans import DISCOVERY_EPSILON as EPSILON
from hushword.lab.generated import generated
from hushword.lab.summed_planner import traffic
from hushword.lab.trie import spelled
from hushword.protocol.summed_words import plan_summed_words
from hushword.protocol.trie import alphabet_of, plan_trie
from hushword.protocol.words import plan_words

WORDS_EACH, REAL, PLANNED = 5, 10_000, (1_000_000, 15_000_000)


def really(users: int, via: str) -> tuple[float, float]:
    holdings = generated(users, WORDS_EACH, seed=1)
    fleet = [
        list(map(spelled, np.repeat(holdings.words[a:b], holdings.repeats[a:b]).tolist()))
        for a, b in pairwise(holdings.starts)
    ]
    found = set(discover(fleet, [ascii_lowercase[:13], ascii_lowercase[13:]], via=via))
    typed = [word for own in fleet for word in own]
    return len(found.intersection(typed)), sum(map(found.__contains__, typed)) / len(typed)


def planned(users: int, via: str) -> tuple[float, float]:
    if via == "local":
        local = api.plan_local(users=users, words_per_user=WORDS_EACH)
        return local.words or 0, local.covered or 0
    forecast = api.plan(users=users, via=via, epsilons=[EPSILON], words_per_user=WORDS_EACH)
    return forecast.prospects[0].words, forecast.prospects[0].covered


def rows() -> Iterator[tuple[object, ...]]:
    alphabet = alphabet_of(ascii_lowercase)
    for users in (REAL, *PLANNED):
        sent = {
            "enclave": upload_size(plan_words(users, EPSILON, DELTA)),
            "secagg": traffic(plan_summed_words(users, EPSILON, DELTA))[0],
            "local": upload_size(plan_trie(users, EPSILON, DELTA, alphabet)),
        }
        for via, size in sent.items():
            words, covered = (really if users == REAL else planned)(users, via)
            yield users, f"`{via}`", round(words), f"{covered:.1%}", size


if __name__ == "__main__":
    section(
        "Routes",
        f"""Discovery at ε = ln 3 and δ = 10⁻⁸ a person, on generated fleets in which each person
        draws about {WORDS_EACH} unknown words by Zipf's law. For {REAL:,} people each row is one
        run of `discover`. The others come from the planner, without the cryptography. What each
        route must trust is in [Choosing a route](routes.md).""",
    )
    table(("People", "Route", "Words found", "Unknown use covered", "Bytes a device sends"), rows())
    paragraph(
        f"""By `secagg` a device also receives
        {traffic(plan_summed_words(REAL, EPSILON, DELTA))[1]:,} bytes. Gboard reports a coverage of
        16.8% and 17.5% with the trie. That is on its own data, at an ε for one word, so it cannot
        be set against these."""
    )
