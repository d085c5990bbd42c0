"""The resources that jobgate deals with, as the binary lists them, and where the API server keeps each."""

import json
import subprocess
from dataclasses import dataclass

from rig.paths import jobgate_binary
from rig.rest import Json


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    plural: str
    schema: str = ""  # its root definition in schemas/
    namespaced: bool = True
    has_status: bool = True  # as a subresource
    scale_path: str = ""  # the field behind /scale, in the operator's own CRD
    amends_status_writes: bool = False
    short_names: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def resource(self) -> str:
        """The name of its CRD, which kubectl also takes without ambiguity."""
        return f"{self.plural}.{self.group}".removesuffix(".")

    def path(self, namespace: str = "default", name: str = "") -> str:
        """The URL path of the collection, or of one object in it."""
        scope = f"/namespaces/{namespace}" if self.namespaced else ""
        root = "apis" if self.group else "api"
        return f"/{root}/{self.api_version}{scope}/{self.plural}/{name}".removesuffix("/")


def _from_catalog(entry: Json) -> Kind:
    return Kind(
        api_version=entry["apiVersion"],
        kind=entry["kind"],
        plural=entry["plural"],
        schema=entry.get("schema", ""),
        namespaced=entry["namespaced"],
        has_status=entry.get("hasStatus", True),
        scale_path="" if entry.get("scaleNeedsPatch") else entry.get("scalePath", ""),
        amends_status_writes=entry.get("amendsStatusWrites", False),
        short_names=tuple(entry.get("aliases", ())),
    )


_CATALOG = json.loads(subprocess.check_output([jobgate_binary(), "kinds", "-o", "json"]))["kinds"]
GATED_KINDS = tuple(_from_catalog(entry) for entry in _CATALOG if entry["apiVersion"] and entry.get("training", True))
WORKLOAD_KINDS = tuple(_from_catalog(entry) for entry in _CATALOG if not entry.get("training", True))
_GATED_RESOURCES = {kind.resource for kind in GATED_KINDS}
_LOOKED_UP = dict.fromkeys(_from_catalog(lookup) for entry in _CATALOG for lookup in entry["lookups"])
ALL_KINDS = (*GATED_KINDS, *(kind for kind in _LOOKED_UP if kind.resource not in _GATED_RESOURCES))


def find(api_version: str, name: str) -> Kind:
    for kind in (*ALL_KINDS, *WORKLOAD_KINDS):
        if (kind.api_version, kind.kind) == (api_version, name):
            return kind
    raise LookupError(f"jobgate does not know {api_version} {name}")


def kind_of(manifest: Json) -> Kind:
    return find(manifest["apiVersion"], manifest["kind"])


# Names for the kinds that tests single out.
TFJOB_2017 = find("tensorflow.org/v1alpha1", "TfJob")
TFJOB = find("kubeflow.org/v1", "TFJob")
PYTORCHJOB = find("kubeflow.org/v1", "PyTorchJob")
XGBOOSTJOB = find("kubeflow.org/v1", "XGBoostJob")
PADDLEJOB = find("kubeflow.org/v1", "PaddleJob")
JAXJOB = find("kubeflow.org/v1", "JAXJob")
MPIJOB_V1 = find("kubeflow.org/v1", "MPIJob")
MPIJOB_V2 = find("kubeflow.org/v2beta1", "MPIJob")
TRAINJOB = find("trainer.kubeflow.org/v1alpha1", "TrainJob")
RUNTIME = find("trainer.kubeflow.org/v1alpha1", "TrainingRuntime")
CLUSTER_RUNTIME = find("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime")
JOBSET = find("jobset.x-k8s.io/v1alpha2", "JobSet")
VOLCANO_JOB = find("batch.volcano.sh/v1alpha1", "Job")
VOLCANO_QUEUE = find("scheduling.volcano.sh/v1beta1", "Queue")
