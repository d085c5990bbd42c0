#pragma once

#include "kinds/volcano/job.h"

namespace jobgate::volcano {

// Tells the roles how the job's plugins join their pods.
void ReadWiring(const Job& job, Workload& workload);

}  // namespace jobgate::volcano
