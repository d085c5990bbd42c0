#pragma once

#include "kinds/kind.h"

namespace jobgate {

// batch.volcano.sh/v1alpha1 Job.
const Kind& VolcanoJobKind();

}  // namespace jobgate
