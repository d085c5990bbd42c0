"""The built-in schemas are well formed, and agree with the operators' own CRDs."""

import pytest
import yaml

from rig import kinds
from rig.crds import real_crd
from rig.paths import ROOT

BOUNDS = {"enum", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "pattern"}
KEYWORDS = BOUNDS | {
    "type",
    "format",
    "properties",
    "additionalProperties",
    "items",
    "required",
    "default",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-preserve-unknown-fields",
}
SCHEMA_FILES = ["kubernetes.json", "tfjob.yaml", "kubeflow.yaml", "trainer.yaml", "jobset.yaml", "volcano.yaml"]
SCHEMA_FILES += ["ray.yaml", "batch.yaml", "lws.yaml"]


@pytest.fixture(scope="module")
def definitions():
    merged = {}
    for name in SCHEMA_FILES:
        found = yaml.safe_load((ROOT / "schemas" / name).read_text())["definitions"]
        assert not merged.keys() & found.keys(), f"{name} repeats a definition's name"
        merged |= found
    return merged


def children(schema):
    """Each schema directly inside this one, by the step that leads to it."""
    steps = {f".{name}": field for name, field in schema.get("properties", {}).items()}
    return steps | {
        step: schema[key] for key, step in (("items", "[]"), ("additionalProperties", ".*")) if key in schema
    }


def pairs(real, ours, definitions, path):
    """Yields (path, the CRD's schema, ours or None) for every field of a CRD."""
    if ours and "$ref" in ours:
        ours = definitions[ours["$ref"]]
    yield path, real, ours
    if ours is not None and not ours.get("x-kubernetes-preserve-unknown-fields"):
        for step, child in children(real).items():
            yield from pairs(child, children(ours).get(step), definitions, path + step)


WITH_A_CRD_SCHEMA = [kind for kind in kinds.GATED_KINDS if kind != kinds.TFJOB_2017 and kind.group != "batch"]


@pytest.fixture(params=WITH_A_CRD_SCHEMA, ids=lambda kind: kind.schema)
def fields(request, definitions):
    crd = real_crd(request.param)
    if crd is None:
        pytest.skip("the operators' CRDs are not in ../shared/crds")
    real = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return list(pairs(real, definitions[request.param.schema], definitions, ""))


def type_of(schema):
    if schema.get("x-kubernetes-int-or-string"):
        # A CRD marks a quantity by its pattern.
        return "quantity" if "pattern" in schema or schema.get("format") == "quantity" else "int-or-string"
    return schema["type"], schema.get("format")


def constraints(schema):
    """What a schema demands beyond its type, as a set."""
    found = {f"required {name}" for name in schema.get("required", [])}
    for key in (BOUNDS | {"x-kubernetes-list-map-keys"}) & schema.keys():
        found.add(f"{key} {sorted(schema[key]) if isinstance(schema[key], list) else schema[key]}")
    if schema.get("x-kubernetes-list-type") == "set":
        found.add("set")
    return found


def test_schemas_use_only_the_supported_keywords(definitions):
    pending = list(definitions.items())
    while pending:
        path, schema = pending.pop()
        if "$ref" in schema:
            assert list(schema) == ["$ref"], path
            assert schema["$ref"] in definitions, path
            continue
        assert schema.keys() <= KEYWORDS, path
        assert schema.get("format") in (None, "int32", "int64", "date-time", "quantity"), path
        assert set(schema.get("required", [])) <= schema.get("properties", {}).keys(), path
        pending += [(path + step, child) for step, child in children(schema).items()]


def test_every_kind_has_a_root_definition(definitions):
    for kind in kinds.GATED_KINDS:
        assert list(definitions[kind.schema]["properties"]) == ["apiVersion", "kind", "metadata", "spec", "status"]


def test_each_field_of_the_real_crd_is_known_with_the_same_type(fields):
    assert [path for path, _, ours in fields if ours is None] == []
    retyped = {path for path, real, ours in fields if type_of(real) != type_of(ours)}
    assert retyped <= {".spec.trainer.numProcPerNode"}  # also a string until Trainer v2.1


def test_no_schema_is_stricter_than_the_real_crd(fields):
    stricter = {path: constraints(ours) - constraints(real) for path, real, ours in fields if ours}
    stricter[""].discard("required spec")  # Some CRDs take an object with no spec, which runs nothing.
    assert {path: extra for path, extra in stricter.items() if extra} == {}
