"""`jobgate serve` by itself: flags, signals, certificates, what it reports, and how it holds up."""

import contextlib
import gzip
import http.client
import json
import re
import resource
import select
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest

from rig.certs import make_certificates
from rig.manifests import example
from rig.metrics import metric
from rig.paths import ROOT
from rig.process import Process, free_port
from rig.rest import Rest
from rig.reviews import admission_review
from rig.wait import wait_for

GOOD = "valid/pytorchjob"
BAD = "invalid/pytorchjob-three-faults"
MIB = 1 << 20


def policy(**spec):
    return {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "research"}, "spec": spec}


def log_lines(process):
    return [json.loads(line) for line in process.log().splitlines()]


def trusting(gate):
    return ssl.create_default_context(cafile=gate.certificates.ca)


def connect(gate, tls):
    return tls.wrap_socket(socket.create_connection(("127.0.0.1", gate.port), timeout=30), server_hostname="localhost")


def read_reply(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply


def process_status(gate, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{gate.process.popen.pid}/status").read_text())[1])


def test_it_makes_its_own_certificate_and_stops_at_once_on_ctrl_c(binary, tmp_path):
    process = Process([binary, "serve", "--listen=127.0.0.1:0", "--shutdown-delay=1h"], tmp_path / "log")
    process.wait_until(lambda: "listening" in process.log())
    server = Rest(log_lines(process)[0]["port"], None)
    assert server.get("/healthz").ok
    assert server.post("/validate", admission_review(example(GOOD))).json["response"]["allowed"]
    process.popen.send_signal(signal.SIGINT)
    assert process.popen.wait(30) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tls-cert=missing.crt", "--tls-key=missing.key"], "missing.crt"),
        (["--tls-cert=LICENSE", "--tls-key=LICENSE"], "not PEM"),
        (["--tls-cert=LICENSE"], "--tls-key"),
        (["--tls-secret=jobgate-tls"], "--in-cluster or --kubeconfig"),
        (["--policy=missing.yaml"], "missing.yaml"),
        (["--stuck-after=soon"], "such as 30s"),
        (["--shutdown-delay=-1s"], "at least"),
    ],
    ids=str,
)
def test_bad_flags_are_named(jobgate, flags, message):
    result = jobgate("serve", f"--listen=127.0.0.1:{free_port()}", *flags)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_manual_has_every_flag_and_metric(jobgate):
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("commands.md", "monitoring.md"))
    flags = set(re.findall(r"--[a-z-]+", jobgate("serve", "--help").stdout)) - {"--help"}
    metrics = set(re.findall(r'"(jobgate_\w+)"', (ROOT / "src" / "webhook" / "metrics.cpp").read_text()))
    assert {"--listen", "jobgate_requests_total"} <= flags | metrics
    assert [name for name in flags | metrics if not re.search(f"[`,]{name}", manual)] == []


def test_a_refusal_is_logged_once_and_counted_without_names_or_values(start_gate):
    gate = start_gate(policy=policy(allowedRegistries=["registry.example.com"]))
    lines_at_start = len(log_lines(gate.process))
    job = example(GOOD)
    gate.mutate(job)
    assert gate.validate(job)["allowed"]
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["image"] = "secret.example/a:1"
    gate.mutate(job)
    assert not gate.validate(job)["allowed"]

    (line,) = log_lines(gate.process)[lines_at_start:]
    assert (line["user"], line["kind"], line["namespace"], line["name"]) == ("alice", "PyTorchJob", "default", "resnet")
    assert line["policies"] == ["research"]
    assert "secret.example" not in gate.log()
    (rule,) = line["rules"]
    assert metric(gate.http, "jobgate_findings_total", rule=rule) == 1
    assert metric(gate.http, "jobgate_policy_info", hash=line["policyHash"]) == 1
    for outcome in ("allow", "deny"):
        assert metric(gate.http, "jobgate_requests_total", route="validate", kind="PyTorchJob", outcome=outcome) == 1
    assert metric(gate.http, "jobgate_request_duration_seconds_count") == 4
    assert not re.search("alice|resnet|secret.example", gate.http.get("/metrics").text)


