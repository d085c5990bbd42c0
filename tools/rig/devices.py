"""The objects of Dynamic Resource Allocation, with no driver behind them."""

from rig.rest import Json

DRA = "/apis/resource.k8s.io/v1"
NVIDIA = "gpu.nvidia.com"
_VERSION = "resource.k8s.io/v1"


def selecting(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name: str, expression: str) -> Json:
    spec = {"selectors": selecting(expression)}
    return {"apiVersion": _VERSION, "kind": "DeviceClass", "metadata": {"name": name}, "spec": spec}


def nvidia_gpu(node: str, index: int, product: str = "NVIDIA H100 80GB HBM3") -> Json:
    """With the attributes that NVIDIA's driver publishes. Two GPUs share each PCIe root."""
    texts = {
        "type": "gpu",
        "productName": product,
        "architecture": "Hopper",
        "brand": "Nvidia",
        "uuid": f"GPU-{node:0>27}-{index:08}",
        "resource.kubernetes.io/pcieRoot": f"pci0000:{index // 2:02}",
    }
    versions = {"cudaComputeCapability": "9.0.0", "driverVersion": "580.65.6", "cudaDriverVersion": "13.0.0"}
    attributes = {key: {"string": text} for key, text in texts.items()}
    attributes |= {key: {"version": version} for key, version in versions.items()}
    return {"name": f"gpu-{index}", "attributes": attributes, "capacity": {"memory": {"value": "81559Mi"}}}


def resource_slice(node: str, devices: list[Json], driver: str = NVIDIA) -> Json:
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
    return {"apiVersion": _VERSION, "kind": "ResourceSlice", "metadata": {"name": f"{node}-{driver}"}, "spec": spec}


def gpus_of(count: int, class_name: str = NVIDIA) -> Json:
    """The `devices` of a claim."""
    return {"requests": [{"name": "gpus", "exactly": {"deviceClassName": class_name, "count": count}}]}


def claim(name: str, devices: Json) -> Json:
    return {"apiVersion": _VERSION, "kind": "ResourceClaim", "metadata": {"name": name}, "spec": {"devices": devices}}


def claim_template(name: str, devices: Json) -> Json:
    return claim(name, devices) | {"kind": "ResourceClaimTemplate", "spec": {"spec": {"devices": devices}}}


def path_of_device_object(manifest: Json, namespace: str = "") -> str:
    """Where to post any of the above."""
    kind = manifest["kind"].lower()
    scope = f"/namespaces/{namespace}" if kind.startswith("resourceclaim") else ""
    return f"/apis/{manifest['apiVersion']}{scope}/{kind}{'es' if kind.endswith('s') else 's'}"
