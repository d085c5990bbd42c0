"""`jobgate lint` and the other offline commands, as a user or a CI job runs them."""

import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import jsonpatch
import jsonschema
import pytest
import yaml

from rig.manifests import example
from rig.paths import EXAMPLES, REAL_CRDS
from rig.reviews import admission_review

NO_LOG_DIR = (EXAMPLES / "invalid" / "tfjob-2017-no-log-dir.yaml").read_text()
THREE_FAULTS = (EXAMPLES / "invalid" / "pytorchjob-three-faults.yaml").read_text()
VALID = (EXAMPLES / "valid" / "jaxjob.yaml").read_text()
POLICIES = sorted((EXAMPLES / "policies").iterdir())


@pytest.fixture
def lint(jobgate):
    def run(*args, stdin=""):
        done = jobgate("lint", "--output", "json", *args, stdin=stdin)
        return done.returncode, json.loads(done.stdout)["results"]

    return run


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def test_text_shows_the_line_and_the_fix(jobgate):
    done = jobgate("lint", "-", stdin=NO_LOG_DIR)
    line = next(number for number, text in enumerate(NO_LOG_DIR.splitlines(), 1) if text.strip() == "logDir:")
    assert done.returncode == 1
    assert done.stdout.splitlines()[:5] == [
        f"<stdin>:{line}:5: error: TensorBoard needs a log directory [tfjob/log-dir]",
        f"{line:5} |     logDir:",
        "      |     ^~~~~~~",
        "   at: spec.tensorboard.logDir",
        "  fix: set logDir, or remove the tensorboard block",
    ]


def test_colour_is_for_terminals(binary, jobgate):
    path = EXAMPLES / "invalid" / "tfjob-2017-no-log-dir.yaml"
    ours, theirs = pty.openpty()
    subprocess.run([binary, "lint", path], stdout=theirs, env={"TERM": "xterm"}, check=False)
    assert b"\x1b[1;31merror:" in os.read(ours, 4096)
    assert "\x1b" not in jobgate("lint", path).stdout


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    ],
    ids=["crlf", "bom", "utf-16", "utf-16-be"],
)
def test_an_encoding_changes_nothing(lint, tmp_path, encode):
    (tmp_path / "job.yaml").write_bytes(encode(THREE_FAULTS))
    assert lint(tmp_path / "job.yaml")[1][0]["findings"] == lint("-", stdin=THREE_FAULTS)[1][0]["findings"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda objects: "---\n# Source: chart/empty.yaml\n---\n" + yaml.safe_dump_all(objects) + "---\n",
        lambda objects: "\n".join(json.dumps(each, indent="\t") for each in objects),
        lambda objects: yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": objects}),
        lambda objects: json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent=1),
    ],
    ids=["helm", "json-stream", "list", "json-list"],
)
def test_each_object_gets_a_result_in_order(lint, wrap):
    text = wrap([yaml.safe_load(VALID), {"apiVersion": "v1", "kind": "Service"}, yaml.safe_load(NO_LOG_DIR)])
    code, results = lint("-", stdin=text)
    assert (code, [result["verdict"] for result in results]) == (1, ["allow", "skipped", "deny"])
    assert "logDir" in text.splitlines()[results[2]["findings"][0]["line"] - 1]


def test_scalars_and_merges_are_read_as_kubectl_reads_them(cluster, jobgate):
    scalars = "yes N on y nO 0644 0o644 089 1e-4 1e3 1_000 0x1F 0b11 2.0 -.5 +1 22:22 2026-01-02 1.2.3 0x 1e 1__0 _1"
    text = (
        "apiVersion: example.com/v1\nkind: Anything\nmetadata: {name: a}\nspec:\n"
        f"  scalars: [{', '.join(scalars.split())}]\n"
        "  keys: {on: 1, 0x10: 2, 1.5: 3}\n"
        "  twice: {a: 1, a: 2}\n"
        "  first: &first {p: 1, q: 1}\n"
        "  second: &second {q: 2, r: 2}\n"
        "  merged: {p: 3, <<: [*first, *second], r: 3}\n"
    )
    theirs = cluster.kubectl("label", "--local", "-f", "-", "-o", "json", "a=b", stdin=text).stdout
    assert yaml.safe_load(jobgate("default", "-", stdin=text).stdout)["spec"] == json.loads(theirs)["spec"]


def test_a_stored_job_lints_as_its_file_does(gate, cluster, namespace, lint):
    cluster.kubectl("-n", namespace, "apply", "-f", "-", stdin=VALID)
    stored = cluster.kubectl("-n", namespace, "get", "jaxjobs", "-o", "yaml", "--show-managed-fields").stdout
    code, results = lint("-", stdin=stored)
    assert (code, results[0]["namespace"], results[0]["findings"]) == (0, namespace, [])


