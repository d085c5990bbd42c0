"""Fixtures of the end-to-end tests. tools/rig/README.md describes them."""

import contextlib
import json
import os
import subprocess

import pytest

from rig.control_plane import ControlPlane
from rig.controller import path_of
from rig.crds import install_crds
from rig.gate import Gate
from rig.paths import ROOT, control_plane_assets, jobgate_binary
from rig.printed_webhooks import PrintedWebhooks

# If the tests run in a pod, a command with no kubeconfig must not fall back on that pod's cluster.
os.environ.pop("KUBERNETES_SERVICE_HOST", None)


@pytest.fixture(scope="session")
def cluster():
    if control_plane_assets() is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("no control plane: run `tools/install.sh control-plane`, or set KUBEBUILDER_ASSETS")
    with ControlPlane() as control_plane:
        install_crds(control_plane)
        yield control_plane


@pytest.fixture
def namespace(cluster):
    return cluster.create_namespace()


@pytest.fixture
def no_earlier_jobs(cluster):
    """To onStuck, the stuck jobs that earlier tests left in other namespaces would look like an outage."""
    resources = "pytorchjobs,tfjobs.kubeflow.org,mpijobs,trainjobs,jobsets,rayjobs,jobs.batch,jobs.batch.volcano.sh"
    for job in json.loads(cluster.kubectl("get", resources, "-A", "-o", "json").stdout)["items"]:
        cluster.api.delete(path_of(job) + "?propagationPolicy=Background")


@pytest.fixture(scope="session")
def binary():
    if not jobgate_binary().is_file():
        pytest.fail(f"{jobgate_binary()} is missing: run `make`, or set JOBGATE", pytrace=False)
    return jobgate_binary()


@pytest.fixture
def start_gate(binary):
    with contextlib.ExitStack() as stack:

        def start(*args, policy=None):
            gate = stack.enter_context(Gate(*args, policy=policy))
            stack.callback(lambda: print(gate.log()[-5000:]))  # pytest shows it when the test fails
            return gate

        yield start


@pytest.fixture
def gate(cluster, namespace, start_gate):
    started = start_gate()
    started.register(cluster, namespace)
    return started


@pytest.fixture(scope="session")
def jobgate(binary):
    def run(*args, stdin=""):
        return subprocess.run([binary, *args], input=stdin, capture_output=True, text=True, cwd=ROOT, timeout=120)

    return run


@pytest.fixture
def ship(cluster, namespace, jobgate):
    """Puts a gate in front of the namespace, with the configurations that `jobgate manifests` prints."""
    with contextlib.ExitStack() as stack:

        def register(gate, *flags):
            printed = jobgate("manifests", "webhooks", *flags)
            assert printed.returncode == 0, printed.stderr
            webhooks = PrintedWebhooks(cluster, gate.url, gate.certificates.ca)
            stack.callback(webhooks.unregister)
            webhooks.register_printed(printed.stdout, namespace)
            return gate

        yield register
