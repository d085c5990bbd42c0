#!/usr/bin/env python3
"""Rewrites schemas/kubernetes.json from the /openapi/v3 of a throwaway API server.

It keeps what a CRD that embeds these types would enforce: names, types, required fields and list keys.
"""

import json

from rig.control_plane import ControlPlane
from rig.paths import ROOT
from rig.rest import Json
from rig.wait import wait_for

OUTPUT = ROOT / "schemas" / "kubernetes.json"
DOCUMENTS = ("api/v1", "apis/batch/v1", "apis/autoscaling/v2")
ROOTS = ("PodTemplateSpec", "JobTemplateSpec", "PersistentVolumeClaim", "MetricSpec", "ObjectMeta")

STRING: Json = {"type": "string"}
INT32: Json = {"type": "integer", "format": "int32"}
INT64: Json = {"type": "integer", "format": "int64"}
# Types with their own JSON encoding, written in place wherever they are used.
INLINED: dict[str, Json] = {
    "Quantity": {"x-kubernetes-int-or-string": True, "format": "quantity"},
    "IntOrString": {"x-kubernetes-int-or-string": True},
    "Time": {"type": "string", "format": "date-time"},
    "FieldsV1": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
}


def map_of(**fields: Json) -> Json:
    return {"type": "object", "properties": fields}


# Operators built against a Kubernetes later than 1.34 have these in their CRDs.
NEWER_FIELDS: dict[str, Json] = {
    "ClusterTrustBundleProjection": {"user": INT64},
    "ConfigMapVolumeSource": {"defaultUser": INT64},
    "DownwardAPIVolumeFile": {"user": INT64},
    "DownwardAPIVolumeSource": {"defaultUser": INT64},
    "EmptyDirVolumeSource": {"mode": INT32},
    "GRPCAction": {"mode": STRING},
    "HTTPGetAction": {"protocol": STRING},
    "JobSpec": {"scheduling": {"$ref": "JobScheduling"}},
    "KeyToPath": {"user": INT64},
    "PodCertificateProjection": {"user": INT64, "userAnnotations": {"type": "object", "additionalProperties": STRING}},
    "ProjectedVolumeSource": {"defaultUser": INT64},
    "SecretVolumeSource": {"defaultUser": INT64},
    "ServiceAccountTokenProjection": {"user": INT64},
    "VolumeMount": {"bindMountOptions": {"type": "array", "x-kubernetes-list-type": "set", "items": STRING}},
    "PodSpec": {
        "evictionResponders": {
            "type": "array",
            "x-kubernetes-list-map-keys": ["name"],
            "items": map_of(name=STRING, priority=INT32) | {"required": ["name", "priority"]},
        },
        "schedulingGroup": {"type": "object", "properties": {"podGroupName": STRING}},
        "workloadRef": {
            "type": "object",
            "required": ["name", "podGroup"],
            "properties": {"name": STRING, "podGroup": STRING, "podGroupReplicaKey": STRING},
        },
    },
}
NEWER_TYPES: dict[str, Json] = {
    "JobDisruptionMode": map_of(all=map_of(), single=map_of()),
    "JobScheduling": map_of(
        disruptionMode={"$ref": "JobDisruptionMode"},
        resourceClaims={"type": "array", "items": {"$ref": "PodResourceClaim"}},
        schedulingConstraints={"$ref": "JobSchedulingConstraints"},
        schedulingPolicy=map_of(basic=map_of(), gang=map_of(minCount=INT32)),
    ),
    "JobSchedulingConstraints": map_of(topology={"type": "array", "items": map_of(key=STRING) | {"required": ["key"]}}),
}
NO_LONGER_REQUIRED = {"PodFailurePolicyOnPodConditionsPattern": "status"}


def short_name(reference: str) -> str:
    return reference.rpartition(".")[2]


class Converter:
    """Collects, under short names, the definitions that a set of roots can reach."""

    def __init__(self, published: dict[str, Json]) -> None:
        self._published = published
        self._origins: dict[str, str] = {}
        self.definitions: dict[str, Json] = {}

    def add_root(self, name: str) -> None:
        (full_name,) = (candidate for candidate in self._published if short_name(candidate) == name)
        self._refer_to(full_name)

    def _refer_to(self, full_name: str) -> Json:
        name = short_name(full_name)
        if name in INLINED:
            return INLINED[name]
        if name not in self._origins:
            self._origins[name] = full_name
            self.definitions[name] = self._convert(self._published[full_name])
        elif self._origins[name] != full_name:
            raise ValueError(f"{full_name} and {self._origins[name]} would share one name")
        return {"$ref": name}

    def _convert(self, source: Json) -> Json:
        if reference := source.get("allOf", [source])[0].get("$ref"):
            return self._refer_to(reference.rpartition("/")[2])
        schema: Json = {key: source[key] for key in ("type", "format", "required") if key in source}
        if "x-kubernetes-list-map-keys" in source:
            schema["x-kubernetes-list-map-keys"] = source["x-kubernetes-list-map-keys"]
        if source.get("x-kubernetes-list-type") == "set":
            schema["x-kubernetes-list-type"] = "set"
        for key in ("items", "additionalProperties"):
            if key in source:
                schema[key] = self._convert(source[key])
        if "properties" in source:
            schema["properties"] = {name: self._convert(field) for name, field in source["properties"].items()}
        self._keep_key_defaults(schema)
        return schema

    def _keep_key_defaults(self, schema: Json) -> None:
        """Two ports clash when one says TCP and the other says nothing, so an optional key needs its default."""
        for key in schema.get("x-kubernetes-list-map-keys", []):
            name = schema["items"]["$ref"]
            item = self.definitions[name]
            published = self._published[self._origins[name]]["properties"][key]
            if key not in item.get("required", []) and "default" in published:
                item["properties"][key]["default"] = published["default"]


def download() -> dict[str, Json]:
    published: dict[str, Json] = {}
    with ControlPlane() as cluster:
        wait_for(lambda: all(cluster.api.get(f"/openapi/v3/{path}").ok for path in DOCUMENTS), "/openapi/v3")
        for path in DOCUMENTS:
            published |= cluster.api.get(f"/openapi/v3/{path}").check()["components"]["schemas"]
    return published


def match_crds(definitions: dict[str, Json]) -> None:
    """Makes up for the ways in which the operators' CRDs differ from the API server's own types."""
    definitions.update(NEWER_TYPES)
    for name, fields in NEWER_FIELDS.items():
        definitions[name]["properties"] = dict(sorted((fields | definitions[name]["properties"]).items()))
    for name, field in NO_LONGER_REQUIRED.items():
        definitions[name]["required"] = [other for other in definitions[name]["required"] if other != field]
    # No CRD holds the lists in metadata to their keys.
    for field_schema in definitions["ObjectMeta"]["properties"].values():
        field_schema.pop("x-kubernetes-list-map-keys", None)
        field_schema.pop("x-kubernetes-list-type", None)


def render(definitions: dict[str, Json]) -> str:
    """One definition a line, so that a diff names the types that changed."""
    lines = (f'"{name}":{json.dumps(definitions[name], separators=(",", ":"))}' for name in sorted(definitions))
    return '{"definitions":{\n' + ",\n".join(lines) + "\n}}\n"


def main() -> None:
    converter = Converter(download())
    for root in ROOTS:
        converter.add_root(root)
    match_crds(converter.definitions)
    OUTPUT.write_text(render(converter.definitions))
    print(f"Wrote {len(converter.definitions)} definitions to {OUTPUT.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
