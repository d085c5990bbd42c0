"""Policy and NamespacePolicy objects, namespaces' labels, and the commands that help to write a policy."""

import json

import pytest
import yaml

from rig.controller import policy_of, valid_job
from rig.crds import install_policy_crds
from rig.kinds import kind_of
from rig.manifests import example
from rig.metrics import metric
from rig.paths import EXAMPLES, ROOT
from rig.wait import wait_for

API = "/apis/jobgate.dev/v1alpha1"
GPU_CLUSTER = EXAMPLES / "policies" / "gpu-cluster"


def workers(count):
    job = example("valid/jaxjob")
    job["spec"]["jaxReplicaSpecs"]["Worker"]["replicas"] = count
    return job


def team_policy(name, **spec):
    return policy_of(**spec) | {"kind": "NamespacePolicy", "metadata": {"name": name}}


@pytest.fixture
def start_in_cluster(cluster, namespace, start_gate):
    """Each gate has its Lease in a namespace of its own, and so leads at once."""
    install_policy_crds(cluster)

    def start(user=None, **options):
        kubeconfig = cluster.kubeconfig(user) if user else cluster.kubeconfig()
        return start_gate("--kubeconfig", kubeconfig, "--namespace", cluster.create_namespace(), **options)

    yield start
    cluster.api.delete(f"{API}/policies")
    cluster.api.delete(f"{API}/namespaces/{namespace}/namespacepolicies")


def ready(cluster, path):
    def current():
        stored = cluster.api.get(path).check()
        status = stored.get("status", {})
        return status.get("observedGeneration") == stored["metadata"]["generation"] and status["conditions"][0]

    return wait_for(current, f"the status of {path}")


def test_objects_hold_beside_files_and_are_checked_at_admission(
    cluster, namespace, start_in_cluster, jobgate, tmp_path
):
    gate = start_in_cluster(policy=policy_of(limits={"replicas": 8}))
    tier = {"tier": namespace}
    labelled = cluster.create_namespace(labels=tier)
    gate.register(cluster, namespace, labelled)
    own = f"{API}/namespaces/{namespace}/namespacepolicies"

    typo = {"name": "r", "expression": "job.gpu < 9", "message": "m", "fix": "f"}
    for path, broken, reason in (
        (f"{API}/policies", policy_of(custom=[typo]), r"did you mean \"gpus\"?"),
        (f"{API}/policies", policy_of(limit={"replicas": 1}), r"did you mean \"limits\"?"),
        (own, team_policy("lax", onInvalid="Warn"), "can only tighten"),
    ):
        reply = cluster.api.post(path, broken)
        assert (reply.status, reason in reply.text) == (422, True), reply.text

    by_label = policy_of(match={"namespaceSelector": {"matchLabels": tier}}, limits={"replicas": 4})
    cluster.api.post(f"{API}/policies", by_label | {"metadata": {"name": "tiered"}}).check()
    cluster.api.post(own, team_policy("small", limits={"replicas": 6})).check()
    assert [ready(cluster, path)["status"] for path in (f"{API}/policies/tiered", f"{own}/small")] == ["True"] * 2
    assert f"above the 6 of policy {namespace}/small" in cluster.create(workers(9), namespace, dry_run=True).text
    assert cluster.create(workers(6), namespace, dry_run=True).ok
    assert "above the 4 of policy tiered" in cluster.create(workers(5), labelled, dry_run=True).text

    # What kubectl prints is a policy file.
    dump = cluster.kubectl("get", "policies.jobgate.dev,namespacepolicies", "-A", "-o", "yaml").stdout
    (tmp_path / "dump.yaml").write_text(dump)

    def lint(*flags):
        return jobgate("lint", "--policy", tmp_path / "dump.yaml", *flags, "-", stdin=json.dumps(workers(7)))

    assert "/small" in lint("-n", namespace).stdout
    assert "policy tiered" in lint("--namespace-labels", f"tier={namespace}").stdout
    assert "policy tiered could not be applied" in lint().stdout

    cluster.api.delete(f"{own}/small").check()
    wait_for(lambda: cluster.create(workers(8), namespace, dry_run=True).ok, "the team's policy to be gone")
    assert "above the 8 of" in cluster.create(workers(9), namespace, dry_run=True).text


