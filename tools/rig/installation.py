"""The shipped manifests on a control plane, with processes on loopback in place of the pods.

Two things differ from a cluster. The Service is an ExternalName for a Balancer, so the API server still checks the
certificate against the Service's name. And a replica reads its ServiceAccount's token from a kubeconfig.
"""

import base64
import shutil
from pathlib import Path

import yaml

from rig.balancer import Balancer
from rig.control_plane import ControlPlane
from rig.paths import ROOT, jobgate_binary
from rig.process import Process, free_port, scratch_dir
from rig.rest import JSON_PATCH, Json, Rest
from rig.wait import wait_for

NAMESPACE = "jobgate-system"
ACCOUNT = f"system:serviceaccount:{NAMESPACE}:jobgate"
SERVICE_NAME = f"jobgate.{NAMESPACE}.svc"
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/jobgate-tls"
DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/jobgate"
POLICY = f"/api/v1/namespaces/{NAMESPACE}/configmaps/jobgate-policy"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/jobgate"
VALIDATOR = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/jobgate"
MUTATOR = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/jobgate"


def write_overlay(folder: Path, base: str, source: Path = ROOT, **fields: object) -> Path:
    """An overlay of a copy of manifests/, as a user would write it. Paths start with "manifests"."""
    shutil.copytree(source / "manifests", folder / "manifests", dirs_exist_ok=True)
    (folder / "kustomization.yaml").write_text(yaml.safe_dump({"resources": [base], **fields}))
    return folder


class Replica:
    """One pod's process. `http` asks as the kubelet does, without checking the certificate."""

    def __init__(self, binary: Path, args: list[str], folder: Path) -> None:
        self.port = free_port()
        self.http = Rest(self.port, None)
        self.process = Process([binary, *args, f"--listen=127.0.0.1:{self.port}"], folder / f"{self.port}.log")

    def wait_until_ready(self) -> None:
        self.process.wait_until(lambda: self.http.get("/readyz").ok, timeout=30)


