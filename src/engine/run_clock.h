#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "engine/scope.h"

// How long a job has run, without its time in a queue, and whether jobgate ends it at its deadline.
namespace jobgate {

// Holds the RunClock of a job whose own status forgets earlier attempts, or cannot tell running from waiting:
// {"v": 1, "uid": the job's, "seconds": 90, "at": TIME, "running": true}. A RayJob's also has its Attempt, as
// "started": TIME and "failures": 0.
inline constexpr std::string_view kRunClockAnnotation = "jobgate.dev/run-time";

struct RunClock {
  std::chrono::seconds earlier{0};  // What the job had run for by `at`.
  Time at;
  bool running = false;            // Since `at`.
  std::optional<Attempt> attempt;  // The last that was seen.

  std::chrono::seconds Elapsed(Time now) const { return earlier + (running ? now - at : std::chrono::seconds(0)); }
};

// The stored clock, started or paused as the job's status says. Nothing if the job has not started, or is suspended:
// like Kubernetes and each operator, jobgate counts afresh when a job is resumed. A start before the job's creation
// comes from a clock that is wrong, so the job then counts from when jobgate sees it run.
std::optional<RunClock> ReadRunClock(const Kind& kind, const Workload& job);

// The API server's word on when an object was made. The epoch if it has none.
Time CreationTime(const Field& object);

// Stores ReadRunClock(kind, job), unless the status alone gives it.
void WriteRunClock(const Kind& kind, const Workload& job, Edits& edits);

// On an update: whatever is written to the annotation, what is stored follows from `before`, so nobody can wind it
// back.
void GuardRunClock(const Kind& kind, const Workload& job, const Workload& before, Edits& edits);

// The deadline that is stored in the job, if a policy has jobgate end the job there.
std::optional<std::chrono::seconds> EnforcedDeadline(const Kind& kind, const Workload& job, const Settings& settings);

// Says whether EnforcedDeadline would give a deadline that went into this job's annotation.
bool WouldKeepAnnotatedDeadline(const Scope& scope, const Workload& job);

}  // namespace jobgate
