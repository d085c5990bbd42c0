#include "job/findings.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"

namespace jobgate {

void Findings::Begin(const RuleInfo& rule, std::string_view policy) {
  rule_ = &rule;
  policy_ = policy;
}

Finding& Findings::Error(const Field& at, std::string message, std::string fix) {
  return Add(Severity::kError, at.origin(), std::move(message), std::move(fix));
}

Finding& Findings::Warn(const Field& at, std::string message, std::string fix) {
  return Add(Severity::kWarning, at.origin(), std::move(message), std::move(fix));
}

Finding& Findings::Add(Severity severity, Origin at, std::string message, std::string fix) {
  return Record(severity, /*is_doubtful=*/false, std::move(at), std::move(message), std::move(fix));
}

Finding& Findings::Record(Severity severity, bool is_doubtful, Origin at, std::string message, std::string fix) {
  // What a policy requires is reported whatever else is wrong, since the other fault may only draw a warning.
  const bool built_in = policy_.empty();
  // A runtime's warnings are for its own author. With no path, the value only stands in for a runtime that is unknown.
  const bool from_runtime = !at.note.empty();
  if (from_runtime && (at.path.empty() || (built_in && severity == Severity::kWarning && !is_doubtful)))
    return discarded_;
  // Many fields of a runtime share the one path that refers to it.
  const Path place = from_runtime ? at.path / at.note : at.path;
  if (built_in && (UnderBroken(at.path) || faulted_.contains(place))) return discarded_;
  if (built_in && severity == Severity::kWarning && doubted_.contains(place)) return discarded_;

  const bool is_error = severity == Severity::kError && !IsSoftened();
  // Each rule's first finding is kept even past the limit, so that a flood which policy tolerates hides no other rule.
  const bool is_first = reported_.emplace(rule_, severity).second;
  if (!options_.exhaustive && !is_first && (is_error ? errors_ : findings_.size() - errors_) >= options_.limit) {
    ++omitted_;
    return discarded_;
  }
  if (from_runtime) message = fmt::format("{}: {}", at.note, message);
  message = Printable(message);
  fix = Printable(fix);
  if (!options_.exhaustive) {
    // One field of a TrainJob can reach several pods.
    const auto same = [&](const auto& entry) {
      return findings_[entry.second].message == message && findings_[entry.second].rule == rule_->id;
    };
    const auto [first, last] = by_path_.equal_range(at.path);
    if (std::any_of(first, last, same)) return discarded_;
    by_path_.emplace(at.path, findings_.size());
    if (built_in && is_error) faulted_.insert(place);
    if (built_in && is_doubtful && !IsSoftened()) doubted_.insert(place);
  }
  errors_ += is_error ? 1 : 0;
  Budget::Spend(sizeof(Finding) + at.path.steps().size() * sizeof(Path::Step) + message.size() + fix.size());
  return findings_.emplace_back(Finding{.rule = std::string(rule_->id),
                                        .severity = severity,
                                        .path = std::move(at.path),
                                        .message = std::move(message),
                                        .fix = std::move(fix),
                                        .detail = std::move(at.note),
                                        .policy = std::string(policy_),
                                        .crashes_operator = rule_->crashes_operator,
                                        .needs_context = rule_->needs_context || from_runtime,
                                        .about_secret = rule_->about_secret,
                                        .stalls_job = rule_->stalls_job});
}

Finding& Findings::Add(bool certain, const Field& at, std::string message, std::string fix) {
  return Record(certain ? Severity::kError : Severity::kWarning, /*is_doubtful=*/!certain, at.origin(),
                std::move(message), std::move(fix));
}

void Findings::AddExcess(bool certain, const Field& at, std::string message, std::string fix, std::string subject,
                         const Quantity& amount) {
  Finding& finding = Add(certain, at, std::move(message), std::move(fix));
  finding.subject = std::move(subject);
  finding.magnitude = amount.approximate();
}

void Findings::MarkBroken(Path path) {
  if (IsSoftened() || (errors_ >= options_.limit && !options_.exhaustive) || UnderBroken(path)) return;
  auto below = broken_.lower_bound(path);
  while (below != broken_.end() && below->StartsWith(path)) below = broken_.erase(below);
  broken_.insert(below, std::move(path));
}

bool Findings::UnderBroken(const Path& path) const {
  const auto after = broken_.upper_bound(path);
  return after != broken_.begin() && path.StartsWith(*std::prev(after));
}

bool Findings::Broken(const Field& field) const {
  if (broken_.empty()) return false;
  const Path path = field.origin().path;
  const auto next = broken_.lower_bound(path);
  return (next != broken_.end() && next->StartsWith(path)) || UnderBroken(path);
}

void RunRules(const RuleList& rules, const Workload& job, const Workload* before, Findings& out) {
  for (const Rule* rule : rules) {
    out.Begin(*rule);
    const JobCheck& check = rule->check;
    if (check.always != nullptr) check.always(job, out);
    if (check.on_create != nullptr && before == nullptr) check.on_create(job, out);
    if (check.on_update != nullptr && before != nullptr) check.on_update(job, *before, out);
  }
}

RuleList JoinRuleTables(std::initializer_list<RuleTable> tables, RuleList onto) {
  for (const RuleTable table : tables) {
    for (const Rule& rule : table) onto.push_back(&rule);
  }
  return onto;
}

}  // namespace jobgate
