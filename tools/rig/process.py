"""Child processes and scratch folders that never outlive the rig."""

import atexit
import ctypes
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rig.wait import wait_for

_ports_given: set[int] = set()


def free_port() -> int:
    """A loopback port that is free now, and that no earlier call has returned."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port: int = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def scratch_dir(label: str) -> Path:
    """A private folder, removed at exit at the latest."""
    _exit_cleanly_on_signals()
    folder = Path(tempfile.mkdtemp(prefix=f"jobgate-{label}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _exit_cleanly_on_signals() -> None:
    # By default these end Python without running `finally` blocks or atexit handlers.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda received, _: sys.exit(128 + received))


class Process:
    """A running program whose output is appended to a file. Killed at exit at the latest."""

    def __init__(self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str] | None = None) -> None:
        _exit_cleanly_on_signals()
        self.name = Path(command[0]).name
        self.log_file = log_file
        with log_file.open("ab") as log:
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        atexit.register(self.kill)

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def cpu_seconds(self) -> float:
        """Of all its threads so far, in the kernel too."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.popen.pid, ctypes.byref(clock)):
            raise OSError(error, f"cannot read the CPU time of {self.name}")
        return time.clock_gettime(clock.value)

    def wait_until(self, ready: Callable[[], bool], timeout: float = 90) -> None:
        """Polls `ready` through connection errors. Fails with the log's end if the program dies or stalls."""

        def check() -> bool:
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self.name} exited with {self.popen.returncode}:\n{self.log()[-3000:]}")
            try:
                return ready()
            except OSError:
                return False

        try:
            wait_for(check, f"{self.name} to be ready", timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log()[-3000:]}") from None

    def terminate(self, timeout: float = 30) -> int:
        """Sends SIGTERM and returns the exit code."""
        self.popen.terminate()
        return self.popen.wait(timeout)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        atexit.unregister(self.kill)
