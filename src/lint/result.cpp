#include "lint/result.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

Decision DecisionFor(const Finding& finding, bool strict) {
  if (finding.severity == Severity::kError) return DecisionFor(finding);
  return strict && finding.action != Action::kAudit ? Decision::kDeny : Decision::kAllow;
}

Decision DecideAgain(const Result& result, bool strict) {
  const auto gravest = [&](bool with_warnings) {
    Decision decision = Decision::kAllow;
    for (const LocatedFinding& located : result.findings) {
      decision = std::max(decision, DecisionFor(located.finding, with_warnings));
    }
    return decision;
  };
  // Nothing is known of the findings past the limit, so they keep a job refused.
  if (result.omitted > 0 && result.failed()) return result.decision.value_or(Decision::kDeny);
  const Decision by_errors = gravest(false);
  return by_errors == Decision::kAllow ? gravest(strict) : by_errors;
}

}  // namespace

std::string Result::title() const {
  if (kind.empty()) return "document";
  return Printable(Shorten(name.empty() ? kind : kind + " " + name, 300) +
                   (within.empty() ? "" : " in " + Shorten(within, 300)) +
                   (candidate.empty() ? "" : " with " + candidate));
}

void Result::AddWarning(LocatedFinding warning, bool strict) {
  const auto line_of = [](const LocatedFinding& located) { return located.position.line; };
  warning.identity = {.rule = warning.finding.rule};
  const auto place = std::ranges::upper_bound(findings, warning.position.line, {}, line_of);
  findings.insert(place, std::move(warning));
  decision = DecideAgain(*this, strict);
}

void Result::Suppress(bool strict, const std::function<std::optional<Suppression>(const LocatedFinding&)>& why) {
  if (findings.empty()) return;
  for (LocatedFinding& located : std::exchange(findings, {})) {
    if (std::optional<Suppression> suppression = why(located)) {
      suppressed.push_back({std::move(located), std::move(*suppression)});
    } else {
      findings.push_back(std::move(located));
    }
  }
  if (!suppressed.empty()) decision = DecideAgain(*this, strict);
}

void Result::SortFindings() {
  std::ranges::stable_sort(findings, {}, [](const LocatedFinding& located) {
    return std::pair(located.position.line, located.position.column);
  });
}

void Tally::Add(const Result& result) {
  ++(!result.decision                      ? skipped
     : result.decision == Decision::kAllow ? allowed
     : result.decision == Decision::kDeny  ? denied
                                           : marked_failed);
  for (const LocatedFinding& located : result.findings) {
    const bool is_error = located.finding.severity == Severity::kError;
    OfRule& of_rule = rules[located.finding.rule];
    ++(is_error ? errors : warnings);
    ++(is_error ? of_rule.errors : of_rule.warnings);
    if (located.finding.edit && result.editable && !result.rendered_from) ++with_edits;
  }
  for (const SuppressedFinding& finding : result.suppressed) {
    ++(finding.suppression.by == Suppression::By::kComment ? ignored : known);
  }
}

std::string Tally::Line() const {
  std::string line = judged() == 0
                         ? fmt::format("no job found, so nothing was checked ({} skipped)", Count(skipped, "document"))
                         : fmt::format("{} allowed, {} denied, {}{} skipped; {}, {}", allowed, denied,
                                       marked_failed > 0 ? fmt::format("{} marked failed, ", marked_failed) : "",
                                       skipped, Count(errors, "error"), Count(warnings, "warning"));
  if (ignored > 0) line += fmt::format(", {} ignored", ignored);
  if (mended) line += fmt::format("; baseline: {} known, {} mended", known, *mended);
  return line;
}

std::string_view SeverityName(Severity severity) { return severity == Severity::kError ? "error" : "warning"; }

}  // namespace jobgate
