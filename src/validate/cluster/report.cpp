#include "validate/cluster/report.h"

#include <algorithm>
#include "base/text.h"

namespace jobgate::fit {

void Report::Begin(const Rule& rule) {
  findings_ = Take();
  rule_ = &rule;
}

std::vector<Finding> Report::Take() {
  if (of_rule_) std::ranges::move(of_rule_->Take(), std::back_inserter(findings_));
  of_rule_.reset();
  return std::exchange(findings_, {});
}

Finding& Report::Add(bool certain, const Field& at, std::string_view message, std::string_view fix) {
  if (!of_rule_) of_rule_.emplace().Begin(*rule_);
  // As an error first: a warning about a field of a runtime would be dropped, and here it concerns the job.
  Finding& finding = of_rule_->Error(at, Printable(message), Printable(fix));
  if (!certain || doubtful_) finding.severity = Severity::kWarning;
  return finding;
}

void Report::AddExcess(bool certain, const Field& at, std::string_view message, std::string_view fix,
                       std::string subject, const Quantity& amount) {
  Finding& finding = Add(certain, at, message, fix);
  finding.subject = std::move(subject);
  finding.magnitude = amount.approximate();
}

void Report::AddMissing(NamespaceView& cluster, const Field& name, std::string_view kind, std::string_view resource,
                        bool local, std::string_view outcome) {
  constexpr size_t kMostMissing = 20;
  if (missing_.size() == kMostMissing || !missing_.emplace(rule_, name.text()).second) return;
  const std::string where = local ? fmt::format(" in namespace {}", cluster.namespace_name()) : "";
  std::string fix =
      fmt::format("create it, or pick one from `kubectl get {}{}{}`", resource.substr(0, resource.find('.')),
                  local ? " -n " : "", local ? cluster.namespace_name() : "");
  Add(false, name, fmt::format("the {} {} does not exist{}, and {} until it does", kind, Show(name), where, outcome),
      cluster.Suggest(resource, local, name.text(), std::move(fix)));
}

}  // namespace jobgate::fit
