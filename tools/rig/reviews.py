"""AdmissionReviews as an API server would send them, for talking to jobgate without one."""

import base64
import json
import uuid

from rig.control_plane import USERS
from rig.rest import Json


def admission_review(new: Json | None, old: Json | None = None, *, user: str = "alice", **overrides: object) -> Json:
    """A CREATE; with `old` too, an UPDATE; with only `old`, a DELETE. `overrides` replace fields of the request."""
    subject = new or old or {}
    metadata = subject.get("metadata", {})
    group, _, version = subject["apiVersion"].rpartition("/")
    request = {
        "uid": str(uuid.uuid4()),
        "kind": {"group": group, "version": version, "kind": subject["kind"]},
        "resource": {"group": group, "version": version, "resource": subject["kind"].lower() + "s"},
        "name": metadata.get("name", ""),
        "namespace": metadata.get("namespace", "default"),
        "operation": "CREATE" if old is None else "DELETE" if new is None else "UPDATE",
        "userInfo": {"username": user, "groups": [*USERS.get(user, []), "system:authenticated"]},
        "object": new,
        "oldObject": old,
        "dryRun": False,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request | overrides}


def patch_of(response: Json) -> list[Json]:
    """The JSON Patch in a response from /mutate; empty if it has none."""
    operations: list[Json] = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
    return operations
