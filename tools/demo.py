#!/usr/bin/env python3
"""Shows jobgate refusing broken training jobs and explaining a failed and a stuck one, on a throwaway control plane."""

import sys
from collections.abc import Callable

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import policy_of, valid_job
from rig.crds import install_crds
from rig.gate import Gate
from rig.kubelet import Kubelet, captured_run
from rig.metrics import metric
from rig.nodes import create_node, gpu_node
from rig.paths import ROOT, control_plane_assets, jobgate_binary
from rig.pods import RUNNING, make_pods, missing_secret, report_job, report_pods, waiting
from rig.stage import heading, run_jobgate, run_kubectl
from rig.wait import wait_for

NO_LOG_DIR = "examples/invalid/tfjob-2017-no-log-dir.yaml"
THREE_FAULTS = "examples/invalid/pytorchjob-three-faults.yaml"
GOOD_JOB = "examples/valid/tfjob-2017.yaml"
RUNTIME = "examples/valid/clustertrainingruntime.yaml"
TRAINJOB = "examples/valid/trainjob.yaml"
VOLCANO_JOB = "examples/valid/volcano-job.yaml"
TOO_LARGE = "examples/stuck/pretrain.yaml"
NEEDS_A_SECRET = "examples/stuck/asr.yaml"
SCALE_PATCH = "manifests/volcano-scale/crd-patch.json"

CONTROLLER_POLICY = policy_of(
    onInvalid="MarkFailed", onUnrunnable="Deny", cluster={"fixedNodes": True}, status={"trainJobConditions": True}
)
NODES = [gpu_node(f"gpu-{index}", 8) for index in range(4)]

TASK_COLUMNS = "custom-columns=TASKS:.spec.tasks[*].name,REPLICAS:.spec.tasks[*].replicas"
REPLICA_COLUMNS = (
    "custom-columns=TYPES:.spec.replicaSpecs[*].tfReplicaType,"
    "REPLICAS:.spec.replicaSpecs[*].replicas,PORTS:.spec.replicaSpecs[*].tfPort"
)


def without_the_gate(cluster: ControlPlane) -> None:
    heading("Without jobgate, the cluster accepts a TfJob whose TensorBoard has no logDir. It will never run.")
    run_kubectl(cluster, "apply", "-f", NO_LOG_DIR)
    cluster.kubectl("delete", "-f", ROOT / NO_LOG_DIR)


def refuse_the_broken_job(cluster: ControlPlane) -> None:
    heading("With jobgate, the same job is refused, with the field and the fix.")
    run_kubectl(cluster, "apply", "-f", NO_LOG_DIR, refused=True)


def give_every_reason(cluster: ControlPlane) -> None:
    heading("A job with three faults gets all three at once.")
    run_kubectl(cluster, "apply", "-f", THREE_FAULTS, refused=True)


def complete_the_good_job(cluster: ControlPlane) -> None:
    heading("A good job is accepted, and the defaults that it left out are written into it.")
    run_kubectl(cluster, "apply", "-f", GOOD_JOB)
    run_kubectl(cluster, "get", "-f", GOOD_JOB, "-o", REPLICA_COLUMNS)


# Played in order, with jobgate registered.
SCENES: list[Callable[[ControlPlane], None]] = [refuse_the_broken_job, give_every_reason, complete_the_good_job]


def refuse_what_can_never_start(cluster: ControlPlane) -> None:
    heading("This cluster has four nodes of 8 GPUs. With `onUnrunnable: Deny`, a job that fits none is refused.")
    run_kubectl(cluster, "apply", "-f", TOO_LARGE, refused=True)


def mark_the_broken_job_failed(cluster: ControlPlane) -> None:
    heading("Where nobody reads a refusal, the policy `onInvalid: MarkFailed` stores a broken job as failed instead.")
    run_kubectl(cluster, "apply", "-f", THREE_FAULTS)
    run_kubectl(cluster, "wait", "--for=condition=Failed", "-f", THREE_FAULTS)
    run_kubectl(cluster, "get", "pytorchjobs")


def show_trainjob_conditions(cluster: ControlPlane) -> None:
    heading("With `status: {trainJobConditions: true}`, a TrainJob's state is not blank.")
    run_kubectl(cluster, "apply", "-f", RUNTIME, "-f", TRAINJOB)
    cluster.kubectl("wait", "--for=condition=Pending", "-f", ROOT / TRAINJOB)
    run_kubectl(cluster, "get", "trainjobs")
    heading("No operator runs here, so the demo reports in Trainer's place that the pods are ready.")
    ready = {"name": "node", "ready": 1, "active": 1, "succeeded": 0, "failed": 0, "suspended": 0}
    cluster.api.patch(kinds.TRAINJOB.path(name="fine-tune") + "/status", {"status": {"jobsStatus": [ready]}}).check()
    run_kubectl(cluster, "wait", "--for=condition=Running", "trainjob/fine-tune")
    run_kubectl(cluster, "get", "trainjobs")


