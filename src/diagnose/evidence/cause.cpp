#include "diagnose/evidence/cause.h"
#include "base/text.h"

#include <fmt/core.h>

namespace jobgate {

std::string_view OutlookName(Outlook outlook) {
  if (outlook == Outlook::kWaiting) return "waiting";
  if (outlook == Outlook::kUnknown) return "unknown";
  return outlook == Outlook::kNeedsAction ? "needs-action" : "final";
}

std::string_view BasisName(Basis basis) {
  if (basis == Basis::kObjects) return "objects";
  return basis == Basis::kMessage ? "message" : "log";
}

bool IsGroundToStop(const Cause& cause) {
  using namespace stuck;
  if (cause.blame != Blame::kJob || cause.outlook < Outlook::kNeedsAction || cause.evidence != Basis::kObjects)
    return false;
  // Quotas and the sizes of queues change from day to day, so of the cluster/ rules none counts.
  const bool is_invalid =
      !cause.rule.starts_with("stuck/") && !cause.rule.starts_with("cluster/") && cause.outlook == Outlook::kFinal;
  return is_invalid ||
         Contains({kRefused, kMissingClaim, kQueueMissing, kMissingSecret, kMissingConfigMap, kImage, kNoNodeFits},
                  cause.rule);
}

std::string Describe(const Cause& cause) {
  std::string line = fmt::format("{}; {} [{}]", cause.message, cause.fix, cause.rule);
  if (cause.field.empty()) return line;
  // The messages of the other families are written to follow their field.
  return cause.rule.starts_with("stuck/") ? fmt::format("{} at {}", line, cause.field) : cause.field + ": " + line;
}

Json CauseAsJson(const Cause& cause) {
  return {{"rule", cause.rule},
          {"message", cause.message},
          {"fix", cause.fix},
          {"outlook", OutlookName(cause.outlook)},
          {"evidence", BasisName(cause.evidence)},
          {"objects", cause.objects},
          {"pods", cause.pods},
          {"field", cause.field.empty() ? Json() : Json(cause.field)}};
}

}  // namespace jobgate
