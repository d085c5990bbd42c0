#pragma once

#include "kube/context.h"
#include "kube/resource_type.h"

// The names of Volcano's scheduler that kinds read too. Every layer from job/ up sees this header.
namespace jobgate::volcano {

inline constexpr std::string_view kSchedulerName = "volcano";
// Volcano schedules the pods of any kind, and takes their queue from this annotation.
inline constexpr std::string_view kQueueAnnotation = "scheduling.volcano.sh/queue-name";

inline constexpr ResourceType kPodGroupType{"scheduling.volcano.sh", "v1beta1", "PodGroup", "podgroups"};
inline constexpr ResourceType kQueueType{"scheduling.volcano.sh", "v1beta1", "Queue", "queues", false};
inline constexpr std::string_view kDefaultQueue = "default";

inline Lookup FindQueue(const Context& cluster, std::string_view name) {
  return cluster.Find({.resource = "queues.scheduling.volcano.sh", .name = name});
}

}  // namespace jobgate::volcano
