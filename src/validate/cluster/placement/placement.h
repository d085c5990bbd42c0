#pragma once

#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

struct Member {
  const Candidate* candidate;
  int64_t count;
};

// Says why pods that each fit some node cannot all run at once.
struct GangMisfit {
  enum class Reason {
    kTooFewNodes,    // The nodes that the only member may use hold `room` of its pods.
    kTooFewDomains,  // `exclusion` allows one pod in each of `room` zones, racks or the like.
    kNoPacking,      // The members cannot share the `room` nodes that they may use.
    kTooFewOfAny,    // The job needs `pods` of whichever roles, and there is `room` for fewer.
  };
  Reason reason;
  std::vector<Member> members;
  int64_t pods = 0;
  int64_t room = 0;
  const Exclusion* exclusion = nullptr;
};

struct Placement {
  std::vector<Candidate> candidates;
  std::optional<GangMisfit> gang_misfit;  // It is looked for only if every pod that is needed fits.
  int64_t gang_size = 0;

  bool fits() const;
};

// Works out whether the nodes of `view` would take a job. What cannot be told is taken to fit. The result points into
// all the arguments.
Placement Place(PlannedJob& at, const QueueConstraints& queue, const ClusterView& view);

struct Obstacle {
  Field field;
  std::string message;
  std::string fix;
};
// The candidate must have a misfit.
Obstacle Describe(const Candidate& candidate);
Obstacle Describe(const GangMisfit& misfit);

}  // namespace jobgate::fit
