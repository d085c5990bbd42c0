"""Generated jobs and clusters, each labelled by the real API server and scheduler, and judged by `lint --snapshot`.

A job can run if the API server takes each pod that it needs, and the scheduler binds them all.
CLUSTER_CASES and CLUSTER_SEED choose other cases; `pytest -s` prints the figures and each disagreement.
"""

import contextlib
import json
import math
import os
from dataclasses import dataclass, field

from cluster_cases import Case, Generator
from rig.controller import policy_of
from rig.figures import tally
from rig.nodes import create_node, path_of_object
from rig.wait import wait_for

CASES = int(os.environ.get("CLUSTER_CASES", "40"))
SEED = int(os.environ.get("CLUSTER_SEED", "1"))
CASES_AT_ONCE = 100
MOST_MISSED = MOST_WARNED = 0.02
# Keeps each case's pods to its own nodes. jobgate sees the nodes of one case, and the job without this selector.
OWNER = "example.com/case"
COMPLETE = [
    *("namespaces", "nodes", "limitranges", "resourcequotas", "serviceaccounts", "persistentvolumeclaims"),
    *("priorityclasses.scheduling.k8s.io", "runtimeclasses.node.k8s.io"),
]


@dataclass
class Outcome:
    case: Case
    stored: list[dict] = field(default_factory=list)  # Its cluster, as the API server has it.
    obstacle: str = ""  # In the words of the API server or the scheduler; empty if the job can run.
    findings: list[dict] = field(default_factory=list)

    def __str__(self):
        said = [f"{finding['severity']} {finding['rule']}: {finding['message']}" for finding in self.findings]
        case = self.case
        return f"{case.name}, {case.kind}, {case.topics}\n  Kubernetes: {self.obstacle[:300]}\n  jobgate: {said}"


def create_objects(cluster, outcome, cleanup):
    case = outcome.case
    cluster.create_namespace(case.name, case.namespace_labels)
    outcome.stored.append(cluster.api.get(f"/api/v1/namespaces/{case.name}").check())
    for node in case.nodes:
        node["metadata"]["labels"][OWNER] = case.name
        outcome.stored.append(create_node(cluster, node))
    for manifest in case.objects:
        outcome.stored.append(create(cluster, manifest, case.name, cleanup))


def create(cluster, manifest, namespace, cleanup):
    path = path_of_object(manifest, namespace)
    stored = cluster.api.post(path, manifest).check()
    path += "/" + manifest["metadata"]["name"]
    if "namespace" not in stored["metadata"]:
        cleanup.callback(cluster.api.delete, path)
    if manifest["kind"] == "ResourceQuota":
        # As the quota controller would. A quota with no status limits nothing.
        hard = stored["spec"]["hard"]
        cluster.api.patch(f"{path}/status", {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}).check()
    return stored


def wait_for_admission(cluster, has_default_class, cleanup):
    """Admission reads from caches. Once it knows the last class and quota, it knows them all."""
    namespace = cluster.create_namespace()
    last = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "everyday"}}
    stored = create(cluster, last | {"value": 10, "globalDefault": has_default_class}, namespace, cleanup)
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": 0}}}
    create(cluster, quota, namespace, cleanup)
    spec = {"priorityClassName": "everyday", "containers": [{"name": "main", "image": "registry.example.com/a:1"}]}
    path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
    wait_for(lambda: "exceeded quota" in cluster.api.post(path, {"metadata": {"name": "a"}, "spec": spec}).text)
    return stored


def create_pods(cluster, outcome, cleanup):
    path = f"/api/v1/namespaces/{outcome.case.name}/pods"
    cleanup.callback(cluster.api.delete, f"{path}?gracePeriodSeconds=0")
    # The scheduler takes them by name and never moves one, so the last role, which is the hardest to place, is first.
    for number, pod in enumerate(reversed(list(outcome.case.pods()))):
        pod["metadata"]["name"] = f"{number:02}-{pod['metadata']['name']}"
        pod["spec"].setdefault("nodeSelector", {})[OWNER] = outcome.case.name
        reply = cluster.api.post(path, pod)
        assert reply.status in (201, 403, 422), reply.text
        if not reply.ok:
            outcome.obstacle = reply.json["message"]
            return


