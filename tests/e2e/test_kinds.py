"""Ray, batch Jobs, LeaderWorkerSet and declared kinds, on a real API server with the webhook rules that are shipped."""

import copy
import json

import yaml

from rig import kinds
from rig.controller import KUEUE_LABEL, is_leader, policy_of, valid_job
from rig.crds import install_crds, remove_crd
from rig.manifests import example, load
from rig.metrics import metric
from rig.paths import EXAMPLES
from rig.wait import wait_for

CAPPED = policy_of(limits={"resources": {"nvidia.com/gpu": 32}}, defaults={"env": {"HF_HOME": "/cache"}})
DECLARED = EXAMPLES / "policies" / "declared-kinds"
RAYJOB, RAYCLUSTER, RAYSERVICE = (kinds.find("ray.io/v1", name) for name in ("RayJob", "RayCluster", "RayService"))
BATCH_JOB = kinds.find("batch/v1", "Job")
LEADERWORKERSET = kinds.find("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet")
ASCENDJOB = kinds.Kind("mindxdl.gitee.com/v1", "AscendJob", "ascendjobs")
HYPERPOD = kinds.Kind("sagemaker.amazonaws.com/v1", "HyperPodPyTorchJob", "hyperpodpytorchjobs")
DEPLOYMENT = kinds.Kind("apps/v1", "Deployment", "deployments")


def with_cluster(cluster, namespace):
    return "--kubeconfig", cluster.kubeconfig(), "--namespace", namespace


def pod_of(job):
    return job["spec"].get("jobTemplate", job)["spec"]["template"]["spec"]


def asking_for(limits, of="batch-job", name="job"):
    job = valid_job(of, name)
    pod_of(job)["containers"][0]["resources"] = {"limits": limits}
    return job


def refused_by_lint(jobgate, jobs, *flags):
    report = jobgate(
        "lint", "-", "--output", "json", *flags, stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs})
    )
    return [result["verdict"] != "allow" for result in json.loads(report.stdout)["results"]]


def test_a_ray_job_counts_at_what_it_can_reach(cluster, namespace, start_gate, ship):
    ship(start_gate(policy=CAPPED))
    job = example("valid/rayjob")
    stored = cluster.create(job, namespace, dry_run=True).check()
    head = stored["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"][0]
    assert head["env"] == [{"name": "HF_HOME", "value": "/cache"}]

    job["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"] = True
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"][0] |= {"maxReplicas": 64, "numOfHosts": 4}
    reply = cluster.create(job, namespace, dry_run=True)
    assert reply.status == 422
    assert "512 GPUs, above the 32" in reply.text


