#include "kinds/volcano/volcano.h"

#include "kinds/volcano/defaults.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/lifecycle.h"
#include "kinds/volcano/rules.h"
#include "kinds/volcano/scale.h"

namespace jobgate {
namespace volcano {
namespace {

constexpr KindInfo kJobInfo{
    .group = "batch.volcano.sh",
    .version = "v1alpha1",
    .kind = "Job",
    .plural = "jobs",
    .schema_file = "volcano.yaml",
    .schema = "VolcanoJob",
    .schema_options = {.fractional_quantities = true},
};

RuleList JobRules() {
  return WithPodRules({TaskRules(), NameRules(), QueueRules(), DependencyRules(), PolicyRules(), PluginRules(),
                       VolumeRules(), UpdateRules(), ScaleRules()});
}

class JobKind final : public Kind {
 public:
  JobKind() : Kind(kJobInfo, JobRules()) {}

  Workload Read(const Node& root, std::string_view namespace_name, const Context& context) const override {
    Workload job = ReadJob(root, namespace_name, context);
    // A count that is asked for but not yet carried to its task already counts against limits.
    const std::optional<int64_t> requested = RequestedReplicas(job);
    const Task* task = requested ? ScaledTask(job) : nullptr;
    if (task != nullptr && *requested > task->replicas) job.roles[task->index].max_replicas = *requested;
    return job;
  }

  void WriteDefaults(const Workload& job, Edits& edits) const override { WriteOperatorDefaults(job, edits); }

  void CarryOver(const Workload& job, const Workload& before, Edits& edits) const override {
    RestoreOperatorFields(job, before, edits);
    KeepScaleInStep(job, before, edits);
  }

  std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const override {
    return ScaleJob(job, replicas, edits);
  }

  const Lifecycle* lifecycle() const override { return &JobLifecycle(); }
};

}  // namespace
}  // namespace volcano

const Kind& VolcanoJobKind() {
  static const volcano::JobKind kind;
  return kind;
}

}  // namespace jobgate
