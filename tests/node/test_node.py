"""The image and the chart on a real node, and `jobgate why` against what a real kubelet writes."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from rig import kinds
from rig.balancer import Balancer
from rig.certs import make_certificates
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.guest import API_SERVER_ADDRESS, API_SERVER_FLAG, SHELL_IMAGE, Guest
from rig.installation import Installation
from rig.kubelet import captured_run
from rig.manifests import example
from rig.paths import ROOT, jobgate_binary
from rig.wait import wait_for

PATIENCE = 900
NAMESPACE = "jobgate-system"
CONTROLLERS = (
    "deployment",
    "replicaset",
    "job",
    "resourcequota",
    "serviceaccount",
    "root-ca-cert-publisher",
    "nodelifecycle",
)


@pytest.fixture(scope="module")
def cluster():
    control_plane = ControlPlane(API_SERVER_FLAG)
    make_certificates(control_plane.certificates.ca.parent, "127.0.0.1", "localhost", API_SERVER_ADDRESS)
    with control_plane:
        install_crds(control_plane, kinds.PYTORCHJOB)
        flags = (f"--root-ca-file={control_plane.certificates.ca}", "--node-monitor-grace-period=30m")
        control_plane.start_controller_manager(*CONTROLLERS, flags=flags)
        control_plane.start_scheduler()
        yield control_plane


def is_ready(found):
    conditions = found.get("status", {}).get("conditions", [])
    return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)


@pytest.fixture(scope="module")
def guest(cluster):
    image = os.environ.get("JOBGATE_IMAGE") or max((ROOT / "dist").glob("jobgate-image-*-amd64.tar"))
    started = Guest(cluster, [Path(image)])
    try:
        started.process.wait_until(lambda: any(map(is_ready, cluster.api.get("/api/v1/nodes").json["items"])), PATIENCE)
        yield started
    finally:
        print(started.process.log()[-20_000:])
        started.process.kill()


def test_the_charts_pods_become_ready_and_refuse_a_job(cluster, guest):
    cluster.create_namespace(NAMESPACE, {"pod-security.kubernetes.io/enforce": "restricted"})
    chart = ROOT / "charts" / "jobgate"
    cluster.helm("install", "jobgate", chart, f"--namespace={NAMESPACE}", "--set=image.repository=jobgate")

    def pods():
        return cluster.api.get(f"/api/v1/namespaces/{NAMESPACE}/pods").json["items"]

    try:
        guest.process.wait_until(lambda: len([*filter(is_ready, pods())]) == 2, PATIENCE)
        # There is no kube-proxy, so the rig's balancer stands in for the Service.
        with Balancer() as balancer:
            balancer.backends = [guest.pod_ports[pod["status"]["podIP"]] for pod in pods()]
            Installation(cluster, balancer).route_to_balancer()
            bad = example("invalid/pytorchjob-three-faults")
            wait_for(lambda: "[kubeflow/replicas]" in cluster.create(bad).text, "a refusal", 300)
            assert cluster.create(example("valid/pytorchjob"), dry_run=True).ok
    finally:
        print(cluster.kubectl("get", "pods,events", "-o=wide", f"--namespace={NAMESPACE}").stdout)
        cluster.helm("uninstall", "jobgate", f"--namespace={NAMESPACE}")


def shell(script, **fields):
    return {"image": SHELL_IMAGE, "command": ["/busybox", "sh", "-c", script], **fields}


# Each container, the reasons that the kubelet may give for it, and what `why` must then say.
FAILURES = {
    "bad-image": ({"image": "127.0.0.1:5000/train:1"}, {"ErrImagePull", "ImagePullBackOff"}, "train:1"),
    "missing-secret": (shell("true", envFrom=[{"secretRef": {"name": "hub"}}]), {"CreateContainerConfigError"}, "hub"),
    "out-of-memory": (
        shell("a=x; while :; do a=$a$a; done", resources={"limits": {"memory": "64Mi"}}),
        {"OOMKilled"},
        "memory",
    ),
    "exit-code": (shell("exit 42"), {"Error"}, "42"),
}
RULES = {
    "bad-image": "stuck/image",
    "missing-secret": "stuck/missing-secret",
    "out-of-memory": "stuck/out-of-memory",
    "exit-code": "stuck/exit-code",
}


@pytest.fixture(scope="module")
def failing_jobs(cluster, guest):
    namespace = cluster.create_namespace()
    for name, (container, *_) in FAILURES.items():
        pod = {"restartPolicy": "Never", "containers": [{"name": "train", **container}]}
        job = {"metadata": {"name": name}, "spec": {"backoffLimit": 0, "template": {"spec": pod}}}
        wait_for(lambda j=job: cluster.api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs", j).ok, "the job")
    return namespace


@pytest.mark.parametrize("name", FAILURES)
def test_why_names_what_the_kubelet_found(cluster, guest, failing_jobs, name):
    _, reasons, detail = FAILURES[name]

    def kubelets_reasons():
        pods = cluster.api.get(f"/api/v1/namespaces/{failing_jobs}/pods?labelSelector=job-name={name}").json["items"]
        statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", [])]
        return {state.get("reason") for status in statuses for state in status["state"].values()}

    guest.process.wait_until(lambda: bool(kubelets_reasons() & reasons), PATIENCE)
    command = [jobgate_binary(), "why", name, "-n", failing_jobs, "-o", "json", "--kubeconfig", cluster.kubeconfig()]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    cause = json.loads(result.stdout)["causes"][0]
    assert cause["rule"] == RULES[name]
    assert detail in cause["message"]


@pytest.mark.parametrize("restart_policy", ["Never", "OnFailure"])
def test_why_finds_the_error_in_a_real_containers_log(cluster, guest, restart_policy):
    """The container prints what torchrun did, after a progress bar that the runtime must store in pieces."""
    log = b"".join(line.partition(b" ")[2] for line in captured_run("key-error")[2].log).decode()
    script = 'for i in $(/busybox seq 3000); do printf "\\r$i/3000 steps"; done; printf %s "$LOG"; exit 1'
    container = {"name": "train", **shell(script.replace("$(", "$$("), env=[{"name": "LOG", "value": "\n" + log}])}
    pod = {"restartPolicy": restart_policy, "containers": [container]}
    job = {
        "metadata": {"name": "asr"},
        "spec": {"backoffLimit": 99 * (restart_policy != "Never"), "template": {"spec": pod}},
    }
    namespace = cluster.create_namespace()
    wait_for(lambda: cluster.api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs", job).ok, "the job")
    command = [jobgate_binary(), "why", "asr", "-n", namespace, "--logs", "-o", "json"]
    reports = []

    def has_read_a_log():
        result = subprocess.run([*command, "--kubeconfig", cluster.kubeconfig()], capture_output=True, text=True)
        reports.append(json.loads(result.stdout))
        return "logs" in reports[-1]

    def has_failed():
        pods = cluster.api.get(f"/api/v1/namespaces/{namespace}/pods").json["items"]
        return "exitCode" in json.dumps([pod["status"] for pod in pods])

    guest.process.wait_until(lambda: has_failed() and has_read_a_log(), PATIENCE)
    print(reports[-1])
    assert "(rank 2, on 127.0.0.1): KeyError: 'labels', at train.py:58" in reports[-1]["causes"][0]["message"]
    assert {"3000/3000 steps", "[rank2]: KeyError: 'labels'"} < set(reports[-1]["logs"]["lines"])
