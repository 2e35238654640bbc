"""The host's answers to devices, good and bad."""

import datetime
import ipaddress
import logging
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hushword.api.operating import close_task, fetch_task
from hushword.api.witnessing import open_witness
from hushword.crypto.stream import Stream
from hushword.errors import InputError, Refused
from hushword.protocol.wire import STATUS, Problem, Rejected
from hushword.service import intake, limits
from hushword.service.client import Server
from hushword.service.frames import framed, unframed
from hushword.service.limits import RateLimit
from hushword.service.messages import ADMIN
from hushword.tlog.checkpoint import Checkpoint
from hushword.tlog.merkle import leaf_hash
from hushword.tlog.note import NoteKey
from tests.served import CROWD, path_of, until


def error(response):
    problem = Problem.decode(response.data)
    assert response.status == STATUS[problem.error]
    return problem.error


def raw(served, request):
    """The answer to bytes that no client library would send."""
    with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), 30) as link:
        link.sendall(request.encode())
        return link.recv(4096)


def test_repeats_that_race_are_counted_once(serve, database):
    served = serve(database=database)
    key = served.open()
    round = served.round(key)
    uploads = [upload for upload in served.seal(round, ["rizz"], 20) for _ in range(4)]
    served.http = urllib3.PoolManager(maxsize=8)
    with ThreadPoolExecutor(8) as senders:
        statuses = list(senders.map(lambda upload: served.send(round, upload).status, uploads))
    assert (statuses.count(201), statuses.count(200)) == (20, 60)
    assert served.server.status(key).uploads == 20


def test_each_bad_request_has_its_typed_error(served, monkeypatch):
    key = served.open()
    round = served.round(key)
    (upload,), path = served.seal(round, ["rizz"], 1), path_of(round)
    assert error(served.send(round, upload[:-1])) == "refused"
    assert error(served.send(round, b"\x02" + upload[1:])) == "refused"
    assert error(served.send(round, upload + b"!")) == "too_large"
    assert error(served.post(f"/v1/tasks/{key}/rounds/1/uploads", upload)) == "closed"
    assert error(served.post(f"/v1/tasks/{key}/rounds/-1/uploads", upload)) == "malformed"
    assert error(served.post(f"/v1/tasks/{'0' * 64}/rounds/0/uploads", upload)) == "unknown"
    assert error(served.post(f"{path}/sum", upload)) == "refused"
    assert error(served.get(f"{path}/uploads")) == "not_allowed"
    assert error(served.get(f"{path}/announcement?seen=many")) == "malformed"
    assert error(served.get("/v1/admin/tasks")) == "unauthorised"

    # The refusal comes although the body never does.
    head = f"POST {path}/uploads HTTP/1.1\r\nHost: here\r\n"
    assert b" 413 " in raw(served, f"{head}Content-Length: 9000000000\r\n\r\n")
    assert b" 413 " in raw(served, f"{head}Transfer-Encoding: chunked\r\n\r\nffff\r\n{'x' * 2000}")
    admin = "POST /v1/admin/tasks HTTP/1.1\r\nHost: here\r\nContent-Length: 9000000000\r\n"
    assert b" 401 " in raw(served, f"{admin}\r\n")
    assert b" 413 " in raw(
        served, f"{admin}Authorization: Bearer {served.token.read_text().strip()}\r\n\r\n"
    )
    monkeypatch.setattr(limits, "_GRACE_SECONDS", 0)
    assert b" 408 " in raw(served, f"{head}Content-Length: {len(upload)}\r\n\r\n")
    monkeypatch.setattr(limits, "_BYTES_IN_FLIGHT", len(upload) - 1)
    assert error(served.send(round, upload)) == "slow_down"
    assert served.server.status(key).uploads == 0


def test_only_the_routes_of_devices_and_monitors_answer_without_the_token(served):
    paths, unguarded = served.get("/openapi.json").json()["paths"], set()
    for path, methods in paths.items():
        url = served.url + re.sub("{.*?}", "0" * 64, path)
        for method, described in methods.items():
            wrong = {"Authorization": "Bearer guess"}
            if served.http.request(method.upper(), url, headers=wrong).status != 401:
                assert "security" not in described and "/admin/" not in path
                unguarded |= {*described["tags"]}
    assert unguarded == {"devices", "models", "monitoring"}


