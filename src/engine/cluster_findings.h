#pragma once

#include "engine/scope.h"

namespace jobgate {

// The strictest onUnrunnable that a policy states; Warn if none does.
Action OnUnrunnable(const Scope& scope);

// Whether a policy says that no autoscaler will add other nodes.
bool HasFixedNodes(const std::vector<const Policy*>& policies);

// Adds the findings of the cluster/ rules to those of the built-in rules, and gives each error its action.
// `before` is null unless it is an update, which gets errors only for growing or for changing its queue.
void AddClusterFindings(const Kind& kind, const Scope& scope, const Workload& job, const Workload* before,
                        Verdict& verdict);

}  // namespace jobgate
