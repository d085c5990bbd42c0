"""Generated claims, each allocated by the real scheduler, and judged by `lint --snapshot`.

The scheduler is greedy, so a job that it fails to place is tried again, with its pods and devices in another order.
DEVICE_CASES and DEVICE_SEED choose other cases; `pytest -s` prints the figures and each disagreement.
"""

import json
import math
import os
import re
from dataclasses import dataclass, field
from fractions import Fraction

import pytest

from device_cases import AMD, CLASSES, DeviceCase
from rig.control_plane import ControlPlane
from rig.controller import policy_of
from rig.devices import DRA, NVIDIA, path_of_device_object
from rig.figures import tally
from rig.wait import wait_for

CASES = int(os.environ.get("DEVICE_CASES", "40"))
SEED = int(os.environ.get("DEVICE_SEED", "1"))
TRIES = 2
MOST_MISSED, MOST_WARNED = 0.05, 0.02
GATES = "--feature-gates=DRADeviceTaints=true,DRAExtendedResource=true"
OWNER = "example.com/case"
PODS_PER_NODE = 3  # So few that a shared claim, which pins its pods to one node, can be what keeps a job out.
KINDS = ("deviceclasses", "resourceslices", "resourceclaims", "resourceclaimtemplates")
COMPLETE = ["nodes", *(f"{kind}.resource.k8s.io" for kind in KINDS)]
# The scheduler says these of a pod that it is about to try again.
PASSING = ("in the process of being allocated", "has been modified", "resourceclaim in use", "waiting for")


@dataclass
class Outcome:
    case: DeviceCase
    stored: list[dict] = field(default_factory=list)  # Its cluster on the first try, as the API server has it.
    obstacle: str = "untried"
    given: Fraction = Fraction(0)  # The most GPUs that any try gave it.
    findings: list[dict] = field(default_factory=list)
    counted: Fraction = Fraction(0)

    def __str__(self):
        said = [f"{finding['severity']} {finding['rule']}: {finding['message']}" for finding in self.findings]
        theirs, ours = f"{self.obstacle[:300]}, {self.given} GPUs", f"{said}, {self.counted} GPUs"
        return f"{self.case.name}\n  Kubernetes: {theirs}\n  jobgate: {ours}"


def create_case(cluster, outcome, namespace, attempt):
    case, size = outcome.case, {"cpu": "64", "memory": "1Ti", "pods": str(PODS_PER_NODE)}
    cluster.create_namespace(namespace)
    names = [f"{namespace}-{index}" for index in range(len(case.nodes))]
    nodes = [
        {"metadata": {"name": name, "labels": {OWNER: namespace}}, "status": {"allocatable": size}} for name in names
    ]
    stored = [cluster.api.post("/api/v1/nodes", node).check() for node in nodes]
    for manifest in [*case.slices(names), *case.objects]:
        stored.append(cluster.api.post(path_of_device_object(manifest, namespace), manifest).check())
    outcome.stored = outcome.stored or stored
    specs = [role.pod_spec() for role in case.roles for _ in range(role.replicas)]
    for number, spec in enumerate(reversed(specs) if attempt % 2 else specs):
        pod = {"metadata": {"name": f"pod-{number}"}, "spec": spec | {"nodeSelector": {OWNER: namespace}}}
        cluster.api.post(f"/api/v1/namespaces/{namespace}/pods", pod).check()


def pods_in(cluster, namespace):
    return cluster.api.get(f"/api/v1/namespaces/{namespace}/pods").check()["items"]


def has_its_claims(pod):
    wanted = sum("resourceClaimTemplateName" in entry for entry in pod["spec"].get("resourceClaims", []))
    return len(pod["status"].get("resourceClaimStatuses", [])) == wanted


def obstacles_in(cluster, namespace):
    """For each pod, the scheduler's words, which are empty if it is bound. Nothing while any may change."""
    conditions = [pod["status"].get("conditions") for pod in pods_in(cluster, namespace)]
    messages = [each[0].get("message", "") for each in conditions if each]
    return all(conditions) and not any(words in message for words in PASSING for message in messages) and messages


def gpus_given(cluster, namespace, case):
    given = Fraction(0)
    for stored in cluster.api.get(f"{DRA}/namespaces/{namespace}/resourceclaims").check()["items"]:
        for result in stored["status"].get("allocation", {}).get("devices", {}).get("results", []):
            devices = case.nodes[int(result["pool"].rpartition("-")[2])][result["driver"]]
            device = next(each for each in devices if each["name"] == result["device"])
            profile = device.get("attributes", {}).get("profile", {"string": "7g"})["string"]
            given += Fraction(int(profile[0]), 7) if result["driver"] in (NVIDIA, AMD) else 0
    return given


