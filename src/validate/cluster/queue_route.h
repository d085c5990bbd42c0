#pragma once

#include <vector>

#include "job/findings.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// A job's way through one queue system. For a job that the system does not queue, it finds nothing.
class QueueRoute {
 public:
  explicit QueueRoute(PlannedJob& at) : at_(at) {}
  virtual ~QueueRoute() = default;

  // Runs the system's cluster/ rules.
  virtual std::vector<Finding> Check() const = 0;

 protected:
  PlannedJob& at_;
};

}  // namespace jobgate::fit
