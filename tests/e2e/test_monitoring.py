"""The alerts and the dashboard, in a real Prometheus that scrapes two replicas while jobs are stuck."""

import contextlib
import json
import math
import re
import signal
from types import SimpleNamespace

import pytest
import yaml

from rig.control_plane import ControlPlane
from rig.controller import broken_job, is_leader, policy_of, valid_job
from rig.crds import install_crds
from rig.devices import claim, claim_template, gpus_of, path_of_device_object
from rig.gate import Gate
from rig.metrics import metric
from rig.nodes import create_node, gpu_node
from rig.paths import ROOT
from rig.pods import make_pods, missing_secret, report_job, report_pods, waiting
from rig.printed_webhooks import PrintedWebhooks
from rig.process import free_port
from rig.prometheus import Prometheus, promtool, scrape_of
from rig.wait import wait_for

MONITORING = ROOT / "manifests" / "components" / "monitoring"
(GROUP,) = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]["groups"]
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
ENDPOINT = yaml.safe_load((MONITORING / "service-monitor.yaml").read_text())["spec"]["endpoints"][0]
GRAFANA_VARIABLES = {"$__rate_interval": "5m", "$__range": "5m", "${__interval_ms}": "1000", "$__interval_ms": "1000"}
SECRET, IMAGE = "stuck/missing-secret", "stuck/image"
PATIENCE = 120


def without_variables(expression):
    for name, value in GRAFANA_VARIABLES.items():
        expression = expression.replace(name, value)
    return expression


def start_stuck_job(cluster, namespace, name, status, resources, claims=()):
    job = valid_job("pytorchjob", name)
    for role in job["spec"]["pytorchReplicaSpecs"].values():
        pod = role["template"]["spec"]
        pod["containers"][0]["resources"] = resources
        pod["resourceClaims"] = list(claims)
    job = cluster.create(job, namespace).check()
    report_pods(cluster, make_pods(cluster, job), status)
    report_job(cluster, job, "Created")


def start_stuck_jobs(cluster):
    """Each job has four pods."""
    create_node(cluster, gpu_node("gpu-0", 64))
    speech, vision, data = (cluster.create_namespace(name) for name in ("speech", "vision", "data"))
    for manifest in (claim_template("each", gpus_of(2)), claim("shared", gpus_of(3))):
        cluster.api.post(path_of_device_object(manifest, speech), manifest).check()
    claims = [{"name": "a", "resourceClaimTemplateName": "each"}, {"name": "b", "resourceClaimName": "shared"}]
    start_stuck_job(cluster, speech, "claims", missing_secret("hub"), {}, claims)
    start_stuck_job(cluster, speech, "plain", missing_secret("hub"), {"limits": {"nvidia.com/gpu": 1}})
    start_stuck_job(cluster, vision, "own", waiting("InvalidImageName"), {"limits": {"example.com/fpga": 1}})
    start_stuck_job(cluster, data, "no-gpus", missing_secret("hub"), {})


def fail_a_call(cluster, jobgate):
    """Has the API server call a validator that is not there."""
    namespace = cluster.create_namespace()
    webhooks = PrintedWebhooks(cluster, f"https://127.0.0.1:{free_port()}", cluster.certificates.ca)
    webhooks.register_printed(jobgate("manifests", "webhooks").stdout, namespace)
    assert "failed calling webhook" in cluster.create(valid_job("pytorchjob", "a"), namespace).text
    webhooks.unregister()


def scrape_of_replica(gate):
    """As the Prometheus Operator writes it for the ServiceMonitor."""
    scrape = scrape_of("jobgate", gate.port, gate.certificates.ca, namespace="jobgate-system")
    return scrape | {"honor_labels": ENDPOINT["honorLabels"]}


