#pragma once

#include "job/start_plan.h"

namespace jobgate::volcano {

// Kind::Plan.
StartPlan PlanStart(const Workload& workload);

}  // namespace jobgate::volcano
