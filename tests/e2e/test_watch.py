"""`jobgate why NAME --watch`. The tests play operator and kubelet, and replay what the real Kueue wrote."""

import json
import re
import signal
import subprocess
from datetime import UTC, datetime

import pytest

from rig import kinds
from rig.control_plane import ControlPlane
from rig.controller import containers_of, path_of, valid_job
from rig.crds import CRDS, install_crds, stand_in_crd
from rig.paths import ROOT
from rig.pods import RUNNING, exited, make_pods, missing_secret, report_job, report_pods, waiting
from rig.terminal import run_in_terminal
from rig.wait import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
KUEUE = "kueue.x-k8s.io"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One of its own, since it is restarted, serves Kueue's kinds, and logs each call."""
    folder = tmp_path_factory.mktemp("audit")
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"]}
    rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
    (folder / "policy").write_text(json.dumps(policy | {"rules": rules}))
    with ControlPlane(f"--audit-policy-file={folder / 'policy'}", f"--audit-log-path={folder / 'log'}") as plane:
        install_crds(plane, kinds.PYTORCHJOB)
        plane.audit_log = folder / "log"
        yield plane


def calls_of(cluster, user):
    entries = (json.loads(line) for line in cluster.audit_log.read_text().split("\n")[:-1])
    return [(entry["verb"], entry["requestURI"]) for entry in entries if entry["user"]["username"] == user]


def reader(cluster, namespace, verbs=("get", "list", "watch"), everywhere=False):
    """A user who may read one namespace, or all."""
    name = f"{'admin' if everywhere else 'tenant'}-{namespace}"
    cluster.api.post(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": name}}).check()
    prefix, kind = (f"{RBAC}/cluster", "ClusterRole") if everywhere else (f"{RBAC}/namespaces/{namespace}/", "Role")
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}
    cluster.api.post(f"{prefix}roles", {"metadata": {"name": name}, "rules": [rule]}).check()
    subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    binding = {"metadata": {"name": name}, "roleRef": {"kind": kind, "name": name}, "subjects": [subject]}
    cluster.api.post(f"{prefix}rolebindings", binding).check()
    user = f"system:serviceaccount:{namespace}:{name}"
    client = cluster.client(user)
    wait_for(lambda: client.get(f"/api/v1/namespaces/{namespace}/pods").ok, "the role")
    return user


class Watch:
    def __init__(self, command, output):
        self._output = output
        with output.open("w") as out, output.with_suffix(".err").open("w") as err:
            self.process = subprocess.Popen(command, stdout=out, stderr=err)

    def text(self):
        return self._output.read_text()

    def errors(self):
        return self._output.with_suffix(".err").read_text()

    def lines(self):
        return [json.loads(line) for line in self.text().split("\n")[:-1]]

    def events(self):
        return [line["event"] for line in self.lines()]

    def sees(self, event, times=1):
        def seen():
            has_ended = self.process.poll() is not None
            found = [line for line in self.lines() if line["event"] == event]
            assert len(found) >= times or not has_ended, self.text() + self.errors()
            return found[times - 1 :]

        return wait_for(seen, f"the line {event}", timeout=60)[0]

    def end(self):
        return self.process.wait(timeout=90)


@pytest.fixture
def watch(cluster, namespace, binary, tmp_path):
    started = []

    def start(name, *flags, user="admin", where=namespace, output="json"):
        command = [binary, "why", name, "--watch", "-o", output, "-n", where, *flags]
        kubeconfig = tmp_path / f"{len(started)}.kubeconfig"
        kubeconfig.write_text(cluster.kubeconfig(user).read_text())
        started.append(Watch([*command, "--kubeconfig", kubeconfig], tmp_path / f"{len(started)}.out"))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        print(each.text(), each.errors())


def submit(cluster, namespace, name, secret=None, **run_policy):
    job = valid_job("pytorchjob", name)
    job["spec"]["runPolicy"] = run_policy
    for container in containers_of(job["spec"]) if secret else ():
        container["envFrom"] = [{"secretRef": {"name": secret}}]
    return cluster.create(job, namespace).check()


