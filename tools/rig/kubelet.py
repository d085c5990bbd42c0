"""Serves pods' logs to the API server as a kubelet does, and stores the runs of tests/runs as failed jobs."""

import bisect
import contextlib
import itertools
import json
import ssl
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from rig.control_plane import ControlPlane
from rig.controller import valid_job
from rig.nodes import create_node, gpu_node
from rig.paths import ROOT
from rig.pods import pod_of, report_job, report_pods
from rig.rest import Json

STARTED = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=5)


def time_at(seconds: float) -> str:
    """As a status has it, for that long after the run's start."""
    return f"{STARTED + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def stamped(seconds: float, text: str) -> bytes:
    return f"{STARTED + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S.%f}000Z {text}\n".encode()


@dataclass
class RunPod:
    """One pod of a run. `exit_code` and `seconds` are None if it still ran."""

    log: list[bytes]
    exit_code: int | None
    seconds: float | None

    def state(self) -> Json:
        if self.seconds is None:
            return {"running": {"startedAt": time_at(0)}}
        ended = {"exitCode": self.exit_code, "reason": "Error" if self.exit_code else "Completed"}
        return {"terminated": ended | {"startedAt": time_at(0), "finishedAt": time_at(self.seconds)}}


def captured_run(name: str) -> list[RunPod]:
    """As tools/capture_runs.py recorded it."""
    pods = json.loads((ROOT / "tests" / "runs" / f"{name}.json").read_text())
    return [
        RunPod(
            [stamped(float(at), text) for at, _, text in (line.partition(" ") for line in pod["log"])],
            pod["exitCode"],
            pod["seconds"],
        )
        for pod in pods
    ]


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class Kubelet:
    """It is the kubelet of `nodes`, which it creates and deletes. It listens on loopback."""

    def __init__(self, cluster: ControlPlane, nodes: list[str]) -> None:
        self.cluster, self.nodes = cluster, nodes
        # By namespace, pod and `previous`. None never answers, as a node that is down.
        self.logs: dict[tuple[str, str, bool], list[bytes] | None] = {}
        self.asked: list[str] = []
        self.bytes_sent = 0
        self._closing = threading.Event()

    def _answer(self, request: BaseHTTPRequestHandler) -> None:
        url = urlsplit(request.path)
        _, _, namespace, pod, _ = url.path.split("/")
        query = dict(parse_qsl(url.query))
        self.asked.append(pod)
        key = (namespace, pod, query.get("previous") == "true")
        if key not in self.logs:
            request.send_error(404)
            return
        if (lines := self.logs[key]) is None:
            self._closing.wait()
            return
        lines = lines[max(0, len(lines) - int(query.get("tailLines", len(lines)))) :]
        if query.get("timestamps") != "true":
            lines = [line.partition(b" ")[2] for line in lines]
        limit = int(query.get("limitBytes", 1 << 40))
        # A kubelet stops reading at the limit, and the benchmark should not time more than that.
        count = bisect.bisect_left(list(itertools.accumulate(map(len, lines))), limit) + 1
        body = b"".join(lines[:count])[:limit]
        self.bytes_sent += len(body)
        request.send_response(200)
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        request.wfile.write(body)

    def __enter__(self) -> Self:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                # A reader that is out of time hangs up.
                with contextlib.suppress(OSError):
                    answer(self)

            def log_message(self, *_: object) -> None:
                pass

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.cluster.certificates.cert, self.cluster.certificates.key)
        self._server = _Server(("127.0.0.1", 0), Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        for name in self.nodes:
            node = gpu_node(name, 8)
            node["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
            node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self._server.server_port}}
            create_node(self.cluster, node)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        for name in self.nodes:
            self.cluster.api.delete(f"/api/v1/nodes/{name}")

    def replay(self, namespace: str, name: str, pods: list[RunPod], condition: str = "Failed") -> list[str]:
        """Stores a PyTorchJob whose Workers are `pods`, on the nodes in turn. Returns their URL paths."""
        job = valid_job("pytorchjob", name)
        workers = job["spec"]["pytorchReplicaSpecs"]["Worker"]
        job["spec"]["pytorchReplicaSpecs"] = {"Worker": workers | {"replicas": len(pods)}}
        workers["template"]["spec"]["containers"][0]["env"] = [{"name": "HUB_TOKEN", "value": "CANARY-of-the-job"}]
        job = self.cluster.create(job, namespace).check()
        collection = f"/api/v1/namespaces/{namespace}/pods"
        paths = []
        for index, pod in enumerate(pods):
            made = pod_of(job, "Worker", index, self.nodes[index % len(self.nodes)])
            self.cluster.api.post(collection, made).check()
            paths.append(f"{collection}/{made['metadata']['name']}")
            self.logs[namespace, made["metadata"]["name"], False] = pod.log
            phase = "Running" if pod.seconds is None else "Failed" if pod.exit_code else "Succeeded"
            self.report(paths[-1], phase, state=pod.state())
        report_job(self.cluster, job, condition)
        return paths

    def report(self, pod: str, phase: str, **container: object) -> None:
        status = {"name": "pytorch", "image": "", "imageID": "", "ready": False, "restartCount": 0, **container}
        report_pods(self.cluster, [pod], {"phase": phase, "containerStatuses": [status]})
