"""TrainJob conditions and marks on a real API server. The tests stand in for the two operators."""

import time

import pytest
import yaml

from rig import kinds
from rig.control_plane import TRAINER_CONTROLLER
from rig.controller import broken_job, failure_of, is_leader, path_of, policy_of, stored_failure, valid_job
from rig.gate import Gate
from rig.manifests import example
from rig.wait import wait_for

POLICY = policy_of(onInvalid="MarkFailed", status={"trainJobConditions": True})
SINCE = "2026-01-02T03:04:05Z"


def runtime_named(name):
    runtime = example("valid/clustertrainingruntime") | {"kind": "TrainingRuntime"}
    runtime["metadata"]["name"] = name
    return runtime


def trainjob(name, runtime="torch", make=valid_job):
    job = make("trainjob", name)
    job["spec"]["runtimeRef"] = {"kind": "TrainingRuntime", "name": runtime}
    return job


@pytest.fixture(scope="module")
def space(cluster, binary):
    name = cluster.create_namespace()
    cluster.create(runtime_named("torch"), name).check()
    with Gate("--kubeconfig", cluster.kubeconfig(), "--namespace", name, "--stuck-after=0", policy=POLICY) as gate:
        gate.register(cluster, name)
        wait_for(lambda: is_leader(gate), "a leader")
        yield name


