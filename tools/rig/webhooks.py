"""Registers a server as a cluster's mutating and validating webhook, failing closed."""

import base64
import secrets
from collections.abc import Sequence
from pathlib import Path

from rig.control_plane import ControlPlane
from rig.kinds import GATED_KINDS
from rig.rest import Json
from rig.wait import wait_for

_CONFIGURATIONS = {
    "mutate": "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "validate": "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
}
_PROBE_LABEL = "rig.jobgate.dev/probe"


class Webhooks:
    """`register` and `unregister` return once the API server acts on the change."""

    def __init__(self, cluster: ControlPlane, url: str, ca: Path) -> None:
        self.name = f"jobgate-{secrets.token_hex(4)}"
        self._cluster = cluster
        self._url = url
        self._ca_bundle = base64.b64encode(ca.read_bytes()).decode()

    def register(self, namespaces: Sequence[str] = ()) -> None:
        """With `namespaces`, other namespaces are left alone. Cluster-scoped kinds are always sent."""
        for route, collection in _CONFIGURATIONS.items():
            webhooks = [self._webhook(route, namespaces), self._sentinel(route)]
            if route == "mutate":
                webhooks.append(self._status_webhook(namespaces))
            self._cluster.api.post(collection, {"metadata": {"name": self.name}, "webhooks": webhooks}).check()
        wait_for(lambda: all(map(self._in_force, _CONFIGURATIONS)), "the webhooks to be in force")

    def unregister(self) -> None:
        for collection in _CONFIGURATIONS.values():
            self._cluster.api.delete(f"{collection}/{self.name}")
        wait_for(lambda: not any(map(self._in_force, _CONFIGURATIONS)), "the webhooks to be gone")

    def _common(self, route: str) -> Json:
        return {
            "clientConfig": {"url": f"{self._url}/{route}", "caBundle": self._ca_bundle},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
        }

    def _webhook(self, route: str, namespaces: Sequence[str]) -> Json:
        # Deletes are sent too, so that tests notice if jobgate ever stands in the way of one.
        rules = [
            {
                "apiGroups": [kind.group],
                "apiVersions": [kind.version],
                "resources": [kind.plural, f"{kind.plural}/scale"],
                "operations": ["CREATE", "UPDATE", "DELETE"],
            }
            for kind in GATED_KINDS
        ]
        policies = {"apiGroups": ["jobgate.dev"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
        rules += [policies] if route == "validate" else []
        webhook = {**self._common(route), "name": f"{route}.jobgate.dev", "rules": rules}
        if route == "mutate":
            webhook["reinvocationPolicy"] = "IfNeeded"
        if namespaces:
            among = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": list(namespaces)}
            webhook["namespaceSelector"] = {"matchExpressions": [among]}
        return webhook

    def _status_webhook(self, namespaces: Sequence[str]) -> Json:
        """Fails open, as in the manifests: Trainer must be able to write a status while jobgate is down."""
        rules = [
            {
                "apiGroups": [kind.group],
                "apiVersions": [kind.version],
                "resources": [f"{kind.plural}/status"],
                "operations": ["UPDATE"],
            }
            for kind in GATED_KINDS
            if kind.amends_status_writes
        ]
        own = {"name": "status.jobgate.dev", "rules": rules, "failurePolicy": "Ignore"}
        return self._webhook("mutate", namespaces) | own

    def _sentinel(self, route: str) -> Json:
        """Shows when a configuration is loaded, without calling the server or adding to its logs and metrics.

        It matches only our probe, and its condition cannot be evaluated, so the API server refuses that probe.
        """
        return {
            **self._common(route),
            "name": "sentinel.rig.jobgate.dev",
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
            ],
            "objectSelector": {"matchLabels": self._probe_labels(route)},
            "matchConditions": [{"name": "never-evaluates", "expression": "object.rigSentinel == true"}],
        }

    def _probe_labels(self, route: str) -> dict[str, str]:
        return {_PROBE_LABEL: f"{self.name}-{route}"}

    def _in_force(self, route: str) -> bool:
        probe = {"metadata": {"name": self.name, "labels": self._probe_labels(route)}}
        reply = self._cluster.api.post("/api/v1/namespaces/default/configmaps?dryRun=All", probe)
        if "rigSentinel" in reply.text:
            return True
        reply.check()
        return False
