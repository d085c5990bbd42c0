#include "engine/ratchet.h"

#include <map>

#include "document/text.h"

namespace jobgate {
namespace {

// What makes two findings the same fault. List indexes are left out, since adding an item moves its neighbours.
std::string FaultKey(const Finding& finding) {
  std::string key = finding.rule + '\n' + finding.policy + '\n';
  if (!finding.subject.empty()) return key + finding.subject;
  for (const Path::Step& step : finding.path.steps()) {
    if (const auto* name = std::get_if<std::string>(&step)) key += *name + '\n';
  }
  return finding.magnitude ? key : key + finding.message;
}

}  // namespace

void ForgiveOldErrors(const std::vector<Finding>& earlier, std::vector<Finding>& now) {
  std::multimap<std::pair<std::string, double>, const Finding*> unmatched;
  for (const Finding& finding : earlier) {
    if (finding.action) unmatched.emplace(std::pair(FaultKey(finding), finding.magnitude.value_or(0)), &finding);
  }
  for (Finding& finding : now) {
    if (!finding.action) continue;
    const std::pair key(FaultKey(finding), finding.magnitude.value_or(0));
    const auto at_least_as_bad = unmatched.lower_bound(key);
    if (at_least_as_bad == unmatched.end() || at_least_as_bad->first.first != key.first) continue;
    unmatched.erase(at_least_as_bad);
    finding.severity = Severity::kWarning;
    // What a policy only audits stays out of the user's sight.
    if (finding.action != Action::kAudit) finding.action.reset();
  }
}

}  // namespace jobgate
