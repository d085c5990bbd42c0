
#include <set>
#include <tuple>

#include "engine/ratchet.h"
#include "job/identity.h"

namespace jobgate {

void ForgiveOldErrors(const std::vector<Finding>& earlier, const Cell& old_object, std::vector<Finding>& now,
                      const Cell& object, Writer writer) {
  const auto key_of = [writer](const Finding& finding, const Cell& within) {
    std::pair key(IdentityOf(finding, within), SizesOf(finding));
    if (writer == Writer::kQueue || (writer == Writer::kController && finding.inputs)) {
      key.first.inputs.clear();
      key.second = {};
    }
    return key;
  };
  std::multiset<std::pair<Identity, Sizes>> unmatched;
  for (const Finding& finding : earlier) {
    if (finding.action) unmatched.insert(key_of(finding, old_object));
  }
  for (Finding& finding : now) {
    if (!finding.action) continue;
    const auto key = key_of(finding, object);
    const auto at_least_as_bad = unmatched.lower_bound({key.first, Sizes{.whole = key.second.whole}});
    if (at_least_as_bad == unmatched.end() || at_least_as_bad->first != key.first) continue;
    if (!IsNoLarger(key.second, at_least_as_bad->second)) continue;
    unmatched.erase(at_least_as_bad);
    finding.severity = Severity::kWarning;
    // What a policy only audits stays out of the user's sight.
    if (finding.action != Action::kAudit) finding.action.reset();
  }
}

bool IsSameFault(const Finding& one, const Finding& other) {
  if (one.rule != other.rule || one.policy != other.policy || one.action.has_value() != other.action.has_value())
    return false;
  // An expression's finding points at what it read last, which an addition can change.
  return one.inputs || one.rule.starts_with("custom/") ? one.subject == other.subject : one.path == other.path;
}

void KeepNewExcess(std::vector<Finding>& found, const std::vector<Finding>& known) {
  std::erase_if(found, [&known](const Finding& excess) {
    const auto is_as_large = [&excess](const Finding& other) {
      return other.action && other.rule == excess.rule && other.policy == excess.policy &&
             other.subject == excess.subject && other.magnitude >= excess.magnitude;
    };
    return !excess.action || !excess.magnitude || std::ranges::any_of(known, is_as_large);
  });
}

void ThinFindings(Verdict& verdict) {
  if (verdict.findings.size() < 2) return;
  std::set<std::pair<Path, std::string>> refused_fields;
  std::set<std::tuple<Severity, std::string, std::string, Path, std::string>> said;
  std::set<std::pair<Severity, std::string>> rules;
  size_t errors = 0;
  std::vector<Finding> kept;
  for (Finding& finding : verdict.findings) {
    const bool is_error = finding.severity == Severity::kError;
    const bool is_first = rules.emplace(finding.severity, finding.rule).second;
    if (!is_first && (is_error ? errors : kept.size() - errors) >= kMaxFindings) {
      ++verdict.omitted;
      continue;
    }
    if (!said.emplace(finding.severity, finding.rule, finding.policy, finding.path, finding.message).second) continue;
    if (is_error && finding.policy.empty() && !refused_fields.emplace(finding.path, finding.detail).second) continue;
    errors += is_error ? 1 : 0;
    kept.push_back(std::move(finding));
  }
  verdict.findings = std::move(kept);
}

}  // namespace jobgate
