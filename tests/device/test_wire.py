"""The test vectors, on the Python device and on the example in JavaScript."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from examples.make_vectors import vectors
from hushword.api.operating import close_task
from hushword.attest.claims import Evidence
from hushword.attest.policy import Policy
from hushword.crypto.seal import Opener
from hushword.device.round import Round
from hushword.errors import Refused
from hushword.privacy.ledger import Budget
from hushword.protocol.entries import Keys
from hushword.protocol.tables import read_words
from hushword.protocol.task import Anchors
from hushword.protocol.upload import Envelope
from hushword.protocol.words import WordsStage
from hushword.text.tokens import Tokeniser
from hushword.trust.anchors import judge_enclave
from hushword.trust.file import Trust
from hushword.workloads.words import WordsDevice
from tests.attest.conftest import sample  # noqa: F401
from tests.served import CROWD, Served

EXAMPLES = Path(__file__).parents[2] / "examples"
VECTORS = json.loads((EXAMPLES / "vectors.json").read_text())
STAGE = WordsStage(**VECTORS["stage"])
REASONS = {
    "form": "malformed",
    1: "signature|signed",
    2: "witnesses cosigned",
    3: "proof|not in the log",
    4: "extend|seen|before",
    5: "evidence|measurement",
    6: "another task",
    7: "expired|90 days",
    8: "admits",
    9: "quorum",
    10: "costs|tokeniser",
    11: "second offer",
    12: "public files",
}


def cases(section):
    return pytest.mark.parametrize("case", VECTORS[section], ids=lambda case: case.get("name"))


def test_the_file_is_what_its_script_writes():
    assert json.loads(vectors()) == VECTORS


@cases("rounds")
def test_a_round_gets_its_verdict(case):
    def check():
        files = {name: text.encode() for name, text in case["files"].items()}
        trust = Trust.model_validate(VECTORS["trust"])
        round = Round(trust, case["announcement"].encode(), files, case["now"])
        round.follow(tuple(case["remembered"]))
        return round.key

    if case["check"]:
        with pytest.raises(Refused, match=REASONS[case["check"]]):
            check()
    else:
        assert check() == case["key"]


@cases("contributions")
def test_a_contribution(case, random):
    device = WordsDevice(STAGE, Tokeniser("en"), {"known.txt": VECTORS["known"].encode()})
    assert device.contribution([" ".join(case["typed"])], random).hex() == case["bytes"]


@cases("uploads")
def test_an_upload_opens_in_its_round_alone(case):
    opener, upload = Opener(bytes.fromhex(case["recipient_secret"])), bytes.fromhex(case["upload"])
    for round, expected in (case["round"], case["contribution"]), (case["round"] + 1, ""):
        envelope = Envelope(Keys(**case["keys"]), round, STAGE.contribution_size)
        assert next(envelope.open_all([upload], opener)).hex() == expected


@cases("budgets")
def test_a_budget(case):
    total, events = Budget(**case["total"]), STAGE.events(0)
    assert case["tasks"] == 0 or total.admits(events * case["tasks"])
    assert not total.admits(events * (case["tasks"] + 1))


def node(*arguments, text=""):
    return subprocess.run(
        ["node", *map(str, arguments)], input=text, capture_output=True, text=True
    )


def test_javascript_passes_the_vectors():
    ran = node(EXAMPLES / "client.test.mjs")
    count = sum(len(VECTORS[name]) for name in ("rounds", "contributions", "uploads", "budgets"))
    assert ran.returncode == 0, ran.stdout
    assert f"pass {count}\n" in ran.stdout


def javascript_accepts(function, calls):
    """For each list of arguments, whether the example's function of this name lets it pass."""
    program = f"""
        import {{ json }} from "node:stream/consumers";
        import {{ {function}, Refusal }} from {json.dumps((EXAMPLES / "client.mjs").as_uri())};
        for (const call of await json(process.stdin))
          try {{ await {function}(...call); console.log(1); }}
          catch (error) {{ if (!(error instanceof Refusal)) throw error; console.log(0); }}
    """
    ran = node("--input-type=module", "--eval", program, "test", text=json.dumps(calls))
    assert ran.returncode == 0, ran.stderr
    return [line == "1" for line in ran.stdout.split()]


