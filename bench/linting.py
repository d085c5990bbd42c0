"""Whole processes: `jobgate lint` beside conftest, and how it grows with its input."""

import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import GROWING, JOB, POLICY, REGO

from rig.paths import jobgate_binary, tools_dir


@dataclass
class Cost:
    ms: float
    peak_mb: float


def jobgate(path: Path) -> list[str | Path]:
    return [jobgate_binary(), "lint", "--policy", POLICY, path]


def conftest(path: Path) -> list[str | Path]:
    return [tools_dir() / "peers/bin/conftest", "test", "--policy", REGO, path]


def run_once(command: list[str | Path], exit_code: int = 0) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    taken = (time.perf_counter() - began) * 1000
    if done.returncode != exit_code:
        raise SystemExit(f"{command[0]} exited {done.returncode}, not {exit_code}: {done.stdout[:500]!r}")
    return taken


def costs(commands: list[list[str | Path]], runs: int) -> list[Cost]:
    """Runs the commands in turn. GNU time gives the memory: a child of ours would report our own peak."""
    times = [[run_once(command) for command in commands] for _ in range(runs)]
    peaks = [
        subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True).stderr
        for command in commands
    ]
    medians = (statistics.median(column) for column in zip(*times, strict=True))
    return [Cost(ms, int(peak.split()[-1]) / 1000) for ms, peak in zip(medians, peaks, strict=True)]


def folder_of(count: int, scratch: Path) -> Path:
    folder = scratch / f"jobs-{count}"
    folder.mkdir()
    text = JOB.read_text()
    for number in range(count):
        (folder / f"job-{number}.yaml").write_text(text.replace("speech-encoder", f"speech-encoder-{number}"))
    return folder


def compare(scratch: Path) -> None:
    refused = scratch / "refused.yaml"
    refused.write_text(JOB.read_text().replace("replicas: 3", "replicas: 8"))
    for tool in (jobgate, conftest):
        run_once(tool(refused), exit_code=1)

    print("\nlint, whole process")
    for name, path, runs in (("one file", JOB, 201), ("1,000 files", folder_of(1000, scratch), 5)):
        ours, theirs = costs([jobgate(path), conftest(path)], runs)
        print(
            f"  {name:13} jobgate {ours.ms:7.1f} ms {ours.peak_mb:5.1f} MB   conftest {theirs.ms:7.1f} ms "
            f"{theirs.peak_mb:5.1f} MB   {theirs.ms / ours.ms:.1f} x (median of {runs})"
        )
    [ours] = costs([jobgate(folder_of(10_000, scratch))], 3)
    print(f"  {'10,000 files':13} jobgate {ours.ms:7.1f} ms {ours.peak_mb:5.1f} MB")


def growth(scratch: Path, count: int = 2000) -> None:
    print(f"\nlint of one job with {count:,} and with {10 * count:,} of each; medians of 5")
    for name, make in GROWING.items():
        paths = [scratch / "small.json", scratch / "large.json"]
        for path, size in zip(paths, (count, 10 * count), strict=True):
            path.write_text(json.dumps(make(size)))
        small, large = costs([jobgate(path) for path in paths], 5)
        print(
            f"  {name:16} {small.ms:6.1f} ms {small.peak_mb:5.1f} MB  ->  {large.ms:6.1f} ms {large.peak_mb:5.1f} MB"
            f"   {large.ms / small.ms:4.1f} x the time"
        )
