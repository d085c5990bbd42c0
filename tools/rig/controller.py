"""For tests and scenes of jobgate's controller: broken jobs, and what it wrote about them."""

import json
from collections.abc import Iterator

from rig import kinds
from rig.control_plane import ControlPlane
from rig.gate import Gate
from rig.kinds import kind_of
from rig.manifests import example
from rig.metrics import metric
from rig.rest import Json

MARK = "jobgate.dev/failed"
KUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def policy_of(**spec: object) -> Json:
    return {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "test"}, "spec": spec}


def valid_job(of: str, name: str) -> Json:
    job = example(f"valid/{of}")
    job["metadata"]["name"] = name
    return job


def as_applied(job: Json) -> Json:
    """With the copy that `kubectl apply` keeps, which tells what its author wrote whatever the CRD."""
    job["metadata"].setdefault("annotations", {})["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(job)
    return job


def broken_job(of: str, name: str) -> Json:
    """Two faults that no CRD sees: requests for CPU and for memory above their limits."""
    job = valid_job(of, name)
    resources = {"requests": {"cpu": "3", "memory": "7Gi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
    if job["kind"] == "TrainJob":
        job["spec"]["trainer"]["resourcesPerNode"] = resources
    else:
        next(containers_of(job))["resources"] = resources
    return job


def containers_of(node: object) -> Iterator[Json]:
    if isinstance(node, dict):
        yield from node.get("containers", [])
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from containers_of(child)


def path_of(job: Json) -> str:
    """Of a stored job."""
    return kind_of(job).path(job["metadata"]["namespace"], job["metadata"]["name"])


def failure_of(job: Json) -> str | None:
    """The reasons, if the job reads as failed in its kind's own terms."""
    kind, status = kind_of(job), job.get("status", {})
    if kind == kinds.TFJOB_2017:
        return status.get("reason") if status.get("state") == status.get("phase") == "Failed" else None
    if kind == kinds.VOLCANO_JOB:
        state = status.get("state", {})
        return state.get("message") if state.get("phase") == "Failed" else None
    last = status.get("conditions", [{}])[-1]
    failed = (last.get("type"), last.get("status")) == ("Failed", "True")
    if kind == kinds.JOBSET:
        failed = failed and status.get("terminalState") == "Failed"
    elif kind.group == "kubeflow.org":
        failed = failed and "completionTime" in status
    return last.get("message") if failed else None


def stored_failure(cluster: ControlPlane, job: Json) -> str | None:
    return failure_of(cluster.api.get(path_of(job)).check())


def our_events(cluster: ControlPlane, job: Json) -> list[Json]:
    """jobgate's Events about a stored job."""
    query = f"fieldSelector=involvedObject.uid={job['metadata']['uid']},source=jobgate"
    events: list[Json] = cluster.api.get(f"/api/v1/namespaces/{job['metadata']['namespace']}/events?{query}").check()[
        "items"
    ]
    return events


def is_leader(gate: Gate) -> bool:
    return metric(gate.http, "jobgate_controller_leader") == 1


def cached(gate: Gate, kind: kinds.Kind) -> float:
    """How many objects of that kind it has cached."""
    return metric(gate.http, "jobgate_cached_objects", kind=kind.kind)