def test_a_broken_object_keeps_its_last_good_version_across_a_restart(cluster, namespace, start_in_cluster):
    first = start_in_cluster()
    own = f"{API}/namespaces/{namespace}/namespacepolicies"
    cluster.api.post(own, team_policy("small", limits={"replicas": 2})).check()
    assert ready(cluster, f"{own}/small")["reason"] == "InForce"
    # No webhook is registered, as when jobgate is down.
    cluster.api.patch(f"{own}/small", {"spec": {"limits": {"replicas": 9, "runTime": "soon"}}}).check()
    condition = ready(cluster, f"{own}/small")
    assert (condition["status"], condition["reason"]) == ("False", "Invalid")
    assert "its last good version is in force: spec.limits.runTime" in condition["message"]
    assert metric(first.http, "jobgate_policy_objects_not_ready") == 1
    first.stop()

    second = start_in_cluster()
    second.register(cluster, namespace)
    wait_for(lambda: "above the 2 of" in cluster.create(workers(3), namespace, dry_run=True).text, "the refusal")


def test_a_policy_past_its_namespaces_count_comes_into_force_when_another_goes(cluster, namespace, start_in_cluster):
    own = f"{API}/namespaces/{namespace}/namespacepolicies"
    for number in range(17):
        cluster.api.post(own, team_policy(f"p{number:02}", limits={"replicas": 17 - number})).check()
    start_in_cluster().register(cluster, namespace)
    assert ready(cluster, f"{own}/p16")["reason"] == "TooManyPolicies"
    assert cluster.create(workers(2), namespace, dry_run=True).status == 201
    cluster.api.delete(f"{own}/p00").check()
    wait_for(lambda: ready(cluster, f"{own}/p16")["reason"] == "InForce", "the last policy to be read")
    assert f"policy {namespace}/p16" in cluster.create(workers(2), namespace, dry_run=True).text


def test_no_job_is_admitted_until_the_objects_are_read(cluster, start_gate, tmp_path):
    unreachable = yaml.safe_load(cluster.kubeconfig().read_text())
    silent = start_gate()
    # This server is not one that the cluster's CA vouches for, so no call gets an answer.
    unreachable["clusters"][0]["cluster"]["server"] = silent.url
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(unreachable))
    gate = start_gate("--kubeconfig", tmp_path / "kubeconfig")
    for response in (gate.mutate(workers(1)), gate.validate(workers(1))):
        assert (response["allowed"], response["status"]["code"]) == (False, 503)
        assert "try again" in response["status"]["message"]
    freed = workers(1)
    stored = workers(1) | {"metadata": freed["metadata"] | {"finalizers": ["example.com/keep"]}}
    assert gate.validate(freed, stored)["allowed"]


def test_without_the_right_to_read_objects_only_files_hold(cluster, start_in_cluster):
    cluster.api.post(f"{API}/policies", policy_of(limits={"replicas": 1})).check()
    gate = start_in_cluster("bob", policy=policy_of(limits={"replicas": 2}))
    wait_for(lambda: gate.validate(workers(2))["allowed"], "the files alone to be in force")
    assert not gate.validate(workers(3))["allowed"]
    assert "only the policy's files hold" in gate.log()
    assert 'jobgate_policy_objects_unavailable{kind="Policy"} 1' in gate.http.get("/metrics").text


def test_the_crds_take_every_example_whole(cluster, namespace):
    install_policy_crds(cluster)
    for path in [*(EXAMPLES / "policies").glob("*/*.yaml"), ROOT / "bench" / "policy-cel.yaml"]:
        for policy in yaml.safe_load_all(path.read_text()):
            if policy["kind"] not in ("Policy", "NamespacePolicy"):
                continue
            policy = json.loads(json.dumps(policy, default=str)) | {"metadata": {"name": "example"}}
            collection = "policies" if policy["kind"] == "Policy" else f"namespaces/{namespace}/namespacepolicies"
            assert cluster.api.post(f"{API}/{collection}?dryRun=All", policy).check()["spec"] == policy["spec"]


