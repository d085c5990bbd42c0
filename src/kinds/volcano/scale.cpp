#include "kinds/volcano/scale.h"

#include <algorithm>

#include "base/text.h"
#include "kinds/volcano/minimums.h"
#include "kinds/volcano/volcano.h"
#include "kube/quantity.h"

namespace jobgate::volcano {
namespace {

Field ScaleAnnotation(const Workload& job) { return job.root["metadata"]["annotations"][kScaleTaskAnnotation]; }

void WriteScale(const Workload& job, const Task& task, int64_t replicas, Edits& edits) {
  const std::string selector = fmt::format("volcano.sh/job-name={},volcano.sh/task-spec={}", job.name, task.name);
  edits.Set({"spec", "scale"}, {{"replicas", replicas}, {"applied", replicas}, {"selector", selector}});
}

std::string ExplainNoTask(const Workload& job) {
  if (const Field named = ScaleAnnotation(job)) {
    return fmt::format("the annotation {} names {}, which is not a task; {}", kScaleTaskAnnotation, Show(named),
                       SuggestTask(JobOf(job), named.text()));
  }
  return fmt::format(
      "the job has {} and none is named worker; say which to scale with `kubectl annotate vcjob {} {}=TASK`",
      Count(std::ssize(JobOf(job).tasks), "task"), Printable(job.name), kScaleTaskAnnotation);
}

std::optional<std::string> FindObstacle(const Workload& job, const Task& task) {
  if (job.root["metadata"]["deletionTimestamp"]) return "the job is being deleted";
  if (VolcanoJobKind().holding()->IsHeld(job))
    return "the job is marked failed; correct it, delete it and create it again";
  if (IsTerminal(JobLifecycle().ReadState(job).state)) {
    return fmt::format("the job is {}, and Volcano starts no more pods for it; create a new job",
                       job.root["status"]["state"]["phase"].text());
  }
  if (task.field["partitionPolicy"]) {
    return fmt::format("task {} has a partitionPolicy, which fixes it at {}; create a new job with other partitions",
                       Quote(task.name), Count(task.replicas, "replica"));
  }
  return std::nullopt;
}

}  // namespace

const Task* ScaledTask(const Workload& workload) {
  const Job& job = JobOf(workload);
  if (const Field named = ScaleAnnotation(workload)) return job.FindTask(named.text());
  return job.tasks.size() == 1 ? &job.tasks.front() : job.FindTask("worker");
}

std::optional<int64_t> RequestedReplicas(const Workload& job) {
  const Field scale = JobOf(job).spec["scale"];
  const std::optional<int64_t> replicas = scale["replicas"].integer();
  return replicas == scale["applied"].integer() ? std::nullopt : replicas;
}

std::optional<std::string> ScaleJob(const Workload& workload, int64_t replicas, Edits& edits) {
  const Job& job = JobOf(workload);
  const Task* task = ScaledTask(workload);
  if (task == nullptr) return ExplainNoTask(workload);
  if (replicas < 0) return fmt::format("a task cannot have {} replicas; use 0 or more", replicas);
  if (replicas != task->replicas) {
    if (auto obstacle = FindObstacle(workload, *task)) return obstacle;
    edits.Set({"spec", "tasks", task->index, "replicas"}, replicas);
    ScaleMinimums(workload, *task, replicas, edits);
  }
  if (job.spec["scale"]) WriteScale(workload, *task, replicas, edits);
  return std::nullopt;
}

void MirrorScale(const Workload& job, Edits& edits) {
  if (const Task* task = ScaledTask(job)) {
    WriteScale(job, *task, std::max<int64_t>(task->replicas, 0), edits);
  } else if (JobOf(job).spec["scale"]) {
    edits.Remove({"spec", "scale"});
  }
}

void KeepScaleInStep(const Workload& job, const Workload& before, Edits& edits) {
  const Field old_scale = JobOf(before).spec["scale"];
  if (!old_scale) return;
  const Task* task = ScaledTask(job);
  const Task* old_task = ScaledTask(before);
  if (task != nullptr && old_task != nullptr && task->name == old_task->name && task->replicas == old_task->replicas) {
    edits.Default({"spec", "scale"}, old_scale.cell());
  } else {
    MirrorScale(job, edits);
  }
}

void WriteScaleStatus(const Workload& job, Edits& edits) {
  const Task* task = JobOf(job).spec["scale"] ? ScaledTask(job) : nullptr;
  if (task == nullptr) return;
  const Field status = job.root["status"];
  const Field phases = status["taskStatusCount"][task->name]["phase"];
  int64_t pods = 0;
  for (const std::string_view phase : {"Pending", "Running", "Unknown"}) {
    pods = SaturatingAdd(pods, phases[phase].integer().value_or(0));
  }
  pods = std::clamp<int64_t>(pods, 0, INT32_MAX);
  // The subresource reads an absent count as 0, which saves a write for each job that has no pods.
  if (pods != status["scale"]["replicas"].integer().value_or(0)) edits.Set({"status", "scale", "replicas"}, pods);
}

}  // namespace jobgate::volcano
