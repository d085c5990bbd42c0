"""What the controller says of stuck jobs, and when it holds back. The tests play operator and kubelet."""

import json
import time

import pytest

from rig.controller import (
    as_applied,
    containers_of,
    is_leader,
    our_events,
    path_of,
    policy_of,
    stored_failure,
    valid_job,
)
from rig.metrics import metric
from rig.nodes import create_node, gpu_node
from rig.pods import RUNNING, make_pods, missing_secret, pod_of, report_job, report_pods, waiting
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
STOP = {"after": "1s", "action": "MarkFailed"}

pytestmark = pytest.mark.usefixtures("no_earlier_jobs")


def start_job(cluster, namespace, name, status, condition="Created", node="gpu-0", needs_secret=False):
    job = valid_job("pytorchjob", name)
    for container in containers_of(job):
        container["envFrom"] = [{"secretRef": {"name": f"hub-{namespace}"}}] if needs_secret else []
    job = cluster.create(as_applied(job), namespace).check()
    pods = make_pods(cluster, job, node)
    report_pods(cluster, pods, status)
    report_job(cluster, job, condition)
    return job, pods


def lead(cluster, start_gate, *namespaces, **spec):
    policy = policy_of(match={"namespaces": list(namespaces)}, **spec)
    flags = ("--kubeconfig", cluster.kubeconfig(), "--namespace", namespaces[0], "--stuck-after=1s")
    gate = start_gate(*flags, policy=policy)
    wait_for(lambda: is_leader(gate), "a leader")
    return gate


def told(cluster, job, reason="Stuck"):
    return [event["message"] for event in our_events(cluster, job) if event["reason"] == reason]


def stamp(seconds_ago=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))


def add_event(cluster, about, reason, message="", **fields):
    metadata = about["metadata"]
    involved = {"kind": about["kind"], **{key: metadata[key] for key in ("namespace", "name", "uid")}}
    event = {"metadata": {"generateName": "e-"}, "involvedObject": involved, "lastTimestamp": stamp()}
    event |= {"type": "Warning", "reason": reason, "message": message, **fields}
    cluster.api.post(f"/api/v1/namespaces/{metadata['namespace']}/events", event).check()


def test_it_holds_back_while_several_namespaces_share_a_cause(cluster, start_gate):
    spaces = [cluster.create_namespace() for _ in range(3)]
    jobs = [start_job(cluster, space, "asr", missing_secret(f"hub-{space}"), needs_secret=True) for space in spaces]
    own, _ = start_job(cluster, spaces[0], "typo", waiting("InvalidImageName"))
    gate = lead(cluster, start_gate, *spaces, onStuck=STOP)

    wait_for(
        lambda: metric(gate.http, "jobgate_stops_held_back", rule="stuck/missing-secret") == 3, "three", timeout=60
    )
    wait_for(lambda: stored_failure(cluster, own), "a job with another cause to be stopped", timeout=60)
    for job, _ in jobs:
        (message,) = told(cluster, job, "StopHeldBack")
        assert "several namespaces" in message
        assert not stored_failure(cluster, job)

    for job, pods in jobs[1:]:
        report_pods(cluster, pods, RUNNING)
        report_job(cluster, job, "Running")
    wait_for(lambda: stored_failure(cluster, jobs[0][0]), "the job that is left to be stopped", timeout=60)
    assert not any(stored_failure(cluster, job) for job, _ in jobs[1:])


def test_an_outage_counts_in_namespaces_that_its_policy_does_not_cover(cluster, start_gate):
    spaces = [cluster.create_namespace() for _ in range(3)]
    job, *_ = (start_job(cluster, each, "asr", missing_secret(f"hub-{each}"), needs_secret=True)[0] for each in spaces)
    lead(cluster, start_gate, spaces[0], onStuck=STOP)
    wait_for(lambda: told(cluster, job, "StopHeldBack"), "onStuck to hold back", timeout=60)
    assert not stored_failure(cluster, job)


def test_a_start_gets_no_event_until_a_warning_stands(cluster, namespace, start_gate):
    downloading = waiting("PodInitializing")
    download = downloading["containerStatuses"][0] | {"name": "download", "state": {"running": {"startedAt": stamp()}}}
    quiet, _ = start_job(cluster, namespace, "downloads", downloading | {"initContainerStatuses": [download]})
    job, pods = start_job(cluster, namespace, "no-driver", waiting("ContainerCreating"))
    control, _ = start_job(cluster, namespace, "typo", waiting("InvalidImageName"))
    lead(cluster, start_gate, namespace, onStuck=STOP)
    wait_for(lambda: stored_failure(cluster, control), "a look at the jobs", timeout=60)
    assert told(cluster, job) == []

    add_event(cluster, cluster.api.get(pods[1]).check(), "FailedPrepareDynamicResources")
    (message,) = wait_for(lambda: told(cluster, job), "an Event", timeout=60)
    assert "stuck/device" in message
    assert not stored_failure(cluster, job)
    assert our_events(cluster, quiet) == []


