#include "document/text.h"
#include "fit/checks.h"

namespace jobgate::fit {

// Volcano's scheduler queues the pods of any kind.
void CheckVolcanoQueue(Placement& at, Report& out) {
  if (at.job.volcano_queue.nowhere()) return;
  const Node field =
      at.job.volcano_queue ? at.job.volcano_queue : at.job.root["metadata"]["annotations"][kGangQueueAnnotation];
  if (!at.job.waits_in_volcano && field.text().empty()) return;
  const std::string_view name = field.text().empty() ? "default" : field.text();
  const Node queue = at.site.ClusterWide("queues.scheduling.volcano.sh", name).object;
  for (const auto& [key, capability] : Amounts(queue["spec"]["capability"])) {
    const std::string_view resource = key;
    // To Volcano, these zeros mean no limit.
    if (capability == Quantity() && (resource == "cpu" || resource == "memory")) continue;
    for (const Stage& stage : at.plan.stages) {
      const Demand demand(at.pods, stage,
                          [&](const Pod& pod) { return resource == "pods" ? Quantity(1) : pod.requests[resource]; });
      if (demand.total() <= capability) continue;
      out.AddExcess(at.job.waits_in_volcano && !at.plan.scheduler_is_a_setting && !demand.size_varies(),
                    demand.Culprit(resource),
                    fmt::format("the job needs {} at once ({}), and Volcano's queue {} has a capability of {}",
                                Measure(demand.total(), resource), demand.Terms(), Quote(name), capability.str()),
                    fmt::format("stay within {}, or use a larger queue", Measure(capability, resource)),
                    fmt::format("{} {}", name, resource), demand.total());
      break;
    }
  }
}

}  // namespace jobgate::fit
