"""The Helm chart: that it says what the Kustomize manifests say, and its life on a real API server."""

import json
import random
import re
import subprocess

import pytest
import yaml

from rig import kinds
from rig.balancer import Balancer
from rig.control_plane import ControlPlane
from rig.crds import install_crds
from rig.installation import DEPLOYMENT, MUTATOR, POLICY, VALIDATOR, Installation, write_overlay
from rig.manifests import example
from rig.metrics import metric
from rig.paths import ROOT, control_plane_assets, tool
from rig.process import scratch_dir
from rig.release import make_release_files
from rig.wait import wait_for

CHART = ROOT / "charts" / "jobgate"
GOOD = "valid/pytorchjob"
BAD = "invalid/pytorchjob-three-faults"
HELMS_OWN = ("app.kubernetes.io/instance", "app.kubernetes.io/version", "app.kubernetes.io/managed-by", "helm.sh/")
ALL_MONITORING = {"monitoring": {"serviceMonitor": True, "alerts": True, "dashboard": True}}
IMAGE = {"image": {"repository": "jobgate"}}
CONFIGURATIONS = [("ValidatingWebhookConfiguration", "jobgate"), ("MutatingWebhookConfiguration", "jobgate")]
GPU_DEPLOYMENTS = yaml.safe_load((ROOT / "examples/policies/declared-kinds/deployment.yaml").read_text())["spec"]


def helm_template(values, release="jobgate", namespace="jobgate-system", chart=CHART):
    command = [tool("helm"), "template", release, chart, f"--namespace={namespace}", "--values=-"]
    return subprocess.run(command, input=json.dumps(IMAGE | values), capture_output=True, text=True)


def rendered(values, **options):
    result = helm_template(values, **options)
    assert result.returncode == 0, result.stderr
    return by_name(result.stdout)


def by_name(text):
    return {(found["kind"], found["metadata"]["name"]): found for found in yaml.safe_load_all(text) if found}


