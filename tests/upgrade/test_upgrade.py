"""An earlier release stores marks, defaults and its certificates, and this build takes over under load.

Each release is built from git's history, once. $JOBGATE_RELEASED may name the binary of the last one.
"""

import itertools

import pytest
import yaml

from rig.balancer import Balancer
from rig.control_plane import ControlPlane
from rig.controller import MARK, broken_job, containers_of, failure_of, path_of, policy_of, valid_job
from rig.crds import install_crds
from rig.installation import POLICY, Installation
from rig.load import Load
from rig.manifests import example
from rig.metrics import metric
from rig.paths import ROOT, jobgate_binary
from rig.released import RELEASES, released_binary, released_source
from rig.rest import JSON_PATCH
from rig.wait import wait_for

JOBS = ("pytorchjob", "tfjob-2017", "jobset", "trainjob", "volcano-job")
SITE_POLICY = policy_of(onInvalid="MarkFailed", defaults={"env": {"NCCL_DEBUG": "WARN"}, "labels": {"site": "a"}})
FLAGS = ("--shutdown-delay=10m",)


@pytest.fixture(params=RELEASES)
def site(request):
    source, binary = released_source(request.param), released_binary(request.param)
    with ControlPlane() as cluster, Balancer() as balancer:
        install_crds(cluster)
        cluster.create(example("valid/clustertrainingruntime")).check()
        installation = Installation(cluster, balancer)
        installation.source, installation.binary = source, binary
        # On a busy machine an unoptimised release can miss the shipped 2 s, which says nothing of the upgrade.
        installation.timeout_seconds = 30
        installation.apply()
        cluster.api.patch(POLICY, {"data": {"site.yaml": yaml.safe_dump(SITE_POLICY)}}).check()
        installation.mount_policy()
        yield installation
        for replica in installation.replicas:
            print(replica.process.log()[-2000:])
        installation.kill_replicas()


def has_defaults(job):
    return {"name": "NCCL_DEBUG", "value": "WARN"} in next(containers_of(job["spec"])).get("env", [])


def what_we_stored(job):
    return job["spec"], job["metadata"].get("annotations"), job["metadata"]["labels"]["site"], failure_of(job)


def test_this_build_takes_over_with_the_old_rights_and_then_the_new(site):
    cluster, api = site.cluster, site.cluster.api
    # One at a time: of two that race to fill the Secret, 375da2d's loser may read it empty, and log an error.
    old_replicas = [*site.start(1, *FLAGS), *site.start(1, *FLAGS)]
    good, bad = valid_job("pytorchjob", "load"), broken_job("pytorchjob", "load")

    def is_called():
        reply = cluster.create(good, dry_run=True)
        return reply.ok and has_defaults(reply.json)

    # A replica is ready after 3 s even if its cache is not, and a TrainJob is judged by its runtime.
    wait_for(lambda: all(metric(old.http, "jobgate_cache_synced") for old in old_replicas), "the release's caches")
    wait_for(is_called, "the API server to call the release")
    defaulted = [path_of(cluster.create(valid_job(of, "good")).check()) for of in JOBS]
    marked = [path_of(cluster.create(broken_job(of, "bad")).check()) for of in JOBS]
    wait_for(lambda: all(failure_of(api.get(path).json) for path in marked), "the release to write each status")
    stored = {path: what_we_stored(api.get(path).json) for path in defaulted + marked}
    secret, bundles = site.secret(), site.ca_bundles()
    failed_open = metric(api, "apiserver_admission_webhook_fail_open_count")
    turns = itertools.count()

    def create_good():
        assert has_defaults(cluster.create(good, dry_run=True).check())

    def create_bad():
        assert MARK in cluster.create(bad, dry_run=True).check()["metadata"]["annotations"]

    def update_stored():
        turn = next(turns)
        api.patch([*stored][turn % len(stored)], {"metadata": {"labels": {"turn": str(turn)}}}).check()

    def check_that_nothing_is_lost(name):
        seen = dict(load.passed)
        wait_for(lambda: load.failures or all(load.passed[step] > seen[step] + 20 for step in seen), "more requests")
        assert load.failures == []
        assert {path: what_we_stored(api.get(path).json) for path in stored} == stored
        assert (site.secret(), site.ca_bundles()) == (secret, bundles)

        # A sync of the author's own file gets its defaults back, and does not release a marked job.
        for path, job in ((defaulted[0], valid_job(JOBS[0], "good")), (marked[0], broken_job(JOBS[0], "bad"))):
            synced = api.patch(path, [{"op": "replace", "path": "/spec", "value": job["spec"]}], JSON_PATCH).check()
            assert what_we_stored(synced) == stored[path]
        later = path_of(cluster.create(broken_job("pytorchjob", name)).check())
        wait_for(lambda: failure_of(api.get(later).json), "the new leader to write a status")

    with Load(create_good, create_bad, update_stored) as load:
        site.binary = jobgate_binary()
        new_replicas = [site.replace(replica, *FLAGS) for replica in old_replicas]
        check_that_nothing_is_lost("with-old-rights")
        wait_for(lambda: all(metric(new.http, "jobgate_cache_forbidden") for new in new_replicas), "the lack of rights")

        site.source = ROOT
        site.apply()
        for replica in new_replicas:
            wait_for(lambda r=replica: not metric(r.http, "jobgate_cache_forbidden"), "the new rights to be used", 120)
        # The new manifests add webhooks, which get their caBundle when a replica next looks.
        wait_for(lambda: "" not in site.ca_bundles(), "a caBundle in each new webhook")
        check_that_nothing_is_lost("with-new-rights")

    print(f"{sum(load.passed.values())} requests")
    assert load.failures == []
    assert metric(api, "apiserver_admission_webhook_fail_open_count") == failed_open
    assert site.logged_errors() == []
