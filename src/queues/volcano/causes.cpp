#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "job/plan/node_index.h"
#include "kube/pod.h"
#include "queues/holders.h"
#include "queues/queue_tree.h"
#include "queues/volcano/volcano.h"

namespace jobgate::volcano {
namespace {

using namespace stuck;

bool IsLetIn(const Field& group) { return !Contains({"", "Pending"}, group["status"]["phase"].text()); }

// minResources also has the keys of a ResourceQuota.
ResourceList MinResourcesOf(const Field& group) {
  ResourceList needs;
  for (const auto& [key, amount] : ResourceList(group["spec"]["minResources"]).Bounded()) {
    const bool is_of_quota = key.starts_with("requests.") || key.starts_with("limits.") || key.starts_with("count/");
    if (!is_of_quota && key != "pods" && amount > Quantity()) needs.Set(key, amount);
  }
  return needs;
}

std::optional<ResourceList> HeldByGroup(const Field& group) {
  const bool holds = IsLetIn(group) && group["status"]["phase"].text() != "Completed";
  return holds ? std::optional(MinResourcesOf(group)) : std::nullopt;
}

// Volcano counts only a template's requests when it lets a group in, so pods that have limits alone are held to their
// queue after that. Returns the least that minMember of them take.
ResourceList LeastOfPods(const Evidence& evidence, const Field& group) {
  std::map<std::string, std::vector<Quantity>> amounts;
  int64_t pods = 0;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live()) continue;
    ++pods;
    for (const auto& [resource, amount] : PodRequests(PodSpec(pod.root["spec"])).Bounded())
      amounts[resource].push_back(amount);
  }
  const int64_t spared = std::max<int64_t>(pods - group["spec"]["minMember"].integer().value_or(pods), 0);
  ResourceList least;
  for (auto& [resource, each] : amounts) {
    std::ranges::sort(each);
    each.resize(static_cast<size_t>(std::max<int64_t>(std::ssize(each) - spared, 0)));
    for (const Quantity& amount : each) least.Set(resource, least[resource] + amount);
  }
  return least;
}

// Compares one PodGroup with its queue, when that is idle and as it is.
class GroupSearch {
 public:
  GroupSearch(const Evidence& evidence, const Field& group)
      : evidence_(evidence),
        group_(group),
        cluster_(*evidence.job.context, evidence.job.namespace_name),
        name_(group["spec"]["queue"].text().empty() ? kDefaultQueue : group["spec"]["queue"].text()),
        queues_(QueueAndAncestors(cluster_, name_)),
        needs_(IsLetIn(group) ? LeastOfPods(evidence, group) : MinResourcesOf(group)) {}

  std::optional<Cause> Run() {
    if (std::optional<Cause> cause = FindAboveCapability()) return cause;
    // The rest of what keeps the pods of a group that is in from their nodes is no matter of its queue.
    if (IsLetIn(group_)) return FindCapabilityInUse();
    if (std::optional<Cause> cause = FindFaultOfQueue()) return cause;
    if (std::optional<Cause> cause = FindSilentScheduler()) return cause;
    if (std::optional<Cause> cause = FindAboveAllNodes()) return cause;
    if (std::optional<Cause> cause = FindCapabilityInUse()) return cause;
    return WaitForCluster();
  }

 private:
  Cause Fault(const char* rule, std::string message, std::string fix) const {
    Cause cause{.rule = rule, .subject = name_, .message = std::move(message), .fix = std::move(fix)};
    if (Contains({kQueueMissing, kQueueStopped, kQueueMismatch}, rule))
      cause.root = CauseRoot{.kind = "Volcano Queue", .name = name_};
    if (cause.rule == kNoScheduler) cause.root = CauseRoot{.kind = "Scheduler", .name = std::string(kSchedulerName)};
    return cause;
  }

