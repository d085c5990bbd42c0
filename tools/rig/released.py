"""Earlier releases, built once from git's history."""

import os
import subprocess
from pathlib import Path

from rig.paths import ROOT, tools_dir

LAST_RELEASE = "cb9942e"


def released_source(commit: str) -> Path:
    folder = tools_dir() / f"release-{commit}"
    if not (folder / "CMakeLists.txt").is_file():
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE)
        if archive.returncode != 0:
            raise RuntimeError(f"this clone lacks {commit}: run git fetch --unshallow")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
    return folder


def released_binary(commit: str, optimised: bool = False) -> Path:
    """$JOBGATE_RELEASED, if that is set. An optimised binary is static, as the shipped one is."""
    if given := os.environ.get("JOBGATE_RELEASED"):
        return Path(given)
    source = released_source(commit)
    build = source / ("build-static" if optimised else "build")
    option = f"-DJOBGATE_STATIC_SOURCES={tools_dir() / 'static'}" if optimised else "-DCMAKE_BUILD_TYPE=None"
    subprocess.run(["cmake", "-S", source, "-B", build, "-GNinja", option], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "jobgate", f"--parallel={os.cpu_count()}"], check=True)
    return build / "jobgate"
