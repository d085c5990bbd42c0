"""The cache, stuck jobs and the Lease, on a control plane of their own, since these tests restart and fill it."""

import json
import subprocess
from pathlib import Path

import pytest

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import (
    broken_job,
    cached,
    containers_of,
    is_leader,
    our_events,
    path_of,
    policy_of,
    stored_failure,
    valid_job,
)
from rig.crds import CRDS, install_crds, remove_crd, stand_in_crd
from rig.kinds import kind_of
from rig.manifests import example
from rig.metrics import metric
from rig.wait import wait_for

MARK_FAILED = policy_of(onInvalid="MarkFailed")
RBAC = "/apis/rbac.authorization.k8s.io/v1"
SERVED = (kinds.PYTORCHJOB, kinds.PADDLEJOB, kinds.JAXJOB, kinds.TRAINJOB, kinds.RUNTIME, kinds.CLUSTER_RUNTIME)
SERVED += (kinds.JOBSET, kinds.VOLCANO_JOB, kinds.VOLCANO_QUEUE, kinds.TFJOB_2017)


@pytest.fixture(scope="module")
def own_cluster(cluster):
    with ControlPlane() as control_plane:
        install_crds(control_plane, *SERVED)
        grant_least_rights(control_plane)
        yield control_plane


def grant_least_rights(cluster):
    """To the default service account. They leave out watching pods and all that the cluster/ rules read."""
    groups = sorted({kind.group for kind in kinds.ALL_KINDS})
    lookups = (kinds.RUNTIME, kinds.CLUSTER_RUNTIME, kinds.VOLCANO_QUEUE)
    jobs = [kind.plural for kind in kinds.ALL_KINDS if kind not in lookups]
    rights = [
        (["apiextensions.k8s.io"], ["customresourcedefinitions"], ["get", "list", "watch"]),
        (groups, [kind.plural for kind in lookups], ["list", "watch"]),
        (groups, jobs, ["get", "list", "watch", "patch"]),
        (groups, [f"{plural}/status" for plural in jobs], ["patch"]),
        ([""], ["events"], ["get", "list", "create"]),
        (["", "batch"], ["pods", "jobs"], ["list"]),
        (["coordination.k8s.io"], ["leases"], ["get", "create", "update"]),
    ]
    rules = [dict(zip(("apiGroups", "resources", "verbs"), right, strict=True)) for right in rights]
    metadata = {"name": "jobgate"}
    cluster.api.post(f"{RBAC}/clusterroles", {"metadata": metadata, "rules": rules}).check()
    subject = {"kind": "ServiceAccount", "namespace": "default", "name": "default"}
    binding = {"metadata": metadata, "roleRef": {"kind": "ClusterRole", **metadata}, "subjects": [subject]}
    cluster.api.post(f"{RBAC}/clusterrolebindings", binding).check()


@pytest.fixture
def space(own_cluster):
    name = own_cluster.create_namespace()
    yield name
    for kind in SERVED:
        own_cluster.api.delete(kind.path(name))


@pytest.fixture
def start(own_cluster, space, start_gate):
    """Starts a replica whose Lease is in `space`."""
    kubeconfig = own_cluster.kubeconfig("system:serviceaccount:default:default")
    return lambda *args, policy=None: start_gate("--kubeconfig", kubeconfig, "--namespace", space, *args, policy=policy)


def lease_path(space):
    return f"/apis/coordination.k8s.io/v1/namespaces/{space}/leases/jobgate"


def wait_for_event(cluster, job):
    return wait_for(lambda: our_events(cluster, job), f"an Event on {job['metadata']['name']}")[0]


def test_scale_obeys_limits(own_cluster, space, start):
    gate = start(policy=policy_of(limits={"resources": {"nvidia.com/gpu": 8}}))
    gate.register(own_cluster, space)
    for of, most in (("pytorchjob", 7), ("paddlejob", 8), ("jaxjob", 8)):
        job = own_cluster.create(valid_job(of, "a"), space).check()
        wait_for(lambda job=job: cached(gate, kind_of(job)) == 1, "the job to be cached")
        own_cluster.api.patch(path_of(job) + "/scale", {"spec": {"replicas": most}}).check()
        refused = own_cluster.kubectl("scale", "-n", space, f"{of}/a", f"--replicas={most + 1}", check=False)
        assert refused.returncode == 1
        assert "9 GPUs" in refused.stderr
        assert own_cluster.api.get(path_of(job) + "/scale").check()["spec"]["replicas"] == most


