"""`audit` and `lint --cluster` give the cluster's verdict, from a snapshot too, or say that they could not."""

import copy
import json

import pytest
import yaml

from rig import kinds
from rig.controller import containers_of, path_of, policy_of, valid_job
from rig.crds import CRDS, install_policy_crds, stand_in_crd
from rig.manifests import example
from rig.paths import ROOT
from rig.pods import exited, make_pods, missing_secret, report_job, report_pods
from rig.wait import wait_for

API = "/apis/jobgate.dev/v1alpha1"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
RECORD = "jobgate.dev/defaults"
YEAR = 365 * 86400


def jax(name, replicas=2):
    job = valid_job("jaxjob", name)
    job["spec"]["jaxReplicaSpecs"]["Worker"]["replicas"] = replicas
    return job


def rules_in(result):
    """By the name of each job."""
    assert result.stdout, result.stderr
    return {each["name"]: {f["rule"] for f in each["findings"]} for each in json.loads(result.stdout)["results"]}


@pytest.fixture
def store_policy(cluster, namespace):
    install_policy_crds(cluster)

    def store(name, kind="Policy", **spec):
        if kind == "Policy":
            spec.setdefault("match", {})["namespaces"] = [namespace]
        policy = policy_of(**spec) | {"kind": kind, "metadata": {"name": name}}
        collection = "policies" if kind == "Policy" else f"namespaces/{namespace}/namespacepolicies"
        return cluster.api.post(f"{API}/{collection}", policy).check()

    yield store
    cluster.api.delete(f"{API}/policies")
    cluster.api.delete(f"{API}/namespaces/{namespace}/namespacepolicies")


@pytest.fixture
def policy_file(tmp_path):
    def write(name, **spec):
        path = tmp_path / f"policy-{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(policy_of(**spec) | {"metadata": {"name": name}}))
        return path

    return write


@pytest.fixture
def live(cluster, namespace, jobgate):
    def run(command, *args, user=None, job=None):
        kubeconfig = cluster.kubeconfig(user) if user else cluster.kubeconfig()
        args += ("-", "--cluster") if command == "lint" else ()
        args += () if "-n" in args or "-A" in args else ("-n", namespace)
        return jobgate(command, *args, "--kubeconfig", kubeconfig, stdin=json.dumps(job))

    return run


@pytest.fixture
def snapshot(live, tmp_path):
    def take(*args, user=None):
        taken = live("snapshot", "-o", "json", *args, user=user)
        assert taken.returncode == 0, taken.stderr
        path = tmp_path / "snapshot.json"
        path.write_text(taken.stdout)
        return path

    return take


def bind(cluster, namespace, name, rules, everywhere=False):
    """To the namespace's default account, whose name it returns."""
    kind, prefix = ("ClusterRole", f"{RBAC}/cluster") if everywhere else ("Role", f"{RBAC}/namespaces/{namespace}/")
    metadata = {"name": f"{namespace}-{name}"}
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
    cluster.api.post(f"{prefix}roles", {"metadata": metadata, "rules": rules}).check()
    binding = {"metadata": metadata, "roleRef": {"kind": kind, **metadata}, "subjects": subjects}
    cluster.api.post(f"{prefix}rolebindings", binding).check()
    user = f"system:serviceaccount:{namespace}:default"
    asked = {"group": rules[0]["apiGroups"][0], "resource": rules[0]["resources"][0], "verb": "list"}
    review = {"spec": {"user": user, "resourceAttributes": {"namespace": namespace, **asked}}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.api.post(path, review).check()["status"]["allowed"], "the rights")
    return user


