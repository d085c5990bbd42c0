#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/review.h"
#include "policy/requirements.h"

namespace jobgate {

// The personal exceptions that a job's author had, as a JSON list, for the job's children to inherit.
inline constexpr std::string_view kExceptionsAnnotation = "jobgate.dev/exceptions";

// Which policies hold for one request, and what is lifted for it.
class Scope {
 public:
  // Borrows all three. With `at`, exceptions hold as they will at that time.
  Scope(const Request& request, const Settings& settings, const Context& context,
        std::optional<Time> at = std::nullopt);
  Scope(const Scope&) = delete;

  const Request& request() const { return request_; }
  const Settings& settings() const { return settings_; }
  const JobNamespace& job_namespace() const { return namespace_; }
  // The policies that hold, with their limits as exceptions have raised them.
  const std::vector<const Policy*>& policies() const { return policies_; }
  // Set for a child, such as a TrainJob's JobSet, that is written by its parent's controller. It is judged as that
  // parent, which was admitted.
  const Kind* parent_kind() const { return parent_kind_; }

  // These match, and would hold if the job were selected.
  const std::vector<const Policy*>& set_aside() const { return set_aside_; }

  bool starts_pods() const { return request_.starts_pods; }

  // Says whether all of a policy holds. If not, only its limits on size do, and it can only soften the built-in rules.
  // See KindInfo::is_training.
  bool HoldsWholly(const Policy& policy) const { return request_.kind->info().is_training || !policy.kinds.empty(); }
  // False for a Pod, a Deployment or the like whose kind no policy names.
  bool holds_more_than_size() const;
  bool Holds(Concern concern) const;
  // Whether an exception lifts a requirement of `policy`.
  bool Lifts(const Policy& policy, std::string_view rule) const;
  // Returns the level that policies or exceptions give a built-in rule, if any. Of several, the strictest holds.
  std::optional<RuleLevel> LevelOf(std::string_view rule) const;
  bool changes_rules() const { return changes_rules_; }

  Action on_invalid() const;
  bool may_mark() const;

  // What kExceptionsAnnotation should hold for this request; empty for nothing.
  std::string ExceptionsNote() const;

  struct Lifted {
    const Policy* policy;
    const Exception* exception;

    // `owner` is the name of the policy whose requirement the rule is; empty for a built-in rule.
    bool Covers(std::string_view owner, std::string_view rule) const;
  };
  // The exceptions that hold for this request.
  const std::vector<Lifted>& lifted() const { return lifted_; }
  // The latest exception that would cover the rule for this request, had it not expired; null if there is none.
  const Exception* FindExpired(std::string_view owner, std::string_view rule) const;

  // `what`, such as "policy gpu", could not be applied, since the namespace's labels are unknown.
  void NoteUnknownNamespace(std::string what) const { unapplied_.insert(std::move(what)); }
  // Unknown is no way past a policy. If any part of it could not be applied, this asks the sender to try again, or
  // else says in `unchecked` what was left out.
  void ReportUnapplied(Verdict& verdict) const;

 private:
  void SetAsideUnlessSelected(const Context& context);
  bool ParentLeavesDeadlineToChild() const;
  std::vector<const Policy*> PoliciesThatOnlySoften() const;
  void FindExceptions(const Policy*& policy, std::string_view job_name, bool inherits, Time now);

  const Request& request_;
  const Settings& settings_;
  const Kind* parent_kind_ = nullptr;
  JobNamespace namespace_;
  Document parent_;  // If it is known.
  bool changes_rules_ = false;
  std::vector<const Policy*> policies_;
  std::vector<std::unique_ptr<Policy>> raised_;  // Copies with higher limits, which `policies_` points at.
  // They match, but the job is not selected. They may soften the built-in rules for it, and do nothing else.
  std::vector<const Policy*> set_aside_;
  std::vector<Lifted> lifted_;
  std::vector<Lifted> expired_;
  mutable std::set<std::string> unapplied_;
};

// Whether a stored object is the child of a job that its Context has, so that the two are one job. An owner reference
// alone does not do: group, kind and uid must be that job's, and the child must be one that its controller would make.
bool IsPartOfKnownJob(const Catalog& catalog, const Kind& kind, const Workload& child);

// Returns the additions to a job's status that any of its policies asks for.
StatusOptions StatusOptionsOf(const std::vector<const Policy*>& policies);

// The job that a review of /scale is about, whole and as it is now. `scale` is the Scale before the change. It asks the
// API server if the cache lacks the job, has only a summary, or lags. Null if the job cannot be had.
Document FindScaledJob(const Request& request, const Field& scale, const Context& context);

// A policy that could refuse a job for having more replicas; null if there is none.
const Policy* PolicyThatLimitsGrowth(const Scope& scope);

}  // namespace jobgate