def test_javascript_judges_real_snp_reports_as_python_does(sample):  # noqa: F811
    calls, expected = [], []

    def case(real, parts=None, at=None, **floor):
        known = real.expected
        policy = {"snp": [{"product": known["product"], **floor}]}
        anchors = Anchors(
            roots=[known["ark_sha256"]],
            measurements=[known["measurement"]],
            log_keys=[],
            policy=policy,
        )
        evidence, at = Evidence.of("snp", *(parts or real.parts)), at or real.at
        bound = known["report_data"].removesuffix("0" * 64)
        calls.append([evidence.model_dump(), at, bound, anchors.model_dump(mode="json")])
        try:
            expected.append(bool(judge_enclave(anchors, evidence, at, "enclave")))
        except Refused:
            expected.append(False)

    milan, turin = sample("snp", "milan"), sample("snp", "turin")
    report, leaf, issuers = turin.parts
    case(milan)
    case(turin, microcode=71)
    case(turin, microcode=72)
    case(turin, product="milan")
    case(turin, at=1)
    case(turin, (report, milan.parts[1], issuers))
    case(turin, (report, leaf, milan.parts[2]))
    case(turin, (report, leaf[:-1], issuers))
    case(turin, (report, leaf[:-1] + bytes([leaf[-1] ^ 1]), issuers))
    case(sample("snp", "milan_debug"))
    for place in range(0, len(report), 37):
        flipped = report[:place] + bytes([report[place] ^ 1]) + report[place + 1 :]
        case(turin, (flipped, leaf, issuers))
    assert expected[:2] == [True, True] and not any(expected[2:])
    assert javascript_accepts("checkEvidence", calls) == expected


def test_javascript_compares_policies_as_python_does():
    floors = [("milan", 3), ("milan", 4), ("turin", 4)]
    demands = [{"snp": [{"product": product, "tee": level}]} for product, level in floors]
    demands += [{}, {"android_patch": 1}, {"android_revoked": ["ab"]}, {"sgx_mitigated": ["x"]}]
    pairs = [(Policy(**theirs), ours) for theirs in demands for ours in demands]
    calls = [[theirs.model_dump(mode="json"), ours] for theirs, ours in pairs]
    expected = [theirs.within(Policy(**ours)) for theirs, ours in pairs]
    assert javascript_accepts("checkPolicy", calls) == expected


def test_javascript_sends_words_to_a_real_host(tmp_path):
    trust, client = tmp_path / "trust.json", EXAMPLES / "client.mjs"
    with closing(Served(tmp_path)) as served:
        key = served.open()
        trust.write_text(served.trust.model_dump_json(include={"anchors"}))
        command = client, served.url, trust, tmp_path / "state.json"
        first = node(*command, text="hello rizz")
        assert first.stdout == f"sent {key}\n", first.stderr
        assert node(*command, text="again").stdout == ""

        crowd = f"""
            import {{ main }} from {json.dumps(client.as_uri())};
            const [, , server, trust, state] = process.argv;
            for (let n = 1; n < {CROWD}; n++)
              await main(server, trust, state + n, "hello rizz, write to jo@example.com");
        """
        (tmp_path / "crowd.mjs").write_text(crowd)
        assert node(tmp_path / "crowd.mjs", *command[1:]).returncode == 0

        later = served.open()
        stingy = served.trust.model_dump(mode="json", exclude_defaults=True)
        trust.write_text(json.dumps(stingy | {"total": {"epsilon": 8, "delta": 1e-6, "order": 8}}))
        assert f"refused {later}: the budget is used up" in node(*command).stderr

        assert close_task(served.server, key).uploads == CROWD
        released = served.host.store(key).read(["words.tsv"])["words.tsv"]
        assert set(read_words(released)) == {"rizz", "write", "to"}
