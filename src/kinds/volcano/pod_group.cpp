#include "kinds/volcano/pod_group.h"

#include <map>
#include <string>
#include <utility>

#include "base/masking.h"
#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "kube/quantity.h"
#include "kube/store/cluster_types.h"

namespace jobgate::volcano {
namespace {

using WaitReason = QueueWait::Reason;

// Its conditions say NotEnoughResources whatever the cause, and are written again all the time.
Json TrimPodGroup(Json object) {
  return KeepFields(std::move(object),
                    {"metadata.uid", "metadata.creationTimestamp", "metadata.ownerReferences", "spec.queue",
                     "spec.minMember", "spec.minResources", "status.phase", "status.conditions.type"});
}

// What all nodes have together of each resource that a pod can ask for.
struct NodeTotals {
  std::map<std::string, Quantity, std::less<>> amounts;

  explicit NodeTotals(const Listing& nodes) {
    for (const auto& stored : nodes.objects) {
      const Json node = stored->Parse();
      const Tree tree(node);
      for (const auto [resource, value] : tree.root()["status"]["allocatable"].members()) {
        Quantity& sum = amounts[std::string(resource)];
        sum = sum + Quantity::Read(value).value_or(Quantity());
      }
    }
  }
};

// minResources also has the keys of a ResourceQuota.
bool IsNodeResource(std::string_view key) {
  if (key.starts_with("requests.") || key.starts_with("limits.") || key.starts_with("count/")) return false;
  return key == "cpu" || key == "memory" || key.find('/') != std::string_view::npos;
}

// To Volcano, zero CPU or memory means no limit. It takes a capability of pods, and does not enforce it.
std::optional<Quantity> LimitIn(const Field& queue, std::string_view resource) {
  if (resource == "pods") return std::nullopt;
  const std::optional<Quantity> most = Quantity::Read(queue["spec"]["capability"][resource]);
  return most == Quantity() && Contains({"cpu", "memory"}, resource) ? std::nullopt : most;
}

std::optional<QueueWait> AboveCapability(const Field& needs, const Field& queue, const std::string& name) {
  for (const auto [resource, value] : needs.members()) {
    const std::optional<Quantity> most = LimitIn(queue, resource);
    const Quantity needed = Quantity::Read(value).value_or(Quantity());
    if (!most || needed <= *most) continue;
    return QueueWait{WaitReason::kTooSmall, name,
                     fmt::format("the job needs {} of {} at once, and Volcano's queue {} never gives more than {}",
                                 needed.str(), Printable(resource), Quote(name), most->str()),
                     "ask for less, use another queue, or have this queue's capability raised"};
  }
  return std::nullopt;
}

std::optional<QueueWait> AboveAllNodes(const Field& needs, const Context& cluster, const std::string& name) {
  const Listing nodes = cluster.List(kNodes, {});
  if (!nodes.complete || nodes.objects.empty()) return std::nullopt;
  NodeTotals totals(nodes);
  for (const auto [resource, value] : needs.members()) {
    const Quantity needed = Quantity::Read(value).value_or(Quantity());
    const Quantity total = totals.amounts[std::string(resource)];
    if (!IsNodeResource(resource) || needed <= total) continue;
    return QueueWait{WaitReason::kTooSmall, name,
                     fmt::format("the job needs {} of {} at once, and all nodes together have {}, so Volcano keeps it "
                                 "in the queue {}",
                                 needed.str(), Printable(resource), total.str(), Quote(name)),
                     "ask for less, or have nodes added: no autoscaler sees a job that is still in this queue", true};
  }
  return std::nullopt;
}

std::optional<QueueWait> FaultOfQueue(const Field& needs, const Context& cluster, const std::string& name) {
  const Lookup found = cluster.Find({.resource = kVolcanoQueueResource, .name = name});
  if (found.absent) {
    return QueueWait{WaitReason::kMissing, name, fmt::format("Volcano's queue {} does not exist", Quote(name)),
                     "create it, or pick one from `kubectl get queues.scheduling.volcano.sh`"};
  }
  if (!found.object) return std::nullopt;
  const Tree queue(*found.object);
  if (const std::string_view state = queue.root()["status"]["state"].text(); Contains({"Closed", "Closing"}, state)) {
    return QueueWait{WaitReason::kStopped, name,
                     fmt::format("Volcano's queue {} is {}, and starts no job", Quote(name), Lower(state)),
                     "ask the platform team to open it, or use another queue", true};
  }
  return AboveCapability(needs, queue.root(), name);
}

std::optional<QueueWait> ReadPodGroup(const Field& pod_group, std::span<const Field> events, const Context& cluster) {
  const Field status = pod_group["status"];
  if (!Contains({"", "Pending"}, status["phase"].text())) return std::nullopt;
  const std::string_view named = pod_group["spec"]["queue"].text();
  const std::string name(named.empty() ? kDefaultQueue : named);
  const Field needs = pod_group["spec"]["minResources"];
  if (auto fault = FaultOfQueue(needs, cluster, name)) return fault;
  if (auto fault = AboveAllNodes(needs, cluster, name)) return fault;
  if (!status["phase"] && status["conditions"].size() == 0 && events.empty()) {
    return QueueWait{WaitReason::kUnattended, name, "Volcano's scheduler has not looked at the job's PodGroup",
                     fmt::format("check that volcano-scheduler runs, and that the queue {} exists", Quote(name)), true};
  }
  // The plugin that holds it back says so in a Normal event.
  std::string said;
  for (const Field& event : events) {
    if (event["type"].text() == "Normal" && event["reason"].text() == "Unschedulable") {
      said = ": " + Relayed(event["message"].text(), 300);
    }
  }
  return QueueWait{WaitReason::kBusy, name, fmt::format("the job waits in Volcano's queue {}{}", Quote(name), said),
                   "wait for other jobs to end, or ask for less"};
}

class VolcanoScheduler : public GangScheduler {
 public:
  std::string_view name() const override { return "Volcano"; }
  std::string_view default_queue() const override { return kDefaultQueue; }

  const StoredType& group_type() const override {
    static constexpr StoredType kType{{"scheduling.volcano.sh", "v1beta1", "PodGroup", "podgroups"}, TrimPodGroup};
    return kType;
  }

  Json CapabilityOf(std::string_view queue, const Context& cluster) const override {
    Json limits = Json::object();
    const Lookup found = cluster.Find({.resource = kVolcanoQueueResource, .name = queue});
    if (!found.object) return limits;
    const Tree tree(*found.object);
    for (const auto [resource, value] : tree.root()["spec"]["capability"].members()) {
      if (LimitIn(tree.root(), resource)) limits[std::string(resource)] = value.json();
    }
    return limits;
  }

  std::optional<QueueWait> ReadGroup(const Field& group, std::span<const Field> events,
                                     const Context& cluster) const override {
    return ReadPodGroup(group, events, cluster);
  }

  bool WaitsForItsGang(std::string_view scheduling_message) const override {
    return scheduling_message.find("can possibly be assigned") != std::string_view::npos;
  }

  Json ReleasePatch(const Field& group) const override {
    Json patch;
    if (group["spec"]["minResources"].size() > 0) patch["spec"]["minResources"] = nullptr;
    return patch;
  }
};

}  // namespace

const GangScheduler& Scheduler() {
  static const VolcanoScheduler kScheduler;
  return kScheduler;
}

}  // namespace jobgate::volcano
