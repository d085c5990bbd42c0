#pragma once

#include <optional>
#include <string>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {

// What Cluster Autoscaler's status says of its groups. It does not say which of them would suit a pod.
struct NodeGroups {
  // Returns nothing if there is no status, or it may not be read, as the server may not.
  static std::optional<NodeGroups> Read(const Evidence& evidence);

  Time updated;
  bool is_stale = false;  // The autoscaler has stopped writing it.
  bool some_grow = false;
  bool some_may_grow = false;
  std::string failures;      // Says that it is stale, or names the groups that back off with the cloud's answers.
  bool all_refused = false;  // Some back off, and each for an answer that another try will not change.
};

// Says whether an Event has the cloud's answer to a node that Karpenter could not launch.
bool TellsOfFailedLaunch(const Field& event);
// A NodeClaim has no namespace, so its Events are in this one.
inline constexpr std::string_view kNamespaceOfLaunches = "default";

}  // namespace jobgate::stuck
