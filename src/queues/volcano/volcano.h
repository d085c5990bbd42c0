#pragma once

#include "job/plan/namespace_view.h"
#include "kube/quantity.h"
#include "queues/queue_system.h"
#include "queues/volcano/names.h"

namespace jobgate::volcano {

inline constexpr std::string_view kQueues = "queues.scheduling.volcano.sh";
inline constexpr std::string_view kRootQueue = "root";

// Volcano's scheduler keeps pods pending until their PodGroup has left its Queue. Its Job is in kinds/volcano/.
class System final : public QueueSystem {
 public:
  System();

  Field QueueField(const Workload& job) const override { return job.gang_queue; }
  fit::QueueFit Fit(fit::PlannedJob& at) const override;
  bool FindsQueueInFiles(const Workload& job) const override;
  std::optional<Cause> FindCause(const stuck::Evidence& evidence) const override;
};

// Returns a Queue and then its ancestors, as far as they are known. It leaves out root, which is as large as the
// cluster.
std::vector<Field> QueueAndAncestors(fit::NamespaceView& cluster, std::string_view name);

// Names a job's `own` queue, or one of its ancestors.
std::string WordQueue(std::string_view name, std::string_view own);

// Returns the most of a resource that a Queue ever gives, or nothing if it has no limit.
std::optional<Quantity> LimitIn(const Field& queue, std::string_view resource);

}  // namespace jobgate::volcano
