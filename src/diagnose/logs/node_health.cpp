#include "diagnose/logs/node_health.h"

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/logs/pattern.h"

namespace jobgate::logs {
namespace {

// Agents poll, so one may report a fault this long after it has ended a job.
constexpr std::chrono::minutes kTimeToReport{10};

std::string Word(const Field& field) { return Relayed(field.text(), 100); }

bool IsBadCondition(std::string_view type, std::string_view status) {
  // NVSentinel and node-problem-detector write these.
  static const Pattern kBadIfTrue(
      R"(^(Gpu\w+Watch|SysLogs(S?XIDError|GPUFallenOff)|KernelDeadlock|ReadonlyFilesystem)$)");
  // EKS's node monitoring agent writes these.
  static const Pattern kBadIfFalse(R"(^(AcceleratedHardware|Kernel|Networking|Storage)Ready$)");
  return status == "True" ? kBadIfTrue.In(type) : status == "False" && kBadIfFalse.In(type);
}

// Whether a taint or a label with this key and value says that the node is unhealthy.
bool IsBadMark(std::string_view key, std::string_view value) {
  if (key == "sagemaker.amazonaws.com/node-health-status") return value != "Schedulable";
  if (key == "autopilot.ibm.com/gpuhealth") return value == "WARN" || value == "EVICT";
  if (key == "cloud.google.com/active-node-maintenance") return value == "ONGOING";
  return key == "cloud.google.com/impending-node-termination";
}

std::optional<std::string> UnhealthyDevice(const JobPod& pod) {
  for (const JobPod::ContainerStatus& container : pod.containers) {
    for (const Field resource : container.status["allocatedResourcesStatus"].items()) {
      if (resource["resources"].find("health", "Unhealthy"))
        return fmt::format("reports the pod's {} as Unhealthy", Word(resource["name"]));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> SignOfBadNode(const Context& cluster, const JobPod& pod, Time failed) {
  if (pod.node_name.empty()) return std::nullopt;
  if (std::optional<std::string> device = UnhealthyDevice(pod)) return device;
  const Lookup found = cluster.Find({"nodes", {}, pod.node_name});
  if (!found.object) return std::nullopt;
  const Tree tree(*found.object);
  const Field node = tree.root();
  const auto came_later = [failed](const Field& time) {
    return ParseTime(time.text()).value_or(Time()) - kTimeToReport > failed;
  };
  for (const Field condition : node["status"]["conditions"].items()) {
    if (!IsBadCondition(condition["type"].text(), condition["status"].text())) continue;
    if (came_later(condition["lastTransitionTime"])) continue;
    return fmt::format("has the condition {}={}{}", Word(condition["type"]), Word(condition["status"]),
                       condition["reason"].text().empty() ? "" : " (" + Word(condition["reason"]) + ")");
  }
  for (const Field taint : node["spec"]["taints"].items()) {
    if (IsBadMark(taint["key"].text(), taint["value"].text()) && !came_later(taint["timeAdded"]))
      return fmt::format("has the taint {}{}{}", Word(taint["key"]), taint["value"] ? "=" : "", Word(taint["value"]));
  }
  for (const auto [key, value] : node["metadata"]["labels"].members()) {
    if (IsBadMark(key, value.text())) return fmt::format("has the label {}={}", key, Word(value));
  }
  return std::nullopt;
}

}  // namespace jobgate::logs
