#include "job/kind/lifecycle.h"

#include <algorithm>

#include "job/kind/conditions.h"
#include "kube/quantity.h"

namespace jobgate {

Activity Stopping::ReadActivity(const Workload& job) const {
  return {.running = ReadState(job).state == State::kRunning};
}

bool Stopping::IsSuspended(const Workload& job) const {
  return job.suspend.is_true() || TrueCondition(job.root, "Suspended");
}

std::optional<int64_t> Stopping::ReadDeadline(const Workload& job) const {
  const bool adds_up = RunsInStages(job);
  std::optional<int64_t> total;
  for (const Field& field : job.deadlines) {
    const int64_t seconds = field.integer().value_or(0);
    if (seconds <= 0) return std::nullopt;
    total = adds_up ? SaturatingAdd(total.value_or(0), seconds) : std::max(total.value_or(0), seconds);
  }
  return total;
}

void CheckNotHandedOver(const Lifecycle& lifecycle, const Workload& job, const Workload& before, const Field& manager,
                        Findings& out) {
  if (!before.root["status"]["startTime"] || lifecycle.ManagedElsewhere(before) || !lifecycle.ManagedElsewhere(job))
    return;
  out.Error(manager, "the job has started here, and under another manager nobody would end it or remove its pods",
            "restore managedBy, or delete the job and create it again");
}

}  // namespace jobgate
