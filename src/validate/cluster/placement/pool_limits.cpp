#include <algorithm>

#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

int64_t PodsWithinLimits(const Candidate& candidate, const NodeShape& shape) {
  if (!shape.pool) return INT32_MAX;
  if ((!shape.pool->is_ready && !candidate.view.at_its_best) || shape.pool->NodesLeft(shape.taken) == 0) return 0;
  int64_t pods = INT32_MAX;
  for (const auto& [resource, limit] : shape.pool->limits) {
    const int64_t need = SchedulerUnits(candidate.size[resource], resource);
    const int64_t left = SchedulerUnits(limit, resource) - SchedulerUnits(shape.taken[resource], resource);
    if (need > 0) pods = std::clamp<int64_t>(left / need, 0, pods);
  }
  return pods;
}

Misfit BlamePool(const Candidate& /*candidate*/, const NodeGroups& groups) {
  return PoolCannotGrow{groups.front()->shape.get()};
}

}  // namespace

void FilterByPoolLimits(Candidate& candidate) {
  if (!candidate.view.nodes.growths().empty()) candidate.tests.push_back({PodsWithinLimits, BlamePool});
}

}  // namespace jobgate::fit
