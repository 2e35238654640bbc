"""What the two other kinds of discovery release, beside the truth."""

from collections import Counter

import numpy as np
from scipy.stats import spearmanr

from benchmarks import discovery_fleets as fleets
from benchmarks.discovery_fleets import DELTA, LN3, contributions, released
from benchmarks.inputs import DATA
from benchmarks.markdown import paragraph, section, table
from hushword.formats.lines import read_lines
from hushword.protocol.frequencies import Coverage, plan_frequencies
from hushword.protocol.tables import read_corrections, read_words
from hushword.protocol.words import plan_corrections
from hushword.text.tokens import Tokeniser, is_placeholder
from hushword.workloads.corrections import CorrectionsAggregate, CorrectionsDevice
from hushword.workloads.frequencies import FrequenciesAggregate, FrequenciesDevice
from hushword.workloads.items import known_items

DEVICES, PAIRS_EACH = 20_000, 8


def frequencies() -> None:
    people, vocab = fleets.people("en_ubuntu_irc"), fleets.vocab("en")
    tokeniser, files = vocab.tokeniser, vocab.known(())
    stage = plan_frequencies(LN3, DELTA)
    sent = contributions(FrequenciesDevice(stage, tokeniser, files), people)
    outputs = released(FrequenciesAggregate(stage, tokeniser, files), sent)
    shares, known = read_words(outputs["frequencies.tsv"]), known_items(files)
    uses, rates = Counter[str](), []
    for messages in people:
        tokens = tokeniser.tokens("\n".join(messages))
        if words := [w for w in tokens if any(map(str.isalpha, w)) and not is_placeholder(w)]:
            uses.update(words)
            rates.append(sum(word not in known for word in words) / len(words))
    ranks = spearmanr(list(shares.values()), [uses[word] for word in shares])[0]
    part = sum(uses[word] for word in shares) / uses.total()
    pooled = sum(times for word, times in uses.items() if word not in known) / uses.total()
    estimate = Coverage.decode(outputs["coverage.json"])
    table(
        ("Frequencies, on Ubuntu IRC", "Released", "Beside the truth"),
        [
            ("Known words", len(shares), f"They are {part:.0%} of the text; Spearman {ranks:.2f}"),
            (
                "Out-of-vocabulary rate",
                f"{estimate.oov_rate:.1%} ({estimate.low:.1%} to {estimate.high:.1%})",
                f"{pooled:.1%} of the pooled text, and {np.mean(rates):.1%} for the mean person",
            ),
        ],
    )


def corrections() -> None:
    lines = read_lines(DATA / "misspellings/codespell_dictionary.txt.gz")
    pairs = [line.strip().replace("->", "\t") for line in lines if "," not in line]
    random = np.random.default_rng(0)
    law = 1 / random.permutation(np.arange(1, len(pairs) + 1))
    drawn = random.choice(len(pairs), (DEVICES, PAIRS_EACH), p=law / law.sum())
    people = [[pairs[number] for number in row] for row in drawn]
    tokeniser, files = Tokeniser("en"), {"known.txt": b""}
    stage = plan_corrections(DEVICES, LN3, DELTA)
    sent = contributions(CorrectionsDevice(stage, tokeniser, files), people)
    listed = released(CorrectionsAggregate(stage, tokeniser, files), sent)["corrections.tsv"]
    found = {tokeniser.fold("\t".join(pair)) for pair in read_corrections(listed)}
    made = Counter(tokeniser.fold(pair) for messages in people for pair in messages)
    part = sum(made[pair] for pair in found) / made.total()
    commonest = found & {pair for pair, _ in made.most_common(100)}
    paragraph(
        f"""For corrections, {DEVICES:,} devices each draw {PAIRS_EACH} of codespell's misspellings
        by Zipf's law. The list has no frequencies, so its pairs are ranked at random."""
    )
    table(
        ("Pairs found", "False ones", "Of the 100 commonest", "Share of all corrections made"),
        [(len(found), len(found - made.keys()), len(commonest), f"{part:.0%}")],
    )


if __name__ == "__main__":
    section("Frequencies and corrections", "One run each at ε = ln 3, δ = 10⁻⁸, without envelopes.")
    frequencies()
    corrections()
