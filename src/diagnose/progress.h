#pragma once

#include <optional>
#include <string>

#include "diagnose/diagnosis.h"
#include "queues/standing.h"

namespace jobgate {

// The steps from a job's creation to its end, in their order.
enum class Phase { kCreated, kQueued, kAdmitted, kScheduling, kStarting, kPulling, kRunning, kSucceeded, kFailed };

// How far a stored job has come, whatever may be wrong with it.
struct JobProgress {
  std::string uid;
  Time now;
  Phase phase = Phase::kCreated;
  bool is_deleting = false;
  QueueStanding queue;
  std::optional<Time> waits_since;  // Set only for a job that waits, and needs no change.
  std::optional<Time> preempted;    // By its queue or by the scheduler, and it has not run since.
  std::string preemptor;            // Empty if nothing tells.
  std::optional<Time> deadline;     // Set only for a job that runs.
  // A node has begun a pull since its last failure. A pod's status tells of the failure until that pull ends.
  std::optional<Time> pulls_since;
};

// Returns the first cause for which someone must act before the job can run, or null.
const Cause* BlockingCause(const Diagnosis& diagnosis);

// It names what the caller could read, so it is not for the server. `ask` is empty for a snapshot.
JobProgress ProgressOf(const Kind& kind, const Workload& job, const JobFamily& family, const Diagnosis& diagnosis,
                       const ApiReader& ask);

// Returns the likes of `3rd in the ClusterQueue "gpus"`, or nothing if the place is not known.
std::string WordPlace(const QueueStanding& standing);
// Returns the likes of "3m ago, for Job/boss", or nothing.
std::string WordPreemption(const JobProgress& progress);
// Returns the likes of "in 1h30m", or nothing.
std::string WordDeadline(const JobProgress& progress);
// Returns the likes of "3m12s" or "26h5m".
std::string WordTimeBetween(Time from, Time to);

}  // namespace jobgate
