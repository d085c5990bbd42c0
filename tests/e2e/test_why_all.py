"""`jobgate why` with no name: one answer for all the jobs of a namespace, a cluster or a snapshot."""

import copy
import json
import os
import random
import subprocess
import sys
from collections import Counter
from urllib.parse import urlsplit

import pytest

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import valid_job
from rig.crds import install_crds
from rig.metrics import metric
from rig.nodes import create_node, gpu_node
from rig.pods import RUNNING, make_pods, missing_secret, pod_of, report_job, report_pods, waiting
from rig.wait import wait_for
from troubled_cluster import UNSCHEDULABLE, TroubledCluster, ago, fill_with_waiting_jobs, lost, unreachable

RBAC = "/apis/rbac.authorization.k8s.io/v1"


def names_in(group):
    return [f"{job['namespace']}/{job['name']}" for job in group["jobs"]]


def by_cause(report):
    return sorted((group["rule"], sorted(names_in(group))) for group in report["groups"])


@pytest.fixture
def scene():
    return TroubledCluster()


@pytest.fixture
def ask(jobgate, scene, tmp_path):
    def run(*args):
        result = jobgate("why", "--snapshot", scene.write(tmp_path), "-o", "json", *args)
        assert result.stderr == ""
        return json.loads(result.stdout) | {"exit": result.returncode}

    return run


def test_groups_are_ranked_by_idle_gpu_hours(scene, ask):
    scene.add("v1", "Node", unreachable("gpu-3"))
    for namespace, name, workers in (("speech", "asr", 1), ("vision", "detr", 3), ("speech", "tts", 1)):
        scene.job(namespace, name, lost(ago(2)), hours=50, workers=workers, node="gpu-3")
    scene.job("nlp", "few-for-long", missing_secret("hub"), hours=10.25)
    scene.job("nlp", "many-briefly", missing_secret("wandb"), hours=0.5, workers=11)
    scene.job("nlp", "well")
    scene.job("nlp", "done", None, condition="Succeeded")
    scene.job("nlp", "died", None, condition="Failed")
    scene.suspended_job("nlp", "paused")

    report = ask()
    secret, node, brief = report["groups"]
    assert secret == {
        **{"rule": "stuck/missing-secret", "message": 'the Secret "hub" does not exist'},
        **{"fix": "create the Secret in nlp", "outlook": "needs-action", "evidence": "message"},
        **{"idleGpus": 2, "idleGpuHours": 20.5, "since": ago(10.25), "namespaces": ["nlp"]},
        "jobs": [{"kind": "PyTorchJob", "namespace": "nlp", "name": "few-for-long"}],
    }
    assert (node["message"], node["idleGpus"], node["idleGpuHours"]) == ('the node "gpu-3" is unreachable', 8, 16)
    assert (names_in(node), node["namespaces"]) == (["vision/detr", "speech/asr", "speech/tts"], ["vision", "speech"])
    assert (brief["idleGpus"], brief["idleGpuHours"]) == (12, 6)
    assert report["totals"] == {
        **{"jobs": 9, "stuck": 5, "waiting": 1, "running": 1, "failed": 1, "succeeded": 1},
        "idleGpus": 22,
    }
    assert report["exit"] == 1
    assert by_cause(ask("-n", "speech")) == [("stuck/node-lost", ["speech/asr", "speech/tts"])]


def test_a_node_that_has_just_gone_shows_at_once_and_a_slow_start_does_not(scene, ask):
    scene.add("v1", "Node", unreachable("gpu-3"))
    scene.job("a", "lost", lost(ago(0)), node="gpu-3")
    scene.job("a", "new", waiting("ContainerCreating"), hours=0)
    report = ask()
    assert by_cause(report) == [("stuck/node-lost", ["a/lost"])]
    assert (report["totals"]["stuck"], report["totals"]["waiting"], report["exit"]) == (1, 1, 0)


def test_a_root_is_one_object(scene, ask):
    for node in ("gpu-3", "gpu-4"):
        scene.add("v1", "Node", unreachable(node))
        scene.job("a", f"on-{node}", lost(ago(1)), node=node)
    for namespace, name, secret in (
        ("a", "one", "hub"),
        ("a", "two", "hub"),
        ("a", "three", "s3"),
        ("b", "one", "hub"),
    ):
        scene.job(namespace, name, missing_secret(secret), workers=len(name))
    for namespace in "ab":
        scene.job(namespace, "pull", waiting("ErrImagePull", "manifest unknown"))
    assert by_cause(ask()) == [
        ("stuck/image", ["a/pull", "b/pull"]),
        ("stuck/missing-secret", ["a/one", "a/two"]),
        ("stuck/missing-secret", ["a/three"]),
        ("stuck/missing-secret", ["b/one"]),
        ("stuck/node-lost", ["a/on-gpu-3"]),
        ("stuck/node-lost", ["a/on-gpu-4"]),
    ]


