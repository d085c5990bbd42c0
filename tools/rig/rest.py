"""A small keep-alive JSON client for loopback: a call costs far less than starting kubectl."""

import http.client
import json
import select
import socket
import ssl
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"


def _is_readable(sock: socket.socket) -> bool:
    """Uses poll, since select cannot take a descriptor above 1023, and a test holds more than that open."""
    poll = select.poll()
    poll.register(sock, select.POLLIN)
    return bool(poll.poll(0))


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    headers: http.client.HTTPMessage

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def json(self) -> Json:
        body: Json = json.loads(self.text)
        return body

    @property
    def warnings(self) -> list[str]:
        """The texts of the API server's Warning headers."""
        quoted = (header.partition('"')[2].removesuffix('"') for header in self.headers.get_all("Warning", []))
        return [text.replace('\\"', '"').replace("\\\\", "\\") for text in quoted]

    def check(self) -> Json:
        """The body of a success. Raises on any other answer."""
        if not self.ok:
            raise RuntimeError(f"HTTP {self.status}: {self.text}")
        return self.json


class Rest:
    """HTTPS to 127.0.0.1:`port`. Threads may share it: each gets its own connection."""

    def __init__(self, port: int, ca: Path | None, token: str | None = None) -> None:
        """With no `ca` the certificate is not verified, for a server that made its own."""
        self._port = port
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if ca:
            self._tls.load_verify_locations(ca)
        else:
            self._tls.check_hostname = False
            self._tls.verify_mode = ssl.CERT_NONE
        self._connections: dict[int, http.client.HTTPSConnection] = {}

    def request(self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}) -> Response:
        """Sends `body` as JSON, or unchanged if it is bytes. An error status is returned, not raised."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self._connection()
        try:
            connection.request(method, path, payload, {"Content-Type": "application/json", **self._headers, **headers})
            reply = connection.getresponse()
            return Response(reply.status, reply.read().decode(errors="replace"), reply.headers)
        except BaseException:
            connection.close()
            raise

    def get(self, path: str) -> Response:
        return self.request("GET", path)

    def post(self, path: str, body: object) -> Response:
        return self.request("POST", path, body)

    def put(self, path: str, body: object) -> Response:
        return self.request("PUT", path, body)

    def patch(self, path: str, body: object, content_type: str = MERGE_PATCH) -> Response:
        return self.request("PATCH", path, body, {"Content-Type": content_type})

    def delete(self, path: str) -> Response:
        return self.request("DELETE", path)

    def close(self) -> None:
        """Drops the connections. A later call opens a new one."""
        for connection in list(self._connections.values()):
            connection.close()

    def _connection(self) -> http.client.HTTPSConnection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = http.client.HTTPSConnection(
                "127.0.0.1", self._port, timeout=60, context=self._tls
            )
        connection = self._connections[thread]
        # An idle socket turns readable when the server has closed it.
        if connection.sock and _is_readable(connection.sock):
            connection.close()
        return connection
