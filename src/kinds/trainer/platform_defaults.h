#pragma once

#include "defaults/platform.h"

namespace jobgate {

// Writes a policy's defaults into the TrainJob that `job` was read from, which must be what `edits` holds now.
// Pod defaults need the runtime, since a patch for a job that it lacks would stop the TrainJob.
void WriteTrainJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits);

// On the update with which Kueue admits a job. The tolerations in its patch would replace those in jobgate's, so they
// are joined there; Kueue empties its patch again when it evicts the job.
void KeepTolerationsUnderKueue(const Workload& job, const Workload& before, Edits& edits);

}  // namespace jobgate
