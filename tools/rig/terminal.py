"""Runs a command on a real pseudo-terminal of a given size."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata
from dataclasses import dataclass
from pathlib import Path

COLOUR = re.compile(r"\x1b\[\d+m")


@dataclass(frozen=True)
class Shown:
    """What both outputs of a command put on the terminal."""

    exit_code: int
    raw: str

    @property
    def lines(self) -> list[str]:
        """Without their colours."""
        return COLOUR.sub("", self.raw).removesuffix("\r\n").split("\r\n")


def width_of(line: str) -> int:
    """In columns, by Unicode's tables."""
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def run_in_terminal(command: list[str | Path], columns: int, lines: int = 24, colour: bool = True) -> Shown:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "" if colour else "1"}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        output = b""
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 65536):
                output += piece
        os.close(ours)
    return Shown(process.returncode, output.decode())
