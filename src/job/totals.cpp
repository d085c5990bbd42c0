#include "job/totals.h"

#include <algorithm>

namespace jobgate {
namespace {

// A negative amount is refused elsewhere, and must not offset another here.
void SetAmounts(const Field& written, ResourceAmounts& amounts, AmountReader read = Quantity::Read) {
  for (const auto [resource, value] : written.members()) {
    if (const std::optional<Quantity> amount = read(value)) {
      amounts[std::string(resource)] = std::max(*amount, Quantity());
    }
  }
}

ResourceAmounts ContainerRequests(const Container& container, AmountReader read) {
  ResourceAmounts amounts;
  const Field resources = container.field["resources"];
  SetAmounts(resources["limits"], amounts, read);
  SetAmounts(resources["requests"], amounts, read);
  return amounts;
}

void AddAmounts(const ResourceAmounts& more, ResourceAmounts& sum) {
  for (const auto& [resource, amount] : more) sum[resource] = sum[resource] + amount;
}

// A pod-level limit stands in for the request only if no container asks for that resource.
void ApplyPodLevel(const Field& resources, ResourceAmounts& sum) {
  ResourceAmounts limits;
  SetAmounts(resources["limits"], limits);
  sum.merge(limits);
  ResourceAmounts requests;
  SetAmounts(resources["requests"], requests);
  // Kubernetes refuses a pod-level request below the containers' sum, so the greater is what can run.
  for (const auto& [resource, amount] : requests) sum[resource] = std::max(sum[resource], amount);
}

}  // namespace

ResourceAmounts PeakRequests(const Role& role, AmountReader read) {
  ResourceAmounts running;
  ResourceAmounts starting;
  for (const Container& container : role.containers) {
    if (!container.init || container.is_sidecar()) {
      AddAmounts(ContainerRequests(container, read), running);
      continue;
    }
    // An init container runs beside the sidecars above it.
    for (const auto& [resource, amount] : ContainerRequests(container, read)) {
      starting[resource] = std::max(starting[resource], running[resource] + amount);
    }
  }
  for (const auto& [resource, amount] : starting) running[resource] = std::max(running[resource], amount);
  return running;
}

ResourceAmounts PodRequests(const Role& role) {
  ResourceAmounts sum = PeakRequests(role, Quantity::Read);
  ApplyPodLevel(role.spec["resources"], sum);
  ResourceAmounts overhead;
  SetAmounts(role.spec["overhead"], overhead);
  AddAmounts(overhead, sum);
  return sum;
}

bool IsGpuResource(std::string_view resource) {
  return resource.ends_with("/gpu") || resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe";
}

bool UsesGpus(const Role& role) {
  return std::ranges::any_of(PodRequests(role), [](const auto& entry) {
    const std::string& resource = entry.first;
    return entry.second > Quantity() &&
           (resource.find("gpu") != std::string::npos || resource.starts_with("nvidia.com/mig-"));
  });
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

int64_t TotalGpus(const Workload& job) {
  Quantity total;
  for (const Role& role : job.roles) {
    for (const auto& [resource, amount] : PodRequests(role)) {
      if (IsGpuResource(resource)) total = total + amount * std::max<int64_t>(role.replicas, 0);
    }
  }
  return total.units();
}

}  // namespace jobgate
