#include "diagnose/inventory/trouble_groups.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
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

// Returns what follows "2 of 8 pods ", or all of a message that does not start so.
std::string_view WithoutPodCount(std::string_view message) {
  static const RE2 kPodCount(R"(\d+ of \d+ pods? )");
  re2::StringPiece rest(message.data(), message.size());
  RE2::Consume(&rest, kPodCount);
  return {rest.data(), rest.size()};
}

// Jobs with the same key are in one group.
struct TroubleKey {
  std::string_view rule;
  std::string_view root_kind;
  std::string_view namespace_name;
  std::string_view name;  // The root's name or, for a cause without a root, its words.
  std::string_view fix;

  auto operator<=>(const TroubleKey& other) const = default;
};

TroubleKey KeyOfTrouble(const StatusRow& row, const Cause& cause) {
  if (const std::optional<CauseRoot>& root = cause.root) {
    // One image may be refused to one team and be too large for another's nodes, and a group has only one fix.
    const bool has_many_faults = Contains({"stuck/image", "stuck/registry", "stuck/no-operator"}, cause.rule);
    return {cause.rule, root->kind, root->namespace_name, root->name,
            has_many_faults ? std::string_view(cause.fix) : ""};
  }
  // The other rules may name an object, and the same name in two namespaces is two objects.
  const bool spans_namespaces =
      Contains({"stuck/no-node-fits", "stuck/starting", "stuck/unknown", "cluster/node", "cluster/gang"}, cause.rule);
  return {cause.rule, "", spans_namespaces ? "" : std::string_view(row.namespace_name), WithoutPodCount(cause.message),
          cause.fix};
}

TroubleGroup GroupOfJobs(std::vector<TroubledJob> jobs) {
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const TroubledJob& job) { return std::pair(job.idle_gpu_hours, job.row->idle_gpus); });
  const auto outlook = [](const TroubledJob& job) { return job.cause->outlook; };
  TroubleGroup group{.cause = *std::ranges::max_element(jobs, {}, outlook)->cause};
  if (const std::optional<CauseRoot>& root = group.cause.root) {
    if (!root->message.empty()) group.cause.message = root->message;
    if (!root->fix.empty()) group.cause.fix = root->fix;
  } else if (const std::string_view rest = WithoutPodCount(group.cause.message);
             jobs.size() > 1 && rest != group.cause.message) {
    group.cause.message = fmt::format("pods {}", rest);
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
  std::map<TroubleKey, std::vector<TroubledJob>> by_root;
  for (const StatusRow& row : rows) {
    if (!row.needs_attention || !row.cause) continue;
    const Cause& cause = *row.cause;
    by_root[KeyOfTrouble(row, cause)].push_back({&row, &cause, IdleGpuHours(row.idle_gpus, cause.since, now)});
  }
  std::vector<TroubleGroup> groups;
  groups.reserve(by_root.size());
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
