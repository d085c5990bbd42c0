"""onStuck stops a job only for what is proven and stands in what its author wrote. The tests play the kubelet."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from rig.controller import is_leader, our_events, path_of, policy_of, valid_job
from rig.nodes import create_node, gpu_node
from rig.pods import missing_secret, owned_by, report_pods, waiting
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
MUTATORS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
TEMPLATE = "/spec/template/spec"
HUB = [{"secretRef": {"name": "hub"}}]

pytestmark = pytest.mark.usefixtures("no_earlier_jobs")


@pytest.fixture
def patches(cluster, namespace):
    """A mutating webhook of the namespace. It applies to a Job or a Pod the patch that this holds for its name."""
    by_name = {"probe": [{"op": "add", "path": "/metadata/labels", "value": {"mutated": "yes"}}]}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(by_name.get(request["name"], [])).encode()).decode()
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": response}).encode())

        def log_message(self, *_):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.certificates.cert, cluster.certificates.key)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    bundle = base64.b64encode(cluster.certificates.ca.read_bytes()).decode()
    hook = {
        "name": "platform.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": bundle},
        "rules": [
            {"apiGroups": ["", "batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods", "jobs"]}
        ],
    }
    cluster.api.post(MUTATORS, {"metadata": {"name": namespace}, "webhooks": [hook]}).check()
    probe = valid_job("batch-job", "probe")
    wait_for(lambda: "mutated" in cluster.create(probe, namespace, dry_run=True).text, "the webhook")
    yield by_name
    cluster.api.delete(f"{MUTATORS}/{namespace}")
    # Each later test's leader would look at them all.
    cluster.api.delete(f"/apis/batch/v1/namespaces/{namespace}/jobs?propagationPolicy=Background")
    server.shutdown()
    server.server_close()


def start_job(cluster, namespace, name, status, pod_fields=None, **container):
    """A batch Job with one pod, since its managedFields depend on no CRD."""
    job = valid_job("batch-job", name)
    own = {"name": "pytorch", "image": "r.io/a:1", "resources": {"limits": {"nvidia.com/gpu": 1}}} | container
    job["spec"] = {"template": {"spec": {"restartPolicy": "OnFailure", "containers": [own], **(pod_fields or {})}}}
    job = cluster.create(job, namespace).check()
    cluster.api.patch(path_of(job) + "/status", {"status": {"startTime": "2026-01-01T00:00:00Z", "active": 1}}).check()
    pods = f"/api/v1/namespaces/{namespace}/pods"
    metadata = {"name": f"{name}-0", "ownerReferences": owned_by(job)}
    cluster.api.post(pods, {"metadata": metadata, "spec": job["spec"]["template"]["spec"]}).check()
    report_pods(cluster, [f"{pods}/{name}-0"], status)
    return job


def lead(cluster, start_gate, namespace, kubeconfig, fixed_nodes=False):
    stop = {"after": "1s", "action": "MarkFailed"}
    policy = policy_of(match={"namespaces": [namespace]}, onStuck=stop, cluster={"fixedNodes": fixed_nodes})
    gate = start_gate("--kubeconfig", kubeconfig, "--namespace", namespace, "--stuck-after=1s", policy=policy)
    wait_for(lambda: is_leader(gate), "a leader")
    return gate


def is_stopped(cluster, job):
    return bool(cluster.api.get(path_of(job)).json["status"].get("conditions"))


def wait_for_event(cluster, job, words):
    def is_told():
        return any(words in event["message"] for event in our_events(cluster, job))

    wait_for(is_told, f"{words} of {job['metadata']['name']}", timeout=60)


def outlast_a_later_stop(cluster, namespace):
    """A job that gets stuck now has a later time than any that has had its Event."""
    later = start_job(cluster, namespace, "later", waiting("InvalidImageName"))
    wait_for(lambda: is_stopped(cluster, later), "a later job to be stopped", timeout=60)


def add(path, value):
    return [{"op": "add", "path": path, "value": value}]


def test_what_a_webhook_added_or_an_outage_may_cause_stops_no_job(cluster, namespace, start_gate, patches):
    patches["added"] = add(f"{TEMPLATE}/containers/0/envFrom", HUB)
    patches["appended"] = add(f"{TEMPLATE}/containers/0/envFrom/-", HUB[0])
    patches["in-pod-0"] = add("/spec/containers/0/envFrom", HUB)
    patches["mirrored-0"] = add("/spec/containers/0/image", "mirror.example.com//a:1")
    patches["steered"] = add(f"{TEMPLATE}/nodeSelector", {"pool": "gone"})
    patches["enlarged-0"] = add("/spec/containers/0/resources/requests/cpu", "9999")
    patches["beside"] = add(f"{TEMPLATE}/containers/0/env/-", {"name": "HTTPS_PROXY", "value": "proxy"})
    cluster.api.post(f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "late"}}).check()
    late = [{"secretRef": {"name": "late"}}]
    token = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}]
    unscheduled = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    keyless = waiting("CreateContainerConfigError", f"couldn't find key token in Secret {namespace}/late")

    def job(name, status, pod_fields=None, **container):
        return start_job(cluster, namespace, name, status, pod_fields, **container)

    spared = [
        (job("added", missing_secret("hub")), "stuck/missing-secret"),
        (job("appended", missing_secret("hub"), envFrom=late), "stuck/missing-secret"),
        (job("in-pod", missing_secret("hub")), "stuck/missing-secret"),
        (job("mirrored", waiting("InvalidImageName")), "stuck/image"),
        (job("steered", unscheduled), "stuck/no-node-fits"),
        (job("enlarged", unscheduled), "stuck/no-node-fits"),
        (job("exists", missing_secret("late"), envFrom=late), "it exists by now"),
        (job("keyless", keyless, envFrom=late), "has no key"),
        (job("crashes", waiting("CrashLoopBackOff") | {"phase": "Running"}), "stuck/crash-loop"),
    ]
    own = [
        job("secret", missing_secret("hub"), envFrom=HUB),
        job("beside", missing_secret("hub"), env=token),
        job("selector", unscheduled, {"nodeSelector": {"pool": "gone"}}),
        job("large", unscheduled, resources={"limits": {"nvidia.com/gpu": 64}}),
    ]
    create_node(cluster, gpu_node(namespace, 8))
    try:
        lead(cluster, start_gate, namespace, cluster.kubeconfig(), fixed_nodes=True)
        for each in own:
            wait_for(lambda each=each: is_stopped(cluster, each), each["metadata"]["name"], timeout=60)
        for each, words in spared:
            wait_for_event(cluster, each, words)
        outlast_a_later_stop(cluster, namespace)
        assert [each["metadata"]["name"] for each, _ in spared if is_stopped(cluster, each)] == []
    finally:
        cluster.api.delete(f"/api/v1/nodes/{namespace}")


def test_a_missing_secret_stops_a_job_only_if_the_server_may_see_that(cluster, namespace, start_gate, jobgate):
    def grant(name, rules):
        subject = {"kind": "ServiceAccount", "namespace": namespace, "name": "default"}
        binding = {"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [subject]}
        cluster.api.post(f"{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": rules}).check()
        cluster.api.post(f"{RBAC}/clusterrolebindings", binding).check()

    shipped = yaml.safe_load_all(jobgate("manifests", "rbac").stdout)
    grant(namespace, [rule for each in shipped for rule in each.get("rules", [])])
    job = start_job(cluster, namespace, "secret", missing_secret("hub"), envFrom=HUB)
    gate = lead(cluster, start_gate, namespace, cluster.kubeconfig(f"system:serviceaccount:{namespace}:default"))
    wait_for_event(cluster, job, "stuck/missing-secret")
    outlast_a_later_stop(cluster, namespace)
    assert not is_stopped(cluster, job)
    assert "may not get the Secret" in gate.log()

    grant(f"{namespace}-names", [{"apiGroups": [""], "resources": ["secrets", "configmaps"], "verbs": ["get"]}])
    wait_for(lambda: is_stopped(cluster, job), "the job to be stopped", timeout=120)
