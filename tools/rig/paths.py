"""Where the checkout, the binary and the installed tools are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
# The operators' own CRDs are not ours to ship. They are used when they lie beside the checkout.
REAL_CRDS = ROOT.parent / "shared" / "crds"


def jobgate_binary() -> Path:
    return Path(os.environ.get("JOBGATE") or ROOT / "build" / "jobgate").resolve()


def tools_dir() -> Path:
    """Where tools/install.sh puts what apt does not provide."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("JOBGATE_TOOLS") or cache / "jobgate")


def tool(name: str) -> Path:
    """A program that tools/install.sh puts in a folder of the same name, unless it is on PATH."""
    own = tools_dir() / name / "bin" / name
    return own if own.is_file() else Path(shutil.which(name) or own)


def control_plane_assets() -> Path | None:
    """The folder that holds etcd, kube-apiserver and kubectl, if there is one."""
    folder = Path(os.environ.get("KUBEBUILDER_ASSETS") or tools_dir() / "control-plane" / "bin")
    complete = all((folder / name).is_file() for name in ("etcd", "kube-apiserver", "kubectl"))
    return folder.resolve() if complete else None
