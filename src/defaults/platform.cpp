#include "defaults/platform.h"

#include <algorithm>

#include "job/totals.h"
#include "kube/selectors.h"
#include "kube/store/cluster_types.h"
#include "queues/volcano/names.h"

namespace jobgate {
namespace {

constexpr std::string_view kSharedMemoryPath = "/dev/shm";
constexpr std::string_view kSharedMemoryVolume = "jobgate-shm";

void DefaultEach(const Path& map, const PlatformDefaults::Strings& values, Edits& edits) {
  for (const auto& [key, value] : values) edits.Default(map / key, value);
}

void DefaultNumber(const Field& field, std::optional<int64_t> value, Edits& edits) {
  if (value && !field.nowhere()) edits.Default(field.path(), *value);
}

void DefaultQueue(const Workload& job, const PlatformDefaults& defaults, Edits& edits) {
  const Field field = defaults.queue_system != nullptr ? defaults.queue_system->QueueField(job) : job.queue;
  if (defaults.queue.empty() || field.nowhere()) return;
  // Volcano's CRD writes its default queue before any webhook sees the job, so that queue counts as not given.
  const Path path = field.path();
  const Cell* given = edits.Find(path);
  const bool is_crd_default =
      given != nullptr && job.suspend.nowhere() && !job.default_queue.empty() && given->text() == job.default_queue;
  if (given == nullptr || is_crd_default) edits.Set(path, defaults.queue);
}

void DefaultDeadline(const Workload& job, const PlatformDefaults& defaults, Edits& edits) {
  const std::optional<int64_t> seconds = defaults.deadline_seconds;
  if (!seconds || std::ranges::all_of(job.deadlines, &Field::exists)) return;
  const bool given_a_queue = !job.gang_queue.nowhere() && edits.Find(job.gang_queue.path()) != nullptr;
  if (!defaults.deadline_is_operators && job.deadline_counts_queue_time && (job.waits_in_gang_queue || given_a_queue)) {
    DefaultDeadlineAnnotation(*seconds, edits);
    return;
  }
  for (const Field& deadline : job.deadlines) DefaultNumber(deadline, seconds, edits);
}

// A pod inherits its ServiceAccount's pull secrets only if it lists none, so they are listed before the defaults.
void DefaultPullSecrets(const Workload& job, const Role& role, const std::vector<std::string>& names, Edits& edits) {
  if (names.empty()) return;
  const Path list = role.spec.path() / "imagePullSecrets";
  if (role.spec["imagePullSecrets"].size() == 0) {
    std::string_view name = role.spec["serviceAccountName"].text();
    if (name.empty()) name = role.spec["serviceAccount"].text();
    const Lookup account = job.context->Find({kServiceAccounts, job.namespace_name, name.empty() ? "default" : name});
    if (account.object) {
      const Tree tree(*account.object);
      for (const Field secret : tree.root()["imagePullSecrets"].items()) {
        if (!secret["name"].text().empty()) edits.DefaultItem(list, "name", {{"name", secret["name"].text()}});
      }
    }
  }
  for (const std::string& name : names) edits.DefaultItem(list, "name", {{"name", name}});
}

bool UsesSharedMemoryPath(const Container& container) {
  const Field devices = container.field["volumeDevices"];
  return MountsSharedMemory(container.field) || devices.find("devicePath", kSharedMemoryPath) ||
         devices.find("devicePath", "/dev/shm/");
}

void DefaultSharedMemory(const Role& role, const std::string& limit, Edits& edits) {
  // With hostIPC the pod means to share the node's. A volume of our name is ours from an earlier pass, or the user's.
  if (role.spec["hostIPC"].is_true() || role.spec["volumes"].find("name", kSharedMemoryVolume) ||
      std::ranges::any_of(role.added.mount_paths, IsSharedMemoryPath)) {
    return;
  }
  bool mounted = false;
  for (const Container& container : role.containers) {
    if (container.init || UsesSharedMemoryPath(container)) continue;
    edits.DefaultItem(container.field.path() / "volumeMounts", "mountPath",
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
  for (const Field term : NodeSelectorTerms(role.spec).items()) {
    if (term["matchExpressions"].find("key", key)) return true;
  }
  return false;
}

void DefaultPlacement(const Workload& job, const Role& role, const PlatformDefaults& defaults, Edits& edits) {
  if ((defaults.gpu_node_selector.empty() && defaults.gpu_tolerations.empty()) || !UsesGpus(job, role)) return;
  const Path spec = role.spec.path();
  for (const auto& [key, value] : defaults.gpu_node_selector) {
    if (!role.spec["nodeName"] && !AffinityMentions(role, key)) edits.Default(spec / "nodeSelector" / key, value);
  }
  for (const Json& toleration : defaults.gpu_tolerations) {
    const Cell* present = edits.Find(spec / "tolerations");
    const bool repeated =
        present != nullptr && std::ranges::count(present->children(), Tree(toleration).root().cell()) > 0;
    if (repeated || role.spec["tolerations"].find("key", toleration.value("key", ""))) continue;
    edits.Insert(spec / "tolerations", SIZE_MAX, toleration);
  }
}

}  // namespace

void WriteJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) {
  if (!job.labels.nowhere()) DefaultEach(job.labels.path(), defaults.labels, edits);
  DefaultEach({"metadata", "annotations"}, defaults.annotations, edits);
  DefaultQueue(job, defaults, edits);
  if (!job.owns_claims) DefaultNumber(job.ttl, defaults.ttl_seconds, edits);
  DefaultDeadline(job, defaults, edits);
}

PlatformDefaults WithoutPodDefaults(PlatformDefaults defaults) {
  defaults.env.clear();
  defaults.image_pull_secrets.clear();
  defaults.gpu_node_selector.clear();
  defaults.gpu_tolerations.clear();
  defaults.shared_memory = false;
  return defaults;
}

void WritePodDefaults(const Workload& job, const Role& role, const PlatformDefaults& defaults, Edits& edits) {
  if (role.containers.empty()) return;
  for (const Container& container : role.containers) {
    if (container.init) continue;
    for (const auto& [name, value] : defaults.env) {
      edits.DefaultItem(container.field.path() / "env", "name", {{"name", name}, {"value", value}});
    }
  }
  DefaultPullSecrets(job, role, defaults.image_pull_secrets, edits);
  DefaultPlacement(job, role, defaults, edits);
  if (defaults.shared_memory) DefaultSharedMemory(role, defaults.shared_memory_limit, edits);
}

void DefaultDeadlineAnnotation(int64_t seconds, Edits& edits) {
  edits.Default(Path{"metadata", "annotations"} / kDeadlineAnnotation, std::to_string(seconds));
}

PlatformDefaults KeepDeadlineFromOperator(const Workload& job, PlatformDefaults defaults, Edits& edits) {
  // Only a jobgate with cluster access keeps the annotation's deadline.
  if (!defaults.deadline_seconds || defaults.deadline_is_operators || !job.context->has_cluster() ||
      std::ranges::all_of(job.deadlines, &Field::exists) ||
      !volcano::FindQueue(*job.context, volcano::kDefaultQueue).object) {
    return defaults;
  }
  DefaultDeadlineAnnotation(*defaults.deadline_seconds, edits);
  defaults.deadline_seconds.reset();
  return defaults;
}

}  // namespace jobgate
