"""The real SkyPilot library calls /skypilot over TLS."""

import json

import pytest

from rig.paths import EXAMPLES

POLICY = EXAMPLES / "skypilot" / "policy.yaml"
SECRET = "hf_0aQ7xLm29ZkTw4Rb"
TOO_BIG = """
num_nodes: 4
resources:
  accelerators: [L4:1, H100:8]
  image_id: docker:ubuntu:24.04
run: ./train
"""


@pytest.fixture
def apply(sky, gate):
    return lambda text, **options: sky("apply", text=text, url=f"{gate.url}/skypilot", **options)


def test_accepts_a_task_that_needs_nothing(apply):
    reply = apply("resources: {accelerators: L4, autostop: 5, labels: {team: a, cost-center: b}}\nrun: ./train")
    assert reply["after"] == reply["before"]


def test_adds_defaults_and_changes_nothing_else(apply):
    config = {"kubernetes": {"provision_timeout": 60}}
    reply = apply(
        f"""
        resources:
          infra: k8s
          image_id: docker:registry.example.com/train:1
          labels: {{team: speech}}
          ports: [8080, 9000-9010]
        envs: {{A: "yes", B: "22:22", C: "1e3", D: "010", E: "", F: "2026-01-02", G: "null", H: "é 🚀 \\t\\u2028: #"}}
        secrets: {{TOKEN: {SECRET}}}
        _metadata: {{day: 2026-01-02, ratio: .inf, whole: 2.0, 7: seven, null: none}}
        run: "  indented\\n\\n{"long " * 60}\\ntrailing  \\n\\n"
        """,
        config=config,
    )
    [before], [after] = reply["before"], reply["after"]
    assert "autostop" not in after["resources"]  # Kubernetes could only delete the cluster.
    assert after["resources"]["labels"].pop("cost-center") == "research"
    assert after == before
    assert reply["config"]["kubernetes"] == config["kubernetes"]


def test_defaults_every_alternative_of_every_task(apply):
    reply = apply((EXAMPLES / "skypilot" / "pipeline.yaml").read_text(), request="jobs.launch")
    transcode, train = reply["after"]
    for resources in [transcode["resources"], *train["resources"]["ordered"]]:
        assert resources["labels"] == {"team": "speech", "cost-center": "research"}
        assert "autostop" not in resources


def test_a_second_call_changes_nothing(apply):
    [once] = apply("resources: {labels: {team: a}, ordered: [{infra: aws}, {infra: gcp}]}")["after"]
    assert [entry["autostop"] for entry in once["resources"]["ordered"]] == [{"idle_minutes": 30, "down": False}] * 2
    assert apply(json.dumps(once))["after"] == [once]


def test_refuses_with_every_reason_that_lint_gives(apply, jobgate):
    reply = apply(TOO_BIG)
    assert reply["error"] == "UserRequestRejectedByPolicy"
    [result] = json.loads(jobgate("lint", "--policy", POLICY, "--output", "json", "-", stdin=TOO_BIG).stdout)["results"]
    rules = {finding["rule"] for finding in result["findings"]}
    assert len(rules) == 4
    assert all(rule in reply["message"] for rule in rules), reply["message"]


def test_counts_what_pod_config_adds(apply):
    pod_config = {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": 32}}}]}}
    config = {"kubernetes": {"pod_config": pod_config}}
    task = {"resources": {"labels": {"team": "a"}}}
    assert "error" not in apply(json.dumps(task))
    assert "32 GPUs" in apply(json.dumps({**task, "config": config}))["message"]
    assert "32 GPUs" in apply(json.dumps(task), config=config)["message"]


@pytest.mark.parametrize("request_name", ["jobs.launch_controller", "serve.launch_controller"])
def test_passes_skypilots_own_controllers(apply, request_name):
    reply = apply(TOO_BIG, request=request_name)
    assert reply["after"] == reply["before"]


@pytest.mark.parametrize("request_name", ["validate", "exec"])
def test_does_not_take_exec_for_a_launch(apply, request_name):
    assert "policy/label" in apply("run: nvidia-smi")["message"]
    reply = apply("run: nvidia-smi", request=request_name)
    assert reply["after"] == reply["before"]


def test_keeps_secrets_out_of_messages_and_logs(apply, gate):
    reply = apply(f"name: leaky\nsecrets: {{SIG: {SECRET}}}\nfile_mounts: {{/d: 'https://example.com/$SIG/'}}")
    assert "ends in a slash" in reply["message"]
    assert '"leaky"' in gate.log()
    assert SECRET[:8] not in reply["message"] + gate.log() + gate.http.get("/metrics").text