@pytest.mark.parametrize("path", ["/metrics", "/health"])
def test_another_machine_watches_only_with_the_watch_token(served, path):
    def ask(**headers):
        return served.get(path, headers={"X-Forwarded-For": "192.0.2.1", **headers})

    token = (served.data / "watch-token").read_text().strip()
    assert served.get(path).status == 200
    assert (ask().status, ask().headers["WWW-Authenticate"][:5]) == (401, "Basic")
    for wrong in ("Bearer guess", f"Basic {token}", "Basic é", "Basic"):
        assert ask(Authorization=wrong).status == 401
    assert ask(Authorization=f"Bearer {token}").status == 200
    assert ask(**urllib3.make_headers(basic_auth=f"anyone:{token}")).status == 200
    assert served.get(f"{ADMIN}/tasks", headers={"Authorization": f"Bearer {token}"}).status == 401


def test_a_device_with_a_wrong_clock_gets_a_typed_error_and_the_hosts_time(served):
    round = served.round(served.open())
    with pytest.raises(Refused, match="expired"):
        served.device().upload(round, ["rizz"], served.now() + 10**8, Stream())
    assert abs(served.get("/v1/tasks").json()["time"] - served.now()) < 60
    # A clock that is behind lets a device seal too late.
    late = served.device().upload(round, ["rizz"], served.now(), Stream())
    served.ahead = 10**8
    assert error(served.send(round, late)) == "ended"


def test_chunks_resume_in_any_order_and_count_only_when_whole(served):
    key = served.open()
    round = served.round(key)
    (upload,), path = served.seal(round, ["rizz"], 1), f"{path_of(round)}/transfers"
    manifest, chunks = round.envelope.split(upload)
    own = f"{path}/{served.post(path, manifest).json()['id']}"
    served.post(own, chunks[0])
    served.ahead += intake.TRANSFER_SECONDS
    assert error(served.post(own, chunks[1])) == "unknown"

    assert served.post(path, manifest).json()["missing"] == list(range(8))
    for chunk in (*chunks[:1:-1], chunks[5]):
        served.post(own, chunk)
    assert error(served.post(own, chunks[0][:-1] + bytes([chunks[0][-1] ^ 1]))) == "refused"
    assert served.post(path, manifest).json()["missing"] == [0, 1]
    assert served.server.status(key).uploads == 0
    assert [served.post(own, chunks[n]).json()["missing"] for n in (1, 0, 0)] == [[0], [], []]
    assert served.send(round, upload).status == 200
    assert served.server.status(key).uploads == 1


def test_a_device_gets_the_proof_of_its_upload_after_the_ciphertext_is_gone(served):
    key, device = served.open(), served.device()
    round, _ = served.send_all(key, ["rizz"], 4)
    upload = device.upload(round, ["rizz"], served.now(), Stream())
    proof = f"{path_of(round)}/uploads/{leaf_hash(upload).hex()}?seen={device.state.seen[0]}"
    assert error(served.get(proof)) == "unknown"
    served.send(round, upload)
    assert error(served.get(proof)) == "pending"
    close_task(served.server, key)
    served.host.tidy()
    assert device.check_upload(round.ticket(upload), served.get(proof).data).uploads.count == 5

    keys = map(NoteKey.parse, served.trust.anchors.log_keys)
    assert Checkpoint.open(served.get("/log/checkpoint").data.decode(), keys).size == 2
    assert served.host.parts.log.entries[1] in served.get("/log/tile/entries/000.p/2").data
    assert error(served.get("/log/tile/0/000")) == "unknown"


def test_too_many_requests_get_retry_after_and_the_operator_still_gets_through(serve):
    served = serve(rate=0.2)
    limited = next(got for got in (served.get("/v1/tasks") for _ in range(9)) if got.status != 200)
    assert error(limited) == "slow_down"
    assert served.server.statuses() == []
    served.ahead += int(limited.headers["Retry-After"])
    assert served.get("/v1/tasks").status == 200