def test_causes_with_no_root_are_one_if_they_say_the_same(scene, ask):
    for namespace, name, workers, pool in (("a", "one", 1, "gone"), ("b", "two", 3, "gone"), ("b", "odd", 1, "typo")):
        scene.job(namespace, name, UNSCHEDULABLE, workers=workers, node="")
        for pod in scene.items[-1 - workers :]:
            pod["spec"]["nodeSelector"] = {"pool": pool}
    for node in ("gpu-1", "gpu-2"):
        scene.add("v1", "Node", gpu_node(node, 8))
        for namespace in "ab":
            scene.job(namespace, f"on-{node}", waiting("ContainerCreating"), node=node)
    for namespace, name in (("a", "three"), ("a", "four"), ("b", "three")):
        scene.job(namespace, name, waiting("Unheard", 'no widget "w"'))
    report = ask()
    assert by_cause(report) == [
        ("stuck/container", ["a/four", "a/three"]),
        ("stuck/container", ["b/three"]),
        ("stuck/no-node-fits", ["a/one", "b/two"]),
        ("stuck/no-node-fits", ["b/odd"]),
        ("stuck/starting", ["a/on-gpu-1", "b/on-gpu-1"]),
        ("stuck/starting", ["a/on-gpu-2", "b/on-gpu-2"]),
    ]
    (gone,) = (group for group in report["groups"] if "pool=gone" in group["message"])
    assert gone["message"].startswith("pods can never be scheduled")


def test_one_image_with_two_faults_gets_two_fixes(scene, ask):
    scene.job("a", "denied", waiting("ErrImagePull", "401 Unauthorized"), hours=5)
    for namespace in "bc":
        scene.job(namespace, "full", waiting("ErrImagePull", "write /var/lib: no space left on device"))
    denied, full = ask()["groups"]
    assert (names_in(denied), names_in(full)) == (["a/denied"], ["b/full", "c/full"])
    assert ("imagePullSecret" in denied["fix"], "more disk" in full["fix"]) == (True, True)


def test_a_stopped_queue_is_one_root_behind_any_local_queue(scene, ask):
    scene.cluster_queue("held", stopPolicy="Hold")
    scene.cluster_queue("open")
    for namespace in "ab":
        scene.local_queue(namespace, f"of-{namespace}", clusterQueue="held")
        scene.queued_job(namespace, "shared", f"of-{namespace}")
        scene.local_queue(namespace, "own", clusterQueue="open", stopPolicy="Hold")
        scene.queued_job(namespace, "own", "own")
    assert by_cause(ask()) == [
        ("stuck/queue-stopped", jobs) for jobs in (["a/own"], ["a/shared", "b/shared"], ["b/own"])
    ]


def test_it_exits_0_while_nothing_must_change(scene, ask, jobgate, tmp_path):
    scene.job("a", "fills-the-node", workers=7)
    scene.job("a", "died", None, condition="Failed")
    scene.suspended_job("a", "paused")
    text = jobgate("why", "--snapshot", scene.write(tmp_path))
    assert (text.returncode, text.stdout) == (0, "3 jobs: 0 stuck, 1 waiting, 1 running, 1 failed; 0 GPUs idle.\n")

    for name in ("next", "later"):
        scene.job("b", name, UNSCHEDULABLE, node="")
    report = ask()
    assert by_cause(report) == [("stuck/nodes-busy", ["b/later", "b/next"])]
    assert (report["groups"][0]["outlook"], report["exit"]) == ("waiting", 0)

    scene.job("b", "odd", None)
    report = ask()
    assert (report["groups"][0]["outlook"], report["exit"]) == ("unknown", 1)


def test_a_larger_pod_does_not_hide_among_a_jobs_own(scene, ask):
    job = scene.job("a", "asr", workers=3)
    pod = copy.deepcopy(pod_of(job, "Worker", 9)) | {"status": RUNNING}
    pod["metadata"]["namespace"] = "a"
    scene.add("v1", "Pod", pod)
    assert ask()["totals"]["jobs"] == 1
    pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 2
    assert ask()["totals"]["jobs"] == 2


