#pragma once

#include <optional>
#include <span>

#include "diagnose/logs/run_pods.h"

namespace jobgate::logs {

// What the logs say of a failure.
struct RunFailure {
  // Nothing if the logs add nothing, or if they lead to `disrupted`. Its rule is stuck/exit-code for an error of no
  // class.
  std::optional<Cause> cause;
  const JobPod* disrupted = nullptr;  // The root, if its status tells more than its log.
  bool read_any = false;
};

// `failed` is not empty.
RunFailure ExplainRun(const stuck::Evidence& evidence, LogReader& reader, std::span<const FailedPod> failed);

// For an exit that nothing else explains: if the node of `pod` was unhealthy then, rewrites `cause` to say so.
void BlameUnhealthyNode(const stuck::Evidence& evidence, const JobPod& pod, Time failed, Cause& cause);

}  // namespace jobgate::logs
