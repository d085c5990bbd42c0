#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "document/edits.h"
#include "job/findings.h"
#include "job/state.h"
#include "job/workload.h"

namespace jobgate {

// Holds the reasons for which a job is marked failed. Anyone can write an annotation, so it counts only on a job that
// is really held.
inline constexpr std::string_view kMarkAnnotation = "jobgate.dev/failed";

// These are the reasons in a failed status that jobgate writes. The first is for a job that never started, and the
// others are for one that jobgate stopped.
inline constexpr std::string_view kMarkedFailedReason = "InvalidJob";
inline constexpr std::string_view kDeadlineReason = "DeadlineExceeded";
inline constexpr std::string_view kStuckReason = "Stuck";

// The message begins with this in the status of a job that jobgate stopped.
inline constexpr std::string_view kStoppedPrefix = "jobgate stopped this job: ";

// What a failed status says.
struct FailedStatus {
  std::string_view message;
  std::string_view reason = kMarkedFailedReason;
};

// One start of a job whose operator forgets the one before.
struct Attempt {
  Time start;
  // It counts earlier failures. A later attempt with the same count is a resumption, not a retry.
  int64_t failures = 0;
};

// What a job's status tells of the time that counts against its deadline.
struct Activity {
  bool running = false;  // It is false while the job waits in a queue, or for nodes.
  std::optional<Time> since;
  bool spans_restarts = false;  // `since` is the start of the whole run, and stays once the job has ended.
  std::optional<Attempt> attempt;
};

// A policy's `status`.
struct StatusOptions {
  bool extra_conditions = false;  // A policy sets this with status.trainJobConditions.
};

// What a kind's status means. A kind's Lifecycle also implements those of the interfaces below that its operator allows
// for, and Kind hands them out. All of them are pure.
class Lifecycle {
 public:
  virtual ~Lifecycle() = default;

  // An object with a missing or malformed status is Pending.
  virtual JobState ReadState(const Workload& job) const = 0;
  // Whether the operator has written any status; what jobgate wrote does not count.
  virtual bool OperatorHasReported(const Workload& job) const = 0;
  virtual bool ManagedElsewhere(const Workload& /*job*/) const { return false; }
  // Whether some parts start only after others, so that their deadlines add up.
  virtual bool RunsInStages(const Workload& /*job*/) const { return false; }
};

// Keeps the operator from starting a pod of a new job. The defaults use Workload::suspend.
class Holding {
 public:
  virtual ~Holding() = default;

  // Holding twice is holding once, and Release undoes it. For a kind with no status subresource, Hold must itself make
  // the job read as failed, for these `reasons`.
  virtual void Hold(const Workload& job, std::string_view /*reasons*/, Edits& edits) const {
    edits.Set(job.suspend.path(), true);
  }
  virtual bool IsHeld(const Workload& job) const { return job.suspend.is_true(); }
  virtual void Release(const Workload& job, Edits& edits) const { edits.Set(job.suspend.path(), false); }
  // False if a held job that breaks this rule would still take resources, or keep its operator busy.
  virtual bool HoldIsHarmless(const Workload& /*job*/, std::string_view /*rule*/) const { return true; }
};

// The Lifecycle of a kind whose status can say that a job has failed.
class StatusWriting : public Lifecycle {
 public:
  // Edits `status` so that the job reads as failed. No change if it already says so.
  virtual void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const = 0;
  // Edits `status` to add what the operator leaves out. No change once that is there.
  virtual void AmendStatus(const Workload& /*job*/, const StatusOptions& /*options*/, Edits& /*edits*/) const {}
};

// The Lifecycle of a kind whose jobs WriteFailed and FreePods can end once they have started. Only these have a run
// clock, and a deadline that jobgate keeps.
class Stopping : public StatusWriting {
 public:
  virtual Activity ReadActivity(const Workload& job) const;
  // Whether the operator has suspended the job and not yet started it again, or is about to suspend it.
  virtual bool IsSuspended(const Workload& job) const;
  // Returns a label selector for the job's pods, where KindInfo::pod_label cannot give it.
  virtual std::string PodSelector(const Workload& /*job*/) const { return {}; }
  // Returns the seconds that the whole job may run, or nothing if a part of it has no deadline.
  virtual std::optional<int64_t> ReadDeadline(const Workload& job) const;
  // Edits a job that has ended so that its operator removes the pods that still run. Most do that anyway.
  virtual void FreePods(const Workload& /*job*/, Edits& /*edits*/) const {}
};

// Refuses an update that hands a started job to another manager. The operator would drop the job, and nobody would end
// it or remove its pods.
void CheckNotHandedOver(const Lifecycle& lifecycle, const Workload& job, const Workload& before, const Field& manager,
                        Findings& out);

// Whether jobgate stopped a job that is in this state.
inline bool WasStopped(const JobState& state) {
  return state.state == State::kFailed && state.message.starts_with(kStoppedPrefix);
}

}  // namespace jobgate
