import json

import pytest
from typer.testing import CliRunner

from hushword.api.inputs import read_given_words
from hushword.api.reviewing import publish_corrections, publish_words, review
from hushword.cli import build
from hushword.errors import InputError
from hushword.formats.dictionaries import load, save
from hushword.formats.dictionaries.combined import Combined
from hushword.formats.output import write_files
from hushword.formats.review import read_withheld
from hushword.text.tokens import Tokeniser
from tests import tiny_model

KNOWN = {"the": 0.5, "receive": 0.1, "cool": 0.2}
RELEASED = b"word\tshare\tmore\nUbuntu\t0.02\t1\nrecieve\t1e-3\t2\ncooool\t1e-3\t\nFrak\t1e-4\t4\n"


@pytest.fixture
def publish(tmp_path):
    (tmp_path / "deny.lst").write_text("frak\nSmeg\n")

    def run(out="out", name="en.combined.gz", released=RELEASED, deny=("deny.lst",), earlier=None):
        vocab = tmp_path / name
        if not vocab.exists():
            save(Combined.build(KNOWN, set(), "en"), vocab)
        denied = [tmp_path / file for file in deny]
        publish_words(
            tmp_path / out, released, vocab, load(vocab), Tokeniser("en"), denied, earlier
        )
        return tmp_path / out

    return run


def new_words(path):
    return load(path).frequencies().keys() - KNOWN.keys()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_released_lines_are_kept_and_flagged(publish, tmp_path):
    out = publish()
    assert (out / "words.tsv").read_text().splitlines() == [
        "word\tshare\tmore\tflag\tnote",
        "Ubuntu\t0.02\t1\t\t",
        "recieve\t1e-3\t2\ttypo\tfor receive",
        "cooool\t1e-3\t\tstretched\tfor cool",
        "Frak\t1e-4\t4\toffensive\ton a deny list",
    ]
    assert read_withheld(out) == {"recieve", "cooool", "frak", "smeg"}
    assert contents(out) == contents(publish("again"))
    assert not any(tmp_path.name.encode() in data for data in contents(out).values())


@pytest.mark.parametrize(
    "name", ["a.txt", "a.tsv", "a.combined.gz", "a.dict", "a.dic", "a.xml", "a.dict.yaml"]
)
def test_flagged_words_stay_out_until_accepted(publish, name):
    out = publish(name=name)
    table = (out / "words.tsv").read_bytes()
    (out / "model").mkdir()
    assert new_words(out / name) == {"Ubuntu"}
    review(out, accept=["cooool", "frak"], reject=["ubuntu"])
    assert new_words(out / name) == {"cooool", "Frak"}
    assert read_withheld(out) == read_withheld(out / "model") == {"recieve", "ubuntu", "smeg"}
    assert (out / "words.tsv").read_bytes() == table


@pytest.mark.parametrize(
    "name", ["a.txt", "a.csv", "a.tsv", "a.combined", "a.dict", "a.dic", "a.xml", "a.dict.yaml"]
)
def test_a_dictionary_stops_offering_its_own_denied_word(publish, tmp_path, name):
    (tmp_path / "own.lst").write_text("COOL\n")
    shares = load(publish(name=name, deny=["own.lst"]) / name).frequencies()
    assert {word for word, share in shares.items() if share} == {"the", "receive", "Ubuntu", "Frak"}


def test_lines_added_to_the_list_outlast_a_decision_and_a_run(publish):
    first = publish()
    with (first / "withheld.txt").open("a") as file:
        file.write("Ubuntu \r\n\nreceive\nstranger\n")
    review(first, accept=["cooool"])
    second = publish("second", released=b"word\tshare\n", deny=(), earlier=first)
    for out in (first, second):
        assert {"ubuntu", "receive", "stranger"} <= read_withheld(out)
        assert new_words(out / "en.combined.gz") == {"cooool"}
        assert load(out / "en.combined.gz").offensive() == {"receive"}


def test_a_table_away_from_its_folder_gives_training_no_flagged_word(publish, tmp_path):
    table = publish() / "words.tsv"
    assert len(read_given_words(table)) == 4
    (tmp_path / "saved.csv").write_text(table.read_text().replace("\t", ";"), "utf-8-sig")
    assert read_given_words(tmp_path / "saved.csv") == {"Ubuntu": 0.02}


@pytest.mark.parametrize("row", ["Total", "Total\t12.5"])
def test_a_stray_row_does_not_become_the_commonest_word(row, tmp_path):
    (table := tmp_path / "words.tsv").write_text(f"word\tshare\nrizz\t0.01\nyeet\t0.01\n{row}\n")
    with pytest.raises(InputError, match="line 4: 'Total' needs a share"):
        read_given_words(table)


