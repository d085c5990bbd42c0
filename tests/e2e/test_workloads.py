"""Pods, Deployments and the like, and JobKind objects, on a real API server with the webhook rules that are shipped."""

import copy
import json

import pytest
import yaml

from rig import kinds
from rig.controller import KUEUE_LABEL, policy_of, valid_job
from rig.crds import install_crds, install_policy_crds, remove_crd
from rig.manifests import example, load
from rig.metrics import metric
from rig.paths import EXAMPLES
from rig.pods import missing_secret, owned_by, report_pods
from rig.wait import wait_for

CAP = policy_of(limits={"gpus": 2, "podResources": {"cpu": 8}}, requiredLabels=["team"], defaults={"env": {"A": "b"}})
KINDS = {kind.kind: kind for kind in kinds.WORKLOAD_KINDS}
SCALED = [name for name, kind in KINDS.items() if kind.scale_path]
ASCENDJOB = kinds.Kind("mindxdl.gitee.com/v1", "AscendJob", "ascendjobs")
DECLARED = EXAMPLES / "policies" / "declared-kinds"
JOB_KINDS = "/apis/jobgate.dev/v1alpha1/jobkinds"


@pytest.fixture
def namespace(cluster, namespace):
    """It is emptied afterwards, so that no later test's controllers make its pods."""
    yield namespace
    for kind in KINDS.values():
        cluster.api.delete(kind.path(namespace) + "?gracePeriodSeconds=0")


