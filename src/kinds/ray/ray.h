#pragma once

#include <vector>

#include "job/kind/kind.h"

namespace jobgate {

// ray.io/v1 RayJob, RayCluster and RayService.
std::vector<const Kind*> RayKinds();

}  // namespace jobgate
