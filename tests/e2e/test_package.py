"""What a release holds: the .deb, the tarball with the static binary, the image, and the ways to fetch them."""

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from rig.manifests import example
from rig.metrics import metric
from rig.paths import ROOT, tool, tools_dir
from rig.process import Process, free_port, scratch_dir
from rig.release import make_release_files, unpack_image
from rig.rest import Rest
from rig.reviews import admission_review
from rig.wait import wait_for

DEPLOYMENT = next(yaml.safe_load_all((ROOT / "manifests" / "base" / "deployment.yaml").read_text()))
POD = DEPLOYMENT["spec"]["template"]["spec"]
IMAGE_USER = 65532
# Only root can become the image's user, who may then write to none of the files that the test unpacks.
AS_IMAGE_USER = {"user": IMAGE_USER, "group": IMAGE_USER, "extra_groups": []} if os.geteuid() == 0 else {}
BAD_JOB = ROOT / "examples" / "invalid" / "pytorchjob-three-faults.yaml"
GOOD_JOB = ROOT / "examples" / "valid" / "pytorchjob.yaml"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def packages(binary):
    if not (binary.parent / "CPackConfig.cmake").is_file():
        pytest.skip("JOBGATE is not in a build folder")
    folder = scratch_dir("packages")
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def deb(binary, packages):
    if not shutil.which("dpkg-shlibdeps") and not os.environ.get("CI"):
        pytest.skip("a .deb needs dpkg-dev")
    run("cpack", "--config", binary.parent / "CPackConfig.cmake", "-B", packages)
    (path,) = packages.glob("*.deb")
    return path


@pytest.fixture(scope="module")
def deb_prefix(deb, packages):
    run("dpkg-deb", "--extract", deb, packages / "root")
    return packages / "root" / "usr"


@pytest.fixture(scope="module")
def tarball(binary, packages):
    if not (binary.parent / "shared" / "jobgate").is_file() and not os.environ.get("CI"):
        pytest.skip("there is no static binary: run make static")
    return make_release_files(packages / "dist", "tarball")[0]


@pytest.fixture(scope="module")
def tarball_prefix(tarball, packages):
    run("tar", "--extract", "--file", tarball, "--directory", packages)
    return packages / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def installed_prefix(binary, packages):
    run("cmake", "--install", binary.parent, "--prefix", packages / "installed")
    return packages / "installed"


@pytest.fixture(scope="module")
def image(tarball, packages):
    """Its configuration, and its file system under `root`."""
    (archive,) = make_release_files(tarball.parent, "images")
    return {**unpack_image(archive, packages / "image"), "root": packages / "image", "archive": archive}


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
    assert all(library in depends for library in ("libssl", "libre2", "libyaml", "libsimdjson", "tzdata"))
    assert not re.search(r"\.(key|crt)$", run("dpkg-deb", "--contents", deb), re.MULTILINE)


def test_the_version_names_the_commit_and_openssl(tarball_prefix):
    release, commit, openssl = run(tarball_prefix / "bin" / "jobgate", "version").splitlines()
    assert release == run(tarball_prefix / "bin" / "jobgate", "--version").strip()
    assert re.fullmatch(r"commit [0-9a-f]{12,}(-dirty)?" if (ROOT / ".git").exists() else r"commit \S+", commit)
    assert openssl.startswith("OpenSSL " + run("pkg-config", "--modversion", "openssl").strip())


def test_it_is_a_kubectl_plugin_with_completion(cluster, tarball_prefix):
    kubectl = {"env": {"PATH": str(tarball_prefix / "bin")}, "executable": cluster.assets / "kubectl"}
    assert "Usage: kubectl jobgate lint" in run("kubectl", "jobgate", "lint", "--help", **kubectl)
    assert subprocess.run(["kubectl", "jobgate", "lint", BAD_JOB], capture_output=True, **kubectl).returncode == 1
    assert run("kubectl", "__complete", "jobgate", "policy", "ch", **kubectl).split() == ["check", ":4"]


