"""The leader's memory and API calls among 5,000 jobs and 50,000 pods that are well, and the time of one `why`."""

import argparse
import json
import re
import statistics
import subprocess
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import cached, is_leader, our_events, path_of, valid_job
from rig.crds import install_crds
from rig.gate import Gate
from rig.metrics import metric
from rig.paths import jobgate_binary
from rig.pods import RUNNING, make_pods, missing_secret, report_job, report_pods
from rig.rest import Json
from rig.wait import wait_for

PODS_OF_A_JOB = 10
QUIET_SECONDS = 5
BOOKKEEPING = ("resourceVersion", "managedFields")


def _start_job(cluster: ControlPlane, namespace: str, name: str, status: Json) -> tuple[Json, list[Json]]:
    """A job with a Master and one Worker, and those two pods, as the API server stores them."""
    job = valid_job("pytorchjob", name)
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 1
    job = cluster.create(job, namespace).check()
    paths = make_pods(cluster, job)
    report_pods(cluster, paths, status)
    report_job(cluster, job, "Running" if status == RUNNING else "Created")
    return cluster.api.get(path_of(job)).check(), [cluster.api.get(path).check() for path in paths]


def copy_job(cluster: ControlPlane, namespace: str, names: list[str], pods: int, status: Json) -> None:
    """Stores a job of `pods` pods under each name. Through the API server, 50,000 pods would take many minutes."""
    job, (master, worker) = _start_job(cluster, namespace, "model", status)
    cluster.api.delete(path_of(job)).check()
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = pods - 1

    def text_of(stored: Json) -> str:
        metadata = {key: value for key, value in stored["metadata"].items() if key not in BOOKKEEPING}
        return json.dumps(stored | {"metadata": metadata | {"uid": "OWN-UID"}}, separators=(",", ":"))

    job_text, master_text, worker_text = map(text_of, (job, master, worker))
    roles = [("master-0", master_text)]
    roles += [(f"worker-{i}", worker_text.replace("-worker-0", f"-worker-{i}")) for i in range(pods - 1)]

    def copies() -> Iterator[tuple[str, str]]:
        for name in names:
            uid = str(uuid.uuid4())
            key = f"{kinds.PYTORCHJOB.group}/{kinds.PYTORCHJOB.plural}/{namespace}/{name}"
            yield key, job_text.replace('"model', f'"{name}').replace("OWN-UID", uid)
            for role, text in roles:
                owned = text.replace('"model', f'"{name}').replace(job["metadata"]["uid"], uid)
                yield f"pods/{namespace}/{name}-{role}", owned.replace("OWN-UID", str(uuid.uuid4()))

    cluster.store_directly(copies())
    # These are answered from the API server's cache, which has then caught up.
    last_pod = f"/api/v1/namespaces/{namespace}/pods/{names[-1]}-{roles[-1][0]}"
    for path in (kinds.PYTORCHJOB.path(namespace, names[-1]), last_pod):
        wait_for(partial(_is_cached, cluster, path), "the API server to read the copies", timeout=300)


def _is_cached(cluster: ControlPlane, path: str) -> bool:
    return cluster.api.get(f"{path}?resourceVersion=0").ok


def time_why(cluster: ControlPlane) -> None:
    namespace = cluster.create_namespace()
    copy_job(cluster, namespace, ["wide"], 1000, missing_secret("hub"))
    command = [str(jobgate_binary()), "why", "wide", "-n", namespace, "--kubeconfig", str(cluster.kubeconfig())]
    seconds = []
    for _ in range(5):
        started = time.monotonic()
        answer = subprocess.run(command, capture_output=True, text=True).stdout
        seconds.append(time.monotonic() - started)
        if "1000 of 1000 pods cannot start" not in answer:
            raise RuntimeError(f"why said: {answer}")
    print(f"why, for a job of 1,000 pods: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    cluster.api.delete(kinds.PYTORCHJOB.path(namespace, "wide")).check()


def _calls(cluster: ControlPlane) -> float:
    resources = ("pods", "events", kinds.PYTORCHJOB.plural)
    verbs = ("GET", "LIST", "POST", "PATCH")
    text = cluster.api.get("/metrics").text
    series = re.findall(
        r'^apiserver_request_total\{.*resource="(\w+)",scope.*verb="(\w+)".*\} (\S+)$', text, re.MULTILINE
    )
    return sum(float(count) for resource, verb, count in series if resource in resources and verb in verbs)


def measure_leader(cluster: ControlPlane, jobs: int) -> None:
    namespace = cluster.create_namespace()
    started = time.monotonic()
    copy_job(cluster, namespace, [f"job-{n}" for n in range(jobs)], PODS_OF_A_JOB, RUNNING)
    print(f"filled in {time.monotonic() - started:.0f} s")
    # Its Event shows that every pod has been listed, and every job screened.
    stuck, _ = _start_job(cluster, namespace, "stuck", missing_secret("hub"))
    with Gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, "--stuck-after=1s") as gate:
        wait_for(
            lambda: is_leader(gate) and cached(gate, kinds.PYTORCHJOB) > jobs, "the jobs to be cached", timeout=300
        )
        wait_for(lambda: our_events(cluster, stuck), "the stuck job's Event", timeout=300)
        wait_for(lambda: metric(gate.http, "jobgate_stuck_causes") == 1, "the stuck job to be counted")
        cluster.api.delete(kinds.PYTORCHJOB.path(namespace, "stuck")).check()
        before, started = _calls(cluster), time.monotonic()
        # So that the time in which calls are counted has a whole sweep in it.
        wait_for(lambda: metric(gate.http, "jobgate_stuck_causes") == 0, "the stuck job to be forgotten", timeout=300)
        time.sleep(QUIET_SECONDS)
        calls, quiet = _calls(cluster) - before, time.monotonic() - started
        status = Path(f"/proc/{gate.process.popen.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(f"{jobs} jobs, {jobs * PODS_OF_A_JOB} pods: peak {peak:.0f} MiB; {calls:.0f} calls in {quiet:.0f} s")


def measure(jobs: int = 5000) -> None:
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        time_why(cluster)
        measure_leader(cluster, jobs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000, help=f"each has {PODS_OF_A_JOB} pods")
    measure(parser.parse_args().jobs)
