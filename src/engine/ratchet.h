#pragma once

#include <vector>

#include "validate/findings.h"

namespace jobgate {

// Lowers to a warning each error of `now` that the stored object had too, unless it has grown. Otherwise a job that
// was stored before a rule or a policy existed could never be relabelled, resumed or cleaned up.
void ForgiveOldErrors(const std::vector<Finding>& earlier, std::vector<Finding>& now);

}  // namespace jobgate
