"""limits.runTime on a real API server. The tests write the status that each operator would."""

import datetime
import json

import pytest

from rig import kinds
from rig.controller import failure_of, is_leader, our_events, path_of, policy_of, stored_failure, valid_job
from rig.crds import install_crds
from rig.gate import Gate
from rig.manifests import example
from rig.wait import wait_for

CLOCK = "jobgate.dev/run-time"
POD_GROUP = kinds.Kind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
STOPPED = "jobgate stopped this job: it has run for its deadline of "


def ago(seconds):
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind, status="True", seconds_ago=0):
    return {"type": kind, "status": status, "reason": kind, "message": "", "lastTransitionTime": ago(seconds_ago)}


def counts(name, ready=0, active=1):
    return [{"name": name, "ready": ready, "active": active, "succeeded": 0, "failed": 0, "suspended": 0}]


@pytest.fixture(scope="module")
def spaces(cluster):
    return {name: cluster.create_namespace() for name in ("hour", "brief", "trial", "free")}


@pytest.fixture(scope="module")
def keeper(cluster, spaces, binary):
    def policy(name, seconds, **spec):
        document = policy_of(match={"namespaces": [spaces[name]]}, defaults={"activeDeadlineSeconds": seconds}, **spec)
        return json.dumps(document | {"metadata": {"name": name}})

    limits = {"runTime": "72h"}
    policies = [
        policy("hour", 3600, limits=limits),
        policy("brief", 2, limits=limits),
        policy("trial", 3600, limits=limits, action="Warn"),
        policy("free", 3600),
    ]
    install_crds(cluster, kinds.MPIJOB_V2, POD_GROUP)
    runtime = example("valid/clustertrainingruntime") | {"kind": "TrainingRuntime"}
    runtime["spec"]["podGroupPolicy"] = {"volcano": {}}
    cluster.create(runtime, spaces["brief"]).check()
    flags = ("--kubeconfig", cluster.kubeconfig(), "--namespace", spaces["hour"], "--stuck-after=0")
    with Gate(*flags, policy="\n---\n".join(policies)) as gate:
        gate.register(cluster, *spaces.values())
        wait_for(lambda: is_leader(gate), "a leader")
        yield gate


def report(cluster, job, **status):
    cluster.api.patch(path_of(job) + "/status", {"status": status}).check()


def read(cluster, job):
    return cluster.api.get(path_of(job)).check()


def clock_of(cluster, job):
    return json.loads(read(cluster, job)["metadata"].get("annotations", {}).get(CLOCK, "{}"))


def start_pytorchjob(cluster, namespace, name, seconds_ago, **run_policy):
    manifest = valid_job("pytorchjob", name)
    manifest["spec"]["runPolicy"] = run_policy
    job = cluster.create(manifest, namespace).check()
    report(cluster, job, startTime=ago(seconds_ago), conditions=[condition("Running")], replicaStatuses={})
    return job


def clean_pod_policy(cluster, job):
    return read(cluster, job)["spec"]["runPolicy"].get("cleanPodPolicy")


def test_a_quiet_job_is_stopped_at_its_deadline_and_its_pods_are_freed(cluster, spaces, keeper):
    job = start_pytorchjob(cluster, spaces["brief"], "quiet", 0)
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status") == STOPPED + "2s"
    [event] = wait_for(lambda: our_events(cluster, job), "the Event")
    assert (event["reason"], event["message"]) == ("Stopped", STOPPED + "2s")
    assert clean_pod_policy(cluster, job) == "Running"
    conditions = [(each["type"], each["status"], each["reason"]) for each in read(cluster, job)["status"]["conditions"]]
    assert conditions == [("Running", "False", "DeadlineExceeded"), ("Failed", "True", "DeadlineExceeded")]


def test_no_other_job_is_touched(cluster, spaces, keeper):
    spared = [
        start_pytorchjob(cluster, spaces["hour"], "in-time", 3000),
        start_pytorchjob(cluster, spaces["hour"], "own-deadline", 7200, activeDeadlineSeconds=86400),
        start_pytorchjob(cluster, spaces["hour"], "suspended", 7200, suspend=True),
        start_pytorchjob(cluster, spaces["hour"], "elsewhere", 7200, managedBy="kueue.x-k8s.io/multikueue"),
        start_pytorchjob(cluster, spaces["trial"], "on-trial", 7200),
        start_pytorchjob(cluster, spaces["free"], "no-limit", 7200),
    ]
    late = start_pytorchjob(cluster, spaces["hour"], "late", 7200)
    wait_for(lambda: our_events(cluster, late), "a later job to be stopped")
    for job in spared:
        stored = read(cluster, job)
        assert (failure_of(stored), stored["metadata"]["generation"]) == (None, 1), job["metadata"]["name"]


