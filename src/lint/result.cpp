#include "lint/result.h"

#include "document/text.h"

namespace jobgate {

std::string Result::title() const {
  if (kind.empty()) return "document";
  return Printable(Shorten(name.empty() ? kind : kind + " " + name, 300) +
                   (candidate.empty() ? "" : " with " + candidate));
}

void Tally::Add(const Result& result) {
  ++(!result.decision                      ? skipped
     : result.decision == Decision::kAllow ? allowed
     : result.decision == Decision::kDeny  ? denied
                                           : marked_failed);
  for (const LocatedFinding& located : result.findings) {
    ++(located.finding.severity == Severity::kError ? errors : warnings);
  }
}

std::string Tally::Line() const {
  if (judged() == 0)
    return fmt::format("no job found, so nothing was checked ({} skipped)", Count(skipped, "document"));
  return fmt::format("{} allowed, {} denied, {}{} skipped; {}, {}", allowed, denied,
                     marked_failed > 0 ? fmt::format("{} marked failed, ", marked_failed) : "", skipped,
                     Count(errors, "error"), Count(warnings, "warning"));
}

std::string_view SeverityName(Severity severity) { return severity == Severity::kError ? "error" : "warning"; }

}  // namespace jobgate
