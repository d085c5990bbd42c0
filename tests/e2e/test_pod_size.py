"""Generated pods with pod-level resources beside a LimitRange, judged and sized by the API server and by `lint`."""

import json
import random
import re

import pytest

from rig.controller import policy_of
from rig.wait import wait_for

PODS = 120
LIMIT_RANGES = {
    "default": [{"type": "Container", "default": {"cpu": "2"}}],
    "request": [{"type": "Container", "defaultRequest": {"cpu": "1"}}],
    "both": [{"type": "Container", "default": {"cpu": "4"}, "defaultRequest": {"cpu": "1"}}],
    "pod": [
        {"type": "Container", "defaultRequest": {"cpu": "1"}},
        {"type": "Pod", "min": {"cpu": "3"}, "max": {"cpu": "8"}},
    ],
}


def make_container(rng, name):
    side = rng.choice([None, None, "requests", "limits"])
    resources = {side: {"cpu": str(rng.randint(1, 2))}} if side else {}
    return {"name": name, "image": "registry.example.com/a:1", "resources": resources}


def make_spec(rng):
    request, limit = ({"cpu": str(cpus)} for cpus in sorted(rng.choices([1, 2, 3, 4, 8, 64], k=2)))
    resources = rng.choice(
        [
            {"limits": limit},
            {"requests": request},
            {"requests": request, "limits": limit},
            {"limits": {"memory": "1Gi"}},
        ]
    )
    containers = [make_container(rng, f"main-{i}") for i in range(rng.randint(1, 2))]
    init = rng.choice([[], [], [{}], [{"restartPolicy": "Always"}]])
    init = [make_container(rng, "init") | more for more in init]
    return {"restartPolicy": "Never", "resources": resources, "containers": containers, "initContainers": init}


def ask_api_server(cluster, namespace, spec):
    """Returns the CPUs of a valid pod, which a quota of none names as it refuses it, or else None."""
    reply = cluster.api.post(
        f"/api/v1/namespaces/{namespace}/pods?dryRun=All", {"metadata": {"name": "a"}, "spec": spec}
    )
    assert reply.status in (201, 403, 422), reply.text
    size = re.search(r"exceeded quota: none, requested: cpu=(\d+),", reply.text)
    return size and size[1]


def size_in(findings, rule):
    return next((re.search(r"(\d+) CPU", each["message"])[1] for each in findings if each["rule"] == rule), None)


@pytest.mark.parametrize("name", LIMIT_RANGES)
def test_a_pod_is_refused_and_sized_as_by_the_api_server(cluster, namespace, jobgate, tmp_path, name):
    path = f"/api/v1/namespaces/{namespace}"
    limit_range = {"metadata": {"name": "sizes"}, "spec": {"limits": LIMIT_RANGES[name]}}
    quota = {"metadata": {"name": "none"}, "spec": {"hard": {"cpu": "0"}}}
    stored = [
        cluster.api.post(f"{path}/limitranges", limit_range).check(),
        cluster.api.post(f"{path}/resourcequotas", quota).check(),
    ]
    cluster.api.patch(
        f"{path}/resourcequotas/none/status", {"status": {"hard": {"cpu": "0"}, "used": {"cpu": "0"}}}
    ).check()
    plain = {"containers": [{"name": "a", "image": "a", "resources": {"limits": {"cpu": "4"}}}]}
    wait_for(lambda: ask_api_server(cluster, namespace, plain), "admission to know the quota")

    rng = random.Random(name)
    specs = [make_spec(rng) for _ in range(PODS)]
    header = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "complete": ["limitranges", "resourcequotas"]}
    version = cluster.api.get("/version").check()["gitVersion"]
    snapshot, policy = tmp_path / "cluster.json", tmp_path / "policy.json"
    snapshot.write_text(json.dumps(header | {"kubernetesVersion": version, "items": stored}))
    limits = {"podResources": {"cpu": 0}}
    policy.write_text(json.dumps(policy_of(onUnrunnable="Deny", match={"kinds": ["Job.batch"]}, limits=limits)))
    jobs = [
        {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": f"job-{i}", "namespace": namespace},
            "spec": {"template": {"spec": spec}},
        }
        for i, spec in enumerate(specs)
    ]
    run = jobgate(
        "lint",
        "-",
        "--snapshot",
        snapshot,
        "--policy",
        policy,
        "-o",
        "json",
        stdin="\n---\n".join(map(json.dumps, jobs)),
    )
    assert run.returncode == 1, run.stderr

    refused = 0
    for spec, result in zip(specs, json.loads(run.stdout)["results"], strict=True):
        errors = [each for each in result["findings"] if each["severity"] == "error"]
        is_invalid = any(each["rule"] not in ("cluster/quota", "policy/pod-resources") for each in errors)
        size = ask_api_server(cluster, namespace, spec)
        assert is_invalid == (size is None), (spec, errors)
        if size:
            assert size_in(errors, "cluster/quota") == size_in(errors, "policy/pod-resources") == size, (spec, errors)
        refused += is_invalid
    assert PODS / 10 < refused < PODS * 9 / 10


def test_audit_finds_a_stored_job_that_a_default_takes_past_a_limit(cluster, namespace, jobgate, tmp_path):
    containers = [{"name": "jax", "image": "registry.example.com/a:1"}]
    spec = {"jaxReplicaSpecs": {"Worker": {"replicas": 2, "template": {"spec": {"containers": containers}}}}}
    job = {"apiVersion": "kubeflow.org/v1", "kind": "JAXJob", "metadata": {"name": "train"}, "spec": spec}
    cluster.create(job, namespace).check()
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps(policy_of(limits={"resources": {"cpu": 3}})))
    command = ("audit", "--policy", policy, "--kubeconfig", cluster.kubeconfig(), "-n", namespace)
    assert jobgate(*command).returncode == 0

    limit_range = {"metadata": {"name": "sizes"}, "spec": {"limits": LIMIT_RANGES["default"]}}
    cluster.api.post(f"/api/v1/namespaces/{namespace}/limitranges", limit_range).check()
    run = jobgate(*command)
    assert run.returncode == 1
    assert "= 4 CPUs, above the 3" in run.stdout
