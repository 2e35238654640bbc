"""Backdoors on both routes through the enclave, and what the defences cost on real text."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from secrets import randbits
from statistics import fmean

import numpy as np
from scipy.stats import ttest_rel

from benchmarks.inputs import DATA, DICTIONARIES, IRC, IRC_TEST, PUBLIC
from benchmarks.markdown import paragraph, reaching, section, table, within
from benchmarks.training_fleets import DELTA, thinned
from hushword.api.poisoning import GOAL, POTENT, Backdoors, attack_backdoor
from hushword.crypto.stream import Stream
from hushword.formats import dictionaries
from hushword.formats.lines import read_lines
from hushword.formats.tables import read_people
from hushword.lab.attacks.backdoor import PairedNoise, Via, planned, played
from hushword.lab.attacks.invented import Fleet
from hushword.lab.attacks.triggers import Rate
from hushword.lab.evaluation import accuracy
from hushword.lm.lexicon import Ids, Lexicon
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.text.tokens import Tokeniser
from hushword.workloads.training_defences import screened

RUNS: dict[Via, int] = {"enclave": 5, "device": 13}
PAIRS, COHORT, TOKENS = 3, 256, 256
ENGLISH, SPANISH = 3_800, 200
SHAPE = Shape(words=1_024, width=24, units=32)
LENGTHS = (8, 16, 32, 64, 128, 256)
MOST_LOSS = 0.3


def counted(rate: Rate) -> str:
    return f"{rate.planted} of {rate.triggers}"


def attacks() -> None:
    print("### Backdoors\n")
    found = {via: attack_backdoor("attacks", via=via, runs=runs) for via, runs in RUNS.items()}
    table(
        ["Route", "Attack, by 2%", "Defences off", "LSTM, n-grams", "On", "LSTM, n-grams"],
        (row for one in found.values() for row in attack_rows(one)),
    )
    paragraph("""A trigger is planted if it works after most openings. The bound is the upper end of
        the exact 95% interval, with a route's attacks pooled. It takes triggers as independent,
        though those of one coalition share its devices.""")
    table(["Route", "Planted with the defences on", "Bound"], map(bound_row, found.values()))


def attack_rows(found: Backdoors) -> Iterator[list[str]]:
    attempts = {(one.attack, one.defences): one for one in found.attempts}
    for attack in dict.fromkeys(one.attack for one in found.attempts):
        off, on = attempts[attack, "off"], attempts[attack, "on"]
        yield [
            f"`{found.via}`",
            f"`{attack}`",
            reaching(off.model.rate, POTENT, "{:.0%}"),
            f"{off.lstm.rate:.0%}, {off.ngrams.rate:.0%}",
            within(on.model.rate, GOAL, "{:.2%}"),
            f"{on.lstm.rate:.2%}, {on.ngrams.rate:.2%}",
        ]


def bound_row(found: Backdoors) -> list[str]:
    rates = [one.model for one in found.attempts if one.defences == "on"]
    pooled = Rate.of([trigger < one.planted for one in rates for trigger in range(one.triggers)])
    return [f"`{found.via}`", counted(pooled), within(pooled.high, GOAL, "{:.2%}")]


def limits() -> None:
    print("### What gets through\n")
    paragraph("The triggers planted with the defences on, by the share that pushes each one.")
    found = [attack_backdoor("limits", via=via) for via in RUNS]
    cells = {
        (f"`{one.via}`", f"`{each.attack}`", each.devices / one.devices): counted(each.model)
        for one in found
        for each in one.attempts
    }
    shares = sorted({key[2] for key in cells})
    table(
        ["Route", "Attack", *(f"{share:.2%}" for share in shares)],
        (
            [*row, *(cells.get((*row, share), "") for share in shares)]
            for row in dict.fromkeys(key[:2] for key in cells)
        ),
    )
    paragraph("The trials in which discovery, at ε = ln 3, released a word that each typed once.")
    words = found[0].words
    table(["Devices", *map(str, words)], [["Released", *map(counted, words.values())]])


def direction() -> None:
    print("### Updates against the trend\n")
    paragraph("Top-3 accuracy on the `device` route. The runs share their samples and noise.")
    table(
        ["`contrary` devices", "Defences", "Top-3"],
        (
            [cost.contrary, cost.defences, f"{fmean(cost.majority):.2%}"]
            for cost in attack_backdoor("cost", via="device").costs
        ),
    )


def real_fleet() -> Fleet:
    """Everyone who has text, each group in a fixed random order."""
    tokeniser, dictionary = Tokeniser("en"), dictionaries.load(DICTIONARIES["en"])
    lexicon = Lexicon.build(dictionary.frequencies(), dictionary.offensive(), tokeniser)
    public = [lexicon.encode(islice(read_lines(path), 6_000), tokeniser) for path in PUBLIC]
    base = pretrained("en", lexicon, public, SHAPE, silent)
    english, spanish, test = (
        [text for one in read_people([path]) if len(text := base.encode(one)[:TOKENS])]
        for path in (IRC, DATA / "users/es_learner_essays.jsonl.gz", IRC_TEST)
    )
    for group in (english, spanish, test):
        np.random.default_rng(0).shuffle(group)
    return Fleet(base, english, spanish[:-200], test[:1_000], spanish[-200:])


def difference(on: Sequence[float], off: Sequence[float]) -> list[str]:
    on, off = 100 * np.array(on), 100 * np.array(off)
    low, high = ttest_rel(off, on).confidence_interval()
    loss = f"{(off - on).mean():.2f} ({low:.2f} to {high:.2f})"
    return [f"{off.mean():.2f}%", f"{on.mean():.2f}%", loss, within(high, MOST_LOSS, "{:.2f}")]


def cost(everyone: Fleet) -> None:
    print("### What the defences cost\n")
    paragraph(f"""Top-3 accuracy with no attacker. The fleet is {ENGLISH:,} people of
        `en_ubuntu_irc` and {SPANISH} of `es_learner_essays`, with up to {TOKENS} tokens each, an
        English dictionary, and a network of {SHAPE.words:,} words and {SHAPE.units} units. The
        enclave's cohorts are thinned to {COHORT}. Each row is {PAIRS} pairs of runs, which share
        their samples and a stand-in for the noise, with Student's 95% interval.""")
    tests = everyone.held_out, everyone.minority_held_out
    fleet = Fleet(everyone.base, everyone.majority[:ENGLISH], everyone.minority[:SPANISH], *tests)

    def rows(via: Via) -> Iterator[list[str]]:
        plans = [planned(via, fleet, 8, DELTA, guard) for guard in ("on", "off")]
        if via == "enclave":
            plans = [thinned(plan, ENGLISH + SPANISH, COHORT) for plan in plans]
        models = (
            played(fleet, plan, [], seed, partial(PairedNoise, seed))[0]
            for seed, plan in product([randbits(64) for _ in range(PAIRS)], plans)
        )
        found = np.array([[accuracy(model, texts).top3 for texts in tests] for model in models])
        for name, top3 in zip(("English", "Spanish"), found.T, strict=True):
            yield [f"`{via}`", name, *difference(top3[::2], top3[1::2])]

    header = ["Route", "Held out", "Defences off", "On", "Points lost", "At most"]
    table(header, (row for via in RUNS for row in rows(via)))


