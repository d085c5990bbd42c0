#pragma once

#include "document/field.h"

namespace jobgate {

// A map from each node label that a pod's nodeSelector or required affinity names values of, to the values that they
// allow together. If one of the affinity's alternatives names no values of that label, the list ends in "*".
Json AllowedNodeValues(const Field& pod_spec);

}  // namespace jobgate
