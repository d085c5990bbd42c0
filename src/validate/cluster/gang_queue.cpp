#include "base/text.h"
#include "job/kind/gang_scheduler.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

// Empty if it has none.
std::string_view GangQueueOf(const Workload& job, const GangScheduler* scheduler) {
  if (scheduler == nullptr || job.gang_queue.nowhere()) return {};
  const Field field = job.gang_queue ? job.gang_queue : job.root["metadata"]["annotations"][kGangQueueAnnotation];
  return field.text().empty() && job.waits_in_gang_queue ? scheduler->default_queue() : field.text();
}

}  // namespace

bool HasCappedGangQueue(const Workload& job, const GangScheduler* scheduler) {
  const std::string_view name = GangQueueOf(job, scheduler);
  return !name.empty() && !scheduler->CapabilityOf(name, *job.context).empty();
}

void CheckGangQueue(PlannedJob& at, const GangScheduler* scheduler, Findings& out) {
  const std::string_view name = GangQueueOf(at.job, scheduler);
  if (name.empty()) return;
  const Json limits = scheduler->CapabilityOf(name, at.cluster.context());
  const Tree tree(limits);
  for (const auto& [key, capability] : Amounts(tree.root())) {
    const std::string_view resource = key;
    for (const Stage& stage : at.plan.stages) {
      const Demand demand(at.pods, stage, [&](const Pod& pod) { return pod.requests[resource]; });
      if (demand.total() <= capability) continue;
      out.AddExcess(at.job.waits_in_gang_queue && !at.plan.scheduler_is_a_setting && !demand.size_varies(),
                    demand.Culprit(resource),
                    fmt::format("the job needs {} at once ({}), and {}'s queue {} has a capability of {}",
                                Measure(demand.total(), resource), demand.Terms(), scheduler->name(), Quote(name),
                                capability.str()),
                    fmt::format("stay within {}, or use a larger queue", Measure(capability, resource)),
                    fmt::format("{} {}", name, resource), demand.total());
      break;
    }
  }
}

}  // namespace jobgate::fit
