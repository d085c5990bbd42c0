#pragma once

#include "defaults/platform.h"
#include "policy/job_namespace.h"

// A default's value may hold ${namespace.name} or ${namespace.labels.KEY}.
namespace jobgate {

class Findings;

// Reports each placeholder that is neither of those, and returns `defaults` with a sample in place of each.
Json WithSampleNamespace(const Field& defaults, Findings& faults);

// Fills in the placeholders, and leaves out a value that names a label which the namespace lacks. Sets `unknown` if it
// left one out because the labels are unknown.
PlatformDefaults ForNamespace(PlatformDefaults defaults, const JobNamespace& job_namespace, bool& unknown);

}  // namespace jobgate