def test_the_bill_of_materials_names_every_library_that_the_other_binary_loads(binary, tarball, tarball_prefix):
    bill = json.loads(tarball.with_name(tarball.name.replace(".tar.gz", ".cdx.json")).read_text())
    digest = hashlib.sha256((tarball_prefix / "bin" / "jobgate").read_bytes()).hexdigest()
    assert bill["metadata"]["component"]["hashes"][0]["content"] == digest
    named = {component["name"] for component in bill["components"]}
    libraries = re.findall(r"NEEDED\s+(\S+)", run("objdump", "--private-headers", binary.parent / "shared" / "jobgate"))
    owners = {line.split(":")[0] for line in run("dpkg-query", "--search", *libraries).splitlines()}
    sources = set(run("dpkg-query", "-W", "-f", "${source:Package} ", *owners).split())
    assert "openssl" in sources
    assert sources <= named
    assert all((tarball_prefix / "share/doc/jobgate/third-party" / f"{name}.txt").is_file() for name in named)


def test_the_image_holds_only_the_binary_time_zones_and_licences_and_fits_the_deployment(image):
    files = {str(path.relative_to(image["root"])) for path in image["root"].rglob("*") if path.is_file()}
    assert {f"/{name}" for name in files if not name.startswith(("usr/share/doc/", "usr/share/zoneinfo/"))} == {
        *image["config"]["Entrypoint"]
    }
    assert image["config"]["User"] == f"{IMAGE_USER}:{IMAGE_USER}" != "0:0"
    assert image["tags"] == ["docker.io/library/" + POD["containers"][0]["image"]]


def test_the_image_is_under_20_mb(binary, image):
    if "CMAKE_BUILD_TYPE:STRING=Release" not in (binary.parent / "CMakeCache.txt").read_text():
        pytest.skip("this build is not optimised")
    assert image["archive"].stat().st_size < 20_000_000


def test_the_tarball_and_the_image_give_the_notices_that_the_licences_ask_for(tarball_prefix, image):
    glibc = run("dpkg-query", "-W", "-f", "${source:Version}", "libc6-dev")
    for prefix in (tarball_prefix, image["root"] / "usr"):
        texts = {path.stem: path.read_text() for path in (prefix / "share/doc/jobgate/third-party").iterdir()}
        assert "Permission is hereby granted, free of charge" in texts["cpp-httplib"]
        assert "BSL-1.0" in texts["utfcpp"]
        assert "Apache-2.0" in texts["abseil"]
        assert "public domain" in texts["tzdata"]
        assert "GNU LESSER GENERAL PUBLIC LICENSE" in texts["LGPL-2.1"]
        assert f"glibc {glibc}" in texts["NOTICE"]
    assert "LGPL-2.1" in image["config"]["Labels"]["org.opencontainers.image.licenses"]


def test_a_tarball_is_not_published_without_its_source(tarball, tmp_path):
    shutil.copy(tarball, tmp_path)
    for step in ("check-source", "push"):
        with pytest.raises(RuntimeError, match="run make source"):
            make_release_files(tmp_path, step, IMAGE="127.0.0.1:1/jobgate", CHART_REGISTRY="127.0.0.1:1")


def test_the_source_that_the_notice_names_holds_that_glibc_and_jobgate(tarball, tarball_prefix, tmp_path):
    if not (tools_dir() / "glibc" / "installed.txt").is_file():
        pytest.skip("there is no source of glibc: run tools/install.sh glibc")
    shutil.copy(tarball, tmp_path)
    (source,) = make_release_files(tmp_path, "source", "check-source")
    notice = (tarball_prefix / "share/doc/jobgate/third-party/NOTICE.txt").read_text()
    assert source.name in notice
    run("tar", "--extract", "--file", source, cwd=tmp_path)
    (description,) = (tmp_path / "glibc").glob("*.dsc")
    package = description.read_text()
    assert f"glibc {re.findall(r'^Version: (.*)', package, re.M)[0]}," in notice
    files = re.findall(r"^ ([0-9a-f]{64}) \d+ (\S+)", package, re.M)
    assert files
    for digest, name in files:
        assert hashlib.sha256((description.parent / name).read_bytes()).hexdigest() == digest
    run("make", "--dry-run", "tarball", cwd=tmp_path / "jobgate")


def in_image(root, *args, user=f"{IMAGE_USER}:{IMAGE_USER}"):
    return [shutil.which("chroot"), f"--userspec={user}", root, "/usr/bin/jobgate", *args]


