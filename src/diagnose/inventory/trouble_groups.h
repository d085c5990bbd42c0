#pragma once

#include <span>
#include <string>
#include <vector>

#include "diagnose/inventory/status_rows.h"

namespace jobgate {

// The jobs that one root cause keeps from running. Causes without a root are one if they say the same.
struct TroubleGroup {
  // Returns the jobs' namespaces, in the order in which `jobs` first has them.
  std::vector<std::string> Namespaces() const;

  // This is the cause of the job with the worst outlook. Where it has a root, its message and fix are the root's.
  Cause cause;
  std::vector<const StatusRow*> jobs;  // The costliest comes first.
  int64_t idle_gpus = 0;
  double idle_gpu_hours = 0;
  std::optional<Time> since;  // When the first of the jobs met it.
};

// Each job is in one count.
struct JobTotals {
  int64_t jobs = 0;
  int64_t running = 0;
  int64_t waiting = 0;
  int64_t stuck = 0;
  int64_t succeeded = 0;
  int64_t failed = 0;
  int64_t idle_gpus = 0;
};

// Borrows `rows`. A job that needs attention is in one group, by its first cause. The costliest group comes first.
std::vector<TroubleGroup> GroupByRootCause(std::span<const StatusRow> rows, Time now);

JobTotals CountJobs(std::span<const StatusRow> rows);

}  // namespace jobgate
