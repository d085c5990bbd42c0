#include "job/kind/conditions.h"
#include "kinds/kubeflow/kubeflow.h"

namespace jobgate::kubeflow {
namespace {

// mpi-operator stops a launcher only by suspending it, and does that only for a job with no completionTime.
bool AwaitsLauncherSuspension(const Workload& job) {
  return FrameworkOf(job).id == Id::kMpiV2 && !TrueCondition(job.root, "Suspended");
}

class KubeflowLifecycle : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    if (const Field failed = TrueCondition(job.root, "Failed")) return StateFromCondition(State::kFailed, failed);
    if (const Field done = TrueCondition(job.root, "Succeeded")) return StateFromCondition(State::kSucceeded, done);
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended"};
    for (const char* type : {"Running", "Restarting"}) {
      if (const Field active = TrueCondition(job.root, type)) return StateFromCondition(State::kRunning, active);
    }
    if (const Field created = TrueCondition(job.root, "Created")) return StateFromCondition(State::kPending, created);
    return {};
  }

  bool OperatorHasReported(const Workload& job) const override {
    return HasOperatorCondition(job.root) || job.root["status"]["startTime"].exists();
  }

  bool ManagedElsewhere(const Workload& job) const override {
    const std::string_view manager = job.root["spec"]["runPolicy"]["managedBy"].text();
    const Id id = FrameworkOf(job).id;
    return !manager.empty() && id != Id::kJax &&
           manager != (id == Id::kMpiV2 ? "kubeflow.org/mpi-operator" : "kubeflow.org/training-operator");
  }

  // Without completionTime, mpi-operator still makes pods, and training-operator errs on a TTL.
  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    const Time now = job.context->Now();
    if (const Field running = TrueCondition(job.root, "Running")) {
      edits.Set(running.path(), ConditionJson({"Running", false, failed.reason, failed.message}, running, now));
    }
    SetLastCondition({.type = "Failed", .reason = failed.reason, .message = failed.message}, now, edits);
    if (failed.reason == kMarkedFailedReason || !AwaitsLauncherSuspension(job)) {
      edits.Default({"status", "completionTime"}, FormatTime(now));
    }
  }

  Activity ReadActivity(const Workload& job) const override {
    const Field status = job.root["status"];
    if (IsTerminal(ReadState(job).state)) {
      const std::optional<Time> started = ParseTime(status["startTime"].text());
      return {.running = started.has_value(), .since = started, .spans_restarts = true};
    }
    // The operators set startTime while the pods still wait for nodes. Their counts are of running pods.
    const Field running = TrueCondition(job.root, "Running");
    bool has_pods = false;
    for (const auto [role, counts] : status["replicaStatuses"].members())
      has_pods = has_pods || counts["active"].integer() > 0;
    // The Running condition stays true when the pods are preempted.
    const bool has_counts = status["replicaStatuses"].size() > 0;
    return {.running = has_counts ? has_pods : running.exists(),
            .since = ParseTime(running["lastTransitionTime"].text())};
  }

  void FreePods(const Workload& job, Edits& edits) const override {
    const Field spec = job.root["spec"];
    // MPIJob v1 has a second cleanPodPolicy, and its operator refuses a job in which the two differ.
    for (const Field& policy : {spec["runPolicy"]["cleanPodPolicy"], spec["cleanPodPolicy"]}) {
      if (policy.text() == "None") edits.Set(policy.path(), "Running");
    }
    if (!spec["cleanPodPolicy"]) edits.Default({"spec", "runPolicy", "cleanPodPolicy"}, "Running");
    const JobState state = ReadState(job);
    if (!WasStopped(state) || job.root["status"]["completionTime"]) return;
    if (AwaitsLauncherSuspension(job)) return edits.Set(job.suspend.path(), true);
    WriteFailed(job, {state.message, state.reason}, edits);
  }
};

}  // namespace

const Lifecycle& JobLifecycle() {
  static const KubeflowLifecycle kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate::kubeflow