def test_jobs_that_wait_for_nodes_get_together_the_answers_that_they_get_alone(scene, jobgate, tmp_path):
    names = fill_with_waiting_jobs(scene, random.Random(1))
    path = scene.write(tmp_path)
    rows = {row["name"]: row for row in json.loads(jobgate("status", path, "-o", "json").stdout)["jobs"]}
    alone = {name: json.loads(jobgate("why", name, "--snapshot", path, "-o", "json").stdout) for name in names}
    assert {name: rows[name]["cause"] for name in names} == {name: alone[name]["causes"][0] for name in names}
    assert len({rows[name]["cause"]["message"] for name in names}) > len(names) // 2


@pytest.mark.parametrize(
    ("args", "stdin", "said"),
    [
        (("asr", "-A"), "", "excludes"),
        (("--logs",), "", "requires"),
        (("--snapshot", "no-such-file"), "", "no-such-file"),
        (("--snapshot", "-"), "{apiVersion: jobgate.dev/v1alpha1, kind: Snapshot, items: []}", "nothing of jobs"),
        (("--snapshot", "-"), "{apiVersion: jobgate.dev/v1alpha1, kind: Snapshot, takenAt: noon}", "takenAt"),
    ],
)
def test_it_exits_2_if_it_cannot_look(jobgate, args, stdin, said):
    result = jobgate("why", *args, stdin=stdin)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr


@pytest.fixture(scope="module")
def audit_log(tmp_path_factory):
    return tmp_path_factory.mktemp("audit") / "log"


@pytest.fixture(scope="module")
def troubled(cluster, audit_log):
    """A control plane of its own, since these tests read all of it. `cluster` skips them if none can run."""
    policy = audit_log.with_name("policy")
    rules = [{"level": "Metadata", "verbs": ["get", "list"], "omitStages": ["ResponseComplete"]}]
    policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
    with ControlPlane(f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}") as plane:
        install_crds(plane, kinds.PYTORCHJOB, kinds.JOBSET)
        create_node(plane, unreachable("dead"))

        def start(namespace, name, status, node):
            job = plane.create(valid_job("pytorchjob", name), plane.create_namespace(namespace)).check()
            report_pods(plane, make_pods(plane, job, node), status)
            report_job(plane, job, "Running" if status["phase"] == "Running" else "Created")

        for n in range(12):
            create_node(plane, gpu_node(f"gpu-{n}", 4))
            start("speech" if n < 2 else f"other-{n % 3}", f"job-{n}", waiting("ContainerCreating"), f"gpu-{n}")
            pods = [f"/api/v1/namespaces/speech/pods/job-{n}-worker-{i}" for i in range(3)]
            if n < 2:
                report_pods(plane, pods, missing_secret("hub"))
        start("speech", "waits", UNSCHEDULABLE, "")
        start("speech", "lost", lost(ago(0)), "dead")
        start("other-0", "lost", lost(ago(0)), "dead")
        start("other-0", "well", RUNNING, "gpu-0")
        yield plane


@pytest.mark.parametrize("command", [("why", "-A"), ("status", "-A"), ("audit", "-A"), ("why", "-n", "other-0")])
def test_each_resource_is_listed_once(troubled, audit_log, jobgate, command):
    before = len(audit_log.read_text())
    assert jobgate(*command, "--kubeconfig", troubled.kubeconfig()).returncode < 2
    calls = [json.loads(line) for line in audit_log.read_text()[before:].splitlines() if '"jobgate"' in line]

    def count(verb):
        paths = (urlsplit(call["requestURI"]).path.split("/") for call in calls if call["verb"] == verb)
        # A resource that is not served is asked for in each of its versions.
        return Counter(
            (parts[2], parts[3] if parts[1] == "apis" else "", parts[-1]) for parts in paths if len(parts) > 3
        )

    lists = count("list")
    assert lists["v1", "", "pods"] == lists["kubeflow.org", "v1", "pytorchjobs"] == 1
    assert max(lists.values()) == 1, lists
    assert sum("/nodes/" in call["requestURI"] for call in calls) <= 8


def tell_of_pod(cluster, namespace, name, reason, message):
    pod = cluster.api.get(f"/api/v1/namespaces/{namespace}/pods/{name}").check()
    about = {"kind": "Pod", "namespace": namespace, "name": name, "uid": pod["metadata"]["uid"]}
    event = {"metadata": {"generateName": f"{name}."}, "involvedObject": about, "type": "Normal"}
    cluster.api.post(f"/api/v1/namespaces/{namespace}/events", event | {"reason": reason, "message": message}).check()


