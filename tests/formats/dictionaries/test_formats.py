import gzip
import unicodedata
from pathlib import Path

import pytest

from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.dictionaries import base, encode, load, save
from hushword.formats.dictionaries.combined import Combined

COMBINED = """\
# A comment, with word=fake,f=9
dictionary=main:en_gb,locale=en_GB,description=Test,date=1,version=7
 word=the,f=220,flags=,originalFreq=222
  bigram=cat,f=240
 word=cat,flags=animal,f=150

  shortcut=🐈,f=14
 word=offensive,f=120,flags=
 word=frak,f=90,flags=offensive:nonword
 word=smeg,f=80,possibly_offensive=true
 word=admin,f=0
 word=dont,f=0,not_a_word=true
  shortcut=don't,f=whitelist
"""
SAMPLES = {
    "a.txt": "niño\nWindows 10\nNew York\n",
    "b.txt": "the 600\ncat 300\nniño 100\n",
    "a.csv": "word;count\nthe;600\nniño;400\n",
    "b.csv": "Rank , Count , Word\n1,600,the\n2,400,niño\n",
    "a.tsv": "# Comment\r\nthe\t600\tnote\r\nniño\t400\r\n",
    "a.combined": COMBINED,
    "a.xml": '<wordlist>\n<!-- kept -->\n    <w f="200" flags="x">the</w>\n</wordlist>\n',
    "a.dict.yaml": "# Kept\n---\nname: a\n...\n你\tni\t500\n",
}
NAMES = ["x.txt", "x.csv", "x.tsv", "x.combined", "x.dict", "x.dic", "x.xml", "x.dict.yaml"]


@pytest.mark.parametrize(
    ("name", "words", "language"),
    [
        ("aosp/en_US_wordlist.combined.gz", 160_715 - 47, "en-US"),
        ("aosp/en_emoji.combined.gz", 0, "en"),
        ("aosp/es_wordlist.combined.gz", 236_193, "es"),
        ("aosp/sample.combined", 4, "en"),
        ("anysoftkeyboard/en_websites.xml", 29, None),
        ("anysoftkeyboard/id_words-all.xml", 31_554, None),
        ("keyman/en_mtnt.tsv", 18_030, None),
        ("keyman/id_kamus_indonesia.tsv", 60_285, None),
        ("plain/american-english.txt", 104_334, None),
        ("rime/pinyin_simp.dict.yaml", 65_125 - 700, "zh"),
    ],
)
def test_real_dictionaries_load(shared, name, words, language):
    dictionary = load(shared / "data/vocab" / name)
    shares = dictionary.frequencies()
    assert (len(shares), dictionary.language) == (words, language)
    assert sum(shares.values()) == pytest.approx(1 if words else 0)


def test_a_new_word_lands_among_the_real_words_of_its_share(shared):
    dictionary = load(shared / "data/vocab/aosp/en_US_wordlist.combined.gz")
    # In running English, "people" is about one word in 1,000, and "kitchen" one in 20,000.
    dictionary.add({"zzcommon": 1e-3, "zzrarer": 5e-5, "zzrarest": 1e-15, "zzall": 1.0})
    levels = dictionary.levels()
    assert abs(levels["zzcommon"] - levels["people"]) <= 12
    assert levels["kitchen"] - 5 <= levels["zzrarer"] < levels["people"]
    assert (levels["zzrarest"], levels["zzall"]) == (1, levels["the"])


@pytest.mark.parametrize("name", SAMPLES)
def test_adding_keeps_every_line_and_removing_restores_the_file(read, name):
    dictionary = read(name, SAMPLES[name])
    assert dictionary.add({"yeet": 0.01, "R&D": 0.001}) == ["yeet", "R&D"]
    grown = encode(dictionary, name)[name].decode()
    kept = [line for line in grown.splitlines(True) if "yeet" not in line and "R&" not in line]
    assert "".join(kept) == SAMPLES[name]
    again = read(name, grown)
    shares = again.frequencies()
    assert shares["yeet"] >= shares["R&D"] > 0
    again.remove(["yeet", "R&D"])
    assert encode(again, name)[name].decode() == SAMPLES[name]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_as_windows_saves_it_reads_the_same(read, name):
    text = unicodedata.normalize("NFD", SAMPLES[name]).replace("\r", "").replace("\n", "\r\n")
    clean = read(name, SAMPLES[name]).frequencies()
    assert read(name, "\ufeff" + text.rstrip()).frequencies() == clean
    assert read(name, text.encode("utf-16")).frequencies() == clean
    assert read(name + ".gz", gzip.compress(text.encode())).frequencies() == clean


@pytest.mark.parametrize("name", SAMPLES)
def test_a_copy_is_edited_alone(read, name):
    dictionary = read(name, SAMPLES[name])
    dictionary.copy().add({"yeet": 0.1})
    assert "yeet" not in dictionary.frequencies()
    assert encode(dictionary, name)[name].decode() == SAMPLES[name]


def test_a_byte_order_mark_and_both_forms_of_a_word(read):
    words = read("a.txt", "\ufefffirst\nniño\nnin\u0303o\n")
    assert list(words.frequencies()) == ["first", "niño"]
    assert words.add({"nin\u0303o": 0.1}) == []


