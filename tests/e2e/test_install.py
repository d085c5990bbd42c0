"""The shipped manifests on a real API server, and jobgate with only its ServiceAccount's rights."""

import base64
import json
import socket
import ssl
import threading
import time

import pytest
import yaml

from rig import kinds
from rig.balancer import Balancer
from rig.certs import make_certificates
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.installation import (
    ACCOUNT,
    DEPLOYMENT,
    LEASE,
    MUTATOR,
    NAMESPACE,
    SECRET,
    SERVICE_NAME,
    VALIDATOR,
    Installation,
    write_overlay,
)
from rig.load import Load
from rig.manifests import example
from rig.metrics import metric
from rig.paths import ROOT
from rig.rest import JSON_PATCH
from rig.reviews import admission_review
from rig.wait import wait_for

GOOD = "valid/pytorchjob"
BAD = "invalid/pytorchjob-three-faults"


@pytest.fixture(scope="module")
def own_cluster(cluster):
    """These tests fail closed for the whole cluster and stop its API server, so they do not use the shared one."""
    with ControlPlane() as control_plane:
        install_crds(control_plane)
        applied = control_plane.kubectl("apply", "-k", ROOT / "manifests")
        assert applied.stderr == "", "Pod Security or kubectl has something to say about the manifests"
        yield control_plane


@pytest.fixture
def site(own_cluster, binary):
    with Balancer() as balancer:
        installation = Installation(own_cluster, balancer)
        for path in (VALIDATOR, MUTATOR, SECRET, LEASE, DEPLOYMENT):
            own_cluster.api.delete(path)
        installation.apply()
        yield installation
        for replica in installation.replicas:
            print(replica.process.log()[-3000:])
        installation.kill_replicas()


def try_create(site, name, namespace="default"):
    return site.cluster.create(example(name), namespace, dry_run=True)


def has_defaults(reply):
    """The mutator fails open, so only its work shows that it was reached."""
    return reply.ok and "restartPolicy" in reply.json["spec"]["pytorchReplicaSpecs"]["Worker"]


def wait_until_enforced(site):
    def enforced():
        return has_defaults(try_create(site, GOOD)) and "denied the request" in try_create(site, BAD).text

    wait_for(enforced, "the API server to call jobgate")


def served_certificate(port, ca_bundle):
    """From a new connection, checked as the API server checks it."""
    tls = ssl.create_default_context(cadata=ca_bundle)
    with (
        socket.create_connection(("127.0.0.1", port)) as raw,
        tls.wrap_socket(raw, server_hostname=SERVICE_NAME) as peer,
    ):
        return ssl.DER_cert_to_PEM_cert(peer.getpeercert(binary_form=True))


def test_no_request_fails_across_renewal_rotation_reload_and_restart(site):
    flags = ("--cert-lifetime=14s", "--ca-lifetime=28s", "--shutdown-delay=10m")
    first_replicas = site.start(2, *flags)
    wait_until_enforced(site)
    first = site.secret()
    failed_open = metric(site.cluster.api, "apiserver_admission_webhook_fail_open_count")

    job, certificates = example(GOOD), set()

    def create():
        reply = site.cluster.create(job, dry_run=True)
        assert has_defaults(reply), reply.text

    def connect():
        """Pooled requests would make no new TLS connection."""
        for bundle in site.ca_bundles():
            certificates.add(served_certificate(site.balancer.port, bundle))
        time.sleep(0.05)

    with Load(create, create, create, connect) as load:
        site.set_policy({"limits": {"replicas": 100}})
        for replica in first_replicas:
            wait_for(lambda r=replica: metric(r.http, "jobgate_policy_reloads_total", result="loaded"), "a reload")

        wait_for(lambda: len(certificates) > 1, "a renewed certificate to be served")
        assert site.secret()["ca.key"] == first["ca.key"]

        wait_for(lambda: site.secret()["ca.key"] != first["ca.key"], "a new CA")
        assert first["ca.crt"] in site.secret()["ca.crt"]
        for replica in first_replicas:
            site.replace(replica, *flags)
        wait_for(lambda: not any(first["ca.crt"] in bundle for bundle in site.ca_bundles()), "the old CA to go")
        passed = load.passed[create]
        wait_for(lambda: load.passed[create] > passed + 30 or load.failures, "requests under the new CA alone")

    print(f"{load.passed[create]} creates, {len(certificates)} certificates")
    assert load.failures == []
    assert len(certificates) >= 3
    assert metric(site.cluster.api, "apiserver_admission_webhook_fail_open_count") == failed_open
    assert site.logged_errors() == []


def test_replicas_that_start_together_agree_on_one_certificate(site):
    replicas = site.start(3)
    secret = site.secret()
    wait_for(lambda: site.ca_bundles() == {secret["ca.crt"]}, "the caBundle")
    assert {served_certificate(replica.port, secret["ca.crt"]) for replica in replicas} == {secret["tls.crt"]}
    assert sum(replica.process.log().count("wrote the certificates") for replica in replicas) == 1
    assert site.logged_errors() == []


