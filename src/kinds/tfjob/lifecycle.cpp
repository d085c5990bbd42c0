#include "kinds/tfjob/tfjob.h"

namespace jobgate::tfjob {
namespace {

// `phase` is how far the operator has come; `state` is the outcome, which it writes only at the end, if at all.
// The operator leaves the pods of a failed job running, so a job that has started cannot be stopped.
class TfJobLifecycle : public StatusWriting, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field status = job.root["status"];
    const std::string_view phase = status["phase"].text();
    const std::string_view state = status["state"].text();
    const std::string message(status["reason"].text());
    if (state == "Failed" || phase == "Failed")
      return {State::kFailed, phase == "Failed" ? "SetupFailed" : "Failed", message};
    if (state == "Succeeded") return {State::kSucceeded, "Succeeded", message};
    if (phase == "Running" || state == "Running") return {State::kRunning, "Running", message};
    if (phase == "CleanUp" || phase == "Done") return {State::kRunning, "CleaningUp", message};
    if (phase == "Creating") return {State::kPending, "Creating", message};
    return {};
  }

  bool OperatorHasReported(const Workload& job) const override {
    return !job.root["status"]["phase"].text().empty() || !job.root["status"]["state"].text().empty();
  }

  // The operator passes by a job whose state is Failed. The phase alone would not stop it.
  void Hold(const Workload& job, std::string_view reasons, Edits& edits) const override {
    WriteFailed(job, {reasons}, edits);
  }
  bool IsHeld(const Workload& job) const override { return job.root["status"]["state"].text() == "Failed"; }
  void Release(const Workload& /*job*/, Edits& edits) const override { edits.Remove({"status"}); }

  void WriteFailed(const Workload& /*job*/, const FailedStatus& failed, Edits& edits) const override {
    edits.Set({"status", "phase"}, "Failed");
    edits.Set({"status", "state"}, "Failed");
    edits.Set({"status", "reason"}, failed.message);
  }

  void AmendStatus(const Workload& job, const StatusOptions& /*options*/, Edits& edits) const override {
    const Field status = job.root["status"];
    if (status["phase"].text() == "Failed" && status["state"].text().empty()) edits.Set({"status", "state"}, "Failed");
  }
};

}  // namespace

const Lifecycle& JobLifecycle() {
  static const TfJobLifecycle kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate::tfjob