def may_list(*listed):
    return [{"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["list"]} for kind in listed]


def shipped_rules(name):
    roles = yaml.safe_load_all((ROOT / "manifests/base/rbac.yaml").read_text())
    return next(role["rules"] for role in roles if role["metadata"]["name"] == name)


def test_the_clusters_policies_count_live_and_from_a_snapshot(
    cluster, namespace, store_policy, live, snapshot, jobgate
):
    job = jax("large", 9)
    cluster.create(job, namespace).check()
    store_policy("cap", limits={"replicas": 4}, match={"kinds": ["JAXJob", "DeclaredInTheServersFiles"]})
    store_policy("team", "NamespacePolicy", requiredLabels=["site"], defaults={"env": {"TOKEN": "hunter2"}})
    path = snapshot()
    assert "hunter2" not in path.read_text()
    for result in (
        live("audit", "-o", "json"),
        live("lint", "-o", "json", job=job),
        jobgate("audit", path, "-o", "json"),
        jobgate("lint", "-", "-n", namespace, "--snapshot", path, "-o", "json", stdin=json.dumps(job)),
    ):
        assert result.returncode == 1
        assert {rule for rule in rules_in(result)["large"] if rule.startswith("policy/")} == {
            "policy/replicas",
            "policy/label",
        }
    assert "withholds values of env" in json.loads(result.stdout)["results"][0]["unchecked"]


def test_a_given_policy_joins_the_clusters_and_replaces_its_namesake(
    cluster, namespace, store_policy, live, policy_file
):
    cluster.create(jax("nine", 9), namespace).check()
    store_policy("cap", limits={"replicas": 4})
    old, raised = policy_file("cap", limits={"replicas": 4}), policy_file("cap", limits={"replicas": 16})
    other = policy_file("other", limits={"replicas": 16})
    for command in ("audit", "lint"):
        assert live(command, "--policy", other, job=jax("nine", 9)).returncode == 1
        tried = live(command, "--policy", raised, job=jax("nine", 9))
        assert (tried.returncode, "the given policy cap takes the place" in tried.stderr) == (0, True)
    for new in (raised, other):
        assert "nine (Pending) would be let in (was: deny)" in live("audit", "--policy", new, "--compare", old).stdout


def test_a_broken_policy_counts_as_it_does_for_the_webhook(cluster, namespace, store_policy, live):
    cluster.create(jax("nine", 9), namespace).check()
    store_policy("cap", limits={"runTime": "soon"})
    unread = live("audit")
    assert (unread.returncode, "the policy cap" in unread.stderr) == (0, True)
    assert live("audit", "--strict").returncode == 2
    ready = {"type": "Ready", "status": "False", "reason": "Invalid"}
    status = {"observedGeneration": 1, "conditions": [ready], "lastGoodSpec": '{"limits": {"replicas": 4}}'}
    cluster.api.patch(f"{API}/policies/cap/status", {"status": status}).check()
    assert live("audit", "--strict").returncode == 1


def test_the_clusters_crd_counts_unless_one_is_given(cluster, namespace, live, snapshot, jobgate, tmp_path):
    path = f"{CRDS}/{kinds.PADDLEJOB.resource}"
    original = cluster.api.get(path).check()
    versions = copy.deepcopy(original["spec"]["versions"])
    rule = {"rule": "!self.metadata.name.startsWith('tmp-')", "message": "no temporary jobs"}
    versions[0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = [rule]
    job = valid_job("paddlejob", "tmp-a")
    cluster.create(job, namespace).check()
    cluster.api.patch(path, {"spec": {"versions": versions}}).check()
    try:
        taken = snapshot("--no-jobs")
        for result in (
            live("lint", job=job),
            live("audit"),
            jobgate("lint", "-", "-n", namespace, "--snapshot", taken, stdin=json.dumps(job)),
        ):
            assert (result.returncode, "no temporary jobs" in result.stdout) == (1, True)
        (tmp_path / "crd.json").write_text(json.dumps(original))
        assert live("lint", "--crd", tmp_path / "crd.json", job=job).returncode == 0
    finally:
        cluster.api.patch(path, {"spec": {"versions": original["spec"]["versions"]}}).check()
    assert "--no-jobs" in jobgate("audit", taken).stderr


def test_a_crd_that_takes_more_does_not_hide_what_the_webhook_refuses(jobgate, tmp_path):
    crd = stand_in_crd(kinds.MPIJOB_V2)
    fields = {"mpiImplementation": {"type": "string"}, "newField": {"type": "string"}, "mpiReplicaSpecs": {}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"spec": {"properties": fields}}
    (tmp_path / "crd.json").write_text(json.dumps(crd))
    job = example("valid/mpijob-v2beta1")
    job["spec"] = {"mpiReplicaSpecs": job["spec"]["mpiReplicaSpecs"], "newField": "a", "mpiImplementation": "Newer"}
    result = jobgate("lint", "-", "--snapshot", tmp_path / "crd.json", "-o", "json", stdin=json.dumps(job))
    errors = [f for f in json.loads(result.stdout)["results"][0]["findings"] if f["severity"] == "error"]
    assert [(f["rule"], f["path"]) for f in errors] == [("schema/value", "spec.mpiImplementation")]


def test_a_crd_does_not_ask_for_what_the_operators_mutator_adds(live):
    job = example("valid/leaderworkerset")
    job["spec"]["networkConfig"] = {}
    assert live("lint", job=job).returncode == 0


def test_a_namespace_that_does_not_exist_exits_2(namespace, live, snapshot, jobgate):
    for command in (("audit",), ("status",), ("why", "asr"), ("lint",), ("snapshot",)):
        result = live(*command, "-n", "defualt", job=jax("a"))
        assert (result.returncode, 'the namespace "defualt" does not exist' in result.stderr) == (2, True), command
    job = jax("a")
    job["metadata"]["namespace"] = "later"
    assert live("lint", job=job).returncode == 2
    later = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "later"}}
    assert live("lint", job={"apiVersion": "v1", "kind": "List", "items": [later, job]}).returncode == 0

    path = snapshot()
    for command in (("audit",), ("status",), ("why", "asr", "--snapshot"), ("lint", "-", "--snapshot")):
        result = jobgate(*command, path, "-n", "defualt", stdin=json.dumps(jax("a")))
        assert (result.returncode, f"the snapshot is of {namespace}" in result.stderr) == (2, True), command


def test_what_may_not_be_read_is_never_a_pass(cluster, namespace, store_policy, live, snapshot, jobgate):
    user = f"system:serviceaccount:{namespace}:default"
    job = jax("a")
    next(containers_of(job["spec"]["jaxReplicaSpecs"]["Worker"]))["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    cluster.create(job, namespace).check()
    nothing = live("lint", user=user, job=job)
    assert (nothing.returncode, "you may read nothing" in nothing.stderr) == (2, True)
    assert live("snapshot", user=user).returncode == 2

    bind(cluster, namespace, "one-kind", may_list(kinds.JAXJOB))
    partial = live("audit", user=user)
    assert (partial.returncode, "1 allowed" in partial.stdout, "rayjobs" in partial.stderr) == (2, True, True)
    assert live("status", user=user).returncode == 0
    assert jobgate("audit", snapshot(user=user)).returncode == 2

    batch = {"apiGroups": ["batch"], "resources": ["jobs", "cronjobs"], "verbs": ["list"]}
    quotas = {"apiGroups": [""], "resources": ["resourcequotas"], "verbs": ["list"]}
    bind(cluster, namespace, "all-kinds", [batch, quotas, *may_list(*kinds.ALL_KINDS)])
    for command in ("audit", "lint"):
        lax = live(command, user=user, job=job)
        assert lax.returncode == 0, lax.stderr
        assert all(name in lax.stderr for name in (" policies.jobgate.dev", "customresourcedefinitions"))
        assert live(command, "--strict", user=user, job=job).returncode == 2
    from_snapshot = ("lint", "-", "-n", namespace, "--strict", "--snapshot")
    assert jobgate(*from_snapshot, snapshot(user=user), stdin=json.dumps(job)).returncode == 2

    bind(cluster, namespace, "viewer", shipped_rules("jobgate-namespace-policy-viewer"))
    bind(cluster, namespace, "reader", shipped_rules("jobgate-policy-reader"), everywhere=True)
    for command in ("audit", "lint"):
        whole = live(command, "--strict", user=user, job=job)
        assert whole.returncode == 0, whole.stdout + whole.stderr


def test_no_right_is_needed_for_a_kind_that_the_cluster_does_not_serve(cluster, namespace, live, tmp_path):
    spec = {"group": "example.com", "versions": ["v1"], "kind": "Absent", "resource": "absents"}
    declared = policy_of(**spec, roles=[{"name": "main", "template": "spec.template"}]) | {"kind": "JobKind"}
    (tmp_path / "kind.json").write_text(json.dumps(declared))
    batch = {"apiGroups": ["batch"], "resources": ["jobs", "cronjobs"], "verbs": ["list"]}
    user = bind(cluster, namespace, "all-kinds", [batch, *may_list(*kinds.ALL_KINDS)])
    result = live("audit", "--policy", tmp_path / "kind.json", user=user)
    assert (result.returncode, "absents" in result.stderr) == (0, False), result.stderr


def test_no_record_of_defaults_hides_a_stored_value(cluster, namespace, start_gate, live, policy_file, store_policy):
    gate = start_gate(policy=policy_of(defaults={"activeDeadlineSeconds": 3600}))
    gate.register(cluster, namespace)
    cluster.create(jax("plain"), namespace).check()
    raised = cluster.create(jax("raised"), namespace).check()
    cluster.api.patch(path_of(raised), {"spec": {"runPolicy": {"activeDeadlineSeconds": YEAR}}}).check()
    forged = jax("forged")
    forged["spec"]["runPolicy"] = {"activeDeadlineSeconds": YEAR}
    forged["metadata"]["annotations"] = {RECORD: '{"v": 1, "added": {"spec": {"runPolicy": 1}}}'}
    cluster.create(forged, namespace).check()
    store_policy("alibi", "NamespacePolicy", defaults={"activeDeadlineSeconds": YEAR})

    new = policy_file("new", defaults={"activeDeadlineSeconds": 3600}, limits={"runTime": "24h"})
    too_long = {"raised": {"policy/run-time"}, "forged": {"policy/run-time"}}
    assert rules_in(live("audit", "--policy", new, "-o", "json")) == {"plain": set(), **too_long}
    assert rules_in(live("audit", "--policy", new, "--compare", gate.policy_file, "-o", "json")) == too_long


def test_an_owner_reference_hides_no_job(jobgate, policy_file):
    runtime, owner, child = (
        example("valid/clustertrainingruntime"),
        valid_job("trainjob", "a"),
        valid_job("jobset", "a"),
    )
    owner["metadata"]["uid"] = "1"
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": "a", "uid": "1", "controller": True}
    child["metadata"]["ownerReferences"] = [reference]
    cap = policy_file("cap", limits={"replicas": 50})

    def audited():
        result = jobgate("audit", "-", "--policy", cap, "-o", "json", stdin=yaml.safe_dump_all([runtime, owner, child]))
        return {each["kind"]: each["verdict"] for each in json.loads(result.stdout)["results"]}

    assert "JobSet" not in audited()
    child["spec"]["replicatedJobs"][0]["replicas"] = 99
    assert audited()["JobSet"] == "deny"


def test_why_says_the_same_from_a_snapshot_and_no_secret_leaves(
    cluster, namespace, live, snapshot, jobgate, policy_file
):
    failure = exited(1, "Error", "2026-06-01T11:30:00Z")
    failure["containerStatuses"][0]["state"]["terminated"]["message"] = "planted"
    for name, status, condition in (("stuck", missing_secret("hub"), "Created"), ("failed", failure, "Failed")):
        job = valid_job("pytorchjob", name)
        job["metadata"]["annotations"] = {"note": "planted"}
        for container in containers_of(job["spec"]["pytorchReplicaSpecs"]["Worker"]):
            container |= {"args": ["planted"], "env": [{"name": "A", "value": "planted"}]}
            container["envFrom"] = [{"secretRef": {"name": "hub"}}]
        job = cluster.create(job, namespace).check()
        report_pods(cluster, make_pods(cluster, job), status)
        report_job(cluster, job, condition)
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "planted:1"}]}
    backup = {"metadata": {"name": "planted"}, "spec": {"template": {"spec": pod}}}
    cluster.api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs", backup).check()

    path = snapshot()
    assert "planted" not in path.read_text()
    for name in ("failed", "stuck"):
        asked = live("why", name, "-o", "json", "--no-logs")
        taken = jobgate("why", name, "-o", "json", "--snapshot", path)
        ours, theirs = json.loads(taken.stdout), json.loads(asked.stdout.replace("planted", "$(withheld)"))
        # Each gives its own reason for having read no log.
        assert len(ours.pop("logsLeftOut", [])) == len(theirs.pop("logsLeftOut", []))
        # The cluster shows that a Secret is missing. A snapshot has only the kubelet's word for it.
        bases = tuple(answer["causes"][0].pop("evidence") for answer in (theirs, ours))
        assert bases == ("objects", "message" if name == "stuck" else "objects")
        assert (taken.returncode, ours) == (1, theirs)
    assert "were not checked; nor were the rules launch/" in taken.stderr
    assert "was not checked" in jobgate("status", path).stderr
    assert jobgate("audit", path).returncode == 0
    assert jobgate("audit", path, "--strict").returncode == 2
    assert jobgate("audit", path, "--policy", policy_file("all", match={"kinds": ["Job.batch"]})).returncode == 2


