"""MarkFailed on a real API server: the job is stored, held, and reads as failed."""

import json
import time

import pytest

from rig import kinds
from rig.controller import (
    KUEUE_LABEL,
    MARK,
    broken_job,
    failure_of,
    is_leader,
    our_events,
    path_of,
    policy_of,
    stored_failure,
    valid_job,
)
from rig.crds import install_crds
from rig.gate import Gate
from rig.kinds import kind_of
from rig.manifests import example
from rig.metrics import metric
from rig.wait import wait_for

MARK_FAILED = policy_of(onInvalid="MarkFailed")
JOBS = [
    *("tfjob-2017", "tfjob", "pytorchjob", "xgboostjob", "paddlejob", "jaxjob", "mpijob-v1", "mpijob-v2beta1"),
    *("trainjob", "jobset", "volcano-job"),
]


@pytest.fixture(scope="module")
def space(cluster):
    return cluster.create_namespace()


@pytest.fixture(scope="module")
def marker(cluster, space, binary):
    runtime = example("valid/clustertrainingruntime") | {"kind": "TrainingRuntime"}
    cluster.create(runtime, space).check()
    with Gate(
        "--kubeconfig", cluster.kubeconfig(), "--namespace", space, "--stuck-after=0", policy=MARK_FAILED
    ) as gate:
        gate.register(cluster, space)
        wait_for(lambda: is_leader(gate), "a leader")
        yield gate


def job_of(make, of, name):
    job = make(of, name)
    if of == "trainjob":
        job["spec"]["runtimeRef"]["kind"] = "TrainingRuntime"
    return job


def serve_kind(cluster, gate, kind):
    install_crds(cluster, kind)
    if kind.kind == "MPIJob":
        wait_for(lambda: watched_version(gate, kind) == kind.version, f"a watch on {kind.api_version}")


def watched_version(gate, kind):
    lines = (json.loads(line) for line in gate.log().splitlines() if '"watching a kind"' in line)
    return {line["resource"]: line["version"] for line in lines}.get(kind.resource)


def is_held(job):
    spec = job["spec"]
    if kind_of(job) == kinds.TFJOB_2017:
        return job["status"]["state"] == "Failed"
    if kind_of(job) == kinds.VOLCANO_JOB:
        return "volumeClaimName" in spec.get("volumes", [{}])[0]
    return spec.get("runPolicy", spec).get("suspend") is True


def apply(cluster, space, job):
    """Server-side and with force, as GitOps tools do."""
    path = kind_of(job).path(space, job["metadata"]["name"]) + "?fieldManager=gitops&force=true"
    return cluster.api.patch(path, job, "application/apply-patch+yaml")


@pytest.mark.parametrize("of", JOBS)
def test_marks_every_kind_and_keeps_it_marked(cluster, space, marker, of):
    job = job_of(broken_job, of, "broken")
    job["metadata"]["labels"][KUEUE_LABEL] = "gpus"
    serve_kind(cluster, marker, kind_of(job))

    reply = apply(cluster, space, job)
    stored, created_at = reply.check(), time.monotonic()
    reasons = wait_for(lambda: stored_failure(cluster, stored), "the failed status")
    assert time.monotonic() - created_at < 2
    assert is_held(stored)
    assert KUEUE_LABEL not in stored["metadata"]["labels"]
    [event] = wait_for(lambda: our_events(cluster, stored), "the Event")
    assert (event["type"], event["reason"]) == ("Warning", "InvalidJob")
    for text in (reasons, event["message"], " ".join(reply.warnings)):
        assert "cpu" in text
        assert "memory" in text

    synced = apply(cluster, space, job).check()
    assert is_held(synced)
    assert KUEUE_LABEL not in synced["metadata"]["labels"]
    assert failure_of(synced) == reasons

    replaced = job | {"metadata": job["metadata"] | {"resourceVersion": synced["metadata"]["resourceVersion"]}}
    replaced = cluster.api.put(path_of(stored), replaced).check()
    assert is_held(replaced)
    assert failure_of(replaced) == reasons

    corrected = apply(cluster, space, job_of(valid_job, of, "broken"))
    assert "delete" in " ".join([corrected.text, *corrected.warnings])
    assert stored_failure(cluster, stored) == reasons
    assert len(our_events(cluster, stored)) == 1
    cluster.api.delete(path_of(stored)).check()


