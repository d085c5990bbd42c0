#include <string>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "kinds/ray/ray.h"

namespace jobgate::ray {
namespace {

// Hold writes this when it sets shutdownAfterJobFinishes itself, so that Release can take that back.
constexpr std::string_view kAddedShutdownAnnotation = "jobgate.dev/added-shutdown";

bool HasOtherManager(const Workload& job) {
  const std::string_view manager = job.root["spec"]["managedBy"].text();
  return !manager.empty() && manager != "ray.io/kuberay-operator";
}

class JobLifecycle : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field status = job.root["status"];
    const std::string_view phase = status["jobDeploymentStatus"].text();
    const std::string_view outcome = status["jobStatus"].text();
    const auto in = [&](State state, std::string_view fallback) {
      const std::string_view reason = status["reason"].text();
      const bool usable = IsTerminal(state) && !reason.empty() && reason.find(' ') == std::string_view::npos;
      return JobState{state, std::string(usable ? reason : fallback), std::string(status["message"].text())};
    };
    if (phase == "Failed" || phase == "ValidationFailed") return in(State::kFailed, phase);
    if (phase == "Complete") {
      // KubeRay calls a job complete that someone stopped in Ray, and so did its older releases one that failed.
      if (outcome == "STOPPED" || outcome == "FAILED")
        return in(State::kFailed, outcome == "FAILED" ? "AppFailed" : "Stopped");
      return in(State::kSucceeded, phase);
    }
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended"};
    if (phase == "Running") return in(State::kRunning, outcome.empty() || outcome == "PENDING" ? "Submitting" : phase);
    if (phase == "Waiting")
      return {State::kRunning, "Waiting", "the cluster is up, and waits for a job to be submitted"};
    if (Contains({"Initializing", "Retrying", "Suspending", "Suspended"}, phase)) {
      return in(State::kPending, phase == "Retrying" ? phase : "Initializing");
    }
    return {};
  }

  bool OperatorHasReported(const Workload& job) const override {
    const Field status = job.root["status"];
    return status["startTime"] ||
           (!status["jobDeploymentStatus"].text().empty() && status["reason"].text() != kMarkedFailedReason);
  }

  bool ManagedElsewhere(const Workload& job) const override { return HasOtherManager(job); }

  // KubeRay suspends no job that runs on another's cluster.
  bool HoldIsHarmless(const Workload& job, std::string_view /*rule*/) const override {
    return !ViewOf(job).selects_cluster;
  }

  // Without shutdownAfterJobFinishes, KubeRay would fail the suspended job with a reason of its own that hides ours.
  void Hold(const Workload& job, std::string_view reasons, Edits& edits) const override {
    const View& view = ViewOf(job);
    const Field note = view.annotations[kAddedShutdownAnnotation];
    const Field shutdown = view.spec["shutdownAfterJobFinishes"];
    Holding::Hold(job, reasons, edits);
    if (shutdown.is_true() || (job.suspend.is_true() && !note)) return;
    edits.Set(shutdown.path(), true);
    edits.Set(note.path(), "true");
  }

