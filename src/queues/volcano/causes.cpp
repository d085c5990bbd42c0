#include <algorithm>

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "job/plan/node_index.h"
#include "queues/volcano/volcano.h"

namespace jobgate::volcano {
namespace {

using namespace stuck;

// minResources also has the keys of a ResourceQuota.
bool IsNodeResource(std::string_view key) {
  if (key.starts_with("requests.") || key.starts_with("limits.") || key.starts_with("count/")) return false;
  return key == "cpu" || key == "memory" || key.find('/') != std::string_view::npos;
}

std::optional<Cause> AboveCapability(const Field& needs, const Field& queue, const std::string& name) {
  for (const auto [resource, value] : needs.members()) {
    const std::optional<Quantity> most = LimitIn(queue, resource);
    const Quantity needed = Quantity::Read(value).value_or(Quantity());
    if (!most || needed <= *most) continue;
    return Cause{kQueueTooSmall,
                 name,
                 fmt::format("the job needs {} of {} at once, and Volcano's queue {} never gives more than {}",
                             needed.str(), Printable(resource), Quote(name), most->str()),
                 "ask for less, use another queue, or have this queue's capability raised",
                 Outlook::kNeedsAction,
                 Blame::kJob};
  }
  return std::nullopt;
}

std::optional<Cause> AboveAllNodes(const Field& needs, const Context& cluster, const std::string& name) {
  const auto nodes = fit::NodeIndex::Of(cluster);
  if (!nodes->complete() || nodes->size() == 0) return std::nullopt;
  for (const auto [resource, value] : needs.members()) {
    const Quantity needed = Quantity::Read(value).value_or(Quantity());
    const Quantity total = nodes->Allocatable(resource);
    if (!IsNodeResource(resource) || needed <= total) continue;
    return Cause{kQueueTooSmall, name,
                 fmt::format("the job needs {} of {} at once, and all nodes together have {}, so Volcano keeps it "
                             "in the queue {}",
                             needed.str(), Printable(resource), total.str(), Quote(name)),
                 "ask for less, or have nodes added: no autoscaler sees a job that is still in this queue"};
  }
  return std::nullopt;
}

std::optional<Cause> FaultOfQueue(const Field& needs, const Context& cluster, const std::string& name) {
  const Lookup found = FindQueue(cluster, name);
  if (found.absent) {
    return Cause{kQueueMissing,
                 name,
                 fmt::format("Volcano's queue {} does not exist", Quote(name)),
                 "create it, or pick one from `kubectl get queues.scheduling.volcano.sh`",
                 Outlook::kNeedsAction,
                 Blame::kJob};
  }
  if (!found.object) return std::nullopt;
  const Tree queue(*found.object);
  if (const std::string_view state = queue.root()["status"]["state"].text(); Contains({"Closed", "Closing"}, state)) {
    return Cause{kQueueStopped, name,
                 fmt::format("Volcano's queue {} is {}, and starts no job", Quote(name), Lower(state)),
                 "ask the platform team to open it, or use another queue"};
  }
  return AboveCapability(needs, queue.root(), name);
}

// Volcano counts only a template's requests when it lets a group in. Pods that have limits alone are made at once, and
// wait for the queue's share after that, with no word of any node.
bool PodsWaitForShare(const Evidence& evidence) {
  bool any = false;
  for (const JobPod& pod : evidence.pods) {
    const std::string_view message = pod.condition("PodScheduled")["message"].text();
    if (!pod.is_live() || Mentions(message, kGangWaitWords)) continue;
    if (!message.starts_with("pod group is not ready")) return false;
    any = true;
  }
  return any;
}

std::optional<Cause> CauseInPodGroup(const Evidence& evidence, const Field& pod_group) {
  const std::string_view named = pod_group["spec"]["queue"].text();
  const std::string name(named.empty() ? kDefaultQueue : named);
  const Field status = pod_group["status"];
  if (!Contains({"", "Pending"}, status["phase"].text())) {
    if (!PodsWaitForShare(evidence)) return std::nullopt;
    return OrdinaryWait(name, "the job's pods wait for room in Volcano's queue " + Quote(name));
  }
  const Context& cluster = *evidence.job.context;
  const std::span<const Field> events = evidence.family.EventsAbout(pod_group);
  const Field needs = pod_group["spec"]["minResources"];
  if (auto fault = FaultOfQueue(needs, cluster, name)) return fault;
  if (auto fault = AboveAllNodes(needs, cluster, name)) return fault;
  if (!status["phase"] && status["conditions"].size() == 0 && events.empty()) {
    return Cause{kNoScheduler, name, "Volcano's scheduler has not looked at the job's PodGroup",
                 fmt::format("check that volcano-scheduler runs, and that the queue {} exists", Quote(name))};
  }
  // The plugin that holds it back says so in a Normal event.
  std::string said;
  for (const Field& event : events) {
    if (event["type"].text() == "Normal" && event["reason"].text() == "Unschedulable") {
      said = ": " + Relayed(event["message"].text(), 300);
    }
  }
  return OrdinaryWait(name, fmt::format("the job waits in Volcano's queue {}{}", Quote(name), said));
}

}  // namespace

std::optional<Cause> System::FindCause(const Evidence& evidence) const {
  // A PodGroup holds back only the pods that name its scheduler.
  const auto has_node = [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); };
  if (evidence.job.suspend.is_true() || std::ranges::any_of(evidence.pods, has_node)) return std::nullopt;
  for (const Field& group : evidence.family.Of(kPodGroupType.resource())) {
    std::optional<Cause> cause = CauseInPodGroup(evidence, group);
    if (!cause) continue;
    cause->objects = {ReferenceTo(group)};
    cause->since = ParseTime(group["metadata"]["creationTimestamp"].text());
    if (cause->rule == kNoScheduler) cause->outlook = evidence.OutlookAfter(cause->since, kTimeToAnswer);
    if (evidence.job.gang_queue) cause->field = PathInManifest(evidence.job.gang_queue);
    return cause;
  }
  return std::nullopt;
}

}  // namespace jobgate::volcano
