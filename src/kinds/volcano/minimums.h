#pragma once

#include <cstdint>
#include <string_view>

#include "document/edits.h"
#include "kinds/volcano/job.h"

// Volcano refuses a minAvailable above the replicas, so the minimums must fall when a task shrinks. They are also its
// test of success, so they must rise again when the task grows.
namespace jobgate::volcano {

// Remembers each minimum that was lowered, as {"v": 1, "job": [AUTHORED, LOWERED], "tasks": {NAME: [..., ...]}}.
// An entry counts only while its field still holds the lowered value; any other value is the author's own.
inline constexpr std::string_view kMinimumsAnnotation = "jobgate.dev/min-available";

// Sets the minimums that `job` should have once `task` has `replicas`.
void ScaleMinimums(const Workload& job, const Task& task, int64_t replicas, Edits& edits);

// On an update that changes replicas, this does the same to each minimum that the update leaves as it was, or leaves
// out.
void KeepMinimumsInStep(const Workload& job, const Workload& before, Edits& edits);

}  // namespace jobgate::volcano
