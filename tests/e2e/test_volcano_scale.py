"""kubectl scale and the HorizontalPodAutoscaler on Volcano jobs. Volcano itself is not running."""

import json

import pytest

from rig.crds import CRDS
from rig.gate import Gate
from rig.kinds import TFJOB_2017, VOLCANO_JOB, VOLCANO_QUEUE
from rig.manifests import example
from rig.paths import ROOT
from rig.rest import JSON_PATCH
from rig.wait import wait_for

PATCH_FILE = ROOT / "manifests/volcano-scale/crd-patch.json"
CRD = f"{CRDS}/{VOLCANO_JOB.resource}"
POLICY = """
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: research}
spec:
  limits: {resources: {nvidia.com/gpu: 16}}
  exceptions:
    - {users: [bob], rules: [policy/resources], reason: a test, until: "2999-01-01T00:00:00Z"}
---
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: pipelines}
spec:
  match: {namespaces: [volcano-pipelines]}
  onInvalid: MarkFailed
  defaults: {queue: batch}
"""


class Job:
    """The example job, with one master and three workers of one GPU each."""

    def __init__(self, cluster, namespace, name="detector", edit=lambda manifest: None):
        self.cluster, self.namespace, self.name = cluster, namespace, name
        self.path = VOLCANO_JOB.path(namespace, name)
        self.manifest = example("valid/volcano-job")
        self.manifest["metadata"]["name"] = name
        edit(self.manifest)
        cluster.create(self.manifest, namespace).check()

    def get(self):
        return self.cluster.api.get(self.path).check()

    def counts(self):
        """The last task's replicas and minimum, and the job's minimum."""
        spec = self.get()["spec"]
        return spec["tasks"][-1]["replicas"], spec["tasks"][-1].get("minAvailable"), spec.get("minAvailable")

    def scale_shows(self, replicas):
        def shown():
            reply = self.cluster.api.get(self.path + "/scale")
            return reply.ok and reply.json["spec"].get("replicas", 0) == replicas and reply.json

        return wait_for(shown, f"/scale to show {replicas}")

    def scale(self, replicas, user="alice", dry_run=False):
        url = self.path + ("/scale?dryRun=All" if dry_run else "/scale")
        return self.cluster.client(user).patch(url, {"spec": {"replicas": replicas}})

    def refusal(self, replicas):
        """Waits for the webhook's cache to know the job, then really tries."""
        wait_for(lambda: not self.scale(replicas, dry_run=True).ok, "the scale to be refused")
        before = self.counts()
        reply = self.scale(replicas)
        assert reply.status == 422
        assert self.counts() == before
        return reply.json["message"]

    def wait_for_replicas(self, replicas):
        wait_for(lambda: self.counts()[0] == replicas, f"the task to have {replicas} replicas")

    def set_status(self, status):
        self.cluster.api.patch(self.path + "/status", {"status": status}).check()

    def events(self):
        path = f"/api/v1/namespaces/{self.namespace}/events?fieldSelector=reason=ScaleRefused"
        return [event["message"] for event in self.cluster.api.get(path).check()["items"]]


def count_patches(cluster):
    """Asks the API server, since a write whose fields it prunes leaves no other trace."""
    labels = ("apiserver_request_total{", 'group="batch.volcano.sh"', 'subresource=""', 'verb="PATCH"')
    lines = cluster.api.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if all(label in line for label in labels))


def wait_for_controller(cluster, namespace):
    """Gives it some other work, and waits for that: by then it has had its look at earlier jobs."""
    manifest = {**example("valid/tfjob-2017"), "status": {"phase": "Failed"}}
    path = TFJOB_2017.path(namespace, manifest["metadata"]["name"])
    cluster.create(manifest, namespace).check()
    wait_for(lambda: cluster.api.get(path).check()["status"].get("state") == "Failed", "the controller")


