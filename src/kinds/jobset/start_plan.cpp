#include "kinds/jobset/jobset.h"

#include <fmt/core.h>

#include <set>

#include "kinds/jobset/view.h"

namespace jobgate {

StartPlan PlanJobSetStart(const Workload& job) {
  const JobSetView& view = ViewOf(job);
  StartPlan plan(job);
  plan.role_label = "jobset.sigs.k8s.io/replicatedjob-name";
  for (const std::string_view name : ClaimTemplateNames(view.spec))
    plan.made_claims.push_back(fmt::format("{}-{}", name, job.name));

  // A job that another waits to see complete, such as an initializer, is a stage by itself. The rest run together.
  std::set<std::string_view> awaited;
  for (const ReplicatedJob& entry : view.jobs) {
    for (const Field dependency : entry.field["dependsOn"].items()) {
      if (dependency["status"].text() == "Complete") awaited.insert(dependency["name"].text());
    }
  }
  for (size_t i = 0; i < view.jobs.size(); ++i) {
    if (!awaited.contains(view.jobs[i].name)) continue;
    Stage alone{.counts = std::vector<int64_t>(view.jobs.size())};
    std::swap(alone.counts[i], plan.stages.front().counts[i]);
    plan.stages.push_back(std::move(alone));
  }
  return plan;
}

}  // namespace jobgate
