"""Stands in for a Service: hands each new TCP connection to the next backend, and leaves it there."""

import contextlib
import itertools
import socket
import threading
from collections import Counter
from typing import Self


class Balancer:
    """Use it in a `with` block. Assign `backends`, a list of loopback ports, as endpoints come and go."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.backends: list[int] = []
        self._open: Counter[int] = Counter()
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def drain(self, port: int, patience: float = 2) -> None:
        """Gives a backend no more connections, and waits for those that it has. An idle one may outlast `patience`."""
        with self._changed:
            self.backends = [each for each in self.backends if each != port]
            self._changed.wait_for(lambda: self._open[port] == 0, patience)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            for turn in itertools.count():
                client, _ = self._listener.accept()
                with self._changed:
                    if backends := self.backends:
                        port = backends[turn % len(backends)]
                        self._open[port] += 1
                        threading.Thread(target=self._join, args=(client, port), daemon=True).start()
                    else:
                        client.close()

    def _join(self, client: socket.socket, port: int) -> None:
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as backend:
            replies = threading.Thread(target=_copy, args=(backend, client), daemon=True)
            replies.start()
            _copy(client, backend)
            replies.join()
        with self._changed:
            self._open[port] -= 1
            self._changed.notify_all()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
