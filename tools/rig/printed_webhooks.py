"""Registers a server with the configurations that `jobgate manifests webhooks` prints, conditions and all."""

import yaml

from rig.wait import wait_for
from rig.webhooks import Webhooks

_ROUTES = {"ValidatingWebhookConfiguration": "validate", "MutatingWebhookConfiguration": "mutate"}


class PrintedWebhooks(Webhooks):
    def register_printed(self, printed: str, namespace: str) -> None:
        """Only the server's address, the choice of namespace and the timeout differ from what is printed."""
        for configuration in yaml.safe_load_all(printed):
            route = _ROUTES[configuration["kind"]]
            for webhook in configuration["webhooks"]:
                webhook["clientConfig"] = self._common(route)["clientConfig"]
                # On a busy machine, one that fails open would let through what a test expects it to refuse.
                webhook["timeoutSeconds"] = 30
                webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
            configuration["metadata"] = {"name": self.name}
            configuration["webhooks"].append(self._sentinel(route))
            collection = f"/apis/{configuration['apiVersion']}/{configuration['kind'].lower()}s"
            self._cluster.api.post(collection, configuration).check()
        wait_for(lambda: all(map(self._in_force, _ROUTES.values())), "the webhooks to be in force")
