"""Writes a Snapshot of a cluster in trouble, in which jobs can have any age."""

import json
from datetime import UTC, datetime, timedelta

from rig.controller import KUEUE_LABEL, valid_job
from rig.nodes import gpu_node
from rig.pods import RUNNING, pod_of

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
KUEUE = "kueue.x-k8s.io"
COMPLETE = [
    *("pods", "events", "nodes", "namespaces", "limitranges", "resourcequotas", "pytorchjobs.kubeflow.org"),
    *(f"{plural}.{KUEUE}" for plural in ("workloads", "localqueues", "clusterqueues")),
]
UNSCHEDULABLE = {
    "phase": "Pending",
    "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}],
}


def ago(hours):
    return (NOW - timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def unreachable(name):
    node = gpu_node(name, 8)
    node["spec"]["taints"] = [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
    return node


def lost(since):
    """As the node controller leaves a pod whose node is down."""
    ready = {"type": "Ready", "status": "False", "lastTransitionTime": since}
    return {"phase": "Running", "conditions": [ready, {"type": "ContainersReady", "status": "True"}]}


class TroubledCluster:
    def __init__(self):
        self.items = []
        self.add("v1", "Node", gpu_node("gpu-0", 8))

    def add(self, api_version, kind, fields):
        self.items.append({"apiVersion": api_version, "kind": kind} | fields)

    def job(self, namespace, name, pods=RUNNING, hours=1, workers=1, node="gpu-0", condition="Created", **labels):
        """Each pod has one GPU. With `pods=None` there are none."""
        job = valid_job("pytorchjob", name)
        job["metadata"] |= {"namespace": namespace, "uid": f"{namespace}.{name}", "creationTimestamp": ago(hours)}
        job["metadata"]["labels"] = labels
        job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = workers
        condition = "Running" if pods and pods["phase"] == "Running" else condition
        job["status"] = {"conditions": [{"type": condition, "status": "True", "reason": f"PyTorchJob{condition}"}]}
        self.items.append(job)
        self.add("v1", "Namespace", {"metadata": {"name": namespace}})
        for role, index in [("Master", 0), *(("Worker", n) for n in range(workers))] if pods else []:
            pod = pod_of(job, role, index, node)
            uid = f"{namespace}.{pod['metadata']['name']}"
            pod["metadata"] |= {"namespace": namespace, "uid": uid, "creationTimestamp": ago(hours)}
            self.add("v1", "Pod", pod | {"status": pods})
        return job

    def suspended_job(self, namespace, name):
        job = self.job(namespace, name, None, condition="Suspended")
        job["spec"]["runPolicy"] = {"suspend": True}
        return job

    def queued_job(self, namespace, name, queue):
        job = self.suspended_job(namespace, name)
        job["metadata"]["labels"][KUEUE_LABEL] = queue
        metadata = pod_of(job, "Master", 0)["metadata"] | {"name": name, "namespace": namespace}
        self.add(f"{KUEUE}/v1beta2", "Workload", {"metadata": metadata, "spec": {"queueName": queue}})

    def local_queue(self, namespace, name, **spec):
        self.add(f"{KUEUE}/v1beta2", "LocalQueue", {"metadata": {"name": name, "namespace": namespace}, "spec": spec})

    def cluster_queue(self, name, **spec):
        spec |= {"namespaceSelector": {}}
        self.add(f"{KUEUE}/v1beta2", "ClusterQueue", {"metadata": {"name": name}, "spec": spec})

    def write(self, folder):
        path = folder / "cluster.json"
        header = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "takenAt": ago(0), "complete": COMPLETE}
        path.write_text(json.dumps(header | {"items": self.items}))
        return path


def fill_with_waiting_jobs(scene, chance):
    """Two pools of full nodes, and jobs that wait for one or for either, some with a pod placed. Returns the names."""
    scene.items.clear()
    for n in range(8):
        scene.add("v1", "Node", gpu_node(f"gpu-{n}", 8, {"pool": "ab"[n % 2]}))
        some = chance.randint(1, 5)
        for half, workers in enumerate((some, 6 - some)):
            scene.job(chance.choice("xy"), f"holder-{n}-{half}", workers=workers, node=f"gpu-{n}")
    names = [f"waiter-{n}" for n in range(10)]
    for name in names:
        first = len(scene.items)
        scene.job(chance.choice("xy"), name, UNSCHEDULABLE, workers=chance.randint(1, 40), node="")
        pods = [item for item in scene.items[first:] if item["kind"] == "Pod"]
        pool = chance.choice(({}, {"pool": "a"}, {"pool": "b"}))
        for pod in pods:
            pod["spec"]["nodeSelector"] = pool
        if chance.random() < 0.5:
            pods[0]["spec"]["nodeName"] = f"gpu-{2 * chance.randrange(4) + (pool == {'pool': 'b'})}"
            pods[0]["status"] = RUNNING
    return names
