#include "validate/schema/messages.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

struct FieldHint {
  // A field that tells this map from others. Schemas from a CRD have no names to go by.
  std::string_view beside;
  std::string_view keys;  // In lower case, without hyphens or underscores, and with spaces between them.
  std::string_view fix;   // VALUE stands for the value, or for `sample` if that is not one short word.
  std::string_view sample;
};

constexpr std::string_view kGpuKeys = "gpu gpus numgpus gpucount gpuspernode nvidia.com/gpu";
constexpr std::string_view kPodPatchKeys =
    "nodeselector tolerations affinity volumes serviceaccountname imagepullsecrets schedulinggates securitycontext";
constexpr std::string_view kPodPatchFix =
    "move it to a patch: spec.runtimePatches: [{manager: example.com/me, trainingRuntimeSpec: {template: {spec: "
    "{replicatedJobs: [{name: node, template: {spec: {template: {spec: {KEY: ...}}}}}]}}}}]";
constexpr std::string_view kMountPatchFix =
    "move it to a patch: spec.runtimePatches: [{manager: example.com/me, trainingRuntimeSpec: {template: {spec: "
    "{replicatedJobs: [{name: node, template: {spec: {template: {spec: {volumes: ..., containers: [{name: node, "
    "volumeMounts: ...}]}}}}}]}}}}]";
constexpr std::string_view kRuntimeOnlyKeys =
    "imagepullpolicy workingdir ports envfrom hostnetwork hostipc schedulername priorityclassname restartpolicy";
constexpr std::string_view kRuntimeOnlyFix =
    "a TrainJob cannot set it: put KEY in the pod template of a runtime, and name that in runtimeRef";
constexpr std::string_view kNodeKeys = "nodes nnodes replicas workers numworkers numreplicas nodecount";
constexpr std::string_view kContainerKeys = "image imagepullpolicy resources env envfrom volumemounts command args";
constexpr std::string_view kGpuInContainerFix = "write resources: {limits: {nvidia.com/gpu: VALUE}} in a container";
// A Ray cluster's autoscalerOptions has the same fields, and the job would run without them.
constexpr std::string_view kRayContainerFix = "put KEY in the containers of headGroupSpec and workerGroupSpecs";
constexpr std::string_view kRayWorkersFix = "write replicas: VALUE in an item of workerGroupSpecs";