@pytest.fixture(scope="module")
def controller(cluster, binary):
    own_lease = ("--namespace", cluster.create_namespace())
    with Gate("--kubeconfig", cluster.kubeconfig(), *own_lease, policy=POLICY) as gate:
        gate.register(cluster)
        yield gate
        print(gate.log()[-5000:])


@pytest.fixture(scope="module")
def before_patch(cluster, controller):
    """A job, the patches that it got once the controller had seen it, and the answer to scaling it."""
    patches = count_patches(cluster)
    job = Job(cluster, cluster.create_namespace(), "older")
    job.set_status({"taskStatusCount": {"worker": {"phase": {"Running": 3}}}})
    wait_for_controller(cluster, job.namespace)
    return job, count_patches(cluster) - patches, job.scale(5)


@pytest.fixture(scope="module", autouse=True)
def patched(cluster, before_patch):
    cluster.kubectl("patch", "crd", VOLCANO_JOB.resource, "--type=json", "--patch-file", PATCH_FILE)
    # Not by polling /scale: for a moment after the patch, the API server hangs up on that.
    wait_for(lambda: "scale" in before_patch[0].get()["spec"], "the patch to take effect")
    cluster.forget_discovery()
    yield
    undo = [{"op": "remove", "path": op["path"]} for op in json.loads(PATCH_FILE.read_text()) if op["op"] == "add"]
    cluster.api.patch(CRD, undo, JSON_PATCH).check()
    cluster.forget_discovery()


@pytest.fixture
def job(cluster, namespace):
    created = Job(cluster, namespace)
    created.scale_shows(3)
    return created


def test_nothing_acts_without_the_patch(before_patch):
    _, patches, reply = before_patch
    assert reply.status == 404
    assert patches == 0


def test_a_job_older_than_the_patch_scales_and_has_true_counts_and_a_selector(before_patch):
    """Runs within seconds of the patch, while the controller's watch still prunes by the old schema."""
    job = before_patch[0]
    wait_for(lambda: job.scale_shows(3)["status"]["replicas"] == 3, "the pods to be counted")
    assert job.scale_shows(3)["status"]["selector"] == "volcano.sh/job-name=older,volcano.sh/task-spec=worker"
    job.scale(5).check()
    job.wait_for_replicas(5)


def test_the_patch_can_be_applied_twice(cluster):
    before = cluster.api.get(CRD).check()["spec"]
    assert cluster.api.patch(CRD, PATCH_FILE.read_bytes(), JSON_PATCH).check()["spec"] == before


def test_kubectl_scales_up_and_down(cluster, job):
    for replicas, expected in [(6, (6, 3, 4)), (2, (2, 2, 3)), (0, (0, 0, 1)), (1, (1, 1, 2))]:
        cluster.kubectl("scale", f"--replicas={replicas}", "vcjob/detector", "-n", job.namespace)
        job.wait_for_replicas(replicas)
        assert job.counts() == expected
    assert job.get()["spec"]["tasks"][0]["replicas"] == 1


def test_the_annotation_picks_the_task(cluster, job):
    cluster.api.patch(job.path, {"metadata": {"annotations": {"jobgate.dev/scale-task": "master"}}}).check()
    assert job.scale_shows(1)["status"]["selector"].endswith("task-spec=master")
    job.scale(2).check()
    wait_for(lambda: [task["replicas"] for task in job.get()["spec"]["tasks"]] == [2, 3], "the master to grow")


def test_edits_and_scales_take_turns_and_the_last_wins(cluster, job):
    for edited, scaled in [(5, 3), (7, 4), (4, 8)]:
        edit = [{"op": "replace", "path": "/spec/tasks/1/replicas", "value": edited}]
        stored = cluster.api.patch(job.path, edit, JSON_PATCH).check()
        assert stored["spec"]["scale"]["replicas"] == edited
        job.scale(scaled).check()
        job.wait_for_replicas(scaled)
    # One write each to create and to mirror, then at most an edit, a request and its answer for each turn.
    assert job.get()["metadata"]["generation"] <= 2 + 3 * 3


