#include "kinds/conditions.h"
#include "kinds/kubeflow/framework.h"

namespace jobgate::kubeflow {
namespace {

class KubeflowLifecycle : public Lifecycle {
 public:
  JobState ReadState(const Workload& job) const override {
    if (const Node failed = TrueCondition(job.root, "Failed")) return StateFromCondition(State::kFailed, failed);
    if (const Node done = TrueCondition(job.root, "Succeeded")) return StateFromCondition(State::kSucceeded, done);
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended"};
    for (const char* type : {"Running", "Restarting"}) {
      if (const Node active = TrueCondition(job.root, type)) return StateFromCondition(State::kRunning, active);
    }
    if (const Node created = TrueCondition(job.root, "Created")) return StateFromCondition(State::kPending, created);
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
  void WriteFailed(const Workload& job, std::string_view reasons, Edits& edits) const override {
    const Time now = job.context->Now();
    SetLastCondition({.type = "Failed", .reason = kMarkedFailedReason, .message = reasons}, now, edits);
    edits.Default({"status", "completionTime"}, FormatTime(now));
  }
};

}  // namespace

const Lifecycle& JobLifecycle() {
  static const KubeflowLifecycle kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate::kubeflow
