"""How well the keyboard suggests, corrects, composes, glides and proofreads."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein

from benchmarks import keyboard_samples as samples
from benchmarks.discovery_fleets import vocab
from benchmarks.keyboard_samples import keyboards, messages, people, plain_words, toefl, words_of
from benchmarks.markdown import paragraph, reaching, section, table, within
from hushword.keyboard.confusions import confusions
from hushword.keyboard.correction import Edit
from hushword.keyboard.engine import Keyboard
from hushword.lab.typist import Typist, keystrokes

CHANGED, GLIDE, AIM = 0.005, 0.9, 0.25

Figures = Iterator[tuple[str, str, str]]
"""For one keyboard: each figure's name, its value, and the sample."""


def side_by_side(*parts: Callable[[Keyboard], Figures]) -> None:
    pairs = (pair for part in parts for pair in zip(*map(part, keyboards().values()), strict=True))
    rows = ((name, base, trained, sample) for (name, base, sample), (_, trained, _) in pairs)
    table(("Figure", *keyboards(), "Sample"), rows)


def saved(counts: list[tuple[int, int]]) -> tuple[str, str]:
    pressed, needed = np.sum(counts, axis=0)
    return f"{1 - pressed / needed:.1%}", f"{needed:,} keys"


def keys_saved(keyboard: Keyboard) -> Figures:
    for source in ("IRC", "Reddit"):
        counts = [keystrokes(keyboard, text) for text in messages(source, 200)]
        yield f"Keys saved by three suggestions, {source}", *saved(counts)


def personal(keyboard: Keyboard) -> Figures:
    talkative = [said for said in people("IRC") if len(said) >= 40][:20]
    counts = [keystrokes(keyboard, text) for said in talkative for text in said[-10:]]
    yield "The same, in the last 10 messages of 20 people with 40 or more", *saved(counts)
    counts = []
    for said in talkative:
        keyboard.learn(said[:-10])
        for text in said[-10:]:
            counts.append(keystrokes(keyboard, text))
            keyboard.learn(text)
        keyboard.forget()
    yield "Those, with personal learning from the earlier ones", *saved(counts)


def share_right(answers: Iterable[str], pairs: Sequence[tuple[str, str]]) -> float:
    return np.mean([a.lower() == b.lower() for a, (_, b) in zip(answers, pairs, strict=True)])


@cache
def hunspells_share(pairs: tuple[tuple[str, str], ...]) -> float:
    return share_right(samples.hunspell([wrong for wrong, _ in pairs]), pairs)


def spelling(keyboard: Keyboard) -> Figures:
    for source, pairs in {"TOEFL-Spell": toefl(), "codespell": samples.codespell(500)}.items():
        ours = share_right((keyboard.correct(wrong) for wrong, _ in pairs), pairs)
        peer = hunspells_share(tuple(pairs))
        shown = reaching(ours, (1 + peer) / 2, "{:.1%}")
        yield f"{source}'s errors put right; Hunspell {peer:.1%}", shown, f"{len(pairs):,}"
    chat = messages("Reddit", 3000) + messages("IRC", 3000)
    before = {s.token: text[: s.start] for text, s in words_of(keyboard, chat) if s.start}
    placed = [(before[b] + a, b) for a, b in toefl() if b in before]
    ours = share_right((keyboard.autocorrect(text) or "" for text, _ in placed), placed)
    yield "TOEFL-Spell's, each in its word's place in chat", f"{ours:.1%}", f"{len(placed):,}"


def changed(keyboard: Keyboard, texts: list[str]) -> list[str]:
    """The folded words that autocorrect does not leave."""
    tokens, lost = keyboard.model.tokeniser.tokens, []
    for text in texts:
        typed = tokens(text)
        edits = Levenshtein.editops(typed, tokens(keyboard.correct(text)))
        lost += [typed[edit.src_pos] for edit in edits if edit.tag != "insert"]
    return lost


def unchanged(keyboard: Keyboard) -> Figures:
    listed = {word.lower() for word in vocab("en").dictionary.frequencies()}.__contains__
    for source in ("speeches", "IRC", "Reddit"):
        texts = messages(source, 1000)
        words = [span.token for _, span in words_of(keyboard, texts)]
        lost, known = changed(keyboard, texts), sum(map(listed, words))
        share = len(lost) / len(words)
        shown = within(share, CHANGED, "{:.2%}") if source == "speeches" else f"{share:.2%}"
        yield f"All words changed, {source}", shown, f"{len(words):,} words"
        if source != "speeches":
            shown = within(sum(map(listed, lost)) / known, CHANGED, "{:.2%}")
            yield f"Dictionary words changed, {source}", shown, f"{known:,} words"


def taps(keyboard: Keyboard) -> Figures:
    typist, right = Typist(keyboard.layout, np.random.default_rng(0), AIM), defaultdict(list)
    for before, word in plain_words(keyboard, messages("IRC", 150)):
        typed, points = typist.taps(word)
        right["as tapped"].append(typed == word)
        for way, known in (("after autocorrect", ()), ("if it has the taps' places", points)):
            kept = keyboard.autocorrect(before + typed, taps=known) or typed
            right[way].append(kept.lower() == word)
    for way, hits in right.items():
        yield f"IRC words right {way}", f"{np.mean(hits):.1%}", f"{len(hits):,} words"


