"""Many tenants: what others' policies and others' floods cost a review."""

from pathlib import Path

import yaml
from serving import expect_verdict, figures_of, median_of, print_row, run_wrk, start, start_wrk
from workloads import POLICY, many_env, with_workers

from rig.gate import Gate
from rig.rest import Json
from rig.reviews import admission_review


def write_policies(path: Path, policies: int, namespaces: int) -> Path:
    """Each has its share of the namespaces, and asks what policy.yaml does."""
    spec = yaml.safe_load(POLICY.read_text())["spec"]
    documents = [
        {
            "apiVersion": "jobgate.dev/v1alpha1",
            "kind": "Policy",
            "metadata": {"name": f"team-{number}"},
            "spec": spec | {"match": {"namespaces": [f"team-{n}" for n in range(number, namespaces, policies)]}},
        }
        for number in range(policies)
    ]
    path.write_text(yaml.safe_dump_all(documents))
    return path


def many_policies(gate: Gate, job: Json, rounds: int, seconds: int) -> None:
    print(f"\nA review that one policy matches; medians of {rounds} rounds of {seconds} s")
    files = {"1 policy": POLICY, "500, for 2,000 namespaces": write_policies(gate.dir / "many.yaml", 500, 2000)}
    review = admission_review(job, namespace="team-1999")
    too_large = admission_review(with_workers(job, 8), namespace="team-1999")
    runs = []
    for _ in range(rounds):
        for policy in files.values():
            with start("jobgate", gate, policy) as target:
                expect_verdict(target, review, allowed=True)
                expect_verdict(target, too_large, allowed=False)
                runs.append(run_wrk(target, review, gate.dir, seconds))
    one, many = median_of(runs[::2]), median_of(runs[1::2])
    for name, figures in zip(files, (one, many), strict=True):
        print_row(name, figures)
    print(f"  The other 499 leave it {many.rate / one.rate:.2f} of its rate")


def flood(gate: Gate, job: Json, seconds: int) -> None:
    print(f"\nOne tenant on 4 connections, and another who floods 1 MB jobs on 32; one round of {seconds} s")
    review = admission_review(job)
    with start("jobgate", gate) as target:
        print_row("the first, alone", run_wrk(target, review, gate.dir, seconds, connections=4))
        flooding = start_wrk(target, admission_review(many_env(23_000), user="bob"), gate.dir, seconds, connections=32)
        print_row("the first, beside the flood", run_wrk(target, review, gate.dir, seconds, connections=4))
        print_row("the flood", figures_of(flooding, target))
