#pragma once

#include <vector>

#include "engine/scope.h"

// The last steps of a review, which change what is said of a job but not what becomes of it.
namespace jobgate {

// Where several policies cap one thing, keeps the finding of the tightest, unless a looser one's action is harsher.
void KeepTightestCaps(const Scope& scope, std::vector<Finding>& findings);

// Adds the policy's own message to each finding's fix, and says if an exception that would have lifted it has expired.
void AddPolicyRemarks(const Scope& scope, std::vector<Finding>& findings);

}  // namespace jobgate
