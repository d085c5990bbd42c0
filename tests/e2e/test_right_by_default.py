"""With no option set, `lint` leaks nothing, edits nothing that it is unsure of, and passes nothing unchecked."""

import json
import subprocess

import pytest
import yaml

from rig.paths import control_plane_assets

GPU_CAP = {"limits": {"resources": {"nvidia.com/gpu": 64}}}
BESIDE_THE_POINT = {"launch/shared-memory", "kubeflow/no-leader"}


def pytorch(workers=1, **container):
    container = {"name": "pytorch", "image": "a:1", "resources": {"limits": {"nvidia.com/gpu": 1}}} | container
    worker = {"replicas": workers, "template": {"spec": {"containers": [container]}}}
    spec = {"pytorchReplicaSpecs": {"Worker": worker}}
    return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "fit"}, "spec": spec}


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return tmp_path / name

    return write


@pytest.fixture
def policy(save):
    def write(spec, name="cap"):
        head = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}}
        return save(f"policies/{name}.yaml", head | {"spec": spec})

    return write


@pytest.fixture
def findings(jobgate):
    def run(*args):
        results = json.loads(jobgate("lint", "--output", "json", *args).stdout)["results"]
        return [found for result in results for found in result["findings"] if found["rule"] not in BESIDE_THE_POINT]

    return run


def summary(found):
    return [(each["severity"], each["rule"]) for each in found]


