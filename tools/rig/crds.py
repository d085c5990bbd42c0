"""Installs CRDs: the operators' own when they lie beside the checkout, else stand-ins without a schema."""

import functools
import os
from pathlib import Path

import yaml

from rig import kinds
from rig.control_plane import ControlPlane
from rig.kinds import Kind
from rig.paths import REAL_CRDS, ROOT
from rig.rest import Json
from rig.wait import wait_for

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

# Printer columns as (name, type, path).
_AGE = ("Age", "date", ".metadata.creationTimestamp")
_STATE = ("State", "string", ".status.conditions[-1:].type")
_STATE_THEN_AGE = (kinds.TFJOB, kinds.PYTORCHJOB, kinds.XGBOOSTJOB, kinds.PADDLEJOB, kinds.JAXJOB, kinds.TRAINJOB)
_COLUMNS: dict[Kind, list[tuple[str, str, str]]] = {
    **{kind: [_STATE, _AGE] for kind in _STATE_THEN_AGE},
    kinds.MPIJOB_V1: [_AGE, _STATE],
    kinds.JOBSET: [
        ("TerminalState", "string", ".status.terminalState"),
        ("Restarts", "string", ".status.restarts"),
        ("Completed", "string", '.status.conditions[?(@.type=="Completed")].status'),
        ("Suspended", "string", ".spec.suspend"),
        _AGE,
    ],
    kinds.VOLCANO_JOB: [
        ("STATUS", "string", ".status.state.phase"),
        ("minAvailable", "integer", ".status.minAvailable"),
        ("RUNNINGS", "integer", ".status.running"),
        ("AGE", "date", ".metadata.creationTimestamp"),
        ("QUEUE", "string", ".spec.queue"),
    ],
    kinds.VOLCANO_QUEUE: [("PARENT", "string", ".spec.parent")],
}
_WIDE_ONLY = {"QUEUE"}


@functools.cache
def _read(path: Path) -> Json:
    crd: Json = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return crd


def real_crd(kind: Kind) -> Json | None:
    """The operator's own CRD, if it is there. The result is shared: copy it before changing it."""
    if os.environ.get("JOBGATE_STAND_IN_CRDS"):
        return None
    for path in sorted(REAL_CRDS.glob(f"*/{kind.group}_{kind.plural}.yaml")):
        if _read(path)["spec"]["versions"][0]["name"] == kind.version:
            return _read(path)
    return None


def stand_in_crd(kind: Kind) -> Json:
    """The same names, subresources and columns as the real CRD, but any field is let through."""
    subresources: Json = {"status": {}} if kind.has_status else {}
    if kind.scale_path:
        subresources["scale"] = {
            "specReplicasPath": kind.scale_path,
            "statusReplicasPath": ".status.replicaStatuses.Worker.active",
            "labelSelectorPath": ".status.replicaStatuses.Worker.selector",
        }
    schema: Json = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    if kind == kinds.VOLCANO_JOB:
        # The scale patch adds to these two sets of properties, and the API server drops an empty set.
        spec = {**schema, "properties": {"queue": {"type": "string", "default": "default"}}}
        status = {**schema, "properties": {"running": {"type": "integer"}}}
        schema["properties"] = {"spec": spec, "status": status}
    version = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": subresources,
        "additionalPrinterColumns": [
            {"name": name, "type": type_, "jsonPath": path, "priority": int(name in _WIDE_ONLY)}
            for name, type_, path in _COLUMNS.get(kind, [])
        ],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.resource},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {"kind": kind.kind, "plural": kind.plural, "shortNames": list(kind.short_names)},
            "versions": [version],
        },
    }


def install_crds(cluster: ControlPlane, *wanted: Kind) -> None:
    """Makes the cluster serve these kinds (default: all, with MPIJob v2beta1). Cheap when it already does.

    The two MPIJob versions share a CRD name, so asking for one removes the other, and its objects.
    """
    wanted = wanted or tuple(kind for kind in kinds.ALL_KINDS if kind != kinds.MPIJOB_V1)
    missing = [kind for kind in wanted if not _is_served(cluster, kind)]
    for kind in missing:
        remove_crd(cluster, kind)
        crd = real_crd(kind) or stand_in_crd(kind)
        cluster.api.post(CRDS, _without_descriptions(crd)).check()
    for kind in missing:
        wait_for(functools.partial(_is_served, cluster, kind), f"{kind.resource} to be served", timeout=60)
        wait_for(functools.partial(_backdate, cluster, kind), f"the status of {kind.resource} to settle")
    if missing:
        cluster.forget_discovery()


def install_policy_crds(cluster: ControlPlane) -> None:
    """jobgate's own, from manifests/crds."""
    for crd in yaml.safe_load_all((ROOT / "manifests" / "crds" / "policies.yaml").read_text()):
        cluster.api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd)
    plurals = ("policies", "namespacepolicies", "jobkinds")
    wait_for(lambda: all(cluster.api.get(f"/apis/jobgate.dev/v1alpha1/{p}").ok for p in plurals), "the policy CRDs")
    cluster.forget_discovery()


def remove_crd(cluster: ControlPlane, kind: Kind) -> None:
    """Deletes the CRD of that name, if there is one, and waits until it and its objects are gone."""
    path = f"{CRDS}/{kind.resource}"
    if cluster.api.delete(path).status != 404:
        wait_for(lambda: cluster.api.get(path).status == 404, f"{kind.resource} to go", timeout=60)
        wait_for(lambda: not _is_served(cluster, kind), f"{kind.resource} to leave discovery")
        cluster.forget_discovery()


def _is_served(cluster: ControlPlane, kind: Kind) -> bool:
    discovery = cluster.api.get(f"/apis/{kind.api_version}")
    listed = discovery.ok and any(entry["name"] == kind.plural for entry in discovery.json["resources"])
    return listed and cluster.api.get(kind.path() + "?limit=1").ok


def _backdate(cluster: ControlPlane, kind: Kind) -> bool:
    """The API server holds each create for 2 s while a CRD is new, so that its peers catch up. Ours has none."""
    path = f"{CRDS}/{kind.resource}/status"
    crd = cluster.api.get(path).check()
    for condition in crd["status"]["conditions"]:
        condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    return cluster.api.put(path, crd).ok


def _without_descriptions(node: object) -> object:
    """Descriptions are most of a CRD's bytes, and slow both the API server and every kubectl apply."""
    if isinstance(node, dict):
        return {
            key: _without_descriptions(value)
            for key, value in node.items()
            if not (key == "description" and isinstance(value, str))
        }
    return [_without_descriptions(item) for item in node] if isinstance(node, list) else node