def label(cluster, outcomes, attempt):
    by_namespace = {outcome.case.name + "-again" * attempt: outcome for outcome in outcomes}
    for namespace, outcome in by_namespace.items():
        create_case(cluster, outcome, namespace, attempt)
    for namespace in by_namespace:
        wait_for(lambda at=namespace: all(map(has_its_claims, pods_in(cluster, at))), "the claims", timeout=180)
    # Started last, so that it knows every slice and claim before it tries a pod.
    scheduler = cluster.start_scheduler(GATES, "--kube-api-qps=500")
    try:
        for namespace, outcome in by_namespace.items():
            messages = wait_for(lambda at=namespace: obstacles_in(cluster, at), f"the pods of {namespace}", timeout=120)
            outcome.obstacle = max(messages, key=bool)
    finally:
        scheduler.kill()
    for namespace, outcome in by_namespace.items():
        outcome.given = max(outcome.given, gpus_given(cluster, namespace, outcome.case))
        cluster.api.delete(f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")


def judge(jobgate, outcome, folder):
    snapshot = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "complete": COMPLETE}
    policy = policy_of(onUnrunnable="Deny", cluster={"fixedNodes": True}, limits={"gpus": 0})
    files = {"cluster": snapshot | {"items": outcome.stored + CLASSES}, "policy": policy, "job": outcome.case.job()}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    flags = ("--snapshot", folder / "cluster.json", "--policy", folder / "policy.json", "-o", "json")
    result = jobgate("lint", folder / "job.json", *flags)
    assert result.returncode in (0, 1), result.stderr
    for finding in json.loads(result.stdout)["results"][0]["findings"]:
        if finding["rule"].startswith("cluster/"):
            outcome.findings.append(finding)
        elif finding["rule"] == "policy/gpus":
            outcome.counted = Fraction(re.search(r" = ([\d./]+) GPU", finding["message"])[1])


@pytest.fixture
def own_cluster(cluster):
    """The shared one lacks the feature gates. Asking for it skips the test where there is no control plane."""
    # With device taints on, the scheduler waits until it can list DeviceTaintRules.
    flags = ("--runtime-config=resource.k8s.io/v1alpha3=true", "--disable-admission-plugins=TaintNodesByCondition")
    with ControlPlane(GATES, *flags) as own:
        own.start_controller_manager("resourceclaim-controller", flags=(GATES, "--kube-api-qps=500"))
        yield own


def test_jobgate_agrees_with_the_scheduler_on_devices(own_cluster, jobgate, tmp_path):
    for manifest in CLASSES:
        own_cluster.api.post(path_of_device_object(manifest), manifest).check()
    outcomes = [Outcome(DeviceCase(SEED, number)) for number in range(CASES)]
    for attempt in range(TRIES):
        label(own_cluster, [outcome for outcome in outcomes if outcome.obstacle], attempt)
    for outcome in outcomes:
        judge(jobgate, outcome, tmp_path)

    cannot = [outcome for outcome in outcomes if outcome.obstacle]
    can = [outcome for outcome in outcomes if not outcome.obstacle]
    missed = [outcome for outcome in cannot if not outcome.findings]
    warned = [outcome for outcome in can if outcome.findings]
    refused = [outcome for outcome in warned if any(finding["severity"] == "error" for finding in outcome.findings)]
    too_low = [outcome for outcome in outcomes if outcome.counted < outcome.given]
    exact = [outcome for outcome in can if outcome.case.is_exact]
    # A message rounds up to a thousandth.
    too_high = [outcome for outcome in exact if outcome.counted >= outcome.given + Fraction(1, 1000)]
    print(f"\n{len(cannot)} jobs were never placed: {tally(outcome.findings for outcome in cannot)}")
    print(f"{len(can)} jobs were: {tally(outcome.findings for outcome in can)}")
    print(f"{len(too_low)} counts are too low, and {len(too_high)} of {len(exact)} that can be exact are too high")
    print(*missed, *warned, *too_low, *too_high, sep="\n")
    assert min(len(can), len(cannot), 2 * len(exact)) >= CASES / 4
    assert not too_low
    assert not too_high
    assert not refused
    assert len(missed) <= math.ceil(MOST_MISSED * len(cannot))
    assert len(warned) <= MOST_WARNED * len(can)
