#pragma once

#include "validate/cluster/placement/gang.h"

namespace jobgate::fit {

struct Placement {
  std::vector<Candidate> candidates;
  std::optional<GangMisfit> gang_misfit;  // It is looked for only if every pod that is needed fits.
  int64_t gang_size = 0;

  bool fits() const;
  // Whether the pods that the job cannot do without fit.
  bool starts() const;
};

// Works out whether the nodes of `view` would take a job. What cannot be told is taken to fit. The result points into
// all the arguments. If the job's plan has no stages, each pod is judged alone.
Placement Place(PlannedJob& at, const QueueConstraints& queue, const ClusterView& view);

// The candidate must have a misfit.
Obstacle Describe(const Candidate& candidate);
Obstacle Describe(const GangMisfit& misfit);
// Returns "8 GPUs", or whatever else of the pod there is least room for.
std::string TightestNeed(const Candidate& candidate);

}  // namespace jobgate::fit
