"""A real API server with jobgate in front of it, as a user meets it."""

import json

import pytest

from rig import kinds
from rig.crds import install_crds
from rig.manifests import INVALID_EXAMPLES, VALID_EXAMPLES, example, load
from rig.paths import EXAMPLES
from rig.rest import JSON_PATCH

NO_LOG_DIR = EXAMPLES / "invalid" / "tfjob-2017-no-log-dir.yaml"
THREE_FAULTS = EXAMPLES / "invalid" / "pytorchjob-three-faults.yaml"


def by_api_version(paths):
    """Neighbours then share a CRD, which keeps swaps of the two MPIJob versions few."""
    return sorted(paths, key=lambda path: load(path)["apiVersion"])


def example_id(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.fixture
def kubectl(cluster, namespace):
    return lambda *args, **options: cluster.kubectl("--namespace", namespace, *args, **options)


def test_the_tfjob_without_a_log_directory_is_refused(gate, cluster, namespace, kubectl):
    result = kubectl("apply", "-f", NO_LOG_DIR, check=False)
    assert result.returncode == 1
    assert 'The TfJob "mnist-no-log-dir" is invalid' in result.stderr
    assert "spec.tensorboard.logDir" in result.stderr
    assert cluster.api.get(kinds.TFJOB_2017.path(namespace)).json["items"] == []


@pytest.mark.parametrize("flags", [[], ["--server-side"], ["--dry-run=server"]], ids=str)
def test_kubectl_prints_all_three_faults_with_their_paths(gate, kubectl, flags):
    result = kubectl("apply", "-f", THREE_FAULTS, *flags, check=False)
    assert result.returncode == 1
    for field in ("Master.replicas", "Worker.restartPolicy", "Worker.template.spec.containers[0].resources"):
        assert f"spec.pytorchReplicaSpecs.{field}" in result.stderr


def test_a_refusal_has_one_cause_for_each_fault(gate, cluster, namespace):
    reply = cluster.create(load(THREE_FAULTS), namespace)
    assert (reply.status, reply.json["reason"]) == (422, "Invalid")
    causes = reply.json["details"]["causes"]
    assert len(causes) == 3
    assert all(cause["field"] in reply.json["message"] for cause in causes)


def test_a_stored_tfjob_shows_its_defaults(gate, kubectl):
    kubectl("apply", "-f", EXAMPLES / "valid" / "tfjob-2017.yaml")
    stored = json.loads(kubectl("get", kinds.TFJOB_2017.resource, "mnist", "-o", "json").stdout)
    roles = [(role["tfReplicaType"], role["replicas"], role["tfPort"]) for role in stored["spec"]["replicaSpecs"]]
    assert roles == [("MASTER", 1, 2222), ("WORKER", 2, 2222)]


def test_a_server_side_dry_run_shows_the_defaults_and_stores_nothing(gate, cluster, namespace, kubectl):
    result = kubectl("apply", "-f", EXAMPLES / "valid" / "tfjob.yaml", "--dry-run=server", "-o", "json")
    chief = json.loads(result.stdout)["spec"]["tfReplicaSpecs"]["Chief"]
    assert (chief["replicas"], chief["restartPolicy"]) == (1, "Never")
    (port,) = chief["template"]["spec"]["containers"][0]["ports"]
    assert (port["name"], port["containerPort"]) == ("tfjob-port", 2222)
    assert cluster.api.get(kinds.TFJOB.path(namespace)).json["items"] == []


def test_a_generated_name_is_judged_at_its_final_length(gate, cluster, namespace):
    job = example("valid/pytorchjob")
    del job["metadata"]["name"]
    # Five random characters and "-worker-2" bring 49 to the 63 that a Service's name may have.
    job["metadata"]["generateName"] = "a" * 49
    created = cluster.create(job, namespace).check()
    assert created["spec"]["pytorchReplicaSpecs"]["Worker"]["restartPolicy"] == "OnFailure"
    job["metadata"]["generateName"] = "a" * 50
    assert cluster.create(job, namespace).status == 422


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
@pytest.mark.parametrize("path", by_api_version(VALID_EXAMPLES), ids=example_id)
def test_applying_twice_changes_nothing(gate, cluster, namespace, kubectl, path, flags):
    manifest = load(path)
    kind = kinds.kind_of(manifest)
    install_crds(cluster, kind)
    try:
        first, second = (json.loads(kubectl("apply", "-f", path, "-o", "json", *flags).stdout) for _ in range(2))
        assert second["spec"] == first["spec"]
        assert second["metadata"]["resourceVersion"] == first["metadata"]["resourceVersion"]
    finally:
        cluster.api.delete(kind.path(namespace, manifest["metadata"]["name"]))  # a cluster runtime would outlive us


@pytest.fixture(scope="module")
def linted(jobgate):
    """Each example's result, from one run so that a TrainJob finds its runtime."""
    report = json.loads(jobgate("lint", "--output", "json", *VALID_EXAMPLES, *INVALID_EXAMPLES).stdout)
    return {result["file"]: result for result in report["results"]}


@pytest.mark.parametrize("path", by_api_version(VALID_EXAMPLES + INVALID_EXAMPLES), ids=example_id)
def test_lint_and_the_api_server_agree(gate, cluster, namespace, linted, path):
    manifest = load(path)
    install_crds(cluster, kinds.kind_of(manifest))
    reply = cluster.create(manifest, namespace, dry_run=True)
    result = linted[str(path)]
    if path in VALID_EXAMPLES:
        assert (result["verdict"], result["findings"]) == ("allow", [])
        # This server has no cluster access, so it cannot know a TrainJob's runtime, and says so.
        partly = ["checked only in part" in warning for warning in reply.warnings]
        assert (reply.status, partly) == (201, [True] if manifest["kind"] == "TrainJob" else []), reply.text
    else:
        assert result["verdict"] == "deny"
        assert reply.status == 422, reply.text
        errors = {finding["path"] for finding in result["findings"] if finding["severity"] == "error"}
        assert {cause["field"] for cause in reply.json["details"]["causes"]} == errors


@pytest.fixture
def invalid_job(cluster, namespace, start_gate):
    """The URL path of a broken job with a finalizer, stored before jobgate was installed."""
    job = load(THREE_FAULTS)
    job["metadata"]["finalizers"] = ["example.com/archive-logs"]
    cluster.create(job, namespace).check()
    start_gate().register(cluster, namespace)
    return kinds.PYTORCHJOB.path(namespace, job["metadata"]["name"])


def test_a_stored_invalid_job_can_be_suspended(cluster, invalid_job):
    before = cluster.api.get(invalid_job).check()["spec"]
    after = cluster.api.patch(invalid_job, {"spec": {"runPolicy": {"suspend": True}}}).check()["spec"]
    assert after == before | {"runPolicy": {"suspend": True}}


def test_a_stored_invalid_job_can_be_deleted_and_lose_its_finalizer(cluster, invalid_job):
    cluster.api.delete(invalid_job).check()
    assert cluster.api.get(invalid_job).ok
    cluster.api.patch(invalid_job, [{"op": "remove", "path": "/metadata/finalizers"}], JSON_PATCH).check()
    assert cluster.api.get(invalid_job).status == 404


def test_a_stored_invalid_job_can_be_mended_one_fault_at_a_time(cluster, invalid_job):
    cluster.api.patch(invalid_job, {"spec": {"pytorchReplicaSpecs": {"Master": {"replicas": 1}}}}).check()


def test_an_update_is_refused_only_for_the_fault_that_it_adds(cluster, invalid_job):
    reply = cluster.api.patch(invalid_job, {"spec": {"pytorchReplicaSpecs": {"Master": {"restartPolicy": "Maybe"}}}})
    assert reply.status == 422
    fields = [cause["field"] for cause in reply.json["details"]["causes"]]
    assert fields == ["spec.pytorchReplicaSpecs.Master.restartPolicy"]
