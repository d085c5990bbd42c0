"""The CPU time and memory of `why -A` and `status -A` among 5,000 jobs and 50,000 pods, a fifth of them stuck."""

import argparse
import json
import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import partial

from stuck import PODS_OF_A_JOB

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import path_of, valid_job
from rig.crds import install_crds
from rig.nodes import gpu_node
from rig.paths import jobgate_binary
from rig.pods import make_pods, missing_secret, report_job, report_pods
from rig.rest import Json
from rig.wait import wait_for

NAMESPACES = 50
MOST_SECONDS = 3
MOST_MEGABYTES = 200
AT = "2026-01-01T00:00:00Z"
CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
IMAGE = "registry.example.com/vision/resnet"
RUNNING: Json = {
    **{"phase": "Running", "podIP": "10.0.0.1", "hostIP": "10.1.0.1", "startTime": AT},
    "conditions": [{"type": each, "status": "True", "lastTransitionTime": AT} for each in CONDITIONS],
    "containerStatuses": [
        {
            **{"name": "pytorch", "ready": True, "started": True, "restartCount": 0, "image": f"{IMAGE}:2.5.1"},
            **{"imageID": f"{IMAGE}@sha256:{'0' * 64}", "containerID": f"containerd://{'0' * 64}"},
            "state": {"running": {"startedAt": AT}},
        }
    ],
}
UNSCHEDULABLE: Json = {
    "phase": "Pending",
    "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}],
}
# Of each ten jobs. The nodes are full, so the last waits for one.
STATUSES = [*[RUNNING] * 8, missing_secret("hub"), UNSCHEDULABLE]

# The reasons of the Events that each pod of those jobs has.
REASONS = [
    *[("Scheduled", "Pulling", "Pulled", "Created", "Started")] * 8,
    ("Scheduled", "Pulling", "Pulled", "Failed"),
    ("FailedScheduling",),
]


def _event(namespace: str, pod: str, uid: str, reason: str) -> tuple[str, str]:
    name = f"{pod}.{uuid.uuid4().hex[:16]}"
    event = {
        **{"apiVersion": "v1", "kind": "Event"},
        "metadata": {"name": name, "namespace": namespace, "uid": str(uuid.uuid4()), "creationTimestamp": AT},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": pod, "uid": uid},
        **{"type": "Warning" if reason.startswith("Failed") else "Normal", "reason": reason},
        **{"message": f'{reason} image "{IMAGE}:2.5.1"', "source": {"component": "kubelet"}},
        **{"firstTimestamp": AT, "lastTimestamp": AT, "count": 1},
    }
    return f"events/{namespace}/{name}", json.dumps(event)


def _model(cluster: ControlPlane, status: Json) -> tuple[str, str, str]:
    """A job, its Master and one Worker, as the API server stores them, with words for what a copy changes."""
    job = valid_job("pytorchjob", "model")
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 1
    job = cluster.create(job, cluster.create_namespace()).check()
    paths = make_pods(cluster, job, "" if status == UNSCHEDULABLE else "own-node")
    report_pods(cluster, paths, status)
    report_job(cluster, job, "Running" if status == RUNNING else "Created")

    def take(path: str) -> str:
        stored = cluster.api.get(path).check()
        cluster.api.delete(f"{path}?gracePeriodSeconds=0").check()
        stored["metadata"] |= {"uid": "OWN-UID", "namespace": "NAMESPACE", "creationTimestamp": AT}
        del stored["metadata"]["resourceVersion"]
        if "pytorchReplicaSpecs" in stored["spec"]:
            stored["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = PODS_OF_A_JOB - 1
        return json.dumps(stored, separators=(",", ":")).replace(job["metadata"]["uid"], "JOB-UID")

    return take(path_of(job)), take(paths[0]), take(paths[1])


def _can_list(cluster: ControlPlane, path: str) -> bool:
    return cluster.api.get(f"{path}?limit=1").ok


def fill(cluster: ControlPlane, jobs: int, with_events: bool = False) -> None:
    models = [_model(cluster, status) for status in STATUSES]
    namespaces = [cluster.create_namespace(f"team-{n}") for n in range(NAMESPACES)]

    def objects() -> Iterator[tuple[str, str]]:
        placed = 0
        for n in range(jobs):
            name, namespace, uid = f"job-{n}", namespaces[n // len(models) % NAMESPACES], str(uuid.uuid4())
            job, master, worker = (
                text.replace('"model', f'"{name}').replace("NAMESPACE", namespace).replace("JOB-UID", uid)
                for text in models[n % len(models)]
            )
            yield f"{kinds.PYTORCHJOB.group}/{kinds.PYTORCHJOB.plural}/{namespace}/{name}", job.replace("OWN-UID", uid)
            for role in ("master-0", *(f"worker-{i}" for i in range(PODS_OF_A_JOB - 1))):
                pod = master if role == "master-0" else worker.replace("-worker-0", f"-{role}")
                node = f"gpu-{placed // 8}"
                placed += "own-node" in pod
                pod_uid = str(uuid.uuid4())
                yield f"pods/{namespace}/{name}-{role}", pod.replace("own-node", node).replace("OWN-UID", pod_uid)
                for reason in REASONS[n % len(models)] if with_events else ():
                    yield _event(namespace, f"{name}-{role}", pod_uid, reason)
        for n in range(-(-placed // 8)):
            yield f"minions/gpu-{n}", json.dumps({"apiVersion": "v1", "kind": "Node"} | gpu_node(f"gpu-{n}", 8))

    cluster.store_directly(objects())
    # With no resourceVersion, a list waits until the API server's cache has caught up.
    for path in ("/api/v1/pods", "/api/v1/nodes", kinds.PYTORCHJOB.path(namespaces[0])):
        wait_for(partial(_can_list, cluster, path), "the copies to be read", timeout=600)


def run(cluster: ControlPlane, command: str) -> Json:
    arguments = [str(jobgate_binary()), command, "-A", "-o", "json", "--kubeconfig", str(cluster.kubeconfig())]
    started = time.monotonic()
    with tempfile.TemporaryFile() as output, subprocess.Popen(arguments, stdout=output) as process:
        _, _, usage = os.wait4(process.pid, 0)
        output.seek(0)
        answer: Json = json.load(output)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    print(
        f"  {command + ' -A':10} {seconds:5.2f} s of CPU (target {MOST_SECONDS}), {megabytes:4.0f} MB at most "
        f"(target {MOST_MEGABYTES}); {time.monotonic() - started:.1f} s with the API server's time"
    )
    return answer


def measure(jobs: int = 5000, with_events: bool = False) -> None:
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        fill(cluster, jobs, with_events)
        print(f"\n{jobs} jobs of {PODS_OF_A_JOB} pods in {NAMESPACES} namespaces")
        totals = run(cluster, "why")["totals"]
        if (totals["jobs"], totals["stuck"]) != (jobs, jobs // 5):
            raise RuntimeError(f"why counted {totals}")
        run(cluster, "status")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000, help="a multiple of 10")
    parser.add_argument("--events", action="store_true", help="as if every pod had been made within the hour")
    options = parser.parse_args()
    measure(options.jobs, options.events)
