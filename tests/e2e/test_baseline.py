"""What a baseline holds, and who may share one.

In baseline_v1/, jobgate 0.1.0 wrote known.json, and gave the fingerprints of `--output gitlab`.
"""

import json
import shutil
import subprocess

import pytest

from rig.paths import EXAMPLES, ROOT

FIRST = ROOT / "tests" / "e2e" / "baseline_v1"
JOB = (FIRST / "job.yaml").read_text()
FAULTY = (EXAMPLES / "valid" / "jaxjob.yaml").read_text().replace("name: jax", "name: main")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIRST, tmp_path / "repository")


@pytest.fixture
def lint(binary, folder):
    def run(*args, stdin=""):
        command = [binary, "lint", "--no-config", *args]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=folder, timeout=120)

    return run


@pytest.fixture
def check(lint, folder):
    """The rules of a job's new findings, and how many are known and mended."""

    def run(text):
        (folder / "job.yaml").write_text(text)
        report = json.loads(
            lint("job.yaml", "--policy", "policy.yaml", "--baseline", "known.json", "-o", "json").stdout
        )
        rules = [found["rule"] for result in report["results"] for found in result["findings"]]
        return rules, report["summary"]["known"], report["summary"]["mended"]

    return run


def entries(folder):
    return json.loads((folder / "known.json").read_text())["findings"]


def test_version_1_suppresses_what_it_did(check, folder):
    assert check(JOB) == ([], len(entries(FIRST)), 0)
    assert check(JOB.replace("OnError", "Sometimes"))[0] == ["kubeflow/restart-policy"]
    assert check(JOB.replace("cpu: 13", "cpu: 14"))[0] == ["custom/cpus"]
    assert check(JOB.replace("IPC_LOCK", "SYS_ADMIN"))[0] == ["custom/capabilities"]


@pytest.mark.parametrize("linted", ["job.yaml", "other.yaml"])
def test_a_rewrite_leaves_no_value_behind_whichever_files_it_covers(linted, lint, check, folder):
    (folder / "other.yaml").write_text((EXAMPLES / "valid" / "cronjob.yaml").read_text())
    assert "CANARY" in (folder / "known.json").read_text()
    for _ in range(2):
        assert lint(linted, "--policy", "policy.yaml", "--write-baseline", "known.json").returncode == 0
        text = (folder / "known.json").read_text()
        assert [word for word in ("CANARY", "83749201", "OnError", "WANDB", "side") if word in text] == []
        assert check(JOB) == ([], len(entries(FIRST)), 0)


def test_gitlab_fingerprints_are_those_of_the_last_release(lint):
    issues = json.loads(lint("job.yaml", "--policy", "policy.yaml", "--output", "gitlab").stdout)
    found = {f"{issue['fingerprint']} {issue['check_name']}" for issue in issues}
    earlier = set((FIRST / "fingerprints.txt").read_text().splitlines())
    # That release gave another fingerprint to a value that looked like a credential, as this image's password does.
    assert [line.split()[1] for line in earlier ^ found] == ["pod/image-reference"] * 2


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ("cpu: 13, memory: 256Gi", "cpu: 200, memory: 16Gi", ["custom/cpus"]),
        ("cpu: 13, memory: 256Gi", "cpu: 12500m, memory: 1Ti", []),
        ("[IPC_LOCK]", "[IPC_LOCK, SYS_ADMIN]", ["custom/capabilities"]),
        ("{name: PIN,", "{name: A, value: a}, {name: PIN,", ["custom/variables"]),
    ],
)
def test_a_custom_rules_known_fault_hides_no_worse_one(old, new, rules, lint, check):
    lint("job.yaml", "--policy", "policy.yaml", "--write-baseline", "known.json")
    assert check(JOB.replace(old, new))[0] == rules


def test_a_custom_rules_fault_stays_known_when_a_container_goes_but_not_when_one_comes(lint, check, folder):
    rule = {"name": "dirs", "target": "pod", "expression": "pod.spec.containers.all(c, c.image == '')"}
    rule |= {"message": "m", "fix": "f"}
    policy = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "p"}}
    (folder / "policy.yaml").write_text(json.dumps(policy | {"spec": {"custom": [rule]}}))
    lint("job.yaml", "--policy", "policy.yaml", "--write-baseline", "known.json")
    side = JOB[JOB.index("            - name: side") : JOB.index("---")]
    assert check(JOB.replace(side, ""))[0] == []
    assert check(JOB.replace(side, "            - {name: other, image: 'a:1'}\n"))[0] == ["custom/dirs"]


@pytest.mark.parametrize("source", ["# Source: c/templates/job.yaml\n", ""])
@pytest.mark.parametrize("other", ["name: second", "name: weather\n  namespace: second"])
def test_two_releases_share_one(source, other, lint, folder):
    (folder / "known.json").unlink()
    first = f"---\n{source}{FAULTY}"
    second = first.replace("name: weather", other)
    for release in (first, second):
        lint("-", "--write-baseline", "known.json", stdin=release)
    count = len(entries(folder))
    for release in (first, second):
        done = lint("-", "--baseline", "known.json", stdin=release)
        assert (done.returncode, f"baseline: {count // 2} known, 0 mended" in done.stdout) == (0, True), done.stdout

    lint("-", "--write-baseline", "known.json", stdin=first.replace("name: main", "name: jax"))
    assert len(entries(folder)) == count // 2 > 0
    assert lint("-", "--baseline", "known.json", stdin=second).returncode == 0


def test_a_release_may_move_to_another_namespace(lint):
    lint("-", "-n", "preview-1", "--write-baseline", "known.json", stdin=FAULTY)
    assert lint("-", "-n", "preview-2", "--baseline", "known.json", stdin=FAULTY).returncode == 0
