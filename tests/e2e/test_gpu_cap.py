"""The less direct ways to get accelerators, on a real API server with the shipped webhooks and roles."""

import copy
import json

import pytest
import yaml

from rig.controller import policy_of, valid_job
from rig.crds import install_policy_crds
from rig.devices import claim, claim_template, gpus_of, path_of_device_object
from rig.kinds import kind_of
from rig.metrics import metric
from rig.pods import owned_by
from rig.wait import wait_for
from test_gpus import account_with_shipped_roles, job, pod_spec, post
from test_workloads import KINDS, pods_in, reviews, workload

API = "/apis/jobgate.dev/v1alpha1"
FPGA = "example.com/fpga"
CAP = policy_of(limits={"gpus": 4})
OWN = policy_of(accelerators={"resources": [FPGA]}) | {"metadata": {"name": "own"}}


@pytest.fixture
def install(cluster, namespace, start_gate, ship):
    install_policy_crds(cluster)

    def start(policy):
        kubeconfig = account_with_shipped_roles(cluster, namespace, ())
        gate = start_gate("--kubeconfig", kubeconfig, "--namespace", namespace, policy=policy)
        wait_for(lambda: metric(gate.http, "jobgate_cache_synced") == 1, "the cache")
        return ship(gate)

    yield start
    cluster.api.delete(f"{API}/policies")
    cluster.api.delete(f"{API}/namespaces/{namespace}/namespacepolicies")
    for kind in KINDS.values():
        cluster.api.delete(kind.path(namespace) + "?gracePeriodSeconds=0")


def asking_for(limits):
    """A Pod, a Deployment, a Job and a CronJob."""
    made = [workload("Pod", "a", 0), workload("Deployment", "b", 0), valid_job("batch-job", "c")]
    made.append(valid_job("cronjob", "d"))
    for each in made:
        spec = each["spec"].get("jobTemplate", each)["spec"]
        spec.get("template", each)["spec"]["containers"][0]["resources"] = {"limits": limits}
    return made