def scale_a_volcano_job(cluster: ControlPlane) -> None:
    heading("After one patch to Volcano's CRD, `kubectl scale` changes a job's workers.")
    run_kubectl(cluster, "patch", "crd", kinds.VOLCANO_JOB.resource, "--type=json", "--patch-file", SCALE_PATCH)
    cluster.forget_discovery()
    run_kubectl(cluster, "apply", "-f", VOLCANO_JOB)
    path = kinds.VOLCANO_JOB.path(name="detector")
    wait_for(lambda: cluster.api.get(path + "/scale").ok, "the job to have a scale")
    run_kubectl(cluster, "scale", "--replicas=6", "vcjob/detector")
    wait_for(lambda: cluster.api.get(path).check()["spec"]["tasks"][1]["replicas"] == 6, "six workers")
    run_kubectl(cluster, "get", "vcjob/detector", "-o", TASK_COLUMNS)


def show_every_state(cluster: ControlPlane) -> None:
    heading("One command shows the state of every kind of job.")
    run_jobgate("status", kubeconfig=cluster.kubeconfig())


def say_why_a_job_is_stuck(cluster: ControlPlane) -> None:
    heading("This job is well made, but needs a Secret that nobody has created.")
    run_kubectl(cluster, "apply", "-f", NEEDS_A_SECRET)
    heading("The demo reports its pods as an operator and a kubelet would. `why` finds the cause.")
    job = cluster.api.get(kinds.PYTORCHJOB.path(name="asr")).check()
    master, *workers = make_pods(cluster, job)
    report_pods(cluster, [master], RUNNING)
    report_pods(cluster, workers, missing_secret("hub"))
    report_job(cluster, job, "Created")
    run_jobgate("why", "asr", exit_code=1, kubeconfig=cluster.kubeconfig())


def say_what_to_mend_first(cluster: ControlPlane) -> None:
    heading("Now the node gpu-3 stops answering, with the jobs of two teams on it.")
    taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}
    cluster.api.patch("/api/v1/nodes/gpu-3", {"spec": {"taints": [taint]}}).check()
    for team, name in (("vision", "detr"), ("speech", "tts")):
        job = cluster.create(valid_job("pytorchjob", name), cluster.create_namespace(team)).check()
        report_pods(cluster, make_pods(cluster, job, "gpu-3"), waiting("ContainerCreating"))
        report_job(cluster, job, "Created")
    heading("With no name, `why` answers for the whole cluster: each root cause once, the costliest first.")
    run_jobgate("why", "-A", exit_code=1, kubeconfig=cluster.kubeconfig())


# Then these, with a jobgate that has cluster access and CONTROLLER_POLICY.
CONTROLLER_SCENES = [
    refuse_what_can_never_start,
    mark_the_broken_job_failed,
    show_trainjob_conditions,
    scale_a_volcano_job,
    show_every_state,
    say_why_a_job_is_stuck,
    say_what_to_mend_first,
]


def play_with_the_controller(cluster: ControlPlane) -> None:
    install_crds(cluster, kinds.TRAINJOB, kinds.CLUSTER_RUNTIME, kinds.JOBSET, kinds.VOLCANO_JOB)
    for node in NODES:
        create_node(cluster, node)
    with Gate("--kubeconfig", cluster.kubeconfig(), policy=CONTROLLER_POLICY) as gate:
        wait_for(lambda: metric(gate.http, "jobgate_cache_synced"), "jobgate to read the cluster")
        gate.register(cluster)
        for scene in CONTROLLER_SCENES:
            scene(cluster)


def say_why_a_run_failed(cluster: ControlPlane) -> None:
    heading("All three pods of this job exited with 1. The demo serves the logs that a real torchrun wrote in them.")
    with Kubelet(cluster, ["gpu-16", "gpu-17", "gpu-18"]) as kubelet:
        namespace = cluster.create_namespace("speech")
        kubelet.replay(namespace, "asr", captured_run("key-error"))
        run_jobgate("why", "asr", "-n", namespace, "--logs", exit_code=1, kubeconfig=cluster.kubeconfig())


def lint_offline() -> None:
    heading("The linter gives the same answer without a cluster, and points at the line.")
    run_jobgate("lint", NO_LOG_DIR, exit_code=1)


def play_on_a_cluster() -> None:
    print("Starting a throwaway etcd and kube-apiserver on loopback...", flush=True)
    with ControlPlane() as cluster, Gate() as gate:
        install_crds(cluster, kinds.TFJOB_2017, kinds.PYTORCHJOB)
        without_the_gate(cluster)
        gate.register(cluster)
        for scene in SCENES:
            scene(cluster)
        gate.unregister()
        lint_offline()
        say_why_a_run_failed(cluster)
        play_with_the_controller(cluster)


def main() -> int:
    if not jobgate_binary().is_file():
        print(f"demo: {jobgate_binary()} is missing: run `make demo`, or set JOBGATE", file=sys.stderr)
        return 2
    if not control_plane_assets():
        print("demo: there is no control plane: run `make demo`, or correct KUBEBUILDER_ASSETS", file=sys.stderr)
        return 2
    try:
        play_on_a_cluster()
    except KeyboardInterrupt:
        print("\nInterrupted. Everything that the demo started is stopped.", file=sys.stderr)
        return 130
    except (RuntimeError, TimeoutError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    print("\nDone. Everything that the demo started is stopped and removed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
