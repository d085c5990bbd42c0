#include "diagnose/node_causes.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/warnings.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

// By default a pod stays on a node that is down for five minutes, and is then evicted.
constexpr std::chrono::minutes kTimeToEvict{6};
// A command asks the API server for each node by itself.
constexpr size_t kMostNodesLookedUp = 32;
constexpr size_t kMostLostPodsNamed = 10;

std::optional<Time> DeletedAt(const JobPod& pod) { return ParseTime(pod.root["metadata"]["deletionTimestamp"].text()); }

// The node controller writes this on a pod whose node is down, and a tenant may read it there.
bool ShowsLostNode(const JobPod& pod) {
  if (pod.phase == "Unknown" || pod.root["status"]["reason"].text() == "NodeLost") return true;
  const Field ready = pod.condition("Ready");
  if (ready["status"].text() != "False") return false;
  // The kubelet changes both together, and gives a reason.
  if (pod.condition("ContainersReady")["status"].text() == "True" && !ready["reason"]) return true;
  const std::vector<Field> warnings = StandingWarnings(pod);
  return !warnings.empty() && warnings.back()["reason"].text() == "NodeNotReady";
}

// A node that reports would have run the pod, ended it, or said what is wrong with it.
bool MayBeOnLostNode(const JobPod& pod) {
  if (pod.phase == "Running") return pod.condition("Ready")["status"].text() == "False";
  return StandingWarnings(pod).empty() && std::ranges::all_of(pod.containers, [](const auto& container) {
           return Contains({"", "ContainerCreating", "PodInitializing"}, container.waiting()["reason"].text());
         });
}

// Empty if the node is up.
std::string_view StateOfNode(const Field& node) {
  const Field taints = node["spec"]["taints"];
  const std::string_view ready = node["status"]["conditions"].find("type", "Ready")["status"].text();
  if (taints.find("key", "node.kubernetes.io/out-of-service")) return "is out of service";
  if (taints.find("key", "node.kubernetes.io/unreachable") || ready == "Unknown") return "is unreachable";
  return taints.find("key", "node.kubernetes.io/not-ready") || ready == "False" ? "is not ready" : "";
}

struct NodeReport {
  bool is_known = false;
  bool is_absent = false;
  std::string_view state;
};

NodeReport LookUpNode(const Evidence& evidence, std::string_view name) {
  const Lookup found = evidence.job.context->Find({.resource = kNodes, .name = name});
  if (!found.object) return {.is_absent = found.absent};
  const Tree tree(*found.object);
  return {.is_known = true, .state = StateOfNode(tree.root())};
}

}  // namespace

LostPods::LostPods(const Evidence& evidence) : evidence_(&evidence) {
  std::map<std::string_view, NodeReport> reports;
  for (const JobPod& pod : evidence.pods) {
    if (pod.has_ended() || pod.node_name.empty()) continue;
    const bool shows = ShowsLostNode(pod);
    if (!shows && !MayBeOnLostNode(pod)) continue;
    auto report = reports.find(pod.node_name);
    if (report == reports.end() && reports.size() < kMostNodesLookedUp)
      report = reports.emplace(pod.node_name, LookUpNode(evidence, pod.node_name)).first;
    const NodeReport node = report == reports.end() ? NodeReport() : report->second;
    const std::string_view shown = node.is_absent ? "is gone" : "is not ready";
    const std::string_view state = node.is_known ? node.state : (shows ? shown : "");
    if (state.empty()) continue;
    LostNode& lost = by_node_[pod.node_name];
    lost.state = state;
    lost.pods.push_back(&pod);
  }
}

bool LostPods::Has(const JobPod& pod) const { return by_node_.contains(pod.node_name); }