def kustomized(folder, components, **fields):
    if control_plane_assets() is None:
        pytest.skip("there is no kubectl")
    paths = [f"manifests/components/{name}" for name in components]
    overlay = write_overlay(folder, "manifests/base", components=paths, **fields)
    command = [control_plane_assets() / "kubectl", "kustomize", overlay]
    return by_name(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def meaning(value):
    """Without what only tells the two tools' objects apart, and with the files in a ConfigMap parsed."""
    if isinstance(value, list):
        return [meaning(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "ConfigMap":
        value = value | {"data": {name: list(yaml.safe_load_all(text)) for name, text in value["data"].items()}}
    kept = {key: meaning(item) for key, item in value.items() if not key.startswith(HELMS_OWN)}
    if "labels" in kept and "name" in kept:
        kept["labels"].pop("app.kubernetes.io/name", None)
    return {key: item for key, item in kept.items() if item or key not in ("labels", "annotations")}


@pytest.mark.parametrize(
    ("values", "components", "namespace"),
    [
        ({}, [], "jobgate-system"),
        (ALL_MONITORING, ["monitoring"], "elsewhere"),
        (
            {"mode": "observe", "certificates": {"issuer": "cert-manager"}, "volcanoScale": True, **ALL_MONITORING},
            ["observe", "cert-manager", "volcano-scale", "monitoring"],
            "elsewhere",
        ),
    ],
    ids=["defaults", "monitored", "every-component"],
)
def test_the_chart_and_kustomize_say_the_same(tmp_path, values, components, namespace):
    base = kustomized(tmp_path, components, namespace=namespace)
    assert namespace == "jobgate-system" or "jobgate-system" not in json.dumps(list(base.values()))
    del base["Namespace", namespace]
    # Kustomize cannot remove an object, so it empties a binding. Helm leaves out the binding and its role.
    for kind, name in [key for key, found in base.items() if found.get("subjects") == []]:
        del base[kind, name], base[kind.removesuffix("Binding"), name]
    chart = rendered(values, namespace=namespace)
    assert chart.keys() == base.keys()
    for key in base:
        assert meaning(chart[key]) == meaning(base[key]), key


def test_any_release_name_and_namespace_reach_every_reference():
    values = {"certificates": {"issuer": "cert-manager"}, "networkPolicy": {"enabled": True}, **ALL_MONITORING}
    objects = rendered(values, release="1.gate", namespace="123")
    assert "jobgate-system" not in json.dumps(list(objects.values()))
    for (kind, name), found in objects.items():
        assert kind == "CustomResourceDefinition" or name.startswith("jobgate-1-gate")
        assert found["metadata"].get("namespace", "123") == "123"
        if "roleRef" in found:
            assert (found["roleRef"]["kind"], found["roleRef"]["name"]) in objects
            assert found["subjects"] == [{"kind": "ServiceAccount", "name": "jobgate-1-gate", "namespace": "123"}]
    assert objects["Certificate", "jobgate-1-gate"]["spec"]["dnsNames"] == ["jobgate-1-gate.123.svc"]
    assert "configuration jobgate-1-gate" in json.dumps(objects["PrometheusRule", "jobgate-1-gate"])


def some_of(rng, items, at_least=0):
    return rng.sample(items, rng.randint(at_least, min(len(items), 3)))


def random_declaration(rng, index):
    roles = [
        {"template": "spec.template"},
        {"template": "spec.head.pod-template", "replicas": "spec.head.count"},
        {"each": "spec.replicaSpecs", "template": "template"},
        {"each": "spec.run.groups", "template": "pod.template_v2"},
    ]
    optional = {"select": rng.choice(["All", "Accelerators", "Accelerators"]), "scale": "spec.replicas"}
    return {
        # The last three have rules already, which a declared kind joins.
        "group": rng.choice(["example.com", "apps", "batch", "kubeflow.org", "ray.io"]),
        "versions": some_of(rng, ["v1", "v1alpha1", "v2"], at_least=1),
        "kind": f"Sweep{index}",
        "resource": f"sweep{index}s",
        "roles": some_of(rng, roles, at_least=1),
    } | {key: value for key, value in optional.items() if rng.random() < 0.7}


def random_values(rng, controllers):
    names = ["Job.batch", "CronJob", "CronJob.batch", "Job", "Job.batch.volcano.sh", "PyTorchJob", "RayCluster"]
    policies = [None, {}, {"match": {"namespaces": ["a"]}}, *({"match": {"kinds": [name]}} for name in names)]
    flags = []
    for controller in rng.choices(controllers, k=rng.randint(0, 4)):
        user = rng.choice(["system:serviceaccount:ml:operator", "oidc:a=b&<c>", 'say "$1" \\ é]'])
        forms = [
            [f"--controller-user={controller}={user}"],
            ["--controller-user", f"{controller}={user}"],
        ]
        flags += rng.choice(forms)
    return {
        "declaredKinds": {f"{rng.choice('abc')}{i}": random_declaration(rng, i) for i in range(rng.randint(0, 4))},
        "policies": {f"p{i}": policy for i, policy in enumerate(some_of(rng, policies))},
        "extraArgs": flags,
    }


def rights_of(role):
    return {
        (*rule["apiGroups"], name, verb)
        for rule in role["rules"]
        for name in rule["resources"]
        for verb in rule["verbs"]
    }


def test_for_any_values_the_webhooks_and_rights_are_those_of_jobgate_manifests(jobgate, tmp_path):
    controllers = [found["name"] for found in json.loads(jobgate("kinds", "-o", "json").stdout)["controllers"]]
    rng = random.Random(1)
    for _ in range(25):
        values = random_values(rng, controllers)
        chart = rendered(values | {"extraArgs": [*values["extraArgs"], "--log-level", "debug"]})
        (tmp_path / "policy.yaml").write_text(chart["ConfigMap", "jobgate-policy"]["data"]["policy.yaml"])
        printed = jobgate("manifests", f"--policy={tmp_path}/policy.yaml", *values["extraArgs"])
        assert printed.returncode == 0, printed.stderr
        for key, wanted in by_name(printed.stdout).items():
            if key in CONFIGURATIONS:
                assert meaning(chart[key]) == meaning(wanted), values
            elif "rules" in wanted:
                assert rights_of(chart[key]) == rights_of(wanted), values


def test_policies_that_the_chart_cannot_see_select_every_job_by_a_value():
    every_job = {"policies": {"all": {"match": {"kinds": ["Job.batch"]}}}}
    own_map = {"existingPolicyConfigMap": "mine"}

    def webhooks(values):
        objects = rendered(values)
        return [objects[key] for key in CONFIGURATIONS]

    wide, narrow = webhooks(every_job), webhooks({})
    assert wide != narrow
    assert webhooks(own_map | {"kinds": {"selectAll": ["Job.batch"]}}) == wide
    assert webhooks(own_map | every_job) == narrow


def test_observing_fails_open_and_spares_the_exempt_with_a_declared_kind_too():
    objects = rendered({"mode": "observe", "exemptNamespaces": ["a"], "declaredKinds": {"d": GPU_DEPLOYMENTS}})
    webhooks = [webhook for key in CONFIGURATIONS for webhook in objects[key]["webhooks"]]
    assert "scale.jobgate.dev" in [webhook["name"] for webhook in webhooks]
    for webhook in webhooks:
        assert webhook["failurePolicy"] == "Ignore"
        assert webhook["namespaceSelector"]["matchExpressions"][0]["values"] == ["jobgate-system", "a"]


@pytest.mark.parametrize(("value", "closed"), [("failurePolicy", "workloads"), ("scaleFailurePolicy", "scale")])
def test_a_value_closes_the_webhook_for_workloads_and_another_that_for_their_scale(value, closed):
    webhooks = rendered({"workloads": {value: "Fail"}})["ValidatingWebhookConfiguration", "jobgate"]["webhooks"]
    failing = {webhook["name"] for webhook in webhooks if webhook["failurePolicy"] == "Fail"}
    assert failing == {"validate.jobgate.dev", f"{closed}.jobgate.dev"}


def pod_of(values):
    return rendered(values)["Deployment", "jobgate"]["spec"]["template"]["spec"]


def test_the_pods_name_no_user_unless_one_is_given():
    restricted = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    pod = pod_of({})
    assert pod["securityContext"] == restricted
    assert not {"runAsUser", "runAsGroup"} & pod["containers"][0]["securityContext"].keys()
    changed = pod_of({"podSecurityContext": {"runAsUser": 1000660000, "seccompProfile": None}})
    assert changed["securityContext"] == {"runAsNonRoot": True, "runAsUser": 1000660000}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"admissions.enforcer/disabled": "true"}),
        ({"a": "b"}, {"admissions.enforcer/disabled": "true", "a": "b"}),
        ({"admissions.enforcer/disabled": None}, {}),
    ],
)
def test_the_webhooks_opt_out_of_the_enforcer_of_aks(given, expected):
    objects = rendered({"webhooks": {"annotations": given}})
    assert [objects[key]["metadata"]["annotations"] for key in CONFIGURATIONS] == [expected] * 2


