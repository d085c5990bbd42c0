#pragma once

#include "job/kind/kind.h"

namespace jobgate {

inline constexpr ResourceType kJobSetType{"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"};
inline constexpr std::string_view kJobSetPodLabel = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kJobSetResource = "jobsets.jobset.x-k8s.io";

// jobset.x-k8s.io/v1alpha2 JobSet.
const Kind& JobSetKind();

// Kind::Plan for whatever has a JobSetView.
StartPlan PlanJobSetStart(const Workload& job);

}  // namespace jobgate