def glide(keyboard: Keyboard) -> Figures:
    for source, aim in (("IRC", AIM), ("Reddit", AIM), ("IRC", 0.35)):
        typist, hits = Typist(keyboard.layout, np.random.default_rng(0), aim), []
        for before, word in plain_words(keyboard, messages(source, 100)):
            best = keyboard.glide(typist.trace(word), before)[:1]
            hits.append([found.lower() for found in best] == [word])
        shown = reaching(np.mean(hits), GLIDE, "{:.1%}") if aim == AIM else f"{np.mean(hits):.1%}"
        yield f"Glide's top-1, {source}, aim {aim}", shown, f"{len(hits):,} words"


def compose(keyboard: Keyboard) -> None:
    tokens, offers = keyboard.model.tokeniser.tokens, defaultdict(list)
    places = [(t, s.start) for t, s in words_of(keyboard, messages("IRC", 500)) if s.start]
    for text, start in places:
        for confidence in (0.2, 0.3, 0.5, 0.7):
            if offer := tokens(keyboard.compose(text[:start], confidence)):
                offers[confidence].append((tokens(text[start:])[: len(offer)] == offer, len(offer)))
    paragraph(
        f"""**Compose** asks the trained model after each of {len(places):,} spaces in IRC text. An
        offer is right if all its words came next."""
    )
    means = ((level, len(made), *np.mean(made, axis=0)) for level, made in sorted(offers.items()))
    table(
        ("Confidence", "Offers at", "Right", "Words an offer"),
        (
            (level, f"{count / len(places):.1%}", f"{right:.1%}", f"{length:.2f}")
            for level, count, right, length in means
        ),
    )


def kind_of(edit: Edit) -> str:
    if edit.kind != "word":
        return "misspelling" if edit.kind == "spelling" else edit.kind
    listed = confusions("en").get(edit.typed.lower(), ())
    return "homophone" if edit.replacement.lower() in listed else "other real word"


def proofread(
    keyboard: Keyboard, kind: str, errors: Callable[[str], list[str]], source: str
) -> tuple[str, ...]:
    chance, planted = random.Random(0), 0
    found, made = Counter[str](), Counter[str]()
    for number, text in enumerate(messages(source, 200)):
        spans = [s for _, s in words_of(keyboard, [text]) if text[s.start : s.end] == s.token]
        spans, wanted = [span for span in spans if errors(span.token)], None
        if spans and number % 2:
            start, end, word = chance.choice(spans)
            text = text[:start] + chance.choice(errors(word)) + text[end:]
            wanted, planted = (start, word), planted + 1
        edits = keyboard.proofread(text)
        found.update(kind_of(edit) for edit in edits if (edit.start, edit.replacement) == wanted)
        made.update(map(kind_of, edits))
    recall, precision = found.total() / planted, found.total() / max(made.total(), 1)
    return kind, source, f"{recall:.0%}", f"{found[kind]} of {made[kind]}", f"{precision:.0%}"


def proofreading(keyboard: Keyboard) -> None:
    shares = vocab("en").dictionary.frequencies()
    common = sorted(filter(str.islower, shares), key=lambda word: -shares[word])[:5000]
    misspelt = {right: wrong for wrong, right in toefl() if right.islower()}
    kinds: dict[str, Callable[[str], list[str]]] = {
        "homophone": lambda word: sorted(confusions("en").get(word, ())),
        "other real word": cache(lambda w: [c for c in common if OSA.distance(c, w) == 1]),
        "misspelling": lambda word: [misspelt[word]] if word in misspelt else [],
    }
    paragraph(
        """**Proofreading**, with the trained model. Every other one of 200 sentences gets an error:
        a homophone from the proofreader's own lists, a common word one edit away, or a misspelling
        from TOEFL-Spell. Any other edit counts as wrong, even one that mends a real slip."""
    )
    row = partial(proofread, keyboard)
    table(
        ("Planted", "Text", "Recall", "Right edits of that kind", "Precision of all edits"),
        (row(*kind, source) for kind in kinds.items() for source in ("speeches", "Reddit")),
    )


if __name__ == "__main__":
    section(
        "Keyboard",
        """The [main job's](#main-job) two models, on IRC people whom training never saw, on Reddit
        comments and on State of the Union speeches. A word costs its letters and a space, or one
        key once it is suggested. A misspelling of TOEFL-Spell (Flor, Fried and Rozovskaya) or of
        codespell stands alone on a line, and the target is half the mistakes of Hunspell's first
        suggestion. Chat holds real slips, so the share of all its words that change is only an
        upper bound on wrong corrections. No figure uses the half of the people and words on which
        the constants were chosen.""",
    )
    side_by_side(keys_saved, personal, spelling, unchanged)
    paragraph(
        f"""**Taps and traces are generated.** Each key is missed by Gaussian noise with an *aim* of
        {AIM} keys on each axis, and the whole word shifts by 0.1. A trace is a smooth curve through
        those points with its corners cut, sampled five times a key with a tremor of 0.03. Every
        word of two letters or more counts, also one that the model lacks or may not offer."""
    )
    side_by_side(taps, glide)
    compose(keyboards()["Trained"])
    proofreading(keyboards()["Trained"])