def test_the_port_and_the_hosts_network_reach_all_that_depends_on_them():
    objects = rendered({"port": 9443, "hostNetwork": True, "networkPolicy": {"enabled": True}})
    assert "8443" not in json.dumps(list(objects.values()))
    deployment = objects["Deployment", "jobgate"]["spec"]
    pod = deployment["template"]["spec"]
    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert "--listen=:9443" in pod["containers"][0]["args"]
    assert pod["containers"][0]["ports"] == [{"name": "https", "containerPort": 9443}]
    assert objects["Service", "jobgate"]["spec"]["ports"][0]["targetPort"] == "https"
    # With as many nodes as replicas, a new pod finds the port taken on each until an old one goes.
    assert deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 1
    assert not {"hostNetwork", "dnsPolicy"} & pod_of({"port": 10250}).keys()


def resources_in(rules):
    return {f"{name.partition('/')[0]}.{rule['apiGroups'][0]}" for rule in rules for name in rule["resources"]}


def test_kinds_and_cluster_checks_can_be_left_out():
    wanted = {"pytorchjobs.kubeflow.org", "jobs.batch.volcano.sh"}
    chosen = {"include": [*wanted, "tfjobs.kubeflow.org"], "exclude": ["tfjobs.kubeflow.org"]}
    objects = rendered({"kinds": chosen, "clusterChecks": False})
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        webhooks = objects[kind, "jobgate"]["webhooks"]
        assert all(webhook["rules"] for webhook in webhooks)
        sent = resources_in(rule for webhook in webhooks for rule in webhook["rules"])
        # A cap on GPUs needs to see claims, whichever kinds of job name them.
        assert {name for name in sent if not name.endswith((".jobgate.dev", ".resource.k8s.io"))} == wanted
    assert wanted <= resources_in(objects["ClusterRole", "jobgate-job-writer"]["rules"])
    assert "tfjobs.kubeflow.org" not in resources_in(objects["ClusterRole", "jobgate-job-writer"]["rules"])
    assert not any(name == "jobgate-cluster-checks" for _, name in objects)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mode": "audit"}, "observe"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"kinds": {"exclude": ["PyTorchJob"]}}, "pytorchjobs.kubeflow.org"),
        ({"declaredKinds": {"a": {"group": "example.com"}}}, "versions"),
        ({"declaredKinds": {"a": GPU_DEPLOYMENTS | {"select": "accelerators"}}}, "Accelerators"),
        ({"image": {}}, "set image.repository"),
        ({"port": 443}, "port"),
        ({"hostNetwork": True, "port": 10250}, "the kubelet's"),
        ({"extraArgs": ["--controller-user=keue=me"]}, "kueue"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_named(values, message):
    result = helm_template(values)
    assert result.returncode != 0
    assert message in result.stderr


def test_the_packed_chart_has_the_binarys_version_and_the_releases_image(jobgate, tmp_path):
    version = jobgate("--version").stdout.split()[1]
    described = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert described["version"] == described["appVersion"] == version
    (packed,) = make_release_files(tmp_path, "chart", IMAGE="example.com/team/jobgate")
    pod = rendered({"image": {}}, chart=packed)["Deployment", "jobgate"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["image"] == f"example.com/team/jobgate:{version}"


@pytest.fixture(scope="module")
def own_cluster(cluster):
    """The chart fails closed for the whole cluster. As on GKE, a critical pod needs a quota for its class."""
    critical = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}
    quota = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "ResourceQuotaConfiguration",
        "limitedResources": [{"resource": "pods", "matchScopes": [critical]}],
    }
    admission = scratch_dir("admission") / "config.json"
    header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}
    admission.write_text(json.dumps({**header, "plugins": [{"name": "ResourceQuota", "configuration": quota}]}))
    with ControlPlane(f"--admission-control-config-file={admission}") as control_plane:
        install_crds(control_plane, kinds.PYTORCHJOB)
        yield control_plane


