"""What `why NAME --watch` costs in a large cluster whose pods keep changing, for a job that waits for a node."""

import argparse
import os
import subprocess
import time
from pathlib import Path

from stuck import PODS_OF_A_JOB
from whole_cluster import fill

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.paths import jobgate_binary

CHANGES_A_SECOND = 10


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def follow(cluster: ControlPlane, seconds: int) -> None:
    command = [str(jobgate_binary()), "why", "job-9", "-n", "team-0", "-w", "--kubeconfig", str(cluster.kubeconfig())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            if " scheduling " not in line:
                raise RuntimeError(f"the job does not wait for a node: {line}")
            first, began = _cpu_seconds(process.pid), time.monotonic()
            while (passed := time.monotonic() - began) < seconds:
                change = {"metadata": {"labels": {"tick": str(int(passed * 1000))}}}
                cluster.api.patch("/api/v1/namespaces/team-1/pods/job-10-master-0", change).check()
                time.sleep(1 / CHANGES_A_SECOND)
            if process.poll() is not None:
                raise RuntimeError("the watch has ended")
            share = (_cpu_seconds(process.pid) - first) / passed
            status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
        finally:
            process.kill()
    print(
        f"  {first:.2f} s of CPU until the first line, then {share:.1%} of a core; "
        f"{int(status['VmHWM'].split()[0]) * 1024 / 1e6:.0f} MB at most, {int(status['Threads']) - 2} watches"
    )


def measure(jobs: int = 5000, seconds: int = 60) -> None:
    with ControlPlane() as cluster:
        install_crds(cluster, kinds.PYTORCHJOB)
        fill(cluster, jobs)
        print(f"\nwhy --watch among {jobs} jobs of {PODS_OF_A_JOB} pods")
        follow(cluster, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000, help="a multiple of 40, so that every node is full")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    measure(arguments.jobs, arguments.seconds)