def test_judges_with_the_live_runtime_and_queue(own_cluster, space, start):
    gate = start()
    gate.register(own_cluster, space)
    # With the runtime's job `node`, a name may have 48 characters.
    too_long = valid_job("trainjob", "a" * 49)
    runtime = example("valid/clustertrainingruntime")
    assert "torch" in " ".join(own_cluster.create(valid_job("trainjob", "a"), space, dry_run=True).warnings)
    both = {"apiVersion": "v1", "kind": "List", "items": [runtime, valid_job("trainjob", "a")]}
    own_cluster.kubectl("apply", "-n", space, "-f", "-", stdin=both)
    wait_for(lambda: cached(gate, kinds.CLUSTER_RUNTIME) == 1, "the runtime to be cached")
    assert own_cluster.create(too_long, space, dry_run=True).status == 422

    job = valid_job("volcano-job", "a")
    job["spec"]["queue"] = "night"

    def said_of_the_queue():
        reply = own_cluster.create(job, space, dry_run=True)
        return " ".join(text for text in (reply.warnings if reply.ok else [reply.text]) if "spec.queue" in text)

    assert "night" in said_of_the_queue()
    queue = {"apiVersion": kinds.VOLCANO_QUEUE.api_version, "kind": "Queue", "metadata": {"name": "night"}, "spec": {}}
    own_cluster.create(queue).check()
    status = kinds.VOLCANO_QUEUE.path(name="night") + "/status"
    own_cluster.api.patch(status, {"status": {"state": "Open"}}).check()
    wait_for(lambda: not said_of_the_queue(), "an open queue to draw no finding")
    own_cluster.api.patch(status, {"status": {"state": "Closed"}}).check()
    wait_for(lambda: "closed" in said_of_the_queue().lower(), "a closed queue to be reported")


def test_a_stuck_job_gets_one_event_with_its_cause(own_cluster, space, start):
    invalid = own_cluster.create(broken_job("pytorchjob", "invalid"), space).check()
    refused = own_cluster.create(valid_job("pytorchjob", "refused"), space).check()
    about = {"kind": "PyTorchJob", "namespace": space, "name": "refused", "uid": refused["metadata"]["uid"]}
    warning = {"type": "Warning", "reason": "FailedCreatePod", "message": "exceeded quota", "involvedObject": about}
    own_cluster.api.post(f"/api/v1/namespaces/{space}/events", {"metadata": {"name": "quota"}, **warning}).check()
    started = own_cluster.create(broken_job("pytorchjob", "started"), space).check()
    own_cluster.api.patch(path_of(started) + "/status", {"status": {"startTime": "2026-01-01T00:00:00Z"}}).check()

    gate = start("--stuck-after=1s", "--shutdown-delay=0")
    assert "resources.requests.cpu" in wait_for_event(own_cluster, invalid)["message"]
    assert "FailedCreatePod: exceeded quota" in wait_for_event(own_cluster, refused)["message"]
    assert metric(gate.http, "jobgate_stuck_jobs", kind="PyTorchJob") == 2

    assert gate.process.terminate(timeout=5) == 0
    assert "cannot list or watch" not in gate.log()
    assert not own_cluster.api.get(lease_path(space)).check()["spec"]["holderIdentity"]
    gate.start()
    wait_for(lambda: gate.log().count("a job is stuck") == 4, "the next leader to look at both")
    assert [len(our_events(own_cluster, job)) for job in (invalid, refused, started)] == [1, 1, 0]
    assert own_cluster.api.get(path_of(invalid)).check() == invalid

    own_cluster.api.patch(path_of(refused) + "/status", {"status": {"startTime": "2026-01-01T00:00:00Z"}}).check()
    wait_for(lambda: metric(gate.http, "jobgate_stuck_jobs", kind="PyTorchJob") == 1, "the count to fall")


def test_a_stuck_job_is_marked_only_when_that_is_safe(own_cluster, space, start):
    def create(name, **run_policy):
        job = broken_job("pytorchjob", name)
        job["spec"]["runPolicy"] = run_policy
        return own_cluster.create(job, space).check()

    doomed = [
        own_cluster.create(broken_job(of, "doomed"), space).check() for of in ("pytorchjob", "jobset", "trainjob")
    ]
    doomed += [own_cluster.create(broken_job(of, "doomed"), space).check() for of in ("volcano-job", "tfjob-2017")]
    spared = [create("has-pod"), create("has-job"), create("suspended", suspend=True)]
    spared += [create("elsewhere", managedBy="kueue.x-k8s.io/multikueue")]
    spared += [own_cluster.create(valid_job("pytorchjob", "valid"), space).check()]
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}
    labelled = {"name": "a", "labels": {"training.kubeflow.org/job-name": "has-pod"}}
    own_cluster.api.post(f"/api/v1/namespaces/{space}/pods", {"metadata": labelled, "spec": pod}).check()
    owner = {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "name": "has-job",
        "uid": spared[1]["metadata"]["uid"],
    }
    child = {"metadata": {"name": "a", "ownerReferences": [owner]}, "spec": {"template": {"spec": pod}}}
    own_cluster.api.post(f"/apis/batch/v1/namespaces/{space}/jobs", child).check()

    gate = start("--stuck-after=1s", policy=MARK_FAILED)
    gate.register(own_cluster, space)
    for job in doomed:
        assert "cpu" in wait_for(lambda job=job: stored_failure(own_cluster, job), f"the {job['kind']} to be marked")
        assert wait_for_event(own_cluster, job)["reason"] == "InvalidJob"
    for job in spared:
        assert wait_for_event(own_cluster, job)["reason"] == "Stuck"
        assert own_cluster.api.get(path_of(job)).check() == job


