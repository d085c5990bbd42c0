#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "diagnose/evidence/cause.h"
#include "diagnose/evidence/family.h"
#include "diagnose/logs/log_reader.h"
#include "engine/review.h"
#include "job/state.h"

// Why a stored job is not running. Pure, and shared by `why`, `status` and the controller.
namespace jobgate {

inline constexpr std::chrono::seconds kDefaultStuckAfter{120};

// The pods of one role that are in one state.
struct PodTally {
  std::string status;  // As `kubectl get pods` shows it.
  int64_t count = 0;
  std::string example;  // One pod's name.
};

struct RoleTally {
  std::string name;  // Empty for pods whose role cannot be told.
  int64_t wanted = 0;
  std::vector<PodTally> pods;
};

struct Diagnosis {
  JobState state;
  std::vector<Cause> causes;  // The root cause first. None for a job that is well.
  std::vector<Warning> warnings;
  std::vector<RoleTally> roles;
  // Enough of its pods run for it to do its work, whatever is wrong with the others.
  bool makes_progress = false;
  int64_t held_gpus = 0;  // By its live pods that have a node.
  // Its events or its whole manifest may show what this diagnosis missed.
  bool wants_closer_look = false;

  // It has not ended, and does not run, for a cause other than an ordinary wait.
  bool in_trouble() const;
  // In trouble since more than `patience` before `now`.
  bool IsStuck(Time now, std::chrono::seconds patience) const;
  // It is in trouble, and onStuck may stop it for its root cause.
  bool is_hopeless() const;
};

// Who reads a diagnosis.
enum class Audience {
  kTenant,  // Whoever may read the job. The server writes for them.
  kCaller,  // The one with whose rights the cluster was read.
};

// Without `settings`, as for a job of which only a summary is at hand, no rule is run on the manifest. Without
// `logs`, a failure is judged by the pods' statuses alone.
Diagnosis Diagnose(const Kind& kind, const Workload& job, const JobFamily& family, const Settings* settings,
                   Audience audience = Audience::kTenant, logs::LogReader* logs = nullptr);

// For `jobgate explain`. They are about stored jobs, so no review runs them and no policy can name them. An example is
// the part of a job, or of its pods, Workload or events, that shows the cause.
std::span<const RuleInfo> StuckRules();

}  // namespace jobgate
