"""`jobgate status` and `jobgate audit`, from a cluster and from files."""

import json

import pytest
import yaml

from rig import kinds
from rig.controller import KUEUE_LABEL, broken_job, path_of, policy_of, valid_job
from rig.manifests import example


def condition(type_, reason):
    return {"conditions": [{"type": type_, "status": "True", "reason": reason}]}


def saved(job, status=None, **metadata):
    job["metadata"] |= {"namespace": "default", "creationTimestamp": "2020-01-01T00:00:00Z", **metadata}
    return job | ({"status": status} if status else {})


def list_of(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def rows(result):
    assert result.returncode == 0, result.stderr
    return {row["name"]: row for row in json.loads(result.stdout)["jobs"]}


@pytest.fixture
def four_gpus(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(yaml.safe_dump(policy_of(limits={"resources": {"nvidia.com/gpu": 4}})))
    return path


def test_status_from_files(jobgate):
    queued = saved(valid_job("pytorchjob", "queued"), labels={KUEUE_LABEL: "gpus"})
    queued["spec"]["runPolicy"] = {"suspend": True}
    text = list_of(
        saved(valid_job("pytorchjob", "running"), condition("Running", "PyTorchJobRunning")),
        saved(valid_job("volcano-job", "done"), {"state": {"phase": "Completed"}}),
        saved(valid_job("tfjob-2017", "founding"), {"phase": "Failed", "state": ""}),
        saved(valid_job("jobset", "garbled"), {"conditions": "what"}, creationTimestamp=None),
        saved(broken_job("jaxjob", "stuck")),
        queued,
        valid_job("trainjob", "no-runtime"),
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "not-ours"}},
    )
    found = rows(jobgate("status", "-o", "json", "-", stdin=text))
    assert {name: row["state"] for name, row in found.items()} == {
        **{"running": "Running", "done": "Succeeded", "founding": "Failed"},
        **dict.fromkeys(("garbled", "stuck", "queued", "no-runtime"), "Pending"),
    }
    assert all(row["reason"] for row in found.values())
    assert (found["queued"]["reason"], found["stuck"]["reason"]) == ("Queued", "Stuck")
    assert "resources.requests.cpu" in found["stuck"]["message"]
    assert found["running"]["gpus"] == 4

    table = [line.split() for line in jobgate("status", "-", stdin=text).stdout.splitlines()]
    assert table[0] == ["KIND", "NAME", "STATE", "REASON", "GPUS", "AGE", "MESSAGE"]
    assert ["PyTorchJob", "running", "Running", "PyTorchJobRunning", "4"] in [line[:5] for line in table]


def test_status_keeps_a_users_text_on_its_line(jobgate):
    status = {"conditions": [{"type": "Failed", "status": "True", "reason": "Oom", "message": "a\nb\x1b[2J"}]}
    output = jobgate("status", "-", stdin=list_of(saved(valid_job("pytorchjob", "x\ny"), status))).stdout
    assert len(output.splitlines()) == 2
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("args", "stdin", "said"),
    [
        (("status", "no-such-file"), "", "no-such-file"),
        (("status", "-"), "a: [", "-:"),
        (("status", "--kubeconfig", "no-such-file"), "", "no-such-file"),
        (("status", "--stuck-after", "soon", "-"), "", "soon"),
        (("audit", "--policy", "no-such-file", "-"), "", "no-such-file"),
    ],
)
def test_trouble_exits_2(jobgate, args, stdin, said):
    result = jobgate(*args, stdin=stdin)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr


def test_status_from_a_cluster(cluster, namespace, jobgate, monkeypatch):
    cluster.create(example("valid/clustertrainingruntime") | {"kind": "TrainingRuntime"}, namespace).check()
    train = valid_job("trainjob", "train")
    train["spec"]["runtimeRef"]["kind"] = "TrainingRuntime"
    cluster.create(train, namespace).check()
    job = cluster.create(valid_job("pytorchjob", "torch"), namespace).check()
    cluster.api.patch(path_of(job) + "/status", {"status": condition("Succeeded", "Done")}).check()
    monkeypatch.setenv("KUBECONFIG", f"/no/such/file:{cluster.kubeconfig('alice')}")

    found = rows(jobgate("status", "-n", namespace, "-o", "json"))
    assert {name: (row["state"], row["gpus"]) for name, row in found.items()} == {
        "train": ("Pending", 2),
        "torch": ("Succeeded", 4),
    }
    assert [namespace, "PyTorchJob", "torch"] in [
        line.split()[:3] for line in jobgate("status", "-A").stdout.splitlines()
    ]
    assert "No jobs found" in jobgate("status", "-n", cluster.create_namespace()).stderr

    nobody = cluster.kubeconfig(f"system:serviceaccount:{namespace}:default")
    forbidden = jobgate("status", "--kubeconfig", nobody)
    assert (forbidden.returncode, "forbidden" in forbidden.stderr) == (2, True)


def test_audit_from_a_cluster_writes_nothing(cluster, namespace, jobgate, four_gpus):
    large = valid_job("pytorchjob", "large")
    large["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 8
    jobs = (large, valid_job("pytorchjob", "fits"), broken_job("pytorchjob", "broken"))
    stored = [cluster.create(job, namespace).check() for job in jobs]
    command = ("audit", "--policy", four_gpus, "--kubeconfig", cluster.kubeconfig(), "-n", namespace)

    text = jobgate(*command)
    assert text.returncode == 1
    assert f"PyTorchJob {namespace}/large (Pending) would be refused" in text.stdout
    assert "fits" not in text.stdout
    report = json.loads(jobgate(*command, "-o", "json").stdout)
    assert {r["name"]: r["verdict"] for r in report["results"]} == {"large": "deny", "fits": "allow", "broken": "deny"}
    assert report["summary"] == {"allowed": 1, "denied": 2, "markedFailed": 0}
    assert cluster.api.get(kinds.PYTORCHJOB.path(namespace)).check()["items"] == stored[::-1]


def test_audit_from_files_exits_0_when_all_would_pass(jobgate, four_gpus):
    result = jobgate("audit", "--policy", four_gpus, "examples/valid/pytorchjob.yaml")
    assert (result.returncode, result.stdout) == (0, "1 object: 0 would be refused, 0 marked failed, 1 allowed.\n")


def test_stuck_after_takes_days(jobgate):
    jobs = list_of(saved(broken_job("jaxjob", "stuck")))
    for wait, is_stuck in (("1d", True), ("50000d", False)):
        found = rows(jobgate("status", "--stuck-after", wait, "-o", "json", "-", stdin=jobs))
        assert (found["stuck"].get("reason") == "Stuck") == is_stuck
