"""The cap on GPUs and the devices of a real API server, with the shipped webhooks and roles."""

import json

import pytest
import yaml

from rig.control_plane import ControlPlane
from rig.controller import path_of, policy_of
from rig.devices import (
    NVIDIA,
    claim,
    claim_template,
    device_class,
    gpus_of,
    nvidia_gpu,
    path_of_device_object,
    resource_slice,
)
from rig.metrics import metric
from rig.nodes import create_node, gpu_node
from rig.paths import ROOT
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
CAPPED = policy_of(limits={"gpus": 4})
TOO_MANY = "each Worker claims 8 devices of gpu.nvidia.com, and the most on one node is 4"


def pod_spec(name="gpus", shared=False):
    entry = {"name": "gpus", "resourceClaimName" if shared else "resourceClaimTemplateName": name}
    return {"containers": [{"name": "jax", "image": "registry.example.com/a:1"}], "resourceClaims": [entry]}


def job(replicas, name="gpus", shared=False):
    spec = {"jaxReplicaSpecs": {"Worker": {"replicas": replicas, "template": {"spec": pod_spec(name, shared)}}}}
    return {"apiVersion": "kubeflow.org/v1", "kind": "JAXJob", "metadata": {"name": f"uses-{name}"}, "spec": spec}


def post(cluster, namespace, manifest):
    return cluster.api.post(path_of_device_object(manifest, namespace), manifest)


def account_with_shipped_roles(cluster, namespace, without):
    """Returns a kubeconfig for the namespace's default account."""
    roles = yaml.safe_load_all((ROOT / "manifests/base/rbac.yaml").read_text())
    rules = [rule for role in roles if role["metadata"]["name"] not in without for rule in role.get("rules", [])]
    user = f"system:serviceaccount:{namespace}:default"
    cluster.api.post(f"{RBAC}/clusterroles", {"metadata": {"name": namespace}, "rules": rules}).check()
    binding = {"roleRef": {"kind": "ClusterRole", "name": namespace}, "subjects": [{"kind": "User", "name": user}]}
    cluster.api.post(f"{RBAC}/clusterrolebindings", {"metadata": {"name": namespace}, **binding}).check()
    wait_for(lambda: cluster.client(user).get("/api/v1/namespaces").ok, "the rights")
    return cluster.kubeconfig(user)


@pytest.fixture
def install(cluster, namespace, start_gate, ship):
    def start(policy, without=()):
        kubeconfig = account_with_shipped_roles(cluster, namespace, without)
        gate = start_gate("--kubeconfig", kubeconfig, "--namespace", namespace, policy=policy)
        wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "the cache")
        return ship(gate)

    return start


def test_the_cap_holds_in_whichever_order_a_job_and_its_claims_come(cluster, namespace, install):
    gate = install(CAPPED, without=["jobgate-cluster-checks"])

    post(cluster, namespace, claim_template("first", gpus_of(2))).check()
    assert "Worker 3 × 2 = 6 GPUs, above the 4" in cluster.create(job(3, "first"), namespace).text  # noqa: RUF001
    stored = cluster.create(job(2, "first"), namespace).check()
    cluster.api.delete(f"{path_of_device_object(claim_template('', {}), namespace)}/first").check()
    anew = post(cluster, namespace, claim_template("first", gpus_of(8)))
    assert anew.status == 422
    assert 'JAXJob "uses-first" names this template' in anew.json["message"]
    cluster.api.delete(path_of(stored)).check()
    post(cluster, namespace, claim_template("first", gpus_of(8))).check()

    for name, shared, make, most in (("later", False, claim_template, 2), ("shared", True, claim, 4)):
        admitted = cluster.create(job(2, name, shared), namespace)
        assert any("was not checked" in warning for warning in admitted.warnings), admitted.text
        assert "[policy/gpus]" in post(cluster, namespace, make(name, gpus_of(most + 1))).text
        post(cluster, namespace, make(name, gpus_of(most))).check()

    cluster.api.post(
        f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": "bare"}, "spec": pod_spec("late")}
    ).check()
    assert (
        'Pod "bare" names this template' in post(cluster, namespace, claim_template("late", gpus_of(5))).json["message"]
    )
    padding = {"driver": NVIDIA, "parameters": json.loads('{"a":' * 500 + "1" + "}" * 500)}
    padded = claim_template("late", gpus_of(5) | {"config": [{"opaque": padding}]})
    assert "[gate/too-large]" in post(cluster, namespace, padded).text
    gate.stop()
    post(cluster, namespace, claim_template("late", gpus_of(5))).check()


