#include <algorithm>

#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {

// A node that lacks the label is in no domain. Only an anti-affinity lets a pod go there.
void FilterByTopologyKeys(Candidate& candidate) {
  if (candidate.is_scheduled_by_name()) return;
  for (const Field& term : AffinityTerms(candidate.pod)) candidate.RequireTopology(term["topologyKey"], "pod affinity");
  for (const Field& constraint : SpreadConstraints(candidate.pod))
    candidate.RequireTopology(constraint["topologyKey"], "topology spread");
  for (const ExclusiveGroups& groups : candidate.at.plan.exclusive) {
    if (std::ranges::count(groups.roles, candidate.pod.index) > 0)
      candidate.RequireTopology(groups.topology, "exclusive topology");
  }
}

}  // namespace jobgate::fit
