"""Edited pod templates, each judged by the real API server in a dry run and by `jobgate lint`.

POD_EDITS and POD_SEED choose other edits; `pytest -s` prints the figures and each miss.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from pod_edits import Edit, Editor
from rig.figures import tally

TEMPLATES = yaml.safe_load(Path(__file__).with_name("pod_templates.yaml").read_text())
EDITS = int(os.environ.get("POD_EDITS", "3000"))
SEED = int(os.environ.get("POD_SEED", "1"))
LEAST_CAUGHT = 0.98
DRY_RUN = "?dryRun=All&fieldValidation=Strict"


@dataclass(frozen=True)
class Outcome:
    edit: Edit
    status: int  # the API server's: 400 if it cannot decode the pod, 422 if the pod is invalid
    reason: str
    findings: list[dict]  # those of jobgate's that count as an objection

    @property
    def objections(self):
        return [f"{finding['path']}: {finding['message']}" for finding in self.findings]

    @property
    def refused(self):
        return self.status != 201

    def __str__(self):
        return f"{self.edit.description}\n  API server: {self.reason[:300]}\n  jobgate: {self.objections}"


def ask_api_server(cluster, namespace, template):
    metadata = template.get("metadata")
    if metadata is None or isinstance(metadata, dict):
        metadata = {**(metadata or {}), "name": "edited"}
    reply = cluster.api.post(f"/api/v1/namespaces/{namespace}/pods{DRY_RUN}", {**template, "metadata": metadata})
    if reply.status == 403 and ("not found" in reply.text or "no PriorityClass" in reply.text):
        # Admission misses a ServiceAccount or class, which is no fault of the pod. A PodTemplate is only validated.
        body = {"metadata": {"name": "edited"}, "template": template}
        reply = cluster.api.post(f"/api/v1/namespaces/{namespace}/podtemplates{DRY_RUN}", body)
    assert reply.status in (201, 400, 403, 422, 500), reply.text
    return reply.status, "" if reply.ok else reply.json["message"]


def as_job(template):
    """The 2017 TfJob is closest to a bare pod: it has no CRD schema, which would add rules of its own."""
    spec = {"replicaSpecs": [{"template": template}]}
    return {"apiVersion": "tensorflow.org/v1alpha1", "kind": "TfJob", "metadata": {"name": "edited"}, "spec": spec}


def is_objection(finding):
    """Sets the operator's own rules aside. An unknown field is a warning in this kind, and an error in the others."""
    if finding["rule"] in ("schema/unknown-field", "tfjob/key-case"):
        return True
    if finding["rule"] == "input/placeholder":  # About the file, which is not yet what would be sent.
        return False
    return finding["severity"] == "error" and not finding["rule"].startswith("tfjob/")


def ask_jobgate(jobgate, folder, templates):
    file = folder / "jobs.yaml"
    file.write_text("\n---\n".join(json.dumps(as_job(template)) for template in templates))
    run = jobgate("lint", "--output", "json", file)
    assert run.returncode in (0, 1), run.stderr
    results = json.loads(run.stdout)["results"]
    assert all(result["verdict"] != "skipped" for result in results)
    return [list(filter(is_objection, result["findings"])) for result in results]


def compare(cluster, jobgate, folder, edits):
    namespace = cluster.create_namespace()
    objections = ask_jobgate(jobgate, folder, [edit.template for edit in edits])
    return [
        Outcome(edit, *ask_api_server(cluster, namespace, edit.template), found)
        for edit, found in zip(edits, objections, strict=True)
    ]


@pytest.fixture(scope="module")
def outcomes(cluster, jobgate, tmp_path_factory):
    return compare(cluster, jobgate, tmp_path_factory.mktemp("edits"), Editor(TEMPLATES, SEED).edits(EDITS))


def test_both_accept_the_unedited_templates(cluster, jobgate, tmp_path):
    unedited = [Edit(name, template) for name, template in TEMPLATES.items()]
    assert not [str(o) for o in compare(cluster, jobgate, tmp_path, unedited) if o.refused or o.objections]


def test_refuses_no_pod_that_the_api_server_accepts(outcomes):
    accepted = [outcome for outcome in outcomes if not outcome.refused]
    false_refusals = [str(outcome) for outcome in accepted if outcome.objections]
    print(f"\n{len(accepted)} of {len(outcomes)} accepted: {tally(outcome.findings for outcome in accepted)}")
    assert len(accepted) > len(outcomes) / 5
    assert not false_refusals, "\n".join(false_refusals)


# Pods that do not decode are easy to catch, so the others have to reach the mark without them.
@pytest.mark.parametrize("decodes", [False, True], ids=["undecodable", "invalid"])
def test_catches_what_the_api_server_refuses(outcomes, decodes):
    refused = [outcome for outcome in outcomes if outcome.refused and (outcome.status != 400) == decodes]
    missed = [str(outcome) for outcome in refused if not outcome.objections]
    verdicts = tally(outcome.findings for outcome in refused)
    print(f"\n{len(refused)} {'invalid' if decodes else 'undecodable'}: {verdicts}", *missed, sep="\n")
    assert len(refused) > len(outcomes) / 10
    assert len(missed) <= (1 - LEAST_CAUGHT) * len(refused), "\n".join(missed)
