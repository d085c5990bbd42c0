"""`jobgate why NAME` of a job whose status says that it runs, and that has no pod."""

import json

import pytest

METADATA = {"name": "j", "namespace": "ml", "uid": "j", "creationTimestamp": "2026-06-01T11:00:00Z"}
TEMPLATE = {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "r.io/a:1"}]}}
JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": METADATA,
    "spec": {"template": TEMPLATE},
    "status": {"active": 1, "ready": 1, "startTime": "2026-06-01T11:00:00Z"},
}
ON_ANOTHER_CLUSTER = JOB | {"spec": {"template": TEMPLATE, "managedBy": "kueue.x-k8s.io/multikueue"}}
ON_A_SHARED_RAY_CLUSTER = {
    "apiVersion": "ray.io/v1",
    "kind": "RayJob",
    "metadata": METADATA,
    "spec": {"entrypoint": "python a.py", "submissionMode": "HTTPMode", "clusterSelector": {"ray.io/cluster": "all"}},
    "status": {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING", "rayClusterName": "all"},
}


@pytest.mark.parametrize(
    ("job", "knows_pods", "outlooks"),
    [(JOB, True, ["unknown"]), (JOB, False, []), (ON_ANOTHER_CLUSTER, True, []), (ON_A_SHARED_RAY_CLUSTER, True, [])],
    ids=["lost", "pods-not-read", "on-another-cluster", "on-a-shared-ray-cluster"],
)
def test_its_word_is_doubted_only_if_it_should_have_pods_here(jobgate, job, knows_pods, outlooks):
    complete = ["jobs.batch", "rayjobs.ray.io", "rayclusters.ray.io", "events", *(["pods"] if knows_pods else [])]
    snapshot = {"apiVersion": "jobgate.dev/v1alpha1", "kind": "Snapshot", "takenAt": "2026-06-01T12:00:00Z"}
    snapshot |= {"namespaces": ["ml"], "complete": complete, "items": [job]}
    result = jobgate("why", f"{job['kind']}/j", "-n", "ml", "--snapshot", "-", "-o", "json", stdin=json.dumps(snapshot))
    assert [cause["outlook"] for cause in json.loads(result.stdout)["causes"]] == outlooks
    assert result.returncode == (1 if outlooks else 0)