def test_audit_compares_two_policies_and_blames_no_earlier_default(cluster, namespace, start_gate, jobgate, tmp_path):
    old = policy_of(defaults={"activeDeadlineSeconds": 86400}, limits={"replicas": 2})
    gate = start_gate(policy=old)
    gate.register(cluster, namespace)
    plain, own = valid_job("jaxjob", "plain"), valid_job("jaxjob", "own-deadline")
    for job in (plain, own):
        job["spec"]["jaxReplicaSpecs"]["Worker"]["replicas"] = 2
    own["spec"]["runPolicy"] = {"activeDeadlineSeconds": 86400}
    for job in (plain, own):
        cluster.create(job, namespace).check()
    by_group = {"name": "r", "expression": "'staff' in request.userInfo.groups", "message": "m", "fix": "f"}
    new = policy_of(defaults={"activeDeadlineSeconds": 3600}, limits={"runTime": "12h"}, custom=[by_group])
    (tmp_path / "new.json").write_text(json.dumps(new))
    stored = cluster.api.get(kind_of(plain).path(namespace)).text

    def audit(*flags):
        return jobgate("audit", "-", *flags, stdin=stored)

    changed = json.loads(audit("--policy", tmp_path / "new.json", "--compare", gate.policy_file, "-o", "json").stdout)
    assert [(r["name"], r["previousVerdict"], r["verdict"]) for r in changed["results"]] == [
        ("own-deadline", "allow", "deny")
    ]
    back = audit("--policy", gate.policy_file, "--compare", tmp_path / "new.json")
    assert "own-deadline (Pending) would be let in (was: deny)" in back.stdout
    assert (back.returncode, "plain" in back.stdout) == (0, False)


@pytest.mark.parametrize("name", ["jaxjob", "trainjob", "rayjob", "cronjob", "volcano-job", "leaderworkerset"])
def test_audit_believes_a_record_of_defaults_only_if_it_leaves_the_pods_alone(name, jobgate, tmp_path):
    def policy_file(**spec):
        (tmp_path / "policy.json").write_text(json.dumps(policy_of(**spec)))
        return tmp_path / "policy.json"

    def rules(job, **spec):
        stored = "\n---\n".join(json.dumps(each) for each in (runtime, job))
        report = json.loads(jobgate("audit", "-", "--policy", policy_file(**spec), "-o", "json", stdin=stored).stdout)
        return {f["rule"] for result in report["results"] if result["kind"] == job["kind"] for f in result["findings"]}

    runtime = example("valid/clustertrainingruntime")
    defaults = {"env": {"A": "b"}, "sharedMemory": True, "imagePullSecrets": ["s"], "labels": {"site": "west"}}
    paths = (EXAMPLES / "valid" / f"{each}.yaml" for each in ("clustertrainingruntime", name))
    job = list(yaml.safe_load_all(jobgate("default", "--policy", policy_file(defaults=defaults), *paths).stdout))[-1]
    assert rules(job, requiredLabels=["site"]) == {"policy/label"}
    job["metadata"]["annotations"]["jobgate.dev/defaults"] = '{"v": 1, "added": {"spec": 1}}'
    assert rules(job, limits={"replicas": 0}) == {"policy/replicas"}


def test_the_example_policy_passes_its_tests_and_gives_each_namespace_its_queue(jobgate):
    tested = jobgate("policy", "test", GPU_CLUSTER, GPU_CLUSTER / "tests")
    assert tested.returncode == 0, tested.stdout + tested.stderr
    assert "warning" not in jobgate("policy", "check", GPU_CLUSTER).stdout
    for job in ("jaxjob", "jobset", "trainjob", "volcano-job"):
        flags = ("--policy", GPU_CLUSTER, "-n", "vision", "--namespace-labels", "tier=gold")
        assert jobgate("policy", "eval", "job.queue", f"examples/valid/{job}.yaml", *flags).stdout == '"vision"\n'


def test_eval_prints_a_value_for_each_target(jobgate):
    def evaluate(expression, *paths):
        done = jobgate("policy", "eval", expression, *paths, stdin=json.dumps(workers(3)))
        return done.returncode, done.stdout or done.stderr

    assert evaluate("job.pods * 2", "-") == (0, "6\n")
    assert evaluate("role.replicas < 3", "-") == (1, "role Worker: false\n")
    assert evaluate("object.absent", "-") == (1, 'error: object has no key "absent"\n')
    assert evaluate("quantity('1Gi').add(quantity('512Mi'))") == (0, 'quantity("1536Mi")\n')
    code, said = evaluate("job.pod", "-")
    assert (code, 'line 1, column 5: job has no field "pod"; did you mean "pods"?' in said) == (2, True)
    assert evaluate("job.pods")[0] == 2
