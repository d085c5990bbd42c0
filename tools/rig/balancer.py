"""Stands in for a Service: hands each new TCP connection to the next backend, and leaves it there."""

import contextlib
import itertools
import socket
import threading
from typing import Self


class Balancer:
    """Use it in a `with` block. Assign `backends`, a list of loopback ports, as endpoints come and go."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.backends: list[int] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            for turn in itertools.count():
                client, _ = self._listener.accept()
                if backends := self.backends:
                    threading.Thread(target=_join, args=(client, backends[turn % len(backends)]), daemon=True).start()
                else:
                    client.close()


def _join(client: socket.socket, port: int) -> None:
    with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as backend:
        replies = threading.Thread(target=_copy, args=(backend, client), daemon=True)
        replies.start()
        _copy(client, backend)
        replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
