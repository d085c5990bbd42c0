#include "diagnose/node_groups.h"

#include <re2/re2.h>

#include "base/text.h"
#include "kube/store/autoscaler_status.h"

namespace jobgate::stuck {
namespace {

// It is written in each loop, which takes 10 s as a rule.
constexpr std::chrono::minutes kTimeToWriteStatus{15};
constexpr size_t kMostFailedGroups = 3;

// Go prints a time as "2026-06-01 12:00:00.5 +0000 UTC".
std::optional<Time> ParseGoTime(std::string_view text) {
  static const RE2 kGoTime(R"((\S+) ([\d:]+)\S* ([+-]\d\d)(\d\d) .*)");
  std::string day;
  std::string clock;
  std::string zone_hours;
  std::string zone_minutes;
  if (!RE2::FullMatch(text, kGoTime, &day, &clock, &zone_hours, &zone_minutes)) return std::nullopt;
  return ParseTime(fmt::format("{}T{}{}:{}", day, clock, zone_hours, zone_minutes));
}

// These are Google's codes. Amazon has one code for every failure.
bool NeedsAPerson(std::string_view error_code) {
  return Contains({"QUOTA_EXCEEDED", "IP_SPACE_EXHAUSTED", "RESERVATION_NOT_FOUND", "RESERVATION_INCOMPATIBLE"},
                  error_code);
}

}  // namespace

std::optional<NodeGroups> NodeGroups::Read(const Evidence& evidence) {
  const Lookup found = evidence.job.context->Find(kAutoscalerStatusKey);
  if (!found.object) return std::nullopt;
  const Tree config_map(found.object);
  const Tree status(ParseDocument(config_map.root()["data"]["status"].text()));
  std::optional<Time> updated = ParseTime(status.root()["clusterWide"]["health"]["lastProbeTime"].text());
  if (!updated) updated = ParseGoTime(config_map.root()["metadata"]["annotations"][kAutoscalerStatusTime].text());
  if (!updated) return std::nullopt;
  NodeGroups groups{.updated = *updated, .is_stale = evidence.now - *updated > kTimeToWriteStatus};
  if (groups.is_stale) {
    groups.failures =
        fmt::format("Cluster Autoscaler last wrote its status {} ago", FormatDuration(evidence.now - *updated));
    return groups;
  }

  std::vector<std::string> failures;
  size_t refused = 0;
  for (const Field group : status.root()["nodeGroups"].items()) {
    const std::string_view state = group["scaleUp"]["status"].text();
    groups.some_grow |= state == "InProgress";
    groups.some_may_grow |= state == "InProgress" ||
                            group["health"]["cloudProviderTarget"].integer() < group["health"]["maxSize"].integer();
    if (state != "Backoff") continue;
    const Field error = group["scaleUp"]["backoffInfo"];
    refused += NeedsAPerson(error["errorCode"].text()) ? 1 : 0;
    // On Google's cloud a group's name is a URL.
    const std::string_view name = group["name"].text();
    failures.push_back(fmt::format("the group {} backs off after {}: {}", Quote(name.substr(name.rfind('/') + 1)),
                                   Show(error["errorCode"]), Relay(error["errorMessage"].text())));
  }
  groups.all_refused = refused > 0 && refused == failures.size();
  if (failures.size() > kMostFailedGroups) {
    failures[kMostFailedGroups] = fmt::format("and {} more", failures.size() - kMostFailedGroups);
    failures.resize(kMostFailedGroups + 1);
  }
  groups.failures = Join(failures, "; ");
  return groups;
}

bool TellsOfFailedLaunch(const Field& event) {
  return event["reason"].text() == "InsufficientCapacityError" && event["involvedObject"]["kind"].text() == "NodeClaim";
}

}  // namespace jobgate::stuck
