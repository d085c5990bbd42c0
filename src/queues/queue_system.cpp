#include "queues/queue_system.h"

#include <algorithm>

namespace jobgate {

bool IsServed(const ResourceType& type, const Workload& job, std::string_view queue) {
  const Lookup found = job.context->Find({type.resource(), type.namespaced ? job.namespace_name : "", queue});
  return found.object || found.absent;
}

bool IsKeyOf(QueueSystemList systems, std::string_view key) {
  return std::ranges::any_of(systems, [key](const QueueSystem* system) {
    return !system->info().key_prefix.empty() && key.starts_with(system->info().key_prefix);
  });
}

const QueueSystem* SystemOfGroups(QueueSystemList systems, std::string_view resource) {
  const auto found = std::ranges::find(
      systems, resource, [](const QueueSystem* system) { return system->info().group_types.front().resource(); });
  return found == systems.end() ? nullptr : *found;
}

}  // namespace jobgate