def test_a_folder_is_walked_once_and_strangers_are_skipped(lint, jobgate, tmp_path):
    files = {"a.yaml": "a:\n\tb: {{ x }}", "b.yml": VALID.replace("  name:", "\tname:", 1), "c/job.yaml": VALID}
    files |= {"c/notes.txt": NO_LOG_DIR, "drafts/old.yaml": NO_LOG_DIR}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "c" / "loop").symlink_to(tmp_path)
    code, results = lint(tmp_path, "--exclude", "drafts")
    assert code == 1
    assert [(os.path.relpath(result["file"], tmp_path), result["verdict"]) for result in results] == [
        ("a.yaml", "skipped"),
        ("b.yml", "deny"),
        ("c/job.yaml", "allow"),
    ]
    assert "tab" in results[1]["findings"][0]["message"]
    assert lint(tmp_path, tmp_path / "a.yaml")[1][0]["verdict"] == "deny"
    assert "no job found" in jobgate("lint", "--only-jobs", tmp_path / "a.yaml").stdout


def test_many_files_come_in_a_stable_order(lint, tmp_path):
    for number in range(300):
        (tmp_path / f"{number:03}.yaml").write_text(THREE_FAULTS if number % 7 else "---\n".join([VALID] * 9))
    files = [result["file"] for result in lint(tmp_path)[1]]
    assert files == sorted(files)
    assert len(set(files)) == 300


def test_a_missing_file_exits_2_and_the_rest_are_linted(jobgate):
    done = jobgate("lint", "absent.yaml", "-", stdin=NO_LOG_DIR)
    assert done.returncode == 2
    assert "cannot read absent.yaml: No such file" in done.stderr
    assert "tfjob/log-dir" in done.stdout


@pytest.mark.parametrize(
    ("api_version", "kind", "fix"),
    [
        ("kubeflow.org/v1", "PytorchJob", "write kind: PyTorchJob"),
        ("kubeflow.org/v1beta9", "PyTorchJob", "write apiVersion: kubeflow.org/v1"),
        ("kubeflow.com/v1", "TFJob", "write apiVersion: kubeflow.org/v1"),
        ("kubeflow.org/v1", "TfJob", "write kind: TFJob"),
        ("kubeflow.org/v1alpha1", "TrainJob", "write apiVersion: trainer.kubeflow.org/v1alpha1"),
        ("batch.volcano.sh/v1", "Job", "write apiVersion: batch.volcano.sh/v1alpha1"),
        ("apps/v1", "PyTorchJob", "write apiVersion: kubeflow.org/v1"),
        ("batch/v1beta1", "CronJob", "write apiVersion: batch/v1"),
        ("example.com/v1", "Job", None),
        ("batch.volcano.sh/v1alpha1", "CronJob", None),
        ("kubeflow.org/v1", "MXJob", None),
        ("kubeflow.org/v1", "Notebook", None),
        ("ray.io/v1", "RayCronJob", None),
        ("training.kubedl.io/v1alpha1", "PyTorchJob", None),
        ("batch.paddlepaddle.org/v1", "PaddleJob", None),
    ],
)
def test_a_near_miss_is_an_error_and_another_kind_is_not(lint, api_version, kind, fix):
    [result] = lint("-", stdin=json.dumps({"apiVersion": api_version, "kind": kind, "spec": {}}))[1]
    assert [finding["fix"] for finding in result["findings"]] == ([fix] if fix else [])
    assert result["verdict"] == ("deny" if fix else "skipped")


@pytest.mark.parametrize("api_version", ["v1", "apps/v1", "batch"])
def test_a_plain_job_in_the_wrong_group_is_known_by_its_spec(lint, api_version):
    [result] = lint("-", stdin=json.dumps(example("valid/batch-job") | {"apiVersion": api_version}))[1]
    assert [finding["fix"] for finding in result["findings"]] == ["write apiVersion: batch/v1"]


def test_a_wrong_kind_is_known_by_its_spec(lint):
    [result] = lint("-", stdin=VALID.replace("kind: JAXJob", "kind: Jax"))[1]
    assert result["findings"][0]["fix"] == "write kind: JAXJob"


def test_a_job_of_too_many_values_is_refused_unread(lint, start_gate):
    job = example("valid/jaxjob")
    job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"] = [{}] * 400_000
    reply = start_gate().http.post("/validate", admission_review(job))
    assert (reply.status, "more than 400000 values" in reply.text) == (400, True)
    assert "more than 400000 values" in lint("-", stdin=json.dumps(job))[1][0]["findings"][0]["message"]


