"""A job against its cluster: at admission, in `lint --cluster`, and from a snapshot."""

import json

import pytest
import yaml

from rig.controller import MARK, path_of, policy_of, stored_failure
from rig.metrics import metric
from rig.nodes import create_node, gpu_node, path_of_object
from rig.paths import ROOT
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
TOO_LARGE = "each Worker needs 16 GPUs, and the largest node that it may use has 8"
OVER_QUOTA = 'the job needs 12 GPUs at once (Worker 3 × 4), and the ResourceQuota "team" allows'  # noqa: RUF001


def job(replicas, gpus, name="train", **pod):
    container = {"name": "jax", "image": "registry.example.com/a:1", "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    worker = {"replicas": replicas, "template": {"spec": {"containers": [container], **pod}}}
    spec = {"jaxReplicaSpecs": {"Worker": worker}}
    return {"apiVersion": "kubeflow.org/v1", "kind": "JAXJob", "metadata": {"name": name}, "spec": spec}


def create(cluster, namespace, kind, name, **fields):
    manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}
    return cluster.api.post(path_of_object(manifest, namespace), manifest).check()


def limit_gpus(cluster, namespace, gpus):
    create(cluster, namespace, "ResourceQuota", "team", spec={"hard": {"requests.nvidia.com/gpu": gpus}})


@pytest.fixture
def nodes(cluster):
    names = [create_node(cluster, gpu_node(f"gpu-{i}", 8, {"gpu": "H100"}))["metadata"]["name"] for i in range(2)]
    yield
    for name in names:
        cluster.api.delete(f"/api/v1/nodes/{name}")


@pytest.fixture
def serve(cluster, namespace, start_gate):
    """Starts a gate with the rights of the shipped roles, less those that are named."""

    def start(policy, without=()):
        rules = [
            rule
            for role in yaml.safe_load_all((ROOT / "manifests/base/rbac.yaml").read_text())
            if role["kind"] == "ClusterRole" and role["metadata"]["name"] not in without
            for rule in role["rules"]
        ]
        assert not any("secrets" in rule.get("resources", []) for rule in rules)
        grant(cluster, namespace, rules, everywhere=True)
        leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]}
        kubeconfig = grant(cluster, namespace, [leases])
        gate = start_gate("--kubeconfig", kubeconfig, "--namespace", namespace, policy=policy)
        wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "the cache")
        gate.register(cluster, namespace)
        return gate

    return start


def grant(cluster, namespace, rules, everywhere=False):
    """To the namespace's default account, whose kubeconfig it returns."""
    kind, prefix = ("ClusterRole", f"{RBAC}/cluster") if everywhere else ("Role", f"{RBAC}/namespaces/{namespace}/")
    metadata = {"name": namespace}
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
    cluster.api.post(f"{prefix}roles", {"metadata": metadata, "rules": rules}).check()
    binding = {"metadata": metadata, "roleRef": {"kind": kind, **metadata}, "subjects": subjects}
    cluster.api.post(f"{prefix}rolebindings", binding).check()
    user = f"system:serviceaccount:{namespace}:default"
    asked = {"group": rules[0]["apiGroups"][0], "resource": rules[0]["resources"][0], "verb": rules[0]["verbs"][0]}
    review = {"spec": {"user": user, "resourceAttributes": {"namespace": namespace, **asked}}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.api.post(path, review).check()["status"]["allowed"], "the rights")
    return cluster.kubeconfig(user)


def findings(result):
    assert result.returncode in (0, 1), result.stderr
    found = (finding for each in json.loads(result.stdout)["results"] for finding in each["findings"])
    return {finding["rule"]: finding["message"] for finding in found if finding["rule"].startswith("cluster/")}


@pytest.fixture
def lint(jobgate, namespace):
    def run(*manifests, against):
        text = yaml.safe_dump_all(manifests)
        return jobgate("lint", "-", "-n", namespace, "-o", "json", *against, stdin=text)

    return run


def test_admission_only_warns_by_default_and_follows_the_cluster(cluster, namespace, nodes, serve):
    serve(None)
    reply = cluster.create(job(2, 16), namespace, dry_run=True)
    assert reply.status == 201
    assert any(TOO_LARGE in warning for warning in reply.warnings)

    def is_warned_of(manifest, text):
        return text in " ".join(cluster.create(manifest, namespace, dry_run=True).warnings)

    assert is_warned_of(job(1, 1, nodeSelector={"gpu": "h100"}), "no node has gpu=h100; there is H100")
    cluster.api.patch("/api/v1/nodes/gpu-0", {"metadata": {"labels": {"gpu": "h100"}}}).check()
    wait_for(lambda: not is_warned_of(job(1, 1, nodeSelector={"gpu": "h100"}), "cluster/"), "the new label")

    # Another namespace's account is neither found nor suggested.
    create(cluster, cluster.create_namespace(), "ServiceAccount", "trainer")
    limit_gpus(cluster, namespace, 8)
    wait_for(lambda: is_warned_of(job(3, 4), 'ResourceQuota "team"'), "the quota")
    assert is_warned_of(job(1, 1, serviceAccountName="trainer"), "cluster/service-account")
    assert not is_warned_of(job(1, 1, serviceAccountName="trainers"), "did you mean")


