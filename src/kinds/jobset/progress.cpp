#include "kinds/jobset/progress.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "base/text.h"
#include "kube/quantity.h"

namespace jobgate {
namespace {

// These count Jobs, not pods.
struct JobCounts {
  int64_t replicas = 1;
  int64_t up = 0;  // These are ready, or have succeeded.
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

// Returns an empty text unless dependsOn holds back a job that has no pods yet.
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

}  // namespace jobgate