def test_an_edit_that_the_webhook_missed_is_not_undone(cluster, controller, job):
    controller.unregister()
    try:
        cluster.api.patch(
            job.path, [{"op": "replace", "path": "/spec/tasks/1/replicas", "value": 7}], JSON_PATCH
        ).check()
        job.scale_shows(7)
    finally:
        controller.register(cluster)
    assert job.counts() == (7, 3, 4)


def test_typed_writes_lose_nothing(cluster, job):
    job.scale(5).check()

    def write_without_our_field():
        typed = job.get()
        del typed["spec"]["scale"]
        return cluster.api.put(job.path, typed).ok

    wait_for(write_without_our_field, "a write that loses no race")
    job.wait_for_replicas(5)
    for running in (4, 5):
        job.set_status({"scale": None, "taskStatusCount": {"worker": {"phase": {"Running": running}}}})
        wait_for(lambda running=running: job.scale_shows(5)["status"]["replicas"] == running, "the pods to be counted")


def test_a_second_apply_changes_nothing(cluster, namespace):
    manifest = example("valid/volcano-job")
    manifest["spec"]["tasks"][1]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"] = 0.5
    for name, flags in [("client", ("--openapi-patch=false",)), ("server", ("--server-side",))]:
        manifest["metadata"]["name"] = name
        path = VOLCANO_JOB.path(namespace, name)
        cluster.kubectl("apply", "--validate=false", "-n", namespace, *flags, "-f", "-", stdin=manifest)
        wait_for(lambda path=path: cluster.api.get(path + "/scale").ok, "the job to be mirrored")
        first = cluster.api.get(path).check()
        cluster.kubectl("apply", "--validate=false", "-n", namespace, *flags, "-f", "-", stdin=manifest)
        assert cluster.api.get(path).check()["spec"] == first["spec"]


def rename_worker(manifest):
    del manifest["spec"]["plugins"]
    manifest["spec"]["tasks"][1]["name"] = "trainer"


def partition(manifest):
    manifest["spec"]["tasks"][1]["partitionPolicy"] = {"totalPartitions": 3, "partitionSize": 1}


@pytest.mark.parametrize(
    ("name", "edit", "replicas", "reason"),
    [
        ("ambiguous", rename_worker, 4, "jobgate.dev/scale-task=TASK"),
        ("partitioned", partition, 4, "has a partitionPolicy"),
        ("over-the-limit", lambda _: None, 16, "17 GPUs"),
        ("n" * 54, lambda _: None, 11, "use at most 10 replicas"),
    ],
    ids=["ambiguous", "partitioned", "limit", "hostname"],
)
def test_refuses_with_the_reason(cluster, namespace, name, edit, replicas, reason):
    assert reason in Job(cluster, namespace, name, edit).refusal(replicas)


def test_kubectl_prints_why_a_finished_job_cannot_be_scaled(cluster, job):
    job.set_status({"state": {"phase": "Completed"}})
    job.refusal(4)
    result = cluster.kubectl("scale", "--replicas=4", "vcjob/detector", "-n", job.namespace, check=False)
    assert result.returncode == 1
    assert "the job is Completed" in result.stderr
    assert "scaled" not in result.stdout


def test_a_marked_job_is_left_alone_and_cannot_be_scaled(cluster):
    patches = count_patches(cluster)
    namespace = cluster.create_namespace("volcano-pipelines")
    job = Job(cluster, namespace, "marked", lambda manifest: manifest["spec"].update(plugins={"ray": []}))
    wait_for(lambda: job.get().get("status", {}).get("state", {}).get("phase") == "Failed", "the mark")
    assert "marked failed" in job.refusal(4)
    assert count_patches(cluster) == patches


def test_a_platform_queue_outlasts_the_crds_default(cluster):
    job = Job(cluster, cluster.create_namespace("volcano-pipelines"), "queued")
    job.scale_shows(3)
    job.manifest["metadata"]["resourceVersion"] = job.get()["metadata"]["resourceVersion"]
    assert job.get()["spec"]["queue"] == "batch"
    assert cluster.api.put(job.path, job.manifest).check()["spec"]["queue"] == "batch"


