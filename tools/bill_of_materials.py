"""Prints a CycloneDX bill of materials for the static binary, and puts its libraries' licences beside it.

Usage: bill_of_materials.py INSTALL_PREFIX HTTPLIB_FOLDER SOURCE_ARCHIVE

A scanner cannot see into a static C++ binary, so this asks dpkg for the packages that it was built from.
"""

import hashlib
import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

NOTICE = Path(__file__).resolve().parents[1] / "release" / "NOTICE.txt"
# With glibc and libstdc++, these are compiled or linked into the binary.
PACKAGES = [
    "libabsl-dev",
    "libcli11-dev",
    "libfmt-dev",
    "libre2-dev",
    "libsimdjson-dev",
    "libspdlog-dev",
    "libssl-dev",
    "libutfcpp-dev",
    "libvalijson-dev",
    "libyaml-dev",
    "nlohmann-json3-dev",
    "prometheus-cpp-dev",
    "zlib1g-dev",
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def runtime_packages() -> list[str]:
    archive = Path(output_of("g++", "-print-file-name=libstdc++.a").strip()).resolve()
    return ["libc6-dev", output_of("dpkg-query", "--search", archive).partition(":")[0]]


def debian_component(package: str, licences: Path) -> dict[str, object]:
    name, version = output_of("dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package).split()
    shutil.copyfile(f"/usr/share/doc/{package}/copyright", licences / f"{name}.txt")
    system = platform.freedesktop_os_release()
    distribution = f"{system['ID']}-{system.get('VERSION_ID', 'unstable')}"
    purl = f"pkg:deb/{system['ID']}/{name}@{quote(version)}?arch=source&distro={distribution}"
    return {"type": "library", "name": name, "version": version, "purl": purl}


def httplib_component(folder: Path, licences: Path) -> dict[str, object]:
    text = (folder / "httplib.h").read_text()
    (version,) = re.findall(r'#define CPPHTTPLIB_VERSION "(.*)"', text)
    (licences / "cpp-httplib.txt").write_text(text[: text.index("#ifndef")] + (folder / "LICENSE").read_text())
    purl = f"pkg:github/yhirose/cpp-httplib@v{version}"
    return {"type": "library", "name": "cpp-httplib", "version": version, "purl": purl}


def main(prefix: Path, httplib_folder: Path, source_archive: Path) -> None:
    binary, licences = prefix / "bin" / "jobgate", prefix / "share" / "doc" / "jobgate" / "third-party"
    licences.mkdir()
    # Debian's copyright files refer to these by name.
    for name in ("Apache-2.0", "GPL-3", "LGPL-2.1"):
        shutil.copyfile(f"/usr/share/common-licenses/{name}", licences / f"{name}.txt")
    components = [debian_component(package, licences) for package in [*PACKAGES, *runtime_packages()]]
    components.append(httplib_component(httplib_folder, licences))
    components.append(debian_component("tzdata", licences) | {"type": "data"})
    _, version, _, commit, *_ = output_of(binary, "version").split()
    notice = NOTICE.read_text().format(
        version=version,
        distribution=platform.freedesktop_os_release()["PRETTY_NAME"],
        glibc=next(component["version"] for component in components if component["name"] == "glibc"),
        source=source_archive.name,
    )
    (licences / "NOTICE.txt").write_text(notice)
    jobgate = {
        "type": "application",
        "name": "jobgate",
        "version": version,
        "licenses": [{"license": {"id": "Apache-2.0"}}],
        "hashes": [{"alg": "SHA-256", "content": hashlib.sha256(binary.read_bytes()).hexdigest()}],
        "properties": [{"name": "commit", "value": commit}],
    }
    bill = {"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1, "metadata": {"component": jobgate}}
    print(json.dumps({**bill, "components": components}, indent=2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