def test_counts(read):
    words = read("a.tsv", "My list\n\nWord\tCount\nthe\t500\nof a\t299\nthe\t200\nrare\nnever\t0\n")
    assert words.frequencies() == {"the": 0.7, "of a": 0.299, "rare": 0.001, "never": 0}
    words.add({"new": 0.05, "tiny": 1e-9})
    assert encode(words, "a.tsv")["a.tsv"].endswith(b"new\t50\ntiny\t1\n")


def test_columns_go_by_their_headings(read):
    assert read("b.csv", SAMPLES["b.csv"]).frequencies() == {"the": 0.6, "niño": 0.4}


def test_a_second_column_of_notes_is_no_count(read):
    assert read("a.tsv", "gak\ttidak\nsdh\tsudah\n").frequencies() == {"gak": 0.5, "sdh": 0.5}


def test_aosp_marks(read):
    words = read("a.combined", COMBINED)
    shares = words.frequencies()
    assert set(shares) == {"the", "cat", "offensive", "frak", "smeg", "admin"}
    assert shares["admin"] == 0
    assert shares["frak"] / shares["smeg"] == pytest.approx(1.15**10)
    assert words.offensive() == {"frak", "smeg"}
    assert words.corrections() == {"dont": "don't"}
    assert words.entries()[1].shortcuts == {"🐈": 14}


def test_adding_never_lifts_a_withheld_word_and_keeps_a_shortcut(read):
    words = read("a.combined", COMBINED)
    assert words.add({"admin": 0.1, "dont": 0.1, "a,b": 0.1, "x" * 48: 0.1, "a\nb": 0.1}) == [
        "dont"
    ]
    assert words.frequencies()["admin"] == 0 < words.frequencies()["dont"]
    assert words.corrections() == {"dont": "don't"}
    words.remove(["dont"])
    assert encode(words, "a.combined")["a.combined"].decode() == COMBINED


def test_bigrams_never_lead_to_a_withheld_word(read):
    words = read("a.combined", COMBINED)
    targets = ["the", "smeg", "admin", "dont", "unknown"]
    words.add_bigrams({("cat", target): 0.5 for target in targets} | {("the", "cat"): 0.9})
    assert [(e.word, list(e.bigrams)) for e in words.entries() if e.bigrams] == [
        ("the", ["cat"]),
        ("cat", ["the"]),
    ]
    assert words.entries()[0].bigrams["cat"] == 240
    with pytest.raises(InputError, match="no bigrams"):
        read("a.txt", "a\n").add_bigrams({("a", "a"): 1.0})


@pytest.mark.parametrize("name", [*NAMES, "x.dic.gz", "x.combined.gz"])
def test_any_words_survive_every_format(tmp_path, name):
    shares = {"the": 0.5, "don't": 0.1, "niño": 0.05, "and/or": 0.01, "किताब": 1e-3, "<3": 1e-4}
    save(Combined.build(shares, set(), "en"), tmp_path / name)
    assert list(load(tmp_path / name).frequencies()) == list(shares)


@pytest.mark.parametrize("name", ["x.tsv", "x.xml", "x.dict.yaml", "x.dic", "x.dict"])
def test_no_keyboard_suggests_an_offensive_word_after_conversion(read, tmp_path, name):
    save(read("a.combined", COMBINED), tmp_path / name)
    converted = load(tmp_path / name)
    assert {"frak", "smeg"} & (converted.frequencies().keys() - converted.offensive()) == set()
    assert "cat" in converted.frequencies()


@pytest.mark.parametrize("name", ["x.csv", "x.tsv"])
def test_no_cell_is_a_formula(read, name):
    words = dictionaries.format_of(Path(name)).build({"a": 1.0}, set(), None)
    assert words.add({"=SUM(A1)": 0.1, "@x|y": 0.1, "=A1": 0.1, "-ing": 0.1}) == ["-ing"]


def test_saving_overwrites_nothing_unasked(read, tmp_path):
    (tmp_path / "x.aff").write_text("SET UTF-8\n")
    with pytest.raises(InputError, match=r"x\.aff exists"):
        save(read("a.txt", "word\n"), tmp_path / "x.dic")
    assert not (tmp_path / "x.dic").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", "word", "ends in one of"),
        ("a.txt", b"ok\nni\xf1o\n", "line 2: not UTF-8"),
        ("a.txt.gz", gzip.compress(b"word\n" * 99, mtime=0)[:-9], "gzip"),
        ("a.tsv", "a\t12\nb\t1,234\n", "line 2: '1,234' is no count"),
        ("a.txt", " 12 the\n  3 cat\n", "put the word first"),
        ("a.tsv", "12\tthe\n3\tcat\n", "put the word first"),
        ("a.combined", " word=a,f=1\n", "lacks a header"),
        ("a.combined", "dictionary=x\n word=a,f=256\n", "line 2"),
        ("a.combined", "dictionary=x\n word=a,f=1\n word=b\n", "line 3"),
        ("a.dict", COMBINED, "not an AOSP binary"),
        ("a.dic", "1\nword\n", r"a\.aff"),
        ("a.xml", "<wordlist><w f='1'>a</wordlist>", "well-formed"),
        ("a.xml", "<wordlist><w>a</w></wordlist>", "word 1"),
        ("a.xml", "<!DOCTYPE w [<!ENTITY a 'b'>]><wordlist/>", "entities"),
        ("a.dict.yaml", "你\tni\n", "YAML header"),
        ("a.dict.yaml", "---\nimport_tables: [../b]\n...\n", "outside its folder"),
    ],
)
def test_a_refusal_names_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(base, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read("a.txt.gz", gzip.compress(b"a\n" * (1 << 20)))
