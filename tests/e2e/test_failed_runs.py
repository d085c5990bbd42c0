"""`jobgate why` on the logs of real runs, read through a real API server."""

import json
import re
from dataclasses import replace

import pytest

from rig.kubelet import Kubelet, RunPod, captured_run, stamped, time_at
from rig.paths import ROOT
from rig.wait import wait_for

WORKER = "spec.pytorchReplicaSpecs.Worker.template.spec"
KEY_ERROR = "asr-worker-2 failed first (rank 2, on gpu-2): KeyError: 'labels', at train.py:58"

# Each run's root (None for every pod), its rule, and what the message must say.
ROOTS = {
    "key-error": (2, "exit-code", KEY_ERROR + "; the other 2 pods then lost contact with it"),
    "chained": (1, "exit-code", "LookupError: the index of shard 12 is damaged, after json.decoder.JSONDecodeError"),
    "caught-import": (1, "host-memory", "(rank 1, on gpu-1): its process died of signal 9"),
    "chatter": (1, "exit-code", "KeyError: 'labels'"),
    "root-lingers": (1, "exit-code", "KeyError: 'labels', at train.py:58; it has not exited"),
    "loader": (1, "exit-code", "IndexError: list index out of range, at train.py:"),
    "small-shm": (1, "shared-memory", "unable to allocate shared memory"),
    "full-disk": (0, "disk-full", "iostream error"),
    "host-memory": (1, "host-memory", "can't allocate memory"),
    "segfault-beside-sibling": (1, "native-crash", "(rank 3, on gpu-1): its process died of signal 11"),
    "exit-message": (1, "exit-code", "the vocabulary has 31999 entries"),
    "leaves-early": (1, "silent-rank", "it left early, with exit code 0"),
    "hang": (1, "silent-rank", "it still runs, and shows no error"),
    "hang-elastic": (1, "silent-rank", "the other pod only blamed a peer: RuntimeError: Timed out waiting"),
    "import-everywhere": (None, "missing-module", "No module named 'audio_codecs'"),
    "too-few-nodes": (1, "rendezvous", "RendezvousTimeoutError"),
    "jax-shape": (1, "exit-code", "TypeError: dot_general requires"),
    "jax-kill": (1, "host-memory", "signal 9"),
    "mpi-file": (0, "missing-file", "(rank 1, on gpu-0): FileNotFoundError"),
    "mpi-segfault": (0, "native-crash", "Segmentation fault"),
    "mpi-slots": (0, "mpi-slots", "not enough slots"),
    "mpi-ssh": (0, "mpi-ssh", "ssh: connect to host asr-worker-1 port 22: Connection refused"),
    "bad-flag": (None, "exit-code", "invalid int value: 'many'"),
    "bad-syntax": (None, "exit-code", "SyntaxError"),
    "restarted": (1, "exit-code", "KeyError: 'labels'"),
    "tee": (1, "exit-code", "(rank 2, on gpu-1): KeyError: 'labels'"),
    "wrong-port": (1, "rendezvous", "29501"),
    "progress-bar": (1, "exit-code", "AssertionError: the shapes differ: logits (8, 512) labels (8, 511)"),
    "dead-thread": (1, "silent-rank", "ValueError: invalid literal"),
    "stopped": (1, "exit-code", "SIGTERM"),
    "catch-all": (1, "exit-code", "ConnectionResetError"),
    "barrier-in-finally": (1, "exit-code", "KeyError: 'tokenizer'"),
    "slow-rank": (1, "silent-rank", "Timed out waiting"),
    "loader-killed": (1, "host-memory", "killed by signal: Killed"),
    "retried-then-exit": (1, "exit-code", "the loss has diverged"),
    "longer-tensor": (0, "collective-mismatch", "op.preamble.length"),
    "spawn": (1, "exit-code", "ConnectionResetError"),
    "wrapped": (1, "exit-code", "KeyError: 'labels'"),
    "jax-exit": (1, "silent-rank", "no checkpoint matches"),
    "mpi-exit": (0, "exit-code", "the shard list is empty"),
    "mpi-tagged": (0, "missing-file", "(rank 1, on gpu-0): FileNotFoundError"),
    "terse-follower": (1, "native-crash", "(rank 1, on gpu-1): its process died of signal 11"),
    "terse-follower-of-hang": (0, "exit-code", "ERROR training failed at step 2"),
    "warning-follower": (1, "silent-rank", "Timed out waiting"),
    "json-log": (1, "exit-code", "KeyError: 'labels', at pretrain.py:37; the other pod then lost contact"),
    "sampled-text": (1, "exit-code", "KeyError: 'labels'"),
    "store-hangs-up": (1, "exit-code", "ConnectionError: the feature store"),
    "task-group": (1, "exit-code", "(1 sub-exception) ValueError: shard 7 has no header, at pretrain.py:22"),
    "abort": (1, "exit-code", "signal 6"),
    "jax-coordinator": (0, "exit-code", "TypeError: dot_general requires"),
    "mpi-no-module": (0, "missing-module", "No module named 'horovod'"),
    "circular-import": (None, "exit-code", "circular import"),
}


