#include "webhook/admission.h"

#include "base/encoding.h"
#include "base/text.h"
#include "engine/fixed_rules.h"

#include <algorithm>

namespace jobgate {
namespace {

// Past this many characters of warnings, the API server cuts each one short and drops the rest.
constexpr size_t kWarningBytes = 3800;
constexpr size_t kAuditBytes = 4096;

// The reasons for a mark, or for what an observing server would have done, come first, since the list may be cut.
Json WarningsOf(Webhook webhook, const Verdict& verdict) {
  const bool would_refuse =
      std::ranges::any_of(verdict.findings, [](const Finding& finding) { return finding.observed == Action::kDeny; });
  std::vector<std::string> lines;
  for (const Finding& finding : verdict.findings) {
    if (finding.observed >= Action::kMarkFailed) {
      Finding told = finding;
      told.message = fmt::format("would be {}: {}", would_refuse ? "refused" : "marked failed", finding.message);
      lines.push_back(DescribeWithPath(told));
    } else if (finding.severity == Severity::kError && verdict.decision == Decision::kMarkFailed) {
      lines.push_back(DescribeWithPath(finding));
    }
  }
  for (const Finding& finding : verdict.findings) {
    if (!WouldStopJob(finding) && (finding.action != Action::kAudit || finding.observed == Action::kWarn))
      lines.push_back(DescribeWithPath(finding));
  }
  Json warnings = Json::array();
  size_t bytes = 0;
  for (const std::string& line : lines) {
    bytes += line.size();
    if (bytes <= kWarningBytes) warnings.push_back(line);
  }
  if (warnings.size() < lines.size()) {
    warnings.push_back(fmt::format("spec: and {} more; jobgate lint lists them all", lines.size() - warnings.size()));
  }
  if (!verdict.unchecked.empty())
    warnings.push_back("spec: checked only in part: " + Printable(Shorten(verdict.unchecked, 220)));
  // Only the validator knows: a later mutator may yet mend the job.
  if (verdict.decision == Decision::kMarkFailed && webhook == Webhook::kValidate) {
    warnings.push_back(
        "status: this job is stored as failed and will not start; correct it, delete it and create it again");
  }
  return warnings;
}

// kubectl prints either the causes or the message, so each holds every error.
Json RefusalOf(const ReviewedObject& object, const Verdict& verdict) {
  if (!verdict.findings.empty() && verdict.findings[0].rule == kTryAgainRule.id) {
    // kubectl and other Go clients then try again by themselves.
    return {{"status", "Failure"},
            {"code", 503},
            {"reason", "ServiceUnavailable"},
            {"message", Describe(verdict.findings[0])},
            {"details", {{"retryAfterSeconds", 1}}}};
  }
  Json causes = Json::array();
  std::vector<std::string> lines;
  size_t omitted = verdict.omitted;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity != Severity::kError) continue;
    if (causes.size() == kMaxFindings) {
      ++omitted;
      continue;
    }
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", finding.path.str()}, {"message", Describe(finding)}});
    lines.push_back(DescribeWithPath(finding));
  }
  if (omitted > 0) {
    lines.push_back(fmt::format("and {} more, past the limit of {} findings in one reply", omitted, kMaxFindings));
    causes.push_back({{"reason", "FieldValueTooMany"}, {"field", "spec"}, {"message", lines.back()}});
  }
  const std::string shown_name = Printable(Shorten(object.name, 253));
  return {{"status", "Failure"},
          {"code", 422},
          {"reason", "Invalid"},
          {"message", fmt::format("{} {} is invalid:\n* {}", object.kind, Quote(object.name), Join(lines, "\n* "))},
          {"details",
           {{"group", object.group}, {"kind", object.kind}, {"name", shown_name}, {"causes", std::move(causes)}}}};
}

// An audit log is kept for long and read widely, so this names rules and fields but no values.
std::string AuditedOf(const Verdict& verdict) {
  std::vector<std::string> entries;
  for (const Finding& finding : verdict.findings) {
    if (!finding.action || finding.action == Action::kDeny) continue;
    entries.push_back(fmt::format("{} at {} ({}{}{})", finding.rule, finding.path.str(), ActionName(*finding.action),
                                  finding.policy.empty() ? "" : ", policy ", finding.policy));
  }
  return Shorten(Join(entries, "; "), kAuditBytes);
}

}  // namespace

std::string WriteResponse(Webhook webhook, std::string_view uid, const ReviewedObject& object, const Verdict& verdict) {
  Json response = Json::object();
  response["uid"] = uid;
  response["allowed"] = verdict.decision != Decision::kDeny;
  if (verdict.decision == Decision::kDeny) response["status"] = RefusalOf(object, verdict);
  if (!verdict.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = EncodeBase64(verdict.patch.text());
  }
  if (!verdict.findings.empty() || !verdict.unchecked.empty()) {
    if (Json warnings = WarningsOf(webhook, verdict); !warnings.empty()) response["warnings"] = std::move(warnings);
    if (std::string audited = AuditedOf(verdict); !audited.empty()) response["auditAnnotations"]["findings"] = audited;
  }
  return R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":)" + DumpJson(response) + "}";
}

}  // namespace jobgate
