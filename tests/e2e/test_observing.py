"""What a job's author and the log hear while jobgate observes, and under the actions Warn and Audit."""

import json

import pytest

from rig.controller import policy_of, valid_job
from rig.metrics import metric
from rig.wait import wait_for

SUM = "= 4 GPUs, above the 2 of policy test"


def decisions(gate):
    lines = (json.loads(line) for line in gate.log().splitlines())
    return [line for line in lines if "rules" in line]


@pytest.mark.parametrize(
    ("observes", "action", "told", "logged"),
    [
        (True, "Deny", "would be refused: ", "audited a job"),
        (True, "MarkFailed", "would be marked failed: ", "audited a job"),
        (True, "Warn", "", "audited a job"),
        (True, "Audit", None, "audited a job"),
        (False, "Warn", "", "warned of a job"),
        (False, "Audit", None, "audited a job"),
    ],
)
def test_each_action(cluster, namespace, start_gate, ship, observes, action, told, logged):
    flags = ("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, *(["--observe"] if observes else []))
    gate = ship(start_gate(*flags, policy=policy_of(action=action, limits={"gpus": 2})))
    created = cluster.create(valid_job("pytorchjob", "large"), namespace, dry_run=True)
    created.check()
    about_cap = [warning for warning in created.warnings if "[policy/gpus]" in warning]
    if told is None:
        assert about_cap == []
    else:
        (warning,) = about_cap
        assert warning.startswith(f"spec.pytorchReplicaSpecs.Worker.replicas: {told}Master 1")
        assert SUM in warning
    if told:
        assert created.warnings[0] == about_cap[0]

    (line,) = wait_for(lambda: decisions(gate), "the log")
    assert (line["message"], line["user"], line["name"]) == (logged, "admin", "large")
    assert (line["rules"], line["policies"]) == (["policy/gpus"], ["test"])
    assert [SUM in message for message in line["messages"]] == ([True] if action == "Warn" else [])
    severity = "warning" if logged == "warned of a job" else "audit"
    assert metric(gate.http, "jobgate_findings_total", rule="policy/gpus", severity=severity) == 1


def test_the_log_of_a_warning_masks_credentials(start_gate):
    gate = start_gate(policy=policy_of(onInvalid="Warn"))
    job = valid_job("pytorchjob", "leaky")
    worker = job["spec"]["pytorchReplicaSpecs"]["Worker"]
    worker["restartPolicy"] = "Zq8Lw3Rt6Yx"
    worker["template"]["spec"]["containers"][0]["env"] = [{"name": "HF_TOKEN", "value": "Zq8Lw3Rt6Yx"}]
    assert gate.validate(job)["allowed"]
    (line,) = wait_for(lambda: decisions(gate), "the log")
    assert any("kubeflow/restart-policy" in message for message in line["messages"])
    assert "Zq8Lw3Rt6Yx" not in gate.log()


def test_no_warning_describes_a_default_that_was_not_added(start_gate):
    policy = policy_of(
        limits={"gpus": 2},
        requiredLabels=["site"],
        defaults={"labels": {"site": "west"}, "sharedMemory": True},
        custom=[
            {
                "name": severity,
                "severity": severity,
                "expression": "!('site' in object.metadata.labels)",
                "message": "it runs in the west",
                "fix": "move it",
            }
            for severity in ("warning", "error")
        ],
    )
    job = valid_job("pytorchjob", "large")
    gate = start_gate("--observe", policy=policy)
    assert "patch" not in gate.mutate(job)
    (warning,) = gate.validate(job)["warnings"]
    assert "would be refused" in warning and SUM in warning
    (line,) = wait_for(lambda: decisions(gate), "the log")
    assert line["rules"] == ["custom/error", "policy/gpus"]

    job["metadata"]["labels"]["site"] = "west"
    assert sum("it runs in the west" in warning for warning in gate.validate(job)["warnings"]) == 2


def test_an_update_and_a_policy_object_would_be_refused_but_an_old_fault_would_not(start_gate):
    gate = start_gate("--observe", policy=policy_of(limits={"gpus": 2}))
    stored, changed = valid_job("pytorchjob", "large"), valid_job("pytorchjob", "large")
    for replicas, is_worse in ((2, False), (4, True)):
        changed["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = replicas
        assert ("would be refused" in str(gate.validate(changed, stored)["warnings"])) == is_worse
    reply = gate.validate(policy_of(limits={"gpu": 2}))
    assert reply["allowed"] and "would be refused" in reply["warnings"][0]
