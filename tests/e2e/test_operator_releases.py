"""jobgate reads Trainer's release from the cluster's CRD. These CRDs have only the fields that tell releases apart."""

import json

import pytest
import yaml

from rig import kinds
from rig.controller import policy_of, valid_job
from rig.crds import CRDS
from rig.manifests import example
from rig.wait import wait_for

ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
TRAINER = dict.fromkeys(("image", "command", "numNodes", "resourcesPerNode"), ANYTHING)
SCHEMA = "/spec/versions/0/schema/openAPIV3Schema"


@pytest.fixture
def use_fields(cluster):
    """Gives the TrainJob CRD these fields, so that the API server drops all others."""
    path = f"{CRDS}/{kinds.TRAINJOB.resource}"
    original = cluster.api.get(path).check()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]

    def replace(schema):
        patch = json.dumps([{"op": "replace", "path": SCHEMA, "value": schema}]).encode()
        cluster.api.patch(path, patch, "application/json-patch+json").check()

    def use(*of_spec, of_trainer=()):
        fields = dict.fromkeys(("runtimeRef", "suspend", *of_spec), ANYTHING)
        fields["trainer"] = {"type": "object", "properties": TRAINER | dict.fromkeys(of_trainer, ANYTHING)}
        replace(
            {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}, "status": ANYTHING}}
        )

    yield use
    replace(original)


def job_on(cluster, namespace, runtime):
    cluster.create(runtime | {"kind": "TrainingRuntime"}, namespace).check()
    job = valid_job("trainjob", "sized")
    job["spec"]["runtimeRef"]["kind"] = "TrainingRuntime"
    return job


def test_defaults_are_stored_on_trainer_2_1(cluster, namespace, start_gate, use_fields):
    job = job_on(cluster, namespace, example("valid/clustertrainingruntime"))
    use_fields("podTemplateOverrides")
    policy = policy_of(limits={"runTime": "2h"}, defaults={"activeDeadlineSeconds": 60, "imagePullSecrets": ["ours"]})
    gate = start_gate("--kubeconfig", cluster.kubeconfig(), "--namespace", namespace, policy=policy)
    gate.register(cluster, namespace)

    def defaulted():
        stored = cluster.create(job, namespace, dry_run=True).check()
        return "podTemplateOverrides" in stored["spec"] and stored

    stored = wait_for(defaulted, "the CRD and the runtime to be seen")
    assert stored["spec"]["podTemplateOverrides"][0]["spec"] == {"imagePullSecrets": [{"name": "ours"}]}
    assert stored["metadata"]["annotations"]["jobgate.dev/deadline-seconds"] == "60"


def test_mpi_nodes_count_on_trainer_2_4_live_and_from_a_snapshot(cluster, namespace, jobgate, use_fields, tmp_path):
    runtime = example("valid/clustertrainingruntime")
    runtime["spec"]["mlPolicy"] = {"mpi": {}}
    jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    jobs[:] = [jobs[0] | {"name": "launcher"}, {"name": "node", "template": {"spec": jobs[0]["template"]["spec"]}}]
    job = job_on(cluster, namespace, runtime)
    job["spec"]["trainer"] |= {"numNodes": 10, "resourcesPerNode": {"limits": {"nvidia.com/gpu": 8}}}
    policy, snapshot = tmp_path / "policy.yaml", tmp_path / "snapshot.yaml"
    policy.write_text(yaml.safe_dump(policy_of(limits={"resources": {"nvidia.com/gpu": 8}})))
    live = ("--kubeconfig", cluster.kubeconfig())

    def breaks_limit(*source):
        result = jobgate("lint", "-n", namespace, "--policy", policy, *source, "-", stdin=json.dumps(job))
        assert result.returncode in (0, 1), result.stderr
        return "policy/resources" in result.stdout

    use_fields("runtimePatches")
    assert not breaks_limit("--cluster", *live)
    use_fields("runtimePatches", of_trainer=["resourceClaimsPerNode"])
    assert breaks_limit("--cluster", *live)
    snapshot.write_text(jobgate("snapshot", "-n", namespace, "--no-jobs", *live).stdout)
    assert breaks_limit("--snapshot", snapshot)


@pytest.mark.parametrize(
    ("of_mpi", "of_torch", "gpus_are_kept"),
    [(["mpiImplementation"], [], False), (["mpiImplementation"], ["envInjection"], True), ([], [], True)],
    ids=["2.2", "2.3", "names too shallow to tell"],
)
def test_resources_per_node_replaces_the_runtimes_gpus_on_trainer_2_2(
    jobgate, tmp_path, of_mpi, of_torch, gpus_are_kept
):
    def having(*names, **fields):
        return {"type": "object", "properties": dict.fromkeys(names, ANYTHING) | fields}

    ml_policy = having("jax", mpi=having(*of_mpi), torch=having(*of_torch))
    schema = having(spec=having("template", mlPolicy=ml_policy))
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "clustertrainingruntimes.trainer.kubeflow.org"},
        "spec": {
            "group": "trainer.kubeflow.org",
            "names": {"kind": "ClusterTrainingRuntime"},
            "versions": [{"name": "v1alpha1", "schema": {"openAPIV3Schema": schema}}],
        },
    }
    runtime, job = example("valid/clustertrainingruntime"), example("valid/trainjob")
    pod = runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 6
    del job["spec"]["trainer"]["resourcesPerNode"]["limits"]["nvidia.com/gpu"]
    (tmp_path / "crd.json").write_text(json.dumps(crd))
    (tmp_path / "policy.json").write_text(json.dumps(policy_of(limits={"gpus": 8})))
    flags = ("--crd", tmp_path / "crd.json", "--policy", tmp_path / "policy.json")
    result = jobgate("lint", *flags, "-", stdin=yaml.safe_dump_all([runtime, job]))
    assert result.returncode == (1 if gpus_are_kept else 0), result.stdout + result.stderr
    assert ("[policy/gpus]" in result.stdout) == gpus_are_kept
    assert "[trainjob/gpus-per-node]" in result.stdout
    assert ("the pods get none" in result.stdout) != gpus_are_kept
