"""The server's CPU time for every kind on every route, beside that of the last release."""

import contextlib
import copy
import json
import socket
import ssl
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import jsonpatch
import yaml
from workloads import DEFAULTS_POLICY, applied, ten_times_larger

from rig import kinds
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.gate import Gate
from rig.manifests import VALID_EXAMPLES, example, load
from rig.metrics import metric
from rig.rest import Json
from rig.reviews import admission_review, patch_of
from rig.wait import wait_for

CONNECTIONS = 8
COLUMNS = ("mutate create", "validate create", "mutate update", "validate update")

Call = tuple[str, bytes]


class Sender:
    """Keeps several requests in flight, as an API server under load does, and counts the CPU time of the server."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        context = ssl.create_default_context(cafile=gate.certificates.ca)
        plain = (socket.create_connection(("127.0.0.1", gate.port)) for _ in range(CONNECTIONS))
        self._streams = [context.wrap_socket(each, server_hostname="127.0.0.1").makefile("rwb") for each in plain]

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    def microseconds(self, call: Call, batches: int) -> float:
        path, body = call
        request = b"POST %b HTTP/1.1\r\nHost: jobgate\r\nContent-Length: %d\r\n\r\n%b" % (
            path.encode(),
            len(body),
            body,
        )
        before = self._gate.process.cpu_seconds()
        for _ in range(batches):
            for stream in self._streams:
                stream.write(request)
                stream.flush()
            for stream in self._streams:
                head = b"".join(iter(stream.readline, b"\r\n"))
                if not head.startswith(b"HTTP/1.1 200"):
                    raise SystemExit(f"{path} answered {head!r}")
                stream.read(int(head.partition(b"Content-Length: ")[2].split()[0]))
        return (self._gate.process.cpu_seconds() - before) / (batches * CONNECTIONS) * 1e6


def _admit(gate: Gate, job: Json, stored: Json | None) -> tuple[Json, list[Call]]:
    """What the API server would store, and the two calls that it makes on the way."""
    mutate = admission_review(job, stored)
    mutated: Json = jsonpatch.apply_patch(job, patch_of(gate.post("/mutate", mutate)))
    validate = admission_review(mutated, stored)
    if not (response := gate.post("/validate", validate))["allowed"]:
        raise SystemExit(f"{job['kind']} was refused: {response}")
    reviews = {"/mutate": mutate, "/validate": validate}
    return mutated, [(path, json.dumps(review, separators=(",", ":")).encode()) for path, review in reviews.items()]


def calls_of(gate: Gate, job: Json) -> list[Call]:
    """A create, and then an apply of the same file with one more label, in the order of COLUMNS.

    Most of a job's spec cannot be changed. A new label has the whole job judged all the same.
    """
    stored, create = _admit(gate, job, None)
    relabelled = copy.deepcopy(job)
    relabelled["metadata"].setdefault("labels", {})["run"] = "second"
    return create + _admit(gate, relabelled, stored)[1]


def _sky_calls() -> Iterator[tuple[str, list[Call]]]:
    task = example("skypilot/finetune")
    settings = {f"SETTING_{i}": f"value-{i}" for i in range(len(yaml.safe_dump(task)) // 2)}
    for name, each in (("SkyPilot task", task), ("  10 x", task | {"envs": task.get("envs", {}) | settings})):
        request = {
            "task": yaml.safe_dump(each),
            "skypilot_config": "{}",
            "user": "name: alice",
            "request_name": "launch",
        }
        yield name, [("/skypilot", json.dumps(json.dumps(request)).encode())]


def applied_examples(cluster: ControlPlane) -> Iterator[tuple[str, Json]]:
    for path in VALID_EXAMPLES:
        job = load(path)
        if (kind := kinds.kind_of(job)).group:
            install_crds(cluster, kind)
        yield path.stem, applied(cluster, job)
        yield "  10 x", applied(cluster, ten_times_larger(job))


def _outcome(gate: Gate, call: Call) -> tuple[bool, bool]:
    """Whether the request is allowed, and whether it is patched."""
    response = gate.post(call[0], json.loads(call[1]))
    return response["allowed"], "patch" in response


def _print_row(name: str, gates: list[Gate], calls: list[Call], rounds: int, is_new: bool = False) -> None:
    cells = []
    if not is_new and any(_outcome(gates[0], call) != _outcome(gates[1], call) for call in calls if len(calls) > 1):
        raise SystemExit(f"the two builds answer differently for {name}, so their times cannot be compared")
    with contextlib.ExitStack() as stack:
        senders = [stack.enter_context(contextlib.closing(Sender(gate))) for gate in gates]
        for call in calls:
            batches = max(2, 60_000 // (len(call[1]) + 2000))
            times = [[sender.microseconds(call, batches) for sender in senders] for _ in range(rounds + 1)][1:]
            ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
            cells.append(f"{ours:6.0f} " + (" " * 13 if is_new else f"{theirs:6.0f} {theirs / ours:4.1f} x"))
    print(f"  {name:23} {len(calls[0][1]):7,}  " + "  ".join(cells))


def measure(released: Path, rounds: int) -> None:
    print(f"\nMicroseconds of CPU for a request: this build, the last release, and the gain; medians of {rounds}")
    print(f"  {'':23} {'bytes':>7}  " + "  ".join(f"{column:>20}" for column in COLUMNS))
    with ControlPlane() as cluster, contextlib.ExitStack() as stack:
        install_crds(cluster)
        jobs = list(applied_examples(cluster))
        for runtime in ("clustertrainingruntime", "trainingruntime"):
            cluster.create(example(f"valid/{runtime}")).check()
        flags = ("--kubeconfig", cluster.kubeconfig(), "--namespace", "default")
        gates = [stack.enter_context(Gate(*flags, policy=DEFAULTS_POLICY, binary=each)) for each in (None, released)]
        wait_for(lambda: all(metric(gate.http, "jobgate_cache_synced") == 1 for gate in gates), "the caches")
        known = json.loads(subprocess.check_output([released, "kinds", "-o", "json"]))["kinds"]
        for name, job in jobs:
            is_new = all(job["kind"] != kind["kind"] for kind in known)
            _print_row(name, gates, calls_of(gates[0], job), rounds, is_new)
        for name, calls in _sky_calls():
            _print_row(name, gates, calls, rounds)
