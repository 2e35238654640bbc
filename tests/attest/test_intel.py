import dataclasses
import hashlib
import json
from datetime import datetime

import pytest

from hushword.attest import certificates, intel
from hushword.attest.claims import Evidence
from hushword.errors import Refused
from hushword.protocol.task import Anchors
from hushword.trust.anchors import judge_enclave


def test_a_real_tdx_quote(sample, shared):
    genuine = sample("tdx", "uptodate")
    claims, expected = genuine.verify(), genuine.expected
    [root] = certificates.load((shared / "vectors/tdx/intel_sgx_root_ca.pem").read_bytes())
    assert (claims.assurance, claims.root) == ("hardware", root.fingerprint)
    registers = expected["mr_td"] + "".join(expected[f"rt_mr{index}"] for index in range(4))
    assert claims.measurement == hashlib.sha384(bytes.fromhex(registers)).hexdigest()
    assert claims.bound.hex() == expected["report_data"]
    assert claims.details["fmspc"] == expected["fmspc"]


@pytest.mark.parametrize(
    ("kind", "name", "reason"),
    [
        ("tdx", "debug", "Debug mode"),
        ("tdx", "v5_no_tcb_level", "No matching TCB level"),
        ("sgx", "sgx", "degraded.*ConfigurationAndSWHardeningNeeded"),
    ],
)
def test_real_quotes_that_must_be_refused(sample, kind, name, reason):
    with pytest.raises(Refused, match=reason):
        sample(kind, name).verify()


def test_no_party_trusts_an_intel_enclave_without_a_floor(sample):
    genuine = sample("tdx", "uptodate")
    claims, evidence = genuine.verify(), Evidence.of("tdx", *genuine.parts)

    def judged(**policy):
        anchors = Anchors(
            roots=[claims.root], measurements=[claims.measurement], log_keys=[], policy=policy
        )
        return judge_enclave(anchors, evidence, genuine.at, "enclave")

    assert judged(intel_evaluation=claims.details["evaluation"]) == claims
    with pytest.raises(Refused, match="no floor"):
        judged()


def test_sgx_passes_only_if_every_advisory_is_mitigated(sample):
    genuine = sample("sgx", "sgx")
    claims = genuine.verify(sgx_mitigated=genuine.expected["advisories"])
    assert claims.measurement == genuine.expected["mr_enclave"]
    assert claims.bound == b"Hello, world!".ljust(32, b"\0")
    with pytest.raises(Refused, match="degraded"):
        genuine.verify(sgx_mitigated=genuine.expected["advisories"][:1])


@pytest.mark.parametrize("status", ["OutOfDate", "OutOfDateConfigurationNeeded", "Revoked"])
def test_no_policy_excuses_old_firmware(status):
    with pytest.raises(Refused, match=status):
        intel._check_status(status, ["INTEL-SA-00615"], {"INTEL-SA-00615"})


def test_an_old_evaluation_is_refused(sample):
    sample("tdx", "uptodate").verify(intel_evaluation=17)
    with pytest.raises(Refused, match="too old"):
        sample("tdx", "uptodate").verify(intel_evaluation=18)


@pytest.mark.parametrize(("kind", "name"), [("tdx", "uptodate"), ("sgx", "sgx")])
def test_collateral_holds_only_between_its_dates(sample, kind, name):
    genuine = sample(kind, name)
    policy = {"sgx_mitigated": genuine.expected["advisories"]}
    start, end = (int(datetime.fromisoformat(day).timestamp()) for day in genuine.expected["valid"])
    assert genuine.verify(start, **policy) == genuine.verify(end - 1, **policy)
    for at in start - 1, end + 1:
        with pytest.raises(Refused, match=r"(?i)future|expired"):
            genuine.verify(at, **policy)


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [("tcb_info", '"OutOfDate"', '"UpToDate"'), ("qe_identity", '"isvsvn":4', '"isvsvn":3')],
)
def test_edited_collateral_is_refused(sample, field, old, new):
    genuine = sample("tdx", "uptodate")
    collateral = json.loads(genuine.parts[1])
    collateral[field] = collateral[field].replace(old, new)
    with pytest.raises(Refused, match=r"(?i)signature"):
        genuine.verify(parts=[genuine.parts[0], json.dumps(collateral).encode()])


def test_one_kind_cannot_pass_as_the_other(sample):
    with pytest.raises(Refused, match="is for TDX"):
        dataclasses.replace(sample("tdx", "uptodate"), kind="sgx").verify()


def test_a_foreign_root_is_refused(sample, issue):
    genuine = sample("tdx", "uptodate")
    collateral = json.loads(genuine.parts[1])
    collateral["pck_certificate_chain"] = issue("CN=Intel SGX Root CA").pem.decode()
    with pytest.raises(Refused, match="foreign root"):
        genuine.verify(parts=[genuine.parts[0], json.dumps(collateral).encode()])
