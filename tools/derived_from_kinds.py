"""Prints a file that follows from `jobgate kinds -o json`, which it reads from standard input.

Usage: derived_from_kinds.py chart|argocd
"""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

HEALTH_SCRIPT = Path(__file__).resolve().parents[1] / "manifests" / "argocd" / "health.lua"
# Their status has another shape, and a key for one would replace any check that Argo CD has for it.
GROUPS_LEFT_TO_ARGO_CD = {"batch", "ray.io", "leaderworkerset.x-k8s.io"}
# The one part of a Job's selector that differs in a declared kind's.
JOB_TEMPLATES = '[object[?"spec"][?"template"].orValue({})]'


def group_of(kind: dict[str, Any]) -> str:
    return str(kind["apiVersion"].rpartition("/")[0])


def resource_of(kind: dict[str, Any]) -> str:
    return f"{kind['plural']}.{group_of(kind)}".removesuffix(".")


def condition_parts(kind: dict[str, Any], kinds: list[dict[str, Any]]) -> dict[str, Any]:
    """What decides which objects of a kind the API server sends, as in src/deploy/kind_conditions.cpp."""
    parents = [
        parent
        for parent in kinds
        for child in parent["children"]
        if resource_of(child) == resource_of(kind) and not child["limitsHold"]
    ]
    return {
        "group": group_of(kind),
        "resource": kind["plural"],
        "training": kind["training"],
        "madeBy": list(dict.fromkeys(parent["controller"]["name"] for parent in parents)),
        "selector": kind["selector"],
        "deviceSelector": kind["deviceSelector"],
        "selectedByNames": kind["selectedByNames"],
    }


def chart(kinds: list[dict[str, Any]], controllers: list[dict[str, Any]]) -> str:
    """What the chart needs to fit the webhooks to its values, since it cannot run the binary."""
    conditions = [condition_parts(kind, kinds) for kind in kinds]
    (job,) = (kind for kind in kinds if resource_of(kind) == "jobs.batch")
    before, after = job["selector"].split(JOB_TEMPLATES)
    catalog = {
        "resources": sorted({resource_of(kind) for kind in kinds}),
        "controllers": controllers,
        "conditions": [parts for parts in conditions if parts["madeBy"] or parts["selector"]],
        "selector": {"beforeTemplates": before, "afterTemplates": after},
        "deviceSelector": {"afterTemplates": job["deviceSelector"].removeprefix(JOB_TEMPLATES)},
    }
    return json.dumps(catalog, indent=2)


def argocd(kinds: list[dict[str, Any]]) -> str:
    """A patch for Argo CD's ConfigMap that gives each kind of job the health script."""
    jobs = (kind for kind in kinds if kind["job"] and kind["training"] and group_of(kind) not in GROUPS_LEFT_TO_ARGO_CD)
    first, *others = sorted({f"resource.customizations.health.{group_of(kind)}_{kind['kind']}" for kind in jobs})
    return "\n".join(
        [
            "# Written by `make manifests`, from health.lua.",
            "data:",
            f"  {first}: &health |",
            textwrap.indent(HEALTH_SCRIPT.read_text().rstrip(), "    "),
            *(f"  {key}: *health" for key in others),
        ]
    )


if __name__ == "__main__":
    listed = json.load(sys.stdin)
    in_kubernetes = [kind for kind in listed["kinds"] if kind["apiVersion"]]
    print(chart(in_kubernetes, listed["controllers"]) if sys.argv[1] == "chart" else argocd(in_kubernetes))
