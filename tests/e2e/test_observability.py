"""The Argo CD health checks, against what jobgate really stores."""

import json
import subprocess

import pytest
import yaml

from rig.controller import broken_job, failure_of, path_of, policy_of, valid_job
from rig.paths import ROOT
from rig.wait import wait_for

HEALTH_CHECKS = yaml.safe_load((ROOT / "manifests" / "argocd" / "argocd-cm-patch.yaml").read_text())["data"]


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{as_lua(key)}] = {as_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(as_lua, value)) + "}"
    return "nil" if value is None else json.dumps(value, ensure_ascii=False)


def health_of(job):
    """Runs the check as Argo CD does: in Lua 5.1, with the object as `obj`, and without the string library."""
    script = HEALTH_CHECKS[f"resource.customizations.health.{job['apiVersion'].partition('/')[0]}_{job['kind']}"]
    sandbox = f'obj = {as_lua(job)}\nstring, math, os = nil\ngetmetatable("").__index = nil\n'
    program = f'{sandbox}local health = (function()\n{script}\nend)()\nio.write(health.status, " ", health.message)'
    result = subprocess.run(["lua5.1", "-"], input=program, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return tuple(result.stdout.split(" ", 1))


def test_a_marked_job_of_each_shape_is_degraded_with_its_reason(cluster, namespace, start_gate):
    flags = ("--kubeconfig", cluster.kubeconfig(), f"--namespace={namespace}")
    start_gate(*flags, policy=policy_of(onInvalid="MarkFailed")).register(cluster, namespace)
    for of in ("pytorchjob", "jobset", "trainjob", "volcano-job", "tfjob-2017"):
        assert health_of(cluster.create(valid_job(of, "good"), namespace).check())[0] == "Progressing", of
        created = cluster.create(broken_job(of, "bad"), namespace).check()
        wait_for(lambda job=created: failure_of(cluster.api.get(path_of(job)).json), "the failed status")
        # Volcano's hold is not a field that the check can read, so that kind waits for its status.
        for job in [cluster.api.get(path_of(created)).json, *([] if of == "volcano-job" else [created])]:
            status, message = health_of(job)
            assert (status, "pod/resources" in message) == ("Degraded", True), (of, message)


def condition(name, status="True"):
    return {"type": name, "status": status}


@pytest.mark.parametrize(
    ("of", "fields", "expected"),
    [
        ("pytorchjob", {"status": {"conditions": [condition("Running")]}}, "Healthy"),
        ("pytorchjob", {"status": {"conditions": [condition("Running", "False"), condition("Succeeded")]}}, "Healthy"),
        ("pytorchjob", {"spec": {"runPolicy": {"suspend": True}}}, "Suspended"),
        ("pytorchjob", {"metadata": {"annotations": {"jobgate.dev/failed": "forged"}}}, "Progressing"),
        ("jobset", {"status": {"replicatedJobsStatus": [{"ready": 1}]}}, "Healthy"),
        ("volcano-job", {"status": {"state": {"phase": "Running"}}}, "Healthy"),
        ("volcano-job", {"status": {"state": {"phase": "Aborted"}}}, "Suspended"),
        ("tfjob-2017", {"status": {"state": "Succeeded"}}, "Healthy"),
    ],
)
def test_other_states(of, fields, expected):
    assert health_of(valid_job(of, "a") | fields)[0] == expected
