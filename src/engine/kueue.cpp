#include "engine/kueue.h"

#include "workload/owner.h"

namespace jobgate {

bool NamesPrebuiltWorkload(const Workload& job) {
  constexpr std::string_view kKey = "kueue.x-k8s.io/prebuilt-workload-name";
  const Node metadata = job.root["metadata"];
  return !metadata["labels"][kKey].text().empty() || !metadata["annotations"][kKey].text().empty();
}

bool KueueIsInstalled(const Workload& job) {
  const Lookup queue =
      job.context->Find({"localqueues.kueue.x-k8s.io", job.namespace_name, job.labels[kKueueQueueLabel].text()});
  return queue.object || queue.absent || job.root["spec"]["runtimePatches"].find("manager", "kueue.x-k8s.io/manager");
}

void SuspendForKueue(const Workload& job, Edits& edits) {
  // Kueue would never resume a job whose owner it manages, and only it knows which owners those are.
  if (!job.suspend.nowhere() && job.labels[kKueueQueueLabel] && !OwnerOf(job.root)) edits.Set(job.suspend.path(), true);
}

}  // namespace jobgate
