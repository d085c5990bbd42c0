"""The .deb and the tarball, and what the image makes of the first. No container engine is involved."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from rig.manifests import example
from rig.paths import ROOT
from rig.process import free_port, scratch_dir
from rig.rest import Rest
from rig.reviews import admission_review

DOCKERFILE = (ROOT / "Dockerfile").read_text()
DEPLOYMENT = next(yaml.safe_load_all((ROOT / "manifests" / "base" / "deployment.yaml").read_text()))
POD = DEPLOYMENT["spec"]["template"]["spec"]
IMAGE_USER = int(re.search(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[1])
# Only root can become the image's user, who may then write to none of the files that the test unpacks.
AS_IMAGE_USER = {"user": IMAGE_USER, "group": IMAGE_USER, "extra_groups": []} if os.geteuid() == 0 else {}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def packages(binary):
    config = binary.parent / "CPackConfig.cmake"
    if not config.is_file():
        pytest.skip("JOBGATE is not in a build folder")
    folder = scratch_dir("packages")
    folder.chmod(0o755)
    run("cpack", "--config", config, "-B", folder)
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    if not shutil.which("dpkg-shlibdeps") and not os.environ.get("CI"):
        pytest.skip("a .deb needs dpkg-dev")
    (path,) = packages.glob("*.deb")
    return path


@pytest.fixture(scope="module")
def deb_prefix(deb, packages):
    run("dpkg-deb", "--extract", deb, packages / "root")
    return packages / "root" / "usr"


@pytest.fixture(scope="module")
def tarball_prefix(packages):
    (path,) = packages.glob("*.tar.gz")
    run("tar", "--extract", "--file", path, "--directory", packages)
    return packages / path.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def installed_prefix(binary, packages):
    run("cmake", "--install", binary.parent, "--prefix", packages / "installed")
    return packages / "installed"


@pytest.mark.parametrize("source", ["deb_prefix", "tarball_prefix", "installed_prefix"])
def test_it_lints_and_serves_from_any_folder_with_no_environment(request, source):
    prefix = request.getfixturevalue(source)
    jobgate, shared = prefix / "bin" / "jobgate", prefix / "share" / "jobgate"
    bare = {"cwd": "/", "env": {}, **AS_IMAGE_USER}
    report = json.loads(run(jobgate, "lint", "--output=json", shared / "examples" / "valid", **bare))
    assert report["summary"]["allowed"] >= len(list((ROOT / "examples" / "valid").glob("*.yaml")))
    assert (shared / "manifests" / "kustomization.yaml").is_file()

    port = free_port()
    server = Rest(port, None)
    with subprocess.Popen([jobgate, "serve", f"--listen=127.0.0.1:{port}"], stderr=subprocess.PIPE, **bare) as process:
        try:
            assert json.loads(process.stderr.readline())["message"] == "listening"
            reply = server.post("/validate", admission_review(example("invalid/pytorchjob-three-faults")))
            assert len(reply.json["response"]["status"]["details"]["causes"]) == 3
        finally:
            server.close()
            process.kill()


def test_the_deb_names_its_libraries_and_holds_no_key(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(library in depends for library in ("libssl", "libre2", "libyaml", "libsimdjson"))
    assert not re.search(r"\.(key|crt)$", run("dpkg-deb", "--contents", deb), re.MULTILINE)


def test_the_image_fits_the_deployment(deb, deb_prefix):
    (entrypoint,) = json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1])
    assert os.access(deb_prefix.parent / entrypoint.lstrip("/"), os.X_OK)
    assert POD["securityContext"]["runAsUser"] == IMAGE_USER != 0
    assert POD["containers"][0]["image"] == "jobgate:" + run("dpkg-deb", "--field", deb, "Version").strip()
