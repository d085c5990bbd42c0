"""Polling, so that nothing sleeps for a guessed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(check: Callable[[], T | None], what: str = "a condition", timeout: float = 30) -> T:
    """Returns the first truthy result of `check`, or raises TimeoutError. Exceptions pass through."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
