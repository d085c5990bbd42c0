#include "queues/volcano/volcano.h"

#include "base/text.h"
#include "job/plan/planned_job.h"
#include "kube/owner.h"
#include "queues/queue_tree.h"

#include <set>

namespace jobgate::volcano {
namespace {

// Its conditions say NotEnoughResources whatever the cause, and are written again all the time.
Document TrimPodGroup(const Cell& object) {
  static const FieldSet kKept = {"metadata.uid",
                                 "metadata.creationTimestamp",
                                 "metadata.ownerReferences",
                                 "spec.queue",
                                 "spec.minMember",
                                 "spec.minResources",
                                 "status.phase",
                                 "status.conditions.type"};
  return KeepFields(object, kKept);
}

// Returns the name of the job's queue, which is empty if it has none.
std::string_view QueueOf(const Workload& job) {
  if (job.gang_queue.nowhere()) return {};
  const Field field = job.gang_queue ? job.gang_queue : job.root["metadata"]["annotations"][kQueueAnnotation];
  return field.text().empty() && job.waits_in_gang_queue ? kDefaultQueue : field.text();
}

constexpr RuleInfo kGangQueueRule{
    .id = "cluster/gang-queue",
    .why =
        "Volcano starts no pod of a job whose minimum is above the capability of its queue, and takes no Volcano Job "
        "for a queue that has children. Only its capacity plugin holds other kinds to that, and any job to the "
        "capability of a parent queue, so those are warnings.",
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

// Returns whether it has reported the resource. `queue` is the job's own, or an ancestor of that.
bool CheckLimit(const fit::PlannedJob& at, const Field& queue, std::string_view resource, Findings& out) {
  const std::optional<Quantity> most = LimitIn(queue, resource);
  if (!most) return false;
  const std::string_view name = fit::NameOf(queue);
  const bool is_own = name == QueueOf(at.job);
  for (const Stage& stage : at.plan.stages) {
    const fit::Demand demand(at.pods, stage, [&](const fit::Pod& pod) { return pod.requests[resource]; });
    if (demand.total() <= *most) continue;
    out.AddExcess(
        is_own && at.job.waits_in_gang_queue && !at.plan.scheduler_is_a_setting && !demand.size_varies(),
        demand.Culprit(resource),
        fmt::format("the job needs {} at once ({}), and {} has a capability of {}", Measure(demand.total(), resource),
                    demand.Terms(), WordQueue(name, QueueOf(at.job)), most->str()),
        fmt::format("stay within {}, or use a larger queue", Measure(*most, resource)),
        fmt::format("{} {}", name, resource), demand.total());
    return true;
  }
  return false;
}

void CheckIsLeaf(const fit::PlannedJob& at, std::string_view name, Findings& out) {
  const auto tree = QueueTree::Of(at.cluster.context(), kQueues);
  if (tree->ChildrenOf(name).empty()) return;
  const Field field = at.job.gang_queue;
  out.Add(GroupOf(at.job.root["apiVersion"].text()) == "batch.volcano.sh", field,
          fmt::format("Volcano's queue {} has children, and jobs go only to a queue that has none", Quote(name)),
          "use one below it: " + SomeOf(tree->ChildrenOf(name)));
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
                   .cluster_rules = {&kGangQueueRule}}) {}

fit::QueueFit System::Fit(fit::PlannedJob& at) const {
  const std::string_view name = QueueOf(at.job);
  if (name.empty()) return {};
  const std::vector<Field> queues = QueueAndAncestors(at.cluster, name);
  Findings out;
  out.Begin(kGangQueueRule);
  if (!queues.empty() && name != kRootQueue) CheckIsLeaf(at, name, out);
  std::set<std::string_view> reported;
  for (const Field& queue : queues) {
    for (const auto [resource, value] : queue["spec"]["capability"].members()) {
      if (!reported.contains(resource) && CheckLimit(at, queue, resource, out)) reported.insert(resource);
    }
  }
  return {.findings = out.Take()};
}

// Only a job that has a queue looks for it, since that makes lint read the other files.
bool System::FindsQueueInFiles(const Workload& job) const {
  const std::string_view name = QueueOf(job);
  return !name.empty() && FindQueue(*job.context, name).object;
}

std::vector<Field> QueueAndAncestors(fit::NamespaceView& cluster, std::string_view name) {
  std::vector<Field> queues;
  while (queues.size() < QueueTree::kDeepest) {
    const Field queue = cluster.ClusterWide(kQueues, name).object;
    if (!queue) break;
    queues.push_back(queue);
    name = queue["spec"]["parent"].text();
    if (name.empty() || name == kRootQueue) break;
  }
  return queues;
}

std::string WordQueue(std::string_view name, std::string_view own) {
  return fmt::format("Volcano's queue {}{}", Quote(name), name == own ? "" : fmt::format(", above {},", Quote(own)));
}

// To Volcano, zero CPU or memory means no limit. It takes a capability of pods, and does not enforce it.
std::optional<Quantity> LimitIn(const Field& queue, std::string_view resource) {
  if (resource == "pods") return std::nullopt;
  const std::optional<Quantity> most = Quantity::Read(queue["spec"]["capability"][resource]);
  return most == Quantity() && Contains({"cpu", "memory"}, resource) ? std::nullopt : most;
}

}  // namespace jobgate::volcano
