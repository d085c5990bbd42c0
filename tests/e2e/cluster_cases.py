"""Generates jobs with the clusters that they are sent to. Nothing here knows whether a job can run."""

import copy
import random
from dataclasses import dataclass, field

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
IMAGE = "registry.example.com/train:1"
MODELS = ("A100", "H100", "L4")

# A Kubeflow kind's version, the field that has its roles, its container, and the port that its operator adds.
KUBEFLOW = {
    "PyTorchJob": ("v1", "pytorchReplicaSpecs", "pytorch", 23456),
    "TFJob": ("v1", "tfReplicaSpecs", "tensorflow", 2222),
    "JAXJob": ("v1", "jaxReplicaSpecs", "jax", 6666),
    "MPIJob": ("v2beta1", "mpiReplicaSpecs", "main", None),
}
# The last role has several pods, and the others have one.
ROLES = {
    "PyTorchJob": ("Master", "Worker"),
    "elastic PyTorchJob": ("Worker",),
    "TFJob": ("Chief", "PS", "Worker"),
    "JAXJob": ("Worker",),
    "MPIJob": ("Launcher", "Worker"),
    "JobSet": ("driver", "workers"),
    "TrainJob": ("node",),
    "Volcano Job": ("lead", "worker"),
    "elastic Volcano Job": ("worker",),
    "batch Job": ("main",),
}
INIT_PYTORCH = {
    "name": "init-pytorch",
    "image": IMAGE,
    "resources": {"requests": {"cpu": "50m", "memory": "10Mi"}, "limits": {"cpu": "100m", "memory": "20Mi"}},
}
HARDENED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "seccompProfile": {"type": "RuntimeDefault"},
    "capabilities": {"drop": ["ALL"]},
}
# Each is merged into a pod's spec, or into its container's security context.
POD_PRIVILEGES = (
    {"hostIPC": True},
    {"hostPID": False},
    {"volumes": [{"name": "data", "hostPath": {"path": "/data"}}]},
    {"volumes": [{"name": "data", "nfs": {"server": "files.example.com", "path": "/data"}}]},
    {"volumes": [{"name": "data", "emptyDir": {"medium": "Memory"}}]},
    {"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_keepalive_time", "value": "60"}]}},
    {"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1024"}]}},
    {"securityContext": {"seccompProfile": {"type": "Unconfined"}}},
    {"securityContext": {"runAsUser": 1000, "fsGroup": 1000}},
)
CONTAINER_PRIVILEGES = (
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"capabilities": {"add": ["IPC_LOCK"], "drop": ["ALL"]}},
    {"capabilities": {"add": ["CHOWN"], "drop": ["ALL"]}},
    {"capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}},
    {"capabilities": {"drop": ["NET_RAW"]}},
    {"runAsUser": 0, "runAsNonRoot": False},
    {"seLinuxOptions": {"type": "container_engine_t"}},
    {"appArmorProfile": {"type": "Unconfined"}},
)


@dataclass
class Role:
    name: str
    replicas: int
    needed: int  # How many must run at once.
    spec: dict

    @property
    def container(self):
        return self.spec["containers"][0]

    @property
    def template(self):
        return {"metadata": {"labels": {"app": "train", "role": self.name.lower()}}, "spec": self.spec}


