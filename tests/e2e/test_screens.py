"""`status`, and `why` with no name, on a real terminal and in a pipe."""

import json
import re
import unicodedata

import pytest

from rig.pods import missing_secret, waiting
from rig.terminal import COLOUR, run_in_terminal, width_of
from troubled_cluster import TroubledCluster, ago, lost, unreachable

HOSTILE = "镜像不存在🚀é\u0301" * 12 + "\x1b[2J\r\n\u202e\x9b" + "错误 " * 40
LONG = "a-very-long-name-" * 3


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    scene = TroubledCluster()
    scene.add("v1", "Node", unreachable("gpu-3"))
    for n in range(30):
        scene.job(f"team-{n}", f"lost-{n}", lost(ago(9)), hours=10, node="gpu-3")
        scene.job("sweep", f"trial-{n:02}", missing_secret(f"key-{n}"), hours=1 + n / 100, team="speech", trial=str(n))
    scene.job(LONG, LONG + "end", waiting("ErrImagePull", HOSTILE), hours=100)
    scene.job("a", "名字\x07" * 9, missing_secret("密钥"), hours=50)
    scene.job("a", "alright", team="vision")
    scene.job("a", "all-done", None, condition="Succeeded")
    scene.job("z", "died", None, condition="Failed", team="vision")
    scene.suspended_job("a", "paused")
    return scene.write(tmp_path_factory.mktemp("crowded"))


def assert_fits(shown, columns):
    for line in shown.lines:
        assert width_of(line) <= columns, line
        assert not [c for c in line if unicodedata.category(c) in ("Cc", "Cf")], line


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (160, 30), (40, 24), (80, 10), (20, 40)])
def test_why_fits_one_screen_and_counts_what_it_left_out(binary, crowded, columns, lines):
    shown = run_in_terminal([binary, "why", "--snapshot", crowded], columns, lines)
    assert shown.exit_code == 1
    assert_fits(shown, columns)
    assert len(shown.lines) < lines
    text = " ".join(line.strip() for line in shown.lines)
    assert text.endswith("66 jobs: 62 stuck, 1 waiting, 1 running, 1 failed, 1 succeeded; 124 GPUs idle.")
    groups = sum(bool(re.match(r"\d+\. ", line)) for line in shown.lines)
    assert groups > 0
    assert f"And {33 - groups} more causes" in text
    assert "--full" in text


def test_a_group_has_its_teams_jobs_time_and_fix(binary, crowded):
    assert run_in_terminal([binary, "why", "--snapshot", crowded], 80).lines[:5] == [
        '1. the node "gpu-3" is unreachable [needs-action, stuck/node-lost]',
        "   30 jobs in team-0, team-1 and 28 more, for 9h: 60 GPUs idle, 540 GPU-hours",
        "   Jobs: team-0/lost-0, team-1/lost-1, team-10/lost-10 and 27 more",
        "   Fix:  bring the node back; once it is known to be off, delete its pods with",
        "         --force",
    ]


def test_why_in_full_leaves_nothing_out(binary, jobgate, crowded):
    shown = run_in_terminal([binary, "why", "--snapshot", crowded, "--full"], 80)
    assert_fits(shown, 80)
    for text in (shown.raw, jobgate("why", "--snapshot", crowded, "--full").stdout):
        assert all(f"team-{n}/lost-{n}" in text and f'"key-{n}"' in text for n in range(30))
        assert " more" not in text
    piped = jobgate("why", "--snapshot", crowded).stdout
    assert len(piped.splitlines()) < 24
    assert "\x1b" not in piped


@pytest.mark.parametrize("columns", [80, 160])
@pytest.mark.parametrize("command", [("why", "--snapshot"), ("status",)])
def test_colour_adds_nothing_but_colour(binary, crowded, command, columns):
    painted, plain = (run_in_terminal([binary, *command, crowded], columns, colour=each) for each in (True, False))
    assert "\x1b[31m" in painted.raw
    assert COLOUR.sub("", painted.raw) == plain.raw


@pytest.mark.parametrize("columns", [80, 160, 50, 20])
def test_status_fits_the_width_with_trouble_first_and_totals_last(binary, crowded, columns):
    shown = run_in_terminal([binary, "status", crowded], columns, colour=False)
    lines = shown.lines[: next(i for i, line in enumerate(shown.lines) if line.startswith("jobgate:"))]
    assert_fits(shown, columns)
    assert " ".join(lines).endswith("66 jobs: 62 stuck, 1 failed, 1 suspended, 1 running, 1 succeeded; 124 GPUs idle.")
    if columns < 80:
        return
    rows = [line for line in lines if "PyTorchJob" in line]
    assert all("Stuck" in row for row in rows[:62])
    assert [row.split()[2] for row in rows[62:]] == ["died", "paused", "alright", "all-done"]
    assert len({width_of(row[: re.search(r" (Pending|Running|Failed|Su\w+ed) ", row).start()]) for row in rows}) == 1
    assert any("-end " in row for row in rows)
    assert sum('the Secret "key-' in line for line in lines) == 30


def test_piped_status_is_whole_and_in_the_order_of_names(jobgate, crowded):
    heading, *rows = (line.split() for line in jobgate("status", crowded).stdout.splitlines())
    assert heading == ["NAMESPACE", "KIND", "NAME", "STATE", "REASON", "GPUS", "AGE", "MESSAGE"]
    assert len(rows) == 66
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    assert [LONG, "PyTorchJob", LONG + "end"] in [row[:3] for row in rows]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (("--state", "failed"), ["died"]),
        (("--state", "Suspended,SUCCEEDED"), ["all-done", "paused"]),
        (("--state", "failed", "--state", "stuck", "-l", "team,trial notin (1, 2),trial<4"), ["trial-00", "trial-03"]),
        (("-l", "team=vision"), ["alright", "died"]),
        (("-l", "team == vision", "--state", "running"), ["alright"]),
        (("-l", "team in (vision,nlp), !trial"), ["alright", "died"]),
        (("-l", "team!=speech,team"), ["alright", "died"]),
        (("--selector", "trial>28"), ["trial-29"]),
        (("-l", "team="), []),
    ],
)
def test_status_filters_by_state_and_by_label(jobgate, crowded, flags, names):
    result = jobgate("status", "-o", "json", *flags, crowded)
    assert [row["name"] for row in json.loads(result.stdout)["jobs"]] == names


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--state", "sleeping"), "sleeping"),
        (("-l", "a=b,"), "no part of a label selector"),
        (("-l", "a in (b"), '"a in (b"'),
        (("-l", "a b"), '"a b"'),
        (("-l", "a=b/c"), 'the label value "b/c"'),
        (("-l", "a/b/c"), 'the label key "a/b/c"'),
        (("-l", "a>b"), "whole number"),
    ],
)
def test_a_bad_filter_is_refused(jobgate, crowded, flags, said):
    result = jobgate("status", *flags, crowded)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr
