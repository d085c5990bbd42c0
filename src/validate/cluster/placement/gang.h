#pragma once

#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

struct Member {
  const Candidate* candidate;
  int64_t count;
  std::optional<NodeSet> among;  // While a domain is tried, its pods are kept to these nodes.
};

// Says why pods that each fit some node cannot all run at once.
struct GangMisfit {
  enum class Reason {
    kTooFewNodes,      // The nodes that the only member may use hold `room` of its pods.
    kTooFewDomains,    // `spread`, an anti-affinity, leaves room for `room`.
    kTooUneven,        // `spread` lets `room` be placed.
    kNoRoomApart,      // `aversion` keeps the first member's pods from the second's, and leaves them `room`.
    kNoDomain,         // No domain of `tie` holds them. The best has `room`, if that alone is why.
    kTooFewExclusive,  // There are `pods` such groups as `exclusive`, and `room` domains that hold one.
    kAboveLimit,       // Pools' limits on `resource` leave room for less than they need.
    kNoPacking,        // The members cannot share the `room` nodes that they may use.
    kTooFewOfAny,      // The job needs `pods` of whichever roles, and there is `room` for fewer.
  };
  Reason reason;
  std::vector<Member> members;
  int64_t pods = 0;
  int64_t room = 0;
  const Spread* spread = nullptr;
  const Aversion* aversion = nullptr;
  const Tie* tie = nullptr;
  const ExclusiveGroups* exclusive = nullptr;
  std::string_view resource;
};

// Returns a bound that the members break. The scheduler is greedy, so it may fail where they break none.
std::optional<GangMisfit> FindGangMisfit(std::span<const Candidate> candidates, const std::vector<Member>& members);

int64_t CountPods(std::span<const Member> members);

}  // namespace jobgate::fit
