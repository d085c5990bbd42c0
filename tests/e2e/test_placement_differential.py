"""Generated jobs with an affinity, a spread or volumes, each labelled by the real scheduler.

The scheduler is greedy, so a job that it fails to place is tried again, in another order and drawn to other nodes. One
success proves that a job can run.
PLACEMENT_CASES, PLACEMENT_SEED and PLACEMENT_TRIES choose other cases; `pytest -s` prints the figures.
"""

import contextlib
import json
import math
import os
import random
from dataclasses import dataclass, field

import pytest

from cluster_cases import GPU, HOSTNAME, IMAGE
from placement_cases import OWNER, TRY, Case, Generator
from rig.controller import path_of, policy_of
from rig.figures import tally
from rig.nodes import create_node, path_of_object
from rig.pods import owned_by
from rig.wait import wait_for

CASES = int(os.environ.get("PLACEMENT_CASES", "24"))
SEED = int(os.environ.get("PLACEMENT_SEED", "1"))
TRIES = int(os.environ.get("PLACEMENT_TRIES", "4"))
MOST_WRONG = 0.05
COMPLETE = ["nodes", "pods", "events", "persistentvolumeclaims", "persistentvolumes", "storageclasses.storage.k8s.io"]
OUR_PODS = f"/api/v1/pods?labelSelector={OWNER}"


@dataclass
class Try:
    case: Case
    namespace: str
    paths: list[str] = field(default_factory=list)  # Of its objects.
    stored: list[dict] = field(default_factory=list)  # Those objects, as they were before any pod.
    obstacle: str = ""  # In the scheduler's words; empty if every pod has a node.

    @property
    def pods_path(self):
        return f"/api/v1/namespaces/{self.namespace}/pods"


@pytest.fixture
def cleanup(cluster):
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.api.delete, f"/api/v1/nodes?labelSelector={OWNER}")
        stack.callback(cluster.start_controller_manager("persistentvolume-binder").kill)
        stack.callback(cluster.start_scheduler().kill)
        yield stack


def begin(cluster, case, cleanup):
    attempt = Try(case, cluster.create_namespace())
    cleanup.callback(remove_pods, cluster, attempt)
    for manifest in json.loads(json.dumps(case.objects).replace(TRY, attempt.namespace)):
        path = path_of_object(manifest, attempt.namespace)
        cluster.api.post(path, manifest).check()
        attempt.paths.append(f"{path}/{manifest['metadata']['name']}")
        cleanup.callback(cluster.api.delete, attempt.paths[-1])
    return attempt


def read_settled_objects(cluster, attempt):
    def is_settled(stored):
        phase = stored.get("status", {}).get("phase")
        if stored["kind"] == "PersistentVolume":
            return phase != "Pending"
        return phase == "Bound" or "volumeName" not in stored.get("spec", {})

    def read():
        attempt.stored = [cluster.api.get(path).check() for path in attempt.paths]
        return all(map(is_settled, attempt.stored))

    wait_for(read, f"the volumes of {attempt.case.name}", timeout=120)


def remove_pods(cluster, attempt, selector=""):
    cluster.api.delete(f"{attempt.pods_path}?gracePeriodSeconds=0{selector}").check()


def create_pod(cluster, attempt, pod):
    pod["metadata"].setdefault("labels", {})[OWNER] = attempt.case.name
    cluster.api.post(attempt.pods_path, pod).check()


def wait_for_verdicts(cluster):
    """Returns the scheduler's message for each pod that has no node, by its namespace and name."""

    def tried():
        pods = [pod for pod in cluster.api.get(OUR_PODS).check()["items"] if "nodeName" not in pod["spec"]]
        return all(pod["status"].get("conditions") for pod in pods) and [pods]

    pods = wait_for(tried, "the scheduler to try every pod", timeout=180)[0]
    return {
        (pod["metadata"]["namespace"], pod["metadata"]["name"]): pod["status"]["conditions"][0]["message"]
        for pod in pods
    }


def steered(case, dice):
    """Returns the case's pods in some order, each with a liking for some nodes."""
    pods = list(case.pods())
    dice.shuffle(pods)
    names = [node["metadata"]["name"] for node in case.nodes]
    sizes = {node["metadata"]["name"]: int(node["status"]["capacity"].get(GPU, 0)) for node in case.nodes}
    likes_large = dice.random() < 0.5
    start, stays = dice.randrange(len(names)), dice.random() < 0.6
    for pod in pods:
        start = start if stays else dice.randrange(len(names))
        order = sorted(names[start:] + names[:start], key=lambda name: -sizes[name] if likes_large else 0)
        liking = [
            {
                "weight": 100 // (rank + 1),
                "preference": {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [name]}]},
            }
            for rank, name in enumerate(order)
        ]
        pod["spec"].setdefault("affinity", {})["nodeAffinity"] = {
            "preferredDuringSchedulingIgnoredDuringExecution": liking
        }
    return pods