def test_a_stuck_job_whose_hold_is_refused_gets_the_status_alone(own_cluster, space, start):
    job = own_cluster.create(broken_job("volcano-job", "frozen"), space).check()
    # In place of Volcano's webhook, which lets no update add a volume.
    admission, metadata = "/apis/admissionregistration.k8s.io/v1", {"name": "frozen"}
    rule = {"apiGroups": ["batch.volcano.sh"], "apiVersions": ["*"], "resources": ["jobs"], "operations": ["UPDATE"]}
    match = {"resourceRules": [rule | {"resourceNames": ["frozen"]}]}
    policy = {"matchConstraints": match, "validations": [{"expression": "false"}]}
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    for plural, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
        own_cluster.api.post(f"{admission}/{plural}", {"metadata": metadata, "spec": spec}).check()
    relabel = {"metadata": {"labels": {"a": "b"}}}
    wait_for(lambda: not own_cluster.api.patch(path_of(job) + "?dryRun=All", relabel).ok, "updates to be refused")

    start("--stuck-after=1s", policy=MARK_FAILED)
    assert wait_for_event(own_cluster, job)["reason"] == "InvalidJob"
    assert "cpu" in stored_failure(own_cluster, job)
    assert own_cluster.api.get(path_of(job)).check()["spec"] == job["spec"]


def test_observe_writes_to_no_job(own_cluster, space, start):
    founding = example("invalid/tfjob-2017-no-log-dir") | {"status": {"phase": "Failed"}}
    jobs = [own_cluster.create(job, space).check() for job in (founding, broken_job("pytorchjob", "a"))]
    start("--observe", "--stuck-after=1s", policy=MARK_FAILED)
    wait_for_event(own_cluster, jobs[1])
    assert [own_cluster.api.get(path_of(job)).check() for job in jobs] == jobs


def test_another_replica_finishes_the_marks_of_a_killed_leader(own_cluster, space, start):
    leader = start(policy=MARK_FAILED)
    wait_for(lambda: is_leader(leader), "a leader")
    follower = start(policy=MARK_FAILED)
    follower.register(own_cluster, space)
    first = own_cluster.create(broken_job("pytorchjob", "first"), space).check()
    wait_for_event(own_cluster, first)
    assert (is_leader(follower), metric(follower.http, "jobgate_controller_writes_total")) == (False, 0)

    leader.stop()
    second = own_cluster.create(broken_job("pytorchjob", "second"), space).check()
    assert second["spec"]["runPolicy"]["suspend"]
    assert not stored_failure(own_cluster, second)
    wait_for(lambda: stored_failure(own_cluster, second), "the follower to take over", timeout=40)
    wait_for_event(own_cluster, second)
    assert own_cluster.api.get(lease_path(space)).check()["spec"]["leaseTransitions"] == 1
    assert metric(follower.http, "jobgate_controller_writes_total") == 1
    assert len(our_events(own_cluster, first)) == 1