@pytest.fixture(scope="module")
def site(cluster, jobgate):
    """It has a cluster of its own, since the leader counts the stuck jobs of every namespace."""
    with contextlib.ExitStack() as stack:
        own = stack.enter_context(ControlPlane())
        install_crds(own)
        start_stuck_jobs(own)
        fail_a_call(own, jobgate)
        policy = policy_of(limits={"gpus": 2}, accelerators={"resources": ["example.com/fpga"]})
        audited = policy_of(action="Audit", requiredLabels=["owner"]) | {"metadata": {"name": "trial"}}
        flags = ("--kubeconfig", own.kubeconfig(), "--namespace=default", "--stuck-after=1s")
        text = yaml.safe_dump_all([policy, audited])
        first = stack.enter_context(Gate(*flags, "--metrics-namespaces=5", policy=text))
        wait_for(lambda: is_leader(first), "a leader")
        second = stack.enter_context(Gate(*flags, policy=text))

        (user,) = json.loads(own.kubeconfig().read_text())["users"]
        api_server = scrape_of("apiserver", own.port, own.certificates.ca) | {
            "authorization": {"credentials": user["user"]["token"]},
            "scrape_interval": "10s",
            "metric_relabel_configs": [{"action": "keep", "source_labels": ["__name__"], "regex": ".*webhook.*"}],
        }
        at_once = GROUP | {"rules": [rule | {"for": "0s"} for rule in GROUP["rules"]]}
        prometheus = stack.enter_context(Prometheus([*map(scrape_of_replica, (first, second)), api_server], [at_once]))
        wait_for(lambda: metric(first.http, "jobgate_stuck_causes") == 4, "the stuck jobs", PATIENCE)
        yield SimpleNamespace(prometheus=prometheus, first=first, second=second)


def firing(site, name):
    alerts = site.prometheus.get("alerts")["alerts"]
    return {
        each["annotations"]["summary"]
        for each in alerts
        if (each["labels"]["alertname"], each["state"]) == (name, "firing")
    }


def wait_until_firing(site, name, *summaries):
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: firing(site, name) == set(summaries), name, PATIENCE)
    assert firing(site, name) == set(summaries)


def ranking(site, title):
    (target,) = next(panel["targets"] for panel in PANELS if panel["title"] == title)
    rows = site.prometheus.query(without_variables(target["expr"]))
    return [(labels["rule"], labels.get("namespace"), value) for labels, value in rows]


def test_the_alerts_fire_and_the_panels_rank_the_causes(site):
    wait_until_firing(
        site,
        "TrainingJobsLeaveGpusIdle",
        f"15 GPUs are idle in jobs that are stuck on {SECRET} in speech.",
        f"4 GPUs are idle in jobs that are stuck on {IMAGE} in vision.",
    )
    wait_until_firing(site, "TrainingJobsCannotRun", f"1 jobs are stuck on {SECRET} in data, and hold no GPUs.")
    assert ranking(site, "Idle GPUs, ranked") == [(SECRET, "speech", 15), (IMAGE, "vision", 4)]
    assert ranking(site, "Stuck jobs, ranked")[0] == (SECRET, "speech", 2)
    wait_for(lambda: [row[1] for row in ranking(site, "GPU-hours left idle, ranked")] == ["speech", "vision"])


def test_idle_gpus_count_claims_and_only_on_the_leader(site):
    # Four pods with two each from a template, a claim of three that they share, and eight plain ones.
    assert metric(site.first.http, "jobgate_idle_gpus", kind="PyTorchJob") == 4 * 2 + 3 + 8
    assert metric(site.second.http, "jobgate_idle_gpus") == 0
    assert "_by_cause" not in site.second.http.get("/metrics").text


