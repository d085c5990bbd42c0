"""Plays an operator and a kubelet: makes a stored job's pods, and says what became of them."""

from rig.control_plane import ControlPlane
from rig.controller import path_of
from rig.rest import Json

RUNNING: Json = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def _container_status(state: Json) -> Json:
    return {"name": "pytorch", "image": "", "imageID": "", "ready": False, "restartCount": 0, "state": state}


def waiting(reason: str, message: str = "") -> Json:
    """The status of a pod whose container cannot start."""
    state = {"waiting": {"reason": reason, "message": message}}
    return {"phase": "Pending", "containerStatuses": [_container_status(state)]}


def missing_secret(name: str) -> Json:
    return waiting("CreateContainerConfigError", f'secret "{name}" not found')


def exited(code: int, reason: str, at: str) -> Json:
    state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": at}}
    return {"phase": "Failed", "containerStatuses": [_container_status(state)]}


def owned_by(owner: Json) -> list[Json]:
    """The ownerReferences of a stored object's child."""
    identity = {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **identity}]


def pod_of(job: Json, role: str, index: int, node: str = "gpu-0") -> Json:
    """As training-operator makes it for a PyTorchJob."""
    name = job["metadata"]["name"]
    labels = {"training.kubeflow.org/job-name": name, "training.kubeflow.org/replica-type": role.lower()}
    metadata = {"name": f"{name}-{role.lower()}-{index}", "labels": labels, "ownerReferences": owned_by(job)}
    spec = job["spec"]["pytorchReplicaSpecs"][role]["template"]["spec"]
    return {"metadata": metadata, "spec": spec | {"nodeName": node}}


def make_pods(cluster: ControlPlane, job: Json, node: str = "gpu-0") -> list[str]:
    """All pods of a PyTorchJob, the Master first. Returns their URL paths."""
    collection = f"/api/v1/namespaces/{job['metadata']['namespace']}/pods"
    pods = [
        pod_of(job, role, index, node)
        for role, replicas in job["spec"]["pytorchReplicaSpecs"].items()
        for index in range(replicas["replicas"])
    ]
    return [f"{collection}/{cluster.api.post(collection, pod).check()['metadata']['name']}" for pod in pods]


def report_pods(cluster: ControlPlane, paths: list[str], status: Json) -> None:
    for path in paths:
        cluster.api.patch(f"{path}/status", {"status": {"containerStatuses": None, **status}}).check()


def report_job(cluster: ControlPlane, job: Json, condition: str) -> None:
    conditions = [{"type": condition, "status": "True", "reason": job["kind"] + condition}]
    cluster.api.patch(path_of(job) + "/status", {"status": {"conditions": conditions}}).check()
