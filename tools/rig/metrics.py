"""Reads Prometheus's text format."""

import re

from rig.rest import Rest


def metric(server: Rest, name: str, /, **labels: str) -> float:
    """The sum of the series of that name that have these labels; 0 if there is none."""
    series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", server.get("/metrics").text, re.MULTILINE)
    wanted = [f'{label}="{value}"' for label, value in labels.items()]
    return sum(float(value) for found, value in series if all(label in found for label in wanted))
