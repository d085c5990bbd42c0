"""Earlier releases, built once from git's history. `python -m rig.released binary` builds them ahead of the tests."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from rig.paths import ROOT, tools_dir

LAST_RELEASE = "cb9942e"
# What each of these stored must open in this build.
RELEASES = (LAST_RELEASE, "375da2d")


class MissingHistoryError(RuntimeError):
    pass


def released_source(commit: str) -> Path:
    folder = tools_dir() / f"release-{commit}"
    if folder.is_dir():
        return folder
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode != 0:
        raise MissingHistoryError(
            f"cannot read the release {commit} from git's history ({archive.stderr.decode().strip()}). "
            "Use a full clone; in a shallow one, run git fetch --unshallow"
        )
    tools_dir().mkdir(parents=True, exist_ok=True)
    # The folder gets its name when it is whole.
    with tempfile.TemporaryDirectory(dir=tools_dir()) as scratch:
        subprocess.run(["tar", "--extract", "--one-top-level=source"], cwd=scratch, input=archive.stdout, check=True)
        Path(scratch, "source").rename(folder)
    return folder


def _httplib_folder() -> Path:
    if given := os.environ.get("JOBGATE_HTTPLIB"):
        return Path(given).resolve()
    return Path(subprocess.check_output([ROOT / "tools" / "install.sh", "httplib"], text=True).strip()) / "include"


def released_binary(commit: str, optimised: bool = False) -> Path:
    """$JOBGATE_RELEASED stands for the last release. An optimised binary is static, as the shipped one is."""
    if commit == LAST_RELEASE and (given := os.environ.get("JOBGATE_RELEASED")):
        return Path(given)
    source = released_source(commit)
    build = source / ("build-static" if optimised else "build")
    if not (build / "jobgate").is_file():
        options = [
            f"-DJOBGATE_STATIC_SOURCES={tools_dir() / 'static'}" if optimised else "-DCMAKE_BUILD_TYPE=None",
            # A release that finds the header here downloads none.
            f"-DCMAKE_INCLUDE_PATH={_httplib_folder()}",
            f"-DCMAKE_PROJECT_INCLUDE={ROOT / 'cmake' / 'Ccache.cmake'}",
        ]
        subprocess.run(["cmake", "-S", source, "-B", build, "-GNinja", "--log-level=WARNING", *options], check=True)
        jobs = len(os.sched_getaffinity(0))
        subprocess.run(["cmake", "--build", build, "--target", "jobgate", f"--parallel={jobs}"], check=True)
    return build / "jobgate"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["source", "binary"])
    prepare = released_source if parser.parse_args().what == "source" else released_binary
    try:
        for commit in RELEASES:
            print(prepare(commit))
    except MissingHistoryError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