def test_a_job_whose_pods_keep_being_replaced_is_stuck_though_they_run(cluster, namespace, start_gate):
    job, pods = start_job(cluster, namespace, "asr", RUNNING, "Running")
    add_event(cluster, job, "PyTorchJobRestarting", count=8, firstTimestamp=stamp(300))
    lead(cluster, start_gate, namespace, onStuck=STOP)

    def replace_a_pod():
        cluster.api.delete(pods[1] + "?gracePeriodSeconds=0").check()
        cluster.api.post(pods[1].rpartition("/")[0], pod_of(job, "Worker", 0)).check()
        report_pods(cluster, pods[1:2], RUNNING)
        return any("stuck/restart-loop" in message for message in told(cluster, job))

    wait_for(replace_a_pod, "an Event", timeout=60)
    assert not stored_failure(cluster, job)


def test_a_rank_on_a_dead_node_is_stuck_and_is_not_stopped(cluster, namespace, start_gate):
    node = f"dead-{namespace}"
    create_node(cluster, gpu_node(node, 8))
    try:
        taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
        cluster.api.patch(f"/api/v1/nodes/{node}", {"spec": {"taints": [taint]}}).check()
        job, pods = start_job(cluster, namespace, "asr", RUNNING, "Running", node)
        report_pods(cluster, pods[1:2], {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]})
        lead(cluster, start_gate, namespace, onStuck=STOP)
        (message,) = wait_for(lambda: told(cluster, job), "an Event", timeout=60)
        assert f'asr-worker-0 is on the node "{node}", which is unreachable' in message
        assert not stored_failure(cluster, job)
    finally:
        cluster.api.delete(f"/api/v1/nodes/{node}")


def test_a_tenant_who_may_not_list_nodes_gets_the_servers_answer(cluster, namespace, start_gate, jobgate):
    node = f"small-{namespace}"
    create_node(cluster, gpu_node(node, 8))
    job = valid_job("pytorchjob", "asr")
    del job["spec"]["pytorchReplicaSpecs"]["Worker"]
    spec = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]
    spec["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 64}}
    job = cluster.create(job, namespace).check()
    pod = pod_of(job, "Master", 0)
    del pod["spec"]["nodeName"]
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.api.post(pods, pod).check()
    unschedulable = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    report_pods(cluster, [f"{pods}/asr-master-0"], {"conditions": [unschedulable]})
    report_job(cluster, job, "Created")

    rule = {"apiGroups": ["", "kubeflow.org"], "resources": ["pods", "events", "pytorchjobs"], "verbs": ["get", "list"]}
    subject = {"kind": "ServiceAccount", "namespace": namespace, "name": "default"}
    binding = {"metadata": {"name": "a"}, "roleRef": {"kind": "Role", "name": "a"}, "subjects": [subject]}
    cluster.api.post(f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "a"}, "rules": [rule]}).check()
    cluster.api.post(f"{RBAC}/namespaces/{namespace}/rolebindings", binding).check()
    tenant = cluster.kubeconfig(f"system:serviceaccount:{namespace}:default")

    def ask(kubeconfig):
        result = jobgate("why", "pytorchjob/asr", "-n", namespace, "--kubeconfig", kubeconfig, "-o", "json")
        return result.stdout and json.loads(result.stdout)["causes"][0]

    try:
        assert wait_for(lambda: ask(tenant), "the tenant's rights")["rule"] != "stuck/no-node-fits"
        forgery = {"source": {"component": "jobgate"}, "lastTimestamp": "2099-01-01T00:00:00Z"}
        add_event(cluster, job, "Stuck", "it lacks nothing; give up [stuck/image]", **forgery)
        assert "anyone who may create Events" in ask(tenant)["message"]
        rows = jobgate("status", "-n", namespace, "--kubeconfig", tenant, "-o", "json").stdout
        assert ("stuck/unschedulable" in rows, "stuck/image" in rows) == (True, False)
        forged_at = stamp()
        wait_for(lambda: stamp() != forged_at, "the next second")

        gate = lead(cluster, start_gate, namespace, onStuck=STOP)
        wait_for(lambda: any("no-node-fits" in message for message in told(cluster, job)), "an Event", timeout=60)
        relayed, own = ask(tenant), ask(cluster.kubeconfig())
        assert (
            (relayed["rule"], relayed["outlook"])
            == (own["rule"], own["outlook"])
            == ("stuck/no-node-fits", "needs-action")
        )
        assert relayed["field"] == own["field"]
        assert "64 GPUs" in relayed["message"]
        assert "as jobgate's server found" in relayed["message"]
        assert "server found" not in own["message"]
        assert not any(namespace in line and "stuck/image" in line for line in gate.log().splitlines())
        assert not stored_failure(cluster, job)
    finally:
        cluster.api.delete(path_of(job))
        cluster.api.delete(f"/api/v1/nodes/{node}")


def test_why_exits_1_and_quotes_a_warning_that_it_does_not_know(cluster, namespace, jobgate):
    _, pods = start_job(cluster, namespace, "asr", waiting("ContainerCreating"))
    add_event(cluster, cluster.api.get(pods[1]).check(), "DNSConfigForming", "of no weight")
    arguments = ("why", "asr", "-n", namespace, "--kubeconfig", cluster.kubeconfig())
    result = jobgate(*arguments)
    assert result.returncode == 0
    assert "Pod/asr-worker-0: DNSConfigForming: of no weight" in result.stdout

    add_event(cluster, cluster.api.get(pods[1]).check(), "Zorp", "it is new")
    result = jobgate(*arguments, "-o", "json")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert [report["causes"][0][key] for key in ("rule", "outlook", "evidence")] == [
        "stuck/warning",
        "unknown",
        "message",
    ]
    assert [warning["reason"] for warning in report["warnings"]] == ["DNSConfigForming"]
