"""`jobgate lint` in a repository: templates, baselines, configuration, fixes, editors and forges."""

import json
import os
import pty
import re
import select
import subprocess
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from rig.paths import EXAMPLES, ROOT, control_plane_assets, tool

VALID = (EXAMPLES / "valid" / "jaxjob.yaml").read_text()
THREE_FAULTS = (EXAMPLES / "invalid" / "pytorchjob-three-faults.yaml").read_text()
MISSPELT = (
    VALID.replace("name: jax", "name: main  # thé").replace("limits:", "requests:").replace("replicas", "replica")
)
MENDED = (
    VALID.replace("name: jax", "name: jax  # thé").replace("limits:", "requests:")
    + "                limits:\n                  nvidia.com/gpu: 1\n"
)
POLICY = """\
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: small}
spec:
  match: {namespaces: [research]}
  limits: {resources: {nvidia.com/gpu: 2}}
"""
CHART = {
    "charts/app/Chart.yaml": "apiVersion: v2\nname: train\nversion: 1.0.0\n",
    "charts/app/values.yaml": "nodes: 4\n",
    "charts/app/templates/job.yaml": "{{- /* The job.\n\n*/ -}}\n"
    + VALID.replace("replicas: 4", "replicas: {{ .Values.nodes }}"),
}


class Repository:
    def __init__(self, root, binary):
        self.root, self.binary = root, binary
        (root / ".git").mkdir()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def run(self, *command, stdin=b"", folder="."):
        return subprocess.run(command, input=stdin, capture_output=True, cwd=self.root / folder, timeout=120)

    def lint(self, *args, **options):
        done = self.run(self.binary, "lint", *args, **options)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def report(self, *args, **options):
        return json.loads(self.lint("--output", "json", *args, **options)[1])

    def findings(self, *args, **options):
        results = self.report(*args, **options)["results"]
        return [(each["file"], found["line"], found["rule"]) for each in results for found in each["findings"]]


@pytest.fixture
def repo(tmp_path, binary):
    return Repository(tmp_path, binary)


def test_templates_and_patches_are_left_out_and_counted(repo):
    patch = "apiVersion: kubeflow.org/v1\nkind: JAXJob\nmetadata: {name: weather}\nspec: {runPolicy: {suspend: true}}\n"
    repo.write(CHART | {"job.yaml": VALID, "jinja.yaml": VALID.replace("weather\n", "{{ name }}\n")})
    repo.write({"prod/kustomization.yaml": "patches: [{path: parts/hold.yaml}]", "prod/parts/hold.yaml": patch})
    repo.write({"a.yaml-template": THREE_FAULTS.replace("replicas: 3", "replicas: $NODES"), "b.yml.j2": ""})
    code, out, _ = repo.lint(".")
    assert code == 0
    assert out.splitlines() == [
        "note: left out 1 Helm template (charts/app/templates/job.yaml) and 1 unrendered template (jinja.yaml); "
        "lint what they render, as in: helm template charts/app | jobgate lint -",
        "note: left out 1 Kustomize patch file (prod/parts/hold.yaml); "
        "lint the result, as in: kustomize build FOLDER | jobgate lint -",
        "note: did not read 2 template files (a.yaml-template, ...); "
        "to lint such files, add --include '*.yaml-template' --include '*.yml.j2'",
        "1 allowed, 0 denied, 4 skipped; 0 errors, 0 warnings",
    ]
    assert len(repo.findings(".", "--include", "*.yaml-template")) == 3
    assert repo.lint("--only-jobs", "charts/app/templates/job.yaml", "prod/parts/hold.yaml")[0] == 0
    assert repo.lint("charts/app/templates/job.yaml")[0] == 1


def test_a_placeholder_is_unknown_in_a_folder_and_an_error_in_a_named_file(repo):
    job = VALID.replace("replicas: 4", "replicas: ${NODES}")
    repo.write({"jobs/job.yaml": job, "policy.yaml": POLICY})
    for args in (["jobs"], ["jobs/job.yaml", "--allow-placeholders"]):
        [result] = repo.report(*args, "--policy", "policy.yaml", "-n", "research")["results"]
        assert result["verdict"] == "allow"
        assert result["unchecked"] == "policy/resources cannot be checked until the placeholder ${NODES} is filled in"
    assert repo.findings("jobs/job.yaml") == [("jobs/job.yaml", 9, "input/placeholder")]
    assert repo.findings("-", stdin=job.encode()) == [("<stdin>", 9, "input/placeholder")]


