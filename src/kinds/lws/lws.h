#pragma once

#include "job/kind/kind.h"

namespace jobgate {

// leaderworkerset.x-k8s.io/v1 LeaderWorkerSet.
const Kind& LeaderWorkerSetKind();

}  // namespace jobgate
