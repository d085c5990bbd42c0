#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace jobgate::skypilot {

// The items of "A100:8,T4", each once. Throws Failure that names every malformed one.
std::vector<std::string> ParseCandidates(std::string_view list);

// `task` as `sky launch --gpus CANDIDATE` would run it.
Json WithCandidate(Json task, const std::string& candidate);

}  // namespace jobgate::skypilot
