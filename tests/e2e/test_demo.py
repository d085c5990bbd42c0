"""The demo plays to its end, and leaves nothing behind."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rig.manual import Command, steps_of
from rig.paths import ROOT
from rig.wait import wait_for

DEMO = [sys.executable, ROOT / "tools" / "demo.py"]


def running_in_group(group):
    """Leaves out zombies, which a container with no init process never reaps."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, _, its_group = (process / "stat").read_text(errors="replace").rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                found.append(process.name)
    return found


@pytest.fixture
def environment(binary, tmp_path):
    yield os.environ | {"TMPDIR": str(tmp_path)}
    assert list(tmp_path.glob("jobgate-*")) == []


@pytest.mark.usefixtures("cluster")  # skips when there is no control plane
def test_it_plays_on_a_control_plane(environment):
    result = subprocess.run(DEMO, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert 'The TfJob "mnist-no-log-dir" is invalid' in result.stdout
    assert re.search(r"PyTorchJob +\S+ +Failed +InvalidJob", result.stdout)
    assert re.search(r"fine-tune +Running", result.stdout)
    assert re.search(r"master,worker +1,6", result.stdout)

    # A command's output runs up to the next command or heading, or to the last line.
    played = re.findall(r"^\$ ([^\n]*)\n(.*?)(?=^\$ |^# |^Done)", result.stdout, re.MULTILINE | re.DOTALL)
    promised = [step for step in steps_of(ROOT / "README.md") if isinstance(step, Command)]
    assert len(promised) == 3
    for step in promised:
        assert any(command == step.text and step.shows(output) for command, output in played), step.text
    (shown,) = (step for step in steps_of(ROOT / "docs" / "failures.md") if isinstance(step, Command))
    assert shown.shows(dict(played)[shown.text])
    assert played[-1][0] == "jobgate why -A"
    assert re.search(r'the node "gpu-3" is unreachable.*\n +2 jobs in \w+, \w+.*8 GPUs idle', played[-1][1])
    assert 'the Secret "hub" does not exist' in played[-1][1]


def test_without_a_control_plane_it_stops_and_says_so(environment, tmp_path):
    environment["KUBEBUILDER_ASSETS"] = str(tmp_path)
    result = subprocess.run(DEMO, env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2, result.stdout + result.stderr
    assert "no control plane" in result.stderr
    assert result.stdout == ""


@pytest.mark.usefixtures("cluster")
def test_it_cleans_up_when_it_is_ended_early(environment):
    with subprocess.Popen(DEMO, env=environment, stdout=subprocess.PIPE, text=True, process_group=0) as demo:
        next(line for line in demo.stdout if line.startswith("#"))
        assert len(running_in_group(demo.pid)) >= 4  # itself, etcd, kube-apiserver and jobgate
        demo.terminate()
        assert demo.wait(timeout=60) == 128 + signal.SIGTERM
    # A kubectl that was just being started ends by itself, a moment later. A server would not.
    wait_for(lambda: not running_in_group(demo.pid), "the demo's processes to end")
