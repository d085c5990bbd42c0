"""Generates small clusters with jobs that have an affinity, a spread or volumes. It knows of none if it can run."""

import copy
import random
from dataclasses import dataclass, field

from cluster_cases import GPU, HOSTNAME, IMAGE, REQUIRED, ZONE

# Each try of a case has a namespace of its own. Its name takes the place of this in the names of volumes and classes.
TRY = "the-try"
# Keeps each case's pods to its own nodes.
OWNER = "example.com/placement-case"
JOB_LABEL = "training.kubeflow.org/job-name"
ROLE_LABEL = "training.kubeflow.org/replica-type"
TOPICS = ("affinity", "anti_affinity", "spread", "volume")


@dataclass
class Role:
    name: str
    replicas: int
    spec: dict


@dataclass
class Case:
    name: str
    topics: list[str] = field(default_factory=list)
    nodes: list[dict] = field(default_factory=list)
    objects: list[dict] = field(default_factory=list)
    roles: list[Role] = field(default_factory=list)

    def manifest(self):
        specs = {
            role.name: {
                "replicas": role.replicas,
                "template": {"metadata": {"labels": {"app": "a"}}, "spec": role.spec},
            }
            for role in self.roles
        }
        spec = {"pytorchReplicaSpecs": specs}
        return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "job"}, "spec": spec}

    def pods(self):
        for role in self.roles:
            labels = {"app": "a", JOB_LABEL: "job", ROLE_LABEL: role.name.lower()}
            for index in range(role.replicas):
                metadata = {"name": f"job-{role.name.lower()}-{index}", "labels": dict(labels)}
                yield {"metadata": metadata, "spec": copy.deepcopy(role.spec)}