def place(cluster, work):
    """Creates the pods of each try one at a time. One that finds no node goes to the back, until none makes headway."""
    failures = {attempt.namespace: 0 for attempt, _ in work}
    while work := [(attempt, pods) for attempt, pods in work if failures[attempt.namespace] < len(pods)]:
        for attempt, pods in work:
            create_pod(cluster, attempt, pods[0])
        verdicts = wait_for_verdicts(cluster)
        for attempt, pods in work:
            pod = pods.pop(0)
            attempt.obstacle = verdicts.get((attempt.namespace, pod["metadata"]["name"]), "")
            if not attempt.obstacle:
                failures[attempt.namespace] = 0
                continue
            remove_pods(cluster, attempt, f"&fieldSelector=metadata.name={pod['metadata']['name']}")
            # The others of its role would fare no better.
            role = pod["metadata"]["name"].rsplit("-", 1)[0]
            alike = [pod, *(other for other in pods if other["metadata"]["name"].startswith(role))]
            pods[:] = [other for other in pods if other not in alike] + alike
            failures[attempt.namespace] += len(alike)


def label(cluster, cases, cleanup):
    """Returns the last try of each case, which has no obstacle if any try had none."""
    last = {}
    for number in range(TRIES):
        attempts = [begin(cluster, case, cleanup) for case in cases]
        for attempt in attempts:
            read_settled_objects(cluster, attempt)
        place(cluster, [(each, steered(each.case, random.Random(f"{each.case.name} {number}"))) for each in attempts])
        for attempt in attempts:
            remove_pods(cluster, attempt)
            last[attempt.case.name] = attempt
        cases = [attempt.case for attempt in attempts if attempt.obstacle]
    return list(last.values())


