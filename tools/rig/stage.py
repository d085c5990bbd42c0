"""Prints the demo's commands with their real output, and stops it when an answer is not the promised one."""

import contextlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

from rig.control_plane import ControlPlane
from rig.paths import ROOT, jobgate_binary


def heading(text: str) -> None:
    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\n\033[1m# {text}\033[0m" if bold else f"\n# {text}", flush=True)


def show(action: str, output: str, as_expected: bool) -> None:
    print(f"{action}\n{output.rstrip()}", flush=True)
    if not as_expected:
        raise RuntimeError("that is not the answer that the demo expected")


def run_kubectl(cluster: ControlPlane, *args: str, refused: bool = False) -> None:
    """Paths are relative to the checkout, as a reader would type them."""
    with contextlib.chdir(ROOT):
        result = cluster.kubectl(*args, check=False)
    # A failed call to the webhook is an error too, but no refusal.
    as_expected = "is invalid" in result.stderr if refused else result.returncode == 0
    show(f"$ kubectl {shlex.join(args)}", result.stderr + result.stdout, as_expected)


def run_jobgate(*args: str, exit_code: int = 0, kubeconfig: Path | None = None) -> None:
    """It never sees the reader's own kubeconfig."""
    env = os.environ | {"KUBECONFIG": str(kubeconfig or os.devnull)}
    result = subprocess.run([jobgate_binary(), *args], cwd=ROOT, env=env, capture_output=True, text=True)
    show(f"$ jobgate {shlex.join(args)}", result.stdout + result.stderr, result.returncode == exit_code)