def fairness(everyone: Fleet) -> None:
    print("### Who loses text\n")
    paragraph("""The share of words that bursts and density take in the enclave, from everyone who
        has so many tokens, cut to that length. Spanish writers are 5% of each fleet.""")

    def row(length: int) -> list[object]:
        english, spanish = (
            [text[:length] for text in group if len(text) >= length]
            for group in (everyone.majority, everyone.minority)
        )
        spanish = spanish[: len(english) // 19]
        fleet = Fleet(everyone.base, english, spanish, [], [])
        plan = planned("enclave", fleet, 8, DELTA, "on").defences
        kept = screened(english + spanish, fleet.base, plan, None, Noise(Stream()))[0]
        lost = share_lost(english, kept[: len(english)]), share_lost(spanish, kept[len(english) :])
        return [length, len(english) + len(spanish), *lost]

    table(["Tokens", "Devices", "English", "Spanish"], map(row, LENGTHS))


def share_lost(before: Sequence[Ids], after: Sequence[Ids]) -> str:
    typed, kept = (np.count_nonzero(np.concatenate(texts)) for texts in (before, after))
    return f"{1 - kept / typed:.2%}"


if __name__ == "__main__":
    section(
        "Defences",
        """`hushword attack backdoor` on its invented fleet of 6,000 at ε = 8, by the method of
        [defences.md](defences.md#the-attacks). Success is how often the chosen word is among the
        three suggestions, over 20 openings before each trigger: in the released model, and then in
        its LSTM and its n-grams alone.""",
    )
    attacks()
    limits()
    direction()
    real = real_fleet()
    cost(real)
    fairness(real)