@pytest.mark.parametrize("output", ["text", "json", "sarif", "junit", "github", "gitlab"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_no_report_repeats_a_credential(jobgate, output, dump):
    jobs = [
        pytorch(image="https://bob:CANARY" + "x" * 300 + "@registry.example.com/a:1"),
        pytorch(args="--wandb-key CANARY1"),
        pytorch(args=["--password", 9876543210]),
        pytorch(env=[{"name": "HF_TOKEN=CANARY2"}]),
        pytorch(env=[{"value": ["CANARY3"], "name": "DB_PASSWORD"}]),
        pytorch(2, command=["torchrun", "--nnodes=9", "a.py", "--api-key", "CANARY4"]),
    ]
    for job in jobs:
        done = jobgate("lint", "--strict", "--output", output, "-", stdin=dump(job))
        assert done.returncode == 1
        assert "canary" not in (done.stdout + done.stderr).lower() and "98765" not in done.stdout


def test_fix_keeps_hard_links_together(jobgate, save, tmp_path):
    first = save("a.yaml", pytorch(image_pull_policy="Always"))
    (tmp_path / "b.yaml").hardlink_to(first)
    assert jobgate("lint", "--fix", tmp_path).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.yaml", "b.yaml"]
    assert (tmp_path / "b.yaml").samefile(first) and "imagePullPolicy" in first.read_text()


def test_fix_makes_more_edits_than_a_report_shows_in_all_its_rounds(jobgate, save):
    count = 21_000
    path = save("a.json", json.dumps(pytorch(args=list(range(count)))))
    assert f"fixed {count} findings" in jobgate("lint", "--fix", path).stderr
    assert json.loads(path.read_text()) == pytorch(args=[str(number) for number in range(count)])


@pytest.mark.parametrize("command", ["lint", "default", "audit", "status"])
@pytest.mark.parametrize("nothing", ["", "\n"])
def test_empty_input_is_no_pass(jobgate, command, nothing):
    done = jobgate(command, "-", stdin=nothing)
    assert done.returncode == 2 and "standard input is empty" in done.stderr


def test_an_empty_pipe_passes_only_if_the_folder_has_jobs(binary, save, tmp_path):
    def lint():
        return subprocess.run([binary, "lint"], input="", capture_output=True, text=True, cwd=tmp_path)

    assert (lint().returncode, "standard input is empty" in lint().stderr) == (2, True)
    save("job.yaml", pytorch())
    assert (lint().returncode, "standard input is empty" in lint().stdout) == (0, True)


@pytest.mark.parametrize("command", ["lint", "default", "audit"])
def test_a_policy_that_cannot_be_applied_is_no_pass(jobgate, save, policy, command):
    by_labels = policy(GPU_CAP | {"match": {"namespaceSelector": {"matchLabels": {"tier": "gpu"}}}})
    done = jobgate(command, save("job.yaml", pytorch(80)), "--policy", by_labels)
    assert done.returncode == 2 and "could not be applied" in done.stderr


def test_a_limit_that_needs_a_missing_runtime_warns(jobgate, save, policy, findings):
    spec = {"runtimeRef": {"name": "absent"}, "trainer": {"numNodes": 1000}}
    job = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "metadata": {"name": "a"}, "spec": spec}
    path = save("job.yaml", job)
    (found,) = findings(path, "--policy", policy(GPU_CAP))
    assert (found["severity"], found["rule"]) == ("warning", "gate/unchecked") and "policy/resources" in found[
        "message"
    ]
    assert jobgate("lint", "--strict", path, "--policy", policy(GPU_CAP)).returncode == 1
    assert jobgate("lint", "--strict", path).returncode == 0


def test_a_charts_file_that_parses_is_judged(save, policy, findings, tmp_path):
    save("chart/Chart.yaml", "name: a\n")
    save("chart/templates/job.yaml", pytorch(80, image="a:{{ .Values.tag }}"))
    assert summary(findings(tmp_path / "chart", "--policy", policy(GPU_CAP))) == [("error", "policy/resources")]


@pytest.mark.parametrize(
    ("name", "most", "rule"),
    [
        ("requests.nvidia.com/gpu", 8, "policy/resources"),
        ("limits.nvidia.com/gpu", 8, "policy/resources"),
        ("limits.memory", "8Gi", "policy/resources"),
        ("requests.cpu", 8, "policy/resources"),
        ("count/pods", 8, "policy/replicas"),
    ],
)
def test_a_cap_may_be_spelt_as_in_a_resource_quota(save, policy, findings, name, most, rule):
    cap = policy({"limits": {"resources": {name: most}}})
    size = {"limits": {"nvidia.com/gpu": 1, "memory": "1Gi", "cpu": 1}}
    assert findings(save("job.yaml", pytorch(8, resources=size)), "--policy", cap) == []
    assert summary(findings(save("job.yaml", pytorch(9, resources=size)), "--policy", cap)) == [("error", rule)]


@pytest.mark.parametrize("name", ["requests.nvidia.com/gpu", "count/pods"])
def test_an_exception_in_that_spelling_raises_the_cap_and_does_not_lift_it(save, policy, findings, name):
    exception = {
        "namespaces": ["default"],
        "reason": "a paper",
        "until": "2999-01-01",
        "limits": {"resources": {name: 16}},
    }
    cap = policy({"limits": {"resources": {name: 8}}, "exceptions": [exception]})
    assert findings(save("job.yaml", pytorch(16)), "--policy", cap) == []
    assert [each["severity"] for each in findings(save("job.yaml", pytorch(17)), "--policy", cap)] == ["error"]


@pytest.mark.parametrize("name", ["requests.nvidia.com/gpus", "count/pytorchjobs.kubeflow.org"])
def test_a_cap_that_holds_nothing_back_is_named(jobgate, save, policy, name):
    cap = policy({"limits": {"resources": {name: 8}}})
    assert "holds nothing back" in jobgate("policy", "check", cap).stdout
    assert "holds nothing back" in jobgate("lint", save("job.yaml", pytorch()), "--policy", cap).stdout


def test_a_value_that_a_snapshot_withholds_hides_no_other_fault(save, findings):
    def with_rule(expression):
        defaults = {"env": {"PROXY": "$(withheld)"}, "annotations": {"note": "$(withheld)"}}
        spec = {"defaults": defaults, "custom": [{"name": "own", "expression": expression, "message": "m", "fix": "f"}]}
        item = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "a"}, "spec": spec}
        whole = {"complete": ["policies.jobgate.dev", "namespacepolicies.jobgate.dev"], "items": [item]}
        snapshot = save("snapshot.yaml", {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot"} | whole)
        job = save("job.yaml", pytorch(2, command=["torchrun", "--nnodes=9", "a.py"]))
        return {each["rule"] for each in findings(job, "--snapshot", snapshot)}

    assert with_rule("'ticket' in object.metadata.annotations") >= {"launch/nodes", "custom/own"}
    assert with_rule("object.metadata.annotations['note'] == 'a'") & {"gate/unchecked", "custom/own"} == {
        "gate/unchecked"
    }


@pytest.mark.parametrize(
    "lines",
    [
        "- name: DB_PASSWORD\n  # a comment\n  value: CANARY: x",
        "- value: CANARY: x\n  name: DB_PASSWORD",
        "- name: DB_PASSWORD\n  value: *CANARY",
    ],
)
def test_a_syntax_error_repeats_no_credential(jobgate, lines):
    done = jobgate("lint", "-", stdin="env:\n" + lines)
    assert done.returncode == 1 and "CANARY" not in done.stdout


def test_a_colon_before_a_brace_is_a_part_of_the_key(save, findings):
    text = json.dumps(pytorch(env=["ENV"])).replace('"ENV"', "{name: A, value:}")
    assert summary(findings(save("job.yaml", "---\n" + text))) == [("error", "schema/unknown-field")]


def test_a_parallel_group_is_summed_and_a_pipeline_is_not(save, policy, findings):
    tasks = "".join(
        f"---\nname: {name}\nnum_nodes: 8\nresources: {{accelerators: 'H100:8'}}\nrun: a\n" for name in "ab"
    )
    assert findings(save("a.yaml", "name: g\nexecution: serial\n" + tasks), "--policy", policy(GPU_CAP)) == []
    group = save("a.yaml", "name: g\nexecution: parallel\n" + tasks)
    (found,) = findings(group, "--policy", policy(GPU_CAP))
    assert (found["rule"], found["line"]) == ("policy/resources", 2)
    assert "a 8 \u00d7 8 + b 8 \u00d7 8 = 128 GPUs" in found["message"]
    assert findings(group, "--policy", policy(GPU_CAP), "--gpus", "H100:4") == []


@pytest.mark.parametrize(
    ("machines", "severity"),
    [
        ("p5.48xlarge p6-b200.48xlarge g5.xlarge a3-highgpu-8g a4x-highgpu-4g g2-standard-8", "error"),
        ("Standard_ND96isr_H100_v5 Standard_NC24ads_A100_v4 BM.GPU.H100.8 gpu_8x_a100 8x_H100_SECURE", "error"),
        ("m5.large a1.large c7g.xlarge n2-standard-8 n2d-highmem-4 Standard_D4s_v5 VM.Standard.E4.Flex", "warning"),
    ],
)
def test_a_gpu_machine_must_state_its_accelerators(save, policy, findings, machines, severity):
    for machine in machines.split():
        task = {"run": "a", "resources": {"instance_type": machine}}
        found = findings(save("a.yaml", task), "--policy", policy(GPU_CAP))
        assert summary(found) == [(severity, "policy/unknown-size")], machine
        task["resources"]["accelerators"] = "H100:8"
        assert findings(save("a.yaml", task), "--policy", policy(GPU_CAP)) == []


@pytest.mark.parametrize("example", ["raycluster", "rayservice", "leaderworkerset"])
def test_a_run_time_warns_of_a_kind_with_no_deadline(policy, findings, example):
    found = findings(f"examples/valid/{example}.yaml", "--policy", policy({"limits": {"runTime": "1h"}}))
    assert summary(found) == [("warning", "policy/run-time")]


def test_an_idle_policy_is_named_only_if_a_job_has_none(jobgate, save, policy):
    path = save("job.yaml", pytorch())
    folder = policy({"match": {"namespaces": ["speech"]}}, "speech").parent
    assert "policy speech matches no job" in jobgate("lint", path, "--policy", folder).stdout
    policy(GPU_CAP)
    assert "no job" not in jobgate("lint", path, "--policy", folder).stdout


def test_a_retired_field_is_answered_with_its_replacement(save, findings):
    job = pytorch()
    claims = [{"name": "gpu", "source": {"resourceClaimTemplateName": "one"}}]
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["resourceClaims"] = claims
    (found,) = findings(save("job.yaml", job))
    assert "resourceClaimTemplateName beside name" in found["fix"]


MARK = "\ufeff"
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
VALUES = r"""
[curl, http://a/b?x=1]
{a: b?}
['a?']
a?b
[a:b]
[echo, done:]
{a:, b: 1}
['a:,', "b:]"]
[a: b]
"\/"
"\\/"
'\/'
!!int a
!!int '3'
!!float 1
[-a, --b]
0o17
1_000
2020-01-01
"""


@pytest.mark.skipif(control_plane_assets() is None, reason="needs kubectl")
def test_yaml_is_read_as_kubectl_reads_it(jobgate):
    def by_kubectl(text):
        command = [control_plane_assets() / "kubectl", "patch", "--local", "-f-", "--type=merge", "-p{}", "-ojson"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        return done.stdout if done.returncode == 0 else None

    texts = [f"{HEAD}x: {value}\n" for value in VALUES.strip().splitlines()]
    texts += [f"{HEAD}---\n{MARK}{HEAD}", f"{HEAD}---\n{MARK}# c\n{HEAD}", f"{HEAD}{MARK}---\n{HEAD}"]
    for text in texts:
        ours = jobgate("default", "-", stdin=text)
        assert (by_kubectl(ours.stdout) if ours.returncode == 0 else None) == by_kubectl(text), text
