#include "queues/kai/kai.h"

#include <algorithm>

#include "base/text.h"
#include "kube/owner.h"
#include "queues/kai/gang.h"

namespace jobgate::kai {
namespace {

Document TrimQueue(const Cell& queue) { return KeepFields(queue, {"spec.parentQueue", "spec.resources"}); }

Document TrimQueueWithUse(const Cell& queue) {
  return KeepFields(queue,
                    {"spec.parentQueue", "spec.resources", "status.allocated", "status.allocatedNonPreemptible"});
}

Document TrimPodGroup(const Cell& group) {
  static const FieldSet kKept = {"metadata.uid",
                                 "metadata.creationTimestamp",
                                 "metadata.ownerReferences",
                                 "spec.queue",
                                 "spec.priorityClassName",
                                 "spec.preemptibility",
                                 "status.resourcesStatus.allocated",
                                 "status.schedulingConditions.reasons.reason",
                                 "status.schedulingConditions.reasons.message"};
  return KeepFields(group, kKept);
}

void CheckSchedulerName(const Workload& job, Findings& out) {
  const Field label = job.labels[kQueueLabel];
  if (!label || !job.unchecked.empty() || job.roles.empty() || IsLeftToKubeRay(job) ||
      NamesScheduler(job, kSchedulerName))
    return;
  out.Warn(label,
           "the job names a queue of KAI's, and none of its pods names KAI's scheduler, so they run outside that queue",
           fmt::format("set schedulerName: {} in each pod template", kSchedulerName));
}

void CheckSubmissionMode(const Workload& job, Findings& out) {
  const Field mode = UnsupportedSubmissionMode(job);
  if (mode.nowhere()) return;
  out.Warn(mode,
           "with KAI as its batch scheduler, KubeRay makes no cluster for a RayJob in K8sJobMode, which is the default",
           kSubmissionModeFix);
}

constexpr Rule kJobRules[] = {
    {{.id = "kai/scheduler-name",
      .severity = Severity::kWarning,
      .why = "KAI schedules only the pods that name it, so its queue label alone does nothing. This is only a warning, "
             "since an operator or a webhook may name it.",
      .example = R"(kind: JAXJob
metadata:
  labels: {kai.scheduler/queue: research}
spec:
  jaxReplicaSpecs:
    Worker: {replicas: 2, template: ...})",
      .fix = "Set schedulerName: kai-scheduler in each pod template."},
     {CheckSchedulerName}},
    {{.id = kSubmissionModeRule,
      .severity = Severity::kWarning,
      .why =
          "Where KAI is its batch scheduler, KubeRay makes no cluster for a RayJob in K8sJobMode, and says so only in "
          "its log. This is only a warning, since no API shows that setting.",
      .example = R"(kind: RayJob
metadata:
  labels: {kai.scheduler/queue: research}
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Set submissionMode to SidecarMode or HTTPMode."},
     {CheckSubmissionMode}},
};

void CheckQueue(const Gang& gang, Findings& out) {
  if (std::optional<Gang::Fault> fault = gang.FindFault())
    out.Add(gang.is_certain() && !fault->is_missing, gang.queue_field(), std::move(fault->message),
            std::move(fault->fix));
}

void CheckLimits(const Gang& gang, Findings& out) {
  const std::optional<Excess> excess = gang.FindFault() ? std::nullopt : gang.FindExcess(/*as_it_is=*/false);
  if (!excess) return;
  out.AddExcess(gang.is_certain() && !excess->size_varies, excess->field, gang.Describe(*excess), Gang::FixFor(*excess),
                fmt::format("{} {}", excess->queue, excess->resource), excess->needed);
}

constexpr RuleOf<void (*)(const Gang& gang, Findings& out)> kGangRules[] = {
    {{.id = "cluster/kai-queue",
      .why =
          "KAI schedules no pod whose queue is missing, is below one that is missing, or has children. Only the last "
          "is an error.",
      .example = R"(kind: JAXJob
metadata: {labels: {kai.scheduler/queue: research}}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: kai-scheduler
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Use a queue with no children from `kubectl get queues.scheduling.run.ai`.",
      .needs_context = true},
     CheckQueue},
    {{.id = "cluster/kai-queue-size",
      .why =
          "KAI never starts a gang that is above the limit of its queue or of an ancestor, or above their quota if it "
          "cannot be preempted. A limit that is left out is 0.",
      .example = R"(apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: research}
spec: {resources: {gpu: {quota: 4, limit: 8}}}
---
kind: JAXJob
metadata: {labels: {kai.scheduler/queue: research}}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: kai-scheduler
          containers: [{name: jax, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 8}}}])",
      .fix = "Make the job smaller, or use a queue with a higher limit.",
      .needs_context = true},
     CheckLimits},
};

}  // namespace

System::System()
    : QueueSystem({.name = "KAI",
                   .scheduler_name = kSchedulerName,
                   .must_be_stated = true,
                   .queue_label = kQueueLabel,
                   .key_prefix = "kai.scheduler/",
                   .annotations = {kMinMemberAnnotation},
                   .queue_type = kQueueType,
                   .cluster_types = {{kQueueType, TrimQueue}},
                   .usage_types = {{kQueueType, TrimQueueWithUse}},
                   .group_types = {{kPodGroupType, TrimPodGroup}},
                   .job_rules = JoinRuleTables({kJobRules}),
                   .cluster_rules = {&kGangRules[0], &kGangRules[1]}}) {}

// KAI schedules the pods of any kind, and takes the label from the object that owns them all.
Field System::QueueField(const Workload& job) const {
  return job.root["apiVersion"] ? job.labels[kQueueLabel] : Field();
}

fit::QueueFit System::Fit(fit::PlannedJob& at) const {
  fit::QueueFit result;
  if (!NamesScheduler(at.job, kSchedulerName) && !IsLeftToKubeRay(at.job)) return result;
  const Gang gang(at);
  fit::RunEach(kGangRules, gang, result.findings);
  return result;
}

bool IsLeftToKubeRay(const Workload& job) {
  return job.labels[kQueueLabel] && GroupOf(job.root["apiVersion"].text()) == "ray.io" &&
         !NamesScheduler(job, kSchedulerName);
}

Field UnsupportedSubmissionMode(const Workload& job) {
  if (!IsLeftToKubeRay(job) || job.root["kind"].text() != "RayJob" || job.root["spec"]["clusterSelector"].size() > 0)
    return {};
  const Field mode = job.root["spec"]["submissionMode"];
  return Contains({"", "K8sJobMode"}, mode.text()) ? mode : Field();
}

}  // namespace jobgate::kai