def test_the_base_model_withholds_the_words_that_it_has(publish):
    out = publish()
    write_files(out / "base", tiny_model.base().with_words({"Ubuntu": 0.01}).to_files())
    review(out, reject=["ubuntu"])
    assert read_withheld(out / "base") == {"ubuntu"}


def test_a_correction_to_an_offensive_word_is_flagged(publish, tmp_path):
    dictionary = Combined.build(KNOWN | {"gosh": 0.01, "frakture": 0.01}, {"gosh"}, "en")
    (tmp_path / "more.lst").write_text("heck\n")
    clean = ["recieve\treceive", "frak\tfork", "fraktrue\tfrakture"]
    rude = ["gsoh\tGosh", "farks\tfraks", "theheck\tthe heck"]
    released = "typed\tkept\tshare\n" + "".join(f"{pair}\t0.1\n" for pair in clean + rude)
    given = dictionary, Tokeniser("en"), [tmp_path / "more.lst"], publish()
    publish_corrections(tmp_path / "pairs", released.encode(), *given)
    assert (tmp_path / "pairs/corrections.tsv").read_text().splitlines() == [
        "typed\tkept\tshare\tflag\tnote",
        *(f"{pair}\t0.1\t\t" for pair in clean),
        *(f"{pair}\t0.1\toffensive\tnever correct to this" for pair in rude),
    ]
    assert {"heck", "frak"} <= read_withheld(tmp_path / "pairs")


def test_decisions_words_and_deny_lists_carry_over(publish):
    first = publish()
    review(first, accept=["cooool"], reject=["recieve"])
    released = b"word\tshare\nrecieve\t0.01\nsmeg\t0.01\nyeet\t0.01\n"
    second = publish("second", released=released, deny=(), earlier=first)
    assert new_words(second / "en.combined.gz") == {"Ubuntu", "cooool", "yeet"}
    assert [row.word for row in review(second) if row.pending] == ["smeg", "Frak"]


def test_withheld_words_stay_so_after_a_run_that_only_trained(publish, tmp_path):
    (tmp_path / "trained").mkdir()
    (tmp_path / "trained/withheld.txt").write_text("ubuntu\ncool\n")
    out = publish(earlier=tmp_path / "trained")
    assert load(out / "en.combined.gz").frequencies().keys() == KNOWN.keys()
    assert load(out / "en.combined.gz").offensive() == {"cool"}
    assert {"ubuntu", "cool"} <= read_withheld(out)


def test_a_new_deny_list_takes_back_what_had_shipped(publish, tmp_path):
    first = publish()
    review(first, accept=["cooool"])
    (tmp_path / "more.txt").write_text("ubuntu\ncooool\n")
    second = publish("second", "out/en.combined.gz", b"word\tshare\n", ["more.txt"], first)
    assert new_words(second / "en.combined.gz") == set()
    assert {"ubuntu", "cooool"} <= read_withheld(second)


def test_an_open_word_that_the_maker_has_since_added_stays(publish, tmp_path):
    first = publish()
    (tmp_path / "new.txt").write_text("the\nrecieve\n")
    second = publish("second", "new.txt", b"word\tshare\n", earlier=first)
    assert "recieve" in new_words(second / "new.txt") - read_withheld(second)


def test_a_dictionary_cannot_take_the_place_of_the_table(publish):
    out = publish(name="words.tsv")
    assert new_words(out / "dictionary-words.tsv") == {"Ubuntu"}
    assert (out / "words.tsv").read_text().startswith("word\tshare")


def test_a_bad_decision_changes_nothing(publish, tmp_path):
    out = publish()
    before = contents(out)
    with pytest.raises(InputError, match=r"not among the words.*stranger"):
        review(out, accept=["cooool", "stranger"])
    with pytest.raises(InputError, match="both"):
        review(out, accept=["cooool"], reject=["COOOOL"])
    assert contents(out) == before
    (out / "review.json").write_bytes(before["review.json"].replace(b'"en.c', b'"../en.c'))
    with pytest.raises(InputError, match="dictionary"):
        review(out, accept=["cooool"])
    with pytest.raises(InputError, match=r"no review\.json"):
        review(tmp_path)


def test_the_command_asks_and_keeps_the_answers_at_the_end_of_input(publish):
    out, run = publish(), CliRunner().invoke
    asked = run(build(), ["review", str(out)], input="what?\nr\na\n")
    assert asked.stdout == "1 accepted, 1 rejected, 1 pending\n"
    assert new_words(out / "en.combined.gz") == {"Ubuntu", "cooool"}
    state = json.loads(run(build(), ["review", str(out), "--reject", "frak", "--json"]).stdout)
    assert [word["decision"] for word in state["words"]] == ["rejected", "accepted", "rejected"]
