#pragma once

#include "kube/quantity.h"
#include "queues/queue_system.h"
#include "queues/volcano/names.h"

namespace jobgate::volcano {

inline constexpr std::string_view kGangWaitWords = "can possibly be assigned";

// Volcano's scheduler keeps pods pending until their PodGroup has left its Queue. Its Job is in kinds/volcano/.
class System final : public QueueSystem {
 public:
  System();

  Field QueueField(const Workload& job) const override { return job.gang_queue; }
  fit::QueueFit Fit(fit::PlannedJob& at) const override;
  bool FindsQueueInFiles(const Workload& job) const override;
  std::optional<Cause> FindCause(const stuck::Evidence& evidence) const override;
};

// Returns the most of a resource that a Queue ever gives, or nothing if it has no limit.
std::optional<Quantity> LimitIn(const Field& queue, std::string_view resource);

}  // namespace jobgate::volcano