def start_pods(cluster, job, status):
    pods = make_pods(cluster, job)
    report_job(cluster, job, "Created")
    report_pods(cluster, pods, status)
    return pods


def run(cluster, job, pods):
    report_pods(cluster, pods, RUNNING)
    report_job(cluster, job, "Running")


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def tell_of_pull(cluster, path):
    pod = cluster.api.get(path).check()["metadata"]
    about = {"kind": "Pod", "namespace": pod["namespace"], "name": pod["name"], "uid": pod["uid"]}
    event = {"metadata": {"generateName": "e"}, "involvedObject": about, "type": "Normal", "reason": "Pulling"}
    cluster.api.post(f"/api/v1/namespaces/{pod['namespace']}/events", event | {"lastTimestamp": now()}).check()


def test_a_tenant_follows_a_job_from_its_creation_until_it_runs(cluster, namespace, watch):
    user = reader(cluster, namespace)
    job = submit(cluster, namespace, "asr", activeDeadlineSeconds=7200)
    following = watch("asr", user=user)
    assert following.sees("created")["waiting"]["since"] == job["metadata"]["creationTimestamp"]
    pods = start_pods(cluster, job, waiting("ContainerCreating"))
    following.sees("starting")
    for pod in pods:
        tell_of_pull(cluster, pod)
    following.sees("pulling")
    cluster.api.patch(path_of(job) + "/status", {"status": {"startTime": now()}}).check()
    run(cluster, job, pods)

    assert (following.end(), following.errors()) == (0, "")
    assert following.events() == ["created", "starting", "pulling", "running"]
    last = following.lines()[-1]
    assert (last["exitCode"], last["job"]["state"]) == (0, "Running")
    assert 7000 < last["deadline"]["secondsLeft"] <= 7200


def test_what_passes_does_not_end_the_wait_and_what_stays_does(cluster, namespace, watch):
    names = ("late-secret", "first-pull", "no-secret", "no-operator", "remade", "deleted")
    jobs = {name: submit(cluster, namespace, name, secret=name if "secret" in name else None) for name in names}
    pods = {name: start_pods(cluster, jobs[name], missing_secret(name)) for name in ("late-secret", "no-secret")}
    pods["first-pull"] = start_pods(cluster, jobs["first-pull"], waiting("ErrImagePull", "401 Unauthorized"))
    watches = {name: watch(name) for name in names[1:]}

    late = watch("late-secret")
    late.sees("blocked")
    cluster.api.post(f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "late-secret"}}).check()
    watches["first-pull"].sees("blocked")
    tell_of_pull(cluster, pods["first-pull"][0])
    for name in ("remade", "deleted"):
        watches[name].sees("created")
        cluster.api.delete(path_of(jobs[name])).check()
        watches[name].sees("deleting")
        if name == "remade":
            jobs[name] = submit(cluster, namespace, name)

    assert watches["no-secret"].end() == 1
    assert watches["no-secret"].events() == ["blocked", "stuck"]
    assert watches["no-secret"].lines()[-1]["causes"][0]["rule"] == "stuck/missing-secret"
    assert (watches["deleted"].end(), watches["deleted"].events()[-1]) == (1, "deleted")
    # No object has changed for this one.
    assert watches["no-operator"].sees("blocked")["causes"][0]["rule"] == "stuck/no-operator"

    watches["remade"].sees("remade")
    watches["first-pull"].sees("pulling")
    watches["late-secret"] = late
    for name in ("no-operator", "remade", "late-secret", "first-pull"):
        run(cluster, jobs[name], pods.get(name) or make_pods(cluster, jobs[name]))
    assert [watches[name].end() for name in ("no-operator", "remade", "late-secret", "first-pull")] == [0] * 4


