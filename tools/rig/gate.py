"""A running `jobgate serve`."""

import contextlib
import shutil
from pathlib import Path
from typing import Self

import yaml

from rig.certs import make_certificates
from rig.control_plane import ControlPlane
from rig.paths import jobgate_binary
from rig.process import Process, free_port, scratch_dir
from rig.rest import Json, Rest
from rig.reviews import admission_review
from rig.webhooks import Webhooks


class Gate:
    """Use it in a `with` block. `http` is a REST client for its own endpoints."""

    def __init__(self, *args: str | Path, policy: Path | str | Json | None = None, binary: Path | None = None) -> None:
        """`args` go to `jobgate serve`. `policy` is a path, or YAML text or a document to write to `policy_file`."""
        self.dir = scratch_dir("gate")
        self._binary = binary or jobgate_binary()
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificates = make_certificates(self.dir / "certs")
        self.http = Rest(self.port, self.certificates.ca)
        self.policy_file = policy if isinstance(policy, Path) else self.dir / "policy.yaml"
        if isinstance(policy, str | dict):
            self.policy_file.write_text(policy if isinstance(policy, str) else yaml.safe_dump(policy))
        self._args = [*(() if policy is None else ("--policy", self.policy_file)), *args]
        self._webhooks: Webhooks | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            # Ctrl-C reaches the API server too, which may be gone by now.
            with contextlib.suppress(OSError):
                self.unregister()
        finally:
            self.stop()
            shutil.rmtree(self.dir, ignore_errors=True)

    def start(self) -> None:
        """Starts it, or starts it again on the same port, and waits for /readyz."""
        listen = ("--listen", f"127.0.0.1:{self.port}")
        tls = ("--tls-cert", str(self.certificates.cert), "--tls-key", str(self.certificates.key))
        self.process = Process([self._binary, "serve", *listen, *tls, *self._args], self.dir / "jobgate.log")
        try:
            self.process.wait_until(lambda: self.http.get("/readyz").ok, timeout=30)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kills it, leaving the webhooks registered. For a graceful end, call `process.terminate()`."""
        self.http.close()
        self.process.kill()

    def log(self) -> str:
        return self.process.log()

    def register(self, cluster: ControlPlane, *namespaces: str) -> None:
        """Puts it in front of all namespaces, or only of those named."""
        self.unregister()
        self._webhooks = Webhooks(cluster, self.url, self.certificates.ca)
        self._webhooks.register(namespaces)

    def unregister(self) -> None:
        webhooks, self._webhooks = self._webhooks, None
        if webhooks:
            webhooks.unregister()

    def validate(self, new: Json | None, old: Json | None = None) -> Json:
        return self.post("/validate", admission_review(new, old))

    def mutate(self, new: Json | None, old: Json | None = None) -> Json:
        return self.post("/mutate", admission_review(new, old))

    def post(self, path: str, review: Json) -> Json:
        """Posts an AdmissionReview and returns its `response`."""
        response: Json = self.http.post(path, review).check()["response"]
        if response["uid"] != review["request"]["uid"]:
            raise RuntimeError(f"{path} answered another request: {response}")
        return response
