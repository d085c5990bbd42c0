#include "webhook/decision_log.h"

#include <algorithm>
#include <set>

#include "cluster/log.h"
#include "document/text.h"

namespace jobgate {
namespace {

constexpr size_t kMaxLoggedNameBytes = 256;

// A plain warning decides nothing.
bool IsDecisive(const Finding& finding) {
  return finding.severity == Severity::kError || finding.action == Action::kAudit;
}

std::string_view DecisionMessage(const Answer& answer) {
  if (answer.outcome == "deny") return "refused a job";
  if (answer.outcome == "mark-failed") return "admitted a job as failed";
  if (answer.outcome == "error") return "failed to judge a job";
  return std::any_of(answer.findings.begin(), answer.findings.end(), IsDecisive) ? "audited a job" : "";
}

}  // namespace

void LogDecision(std::string_view route, const Answer& answer, std::string_view policy_hash) {
  const std::string_view message = DecisionMessage(answer);
  if (message.empty()) return;
  std::set<std::string> rules;
  std::set<std::string> policies;
  for (const Finding& finding : answer.findings) {
    if (!IsDecisive(finding)) continue;
    rules.insert(finding.rule);
    if (!finding.policy.empty()) policies.insert(finding.policy);
  }
  Log(answer.outcome == "error" ? LogLevel::kError : LogLevel::kInfo, message,
      {{"route", route},
       {"outcome", answer.outcome},
       {"operation", answer.operation},
       {"user", Shorten(answer.user, kMaxLoggedNameBytes)},
       {"kind", answer.kind},
       {"namespace", Shorten(answer.namespace_name, kMaxLoggedNameBytes)},
       {"name", Shorten(answer.name, kMaxLoggedNameBytes)},
       {"dryRun", answer.dry_run},
       {"rules", rules},
       {"policies", policies},
       {"policyHash", policy_hash}});
}

}  // namespace jobgate
