#include "engine/run_clock.h"

#include <algorithm>
#include <utility>

namespace jobgate {
namespace {

// This is far beyond any real job, and safe to add to a time.
constexpr int64_t kMostClockSeconds = int64_t{1} << 32;
// How far apart the clocks of two replicas may be.
constexpr std::chrono::seconds kClockSkew{60};

Field ClockAnnotation(const Workload& job) { return job.root["metadata"]["annotations"][kRunClockAnnotation]; }
Field SuspendedCondition(const Workload& job) { return job.root["status"]["conditions"].find("type", "Suspended"); }

Activity BelievedActivity(const Stopping& lifecycle, const Workload& job) {
  Activity activity = lifecycle.ReadActivity(job);
  const Time created = CreationTime(job.root);
  if (!activity.since || (*activity.since >= created && *activity.since <= job.context->Now() + kClockSkew))
    return activity;
  // No clock is stored for a job that has ended, and only its leftover pods are at stake.
  const bool ended = IsTerminal(lifecycle.ReadState(job).state);
  activity.since = ended ? std::optional(created) : std::nullopt;
  activity.spans_restarts = activity.spans_restarts && ended;
  return activity;
}

std::optional<RunClock> StoredClock(const Workload& job, const Activity& activity) {
  const Tree tree(ReadJsonAnnotation(job.root, kRunClockAnnotation));
  const Field root = tree.root();
  const int64_t seconds = root["seconds"].integer().value_or(-1);
  const std::optional<Time> at = ParseTime(root["at"].text());
  if (seconds < 0 || seconds > kMostClockSeconds || !at || *at > job.context->Now() + kClockSkew) return std::nullopt;
  // It came with a copy of another job, or the job has been suspended and resumed while jobgate was down.
  if (root["uid"] != job.root["metadata"]["uid"]) return std::nullopt;
  const std::optional<Time> resumed = ParseTime(SuspendedCondition(job)["lastTransitionTime"].text());
  if (resumed > at && resumed <= job.context->Now() + kClockSkew) return std::nullopt;
  if (*at + kClockSkew < CreationTime(job.root)) return std::nullopt;
  RunClock clock{std::chrono::seconds(seconds), *at, root["running"].is_true()};
  if (const std::optional<Time> started = ParseTime(root["started"].text()))
    clock.attempt = {*started, root["failures"].integer().value_or(0)};
  const std::optional<Attempt>& current = activity.attempt;
  if (current && clock.attempt && current->start != clock.attempt->start) {
    if (current->failures == clock.attempt->failures) return std::nullopt;
    // Nobody saw the last attempt end. KubeRay starts the next at once, and that one may have waited since.
    clock.at = std::clamp(current->start, clock.at, std::max(clock.at, job.context->Now()));
    if (std::exchange(clock.running, false)) clock.earlier += clock.at - *at;
  }
  return clock;
}

// `only_ours` says that the deadline is in the annotation.
bool EnforcesDeadlines(const Scope& scope, bool only_ours) {
  return std::ranges::any_of(scope.policies(), [&](const Policy* policy) {
    const bool limits = policy->limits.run_time && !scope.Lifts(*policy, "policy/run-time");
    return policy->action >= Action::kMarkFailed &&
           (limits || (only_ours && policy->defaults && policy->defaults->deadline_seconds));
  });
}

}  // namespace

Time CreationTime(const Field& object) {
  return ParseTime(object["metadata"]["creationTimestamp"].text()).value_or(Time());
}

std::optional<RunClock> ReadRunClock(const Kind& kind, const Workload& job) {
  const Stopping* lifecycle = kind.stopping();
  // Suspending a job that has ended frees none of the pods that it left.
  if (lifecycle == nullptr || (lifecycle->IsSuspended(job) && !IsTerminal(lifecycle->ReadState(job).state)))
    return std::nullopt;
  const Activity activity = BelievedActivity(*lifecycle, job);
  const Time now = job.context->Now();
  const Time since = std::min(activity.since.value_or(now), now);
  std::optional<RunClock> clock = activity.spans_restarts ? std::nullopt : StoredClock(job, activity);
  if (!clock) {
    if (!activity.running) return std::nullopt;
    clock = RunClock{.at = since, .running = true};
  } else if (activity.running && !clock->running) {
    // A start from before the clock stopped says nothing of when the job went on.
    clock->at = since > clock->at ? since : std::max(now, clock->at);
  } else if (!activity.running && clock->running) {
    clock->earlier = clock->Elapsed(std::max(now, clock->at));
    clock->at = now;
  }
  clock->running = activity.running;
  if (activity.attempt) clock->attempt = activity.attempt;
  return clock;
}

void WriteRunClock(const Kind& kind, const Workload& job, Edits& edits) {
  const Path path = Path{"metadata", "annotations"} / kRunClockAnnotation;
  const std::optional<RunClock> clock = ReadRunClock(kind, job);
  if (!clock || BelievedActivity(*kind.stopping(), job).spans_restarts) return edits.Remove(path);
  Json record = {{"v", 1},
                 {"uid", job.root["metadata"]["uid"].ToJson()},
                 {"seconds", clock->earlier.count()},
                 {"at", FormatTime(clock->at)},
                 {"running", clock->running}};
  if (clock->attempt) {
    record["started"] = FormatTime(clock->attempt->start);
    record["failures"] = clock->attempt->failures;
  }
  edits.Set(path, DumpJson(record));
}

void GuardRunClock(const Kind& kind, const Workload& job, const Workload& before, Edits& edits) {
  if (ClockAnnotation(job) != ClockAnnotation(before)) WriteRunClock(kind, before, edits);
}

bool WouldKeepAnnotatedDeadline(const Scope& scope, const Workload& job) {
  const Stopping* lifecycle = scope.request().kind->stopping();
  return lifecycle != nullptr && !lifecycle->ManagedElsewhere(job) && EnforcesDeadlines(scope, /*only_ours=*/true);
}

std::optional<std::chrono::seconds> EnforcedDeadline(const Kind& kind, const Workload& job, const Settings& settings) {
  const Stopping* lifecycle = kind.stopping();
  if (settings.observe || lifecycle == nullptr || lifecycle->ManagedElsewhere(job)) return std::nullopt;
  const std::optional<int64_t> seconds = lifecycle->ReadDeadline(job);
  if (!seconds || IsPartOfKnownJob(*settings.catalog, kind, job)) return std::nullopt;

  const Request request{.kind = &kind, .object = &job.root.cell(), .namespace_name = std::string(job.namespace_name)};
  const Scope scope(request, settings, *job.context);
  // No operator knows of a default that went into the annotation.
  const bool only_ours = job.deadline_counts_queue_time && job.root["metadata"]["annotations"][kDeadlineAnnotation];
  if (!EnforcesDeadlines(scope, only_ours)) return std::nullopt;
  return std::chrono::seconds(std::min(*seconds, kMostClockSeconds));
}

}  // namespace jobgate