def test_a_limit_holds_for_our_own_field_too(cluster, job):
    assert cluster.api.patch(job.path, {"spec": {"scale": {"replicas": 16}}}).status == 422


def test_a_scale_under_an_exception_is_carried_out(job):
    job.refusal(20)
    job.scale(20, user="bob").check()
    job.wait_for_replicas(20)


def test_warns_that_removed_pods_count_as_evicted(cluster, namespace):
    policies = [{"event": "PodEvicted", "action": "RestartJob"}]
    job = Job(cluster, namespace, edit=lambda manifest: manifest["spec"].update(policies=policies))
    job.scale_shows(3)
    assert any("PodEvicted" in warning for warning in job.scale(2).warnings)
    job.wait_for_replicas(2)


def test_a_count_that_gets_past_admission_is_put_back_with_an_event(cluster, namespace):
    job = Job(cluster, namespace, "n" * 54)
    for tries, replicas in enumerate((11, 12), 1):
        job.scale_shows(3)
        cluster.api.patch(job.path, {"spec": {"scale": {"replicas": replicas}}}).check()
        wait_for(lambda tries=tries: len(job.events()) == tries, "an Event")
    job.scale_shows(3)
    assert job.counts() == (3, 3, 4)
    assert all("use at most 10 replicas" in message for message in job.events())


def test_waits_for_volcano_to_name_a_claim(cluster, namespace):
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    volumes = [{"mountPath": "/data", "volumeClaim": claim}]
    job = Job(cluster, namespace, edit=lambda manifest: manifest["spec"].update(volumes=volumes))
    typed = job.get()
    Job(cluster, namespace, "later").scale_shows(3)
    typed["spec"]["volumes"][0]["volumeClaimName"] = "detector-pvc-abc"
    cluster.api.put(job.path, typed).check()
    job.scale_shows(3)


def test_the_autoscaler_raises_and_lowers_jobs(cluster, namespace):
    jobs = {replicas: Job(cluster, namespace, f"to-{replicas}") for replicas in (5, 2)}
    for replicas, job in jobs.items():
        job.scale_shows(3)
        target = {"apiVersion": VOLCANO_JOB.api_version, "kind": "Job", "name": job.name}
        bounds = {"minReplicas": 5, "maxReplicas": 8} if replicas == 5 else {"minReplicas": 1, "maxReplicas": 2}
        autoscaler = {"metadata": {"name": job.name}, "spec": {"scaleTargetRef": target, **bounds}}
        cluster.api.post(f"/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers", autoscaler).check()
    period = "--horizontal-pod-autoscaler-sync-period=200ms"
    manager = cluster.start_controller_manager("horizontalpodautoscaling", flags=(period,))
    try:
        for replicas, job in jobs.items():
            job.wait_for_replicas(replicas)
    finally:
        manager.kill()
    assert [job.counts() for job in jobs.values()] == [(5, 3, 4), (2, 2, 3)]


def test_reports_a_missing_or_closed_queue(cluster, namespace):
    manifest = example("valid/volcano-job")
    manifest["spec"]["queue"] = namespace
    path = VOLCANO_QUEUE.path("", namespace)

    def submit():
        return cluster.create(manifest, namespace, dry_run=True)

    assert submit().ok
    assert any("does not exist" in warning for warning in submit().warnings)
    queue = {"apiVersion": VOLCANO_QUEUE.api_version, "kind": "Queue", "metadata": {"name": namespace}, "spec": {}}
    cluster.create(queue).check()
    wait_for(lambda: not submit().warnings, "the queue to be cached")
    cluster.api.patch(path + "/status", {"status": {"state": "Closed"}}).check()
    wait_for(lambda: submit().status == 422, "the closed queue to be cached")
    assert "is closed" in submit().json["message"]
    cluster.api.delete(path).check()