class Installation:
    def __init__(
        self, cluster: ControlPlane, balancer: Balancer, namespace: str = NAMESPACE, name: str = "jobgate"
    ) -> None:
        """`namespace` and `name` are those of a Helm release's objects."""
        self.namespace = namespace
        self.name = name
        self.cluster = cluster
        self.balancer = balancer
        self.dir = scratch_dir("installation")
        self.replicas: list[Replica] = []
        # An upgrade test points these at an older release.
        self.source = ROOT
        self.binary = jobgate_binary()
        # In place of each webhook's own, for a test that counts the calls that fail open.
        self.timeout_seconds: int | None = None

    def path(self, standard: str) -> str:
        """One of this module's paths, such as SECRET, for this installation's namespace and name."""
        collection, _, name = standard.rpartition("/")
        return f"{collection.replace(NAMESPACE, self.namespace)}/{self.name}{name.removeprefix('jobgate')}"

    def route_to_balancer(self) -> None:
        """Does to objects that are already stored what `overlay` does to manifests."""
        service = {"spec": {"type": "ExternalName", "externalName": "localhost"}}
        self.cluster.api.patch(f"/api/v1/namespaces/{self.namespace}/services/{self.name}", service).check()
        for path in (self.path(VALIDATOR), self.path(MUTATOR)):
            count = len(self.cluster.api.get(path).check()["webhooks"])
            self.cluster.api.patch(path, self._port_patch(count), JSON_PATCH).check()

    def _port_patch(self, webhooks: int) -> list[Json]:
        return [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/service/port", "value": self.balancer.port}
            for index in range(webhooks)
        ]

    def overlay(self, base: str = "manifests") -> Path:
        """`base`, with its Service led to the balancer."""
        service = [
            {"op": "replace", "path": "/spec", "value": {"type": "ExternalName", "externalName": "localhost"}},
        ]
        patches = [{"target": {"kind": "Service"}, "patch": yaml.safe_dump(service)}]
        for configuration in yaml.safe_load_all((self.source / "manifests" / "base" / "webhooks.yaml").read_text()):
            count = len(configuration["webhooks"])
            steps = self._port_patch(count)
            if self.timeout_seconds:
                paths = (f"/webhooks/{index}/timeoutSeconds" for index in range(count))
                steps += [{"op": "add", "path": path, "value": self.timeout_seconds} for path in paths]
            patches.append({"target": {"kind": configuration["kind"]}, "patch": yaml.safe_dump(steps)})
        return write_overlay(self.dir / f"overlay-{self.source.name}", base, self.source, patches=patches)

    def apply(self, base: str = "manifests") -> None:
        self.cluster.kubectl("apply", "-k", self.overlay(base))
        self.mount_policy()

    def mount_policy(self) -> None:
        """Projects the ConfigMap as the kubelet does: a new folder, and then one swap of the link `..data`."""
        mount = self.dir / "policy"
        config_map = self.cluster.api.get(self.path(POLICY)).check()
        version = mount / f"..{config_map['metadata']['resourceVersion']}"
        version.mkdir(parents=True, exist_ok=True)
        for name, text in config_map["data"].items():
            (version / name).write_text(text)
        (mount / "..new").symlink_to(version.name)
        (mount / "..new").replace(mount / "..data")
        for name in config_map["data"]:
            if not (mount / name).is_symlink():
                (mount / name).symlink_to(f"..data/{name}")

    def set_policy(self, spec: Json) -> None:
        policy = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "test"}, "spec": spec}
        self.cluster.api.patch(self.path(POLICY), {"data": {"policy.yaml": yaml.safe_dump(policy)}}).check()
        self.mount_policy()

    def start(self, count: int, *extra: str) -> list[Replica]:
        """Starts replicas together, with the Deployment's arguments, and sends them traffic once they are ready."""
        container = self.cluster.api.get(self.path(DEPLOYMENT)).check()["spec"]["template"]["spec"]["containers"][0]
        account = f"system:serviceaccount:{self.namespace}:{self.name}"
        ours = [
            f"--kubeconfig={self.cluster.kubeconfig(account)}",
            f"--namespace={self.namespace}",
            f"--policy={self.dir / 'policy'}",
            *extra,
        ]
        replaced = {"--in-cluster", "--listen", *(flag.partition("=")[0] for flag in ours)}
        args = [arg for arg in container["args"] if arg.partition("=")[0] not in replaced]
        started = [Replica(self.binary, [*args, *ours], self.dir) for _ in range(count)]
        self.replicas += started
        for replica in started:
            replica.wait_until_ready()
            self.balancer.backends = [*self.balancer.backends, replica.port]
        return started

    def replace(self, old: Replica, *extra: str) -> Replica:
        """One step of a rolling update. The endpoint goes only after the signal, as it does in a cluster.

        A second signal ends the old replica's --shutdown-delay, so a test can give one that no busy machine outlasts.
        """
        (new,) = self.start(1, *extra)
        old.process.popen.terminate()
        wait_for(lambda: old.http.get("/readyz").status == 503, "the old replica to go unready")
        self.balancer.drain(old.port)
        old.process.popen.terminate()
        if code := old.process.popen.wait(30):
            raise RuntimeError(f"the old replica exited with {code}")
        return new

    def logged_errors(self) -> list[str]:
        lines = (line for replica in self.replicas for line in replica.process.log().splitlines())
        return [line for line in lines if '"level":"error"' in line]

    def kill_replicas(self) -> None:
        self.balancer.backends = []
        for replica in self.replicas:
            replica.http.close()
            replica.process.kill()
        self.replicas = []

    def secret(self) -> dict[str, str]:
        data = self.cluster.api.get(self.path(SECRET)).json.get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def ca_bundles(self) -> set[str]:
        """The distinct caBundles of all the webhooks."""
        webhooks = [
            webhook
            for path in (VALIDATOR, MUTATOR)
            for webhook in self.cluster.api.get(self.path(path)).json["webhooks"]
        ]
        return {base64.b64decode(webhook["clientConfig"].get("caBundle", "")).decode() for webhook in webhooks}
