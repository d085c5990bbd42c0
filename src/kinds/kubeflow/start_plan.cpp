#include <algorithm>
#include <optional>

#include "kinds/kubeflow/kubeflow.h"
#include "queues/volcano/names.h"

namespace jobgate::kubeflow {

StartPlan PlanStart(const Workload& job) {
  const Framework& framework = FrameworkOf(job);
  const Field spec = job.root["spec"];
  StartPlan plan(job);
  plan.containers = {{"init-pytorch", {{"cpu", "50m", "100m"}, {"memory", "10Mi", "20Mi"}}},
                     {"kubectl-delivery",
                      {{"cpu", "100m", "100m"}, {"memory", "512Mi", "512Mi"}, {"ephemeral-storage", "5Gi", "5Gi"}}}};
  plan.scheduler_is_a_setting = !NamesScheduler(job, volcano::kSchedulerName);
  plan.role_label =
      framework.id == Id::kMpiV2 ? "training.kubeflow.org/job-role" : "training.kubeflow.org/replica-type";
  if (framework.id == Id::kMpiV1) plan.makes_account_for = FindRole(job, "Launcher");

  Stage& stage = plan.stages.front();
  const std::optional<int64_t> least = spec["runPolicy"]["schedulingPolicy"]["minAvailable"].integer();
  for (size_t i = 0; i < job.roles.size(); ++i) {
    const std::string_view role = KnownRole(framework, job.roles[i].name);
    int64_t& count = stage.counts[i];
    if (role == "Evaluator") count = 0;
    if (role != "Worker") continue;
    // A Master counts towards an elastic job's minimum.
    const int64_t others = FindRole(job, "Master") != nullptr ? 1 : 0;
    if (const int64_t nodes = spec["elasticPolicy"]["minReplicas"].integer().value_or(0); nodes > 0)
      count = std::min(count, nodes - others);
    if (spec["enableDynamicWorker"].is_true()) count = std::min<int64_t>(count, 1);
    // Whoever lowers the gang's size expects the job to cope with fewer workers.
    if (least > 0) count = std::min<int64_t>(count, 1);
  }
  stage.total = spec["elasticPolicy"]["minReplicas"].integer().value_or(0);
  stage.total = std::max(stage.total, least.value_or(0));
  return plan;
}

}  // namespace jobgate::kubeflow
