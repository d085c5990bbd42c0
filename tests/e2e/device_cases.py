"""Generates nodes with devices, and a job that claims some of them."""

import random
from dataclasses import dataclass, field

from rig.devices import NVIDIA, claim, claim_template, device_class, nvidia_gpu, resource_slice, selecting

OF_GPU = f"device.attributes['{NVIDIA}']"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
PRODUCTS = ("H100", "A100", "L4")
PROFILES = ("1g.10gb", "2g.20gb", "3g.40gb")
MIG, AMD, NETWORK, OWN = "mig.nvidia.com", "gpu.amd.com", "dra.net", "h100.example.com"
# The scheduler of 1.34 binds a pod that asks for deviceclass.resource.kubernetes.io/CLASS, but gives it no device.
BY_CLASS = "example.com/card"
CLASSES = [
    device_class(NVIDIA, f"device.driver == '{NVIDIA}' && {OF_GPU}.type == 'gpu'"),
    device_class(MIG, f"device.driver == '{NVIDIA}' && {OF_GPU}.type == 'mig'"),
    device_class(OWN, f"device.driver == '{NVIDIA}' && {OF_GPU}.productName == 'H100'"),
    device_class(AMD, f"device.driver == '{AMD}'"),
    device_class(NETWORK, f"device.driver == '{NETWORK}'"),
]
CLASSES[0]["spec"]["extendedResourceName"] = BY_CLASS


@dataclass
class Role:
    name: str
    replicas: int
    claims: list[dict] = field(default_factory=list)
    limits: dict[str, int] = field(default_factory=dict)

    def pod_spec(self):
        container = {"name": "pytorch", "image": "registry.example.com/a:1", "resources": {"limits": self.limits}}
        return {"containers": [container], "resourceClaims": self.claims}


class DeviceCase:
    def __init__(self, seed, number):
        self.random = random.Random(f"{seed}-{number}")
        self.name = f"devices-{seed}-{number}"
        self.is_exact = True  # The count of its GPUs leaves the scheduler no choice.
        self.nodes = [self._node(str(index)) for index in range(self.random.randint(1, 3))]
        self.objects = []
        self.roles = [self._role("Worker", self.random.choice([1, 1, 2, 2, 3, 4]))]
        if self.chance(0.3):
            self.roles.append(self._role("Master", 1))

    def chance(self, share):
        return self.random.random() < share

    def slices(self, node_names):
        """The scheduler takes devices in their order, so each call has another."""
        for node, by_driver in zip(node_names, self.nodes, strict=True):
            for driver, devices in by_driver.items():
                yield resource_slice(node, self.random.sample(devices, len(devices)), driver)

    def job(self):
        specs = {role.name: {"replicas": role.replicas, "template": {"spec": role.pod_spec()}} for role in self.roles}
        header = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob"}
        return header | {"metadata": {"name": "train", "namespace": self.name}, "spec": {"pytorchReplicaSpecs": specs}}

    def _node(self, name):
        product = self.random.choice(PRODUCTS[:2])
        gpus = [nvidia_gpu(name, index, product) for index in range(self.random.choice([2, 4, 4, 8, 8]))]
        if self.chance(0.25):
            for gpu in self.random.sample(gpus, self.random.randint(1, len(gpus))):
                gpu["taints"] = [{"key": "example.com/reserved", "effect": "NoSchedule"}]
        for index in range(self.random.choice([0, 3, 6])):
            piece = nvidia_gpu(name, index, "MIG") | {"name": f"mig-{index}"}
            piece["attributes"] |= {"type": {"string": "mig"}, "profile": {"string": self.random.choice(PROFILES)}}
            gpus.append(piece)
        cards = [
            {"name": f"nic-{index}", "attributes": {PCIE_ROOT: {"string": f"pci0000:{index:02}"}}}
            for index in range(self.random.choice([1, 2, 4]))
        ]
        others = {AMD: [{"name": f"gpu-{index}"} for index in range(4)]} if self.chance(0.5) else {}
        return {NVIDIA: gpus, NETWORK: cards} | others

    def _selectors(self, class_name):
        if class_name == MIG and self.chance(0.7):
            return selecting(f"{OF_GPU}.profile == '{self.random.choice(PROFILES)}'")
        self.is_exact = self.is_exact and class_name != MIG
        if class_name != NVIDIA or self.chance(0.6):
            return []
        expressions = [
            f"{OF_GPU}.productName == '{self.random.choice(PRODUCTS)}'",
            f"cel.bind(gpu, {OF_GPU}, gpu.productName.lowerAscii().matches('^[ah]100$') && gpu.brand == 'Nvidia')",
            f"{OF_GPU}.driverVersion.isGreaterThan(semver('{self.random.choice([550, 570, 590])}.0.0'))",
            f"device.capacity['{NVIDIA}'].memory.compareTo(quantity('{self.random.choice([40, 79, 80])}Gi')) >= 0",
            f"device.attributes['resource.kubernetes.io'].pcieRoot != 'pci0000:0{self.random.randint(0, 1)}'",
            f"{OF_GPU}.?nvlink.orValue({self.random.choice(['true', 'false'])})",
            f"{OF_GPU}.productname == 'H100'",
        ]
        return selecting(self.random.choice(expressions))

    def _alternative(self):
        class_name = self.random.choices([NVIDIA, MIG, OWN, AMD, "gpu.nvidia.org"], [24, 4, 3, 3, 1])[0]
        wanted = {"deviceClassName": class_name, "selectors": self._selectors(class_name)}
        if self.chance(0.1):
            wanted["allocationMode"], self.is_exact = "All", False
        else:
            wanted["count"] = self.random.choice([1, 1, 1, 2, 2, 3, 4, 8] if class_name == NVIDIA else [1, 1, 2])
        if self.chance(0.3):
            wanted["tolerations"] = [{"key": "example.com/reserved", "operator": "Exists"}]
        return wanted

    def _devices(self):
        if self.chance(0.2):
            self.is_exact = False
            alternatives = [{"name": name, **self._alternative()} for name in ("first", "second")]
            return {"requests": [{"name": "gpus", "firstAvailable": alternatives}]}
        requests = [{"name": "gpus", "exactly": self._alternative()}]
        if self.chance(0.25):
            requests.append({"name": "card", "exactly": {"deviceClassName": NETWORK}})
        concerned = self.random.choice([[], ["gpus"]])
        constraints = [{"matchAttribute": PCIE_ROOT, "requests": concerned}] if self.chance(0.25) else []
        return {"requests": requests, "constraints": constraints}

    def _role(self, name, replicas):
        if self.chance(0.1):
            return Role(name, replicas, limits={BY_CLASS: self.random.choice([1, 2, 4, 8])})
        role = Role(name, replicas)
        for index in range(2 if self.chance(0.15) else 1):
            source = f"{name.lower()}-{index}"
            is_shared = self.chance(0.2)
            self.objects.append((claim if is_shared else claim_template)(source, self._devices()))
            role.claims.append(
                {"name": source, "resourceClaimName" if is_shared else "resourceClaimTemplateName": source}
            )
        return role
