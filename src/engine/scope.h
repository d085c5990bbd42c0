#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/review.h"
#include "policy/requirements.h"

namespace jobgate {

// On a TrainJob: the personal exceptions that its author had, as a JSON list, for its JobSet to inherit.
inline constexpr std::string_view kExceptionsAnnotation = "jobgate.dev/exceptions";

// Which policies hold for one request, and what is lifted for it.
class Scope {
 public:
  Scope(const Request& request, const Settings& settings, const Context& context);

  const std::vector<const Policy*>& policies() const { return policies_; }
  // A JobSet that Trainer's controller makes from a TrainJob. It is judged as that TrainJob, which was admitted.
  bool is_trainers() const { return is_trainers_; }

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

  const Request& request_;
  bool is_trainers_ = false;
  bool changes_rules_ = false;
  std::vector<const Policy*> policies_;
  std::vector<Lifted> lifted_;
};

bool IsTrainJob(const Kind& kind);

// What any of the policies that match a job asks for.
StatusOptions StatusOptionsOf(const std::vector<const Policy*>& policies);

}  // namespace jobgate