def test_a_job_of_too_many_tasks_is_refused_unread(lint, start_gate):
    job = example("valid/volcano-job")
    job["spec"]["tasks"] = [{}] * 30_001
    reply = start_gate().http.post("/validate", admission_review(job))
    assert (reply.status, "more than 30000 roles" in reply.text) == (400, True)
    assert "more than 30000 roles" in lint("-", stdin=json.dumps(job))[1][0]["findings"][0]["message"]


def test_a_repeated_key_warns_and_strict_denies(lint):
    text = VALID + "kind: JAXJob\n"
    code, [result] = lint("-", stdin=text)
    assert (code, rules(result)) == (0, ["input/repeated-key"])
    assert f"line 2 and again on line {len(text.splitlines())}" in result["findings"][0]["message"]
    assert lint("--strict", "-", stdin=text)[0] == 1


@pytest.mark.parametrize("output", ["text", "json", "sarif", "junit", "github"])
def test_a_credential_is_never_printed(jobgate, output):
    job = example("valid/jaxjob")
    container = job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]
    container["env"] = [{"name": "HF_TOKEN", "value": "hf_Zq8Lw3Rt6Yp1Xc4Vb7Nm0Ks9Jd2Hg5FaQe"}]
    container["imagePullPolicy"] = "always"
    for text in (json.dumps(job), yaml.safe_dump(job)):
        printed = jobgate("lint", "--output", output, "-", stdin=text).stdout
        assert "HF_TOKEN" in printed
        assert "Zq8Lw3" not in printed


@pytest.mark.parametrize(
    "env",
    [
        "- HF_TOKEN=Zq8Lw3Rt6",
        "- {name: DB_PASSWORD, value: 83749201}",
        "- name: DB_PASSWORD\n  value: 83749201",
        "- name: HF_TOKEN\n  Value: Zq8Lw3Rt6",
        "- name: HUB\n  valueFrom: hf_Zq8Lw3Rt6Yp1Xc4Vb7Nm0",
        "- name: HF_TOKEN\n\tvalue: Zq8Lw3Rt6",
    ],
)
def test_a_miswritten_credential_is_not_printed_either(jobgate, env):
    lines = "".join(f"{' ' * 14 if line[0] != chr(9) else ''}{line}\n" for line in ["env:", *env.splitlines()])
    done = jobgate("lint", "-", stdin=VALID + lines)
    assert done.returncode == 1
    assert "Zq8Lw3" not in done.stdout
    assert "83749201" not in done.stdout


def test_a_typed_list_and_a_forgotten_separator(lint):
    item = {key: yaml.safe_load(NO_LOG_DIR)[key] for key in ("metadata", "spec")}
    typed = {"apiVersion": "tensorflow.org/v1alpha1", "kind": "TfJobList", "items": [item]}
    assert rules(lint("-", stdin=json.dumps(typed))[1][0]) == ["tfjob/log-dir"]
    [finding] = lint("-", stdin=VALID + VALID)[1][0]["findings"]
    assert finding["fix"] == f"put a line with --- above line {len(VALID.splitlines()) + 1}"


class TestReportsKeepTextAsText:
    HOSTILE = '<a>&"]]>%0A\n::error::x\x1b[2J{0}'

    @pytest.fixture
    def report(self, jobgate, tmp_path):
        job = example("valid/jaxjob")
        job["metadata"]["name"] = self.HOSTILE
        path = tmp_path / "a b,c&\n::d.yaml"
        path.write_text(yaml.safe_dump(job))
        return lambda output: jobgate("lint", "--output", output, path).stdout

    def test_text(self, report):
        assert "\x1b" not in report("text")
        assert not any(line.startswith("::") for line in report("text").splitlines())

    def test_junit(self, report):
        [case] = ElementTree.fromstring(report("junit")).iter("testcase")
        assert '<a>&"]]>' in case.get("name")
        assert "[object/name]" in case.find("failure").text

    def test_github(self, report):
        command, summary = report("github").splitlines()
        assert command.startswith("::error file=")
        assert "a b%2Cc&%0A%3A%3Ad.yaml,line=" in command
        assert "%250A" in command
        assert summary.startswith("0 allowed, 1 denied")

    def test_sarif(self, report):
        [run] = json.loads(report("sarif"))["runs"]
        [result] = run["results"]
        location = result["locations"][0]["physicalLocation"]
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "object/name"
        assert location["artifactLocation"]["uri"].endswith("/a%20b%2Cc%26%0A%3A%3Ad.yaml")
        assert (location["region"]["startLine"], location["region"]["startColumn"]) == (6, 3)
        assert "{{0}}" in result["message"]["text"]


