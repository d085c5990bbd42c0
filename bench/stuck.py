"""The leader's memory and API calls among 5,000 jobs and 50,000 pods that are well, and the time of one `why`."""

import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import cached, is_leader, our_events, valid_job
from rig.crds import install_crds
from rig.gate import Gate
from rig.metrics import metric
from rig.paths import jobgate_binary
from rig.pods import RUNNING, make_pods, missing_secret, report_job, report_pods
from rig.rest import Json
from rig.wait import wait_for

PODS_OF_A_JOB = 10
QUIET_SECONDS = 20


def _start_job(cluster: ControlPlane, namespace: str, name: str, pods: int, status: Json) -> Json:
    job = valid_job("pytorchjob", name)
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = pods - 1
    job = cluster.create(job, namespace).check()
    report_pods(cluster, make_pods(cluster, job), status)
    report_job(cluster, job, "Running" if status == RUNNING else "Created")
    return job


def time_why(cluster: ControlPlane) -> None:
    namespace = cluster.create_namespace()
    _start_job(cluster, namespace, "wide", 1000, missing_secret("hub"))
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
    series = re.findall(r'^apiserver_request_total\{.*resource="(\w+)",scope.*verb="(\w+)".*\} (\S+)$', text, re.MULTILINE)
    return sum(float(count) for resource, verb, count in series if resource in resources and verb in verbs)


def measure_leader(cluster: ControlPlane, jobs: int) -> None:
    namespace = cluster.create_namespace()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: _start_job(cluster, namespace, f"job-{n}", PODS_OF_A_JOB, RUNNING), range(jobs)))
    # Its Event shows that every pod has been listed, and every job screened.
    stuck = _start_job(cluster, namespace, "stuck", PODS_OF_A_JOB, missing_secret("hub"))
    with Gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, "--stuck-after=1s") as gate:
        wait_for(lambda: is_leader(gate) and cached(gate, kinds.PYTORCHJOB) > jobs, "the jobs to be cached", timeout=300)
        wait_for(lambda: our_events(cluster, stuck), "the stuck job's Event", timeout=300)
        cluster.api.delete(kinds.PYTORCHJOB.path(namespace, "stuck")).check()
        wait_for(lambda: metric(gate.http, "jobgate_stuck_causes") == 0, "the stuck job to be forgotten")
        before = _calls(cluster)
        time.sleep(QUIET_SECONDS)
        calls = _calls(cluster) - before
        status = Path(f"/proc/{gate.process.popen.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(f"{jobs} jobs, {jobs * PODS_OF_A_JOB} pods: peak {peak:.0f} MiB; {calls:.0f} calls in {QUIET_SECONDS} s")


def measure(jobs: int = 5000) -> None:
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        time_why(cluster)
        measure_leader(cluster, jobs)
