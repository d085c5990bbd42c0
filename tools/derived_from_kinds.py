"""Prints a file that follows from `jobgate kinds -o json`, which it reads from standard input.

Usage: derived_from_kinds.py resources|argocd
"""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

HEALTH_SCRIPT = Path(__file__).resolve().parents[1] / "manifests" / "argocd" / "health.lua"
# Their status has another shape, and a key for one would replace any check that Argo CD has for it.
GROUPS_LEFT_TO_ARGO_CD = {"batch", "ray.io", "leaderworkerset.x-k8s.io"}


def group_of(kind: dict[str, Any]) -> str:
    return str(kind["apiVersion"].rpartition("/")[0])


def resources(kinds: list[dict[str, Any]]) -> str:
    """What the chart's value `kinds` may name."""
    return "\n".join(sorted({f"{kind['plural']}.{group_of(kind)}" for kind in kinds}))


def argocd(kinds: list[dict[str, Any]]) -> str:
    """A patch for Argo CD's ConfigMap that gives each kind of job the health script."""
    jobs = (kind for kind in kinds if kind["job"] and group_of(kind) not in GROUPS_LEFT_TO_ARGO_CD)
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
    in_kubernetes = [kind for kind in json.load(sys.stdin)["kinds"] if kind["apiVersion"]]
    print({"resources": resources, "argocd": argocd}[sys.argv[1]](in_kubernetes))
