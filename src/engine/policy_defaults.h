#pragma once

#include "engine/draft.h"
#include "engine/scope.h"

namespace jobgate {

// Writes the defaults of the policies in scope, where the first to give a value wins. A NamespacePolicy's come first,
// less any that would make the job break a requirement of the cluster's. Then come the cluster's, by priority.
void WritePolicyDefaults(const Scope& scope, Draft& draft);

// For a job that has Kueue's label: whether a policy's defaults gave it that, for a Kueue that is there.
bool HasDefaultKueueQueue(const Scope& scope, const Workload& job);

}  // namespace jobgate
