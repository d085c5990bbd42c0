#pragma once

#include <map>
#include <string>
#include <string_view>

#include "document/quantity.h"
#include "workload/workload.h"

namespace jobgate {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

using ResourceAmounts = std::map<std::string, Quantity, std::less<>>;

// What the scheduler reserves for one pod: limits stand in for absent requests, sidecars add up, other init
// containers run alone, pod-level resources replace the containers' sum, and overhead comes on top.
ResourceAmounts PodRequests(const Role& role);

// Whole GPUs of any maker, by the resource's name. Slices and shares of a GPU are not.
bool IsGpuResource(std::string_view resource);
// Whether the pod asks for GPUs or slices of them.
bool UsesGpus(const Role& role);
// Whole GPUs at the job's current size.
int64_t TotalGpus(const Workload& job);

}  // namespace jobgate
