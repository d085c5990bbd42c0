#include "base/text.h"
#include "kinds/workloads/workloads.h"

namespace jobgate::workloads {
namespace {

class PhaseLifecycle : public Lifecycle {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field status = job.root["status"];
    const std::string_view phase = status["phase"].text();
    if (phase.empty()) return {};
    if (phase == "Succeeded") return {State::kSucceeded, "Completed"};
    if (phase == "Running") return {State::kRunning, "Running"};
    if (phase != "Failed") return {State::kPending, job.root["spec"]["nodeName"] ? "Starting" : "Unscheduled"};
    const std::string_view reason = status["reason"].text();
    const bool is_word = !reason.empty() && reason.find(' ') == std::string_view::npos;
    return {State::kFailed, is_word ? std::string(reason) : "Failed", std::string(status["message"].text())};
  }

  // A pod has no operator to wait for.
  bool OperatorHasReported(const Workload& /*job*/) const override { return true; }
};

// A set serves until it is deleted. It has no finished state, and nothing that would hold it.
class SetLifecycle : public Lifecycle {
 public:
  // The API server writes counts of 0 itself.
  bool OperatorHasReported(const Workload& job) const override {
    return job.root["status"]["observedGeneration"].integer() > 0;
  }

 protected:
  static JobState StateOfPods(const Field& ready_field, int64_t wanted) {
    const int64_t ready = ready_field.integer().value_or(0);
    std::string message = fmt::format("{} of {} ready", ready, Count(wanted, "pod"));
    if (ready <= 0) return {State::kPending, "PodsNotReady", std::move(message)};
    return {State::kRunning, "Running", std::move(message)};
  }
};

class ReplicatedLifecycle : public SetLifecycle {
 public:
  JobState ReadState(const Workload& job) const override {
    const int64_t wanted = job.roles.front().replicas;
    if (wanted == 0) return {State::kSuspended, "ScaledToZero"};
    if (!OperatorHasReported(job)) return {};
    const Field status = job.root["status"];
    if (job.root["spec"]["paused"].is_true() && status["replicas"].integer().value_or(0) == 0)
      return {State::kSuspended, "Paused"};
    return StateOfPods(status["readyReplicas"], wanted);
  }
};

class PerNodeLifecycle : public SetLifecycle {
 public:
  JobState ReadState(const Workload& job) const override {
    if (!OperatorHasReported(job)) return {};
    const Field status = job.root["status"];
    const int64_t wanted = status["desiredNumberScheduled"].integer().value_or(0);
    if (wanted == 0) return {State::kPending, "NoNodes", "no node is to run its pod"};
    return StateOfPods(status["numberReady"], wanted);
  }
};

}  // namespace

const Lifecycle& PodLifecycle() {
  static const PhaseLifecycle kLifecycle;
  return kLifecycle;
}

const Lifecycle& ReplicaLifecycle() {
  static const ReplicatedLifecycle kLifecycle;
  return kLifecycle;
}

const Lifecycle& DaemonLifecycle() {
  static const PerNodeLifecycle kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate::workloads
