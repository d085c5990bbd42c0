"""The build installs what it lacks, takes one header of cpp-httplib, and links only as it was asked to."""

import os
import shutil
import subprocess
import sys

import pytest

from rig.paths import ROOT
from rig.released import LAST_RELEASE


def configure_httplib(folder, **environment):
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\ninclude({ROOT}/cmake/Httplib.cmake)\n"
    )
    command = [shutil.which("cmake"), "-B", "build", "-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    return " ".join(result.stderr.split())


def test_another_header_is_refused(tmp_path):
    (tmp_path / "httplib.h").write_text('#define CPPHTTPLIB_VERSION "0.43.2"\n')
    assert "is not the header of cpp-httplib" in configure_httplib(tmp_path, JOBGATE_HTTPLIB=str(tmp_path))


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def offline_tools(tmp_path):
    """An environment in which each download from conda-forge fails."""
    write_script(tmp_path / "tools/venv/bin/python", "echo no route to conda-forge >&2; exit 1")
    shutil.copy(ROOT / "tools/requirements.txt", tmp_path / "tools/venv/installed.txt")
    return {"PATH": os.environ["PATH"], "JOBGATE_TOOLS": str(tmp_path / "tools")}


def test_a_builder_without_conda_forge_is_told_how_to_give_the_header(tmp_path, offline_tools):
    said = configure_httplib(tmp_path, **offline_tools)
    assert "no route to conda-forge" in said
    assert "set JOBGATE_HTTPLIB to a folder" in said


def test_a_control_plane_that_cannot_be_installed_is_a_failure_each_time(offline_tools):
    for _ in range(2):
        command = [ROOT / "tools/install.sh", "control-plane"]
        result = subprocess.run(command, env=offline_tools, capture_output=True, text=True)
        assert (result.returncode, "no route to conda-forge" in result.stderr) == (1, True)


@pytest.fixture
def make(tmp_path):
    """Runs the Makefile on a small project, whose binary prints how it was configured."""
    write_script(tmp_path / "tools/install.sh", "")
    for folder in ("cmake", "schemas", "src"):
        (tmp_path / folder).mkdir()
    (tmp_path / "src/main.cpp").write_text('extern "C" int puts(const char*);\nint main() { puts(KIND); }\n')
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.22)
        project(p CXX)
        add_executable(jobgate src/main.cpp)
        target_compile_definitions(jobgate PRIVATE KIND="$<IF:$<BOOL:${JOBGATE_STATIC_SOURCES}>,static,shared>")
        install(PROGRAMS tools/install.sh TYPE BIN RENAME jobgate)
        """
    )

    def run(*arguments):
        command = ["make", "-f", ROOT / "Makefile", *arguments]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_make_stops_if_it_cannot_have_the_static_sources(tmp_path, make):
    write_script(tmp_path / "tools/install.sh", '[ "$1" != static ]')
    result = make()
    assert result.returncode != 0
    assert "make JOBGATE_LINK=shared" in result.stderr
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize("link", ["", "dynamic", "clean", "static shared"])
def test_make_refuses_an_unknown_kind_of_binary(make, link):
    result = make(f"JOBGATE_LINK={link}")
    assert (result.returncode, "must be static or shared" in result.stderr) == (2, True)


def test_make_keeps_the_kind_of_binary_until_it_is_told_and_then_says_so(tmp_path, make):
    for arguments, kind, said in (
        (["JOBGATE_LINK=shared"], "shared", "is a shared binary."),
        ([], "shared", "is a shared binary."),
        (["static"], "static", "is a static binary in place of the shared one."),
    ):
        assert said in make(*arguments).stdout
        assert subprocess.check_output(tmp_path / "build/jobgate", text=True).strip() == kind


def test_make_install_copies_the_binary_that_was_built_and_never_builds(tmp_path, make):
    def install():
        return make("install", f"DESTDIR={tmp_path / 'root'}", "PREFIX=/opt/a b")

    assert "There is nothing to install" in install().stderr
    assert not (tmp_path / "build").exists()

    assert make().returncode == 0
    write_script(tmp_path / "tools/install.sh", "exit 1")
    (tmp_path / "build/build.ninja").unlink()
    assert install().returncode == 0
    assert subprocess.check_output(tmp_path / "root/opt/a b/bin/jobgate", text=True) == "static\n"

    later = (tmp_path / "build/link").stat().st_mtime + 1
    os.utime(tmp_path / "src/main.cpp", (later, later))
    result = install()
    assert (result.returncode, "The source has changed" in result.stderr) == (2, True)


def test_a_checkout_without_the_releases_history_is_told_so(tmp_path):
    shutil.copytree(ROOT / "tools/rig", tmp_path / "tools/rig")
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    env = {"PATH": os.environ["PATH"], "JOBGATE_TOOLS": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "rig.released", "source"]
    result = subprocess.run(command, cwd=tmp_path / "tools", env=env, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"cannot read the release {LAST_RELEASE}" in result.stderr
    assert "git fetch --unshallow" in result.stderr
