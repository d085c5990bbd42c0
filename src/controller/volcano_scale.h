#pragma once

#include "controller/job_pass.h"

namespace jobgate {

// For a Volcano job whose CRD has our scale patch, and no other: carries what was written to /scale to the task, and
// otherwise keeps /scale true to the task. A count that cannot be carried out is put back, and gets an Event.
void SettleVolcanoScale(JobPass& pass);

}  // namespace jobgate
