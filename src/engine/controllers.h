#pragma once

#include <string_view>
#include <vector>

#include "engine/review.h"

// The programs that write to a job after it has been admitted. They are known by their authenticated user.
namespace jobgate {

// Kueue, then the controller of each kind, once.
std::vector<const ControllerInfo*> KnownControllers(const Catalog& catalog);

// The users of them all, each once.
std::vector<std::string_view> ControllerUsers(const Settings& settings);

// `object` less what a controller adds to its pod templates to place them: selectors, affinity, tolerations,
// scheduling gates, labels and annotations.
Json WithoutPlacement(Json object);

}  // namespace jobgate