def test_a_job_that_ends_ends_the_wait_even_if_it_is_gone_at_once(cluster, namespace, watch):
    brief, failing = (submit(cluster, namespace, name) for name in ("brief", "failing"))
    pods = start_pods(cluster, failing, waiting("ContainerCreating"))
    of_brief, of_failing = watch("brief"), watch("failing", output="text")
    of_brief.sees("created")
    wait_for(of_failing.text, "a line")

    of_brief.process.send_signal(signal.SIGSTOP)
    report_job(cluster, brief, "Succeeded")
    cluster.api.delete(path_of(brief)).check()
    of_brief.process.send_signal(signal.SIGCONT)
    assert (of_brief.end(), of_brief.events()[-1]) == (0, "succeeded")

    report_pods(cluster, pods[1:2], exited(137, "OOMKilled", now()))
    report_job(cluster, failing, "Failed")
    assert of_failing.end() == 1
    assert re.search(r"^\d\d:\d\d:\d\d failed ", of_failing.text(), re.MULTILINE)
    assert "[stuck/out-of-memory]" in of_failing.text()


def test_it_goes_on_while_unknown_until_its_timeout_or_a_signal(cluster, namespace, watch, jobgate):
    start_pods(cluster, submit(cluster, namespace, "asr"), waiting("ErrImagePull", "words that nobody has seen"))
    impatient, interrupted = watch("asr", "--timeout=1s"), watch("asr")
    interrupted.sees("unknown")
    interrupted.process.send_signal(signal.SIGINT)
    assert (interrupted.end(), interrupted.events()) == (-signal.SIGINT, ["unknown", "stopped"])
    assert "words that nobody has seen" in interrupted.lines()[-1]["message"]
    assert (impatient.end(), impatient.events()[-1], impatient.lines()[-1]["exitCode"]) == (3, "timeout", 3)

    for flags, said in (
        (("asrr", "--watch"), 'did you mean "asr"?'),
        (("asr", "--timeout=1m"), "requires --watch"),
        (("asr", "--watch", "--timeout=soon"), "write a duration"),
        (("--watch",), "job"),
    ):
        result = jobgate("why", *flags, "-n", namespace, "--kubeconfig", cluster.kubeconfig())
        assert (result.returncode, said in result.stderr) == (2, True), result.stderr


def test_it_lists_once_and_then_only_watches_its_own_namespace(cluster, namespace, watch):
    user = reader(cluster, namespace, everywhere=True)
    job = submit(cluster, namespace, "asr")
    pods = start_pods(cluster, job, waiting("ContainerCreating"))
    following = watch("asr", user=user)
    following.sees("starting")
    before = len(calls_of(cluster, user))
    tell_of_pull(cluster, pods[0])
    following.sees("pulling")
    run(cluster, job, pods)
    assert following.end() == 0

    calls = calls_of(cluster, user)
    assert [call for call in calls[before:] if call[0] != "watch"] == []
    of_pods = [url for _, url in calls if re.search(r"/(pods|events)\?", url)]
    assert of_pods
    assert all(f"/namespaces/{namespace}/" in url and "Selector=" in url for url in of_pods)


def test_it_outlives_a_restart_of_the_api_server_and_a_410(cluster, namespace, watch):
    user = reader(cluster, namespace)
    job = submit(cluster, namespace, "asr")
    pods = start_pods(cluster, job, waiting("ContainerCreating"))
    awake, asleep = watch("asr", user=user), watch("asr", user=user)
    for each in (awake, asleep):
        each.sees("starting")
    watched = wait_for(lambda: [url for verb, url in calls_of(cluster, user) if verb == "watch" and "/pods?" in url])

    asleep.process.send_signal(signal.SIGSTOP)
    cluster.api.patch(pods[0], {"metadata": {"labels": {"seen": "never"}}}).check()
    cluster.stop_api_server()
    try:
        wait_for(lambda: "keeps trying" in awake.errors(), "a word on the outage", timeout=60)
    finally:
        cluster.start_api_server()
    wait_for(lambda: "answers again" in awake.errors(), "the watches to go on", timeout=60)
    assert cluster.api.get(re.sub(r"timeoutSeconds=\d+", "timeoutSeconds=5", watched[0])).json["object"]["code"] == 410
    run(cluster, job, pods)
    asleep.process.send_signal(signal.SIGCONT)
    for each in (awake, asleep):
        assert (each.end(), each.events()) == (0, ["starting", "running"])


