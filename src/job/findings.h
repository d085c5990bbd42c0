#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "document/field.h"
#include "document/field_edit.h"
#include "job/rule.h"
#include "kube/quantity.h"

namespace jobgate {

// Past this many errors, or as many warnings, only each rule's first is reported.
inline constexpr size_t kMaxFindings = 200;

// Says what becomes of a job with an error. The mildest action comes first.
enum class Action { kAudit, kWarn, kMarkFailed, kDeny };

// How large a fault is, by each measure that it has.
struct Sizes {
  std::vector<double> whole;
  // These are the measures of each role, container or list of them. The key is a digest of its name, and of all else
  // that was read of it.
  std::map<std::string, std::vector<double>> parts;

  auto operator<=>(const Sizes& other) const = default;
};

// All that a custom rule read of a job that broke it. It is the same fault while the digest stays, no part is new and
// no size grows.
struct RuleInputs {
  std::string digest;      // It covers all but the sizes and the parts.
  Sizes sizes;             // They count pods and resources, in the order in which they were read.
  std::string last_value;  // GitLab's fingerprints and baselines of version 1 know the fault by this hash.
};

struct Finding {
  std::string rule;
  Severity severity = Severity::kError;
  Path path;
  std::string message;  // It is one printable line with the offending value, in lower case and with no full stop.
  std::string fix;      // It says what to type next.

  std::optional<FieldEdit> edit;  // It is set if there is only one right way to mend the fault.

  // This is the size of a fault that has one, such as a length. An update is refused only if it makes that greater.
  std::optional<double> magnitude;
  std::string subject;  // It says what the magnitude measures, if `path` can move between updates.
  // This tells apart the faults that one rule can find at one field, where its value does not. See IdentityOf.
  std::string detail;
  std::optional<RuleInputs> inputs;  // If set, it is compared in place of `magnitude`.

  std::string policy;            // It names the policy that requires this, and is empty for a built-in rule.
  std::optional<Action> action;  // The engine sets this on what was found as an error, even if it is now a warning.
  // An observing server audits every error. This is the action that its author is told of in place of that.
  std::optional<Action> observed;
  bool crashes_operator = false;
  bool needs_context = false;
  bool about_secret = false;
  bool stalls_job = false;
};

struct FindingsOptions {
  // It keeps every finding, however many a field has, so that two versions of an object can be compared.
  bool exhaustive = false;
  size_t limit = kMaxFindings;
  // Whether a rule's errors will not count as errors. Those must not silence another rule's.
  std::function<bool(std::string_view rule)> is_softened;
};

// Collects the findings of one review, and keeps one mistake from becoming several: a field gets one error from the
// built-in rules, and nothing more is said about a field that failed the schema, or about what lies below it.
class Findings {
 public:
  Findings() = default;
  explicit Findings(FindingsOptions options) : options_(std::move(options)) {}

  // The findings that are added from now on belong to this rule and this policy.
  void Begin(const RuleInfo& rule, std::string_view policy = {});

  // The result is for setting `magnitude` or `edit`, and is valid until the next call.
  Finding& Error(const Field& at, std::string message, std::string fix);
  Finding& Warn(const Field& at, std::string message, std::string fix);
  Finding& Add(Severity severity, Origin at, std::string message, std::string fix);
  // Adds an error if it is `certain`, and else a warning. Unlike Warn it also reports a field of a runtime, since what
  // the cluster makes of that field concerns the job.
  Finding& Add(bool certain, const Field& at, std::string message, std::string fix);
  // Adds the same for an amount that is too great. A later update is refused only if it makes that greater.
  void AddExcess(bool certain, const Field& at, std::string message, std::string fix, std::string subject,
                 const Quantity& amount);

  // Silences later findings at or under `path`, unless the current rule is softened.
  void MarkBroken(Path path);
  // Whether something at, above or under `field` failed the schema. A rule that concludes from a whole list ("no
  // container is named pytorch") asks first, since a mistyped value reads as empty.
  bool Broken(const Field& field) const;

  // Returns how many findings were dropped for being past the limit.
  size_t omitted() const { return omitted_; }
  // Whether nobody will read what is added now, so that a costly fix is not worth working out.
  bool is_flooded() const { return omitted_ > 0 || findings_.size() > 2 * options_.limit; }
  std::vector<Finding> Take() { return std::move(findings_); }

 private:
  // `is_doubtful` marks a warning that would be an error if it were certain.
  Finding& Record(Severity severity, bool is_doubtful, Origin at, std::string message, std::string fix);
  bool UnderBroken(const Path& path) const;
  bool IsSoftened() const { return options_.is_softened && options_.is_softened(rule_->id); }

  FindingsOptions options_;
  const RuleInfo* rule_ = nullptr;
  std::string_view policy_;
  std::vector<Finding> findings_;
  std::set<Path> broken_;                // None is under another.
  std::set<Path> faulted_;               // These have an error, and get no further finding.
  std::set<Path> doubted_;               // These have a doubtful warning, and may still get an error.
  std::multimap<Path, size_t> by_path_;  // Indexes into `findings_`.
  std::set<std::pair<const RuleInfo*, Severity>> reported_;
  size_t errors_ = 0;
  size_t omitted_ = 0;
  Finding discarded_;
};

// Runs each rule's check. There is a `before` on an update.
void RunRules(const RuleList& rules, const Workload& job, const Workload* before, Findings& out);

}  // namespace jobgate