def test_kubectl_shows_the_reasons_and_the_state(cluster, space, marker):
    job = broken_job("pytorchjob", "by-kubectl")
    applied = cluster.kubectl("apply", "-n", space, "-f", "-", stdin=job, user="alice")
    assert "Warning: spec.pytorchReplicaSpecs.Master" in applied.stderr
    cluster.kubectl("wait", "-n", space, "--for=condition=Failed", "pytorchjob/by-kubectl")
    job["spec"]["runPolicy"] = {"suspend": False}
    again = cluster.kubectl("apply", "-n", space, "-f", "-", "-o", "json", stdin=job, user="alice")
    assert is_held(json.loads(again.stdout))
    assert cluster.kubectl("get", "-n", space, "pytorchjob", "by-kubectl").stdout.split()[4] == "Failed"


def test_an_annotation_alone_lets_nothing_in_and_fails_nothing(cluster, space, marker):
    real = cluster.create(broken_job("pytorchjob", "real"), space, dry_run=True).check()
    forged = {"annotations": {MARK: real["metadata"]["annotations"][MARK]}}

    broken = broken_job("pytorchjob", "forged-broken")
    broken["metadata"] |= forged
    assert not marker.validate(broken)["allowed"]
    assert is_held(cluster.create(broken, space).check())

    running = cluster.create(valid_job("pytorchjob", "forged-valid"), space).check()
    cluster.api.patch(path_of(running), {"metadata": forged})
    later = cluster.create(broken_job("pytorchjob", "later"), space).check()
    wait_for(lambda: stored_failure(cluster, later), "a later job to be marked")
    assert "status" not in cluster.api.get(path_of(running)).check()


def test_a_dry_run_leaves_nothing(cluster, space, marker):
    dry = cluster.create(broken_job("pytorchjob", "dry"), space, dry_run=True).check()
    assert is_held(dry)
    assert cluster.api.get(path_of(dry)).status == 404


def test_a_mark_that_is_wiped_comes_back(cluster, space, marker):
    job = cluster.create(job_of(broken_job, "trainjob", "wiped"), space).check()
    for _ in range(3):
        wait_for(lambda: stored_failure(cluster, job), "the failed status")
        cluster.api.patch(path_of(job) + "/status", {"status": None}).check()
    wait_for(lambda: stored_failure(cluster, job), "the failed status")
    assert len(wait_for(lambda: our_events(cluster, job), "the Event")) == 1


def test_the_founding_tfjob_gets_its_state(cluster, namespace, marker):
    job = example("invalid/tfjob-2017-no-log-dir") | {"status": {"phase": "Failed", "state": "", "reason": "no logDir"}}
    stored = cluster.create(job, namespace).check()
    assert wait_for(lambda: stored_failure(cluster, stored), "state: Failed") == "no logDir"


def test_a_settled_job_is_not_written_to_again(cluster, space, marker):
    settled = [cluster.create(job_of(broken_job, of, "settled"), space).check() for of in JOBS if "mpi" not in of]
    for job in settled:
        wait_for(lambda job=job: our_events(cluster, job), "the Event")
    before = metric(marker.http, "jobgate_controller_writes_total")
    for job in settled:
        cluster.api.patch(path_of(job), {"metadata": {"labels": {"touched": "yes"}}}).check()
    last = cluster.create(broken_job("pytorchjob", "last"), space).check()
    wait_for(lambda: our_events(cluster, last) and metric(marker.http, "jobgate_controller_writes_total") > before)
    assert metric(marker.http, "jobgate_controller_writes_total") == before + 1


def test_without_cluster_access_only_the_tfjob_is_marked(cluster, namespace, start_gate):
    start_gate(policy=MARK_FAILED).register(cluster, namespace)
    assert failure_of(cluster.create(broken_job("tfjob-2017", "a"), namespace).check())
    for of in ("pytorchjob", "trainjob", "jobset", "volcano-job"):
        refusal = cluster.create(broken_job(of, "a"), namespace)
        assert (refusal.status, "cpu" in refusal.text) == (422, True), of


def test_a_spec_that_would_crash_the_operator_is_refused(cluster, space, marker):
    job = valid_job("paddlejob", "crash")
    roles = job["spec"]["paddleReplicaSpecs"]
    job["spec"] = {"elasticPolicy": {}, "paddleReplicaSpecs": {"Master": roles["Worker"] | {"replicas": 1}}}
    assert cluster.create(job, space).status == 422
