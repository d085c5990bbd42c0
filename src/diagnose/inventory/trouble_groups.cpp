#include "diagnose/inventory/trouble_groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "kube/quantity.h"

namespace jobgate {
namespace {

struct TroubledJob {
  const StatusRow* row;
  const Cause* cause;
  double idle_gpu_hours;
};

double IdleGpuHours(int64_t gpus, std::optional<Time> since, Time now) {
  const std::chrono::duration<double, std::ratio<3600>> idle = now - std::min(since.value_or(now), now);
  return static_cast<double>(gpus) * idle.count();
}

TroubleGroup GroupOfJobs(std::vector<TroubledJob> jobs) {
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const TroubledJob& job) { return std::pair(job.idle_gpu_hours, job.row->idle_gpus); });
  const auto outlook = [](const TroubledJob& job) { return job.cause->outlook; };
  TroubleGroup group{.cause = *std::ranges::max_element(jobs, {}, outlook)->cause};
  if (const std::optional<CauseRoot>& root = group.cause.root) {
    if (!root->message.empty()) group.cause.message = root->message;
    if (!root->fix.empty()) group.cause.fix = root->fix;
  }
  for (const TroubledJob& job : jobs) {
    group.jobs.push_back(job.row);
    group.idle_gpus = SaturatingAdd(group.idle_gpus, job.row->idle_gpus);
    group.idle_gpu_hours += job.idle_gpu_hours;
    if (job.cause->since && (!group.since || job.cause->since < group.since)) group.since = job.cause->since;
  }
  return group;
}

}  // namespace

std::vector<std::string> TroubleGroup::Namespaces() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const StatusRow* job : jobs) {
    if (seen.insert(job->namespace_name).second) names.push_back(job->namespace_name);
  }
  return names;
}

std::vector<TroubleGroup> GroupByRootCause(std::span<const StatusRow> rows, Time now) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;
  std::map<Key, std::vector<TroubledJob>> by_root;
  std::vector<TroubleGroup> groups;
  for (const StatusRow& row : rows) {
    if (!row.needs_attention || !row.cause) continue;
    const Cause& cause = *row.cause;
    const TroubledJob job{&row, &cause, IdleGpuHours(row.idle_gpus, cause.since, now)};
    if (const std::optional<CauseRoot>& root = cause.root) {
      by_root[{cause.rule, root->kind, root->namespace_name, root->name}].push_back(job);
    } else {
      groups.push_back(GroupOfJobs({job}));
    }
  }
  for (auto& [root, jobs] : by_root) groups.push_back(GroupOfJobs(std::move(jobs)));
  // Of those that idle nothing, what must change comes first, then what holds most jobs, and then the oldest.
  std::ranges::stable_sort(groups, std::greater(), [now](const TroubleGroup& group) {
    return std::tuple(group.idle_gpu_hours, group.idle_gpus, std::min(group.cause.outlook, Outlook::kNeedsAction),
                      group.jobs.size(), now - group.since.value_or(now));
  });
  return groups;
}

JobTotals CountJobs(std::span<const StatusRow> rows) {
  JobTotals totals{.jobs = std::ssize(rows)};
  for (const StatusRow& row : rows) {
    totals.idle_gpus = SaturatingAdd(totals.idle_gpus, row.idle_gpus);
    totals.running += row.standing == Standing::kRunning ? 1 : 0;
    totals.waiting += row.standing == Standing::kWaiting ? 1 : 0;
    totals.stuck += row.standing == Standing::kStuck ? 1 : 0;
    totals.succeeded += row.standing == Standing::kSucceeded ? 1 : 0;
    totals.failed += row.standing == Standing::kFailed ? 1 : 0;
  }
  return totals;
}

}  // namespace jobgate
