"""Lint and SkyPilot's own loader agree on each task file."""

import json
import re
from pathlib import Path

import pytest
import yaml

from rig.paths import EXAMPLES

TABLE = yaml.safe_load(Path(__file__).with_name("tasks.yaml").read_text())
CASES = {**dict.fromkeys(TABLE["fine"], ""), **TABLE["found"]}


def with_run(text):
    return text[:-1] + ", run: ./train}" if text.startswith("{") else text + "\nrun: ./train\n"


@pytest.mark.parametrize("text", CASES)
def test_agrees_with_skypilot(sky, jobgate, text):
    lint = jobgate("lint", "--output", "json", "-", stdin=with_run(text))
    assert json.loads(lint.stdout)["summary"]["skipped"] == 0
    real = sky("parse", text=with_run(text))
    assert lint.returncode == int("error" in real) == int(CASES[text].startswith("error")), (lint.stdout, real)


@pytest.mark.parametrize("text", TABLE["fine"])
def test_a_valid_task_is_still_valid_as_skypilot_sends_it(sky, gate, text):
    message = sky("apply", text=with_run(text), url=f"{gate.url}/skypilot").get("message", "")
    assert {rule.split("/")[0] for rule in re.findall(r"\[([\w/-]+)\]$", message, re.M)} == {"policy"}, message


@pytest.mark.parametrize(("name", "refused"), [("finetune", False), ("pipeline", False), ("three-faults", True)])
def test_agrees_on_the_examples(sky, jobgate, name, refused):
    path = EXAMPLES / "skypilot" / f"{name}.yaml"
    assert jobgate("lint", path).returncode == int(refused)
    assert ("error" in sky("parse", text=path.read_text())) == refused
