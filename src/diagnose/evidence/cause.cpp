#include "diagnose/evidence/cause.h"

#include <fmt/core.h>

namespace jobgate {

std::string_view OutlookName(Outlook outlook) {
  if (outlook == Outlook::kWaiting) return "waiting";
  return outlook == Outlook::kNeedsAction ? "needs-action" : "final";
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
          {"objects", cause.objects},
          {"pods", cause.pods},
          {"field", cause.field.empty() ? Json() : Json(cause.field)}};
}

}  // namespace jobgate
