"""What a cluster whose GPUs are claimed, and not requested, costs a replica."""

import copy
import json
import time
from collections.abc import Iterator

from cluster import NAMESPACE, cluster_warnings, compare_reviews, node_of
from serving import peak_mb
from workloads import POLICY, applied_job

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.devices import (
    NVIDIA,
    claim,
    claim_template,
    device_class,
    gpus_of,
    nvidia_gpu,
    path_of_device_object,
    resource_slice,
    selecting,
)
from rig.gate import Gate
from rig.metrics import metric
from rig.rest import Json
from rig.wait import wait_for

GPUS_PER_NODE = 8
OF_GPU = f"device.attributes['{NVIDIA}']"


def _objects(nodes: int) -> Iterator[tuple[str, str]]:
    """Each node has its slice, and a claim that holds all of its GPUs."""
    for number in range(nodes):
        node: Json = {"apiVersion": "v1", "kind": "Node", **node_of(number)}
        name = node["metadata"]["name"]
        for side in ("capacity", "allocatable"):
            node["status"][side].pop("nvidia.com/gpu", None)
        yield f"minions/{name}", json.dumps(node)
        gpus = [nvidia_gpu(name, i, node["metadata"]["labels"]["accelerator"]) for i in range(GPUS_PER_NODE)]
        published = resource_slice(name, gpus)
        yield f"resourceslices/{published['metadata']['name']}", json.dumps(published)
        held = claim(name, gpus_of(GPUS_PER_NODE))
        held["metadata"]["namespace"] = "default"
        results = [{"request": "gpus", "driver": NVIDIA, "pool": name, "device": gpu["name"]} for gpu in gpus]
        held["status"] = {"allocation": {"devices": {"results": results}}}
        yield f"resourceclaims/default/{name}", json.dumps(held)


def _claiming(job: Json, template: str) -> Json:
    job = copy.deepcopy(job)
    for role in job["spec"]["pytorchReplicaSpecs"].values():
        pod = role["template"]["spec"]
        pod["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": template}]
        resources = pod["containers"][0]["resources"]
        for side in resources.values():
            side.pop("nvidia.com/gpu", None)
        resources["claims"] = [{"name": "gpus"}]
    return job


def measure(nodes: int = 5000, rounds: int = 3, seconds: int = 5) -> None:
    print(f"\n{nodes:,} nodes with {nodes * GPUS_PER_NODE:,} devices; medians of {rounds} rounds of {seconds} s")
    # Watching etcd directly spares the API server a copy of each object.
    with ControlPlane("--watch-cache=false") as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        job = applied_job(cluster)
        job["metadata"]["namespace"] = cluster.create_namespace(NAMESPACE)
        manifests = [device_class(NVIDIA, f"device.driver == '{NVIDIA}' && {OF_GPU}.type == 'gpu'")]
        for name, count in (("fits", GPUS_PER_NODE), ("too-many", GPUS_PER_NODE + 1)):
            devices = gpus_of(count)
            devices["requests"][0]["exactly"]["selectors"] = selecting(f"{OF_GPU}.productName == 'h100'")
            manifests.append(claim_template(name, devices))
        for manifest in manifests:
            cluster.api.post(path_of_device_object(manifest, NAMESPACE), manifest).check()
        cluster.store_directly(_objects(nodes))
        with Gate("--kubeconfig", cluster.kubeconfig(), "--namespace", "default", policy=POLICY) as gate:
            wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "the cluster to be cached", timeout=300)
            warnings = cluster_warnings(gate, _claiming(job, "too-many"))
            job = _claiming(job, "fits")
            started = time.monotonic()
            cluster_warnings(gate, job)
            print(f"  The first review of a template takes {(time.monotonic() - started) * 1000:.0f} ms")
            if not any("claims 9 devices" in each for each in warnings) or any(
                "devices" in each for each in cluster_warnings(gate, job)
            ):
                raise SystemExit(f"the job is not judged against the devices: {warnings}")
            compare_reviews(gate, job, rounds, seconds)
            print(f"  The peak is {peak_mb(gate.process):.1f} MB")