def check_that_the_quota_lets_our_pod_in(site):
    api = site.cluster.api
    pod = api.get(site.path(DEPLOYMENT)).json["spec"]["template"] | {"metadata": {"name": "a"}}
    elsewhere = pod | {"spec": pod["spec"] | {"serviceAccountName": "default", "serviceAccount": "default"}}
    assert "insufficient quota" in api.post("/api/v1/namespaces/default/pods?dryRun=All", elsewhere).text
    manager = site.cluster.start_controller_manager("resourcequota")
    try:
        wait_for(lambda: api.post(f"/api/v1/namespaces/{site.namespace}/pods?dryRun=All", pod).ok, "our pod to pass")
    finally:
        manager.kill()


def check_a_declared_kind_and_a_policy_for_every_job(site):
    """Ends with jobgate down."""
    api, deployments = site.cluster.api, "/apis/apps/v1/namespaces/default/deployments"

    def pod(limits, **fields):
        container = {"name": "main", "image": "other.example.com/a:1", "resources": {"limits": limits}}
        return {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container], **fields}}

    def deploy(name, limits):
        spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pod(limits)}
        return api.post(deployments, {"metadata": {"name": name}, "spec": spec})

    job = {"metadata": {"name": "backup"}, "spec": {"template": pod({}, restartPolicy="Never")}}
    assert "every-job" in api.post("/apis/batch/v1/namespaces/default/jobs?dryRun=All", job).text
    deploy("notebook", {"nvidia.com/gpu": 8}).check()
    assert "small" in api.patch(f"{deployments}/notebook/scale", {"spec": {"replicas": 50}}).text

    site.kill_replicas()
    deploy("web", {}).check()
    api.patch(f"{deployments}/web/scale", {"spec": {"replicas": 50}}).check()
    assert "failed calling webhook" in deploy("second", {"nvidia.com/gpu": 8}).text


