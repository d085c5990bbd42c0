#include "kinds/volcano/volcano.h"

#include "job/kind/scale_mirror.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/minimums.h"
#include "kinds/volcano/scale.h"

namespace jobgate {
namespace volcano {
namespace {

KindInfo JobInfo() {
  return {.group = "batch.volcano.sh",
          .version = "v1alpha1",
          .kind = "Job",
          .plural = "jobs",
          .schema_file = "volcano.yaml",
          .schema = "VolcanoJob",
          .schema_options = {.fractional_quantities = true},
          .aliases = {"vcjob", "vj", "volcanojob"},
          .telling_field = "tasks",
          .has_common_name = true,
          .scale_path = std::string(kScaleReplicasPath),
          .controller = {"volcano", {"system:serviceaccount:volcano-system:volcano-controllers"}},
          .children = {{kPodType}, {kPodGroupType}},
          .pod_label = "volcano.sh/job-name",
          .lookups = {kQueueType}};
}

class TaskMirror final : public ScaleMirror {
 public:
  std::optional<int64_t> RequestedReplicas(const Workload& job) const override {
    return volcano::RequestedReplicas(job);
  }
  void Mirror(const Workload& job, Edits& edits) const override { MirrorScale(job, edits); }
  void WriteStatus(const Workload& job, Edits& edits) const override { WriteScaleStatus(job, edits); }

  // Volcano creates a claim and then stores its name. If a write of ours makes that one lose, it creates another.
  bool MustYieldToOperator(const Workload& job) const override {
    if (IsTerminal(JobLifecycle().ReadState(job).state)) return false;
    bool unnamed = false;
    for (const Field volume : job.root["spec"]["volumes"].items()) {
      unnamed = unnamed || volume["volumeClaimName"].text().empty();
    }
    return unnamed;
  }
};

class JobKind final : public Kind {
 public:
  JobKind()
      : Kind(JobInfo(), WithPodRules({TaskRules(), NameRules(), QueueRules(), DependencyRules(), PolicyRules(),
                                      PluginRules(), VolumeRules(), UpdateRules(), ScaleRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job = ReadJob(root, namespace_name, context);
    // A count that is asked for but not yet carried to its task already counts against limits.
    const std::optional<int64_t> requested = RequestedReplicas(job);
    if (!requested) return job;
    const Task* task = ScaledTask(job);
    if (task != nullptr && *requested > task->replicas) job.roles[task->index].max_replicas = *requested;
    return job;
  }

  void WriteDefaults(const Workload& job, Edits& edits) const override { WriteOperatorDefaults(job, edits); }

  void CarryOver(const Workload& job, const Workload& before, Edits& edits) const override {
    RestoreOperatorFields(job, before, edits);
    KeepMinimumsInStep(job, before, edits);
    KeepScaleInStep(job, before, edits);
  }

  std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const override {
    return ScaleJob(job, replicas, edits);
  }

  StartPlan Plan(const Workload& workload) const override {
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

  const Lifecycle* lifecycle() const override { return &JobLifecycle(); }
  const ScaleMirror* scale_mirror() const override { return &mirror_; }

 private:
  TaskMirror mirror_;
};

}  // namespace
}  // namespace volcano

const Kind& VolcanoJobKind() {
  static const volcano::JobKind kind;
  return kind;
}

}  // namespace jobgate
