"""Nodes with no kubelet behind them, and the other objects that decide whether a pod can run."""

from rig.control_plane import ControlPlane
from rig.rest import Json


def gpu_node(name: str, gpus: int, labels: dict[str, str] | None = None) -> Json:
    size = {"cpu": "128", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "110", "nvidia.com/gpu": str(gpus)}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    return {"metadata": metadata, "spec": {"taints": []}, "status": {"capacity": size, "allocatable": size}}


def create_node(cluster: ControlPlane, node: Json) -> Json:
    """Returns it as stored. Tests that share a control plane expect no nodes, so delete it afterwards."""
    cluster.api.post("/api/v1/nodes", node).check()
    # Admission adds a not-ready taint, and no node controller runs to take it off.
    return cluster.api.patch(f"/api/v1/nodes/{node['metadata']['name']}", {"spec": node["spec"]}).check()


def path_of_object(manifest: Json, namespace: str) -> str:
    """Where to post a built-in object, such as a quota or a class."""
    version, kind = manifest["apiVersion"], manifest["kind"].lower()
    scope = "" if kind == "persistentvolume" or kind.endswith("class") else f"/namespaces/{namespace}"
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{kind}{'es' if kind.endswith('s') else 's'}"