def test_claims_that_kubernetes_makes_are_not_sent(cluster, namespace, install):
    gate = install(CAPPED)
    post(cluster, namespace, claim_template("gpus", gpus_of(1))).check()
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.api.post(pods, {"metadata": {"name": "bare"}, "spec": pod_spec()}).check()
    controller = cluster.start_controller_manager(
        "resourceclaim-controller", flags=("--use-service-account-credentials",)
    )
    try:
        wait_for(lambda: cluster.api.get(f"{pods}/bare").check()["status"].get("resourceClaimStatuses"), "the claim")
    finally:
        controller.kill()
    assert metric(gate.http, "jobgate_requests_total", kind="ResourceClaimTemplate") == 1
    assert metric(gate.http, "jobgate_requests_total", kind="ResourceClaim") == 0


@pytest.fixture
def four_gpus(cluster):
    create_node(cluster, gpu_node("dra-0", 0))
    objects = [
        device_class(NVIDIA, f"device.driver == '{NVIDIA}'"),
        resource_slice("dra-0", [nvidia_gpu("0", i) for i in range(4)]),
    ]
    for manifest in objects:
        post(cluster, "", manifest).check()
    yield
    cluster.api.delete("/api/v1/nodes/dra-0")
    for manifest in objects:
        cluster.api.delete(f"{path_of_device_object(manifest)}/{manifest['metadata']['name']}")


@pytest.mark.usefixtures("four_gpus")
def test_the_server_lint_and_a_snapshot_see_the_same_devices(cluster, namespace, install, jobgate, tmp_path):
    secret = {"config": [{"opaque": {"driver": NVIDIA, "parameters": {"token": "hunter2"}}}]}
    post(cluster, namespace, claim_template("gpus", gpus_of(8) | secret)).check()
    install(policy_of(onUnrunnable="Warn"))
    assert any(TOO_MANY in warning for warning in cluster.create(job(2), namespace).warnings)

    access = ("--kubeconfig", cluster.kubeconfig(), "-n", namespace)
    snapshot = tmp_path / "snapshot.yaml"
    snapshot.write_text(jobgate("snapshot", *access).stdout)
    assert "hunter2" not in snapshot.read_text()
    for source in (("--cluster", *access), ("--snapshot", snapshot, "-n", namespace)):
        assert TOO_MANY in jobgate("lint", "-", *source, "-o", "json", stdin=json.dumps(job(2))).stdout
    for source in (access, (snapshot,)):
        (row,) = json.loads(jobgate("status", *source, "-o", "json").stdout)["jobs"]
        assert row["gpus"] == 16


def test_lint_counts_the_templates_among_its_files(jobgate, tmp_path):
    for name, content in (("job", job(3)), ("template", claim_template("gpus", gpus_of(2)))):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(content))
    (tmp_path / "policy.json").write_text(json.dumps(CAPPED))
    policy = ("--policy", tmp_path / "policy.json")
    together = jobgate("lint", tmp_path / "job.yaml", tmp_path / "template.yaml", *policy)
    assert (together.returncode, "= 6 GPUs" in together.stdout) == (1, True)
    alone = jobgate("lint", tmp_path / "job.yaml", *policy)
    assert (alone.returncode, "policy/uncounted-gpus" in alone.stdout) == (0, True)


@pytest.mark.usefixtures("cluster")
def test_a_cluster_that_serves_only_v1beta1(start_gate, jobgate):
    with ControlPlane("--runtime-config=resource.k8s.io/v1=false,resource.k8s.io/v1beta1=true") as old:
        template = claim_template("gpus", {"requests": [{"name": "gpus", "deviceClassName": NVIDIA, "count": 2}]})
        post(old, "default", template | {"apiVersion": "resource.k8s.io/v1beta1"}).check()
        gate = start_gate("--kubeconfig", old.kubeconfig(), "--namespace", "default", policy=CAPPED)
        assert "= 6 GPUs" in json.dumps(gate.validate(job(3)))
        wait_for(lambda: metric(gate.http, "jobgate_cached_objects", kind="ResourceClaimTemplate") == 1, "the watch")
        flags = ("--cluster", "--kubeconfig", old.kubeconfig(), "--policy", gate.policy_file)
        assert "= 6 GPUs" in jobgate("lint", "-", *flags, stdin=json.dumps(job(3))).stdout
        gate.stop()
