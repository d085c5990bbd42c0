"""Certificates, made by the same script that users run."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from rig.paths import ROOT


@dataclass(frozen=True)
class Certificates:
    ca: Path
    cert: Path
    key: Path


def make_certificates(folder: Path, *names: str) -> Certificates:
    """A serving certificate for `names` (default: loopback). A CA already in `folder` signs again."""
    command = [str(ROOT / "certs" / "generate.sh"), "--out", str(folder), *(names or ("127.0.0.1", "localhost"))]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return Certificates(ca=folder / "ca.crt", cert=folder / "tls.crt", key=folder / "tls.key")