def test_a_mark_outlasts_a_jobgate_killed_between_its_two_steps(own_cluster, space, start):
    # While another holds the Lease, this one can take only the first step.
    lease = {"metadata": {"name": "jobgate"}, "spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}
    own_cluster.api.post(lease_path(space).removesuffix("/jobgate"), lease).check()
    gate = start(policy=MARK_FAILED)
    gate.register(own_cluster, space)
    jobs = [own_cluster.create(broken_job(of, "a"), space).check() for of in ("pytorchjob", "jobset", "volcano-job")]
    gate.stop()
    assert not any(stored_failure(own_cluster, job) for job in jobs)

    own_cluster.api.delete(lease_path(space)).check()
    gate.start()
    for job in jobs:
        wait_for(lambda job=job: stored_failure(own_cluster, job), "the second step")
        wait_for_event(own_cluster, job)


def test_a_crd_may_come_and_go(own_cluster, space, start):
    gate = start(policy=MARK_FAILED)
    gate.register(own_cluster, space)
    assert kinds.XGBOOSTJOB.resource not in gate.log()
    install_crds(own_cluster, kinds.XGBOOSTJOB)
    job = own_cluster.create(broken_job("xgboostjob", "a"), space).check()
    wait_for(lambda: stored_failure(own_cluster, job), "a job of the new kind to be marked")
    remove_crd(own_cluster, kinds.XGBOOSTJOB)
    wait_for(lambda: "stopped watching a kind" in gate.log(), "the watch to end")


def test_takes_each_kind_of_credential(own_cluster, space, jobgate, tmp_path):
    own_cluster.create(valid_job("pytorchjob", "seen"), space).check()
    ca = own_cluster.certificates.ca
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
            *(
                "-subj",
                "/CN=alice",
                "-addext",
                "basicConstraints=CA:FALSE",
                "-CA",
                ca,
                "-CAkey",
                ca.with_suffix(".key"),
            ),
            *("-keyout", tmp_path / "alice.key", "-out", tmp_path / "alice.crt"),
        ],
        check=True,
        capture_output=True,
    )
    config = json.loads(own_cluster.kubeconfig("alice").read_text())
    user, server = config["users"][0]["user"], config["clusters"][0]["cluster"]
    (tmp_path / "token").write_text(user["token"] + "\n")
    pair = {"clientCertificateData": "alice.crt", "clientKeyData": "alice.key"}
    pair = {field: (tmp_path / name).read_text() for field, name in pair.items()}

    def plugin(status):
        answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}
        return {"exec": {"apiVersion": answer["apiVersion"], "command": "echo", "args": [json.dumps(answer)]}}

    def run(user, **cluster_fields):
        config["users"][0]["user"], config["clusters"][0]["cluster"] = user, server | cluster_fields
        (tmp_path / "config").write_text(json.dumps(config))
        return jobgate("status", "--kubeconfig", tmp_path / "config", "-n", space)

    certificate = {"client-certificate": "alice.crt", "client-key": "alice.key"}
    for accepted in ({"tokenFile": "token"}, certificate, plugin(user), plugin(pair)):
        assert "seen" in run(accepted).stdout, list(accepted)
    assert "seen" in run(user, **{"tls-server-name": "localhost"}).stdout
    assert "401" in run({"token": "wrong"}).stderr
    assert "certificate is not trusted" in run(user, **{"tls-server-name": "other.example.com"}).stderr
    assert "certificate is not trusted" in run(user, **{"certificate-authority": "alice.crt"}).stderr


def test_outlasts_an_api_server_restart(own_cluster, space, start):
    gate = start(policy=MARK_FAILED)
    gate.register(own_cluster, space)
    own_cluster.stop_api_server()
    wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 0, "the loss to be noticed")
    assert gate.http.get("/readyz").ok
    assert gate.validate(valid_job("trainjob", "a"))["allowed"]

    own_cluster.start_api_server()
    job = own_cluster.create(broken_job("pytorchjob", "a"), space).check()
    wait_for(lambda: stored_failure(own_cluster, job), "a mark after the restart")
    wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "every watch to be back")


def test_holds_5000_jobs_and_100_of_a_megabyte_in_under_100_mb(own_cluster, space, start):
    # With no schema to check, the API server stores them several times faster.
    own_cluster.api.post(CRDS, stand_in_crd(kinds.TFJOB)).check()
    install_crds(own_cluster, kinds.TFJOB)
    small, large = valid_job("tfjob", ""), valid_job("tfjob", "")
    for container in containers_of(small):
        container["env"] = [{"name": f"SETTING_{i}", "value": "x" * 40} for i in range(10)]
    next(containers_of(large))["args"] = ["x" * 1000] * 1000

    for number in range(100):
        large["metadata"]["name"] = f"large-{number}"
        own_cluster.create(large, space).check()

    def stored(number):
        identity = {"name": f"small-{number}", "namespace": space, "uid": f"uid-{number}"}
        metadata = small["metadata"] | identity | {"creationTimestamp": "2026-01-01T00:00:00Z"}
        return f"kubeflow.org/tfjobs/{space}/small-{number}", json.dumps(small | {"metadata": metadata})

    own_cluster.store_directly(map(stored, range(5000)))
    gate = start("--stuck-after=0", policy=MARK_FAILED)
    wait_for(lambda: cached(gate, kinds.TFJOB) == 5100, "every job to be cached", timeout=120)
    gate.register(own_cluster, space)
    job = own_cluster.create(broken_job("pytorchjob", "a"), space).check()
    wait_for(lambda: stored_failure(own_cluster, job), "a mark among them")

    status = Path(f"/proc/{gate.process.popen.pid}/status").read_text()
    peak_kb = int(status.partition("VmHWM:")[2].split()[0])
    print(f"peak resident memory: {peak_kb / 1024:.0f} MiB")
    assert peak_kb * 1024 < 100e6
