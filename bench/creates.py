"""What a create through kube-apiserver costs with jobgate, with two empty webhooks and with an admission policy."""

import statistics
import time

import serving
from workloads import JOB, with_workers

from rig.control_plane import ControlPlane
from rig.gate import Gate
from rig.manifests import load
from rig.wait import wait_for
from rig.webhooks import Webhooks

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
# The three checks of policy.yaml. A ValidatingAdmissionPolicy has no built-in rules to run.
VALIDATIONS = (
    "'team' in object.metadata.labels",
    "variables.roles.all(r, r.template.spec.containers.all(c, c.image.startsWith('registry.example.com/')))",
    "variables.roles.map(r, r.replicas * int(r.template.spec.containers[0].resources.limits['nvidia.com/gpu']))"
    ".sum() <= 64",
)


def bind_admission_policy(cluster: ControlPlane, namespace: str) -> None:
    metadata = {"name": "benchmark"}
    rule = {"apiGroups": ["kubeflow.org"], "apiVersions": ["v1"], "resources": ["*"], "operations": ["CREATE"]}
    roles = "object.spec.pytorchReplicaSpecs.map(name, object.spec.pytorchReplicaSpecs[name])"
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "variables": [{"name": "roles", "expression": roles}],
        "validations": [{"expression": expression} for expression in VALIDATIONS],
    }
    binding = {
        "policyName": "benchmark",
        "validationActions": ["Deny"],
        "matchResources": {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}},
    }
    cluster.api.post(f"{ADMISSION}/validatingadmissionpolicies", {"metadata": metadata, "spec": policy}).check()
    cluster.api.post(f"{ADMISSION}/validatingadmissionpolicybindings", {"metadata": metadata, "spec": binding}).check()


def compare(cluster: ControlPlane, gate: Gate, creates: int = 300) -> None:
    """Creates in turn in four namespaces, each with its own guard."""
    guards = ("nothing", "a ValidatingAdmissionPolicy", "two empty webhooks", "jobgate")
    namespaces = {guard: cluster.create_namespace() for guard in guards}
    job = load(JOB)
    job["metadata"]["generateName"] = job["metadata"].pop("name") + "-"
    times: dict[str, list[float]] = {guard: [] for guard in guards}
    with serving.start("floor", gate) as floor:
        empty = Webhooks(cluster, f"https://127.0.0.1:{floor.port}", gate.certificates.ca)
        empty.register([namespaces["two empty webhooks"]])
        gate.register(cluster, namespaces["jobgate"])
        bind_admission_policy(cluster, namespaces[guards[1]])
        wait_for(lambda: not cluster.create(with_workers(job, 8), namespaces[guards[1]]).ok, "the admission policy")
        for _ in range(creates):
            for guard, taken in times.items():
                began = time.perf_counter()
                cluster.create(job, namespaces[guard]).check()
                taken.append((time.perf_counter() - began) * 1000)
        gate.unregister()
        empty.unregister()

    medians = {guard: statistics.median(taken) for guard, taken in times.items()}
    print(f"\nA create through kube-apiserver, median of {creates}")
    for guard, median in medians.items():
        print(f"  {guard:28} {median:5.1f} ms   + {median - medians['nothing']:.1f} ms")
    print(
        f"  With jobgate it takes {medians['jobgate'] / medians['two empty webhooks']:.2f} x as long as with empty ones"
    )
