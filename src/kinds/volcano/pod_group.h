#pragma once

#include "job/kind/gang_scheduler.h"

namespace jobgate::volcano {

// Its queues, and the PodGroups that wait in them.
const GangScheduler& Scheduler();

}  // namespace jobgate::volcano
