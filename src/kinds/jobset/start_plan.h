#pragma once

#include "job/start_plan.h"

namespace jobgate {

// Kind::Plan for whatever has a JobSetView.
StartPlan PlanJobSetStart(const Workload& job);

}  // namespace jobgate
