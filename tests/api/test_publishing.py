"""What an output folder inherits from the runs before it."""

from hushword import api
from hushword.api.demonstration import write_inputs
from hushword.api.history import History
from hushword.lab.demo_fleet import generate
from hushword.privacy.wording import rounded_up


def test_earlier_runs_corrections_deny_lists_and_epsilon_are_handed_on(tmp_path):
    inputs = write_inputs(generate(20), tmp_path)
    (tmp_path / "deny.txt").write_text("please\n")

    def corrected(name, rows, **options):
        table = tmp_path / f"{name}.csv"
        table.write_text(
            "user,typed,kept\n" + "".join(f"{n},{r}\n" for n in range(60) for r in rows)
        )
        options |= {"what": "corrections", "epsilon": 10}
        return api.discover(table, inputs.vocab, tmp_path / name, **options).out

    first = corrected("first", ["ze,the", "pleez,please"], deny=tmp_path / "deny.txt")
    assert "never makes the 1 flagged" in (first / "report.html").read_text()
    trained = api.run(inputs.people, inputs.vocab, tmp_path / "trained", after=first).out
    (tmp_path / "deny.txt").write_text("do\n")
    last = corrected("last", ["z,is"], after=trained, deny=tmp_path / "deny.txt")
    lost = set(inputs.vocab.read_text().split()) - set(
        (last / inputs.vocab.name).read_text().split()
    )
    assert lost == {"please", "do"}
    assert api.Keyboard.load(trained / "model").correct("ze pleez") == "the pleez"
    assert api.Keyboard.load(last / "model").correct("ze z") == "the is"
    verdict, report = api.audit(last / "audit", last / "trust.toml"), last / "report.html"
    assert verdict.ok
    assert f"<b>ε = {rounded_up(verdict.epsilon)}</b>" in report.read_text()
    assert verdict.epsilon > 20
    learned = last / "model/corrections.tsv"
    assert len(learned.read_text().splitlines()) == 4
    learned.write_text(learned.read_text().replace("ze\tthe", "ze\tit"))
    assert not api.audit(last / "audit", last / "trust.toml").ok


def test_what_training_alone_withholds_is_handed_on_and_a_denied_phrase_is_never_made(tmp_path):
    inputs = write_inputs(generate(20), tmp_path)
    api.pretrain([], inputs.vocab, tmp_path / "base")
    (tmp_path / "base/withheld.txt").write_text("please\nthank you\n")
    trained = api.train(inputs.people, tmp_path / "base", tmp_path / "trained").out
    table = tmp_path / "edits.csv"
    pairs = ["pleez,please", "thnkyu,thank you", "isthe,is the"]
    table.write_text("user,typed,kept\n" + "".join(f"{n},{p}\n" for n in range(80) for p in pairs))
    options = {"what": "corrections", "epsilon": 10, "after": trained}
    found = api.discover(table, inputs.vocab, tmp_path / "found", **options)
    assert found.corrections == len(pairs)
    keyboard = api.Keyboard.load(found.out / "model")
    assert "please" not in keyboard.suggest("pleas")
    assert keyboard.correct("isthe") == "is the"
    assert keyboard.correct("thnkyu") != "thank you"


def test_another_languages_words_and_model_are_not_handed_on(tmp_path):
    inputs = write_inputs(generate(60), tmp_path)
    first = api.run(inputs.people, inputs.vocab, tmp_path / "first", epsilon=50).out
    history = History.read(first)
    assert "doomscrolling" in history.words("en-GB") and history.model_in("en-GB")
    assert not history.words("es") and not history.model_in("es")
