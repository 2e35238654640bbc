import json

import pytest

from hushword.api import attacking
from hushword.lab.attacks.epsilon import Finding


@pytest.fixture
def files(tmp_path):
    rows = [
        f"{n},the Zorb {'quux' * (n % 4 == 0)} only{'abcdefghij'[n % 10] * (n // 10)}"
        for n in range(200)
    ]
    (tmp_path / "text.csv").write_text("\n".join(["user,text", *rows]))
    (tmp_path / "vocab.txt").write_text("the\n")
    return tmp_path / "text.csv", "--vocab", tmp_path / "vocab.txt"


def test_a_forecast_from_text_with_its_page(hushword, files, tmp_path, caplog):
    page = tmp_path / "plan.html"
    words = ("--word", "QUUX", "--word", "<script>")
    ran = hushword("plan", *files, "--users", 200, "--epsilon", 4, *words, "--out", page, "--json")
    (prospect,) = json.loads(ran.stdout)["prospects"]
    assert 1.5 < prospect["words"] < 3.5
    assert 0.4 < prospect["covered"] < 0.65
    quux, absent = prospect["needs"]
    assert quux["share"] == 0.25
    assert 20 < quux["users"] < quux["users_likely"] < 400
    assert absent["users"] is None
    html = page.read_text()
    assert "NOT private" in caplog.text
    assert "NOT private" in html
    assert html.count("<svg") == 2
    assert "<script>" not in html


def test_a_fleet_that_finds_nothing_is_told_what_would_help(hushword, caplog):
    ran = hushword("plan", "--users", 20, "--epsilon", 1, "--share", 0.1)
    assert ran.stdout.splitlines()[1].split()[:2] == ["1", "0"]
    assert "typed by 10%, needs" in ran.stdout
    assert "next to nothing: about" in caplog.text


def test_text_without_unknown_words(hushword, files, caplog):
    files[0].write_text("user,text\na,the\nb,\n")
    ran = hushword("plan", *files, "--users", 10**7, "--epsilon", 1, "--share", 0.1, "--json")
    assert json.loads(ran.stdout)["prospects"][0]["words"] == 0
    assert "no fleet" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("plan --users 0", "--users"),
        ("plan --users 15000001", "15,000,000"),
        ("plan --users 9 --epsilon nan", "epsilon"),
        ("plan --users 9 --share 5", "fraction"),
        ("plan --users 9 --word hi", "need TEXT"),
        ("plan --users 9 --words-per-user 0", "--words-per-user"),
        ("plan --users 9 --via post", "enclave"),
        ("plan --users 9 --out plan.png", ".html"),
        ("plan text.csv --users 9", "--vocab"),
        ("attack epsilon --trials 5", "trials"),
        ("attack epsilon --epsilon 0.01", "epsilon"),
    ],
)
def test_wrong_usage_names_its_cause(hushword, arguments, cause):
    ran = hushword(*arguments.split())
    assert ran.status == 2
    assert cause in ran.stderr


@pytest.mark.parametrize(("bound", "status", "verdict"), [(0, 0, "NOT CAUGHT"), (2, 1, "VIOLATED")])
def test_the_attack_fails_only_on_a_violation(hushword, monkeypatch, bound, status, verdict):
    def in_process(work, jobs, activity, progress):
        return [work(job, None) for job in jobs]

    def measure(epsilon, delta, trials, divisor, variant, random):
        game, fault = variant
        return Finding(game.workload, game.name, "", bool(fault), 1, bound, bound > epsilon)

    monkeypatch.setattr(attacking, "on_all_cores", in_process)
    monkeypatch.setattr(attacking, "measure", measure)
    ran = hushword("attack", "epsilon", "--what", "training")
    assert ran.status == status
    assert verdict in ran.stdout
    assert "discovery" not in ran.stdout
