#pragma once

#include "job/kind/kind.h"

namespace jobgate {

// batch/v1 Job and CronJob.
const Kind& BatchJobKind();
const Kind& CronJobKind();

}  // namespace jobgate
