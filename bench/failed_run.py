"""The time and memory of one `why` for a failed job of 256 pods, each with 100 MB of log."""

import statistics
import subprocess
import time
from dataclasses import replace

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.kubelet import Kubelet, RunPod, captured_run, stamped
from rig.paths import jobgate_binary

PODS = 256
ROOT_POD = 200
LOG_BYTES = 100_000_000
STEP = "INFO step 41200 loss 1.2349 lr 3.0e-04 grad_norm 0.81 tokens/s 182000 "
LINES = {"lines of 100 bytes": STEP, "progress bars of 16 KB": (STEP + "\r") * 230}


def _after_training(pod: RunPod, text: str) -> RunPod:
    line = stamped(0, text)
    return replace(pod, log=[line] * (LOG_BYTES // len(line)) + pod.log)


def _run_why(command: list[str]) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and MiB at the peak."""
    started = time.monotonic()
    # A child of this process would start out with this one's peak, so GNU time starts it.
    result = subprocess.run(["/usr/bin/time", "--format=%U %S %M", *command], capture_output=True, text=True)
    seconds = time.monotonic() - started
    if f"worker-{ROOT_POD} failed first" not in result.stdout or f"the other {PODS - 1} pods" not in result.stdout:
        raise RuntimeError(f"why said: {result.stdout}{result.stderr}")
    user, system, peak = map(float, result.stderr.splitlines()[-1].split())
    return seconds, user + system, peak / 1024


def measure() -> None:
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        with Kubelet(cluster, ["gpu-0"]) as kubelet:
            for what, text in LINES.items():
                follower, _, root = (_after_training(pod, text) for pod in captured_run("key-error"))
                namespace = cluster.create_namespace()
                kubelet.replay(namespace, "wide", [root if index == ROOT_POD else follower for index in range(PODS)])
                command = [str(jobgate_binary()), "why", "wide", "--logs", "-n", namespace]
                kubelet.bytes_sent = 0
                runs = [_run_why([*command, "--kubeconfig", str(cluster.kubeconfig())]) for _ in range(3)]
                seconds, cpu, peak = zip(*runs, strict=True)
                print(
                    f"why, for {PODS} failed pods with 100 MB each of {what}: {statistics.median(seconds):.2f} s, "
                    f"{statistics.median(cpu):.2f} s of CPU, peak {max(peak):.0f} MiB, "
                    f"{kubelet.bytes_sent / len(runs) / 1e6:.0f} MB read"
                )


if __name__ == "__main__":
    measure()
