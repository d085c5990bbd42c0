#pragma once

#include <optional>
#include <string>

#include "diagnose/evidence/evidence.h"

namespace jobgate::logs {

// Returns what a health agent or the kubelet holds against the node of a pod that failed at `failed`, such as "has the
// condition GpuMemWatch=True". Returns nothing if the node is well or unknown, or turned bad only long afterwards.
std::optional<std::string> SignOfBadNode(const Context& cluster, const JobPod& pod, Time failed);

}  // namespace jobgate::logs
