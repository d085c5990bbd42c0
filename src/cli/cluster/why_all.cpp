#include "cli/cluster/why_all.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "diagnose/diagnosis.h"

namespace jobgate {
namespace {

std::vector<std::string> ResourcesNotRead(const JobsRead& read) {
  std::set<std::string> resources(read.unlisted.begin(), read.unlisted.end());
  std::ranges::copy(read.cluster->Unread(read.namespace_name), std::inserter(resources, resources.end()));
  return {resources.begin(), resources.end()};
}

}  // namespace

int RunWhyOnAllJobs(const WhyAllOptions& options) {
  Inventory inventory(CurrentTime());
  const JobsRead read = ReadJobs(options.source, inventory);
  const std::vector<StatusRow> rows = StatusRows(inventory, read.namespace_name, kDefaultStuckAfter);
  const TroubleReport report{.namespace_name = read.namespace_name,
                             .groups = GroupByRootCause(rows, inventory.Now()),
                             .totals = CountJobs(rows),
                             .not_read = ResourcesNotRead(read),
                             .from_snapshot = read.cluster->is_snapshot(),
                             .now = inventory.Now()};
  fmt::print("{}", options.as_json ? TroubleAsJson(report)
                                   : TroubleAsText(report, Screen::OfStandardOutput(), options.in_full));

  const auto any = [&](const auto& test) { return std::ranges::any_of(report.groups, test, &TroubleGroup::cause); };
  if (any([](const Cause& cause) { return cause.outlook >= Outlook::kNeedsAction; })) return kExitRefused;
  const bool all_have_ended = report.totals.succeeded + report.totals.failed == report.totals.jobs;
  if (!report.from_snapshot && !all_have_ended && std::ranges::count(report.not_read, kPodType.plural) > 0) {
    throw Failure(fmt::format("cannot tell, since you are forbidden to list pods in {}",
                              read.namespace_name.empty() ? "every namespace" : Quote(read.namespace_name)));
  }
  return any([](const Cause& cause) { return cause.outlook == Outlook::kUnknown; }) ? kExitRefused : kExitOk;
}

}  // namespace jobgate
