"""`jobgate status` knows every status that SkyPilot has."""

import json
import re

import pytest

from rig.paths import EXAMPLES

SAVED = ("--sky-status", EXAMPLES / "skypilot" / "status.json", "--sky-queue", EXAMPLES / "skypilot" / "queue.txt")


@pytest.fixture
def status(jobgate, tmp_path):
    def run(clusters, queues, *args):
        (tmp_path / "queue.json").write_text(json.dumps(queues, indent=2))
        files = ("--sky-status", "-", "--sky-queue", tmp_path / "queue.json")
        result = jobgate("status", *files, "--output", "json", *args, stdin=json.dumps(clusters))
        assert result.returncode == 0, result.stderr
        return {row["name"]: row for row in json.loads(result.stdout)["candidates"]}

    return run


def test_knows_each_pair_of_skypilots_statuses(sky, status):
    real = sky("statuses")
    pairs = {f"{cluster}-{job}": (cluster, job) for cluster in real["cluster"] for job in real["job"]}
    rows = status(
        [{"name": name, "status": cluster} for name, (cluster, _) in pairs.items()],
        {name: [{"job_id": 1, "status": job}] for name, (_, job) in pairs.items()},
    )
    assert rows.keys() == pairs.keys()
    assert not [row for row in rows.values() if row["reason"].startswith("Unknown")]
    assert {job: rows[f"UP-{job}"]["state"] in ("Succeeded", "Failed") for job in real["job"]} == real["job"]


def test_lists_a_candidate_that_never_launched(jobgate):
    lines = jobgate("status", *SAVED, "--expect", "try-a100,try-l4,try-t4,try-h100").stdout.splitlines()
    assert [re.split(" {3,}", line)[4:7] for line in lines] == [
        ["RESULT", "STATE", "REASON"],
        ["FINISHED", "Succeeded", "JobSucceeded"],
        ["RUNNING", "Running", "JobRunning"],
        ["INIT", "Pending", "ClusterStarting"],
        ["TERMINATED", "Failed", "NoCluster"],
    ]


def test_a_success_outlives_its_cluster(jobgate, status, tmp_path):
    previous = tmp_path / "previous.json"
    previous.write_text(jobgate("status", *SAVED, "--output", "json").stdout)
    rows = status([], {}, "--previous", previous)
    assert (rows["try-a100"]["result"], rows["try-l4"]["result"]) == ("FINISHED", "TERMINATED")