std::vector<Cause> LostPods::Causes() const {
  if (by_node_.empty()) return {};
  const bool lacks_pods = evidence_->lacks_pods();
  const bool lacks_nodes =
      std::ranges::any_of(evidence_->pods, [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); });
  std::vector<Cause> causes;
  for (const auto& [node, lost] : by_node_) {
    const JobPod& pod = *lost.pods.front();
    const bool is_replaced = !lacks_pods && std::ranges::none_of(lost.pods, &JobPod::is_live);
    if (is_replaced && !lacks_nodes) continue;
    const int64_t others = std::ssize(lost.pods) - 1;
    Cause cause{.rule = kNodeLost,
                .subject = std::string(node),
                .message = fmt::format("{}{} on the node {}, which {}", Printable(pod.name),
                                       others > 0 ? fmt::format(" and {} are", Count(others, "other pod")) : " is",
                                       Quote(node), lost.state),
                .fix = "wait for the node to come back, or for the pod to be evicted from it",
                .pods = std::ssize(lost.pods),
                .since = std::max(ParseTime(pod.condition("Ready")["lastTransitionTime"].text()), ScheduledAt(pod)),
                .explains = {"NodeNotReady", "Unhealthy"}};
    cause.root = CauseRoot{.kind = "Node",
                           .name = std::string(node),
                           .message = fmt::format("the node {} {}", Quote(node), lost.state),
                           .fix = "bring the node back; once it is known to be off, delete its pods with --force"};
    cause.outlook = is_replaced ? Outlook::kWaiting : evidence_->OutlookAfter(cause.since, kTimeToEvict);
    if (is_replaced) {
      cause.message += "; its replacement has no node yet";
      cause.fix = "wait for that node to come back, or for another to be free";
    } else if (cause.outlook != Outlook::kWaiting) {
      cause.fix = fmt::format(
          "ask the platform team about the node; once it is known to be off, `kubectl delete pod -n {} {} --force` "
          "lets the job go on or end",
          Printable(evidence_->job.namespace_name), Printable(pod.name));
    }
    for (const JobPod* each : lost.pods) {
      if (cause.objects.size() < kMostLostPodsNamed) cause.objects.push_back(ReferenceTo(each->root));
    }
    causes.push_back(std::move(cause));
  }
  return causes;
}

std::optional<Cause> RejectionCause(const Evidence& evidence) {
  const JobPod* latest = nullptr;
  int64_t count = 0;
  for (const JobPod& pod : evidence.pods) {
    if (pod.phase != "Failed") continue;
    const std::string_view reason = pod.root["status"]["reason"].text();
    const bool lacks_device = reason.starts_with("OutOf") && reason.find('/') != std::string_view::npos;
    if (reason != "UnexpectedAdmissionError" && !lacks_device) continue;
    ++count;
    if (latest == nullptr || pod.created > latest->created) latest = &pod;
  }
  // A later pod that started shows that the job got past it.
  const auto came_later = [&](const JobPod& pod) {
    return pod.created > latest->created && pod.phase != "Pending" && pod.root["status"]["reason"].text().empty();
  };
  if (latest == nullptr || std::ranges::any_of(evidence.pods, came_later)) return std::nullopt;
  const Field status = latest->root["status"];
  const bool is_unhealthy = Says(status["message"].text(), Sign::kDevicesAreUnhealthy);
  return Cause{
      .rule = kDevice,
      .subject = std::string(latest->node_name),
      .message = fmt::format("the node {} turned away {}{}: {}: {}", Quote(latest->node_name), Printable(latest->name),
                             count > 1 ? fmt::format(", the latest of {} that were", count) : "",
                             Relay(status["reason"].text()), Relay(status["message"].text())),
      .fix = fmt::format("ask the platform team about that node's {}, or keep the job off it",
                         is_unhealthy ? "devices, which are not healthy" : "device plugin"),
      .objects = {ReferenceTo(latest->root)},
      .pods = count,
      .since = latest->created,
      .explains = {std::string(status["reason"].text())},
      .root = CauseRoot{.kind = "Node",
                        .name = std::string(latest->node_name),
                        .message = fmt::format("the node {} turns pods away: {}", Quote(latest->node_name),
                                               Relay(status["message"].text()))}};
}

std::optional<Cause> LingeringPodCause(const Evidence& evidence) {
  for (const JobPod& pod : evidence.pods) {
    // The timestamp is the end of its grace period.
    const std::optional<Time> due = DeletedAt(pod);
    if (!due || pod.phase == "Succeeded") continue;
    const std::vector<std::string> finalizers = ReadStrings(pod.root["metadata"]["finalizers"]);
    const Outlook outlook = evidence.OutlookAfter(due, kTimeToWork);
    const bool is_held = pod.has_ended() && !finalizers.empty();
    return Cause{.rule = kDeleting,
                 .subject = "pod",
                 .message = fmt::format("{} is being deleted{}, and has no replacement yet", Printable(pod.name),
                                        is_held ? ", waits for " + Relay(Join(finalizers, ", ")) : ""),
                 .fix = outlook == Outlook::kWaiting ? "wait for it to end"
                        : is_held                    ? "check the controllers that own its finalizers"
                                  : "ask the platform team why the node " + Quote(pod.node_name) + " does not end it",
                 .outlook = outlook,
                 .objects = {ReferenceTo(pod.root)},
                 .pods = 1,
                 .since = due};
  }
  return std::nullopt;
}

}  // namespace jobgate::stuck