@needs_root
@pytest.mark.parametrize("user", [f"{IMAGE_USER}:{IMAGE_USER}", "1000660000:0"], ids=["its own", "as on OpenShift"])
def test_a_rule_that_names_a_time_zone_works_in_the_image(image, tmp_path, user):
    root = shutil.copytree(image["root"], tmp_path / "root", symlinks=True)
    noon = "timestamp('2026-07-01T12:00:00Z')"
    hours = f"['Europe/Berlin', 'US/Eastern', 'Asia/Kolkata'].map(zone, {noon}.getHours(zone))"
    for expected, status in (([14, 8, 17], 0), ([12, 12, 12], 1)):
        rule = {"name": "hours", "expression": f"{hours} == {expected}", "message": "not those hours", "fix": "none"}
        policy = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "a"}}
        (root / "policy.json").write_text(json.dumps(policy | {"spec": {"custom": [rule]}}))
        command = in_image(root, "lint", "--policy=/policy.json", "-", user=user)
        linted = subprocess.run(command, input=GOOD_JOB.read_text(), capture_output=True, text=True)
        assert (linted.returncode, "not those hours" in linted.stdout) == (status, status == 1), linted


@needs_root
def test_the_images_file_system_lints_and_serves_in_a_cluster_that_it_finds_by_name(cluster, image, tmp_path):
    root = shutil.copytree(image["root"], tmp_path / "root")
    linted = subprocess.run(in_image(root, "lint", "-"), input=BAD_JOB.read_text(), capture_output=True, text=True)
    assert (linted.returncode, linted.stdout.count("[kubeflow/replicas]")) == (1, 1), linted

    # What a kubelet adds. glibc must not try to load the sources that this nsswitch.conf names.
    account = root / "var/run/secrets/kubernetes.io/serviceaccount"
    namespace = cluster.create_namespace()
    for path, text in {
        root / "etc/hosts": "127.0.0.1 localhost\n",
        root / "etc/nsswitch.conf": "hosts: mdns4_minimal [UNAVAIL=return] resolve\n",
        account / "token": json.loads(cluster.kubeconfig().read_text())["users"][0]["user"]["token"],
        account / "ca.crt": cluster.certificates.ca.read_text(),
        account / "namespace": namespace,
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    port = free_port()
    env = {"KUBERNETES_SERVICE_HOST": "localhost", "KUBERNETES_SERVICE_PORT": str(cluster.port)}
    flags = ("--in-cluster", "--observe", f"--listen=127.0.0.1:{port}", "--tls-secret=tls")
    process = Process(in_image(root, "serve", *flags, f"--webhook-configuration={namespace}"), tmp_path / "log", env)
    server = Rest(port, None)
    try:
        process.wait_until(lambda: server.get("/readyz").ok)
        wait_for(lambda: metric(server, "jobgate_cache_synced"), "the cache")
        assert "tls.crt" in cluster.api.get(f"/api/v1/namespaces/{namespace}/secrets/tls").json["data"]
        assert server.post("/validate", admission_review(example("valid/pytorchjob"))).json["response"]["allowed"]
    finally:
        server.close()
        process.kill()


@pytest.fixture(scope="module")
def repository(tarball, packages):
    """A folder laid out as a repository's site is, with this version released."""
    version = tarball.name.split("-")[1]
    folder = packages / "site" / "releases" / "download" / f"v{version}"
    folder.mkdir(parents=True)
    shutil.copy(tarball, folder)
    make_release_files(folder, "check-tag", "krew", "checksums", TAG=f"v{version}", DOWNLOAD_URL=folder.as_uri())
    return packages / "site"


def test_a_tag_must_be_the_version(tmp_path):
    with pytest.raises(RuntimeError, match=r"the tag is v99\.0\.0"):
        make_release_files(tmp_path, "check-tag", TAG="v99.0.0")


def test_the_krew_manifest_names_the_tarball_and_files_that_are_in_it(repository, tarball_prefix):
    (path,) = repository.rglob("jobgate.yaml")
    assert "@" not in path.read_text()
    (entry,) = yaml.safe_load(path.read_text())["spec"]["platforms"]
    assert entry["selector"]["matchLabels"]["arch"] == {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    with open(entry["uri"].removeprefix("file://"), "rb") as download:
        assert hashlib.file_digest(download, "sha256").hexdigest() == entry["sha256"]
    assert all((tarball_prefix.parent / file["from"]).exists() for file in entry["files"])


def without_jobgate(home, **variables):
    path = [folder for folder in os.environ["PATH"].split(":") if not shutil.which("jobgate", path=folder)]
    return {"PATH": ":".join(path), "HOME": str(home), **variables}


def test_the_pre_commit_hook_downloads_the_release_of_its_origin_once_and_checks_it(repository, tmp_path):
    site = shutil.copytree(repository, tmp_path / "site")
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "release", clone / "release")
    shutil.copy(ROOT / "CMakeLists.txt", clone)
    run("git", "init", "--quiet", clone)
    run("git", "-C", clone, "remote", "add", "origin", f"{site}.git")
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())

    def lint(job, home):
        return subprocess.run([clone / hook["entry"], job], env=without_jobgate(home), capture_output=True, text=True)

    assert lint(BAD_JOB, tmp_path / "first").returncode == 1
    next(site.rglob("*.tar.gz")).write_text("something else")
    assert lint(GOOD_JOB, tmp_path / "first").returncode == 0
    tampered = lint(GOOD_JOB, tmp_path / "second")
    assert (tampered.returncode, "checksum" in tampered.stderr) == (2, True)