@dataclass
class Case:
    name: str  # Of its namespace, and the start of the name of whatever it has outside that.
    kind: str
    roles: list[Role] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    namespace_labels: dict = field(default_factory=dict)
    nodes: list[dict] = field(default_factory=list)
    objects: list[dict] = field(default_factory=list)

    def manifests(self):
        """The job, after its runtime if it has one."""
        last, kind = self.roles[-1], self.kind.removeprefix("elastic ")
        if kind in KUBEFLOW:
            version, roles_field, _, _ = KUBEFLOW[kind]
            spec = {roles_field: {r.name: {"replicas": r.replicas, "template": r.template} for r in self.roles}}
            if kind != self.kind:
                bounds = {"minReplicas": last.needed, "maxReplicas": last.replicas}
                spec["elasticPolicy"] = {"rdzvBackend": "c10d", **bounds}
            return [self._manifest(f"kubeflow.org/{version}", kind, spec)]
        if kind == "Volcano Job":
            tasks = [{"name": r.name, "replicas": r.replicas, "template": r.template} for r in self.roles]
            tasks[-1]["minAvailable"] = last.needed
            spec = {"minAvailable": sum(role.needed for role in self.roles), "tasks": tasks}
            return [self._manifest("batch.volcano.sh/v1alpha1", "Job", spec)]
        if kind == "batch Job":
            return [self._manifest("batch/v1", "Job", _job_spec(last))]
        jobs = [{"name": role.name, "template": {"spec": _job_spec(role)}} for role in self.roles]
        if kind == "JobSet":
            return [self._manifest("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": jobs})]
        labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
        jobs[0]["template"] = {"metadata": {"labels": labels}, "spec": {"template": last.template}}
        runtime = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": jobs}}}
        spec = {"runtimeRef": {"name": "train", "kind": "TrainingRuntime"}, "trainer": {"numNodes": last.replicas}}
        version = "trainer.kubeflow.org/v1alpha1"
        return [self._manifest(version, "TrainingRuntime", runtime), self._manifest(version, "TrainJob", spec)]

    def pods(self):
        """Those that must exist together, with what their operator adds."""
        port = KUBEFLOW.get(self.kind.removeprefix("elastic "), (None,))[-1]
        for role in self.roles:
            for number in range(role.needed):
                pod = copy.deepcopy(role.template)
                pod["metadata"]["name"] = f"{role.name.lower()}-{number}"
                if port:
                    pod["spec"]["containers"][0].setdefault("ports", []).append({"containerPort": port})
                if (self.kind, role.name) == ("PyTorchJob", "Worker"):
                    pod["spec"].setdefault("initContainers", []).append(INIT_PYTORCH)
                yield pod

    def _manifest(self, api_version, kind, spec):
        metadata = {"name": "train", "namespace": self.name}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _job_spec(role):
    return {"parallelism": role.replicas, "completions": role.replicas, "template": role.template}


