#pragma once

#include <cstdint>
#include <optional>

#include "job/rule.h"
#include "job/workload.h"

namespace jobgate::lws {

// The sizes of a LeaderWorkerSet, with the operator's defaults applied.
struct GroupSizes {
  explicit GroupSizes(const Field& root);

  Field spec;
  Field group;    // leaderWorkerTemplate.
  Field rollout;  // rollingUpdateConfiguration.
  int64_t groups = 1;
  int64_t size = 1;  // Pods in each group, the leader among them.
  // In groups, during a rollout. Nothing if the field is neither a count nor a percentage.
  std::optional<int64_t> surge;
  std::optional<int64_t> unavailable;

  // The most groups that run at once.
  int64_t peak_groups() const;
};

// The number in "25%"; nothing for any other value.
std::optional<int64_t> Percentage(const Field& field);

RuleTable Rules();

}  // namespace jobgate::lws
