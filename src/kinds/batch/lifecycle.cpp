#include "base/text.h"
#include "job/kind/conditions.h"
#include "kinds/batch/batch.h"

namespace jobgate {
namespace {

class JobLifecycle : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    if (const Field done = TrueCondition(job.root, "Complete")) return StateFromCondition(State::kSucceeded, done);
    // With FailureTarget the outcome is settled, and only the pods' removal is left.
    for (const char* type : {"Failed", "FailureTarget"}) {
      if (const Field failed = TrueCondition(job.root, type)) return StateFromCondition(State::kFailed, failed);
    }
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended"};
    if (!OperatorHasReported(job)) return {};
    const Field status = job.root["status"];
    const int64_t ready = status["ready"].integer().value_or(0);
    const int64_t active = status["active"].integer().value_or(0);
    // `active` counts pods that are pending, too.
    if (ready > 0) return {State::kRunning, "Running", fmt::format("{} of {} ready", ready, Count(active, "pod"))};
    if (TrueCondition(job.root, "SuccessCriteriaMet")) return {State::kRunning, "Completing"};
    if (active > 0) return {State::kPending, "PodsNotReady", fmt::format("0 of {} ready", Count(active, "pod"))};
    return {State::kPending, "NoPods", "no pod is active"};
  }

  bool OperatorHasReported(const Workload& job) const override {
    return HasOperatorCondition(job.root) || job.root["status"]["startTime"] || job.root["status"]["ready"];
  }

  bool ManagedElsewhere(const Workload& job) const override {
    const Field manager = job.root["spec"]["managedBy"];
    return manager && manager.text() != "kubernetes.io/job-controller";
  }

  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    if (TrueCondition(job.root, "SuccessCriteriaMet") || IsTerminal(ReadState(job).state)) return;
    const Time now = job.context->Now();
    SetLastCondition({.type = "FailureTarget", .reason = failed.reason, .message = failed.message}, now, edits);
    // The API server takes Failed only once no pod is left. If the Job has started, the Job controller removes its pods
    // and then adds Failed itself.
    if (job.root["status"]["startTime"]) return;
    edits.Set({"status", "startTime"}, FormatTime(now));
    SetLastCondition({.type = "Failed", .reason = failed.reason, .message = failed.message}, now, edits);
  }

  Activity ReadActivity(const Workload& job) const override {
    const Field status = job.root["status"];
    const std::optional<Time> started = ParseTime(status["startTime"].text());
    // The Job controller sets startTime, and counts a pod as active, while it still waits for a node.
    const bool has_run =
        status["ready"].integer() > 0 || status["succeeded"].integer() > 0 || status["failed"].integer() > 0;
    return {.running = started && has_run, .since = started, .spans_restarts = true};
  }
};

// A CronJob never ends, and its status has no conditions. A mark shows in its annotation and its Event alone. Its
// deadline is each Job's own.
class ScheduleLifecycle : public Lifecycle, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field status = job.root["status"];
    if (const size_t active = status["active"].size(); active > 0) {
      return {State::kRunning, "Active", Count(static_cast<int64_t>(active), "active Job")};
    }
    if (IsHeld(job)) return {State::kSuspended, "Suspended"};
    return {State::kPending, "Scheduled", "waits for its schedule, " + Show(job.root["spec"]["schedule"])};
  }

  // An empty status is normal until the first run.
  bool OperatorHasReported(const Workload& /*job*/) const override { return true; }

  void Hold(const Workload& /*job*/, std::string_view /*reasons*/, Edits& edits) const override {
    edits.Set({"spec", "suspend"}, true);
  }
  bool IsHeld(const Workload& job) const override { return job.root["spec"]["suspend"].is_true(); }
  void Release(const Workload& /*job*/, Edits& edits) const override { edits.Set({"spec", "suspend"}, false); }
  // A mark counts only on a job with no queue label, and it cannot withhold the label in the Job's template.
  bool HoldIsHarmless(const Workload& job, std::string_view /*rule*/) const override { return !job.queue; }
};

}  // namespace

const Lifecycle& BatchJobLifecycle() {
  static const JobLifecycle kLifecycle;
  return kLifecycle;
}

const Lifecycle& CronJobLifecycle() {
  static const ScheduleLifecycle kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate
