#pragma once

#include <string_view>

#include "job/state.h"
#include "kinds/jobset/view.h"

namespace jobgate {

inline constexpr std::string_view kComponentsNotCreated = "ComponentsNotCreated";
inline constexpr std::string_view kComponentsInitializing = "ComponentsInitializing";
inline constexpr std::string_view kStartupPolicyInProgress = "StartupPolicyInProgress";
inline constexpr std::string_view kComponentsReady = "ComponentsReady";

// Returns Pending or Running, with one of the reasons above, for a set that is neither finished nor suspended. `counts`
// is a JobSet's replicatedJobsStatus or a TrainJob's jobsStatus. A job that `view` lacks has one replica.
JobState ReadProgress(const JobSetView& view, const Field& counts, bool starting_in_order);

// Whether `counts` show a Job that has started. An active Job's pods may all be pending, so for a set that may wait in
// a scheduler's queue only a ready one counts.
bool AnyJobRuns(const Field& counts, bool may_be_queued);

}  // namespace jobgate