def test_promtool_takes_the_metrics_and_the_rules_with_their_own_delays(site, tmp_path):
    exposed = site.first.http.get("/metrics").text
    checked = promtool("check", "metrics", stdin=exposed)
    assert checked.returncode == 0, checked.stdout + checked.stderr

    (name,) = re.findall(r'^(jobgate_idle_gpus_by_cause\{namespace="speech".*)\} ', exposed, re.MULTILINE)
    labels = {"severity": "warning", "rule": SECRET, "namespace": "speech"}
    (rule,) = (rule for rule in GROUP["rules"] if rule["alert"] == "TrainingJobsLeaveGpusIdle")
    said = rule["annotations"] | {"summary": f"15 GPUs are idle in jobs that are stuck on {SECRET} in speech."}
    # An old leader's series outlives it by five minutes, and must not double the count.
    series = [
        {"series": f'{name},instance="old"}}', "values": "15x13"},
        {"series": f'{name},instance="new"}}', "values": "_x14 15x10"},
    ]
    cases = [
        {"eval_time": "14m", "alertname": rule["alert"], "exp_alerts": []},
        {
            "eval_time": "16m",
            "alertname": rule["alert"],
            "exp_alerts": [{"exp_labels": labels, "exp_annotations": said}],
        },
    ]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [GROUP]}))
    test = {
        "rule_files": ["rules.yaml"],
        "tests": [{"interval": "1m", "input_series": series, "alert_rule_test": cases}],
    }
    (tmp_path / "test.yaml").write_text(yaml.safe_dump(test))
    for command in (("check", "rules", tmp_path / "rules.yaml"), ("test", "rules", tmp_path / "test.yaml")):
        result = promtool(*command)
        assert result.returncode == 0, result.stdout + result.stderr


def faults_of(prometheus, expression, shown):
    """A healthy server gives most alerts no result, so each selector is also run alone. `shown` are labels."""
    labels = set()
    for selector in re.findall(r"\b(?:\w+_\w+|up)\b(?!\()(?:\{.*?\})?", expression):
        series = prometheus.query(selector)
        if not series:
            return [f"{selector} has no series"]
        present = {name for found, _ in series for name in found}
        labels |= present
        # A test for an empty label passes if the label's name is misspelt.
        tested = set(re.findall(r'(\w+)(?:=~|!~|!=|=)"', selector))
        if not tested <= {name for found, _ in prometheus.query(selector.partition("{")[0]) for name in found}:
            return [f"{selector} tests a label that no series has"]
    grouped = [set(re.findall(r"\w+", names)) for names in re.findall(r"\bby \((.*?)\)", expression)]
    missing = set(shown).union(*grouped) - labels
    missing |= {name for name in shown for names in grouped if name not in names}
    prometheus.query(expression)
    return [f"{expression} lacks the label {name}" for name in missing]


def faults_of_panels(prometheus):
    for target in (target for panel in PANELS for target in panel["targets"]):
        expression = without_variables(target["expr"])
        yield from faults_of(prometheus, expression, re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
        if all(math.isnan(value) for _, value in prometheus.query(expression)):
            yield f"{expression} shows nothing"


def faults_of_alerts(prometheus):
    for rule in GROUP["rules"]:
        yield from faults_of(prometheus, rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"])))


def test_every_query_finds_real_series_and_a_misspelt_one_does_not(site):
    def faults():
        site.first.validate(broken_job("pytorchjob", "broken"))
        return [*faults_of_panels(site.prometheus), *faults_of_alerts(site.prometheus)]

    # A rate needs two scrapes, and the API server's are far apart.
    wait_for(lambda: site.prometheus.query('up{job="apiserver"} == 1'), "the API server's metrics", PATIENCE)
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: not faults(), "every query to have data", PATIENCE)
    assert faults() == []
    (group,) = site.prometheus.get("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}

    for expression, shown in (
        ("max(jobgate_idle_gpu_by_cause) > 0", []),
        ("max by (cause) (jobgate_idle_gpus_by_cause)", []),
        ('sum(rate(jobgate_refusals_total{polcy=""}[5m]))', []),
        ("max by (rule) (jobgate_idle_gpus_by_cause)", ["namespace"]),
    ):
        assert faults_of(site.prometheus, expression, shown), expression


def test_the_next_leader_takes_over_the_figures(site):
    """It labels no namespaces, and jobgate's own must not be taken for the jobs'. This test ends the first replica."""
    site.first.http.close()
    site.first.process.popen.send_signal(signal.SIGINT)
    wait_until_firing(
        site,
        "TrainingJobsLeaveGpusIdle",
        f"15 GPUs are idle in jobs that are stuck on {SECRET}.",
        f"4 GPUs are idle in jobs that are stuck on {IMAGE}.",
    )
    assert ranking(site, "Stuck jobs, ranked") == [(SECRET, None, 3), (IMAGE, None, 1)]
