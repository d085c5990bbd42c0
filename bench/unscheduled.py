"""The CPU time of `why` for a job whose pods find no node in a large cluster that is full, at two sizes."""

import json
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig.controller import valid_job
from rig.nodes import gpu_node
from rig.paths import jobgate_binary
from rig.pods import pod_of
from rig.rest import Json

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/0 nodes"}


def _objects(nodes: int, pods: int) -> Iterator[Json]:
    job = valid_job("pytorchjob", "wide")
    job["metadata"] |= {"namespace": "ml", "uid": "wide"}
    job["spec"]["pytorchReplicaSpecs"].pop("Master")
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = pods
    yield job
    for index in range(pods):
        pod = pod_of(job, "Worker", index)
        pod["metadata"]["namespace"] = "ml"
        del pod["spec"]["nodeName"]
        yield pod | {"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Pending", "conditions": [UNSCHEDULABLE]}}
    for index in range(nodes):
        name = f"gpu-{index}"
        yield gpu_node(name, 8, {"rack": str(index // 8)}) | {"apiVersion": "v1", "kind": "Node"}
        spec = {"nodeName": name, "containers": [{"name": "a", "resources": {"limits": {"nvidia.com/gpu": 8}}}]}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "other", "name": name}, "spec": spec}


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure() -> None:
    header = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "complete": ["nodes", "pods", "events"]}
    for nodes, pods in ((5000, 1000), (10000, 2000)):
        with tempfile.TemporaryDirectory() as folder:
            snapshot = Path(folder, "snapshot.json")
            snapshot.write_text(json.dumps(header | {"items": list(_objects(nodes, pods))}))
            before = _cpu_of_children()
            command = [str(jobgate_binary()), "why", "wide", "--snapshot", str(snapshot)]
            answer = subprocess.run(command, capture_output=True, text=True).stdout
            seconds = _cpu_of_children() - before
        if f"{nodes} have no room" not in answer:
            raise RuntimeError(f"why said: {answer}")
        print(f"why, for {pods} pods with no node among {nodes} full nodes: {seconds:.2f} s of CPU")


if __name__ == "__main__":
    measure()