  std::optional<Cause> FindFaultOfQueue() {
    if (cluster_.ClusterWide(kQueues, name_).absent) {
      Cause cause = Fault(kQueueMissing, fmt::format("Volcano's queue {} does not exist", Quote(name_)),
                          cluster_.Suggest(kQueues, /*local=*/false, name_,
                                           fmt::format("create it, or pick one from `kubectl get {}`", kQueues)));
      // Volcano's scheduler makes the default queue, so the lack of that one is no job's own.
      if (name_ != kDefaultQueue) cause.blame = Blame::kJob;
      return cause;
    }
    if (queues_.empty()) return std::nullopt;
    if (const std::string_view state = queues_.front()["status"]["state"].text();
        Contains({"Closed", "Closing"}, state)) {
      return Fault(kQueueStopped,
                   fmt::format("Volcano's queue {} is {}, and starts no job", Quote(name_), Lower(state)),
                   "ask the platform team to open it, or use another queue");
    }
    const auto tree = QueueTree::Of(cluster_.context(), kQueues);
    if (tree->ChildrenOf(name_).empty()) return std::nullopt;
    return Fault(
        kQueueMismatch,
        fmt::format("Volcano's queue {} has children, and jobs go only to a queue that has none", Quote(name_)),
        "use one below it: " + SomeOf(tree->ChildrenOf(name_)));
  }

  std::optional<Cause> FindAboveCapability() const {
    for (const Field& queue : queues_) {
      for (const auto& [resource, needed] : needs_) {
        const std::optional<Quantity> most = LimitIn(queue, resource);
        if (!most || needed <= *most) continue;
        // A scheduler that held the group to a parent's capability would not have let it in.
        if (&queue != &queues_.front() && IsLetIn(group_) && MinResourcesOf(group_)[resource] > *most) continue;
        return Fault(kQueueTooSmall,
                     fmt::format("the job needs {} at once, and {} never gives more than {}", Measure(needed, resource),
                                 WordQueue(fit::NameOf(queue), name_), most->str()),
                     "ask for less, use another queue, or have this queue's capability raised");
      }
    }
    return std::nullopt;
  }

  // The scheduler gives a group that it holds back a condition, or an Event that it keeps renewing.
  bool IsSchedulerSilent() const {
    return group_["status"]["conditions"].size() == 0 && evidence_.family.EventsAbout(group_).empty();
  }

  std::optional<Cause> FindSilentScheduler() const {
    if (group_["status"]["phase"] || !IsSchedulerSilent()) return std::nullopt;
    const std::optional<Time> created = ParseTime(group_["metadata"]["creationTimestamp"].text());
    Cause cause = Fault(kNoScheduler, "Volcano's scheduler has not looked at the job's PodGroup",
                        fmt::format("check that volcano-scheduler runs, and that the queue {} exists", Quote(name_)));
    cause.outlook = evidence_.OutlookAfter(created, kTimeToAnswer);
    return cause;
  }

  // Volcano keeps this much of the cluster from the job's queue, whether or not the others use it.
  ResourceList GuaranteedToOthers() {
    ResourceList sum;
    const auto tree = QueueTree::Of(cluster_.context(), kQueues);
    for (const std::string_view top : {std::string_view(), kRootQueue}) {
      for (const std::string& name : tree->ChildrenOf(top)) {
        if (queues_.empty() || name == kRootQueue || name == fit::NameOf(queues_.back())) continue;
        sum.Add(ResourceList(cluster_.ClusterWide(kQueues, name).object["spec"]["guarantee"]["resource"]));
      }
    }
    return sum;
  }

  std::optional<Cause> FindAboveAllNodes() {
    const auto nodes = fit::NodeIndex::Of(cluster_.context());
    // Screening leaves this to the closer look that each wait in a gang's queue gets.
    if (!nodes->complete() || nodes->size() == 0 || evidence_.settings == nullptr) return std::nullopt;
    const ResourceList guaranteed = GuaranteedToOthers();
    for (const auto& [resource, needed] : needs_) {
      Quantity total;
      for (const auto& [key, group] : nodes->groups())
        total = total +
                group.shape->devices.Find(resource).value_or(group.shape->allocatable[resource]) * group.nodes.size();
      if (needed + guaranteed[resource] <= total) continue;
      Cause cause = Fault(
          kQueueTooSmall,
          fmt::format("the job needs {} at once, and all nodes together have {}{}, so Volcano keeps it in the queue {}",
                      Measure(needed, resource), total.str(),
                      needed > total
                          ? ""
                          : fmt::format(", of which other queues are guaranteed {}", guaranteed[resource].str()),
                      Quote(name_)),
          "ask for less, or have nodes added: no autoscaler sees a job that is still in this queue");
      // A device plugin may be down.
      if (total == Quantity()) cause.outlook = Outlook::kUnknown;
      return cause;
    }
    return std::nullopt;
  }

