"""The build takes one header of cpp-httplib, and links only as it was asked to."""

import os
import re
import shutil
import subprocess

from rig.paths import ROOT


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


def test_a_builder_with_no_micromamba_is_told_how_to_give_the_header(tmp_path):
    assert "set JOBGATE_HTTPLIB to a folder" in configure_httplib(tmp_path, PATH=str(tmp_path))


def test_every_builder_names_the_pinned_version():
    (version,) = re.findall(r"set\(httplib_version (.*)\)", (ROOT / "cmake/Httplib.cmake").read_text())
    for name in ("Dockerfile", ".github/workflows/release.yml"):
        assert f"--branch v{version} " in (ROOT / name).read_text()


def test_make_stops_if_it_cannot_have_the_static_sources(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/install.sh").write_text('#!/bin/sh\n[ "$1" != static ]\n')
    (tmp_path / "tools/install.sh").chmod(0o755)
    command = ["make", "-f", ROOT / "Makefile"]
    result = subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert result.returncode != 0
    assert "make JOBGATE_LINK=shared" in result.stderr
    assert "CMake" not in result.stderr
