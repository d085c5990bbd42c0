#pragma once

#include <optional>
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
  Scope(const Request& request, const Settings& settings, const Context& context);

  const std::vector<const Policy*>& policies() const { return policies_; }
  // Set for a child, such as a TrainJob's JobSet, that is written by its parent's controller. It is judged as that
  // parent, which was admitted.
  const Kind* parent_kind() const { return parent_kind_; }

  bool starts_pods() const { return request_.starts_pods; }

  bool Holds(Concern concern) const;
  // Whether an exception lifts a requirement of `policy`.
  bool Lifts(const Policy& policy, std::string_view rule) const;
  // Where policies or exceptions change a built-in rule. Of several stated levels the strictest holds.
  std::optional<RuleLevel> LevelOf(std::string_view rule) const;
  bool changes_rules() const { return changes_rules_; }

  Action on_invalid() const;
  bool may_mark() const;

  // What kExceptionsAnnotation should hold for this request; empty for nothing.
  std::string ExceptionsNote() const;

 private:
  struct Lifted {
    const Policy* policy;
    const Exception* exception;
  };

  bool ParentLeavesDeadlineToChild() const;

  const Request& request_;
  const Kind* parent_kind_ = nullptr;
  std::shared_ptr<const Json> parent_;  // If it is known.
  bool changes_rules_ = false;
  std::vector<const Policy*> policies_;
  std::vector<Lifted> lifted_;
};

// Whether a stored object is the child of a job that its Context has, so that the two are one job. An owner reference
// alone does not do: group, kind and uid must be that job's, and the child must be one that its controller would make.
bool IsPartOfKnownJob(const Catalog& catalog, const Kind& kind, const Workload& child);

// What any of the policies that match a job asks for.
StatusOptions StatusOptionsOf(const std::vector<const Policy*>& policies);

}  // namespace jobgate
