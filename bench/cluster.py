"""What a large cluster costs a replica: the rate of reviews, memory, and the nodes' heartbeats."""

from concurrent.futures import ThreadPoolExecutor

from serving import Figures, Target, median_of, peak_mb, print_row, run_wrk, start
from workloads import POLICY, applied_job, with_workers

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.gate import Gate
from rig.metrics import metric
from rig.nodes import gpu_node
from rig.rest import Json
from rig.reviews import admission_review
from rig.wait import wait_for

SHAPES = 20
HEARTBEATS = 1000
NAMESPACE = "team-0"


def node_of(number: int) -> Json:
    """With about the labels and the status of a node in a cloud. Only the last shape suits the job."""
    shape = number % SHAPES
    labels = {
        "accelerator": "h100" if shape == SHAPES - 1 else f"model-{shape % 5}",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": f"type-{shape}",
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": f"north-{number % 3}",
        "example.com/pool": f"pool-{shape}",
        "example.com/rack": f"rack-{number // 16}",
    }
    node = gpu_node(f"node-{number}", 8, labels)
    node["spec"]["taints"] = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]
    node["status"]["allocatable"]["cpu"] = str(64 + 4 * shape)
    node["status"]["conditions"] = [{"type": "Ready", "status": "True", "reason": "KubeletReady"}]
    node["status"]["images"] = [{"names": [f"registry.example.com/image-{i}:1"], "sizeBytes": i} for i in range(10)]
    return node


def _fill(cluster: ControlPlane, nodes: int, namespaces: int) -> None:
    def add_namespace(number: int) -> None:
        name = cluster.create_namespace(f"team-{number}", {"pod-security.kubernetes.io/enforce": "baseline"})
        quota = {"hard": {"requests.nvidia.com/gpu": "64", "requests.cpu": "512"}}
        limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}
        for resource, spec in (("resourcequotas", quota), ("limitranges", limits)):
            body = {"metadata": {"name": "team"}, "spec": spec}
            cluster.api.post(f"/api/v1/namespaces/{name}/{resource}", body).check()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: cluster.api.post("/api/v1/nodes", node_of(number)).check(), range(nodes)))
        list(pool.map(add_namespace, range(namespaces)))
    shared: Json = {"accessModes": ["ReadWriteMany"]}
    volume = shared | {"capacity": {"storage": "1Ti"}, "nfs": {"server": "nfs.example.com", "path": "/corpus"}}
    cluster.api.post("/api/v1/persistentvolumes", {"metadata": {"name": "corpus"}, "spec": volume}).check()
    spec = shared | {"resources": {"requests": {"storage": "1Ti"}}, "volumeName": "corpus"}
    claim = {"metadata": {"name": "speech-corpus"}, "spec": spec}
    cluster.api.post(f"/api/v1/namespaces/{NAMESPACE}/persistentvolumeclaims", claim).check()


def cluster_warnings(gate: Gate, job: Json) -> list[str]:
    response = gate.post("/validate", admission_review(job, namespace=NAMESPACE))
    if not response["allowed"]:
        raise SystemExit(f"the job was refused: {response}")
    return [warning for warning in response.get("warnings", []) if "[cluster/" in warning]


def compare_reviews(gate: Gate, job: Json, rounds: int, seconds: int) -> None:
    review = admission_review(job)
    runs: dict[str, list[Figures]] = {"with no cluster": [], "with the cluster": []}
    with start("jobgate", gate) as alone:
        targets = (alone, Target(gate.process, gate.http, gate.port, "/validate"))
        for _ in range(rounds):
            for name, target in zip(runs, targets, strict=True):
                runs[name].append(run_wrk(target, review, gate.dir, seconds))
    for name, figures in runs.items():
        print_row(name, median_of(figures))
    # CPU time, since wrk and the control plane take their share of the cores.
    without, within = (median_of(figures).cpu_us / 1000 for figures in runs.values())
    print(f"  A review takes {within:.3f} ms of CPU, against {without:.3f} ms: {within / without:.2f} x as much")


def _time_heartbeats(cluster: ControlPlane, gate: Gate, nodes: int) -> None:
    before = gate.process.cpu_seconds()
    for number in range(min(HEARTBEATS, nodes)):
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}
        cluster.api.patch(f"/api/v1/nodes/node-{number}/status", {"status": {"conditions": [ready]}}).check()
    # A watch keeps its order, so the heartbeats have been read once this node is there.
    cluster.api.post("/api/v1/nodes", node_of(nodes)).check()
    wait_for(lambda: metric(gate.http, "jobgate_cached_objects", kind="Node") > nodes, "the last node")
    each = (gate.process.cpu_seconds() - before) / min(HEARTBEATS, nodes)
    print(f"  Reading a heartbeat takes {each * 1000:.2f} ms of CPU; the peak is then {peak_mb(gate.process):.1f} MB")


def measure(nodes: int = 5000, namespaces: int = 2000, rounds: int = 3, seconds: int = 5) -> None:
    print(f"\n{nodes:,} nodes of {SHAPES} shapes, {namespaces:,} namespaces; medians of {rounds} rounds of {seconds} s")
    # Without that plugin a new node is ready at once, which saves a write for each.
    with ControlPlane("--disable-admission-plugins=TaintNodesByCondition") as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        job = applied_job(cluster)
        job["metadata"]["namespace"] = NAMESPACE
        _fill(cluster, nodes, namespaces)
        with Gate("--kubeconfig", cluster.kubeconfig(), "--namespace", "default", policy=POLICY) as gate:
            wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "the cluster to be cached", timeout=300)
            misplaced = with_workers(job, 3)
            misplaced["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["nodeSelector"] = {"gpu": "none"}
            if cluster_warnings(gate, job) or not cluster_warnings(gate, misplaced):
                raise SystemExit(f"the job is not judged against the nodes: {cluster_warnings(gate, job)}")
            compare_reviews(gate, job, rounds, seconds)
            _time_heartbeats(cluster, gate, nodes)
