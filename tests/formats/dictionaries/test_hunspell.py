"""Affix rules and exports, held to the `hunspell` program."""

import gzip
import os
import subprocess
from itertools import product

import pytest

from hushword.errors import InputError
from hushword.formats.dictionaries import hunspell as module
from hushword.formats.dictionaries import load, save
from hushword.formats.dictionaries.combined import Combined


@pytest.fixture
def hunspell(program, tmp_path):
    name = program("hunspell", "hunspell")

    def run(dic, words, mode="-G"):
        """By default, the words that Hunspell accepts."""
        done = subprocess.run(
            [name, "-i", "utf-8", "-d", dic.with_suffix(""), mode],
            input="".join(f"{word}\n" for word in words),
            env={**os.environ, "LC_ALL": "C.UTF-8", "HOME": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
        return set(done.stdout.replace(",", " ").split())

    return run


def write(folder, aff, dic, encoding="utf-8"):
    (folder / "x.aff").write_text(aff.replace("|", "\n") + "\n", encoding)
    (folder / "x.dic").write_text(dic.replace("|", "\n") + "\n", encoding)
    return folder / "x.dic"


RULES = {
    "cross product": (
        "PFX P Y 1|PFX P 0 un .|PFX Q N 1|PFX Q 0 re .|SFX S Y 2|SFX S y ies [^a]y|SFX S 0 s ay",
        "2|try/PQS|pay/S po:verb",
    ),
    "two suffixes": (
        "FLAG num|PFX 1 Y 1|PFX 1 0 un .|SFX 20 Y 1|SFX 20 0 able/1,300 .|SFX 300 Y 1|SFX 300 0 s",
        "1|pay/20",
    ),
    "circumfix": (
        "FLAG long|CIRCUMFIX XX|NEEDAFFIX NN|PFX Pp Y 1|PFX Pp 0 re/XX .|"
        "SFX Ss Y 1|SFX Ss 0 able/PpXX .|SFX Tt Y 1|SFX Tt 0 s .",
        "2|pay/Ss|try/NNTt",
    ),
    "aliases and special flags": (
        "AF 3|AF S|AF F|AF OS|FORBIDDENWORD F|ONLYINCOMPOUND O|SFX S Y 1|SFX S 0 s .",
        "3|pay/1|pays/2|try/3",
    ),
    "an affix that needs another": (
        "NEEDAFFIX N|SFX A Y 1|SFX A 0 able/NS .|SFX S Y 1|SFX S 0 s .|PFX P Y 1|PFX P 0 un/S .",
        "2|pay/A|try/P",
    ),
    "two prefixes": (
        "COMPLEXPREFIXES|PFX A Y 1|PFX A 0 re/B .|PFX B Y 1|PFX B 0 un .|SFX S Y 1|SFX S 0 s .",
        "1|pay/AS",
    ),
    "ignored letters": ("IGNORE x|SFX S Y 1|SFX S 0 xs .", "1|paxy/S"),
    "full strip": ("FULLSTRIP|SFX S Y 1|SFX S pay tries pay", "1|pay/S"),
}


@pytest.mark.parametrize("case", RULES)
def test_exactly_the_forms_that_hunspell_accepts(hunspell, tmp_path, case):
    aff, dic = RULES[case]
    path = write(tmp_path, "SET UTF-8|" + aff, dic)
    parts = ("", "un", "re", "unre", "reun"), ("pay", "try", "trie"), ("", "s", "able", "ables")
    assert set(load(path).frequencies()) == hunspell(path, map("".join, product(*parts)))


@pytest.mark.parametrize(
    ("name", "inflected"), [("en_US", "walked"), ("es_ES", "hablábamos"), ("id_ID", "berlarian")]
)
def test_real_dictionaries_agree_with_hunspell(hunspell, shared, name, inflected):
    path = shared / f"data/vocab/hunspell/{name}.dic"
    dictionary = load(path)
    forms = dictionary.frequencies()
    assert inflected in forms
    assert dictionary.language == name.replace("_", "-")
    with gzip.open(shared / f"data/frequencies/{name[:2]}_50k.txt.gz", "rt") as lines:
        typed = [word for line in lines if (word := line.split()[0]).isascii()]
    probes = {word for word in [*typed[::10], *list(forms)[::200]] if word.isalpha()}
    assert hunspell(path, probes) == probes & forms.keys()


def test_an_export_knows_its_words_and_suggests_no_offensive_one(hunspell, tmp_path):
    shares = {"don't": 0.1, "niño": 0.1, "e-mail": 0.1, "and/or": 0.1, "mp3": 0.1}
    words = Combined.build(shares | {"smeghead": 0.1, "egghead": 0.1}, {"smeghead"}, "en")
    save(words, tmp_path / "x.dic")
    probes = {*shares, "don’t", "smeghead"}
    assert hunspell(tmp_path / "x.dic", [*probes, "nope"]) == probes
    suggested = hunspell(tmp_path / "x.dic", ["smeghaed", "egghaed"], "-a")
    assert "egghead" in suggested
    assert "smeghead" not in suggested


@pytest.mark.parametrize(("word", "encoding"), [("café", "iso8859-1"), ("ğüzel", "utf-8")])
def test_adding_keeps_the_rules_and_widens_the_encoding_only_if_needed(
    hunspell, tmp_path, word, encoding
):
    path = write(tmp_path, "SET ISO8859-1|SFX é Y 1|SFX é 0 s .", "1|niño/é", "latin-1")
    words = load(path)
    words.add({word: 0.1})
    save(words, tmp_path / "y.dic")
    assert (tmp_path / "y.dic").read_text(encoding) == f"2\nniño/é\n{word}\n"
    assert hunspell(tmp_path / "y.dic", [word, "niños", word + "s"]) == {word, "niños"}
    words.remove([word])
    assert set(words.frequencies()) == {"niño", "niños"}


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="line 2: not an affix rule"):
        load(write(tmp_path, "SFX S Y 1|SFX S 0", "1|pay/S"))
    with pytest.raises(InputError, match="number of stems"):
        load(write(tmp_path, "SET UTF-8", "pay"))
    monkeypatch.setattr(module, "MAX_FORMS", 3)
    with pytest.raises(InputError, match="over 3 word forms"):
        load(write(tmp_path, "SFX S Y 1|SFX S 0 s .", "2|pay/S|try/S"))


@pytest.mark.parametrize(
    ("aff", "dic"),
    [
        ("SFX S Y 1|SFX S 0 s .", "3|frak/S|smeg/S|drum/S"),
        ("NOSUGGEST N|SFX S Y 1|SFX S 0 s .", "3|frak/S|smeg/S|drum/S"),
        ("FLAG long|SFX !! Y 1|SFX !! 0 s .", "3|frak/!!|smeg/!!|drum/!!"),
        ("FLAG num|AF 1|AF 7|SFX 7 Y 1|SFX 7 0 s .", "3|frak/1|smeg/1|drum/1"),
    ],
)
def test_a_withheld_stem_or_form_is_accepted_and_not_suggested(hunspell, tmp_path, aff, dic):
    path, slips = write(tmp_path, f"TRY aeu|{aff}", dic), ["frek", "smags", "smag"]
    assert {"frak", "smegs"} <= hunspell(path, slips, "-a")
    dictionary = load(path)
    dictionary.withhold({"frak", "smegs"})
    save(dictionary, path, overwrite=True)
    assert load(path).offensive() == {"frak", "smegs"}
    assert hunspell(path, ["frak", "fraks", "smegs"]) == {"frak", "fraks", "smegs"}
    assert hunspell(path, slips, "-a") & {"frak", "smegs", "smeg"} == {"smeg"}
