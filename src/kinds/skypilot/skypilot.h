#pragma once

#include "job/kind/kind.h"

namespace jobgate {

// A SkyPilot task. It is no Kubernetes object: it has no apiVersion, and `SkyTask` is our name for it.
const Kind& SkyTaskKind();

}  // namespace jobgate