constexpr FieldHint kFieldHints[] = {
    // Fields of earlier releases, with what took their place.
    {"resourceClaimTemplateName", "source",
     "Kubernetes 1.31 dropped source: write its resourceClaimName or resourceClaimTemplateName beside name"},
    {"deletionGracePeriodSeconds", "clustername", "Kubernetes 1.25 dropped it, and nothing read it: remove it"},
    {"runtimeRef", "datasetconfig", "Trainer 2.0 replaced it: write initializer: {dataset: {storageUri: ...}}"},
    {"runtimeRef", "modelconfig", "Trainer 2.0 replaced it: write initializer: {model: {storageUri: ...}}"},
    {"mpiImplementation", "mpidistribution", "v2beta1 replaced it: write mpiImplementation: OpenMPI, Intel or MPICH"},
    {"mpiImplementation", "maincontainer", "v2beta1 dropped it: put that container first in the pod template"},
    {"dependsOn", "exclusive",
     "v1alpha2 replaced it: annotate the JobSet with alpha.jobset.sigs.k8s.io/exclusive-topology: TOPOLOGY_KEY"},
    {"serveConfigV2", "serveconfig",
     "KubeRay 1.1 dropped it: write serveConfigV2: | and under it Ray Serve's own YAML, with applications"},
    {"num_nodes", "experimental", "SkyPilot replaced it: move what is under config_overrides to config"},
    {"use_spot", "spotrecovery", "SkyPilot renamed it: write job_recovery"},
    // A container's resources.
    {"requests", kGpuKeys, "write limits: {nvidia.com/gpu: VALUE}", "1"},
    {"requests", "cpu cpus cores", "write requests: {cpu: VALUE}", "4"},
    {"requests", "memory mem ram", "write requests: {memory: VALUE}", "16Gi"},
    {"requests", "ephemeralstorage disk", "write requests: {ephemeral-storage: VALUE}", "100Gi"},
    // A container.
    {"imagePullPolicy", kGpuKeys, "write resources: {limits: {nvidia.com/gpu: VALUE}}", "1"},
    {"imagePullPolicy", "cpu cpus", "write resources: {requests: {cpu: VALUE}}", "4"},
    {"imagePullPolicy", "memory mem", "write resources: {requests: {memory: VALUE}}", "16Gi"},
    {"imagePullPolicy", "cmd entrypoint", "rename it to command, a list with one item for each word"},
    {"imagePullPolicy", "environment environments envvars", "rename it to env, a list of {name: NAME, value: TEXT}"},
    {"imagePullPolicy", "mounts", "rename it to volumeMounts"},
    {"imagePullPolicy", "workdir cwd", "rename it to workingDir"},
    {"imagePullPolicy", "shmsize shm sharedmemory",
     "mount the volume {name: shm, emptyDir: {medium: Memory, sizeLimit: VALUE}} at /dev/shm", "8Gi"},
    // A volume, a mount, and a Volcano job's volume.
    {"persistentVolumeClaim", "pvc pvcname claim claimname volumeclaim volumeclaimname",
     "write persistentVolumeClaim: {claimName: VALUE}", "NAME"},
    {"persistentVolumeClaim", "mountpath", "move it to a container, as volumeMounts: [{name: NAME, mountPath: VALUE}]",
     "PATH"},
    {"mountPropagation", "path", "rename it to mountPath"},
    {"mountPropagation", "pvc claimname persistentvolumeclaim",
     "add {name: NAME, persistentVolumeClaim: {claimName: VALUE}} to the pod's volumes, and mount that name", "NAME"},
    {"volumeClaimName", "pvc pvcname claim claimname persistentvolumeclaim", "write volumeClaimName: VALUE", "NAME"},
    // A TrainJob's trainer, and its spec.
    {"resourcesPerNode", kNodeKeys, "write numNodes: VALUE", "2"},
    {"resourcesPerNode", "resources", "rename it to resourcesPerNode"},
    {"resourcesPerNode", kGpuKeys, "write resourcesPerNode: {limits: {nvidia.com/gpu: VALUE}}", "1"},
    {"resourcesPerNode", "cpu memory", "write resourcesPerNode: {requests: {KEY: VALUE}}", "AMOUNT"},
    {"resourcesPerNode", "nproc nprocpernode processes", "write numProcPerNode: VALUE", "8"},
    {"resourcesPerNode", kPodPatchKeys, kPodPatchFix},
    {"resourcesPerNode", "volumemounts", kMountPatchFix},
    {"resourcesPerNode", kRuntimeOnlyKeys, kRuntimeOnlyFix},
    {"runtimeRef", kNodeKeys, "write trainer: {numNodes: VALUE}", "2"},
    {"runtimeRef", "resources", "move it under trainer, as resourcesPerNode"},
    {"runtimeRef", "runtime", "write runtimeRef: {name: VALUE}", "NAME"},
    {"runtimeRef", kPodPatchKeys, kPodPatchFix},
    {"runtimeRef", "volumemounts", kMountPatchFix},
    {"runtimeRef", kRuntimeOnlyKeys, kRuntimeOnlyFix},
    // A batch Job's spec.
    {"completionMode", "tasks minavailable plugins",
     "this is a field of Volcano's Job, whose apiVersion is batch.volcano.sh/v1alpha1"},
    {"completionMode", "replicas", "write parallelism: VALUE and completions: VALUE", "2"},
    // A Volcano job's spec.
    {"minSuccess", "parallelism completions completionmode",
     "this is a field of the plain Job, whose apiVersion is batch/v1; Volcano has replicas in each of its tasks"},
    {"minSuccess", "template", "move it into an item of tasks, or write apiVersion: batch/v1 for a plain Job"},
    // A RayJob, a RayService, their cluster, and its groups.
    {"runtimeEnvYAML", "command cmd script run", "rename it to entrypoint, and write it as one line"},
    {"runtimeEnvYAML", "runtimeenv", "write runtimeEnvYAML: | and keep these lines under it"},
    {"runtimeEnvYAML", kContainerKeys, kRayContainerFix},
    {"runtimeEnvYAML", kNodeKeys, kRayWorkersFix, "2"},
    {"serveConfigV2", kContainerKeys, kRayContainerFix},
    {"headGroupSpec", kContainerKeys, kRayContainerFix},
    {"headGroupSpec", kNodeKeys, kRayWorkersFix, "2"},
    {"headService", "replicas", "remove it, since there is always one head; workerGroupSpecs holds the other pods"},
    {"groupName", "name", "rename it to groupName"},
    {"numOfHosts", kNodeKeys, "write replicas: VALUE", "2"},
    // A LeaderWorkerSet's group.
    {"workerTemplate", "template", "rename it to workerTemplate"},
    {"workerTemplate", "nodes nnodes workers numworkers", "write size: COUNT, which counts the leader too"},
    // A pod, and whatever holds its template. A pod's own resources take no GPU.
    {"initContainers", kGpuKeys, kGpuInContainerFix, "1"},
    {"template", kGpuKeys, kGpuInContainerFix, "1"},
    {"template", kContainerKeys, "move it into a container of the pod template"},
    // A policy. Without its match, it would hold for every job.
    {"onInvalid", "matches matching matcher selector scope target targets appliesto applyto", "rename it to match"},
    // A SkyPilot task, and its resources.
    {"num_nodes", kNodeKeys, "write num_nodes: VALUE", "2"},
    {"num_nodes", "command cmd script", "rename it to run"},
    {"num_nodes", "environment", "rename it to envs"},
    {"use_spot", "gpu accelerator", "write accelerators: NAME:COUNT, such as H100:8"},
    {"use_spot", kNodeKeys, "write num_nodes: VALUE at the top level", "2"},
    {"use_spot", "image", "write image_id: docker:VALUE", "IMAGE"},
    {"use_spot", "spot preemptible", "rename it to use_spot"},
    {"use_spot", "disk", "rename it to disk_size"},
};