def test_deny_refuses_a_new_job_and_growth_but_no_other_update(cluster, namespace, nodes, serve):
    large = cluster.create(job(4, 4, "large"), namespace).check()
    limit_gpus(cluster, namespace, 8)
    serve(policy_of(onUnrunnable="Deny", cluster={"fixedNodes": True}))
    for manifest, message in ((job(2, 16), TOO_LARGE), (job(3, 4), OVER_QUOTA)):
        reply = cluster.create(manifest, namespace)
        assert reply.status == 422
        assert message in reply.json["message"]

    def resize(stored, replicas):
        return cluster.api.patch(path_of(stored), {"spec": {"jaxReplicaSpecs": {"Worker": {"replicas": replicas}}}})

    small = cluster.create(job(2, 4, "small"), namespace).check()
    assert OVER_QUOTA in resize(small, 3).json["message"]
    scaled = cluster.api.patch(path_of(small) + "/scale", {"spec": {"replicas": 3}})
    assert OVER_QUOTA in scaled.json["message"]
    assert resize(large, 3).ok
    assert cluster.api.patch(path_of(large), {"metadata": {"labels": {"team": "speech"}}}).ok


def test_mark_failed_stores_the_job_with_its_reason(cluster, namespace, serve):
    limit_gpus(cluster, namespace, 8)
    earlier = cluster.create(job(3, 4, "earlier"), namespace).check()
    serve(policy_of(onUnrunnable="MarkFailed"))
    stored = cluster.create(job(3, 4), namespace).check()
    assert MARK in stored["metadata"]["annotations"]
    assert OVER_QUOTA in wait_for(lambda: stored_failure(cluster, stored), "the job to fail")
    assert stored_failure(cluster, earlier) is None


def test_a_server_without_the_rights_says_so_once_and_judges_the_rest(cluster, namespace, nodes, serve):
    policy = policy_of(onUnrunnable="Deny", cluster={"fixedNodes": True}, limits={"resources": {"nvidia.com/gpu": 40}})
    gate = serve(policy, without=["jobgate-cluster-checks"])
    reply = cluster.create(job(2, 16, serviceAccountName="trainer"), namespace, dry_run=True)
    assert reply.status == 201
    assert "cluster/" not in " ".join(reply.warnings)
    assert cluster.create(job(3, 16), namespace, dry_run=True).status == 422
    assert sum("left out" in line and '"nodes"' in line for line in gate.log().splitlines()) == 1
    assert metric(gate.http, "jobgate_cache_forbidden", kind="Node") == 1


def test_lint_reads_the_cluster_with_the_users_rights(cluster, namespace, nodes, lint):
    limit_gpus(cluster, namespace, 8)
    manifest = job(2, 16, volumes=[{"name": "token", "secret": {"secretName": "hub"}}])
    as_admin = ("--cluster", "--kubeconfig", cluster.kubeconfig())
    found = findings(lint(manifest, against=as_admin))
    assert set(found) == {"cluster/node", "cluster/quota", "cluster/secret"}
    assert found["cluster/node"] == TOO_LARGE

    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hub"}}
    spec = {"hard": {"requests.nvidia.com/gpu": 32}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": spec}
    assert set(findings(lint(manifest, secret, quota, against=as_admin))) == {"cluster/node"}

    kubeconfig = grant(cluster, namespace, [{"apiGroups": [""], "resources": ["resourcequotas"], "verbs": ["list"]}])
    result = lint(manifest, manifest | {"metadata": {"name": "b"}}, against=("--cluster", "--kubeconfig", kubeconfig))
    assert set(findings(result)) == {"cluster/quota"}
    [line] = [line for line in result.stderr.splitlines() if "you may not read them" in line]
    assert "nodes" in line
    assert "secrets" in line


def test_a_snapshot_gives_the_clusters_findings_and_holds_nothing_secret(
    cluster, namespace, nodes, jobgate, lint, tmp_path
):
    limit_gpus(cluster, namespace, 8)
    create(cluster, namespace, "Secret", "hub", stringData={"token": "hunter2"})
    running = job(1, 1)
    running["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "TOKEN", "value": "hunter2"}
    ]
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=running)
    other = cluster.create_namespace()

    taken = jobgate("snapshot", "-n", namespace, "--kubeconfig", cluster.kubeconfig())
    assert "TOKEN" in taken.stdout, taken.stderr
    for text in ("hunter2", "last-applied", "kind: Secret", other):
        assert text not in taken.stdout
    path = tmp_path / "cluster.yaml"
    path.write_text(taken.stdout)
    manifest = job(2, 16, serviceAccountName="trainer")
    live = findings(lint(manifest, against=("--cluster", "--kubeconfig", cluster.kubeconfig())))
    assert set(live) == {"cluster/node", "cluster/quota", "cluster/service-account"}
    assert findings(lint(manifest, against=("--snapshot", path))) == live

    # Cut short between two objects, it would say that the rest do not exist.
    path.write_text(taken.stdout[: taken.stdout.rindex("- apiVersion: v1\n")])
    assert lint(manifest, against=("--snapshot", path)).returncode == 2

    path.write_text(cluster.kubectl("get", "nodes,resourcequotas", "-n", namespace, "-o", "yaml").stdout)
    result = lint(manifest, against=("--snapshot", path))
    assert findings(result) == {rule: live[rule] for rule in ("cluster/node", "cluster/quota")}
    assert "serviceaccounts" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apiVersion: v1\nkind: List\nitems:\n\t- a\n", "cluster.yaml:4: "),
        ("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Node}\n", "cluster.yaml:4: items[0]: this Node"),
        ("apiVersion: v1\nkind: Node\nmetadata: {name: a}\nstatus: {capacity: {cpu: 8 cores}}", "cluster.yaml:4: "),
    ],
)
def test_a_broken_snapshot_is_an_error_with_its_line(jobgate, tmp_path, text, message):
    (tmp_path / "cluster.yaml").write_text(text)
    result = jobgate("lint", "-", "--snapshot", tmp_path / "cluster.yaml", stdin=json.dumps(job(1, 1)))
    assert result.returncode == 2
    assert message in result.stderr
