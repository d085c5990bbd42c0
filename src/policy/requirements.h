#pragma once

#include <chrono>
#include <span>

#include "policy/job_model.h"

namespace jobgate {

// What a requirement is about, which decides whom it holds for.
enum class Concern {
  kPods,     // What runs: also for a runtime, and for the JobSet of an admitted TrainJob.
  kSize,     // How much runs: also for that JobSet.
  kRunTime,  // How long it runs: also for that JobSet, unless its TrainJob has a deadline of its own.
  kObject,   // How the job is labelled and queued: only for what a user submits.
};

struct PolicyCheck {
  Concern concern;
  bool (*stated)(const Policy& policy);
  void (*whole)(const Policy& policy, const Workload& job, Findings& out);
  // If set, this is the part of the check that holds wherever kPods does.
  void (*part)(const Policy& policy, const Workload& job, Findings& out) = nullptr;
  // A check that shares what it looks up with other policies has this in place of `whole`.
  void (*of_model)(const Policy& policy, JobModel& model, Findings& out) = nullptr;
};

// One thing that a policy can require.
using Requirement = RuleOf<PolicyCheck>;

// How long before an exception expires its users are warned.
inline constexpr std::chrono::days kExpiryNotice{14};

// The pseudo-resource by which limits count a pod's resource claims.
inline constexpr std::string_view kResourceClaims = "resourceClaims";
inline int64_t CountClaims(const Field& pod_spec) { return static_cast<int64_t>(pod_spec[kResourceClaims].size()); }

inline constexpr std::string_view kUnknownSizeRuleId = "policy/unknown-size";
inline constexpr std::string_view kUncountedGpusRuleId = "policy/uncounted-gpus";

std::span<const Requirement> LimitRequirements();
std::span<const Requirement> PodRequirements();
std::span<const Requirement> ObjectRequirements();
// Returns the requirements of all three tables.
const std::vector<const Requirement*>& AllRequirements();

// "a, b or c".
std::string ListChoices(const std::vector<std::string>& choices);

}  // namespace jobgate
