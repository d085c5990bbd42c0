"""The manual's links lead somewhere, its examples load, and --help is easy to read."""

import re

import pytest
import yaml

from rig.manual import blocks_of, prose_of
from rig.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md")), ROOT / "tools" / "rig" / "README.md"]
FOLDERS = (
    ".ci",
    ".github",
    "bench",
    "charts",
    "cmake",
    "examples",
    "manifests",
    "release",
    "schemas",
    "src",
    "tests",
    "tools",
)
COMMANDS = re.findall(r"^## ([a-z ]+)$", (DOCS / "commands.md").read_text(), re.MULTILINE)


def links_of(page):
    """The file and the anchor that each link within the checkout leads to."""
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    broken = [
        f"{page.name} -> {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links_of(ROOT / "README.md")} == set()


def test_every_page_that_a_message_or_a_comment_names_exists():
    files = [*ROOT.iterdir(), *(file for folder in FOLDERS for file in (ROOT / folder).rglob("*"))]
    named = [
        (file, ROOT / page, anchor)
        for file in files
        if file.is_file() and file.suffix not in (".md", ".pyc")
        for page, anchor in re.findall(r"(?<![\w/])(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_text(errors="replace"))
    ]
    assert named
    assert [
        f"{file} -> {page}#{anchor}"
        for file, page, anchor in named
        if not page.exists() or (anchor and anchor not in anchors_of(page))
    ] == []


def policies_of(page):
    """A block that starts at `spec` is a Policy's."""
    for text in blocks_of(page, "yaml"):
        if text.startswith("spec:"):
            yield "apiVersion: jobgate.dev/v1alpha1\nkind: Policy\nmetadata: {name: example}\n" + text
        elif "jobgate.dev/v1alpha1" in text and yaml.safe_load(text)["kind"] != "Snapshot":
            yield text


def test_each_policy_in_the_manual_loads_by_itself(jobgate, tmp_path):
    policies = [text for page in PAGES for text in policies_of(page)]
    assert len(policies) > 10
    for text in policies:
        (tmp_path / "policy.yaml").write_text(text)
        result = jobgate("policy", "check", tmp_path / "policy.yaml")
        assert result.returncode == 0, text + result.stdout + result.stderr


def test_the_snapshot_in_the_manual_is_read(jobgate, tmp_path):
    (text,) = (text for text in blocks_of(DOCS / "cluster.md", "yaml") if "kind: Snapshot" in text)
    (tmp_path / "cluster.yaml").write_text(text)
    job = ROOT / "examples" / "stuck" / "pretrain.yaml"
    result = jobgate("lint", job, "-n", "speech", "--snapshot", tmp_path / "cluster.yaml")
    assert "the largest node that it may use has 8" in result.stdout, result.stdout + result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_the_reference_has_its_flags(jobgate, command):
    text = jobgate(*command.split(), "--help").stdout
    assert f"Usage: jobgate {command}" in text
    assert [line for line in text.splitlines() if len(line) > 80] == []
    reference = (DOCS / "commands.md").read_text()
    flags = set(re.findall(r"^  (-[\w,-]+)", text, re.MULTILINE)) - {"-h,--help"}
    assert [flag for flag in flags if not re.search(f"^- `{flag}[` ]", reference, re.MULTILINE)] == []