def test_a_conflict_over_a_secret_that_is_still_empty_is_no_error(site):
    """Each replica that finds no Secret applies an empty one, which can fail another's first write."""
    empty = site.cluster.api.post(SECRET.rpartition("/")[0], {"metadata": {"name": "jobgate-tls"}}).check()
    done = threading.Event()

    def touch():
        api, count = site.cluster.client("admin"), 0
        while count < 300 and not done.is_set() and not site.secret():
            count += 1
            api.patch(SECRET, {"metadata": {"labels": {"touched": str(count)}}}).check()

    writer = threading.Thread(target=touch)
    writer.start()
    try:
        site.start(3)
    finally:
        done.set()
        writer.join()
    assert site.cluster.api.get(SECRET).json["metadata"]["uid"] == empty["metadata"]["uid"]
    assert site.logged_errors() == []


def test_the_ca_bundle_survives_an_apply_and_returns_after_a_replace(site):
    site.start(1)
    wait_until_enforced(site)
    secret = site.secret()
    site.apply()
    assert site.ca_bundles() == {secret["ca.crt"]}

    validator = site.cluster.api.get(VALIDATOR).json
    del validator["webhooks"][0]["clientConfig"]["caBundle"]
    site.cluster.api.put(VALIDATOR, validator).check()
    wait_for(lambda: site.ca_bundles() == {secret["ca.crt"]}, "the caBundle to be filled again")
    assert site.secret() == secret


def test_deleting_the_secret_starts_an_orderly_rotation(site):
    (replica,) = site.start(1)
    before = site.secret()
    site.cluster.api.delete(SECRET).check()
    after = wait_for(site.secret, "a new Secret")
    assert after["ca.key"] != before["ca.key"]
    assert before["ca.crt"] in after["ca.crt"]
    assert served_certificate(replica.port, before["ca.crt"]) == before["tls.crt"]


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def test_a_supplied_secret_is_served_and_never_written(site, tmp_path):
    made = make_certificates(tmp_path, SERVICE_NAME)
    data = {"tls.crt": encoded(made.cert), "tls.key": encoded(made.key), "ca.crt": encoded(made.ca)}
    supplied = {"metadata": {"name": "jobgate-tls"}, "type": "kubernetes.io/tls", "data": data}
    stored = site.cluster.api.post(SECRET.rpartition("/")[0], supplied).check()
    (replica,) = site.start(1)
    wait_until_enforced(site)
    assert served_certificate(replica.port, made.ca.read_text()) == made.cert.read_text()
    assert site.cluster.api.get(SECRET).json == stored


