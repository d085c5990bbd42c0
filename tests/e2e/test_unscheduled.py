"""The server and `why` give one answer for a pod that the real scheduler turns down, within each reader's rights."""

import contextlib
import json
from datetime import UTC, datetime

import yaml

from rig.controller import our_events, valid_job
from rig.nodes import create_node, gpu_node
from rig.pods import make_pods, report_job, report_pods
from rig.wait import wait_for


def test_who_holds_the_gpus_is_named_only_to_someone_who_may_read_them(
    cluster, namespace, start_gate, jobgate, tmp_path
):
    other = cluster.create_namespace()
    with contextlib.ExitStack() as cleanup:
        create_node(cluster, gpu_node("held-0", 8))
        cleanup.callback(cluster.api.delete, "/api/v1/nodes/held-0")
        for name in (namespace, other):
            cleanup.callback(cluster.api.delete, f"/api/v1/namespaces/{name}/pods?gracePeriodSeconds=0")
        container = {"name": "a", "image": "a:1", "resources": {"limits": {"nvidia.com/gpu": 8}}}
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "serving", "uid": "1", "controller": True}
        holder = {
            "metadata": {"name": "a", "ownerReferences": [owner]},
            "spec": {"nodeName": "held-0", "containers": [container]},
        }
        cluster.api.post(f"/api/v1/namespaces/{other}/pods", holder).check()
        job = cluster.create(valid_job("pytorchjob", "waits"), namespace).check()
        report_job(cluster, job, "Created")
        pods = make_pods(cluster, job, node="")
        cleanup.callback(cluster.start_scheduler().kill)
        wait_for(lambda: all(cluster.api.get(pod).check()["status"].get("conditions") for pod in pods), timeout=120)

        flags = ("-n", namespace, "--kubeconfig", cluster.kubeconfig())
        live = jobgate("why", "waits", *flags, "-o", "json")
        cause = json.loads(live.stdout)["causes"][0]
        assert (live.returncode, cause["outlook"], cause["evidence"]) == (0, "waiting", "objects")
        assert f"8 GPUs in use by ReplicaSet/serving in {other}" in cause["message"]

        # A snapshot of one namespace shows no holder, so the scheduler's word has to do.
        (tmp_path / "ticket.yaml").write_text(jobgate("snapshot", *flags).stdout)
        taken = json.loads(jobgate("why", "waits", "--snapshot", tmp_path / "ticket.yaml", "-o", "json").stdout)
        assert (taken["causes"][0]["outlook"], taken["causes"][0]["evidence"]) == ("waiting", "message")

        start_gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, "--stuck-after=1s")
        (event,) = wait_for(lambda: our_events(cluster, job), "the Stuck Event", timeout=120)
        assert "8 GPUs in use by 1 pod in other namespaces" in event["message"]
        assert "serving" not in event["message"]


def test_the_clouds_answer_is_read_from_cluster_autoscalers_status(cluster, namespace, jobgate, tmp_path):
    """The status and the Event follow the autoscaler's source, since it does not run without a cloud."""
    now = datetime.now(UTC)
    failure = {"status": "Backoff", "backoffInfo": {"errorCode": "QUOTA_EXCEEDED", "errorMessage": "no more GPUs"}}
    written = {"cluster-autoscaler.kubernetes.io/last-updated": f"{now:%Y-%m-%d %H:%M:%S.%f} +0000 UTC"}
    status = {
        "metadata": {"name": "cluster-autoscaler-status", "annotations": written},
        "data": {"status": yaml.dump({"nodeGroups": [{"name": "gpu", "scaleUp": failure}]}), "other": "CANARY"},
    }
    job = cluster.create(valid_job("pytorchjob", "waits"), namespace).check()
    report_job(cluster, job, "Created")
    pods = make_pods(cluster, job, node="")
    report_pods(cluster, pods, {"conditions": [{"type": "PodScheduled", "status": "False"}]})
    for pod in pods:
        event = {
            "metadata": {"generateName": "e-"},
            "involvedObject": {"kind": "Pod", "namespace": namespace, "name": pod.rpartition("/")[2]},
            "reason": "NotTriggerScaleUp",
            "message": "pod didn't trigger scale-up: 1 in backoff after failed scale-up",
        }
        cluster.api.post(f"/api/v1/namespaces/{namespace}/events", event).check()

    def first_cause(*flags):
        result = jobgate("why", "waits", *flags, "-o", "json")
        assert "autoscalerstatus" not in result.stdout + result.stderr
        return json.loads(result.stdout)["causes"][0]

    flags = ("-n", namespace, "--kubeconfig", cluster.kubeconfig())
    assert first_cause(*flags)["outlook"] == "waiting"
    config_maps = "/api/v1/namespaces/kube-system/configmaps"
    with contextlib.ExitStack() as cleanup:
        cluster.api.post(config_maps, status).check()
        cleanup.callback(cluster.api.delete, f"{config_maps}/cluster-autoscaler-status")
        cleanup.callback(cluster.api.delete, f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")
        live, snapshot = first_cause(*flags), jobgate("snapshot", *flags).stdout
    assert (live["outlook"], "no more GPUs" in live["message"]) == ("needs-action", True)
    assert "CANARY" not in snapshot
    (tmp_path / "ticket.yaml").write_text(snapshot)
    assert first_cause("--snapshot", tmp_path / "ticket.yaml") == live
