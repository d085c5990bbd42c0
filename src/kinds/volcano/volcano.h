#pragma once

#include "job/kind/kind.h"

namespace jobgate {

inline constexpr std::string_view kVolcanoQueueResource = "queues.scheduling.volcano.sh";

// batch.volcano.sh/v1alpha1 Job.
const Kind& VolcanoJobKind();

}  // namespace jobgate
