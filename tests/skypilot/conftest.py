"""Fixtures of the tests that run the real SkyPilot library."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from rig.gate import Gate
from rig.paths import EXAMPLES, jobgate_binary, tools_dir


@pytest.fixture(scope="session")
def gate():
    with Gate(policy=EXAMPLES / "skypilot" / "policy.yaml") as started:
        yield started


@pytest.fixture(scope="session")
def sky(gate, tmp_path_factory):
    """Asks real_client.py, which has an empty home, no credentials and no usage reporting."""
    python = tools_dir() / "skypilot" / "bin" / "python"
    if not python.exists():
        pytest.fail("SkyPilot is missing: run `tools/install.sh skypilot`", pytrace=False)
    home = tmp_path_factory.mktemp("home")
    (home / "data").mkdir()
    env = {
        "HOME": str(home),
        "PATH": os.defpath,
        "SKYPILOT_DISABLE_USAGE_COLLECTION": "1",
        "SKYPILOT_DISABLE_LOCAL_API_SERVER": "1",
        "REQUESTS_CA_BUNDLE": str(gate.certificates.ca),
    }
    command = [python, Path(__file__).with_name("real_client.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env, cwd=home
    ) as client:

        def ask(call, **arguments):
            print(json.dumps({"call": call, **arguments}), file=client.stdin, flush=True)
            answer = client.stdout.readline()
            assert answer, f"the client ended with {client.wait()}"
            return json.loads(answer)

        yield ask


@pytest.fixture(scope="session")
def jobgate():
    def run(*args, stdin=""):
        return subprocess.run([jobgate_binary(), *args], input=stdin, capture_output=True, text=True, timeout=60)

    return run
