#pragma once

#include <optional>
#include <string_view>

#include "defaults/edits.h"
#include "document/time.h"
#include "workload/state.h"
#include "workload/workload.h"

namespace jobgate {

// The `reason` of every failed status that jobgate writes.
inline constexpr std::string_view kMarkedFailedReason = "InvalidJob";

// A policy's `status`.
struct StatusOptions {
  bool train_job_conditions = false;
};

// What a kind's status means, and how to stop a job of that kind before it starts. All of it is pure.
class Lifecycle {
 public:
  virtual ~Lifecycle() = default;

  // Total: an object with a missing or malformed status is Pending.
  virtual JobState ReadState(const Workload& job) const = 0;
  // Whether the operator has written any status; what jobgate wrote does not count.
  virtual bool OperatorHasReported(const Workload& job) const = 0;
  virtual bool ManagedElsewhere(const Workload& /*job*/) const { return false; }

  // Keeps the operator from starting a pod; `reasons` is for a kind that takes a status on create. By default
  // these three use Workload::suspend. Holding twice is holding once, and Release undoes it. For a kind with no status
  // subresource, Hold must itself make the job read as failed.
  virtual void Hold(const Workload& job, std::string_view reasons, Edits& edits) const;
  virtual bool IsHeld(const Workload& job) const;
  virtual void Release(const Workload& job, Edits& edits) const;

  // Edits `status` so that the job reads as failed. No change if it already says so.
  virtual void WriteFailed(const Workload& job, std::string_view reasons, Edits& edits) const = 0;
  // Edits `status` to add what the operator leaves out. No change once that is there.
  virtual void AmendStatus(const Workload& /*job*/, const StatusOptions& /*options*/, Edits& /*edits*/) const {}
};

}  // namespace jobgate
