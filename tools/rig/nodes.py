"""Nodes with no kubelet behind them, and the real scheduler to bind pods to them."""

from rig.control_plane import ControlPlane
from rig.process import Process
from rig.rest import Json


def gpu_node(name: str, gpus: int, labels: dict[str, str] | None = None) -> Json:
    size = {"cpu": "128", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "110", "nvidia.com/gpu": str(gpus)}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    return {"metadata": metadata, "spec": {"taints": []}, "status": {"capacity": size, "allocatable": size}}


def create_node(cluster: ControlPlane, node: Json) -> None:
    """Tests that share a control plane expect no nodes, so delete it afterwards."""
    cluster.api.post("/api/v1/nodes", node).check()
    # Admission adds a not-ready taint, and no node controller runs to take it off.
    cluster.api.patch(f"/api/v1/nodes/{node['metadata']['name']}", {"spec": node["spec"]}).check()


def start_scheduler(cluster: ControlPlane) -> Process:
    """Kill the result when done."""
    flags = (f"--kubeconfig={cluster.kubeconfig()}", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500")
    return Process([cluster.assets / "kube-scheduler", *flags], cluster.dir / "kube-scheduler.log", {})
