#pragma once

#include "queues/kueue/route.h"

// Kueue's cluster/ rules, which say whether it would admit a job if its queue and its nodes were idle.
namespace jobgate::kueue {

inline constexpr std::string_view kQueueRule = "cluster/queue";
inline constexpr std::string_view kResourceRule = "cluster/queue-resource";
inline constexpr std::string_view kFlavorRule = "cluster/queue-flavor";
inline constexpr std::string_view kSizeRule = "cluster/queue-size";
inline constexpr std::string_view kTopologyRule = "cluster/queue-topology";
inline constexpr std::string_view kClaimRule = "cluster/queue-claim";
inline constexpr std::string_view kPriorityRule = "cluster/queue-priority-class";

// Returns what holds whatever nodes the cluster has.
std::vector<Finding> CheckRoute(const Route& route);
// Returns what holds for the nodes that there are. An error is one only if no others will come.
std::vector<Finding> CheckRouteOnNodes(const Route& route);

}  // namespace jobgate::kueue