def test_a_users_text_stays_text_in_the_log_and_out_of_the_metrics(start_gate):
    gate = start_gate()
    user = 'eve"\n{"level":"error"}\x1b[2J'
    gate.post("/validate", admission_review(example(BAD), user=user))
    gate.validate({"apiVersion": "example.com/v1", "kind": "MadeUp", "metadata": {"name": "a"}})
    assert log_lines(gate.process)[-1]["user"] == user
    assert "MadeUp" not in gate.http.get("/metrics").text


def test_a_log_that_nobody_reads_stops_neither_admission_nor_shutdown(binary):
    port = free_port()
    command = [binary, "serve", f"--listen=127.0.0.1:{port}", "--shutdown-delay=0s"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            assert json.loads(process.stderr.readline())["message"] == "listening"
            server = Rest(port, None)
            empty = admission_review({"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "a"}})
            for _ in range(1100):
                assert not server.post("/validate", empty).json["response"]["allowed"]
            assert metric(server, "jobgate_log_lines_dropped_total") > 0
            assert server.get("/healthz").ok
            server.close()
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_the_last_lines_reach_a_pipe_before_it_exits(binary):
    command = [binary, "serve", "--listen=127.0.0.1:0", "--shutdown-delay=0s"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.terminate()
        assert [json.loads(line)["message"] for line in process.stderr] == ["shutting down", "stopped"]
    assert process.returncode == 0


def test_a_job_that_cannot_be_read_is_logged_with_the_cause_and_the_uid(start_gate):
    gate = start_gate()
    review = admission_review(example(GOOD))
    del review["request"]["object"]
    assert gate.http.post("/validate", review).status == 400
    line = log_lines(gate.process)[-1]
    assert (line["uid"], line["error"]) == (review["request"]["uid"], "its request has no object")


def test_a_broken_policy_is_reported_until_it_is_put_back(start_gate):
    gate = start_gate(policy=policy(limits={"replicas": 1}))
    good = gate.policy_file.read_text()
    gate.policy_file.write_text(good.replace("limits", "limitz"))
    wait_for(lambda: metric(gate.http, "jobgate_policy_broken") == 1, "the broken policy to be seen")
    assert not gate.validate(example(GOOD))["allowed"]
    assert gate.http.get("/readyz").ok
    gate.policy_file.write_text(good)
    wait_for(lambda: metric(gate.http, "jobgate_policy_broken") == 0, "the policy to be good again")


def test_a_renewed_certificate_is_served_and_a_mismatched_one_is_not(start_gate, tmp_path):
    gate = start_gate()

    def served():
        with connect(gate, trusting(gate)) as connection:
            return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))

    first = served()
    gate.certificates.key.write_text(make_certificates(tmp_path).key.read_text())
    wait_for(lambda: "does not belong" in gate.log(), "the mismatch to be seen")
    assert served() == first
    renewed = make_certificates(gate.certificates.cert.parent).cert.read_text()
    wait_for(lambda: served() == renewed, "the renewed certificate")


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")
def test_tls_is_1_2_or_later(start_gate):
    gate = start_gate()
    tls = trusting(gate)
    tls.set_ciphers("ALL:@SECLEVEL=0")
    tls.minimum_version = ssl.TLSVersion.TLSv1
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    connect(gate, tls).close()
    tls.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        connect(gate, tls)


def test_with_a_client_ca_reviews_need_its_certificate(start_gate, tmp_path):
    certificate, key = tmp_path / "client.crt", tmp_path / "client.key"
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=kube-apiserver"
    subprocess.run([*new.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    gate = start_gate("--client-ca", certificate)
    review = admission_review(example(GOOD))
    assert gate.http.post("/validate", review).status == 403
    tls = trusting(gate)
    tls.load_cert_chain(certificate, key)
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", gate.port, context=tls)) as client:
        client.request("POST", "/validate", json.dumps(review))
        assert client.getresponse().status == 200


def test_after_sigterm_it_is_unready_and_answers_until_drained(start_gate):
    gate = start_gate("--shutdown-delay=1h")
    body = json.dumps(admission_review(example(GOOD))).encode()
    with connect(gate, trusting(gate)) as in_progress, connect(gate, trusting(gate)) as idle:
        in_progress.sendall(b"POST /validate HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body))
        gate.process.popen.terminate()
        wait_for(lambda: gate.http.get("/readyz").status == 503, "it to go unready")
        reply = gate.http.post("/validate", body)
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
        assert gate.http.get("/healthz").ok

        gate.process.popen.terminate()  # A second signal ends the delay.
        assert idle.recv(1) == b""
        in_progress.sendall(body)
        assert read_reply(in_progress).status == 200
    assert gate.process.popen.wait(30) == 0


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], min(before[1], 4096)), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_500_idle_and_500_stalled_connections_hold_up_nobody(start_gate, many_files):
    # Were a new request to queue behind these, it would wait for this timeout, and the client would give up first.
    gate = start_gate("--request-timeout=1h")
    tls = trusting(gate)
    with contextlib.ExitStack() as stack:
        for _ in range(250):
            stack.enter_context(socket.create_connection(("127.0.0.1", gate.port)))
            stack.enter_context(connect(gate, tls))
        assert process_status(gate, "Threads") < 32
        for _ in range(250):
            stack.enter_context(connect(gate, tls)).sendall(b"POST /validate HTTP/1.1\r\nContent-")
            stack.enter_context(connect(gate, tls)).sendall(b"POST /validate HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")

        newcomer = Rest(gate.port, gate.certificates.ca)
        started = time.monotonic()
        assert newcomer.get("/readyz").ok
        print(f"answered in {time.monotonic() - started:.3f} s with {process_status(gate, 'VmRSS')} kB resident")
        assert newcomer.post("/validate", admission_review(example(GOOD))).json["response"]["allowed"]
        assert metric(newcomer, "jobgate_open_connections") > 1000
        newcomer.close()
    wait_for(lambda: process_status(gate, "Threads") < 32, "the threads to end")
    wait_for(lambda: metric(gate.http, "jobgate_open_connections") == 1, "the connections to be closed")


def test_running_out_of_descriptors_does_not_end_it(start_gate):
    gate = start_gate()
    pid = gate.process.popen.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (32, 32))
    with contextlib.ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(socket.create_connection(("127.0.0.1", gate.port)))
        wait_for(lambda: len(list(Path(f"/proc/{pid}/fd").iterdir())) == 32, "every descriptor to be in use")
        assert gate.validate(example(GOOD))["allowed"]
    assert Rest(gate.port, gate.certificates.ca).get("/readyz").ok


def test_the_deadline_is_for_the_whole_request(start_gate):
    gate = start_gate("--request-timeout=1s")
    with connect(gate, trusting(gate)) as dribbler, socket.create_connection(("127.0.0.1", gate.port), 30) as silent:
        dribbler.sendall(b"POST /validate HTTP/1.1\r\nContent-Length: 300\r\n\r\n")
        sent = 0
        while sent < 300 and not select.select([dribbler], [], [], 0.05)[0]:
            sent += dribbler.send(b" ")
        assert sent < 300
        assert read_reply(dribbler).status == 408
        assert silent.recv(1) == b""
    assert metric(gate.http, "jobgate_rejected_requests_total", reason="timeout") == 1


def test_past_the_connection_limit_reviews_are_told_to_retry(start_gate):
    gate = start_gate("--max-connections=1")
    surplus = Rest(gate.port, gate.certificates.ca)
    reply = surplus.post("/validate", admission_review(example(GOOD)))
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert surplus.get("/healthz").ok
    assert gate.validate(example(GOOD))["allowed"]


def test_bodies_past_7_mib_are_refused_in_bounded_memory(start_gate):
    gate = start_gate()
    review = json.dumps(admission_review(example(GOOD))).encode()
    assert gate.http.post("/validate", review.ljust(7 * MIB)).json["response"]["allowed"]
    assert gate.http.request("POST", "/validate", gzip.compress(review), {"Content-Encoding": "gzip"}).ok
    peak = process_status(gate, "VmHWM")

    chunked = b"%x\r\n%b\r\n" % (MIB, b" " * MIB) * 16 + b"0\r\n\r\n"
    for body, headers in [
        (review.ljust(7 * MIB + 1), {}),
        (chunked, {"Transfer-Encoding": "chunked"}),
        (gzip.compress(b" " * (200 * MIB), compresslevel=1), {"Content-Encoding": "gzip"}),
    ]:
        reply = gate.http.request("POST", "/validate", body, headers)
        assert (reply.status, reply.text) == (413, "the body is too large: the limit is 7 MiB\n"), headers
    assert process_status(gate, "VmHWM") - peak < 64 * 1024
    assert gate.validate(example(GOOD))["allowed"]
