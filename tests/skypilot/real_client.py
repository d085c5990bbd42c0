"""Runs in SkyPilot's own environment, and answers one JSON question for each line of standard input.

It makes only calls that need no cloud and no catalog, and any connection beyond loopback ends it.
"""

import json
import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def allow_only_loopback(event, args):
    if event in ("socket.connect", "socket.sendto"):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host not in LOOPBACK:
        # Not an exception, which the library might catch and carry on from.
        print(f"SkyPilot tried to reach {host!r}", file=sys.stderr, flush=True)
        os._exit(3)


def load(text):
    from sky.utils import dag_utils, yaml_utils

    yaml_utils.check_no_duplicate_keys(text)
    return dag_utils.load_dag_from_yaml_str(text)


def parse(text):
    """The loader, and those steps of the later validation that work offline."""
    for task in load(text).tasks:
        task.validate_name()
        task.expand_and_validate_file_mounts()
        for storage in task.storage_mounts.values():
            storage._validate_storage_spec(storage.name)
        for destination in task.volumes:
            task._validate_mount_path(destination, "volumes")
            task._validate_mount_dest_is_absolute(destination, "volumes")
        for resources in task.resources:
            resources._try_validate_volumes()
            if str(resources.cloud) == "Lambda":
                resources._try_validate_image_id()
    return {}


def describe(dag):
    def plain(task):
        config = task.to_yaml_config()
        # SkyPilot keeps these in a set.
        config["resources"].get("any_of", []).sort(key=lambda entry: str(entry.get("infra")))
        return config

    return [plain(task) for task in dag.tasks]


def apply(text, url, request="launch", config=None):
    """Calls the admin policy as `sky launch` does."""
    import sky
    from sky import skypilot_config
    from sky.server.requests.request_names import AdminPolicyRequestName
    from sky.utils import admin_policy_utils

    dag = load(text)
    before = describe(dag)
    with skypilot_config.replace_skypilot_config(sky.Config({"admin_policy": url, **(config or {})})):
        mutated, new_config = admin_policy_utils.apply(dag, AdminPolicyRequestName(request))
    return {"before": before, "after": describe(mutated), "config": dict(new_config)}


def statuses():
    from sky.skylet.job_lib import JobStatus
    from sky.utils.status_lib import ClusterStatus

    return {
        "cluster": [status.value for status in ClusterStatus],
        "job": {status.value: status.is_terminal() for status in JobStatus},
    }


def main():
    sys.addaudithook(allow_only_loopback)
    answers, sys.stdout = sys.stdout, sys.stderr  # SkyPilot logs to standard output.
    for line in sys.stdin:
        question = json.loads(line)
        call = {"parse": parse, "apply": apply, "statuses": statuses}[question.pop("call")]
        try:
            answer = call(**question)
        except Exception as error:
            answer = {"error": type(error).__name__, "message": str(error)}
        print(json.dumps(answer, default=repr), file=answers, flush=True)


if __name__ == "__main__":
    main()
