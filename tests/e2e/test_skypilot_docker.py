"""SkyPilot's `enable_docker` adds a privileged sidecar in the mode ALL, and a rootless one in the mode BUILD."""

import json

import pytest
import yaml

from rig.controller import policy_of

POLICY = policy_of(forbidPrivileged=True, allowedRegistries=["registry.example.com"])


def config_with(setting):
    return {"kubernetes": {"enable_docker": setting}}


@pytest.mark.parametrize(
    ("setting", "is_privileged"),
    [
        (True, True),
        ("ALL", True),
        ({"mode": "ALL"}, True),
        (False, False),
        ("BUILD", False),
        ({"mode": "BUILD"}, False),
    ],
    ids=str,
)
def test_lint_refuses_only_the_privileged_sidecar(jobgate, tmp_path, setting, is_privileged):
    (tmp_path / "policy.json").write_text(json.dumps(POLICY))
    task = yaml.safe_dump({"run": "docker ps", "config": config_with(setting)})
    result = jobgate("lint", "-", "--policy", tmp_path / "policy.json", "-o", "json", stdin=task)
    findings = [(each["rule"], each["path"]) for each in json.loads(result.stdout)["results"][0]["findings"]]
    assert findings == ([("policy/privileged", "config.kubernetes.enable_docker")] if is_privileged else [])


def test_the_admin_policy_reads_the_config_unless_the_task_overrides_it(start_gate):
    gate = start_gate(policy=POLICY)

    def status(of_server, **task):
        task = yaml.safe_dump({"run": "docker ps"} | task)
        request = {"task": task, "skypilot_config": yaml.safe_dump(of_server), "request_name": "launch", "user": ""}
        return gate.http.post("/skypilot", json.dumps(json.dumps(request)).encode()).status

    assert status({}) == 200
    assert status(config_with(True)) == 400
    assert status(config_with(True), config=config_with(False)) == 200
    assert status(config_with(False), config=config_with(True)) == 400
    of_context = {"kubernetes": {"context_configs": {"a": {"enable_docker": True}}}}
    assert status(of_context, config=config_with(False)) == 400
