#!/usr/bin/env python3
"""Runs the programs of tests/runs under real launchers, makes them fail, and records each pod's log there.

    VENV/bin/python tools/conda_install.py --prefix ENV --cache CACHE python=3.12 pytorch-cpu jax openmpi mpi4py tqdm
    tools/capture_runs.py ENV [RUN...]

VENV is what `tools/install.sh python` makes.
A run has a network namespace with nothing but loopback. Each of its pods has its own host name, /dev/shm and /mnt.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "runs"
TORCHRUN = "torchrun --nnodes=$PODS --node-rank=$POD_INDEX --master-addr=asr-worker-0"
ELASTIC = "torchrun --nnodes=$PODS --rdzv-backend=c10d --rdzv-endpoint=asr-worker-0:29400 --rdzv-id=asr"
FINETUNE = f"{TORCHRUN} finetune.py"
PRETRAIN = "python pretrain.py"
MPIRUN = "mpirun --allow-run-as-root --mca btl self,tcp --mca btl_tcp_if_include lo --mca pml ob1"
MPI_RANKS = f"{MPIRUN} --oversubscribe -np 3 python -m mpi4py train_mpi.py"
# How long the other pods may run on after the first has failed.
PATIENCE = 15


@dataclass(frozen=True)
class Run:
    fault: str = ""
    bad_ranks: str = "1"
    command: str = f"{TORCHRUN} train.py"
    pods: int = 2
    env: dict[str, str] = field(default_factory=dict)


RUNS = {
    "key-error": Run("key", "2", pods=3),
    "chained": Run("chain", command=f"{ELASTIC} train.py"),
    "caught-import": Run("kill", env={"OPTIONAL_IMPORT": "1"}),
    "chatter": Run("chatter"),
    "root-lingers": Run("linger"),
    "loader": Run("loader"),
    "small-shm": Run("shm"),
    "full-disk": Run("save", "0"),
    "host-memory": Run("allocate"),
    "segfault-beside-sibling": Run("segfault", "3", f"{TORCHRUN} --nproc-per-node=2 train.py"),
    "exit-message": Run("exit"),
    "leaves-early": Run("leave"),
    "hang": Run("hang"),
    "hang-elastic": Run("hang", command=f"{ELASTIC} train.py"),
    "import-everywhere": Run("import", "0,1,2,3", f"{TORCHRUN} --nproc-per-node=2 train.py"),
    "too-few-nodes": Run(command=f"{ELASTIC} --nnodes=3 --rdzv-conf=join_timeout=8 train.py"),
    "jax-shape": Run("shape", command="python train_jax.py", env={"OPTIONAL_IMPORT": "1"}),
    "jax-kill": Run("kill", command="python train_jax.py"),
    "mpi-file": Run("file", command=MPI_RANKS, pods=1),
    "mpi-segfault": Run("segfault", command=MPI_RANKS, pods=1),
    "mpi-slots": Run(command=f"{MPIRUN} -H localhost:2 -np 4 python train_mpi.py", pods=1),
    "mpi-ssh": Run(command=f"{MPIRUN} -H asr-worker-1:2 -np 2 python train_mpi.py", pods=1),
    "bad-flag": Run(command=f"{TORCHRUN} finetune.py --epochs=many"),
    "bad-syntax": Run(command=f"echo 'def main(:' >/mnt/run.py; {TORCHRUN} /mnt/run.py"),
    "restarted": Run("key", command=f"{ELASTIC} --max-restarts=1 train.py"),
    "tee": Run("key", "2", f"{TORCHRUN} --nproc-per-node=2 --tee=3 --log-dir=/mnt train.py"),
    "wrong-port": Run(command=f"{TORCHRUN} --master-port=2950$POD_INDEX --rdzv-conf=timeout=6 train.py"),
    "progress-bar": Run("assert", command=FINETUNE),
    "dead-thread": Run("thread", command=FINETUNE),
    "stopped": Run("stop", command=FINETUNE),
    "catch-all": Run("download", command=f"{FINETUNE} --catch"),
    "barrier-in-finally": Run("finally", command=FINETUNE),
    "slow-rank": Run("slow", command=FINETUNE),
    "loader-killed": Run("loader", command=FINETUNE),
    "retried-then-exit": Run("retry", command=FINETUNE),
    "longer-tensor": Run("shape", command=FINETUNE),
    "spawn": Run("download", command="python finetune.py --spawn"),
    "wrapped": Run(
        "key", command=f"python -c \"import subprocess; subprocess.check_call('{TORCHRUN} train.py'.split())\""
    ),
    "jax-exit": Run("exit", command="python train_jax.py"),
    "mpi-exit": Run("exit", command=MPI_RANKS.replace("-m mpi4py ", ""), pods=1),
    "mpi-tagged": Run("file", command=MPI_RANKS.replace("-np", "--output tag -np"), pods=1),
    "terse-follower": Run("segfault", command=f"{TORCHRUN} pretrain.py", env={"HANDLER": "terse"}),
    "terse-follower-of-hang": Run("hang", command=PRETRAIN, env={"HANDLER": "terse"}),
    "warning-follower": Run("hang", command=PRETRAIN, env={"HANDLER": "warning"}),
    "json-log": Run("key", command=PRETRAIN, env={"HANDLER": "json"}),
    "sampled-text": Run("key", command=PRETRAIN, env={"HANDLER": "sample"}),
    "store-hangs-up": Run("store", command=PRETRAIN),
    "task-group": Run("group", command=PRETRAIN),
    "abort": Run("abort", command=f"{TORCHRUN} pretrain.py"),
    "jax-coordinator": Run("shape", "0", "python train_jax.py"),
    "mpi-no-module": Run(command=f"{MPIRUN} --oversubscribe -np 3 python -c 'import horovod'", pods=1),
    "circular-import": Run(command="cd /mnt; echo 'from b import B' >a.py; echo 'from a import A' >b.py; python a.py"),
}


def address_of(index: int) -> str:
    return f"127.0.0.{10 + index}"


def start_pod(run: Run, index: int, prefix: Path) -> "subprocess.Popen[bytes]":
    mounts = "mount -t tmpfs -o size=256k shm /dev/shm; mount -t tmpfs -o size=256k volume /mnt"
    # The last `exit` keeps the shell there to report a signal, as a container's entry script does.
    script = f"hostname asr-worker-{index}; {mounts}; {run.command}; exit $?"
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": "/mnt", "PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "1"}
    env |= {"FAULT": run.fault, "BAD_RANKS": run.bad_ranks, "PODS": str(run.pods), "POD_INDEX": str(index)}
    return subprocess.Popen(
        ["unshare", "--uts", "--mount", "bash", "-c", script],
        cwd=FOLDER / "programs",
        env=env | run.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def record(run: Run, prefix: Path) -> list[dict[str, object]]:
    started = time.monotonic()
    pods = [start_pod(run, index, prefix) for index in range(run.pods)]
    logs: list[list[str]] = [[] for _ in pods]
    ends: dict[int, float] = {}

    def follow(index: int) -> None:
        for line in pods[index].stdout or ():
            text = line.decode(errors="replace").removesuffix("\n")
            text = text.replace(str(prefix), "/opt/conda").replace(str(FOLDER / "programs"), "/workspace")
            logs[index].append(f"{time.monotonic() - started:.4f} {text}")

    pool = ThreadPoolExecutor(len(pods))
    for index in range(len(pods)):
        pool.submit(follow, index)
    while len(ends) < len(pods) and time.monotonic() - started < min(ends.values(), default=300) + PATIENCE:
        time.sleep(0.05)
        for index, pod in enumerate(pods):
            if pod.poll() is not None:
                ends.setdefault(index, round(time.monotonic() - started, 2))
    time.sleep(0.5)
    return [
        {"ip": address_of(index), "exitCode": pod.returncode, "seconds": ends.get(index), "log": list(logs[index])}
        for index, pod in enumerate(pods)
    ]


def capture_in_namespaces(name: str, prefix: Path) -> None:
    """This is the first process of a PID namespace, so the pods that still run end with it."""
    with tempfile.NamedTemporaryFile("w") as hosts:
        hosts.write("127.0.0.1 localhost\n" + "".join(f"{address_of(i)} asr-worker-{i}\n" for i in range(8)))
        hosts.flush()
        subprocess.run(["mount", "--bind", hosts.name, "/etc/hosts"], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        (FOLDER / f"{name}.json").write_text(json.dumps(record(RUNS[name], prefix), indent=1) + "\n")
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=Path, metavar="ENV")
    parser.add_argument("runs", nargs="*", metavar="RUN", help="default: all")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        capture_in_namespaces(options.runs[0], options.prefix.resolve())
    for name in options.runs or RUNS:
        print(name, flush=True)
        alone = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        subprocess.run([*alone, sys.executable, __file__, "--inside", options.prefix, name], check=True)


if __name__ == "__main__":
    main()
