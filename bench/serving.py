"""Reviews over TLS: jobgate beside OPA and beside its own floor."""

import contextlib
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workloads import CEL_POLICY, HERE, POLICY, REGO, many_env, with_workers

from rig.gate import Gate
from rig.paths import jobgate_binary, tools_dir
from rig.process import Process, free_port
from rig.rest import Json, Rest
from rig.reviews import admission_review

CONNECTIONS = 32


@dataclass
class Target:
    process: Process
    http: Rest
    port: int
    path: str
    cpu_at_start: float = 0


@dataclass
class Figures:
    rate: float
    p99_ms: float
    peak_mb: float
    cpu_us: float


def peak_mb(process: Process) -> float:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000


@contextlib.contextmanager
def start(name: str, gate: Gate, policy: Path = POLICY, binary: Path | None = None) -> Iterator[Target]:
    """A fresh process each time, so that peak memory is this load's."""
    port, tls = free_port(), gate.certificates
    address, cert, key = f"127.0.0.1:{port}", str(tls.cert), str(tls.key)
    commands: dict[str, list[str | Path]] = {
        "jobgate": [binary or jobgate_binary(), "serve", "--listen", address, "--tls-cert", cert, "--tls-key", key],
        "floor": [jobgate_binary().with_name("floor"), str(port), cert, key],
        "OPA": [tools_dir() / "peers/bin/opa", "run", "--server", "--skip-version-check", "--log-level=error", REGO],
    }
    commands["jobgate"] += ["--policy", policy]
    commands["OPA"] += ["--addr", address, "--tls-cert-file", cert, "--tls-private-key-file", key]
    process = Process(commands[name], gate.dir / f"{name}.log")
    target = Target(process, Rest(port, tls.ca), port, "/v0/data/main/answer" if name == "OPA" else "/validate")
    try:
        process.wait_until(lambda: target.http.get("/").status > 0)
        yield target
    finally:
        process.kill()


def expect_verdict(target: Target, review: Json, allowed: bool) -> None:
    response = target.http.post(target.path, review).check()["response"]
    if (response["allowed"], response["uid"]) != (allowed, review["request"]["uid"]):
        raise SystemExit(f"wrong verdict from {target.path}: {response}")


def start_wrk(target: Target, review: Json, scratch: Path, seconds: int, connections: int) -> "subprocess.Popen[str]":
    body = scratch / f"{review['request']['uid']}.json"
    body.write_text(json.dumps(review, separators=(",", ":")))
    url = f"https://127.0.0.1:{target.port}{target.path}"
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", "-s", str(HERE / "post.lua"), url]
    target.cpu_at_start = target.process.cpu_seconds()
    return subprocess.Popen([*command, "--", body], stdout=subprocess.PIPE, text=True)


def run_wrk(target: Target, review: Json, scratch: Path, seconds: int, connections: int = CONNECTIONS) -> Figures:
    return figures_of(start_wrk(target, review, scratch, seconds, connections), target)


def figures_of(wrk: "subprocess.Popen[str]", target: Target) -> Figures:
    output = wrk.communicate()[0]
    outcome = json.loads(output.splitlines()[-1])
    if outcome["failed"]:
        raise SystemExit(f"{outcome['failed']} requests to {target.path} failed")
    cpu_us = (target.process.cpu_seconds() - target.cpu_at_start) / outcome["requests"] * 1e6
    return Figures(outcome["rate"], outcome["p99_ms"], peak_mb(target.process), cpu_us)


def median_of(runs: list[Figures]) -> Figures:
    return Figures(*(statistics.median(getattr(run, name) for run in runs) for name in vars(runs[0])))


def print_row(name: str, figures: Figures) -> None:
    print(
        f"  {name:28} {figures.cpu_us:8,.0f} us of CPU {figures.rate:9,.0f} /s   p99 {figures.p99_ms:7.1f} ms   "
        f"peak {figures.peak_mb:6.1f} MB"
    )


def compare(gate: Gate, job: Json, rounds: int, seconds: int) -> None:
    review = admission_review(job)
    size = len(json.dumps(review, separators=(",", ":")))
    print(f"\nA review of {size:,} bytes, {CONNECTIONS} connections; medians of {rounds} rounds of {seconds} s")
    runs: dict[str, list[Figures]] = {"jobgate": [], "jobgate, the checks in CEL": [], "OPA": [], "floor": []}
    for _ in range(rounds):
        for name, figures in runs.items():
            with start(name.partition(",")[0], gate, CEL_POLICY if "CEL" in name else POLICY) as target:
                if name != "floor":
                    expect_verdict(target, review, allowed=True)
                    expect_verdict(target, admission_review(with_workers(job, 8)), allowed=False)
                figures.append(run_wrk(target, review, gate.dir, seconds))
    ours, in_cel, theirs, floor = (median_of(figures) for figures in runs.values())
    for name, medians in zip(runs, (ours, in_cel, theirs, floor), strict=True):
        print_row(name, medians)
    print(
        f"  jobgate takes 1/{theirs.cpu_us / ours.cpu_us:.1f} of OPA's CPU, "
        f"1/{theirs.p99_ms / ours.p99_ms:.0f} of its p99 "
        f"and 1/{theirs.peak_mb / ours.peak_mb:.1f} of its memory, at {ours.rate / theirs.rate:.1f} x its rate"
    )
    print(f"  With the checks in CEL it takes {in_cel.cpu_us / ours.cpu_us:.2f} x its own CPU")


def other_requests(gate: Gate, job: Json, seconds: int, released: Path) -> None:
    print(f"\nOther requests to jobgate, one round of {seconds} s")
    requests = {
        "a refused job": ("/validate", admission_review(with_workers(job, 8)), False),
        "an UPDATE": ("/validate", admission_review(with_workers(job, 4), job), True),
        "/mutate": ("/mutate", admission_review(job), True),
        "a 1 MB job": ("/validate", admission_review(many_env(23_000)), True),
    }
    for name, (path, review, allowed) in requests.items():
        for label, binary in ((name, None), ("  in the last release", released)):
            with start("jobgate", gate, binary=binary) as target:
                target.path = path
                expect_verdict(target, review, allowed)
                print_row(label, run_wrk(target, review, gate.dir, seconds))
