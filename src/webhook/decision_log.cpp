#include "webhook/admission.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kMaxLoggedNameBytes = 256;
constexpr size_t kMaxLoggedErrorBytes = 512;
constexpr size_t kMaxLoggedMessages = 8;

// Whether the finding refuses the job, or would if its policy were enforced.
bool IsDecisive(const Finding& finding) { return finding.severity == Severity::kError || finding.action; }

// A refusal stops its author. A job that is only warned of runs, so the log is where the platform team reads why.
std::vector<std::string> MessagesOfWarn(const Answer& answer) {
  std::vector<std::string> messages;
  for (const Finding& finding : answer.findings) {
    if (messages.size() < kMaxLoggedMessages && (finding.action == Action::kWarn || finding.observed == Action::kWarn))
      messages.push_back(fmt::format("{} [{}]", Shorten(finding.message, kMaxLoggedErrorBytes), finding.rule));
  }
  return messages;
}

std::string_view DecisionMessage(const Answer& answer) {
  if (answer.outcome == "deny") return "refused a job";
  if (answer.outcome == "mark-failed") return "admitted a job as failed";
  if (std::ranges::count(answer.findings, Action::kAudit, &Finding::action) > 0) return "audited a job";
  if (std::ranges::any_of(answer.findings, IsDecisive)) return "warned of a job";
  return answer.unchecked.empty() ? "" : "admitted a job that was checked only in part";
}

void LogException(std::string_view route, const Answer& answer) {
  const bool our_fault = answer.outcome == "error";
  // Without a uid the body was no review at all, and its sender has the reason.
  if (!our_fault && answer.uid.empty()) return;
  Log(our_fault ? LogLevel::kError : LogLevel::kWarning, our_fault ? "failed to judge a job" : "cannot read a job",
      {{"route", route},
       {"outcome", answer.outcome},
       {"uid", Shorten(answer.uid, kMaxLoggedNameBytes)},
       {"error", Shorten(answer.error, kMaxLoggedErrorBytes)},
       {"operation", answer.operation},
       {"user", Shorten(answer.user, kMaxLoggedNameBytes)},
       {"kind", answer.kind},
       {"namespace", Shorten(answer.namespace_name, kMaxLoggedNameBytes)},
       {"name", Shorten(answer.name, kMaxLoggedNameBytes)}});
}

}  // namespace

void LogDecision(std::string_view route, const Answer& answer, std::string_view policy_hash) {
  if (answer.outcome == "error" || answer.outcome == "bad-request") {
    LogException(route, answer);
    return;
  }
  const std::string_view message = DecisionMessage(answer);
  if (message.empty()) return;
  std::set<std::string> rules;
  std::set<std::string> policies;
  for (const Finding& finding : answer.findings) {
    if (!IsDecisive(finding)) continue;
    rules.insert(finding.rule);
    if (!finding.policy.empty()) policies.insert(finding.policy);
  }
  Log(LogLevel::kInfo, message,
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
       {"messages", MessagesOfWarn(answer)},
       {"unchecked", Shorten(answer.unchecked, kMaxLoggedErrorBytes)},
       {"policyHash", policy_hash}});
}

}  // namespace jobgate