@pytest.fixture(scope="module")
def line(cluster):
    """The captured objects of a ClusterQueue for which six jobs of two namespaces wait, by kind and name."""
    objects = json.loads((ROOT / "tests/unit/queues/captured/line-by-priority.json").read_text())["objects"]
    paths = {}
    for kind in ("Workload", "LocalQueue", "ClusterQueue", "ResourceFlavor"):
        plural = kind.lower() + "s"
        crd = stand_in_crd(kinds.PYTORCHJOB)
        crd["metadata"]["name"] = f"{plural}.{KUEUE}"
        scope = "Namespaced" if kind in ("Workload", "LocalQueue") else "Cluster"
        crd["spec"] |= {"group": KUEUE, "scope": scope, "names": {"kind": kind, "plural": plural}}
        crd["spec"]["versions"][0] |= {"name": "v1beta2", "subresources": {}}
        cluster.api.post(CRDS, crd).check()
        wait_for(lambda plural=plural: cluster.api.get(f"/apis/{KUEUE}/v1beta2/{plural}").ok, plural)
        paths[kind] = f"{KUEUE}/{plural}"
    for name in ("speech", "vision"):
        cluster.create_namespace(name)

    def key(item):
        folder = paths.get(item["kind"], item["kind"].lower() + "s")
        return "/".join(filter(None, (folder, item["metadata"].get("namespace"), item["metadata"]["name"])))

    cluster.store_directly((key(item), json.dumps(item)) for item in objects)
    return objects


def workload_of(line, job):
    (found,) = (o for o in line if o["kind"] == "Workload" and o["metadata"]["ownerReferences"][0]["name"] == job)
    return found, "/apis/{}/v1beta2/namespaces/{namespace}/workloads/{name}".format(KUEUE, **found["metadata"])


def test_a_queued_job_shows_its_place_and_a_tenant_no_other_namespace(cluster, line, watch, jobgate, tmp_path):
    tenant = reader(cluster, "speech")
    flags = ("-n", "speech", "--kubeconfig", cluster.kubeconfig())
    text = jobgate("why", "victim", *flags).stdout
    assert re.search(r"^Preempted: .* ago, for Job/boss in vision\nWaiting: +for \d", text, re.MULTILINE)
    assert '2nd in the ClusterQueue "gpus"' in text
    (tmp_path / "all.yaml").write_text(jobgate("snapshot", "-A", *flags[2:]).stdout)
    assert '2nd in the ClusterQueue "gpus"' in jobgate("why", "victim", "--snapshot", tmp_path / "all.yaml").stdout

    of_admin, of_tenant = watch("victim", where="speech"), watch("victim", where="speech", user=tenant)
    assert of_admin.sees("queued")["waiting"]["place"] == 2
    assert "place" not in of_tenant.sees("queued")["waiting"]
    cluster.api.delete(workload_of(line, "urgent")[1]).check()
    assert of_admin.sees("queued", times=2)["message"] == '1st in the ClusterQueue "gpus"'

    admitted = workload_of(line, "boss")[0]["status"]
    cluster.api.patch(workload_of(line, "victim")[1], {"status": admitted}).check()
    for each in (of_admin, of_tenant):
        assert each.sees("admitted")["message"] == 'by the ClusterQueue "gpus"'
    assert of_admin.events()[:4] == ["preempted", "queued", "queued", "admitted"]
    assert "vision" not in of_tenant.text() + of_tenant.errors()


@pytest.mark.parametrize(("columns", "colour"), [(80, True), (160, False)])
def test_its_text_fits_a_terminal(cluster, namespace, binary, columns, colour):
    start_pods(cluster, submit(cluster, namespace, "asr"), waiting("InvalidImageName", "a long story " * 15))
    command = [binary, "why", "asr", "--watch", "--timeout=1m", "-n", namespace, "--kubeconfig", cluster.kubeconfig()]
    shown = run_in_terminal(command, columns, colour=colour)
    assert (shown.exit_code, "\x1b[" in shown.raw) == (1, colour)
    assert columns - 20 < max(len(line) for line in shown.lines if "Field:" not in line) <= columns