def test_a_policy_that_comes_after_the_install_adds_its_own_resource(cluster, namespace, install, jobgate):
    gate = install(CAP)
    large = asking_for({FPGA: 5})
    large[2]["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [{"name": "absent", "mountPath": "/a"}]
    passed_over = gate.validate(large[2])
    assert passed_over["allowed"] and "warnings" not in passed_over
    large = asking_for({FPGA: 5})

    def refused():
        return ["[policy/gpus]" in cluster.create(each, namespace, dry_run=True).text for each in large]

    assert not any(refused())
    cluster.api.post(f"{API}/policies", OWN).check()
    wait_for(lambda: all(refused()), "the policy")
    cluster.create(asking_for({FPGA: 4})[1], namespace).check()
    assert (
        "= 8 GPUs"
        in cluster.api.patch(KINDS["Deployment"].path(namespace, "b") + "/scale", {"spec": {"replicas": 2}}).text
    )
    status = jobgate("status", "--kubeconfig", cluster.kubeconfig(), "-n", namespace, "-o", "json")
    assert [(row["name"], row["gpus"]) for row in json.loads(status.stdout)["jobs"]] == [("b", 4)]

    cluster.api.delete(KINDS["Deployment"].path(namespace, "b")).check()

    def sent():
        return sum(reviews(gate, kind) for kind in ("Pod", "Deployment", "Job.batch", "CronJob"))

    before = sent()
    for limits in ({"cpu": 1}, {FPGA: 0}, {"vpc.amazonaws.com/pod-eni": 1, "rdma/hca": 1, "smarter-devices/fuse": 1}):
        for each in asking_for(limits):
            cluster.create(each, namespace, dry_run=True).check()
    assert sent() == before

    cluster.api.delete(f"{API}/policies/own").check()
    wait_for(lambda: not any(refused()), "the policy to go")
    gate.stop()
    for each in large:
        cluster.create(each, namespace, dry_run=True).check()


def test_lint_and_audit_select_by_a_policys_own_resource(cluster, namespace, jobgate, tmp_path, request):
    large = asking_for({FPGA: 5})
    for each in large:
        cluster.create(each, namespace).check()
        request.addfinalizer(
            lambda each=each: cluster.api.delete(kind_of(each).path(namespace) + "?gracePeriodSeconds=0")
        )
    live = ("--kubeconfig", cluster.kubeconfig(), "-n", namespace)
    files = {name: tmp_path / f"{name}.yaml" for name in ("cap", "own", "jobs", "snapshot")}
    files["cap"].write_text(yaml.safe_dump(CAP))
    files["own"].write_text(yaml.safe_dump_all([CAP, OWN]))
    files["jobs"].write_text(yaml.safe_dump_all(large))
    files["snapshot"].write_text(jobgate("snapshot", *live).stdout)

    def verdicts(*command):
        return [each["verdict"] for each in json.loads(jobgate(*command, "-o", "json").stdout)["results"]]

    assert verdicts("lint", files["jobs"], "--policy", files["cap"]) == ["skipped", "skipped", "allow", "allow"]
    assert verdicts("lint", files["jobs"], "--policy", files["own"]) == ["deny"] * 4
    for source in (live, (files["snapshot"],)):
        assert verdicts("audit", *source, "--policy", files["cap"]) == []
        assert verdicts("audit", *source, "--policy", files["own"]) == ["deny"] * 4
        assert verdicts("audit", *source, "--policy", files["own"], "--compare", files["cap"]) == ["deny"] * 4


def test_a_namespace_can_lower_its_own_cap_but_not_raise_it(cluster, namespace, install):
    install(CAP)
    post(cluster, namespace, claim_template("gpus", gpus_of(1))).check()
    path = f"{API}/namespaces/{namespace}/namespacepolicies"
    cluster.api.post(path, policy_of(limits={"gpus": 2}) | {"kind": "NamespacePolicy"}).check()

    def create(manifest):
        return cluster.create(manifest, namespace, dry_run=True)

    wait_for(lambda: f"3 GPUs, above the 2 of policy {namespace}/test" in create(job(3)).text, "the policy")
    assert "above the 2" in create(workload("Pod", "a", 3)).text
    create(job(2)).check()
    cluster.api.patch(f"{path}/test", {"spec": {"limits": {"gpus": 64}}}).check()
    wait_for(lambda: create(job(3)).ok, "the change")
    assert "above the 4 of policy test" in create(job(5)).text


@pytest.mark.parametrize("new_gpus", [0, 1])
def test_a_held_rollout_counts_the_template_that_makes_its_pods(cluster, namespace, install, request, new_gpus):
    install(CAP)
    flags = ("--use-service-account-credentials",)
    request.addfinalizer(cluster.start_controller_manager("deployment", "replicaset", "statefulset", flags=flags).kill)
    holds = {
        "Deployment": {"paused": True},
        "StatefulSet": {"updateStrategy": {"rollingUpdate": {"partition": 9}}},
    }

    def gpus_in_pods(name):
        pods = (pod for pod in pods_in(cluster, namespace) if pod["metadata"]["labels"]["app"] == name)
        return sum(int(pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"]) for pod in pods)

    for kind, hold in holds.items():
        name = kind.lower()
        path = KINDS[kind].path(namespace, name)
        made = workload(kind, name, 2)
        if kind == "StatefulSet":
            made["spec"]["podManagementPolicy"] = "Parallel"
        cluster.create(made, namespace).check()
        wait_for(
            lambda name=name, path=path: (
                gpus_in_pods(name) == 2 and cluster.api.get(path).json["status"].get("replicas")
            ),
            "the pod",
        )
        smaller = hold | {"template": workload(kind, name, new_gpus)["spec"]["template"]}
        assert "= 6 GPUs" in cluster.api.patch(path, {"spec": smaller | {"replicas": 3}}).text
        cluster.api.patch(path, {"spec": smaller}).check()
        for target in (path, f"{path}/scale"):
            refusal = cluster.api.patch(target, {"spec": {"replicas": 3}})
            assert (refusal.status, "= 6 GPUs" in refusal.text, "template that it had" in refusal.text) == (
                422,
                True,
                True,
            )
        cluster.api.patch(f"{path}/scale", {"spec": {"replicas": 2}}).check()
        # This is what the real controller makes of it.
        wait_for(lambda name=name: gpus_in_pods(name) == 4, "a second pod of the earlier template")

    sets = KINDS["StatefulSet"].path(namespace, "statefulset")

    def partition(at, **more):
        return cluster.api.patch(sets, {"spec": {"updateStrategy": {"rollingUpdate": {"partition": at}}, **more}})

    partition(1, replicas=3).check()
    assert "= 6 GPUs" in partition(3).text
    cluster.api.patch(
        KINDS["Deployment"].path(namespace, "deployment"), {"spec": {"paused": False, "replicas": 4}}
    ).check()


def test_a_rollout_at_the_cap_may_surge(cluster, namespace, install):
    install(CAP)
    at_the_cap = workload("Deployment", "chat", 1, 4)
    at_the_cap["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": "100%"}}
    created = cluster.create(at_the_cap, namespace)
    assert created.ok and not created.warnings


def test_a_job_is_judged_by_the_template_that_was_just_remade(cluster, namespace, install):
    install(CAP)
    first = post(cluster, namespace, claim_template("gpus", gpus_of(1))).check()
    for count in (8, 1, 8, 1):
        cluster.api.delete(f"{path_of_device_object(first, namespace)}/gpus").check()
        post(cluster, namespace, claim_template("gpus", gpus_of(count))).check()
        assert cluster.create(job(2), namespace, dry_run=True).ok == (count == 1)


def test_a_claim_in_the_shape_of_a_generated_one_counts(cluster, namespace, install, request):
    install(CAP)
    pods = KINDS["Pod"].path(namespace)
    pod = cluster.api.post(pods, {"metadata": {"name": "bare"}, "spec": pod_spec("absent")}).check()
    disguise = {"ownerReferences": owned_by(pod), "annotations": {"resource.kubernetes.io/pod-claim-name": "gpus"}}

    def imitation(name, count):
        return claim(name, gpus_of(count)) | {"metadata": {"name": name, **copy.deepcopy(disguise)}}

    assert 'Pod "bare" gets this claim in place of' in post(cluster, namespace, imitation("a", 5)).json["message"]
    plain = post(cluster, namespace, claim("plain", gpus_of(5))).check()
    path = f"{path_of_device_object(plain, namespace)}/plain"
    assert "[policy/gpus]" in cluster.api.patch(path, {"metadata": disguise}).text
    cluster.api.patch(path, {"metadata": {"labels": {"a": "b"}}}).check()

    post(cluster, namespace, imitation("small", 4)).check()
    request.addfinalizer(cluster.start_controller_manager("resourceclaim-controller").kill)
    (given,) = wait_for(lambda: cluster.api.get(f"{pods}/bare").json["status"].get("resourceClaimStatuses"), "a claim")
    assert given["resourceClaimName"] == "small", "Kubernetes does take such a claim"


def test_a_variable_that_shows_a_container_other_gpus_gets_a_warning(cluster, namespace, install):
    gate = install(CAP)
    for gpus, variable in ((0, "AMD_VISIBLE_DEVICES"), (1, "NVIDIA_VISIBLE_DEVICES")):
        pod = workload("Pod", "peeks", gpus)
        pod["spec"]["containers"][0]["env"] = [{"name": variable, "value": "all"}]
        (warning,) = cluster.create(pod, namespace, dry_run=True).warnings
        assert f"sets {variable}" in warning and "limits.gpus" in warning

        name = f"debugged-{gpus}"
        cluster.create(workload("Pod", name, gpus), namespace).check()
        debug = ("debug", name, "-n", namespace, "--image=registry.example.com/tools:1", "--profile=baseline")
        before = reviews(gate, "Pod")
        cluster.kubectl(*debug)
        assert reviews(gate, "Pod") == before
        assert f"asks for no GPU and sets {variable}" in cluster.kubectl(*debug, f"--env={variable}=all").stderr