def test_a_runtime_may_be_in_any_file_of_the_run(lint, tmp_path):
    job = example("valid/trainjob")
    job["metadata"]["name"] = "a" * 55
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    assert "runtime" in lint(tmp_path / "job.yaml")[1][0]["unchecked"]
    code, results = lint(tmp_path / "job.yaml", EXAMPLES / "valid" / "clustertrainingruntime.yaml")
    assert (code, results[0]["findings"][0]["path"]) == (1, "metadata.name")
    assert "unchecked" not in results[0]


def test_a_given_crd_replaces_the_schema(lint, jobgate, tmp_path):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "type": "object",
        "properties": {"jaxReplicaSpecs": anything, "tier": {"type": "string", "pattern": "^a+$"}},
    }
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}
    names = {"group": "kubeflow.org", "names": {"kind": "JAXJob"}, "versions": [version]}
    crd = tmp_path / "crd.json"
    crd.write_text(json.dumps({"kind": "CustomResourceDefinition", "spec": names}))
    assert rules(lint("-", stdin=VALID + "  tier: aa\n")[1][0]) == ["schema/unknown-field"]
    assert rules(lint("--crd", crd, "-", stdin=VALID + f"  tier: {'a' * 200_000}\n")[1][0]) == []
    assert rules(lint("--crd", crd, "-", stdin=VALID + "  tier: b\n")[1][0]) == ["schema/value"]
    assert "replace the built-in schemas" in jobgate("lint", "--crd", crd, "-", stdin=VALID).stderr


@pytest.mark.skipif(not REAL_CRDS.is_dir(), reason="the operators' CRDs are not here")
def test_the_real_crds_give_the_same_findings(lint):
    folders = (EXAMPLES / "valid", EXAMPLES / "invalid")
    assert lint("--crd", REAL_CRDS, *folders) == lint(*folders)


def test_default_prints_the_manifest_or_its_patch(jobgate):
    args = ("default", "-", "--policy", EXAMPLES / "policies" / "shared-cluster", "--namespace", "team-a")
    stored = yaml.safe_load(jobgate(*args, stdin=VALID).stdout)
    patch = json.loads(jobgate(*args, "--patch", stdin=VALID).stdout)
    assert stored["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "shared"
    assert jsonpatch.apply_patch(yaml.safe_load(VALID), patch) == stored
    assert json.loads(jobgate(*args, "--patch", stdin=yaml.safe_dump(stored)).stdout) == []


def test_explain_lists_the_rules_and_explains_one(jobgate):
    assert "tfjob/log-dir" in jobgate("explain").stdout
    explained = jobgate("explain", "tfjob/log-dir").stdout
    assert "Bad example:" in explained
    assert "Fix: Set logDir" in explained
    assert 'did you mean "tfjob/log-dir"?' in jobgate("explain", "tfjob/logdir").stderr


@pytest.mark.parametrize("folder", POLICIES, ids=lambda folder: folder.name)
def test_each_example_policy_is_valid_and_passes_its_tests(jobgate, folder):
    schema = json.loads(jobgate("policy", "schema").stdout)
    for path in folder.glob("*.yaml"):
        for document in yaml.safe_load_all(path.read_text()):
            if document["kind"] != "JobKind":
                jsonschema.validate(json.loads(json.dumps(document, default=str)), schema)
    assert jobgate("policy", "check", folder).returncode == 0
    done = jobgate("policy", "test", folder, folder / "tests")
    assert done.stdout.endswith(f"{len(list((folder / 'tests').iterdir()))} passed, 0 failed\n"), done.stdout


def test_policy_test_fails_on_a_wrong_or_missing_expectation(jobgate, tmp_path):
    (tmp_path / "wrong.yaml").write_text("# expect: deny policy/label\n" + VALID)
    (tmp_path / "missing.yaml").write_text(VALID)
    done = jobgate("policy", "test", EXAMPLES / "policies" / "limits", tmp_path)
    assert done.returncode == 1
    assert "expected deny policy/label, got allow" in done.stdout
    assert done.stdout.endswith("0 passed, 2 failed\n")


def test_a_broken_policy_stops_lint_and_names_its_line(jobgate, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("apiVersion: jobgate.dev/v1alpha1\nkind: Policy\nmetadata: {name: p}\nspec:\n  limit: {}\n")
    assert jobgate("policy", "check", policy).returncode == 1
    done = jobgate("lint", "--policy", policy, "-", stdin=VALID)
    assert done.returncode == 2
    assert f'{policy}:5:3: "limit" is not a field here; did you mean "limits"?' in done.stderr
