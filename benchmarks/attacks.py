"""What the attacks of docs/attacks.md get out of the product, with its protection and without."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, groupby

from benchmarks.inputs import DICTIONARIES, IRC, IRC_TEST
from benchmarks.markdown import paragraph, section, table, verdict, within
from hushword.api.attacking import attack_epsilon
from hushword.api.leaking import attack_canary, attack_inversion
from hushword.cli._terminal import progress_bars
from hushword.formats import dictionaries
from hushword.formats.tables import read_people
from hushword.lab.attacks import reconstruction
from hushword.lab.attacks.intervals import Interval
from hushword.lab.attacks.reconstruction import Setup
from hushword.lab.attacks.recovery import Recovery
from hushword.lm.lexicon import Lexicon
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import Progress
from hushword.text.tokens import Tokeniser

VICTIMS, EPSILON, DELTA = 10_000, 8, 1e-6
SMALLER_EPSILON, WORST_CASE_EPSILONS = 2, (2, 0.5)
SHAPE = Shape(words=2_048, width=32, units=32)
ROUTES = "enclave", "device", "secagg", "local"


def gain(interval: Interval, protected: bool) -> str:
    text = interval.scaled(100, 2)
    return verdict(text + ", aim 0", interval.low <= 0) if protected else text


def recoveries(findings: Iterable[Recovery]) -> None:
    header = "Route", "The attacker sees", "Victims", "Words %", "Gain", "Pairs in order %", "Gain"
    table(
        (*header, "Whole, with the text and without"),
        (
            (
                f"`{found.route}`",
                found.sees,
                found.victims,
                f"{100 * found.words:.1f}",
                gain(found.word_gain, found.protected),
                f"{100 * found.pairs:.1f}",
                gain(found.pair_gain, found.protected),
                f"{found.messages:.2%}, {found.messages - found.message_gain.mean:z.2%}",
            )
            for found in findings
        ),
    )


def host_view(progress: Progress) -> None:
    english, dictionary = Tokeniser("en"), dictionaries.load(DICTIONARIES["en"])
    lexicon = Lexicon.build(dictionary.frequencies(), dictionary.offensive(), english)
    public = lexicon.encode(chain.from_iterable(read_people(IRC_TEST)), english)
    base = pretrained("en", lexicon, [public], SHAPE, progress)
    messages = reconstruction.excerpts(chain.from_iterable(read_people(IRC)), base, 2 * VICTIMS)
    setups = [Setup("plain", False, EPSILON, DELTA)]
    setups += [Setup(route, noised, EPSILON, DELTA) for route in ROUTES for noised in (False, True)]
    setups.append(Setup("secagg", True, SMALLER_EPSILON, DELTA))
    *findings, smaller = reconstruction.attack(setups, base, messages, progress)
    print("### Reconstruction\n")
    paragraph(
        f"""As `hushword attack reconstruction --victims {VICTIMS}`, on messages of `en_ubuntu_irc`.
        The base model has the dictionary's {len(lexicon):,} words and {SHAPE.words:,} rows, with
        {SHAPE.units} units for speed, and is pre-trained on the other people of
        `en_ubuntu_irc_test`."""
    )
    findings.append(replace(smaller, sees=f"{smaller.sees}, ε = {SMALLER_EPSILON}"))
    recoveries(findings)
    paragraph(
        """Whole messages under noise, with a one-sided 95% bound. The limit is the rate that Gboard
        is said to reach. A route that gave up none without the noise either shows nothing here."""
    )
    tested = {found.route for found in findings if not found.protected and found.messages}
    table(
        ("Route", "Read back", "At most"),
        (
            (
                f"`{found.route}`",
                f"{found.messages * found.victims:.0f} of {found.victims:,}",
                within(found.messages_at_most, 0.0003, "{:.4%}"),
            )
            for found in findings[:-1]
            if found.protected and found.route in tested
        ),
    )


def worst_case(progress: Progress) -> None:
    print("### Worst-case reconstruction\n")
    paragraph("`hushword attack inversion`, whose attacker is given more than the host sees.")
    findings = attack_inversion(progress=progress).findings
    for epsilon in WORST_CASE_EPSILONS:
        alone = attack_inversion("local", epsilon=epsilon, trials=600, progress=progress)
        findings += [replace(one, sees=f"{one.sees}, ε = {epsilon}") for one in alone.findings[-1:]]
    recoveries(findings)


def memorisation(progress: Progress) -> None:
    enclave, device = (attack_canary(via, progress=progress) for via in ("enclave", "device"))
    print("### Memorisation\n")
    paragraph(
        f"""`hushword attack canary` on {enclave.devices:,} devices. The trained model replaced the
        base on `enclave`: {"yes" if enclave.learned else "no"}; on `device`:
        {"yes" if device.learned else "no"}. Secrets of 0 people show chance."""
    )
    rows = [("`enclave`" if leak.private else "None", leak) for leak in enclave.findings]
    rows += [("`device`", leak) for leak in device.findings if leak.private]
    table(
        ("Privacy", "People", "Secrets", "Exposure in bits", "Among the words", "In the n-grams"),
        (
            (
                name,
                leak.people,
                leak.secrets,
                leak.exposure.scaled(1, 1),
                f"{leak.words:.0%}",
                f"{leak.ngrams:.0%}",
            )
            for name, leak in rows
        ),
    )
    paragraph(verdict("One person's secret is no likelier than chance", enclave.ok and device.ok))


def audit(progress: Progress) -> None:
    result, rows = attack_epsilon(progress=progress), []
    for game, findings in groupby(result.findings, lambda found: found.game):
        product, *broken = findings
        caught = "; ".join(f"{one.variant} {floored(one.lower_bound)}" for one in broken)
        rows.append(
            (
                game,
                product.trials,
                verdict(f"{floored(product.lower_bound)}, under ε", not product.exceeds),
                verdict(f"{caught}, over ε", all(one.exceeds for one in broken)),
            )
        )
    print("### The audit of ε\n")
    paragraph(f"`hushword attack epsilon`: lower bounds, against a stated ε = {result.epsilon}.")
    table(("Game", "Trials on each side", "Product", "Broken variants"), rows)


def floored(bound: float) -> str:
    return f"{math.floor(100 * bound) / 100:.2f}"


if __name__ == "__main__":
    section(
        "Attacks",
        f"""[attacks.md](attacks.md) has the methods. Unless a table says otherwise, ε = {EPSILON}
        and δ = 10⁻⁶. A gain is in percentage points, over the same attack with the victim's text
        left out. Each interval is at 95%, so about one in twenty misses zero by chance.""",
    )
    with progress_bars() as progress:
        for part in (host_view, worst_case, memorisation, audit):
            part(progress)
