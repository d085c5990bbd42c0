"""Requests that go on while a test changes something."""

import threading
from collections.abc import Callable
from typing import Self


class Load:
    """In a `with` block, repeats each step on a thread of its own. A step fails by raising."""

    def __init__(self, *steps: Callable[[], None]) -> None:
        self.passed = dict.fromkeys(steps, 0)
        self.failures: list[str] = []
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=(step,)) for step in steps]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._done.is_set():
            try:
                step()
                self.passed[step] += 1
            except Exception as error:
                self.failures.append(repr(error))
