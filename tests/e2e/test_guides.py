"""The guides' commands print what the guides show."""

import os
import subprocess

import pytest

from rig import kinds
from rig.balancer import Balancer
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.installation import DEPLOYMENT, Installation
from rig.manifests import example
from rig.manual import File, steps_of
from rig.nodes import create_node, gpu_node
from rig.paths import ROOT, control_plane_assets, tool
from rig.pods import RUNNING, make_pods, missing_secret, report_job, report_pods
from rig.wait import wait_for

DOCS = ROOT / "docs"


@pytest.fixture
def follow(binary, tmp_path):
    """Types a guide's commands into a shell. `after` says what the cluster does next, by how a command starts."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "jobgate").symlink_to(binary)
    for name in ("examples", "charts"):
        (tmp_path / name).symlink_to(ROOT / name)

    def run(guide, cluster=None, after=None):
        env = {"HOME": str(tmp_path), "PATH": f"{programs}:{os.environ['PATH']}", "KUBECONFIG": os.devnull}
        if cluster:
            env["KUBECONFIG"] = str(cluster.kubeconfig())
            (programs / "kubectl").symlink_to(cluster.assets / "kubectl")
            (programs / "helm").symlink_to(tool("helm"))
        folder, status, wrong, after = tmp_path, 0, [], dict(after or {})
        for step in steps_of(DOCS / "guides" / guide):
            if isinstance(step, File):
                (folder / step.name).write_text(step.text)
            elif step.text.startswith("cd "):
                folder /= step.text.removeprefix("cd ")
            else:
                # The first two lines put errors among the output, and give `$?` its value.
                shell = ["bash", "-c", f"exec 2>&1\n(exit {status})\n{step.text}"]
                result = subprocess.run(
                    shell, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=300
                )
                status = result.returncode
                if not step.shows(result.stdout):
                    wrong.append(f"$ {step.text}\n{result.stdout}")
                    print(wrong[-1])
                for start in [start for start in after if step.text.startswith(start)]:
                    after.pop(start)()
        assert not wrong, f"{guide} shows other output than this:\n" + "".join(wrong)
        assert not after, f"{guide} no longer has these commands"

    return run


@pytest.fixture(scope="module")
def site(request):
    """A control plane of their own: the guides read every node and job, and gate the whole cluster."""
    if control_plane_assets() is None:
        request.getfixturevalue("cluster")  # skips, or fails in CI
    with ControlPlane() as own:
        install_crds(own, kinds.PYTORCHJOB, kinds.JAXJOB)
        own.create_namespace("speech")
        for index in range(12):
            create_node(own, gpu_node(f"gpu-{index}", 8))
        yield own


def test_a_job_that_does_not_start(follow, site):
    path = kinds.PYTORCHJOB.path("speech", "asr")
    workers = []

    def start_pods():
        job = site.api.get(path).check()
        master, *workers[:] = make_pods(site, job)
        report_pods(site, [master], RUNNING)
        report_pods(site, workers, missing_secret("hub"))
        report_job(site, job, "Created")

    def find_the_secret():
        report_pods(site, workers, RUNNING)
        report_job(site, site.api.get(path).check(), "Running")

    try:
        follow("stuck-job.md", site, {"kubectl apply": start_pods, "kubectl create secret": find_the_secret})
    finally:
        site.api.delete(path)
        # No garbage collector runs here, and `audit` would count the pods that were left.
        site.api.delete("/api/v1/namespaces/speech/pods?gracePeriodSeconds=0").check()


def test_from_install_to_enforcement(follow, site):
    too_large = example("repository/jobs/sweep")
    site.create(too_large, "speech").check()

    with Balancer() as balancer:
        installation = Installation(site, balancer)

        def roll_out():
            installation.kill_replicas()
            installation.route_to_balancer()
            installation.mount_policy()
            installation.start(1)
            deployment = site.api.get(DEPLOYMENT).check()
            counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
            status = dict.fromkeys(counts, deployment["spec"]["replicas"])
            status["observedGeneration"] = deployment["metadata"]["generation"]
            site.api.patch(f"{DEPLOYMENT}/status", {"status": status}).check()

        def is_audited():
            assert site.create(too_large, dry_run=True).ok
            return "audited a job" in installation.replicas[0].process.log()

        def enforce():
            roll_out()
            wait_for(lambda: site.create(too_large, dry_run=True).status == 422, "the policy to be enforced")

        after = {
            "helm install": roll_out,
            "kubectl wait": lambda: wait_for(is_audited, "the line in the log"),
            "helm upgrade": enforce,
            "kubectl delete": lambda: wait_for(lambda: site.create(too_large, dry_run=True).ok, "jobs to pass"),
        }
        try:
            follow("install-to-enforcement.md", site, after)
        finally:
            installation.kill_replicas()


def test_a_first_ci_run(follow):
    follow("first-ci-run.md")
