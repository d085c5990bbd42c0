#pragma once

#include "workload/start_plan.h"

namespace jobgate::volcano {

// Kind::Plan.
StartPlan PlanStart(const Workload& workload);

}  // namespace jobgate::volcano
