"""The rig itself: the other tests prove nothing if a webhook is silently not in force."""

import pytest

from rig import kinds
from rig.certs import make_certificates
from rig.control_plane import TRAINER_CONTROLLER
from rig.crds import install_crds
from rig.manifests import INVALID_EXAMPLES, VALID_EXAMPLES, example, load
from rig.process import free_port
from rig.webhooks import Webhooks


def test_webhooks_fail_closed_in_the_chosen_namespace_until_unregistered(cluster, namespace):
    job = example("valid/pytorchjob")
    webhooks = Webhooks(cluster, f"https://127.0.0.1:{free_port()}", cluster.certificates.ca)
    webhooks.register([namespace])
    try:
        assert "mutate.jobgate.dev" in cluster.create(job, namespace, dry_run=True).json["message"]
        assert cluster.create(job, "default", dry_run=True).ok
    finally:
        webhooks.unregister()
    assert cluster.create(job, namespace, dry_run=True).ok


@pytest.mark.parametrize("user", ["alice", "bob", TRAINER_CONTROLLER])
def test_named_users_may_manage_only_jobs(cluster, namespace, user):
    client = cluster.client(user)
    assert client.get(kinds.TRAINJOB.path(namespace)).ok
    assert client.get(f"/api/v1/namespaces/{namespace}/secrets").status == 403


def test_a_service_account_can_sign_in(cluster, namespace):
    user = f"system:serviceaccount:{namespace}:default"
    assert user in cluster.kubectl("auth", "whoami", user=user).stdout


def test_without_jobgate_the_cluster_accepts_every_example(cluster, namespace):
    manifests = sorted(map(load, VALID_EXAMPLES + INVALID_EXAMPLES), key=lambda manifest: manifest["apiVersion"])
    for manifest in manifests:
        kind = kinds.kind_of(manifest)
        install_crds(cluster, kind)
        cluster.api.post(kind.path(namespace) + "?dryRun=All&fieldValidation=Strict", manifest).check()


def test_renewing_a_certificate_keeps_the_ca(tmp_path):
    first = make_certificates(tmp_path, "jobgate.jobgate-system.svc", "127.0.0.1", "::1")
    ca, cert = first.ca.read_text(), first.cert.read_text()
    second = make_certificates(tmp_path)
    assert second.ca.read_text() == ca
    assert second.cert.read_text() != cert
    assert second.key.stat().st_mode & 0o077 == 0
