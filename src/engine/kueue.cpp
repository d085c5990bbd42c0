#include "engine/kueue.h"

#include <algorithm>

#include "base/text.h"
#include "engine/catalog.h"
#include "kube/owner.h"
#include "kube/store/cluster_types.h"

namespace jobgate {
namespace {

// Only a resource that the cluster serves can be known to lack an object.
bool IsServed(const Workload& job, const ObjectKey& key) {
  const Lookup found = job.context->Find(key);
  return found.object || found.absent;
}

}  // namespace

bool NamesPrebuiltWorkload(const Workload& job) {
  constexpr std::string_view kKey = "kueue.x-k8s.io/prebuilt-workload-name";
  const Field metadata = job.root["metadata"];
  return !metadata["labels"][kKey].text().empty() || !metadata["annotations"][kKey].text().empty();
}

bool KueueIsInstalled(const Workload& job) {
  return IsServed(job, {kLocalQueues, job.namespace_name, job.labels[kKueueQueueLabel].text()}) ||
         job.root["spec"]["runtimePatches"].find("manager", "kueue.x-k8s.io/manager");
}

bool OnlyKueueCanQueue(const Kind& kind, const Workload& job, std::string_view queue) {
  // A declared kind's own queue may be of any system.
  const bool is_built_in = BuiltInCatalog().Find(kind.info().type().api_version(), kind.info().kind) == &kind;
  return is_built_in && job.default_queue.empty() && !NamesGangScheduler(job) &&
         IsServed(job, {kLocalQueues, job.namespace_name, queue}) &&
         !IsServed(job, {"queues.scheduling.volcano.sh", "", queue});
}

void SuspendForKueue(const Workload& job, Edits& edits) {
  // Kueue would never resume a job whose owner it manages, and only it knows which owners those are.
  if (!job.suspend.nowhere() && job.labels[kKueueQueueLabel] && !OwnerOf(job.root)) edits.Set(job.suspend.path(), true);
}

bool LacksKueuesGate(const Kind& kind, const Workload& job) {
  const KindInfo& info = kind.info();
  const bool is_gated_so = info.group == "apps" ? Contains({"Deployment", "StatefulSet"}, info.kind)
                                                : info.group == "leaderworkerset.x-k8s.io";
  // Kueue queues an AppWrapper in place of what is in it.
  if (!is_gated_so || !job.labels[kKueueQueueLabel] || OwnerOf(job.root).kind == "AppWrapper") return false;
  return std::ranges::any_of(job.roles, [](const Role& role) {
    return role.pod && !role.pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-suspending-parent"];
  });
}

}  // namespace jobgate
