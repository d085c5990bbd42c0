#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"

namespace jobgate {

// A sentence for each default of `policy` that another policy in `set` would refuse in a job that both match.
std::vector<std::string> FindRefusedDefaults(const Policy& policy, const PolicySet& set);

}  // namespace jobgate