def test_the_events_of_a_good_start_are_not_kept_and_those_of_a_slow_one_are(troubled, binary, jobgate):
    flags = ("-n", "other-0", "-o", "json", "--kubeconfig", troubled.kubeconfig())

    def megabytes():
        # A child's peak starts at its parent's size, so a small parent measures it.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        # AddressSanitizer would hold on to what is freed.
        env = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"}
        return int(subprocess.check_output([sys.executable, "-c", measure, binary, "status", *flags], env=env)) / 1024

    def cause():
        rows = json.loads(jobgate("status", *flags).stdout)["jobs"]
        return next(row["cause"]["message"] for row in rows if row["name"] == "job-3")

    assert "pulling" not in cause()
    for pod in ("master-0", "worker-0", "worker-1", "worker-2"):
        tell_of_pod(troubled, "other-0", f"job-3-{pod}", "Pulling", 'Pulling image "resnet"')
    assert "pulling" in cause()

    before = megabytes()
    try:
        for reason in ("Scheduled", "Pulling", "Pulled", "Created", "Started") * 40:
            tell_of_pod(troubled, "other-0", "well-worker-0", reason, "x" * 200_000)
        assert megabytes() < before + 20
    finally:
        troubled.api.delete("/api/v1/namespaces/other-0/events").check()


def test_idle_gpus_are_the_metrics(troubled, jobgate, start_gate):
    report = json.loads(jobgate("why", "-n", "speech", "-o", "json", "--kubeconfig", troubled.kubeconfig()).stdout)
    (secret,) = (group for group in report["groups"] if group["rule"] == "stuck/missing-secret")
    assert (secret["idleGpus"], secret["evidence"]) == (8, "objects")
    gate = start_gate("--kubeconfig", troubled.kubeconfig(), "--namespace", "default", "--stuck-after=1s")

    def agree():
        status = jobgate("status", "-A", "--stuck-after=1s", "-o", "json", "--kubeconfig", troubled.kubeconfig())
        stuck = [row for row in json.loads(status.stdout)["jobs"] if row["reason"] == "Stuck"]
        placed = sum(row["gpus"] for row in stuck if row["name"] != "waits")
        return placed >= 16 and metric(gate.http, "jobgate_idle_gpus") == placed

    wait_for(agree, "the metric to count the GPUs of the same jobs", timeout=90)


def test_a_tenant_gets_the_answer_for_its_namespace_and_no_other_names(troubled, jobgate):
    kubeconfig = troubled.kubeconfig("system:serviceaccount:speech:default")

    def why(*args):
        return jobgate("why", *args, "--kubeconfig", kubeconfig)

    def allow(name, group, resources):
        rule = {"apiGroups": [group], "resources": resources, "verbs": ["get", "list"]}
        subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": "speech"}]
        binding = {"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": subjects}
        troubled.api.post(f"{RBAC}/namespaces/speech/roles", {"metadata": {"name": name}, "rules": [rule]}).check()
        troubled.api.post(f"{RBAC}/namespaces/speech/rolebindings", binding).check()

    allow("jobs", "kubeflow.org", ["pytorchjobs"])
    wait_for(lambda: "forbidden to list pods" in why("-n", "speech").stderr, "the right to read jobs")
    assert why("-n", "speech").returncode == 2
    allow("pods", "", ["pods", "events"])
    wait_for(lambda: why("-n", "speech").returncode == 1, "the right to read pods")

    text, report = why("-n", "speech", "--full").stdout, json.loads(why("-n", "speech", "-o", "json").stdout)
    assert ("stuck/missing-secret", ["speech/job-0", "speech/job-1"]) in by_cause(report)
    assert report["totals"]["jobs"] == 4
    assert "nodes" in report["notRead"]
    assert "pods" not in report["notRead"]
    assert "Not read, for lack of rights" in text
    assert "other-" not in text + json.dumps(report)
    everywhere = why("-A")
    assert (everywhere.returncode, everywhere.stdout, "forbidden" in everywhere.stderr) == (2, "", True)


def test_a_snapshot_gives_the_clusters_answer_as_of_when_it_was_taken(troubled, jobgate):
    snapshot = json.loads(jobgate("snapshot", "-A", "-o", "json", "--kubeconfig", troubled.kubeconfig()).stdout)
    assert snapshot["takenAt"] > ago(0)
    snapshot["takenAt"] = "2200-01-01T00:00:00Z"
    report = json.loads(jobgate("why", "--snapshot", "-", "-o", "json", stdin=json.dumps(snapshot)).stdout)
    assert ("stuck/node-lost", ["other-0/lost", "speech/lost"]) in by_cause(report)
    assert ("stuck/missing-secret", ["speech/job-0", "speech/job-1"]) in by_cause(report)
    assert report["groups"][0]["idleGpuHours"] > 100 * 365 * 24
