#pragma once

#include <string>

#include "engine/review.h"

namespace jobgate {

// Items for a webhook's matchConditions, as YAML. They keep from jobgate the objects that are not selected, and the
// children that a known controller makes, so that those never wait for it.
std::string KindConditions(const Settings& settings);

}  // namespace jobgate
