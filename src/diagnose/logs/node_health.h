#pragma once

#include <optional>
#include <string>

#include "diagnose/evidence/evidence.h"

namespace jobgate::logs {

// What a health agent, or the kubelet, holds against the node of a pod that failed at `failed`: "has the condition
// GpuMemWatch=True". Nothing if the node is well or unknown, or turned bad only long afterwards.
std::optional<std::string> SignOfBadNode(const Context& cluster, const JobPod& pod, Time failed);

}  // namespace jobgate::logs
