"""The manifests under examples/."""

from pathlib import Path

import yaml

from rig.paths import EXAMPLES
from rig.rest import Json

VALID_EXAMPLES = sorted((EXAMPLES / "valid").glob("*.yaml"))
INVALID_EXAMPLES = sorted((EXAMPLES / "invalid").glob("*.yaml"))


def load(path: Path) -> Json:
    manifest: Json = yaml.safe_load(path.read_text())
    return manifest


def example(name: str) -> Json:
    """A fresh copy of one example, such as "valid/pytorchjob"."""
    return load(EXAMPLES / f"{name}.yaml")
