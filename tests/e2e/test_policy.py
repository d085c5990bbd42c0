"""One policy, for every kind, in lint and through the real API server."""

import json
import threading

import pytest
import yaml

from rig.crds import install_crds
from rig.kinds import kind_of
from rig.manifests import example
from rig.paths import EXAMPLES
from rig.rest import Rest
from rig.reviews import admission_review
from rig.wait import wait_for

JOBS = ["tfjob-2017", "tfjob", "pytorchjob", "xgboostjob", "paddlejob", "jaxjob", "mpijob-v1", "mpijob-v2beta1"]
JOBS += ["trainjob", "jobset", "volcano-job"]


def policy(**spec):
    return {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "research"}, "spec": spec}


def without_resources(value):
    if isinstance(value, dict):
        return {key: without_resources(child) for key, child in value.items() if key != "resources"}
    return [without_resources(child) for child in value] if isinstance(value, list) else value


def with_gpus(name, count):
    """That example, with `count` workers of one GPU each."""
    job = without_resources(example(f"valid/{name}"))
    spec, one_gpu = job["spec"], {"limits": {"nvidia.com/gpu": 1}}
    if name == "trainjob":
        spec["trainer"] |= {"numNodes": count, "resourcesPerNode": one_gpu}
        return job
    if name == "jobset":
        role = spec["replicatedJobs"][0]["template"]["spec"]
        role |= {"parallelism": count, "completions": count}
    else:
        roles = next(value for key, value in spec.items() if key == "tasks" or key.lower().endswith("replicaspecs"))
        role = roles[-1] if isinstance(roles, list) else roles["Worker"]
        role["replicas"] = count
    role["template"]["spec"]["containers"][0]["resources"] = one_gpu
    return job


def test_64_gpus_pass_and_65_do_not(cluster, namespace, start_gate, jobgate):
    gate = start_gate(policy=policy(limits={"resources": {"nvidia.com/gpu": 64}}))
    gate.register(cluster, namespace)
    for name in JOBS:
        for count, status, code in ((64, 201, 0), (65, 422, 1)):
            job = with_gpus(name, count)
            install_crds(cluster, kind_of(job))
            reply = cluster.create(job, namespace, dry_run=True)
            linted = jobgate("lint", "--policy", gate.policy_file, "-", stdin=json.dumps(job))
            assert (reply.status, linted.returncode) == (status, code), name + reply.text
        sum_shown = "= 65 GPUs, above the 64 of policy research"
        assert sum_shown in reply.text
        assert sum_shown in linted.stdout


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_policy_defaults_survive_a_second_apply(cluster, namespace, start_gate, flags):
    [_, teams] = yaml.safe_load_all((EXAMPLES / "policies" / "shared-cluster" / "policy.yaml").read_text())
    start_gate(policy=policy(defaults=teams["spec"]["defaults"])).register(cluster, namespace)
    jobs = [example(f"valid/{name}") for name in JOBS if not name.startswith("mpijob")]

    def apply():
        cluster.kubectl("-n", namespace, "apply", "-f", "-", *flags, stdin=yaml.safe_dump_all(jobs))
        return [cluster.api.get(kind_of(job).path(namespace, job["metadata"]["name"])).json for job in jobs]

    first = apply()
    assert all("NCCL_DEBUG" in json.dumps(job["spec"]) for job in first)
    # With its runtime unknown, a TrainJob has no container to mount it in.
    assert [job["kind"] for job in first if "/dev/shm" not in json.dumps(job["spec"])] == ["TrainJob"]
    assert apply() == first


def test_an_exception_goes_by_the_authenticated_user(cluster, namespace, start_gate, jobgate):
    exception = {"users": ["alice"], "rules": ["policy/replicas"], "reason": "a deadline", "until": "2999-01-01"}
    gate = start_gate(policy=policy(limits={"replicas": 1}, exceptions=[exception]))
    gate.register(cluster, namespace)
    job = with_gpus("jaxjob", 2)
    for user, allowed in (("alice", True), ("bob", False)):
        assert cluster.client(user).post(kind_of(job).path(namespace) + "?dryRun=All", job).ok == allowed
        linted = jobgate("lint", "--policy", gate.policy_file, "--as", user, "-", stdin=json.dumps(job))
        assert (linted.returncode == 0) == allowed


def test_warn_tells_the_user_and_audit_does_not(start_gate):
    job = example("valid/jaxjob")
    warned = start_gate(policy=policy(action="Warn", requiredLabels=["site"])).validate(job)
    assert warned["allowed"]
    assert warned["warnings"][0].startswith("metadata.labels.site: ")

    gate = start_gate(policy=policy(action="Audit", requiredLabels=["site"]))
    audited = gate.validate(job)
    assert audited["allowed"]
    assert "warnings" not in audited
    assert audited["auditAnnotations"] == {"findings": "policy/label at metadata.labels.site (Audit, policy research)"}
    assert 'rule="policy/label"' in gate.http.get("/metrics").text
    wait_for(lambda: "policy/label" in gate.log(), "the log line")


def test_a_policy_swapped_under_load_fails_no_request(start_gate, tmp_path):
    def swap(version, text):
        """As the kubelet updates a mounted ConfigMap."""
        (tmp_path / f"..{version}").mkdir()
        (tmp_path / f"..{version}" / "policy.yaml").write_text(text)
        (tmp_path / "..next").symlink_to(f"..{version}")
        (tmp_path / "..next").replace(tmp_path / "..data")

    swap(0, yaml.safe_dump(policy()))
    (tmp_path / "policy.yaml").symlink_to("..data/policy.yaml")
    gate = start_gate(policy=tmp_path)
    job = with_gpus("jaxjob", 2)
    statuses, done = [], threading.Event()

    def load():
        client = Rest(gate.port, gate.certificates.ca)
        while not done.wait(0.001):
            try:
                statuses.append(client.post("/validate", admission_review(job)).status)
            except OSError as error:
                statuses.append(error)

    threads = [threading.Thread(target=load) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        swap(1, yaml.safe_dump(policy(limits={"replicas": 1})))
        wait_for(lambda: not gate.validate(job)["allowed"], "the stricter policy")
        swap(2, "spec: [")
        wait_for(lambda: "last good policy" in gate.log(), "the log line")
        assert not gate.validate(job)["allowed"]
        swap(3, yaml.safe_dump(policy()))
        wait_for(lambda: gate.validate(job)["allowed"], "the laxer policy")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert set(statuses) == {200}