class Generator:
    def __init__(self, seed, name, topics=TOPICS, plain=0.0):
        self.random = random.Random(f"{seed} {name}")
        self.case = Case(name)
        # A spread may count nodes that the pod does not select, so no two cases share these keys.
        self.rack, self.zone = f"{name}.example.com/rack", f"{name}.example.com/zone"
        self.add_nodes()
        self.add_roles()
        if not self.chance(plain):
            self.case.topics = [self.pick(*topics) for _ in range(self.pick(1, 1, 2))]
        for topic in self.case.topics:
            getattr(self, topic)()

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def add_node(self, zone, rack, gpus):
        name = f"{self.case.name}-{len(self.case.nodes)}"
        labels = {OWNER: self.case.name, HOSTNAME: name, "pool": "gpu" if gpus else "cpu", ZONE: zone, self.zone: zone}
        if not self.chance(0.05):
            labels[self.rack] = rack
        size = {"cpu": "32", "memory": "256Gi", "pods": "110"} | ({GPU: str(gpus)} if gpus else {})
        taints = [{"key": "team", "value": "other", "effect": "NoSchedule"}] if self.chance(0.08) else []
        status = {"capacity": size, "allocatable": dict(size)}
        self.case.nodes.append(
            {"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": status}
        )

    def add_nodes(self):
        for zone in "abc"[: self.pick(1, 2, 2, 3)]:
            for rack in range(self.pick(1, 1, 2)):
                for _ in range(self.pick(1, 2, 2, 3)):
                    self.add_node(zone, f"{zone}{rack}", self.pick(8, 8, 8, 4))
        if self.chance(0.3):
            zone = self.pick("a", "d")
            self.add_node(zone, f"{zone}9", 0)

    def add_roles(self):
        gpus = self.pick(2, 4, 4, 8)
        selector = {OWNER: self.case.name} | ({"pool": "gpu"} if self.chance(0.4) else {})

        def spec(count):
            resources = {"limits": {"cpu": "2", "memory": "1Gi"} | ({GPU: str(count)} if count else {})}
            return {
                "nodeSelector": dict(selector),
                "containers": [{"name": "pytorch", "image": IMAGE, "resources": resources}],
            }

        if self.chance(0.5):
            self.case.roles.append(Role("Master", 1, spec(self.pick(gpus, gpus, 0))))
        self.case.roles.append(Role("Worker", self.pick(2, 2, 3, 4, 5), spec(gpus)))

    def some_roles(self):
        return self.pick(self.case.roles, self.case.roles, self.case.roles[-1:])

    def selector(self):
        role = self.pick(*self.case.roles).name.lower()
        return self.pick(
            {"matchLabels": {"app": "a"}},
            {"matchLabels": {JOB_LABEL: "job"}},
            {"matchLabels": {JOB_LABEL: "job", ROLE_LABEL: role}},
            {"matchExpressions": [{"key": "app", "operator": "In", "values": ["a", "b"]}]},
            {
                "matchExpressions": [
                    {"key": "app", "operator": "Exists"},
                    {"key": "tier", "operator": "NotIn", "values": ["x"]},
                ]
            },
            {"matchLabels": {"app": "a" if self.chance(0.7) else "cache"}},
        )

    def topology(self):
        return "example.com/nowhere" if self.chance(0.03) else self.pick(HOSTNAME, self.rack, self.rack, self.zone)

    def add_term(self, kind):
        term = {"labelSelector": self.selector(), "topologyKey": self.topology()}
        if "matchExpressions" in term["labelSelector"] and self.chance(0.2):
            term["matchLabelKeys"] = [ROLE_LABEL]
        for role in self.some_roles():
            role.spec.setdefault("affinity", {}).setdefault(kind, {REQUIRED: []})[REQUIRED].append(term)

    def affinity(self):
        self.add_term("podAffinity")

    def anti_affinity(self):
        self.add_term("podAntiAffinity")

    def spread(self):
        key = self.topology()
        constraint = {"labelSelector": self.selector(), "topologyKey": key, "maxSkew": self.pick(1, 1, 2)}
        constraint["whenUnsatisfiable"] = "ScheduleAnyway" if self.chance(0.1) else "DoNotSchedule"
        if constraint["whenUnsatisfiable"] == "DoNotSchedule" and self.chance(0.3):
            constraint["minDomains"] = self.pick(2, 3, 4)
        if self.chance(0.2):
            constraint["nodeTaintsPolicy"] = "Honor"
        if key != HOSTNAME and self.chance(0.2):
            constraint["nodeAffinityPolicy"] = "Ignore"
        for role in self.some_roles():
            constraints = role.spec.setdefault("topologySpreadConstraints", [])
            if all(other["topologyKey"] != key for other in constraints):
                constraints.append(constraint)

    def add_volume(self, name, spec):
        """It is in one or two zones, on one node, or anywhere."""
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}
        spec |= {"accessModes": ["ReadWriteMany"], "nfs": {"server": "files.example.com", "path": "/"}}
        zones = self.random.sample("abc", self.pick(1, 1, 2))
        node = self.pick(*self.case.nodes)["metadata"]["name"]
        place = self.pick((ZONE, zones), (ZONE, zones), (HOSTNAME, [node]), "labels", None)
        if place == "labels":
            volume["metadata"]["labels"] = {ZONE: "__".join(zones)}
        elif place:
            term = {"matchExpressions": [{"key": place[0], "operator": "In", "values": place[1]}]}
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        self.case.objects.append(volume)
        return volume

    def volume(self):
        name = f"data-{len(self.case.objects)}"
        shared = f"{TRY}-{name}"
        spec = {
            "accessModes": ["ReadWriteMany"],
            "resources": {"requests": {"storage": "2Gi"}},
            "storageClassName": shared,
        }
        form = self.pick("bound", "bound", "bound", "local", "local", "no class")
        if form == "bound":
            self.add_volume(shared, {"capacity": {"storage": "2Gi"}, "storageClassName": shared})
            spec["volumeName"] = shared
        elif form == "local":
            kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": shared}}
            mode = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
            self.case.objects.append(kind | mode)
            for number in range(self.pick(0, 1, 2, 2)):
                size = {"storage": self.pick("1Gi", "2Gi", "4Gi")}
                self.add_volume(f"{shared}-{number}", {"capacity": size, "storageClassName": shared})["metadata"].pop(
                    "labels", 0
                )
        self.case.objects.append(
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}
        )
        for role in self.some_roles():
            role.spec.setdefault("volumes", []).append({"name": name, "persistentVolumeClaim": {"claimName": name}})
