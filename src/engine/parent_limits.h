#pragma once

#include "engine/scope.h"

namespace jobgate {

// Holds an edit of a job's child, such as a RayJob's RayCluster, to the limits on size of the policies that match only
// the job's kind. The child may stay as large as it was, or grow as large as its parent. Adds the rest to `verdict`.
void JudgeByParentLimits(const Scope& scope, const Workload& now, const Workload& before, Verdict& verdict);

}  // namespace jobgate
