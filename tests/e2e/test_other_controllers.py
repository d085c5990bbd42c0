"""jobgate beside Kueue and the operators. The tests make the writes that those would, under their names."""

import base64
import json

import pytest
import yaml

from rig import kinds
from rig.controller import KUEUE_LABEL, path_of, policy_of, valid_job
from rig.wait import wait_for

KUEUE = "system:serviceaccount:kueue-system:kueue-controller-manager"
VALIDATORS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
MUTATORS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
MARK_UNLABELLED = policy_of(action="MarkFailed", requiredLabels=["cost"])
NO_SELECTOR = {
    "name": "no-selector",
    "target": "pod",
    "schema": {"properties": {"spec": {"not": {"required": ["nodeSelector"]}}}},
    "message": "Kueue places pods",
    "fix": "remove nodeSelector",
}


def aim(webhook, gate, namespace):
    bundle = base64.b64encode(gate.certificates.ca.read_bytes()).decode()
    webhook["clientConfig"] = {"url": gate.url + webhook["clientConfig"]["service"]["path"], "caBundle": bundle}
    webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}


@pytest.fixture
def register_shipped(cluster, namespace, jobgate):
    """Registers one configuration of `jobgate manifests webhooks` for the namespace."""
    paths = []

    def register(gate, collection, name, *flags):
        validators, mutators = yaml.safe_load_all(jobgate("manifests", "webhooks", *flags).stdout)
        webhooks = (validators if collection == VALIDATORS else mutators)["webhooks"]
        for webhook in webhooks:
            aim(webhook, gate, namespace)
            # A namespaceSelector lets cluster-wide kinds through, and those are other tests' too.
            for rule in webhook["rules"]:
                rule["scope"] = "Namespaced"
        cluster.api.post(collection, {"metadata": {"name": name}, "webhooks": webhooks}).check()
        paths.append(f"{collection}/{name}")

    yield register
    for path in paths:
        cluster.api.delete(path)


def controller_client(cluster, user, namespace):
    """Makes the account, and lets it do anything in `namespace`."""
    home, name = user.split(":")[2:]
    cluster.api.post("/api/v1/namespaces", {"metadata": {"name": home}})
    cluster.api.post(f"/api/v1/namespaces/{home}/serviceaccounts", {"metadata": {"name": name}})
    binding = {
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": user}],
    }
    cluster.api.post(f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", binding).check()
    client = cluster.client(user)
    wait_for(lambda: client.get(kinds.PYTORCHJOB.path(namespace)).ok, "the binding")
    return client


def worker_patch(suspend=False, **worker):
    return {"spec": {"runPolicy": {"suspend": suspend}, "pytorchReplicaSpecs": {"Worker": worker}}}


def placement(pool):
    return worker_patch(template={"spec": {"nodeSelector": {"pool": pool}}})


@pytest.mark.parametrize("kueue", [KUEUE, "system:serviceaccount:queues:manager"])
def test_kueue_starts_and_evicts_jobs_whether_jobgate_is_up_or_down(
    cluster, namespace, start_gate, register_shipped, kueue
):
    flags = () if kueue == KUEUE else ("--controller-user", f"kueue={kueue}")
    gate = start_gate(*flags, policy=policy_of(custom=[NO_SELECTOR], limits={"replicas": 9}))
    queued = valid_job("pytorchjob", "queued")
    queued["spec"]["runPolicy"] = {"suspend": True}
    path = path_of(cluster.create(queued, namespace).check())
    register_shipped(gate, VALIDATORS, namespace, *flags)
    alice, manager = cluster.client("alice"), controller_client(cluster, kueue, namespace)

    wait_for(lambda: "custom/no-selector" in alice.patch(path + "?dryRun=All", placement("a")).text, "the validator")
    manager.patch(path, placement("a")).check()
    assert "policy/replicas" in manager.patch(path, worker_patch(replicas=99)).text

    gate.stop()
    manager.patch(path, worker_patch(suspend=True, template={"spec": {"nodeSelector": None}})).check()
    manager.patch(path, placement("b")).check()
    for reply in (
        alice.patch(path, worker_patch(replicas=99)),
        alice.patch(path + "/scale", {"spec": {"replicas": 99}}),
        alice.patch(path, {"metadata": {"labels": {"team": None}}}),
        alice.patch(path, {"metadata": {"annotations": {"a": "b"}}}),
        manager.post(kinds.PYTORCHJOB.path(namespace), valid_job("pytorchjob", "new")),
    ):
        assert "failed calling webhook" in reply.text

    cluster.api.delete(path + "?propagationPolicy=Foreground").check()
    assert cluster.api.get(path).check()["metadata"]["finalizers"] == ["foregroundDeletion"]
    cluster.api.patch(path, {"metadata": {"finalizers": None}}).check()  # As the garbage collector does.
    assert cluster.api.get(path).status == 404


def test_an_unknown_controller_is_named(jobgate):
    result = jobgate("manifests", "--controller-user", "kueu=someone")
    assert (result.returncode, 'did you mean "kueue"?' in result.stderr) == (2, True)


def test_a_job_that_a_later_mutator_mends_is_not_called_failed(cluster, namespace, start_gate, register_shipped):
    marker = start_gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, policy=MARK_UNLABELLED)
    marker.register(cluster, namespace)
    job = valid_job("pytorchjob", "mended")
    job["metadata"]["labels"][KUEUE_LABEL] = "gpus"
    unmended = cluster.create(job, namespace, dry_run=True)
    assert sum("stored as failed" in warning for warning in unmended.warnings) == 1

    register_shipped(start_gate(policy=policy_of(defaults={"labels": {"cost": "ml"}})), MUTATORS, f"zz-{namespace}")

    def mended():
        reply = cluster.create(job, namespace, dry_run=True)
        return "cost" in reply.check()["metadata"]["labels"] and reply

    reply = wait_for(mended, "the later mutator")
    assert reply.json["metadata"]["labels"][KUEUE_LABEL] == "gpus"
    assert "jobgate.dev/failed" not in reply.json["metadata"]["annotations"]
    assert "stored as failed" not in " ".join(reply.warnings)


def test_default_pull_secrets_join_the_service_accounts(cluster, namespace, start_gate):
    account = f"/api/v1/namespaces/{namespace}/serviceaccounts/default"
    cluster.api.patch(account, {"imagePullSecrets": [{"name": "team"}]}).check()
    policy = policy_of(defaults={"imagePullSecrets": ["platform"]})
    start_gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, policy=policy).register(
        cluster, namespace
    )

    def secrets():
        job = cluster.create(valid_job("pytorchjob", "private"), namespace, dry_run=True).check()
        return job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["imagePullSecrets"]

    wait_for(lambda: secrets() == [{"name": "team"}, {"name": "platform"}], "both secrets")


@pytest.mark.parametrize("flags", [(), ("--server-side",)])
def test_a_volcano_job_shrinks_and_grows_by_applying_its_file(cluster, namespace, gate, flags):
    job = valid_job("volcano-job", "elastic")
    job["spec"].pop("minAvailable", None)

    def minimums(workers):
        job["spec"]["tasks"][-1]["replicas"] = workers
        applied = cluster.kubectl("apply", *flags, "-n", namespace, "-f", "-", "-o", "json", stdin=job)
        spec = json.loads(applied.stdout)["spec"]
        return spec["tasks"][-1]["minAvailable"], spec["minAvailable"]

    assert [minimums(workers) for workers in (4, 0, 4)] == [(4, 5), (0, 1), (4, 5)]
