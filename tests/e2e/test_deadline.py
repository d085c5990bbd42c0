"""limits.runTime on a real API server. The tests write the status that each operator would."""

import datetime
import json
import time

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


def create_pytorchjob(cluster, namespace, name, **run_policy):
    manifest = valid_job("pytorchjob", name)
    manifest["spec"]["runPolicy"] = run_policy
    return cluster.create(manifest, namespace).check()


def start_pytorchjob(cluster, namespace, name, seconds_ago=0, **run_policy):
    job = create_pytorchjob(cluster, namespace, name, **run_policy)
    running = condition("Running", seconds_ago=seconds_ago)
    report(cluster, job, startTime=ago(seconds_ago), conditions=[running], replicaStatuses={})
    return job


def outlast_one_second(cluster, spaces, name):
    """Returns once jobgate has stopped a job that started now, and had a longer deadline than a second."""
    later = start_pytorchjob(cluster, spaces["hour"], name, activeDeadlineSeconds=3)
    wait_for(lambda: our_events(cluster, later), "a later job to be stopped")


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def create_pod(cluster, name, job, owner=None, **spec):
    """It has the label of the Kubeflow job, which owns it unless `owner` does."""
    metadata = {"name": name, "labels": {"training.kubeflow.org/job-name": job["metadata"]["name"]}}
    containers = [{"name": "main", "image": "trainer:1"}]
    pod = {"metadata": metadata | owned_by(owner or job), "spec": {"containers": containers, **spec}}
    cluster.api.post(f"/api/v1/namespaces/{job['metadata']['namespace']}/pods", pod).check()


def namesake_of(job):
    return {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": job["metadata"] | {"uid": "another"}}


def clean_pod_policy(cluster, job):
    return read(cluster, job)["spec"]["runPolicy"].get("cleanPodPolicy")


def test_a_quiet_job_is_stopped_at_its_deadline_and_its_pods_are_freed(cluster, spaces, keeper):
    job = start_pytorchjob(cluster, spaces["brief"], "quiet")
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status") == STOPPED + "2s"
    [event] = wait_for(lambda: our_events(cluster, job), "the Event")
    assert (event["reason"], event["message"]) == ("Stopped", STOPPED + "2s")
    assert clean_pod_policy(cluster, job) == "Running"
    conditions = [(each["type"], each["status"], each["reason"]) for each in read(cluster, job)["status"]["conditions"]]
    assert conditions == [("Running", "False", "DeadlineExceeded"), ("Failed", "True", "DeadlineExceeded")]


def test_no_other_job_is_touched(cluster, spaces, keeper):
    second = {"activeDeadlineSeconds": 1}
    spared = [
        start_pytorchjob(cluster, spaces["hour"], "in-time"),
        start_pytorchjob(cluster, spaces["hour"], "before-its-creation", 7200),
        start_pytorchjob(cluster, spaces["brief"], "own-deadline", activeDeadlineSeconds=86400),
        start_pytorchjob(cluster, spaces["hour"], "suspended", suspend=True, **second),
        start_pytorchjob(cluster, spaces["hour"], "elsewhere", managedBy="kueue.x-k8s.io/multikueue", **second),
        start_pytorchjob(cluster, spaces["trial"], "on-trial", **second),
        start_pytorchjob(cluster, spaces["free"], "no-limit", **second),
    ]
    outlast_one_second(cluster, spaces, "late")
    for job in spared:
        stored = read(cluster, job)
        assert (failure_of(stored), stored["metadata"]["generation"]) == (None, 1), job["metadata"]["name"]


def test_pods_that_outlive_a_failed_job_are_freed(cluster, spaces, keeper):
    tidy, untidy = (create_pytorchjob(cluster, spaces["brief"], name) for name in ("tidy", "untidy"))
    create_pod(cluster, "untidy-worker-0", untidy)
    create_pod(cluster, "tidy-chief-0", tidy, namesake_of(tidy))
    for job in (tidy, untidy):
        report(cluster, job, startTime=ago(0), completionTime=ago(0), conditions=[condition("Failed")])
    wait_for(lambda: clean_pod_policy(cluster, untidy) == "Running", "the pods to be freed")
    assert clean_pod_policy(cluster, tidy) is None


def test_a_job_that_never_runs_is_stopped_only_if_its_pods_hold_a_node(cluster, spaces, keeper):
    jobs = {}
    for name, placement in (("no-node", {}), ("in-its-init-container", {"nodeName": "gpu-0"})):
        job = jobs[name] = create_pytorchjob(cluster, spaces["hour"], name, schedulingPolicy={"queue": "gpus"})
        create_pod(cluster, f"{name}-master-0", job, **placement)
        report(cluster, job, startTime=ago(0), conditions=[condition("Created")], replicaStatuses={"Master": {}})
        cluster.api.patch(path_of(job), {"spec": {"runPolicy": {"activeDeadlineSeconds": 1}}}).check()
    outlast_one_second(cluster, spaces, "after-the-waiting")
    assert wait_for(lambda: stored_failure(cluster, jobs["in-its-init-container"]), "the failure") == STOPPED + "1s"
    assert stored_failure(cluster, jobs["no-node"]) is None


def test_only_the_pods_that_a_job_owns_use_up_its_deadline(cluster, spaces, keeper):
    namespace = spaces["hour"]
    twin, hidden = (create_pytorchjob(cluster, namespace, name) for name in ("twin", "hidden"))
    create_pod(cluster, "twin-chief-0", twin, namesake_of(twin), nodeName="gpu-0")
    for index in range(17):
        create_pod(cluster, f"hidden-chief-{index}", hidden, namesake_of(hidden), nodeName="gpu-0")
    create_pod(cluster, "hidden-master-0", hidden, nodeName="gpu-0")

    launched, bystander = (
        cluster.create(valid_job("mpijob-v2beta1", name), namespace).check() for name in ("launched", "bystander")
    )
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "trainer:1"}]}
    for job, owner in ((launched, launched), (bystander, namesake_of(bystander))):
        name = job["metadata"]["name"] + "-launcher"
        launcher = {"metadata": {"name": name} | owned_by(owner), "spec": {"template": {"spec": pod}}}
        launcher = cluster.api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs", launcher).check()
        create_pod(cluster, name, job, launcher, nodeName="gpu-0")

    for job in (twin, bystander, hidden, launched):
        cluster.api.patch(path_of(job), {"spec": {"runPolicy": {"activeDeadlineSeconds": 1}}}).check()
    outlast_one_second(cluster, spaces, "after-the-twins")
    for job in (hidden, launched):
        [event] = wait_for(lambda job=job: our_events(cluster, job), "the Event")
        assert event["message"] == STOPPED + "1s"
    assert [read(cluster, job).get("status") for job in (twin, bystander)] == [None, None]


