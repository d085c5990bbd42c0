#include "kinds/ray/pods.h"

#include <algorithm>
#include <memory>
#include <string>

#include "base/budget.h"
#include "document/edits.h"

namespace jobgate::ray {
namespace {

constexpr std::string_view kAutoscalerName = "autoscaler";
constexpr std::string_view kSubmitterName = "ray-job-submitter";
constexpr std::string_view kCollectorName = "ray-history-collector";

// Writes the container as KubeRay makes it when the author says nothing. Returns its path.
Path AddStockContainer(std::string_view name, const Field& head_image, Edits& pod) {
  static const Document kAutoscalerSize =
      ParseDocument(R"({"limits":{"cpu":"500m","memory":"512Mi"},"requests":{"cpu":"500m","memory":"512Mi"}})");
  static const Document kSubmitterSize =
      ParseDocument(R"({"limits":{"cpu":"1","memory":"1Gi"},"requests":{"cpu":"500m","memory":"200Mi"}})");
  const Path list = {"spec", "containers"};
  Path place = list / pod.ImposeItem(list, Cell(Cell::Type::kObject));
  pod.Impose(place / "name", name);
  if (name == kCollectorName) return place;
  if (head_image.is_string()) pod.Impose(place / "image", head_image.cell());
  pod.Impose(place / "resources", name == kAutoscalerName ? *kAutoscalerSize : *kSubmitterSize);
  return place;
}

Field KeepDerived(Document pod, Derivation derivation, Workload& job) {
  Budget::Spend(Footprint(*pod));
  return job.derived.emplace_back(std::make_shared<Tree>(std::move(pod), std::move(derivation)))->root();
}

Derivation SameShapeAs(const Field& pod) {
  const Path path = pod.path();
  return {.sources = {{{"metadata"}, {path / "metadata"}}, {{"spec"}, {path / "spec"}}}, .fallback = path};
}

// With the sidecars in it, limits and policy hold for what the author puts into their options.
Field PodWithSidecars(const View& view, const Group& group, Workload& job) {
  const Field containers = group.pod["spec"]["containers"];
  std::vector<Sidecar> sidecars = SidecarsOf(view, group);
  // A name that is taken has its own rule, and no such pod is ever made.
  std::erase_if(sidecars, [&](const Sidecar& sidecar) { return containers.find("name", sidecar.name).exists(); });
  if (sidecars.empty() || !containers.is_array() || containers.size() == 0) return group.pod;

  Edits pod(group.pod.cell());
  Derivation derivation = SameShapeAs(group.pod);
  const Field image = group.ray["image"];
  for (const Sidecar& sidecar : sidecars) {
    const Path place = AddStockContainer(sidecar.name, image, pod);
    for (const char* key :
         {"image", "imagePullPolicy", "env", "envFrom", "resources", "securityContext", "volumeMounts"}) {
      if (const Field given = sidecar.options[key]) pod.Impose(place / key, given.cell());
    }
    derivation.sources[place] = {sidecar.options.path(), /*same_shape=*/sidecar.name != kSubmitterName};
    if (!sidecar.options["image"] && sidecar.name != kCollectorName)
      derivation.sources[place / "image"] = {image.path()};
  }
  return KeepDerived(pod.result(), std::move(derivation), job);
}

// A template may declare each of these itself, and the operator then leaves it at that.
std::vector<std::string> AddedVolumes(const View& view, const Group& group) {
  const Field cluster = view.cluster;
  std::vector<std::string> volumes;
  const auto add_if = [&](bool added, const char* name) {
    if (added && !group.pod["spec"]["volumes"].find("name", name)) volumes.emplace_back(name);
  };
  add_if(GetsSharedMemory(group), "shared-mem");
  add_if((group.is_head && view.autoscales) || cluster["historyServerOptions"], "ray-logs");
  add_if(cluster["tlsOptions"].exists(), "ray-tls");
  add_if(cluster["authOptions"]["enableK8sTokenAuth"].is_true(), "ray-token");
  add_if(group.is_head && cluster["gcsFaultToleranceOptions"]["backend"].text() == "rocksdb", "gcs-storage");
  return volumes;
}

void CountWorkers(const View& view, const Group& group, Role& role) {
  const Field field = group.field;
  const bool raised = group.replicas < group.min_replicas;
  const int64_t replicas =
      std::max<int64_t>(raised ? group.min_replicas : std::min(group.replicas, group.max_replicas), 0);
  const int64_t most = view.autoscales ? std::max(replicas, group.max_replicas) : replicas;
  role.replicas_field = field[replicas == 1 && group.hosts > 1 ? "numOfHosts" : raised ? "minReplicas" : "replicas"];
  role.replicas = 0;
  if (field["suspend"].is_true()) return;
  // Whenever the operator writes the spec out again, a 0 is dropped and the CRD makes it 1.
  const int64_t hosts = std::max<int64_t>(group.hosts, 1);
  if (group.hosts > 0 || (group.hosts == 0 && view.holder != Holder::kCluster)) role.replicas = replicas * hosts;
  if (most * hosts == role.replicas) return;
  role.max_replicas = most * hosts;
  role.max_replicas_field = field[view.autoscales ? "maxReplicas" : "numOfHosts"];
}

// Kueue writes the stock template into the job. A fault must have the same path before and after, or it counts as new.
Field SubmitterPod(const View& view, Workload& job) {
  const Field written = view.spec["submitterPodTemplate"];
  const Group* head = view.BuiltHead();
  const Field image = head != nullptr ? head->ray["image"] : Field();
  const Field own_image = written["spec"]["containers"].item(0)["image"];
  if (written && (!image.is_string() || own_image != image)) return written;

  Derivation derivation = SameShapeAs(written);
  if (head != nullptr) derivation.sources[{"spec", "containers", size_t{0}, "image"}] = {image.path()};
  if (written) return KeepDerived(Borrow(written.cell()), std::move(derivation), job);
  Edits pod(kMissingCell);
  pod.Impose({"spec", "restartPolicy"}, "Never");
  AddStockContainer(kSubmitterName, image, pod);
  return KeepDerived(pod.result(), std::move(derivation), job);
}

// Ray runs an entrypoint on the head, unless it asks for resources.
void WireEntrypoint(const View& view, Wiring& head) {
  const auto asks = [&view](const char* key) { return view.spec[key] && view.spec[key].integer() != 0; };
  head.entrypoint = view.spec["entrypoint"];
  head.entrypoint_gpus = view.spec["entrypointNumGpus"];
  head.entrypoint_moves = asks("entrypointNumGpus") || asks("entrypointNumCpus") || asks("entrypointResources");
}

}  // namespace

bool SubmitsEntrypoint(const View& view) {
  if (view.holder != Holder::kJob || view.mode == kInteractiveMode) return false;
  return view.mode != kJobMode ||
         view.spec["submitterPodTemplate"]["spec"]["containers"].item(0)["command"].size() == 0;
}

std::vector<Sidecar> SidecarsOf(const View& view, const Group& group) {
  std::vector<Sidecar> sidecars;
  if (group.is_head && view.mode == kSidecarMode) sidecars.push_back({kSubmitterName, view.spec["submissionMode"]});
  if (group.is_head && view.autoscales) sidecars.push_back({kAutoscalerName, view.cluster["autoscalerOptions"]});
  const Field collector = view.cluster["historyServerOptions"]["collectorOptions"];
  if (collector.is_object()) sidecars.push_back({kCollectorName, collector});
  return sidecars;
}

bool GetsSharedMemory(const Group& group) {
  return !group.params["plasma-directory"] && !group.ray["volumeMounts"].find("mountPath", "/dev/shm");
}

void ReadRoles(const View& view, Workload& job) {
  job.roles.reserve(view.groups.size() + 1);
  for (const Group& group : view.BuiltGroups()) {
    Role& role = job.roles.emplace_back(std::string(group.name), group.field, PodWithSidecars(view, group, job));
    role.added.volumes = AddedVolumes(view, group);
    role.wiring = {.adds_shared_memory = GetsSharedMemory(group), .wraps_command = true};
    if (!group.is_head) CountWorkers(view, group, role);
    if (group.is_head && SubmitsEntrypoint(view)) WireEntrypoint(view, role.wiring);
  }
  if (view.mode != kJobMode || (view.groups.empty() && !view.selects_cluster)) return;
  const Field written = view.spec["submitterPodTemplate"];
  Role& submitter = job.roles.emplace_back("submitter", written, SubmitterPod(view, job));
  // The stock submitter takes the image of a head that is either unknown or judged as its own role.
  if (!written) submitter.added.image_for = kSubmitterName;
}

}  // namespace jobgate::ray
