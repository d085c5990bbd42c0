#pragma once

#include "job/kind/lifecycle.h"

namespace jobgate {

// Reads a TrainJob's status together with its JobSet's, and adds the conditions Started, Pending and Running.
const Lifecycle& TrainJobLifecycle();

}  // namespace jobgate
