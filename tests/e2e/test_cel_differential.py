"""jobgate's CEL against the API server's own: in a ValidatingAdmissionPolicy, and in a CRD's validations."""

import collections
import json
import os

import pytest

from cel_expressions import DATA, expressions
from rig.controller import policy_of
from rig.manifests import example
from rig.wait import wait_for

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SEED = int(os.environ.get("JOBGATE_CEL_SEED", "1"))
COUNT = int(os.environ.get("JOBGATE_CEL_COUNT", "400"))


def crd_of(group, kind, schema):
    names = {"kind": kind, "plural": kind.lower() + "s"}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


@pytest.fixture
def samples(cluster, namespace):
    """Installs a CRD with this schema, and gives a function that tries to create one of its objects."""
    group = f"{namespace}.example.com"
    collection = f"/apis/{group}/v1/namespaces/{namespace}/samples"

    def install(schema):
        cluster.api.post(CRDS, crd_of(group, "Sample", schema)).check()
        wait_for(lambda: cluster.api.get(collection).ok, "the CRD to be served")
        head = {"apiVersion": f"{group}/v1", "kind": "Sample"}

        def try_create(body):
            # The API server answers 503 for a moment while it replaces a new CRD's storage.
            reply = cluster.api.post(collection + "?dryRun=All", body | head)
            return [reply] if reply.status != 503 else None

        return lambda body: wait_for(lambda: try_create(body), "the CRD's storage")[0]

    yield install
    cluster.api.delete(f"{CRDS}/samples.{group}")


def labels_by_api_server(cluster, namespace, create, sources):
    """One policy holds them all, and an object's name picks the one to evaluate."""
    rule = {"apiGroups": [f"{namespace}.example.com"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
    validations = [
        {"expression": f"object.metadata.name != 'e{i}' || ({source})", "message": "is false"}
        for i, source in enumerate(sources)
    ]
    validations.append({"expression": "object.metadata.name != 'probe'"})
    paths = [f"{ADMISSION}/validatingadmissionpolicies", f"{ADMISSION}/validatingadmissionpolicybindings"]
    specs = [
        {"matchConstraints": {"resourceRules": [rule]}, "validations": validations},
        {"policyName": namespace, "validationActions": ["Deny"]},
    ]

    def label(name):
        reply = create({"metadata": {"name": name}, "data": DATA})
        return "true" if reply.ok else "false" if reply.json["message"].endswith("is false") else "error"

    try:
        for path, spec in zip(paths, specs, strict=True):
            cluster.api.post(path, {"metadata": {"name": namespace}, "spec": spec}).check()
        wait_for(lambda: label("probe") != "true", "the admission policy to be in force")
        return [label(f"e{i}") for i in range(len(sources))]
    finally:
        for path in paths:
            cluster.api.delete(f"{path}/{namespace}")


def labels_by_jobgate(jobgate, tmp_path, sources):
    rules = [{"name": f"e{i}", "expression": each, "message": "m", "fix": "f"} for i, each in enumerate(sources)]
    (tmp_path / "policy.json").write_text(json.dumps(policy_of(custom=rules)))
    job = example("valid/jaxjob") | {"data": DATA}
    linted = jobgate("lint", "--policy", tmp_path / "policy.json", "-o", "json", "-", stdin=json.dumps(job))
    assert linted.stdout, linted.stderr
    [result] = json.loads(linted.stdout)["results"]
    failed = {finding["rule"]: "false" if finding["message"] == "m" else "error" for finding in result["findings"]}
    return [failed.get(f"custom/e{i}", "true") for i in range(len(sources))]


def test_random_expressions_agree_with_the_api_server(cluster, namespace, samples, jobgate, tmp_path):
    create = samples({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
    sources = expressions(SEED, COUNT, "object.data")
    theirs = labels_by_api_server(cluster, namespace, create, sources)
    ours = labels_by_jobgate(jobgate, tmp_path, sources)
    differences = [f"{a}, not {b}: {source}" for source, a, b in zip(sources, theirs, ours, strict=True) if a != b]
    print(f"\n{len(sources) - len(differences)} of {len(sources)} expressions agree")
    assert not differences, "\n".join(differences)
    assert all(collections.Counter(theirs)[label] > COUNT // 10 for label in ("true", "false", "error"))


def test_a_crds_own_rules_agree_with_the_api_server(samples, jobgate, tmp_path):
    def having(*rules, **schema):
        return schema | {"x-kubernetes-validations": [r if isinstance(r, dict) else {"rule": r} for r in rules]}

    text = {"type": "string", "maxLength": 40}
    unordered = {"type": "array", "maxItems": 4, "items": text, "x-kubernetes-list-type": "set"}
    extra = having(
        {"rule": "self.low <= self.high", "messageExpression": "'above %d'.format([self.high])", "fieldPath": ".low"},
        "!has(self.max__dash__wait) || self.max__dash__wait < duration('1h')",
        "!has(self.a) || self.a == self.b",
        "self.low == oldSelf.low",
        {"rule": "oldSelf.hasValue() || self.low != 3", "optionalOldSelf": True},
        type="object",
        properties={
            "low": {"type": "integer", "default": 1},
            "high": {"type": "integer", "default": 5},
            "max-wait": text | {"format": "duration"},
            "at": having("self.getFullYear() > 2000", **text, format="date-time"),
            "share": having("self / 2.0 < 1.0", type="number"),
            "a": unordered,
            "b": unordered,
            "hosts": {"type": "object", "maxProperties": 4, "additionalProperties": having("isIP(self)", **text)},
        },
    )
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": {"extra": extra}}
    schema = having("self.metadata.name.size() < 12", type="object", properties={"spec": spec})
    create = samples(schema)
    (tmp_path / "crd.json").write_text(json.dumps(crd_of("kubeflow.org", "JAXJob", schema)))
    passing = [{}, {"max-wait": "5m"}, {"share": 1}, {"a": ["x", "y"], "b": ["y", "x"]}, {"hosts": {"a": "::1"}}]
    failing = [{"low": 6}, {"low": 3}, {"max-wait": "2h"}, {"share": 2}, {"a": ["x"]}, {"hosts": {"a": "b"}}]
    failing += [{"at": "1999-01-01T00:00:00Z"}]
    cases = [({"name": "fit"}, each, each in passing) for each in passing + failing]
    cases += [({"generateName": "fit-"}, {}, True), ({"generateName": "fitting-"}, {}, False)]
    for metadata, fields, valid in cases:
        job = example("valid/jaxjob") | {"metadata": metadata}
        job["spec"]["extra"] = fields
        reply = create(job)
        linted = jobgate("lint", "--crd", tmp_path / "crd.json", "-", stdin=json.dumps(job))
        assert (reply.ok, "input/crd-rule" not in linted.stdout) == (valid, valid), reply.text + linted.stdout
        if fields == {"low": 6}:
            assert "above 5" in linted.stdout
            assert "spec.extra.low" in linted.stdout
