"""The jobs and reviews that the benchmark sends."""

import copy
import json
from collections.abc import Callable
from pathlib import Path

from rig.control_plane import ControlPlane
from rig.manifests import load
from rig.rest import Json

HERE = Path(__file__).parent
JOB = HERE / "job.yaml"
POLICY = HERE / "policy.yaml"
CEL_POLICY = HERE / "policy-cel.yaml"
DEFAULTS_POLICY = HERE / "policy-defaults.yaml"
REGO = HERE / "checks.rego"


def applied(cluster: ControlPlane, manifest: Json) -> Json:
    """The job as a webhook gets it from `kubectl apply`: with managedFields and the last-applied annotation."""
    flags = ("--dry-run=server", "--output=json", "--show-managed-fields")
    job: Json = json.loads(cluster.kubectl("apply", "-f", "-", *flags, stdin=json.dumps(manifest)).stdout)
    return job


def applied_job(cluster: ControlPlane) -> Json:
    return applied(cluster, load(JOB))


def _grow(value: object, number: int) -> None:
    """Gives each pod one more variable, argument and mounted volume. A TrainJob has only the first two."""
    children = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    for child in children:
        _grow(child, number)
    if not isinstance(value, dict) or not (value.get("containers") or "runtimeRef" in value):
        return
    container = value.setdefault("trainer", {}) if "runtimeRef" in value else value["containers"][0]
    container.setdefault("env", []).append({"name": f"SHARD_{number}", "value": f"s3://corpus/speech/shard-{number}"})
    container.setdefault("args", []).append(f"--shard-{number}=/data/{number}")
    if "containers" in value:
        container.setdefault("volumeMounts", []).append({"name": f"shard-{number}", "mountPath": f"/data/{number}"})
        value.setdefault("volumes", []).append({"name": f"shard-{number}", "emptyDir": {}})


def ten_times_larger(job: Json) -> Json:
    larger = copy.deepcopy(job)
    for number in range(1000):
        if len(json.dumps(larger)) >= 10 * len(json.dumps(job)):
            return larger
        _grow(larger["spec"], number)
    raise ValueError(f"a {job['kind']} has nothing to grow")


def with_workers(job: Json, count: int) -> Json:
    changed = copy.deepcopy(job)
    changed["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = count
    return changed


def _with_pod(edit: Callable[[Json], object]) -> Json:
    job = load(JOB)
    edit(job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"])
    return job


def many_containers(count: int) -> Json:
    extra = [{"name": f"helper-{i}", "image": "registry.example.com/helper:1"} for i in range(count)]
    return _with_pod(lambda pod: pod["containers"].extend(extra))


def many_env(count: int) -> Json:
    extra = [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(count)]
    return _with_pod(lambda pod: pod["containers"][0]["env"].extend(extra))


def many_volumes(count: int) -> Json:
    def add(pod: Json) -> None:
        pod["volumes"] += [{"name": f"shard-{i}", "emptyDir": {}} for i in range(count)]
        pod["containers"][0]["volumeMounts"] += [{"name": f"shard-{i}", "mountPath": f"/s/{i}"} for i in range(count)]

    return _with_pod(add)


def many_tasks(count: int) -> Json:
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "registry.example.com/step:1"}]}
    tasks = [{"name": f"step-{i}", "replicas": 1, "template": {"spec": pod}} for i in range(count)]
    metadata = {"name": "steps", "labels": {"team": "speech"}}
    spec = {"minAvailable": 1, "tasks": tasks}
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": metadata, "spec": spec}


def long_chain(count: int) -> Json:
    job = many_tasks(count)
    for i, task in enumerate(job["spec"]["tasks"][1:]):
        task["dependsOn"] = {"name": [f"step-{i}"]}
    return job


GROWING: dict[str, Callable[[int], Json]] = {
    "containers": many_containers,
    "env entries": many_env,
    "volumes": many_volumes,
    "tasks": many_tasks,
    "dependsOn chain": long_chain,
}
