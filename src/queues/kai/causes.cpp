#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "kube/devices.h"
#include "queues/holders.h"
#include "queues/kai/gang.h"
#include "queues/queue_tree.h"

namespace jobgate::kai {
namespace {

using namespace stuck;

std::optional<Cause> FindRayJobWithoutCluster(const Evidence& evidence) {
  constexpr std::string_view kRayClusters = "rayclusters.ray.io";
  const Field mode = UnsupportedSubmissionMode(evidence.job);
  const bool has_none = evidence.family.Knows(kRayClusters) && evidence.family.Of(kRayClusters).empty();
  // KubeRay writes this state just before it asks its batch scheduler.
  const bool is_due = evidence.job.root["status"]["jobDeploymentStatus"].text() == "Initializing" &&
                      evidence.OutlookAfter(evidence.released, kTimeToAnswer) != Outlook::kWaiting;
  const auto is_warning = [](const Field& event) { return event["type"].text() == "Warning"; };
  if (mode.nowhere() || !has_none || !is_due ||
      std::ranges::any_of(evidence.family.EventsAbout(evidence.job.root), is_warning))
    return std::nullopt;
  return Cause{.rule = std::string(kSubmissionModeRule),
               .message =
                   "KubeRay has made no cluster for the job, and with KAI as its batch scheduler it makes none "
                   "in K8sJobMode",
               .fix = kSubmissionModeFix,
               .field = PathInManifest(mode)};
}

// Returns the first of the reasons that KAI gives a PodGroup which is one of these.
Field ReasonOf(const Field& group, std::initializer_list<std::string_view> reasons) {
  for (const Field condition : group["status"]["schedulingConditions"].items()) {
    for (const Field entry : condition["reasons"].items()) {
      if (Contains(reasons, entry["reason"].text())) return entry;
    }
  }
  return {};
}

// KAI takes its reasons off a PodGroup that it has placed, and another of its controllers adds up what that holds.
std::optional<ResourceList> HeldByGang(const Field& group) {
  const Field allocated = group["status"]["resourcesStatus"]["allocated"];
  return allocated.size() > 0 ? std::optional(ResourceList(allocated)) : std::nullopt;
}

std::string WordGangsIn(const Evidence& evidence, std::string_view queue, std::string_view resource, const Field& own) {
  if (!evidence.may_name_others) return {};
  const Context& cluster = *evidence.job.context;
  const auto gangs =
      DigestOfReadable<GangsByQueue>(cluster, kPodGroups, evidence.job.namespace_name, GangsByQueue::Make<HeldByGang>);
  const std::string words = WordHolders(
      gangs->HoldersOf(QueueTree::Of(cluster, kQueues)->Subtree(queue), resource, own["metadata"]["uid"].text()), 0,
      resource, {evidence.job.namespace_name, evidence.may_name_others});
  if (words.empty()) return gangs->complete ? "" : "; jobs of other namespaces hold it";
  return fmt::format("; it is held by {}{}", words, gangs->complete ? "" : ", and any in other namespaces");
}

std::optional<Cause> CauseInQueues(const Evidence& evidence, const Gang& gang, const Field& group) {
  const std::string queue(gang.queue());
  if (std::optional<Gang::Fault> fault = gang.is_certain() ? gang.FindFault() : std::nullopt) {
    return Cause{.rule = fault->is_missing ? kQueueMissing : kQueueMismatch,
                 .subject = queue,
                 .message = std::move(fault->message),
                 .fix = std::move(fault->fix),
                 .root = CauseRoot{.kind = "KAI Queue", .name = queue}};
  }
  if (const std::optional<Excess> excess = gang.is_certain() ? gang.FindExcess(/*as_it_is=*/false) : std::nullopt) {
    return Cause{.rule = kQueueTooSmall,
                 .subject = queue,
                 .message = gang.Describe(*excess),
                 .fix = Gang::FixFor(*excess),
                 .field = PathInManifest(excess->field)};
  }
  if (const Field reason = ReasonOf(group, {"QueueDoesNotExist"})) {
    return Cause{
        .rule = kQueueMissing,
        .subject = queue,
        .message = fmt::format("KAI does not know the queue {}: {}", Quote(queue), Relay(reason["message"].text())),
        .fix = "use a queue that exists and has a parent, or tell the platform team",
        .root = CauseRoot{.kind = "KAI Queue", .name = queue}};
  }
  const std::optional<Excess> excess =
      gang.is_certain() && gang.knows_queues() ? gang.FindExcess(/*as_it_is=*/true) : std::nullopt;
  if (excess) {
    return OrdinaryWait(
        queue, fmt::format("the job waits in KAI's queue {}: it needs {}, and {} of the {} of {} in {} is in use{}",
                           Quote(queue), Measure(excess->needed, excess->resource), excess->used.str(),
                           excess->is_quota ? "quota" : "limit", excess->bound.str(), Quote(excess->queue),
                           WordGangsIn(evidence, excess->queue, excess->resource, group)));
  }
  // KAI gives these reasons both to a gang that is too large and to one that must wait.
  const Field reason = ReasonOf(group, {"OverLimit", "NonPreemptibleOverQuota"});
  if (!reason) return std::nullopt;
  const std::string said = Relay(reason["message"].text());
  const auto is_counted = [](const Role& role) {
    return role.spec["resourceClaims"].size() == 0 && !role.pod["metadata"]["annotations"]["gpu-memory"];
  };
  if (gang.knows_queues() && std::ranges::all_of(evidence.job.roles, is_counted))
    return OrdinaryWait(queue, fmt::format("the job waits in KAI's queue {}: {}", Quote(queue), said));
  return Cause{.rule = kUnknown,
               .subject = queue,
               .message = fmt::format(
                   "KAI's queue {} has no room for the job, and whether it would when idle cannot be told: {}",
                   Quote(queue), said),
               .fix = "compare the job with the limits and quotas of the queue and its ancestors",
               .outlook = Outlook::kUnknown,
               .blame = Blame::kNobody};
}

}  // namespace

std::optional<Cause> System::FindCause(const Evidence& evidence) const {
  const Workload& job = evidence.job;
  const std::vector<Field> groups = evidence.family.Of(kPodGroups);
  if (job.suspend.is_true() || (groups.empty() && !NamesScheduler(job, kSchedulerName) && !IsLeftToKubeRay(job)))
    return std::nullopt;
  if (std::optional<Cause> cause = FindRayJobWithoutCluster(evidence)) return cause;
  // A queue holds back only pods that exist and have no node.
  const auto waits = [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); };
  const auto has_node = [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); };
  if (evidence.settings == nullptr || std::ranges::none_of(evidence.pods, waits)) return std::nullopt;
  const Field group = groups.empty() ? Field() : groups.front();
  if (std::ranges::any_of(evidence.pods, has_node) && !ReasonOf(group, {"OverLimit", "NonPreemptibleOverQuota"}))
    return std::nullopt;
  fit::PlannedJob at(evidence.kind, job);
  const Gang gang(at, group);
  std::optional<Cause> cause = CauseInQueues(evidence, gang, group);
  if (!cause) return std::nullopt;
  if (group) cause->objects = {ReferenceTo(group)};
  if (cause->field.empty() && gang.queue_field()) cause->field = PathInManifest(gang.queue_field());
  cause->explains = {"Unschedulable"};
  return cause;
}

}  // namespace jobgate::kai
