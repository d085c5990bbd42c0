#include <algorithm>

#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

int64_t PodsBySize(const Candidate& candidate, const NodeShape& shape) {
  int64_t pods = INT32_MAX;
  for (const auto& [resource, amount] : candidate.size) {
    const Quantity room = candidate.view.Room(shape, resource);
    if (room < amount) return 0;
    pods = std::min(pods, SchedulerUnits(room, resource) / SchedulerUnits(amount, resource));
  }
  return pods;
}

Misfit FindScarceResource(const Candidate& candidate, NodeGroups groups) {
  // Devices come first, since a job is placed by them.
  std::vector<std::string_view> resources;
  for (const auto& [resource, amount] : candidate.size) resources.emplace_back(resource);
  std::stable_partition(resources.begin(), resources.end(), IsExtended);
  TooLarge misfit{.among = std::move(groups)};
  for (const std::string_view resource : resources) {
    const auto room = [&](const NodeIndex::Group* group) { return candidate.view.Room(*group->shape, resource); };
    misfit.resource = resource;
    misfit.largest = room(std::ranges::max(misfit.among, {}, room));
    if (misfit.largest < candidate.size[resource]) break;
    if (std::erase_if(misfit.among, [&](const auto* group) { return room(group) < candidate.size[resource]; }) > 0)
      misfit.met.push_back(resource);
  }
  return misfit;
}

}  // namespace

void FilterByNodeResources(Candidate& candidate) {
  for (const auto& [resource, amount] : candidate.pod.requests) {
    if (amount > Quantity() && !IsServedByDevices(candidate, resource)) candidate.size.Set(resource, amount);
  }
  candidate.size.Set("pods", Quantity(1));
  candidate.tests.push_back({PodsBySize, FindScarceResource});
}

}  // namespace jobgate::fit
