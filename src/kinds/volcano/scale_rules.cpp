#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/scale.h"
#include "kinds/volcano/volcano.h"

namespace jobgate::volcano {
namespace {

// A removed pod always counts as evicted, and also as failed if it ends with a non-zero code.
bool WarnOfRemovedPods(const Task& task, int64_t removed, std::string_view event, const Field& job_policy,
                       Findings& out) {
  const Field task_policy = PolicyFor(task.field["policies"], event);
  const Field& policy = task_policy ? task_policy : job_policy;
  if (!policy || policy["action"].text() == "ResumeJob") return false;
  out.Warn(
      task.field["replicas"],
      fmt::format("removing {} {} {}, and {} answers that with {}", Count(removed, "pod"),
                  event == "PodEvicted" ? "raises" : "may raise", event, policy.path().str(), Show(policy["action"])),
      "to shrink a job undisturbed, create it without that policy");
  return true;
}

void CheckScaleDown(const Workload& workload, const Workload& before, Findings& out) {
  const Job& job = JobOf(workload);
  if (IsTerminal(JobLifecycle().ReadState(before).state)) return;
  const Field on_eviction = PolicyFor(job.spec["policies"], "PodEvicted");
  const Field on_failure = PolicyFor(job.spec["policies"], "PodFailed");
  for (const Task& task : job.tasks) {
    const Task* old_task = JobOf(before).FindTask(task.name);
    if (old_task == nullptr || task.replicas < 0 || task.replicas >= old_task->replicas) continue;
    const int64_t removed = old_task->replicas - task.replicas;
    if (!WarnOfRemovedPods(task, removed, "PodEvicted", on_eviction, out)) {
      WarnOfRemovedPods(task, removed, "PodFailed", on_failure, out);
    }
  }
}

void CheckScaleAnnotation(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  const Field named = workload.root["metadata"]["annotations"][kScaleTaskAnnotation];
  if (!named || ScaledTask(workload) != nullptr || !TaskNamesAreKnown(job, out)) return;
  out.Warn(named, fmt::format("there is no task {} for kubectl scale to change", Show(named)),
           SuggestTask(job, named.text()));
}

constexpr Rule kScaleRules[] = {
    {{.id = "volcano/scale-down-policy",
      .severity = Severity::kWarning,
      .why =
          "Pods that scaling down removes raise PodEvicted, and PodFailed if they end with a non-zero code. A policy "
          "on either event then restarts or ends the job.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 2
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - {name: worker, replicas: 4, minAvailable: 2, template: ...}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 2
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - {name: worker, replicas: 2, minAvailable: 2, template: ...})",
      .fix = "Put such policies on the tasks that are not scaled, rather than on the job."},
     {.on_update = CheckScaleDown}},
    {{.id = "volcano/scale-task",
      .severity = Severity::kWarning,
      .why = "The annotation jobgate.dev/scale-task names the task that kubectl scale changes. If there is no such "
             "task, every scale is refused.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  annotations: {jobgate.dev/scale-task: trainers}
spec:
  tasks:
    - {name: trainer, replicas: 2, template: ...})",
      .fix = "Name one of the job's tasks."},
     {CheckScaleAnnotation}},
};

}  // namespace

RuleTable ScaleRules() { return kScaleRules; }

}  // namespace jobgate::volcano
