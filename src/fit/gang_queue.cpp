#include "document/text.h"
#include "fit/checks.h"
#include "kinds/gang_scheduler.h"

namespace jobgate::fit {

void CheckGangQueue(Placement& at, const GangScheduler* scheduler, Report& out) {
  if (scheduler == nullptr || at.job.gang_queue.nowhere()) return;
  const Node field =
      at.job.gang_queue ? at.job.gang_queue : at.job.root["metadata"]["annotations"][kGangQueueAnnotation];
  if (!at.job.waits_in_gang_queue && field.text().empty()) return;
  const std::string_view name = field.text().empty() ? scheduler->default_queue() : field.text();
  const Json limits = scheduler->CapabilityOf(name, at.site.context());
  const Tree tree(limits);
  for (const auto& [key, capability] : Amounts(tree.root())) {
    const std::string_view resource = key;
    for (const Stage& stage : at.plan.stages) {
      const Demand demand(at.pods, stage,
                          [&](const Pod& pod) { return resource == "pods" ? Quantity(1) : pod.requests[resource]; });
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