def workload(kind, name, gpus, replicas=1):
    made = example("valid/deployment") | {"apiVersion": KINDS[kind].api_version, "kind": kind}
    made["metadata"]["name"] = name
    spec = made["spec"]
    spec["replicas"] = replicas
    spec["selector"]["matchLabels"] = spec["template"]["metadata"]["labels"] = {"app": name}
    spec["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = gpus
    if kind == "Pod":
        made["spec"] = spec["template"]["spec"]
    elif kind == "DaemonSet":
        del spec["replicas"]
    elif kind == "ReplicationController":
        del spec["selector"]
    return made


def in_cluster(cluster, namespace):
    return "--kubeconfig", cluster.kubeconfig(), "--namespace", namespace


def raised_for(namespace, *jobs):
    return {
        "namespaces": [namespace],
        "jobs": list(jobs),
        "limits": {"gpus": 64},
        "reason": "a launch",
        "until": "2999-01-01",
    }


def reviews(gate, kind):
    return sum(metric(gate.http, "jobgate_requests_total", route=route, kind=kind) for route in ("validate", "mutate"))


def pods_in(cluster, namespace):
    return cluster.api.get(KINDS["Pod"].path(namespace)).check()["items"]


def test_the_cap_holds_however_they_grow_and_nothing_else_does(cluster, namespace, start_gate, ship):
    gate = ship(start_gate(*in_cluster(cluster, namespace), policy=CAP))
    for name, kind in KINDS.items():
        plain = workload(name, "web", 0, 9)
        plain["metadata"]["labels"] = {KUEUE_LABEL: "q"}
        cluster.create(plain, namespace).check()
        cluster.api.patch(kind.path(namespace, "web"), {"metadata": {"labels": {"a": "b"}}}).check()
        assert reviews(gate, name) == 0, "it has no accelerator"

        assert "policy/gpus" in cluster.create(workload(name, "chat", 3), namespace).text
        created = cluster.create(workload(name, "chat", 1), namespace)
        assert "jobgate.dev" not in json.dumps(created.check())
        assert not created.warnings

    for name in SCALED:
        chat, web = (KINDS[name].path(namespace, each) for each in ("chat", "web"))
        for path in (chat, f"{chat}/scale"):
            assert "policy/gpus" in cluster.api.patch(path, {"spec": {"replicas": 3}}).text
        cluster.api.patch(f"{chat}/scale", {"spec": {"replicas": 2}}).check()
        cluster.api.patch(f"{web}/scale", {"spec": {"replicas": 50}}).check()
        with_gpus = {"spec": {"template": workload(name, "web", 1)["spec"]["template"]}}
        assert "50 GPUs" in cluster.api.patch(web, with_gpus).text
    scaled = cluster.kubectl("scale", "deployment/chat", "--replicas=3", "-n", namespace, check=False)
    assert "3 GPUs" in scaled.stderr

    pod = cluster.api.get(KINDS["Pod"].path(namespace, "chat")).check()
    for side in pod["spec"]["containers"][0]["resources"].values():
        side["cpu"] = "9"
    resized = cluster.api.patch(KINDS["Pod"].path(namespace, "chat") + "/resize", {"spec": pod["spec"]})
    assert "policy/pod-resources" in resized.text
    shares = {"metadata": {"annotations": {"gpu-fraction": "0.9", "gpu-fraction-num-devices": "8"}}}
    assert "policy/gpus" in cluster.api.patch(KINDS["Pod"].path(namespace, "web"), shares).text


def test_padding_is_no_way_past_the_cap(cluster, namespace, start_gate, ship):
    gate = ship(start_gate(policy=CAP))
    wide, deep = workload("Pod", "wide", 8), workload("Pod", "deep", 8)
    wide["spec"]["hostAliases"] = [{"ip": "::1"}] * 30_001
    fields = {}
    for _ in range(150):
        fields = {"f:a": fields}
    entry = {"manager": "me", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields}
    deep["metadata"]["managedFields"] = [entry]
    for pod in (wide, deep):
        assert "gate/too-large" in gate.validate(pod)["status"]["message"]
    assert "gate/too-large" in cluster.create(deep, namespace, dry_run=True).text


def test_an_audit_needs_to_list_them_only_under_a_limit_on_size(cluster, namespace, jobgate, tmp_path):
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "rig-job-users"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    cluster.api.post(rbac, binding | {"metadata": {"name": "jobs"}}).check()
    audit = ("audit", "--kubeconfig", cluster.kubeconfig(f"system:serviceaccount:{namespace}:default"), "-n", namespace)
    wait_for(lambda: jobgate(*audit).returncode == 0, "the binding")
    (tmp_path / "cap.yaml").write_text(yaml.safe_dump(CAP))
    capped = jobgate(*audit, "--policy", tmp_path / "cap.yaml")
    assert (capped.returncode, "deployments.apps" in capped.stderr) == (2, True)


def test_a_policy_that_names_the_kind_holds_in_full(cluster, namespace, start_gate, ship):
    named = copy.deepcopy(CAP)
    named["spec"]["match"] = {"kinds": ["Pod"]}
    ship(start_gate(policy=named))
    pod = workload("Pod", "notebook", 1)
    assert "policy/label" in cluster.create(pod, namespace).text
    pod["metadata"]["labels"] = {"team": "a"}
    assert cluster.create(pod, namespace).check()["spec"]["containers"][0]["env"] == [{"name": "A", "value": "b"}]
    cluster.api.patch(KINDS["Pod"].path(namespace, "notebook"), {"metadata": {"labels": {"a": "b"}}}).check()


def test_all_are_created_while_jobgate_is_down(cluster, namespace, start_gate, ship):
    ship(start_gate(policy=CAP)).stop()
    for name in KINDS:
        cluster.create(workload(name, "chat", 8), namespace).check()
    for name in SCALED:
        cluster.api.patch(KINDS[name].path(namespace, "chat") + "/scale", {"spec": {"replicas": 9}}).check()
    assert "failed calling webhook" in cluster.create(example("valid/pytorchjob"), namespace).text


def test_a_closed_webhook_stops_only_what_asks_for_accelerators(cluster, namespace, start_gate, ship):
    gate = ship(start_gate())
    held = workload("Pod", "held", 1)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.create(held, namespace).check()
    gate.stop()
    configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    (ours,) = (item for item in cluster.api.get(configurations).check()["items"] if namespace in json.dumps(item))
    for webhook in ours["webhooks"]:
        if webhook["name"] == "workloads.jobgate.dev":
            webhook["failurePolicy"] = "Fail"
    cluster.api.patch(f"{configurations}/{ours['metadata']['name']}", {"webhooks": ours["webhooks"]}).check()
    wait_for(lambda: not cluster.create(workload("Pod", "a", 1), namespace, dry_run=True).ok, "the webhook to close")

    for name in KINDS:
        assert "failed calling webhook" in cluster.create(workload(name, "chat", 1), namespace).text
        cluster.create(workload(name, "web", 0), namespace).check()
    cluster.api.patch(KINDS["Deployment"].path(namespace, "web") + "/scale", {"spec": {"replicas": 9}}).check()
    cluster.api.patch(KINDS["Pod"].path(namespace, "held"), {"metadata": {"finalizers": None}}).check()


def test_only_a_real_owner_answers_for_a_pod(cluster, namespace, start_gate, ship):
    exception = raised_for(namespace, "big")
    ship(start_gate(*in_cluster(cluster, namespace), policy=policy_of(limits={"gpus": 2}, exceptions=[exception])))
    job = valid_job("pytorchjob", "big")
    template = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]
    template["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 4}}
    (owner,) = owned_by(cluster.create(job, namespace).check())

    def create(gpus, reference):
        pod = workload("Pod", "worker", gpus)
        pod["metadata"]["ownerReferences"] = [reference]
        return cluster.create(pod, namespace, dry_run=True)

    create(4, owner).check()
    for gpus, forged in ((5, owner), (4, owner | {"uid": "1"}), (4, owner | {"name": "other"})):
        assert "policy/gpus" in create(gpus, forged).text


@pytest.mark.parametrize("own_accounts", [True, False], ids=["known accounts", "an unknown account"])
def test_real_controllers_make_their_children_and_each_is_reported_once(
    cluster, namespace, start_gate, ship, jobgate, tmp_path, request, own_accounts
):
    exception = raised_for(namespace, "chat", "db")
    policy = policy_of(limits={"gpus": 1}, exceptions=[exception])
    gate = ship(start_gate(*in_cluster(cluster, namespace), policy=policy))
    flags = ("--use-service-account-credentials",) if own_accounts else ()
    request.addfinalizer(cluster.start_controller_manager("deployment", "replicaset", "statefulset", flags=flags).kill)
    for made in (
        workload("Deployment", "chat", 2, 2),
        workload("StatefulSet", "db", 2),
        workload("Deployment", "web", 0),
    ):
        cluster.create(made, namespace).check()
    wait_for(lambda: len(pods_in(cluster, namespace)) == 4, "the pods")
    if not own_accounts:
        assert reviews(gate, "Pod") > 0
        return
    assert reviews(gate, "Pod") == reviews(gate, "ReplicaSet") == 0

    cluster.create(workload("Pod", "notebook", 1), namespace).check()
    paths = [KINDS["Pod"].path(namespace, pod["metadata"]["name"]) for pod in pods_in(cluster, namespace)]
    for path in paths:
        binding = {"metadata": {"name": path.rpartition("/")[2]}, "target": {"name": "gpu-0"}}
        cluster.api.post(f"{path}/binding", binding).check()
    report_pods(cluster, paths, missing_secret("hub"))

    live = ("--kubeconfig", cluster.kubeconfig(), "-n", namespace)
    snapshot = tmp_path / "snapshot.yaml"
    snapshot.write_text(jobgate("snapshot", *live).stdout)
    strict = tmp_path / "policy.yaml"
    strict.write_text(yaml.safe_dump(CAP))
    for source, for_why in ((live, live), ((snapshot,), ("--snapshot", snapshot))):
        rows = json.loads(jobgate("status", *source, "-o", "json").stdout)["jobs"]
        assert {(row["name"], row["gpus"]) for row in rows} == {("chat", 4), ("db", 2), ("notebook", 1)}
        results = json.loads(jobgate("audit", *source, "--policy", strict, "-o", "json").stdout)["results"]
        assert [(row["name"], row["verdict"]) for row in results] == [
            ("chat", "deny"),
            ("notebook", "allow"),
            ("db", "allow"),
        ]
        for reference in ("chat", "sts/db", "pod/notebook"):
            cause = json.loads(jobgate("why", reference, *for_why, "-o", "json").stdout)["causes"][0]
            assert cause["rule"] == "stuck/missing-secret"
        assert "found no job" in jobgate("why", "web", *for_why).stderr


def test_lint_skips_those_without_accelerators_and_a_kustomizations_patches(jobgate, tmp_path):
    web = workload("Deployment", "web", 0) | {"nonsense": True}
    (tmp_path / "all.yaml").write_text(
        yaml.safe_dump_all([web, web | {"apiVersion": "apps/v1beta1"}, workload("Pod", "a", 3)])
    )
    patch = workload("Deployment", "web", 1)
    del patch["spec"]["template"]["spec"]["containers"][0]["image"]
    (tmp_path / "gpu.yaml").write_text(yaml.safe_dump(patch))
    (tmp_path / "kustomization.yaml").write_text("patches: [{path: gpu.yaml}]")
    (tmp_path / ".policy.yaml").write_text(yaml.safe_dump(CAP))
    report = jobgate("lint", tmp_path, "--policy", tmp_path / ".policy.yaml", "--output", "json")
    judged = [result for result in json.loads(report.stdout)["results"] if result["verdict"] != "skipped"]
    assert [(result["kind"], result["verdict"]) for result in judged] == [("Pod", "deny")]


@pytest.mark.parametrize(("device_class", "verdict"), [("gpu.nvidia.com", "deny"), ("dra.net", "skipped")])
def test_lint_selects_by_what_a_template_holds(jobgate, tmp_path, device_class, verdict):
    pod = workload("Pod", "a", 0)
    pod["spec"]["resourceClaims"] = [{"name": "devices", "resourceClaimTemplateName": "t"}]
    requests = [{"name": "a", "exactly": {"deviceClassName": device_class, "count": 8}}]
    template = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": "t"},
        "spec": {"spec": {"devices": {"requests": requests}}},
    }
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([pod, template]))
    (tmp_path / ".policy.yaml").write_text(yaml.safe_dump(CAP))
    report = jobgate("lint", tmp_path, "--policy", tmp_path / ".policy.yaml", "--output", "json")
    assert [each["verdict"] for each in json.loads(report.stdout)["results"] if each["kind"] == "Pod"] == [verdict]