@pytest.fixture
def kubelet(cluster):
    with Kubelet(cluster, ["gpu-0", "gpu-1", "gpu-2"]) as started:
        yield started


@pytest.fixture
def why(cluster, namespace, jobgate):
    def run(*args, user=None):
        kubeconfig = cluster.kubeconfig(user) if user else cluster.kubeconfig()
        result = jobgate("why", "asr", *args, "-n", namespace, "--kubeconfig", kubeconfig, "-o", "json")
        assert result.returncode == 1, result.stdout + result.stderr
        report = json.loads(result.stdout)
        return report["causes"][0], report

    return run


def test_every_captured_run_is_judged():
    assert {path.stem for path in (ROOT / "tests" / "runs").glob("*.json")} == set(ROOTS)


@pytest.mark.parametrize("name", ROOTS)
def test_it_names_the_root(kubelet, namespace, why, name):
    index, rule, words = ROOTS[name]
    kubelet.replay(namespace, "asr", captured_run(name))
    cause, report = why()
    assert cause["rule"] == f"stuck/{rule}", cause["message"]
    if index is None:
        assert cause["message"].startswith("both pods failed with the same error")
    else:
        assert cause["objects"][0] == f"Pod/asr-worker-{index}", cause["message"]
    assert words in cause["message"]
    assert "fused_kernels" not in cause["message"]
    assert (cause["outlook"], cause["evidence"]) == ("final", "log")
    assert not {"logs", "logsLeftOut"} & set(report)


def test_a_class_has_a_fix_a_field_and_a_page(kubelet, namespace, why, jobgate):
    kubelet.replay(namespace, "asr", captured_run("small-shm"))
    cause, _ = why()
    assert cause["fix"].startswith("the job is at fault: mount an emptyDir")
    assert cause["field"] == f"{WORKER}.volumes"
    assert "What a log shows" in jobgate("explain", cause["rule"]).stdout


def test_logs_shows_the_error_masked_and_printable_and_not_the_tail(kubelet, namespace, why):
    pods = captured_run("chatter")
    at = next(index for index, line in enumerate(pods[1].log) if b"Traceback" in line)
    noise = [
        "  1%|#\r\x1b[32m 50%|#####\x1b[0m\a",
        "logging in with CANARY-of-the-job",
        "WANDB_API_KEY=CANARY-of-a-file",
    ]
    pods[1].log[at:at] = [stamped(0, text) for text in noise]
    kubelet.replay(namespace, "asr", pods)
    logs = why("--logs")[1]["logs"]
    assert logs["pod"] == "asr-worker-1"
    assert {" 50%|#####\\u0007", "logging in with ***", "WANDB_API_KEY=***"} < set(logs["lines"])
    assert "[rank1]: KeyError: 'labels'" in logs["lines"]
    assert not any("Root Cause" in line for line in logs["lines"])


