#pragma once

#include "base/json.h"

namespace jobgate {

// Cuts a job down to what gives its size, names, hold and status, in the same shape, so that Kind::Read still takes
// it. Commands, environments, pod volumes and large annotations go; jobgate's own annotations stay whole.
Json Summarize(Json job);

// For a job that can be scaled. A policy may read any of its fields then, so one of a usual size is kept whole.
Json SummarizeIfLarge(Json job);

}  // namespace jobgate