def test_install_upgrade_and_uninstall(own_cluster, binary, tmp_path):
    cluster, api = own_cluster, own_cluster.api
    namespace = cluster.create_namespace("platform", {"pod-security.kubernetes.io/enforce": "restricted"})
    (tmp_path / "first.json").write_text(json.dumps(IMAGE | {"declaredKinds": {"deployment": GPU_DEPLOYMENTS}}))
    release = ("gate", CHART, f"--namespace={namespace}", f"--values={tmp_path}/first.json")

    def try_create(name):
        return cluster.create(example(name), dry_run=True)

    with Balancer() as balancer:
        site = Installation(cluster, balancer, namespace, "jobgate-gate")
        assert "mutatingwebhookconfiguration jobgate-gate" in cluster.helm("install", *release)
        check_that_the_quota_lets_our_pod_in(site)
        site.route_to_balancer()
        site.mount_policy()
        try:
            (replica,) = site.start(1)
            wait_for(lambda: "denied the request" in try_create(BAD).text, "the API server to call jobgate")
            assert try_create(GOOD).ok
            wait_for(lambda: site.ca_bundles() == {site.secret()["ca.crt"]}, "every caBundle")
            wait_for(lambda: metric(replica.http, "jobgate_cache_synced"), "the cache")
            assert re.findall('.*"level":"(?:error|warning)".*', replica.process.log()) == []

            # With jobgate stopped, nothing could put back a caBundle that the upgrade removed.
            bundles = site.ca_bundles()
            site.kill_replicas()
            values = tmp_path / "values.json"
            changes = {"kinds": {"exclude": ["jobsets.jobset.x-k8s.io"]}, "networkPolicy": {"enabled": True}}
            policies = {
                "small": {"limits": {"replicas": 1}},
                "every-job": {"match": {"kinds": ["Job.batch"]}, "allowedRegistries": ["registry.example.com"]},
            }
            values.write_text(json.dumps({"policies": policies, **changes}))
            cluster.helm("upgrade", *release, f"--values={values}")
            assert "jobsets" not in json.dumps(api.get(site.path(VALIDATOR)).json["webhooks"][0]["rules"])
            assert site.ca_bundles() == bundles
            site.mount_policy()
            site.start(1)
            wait_for(lambda: "small" in try_create(GOOD).text, "the new policy")
            check_a_declared_kind_and_a_policy_for_every_job(site)
        finally:
            site.kill_replicas()

        crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        before = {crd["metadata"]["name"] for crd in api.get(crds).json["items"]}
        cluster.helm("uninstall", "gate", f"--namespace={namespace}")
        assert [api.get(site.path(path)).status for path in (VALIDATOR, MUTATOR, DEPLOYMENT)] == [404] * 3
        wait_for(lambda: try_create(BAD).ok, "jobs to pass")
        assert "small" in api.get(site.path(POLICY)).json["data"]["policy.yaml"]
        left = api.get(crds).json["items"]
        assert {crd["metadata"]["name"] for crd in left if "deletionTimestamp" not in crd["metadata"]} == before