void ReplaceEach(std::string& text, std::string_view word, std::string_view by) {
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + by.size()))
    text.replace(at, word.size(), by);
}

// Returns the value as YAML, if it is one short word. For a map it returns the name in it.
std::string ShortValue(const Field& value) {
  constexpr size_t kLongest = 63;
  if (value.is_object()) {
    const Field name = value["claimName"] ? value["claimName"] : value["name"];
    return name.is_string() ? ShortValue(name) : "";
  }
  if (value.integer()) return Show(value);
  const auto is_plain = [](char c) {
    return IsAsciiAlphanumeric(c) || std::string_view("-_./:").find(c) != std::string_view::npos;
  };
  return value.text().size() <= kLongest && std::ranges::all_of(value.text(), is_plain) ? std::string(value.text())
                                                                                        : "";
}

}  // namespace

std::string HintForField(const SchemaNode& map, std::string_view key, const Field& value) {
  std::string folded = Lower(key);
  std::erase_if(folded, [](char c) { return c == '-' || c == '_'; });
  for (const FieldHint& hint : kFieldHints) {
    if (!map.properties.contains(hint.beside) || !Contains(Split(hint.keys, ' '), folded)) continue;
    std::string fix(hint.fix);
    const std::string shown = ShortValue(value);
    ReplaceEach(fix, "KEY", Shorten(key, 60));
    ReplaceEach(fix, "VALUE", shown.empty() ? hint.sample : shown);
    return fix;
  }
  // A key with a slash under `resources` names a device that has no hint of its own.
  if (map.properties.contains("requests") && key.find('/') != std::string_view::npos) return "move it under limits";
  return {};
}

}  // namespace jobgate
