#include "defaults/platform.h"

#include <algorithm>

#include "workload/totals.h"

namespace jobgate {
namespace {

constexpr std::string_view kSharedMemoryPath = "/dev/shm";
constexpr std::string_view kSharedMemoryVolume = "jobgate-shm";

void DefaultEach(const Path& map, const PlatformDefaults::Strings& values, Edits& edits) {
  for (const auto& [key, value] : values) edits.Default(map / key, value);
}

void DefaultNumber(const Node& field, std::optional<int64_t> value, Edits& edits) {
  if (value && !field.nowhere()) edits.Default(field.path(), *value);
}

void DefaultQueue(const Workload& job, const std::string& queue, Edits& edits) {
  if (queue.empty() || job.queue.nowhere()) return;
  // A CRD writes its own default before any webhook sees the job, so that one counts as not given.
  const Path path = job.queue.path();
  const Json* given = edits.Find(path);
  if (given == nullptr || (!job.default_queue.empty() && *given == job.default_queue)) edits.Set(path, queue);
}

bool UsesSharedMemoryPath(const Container& container) {
  const auto has = [&](const char* list, const char* key) {
    return container.node[list].find(key, kSharedMemoryPath) || container.node[list].find(key, "/dev/shm/");
  };
  return has("volumeMounts", "mountPath") || has("volumeDevices", "devicePath");
}

void DefaultSharedMemory(const Role& role, const std::string& limit, Edits& edits) {
  // With hostIPC the pod means to share the node's. A volume of our name is ours from an earlier pass, or the user's.
  if (role.spec["hostIPC"].is_true() || role.spec["volumes"].find("name", kSharedMemoryVolume) ||
      std::ranges::find(role.added.mount_paths, kSharedMemoryPath) != role.added.mount_paths.end()) {
    return;
  }
  bool mounted = false;
  for (const Container& container : role.containers) {
    if (container.init || UsesSharedMemoryPath(container)) continue;
    edits.DefaultItem(container.node.path() / "volumeMounts", "mountPath",
                      {{"name", kSharedMemoryVolume}, {"mountPath", kSharedMemoryPath}});
    mounted = true;
  }
  if (!mounted) return;
  Json memory = {{"medium", "Memory"}};
  if (!limit.empty()) memory["sizeLimit"] = limit;
  edits.DefaultItem(role.spec.path() / "volumes", "name", {{"name", kSharedMemoryVolume}, {"emptyDir", memory}});
}

// A selector on a key that the user's affinity speaks of could leave no node at all.
bool AffinityMentions(const Role& role, std::string_view key) {
  const Node required = role.spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const Node term : required["nodeSelectorTerms"].items()) {
    if (term["matchExpressions"].find("key", key)) return true;
  }
  return false;
}

void DefaultPlacement(const Role& role, const PlatformDefaults& defaults, Edits& edits) {
  if ((defaults.gpu_node_selector.empty() && defaults.gpu_tolerations.empty()) || !UsesGpus(role)) return;
  const Path spec = role.spec.path();
  for (const auto& [key, value] : defaults.gpu_node_selector) {
    if (!role.spec["nodeName"] && !AffinityMentions(role, key)) edits.Default(spec / "nodeSelector" / key, value);
  }
  for (const Json& toleration : defaults.gpu_tolerations) {
    const Json* present = edits.Find(spec / "tolerations");
    const bool repeated =
        present != nullptr && std::find(present->begin(), present->end(), toleration) != present->end();
    if (repeated || role.spec["tolerations"].find("key", toleration.value("key", ""))) continue;
    edits.Insert(spec / "tolerations", SIZE_MAX, toleration);
  }
}

}  // namespace

void WriteJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) {
  if (!job.labels.nowhere()) DefaultEach(job.labels.path(), defaults.labels, edits);
  DefaultEach({"metadata", "annotations"}, defaults.annotations, edits);
  DefaultQueue(job, defaults.queue, edits);
  DefaultNumber(job.ttl, defaults.ttl_seconds, edits);
  for (const Node& deadline : job.deadlines) DefaultNumber(deadline, defaults.deadline_seconds, edits);
}

void WritePodDefaults(const Role& role, const PlatformDefaults& defaults, Edits& edits) {
  if (role.containers.empty()) return;
  for (const Container& container : role.containers) {
    if (container.init) continue;
    for (const auto& [name, value] : defaults.env) {
      edits.DefaultItem(container.node.path() / "env", "name", {{"name", name}, {"value", value}});
    }
  }
  for (const std::string& name : defaults.image_pull_secrets) {
    edits.DefaultItem(role.spec.path() / "imagePullSecrets", "name", {{"name", name}});
  }
  DefaultPlacement(role, defaults, edits);
  if (defaults.shared_memory) DefaultSharedMemory(role, defaults.shared_memory_limit, edits);
}

}  // namespace jobgate
