#include "kube/devices.h"

#include <re2/re2.h>

namespace jobgate {

bool IsGpuResource(std::string_view resource) {
  return resource.ends_with("/gpu") || resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe";
}

Device DeviceOf(std::string_view resource) {
  if (resource == "cpu" || resource == "memory") return Device::kNone;
  if (IsGpuResource(resource)) return Device::kGpu;
  if (resource.find("gpu") != std::string_view::npos || resource.starts_with("nvidia.com/mig-"))
    return Device::kGpuShare;
  static const RE2 kAccelerator(kAcceleratorPattern);
  return RE2::PartialMatch({resource.data(), resource.size()}, kAccelerator) ? Device::kAccelerator : Device::kNone;
}

bool AsksForAccelerator(const Field& container) {
  for (const char* side : {"limits", "requests"}) {
    for (const auto [resource, amount] : container["resources"][side].members()) {
      // Charts often write a 0 for "none".
      if (DeviceOf(resource) != Device::kNone && Quantity::Read(amount) != Quantity()) return true;
    }
  }
  return false;
}

Quantity CountGpus(const ResourceList& amounts) {
  Quantity gpus;
  for (const auto& [resource, amount] : amounts) {
    if (IsGpuResource(resource)) gpus = gpus + amount;
  }
  return gpus;
}

GpuRequest ContainerGpus(const Field& container) {
  const Field resources = container["resources"];
  if (resources["claims"].size() > 0) return {};
  // Kubernetes takes no request for a device without a limit.
  for (const auto [resource, value] : resources["limits"].members()) {
    const std::optional<Quantity> amount = IsGpuResource(resource) ? Quantity::Read(value) : std::nullopt;
    if (amount && *amount > Quantity()) return {amount->units(), value};
  }
  return {};
}

}  // namespace jobgate
