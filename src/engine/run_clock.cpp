#include "engine/run_clock.h"

#include <algorithm>

#include "document/failure.h"
#include "engine/scope.h"

namespace jobgate {
namespace {

// Far beyond any real job, and safe to add to a time.
constexpr int64_t kMostClockSeconds = int64_t{1} << 32;
// How far apart the clocks of two replicas may be.
constexpr std::chrono::seconds kClockSkew{60};

Node ClockAnnotation(const Workload& job) { return job.root["metadata"]["annotations"][kRunClockAnnotation]; }
Node SuspendedCondition(const Workload& job) { return job.root["status"]["conditions"].find("type", "Suspended"); }

std::optional<RunClock> StoredClock(const Workload& job) {
  if (!ClockAnnotation(job)) return std::nullopt;
  Json stored;
  try {
    stored = ParseJson(ClockAnnotation(job).text());
  } catch (const Failure&) {
    return std::nullopt;
  }
  const Tree tree(stored);
  const Node root = tree.root();
  const int64_t seconds = root["seconds"].integer().value_or(-1);
  const std::optional<Time> at = ParseTime(root["at"].text());
  if (seconds < 0 || seconds > kMostClockSeconds || !at || *at > job.context->Now() + kClockSkew) return std::nullopt;
  // It came with a copy of another job, or the job has been suspended and resumed while jobgate was down.
  if (root["uid"].json() != job.root["metadata"]["uid"].json()) return std::nullopt;
  if (ParseTime(SuspendedCondition(job)["lastTransitionTime"].text()) > at) return std::nullopt;
  return RunClock{std::chrono::seconds(seconds), *at, root["running"].is_true()};
}

}  // namespace

std::optional<RunClock> ReadRunClock(const Kind& kind, const Workload& job) {
  if (kind.lifecycle() == nullptr || job.suspend.is_true() || SuspendedCondition(job)["status"].text() == "True")
    return std::nullopt;
  const Activity activity = kind.lifecycle()->ReadActivity(job);
  const Time now = job.context->Now();
  const Time since = std::min(activity.since.value_or(now), now);
  const std::optional<RunClock> stored = activity.spans_restarts ? std::nullopt : StoredClock(job);
  if (!stored) return activity.running ? std::optional(RunClock{.at = since, .running = true}) : std::nullopt;
  if (stored->running == activity.running) return stored;
  if (activity.running) return RunClock{stored->earlier, std::max(since, stored->at), true};
  return RunClock{stored->Elapsed(std::max(now, stored->at)), now, false};
}

void WriteRunClock(const Kind& kind, const Workload& job, Edits& edits) {
  const Path path = Path{"metadata", "annotations"} / kRunClockAnnotation;
  const std::optional<RunClock> clock = ReadRunClock(kind, job);
  if (!clock || kind.lifecycle()->ReadActivity(job).spans_restarts) return edits.Remove(path);
  edits.Set(path, DumpJson({{"v", 1},
                            {"uid", job.root["metadata"]["uid"].json()},
                            {"seconds", clock->earlier.count()},
                            {"at", FormatTime(clock->at)},
                            {"running", clock->running}}));
}

void GuardRunClock(const Kind& kind, const Workload& job, const Workload& before, Edits& edits) {
  if (ClockAnnotation(job).json() != ClockAnnotation(before).json()) WriteRunClock(kind, before, edits);
}

std::optional<std::chrono::seconds> EnforcedDeadline(const Kind& kind, const Workload& job, const Settings& settings) {
  const Lifecycle* lifecycle = kind.lifecycle();
  if (settings.observe || lifecycle == nullptr || !lifecycle->can_stop() || lifecycle->ManagedElsewhere(job))
    return std::nullopt;
  const std::optional<int64_t> seconds = lifecycle->ReadDeadline(job);
  if (!seconds || IsPartOfKnownJob(*settings.catalog, kind, job)) return std::nullopt;

  const Request request{.kind = &kind, .object = &job.root.json(), .namespace_name = std::string(job.namespace_name)};
  const Scope scope(request, settings, *job.context);
  // No operator knows of a default that went into the annotation.
  const bool only_ours = job.deadline_counts_queue_time && job.root["metadata"]["annotations"][kDeadlineAnnotation];
  const auto enforces = [&](const Policy* policy) {
    const bool limits = policy->limits.run_time && !scope.Lifts(*policy, "policy/run-time");
    return policy->action >= Action::kMarkFailed &&
           (limits || (only_ours && policy->defaults && policy->defaults->deadline_seconds));
  };
  if (std::ranges::none_of(scope.policies(), enforces)) return std::nullopt;
  return std::chrono::seconds(std::min(*seconds, kMostClockSeconds));
}

}  // namespace jobgate
