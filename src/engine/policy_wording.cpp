#include "engine/judge.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "base/text.h"

namespace jobgate {
namespace {

const Policy* PolicyOf(const Finding& finding, const Scope& scope) {
  const auto found = std::ranges::find(scope.policies(), finding.policy, &Policy::name);
  return found != scope.policies().end() ? *found : nullptr;
}

// The limit that a finding says is passed; nothing if it is not about one.
std::optional<Quantity> CapOf(const Finding& finding, const Policy& policy) {
  const Limits& limits = policy.limits;
  if (!finding.magnitude) return std::nullopt;
  if (finding.rule == "policy/replicas" && limits.replicas) return Quantity(*limits.replicas);
  if (finding.rule == "policy/gpus") return limits.gpus;
  if (finding.rule == "policy/pod-gpus") return limits.pod_gpus;
  if (finding.rule == "policy/run-time" && limits.run_time) return Quantity(limits.run_time->count());
  if (finding.rule != "policy/resources" && finding.rule != "policy/pod-resources") return std::nullopt;
  const ResourceList& amounts = finding.rule == "policy/resources" ? limits.resources : limits.pod_resources;
  return amounts.Find(finding.subject.substr(finding.subject.rfind(' ') + 1));
}

}  // namespace

void KeepTightestCaps(const Scope& scope, std::vector<Finding>& findings) {
  if (scope.policies().size() < 2 || findings.size() < 2) return;
  std::map<std::tuple<std::string, std::string, Path>, std::multimap<Quantity, size_t>> rivals;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    const Policy* policy = PolicyOf(finding, scope);
    // What is only audited is there to be counted, policy by policy.
    if (policy == nullptr || finding.action == Action::kAudit) continue;
    if (const std::optional<Quantity> cap = CapOf(finding, *policy))
      rivals[{finding.rule, finding.subject, finding.path}].emplace(*cap, i);
  }
  for (const auto& [thing, tightest_first] : rivals) {
    const Finding* kept = nullptr;
    for (const auto& [cap, index] : tightest_first) {
      if (kept == nullptr || findings[index].action > kept->action) {
        kept = &findings[index];
      } else {
        findings[index].rule.clear();
      }
    }
  }
  std::erase_if(findings, [](const Finding& finding) { return finding.rule.empty(); });
}

void AddPolicyRemarks(const Scope& scope, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const Policy* policy = PolicyOf(finding, scope);
    if (const Exception* expired = finding.action ? scope.FindExpired(finding.policy, finding.rule) : nullptr) {
      finding.message +=
          fmt::format(" (the exception {} expired at {})", Quote(expired->reason), FormatTime(expired->until));
    }
    if (policy == nullptr) continue;
    for (const auto& [glob, remark] : policy->messages) {
      if (MatchesGlob(glob, finding.rule)) finding.fix += "; " + Printable(remark);
    }
  }
}

}  // namespace jobgate