class TestRenderedOutput:
    FLAGS = ("-", "--policy", "policy.yaml", "--namespace", "research")

    @pytest.fixture
    def rendered(self, repo):
        if not tool("helm").is_file():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Helm: run `tools/install.sh helm`")
        repo.write(CHART | {"policy.yaml": POLICY})
        return repo.run(tool("helm"), "template", "charts/app").stdout

    def test_helm_findings_land_on_the_template_in_every_format(self, repo, rendered):
        def report(output):
            return repo.lint(*self.FLAGS, "--output", output, stdin=rendered)[1]

        file = "charts/app/templates/job.yaml"
        assert CHART[file].splitlines()[11].strip().startswith("replicas:")
        assert repo.findings(*self.FLAGS, stdin=rendered) == [(file, 12, "policy/resources")]
        assert report("text").startswith(f"{file}:12:7: error:")
        assert report("github").startswith(f"::error file={file},line=12,")
        assert json.loads(report("gitlab"))[0]["location"] == {"path": file, "lines": {"begin": 12}}
        assert ElementTree.fromstring(report("junit")).find(".//failure").text.startswith(f"{file}:12:")
        location = json.loads(report("sarif"))["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
        assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == (file, 12)

    def test_of_two_charts_with_one_name_the_flag_chooses(self, repo, rendered):
        repo.write({name.replace("app", "copy"): text for name, text in CHART.items()})
        assert repo.findings(*self.FLAGS, stdin=rendered)[0][:2] == ("train/templates/job.yaml", 9)
        assert "name it with --rendered-from" in repo.lint(*self.FLAGS, stdin=rendered)[1]
        [found] = repo.findings(*self.FLAGS, "--rendered-from", "charts/copy", stdin=rendered)
        assert found[:2] == ("charts/copy/templates/job.yaml", 12)

    def test_a_policy_that_matches_no_job_is_named(self, repo, rendered):
        for output in ("text", "json", "sarif", "junit", "github", "gitlab"):
            code, out, err = repo.lint("-", "--policy", "policy.yaml", "--output", output, stdin=rendered)
            assert code == 0
            assert (
                "policy small matches no job; it is for the namespaces research; the jobs are in default" in out + err
            )
        assert "matches no job" not in repo.lint(*self.FLAGS, stdin=rendered)[1]

    def test_strict_fails_on_a_policy_that_matches_no_job(self, repo, rendered):
        code, out, err = repo.lint("-", "--policy", "policy.yaml", stdin=rendered)
        assert (code, "matches no job" in out, "--strict" in err) == (0, True, False)
        code, out, err = repo.lint("-", "--policy", "policy.yaml", "--strict", stdin=rendered)
        assert (code, "0 denied" in out, "--strict fails the run" in err) == (1, True, True)
        assert repo.lint("-", "--strict", stdin=rendered)[0] == 0

    def test_the_documented_helm_recipe_refuses_what_the_cluster_would(self, repo, rendered):
        [recipe] = re.findall(r"^helm template .*", (ROOT / "docs" / "ci.md").read_text(), re.M)
        path = f"{tool('helm').parent}:{repo.binary.parent}:{os.environ['PATH']}"
        done = repo.run("env", f"PATH={path}", "bash", "-c", recipe.replace("charts/train", "charts/app"))
        assert (done.returncode, b"[policy/resources]" in done.stdout) == (1, True)

    @pytest.mark.skipif(control_plane_assets() is None, reason="no kubectl")
    def test_kustomize_findings_land_on_the_origin(self, repo):
        overlay = "resources: [../../base]\nnamePrefix: prod-\nbuildMetadata: [originAnnotations]\n"
        repo.write({"base/kustomization.yaml": "resources: [jobs.yaml]", "overlays/prod/kustomization.yaml": overlay})
        repo.write({"base/jobs.yaml": f"{VALID}---\n{THREE_FAULTS}"})
        built = repo.run(control_plane_assets() / "kubectl", "kustomize", "overlays/prod").stdout
        assert repo.findings("-", stdin=built) == repo.findings("base/jobs.yaml") != []


class TestBaseline:
    USE = (".", "--baseline", "known.json")

    @pytest.fixture(autouse=True)
    def known(self, repo):
        repo.write({"jobs/b.yaml": THREE_FAULTS, "jobs/a.yaml": MISSPELT})
        assert repo.lint(".", "--write-baseline", "known.json")[0] == 0

    def test_the_file_is_versioned_and_sorted_with_a_finding_a_line(self, repo):
        text = (repo.root / "known.json").read_text()
        findings = json.loads(text)["findings"]
        assert json.loads(text)["version"] == 2
        assert [json.loads(line.rstrip(",")) for line in text.splitlines()[3:-2]] == findings
        assert findings == sorted(findings, key=lambda entry: (entry["file"], entry["rule"]))
        assert len(findings) == 6

    def test_known_findings_pass_wherever_they_move_and_lint_is_run(self, repo):
        moved = THREE_FAULTS.replace("- name: pytorch", "- {name: helper, image: 'a:1'}\n            - name: pytorch")
        repo.write({"jobs/b.yaml": f"{VALID}---\n\n{moved}"})
        code, out, _ = repo.lint(*self.USE)
        assert (code, out.endswith("0 errors, 0 warnings; baseline: 6 known, 0 mended\n")) == (0, True), out
        assert repo.lint(".", "--baseline", "../known.json", folder="jobs")[0] == 0

    def test_a_new_finding_fails_though_it_is_like_a_known_one(self, repo):
        repo.write({"jobs/b.yaml": THREE_FAULTS.replace("OnError", "Sometimes"), "jobs/c.yaml": MISSPELT})
        repo.write({"jobs/a.yaml": f"{MISSPELT}---\n{MISSPELT}"})
        assert repo.lint(*self.USE)[0] == 1
        assert [file for file, _, _ in repo.findings(*self.USE)] == [f"jobs/{name}.yaml" for name in "aaabccc"]

    def test_a_known_excess_may_shrink_but_not_grow(self, repo):
        repo.write({"job.yaml": VALID, "policy.yaml": POLICY})
        args = ("job.yaml", "--policy", "policy.yaml", "-n", "research")
        repo.lint(*args, "--write-baseline", "known.json")
        for replicas, code in ((3, 0), (5, 1)):
            repo.write({"job.yaml": VALID.replace("replicas: 4", f"replicas: {replicas}")})
            assert repo.lint(*args, "--baseline", "known.json")[0] == code
            assert repo.report(*args, "--baseline", "known.json")["summary"]["mended"] == 0

    def test_mended_ones_are_counted_but_not_those_of_files_that_were_not_linted(self, repo):
        repo.write({"jobs/b.yaml": THREE_FAULTS.replace("OnError", "Never")})
        assert repo.report("jobs/b.yaml", "--baseline", "known.json")["summary"]["mended"] == 1
        assert "wrote 5 findings" in repo.lint("jobs/b.yaml", "--write-baseline", "known.json")[2]
        (repo.root / "jobs" / "a.yaml").unlink()
        assert "baseline: 2 known, 3 mended" in repo.lint(*self.USE)[1]
        assert "wrote 2 findings" in repo.lint(".", "--write-baseline", "known.json")[2]

    def test_it_holds_no_credential(self, repo):
        repo.write({"jobs/a.yaml": VALID + "              env: [{name: DB_PASSWORD, value: 83749201}]\n"})
        repo.lint(".", "--write-baseline", "known.json")
        assert "83749201" not in (repo.root / "known.json").read_text()
        assert repo.lint(*self.USE)[0] == 0

    def test_a_wrong_file_stops_the_run_and_is_not_overwritten(self, repo):
        repo.write({"next.json": '{"version": 3}'})
        for args, message in (
            (("--baseline", "absent.json"), "there is no baseline absent.json"),
            (("--baseline", "next.json"), "upgrade jobgate"),
            (("--write-baseline", "jobs/b.yaml"), "jobs/b.yaml is not a baseline"),
        ):
            code, _, err = repo.lint(".", *args)
            assert (code, message in err) == (2, True), err
        assert (repo.root / "jobs" / "b.yaml").read_text() == THREE_FAULTS


def test_an_ignore_comment_counts_in_the_summary_and_never_at_admission(repo, gate, cluster, namespace):
    job = VALID.replace("name: jax", "name: main  # jobgate: ignore kubeflow/container -- a fork of the operator")
    repo.write({"job.yaml": job + "  # jobgate: ignore pod/env -- stale\n"})
    code, out, _ = repo.lint("job.yaml")
    assert code == 0
    assert out.splitlines() == [
        "note: no finding matches 1 ignore comment (job.yaml:18)",
        "1 allowed, 0 denied, 0 skipped; 0 errors, 0 warnings, 1 ignored",
    ]
    assert repo.report("job.yaml")["results"][0]["suppressed"][0]["reason"] == "a fork of the operator"
    assert repo.lint("job.yaml", "--no-ignore-comments")[0] == 1
    applied = cluster.kubectl("-n", namespace, "apply", "-f", "-", stdin=job, check=False)
    assert "[kubeflow/container]" in applied.stderr


class TestConfiguration:
    @pytest.fixture(autouse=True)
    def teams(self, repo):
        config = "policy: ci/policy.yaml\nnamespace: other\nexclude: [teams/a/drafts]\nonlyJobs: false\n"
        config += "namespaces:\n  teams/: research\n  teams/*/play: sandbox\n"
        repo.write({".jobgate.yaml": config, "ci/policy.yaml": POLICY, "teams/a/drafts/job.yaml": THREE_FAULTS})
        repo.write(dict.fromkeys(["job.yaml", "teams/a/job.yaml", "teams/a/play/job.yaml"], VALID))

    @staticmethod
    def verdicts(repo, *args, **options):
        results = repo.report(*args, **options)["results"]
        return [(each["namespace"], each["verdict"]) for each in results if each["verdict"] != "skipped"]

    def test_each_path_has_its_namespace_from_any_folder(self, repo):
        assert self.verdicts(repo) == [("other", "allow"), ("research", "deny"), ("sandbox", "allow")]
        assert self.verdicts(repo, folder="teams/a") == [("research", "deny"), ("sandbox", "allow")]
        assert self.verdicts(repo, repo.root / "teams/a/job.yaml", folder="/") == [("research", "deny")]

    def test_the_command_line_wins(self, repo):
        assert self.verdicts(repo, "-n", "research", "--exclude", "play") == [("research", "deny")] * 2
        assert self.verdicts(repo, "--no-config", "teams/a/job.yaml") == [("default", "allow")]

    def test_a_runtime_is_in_the_namespace_of_its_path(self, repo):
        job = yaml.safe_load((EXAMPLES / "valid" / "trainjob.yaml").read_text())
        runtime = (EXAMPLES / "valid" / "trainingruntime.yaml").read_text()
        job["spec"]["runtimeRef"] = {"kind": "TrainingRuntime", "name": yaml.safe_load(runtime)["metadata"]["name"]}
        repo.write({"teams/b/job.yaml": yaml.safe_dump(job), "teams/b/runtime.yaml": runtime})
        assert "unchecked" not in repo.report("teams/b")["results"][0]

    @pytest.mark.parametrize(
        ("config", "message"),
        [
            ("strict: true\npolcy: p.yaml", '.jobgate.yaml:2:1: "polcy" is not a flag of lint; did you mean "policy"?'),
            ("strict: maybe", "expected true or false"),
            ("output: xml", "xml not in"),
            ("policy: [a, b]", "expected a single value"),
            ("fix: true", "--fix can be given only on the command line"),
            ("namespaces: {a: My_Team}", '.jobgate.yaml:1:14: the namespace "My_Team"'),
            ("- strict", "expected flags and their values"),
        ],
    )
    def test_a_fault_stops_the_run_and_names_its_line(self, repo, config, message):
        repo.write({".jobgate.yaml": config})
        code, _, err = repo.lint(".")
        assert (code, message in err) == (2, True), err


class TestFix:
    @pytest.mark.parametrize(
        "encode",
        [
            str.encode,
            lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
            lambda text: f"# \U0001f600\n{text}".encode("utf-16"),
        ],
        ids=["plain", "windows", "utf-16"],
    )
    def test_every_other_byte_stays(self, repo, encode):
        repo.write({"real/job.txt": encode(MISSPELT)})
        real = repo.root / "real" / "job.txt"
        real.chmod(0o640)
        (repo.root / "job.yaml").symlink_to(real)
        code, _, err = repo.lint(".", "--fix")
        assert (code, err) == (0, "jobgate: fixed 3 findings in job.yaml\n")
        assert (real.read_bytes(), real.stat().st_mode & 0o777) == (encode(MENDED), 0o640)
        assert list(real.parent.iterdir()) == [real]
        written = real.stat().st_ino
        assert repo.lint(".", "--fix")[2] == "jobgate: nothing was fixed\n"
        assert real.stat().st_ino == written

    def test_a_dry_run_prints_a_diff_that_git_applies(self, repo):
        def files(text):
            long = f"{text}---\n{VALID}---\n{text}"
            return {"a b.yaml": long.encode(), "c.yaml": text.rstrip().replace("\n", "\r\n").encode("utf-8-sig")}

        def on_disk():
            return {name: (repo.root / name).read_bytes() for name in files("")}

        repo.write(files(MISSPELT))
        code, diff, err = repo.lint(".", "--fix", "--dry-run")
        assert (code, "would make 9 edits in 2 files" in err, on_disk()) == (1, True, files(MISSPELT))
        assert repo.run("git", "apply", stdin=diff.encode()).returncode == 0
        assert on_disk() == files(MENDED)

    def test_what_is_left_is_reported_and_an_ignored_finding_stays(self, repo):
        ignored = VALID.replace("name: jax", "name: main # jobgate: ignore kubeflow/container -- a fork")
        repo.write({"a.yaml": THREE_FAULTS, "b.yaml": ignored})
        assert [line for _, line, _ in repo.findings(".", "--fix")] == [10, 19]
        assert (repo.root / "b.yaml").read_text() == ignored

    def test_a_file_that_cannot_be_written_is_named_and_the_rest_are_fixed(self, repo):
        repo.write({"a.yaml": MISSPELT, "b.yaml": MISSPELT})
        (repo.root / "a.yaml").chmod(0o444)
        code, _, err = repo.lint(".", "--fix")
        assert (code, "cannot write a.yaml: it is read-only" in err) == (2, True)
        assert [(repo.root / name).read_text() for name in ("a.yaml", "b.yaml")] == [MISSPELT, MENDED]
        assert "add --dry-run" in repo.lint("-", "--fix", stdin=MISSPELT.encode())[2]


def test_a_long_report_ends_with_a_count_for_each_rule(repo):
    repo.write({f"{number}.yaml": THREE_FAULTS for number in range(3)} | {"x.yaml": MISSPELT})
    counts = repo.lint(".")[1].split("Findings by rule:\n")[1].splitlines()
    assert counts[0].split() == ["4", "pod/resources"]
    assert sum(int(line.split()[0]) for line in counts[:-3]) == 12
    assert counts[-3] == "--fix may mend 6 of them."
    assert "by rule" not in repo.lint("x.yaml")[1]


def test_a_long_run_shows_progress_on_a_terminal_and_then_clears_it(binary):
    ours, theirs = pty.openpty()
    with subprocess.Popen([binary, "lint", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=theirs) as run:
        assert select.select([ours], [], [], 60)[0]
        assert run.communicate(VALID.encode())[0].startswith(b"1 allowed")
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 65536)
    assert shown.startswith(b"\rreading files")
    assert shown.endswith(b"\r\x1b[Kend")


def test_gitlab_fingerprints_are_unique_and_outlast_a_move(repo):
    def fingerprints(text):
        repo.write({"job.yaml": text})
        issues = json.loads(repo.lint("./job.yaml", "--output", "gitlab")[1])
        assert all(each["description"] and each["check_name"] and each["severity"] == "major" for each in issues)
        assert all(each["location"]["path"] == "job.yaml" for each in issues)
        return {each["fingerprint"] for each in issues}

    assert fingerprints(THREE_FAULTS) == fingerprints("\n\n" + THREE_FAULTS)
    assert len(fingerprints(f"{THREE_FAULTS}---\n{THREE_FAULTS}")) == 6
    assert fingerprints(VALID) == set()


def test_each_sarif_rule_has_what_github_requires(jobgate):
    rules = json.loads(jobgate("lint", "-o", "sarif", EXAMPLES / "invalid").stdout)["runs"][0]["tool"]["driver"][
        "rules"
    ]
    assert len(rules) > 5
    for rule in rules:
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription", "help"))


@pytest.mark.parametrize("output", ["json", "sarif", "gitlab"])
def test_json_holds_no_raw_control_character(repo, output):
    repo.write({"a\u202e\x9b.yaml": VALID.replace("name: weather", r'name: "a\u202e\u009b\u2066"')})
    printed = repo.lint(".", "--output", output)[1]
    assert printed.isascii()
    assert "object/name" in json.dumps(json.loads(printed))


def test_a_file_that_no_longer_parses_has_mended_nothing(repo):
    repo.write({"job.yaml": THREE_FAULTS})
    repo.lint(".", "--write-baseline", "known.json")
    repo.write({"job.yaml": THREE_FAULTS + "\tspec: {}\n"})
    assert repo.report(".", "--baseline", "known.json")["summary"]["mended"] == 0
    repo.lint(".", "--write-baseline", "known.json")
    repo.write({"job.yaml": THREE_FAULTS})
    summary = repo.report(".", "--baseline", "known.json")["summary"]
    assert (summary["denied"], summary["known"], summary["mended"]) == (0, 3, 1)


class TestSchemaForEditors:
    @staticmethod
    def faults(jobgate, kind, job):
        schema = json.loads(jobgate("schema", kind).stdout)
        return [error.message for error in jsonschema.Draft7Validator(schema).iter_errors(job)]

    def test_each_valid_example_passes(self, jobgate):
        for path in [*(EXAMPLES / "valid").iterdir(), EXAMPLES / "skypilot" / "finetune.yaml"]:
            for job in yaml.safe_load_all(path.read_text()):
                kind = f"{job['kind']}.{job['apiVersion'].split('/')[0]}" if "kind" in job else "SkyTask"
                assert self.faults(jobgate, kind, job) == [], path

    @pytest.mark.parametrize(
        ("right", "wrong"),
        [("replicas", "replica"), ("replicas: 4", "replicas: four"), ("32Gi", "32GB"), ("kubeflow.org/v1", "v1")],
    )
    def test_a_mistake_does_not(self, jobgate, right, wrong):
        assert len(self.faults(jobgate, "jaxjobs", yaml.safe_load(VALID.replace(right, wrong)))) == 1

    def test_each_version_has_its_own_fields(self, jobgate):
        jsonschema.Draft7Validator.check_schema(json.loads(jobgate("schema", "mpijob").stdout))
        for version, faults in (("v1", 1), ("v2beta1", 0)):
            job = yaml.safe_load((EXAMPLES / "valid" / f"mpijob-{version}.yaml").read_text())
            job["spec"]["sshAuthMountPath"] = "/root/.ssh"
            assert len(self.faults(jobgate, "MPIJob", job)) == faults

    def test_an_unknown_kind_gets_a_suggestion(self, jobgate):
        done = jobgate("schema", "PyTorchJb")
        assert (done.returncode, 'did you mean "PyTorchJob"?' in done.stderr) == (2, True)


@pytest.mark.parametrize("folders", ["abc", "cba"])
def test_a_job_takes_the_nearest_of_two_runtimes_and_the_stricter_in_a_tie(repo, folders):
    runtime = (EXAMPLES / "valid" / "clustertrainingruntime.yaml").read_text()
    job = (EXAMPLES / "valid" / "trainjob.yaml").read_text().partition("    resourcesPerNode")[0]
    repo.write({f"{folder}/job.yaml": job for folder in folders} | {"policy.yaml": POLICY})
    repo.write({"a/runtime.yaml": runtime.replace("cpu: 4", "nvidia.com/gpu: 8"), "b/runtime.yaml": runtime})
    report = repo.report("--policy=policy.yaml", "--namespace=research", *folders)
    jobs = {result["file"][0]: result for result in report["results"] if result["kind"] == "TrainJob"}
    assert [jobs[folder]["verdict"] for folder in "abc"] == ["deny", "allow", "deny"]
    assert "is in both b/runtime.yaml and a/runtime.yaml" in jobs["b"]["unchecked"]
    assert "neither is nearer" in jobs["c"]["unchecked"]
