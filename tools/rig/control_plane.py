"""A throwaway etcd and kube-apiserver on loopback. There is no kubelet, so no pod ever runs."""

import base64
import http.client
import itertools
import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Self

from rig.certs import make_certificates
from rig.kinds import ALL_KINDS, kind_of
from rig.paths import control_plane_assets, tool
from rig.process import Process, free_port, scratch_dir
from rig.rest import Json, Response, Rest

ADMIN = "admin"
TRAINER_CONTROLLER = "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager"
# Each user's groups. All but the admin may touch only jobs, runtimes and queues.
USERS = {
    ADMIN: ["system:masters"],
    "alice": ["researchers"],
    "bob": ["platform-admins"],
    TRAINER_CONTROLLER: ["system:serviceaccounts", "system:serviceaccounts:kubeflow-system"],
}


class ControlPlane:
    """Use it in a `with` block. `api` is a REST client that acts as the admin."""

    def __init__(self, *api_server_flags: str) -> None:
        self._api_server_flags = api_server_flags
        assets = control_plane_assets()
        if assets is None:
            raise RuntimeError("no control plane: run `tools/install.sh control-plane`, or set KUBEBUILDER_ASSETS")
        self.assets = assets
        self.dir = scratch_dir("control-plane")
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificates = make_certificates(self.dir / "certs")
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._tokens = {user: secrets.token_hex(16) for user in USERS}
        self._processes: list[Process] = []
        self.api = self.client(ADMIN)

    def __enter__(self) -> Self:
        try:
            self._start_etcd()
            self._write_credentials()
            self.start_api_server()
            self._let_users_manage_jobs()
            self.create_namespace("default")
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.api.close()
        for process in reversed(self._processes):
            process.kill()
        shutil.rmtree(self.dir, ignore_errors=True)

    def client(self, user: str) -> Rest:
        return Rest(self.port, self.certificates.ca, self._token(user))

    def kubeconfig(self, user: str = ADMIN) -> Path:
        """A kubeconfig file for one of USERS, or for any `system:serviceaccount:NAMESPACE:NAME` that exists."""
        path = self.dir / f"{user.replace(':', '_')}.kubeconfig"
        cluster = {"server": self.url, "certificate-authority": str(self.certificates.ca)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "rig", "cluster": cluster}],
            "users": [{"name": "rig", "user": {"token": self._token(user)}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "rig"}}],
            "current-context": "rig",
        }
        path.write_text(json.dumps(config))
        return path

    def kubectl(
        self, *args: str | Path, stdin: str | Json = "", user: str = ADMIN, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs the real kubectl, which sees nothing of the caller's own kubeconfig, cache or preferences."""
        result = subprocess.run(
            [self.assets / "kubectl", *args],
            input=stdin if isinstance(stdin, str) else json.dumps(stdin),
            env={**self._environment(), "KUBECONFIG": str(self.kubeconfig(user))},
            capture_output=True,
            text=True,
            timeout=120,
        )
        if check and result.returncode != 0:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))} failed:\n{result.stderr}")
        return result

    def helm(self, *args: str | Path) -> str:
        """Runs the real Helm as the admin, and returns what it printed."""
        env = {**self._environment(), "KUBECONFIG": str(self.kubeconfig())}
        result = subprocess.run([tool("helm"), *args], env=env, capture_output=True, text=True, timeout=600)
        if result.returncode != 0:
            raise RuntimeError(f"helm {' '.join(map(str, args))} failed:\n{result.stderr}")
        return result.stdout

    def forget_discovery(self) -> None:
        """Empties kubectl's cache, which goes stale when a CRD is replaced."""
        shutil.rmtree(self.dir / ".kube", ignore_errors=True)

    def create(self, manifest: Json, namespace: str = "default", dry_run: bool = False) -> Response:
        """Posts a job, runtime or queue as the admin."""
        return self.api.post(kind_of(manifest).path(namespace) + ("?dryRun=All" if dry_run else ""), manifest)

    def create_namespace(self, name: str = "", labels: dict[str, str] | None = None) -> str:
        """Makes a namespace, with the default ServiceAccount that pods need. Returns its name."""
        name = name or f"test-{secrets.token_hex(4)}"
        self._ensure("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels or {}}})
        self._ensure(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return name

    def store_directly(self, objects: Iterable[tuple[str, str]]) -> None:
        """Fills a cluster in seconds, by writing to its etcd: nothing is defaulted or checked.

        Each object is its key below /registry, such as "pods/NAMESPACE/NAME", and its JSON with no resourceVersion.
        """

        def encode(text: str) -> str:
            return base64.b64encode(text.encode()).decode()

        puts = ({"requestPut": {"key": encode(f"/registry/{key}"), "value": encode(text)}} for key, text in objects)
        with closing(http.client.HTTPConnection(self._etcd_url.removeprefix("http://"), timeout=60)) as etcd:
            # etcd takes no more in one transaction.
            while batch := list(itertools.islice(puts, 128)):
                etcd.request("POST", "/v3/kv/txn", json.dumps({"success": batch}))
                reply = etcd.getresponse()
                text = reply.read()
                if reply.status != 200:
                    raise RuntimeError(f"etcd answered {reply.status}: {text!r}")

    def service_account_token(self, namespace: str, name: str) -> str:
        request = {"spec": {"expirationSeconds": 86400}}
        reply = self.api.post(f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", request)
        return str(reply.check()["status"]["token"])

    def start_api_server(self) -> None:
        """Starts it, or starts it again on the same port and data."""
        self._api_server = self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificates.cert}",
            f"--tls-private-key-file={self.certificates.key}",
            f"--token-auth-file={self.dir / 'tokens.csv'}",
            f"--client-ca-file={self.certificates.ca}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.dir / 'signing' / 'tls.crt'}",
            f"--service-account-signing-key-file={self.dir / 'signing' / 'tls.key'}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--allow-privileged",
            *self._api_server_flags,
        )
        self._api_server.wait_until(lambda: self.api.get("/readyz").ok)

    def stop_api_server(self) -> None:
        self._api_server.kill()
        self.api.close()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def start_controller_manager(self, *controllers: str, flags: tuple[str, ...] = ()) -> Process:
        """Runs only the named controllers, such as "job". Kill the result when done; wait on its effects."""
        return self._run(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig()}",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            *flags,
        )

    def start_scheduler(self, *flags: str) -> Process:
        """Kill the result when done."""
        return self._run(
            "kube-scheduler", f"--kubeconfig={self.kubeconfig()}", "--leader-elect=false", "--secure-port=0", *flags
        )

    def _start_etcd(self) -> None:
        peer_url = f"http://127.0.0.1:{free_port()}"
        # The API server retries until etcd answers, so the two start side by side.
        self._run(
            "etcd",
            f"--data-dir={self.dir / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--heartbeat-interval=10",
            "--election-timeout=100",
        )

    def _write_credentials(self) -> None:
        rows = (f'{self._tokens[user]},{user},{user},"{",".join(groups)}"\n' for user, groups in USERS.items())
        (self.dir / "tokens.csv").write_text("".join(rows))
        make_certificates(self.dir / "signing")  # for its key, which signs service-account tokens

    def _let_users_manage_jobs(self) -> None:
        rbac = "/apis/rbac.authorization.k8s.io/v1"
        metadata = {"name": "rig-job-users"}
        rule = {"apiGroups": sorted({kind.group for kind in ALL_KINDS}), "resources": ["*"], "verbs": ["*"]}
        self._ensure(f"{rbac}/clusterroles", {"metadata": metadata, "rules": [rule]})
        subjects = [{"kind": "User", "name": user} for user in USERS]
        binding = {"metadata": metadata, "roleRef": {"kind": "ClusterRole", **metadata}, "subjects": subjects}
        self._ensure(f"{rbac}/clusterrolebindings", binding)

    def _token(self, user: str) -> str:
        if user not in self._tokens and user.startswith("system:serviceaccount:"):
            return self.service_account_token(*user.split(":")[2:])
        return self._tokens[user]

    def _ensure(self, path: str, body: Json) -> None:
        reply = self.api.post(path, body)
        if reply.status != 409:
            reply.check()

    def _environment(self) -> dict[str, str]:
        # Proxy, ETCD_* and KUBE* variables of the caller must not steer these programs.
        return {"HOME": str(self.dir), "PATH": os.environ.get("PATH", os.defpath)}

    def _run(self, program: str, *flags: str) -> Process:
        process = Process([self.assets / program, *flags], self.dir / f"{program}.log", self._environment())
        self._processes.append(process)
        return process
