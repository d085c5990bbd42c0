#!/usr/bin/env python3
"""Runs the libFuzzer targets, seeded from examples/. CONTRIBUTING.md says how to build them."""

import argparse
import json
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from rig.manifests import INVALID_EXAMPLES, VALID_EXAMPLES, load
from rig.paths import EXAMPLES, ROOT
from rig.rest import Json
from rig.reviews import admission_review


def example_texts() -> list[str]:
    return [path.read_text() for path in sorted(EXAMPLES.rglob("*.yaml"))]


def yaml_seeds() -> Iterator[str]:
    yield from example_texts()
    yield 'base: &a {x: [1, 0x1F, yes]}\nuse:\n  <<: *a\n  text: |\n    two\n    lines\n---\n{"json": [1.5, null]}\n'


def document_seeds() -> Iterator[str]:
    yield from (json.dumps(load(example)) for example in VALID_EXAMPLES)
    yield '{"b": [1, -2, 2.5, 18446744073709551615, null, true], "": {}, "b": "\\u00e9", "a": [[]]}'


def quantity_seeds() -> Iterator[str]:
    yield from ("0", "-1.5", "+.5m", "1e3", "1E-9", "9223372036854775807", "8Ei", "100n")
    yield from re.findall(r"(?:cpu|memory): \"?([\w.]+)", "".join(example_texts()))


def policy_seeds() -> Iterator[str]:
    yield from (text for text in example_texts() if re.search(r"^kind: Policy$", text, re.MULTILINE))
    yield "apiVersion: jobgate.dev/v1alpha1\nkind: Policy\nmetadata: {name: a}\nspec:\n  limits: {replicas: 2}\n"


def expression_seeds() -> Iterator[str]:
    yield from (
        "object.l.all(i, v, i < 3 || v.k == 4) && object.m.?c.d[?1].orValue(0) % 4u == 2.0e0",
        "{'a': [1, ?object.?n], ?'b': optional.none()}.transformMapEntry(k, v, {k + 'x': v.map(x, x > 1, -x)})",
        r"object.s.replace('a', r'\d', 1).split('-').join('\u00e9').substring(1, 3).findAll('[a-z]+')",
        "'%s %.2f %x'.format([object.m, object.x, b'\\xff']).lastIndexOf('a', 2) in lists.range(9).sortBy(i, -i)",
        "object.q.add(quantity('500m')).sub(3).compareTo(quantity('1e3')) < int('12') ? object.z : has(object.m.a)",
        "(timestamp('2024-02-29T23:30:00.5+05:30') + duration('-1h30.5m')).getDayOfYear('Europe/Paris')",
        "[url('https://u:p@[::1]:80/a%2Fb?k=a+b#f').getQuery(), cidr('10.0.0.1/8').masked().containsIP(ip('::1'))]",
        "semver('v1.2.3-rc.1+b', true).isLessThan(semver('1.2.3')) && format.uri().validate(object.s).hasValue()",
    )


def reviews_of(job: Json) -> Iterator[Json]:
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": job["metadata"], "spec": {"replicas": 3}}
    create = admission_review(job)
    yield create
    yield admission_review(job, namespace="mark-failed")
    yield admission_review(job, job)
    yield admission_review(job | {"status": {"conditions": [{"type": "Created"}]}}, job, subResource="status")
    yield admission_review(scale, scale, subResource="scale", resource=create["request"]["resource"])


def review_seeds() -> Iterator[str]:
    for job in map(load, [*VALID_EXAMPLES, *INVALID_EXAMPLES]):
        for review in reviews_of(job) if "apiVersion" in job else ():
            review["request"]["uid"] = "seed"
            yield json.dumps(review, sort_keys=True, separators=(",", ":"))


def update_seeds() -> Iterator[str]:
    """Its input is a list of choices, so any bytes will do."""
    choices = random.Random(1)
    for _ in range(300):
        yield "".join(chr(choices.randrange(128)) for _ in range(200))


def skypilot_seeds() -> Iterator[str]:
    tasks = [text for text in example_texts() if "apiVersion" not in text]
    for task in ["num_nodes: 2\nresources: {accelerators: 'A100:8'}\nrun: python train.py\n", *tasks]:
        yield task
        yield json.dumps(json.dumps({"task": task, "skypilot_config": "{}", "user": "name: alice"}))


SEEDS: dict[str, Callable[[], Iterator[str]]] = {
    "yaml": yaml_seeds,
    "document": document_seeds,
    "quantity": quantity_seeds,
    "review": review_seeds,
    "update": update_seeds,
    "policy": policy_seeds,
    "expression": expression_seeds,
    "skypilot": skypilot_seeds,
}


def write_dictionary(path: Path) -> None:
    schemas = "".join(schema.read_text() for schema in (ROOT / "schemas").iterdir() if schema.is_file())
    fields = sorted(set(re.findall(r'(\w{3,40})"?:', schemas)))
    path.write_text((ROOT / "tests" / "fuzz" / "jobgate.dict").read_text() + "".join(f'"{name}"\n' for name in fields))


def fuzz(target: str, build: Path, seconds: int, seed: int) -> bool:
    """The corpus, the log and any failing input stay in the build folder. A later run carries on from them."""
    work = build / "fuzz" / target
    corpus = work / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_text(text)
    write_dictionary(work / "dict")
    flags = {
        "max_total_time": seconds,
        "seed": seed,
        "timeout": 25,
        "entropic": 0,  # With as many branches as a review takes, weighing the inputs costs more than running them.
        "dict": work / "dict",
        "artifact_prefix": f"{work}/",
    }
    command = [str(build / f"{target}_fuzzer"), *(f"-{flag}={value}" for flag, value in flags.items()), str(corpus)]
    with (work / "log").open("w") as log:
        passed = subprocess.run(command, stdout=log, stderr=log).returncode == 0
    lines = (work / "log").read_text(errors="replace").splitlines()
    print(f"{target}:", *lines[-1 if passed else -60 :], sep=" " if passed else "\n", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SEEDS)} (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build-fuzz", help="the build folder")
    parser.add_argument("--seconds", type=int, default=10, help="for each target")
    parser.add_argument("--seed", type=int, default=1, help="0 picks one at random")
    args = parser.parse_args()
    targets = args.targets or list(SEEDS)
    for target in targets:
        if target not in SEEDS or not (args.build / f"{target}_fuzzer").is_file():
            parser.error(f"there is no {args.build}/{target}_fuzzer; see CONTRIBUTING.md")
    failed = [target for target in targets if not fuzz(target, args.build, args.seconds, args.seed)]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
