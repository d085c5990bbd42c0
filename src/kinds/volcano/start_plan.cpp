#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"

namespace jobgate::volcano {

StartPlan PlanStart(const Workload& workload) {
  const Job& job = JobOf(workload);
  StartPlan plan(workload);
  plan.role_label = "volcano.sh/task-spec";
  plan.priority_class = workload.priority_class;
  for (const Field volume : job.spec["volumes"].items()) {
    if (!volume["volumeClaim"]) plan.claims.push_back(volume["volumeClaimName"]);
  }
  // Below the sum of the tasks' minimums, the scheduler takes pods of any task.
  const bool each_counts = job.minimum >= Gang(job.tasks).minimums;
  Stage& gang = plan.stages.front();
  gang.total = job.minimum;
  for (const Task& task : job.tasks) gang.counts[task.index] = each_counts ? task.minimum : 0;
  return plan;
}

}  // namespace jobgate::volcano