def test_a_rayjob_starts_afresh_when_resumed_but_not_when_retried_and_loses_its_cluster(cluster, spaces, keeper):
    manifest = valid_job("rayjob", "preempted")
    manifest["spec"] |= {"suspend": True, "ttlSecondsAfterFinished": 2_000_000_000, "backoffLimit": 1000}
    job = cluster.create(manifest, spaces["brief"]).check()
    report(cluster, job, jobDeploymentStatus="Suspended", startTime=ago(0))
    outlast_one_second(cluster, spaces, "while-suspended")
    cluster.api.patch(path_of(job), {"spec": {"suspend": False}}).check()
    outlast_one_second(cluster, spaces, "once-resumed")
    assert read(cluster, job)["status"]["jobDeploymentStatus"] == "Suspended"

    def retry_until_stopped():
        stored = read(cluster, job)
        if stored["status"]["jobDeploymentStatus"] == "Failed":
            return stored["status"]["message"]
        status = {
            "jobDeploymentStatus": "Running",
            "startTime": ago(0),
            "failed": stored["status"].get("failed", 0) + 1,
        }
        version = {"resourceVersion": stored["metadata"]["resourceVersion"]}
        cluster.api.patch(path_of(job) + "/status", {"metadata": version, "status": status})
        time.sleep(0.5)
        return None

    assert wait_for(retry_until_stopped, "the failed status") == STOPPED + "2s"
    wait_for(lambda: read(cluster, job)["spec"]["ttlSecondsAfterFinished"] == 0, "the cluster to be let go")


def test_an_mpijob_is_not_timed_in_its_queue_and_has_its_launcher_suspended(cluster, spaces, keeper):
    manifest = valid_job("mpijob-v2beta1", "queued")
    manifest["spec"]["runPolicy"] = {"schedulingPolicy": {"queue": "gpus"}}
    job = cluster.create(manifest, spaces["hour"]).check()
    assert "activeDeadlineSeconds" not in job["spec"]["runPolicy"]
    cluster.api.patch(path_of(job), {"metadata": {"annotations": {"jobgate.dev/deadline-seconds": "1"}}}).check()
    report(cluster, job, startTime=ago(0), conditions=[condition("Created")], replicaStatuses={})
    outlast_one_second(cluster, spaces, "after-the-mpijob")
    assert read(cluster, job)["status"]["conditions"][-1]["type"] == "Created"

    report(cluster, job, conditions=[condition("Running")])
    wait_for(lambda: read(cluster, job)["spec"]["runPolicy"].get("suspend"), "the suspension")
    status = read(cluster, job)["status"]
    assert "completionTime" not in status  # With one, mpi-operator would leave the launcher running.
    report(cluster, job, conditions=[*status["conditions"], condition("Suspended")])
    assert wait_for(lambda: stored_failure(cluster, job), "the failed status") == STOPPED + "1s"


def test_a_volcano_jobs_attempts_add_up_and_its_waits_do_not(cluster, spaces, keeper):
    job = cluster.create(valid_job("volcano-job", "retried"), spaces["hour"]).check()
    report(cluster, job, running=4, state={"phase": "Running", "lastTransitionTime": ago(0)})
    wait_for(lambda: clock_of(cluster, job).get("running"), "the clock to start")
    time.sleep(1)
    report(cluster, job, running=0, state={"phase": "Pending", "lastTransitionTime": ago(0)})
    wait_for(lambda: not clock_of(cluster, job)["running"], "the clock to pause")
    paused = clock_of(cluster, job)
    assert 1 <= paused["seconds"] < 300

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