def test_no_logs_status_and_a_snapshot_read_none(cluster, kubelet, namespace, why, jobgate):
    kubelet.replay(namespace, "asr", captured_run("key-error"))
    cause, report = why("--no-logs")
    assert (cause["evidence"], "--no-logs" in report["logsLeftOut"][0]) == ("objects", True)
    assert jobgate("status", "-n", namespace, "--kubeconfig", cluster.kubeconfig()).returncode == 0
    snapshot = jobgate("snapshot", "-n", namespace, "--kubeconfig", cluster.kubeconfig()).stdout
    assert "A snapshot holds no logs" in jobgate("why", "asr", "--snapshot", "-", stdin=snapshot).stdout
    assert jobgate("why", "asr", "--logs", "--no-logs").returncode == 2
    assert kubelet.asked == []


def test_a_job_that_runs_has_no_log_read(cluster, kubelet, namespace, jobgate):
    kubelet.replay(namespace, "asr", [replace(pod, seconds=None) for pod in captured_run("hang")], "Running")
    assert jobgate("why", "asr", "-n", namespace, "--kubeconfig", cluster.kubeconfig()).returncode == 0
    assert kubelet.asked == []


def test_without_the_right_to_logs_it_reads_termination_messages(cluster, kubelet, namespace, why, jobgate):
    pods = captured_run("caught-import")
    for path, pod in zip(kubelet.replay(namespace, "asr", pods), pods, strict=True):
        state = pod.state()
        # As with FallbackToLogsOnError.
        state["terminated"]["message"] = b"".join(line.partition(b" ")[2] for line in pod.log)[-2048:].decode()
        kubelet.report(path, "Failed", state=state)
    user = f"system:serviceaccount:{namespace}:default"
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}"
    rule = {"apiGroups": ["", "kubeflow.org"], "resources": ["pods", "events", "pytorchjobs"], "verbs": ["get", "list"]}
    binding = {"roleRef": {"kind": "Role", "name": "read"}, "subjects": [{"kind": "User", "name": user}]}
    cluster.api.post(f"{roles}/roles", {"metadata": {"name": "read"}, "rules": [rule]}).check()
    cluster.api.post(f"{roles}/rolebindings", {"metadata": {"name": "read"}, **binding}).check()
    wait_for(lambda: cluster.client(user).get(path).ok, "the role to hold")
    cause, report = why(user=user)
    assert (cause["objects"][0], cause["evidence"]) == ("Pod/asr-worker-1", "message")
    assert "signal 9" in cause["message"]
    assert "pods/log" in report["notRead"]
    assert "The right to get pods/log" in report["logsLeftOut"][0]


@pytest.mark.parametrize("backs_off", [True, False])
def test_after_a_restart_it_reads_the_run_that_failed(kubelet, namespace, why, backs_off):
    pods = captured_run("key-error")
    for index, path in enumerate(kubelet.replay(namespace, "asr", [replace(p, seconds=None) for p in pods], "Running")):
        state = {"waiting": {"reason": "CrashLoopBackOff"}} if backs_off else {"running": {"startedAt": time_at(9000)}}
        kubelet.report(path, "Running", state=state, lastState=pods[index].state(), restartCount=4)
        kubelet.logs[namespace, f"asr-worker-{index}", True] = pods[index].log
        if not backs_off:
            kubelet.logs[namespace, f"asr-worker-{index}", False] = []
    cause, report = why("--logs")
    assert cause["message"].startswith(f"3 of 3 pods cannot stay up, after 4 restarts: {KEY_ERROR}")
    assert (cause["rule"], report["logs"]["previous"]) == ("stuck/crash-loop", not backs_off)