def write_snapshot(path, items):
    path.write_text(
        json.dumps({"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "complete": COMPLETE, "items": items})
    )
    return path


def test_lint_agrees_with_the_scheduler(cluster, cleanup, jobgate, tmp_path):
    cases = [Generator(SEED, f"lint-{SEED}-{number}").case for number in range(CASES)]
    nodes = {case.name: [create_node(cluster, node) for node in case.nodes] for case in cases}
    policy = tmp_path / "policy.yaml"
    policy.write_text(json.dumps(policy_of(onUnrunnable="Deny", cluster={"fixedNodes": True})))
    attempts = label(cluster, cases, cleanup)
    missed, warned, refused = [], [], []
    of_placed, of_unplaced = [], []
    for attempt in attempts:
        name = attempt.case.name
        snapshot = write_snapshot(tmp_path / f"{name}-cluster.json", nodes[name] + attempt.stored)
        job = tmp_path / f"{name}-job.json"
        job.write_text(json.dumps(attempt.case.manifest()))
        result = jobgate("lint", job, "-n", attempt.namespace, "--snapshot", snapshot, "--policy", policy, "-o", "json")
        assert result.returncode in (0, 1), result.stderr
        findings = json.loads(result.stdout)["results"][0]["findings"]
        findings = [finding for finding in findings if finding["rule"].startswith("cluster/")]
        (of_unplaced if attempt.obstacle else of_placed).append(findings)
        said = [finding["message"] for finding in findings]
        story = f"{name}, {attempt.case.topics}\n  scheduler: {attempt.obstacle[:300]}\n  jobgate: {said}"
        if attempt.obstacle and not said:
            missed.append(story)
        elif not attempt.obstacle and (said or result.returncode):
            (refused if result.returncode else warned).append(story)

    cannot = sum(bool(attempt.obstacle) for attempt in attempts)
    print(f"\n{cannot} jobs were never placed: {tally(of_unplaced)}")
    print(f"{CASES - cannot} were: {tally(of_placed)}")
    print(*missed, *refused, *warned, sep="\n")
    assert CASES / 5 <= cannot <= CASES * 4 / 5
    assert not refused
    assert not warned
    # A few that can run are placed in none of the tries.
    assert len(missed) <= math.ceil(MOST_WRONG * cannot) + 1


def crowd(cluster, attempt, dice):
    """Fills some nodes with another namespace's pods, and puts some out of use. Returns what undoes the latter."""
    repairs = []
    for node in attempt.case.nodes:
        name, gpus = node["metadata"]["name"], int(node["status"]["allocatable"].get(GPU, 0))
        path, chance = f"/api/v1/nodes/{name}", dice.random()
        if chance < 0.1:
            cluster.api.patch(path, {"spec": {"unschedulable": True}}).check()
            repairs.append((path, {"spec": {"unschedulable": False}}))
        elif chance < 0.2:
            down = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
            cluster.api.patch(path, {"spec": {"taints": [*node["spec"]["taints"], down]}}).check()
            repairs.append((path, {"spec": node["spec"]}))
        elif chance < 0.3 and gpus:
            cluster.api.patch(f"{path}/status", {"status": {"allocatable": {GPU: str(gpus - 1)}}}).check()
            repairs.append((f"{path}/status", {"status": node["status"]}))
        elif chance < 0.9:
            limits = {GPU: str(dice.choice([gpus, gpus, gpus - 1]))} if gpus and dice.random() < 0.8 else {"cpu": "31"}
            spec = {"nodeName": name, "containers": [{"name": "a", "image": IMAGE, "resources": {"limits": limits}}]}
            create_pod(cluster, attempt, {"metadata": {"name": name}, "spec": spec})
    return repairs


def read_state(cluster, attempt, others):
    def items(path, kind):
        return [item | {"apiVersion": "v1", "kind": kind} for item in cluster.api.get(path).check()["items"]]

    nodes = items(f"/api/v1/nodes?labelSelector={OWNER}={attempt.case.name}", "Node")
    objects = [cluster.api.get(path).check() for path in attempt.paths]
    return nodes + objects + items(attempt.pods_path, "Pod") + items(others.pods_path, "Pod")


def test_why_tells_never_from_not_now_as_the_scheduler_does(cluster, cleanup, jobgate, tmp_path):
    cases = [Generator(SEED, f"why-{SEED}-{number}", plain=0.4).case for number in range(CASES)]
    attempts, crowds, repairs = [], {}, []
    for case in cases:
        for node in case.nodes:
            create_node(cluster, node)
        crowds[case.name] = Try(case, cluster.create_namespace())
        cleanup.callback(remove_pods, cluster, crowds[case.name])
        repairs += crowd(cluster, crowds[case.name], random.Random(case.name))
        attempts.append(begin(cluster, case, cleanup))
    for attempt in attempts:
        read_settled_objects(cluster, attempt)
        job = cluster.create(attempt.case.manifest(), attempt.namespace).check()
        attempt.paths.append(path_of(job))
        cleanup.callback(cluster.api.delete, path_of(job))
        for pod in attempt.case.pods():
            pod["metadata"]["ownerReferences"] = owned_by(job)
            create_pod(cluster, attempt, pod)
    wait_for_verdicts(cluster)

    stuck, causes = [], {}
    for attempt in attempts:
        name = attempt.case.name
        state = read_state(cluster, attempt, crowds[name])
        pods = [item for item in state if item["kind"] == "Pod"]
        if waiting := {pod["metadata"]["name"] for pod in pods if "nodeName" not in pod["spec"]}:
            stuck.append((attempt, [pod for pod in attempt.case.pods() if pod["metadata"]["name"] in waiting]))
            remove_pods(cluster, attempt, "&fieldSelector=spec.nodeName=")
            result = jobgate("why", "job", "--snapshot", write_snapshot(tmp_path / f"{name}.json", state), "-o", "json")
            assert result.returncode in (0, 1), result.stderr
            causes[name] = json.loads(result.stdout)["causes"][0]

    # The pods that have a node stay there, and the others are made again in a cluster that is free and well.
    for others in crowds.values():
        remove_pods(cluster, others)
    for path, patch in repairs:
        cluster.api.patch(path, patch).check()
    place(cluster, stuck)
    runs = {attempt.case.name for attempt, _ in stuck if not attempt.obstacle}
    # Where that fails, the scheduler may only have chosen badly. Such a job neither just waits nor can never run.
    for attempt, _ in stuck:
        remove_pods(cluster, attempt)
    again = label(cluster, [attempt.case for attempt, _ in stuck if attempt.obstacle], cleanup)
    never = {attempt.case.name for attempt in again if attempt.obstacle}

    hopeless = {name for name, cause in causes.items() if cause["outlook"] in ("needs-action", "final")}
    waits = {name for name, cause in causes.items() if cause["outlook"] == "waiting"}
    wrong = (runs - waits) | (never - hopeless)
    print(f"\n{len(runs)} stuck jobs run once the cluster is free: {len(runs & waits)} were told to wait")
    print(
        f"{len(never)} never do: {len(never & hopeless)} were told so; {len(causes) - len(runs | never)} are left out"
    )
    print(*(f"{name}, {'runs' if name in runs else 'never'}: {causes[name]}" for name in sorted(wrong)), sep="\n")
    assert min(len(runs), len(never)) >= CASES / 8
    assert not runs & hopeless
    assert len(wrong) <= math.ceil(MOST_WRONG * len(runs | never))
