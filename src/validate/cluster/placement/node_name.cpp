#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

void FilterByNodeName(Candidate& candidate) {
  const std::string_view name = candidate.pod.role->spec["nodeName"].text();
  if (!name.empty() && !candidate.Keep(candidate.view.nodes.names().With(name))) candidate.Reject(NoSuchNode());
}

}  // namespace jobgate::fit