def test_the_actions_script_annotates_a_bad_job(repository, tmp_path):
    (step,) = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    shutil.copy(BAD_JOB, tmp_path / "a $(job).yaml")
    inputs = dict.fromkeys(step["env"], "") | {"REPOSITORY": repository.as_uri(), "PATHS": "a $(job).yaml\n"}
    env = without_jobgate(tmp_path, GITHUB_ACTION_PATH=str(ROOT), GITHUB_PATH=str(tmp_path / "path"), **inputs)
    result = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout.count(b"::error file=a $(job).yaml")) == (1, 3), result


def test_the_workflows_pass_actionlint_and_name_targets_that_exist():
    folder = ROOT / ".github" / "workflows"
    checked = subprocess.run([tool("actionlint"), *folder.iterdir()], capture_output=True, text=True, cwd=ROOT)
    assert checked.returncode == 0, checked.stdout
    workflow = folder / "release.yml"
    targets = re.findall(r"run: make (\S+)", workflow.read_text())
    assert {"package", "release", "push"} <= set(targets)
    run("make", "--dry-run", *targets, cwd=ROOT)


def test_a_pull_request_runs_all_of_ci_and_can_write_nothing():
    workflow = yaml.safe_load((ROOT / ".github" / "workflows" / "ci.yml").read_text())
    (job,) = workflow["jobs"].values()
    assert set(workflow[True]) == {"pull_request", "push"}  # YAML 1.1 reads `on` as true.
    assert (workflow["permissions"], job.get("permissions")) == ({"contents": "read"}, None)
    assert job["steps"][-1] == {"run": ".ci/run"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("jobgate li", ["lint"]),
        ("jobgate policy ch", ["check"]),
        ("jobgate lint --only-j", ["--only-jobs"]),
        ("jobgate lint --only-jobs -o sa", ["sarif"]),
        ("jobgate lint --output=sa", ["sarif"]),
        ("jobgate explain kubeflow/restart-policy-i", ["kubeflow/restart-policy-ignored"]),
        ("jobgate lint --policy no-such-fil", []),
    ],
)
def test_each_shell_completes(binary, tmp_path, line, expected):
    env = {"PATH": f"{binary.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    words = shlex.join(line.replace("=", " = ").split())
    bash = f"source <(jobgate completion bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _jobgate"
    assert run("bash", "-c", bash + '; echo "${COMPREPLY[@]}"', env=env).split() == expected

    # These four exist only in an interactive zsh.
    zsh = "compdef() {}; compset() {}; _files() {}; compadd() { echo ${(P)2} }; source <(jobgate completion zsh)"
    assert run("zsh", "-fc", f"{zsh}; words=({line}); CURRENT=$#words; _jobgate", env=env).split() == expected

    fish = run("fish", "--no-config", "-c", f"jobgate completion fish | source; complete -C '{line}'", env=env)
    assert [found.rpartition("=")[2] for found in fish.split()] == expected
