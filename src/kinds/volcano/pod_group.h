#pragma once

#include <optional>
#include <span>

#include "kinds/queue_wait.h"
#include "store/stored_type.h"
#include "workload/context.h"

// Volcano queues the pods of any kind of job, by a PodGroup that the job owns.
namespace jobgate::volcano {

const StoredType& PodGroupType();

// Nothing once the PodGroup has left its queue. `events` are those about it, oldest first.
std::optional<QueueWait> ReadPodGroup(const Node& pod_group, std::span<const Node> events, const Context& cluster);

// For the message of a pod that has a node in view, and only waits for the rest of its gang.
bool WaitsForItsGang(std::string_view scheduling_message);

}  // namespace jobgate::volcano
