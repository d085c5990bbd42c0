// Which of a set's jobs must run at the same time.
#include <fmt/core.h>
#include <algorithm>
#include <set>

#include "kinds/jobset/jobset.h"

namespace jobgate {
namespace {

constexpr std::string_view kExclusiveTopology = "alpha.jobset.sigs.k8s.io/exclusive-topology";

}  // namespace

bool StartsInStages(const JobSetView& view) {
  return view.spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder" ||
         std::ranges::any_of(view.jobs, [](const ReplicatedJob& job) { return job.field["dependsOn"].size() > 0; });
}

StartPlan PlanJobSetStart(const Workload& job) {
  const JobSetView& view = ViewOf(job);
  StartPlan plan(job);
  plan.role_label = "jobset.sigs.k8s.io/replicatedjob-name";
  for (const std::string_view name : ClaimTemplateNames(view.spec))
    plan.made_claims.push_back(fmt::format("{}-{}", name, job.name));

  for (size_t i = 0; i < view.jobs.size(); ++i) {
    const Field own = view.jobs[i].metadata["annotations"];
    const Field annotations = own[kExclusiveTopology] ? own : view.metadata["annotations"];
    // With this strategy an administrator has labelled the nodes of each job beforehand.
    if (annotations[kExclusiveTopology] && !annotations["alpha.jobset.sigs.k8s.io/node-selector"])
      plan.exclusive.push_back({annotations[kExclusiveTopology], {i}, view.jobs[i].replicas});
  }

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