def schedule(cluster, outcomes):
    def tried():
        pods = cluster.api.get(f"/api/v1/namespaces/{outcome.case.name}/pods").check()["items"]
        conditions = [pod["status"].get("conditions") for pod in pods]
        return all(conditions) and [each[0] for each in conditions]

    # Started last, so that it knows every node and claim before it tries a pod.
    scheduler = cluster.start_scheduler()
    try:
        for outcome in outcomes:
            if not outcome.obstacle:
                conditions = wait_for(tried, f"the pods of {outcome.case.name} to be tried", timeout=180)
                outcome.obstacle = next((each["message"] for each in conditions if each["status"] == "False"), "")
    finally:
        scheduler.kill()


def label(cluster, cases, has_default_class):
    outcomes = [Outcome(case) for case in cases]
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(cluster.api.delete, f"/api/v1/nodes?labelSelector={OWNER}")
        for outcome in outcomes:
            create_objects(cluster, outcome, cleanup)
        shared_class = wait_for_admission(cluster, has_default_class, cleanup)
        for outcome in outcomes:
            outcome.stored.append(shared_class)
            create_pods(cluster, outcome, cleanup)
        schedule(cluster, outcomes)
    return outcomes


def judge(jobgate, outcome, policy):
    snapshot, job = (policy.with_name(f"{outcome.case.name}-{part}.yaml") for part in ("cluster", "job"))
    header = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "complete": COMPLETE}
    snapshot.write_text(json.dumps(header | {"items": outcome.stored}))
    job.write_text("\n---\n".join(map(json.dumps, outcome.case.manifests())))
    result = jobgate("lint", job, "--snapshot", snapshot, "--policy", policy, "-o", "json")
    assert result.returncode in (0, 1), result.stderr
    for finding in json.loads(result.stdout)["results"][-1]["findings"]:
        if finding["rule"].startswith("cluster/") or finding["severity"] == "error":
            outcome.findings.append(finding)


def test_jobgate_agrees_with_the_api_server_and_the_scheduler(cluster, jobgate, tmp_path):
    cases = [Generator(SEED, f"case-{SEED}-{number}").case for number in range(CASES)]
    outcomes = []
    for batch, start in enumerate(range(0, CASES, CASES_AT_ONCE)):
        outcomes += label(cluster, cases[start : start + CASES_AT_ONCE], has_default_class=batch % 2 == 0)
    policy = tmp_path / "policy.yaml"
    policy.write_text(json.dumps(policy_of(onUnrunnable="Deny", cluster={"fixedNodes": True})))
    for outcome in outcomes:
        judge(jobgate, outcome, policy)

    cannot = [outcome for outcome in outcomes if outcome.obstacle]
    can = [outcome for outcome in outcomes if not outcome.obstacle]
    missed = [outcome for outcome in cannot if not outcome.findings]
    warned = [outcome for outcome in can if outcome.findings]
    refused = [outcome for outcome in warned if any(finding["severity"] == "error" for finding in outcome.findings)]
    print(f"\n{len(cannot)} jobs cannot run: {tally(outcome.findings for outcome in cannot)}")
    print(f"{len(can)} jobs can: {tally(outcome.findings for outcome in can)}")
    print(*missed, *warned, sep="\n")
    assert min(len(can), len(cannot)) >= CASES / 4
    assert not refused
    # Rounded up: where roles differ, the scheduler's choices can fail a job that others would have placed.
    assert len(missed) <= math.ceil(MOST_MISSED * len(cannot))
    assert len(warned) <= MOST_WARNED * len(can)
