"""`jobgate serve` on its own, with no control plane."""

import json
import socket

import pytest

from rig.controller import policy_of
from rig.manifests import example
from rig.metrics import metric
from rig.process import Process
from rig.rest import Rest
from rig.reviews import admission_review
from rig.wait import wait_for

DEFAULT_PORT = 8443


@pytest.mark.parametrize("path", ["/validate", "/mutate"])
def test_a_body_that_is_no_admission_review_gets_a_400_that_says_why(start_gate, path):
    gate = start_gate()
    no_request = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    for body in (b"", b"{", b"\xff\xfe", [], {}, example("valid/tfjob"), no_request, no_request | {"request": 7}):
        reply = gate.http.post(path, body)
        assert reply.status == 400, body
        assert reply.text.strip(), body
    assert "request" in gate.http.post(path, no_request).text
    assert gate.validate(example("valid/tfjob"))["allowed"]


def test_an_unknown_kind_is_allowed_untouched(start_gate):
    gate = start_gate()
    job = {"apiVersion": "example.com/v1", "kind": "Job", "metadata": {"name": "not-volcano"}, "spec": {}}
    assert gate.validate(job)["allowed"]
    assert "patch" not in gate.mutate(job)


def test_what_was_not_checked_reaches_the_reply_the_log_and_the_metric(start_gate):
    gate = start_gate(policy=policy_of(limits={"resources": {"nvidia.com/gpu": 8}}))
    job = example("valid/trainjob")
    job["spec"]["trainer"] = {"numNodes": 1000}
    assert gate.validate(example("valid/tfjob"))["allowed"]
    gate.mutate(job)
    response = gate.validate(job)
    assert response["allowed"]
    [reason] = [line.partition("checked only in part: ")[2] for line in response["warnings"] if "in part" in line]
    assert '"torch"' in reason
    [line] = wait_for(lambda: [line for line in gate.log().splitlines() if "only in part" in line], "the log line")
    assert json.loads(line)["unchecked"] == reason
    assert metric(gate.http, "jobgate_unchecked_total", kind="TrainJob") == 1


def test_logs_hold_no_value_from_a_manifest(start_gate):
    gate = start_gate("--shutdown-delay=0s")
    marker = "private-4f9c2e"
    job = example("valid/pytorchjob")
    job["metadata"]["annotations"] = {"note": marker}
    worker = job["spec"]["pytorchReplicaSpecs"]["Worker"]
    worker["restartPolicy"] = marker
    worker["template"]["spec"]["containers"][0] |= {
        "image": f"registry.example.com/{marker}:1",
        "args": [marker],
        "env": [{"name": "NOTE", "value": marker}, {"name": "HF_TOKEN", "value": "Zq8Lw3Rt6"}],
    }
    gate.http.post("/validate", f'{{"request": {{"object": "{marker}'.encode())
    gate.mutate(job)
    refusal = gate.validate(job)
    assert marker in refusal["status"]["message"]
    gate.http.close()
    gate.process.terminate()  # so that the log is complete
    assert gate.log()
    assert marker not in gate.log() and "Zq8Lw3Rt6" not in gate.log()


def is_free(address, port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((address, port))
        except OSError:
            return False
        return True


def test_with_no_flags_it_serves_on_loopback_with_its_own_certificate(binary, tmp_path):
    if not is_free("127.0.0.1", DEFAULT_PORT):
        pytest.skip(f"another program has port {DEFAULT_PORT}")
    server = Process([binary, "serve"], tmp_path / "jobgate.log")
    client = Rest(DEFAULT_PORT, ca=None)
    try:
        server.wait_until(lambda: client.get("/readyz").ok, timeout=30)
        assert client.get("/healthz").ok
        review = admission_review(example("invalid/tfjob-2017-no-log-dir"))
        assert client.post("/validate", review).check()["response"]["allowed"] is False
        # A server that listened on every address would hold this one too.
        assert is_free("127.0.0.2", DEFAULT_PORT)
    finally:
        client.close()
        server.kill()
