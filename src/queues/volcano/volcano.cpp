#include "queues/volcano/volcano.h"

#include "base/text.h"
#include "job/plan/planned_job.h"

namespace jobgate::volcano {
namespace {

// Its conditions say NotEnoughResources whatever the cause, and are written again all the time.
Json TrimPodGroup(Json object) {
  return KeepFields(std::move(object),
                    {"metadata.uid", "metadata.creationTimestamp", "metadata.ownerReferences", "spec.queue",
                     "spec.minMember", "spec.minResources", "status.phase", "status.conditions.type"});
}

// Returns the name of the job's queue, which is empty if it has none.
std::string_view QueueOf(const Workload& job) {
  if (job.gang_queue.nowhere()) return {};
  const Field field = job.gang_queue ? job.gang_queue : job.root["metadata"]["annotations"][kQueueAnnotation];
  return field.text().empty() && job.waits_in_gang_queue ? kDefaultQueue : field.text();
}

constexpr RuleInfo kGangQueueRule{
    .id = "cluster/gang-queue",
    .why = "Volcano starts no pod of a job whose minimum is above the capability of its queue.",
    .example = R"(apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {capability: {nvidia.com/gpu: 4}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - name: worker
      replicas: 8
      template:
        spec:
          containers: [{name: main, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 1}}}])",
    .fix = "Make the job or its minAvailable smaller, or use a larger queue.",
    .needs_context = true};

void CheckLimit(const fit::PlannedJob& at, std::string_view queue, std::string_view resource, const Quantity& most,
                Findings& out) {
  for (const Stage& stage : at.plan.stages) {
    const fit::Demand demand(at.pods, stage, [&](const fit::Pod& pod) { return pod.requests[resource]; });
    if (demand.total() <= most) continue;
    out.AddExcess(at.job.waits_in_gang_queue && !at.plan.scheduler_is_a_setting && !demand.size_varies(),
                  demand.Culprit(resource),
                  fmt::format("the job needs {} at once ({}), and Volcano's queue {} has a capability of {}",
                              Measure(demand.total(), resource), demand.Terms(), Quote(queue), most.str()),
                  fmt::format("stay within {}, or use a larger queue", Measure(most, resource)),
                  fmt::format("{} {}", queue, resource), demand.total());
    return;
  }
}

}  // namespace

// It has no cluster_types, since its Queues are among the lookups of Volcano's Job, and so are always read.
System::System()
    : QueueSystem({.name = "Volcano",
                   .scheduler_name = kSchedulerName,
                   .queue_annotation = kQueueAnnotation,
                   .annotations = {kQueueAnnotation},
                   .queue_type = kQueueType,
                   .group_types = {{kPodGroupType, TrimPodGroup}},
                   .group_share = "minResources",
                   .gang_wait_words = kGangWaitWords,
                   .cluster_rules = {&kGangQueueRule}}) {}

fit::QueueFit System::Fit(fit::PlannedJob& at) const {
  const std::string_view name = QueueOf(at.job);
  const Field queue = name.empty() ? Field() : at.cluster.ClusterWide(kQueueType.resource(), name).object;
  Findings out;
  out.Begin(kGangQueueRule);
  for (const auto [resource, value] : queue["spec"]["capability"].members()) {
    if (const std::optional<Quantity> most = LimitIn(queue, resource)) CheckLimit(at, name, resource, *most, out);
  }
  return {.findings = out.Take()};
}

// Only a job that has a queue looks for it, since that makes lint read the other files.
bool System::FindsQueueInFiles(const Workload& job) const {
  const std::string_view name = QueueOf(job);
  return !name.empty() && FindQueue(*job.context, name).object;
}

// To Volcano, zero CPU or memory means no limit. It takes a capability of pods, and does not enforce it.
std::optional<Quantity> LimitIn(const Field& queue, std::string_view resource) {
  if (resource == "pods") return std::nullopt;
  const std::optional<Quantity> most = Quantity::Read(queue["spec"]["capability"][resource]);
  return most == Quantity() && Contains({"cpu", "memory"}, resource) ? std::nullopt : most;
}

}  // namespace jobgate::volcano
