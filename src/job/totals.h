#pragma once

#include <map>
#include <string>
#include <string_view>

#include "job/workload.h"
#include "kube/quantity.h"

namespace jobgate {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

using ResourceAmounts = std::map<std::string, Quantity, std::less<>>;

using AmountReader = std::optional<Quantity> (*)(const Field& field);

// The most that a pod's containers request at any one time: limits stand in for absent requests, sidecars add up, and
// other init containers run alone.
ResourceAmounts PeakRequests(const Role& role, AmountReader read);
// What the scheduler reserves for one pod: that peak or the pod-level resources, with overhead on top.
ResourceAmounts PodRequests(const Role& role);

// Whole GPUs of any maker, by the resource's name. Slices and shares of a GPU are not.
bool IsGpuResource(std::string_view resource);
// Whether the pod asks for GPUs or slices of them.
bool UsesGpus(const Role& role);
struct GpuRequest {
  int64_t count = 0;
  Field field;
};
// The whole GPUs that one container asks for. None if it also claims devices, whose number its manifest does not say.
GpuRequest ContainerGpus(const Field& container);
// Whole GPUs at the job's current size.
int64_t TotalGpus(const Workload& job);

}  // namespace jobgate