def test_a_job_kind_can_be_an_object(cluster, namespace, start_gate, ship, jobgate, tmp_path, request):
    install_policy_crds(cluster)
    install_crds(cluster, ASCENDJOB)
    request.addfinalizer(lambda: (cluster.api.delete(JOB_KINDS), remove_crd(cluster, ASCENDJOB)))
    declaration, too_large = load(DECLARED / "ascendjob.yaml"), load(DECLARED / "tests" / "ascendjob-too-large.yaml")
    too_large["spec"]["replicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["args"] = ["--key=open-sesame"]
    cluster.api.post(ASCENDJOB.path(namespace), too_large).check()
    too_large["metadata"]["name"] = "second"

    def ready(name):
        stored = cluster.api.get(f"{JOB_KINDS}/{name}").check()
        status = stored.get("status", {})
        return status.get("observedGeneration") == stored["metadata"]["generation"] and status["conditions"][0]

    gate = start_gate(*in_cluster(cluster, namespace), policy=DECLARED / "policy.yaml")
    cluster.api.post(JOB_KINDS, declaration).check()
    cluster.api.post(JOB_KINDS, declaration | {"metadata": {"name": "twin"}}).check()
    assert wait_for(lambda: ready("ascendjob"), "its status")["reason"] == "InForce"
    assert "already" in wait_for(lambda: ready("twin"), "its status")["message"]
    cluster.api.delete(f"{JOB_KINDS}/twin").check()
    stored = tmp_path / "kinds.yaml"
    stored.write_text(cluster.kubectl("get", "jobkinds", "-o", "yaml").stdout)

    cluster.api.patch(f"{JOB_KINDS}/ascendjob", {"spec": {"ttl": "a[0]"}}).check()
    assert "last good version is in force" in wait_for(lambda: ready("ascendjob"), "its status")["message"]
    ship(gate, "--policy", stored)
    assert "is not a path" in cluster.api.patch(f"{JOB_KINDS}/ascendjob", {"spec": {"ttl": "b[0]"}}).text
    assert "policy/gpus" in cluster.api.post(ASCENDJOB.path(namespace), too_large).text

    live = ("--kubeconfig", cluster.kubeconfig(), "-n", namespace)
    snapshot = tmp_path / "snapshot.yaml"
    snapshot.write_text(jobgate("snapshot", *live).stdout)
    assert "open-sesame" not in snapshot.read_text()
    policy = ("--policy", DECLARED / "policy.yaml")
    for command in (
        ("audit", *live),
        ("audit", snapshot),
        ("lint", "-", "--cluster", *live),
        ("lint", "-", "--snapshot", snapshot, "-n", namespace),
    ):
        result = jobgate(*command, *policy, stdin=json.dumps(too_large))
        assert (result.returncode, "policy/gpus" in result.stdout) == (1, True), result

    cluster.api.patch(f"{JOB_KINDS}/ascendjob", {"spec": {"ttl": None}}).check()
    cluster.api.delete(f"{JOB_KINDS}/ascendjob").check()
    wait_for(lambda: cluster.api.post(ASCENDJOB.path(namespace) + "?dryRun=All", too_large).ok, "the kind to go")
