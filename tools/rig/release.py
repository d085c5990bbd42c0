"""The files of a release, made by the project's own script from the build folder of the binary under test."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

from rig.paths import ROOT, jobgate_binary
from rig.rest import Json


def make_release_files(dist: Path, *steps: str, **variables: str) -> list[Path]:
    """Runs steps of tools/release.sh, and returns the files that they made."""
    env = {**os.environ, "BUILD_DIR": str(jobgate_binary().parent), "DIST_DIR": str(dist), **variables}
    result = subprocess.run([ROOT / "tools" / "release.sh", *steps], env=env, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return [Path(line) for line in result.stdout.splitlines()]


def unpack_image(archive: Path, root: Path) -> Json:
    """Writes an image's file system to `root`. Returns its configuration, with its `tags`."""
    with tarfile.open(archive) as image:

        def read(name: str) -> bytes:
            member = image.extractfile(name)
            return member.read() if member else b""

        (manifest,) = json.loads(read("manifest.json"))
        root.mkdir(parents=True, exist_ok=True)
        for layer in manifest["Layers"]:
            subprocess.run(["tar", "--extract", "--directory", root], input=read(layer), check=True)
        return {**json.loads(read(manifest["Config"])), "tags": manifest["RepoTags"]}
