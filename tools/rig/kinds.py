"""The custom resources that jobgate deals with, and where the API server keeps each."""

from dataclasses import dataclass

from rig.rest import Json


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    schema: str = ""  # its root definition in schemas/
    namespaced: bool = True
    has_status: bool = True  # as a subresource
    scaled_roles: str = ""  # the field under spec whose Worker is behind /scale
    short_names: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def plural(self) -> str:
        return self.kind.lower() + "s"

    @property
    def resource(self) -> str:
        """The name of its CRD, which kubectl also takes without ambiguity."""
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str = "default", name: str = "") -> str:
        """The URL path of the collection, or of one object in it."""
        scope = f"/namespaces/{namespace}" if self.namespaced else ""
        return f"/apis/{self.api_version}{scope}/{self.plural}/{name}".removesuffix("/")


TFJOB_2017 = Kind("tensorflow.org/v1alpha1", "TfJob", "TfJob2017", has_status=False)
TFJOB = Kind("kubeflow.org/v1", "TFJob", "TFJob")
PYTORCHJOB = Kind("kubeflow.org/v1", "PyTorchJob", "PyTorchJob", scaled_roles="pytorchReplicaSpecs")
XGBOOSTJOB = Kind("kubeflow.org/v1", "XGBoostJob", "XGBoostJob")
PADDLEJOB = Kind("kubeflow.org/v1", "PaddleJob", "PaddleJob", scaled_roles="paddleReplicaSpecs")
JAXJOB = Kind("kubeflow.org/v1", "JAXJob", "JAXJob", scaled_roles="jaxReplicaSpecs")
MPIJOB_V1 = Kind("kubeflow.org/v1", "MPIJob", "MPIJobV1")
MPIJOB_V2 = Kind("kubeflow.org/v2beta1", "MPIJob", "MPIJobV2")
TRAINJOB = Kind("trainer.kubeflow.org/v1alpha1", "TrainJob", "TrainJob")
RUNTIME = Kind("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "TrainingRuntime", has_status=False)
CLUSTER_RUNTIME = Kind(
    "trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "TrainingRuntime", namespaced=False, has_status=False
)
JOBSET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "JobSet")
VOLCANO_JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "VolcanoJob", short_names=("vcjob", "vj"))
VOLCANO_QUEUE = Kind("scheduling.volcano.sh/v1beta1", "Queue", namespaced=False, short_names=("q", "queue-v1beta1"))

GATED_KINDS = (
    TFJOB_2017,
    TFJOB,
    PYTORCHJOB,
    XGBOOSTJOB,
    PADDLEJOB,
    JAXJOB,
    MPIJOB_V1,
    MPIJOB_V2,
    TRAINJOB,
    RUNTIME,
    CLUSTER_RUNTIME,
    JOBSET,
    VOLCANO_JOB,
)
ALL_KINDS = (*GATED_KINDS, VOLCANO_QUEUE)


def kind_of(manifest: Json) -> Kind:
    for kind in ALL_KINDS:
        if (kind.api_version, kind.kind) == (manifest["apiVersion"], manifest["kind"]):
            return kind
    raise LookupError(f"the rig does not know {manifest['apiVersion']} {manifest['kind']}")
