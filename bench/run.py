"""`make bench`: jobgate beside OPA and conftest, in turn, on loopback. docs/performance.md has the method."""

import argparse
from functools import cache
from pathlib import Path

import cluster as large_cluster
import commands
import creates
import devices
import failed_run
import linting
import routes
import serving
import stuck
import tenants
import unscheduled
import watch
import whole_cluster
from workloads import POLICY, applied_job

from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.gate import Gate
from rig.released import LAST_RELEASE, released_binary

PARTS = ("serve", "requests", "routes", "commands", "tenants", "create", "lint", "growth", "cluster", "stuck", "logs")


@cache
def released() -> Path:
    return released_binary(LAST_RELEASE, optimised=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5)
    options = parser.parse_args()
    parts = options.only or PARTS

    with Gate(policy=POLICY) as gate:
        # The control plane is stopped again before anything else is timed.
        with ControlPlane() as cluster:
            install_crds(cluster)
            job = applied_job(cluster)
            if "create" in parts:
                creates.compare(cluster, gate)
        if "serve" in parts:
            serving.compare(gate, job, options.rounds, options.seconds)
        if "requests" in parts:
            serving.other_requests(gate, job, options.seconds, released())
        if "tenants" in parts:
            tenants.many_policies(gate, job, options.rounds, options.seconds)
            tenants.flood(gate, job, options.seconds)
        if "lint" in parts:
            linting.compare(gate.dir)
        if "growth" in parts:
            linting.growth(gate.dir)
    if "routes" in parts:
        routes.measure(released(), options.rounds)
    if "commands" in parts:
        commands.measure(released(), options.rounds)
    if "cluster" in parts:
        large_cluster.measure()
        devices.measure()
    if "stuck" in parts:
        stuck.measure()
        unscheduled.measure()
        whole_cluster.measure()
        watch.measure()
    if "logs" in parts:
        failed_run.measure()


if __name__ == "__main__":
    main()
