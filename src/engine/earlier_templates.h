#pragma once

#include "engine/scope.h"

namespace jobgate {

// Holds an update of a Deployment or a StatefulSet to the limits on size with the pods that it will really have, where
// some are made from an earlier template. Adds what is new or worse to `verdict`, which has judged its own template.
void JudgeEarlierTemplates(const Scope& scope, const Workload& now, const Workload& before, Verdict& verdict);

}  // namespace jobgate
