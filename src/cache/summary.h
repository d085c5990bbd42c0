#pragma once

#include "document/json.h"

namespace jobgate {

// Cuts a job down to what gives its size, names, hold and status, in the same shape, so that Kind::Read still takes
// it. Commands, environments, pod volumes and large annotations go; jobgate's own annotations stay whole.
Json Summarize(Json job);

// Drops what the API server and kubectl keep for themselves, which is often most of an object.
Json WithoutBookkeeping(Json object);

}  // namespace jobgate