  std::string WordGangsIn(const std::vector<std::string>& queues, std::string_view resource) const {
    const auto gangs = DigestOfReadable<GangsByQueue>(cluster_.context(), kPodGroupType.resource(),
                                                      cluster_.namespace_name(), GangsByQueue::Make<HeldByGroup>);
    const std::string words = WordHolders(gangs->HoldersOf(queues, resource, group_["metadata"]["uid"].text()), 0,
                                          resource, {cluster_.namespace_name(), evidence_.may_name_others});
    if (words.empty()) return {};
    return fmt::format("; ahead of it: {}{}", words, gangs->complete ? "" : ", and any in other namespaces");
  }

  // The jobs of `queue` and of those below it are named.
  Cause Wait(std::string_view why, std::string_view queue, std::string_view resource) const {
    const std::string holders = evidence_.may_name_others
                                    ? WordGangsIn(QueueTree::Of(cluster_.context(), kQueues)->Subtree(queue), resource)
                                    : "";
    return OrdinaryWait(name_, fmt::format("the job waits in Volcano's queue {}{}{}", Quote(name_), why, holders));
  }

  std::optional<Cause> FindCapabilityInUse() const {
    for (const Field& queue : queues_) {
      const ResourceList allocated(queue["status"]["allocated"]);
      for (const auto& [resource, needed] : needs_) {
        const std::optional<Quantity> most = LimitIn(queue, resource);
        if (!most || needed > *most || needed + allocated[resource] <= *most) continue;
        return Wait(
            fmt::format(": it needs {}, and {} of the capability of {} in {} is in use", Measure(needed, resource),
                        allocated[resource].str(), most->str(), Quote(fit::NameOf(queue))),
            fit::NameOf(queue), resource);
      }
    }
    return std::nullopt;
  }

  // The plugin that holds the group back says so in a Normal Event, in the same words for now and for ever.
  Cause WaitForCluster() const {
    std::string said;
    for (const Field& event : evidence_.family.EventsAbout(group_)) {
      if (event["type"].text() == "Normal" && event["reason"].text() == "Unschedulable")
        said = ": " + Relay(event["message"].text());
    }
    const std::optional<Time> created = ParseTime(group_["metadata"]["creationTimestamp"].text());
    if (evidence_.family.Knows(kEvents) && IsSchedulerSilent() &&
        evidence_.OutlookAfter(created, kTimeToWork) != Outlook::kWaiting) {
      Cause cause =
          Fault(kNoScheduler,
                fmt::format("Volcano keeps the job in the queue {}, and its scheduler gives no reason", Quote(name_)),
                "check that volcano-scheduler runs");
      cause.outlook = Outlook::kUnknown;
      return cause;
    }
    if (!queues_.empty() || evidence_.settings == nullptr) {
      const auto device = std::ranges::find_if(needs_, [](const auto& need) { return IsExtended(need.first); });
      return Wait(said, kRootQueue, device == needs_.end() ? "cpu" : device->first);
    }
    return {.rule = kUnknown,
            .subject = name_,
            .message = fmt::format(
                "Volcano keeps the job in the queue {}{}; that queue cannot be read, so it may only be busy",
                Quote(name_), said),
            .fix = "ask the platform team whether the queue's capability allows a job of this size",
            .outlook = Outlook::kUnknown,
            .blame = Blame::kNobody};
  }

  const Evidence& evidence_;
  Field group_;
  fit::NamespaceView cluster_;
  std::string name_;
  std::vector<Field> queues_;
  ResourceList needs_;
};

}  // namespace

std::optional<Cause> System::FindCause(const Evidence& evidence) const {
  // A PodGroup holds back only the pods that name its scheduler.
  const auto has_node = [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); };
  if (evidence.job.suspend.is_true() || std::ranges::any_of(evidence.pods, has_node)) return std::nullopt;
  for (const Field& group : evidence.family.Of(kPodGroupType.resource())) {
    std::optional<Cause> cause = GroupSearch(evidence, group).Run();
    if (!cause) continue;
    cause->objects = {ReferenceTo(group)};
    cause->since = ParseTime(group["metadata"]["creationTimestamp"].text());
    cause->explains = {"Unschedulable", "FailedScheduling", "PodGroupPending"};
    if (evidence.job.gang_queue) cause->field = PathInManifest(evidence.job.gang_queue);
    return cause;
  }
  return std::nullopt;
}

}  // namespace jobgate::volcano
