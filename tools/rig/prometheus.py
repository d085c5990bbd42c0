"""A real Prometheus, on loopback."""

import json
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, Self

import yaml

from rig.paths import tools_dir
from rig.process import Process, free_port, scratch_dir
from rig.rest import Json


def _program(name: str) -> Path:
    own = tools_dir() / "prometheus" / "usr" / "bin" / name
    found = own if own.is_file() else shutil.which(name)
    if found is None:
        raise RuntimeError(f"there is no {name}: run `tools/install.sh monitoring`")
    return Path(found)


def promtool(*args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([_program("promtool"), *args], input=stdin, capture_output=True, text=True, timeout=120)


def scrape_of(job: str, port: int, ca: Path, **labels: str) -> Json:
    """One of `scrape_configs`, for a server on loopback."""
    return {
        "job_name": f"{job}-{port}",
        "scheme": "https",
        "tls_config": {"ca_file": str(ca)},
        "static_configs": [{"targets": [f"127.0.0.1:{port}"], "labels": {"job": job, **labels}}],
    }


class Prometheus:
    """Use it in a `with` block. It scrapes and evaluates the rule groups each second."""

    def __init__(self, scrapes: list[Json], groups: list[Json]) -> None:
        self._dir = scratch_dir("prometheus")
        self._address = f"127.0.0.1:{free_port()}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        (self._dir / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": scrapes,
        }
        (self._dir / "prometheus.yaml").write_text(yaml.safe_dump(config))

    def __enter__(self) -> Self:
        flags = [
            f"--config.file={self._dir / 'prometheus.yaml'}",
            f"--storage.tsdb.path={self._dir / 'data'}",
            f"--web.listen-address={self._address}",
        ]
        self._process = Process([_program("prometheus"), *flags], self._dir / "prometheus.log", env={})
        try:
            self._process.wait_until(lambda: bool(self.query("vector(1)")))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        shutil.rmtree(self._dir, ignore_errors=True)

    def get(self, path: str, **parameters: str) -> Any:
        """The `data` of an answer of its API. A query that it cannot run raises ValueError."""
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with self._opener.open(url, timeout=60) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            if error.code in (400, 422):
                raise ValueError(f"{parameters}: {error.read().decode()}") from None
            raise

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and the value of each series, in the order of the answer."""
        return [(each["metric"], float(each["value"][1])) for each in self.get("query", query=expression)["result"]]
