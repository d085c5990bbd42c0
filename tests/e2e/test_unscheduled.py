"""The server and `why` give one answer for a pod that the real scheduler turns down, within each reader's rights."""

import contextlib
import json

from rig.controller import our_events, valid_job
from rig.nodes import create_node, gpu_node
from rig.pods import make_pods, report_job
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
