"""`jobgate why`, and the same causes in `status` and from the controller. The tests play operator and kubelet."""

import json

import pytest

from rig import kinds
from rig.controller import (
    KUEUE_LABEL,
    as_applied,
    containers_of,
    is_leader,
    our_events,
    path_of,
    policy_of,
    stored_failure,
    valid_job,
)
from rig.metrics import metric
from rig.pods import RUNNING, exited, make_pods, missing_secret, owned_by, report_job, report_pods, waiting
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"


def start_job(cluster, namespace, name, pod_status, condition="Created", **run_policy):
    """A PyTorchJob whose Master runs, and whose three Workers have `pod_status`."""
    job = valid_job("pytorchjob", name)
    job["spec"]["runPolicy"] = run_policy
    for container in containers_of(job["spec"]["pytorchReplicaSpecs"]["Worker"]):
        container |= {"envFrom": [{"secretRef": {"name": "hub"}}], "env": [{"name": "TOKEN", "value": "hunter2"}]}
    job = cluster.create(as_applied(job), namespace).check()
    pods = make_pods(cluster, job)
    report_pods(cluster, pods[:1], RUNNING)
    report_pods(cluster, pods[1:], pod_status)
    report_job(cluster, job, condition)
    return job, pods[1:]


@pytest.fixture
def why(cluster, namespace, jobgate):
    def run(*args, user=None):
        kubeconfig = cluster.kubeconfig(user) if user else cluster.kubeconfig()
        return jobgate("why", *args, "-n", namespace, "--kubeconfig", kubeconfig)

    return run


def test_why_and_status_name_the_same_cause(cluster, namespace, jobgate, why):
    start_job(cluster, namespace, "asr", missing_secret("hub"))
    result = why("asr", "-o", "json")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert (report["job"]["kind"], report["job"]["state"], report["job"]["reason"]) == (
        "PyTorchJob",
        "Pending",
        "Stuck",
    )
    (cause,) = report["causes"]
    assert cause["message"] == '3 of 4 pods cannot start: the Secret "hub" does not exist'
    assert (cause["rule"], cause["outlook"]) == ("stuck/missing-secret", "needs-action")
    assert cause["objects"] == [f"Pod/asr-worker-{index}" for index in range(3)]

    text = why("pytorchjob/asr").stdout
    assert "Worker: 3 pods" in text
    assert "3 CreateContainerConfigError" in text
    assert "containers[0].envFrom[0].secretRef.name" in text
    assert jobgate("explain", cause["rule"]).returncode == 0

    status = jobgate("status", "-n", namespace, "--kubeconfig", cluster.kubeconfig(), "-o", "json")
    (row,) = json.loads(status.stdout)["jobs"]
    assert row["cause"] == cause
    assert row["message"].startswith(cause["message"])


def test_a_job_that_is_well_or_waits_exits_0(cluster, namespace, why):
    start_job(cluster, namespace, "well", RUNNING, "Running")
    start_job(cluster, namespace, "starting", waiting("ContainerCreating"))
    well, starting = why("well", "-o", "json"), why("starting", "-o", "json")
    assert (well.returncode, json.loads(well.stdout)["causes"]) == (0, [])
    assert (starting.returncode, json.loads(starting.stdout)["causes"][0]["outlook"]) == (0, "waiting")


def test_it_follows_a_trainjob_to_a_refused_pod(cluster, namespace, why):
    train = cluster.create(valid_job("trainjob", "tune"), namespace).check()
    job_set = valid_job("jobset", "tune")
    job_set["metadata"]["ownerReferences"] = owned_by(train)
    job_set = cluster.create(job_set, namespace).check()
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}
    metadata = {"name": "tune-node-0", "ownerReferences": owned_by(job_set)}
    child = {"metadata": metadata, "spec": {"template": {"spec": pod}}}
    child = cluster.api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs", child).check()
    about = {"kind": "Job", "namespace": namespace, "name": "tune-node-0", "uid": child["metadata"]["uid"]}
    event = {"type": "Warning", "reason": "FailedCreate", "message": 'forbidden: serviceaccount "tuner" not found'}
    events = f"/api/v1/namespaces/{namespace}/events"
    cluster.api.post(events, {"metadata": {"name": "a"}, "involvedObject": about, **event}).check()

    report = json.loads(why("tune", "-o", "json").stdout)
    assert report["job"]["kind"] == "TrainJob"
    assert any('create the ServiceAccount "tuner"' in cause["fix"] for cause in report["causes"])


def test_it_says_what_was_meant_and_exits_2(cluster, namespace, jobgate, why):
    for of in ("pytorchjob", "jaxjob"):
        cluster.create(valid_job(of, "resnet"), namespace).check()
    for reference, said in (
        ("resnte", 'did you mean "resnet"?'),
        ("resnet-worker-0", 'did you mean "resnet"?'),
        ("resnet", "jaxjob.kubeflow.org/resnet, pytorchjob.kubeflow.org/resnet"),
        ("pytorchjb/resnet", 'did you mean "pytorchjob"?'),
        ("a/b/c", "names no job"),
    ):
        result = why(reference)
        assert (result.returncode, result.stdout) == (2, "")
        assert said in result.stderr
    broken = jobgate("why", "resnet", "--snapshot", "-", stdin="a: [")
    assert (broken.returncode, "-:" in broken.stderr) == (2, True)


