#pragma once

#include <optional>
#include <span>

#include "diagnose/logs/run_pods.h"

namespace jobgate::logs {

// What the logs say of a failure.
struct RunFailure {
  // It is empty if the logs add nothing, or if they lead to `disrupted`. An error with no class gets stuck/exit-code.
  std::optional<Cause> cause;
  const JobPod* disrupted = nullptr;  // This is the root, if its status tells more than its log.
  bool read_any = false;
};

// Reads the logs of the run in which these pods failed, and finds its root. `failed` must not be empty.
RunFailure ExplainRun(const stuck::Evidence& evidence, LogReader& reader, std::span<const FailedPod> failed);

// Rewrites `cause`, an exit that nothing else explains, if the node of `pod` was unhealthy at the time.
void BlameUnhealthyNode(const stuck::Evidence& evidence, const JobPod& pod, Time failed, Cause& cause);

}  // namespace jobgate::logs