def make_jobset(cluster, job):
    jobset = valid_job("jobset", job["metadata"]["name"])
    jobset["spec"]["replicatedJobs"][0]["name"] = "node"
    owner = {key: job[key] for key in ("apiVersion", "kind")} | {key: job["metadata"][key] for key in ("name", "uid")}
    jobset["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return cluster.create(jobset, job["metadata"]["namespace"]).check()


def counts(**nonzero):
    return [{"name": "node", **dict.fromkeys(("ready", "succeeded", "failed", "active", "suspended"), 0), **nonzero}]


def report(cluster, jobset, **nonzero):
    cluster.api.patch(f"{path_of(jobset)}/status", {"status": {"replicatedJobsStatus": counts(**nonzero)}}).check()


def operator_writes(cluster, job, status):
    """As Trainer does: a merge patch with no resourceVersion."""
    path = f"{path_of(job)}/status?fieldManager=trainer"
    return cluster.client(TRAINER_CONTROLLER).patch(path, {"status": status}).check()


def condition(type_, status="True"):
    return {"type": type_, "status": status, "reason": type_, "message": "", "lastTransitionTime": SINCE}


def status_of(cluster, job):
    return cluster.api.get(path_of(job)).check().get("status", {})


def started_reason(status):
    return next((entry["reason"] for entry in status.get("conditions", []) if entry["type"] == "Started"), None)


def wait_for_reason(cluster, job, reason):
    wait_for(lambda: started_reason(status_of(cluster, job)) == reason, f"Started to say {reason}")
    return status_of(cluster, job)


def state_column(cluster, job):
    accept = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
    table = cluster.api.request("GET", path_of(job), headers=accept).check()
    return table["rows"][0]["cells"][[column["name"] for column in table["columnDefinitions"]].index("State")]


def test_conditions_follow_a_job_from_creation_to_its_end(cluster, space):
    job = cluster.create(trainjob("follows"), space).check()
    first = wait_for_reason(cluster, job, "ComponentsNotCreated")
    assert state_column(cluster, job) == "Pending"

    jobset = make_jobset(cluster, job)
    report(cluster, jobset, active=1)
    second = wait_for_reason(cluster, job, "ComponentsInitializing")
    assert second["jobsStatus"] == counts(active=1)
    assert second["conditions"][0]["lastTransitionTime"] == first["conditions"][0]["lastTransitionTime"]

    report(cluster, jobset, active=1, ready=1)
    cluster.kubectl("wait", "-n", space, "--for=condition=Running", "--timeout=30s", "trainjob/follows")
    assert cluster.kubectl("get", "-n", space, "trainjob/follows", "--no-headers").stdout.split()[1] == "Running"

    conditions = [*status_of(cluster, job)["conditions"], condition("Complete")]
    ended = operator_writes(cluster, job, {"conditions": conditions, "jobsStatus": counts(succeeded=1)})["status"]
    assert {entry["type"] for entry in ended["conditions"] if entry["status"] == "True"} == {"Started", "Complete"}
    assert ended["jobsStatus"] == counts(succeeded=1)
    assert state_column(cluster, job) == "Complete"


def test_the_operators_own_write_carries_the_conditions(cluster, space):
    job = cluster.create(trainjob("inside"), space).check()
    written = operator_writes(cluster, job, {"conditions": None, "jobsStatus": counts(active=1, ready=1)})
    assert written["status"]["conditions"][-1]["type"] == "Running"


def test_a_resumed_job_does_not_go_on_reading_as_suspended(cluster, space):
    job = trainjob("resumes")
    job["spec"]["suspend"] = True
    job = cluster.create(job, space).check()
    assert (
        started_reason(operator_writes(cluster, job, {"conditions": [condition("Suspended")]})["status"]) == "Suspended"
    )
    assert state_column(cluster, job) == "Suspended"

    cluster.api.patch(path_of(job), {"spec": {"suspend": False}}).check()
    operator_writes(cluster, job, {"conditions": [condition("Suspended", "False")]})
    assert state_column(cluster, job) == "Pending"


def test_a_mark_outlasts_an_operator_that_removes_it_with_no_write(cluster, space):
    job = cluster.create(trainjob("marked", make=broken_job), space).check()
    wait_for(lambda: stored_failure(cluster, job), "the mark")

    def remove_mark():
        # In a new second each time: a mark dated by the clock would then be a change, and wake the operator again.
        second = int(time.time())
        wait_for(lambda: int(time.time()) > second, "the next second")
        return operator_writes(cluster, job, {"conditions": [condition("Suspended")]})

    assert failure_of(remove_mark())
    settled = remove_mark()  # The API server may reorder managedFields once.
    assert remove_mark() == settled
    assert state_column(cluster, job) == "Failed"


def test_a_job_is_judged_with_its_live_runtime(cluster, space):
    def reasons():
        job = trainjob("live", runtime="changes")
        job["spec"]["trainer"]["env"] = [{"name": "PET_NNODES", "value": "2"}]
        reply = cluster.create(job, space, dry_run=True)
        reply.check()
        return " ".join(reply.warnings)

    wait_for(lambda: "trainjob/runtime-exists" in reasons(), "the runtimes to be listed")
    runtime = cluster.create(runtime_named("changes"), space).check()
    wait_for(lambda: "trainjob/managed-env" in reasons(), "the runtime to be seen")
    cluster.api.patch(path_of(runtime), {"spec": {"mlPolicy": {"torch": None, "jax": {}}}}).check()
    wait_for(lambda: "trainjob/managed-env" not in reasons(), "the runtime's change to be seen")


def test_a_runtime_applied_together_with_its_job_fails_nothing(cluster, space):
    documents = []
    for number in range(6):
        runtime, job = runtime_named(f"pair-{number}"), trainjob(f"pair-{number}", runtime=f"pair-{number}")
        # Alone, this would be a job with no image and a GPU request with no limit.
        pod = runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
        pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 1
        job["spec"]["trainer"] = {"resourcesPerNode": {"requests": {"nvidia.com/gpu": 1}}}
        documents += [runtime, job] if number % 2 else [job, runtime]
    cluster.kubectl("apply", "-n", space, "-f", "-", stdin=yaml.safe_dump_all(documents))
    for number in range(6):
        job = cluster.api.get(kinds.TRAINJOB.path(space, f"pair-{number}")).check()
        assert not job["spec"].get("suspend")


def test_a_second_apply_passes_after_trainer_respelt_a_quantity(cluster, space):
    written, respelt = trainjob("respelt"), trainjob("respelt")
    respelt["spec"]["trainer"]["resourcesPerNode"]["limits"]["cpu"] = "8"
    stored = cluster.create(respelt, space).check()
    assert written["spec"] != respelt["spec"]
    assert cluster.api.patch(path_of(stored), {"spec": written["spec"]}).check()["spec"] == stored["spec"]
