"""Installs packages of conda-forge into a folder, with no conda on the machine. tools/install.sh runs it."""

import argparse
import asyncio
import os
import sys
from pathlib import Path

from rattler import Client, Gateway, Subdir, VirtualPackage, install, solve
from rattler.networking import RetryMiddleware

CHANNELS = ["conda-forge"]


async def install_packages(specs: list[str], prefix: Path, cache: Path, headers_only: bool) -> None:
    client = Client([RetryMiddleware(3)])
    gateway = Gateway(cache_dir=cache / "repodata", client=client)
    if headers_only:
        # A header is the same on every platform, and this one has the most builds.
        (found,) = await gateway.query(CHANNELS, [Subdir("linux-64")], specs, recursive=False)
        if not found:
            raise LookupError("conda-forge has no such package")
        records = [max(found)]
    else:
        records = await solve(CHANNELS, specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=cache / "packages", client=client, show_progress=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="the folder to install into")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that keeps the downloads")
    parser.add_argument("--headers-only", action="store_true", help="take one package, and none that it depends on")
    parser.add_argument("specs", nargs="+", metavar="PACKAGE", help="such as etcd or kubernetes-client=1.34")
    options = parser.parse_args()
    try:
        asyncio.run(install_packages(options.specs, options.prefix, options.cache, options.headers_only))
    except Exception as error:  # rattler's errors have no base of their own.
        print(f"cannot install {' '.join(options.specs)} from conda-forge: {error}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # rattler's threads cannot be stopped, and one that calls into Python while it shuts down crashes the process.
    os._exit(main())
