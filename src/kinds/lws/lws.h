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
  Field group;    // leaderWorkerTemplate.
  Field rollout;  // rollingUpdateConfiguration.
  int64_t groups = 1;
  int64_t size = 1;  // Pods in each group, the leader among them.
  // How many groups a rollout may add, and how many it may stop. Each is empty if its field is neither a count nor a
  // percentage.
  std::optional<int64_t> surge;
  std::optional<int64_t> unavailable;

  // The most groups that run at once.
  int64_t peak_groups() const;
};

// The number in "25%"; nothing for any other value.
std::optional<int64_t> Percentage(const Field& field);

RuleTable Rules();

}  // namespace lws
}  // namespace jobgate