def test_the_usual_rate_spares_this_machine_and_takes_an_ipv6_network_as_one():
    limit = RateLimit(None, lambda: 3)
    for number in range(10 * limits.DEFAULT_RATE):
        for address in ("127.0.0.1", "::1", f"2001:db8::{number:x}", f"::ffff:10.0.{number % 9}.1"):
            limit.check(address)
    limit.check("127.0.0.1")
    with pytest.raises(Rejected) as rejected:
        limit.check("2001:db8::ffff")
    assert rejected.value.retry_after == 7


def test_metrics_and_logs_count_and_name_nobody(served, caplog):
    caplog.set_level(logging.INFO)
    key = served.open()
    round, uploads = served.send_all(key, ["rizz"], 3)
    served.send(round, uploads[0])
    served.get(f"{path_of(round)}/uploads/{(leaf := leaf_hash(uploads[0]).hex())}")
    close_task(served.server, key)
    page = served.get("/metrics").data.decode()
    for line in ('{outcome="new"} 3.0', '{outcome="repeated"} 1.0', 'tasks{state="done"} 1.0'):
        assert line in page
    assert "released round 0, of 3 uploads" in caplog.text
    for private in (leaf, "rizz", "127.0.0.1", served.token.read_text().strip()):
        assert private not in page + caplog.text


def test_a_release_waits_for_its_witness(served, tmp_path):
    class Away:
        away = False

        def add_checkpoint(self, request):
            if self.away:
                raise Refused("it does not answer")
            return witness.add_checkpoint(request)

    with open_witness(tmp_path / "witness", "w.example", served.trust.anchors.log_keys) as witness:
        link = Away()
        link.key, served.options["witnesses"] = witness.key, [link]
        served.stop()
        served.start()
        assert served.trust.anchors.quorum == 1
        key = served.open()
        served.send_all(key, ["rizz"])
        link.away = True
        served.server.close(key, 0)
        assert "w.example" in until(lambda: served.server.status(key).reason)
        assert served.host.store(key).read_all("output") == {}
        assert error(served.get("/log/checkpoint")) == "unavailable"
        link.away = False
        close_task(served.server, key)
        assert fetch_task(served.server, key, tmp_path / "out").devices == CROWD
    assert "— w.example" in (tmp_path / "out" / "audit" / "checkpoint").read_text()


def test_tls(serve, tmp_path):
    key, name = ed25519.Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=host")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, tls = serialization.Encoding.PEM, (tmp_path / "cert.pem", tmp_path / "key.pem")
    tls[0].write_bytes(builder.add_extension(address, False).sign(key, None).public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    tls[1].write_bytes(key.private_bytes(pem, *plain))

    served = serve(tls=tls)
    assert served.state(served.open()) == "open"
    with pytest.raises(Refused, match="certificate verify failed"):
        Server(served.url, served.token).statuses()
    with pytest.raises(InputError, match="in the clear"):
        Server("http://host.example", served.token)


def test_schemathesis_finds_no_server_error(served):
    done, key = served.open(), served.open()
    close_task(served.server, done)
    schema = schemathesis.openapi.from_dict(served.get("/openapi.json").json())
    headers = {"Authorization": f"Bearer {served.token.read_text().strip()}"}
    operations = [result.ok() for result in schema.get_all_operations()]
    # Cancelling comes last, so that the others meet an open task.
    operations.sort(key=lambda one: (one.path.endswith("cancel"), one.path.endswith("close")))
    for operation in operations:
        cases = st.one_of(
            map(
                lambda mode, one=operation: one.as_strategy(generation_mode=mode),
                schemathesis.GenerationMode,
            )
        )

        @settings(max_examples=12, suppress_health_check=list(HealthCheck))
        @given(cases, st.sampled_from([None, key, key, done]))
        def run(case, real):
            if real and "key" in (case.path_parameters or {}):
                case.path_parameters |= {"key": real} | (
                    {"round": 0} if "{round}" in case.path else {}
                )
            checks = [schemathesis.checks.not_a_server_error]
            case.call_and_validate(served.url, headers=headers, checks=checks)

        run()
    assert len(operations) > 15


@given(st.lists(st.binary(max_size=9)), st.integers(1, 20))
def test_frames_survive_any_cut_and_a_short_body_is_refused(items, size):
    body = b"".join(framed(items))
    assert list(unframed(body[at : at + size] for at in range(0, len(body), size))) == items
    if body:
        with pytest.raises(Refused, match="cut short"):
            list(unframed([body[:-1]]))
