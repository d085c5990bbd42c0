"""The CPU time of each command, on a small and a ten times larger input, beside that of the last release."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from stuck import PODS_OF_A_JOB, copy_job
from workloads import DEFAULTS_POLICY, JOB

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.paths import jobgate_binary
from rig.pods import RUNNING, missing_secret
from rig.process import scratch_dir
from rig.released import LAST_RELEASE, released_source

SIZES = (1, 10)

# Makes the input anew, since a command may change it, and returns the arguments.
Prepare = Callable[[int], list[str | Path]]


def _cpu_ms(command: list[str | Path]) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"{command} failed")
    return (usage.ru_utime + usage.ru_stime) * 1000


def _print_row(name: str, prepare: Prepare, released: Path, rounds: int) -> None:
    cells = []
    for size in SIZES:
        times = [[_cpu_ms([binary, *prepare(size)]) for binary in (jobgate_binary(), released)] for _ in range(rounds)]
        ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
        cells.append(f"{ours:7.1f} {theirs:7.1f} {theirs / ours:4.1f} x")
    print(f"  {name:44} " + "    ".join(cells))


def _on_files(scratch: Path) -> dict[str, Prepare]:
    def copies(source: list[Path], size: int, edit: Callable[[str], str] = str) -> Path:
        folder = scratch / "files"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number in range(size):
            for path in source:
                (folder / f"{number}-{path.name}").write_text(edit(path.read_text()))
        return folder

    def mistyped(text: str) -> str:
        return text.replace("replicas: 3", 'replicas: "3"')

    # The last release can read its own examples, and so can every later one.
    examples = released_source(LAST_RELEASE) / "examples"
    policy = examples / "policies" / "gpu-cluster"
    tests, invalid = (sorted(folder.glob("*.yaml")) for folder in (policy / "tests", examples / "invalid"))
    return {
        f"lint, {5 * len(invalid)} faulty files": lambda size: ["lint", copies(invalid, 5 * size)],
        "lint --fix, 50 files": lambda size: ["lint", "--fix", copies([JOB], 50 * size, mistyped)],
        f"policy test, {5 * len(tests)} files": lambda size: ["policy", "test", policy, copies(tests, 5 * size)],
    }


def _on_cluster(cluster: ControlPlane) -> dict[str, Prepare]:
    for size in SIZES:
        jobs, wide = (cluster.create_namespace(f"{name}-{size}") for name in ("jobs", "wide"))
        copy_job(cluster, jobs, [f"job-{n}" for n in range(50 * size)], PODS_OF_A_JOB, RUNNING)
        copy_job(cluster, wide, ["wide"], 100 * size, missing_secret("hub"))

    def within(namespace: str, *arguments: str | Path) -> Prepare:
        return lambda size: [*arguments, "-n", f"{namespace}-{size}", "--kubeconfig", cluster.kubeconfig()]

    many = f"50 jobs of {PODS_OF_A_JOB} pods"
    return {
        f"status, {many}": within("jobs", "status"),
        f"audit, {many}": within("jobs", "audit", "--policy", DEFAULTS_POLICY),
        f"snapshot, {many}": within("jobs", "snapshot"),
        "why, a job of 100 pods": within("wide", "why", "wide"),
    }


def measure(released: Path, rounds: int) -> None:
    print(f"\nMilliseconds of CPU for a command: this build, the last release, and the gain; medians of {rounds} runs")
    print(f"  {'':44} {'as named':>22}    {'ten times as many':>22}")
    for name, prepare in _on_files(scratch_dir("commands")).items():
        _print_row(name, prepare, released, rounds)
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        for name, prepare in _on_cluster(cluster).items():
            _print_row(name, prepare, released, rounds)