def test_pods_that_outlive_a_failed_job_are_freed(cluster, spaces, keeper):
    tidy, untidy = (start_pytorchjob(cluster, spaces["hour"], name, 0) for name in ("tidy", "untidy"))
    pod = {
        "metadata": {"name": "untidy-worker-0", "labels": {"training.kubeflow.org/job-name": "untidy"}},
        "spec": {"containers": [{"name": "pytorch", "image": "trainer:1"}]},
    }
    cluster.api.post(f"/api/v1/namespaces/{spaces['hour']}/pods", pod).check()
    for job in (tidy, untidy):
        report(cluster, job, startTime=ago(3700), completionTime=ago(0), conditions=[condition("Failed")])
    wait_for(lambda: clean_pod_policy(cluster, untidy) == "Running", "the pods to be freed")
    assert clean_pod_policy(cluster, tidy) is None


def test_an_mpijob_is_not_timed_in_its_queue_and_has_its_launcher_suspended(cluster, spaces, keeper):
    manifest = valid_job("mpijob-v2beta1", "queued")
    manifest["spec"]["runPolicy"] = {"schedulingPolicy": {"queue": "gpus"}}
    job = cluster.create(manifest, spaces["hour"]).check()
    assert "activeDeadlineSeconds" not in job["spec"]["runPolicy"]
    report(cluster, job, startTime=ago(7200), conditions=[condition("Created")], replicaStatuses={})
    late = start_pytorchjob(cluster, spaces["hour"], "after-the-mpijob", 7200)
    wait_for(lambda: our_events(cluster, late), "a later job to be stopped")
    assert read(cluster, job)["status"]["conditions"][-1]["type"] == "Created"

    report(cluster, job, conditions=[condition("Running", seconds_ago=3700)])
    wait_for(lambda: read(cluster, job)["spec"]["runPolicy"].get("suspend"), "the suspension")
    status = read(cluster, job)["status"]
    assert "completionTime" not in status  # With one, mpi-operator would leave the launcher running.
    report(cluster, job, conditions=[*status["conditions"], condition("Suspended")])
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status") == STOPPED + "1h"


def test_a_volcano_jobs_attempts_add_up_and_its_waits_do_not(cluster, spaces, keeper):
    job = cluster.create(valid_job("volcano-job", "retried"), spaces["hour"]).check()
    report(cluster, job, running=4, state={"phase": "Running", "lastTransitionTime": ago(3000)})
    wait_for(lambda: clock_of(cluster, job).get("running"), "the clock to start")
    report(cluster, job, running=0, state={"phase": "Pending", "lastTransitionTime": ago(0)})
    wait_for(lambda: not clock_of(cluster, job)["running"], "the clock to pause")
    paused = clock_of(cluster, job)
    assert 3000 <= paused["seconds"] < 3300

    for forged in (None, json.dumps(paused | {"seconds": 0})):
        cluster.client("alice").patch(path_of(job), {"metadata": {"annotations": {CLOCK: forged}}}).check()
        assert clock_of(cluster, job) == paused
    report(cluster, job, running=4, state={"phase": "Running", "lastTransitionTime": ago(0)})
    assert wait_for(lambda: clock_of(cluster, job)["running"], "the clock to go on")
    assert clock_of(cluster, job)["seconds"] == paused["seconds"]


def test_a_jobset_is_stopped_across_its_restarts(cluster, spaces, keeper):
    job = cluster.create(valid_job("jobset", "restarted"), spaces["brief"]).check()
    report(cluster, job, restarts=3, replicatedJobsStatus=counts(job["spec"]["replicatedJobs"][0]["name"]))
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status").startswith(STOPPED)


def test_a_trainjob_is_stopped_through_its_jobset(cluster, spaces, keeper):
    manifest = valid_job("trainjob", "gang")
    manifest["spec"]["runtimeRef"]["kind"] = "TrainingRuntime"
    job = cluster.create(manifest, spaces["brief"]).check()
    assert "activeDeadlineSeconds" not in job["spec"]
    child = valid_job("jobset", "gang")
    owner = {key: job[key] for key in ("apiVersion", "kind")} | {"name": "gang", "uid": job["metadata"]["uid"]}
    child["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    child = cluster.create(child, spaces["brief"]).check()
    group = {"apiVersion": POD_GROUP.api_version, "kind": "PodGroup", "spec": {"minResources": {"nvidia.com/gpu": "2"}}}
    group["metadata"] = {"name": "gang", "ownerReferences": child["metadata"]["ownerReferences"]}
    cluster.api.post(POD_GROUP.path(spaces["brief"]), group).check()
    report(cluster, job, jobsStatus=counts("node", ready=1))
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status") == STOPPED + "2s"
    assert stored_failure(cluster, child) == STOPPED + "2s"
    path = POD_GROUP.path(spaces["brief"], "gang")
    wait_for(lambda: "minResources" not in cluster.api.get(path).check()["spec"], "the queue to get its GPUs back")