class Generator:
    """Starts from a job and nodes that mostly suit each other, and adds one to three of TOPICS."""

    def __init__(self, seed, name):
        self.random = random.Random(f"{seed} {name}")
        self.case = Case(name, self.pick(*ROLES))
        self.add_roles()
        self.add_nodes()
        self.case.topics = self.random.sample(TOPICS, self.pick(1, 1, 2, 2, 3))
        for topic in sorted(self.case.topics, key=TOPICS.index):
            getattr(self, topic)()

    def pick(self, *choices):
        return copy.deepcopy(self.random.choice(choices))

    def chance(self, probability):
        return self.random.random() < probability

    def some_roles(self):
        return self.case.roles if self.chance(0.6) else self.case.roles[-1:]

    def add(self, api_version, kind, name, **fields):
        self.case.objects.append({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields})
        return self.case.objects[-1]

    def resources(self, gpus):
        cpu, memory = self.pick(500, 1000, 2000, 4000), self.pick(1, 2, 4, 8)
        sizes = {"cpu": f"{cpu}m", "memory": f"{memory}Gi"}
        doubled = {"cpu": f"{2 * cpu}m", "memory": f"{2048 * memory}Mi"}
        stated = self.pick({}, {"requests": sizes}, {"limits": sizes}, *[{"requests": sizes, "limits": doubled}] * 3)
        if gpus:
            stated.setdefault("limits", {})[GPU] = gpus
        return stated

    def add_roles(self):
        kind, names = self.case.kind, ROLES[self.case.kind]
        container = KUBEFLOW[plain][2] if (plain := kind.removeprefix("elastic ")) in KUBEFLOW else "node"
        for name in names:
            replicas = self.pick(1, 2, 2, 3, 4) if name == names[-1] else 1
            needed = 1 if kind == "batch Job" else self.random.randint(1, replicas) if kind != plain else replicas
            gpus = self.pick(1, 1, 2, 4) if name == names[-1] else self.pick(0, 0, 1)
            main = {"name": container, "image": IMAGE, "command": ["train"], "resources": self.resources(gpus)}
            self.case.roles.append(Role(name, replicas, needed, {"restartPolicy": "Never", "containers": [main]}))

    def add_nodes(self):
        for pool in range(self.pick(1, 2, 2, 3)):
            size = {"cpu": self.pick("16", "31850m"), "memory": self.pick("64Gi", "128G"), "pods": "110"}
            size |= {GPU: self.pick("4", "8", "8")} if pool == 0 or self.chance(0.6) else {}
            labels = {"pool": f"pool-{pool}", "generation": str(pool + 3)}
            labels |= {"gpu": MODELS[pool]} if GPU in size else {}
            for _ in range(self.pick(1, 2, 2, 3)):
                name = f"{self.case.name}-{len(self.case.nodes)}"
                metadata = {"name": name, "labels": {HOSTNAME: name, ZONE: self.pick("a", "b", "c"), **labels}}
                status = {"capacity": dict(size), "allocatable": dict(size)}
                self.case.nodes.append({"metadata": metadata, "spec": {"taints": []}, "status": status})

    def size(self):
        role = self.random.choice(self.case.roles)
        resource, amount = self.pick(
            *((GPU, count) for count in (4, 8, 16)),
            *(("cpu", count) for count in ("16", "16001m", "32")),
            *(("memory", size) for size in ("64Gi", "119Gi", "120Gi")),
            ("ephemeral-storage", "10Gi"),
            ("example.com/fpga", 1),
        )
        role.container["resources"].get("requests", {}).pop(resource, None)
        role.container["resources"].setdefault("limits", {})[resource] = amount
        if resource not in self.case.nodes[0]["status"]["capacity"] and self.chance(0.7):
            for node in self.case.nodes:
                for side in node["status"].values():
                    side[resource] = "40Gi" if resource == "ephemeral-storage" else "2"

    def gang(self):
        workers = self.case.roles[-1]
        more = self.pick(1, 2, 4)
        workers.replicas += more
        workers.needed += 0 if self.case.kind == "batch Job" else more
        workers.container["resources"].setdefault("limits", {})[GPU] = self.pick(2, 3, 4, 8)
        if self.chance(0.2):
            for node in self.case.nodes:
                node["status"]["allocatable"]["pods"] = self.pick("1", "2")

    def more_containers(self):
        for role in self.some_roles():
            for name in self.random.sample(("fetch", "proxy", "logs"), self.pick(1, 2, 3)):
                sizes = {"cpu": self.pick("250m", "2", "8", "14"), "memory": "1Gi"}
                container = {"name": name, "image": IMAGE, "resources": self.pick({}, *[{"limits": sizes}] * 3)}
                container |= {"restartPolicy": "Always"} if name == "proxy" else {}
                role.spec.setdefault("containers" if name == "logs" else "initContainers", []).append(container)

    def pod_security(self):
        level = self.pick("privileged", "baseline", "baseline", "restricted", "restricted")
        mode = "pod-security.kubernetes.io/" + self.pick("warn", *["enforce"] * 7)
        self.case.namespace_labels |= {mode: level, f"{mode}-version": self.pick("latest", "v1.21", "v1.28", "v1.31")}
        if level == "restricted" and self.chance(0.85):
            for role in self.case.roles:
                for container in role.spec["containers"] + role.spec.get("initContainers", []):
                    container["securityContext"] = copy.deepcopy(HARDENED)
        role = self.random.choice(self.case.roles)
        if self.chance(0.4):
            role.spec |= self.pick(*POD_PRIVILEGES)
        elif self.chance(0.7):
            role.container.setdefault("securityContext", {}).update(self.pick(*CONTAINER_PRIVILEGES))

    def limit_range(self):
        of_containers = self.pick(
            {"max": {"cpu": self.pick("2", "4", "8")}},
            {"max": {GPU: self.pick("1", "2", "4")}},
            {"min": {"memory": self.pick("8Mi", "1Gi", "2Gi")}},
            {"default": {"cpu": self.pick("1", "4", "20"), "memory": "4Gi"}},
            {"defaultRequest": {"cpu": "250m", "memory": "1Gi"}, "default": {"cpu": "8", "memory": "16Gi"}},
            {"maxLimitRequestRatio": {"cpu": self.pick("1500m", "2", "3")}, "default": {"cpu": "4"}},
        )
        of_pods = self.pick({"max": {"memory": self.pick("8Gi", "16Gi")}}, {"min": {"cpu": self.pick("500m", "1")}})
        items = [{"type": "Container", **of_containers}, {"type": "Pod", **of_pods}]
        self.add("v1", "LimitRange", "sizes", spec={"limits": self.pick(items[:1], items[:1], items[1:], items)})

    def quota(self):
        pods = sum(role.needed for role in self.case.roles)
        gpus = sum(role.needed * role.container["resources"].get("limits", {}).get(GPU, 0) for role in self.case.roles)
        counts = {"pods": pods + self.pick(-1, 0, 0, 1)}
        sizes = self.pick(
            {self.pick("cpu", "requests.cpu", "limits.cpu"): self.pick("4", "8", "16", "64")},
            {self.pick("memory", "requests.memory", "limits.memory"): self.pick("16Gi", "32Gi", "128Gi")},
        )
        devices = {self.pick("", "limits.", *["requests."] * 6) + GPU: gpus + self.pick(-1, 0, 0, 4)}
        spec = {"hard": self.pick(counts, sizes, devices, devices, sizes | devices)}
        if self.chance(0.25):
            scope = self.pick("BestEffort", "NotBestEffort", "Terminating", "NotTerminating")
            spec = {"hard": counts if scope == "BestEffort" else self.pick(counts, sizes, devices), "scopes": [scope]}
            if self.chance(0.5):
                self.case.roles[-1].spec["activeDeadlineSeconds"] = 3600
        elif self.chance(0.3):
            scope = {"scopeName": "PriorityClass", "operator": self.pick("In", "NotIn", "Exists", "DoesNotExist")}
            scope |= {"values": [self.pick("everyday", f"{self.case.name}-high")]} if "In" in scope["operator"] else {}
            spec["scopeSelector"] = {"matchExpressions": [scope]}
        self.add("v1", "ResourceQuota", "team", spec=spec)

    def priority_class(self):
        self.add("scheduling.k8s.io/v1", "PriorityClass", f"{self.case.name}-high", value=1000)
        stated = self.pick({}, {}, {}, {"priority": 1000}, {"priority": 5}, {"preemptionPolicy": "Never"})
        stated["priorityClassName"] = f"{self.case.name}-{self.pick('high', 'high', 'high', 'urgent')}"
        for role in self.case.roles:
            role.spec |= stated

    def runtime_class(self):
        fields = self.pick({}, {"overhead": {"podFixed": {"cpu": self.pick("250m", "7", "15"), "memory": "1Gi"}}})
        selector = {"nodeSelector": {"pool": self.pick("pool-0", "pool-1")}}
        fields |= self.pick({}, {"scheduling": selector}, {"scheduling": {"tolerations": [{"operator": "Exists"}]}})
        self.add("node.k8s.io/v1", "RuntimeClass", f"{self.case.name}-vm", handler="vm", **fields)
        for role in self.some_roles():
            role.spec["runtimeClassName"] = f"{self.case.name}-{self.pick('other', *['vm'] * 6)}"
            if self.chance(0.1):
                role.spec["overhead"] = {"memory": "1024Mi", "cpu": "250m"}

    def service_account(self):
        self.add("v1", "ServiceAccount", "trainer")
        for role in self.some_roles():
            key = self.pick("serviceAccountName", "serviceAccountName", "serviceAccount")
            role.spec[key] = self.pick("trainer", "trainer", "default", "trainers")

    def claim(self):
        roles = self.some_roles()
        # Whether a ReadWriteOnce disk serves several pods shows only when a kubelet attaches it.
        alone = ("ReadWriteOnce",) if sum(role.replicas for role in roles) == 1 else ()
        mode = self.pick("ReadWriteMany", "ReadOnlyMany", "ReadWriteOncePod", *alone)
        size, volume = {"storage": "1Gi"}, f"{self.case.name}-corpus"
        source = {"csi": {"driver": "disks.example.com", "volumeHandle": volume}}
        self.add("v1", "PersistentVolume", volume, spec={"accessModes": [mode], "capacity": size, **source})
        spec = {"accessModes": [mode], "resources": {"requests": size}, "volumeName": volume}
        claim = self.add("v1", "PersistentVolumeClaim", "corpus", spec=spec)
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        mounted = {"name": "corpus", "persistentVolumeClaim": {"claimName": self.pick("corpora", *["corpus"] * 4)}}
        for role in roles:
            role.spec.setdefault("volumes", []).append(mounted)
            role.container["volumeMounts"] = [{"name": "corpus", "mountPath": "/corpus"}]

    def selector(self):
        choices = ({"gpu": self.pick("a100", "A100", *MODELS)}, {"pool": "pool-0"}, {ZONE: self.pick("a", "b")})
        selector = self.pick(*choices) | self.pick({}, {}, *choices)
        for role in self.some_roles():
            role.spec["nodeSelector"] = selector

    def node_affinity(self):
        def requirement():
            key, operator, values = self.pick(
                ("gpu", self.pick("In", "NotIn"), self.random.sample(MODELS, self.pick(1, 2))),
                (ZONE, self.pick("In", "NotIn"), self.random.sample("abc", self.pick(1, 2))),
                (self.pick("gpu", "spot"), self.pick("Exists", "DoesNotExist"), []),
                ("generation", self.pick("Gt", "Lt"), [self.pick("2", "3", "4")]),
            )
            return {"key": key, "operator": operator, "values": values}

        terms = [{"matchExpressions": [requirement() for _ in range(self.pick(1, 1, 2))]} for _ in range(2)]
        by_name = {"key": "metadata.name", "operator": self.pick("In", "NotIn"), "values": [f"{self.case.name}-0"]}
        required = {REQUIRED: {"nodeSelectorTerms": self.pick(terms, terms, terms[:1], [{"matchFields": [by_name]}])}}
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": terms[0]}]}
        affinity = self.pick(preferred, *[required] * 5)
        for role in self.some_roles():
            role.spec.setdefault("affinity", {})["nodeAffinity"] = affinity

    def taints(self):
        taint = {"key": "team", "value": "speech", "effect": self.pick("NoSchedule", "NoExecute", "PreferNoSchedule")}
        everywhere = self.chance(0.5)
        for node in self.case.nodes:
            if everywhere or node["metadata"]["labels"]["pool"] == "pool-0":
                node["spec"]["taints"].append(taint)
        if self.chance(0.2):
            self.case.nodes[0]["spec"]["unschedulable"] = True
        toleration = self.pick(
            taint,
            taint | {"value": "vision"},
            {"key": "team", "operator": "Exists"},
            {"key": "team", "operator": "Exists", "effect": "NoSchedule"},
            {"key": "spot", "operator": "Exists"},
            {"operator": "Exists"},
        )
        for role in self.some_roles():
            role.spec["tolerations"] = [toleration]

    def host_ports(self):
        port = {"name": "metrics", "containerPort": 9400}
        on_host_network = self.chance(0.5)
        for role in self.some_roles():
            if on_host_network:
                role.spec |= {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}
            if not on_host_network or self.chance(0.5):
                bound = {"hostPort": 9400, **self.pick({}, {}, {"protocol": "UDP"}, {"hostIP": "0.0.0.0"})}
                role.container["ports"] = [port | ({} if on_host_network else bound)]

    def anti_affinity(self):
        labels = self.pick({"app": "train"}, {"app": "train"}, {"role": self.case.roles[-1].name.lower()}, {"app": "b"})
        term = {"labelSelector": {"matchLabels": labels}, "topologyKey": self.pick(HOSTNAME, HOSTNAME, ZONE)}
        for role in self.some_roles():
            role.spec.setdefault("affinity", {})["podAntiAffinity"] = {REQUIRED: [term]}


# In the order in which they are applied: a quota is set near the job's final size.
TOPICS = [
    "size",
    "gang",
    "more_containers",
    "pod_security",
    "limit_range",
    "quota",
    "priority_class",
    "runtime_class",
    "service_account",
    "claim",
    "selector",
    "node_affinity",
    "taints",
    "host_ports",
    "anti_affinity",
]