def test_a_certificate_put_over_ours_is_kept_and_so_is_its_ca_bundle(site, tmp_path):
    (replica,) = site.start(1, "--cert-lifetime=10s")
    wait_for(lambda: site.ca_bundles() == {site.secret()["ca.crt"]}, "the caBundle")
    made = make_certificates(tmp_path, SERVICE_NAME)
    stored = site.cluster.api.patch(
        SECRET, {"data": {"tls.crt": encoded(made.cert), "tls.key": encoded(made.key)}}
    ).check()
    wait_for(
        lambda: ssl.get_server_certificate(("127.0.0.1", replica.port)) == made.cert.read_text(), "it to be served"
    )
    bundle = [{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": encoded(made.ca)}]
    validator = site.cluster.api.patch(VALIDATOR, bundle, JSON_PATCH).check()

    def looks():
        return metric(site.cluster.api, "apiserver_request_total", resource="secrets", verb="GET")

    before = looks()
    wait_for(lambda: looks() >= before + 3, "jobgate to look again")
    assert site.cluster.api.get(SECRET).json == stored
    assert site.cluster.api.get(VALIDATOR).json == validator


def test_the_account_can_mark_and_report_jobs_and_releases_the_lease(site):
    site.set_policy({"onInvalid": "MarkFailed"})
    (replica,) = site.start(1, "--stuck-after=1s", "--shutdown-delay=0s")
    wait_for(lambda: has_defaults(try_create(site, GOOD)) and try_create(site, BAD).ok, "jobgate to be called")
    namespace = site.cluster.create_namespace()
    marked = site.cluster.create(example(BAD), namespace).check()["metadata"]["name"]
    stuck = site.cluster.create(example("valid/jobset"), namespace).check()["metadata"]["name"]

    def conditions():
        return site.cluster.api.get(kinds.PYTORCHJOB.path(namespace, marked)).json.get("status", {}).get("conditions")

    def objects_with_events():
        events = site.cluster.api.get(f"/api/v1/namespaces/{namespace}/events").json["items"]
        return {event["involvedObject"]["name"] for event in events}

    assert wait_for(conditions, "the failed mark")[-1]["type"] == "Failed"
    wait_for(lambda: objects_with_events() >= {marked, stuck}, "an Event for each job")
    assert metric(replica.http, "jobgate_stuck_jobs", kind="JobSet") == 1
    assert metric(replica.http, "jobgate_cache_synced") == 1
    assert metric(replica.http, "jobgate_controller_errors_total") == 0
    assert metric(replica.http, "jobgate_certificate_errors_total") == 0

    assert site.cluster.api.get(LEASE).json["spec"]["holderIdentity"]
    assert replica.process.terminate() == 0
    assert not site.cluster.api.get(LEASE).json["spec"].get("holderIdentity")


def is_allowed(cluster, verb, resource, namespace="", name=""):
    plural, _, group = resource.partition(".")
    attributes = {"verb": verb, "group": group, "resource": plural, "namespace": namespace, "name": name}
    review = {"spec": {"user": ACCOUNT, "resourceAttributes": attributes}}
    return cluster.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review).check()["status"]["allowed"]


def test_the_account_has_no_other_rights(site):
    validators = "validatingwebhookconfigurations.admissionregistration.k8s.io"
    assert is_allowed(site.cluster, "get", "secrets", NAMESPACE, "jobgate-tls")
    for request in [
        ("get", "secrets", NAMESPACE, "another"),
        ("get", "secrets", "default", "jobgate-tls"),
        ("list", "secrets", NAMESPACE),
        ("create", "secrets", NAMESPACE),
        ("update", validators, "", "another"),
        ("create", validators),
        ("create", "pods", "default"),
        ("create", kinds.PYTORCHJOB.resource, "default"),
        ("delete", kinds.PYTORCHJOB.resource, "default"),
        ("patch", kinds.CLUSTER_RUNTIME.resource),
        ("patch", "customresourcedefinitions.apiextensions.k8s.io"),
        ("update", "leases.coordination.k8s.io", "kube-system", "jobgate"),
    ]:
        assert not is_allowed(site.cluster, *request), request


def test_while_jobgate_is_down_only_its_kinds_wait_and_one_command_frees_them(site):
    wait_for(lambda: "failed calling webhook" in try_create(site, GOOD).text, "the validator to fail closed")
    for namespace in (NAMESPACE, "kube-system"):
        assert try_create(site, GOOD, namespace).ok
    assert site.cluster.api.post("/api/v1/namespaces/default/configmaps?dryRun=All", {"metadata": {"name": "a"}}).ok

    way_out = "delete validatingwebhookconfiguration,mutatingwebhookconfiguration jobgate"
    assert f"kubectl {way_out}" in (ROOT / "docs" / "operations.md").read_text()
    site.cluster.kubectl(*way_out.split())
    wait_for(lambda: try_create(site, GOOD).ok, "jobs to pass")


def test_observing_refuses_nothing_patches_nothing_and_fails_open(site):
    site.apply("manifests/overlays/observe")
    assert not is_allowed(site.cluster, "patch", kinds.PYTORCHJOB.resource, "default")
    wait_for(lambda: try_create(site, BAD).ok, "the validator to fail open")

    (replica,) = site.start(1)

    def audited():
        assert try_create(site, BAD).ok
        return [json.loads(line) for line in replica.process.log().splitlines() if "audited a job" in line]

    assert len(wait_for(audited, "a line in the log")[0]["rules"]) == 3
    wait_for(lambda: audited() and metric(replica.http, "jobgate_requests_total", route="mutate"), "the mutator")
    assert try_create(site, GOOD).json["spec"] == example(GOOD)["spec"]

    site.apply()
    assert is_allowed(site.cluster, "patch", kinds.PYTORCHJOB.resource, "default")


def test_components_combine(own_cluster, tmp_path):
    components = [f"manifests/components/{path.name}" for path in sorted((ROOT / "manifests" / "components").iterdir())]
    overlay = write_overlay(tmp_path, "manifests/base", components=components)
    objects = list(yaml.safe_load_all(own_cluster.kubectl("kustomize", overlay).stdout))
    by_kind = {manifest["kind"]: manifest for manifest in objects}
    args = by_kind["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert [arg.partition("=")[0] for arg in args if arg.startswith("--tls")] == ["--tls-cert", "--tls-key"]
    assert {"Certificate", "ServiceMonitor", "PrometheusRule"} <= by_kind.keys()
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        assert by_kind[kind]["metadata"]["annotations"] == {
            "admissions.enforcer/disabled": "true",
            "cert-manager.io/inject-ca-from": f"{NAMESPACE}/jobgate",
        }
    bindings = [manifest for manifest in objects if manifest["kind"].endswith("RoleBinding")]
    emptied = {binding["metadata"]["name"] for binding in bindings if not binding["subjects"]}
    assert emptied == {"jobgate-certificates", "jobgate-job-writer"}

    built_in = [manifest for manifest in objects if manifest["apiVersion"].split("/")[0].endswith(("k8s.io", "apps"))]
    assert own_cluster.kubectl("apply", "--dry-run=server", "-f", "-", stdin=yaml.safe_dump_all(built_in)).stderr == ""


def test_a_replica_stays_ready_while_the_api_server_is_away(site):
    (replica,) = site.start(1)
    site.cluster.stop_api_server()
    try:
        wait_for(lambda: metric(replica.http, "jobgate_certificate_errors_total"), "jobgate to notice")
        assert replica.http.get("/readyz").ok
        assert not replica.http.post("/validate", admission_review(example(BAD))).json["response"]["allowed"]
    finally:
        site.cluster.start_api_server()
    wait_until_enforced(site)
