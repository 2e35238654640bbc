"""Each way of training on the devices, from a file to an audited model."""

import json

import pytest

from hushword import api
from hushword.api.demonstration import write_inputs
from hushword.errors import InputError
from hushword.formats.output import write_files
from hushword.lab import fleet
from hushword.lab.demo_fleet import generate
from tests.tiny_model import base


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr(fleet, "CORES", 1)


def trained(folder, people, via, epsilon, **options):
    inputs = write_inputs(generate(people), folder)
    write_files(folder / "base", base().to_files())
    learned = api.train(
        inputs.people, folder / "base", folder / "out", via=via, epsilon=epsilon, **options
    )
    before, after = (
        api.evaluate(f"{folder}/{name}", str(inputs.others)) for name in ("base", "out/model")
    )
    return learned, after.top3 - before.top3


@pytest.mark.parametrize(
    ("via", "people", "epsilon", "rests_on"),
    [
        ("device", 150, 30, "its own limit of rounds"),
        ("secagg", 60, 100, "or more noise each sum"),
        ("local", 200, 600, "nothing but"),
    ],
)
def test_a_route_learns_and_its_audit_says_what_it_rests_on(
    tmp_path, monkeypatch, via, people, epsilon, rests_on
):
    if via == "secagg":  # Each round is a lone batch, which threads share.
        monkeypatch.setattr(fleet, "CORES", 2)
        monkeypatch.setattr(fleet, "_LONG", 1)
    shares = {}

    def progress(activity, done, total):
        shares.setdefault(activity, []).append(done / total)

    learned, gain = trained(tmp_path, people, via, epsilon, progress=progress)
    assert all(seen == sorted(seen) and seen[-1] == 1 for seen in shares.values())
    assert shares["Rounds of the ballot"][0] < 1  # It has a single round.
    verdict = api.audit(learned.out / "audit", learned.out / "trust.toml")
    assert gain > 0.03
    assert verdict.ok and 0.99 * epsilon < verdict.epsilon <= epsilon
    assert (verdict.epsilon_unamplified > 2 * epsilon) == (via == "secagg")
    assert learned.devices == people
    assert rests_on in (learned.out / "report.html").read_text()
    (curve,) = learned.out.glob("audit/**/curve.json")
    assert len(json.loads(curve.read_bytes())["points"]) > 1


@pytest.mark.parametrize("via", ["device", "secagg", "local"])
def test_three_devices_are_warned_and_get_the_base_model_back(tmp_path, caplog, via):
    learned, _ = trained(tmp_path, 3, via, 0.01)
    assert "3 devices are too few" in caplog.text
    for name, data in base().to_files().items():
        assert (learned.out / "model" / name).read_bytes() == data


def test_a_run_discovers_words_and_trains_on_devices_under_one_budget(tmp_path, hushword):
    earlier, _ = trained(tmp_path, 40, "device", 1)
    inputs = write_inputs(generate(40), tmp_path / "base")
    options = "--vocab", inputs.vocab, "--after", earlier.out, "--via", "device", "--json"
    done = hushword("run", inputs.people, *options, "--out", tmp_path / "run")
    assert done.status == 0, done.stderr
    assert 8 < json.loads(done.stdout)["epsilon"] <= 9
    assert (tmp_path / "run" / "words.tsv").exists()


def test_a_run_has_no_route_that_discovery_and_training_do_not_share(tmp_path):
    with pytest.raises(InputError, match="enclave, device"):
        api.run("unread.csv", "unread.txt", tmp_path / "out", via="local")