def test_a_snapshot_of_the_last_release_still_opens(jobgate):
    path = ROOT / "tests/e2e/snapshot-0.1.0.yaml"
    why = jobgate("why", "asr", "--snapshot", path)
    assert (why.returncode, 'the Secret "hub" does not exist' in why.stdout) == (1, True)
    assert jobgate("audit", path).stdout.endswith("1 allowed.\n")
    lint = ("lint", "-", "-n", "speech", "--snapshot", path, "--strict")
    assert "cluster/quota" in jobgate(*lint, stdin=json.dumps(jax("a", 9))).stdout
    passed = jobgate(*lint, stdin=json.dumps(example("valid/pytorchjob")))
    assert (passed.returncode, "policies.jobgate.dev" in passed.stderr) == (0, True)


def test_audit_of_nothing_exits_2(jobgate):
    assert jobgate("audit", "-", stdin="").returncode == 2


def test_audit_exits_2_for_a_policy_that_it_cannot_match(jobgate, policy_file):
    gold = policy_file("gold", match={"namespaceSelector": {"matchLabels": {"tier": "gold"}}}, limits={"replicas": 1})
    unknown = jobgate("audit", "-", "--policy", gold, stdin=json.dumps(jax("a")))
    assert (unknown.returncode, "policy gold could not be applied" in unknown.stderr) == (2, True)
    known = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": {"tier": "gold"}}}
    assert jobgate("audit", "-", "--policy", gold, stdin=yaml.safe_dump_all([known, jax("a")])).returncode == 1