  void Release(const Workload& job, Edits& edits) const override {
    const View& view = ViewOf(job);
    Holding::Release(job, edits);
    const Field note = view.annotations[kAddedShutdownAnnotation];
    if (!note) return;
    edits.Remove(view.spec["shutdownAfterJobFinishes"].path());
    edits.Remove(note.path());
  }

  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    // KubeRay writes ValidationFailed again after any other value.
    if (Contains({"Failed", "ValidationFailed", "Complete"}, job.root["status"]["jobDeploymentStatus"].text())) return;
    edits.Set({"status", "jobDeploymentStatus"}, "Failed");
    edits.Set({"status", "reason"}, failed.reason);
    edits.Set({"status", "message"}, failed.message);
    // KubeRay panics on a failed job that has none.
    edits.Default({"status", "endTime"}, FormatTime(job.context->Now()));
  }

  // KubeRay sets startTime anew for each retry and each resumption, and until then leaves the old one.
  Activity ReadActivity(const Workload& job) const override {
    const Field status = job.root["status"];
    const std::string_view phase = status["jobDeploymentStatus"].text();
    const std::optional<Time> started = ParseTime(status["startTime"].text());
    if (!started) return {};
    // A job's cluster can outlive it.
    if (const JobState state = ReadState(job); IsTerminal(state.state))
      return {.running = true, .since = started, .spans_restarts = state.reason == kDeadlineReason};
    if (!Contains({"Initializing", "Waiting", "Running"}, phase)) return {};

    const Attempt attempt{*started, status["failed"].integer().value_or(0)};
    const Field cluster = status["rayClusterStatus"];
    if (phase == "Initializing") {
      const bool has_pods =
          !cluster["head"]["podIP"].text().empty() || cluster["availableWorkerReplicas"].integer() > 0;
      return {.running = has_pods, .attempt = attempt};
    }
    // startTime is from before the wait for nodes. KubeRay copies this time only once the dashboard has answered.
    return {.running = true, .since = ParseTime(cluster["stateTransitionTimes"]["ready"].text()), .attempt = attempt};
  }

  // KubeRay heeds neither `suspend` nor the deadline while a cluster waits for a job to be submitted.
  bool IsSuspended(const Workload& job) const override {
    const std::string_view phase = job.root["status"]["jobDeploymentStatus"].text();
    return phase == "Suspending" || phase == "Suspended" || (job.suspend.is_true() && phase != "Waiting");
  }

  std::string PodSelector(const Workload& job) const override {
    return fmt::format("ray.io/cluster={}",
                       ViewOf(job).selects_cluster ? "" : job.root["status"]["rayClusterName"].text());
  }

  // KubeRay removes the cluster of a job that has ended when the job says so, which may be never.
  void FreePods(const Workload& job, Edits& edits) const override {
    const View& view = ViewOf(job);
    if (view.selects_cluster) return;
    edits.Remove(view.spec["deletionStrategy"].path());
    edits.Set(view.spec["shutdownAfterJobFinishes"].path(), true);
    if (const Field ttl = view.spec["ttlSecondsAfterFinished"]; ttl.integer() > 0) edits.Set(ttl.path(), 0);
  }
};

// A RayCluster or a RayService. Neither ends, so only jobgate's own condition makes one failed.
class StandingLifecycle : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    if (const Field failed = TrueCondition(job.root, "Failed")) return StateFromCondition(State::kFailed, failed);
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended"};
    const Field status = job.root["status"];
    if (TrueCondition(job.root, "Ready") || status["serviceStatus"].text() == "Running" ||
        status["state"].text() == "ready" || TrueCondition(job.root, "RayClusterProvisioned")) {
      return {State::kRunning, "Ready"};
    }
    if (const Field refused = TrueCondition(job.root, "ReplicaFailure"))
      return StateFromCondition(State::kPending, refused);
    for (const char* type : {"Ready", "RayClusterProvisioned"}) {
      if (const Field unmet = status["conditions"].find("type", type))
        return StateFromCondition(State::kPending, unmet);
    }
    return OperatorHasReported(job) ? JobState{State::kPending, "Initializing"} : JobState();
  }

  bool OperatorHasReported(const Workload& job) const override {
    const Field status = job.root["status"];
    return HasOperatorCondition(job.root) || status["lastUpdateTime"] || status["observedGeneration"];
  }

  bool ManagedElsewhere(const Workload& job) const override { return HasOtherManager(job); }

  // KubeRay keeps a condition that it does not know, and adds its own after it.
  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    if (TrueCondition(job.root, "Failed")) return;
    SetLastCondition({.type = "Failed", .reason = failed.reason, .message = failed.message}, job.context->Now(), edits);
  }

  void FreePods(const Workload& job, Edits& edits) const override { Hold(job, {}, edits); }
};

}  // namespace

const Lifecycle& LifecycleOf(Holder holder) {
  static const JobLifecycle kOfJob;
  static const StandingLifecycle kOfOthers;
  if (holder == Holder::kJob) return kOfJob;
  return kOfOthers;
}

}  // namespace jobgate::ray