def test_it_works_with_rights_in_one_namespace(cluster, namespace, jobgate, why):
    start_job(cluster, namespace, "asr", missing_secret("hub"))
    user = f"system:serviceaccount:{namespace}:default"

    def allow(name, group, resources):
        rule = {"apiGroups": [group], "resources": resources, "verbs": ["get", "list"]}
        subject = {"kind": "ServiceAccount", "namespace": namespace, "name": "default"}
        binding = {"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": [subject]}
        cluster.api.post(f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": name}, "rules": [rule]}).check()
        cluster.api.post(f"{RBAC}/namespaces/{namespace}/rolebindings", binding).check()

    assert "forbidden" in why("asr", user=user).stderr
    allow("jobs", "kubeflow.org", ["pytorchjobs"])
    wait_for(lambda: "forbidden to list pods" in why("asr", user=user).stderr, "the right to read the job")
    assert why("asr", user=user).returncode == 2
    allow("pods", "", ["pods", "events"])
    wait_for(lambda: 'the Secret "hub" does not exist' in why("asr", user=user).stdout, "the right to read pods")

    status = jobgate("status", "-n", namespace, "--kubeconfig", cluster.kubeconfig(user))
    assert 'the Secret "hub" does not exist' in status.stdout
    (line,) = status.stderr.splitlines()
    assert kinds.JOBSET.resource in line
    assert kinds.TRAINJOB.resource in line


def test_it_names_the_pod_that_failed_first_even_if_its_log_is_lost(cluster, namespace, why):
    _, workers = start_job(cluster, namespace, "asr", waiting("ContainerCreating"), "Failed")
    report_pods(cluster, workers[:2], exited(1, "Error", "2026-01-01T00:00:30Z"))
    report_pods(cluster, workers[2:], exited(137, "OOMKilled", "2026-01-01T00:00:10Z"))
    result = why("asr", "--logs")
    assert result.returncode == 1
    assert "asr-worker-2 failed first" in result.stdout
    assert "at its limit of 32Gi; 2 other pods followed" in result.stdout
    assert "cannot read the log of asr-worker-2" in result.stderr


def start_controller(cluster, namespace, start_gate, **spec):
    policy = policy_of(match={"namespaces": [namespace]}, **spec)
    gate = start_gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, "--stuck-after=1s", policy=policy)
    wait_for(lambda: is_leader(gate), "a leader")
    return gate


def messages(cluster, job):
    return [event["message"] for event in our_events(cluster, job) if event["reason"] == "Stuck"]


@pytest.mark.usefixtures("no_earlier_jobs")
def test_the_controller_tells_of_each_new_cause_and_stops_only_a_hopeless_job(cluster, namespace, start_gate):
    changing, workers = start_job(cluster, namespace, "changing", waiting("ErrImagePull", "dial tcp: i/o timeout"))
    well, _ = start_job(cluster, namespace, "well", RUNNING, "Running")
    elsewhere = valid_job("pytorchjob", "elsewhere")
    elsewhere["metadata"]["labels"][KUEUE_LABEL] = "gpus"
    elsewhere["spec"]["runPolicy"] = {"managedBy": "kueue.x-k8s.io/multikueue", "suspend": True}
    elsewhere = cluster.create(elsewhere, namespace).check()
    outage, _ = start_job(cluster, namespace, "outage", waiting("ErrImagePull", "503 Service Unavailable"))
    silent = cluster.create(valid_job("pytorchjob", "silent"), namespace).check()
    spared = [cluster.api.get(path_of(job)).check() for job in (well, elsewhere, outage, silent)]

    gate = start_controller(cluster, namespace, start_gate, onStuck={"after": "2s", "action": "MarkFailed"})
    (first,) = wait_for(lambda: messages(cluster, changing), "an Event", timeout=60)
    assert "stuck/registry" in first
    wait_for(lambda: metric(gate.http, "jobgate_stuck_causes", rule="stuck/registry") >= 2, "the count")

    report_pods(cluster, workers, missing_secret("hub"))
    failure = wait_for(lambda: stored_failure(cluster, changing), "the job to be stopped", timeout=60)
    assert failure.startswith(
        'jobgate stopped this job: it was stuck for 2s: 3 of 4 pods cannot start: the Secret "hub"'
    )
    assert sorted("stuck/missing-secret" in message for message in messages(cluster, changing)) == [False, True]
    wait_for(lambda: cluster.api.get(path_of(changing)).json["spec"]["runPolicy"].get("cleanPodPolicy"), "its pods")

    assert [cluster.api.get(path_of(job)).check() for job in spared] == spared
    assert [len(our_events(cluster, job)) for job in spared] == [0, 0, 1, 1]


@pytest.mark.usefixtures("no_earlier_jobs")
def test_a_stuck_batch_job_is_stopped_and_an_idle_cronjob_is_not_stuck(cluster, namespace, start_gate):
    nightly = cluster.create(valid_job("cronjob", "nightly"), namespace).check()
    job = valid_job("batch-job", "embed")
    job["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "hub"}}]
    job = cluster.create(job, namespace).check()
    cluster.api.patch(path_of(job) + "/status", {"status": {"startTime": "2026-01-01T00:00:00Z", "active": 1}}).check()
    metadata = {"name": "embed-0", "ownerReferences": owned_by(job)}
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.api.post(pods, {"metadata": metadata, "spec": job["spec"]["template"]["spec"]}).check()
    report_pods(cluster, [f"{pods}/embed-0"], missing_secret("hub"))

    start_controller(cluster, namespace, start_gate, onStuck={"after": "1s", "action": "MarkFailed"})
    (failing,) = wait_for(lambda: cluster.api.get(path_of(job)).json["status"].get("conditions"), "a stop", timeout=60)
    assert (failing["type"], failing["reason"]) == ("FailureTarget", "Stuck")
    assert our_events(cluster, nightly) == []
