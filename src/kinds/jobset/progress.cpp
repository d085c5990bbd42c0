#include "kinds/jobset/progress.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "kube/quantity.h"

namespace jobgate {
namespace {

constexpr std::string_view kExclusiveTopology = "alpha.jobset.sigs.k8s.io/exclusive-topology";

// These count Jobs, not pods.
struct JobCounts {
  int64_t replicas = 1;
  int64_t up = 0;  // Ready or succeeded.
  int64_t succeeded = 0;
  int64_t failed = 0;
  int64_t active = 0;

  bool has_pods() const { return up > 0 || failed > 0 || active > 0; }
};

// The jobs are sorted, since JobSet lists them in a new order each time, and a message must not change with that.
using CountsByJob = std::map<std::string_view, JobCounts>;

CountsByJob ReadJobCounts(const JobSetView& view, const Field& counts) {
  CountsByJob jobs;
  if (!view.partial) {
    for (const ReplicatedJob& entry : view.jobs) jobs[entry.name].replicas = entry.replicas;
  }
  for (const Field status : counts.items()) {
    JobCounts& job = jobs[status["name"].text()];
    job.succeeded = status["succeeded"].integer().value_or(0);
    job.up = SaturatingAdd(status["ready"].integer().value_or(0), job.succeeded);
    job.failed = status["failed"].integer().value_or(0);
    job.active = status["active"].integer().value_or(0);
  }
  return jobs;
}

// Empty unless a job that has no pods yet is held back by dependsOn.
std::string DescribeUnmetDependency(const JobSetView& view, const CountsByJob& jobs) {
  for (const ReplicatedJob& entry : view.jobs) {
    const auto own = jobs.find(entry.name);
    if (own == jobs.end() || own->second.has_pods() || entry.replicas <= 0) continue;
    for (const Field dependency : entry.field["dependsOn"].items()) {
      const auto other = jobs.find(dependency["name"].text());
      if (other == jobs.end()) continue;
      const JobCounts& counts = other->second;
      const bool complete = dependency["status"].text() == "Complete";
      if ((complete ? counts.succeeded : SaturatingAdd(counts.up, counts.failed)) >= counts.replicas) continue;
      return fmt::format("job {} waits for job {} to {}", Quote(entry.name), Quote(other->first),
                         complete ? "complete" : "be ready");
    }
  }
  return {};
}

}  // namespace

JobState ReadProgress(const JobSetView& view, const Field& counts, bool starting_in_order) {
  const CountsByJob jobs = ReadJobCounts(view, counts);
  const auto pending = [](std::string_view reason, std::string message) {
    return JobState{State::kPending, std::string(reason), std::move(message)};
  };
  if (std::ranges::none_of(jobs, [](const auto& job) { return job.second.has_pods(); })) {
    return pending(kComponentsNotCreated, "no pod has been created yet");
  }
  const auto lagging = std::ranges::find_if(jobs, [](const auto& job) { return job.second.up < job.second.replicas; });
  if (lagging == jobs.end()) return {State::kRunning, std::string(kComponentsReady), "every job's pods are ready"};
  if (starting_in_order) return pending(kStartupPolicyInProgress, "the jobs are being started in order");
  if (std::string waiting = DescribeUnmetDependency(view, jobs); !waiting.empty()) {
    return pending(kStartupPolicyInProgress, std::move(waiting));
  }
  return pending(kComponentsInitializing, fmt::format("not all pods of job {} are ready", Quote(lagging->first)));
}

bool AnyJobRuns(const Field& counts, bool may_be_queued) {
  for (const Field job : counts.items()) {
    if (job["ready"].integer() > 0 || (!may_be_queued && job["active"].integer() > 0)) return true;
  }
  return false;
}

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
