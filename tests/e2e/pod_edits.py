"""Seeded edits of pod templates. An edit knows nothing of what Kubernetes or jobgate will say about it."""

import copy
import json
import random
from collections import defaultdict
from dataclasses import dataclass

OTHER_TYPES = [7, 1.5, True, "text", ["text"], {"key": "text"}, None]
NUMBERS = [-1, 0, 1, 2, 101, 256, 512, 599, 755, 65535, 65536, 2**31 - 1, 2**31, 2**32 + 1, 2**63]
ODD_TEXTS = [
    *["has space", " padded", "under_score", "-dash", "dash-", "a--b", "dot.ted", "a/b", "a/b/c", "a=b", "é", "8080"],
    *["/absolute", "../up", "a/../b", "..hidden", ".", "a" * 16, "a" * 64, "a" * 254, "010.0.0.1", "10.0.0.256"],
    *["0", "-1", "0.5", "100m", "0.0001", "3Mi", "1Ti", "1e3", "1024", "1GB", "Gi", "$(NAME)"],
]
ODD_KEYS = ["gpu", "a b", "a/b/c", "example.com/thing", "requests.example.com/x", "hugepages-1Gi", "hugepages-x", "cpu"]
# Maps whose keys are the user's own.
FREE_MAPS = {"labels", "annotations", "matchLabels", "nodeSelector", "requests", "limits", "options"}
# Fields that hold the same type as another.
SAME_TYPE = {"initContainers": "containers", "readinessProbe": "livenessProbe", "startupProbe": "livenessProbe"}


@dataclass(frozen=True)
class Edit:
    description: str
    template: dict


def places(value, path=()):
    """The path and value of everything below `value`."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key), child
        yield from places(child, (*path, key))


def field_of(path):
    name = next((step for step in reversed(path) if isinstance(step, str)), "")
    return SAME_TYPE.get(name, name)


class Editor:
    """Each edit changes `parent[key]` and returns True, or returns False if it does not apply there."""

    def __init__(self, templates, seed):
        self.templates = templates
        self.random = random.Random(seed)
        # A template with no spec is reported by its kind, not by the pod rules.
        self.places = [(name, path) for name in templates for path, _ in places(templates[name]) if path != ("spec",)]
        self.values_by_field = defaultdict(list)
        for template in templates.values():
            for path, value in places(template):
                self.values_by_field[field_of(path), type(value)].append(value)
        self.kinds = [
            *[self.remove, self.repeat, self.retype, self.empty, self.out_of_range, self.wrong_case],
            *[self.odd_text, self.rename, self.borrow, self.graft],
        ]

    def edits(self, count):
        """`count` different templates, each one edit away from a valid one."""
        seen = {json.dumps(template) for template in self.templates.values()}
        found = []
        while len(found) < count:
            name, path = self.random.choice(self.places)
            kind = self.random.choice(self.kinds)
            template = parent = json.loads(json.dumps(self.templates[name]))
            for step in path[:-1]:
                parent = parent[step]
            if not kind(parent, path[-1], path) or (text := json.dumps(template)) in seen:
                continue
            seen.add(text)
            where = ".".join(map(str, path))
            found.append(Edit(f"{name}: {kind.__name__} {where}, leaving {json.dumps(parent)[:300]}", template))
        return found

    def remove(self, parent, key, path):
        del parent[key]
        return True

    def repeat(self, parent, key, path):
        if isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        return isinstance(parent, list)

    def retype(self, parent, key, path):
        parent[key] = self.random.choice([other for other in OTHER_TYPES if type(other) is not type(parent[key])])
        return True

    def empty(self, parent, key, path):
        parent[key] = type(parent[key])()
        return True

    def out_of_range(self, parent, key, path):
        if type(parent[key]) is not int:
            return False
        parent[key] = self.random.choice(NUMBERS)
        return True

    def wrong_case(self, parent, key, path):
        if not isinstance(parent[key], str):
            return False
        parent[key] = self.random.choice([str.lower, str.upper, str.capitalize])(parent[key])
        return True

    def odd_text(self, parent, key, path):
        if not isinstance(parent[key], str):
            return False
        parent[key] = self.random.choice(ODD_TEXTS)
        return True

    def rename(self, parent, key, path):
        if not isinstance(parent, dict):
            return False
        keys = ODD_KEYS if field_of(path[:-1]) in FREE_MAPS else []
        parent[self.random.choice([key.capitalize(), *keys])] = parent.pop(key)
        return True

    def borrow(self, parent, key, path):
        """Takes the value that a field of this name has somewhere else."""
        parent[key] = copy.deepcopy(self.random.choice(self.values_by_field[field_of(path), type(parent[key])]))
        return True

    def graft(self, parent, key, path):
        """Adds a member that a map of this name has somewhere else."""
        if not isinstance(parent[key], dict):
            return False
        donor = self.random.choice(self.values_by_field[field_of(path), dict])
        lacking = [name for name in donor if name not in parent[key]]
        if lacking:
            name = self.random.choice(lacking)
            parent[key][name] = copy.deepcopy(donor[name])
        return bool(lacking)
