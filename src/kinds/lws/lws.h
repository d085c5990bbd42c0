#pragma once

#include <cstdint>
#include <optional>

#include "job/kind/kind.h"

namespace jobgate {

// leaderworkerset.x-k8s.io/v1 LeaderWorkerSet.
const Kind& LeaderWorkerSetKind();

namespace lws {

// The sizes of a LeaderWorkerSet, with the operator's defaults applied.
struct GroupSizes {
  explicit GroupSizes(const Field& root);

  Field spec;
  Field group;    // This is spec.leaderWorkerTemplate.
  Field rollout;  // This is the strategy's rollingUpdateConfiguration.
  int64_t groups = 1;
  int64_t size = 1;  // Each group has this many pods, the leader among them.
  // A rollout may add `surge` groups, and stop `unavailable`. Each is empty if its field is no count or percentage.
  std::optional<int64_t> surge;
  std::optional<int64_t> unavailable;

  // Returns the most groups that run at once.
  int64_t peak_groups() const;
};

// Returns the number in a value such as "25%", and nothing for any other value.
std::optional<int64_t> Percentage(const Field& field);

RuleTable Rules();

}  // namespace lws
}  // namespace jobgate