def test_a_status_that_says_out_of_memory_outranks_the_signal_in_the_log(kubelet, namespace, why):
    pods = captured_run("caught-import")
    state = replace(pods[1], seconds=pods[0].seconds + 3).state()
    state["terminated"]["reason"] = "OOMKilled"
    kubelet.report(kubelet.replay(namespace, "asr", pods)[1], "Failed", state=state)
    cause, _ = why()
    assert (cause["objects"][0], cause["rule"]) == ("Pod/asr-worker-1", "stuck/out-of-memory")


def test_it_names_a_pod_that_is_gone(cluster, kubelet, namespace, why):
    paths = kubelet.replay(namespace, "asr", captured_run("key-error"))
    cluster.api.delete(paths[2] + "?gracePeriodSeconds=0").check()
    assert why()[0]["message"].startswith("asr-worker-2 is the likely root: it is gone")


def test_it_says_when_the_logs_do_not_settle_it(kubelet, namespace, why):
    follower, silent = captured_run("hang")
    kubelet.replay(namespace, "asr", [follower, silent, silent])
    cause, _ = why()
    assert cause["rule"] == "stuck/lost-peer"
    assert cause["message"].endswith("it may be any of asr-worker-1 and asr-worker-2")


def test_a_pod_whose_log_is_not_read_is_only_a_suspect(kubelet, namespace, why):
    follower, silent = captured_run("hang")
    paths = kubelet.replay(namespace, "asr", [follower, follower, silent])
    del kubelet.logs[namespace, "asr-worker-1", False]
    assert why()[0]["message"].endswith("it may be any of asr-worker-1 and asr-worker-2")
    kubelet.report(paths[2], "Failed", state=follower.state())
    kubelet.logs[namespace, "asr-worker-2", False] = follower.log
    assert "asr-worker-1 (on gpu-1) is the likely root: it failed, and its log was not read" in why()[0]["message"]


def test_it_names_the_one_pod_that_lacks_the_error_of_all_others(kubelet, namespace, why):
    follower, silent = captured_run("terse-follower-of-hang")
    kubelet.replay(namespace, "asr", [follower, follower, silent])
    message = why()[0]["message"]
    assert message.startswith("asr-worker-0 probably failed first")
    assert message.endswith("only asr-worker-2 shows none, so they may have waited for it")


def test_it_doubts_an_error_of_the_network_that_came_long_after_the_others_gave_up(kubelet, namespace, why):
    follower, root = captured_run("store-hangs-up")
    late = RunPod([stamped(200, line.partition(b" ")[2].decode().removesuffix("\n")) for line in root.log], 1, 201)
    kubelet.replay(namespace, "asr", [follower, late])
    message = why()[0]["message"]
    assert message.startswith("asr-worker-1 probably failed first")
    assert message.endswith("the other pod had blamed a peer before that")


@pytest.mark.parametrize("lead", ["ERROR redis", "redis.ConnectionError"])
def test_a_quiet_rank_outlives_a_line_about_another_connection(kubelet, namespace, why, lead):
    pods = captured_run("key-error")
    for pod in pods:
        at = next(index for index, line in enumerate(pod.log) if b"Traceback" in line)
        pod.log[:at] = [stamped(0, f"{lead}: Connection closed by peer")]
    kubelet.replay(namespace, "asr", pods)
    assert why()[0]["message"].startswith(KEY_ERROR)


def test_a_follower_outlives_text_that_reads_like_an_abort(kubelet, namespace, why):
    follower, root = captured_run("sampled-text")
    talk = [stamped(1, "sample: Assertion n > 0 failed"), stamped(2, "wrote 1 sample")]
    at = next(index for index, line in enumerate(follower.log) if b"Traceback" in line)
    log = talk + [stamped(3, line.partition(b" ")[2].decode().removesuffix("\n")) for line in follower.log[at:]]
    kubelet.replay(namespace, "asr", [RunPod(log, 1, 4), root])
    assert why()[0]["objects"] == ["Pod/asr-worker-1"]