def test_the_api_server_selects_the_jobs_that_lint_does(cluster, namespace, start_gate, ship, jobgate):
    gate = ship(start_gate(policy=policy_of(requiredLabels=["owner"])))
    ours, others = [], []
    for of in ("batch-job", "cronjob"):
        ours += [
            asking_for({name: 1}, of) for name in ("nvidia.com/mig-1g.5gb", "google.com/tpu", "huawei.com/Ascend910")
        ]
        others += [asking_for(limits, of) for limits in ({}, {"nvidia.com/gpu": 0}, {"smarter-devices/fuse": 1})]
        queued, claiming, preparing = (asking_for({}, of) for _ in range(3))
        queued["spec"].get("jobTemplate", queued).setdefault("metadata", {})["labels"] = {KUEUE_LABEL: "q"}
        pod_of(claiming)["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
        pod_of(preparing)["initContainers"] = [
            {"name": "warm", "image": "a:1", "resources": {"limits": {"amd.com/gpu": 1}}}
        ]
        sharing, peeking, blind = (asking_for({}, of) for _ in range(3))
        template = sharing["spec"].get("jobTemplate", sharing)["spec"]["template"]
        template["metadata"] = {"annotations": {"gpu-fraction": "0.5"}}
        for job, value in ((peeking, "all"), (blind, "void")):
            pod_of(job)["containers"][0]["env"] = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": value}]
        by_class = asking_for({"deviceclass.resource.kubernetes.io/big": 1}, of)
        ours += [queued, claiming, preparing, sharing, peeking, by_class]
        others.append(blind)
    expected = [True] * len(ours) + [False] * len(others)

    assert refused_by_lint(jobgate, ours + others, "--policy", gate.policy_file) == expected
    assert [not cluster.create(job, namespace, dry_run=True).ok for job in ours + others] == expected
    assert metric(gate.http, "jobgate_requests_total", route="validate", kind="Job.batch") == len(ours) / 2
    assert metric(gate.http, "jobgate_requests_total", route="validate", kind="Job") == 0


def test_other_jobs_and_children_do_not_wait_for_a_stopped_server(cluster, namespace, start_gate, ship):
    operator = f"system:serviceaccount:{namespace}:default"
    binding = {
        "metadata": {"name": "operator"},
        "roleRef": {"kind": "ClusterRole", "name": "rig-job-users"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    cluster.api.post(f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", binding).check()
    ship(start_gate(), "--controller-user", f"kuberay={operator}").stop()

    for of in ("batch-job", "cronjob"):
        hook = cluster.create(asking_for({"cpu": 1}, of, "helm-hook"), namespace).check()
        cluster.api.patch(kinds.kind_of(hook).path(namespace, "helm-hook"), {"spec": {"suspend": True}}).check()
    owner = {"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "tune", "uid": "1", "controller": True}
    for of in ("batch-job", "raycluster"):
        child = valid_job(of, "tune")
        child["metadata"]["ownerReferences"] = [owner]
        assert "failed calling webhook" in cluster.create(child, namespace, dry_run=True).text
        path = kinds.kind_of(child).path(namespace) + "?dryRun=All"
        wait_for(lambda path=path, child=child: cluster.client(operator).post(path, child).ok, "the operator's child")


def test_naming_batch_jobs_widens_the_rules(cluster, namespace, start_gate, ship, jobgate):
    gate = start_gate(policy=policy_of(match={"kinds": ["Job.batch"]}, requiredLabels=["owner"]))
    assert "jobgate manifests webhooks --policy" in jobgate("policy", "check", gate.policy_file).stdout
    ship(gate, "--policy", gate.policy_file)
    for of in ("batch-job", "cronjob"):
        assert "policy/label" in cluster.create(asking_for({}, of), namespace, dry_run=True).text


SCHEDULES = [
    *("0 3 * * *", "5/20 8-18 ? jan-Nov MON-FRI", "*/100 * * * *", "1,,2 * * * *", " 0  0 * * * ", "+5 * * * *"),
    *("@midnight", "@every 1h30m", "@every 1d", "@reboot", "@Daily", "0 0 31 2 *", "*-5 * * * *", ""),
    *("0 3 * *", "0 0 3 * * *", "0 0 * * 7", "0 0 L * *", "0 0 * * 1#2", "5-1 * * * *", "*/0 * * * *", "60 * * * *"),
    *("0 0 0 * *", "0 0 * january *", "1-2-3 * * * *", "1/2/3 * * * *", "-1 * * * *", "TZ=UTC 0 3 * * *"),
]
ZONES = ["Europe/Oslo", "Etc/GMT+2", "GMT+0", "", "Local", "UTC+2", "GMT+2", "Europe/../UTC", "Europe Oslo"]
FAIL_ON = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}
NOT_INDEXED = {"completionMode": None}
JOB_SPECS = [
    *({"parallelism": -1}, {"parallelism": 0}, {"parallelism": 100_001}, {"completions": None}, {"backoffLimit": -1}),
    *({"completions": None, "parallelism": None}, {"completionMode": "indexed"}, NOT_INDEXED | {"completions": None}),
    *({"backoffLimitPerIndex": 1}, NOT_INDEXED | {"backoffLimitPerIndex": 1}, {"maxFailedIndexes": 1}),
    *({"backoffLimitPerIndex": 1, "maxFailedIndexes": 17}, {"activeDeadlineSeconds": 0}, {"managedBy": "me"}),
    *({"podFailurePolicy": {"rules": [rule]}} for rule in (FAIL_ON, {"action": "FailJob"}, FAIL_ON | {"action": None})),
    {"podFailurePolicy": {"rules": [FAIL_ON | {"onExitCodes": {"values": [1]}}]}},
    {"podFailurePolicy": {"rules": [FAIL_ON]}, "podReplacementPolicy": "TerminatingOrFailed"},
    *({"successPolicy": {"rules": [{"succeededIndexes": indexes}]}} for indexes in ("0,2-15", "16")),
    *({"selector": {"matchLabels": {"app": "a"}}}, {"selector": {"matchLabels": {"job-name": "job"}}}),
    *({"manualSelector": True}, {"manualSelector": False}),
]


def test_lint_refuses_the_batch_objects_that_the_api_server_does(cluster, namespace, jobgate):
    jobs = []
    for field, values in (("schedule", SCHEDULES), ("timeZone", ZONES), ("concurrencyPolicy", ["Replace", "forbid"])):
        for value in values:
            jobs.append(valid_job("cronjob", "job"))
            jobs[-1]["spec"][field] = value
    for edit in JOB_SPECS:
        job, cron = valid_job("batch-job", "job"), valid_job("cronjob", "job")
        job["spec"] |= edit
        cron["spec"]["jobTemplate"]["spec"] = copy.deepcopy(job["spec"])
        jobs += [job, cron]
    jobs += [valid_job("batch-job", name) for name in ("a" * 60, "a" * 61, "a.b")]
    jobs += [valid_job("cronjob", name) for name in ("a" * 52, "a" * 53, "a.b")]

    refused = refused_by_lint(jobgate, jobs)
    assert 0 < sum(refused) < len(jobs)
    for job, by_lint in zip(jobs, refused, strict=True):
        reply = cluster.create(job, namespace, dry_run=True)
        assert by_lint == (not reply.ok), f"{json.dumps(job)}\n{reply.text}"


def test_marks_status_and_audit_leave_other_jobs_alone(cluster, namespace, start_gate, ship, jobgate):
    policy = policy_of(match={"namespaces": [namespace]}, action="MarkFailed", requiredLabels=["owner"])
    gate = ship(start_gate(*with_cluster(cluster, namespace), policy=policy))
    wait_for(lambda: is_leader(gate) and metric(gate.http, "jobgate_cache_synced") == 1, "the controller")
    before = metric(gate.http, "jobgate_cached_objects", kind="Job.batch")

    backup = cluster.create(asking_for({"cpu": 1}, name="backup"), namespace).check()
    assert not backup["spec"]["suspend"]
    for of in ("batch-job", "cronjob", "rayjob", "raycluster", "rayservice"):
        cluster.create(valid_job(of, "marked"), namespace).check()
    assert cluster.create(example("valid/leaderworkerset"), namespace).status == 422, "it cannot be held"

    def status_of(kind):
        return cluster.api.get(kind.path(namespace, "marked")).check().get("status", {})

    wait_for(lambda: status_of(RAYJOB).get("jobDeploymentStatus") == "Failed", "the RayJob to fail")
    for kind in (BATCH_JOB, RAYCLUSTER, RAYSERVICE):
        last = wait_for(lambda kind=kind: status_of(kind).get("conditions"), f"the {kind.kind} to fail")[-1]
        assert (last["type"], last["reason"]) == ("Failed", "InvalidJob")
        assert "policy/label" in last["message"]
    assert metric(gate.http, "jobgate_cached_objects", kind="Job.batch") == before + 1

    source = ("--kubeconfig", cluster.kubeconfig(), "-n", namespace, "-o", "json")
    rows = json.loads(jobgate("status", *source).stdout)["jobs"]
    assert [(row["name"], row["state"]) for row in rows] == [("marked", "Failed")] * 5
    audited = json.loads(jobgate("audit", *source, "--policy", gate.policy_file).stdout)["results"]
    assert [(row["name"], row["verdict"]) for row in audited] == [("marked", "mark-failed")] * 5


def test_scaling_a_leader_worker_set_counts_whole_groups(cluster, namespace, start_gate, ship):
    ship(start_gate(*with_cluster(cluster, namespace), policy=CAPPED))
    cluster.create(example("valid/leaderworkerset"), namespace).check()
    scale = LEADERWORKERSET.path(namespace, "rollouts") + "/scale"
    cluster.api.patch(scale, {"spec": {"replicas": 16}}).check()
    assert "= 34 GPUs, above the 32" in cluster.api.patch(scale, {"spec": {"replicas": 17}}).json["message"]


def test_declared_kinds_are_judged_at_admission(cluster, namespace, start_gate, ship, jobgate, request):
    install_crds(cluster, ASCENDJOB, HYPERPOD)
    request.addfinalizer(lambda: [remove_crd(cluster, kind) for kind in (ASCENDJOB, HYPERPOD)])
    gate = ship(start_gate(*with_cluster(cluster, namespace), policy=DECLARED), "--policy", DECLARED)

    def create(kind, manifest):
        return cluster.api.post(kind.path(namespace), manifest)

    def sample(name):
        return load(DECLARED / "tests" / f"{name}.yaml")

    assert "= 40 GPUs" in create(ASCENDJOB, sample("ascendjob-too-large")).text
    assert "declared/roles" in "".join(create(ASCENDJOB, sample("ascendjob-misspelt-roles")).warnings)
    assert "pod/volume-mounts" in create(HYPERPOD, sample("hyperpod-mount-without-volume")).text
    stored = create(HYPERPOD, sample("hyperpod-at-the-limit")).check()
    assert stored["spec"]["replicaSpecs"][0]["template"]["spec"]["containers"][0]["env"][0]["name"] == "HF_HOME"

    chat = sample("deployment-too-large")
    assert "40 GPUs" in create(DEPLOYMENT, chat).text
    chat["spec"]["replicas"] = 4
    create(DEPLOYMENT, chat).check()
    assert "40 GPUs" in cluster.api.patch(DEPLOYMENT.path(namespace, "chat") + "/scale", {"spec": {"replicas": 5}}).text
    rbac = yaml.safe_load_all(jobgate("manifests", "rbac", "--policy", DECLARED).stdout)
    rules = [rule for role in rbac for rule in role.get("rules", []) if "ascendjobs" in rule["resources"]]
    assert [rule["verbs"] for rule in rules] == [["get", "list"]]
    audit = jobgate("audit", "--kubeconfig", cluster.kubeconfig(), "-n", namespace, "--policy", DECLARED, "-o", "json")
    assert {row["kind"] for row in json.loads(audit.stdout)["results"]} == {
        "AscendJob",
        "HyperPodPyTorchJob",
        "Deployment",
    }

    gate.stop()
    web = copy.deepcopy(chat)
    web["metadata"]["name"] = "web"
    del pod_of(web)["containers"][0]["resources"]
    create(DEPLOYMENT, web).check()
    cluster.api.patch(DEPLOYMENT.path(namespace, "web") + "/scale", {"spec": {"replicas": 50}}).check()


def test_a_declaration_can_select_roles_in_a_map_or_a_list(cluster, namespace, start_gate, ship, request):
    install_crds(cluster, ASCENDJOB)
    request.addfinalizer(lambda: remove_crd(cluster, ASCENDJOB))
    declaration = load(DECLARED / "ascendjob.yaml")
    declaration["spec"]["select"] = "Accelerators"
    gate = start_gate(policy=yaml.safe_dump_all([declaration, policy_of(requiredLabels=["owner"])]))
    ship(gate, "--policy", gate.policy_file)

    job = load(DECLARED / "tests" / "ascendjob-too-large.yaml")
    asking = job["spec"]["replicaSpecs"]["Worker"]
    plain = {"template": {"spec": {"containers": [{"name": "a", "image": "a:1"}]}}}
    for roles, selected in (
        ({"a": plain, "b": asking}, True),
        ([plain, asking], True),
        ({"a": plain}, False),
        ([{}, None], False),
        (None, False),
    ):
        job["spec"]["replicaSpecs"] = roles
        reply = cluster.api.post(ASCENDJOB.path(namespace) + "?dryRun=All", job)
        assert "policy/label" in reply.text if selected else reply.ok, reply.text
