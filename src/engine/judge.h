#pragma once

#include "engine/draft.h"
#include "engine/scope.h"

namespace jobgate {

// Finds faults, and says what policy makes of them. It knows nothing of holds or of patches.
class Judge {
 public:
  // Borrows all three.
  Judge(const Request& request, const Settings& settings, const Scope& scope)
      : request_(request), settings_(settings), scope_(scope) {}

  // Built-in rules and policy. With `stored`, only errors that are new or worse count as errors.
  Verdict Full(const Draft& now, const Draft* stored) const;
  // Policy's limits on size alone.
  Verdict SizeOnly(const Workload& job) const;
  // The warnings that an operator's mutator would hide from the validator.
  Verdict Early(const Workload& job) const;

 private:
  void FindBuiltIn(const Workload& job, const Workload* before, bool exhaustive, Verdict& verdict) const;
  void FindRequired(const Workload& job, std::optional<Concern> only, bool exhaustive, Verdict& verdict) const;
  FindingsOptions BuiltInOptions(bool exhaustive) const;
  void KeepBuiltIn(std::vector<Finding> findings, Verdict& verdict) const;
  Action ActionFor(const Policy& policy, Concern concern) const;
  void Decide(const Workload& job, Verdict& verdict) const;

  const Request& request_;
  const Settings& settings_;
  const Scope& scope_;
};

}  // namespace jobgate