def test_among_silent_pods_it_names_the_one_whose_address_is_blamed(cluster, kubelet, namespace, why):
    follower, silent = captured_run("chatter")[0], captured_run("hang")[1]
    address = re.search(rb"(?:peer|error) \[([\d.]+)\]", b"".join(follower.log))[1].decode()
    paths = kubelet.replay(namespace, "asr", [follower, silent, silent])
    cluster.api.patch(paths[2] + "/status", {"status": {"podIP": address}}).check()
    assert why()[0]["objects"] == ["Pod/asr-worker-2"]


def test_it_names_the_worker_that_mpirun_names(kubelet, namespace, why):
    kubelet.replay(namespace, "asr", [RunPod([], None, None), *captured_run("mpi-file")])
    cause, report = why("--logs")
    assert cause["message"].startswith("asr-worker-0 failed first (rank 1, on gpu-0), as asr-worker-1 reports: File")
    assert report["logs"]["pod"] == "asr-worker-1"


@pytest.mark.parametrize(
    ("name", "seconds", "rule"),
    [("hang", 20, "node-fault"), ("hang", 7200, "silent-rank"), ("chatter", 0, "exit-code")],
)
def test_a_health_agent_puts_the_fault_on_the_node(cluster, kubelet, namespace, why, name, seconds, rule):
    kubelet.replay(namespace, "asr", captured_run(name))
    condition = {"type": "GpuMemWatch", "status": "True", "lastTransitionTime": time_at(seconds)}
    cluster.api.patch("/api/v1/nodes/gpu-1/status", {"status": {"conditions": [condition]}}).check()
    cause, _ = why()
    assert cause["rule"] == f"stuck/{rule}"
    assert ("its node gpu-1 has the condition GpuMemWatch=True" in cause["message"]) == (seconds < 7200)
    assert ("NotIn [gpu-1]" in cause["fix"]) == (rule == "node-fault")


def test_a_health_agents_taint_needs_no_log(cluster, kubelet, namespace, why):
    kubelet.replay(namespace, "asr", captured_run("jax-kill"))
    taint = {"key": "sagemaker.amazonaws.com/node-health-status", "value": "Unschedulable", "effect": "NoSchedule"}
    cluster.api.patch("/api/v1/nodes/gpu-1", {"spec": {"taints": [taint]}}).check()
    cause, _ = why("--no-logs")
    assert (cause["rule"], cause["field"]) == ("stuck/node-fault", f"{WORKER}.affinity.nodeAffinity")


def test_it_reads_further_back_for_an_error_far_above_the_end(kubelet, namespace, why):
    pods = captured_run("chatter")
    at = next(index for index, line in enumerate(pods[1].log) if b"uploaded" in line)
    pods[1].log[at:at] = [pods[1].log[at]] * 5000
    kubelet.replay(namespace, "asr", pods)
    assert "KeyError: 'labels'" in why()[0]["message"]


@pytest.mark.parametrize(("length", "count"), [(5000, 3000), (300_000, 100)])
def test_long_lines_do_not_push_out_the_end_of_a_log(kubelet, namespace, why, length, count):
    pods = captured_run("key-error")
    pods[2].log[:0] = [stamped(0, "#" * length)] * count
    kubelet.replay(namespace, "asr", pods)
    cause, report = why()
    assert cause["message"].startswith(KEY_ERROR)
    assert report["logsLeftOut"] == ["Read only the end of the log of asr-worker-2."]
    assert kubelet.bytes_sent < 14 << 20


def test_logs_that_hold_only_the_launchers_summary_are_not_the_same_error(kubelet, namespace, why):
    kubelet.replay(namespace, "asr", [replace(pod, log=pod.log[-20:]) for pod in captured_run("key-error")])
    assert why()[0]["evidence"] == "objects"


def test_a_node_that_does_not_answer_costs_only_its_log(kubelet, namespace, why):
    kubelet.replay(namespace, "asr", captured_run("key-error"))
    kubelet.logs[namespace, "asr-worker-0", False] = None
    cause, report = why()
    assert cause["message"].startswith(KEY_ERROR)
    assert report["logsLeftOut"][0].startswith("Could not read the log of asr-worker-0")
