#include "kinds/volcano/volcano.h"

#include <algorithm>

#include "base/text.h"
#include "kinds/volcano/scale.h"

namespace jobgate::volcano {
namespace {

// The names are constant, because holding a job again on an update must give the very same volume.
constexpr std::string_view kHoldClaim = "jobgate-marked-failed-do-not-create";
constexpr std::string_view kHoldPath = "/jobgate-marked-failed";

struct Phase {
  std::string_view name;
  State state;
};

// Completing and Terminating lead only to Completed and Terminated. An aborted job can be resumed.
constexpr Phase kPhases[] = {
    {"Pending", State::kPending},     {"Restarting", State::kPending}, {"Running", State::kRunning},
    {"Aborting", State::kSuspended},  {"Aborted", State::kSuspended},  {"Completing", State::kSucceeded},
    {"Completed", State::kSucceeded}, {"Terminating", State::kFailed}, {"Terminated", State::kFailed},
    {"Failed", State::kFailed},
};

// Volcano lets an update edit the name of a volume that has a volumeClaim, so such a volume is no hold.
bool IsHoldVolume(const Field& volume) {
  return volume["volumeClaimName"].text() == kHoldClaim && volume["mountPath"].text() == kHoldPath &&
         !volume["volumeClaim"];
}

// Looks at the edits so far, so that it follows any other change to the list.
void RemoveHoldVolumes(Edits& edits) {
  const Path path{"spec", "volumes"};
  const Cell* volumes = edits.Find(path);
  if (volumes == nullptr || !volumes->is_array()) return;
  const Tree tree(*volumes);
  Json others = Json::array();
  for (const Field volume : tree.root().items()) {
    if (!IsHoldVolume(volume)) others.push_back(volume.ToJson());
  }
  if (others.size() == volumes->size()) return;
  if (others.empty()) {
    edits.Remove(path);
  } else {
    edits.Set(path, others);
  }
}

class VolcanoLifecycle final : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field state = job.root["status"]["state"];
    const std::string_view name = state["phase"].text();
    if (name.empty()) return {};
    const auto* phase = std::ranges::find(kPhases, name, &Phase::name);
    if (phase == std::end(kPhases)) return {.reason = "UnknownPhase", .message = std::string(name)};
    const std::string_view reason = state["reason"].text();
    const bool ours =
        phase->state == State::kFailed && Contains({kMarkedFailedReason, kDeadlineReason, kStuckReason}, reason);
    return {phase->state, std::string(ours ? reason : name), std::string(state["message"].text())};
  }

  bool OperatorHasReported(const Workload& job) const override {
    const Field state = job.root["status"]["state"];
    return !state["phase"].text().empty() && state["reason"].text() != kMarkedFailedReason;
  }

  void Hold(const Workload& /*job*/, std::string_view /*reasons*/, Edits& edits) const override {
    RemoveHoldVolumes(edits);
    // The hold goes first. Behind a volumeClaim, each of the controller's retries would create another claim.
    edits.Insert({"spec", "volumes"}, 0, {{"mountPath", kHoldPath}, {"volumeClaimName", kHoldClaim}});
  }

  bool IsHeld(const Workload& job) const override { return IsHoldVolume(job.root["spec"]["volumes"].item(0)); }

  void Release(const Workload& /*job*/, Edits& edits) const override { RemoveHoldVolumes(edits); }

  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    const Field status = job.root["status"];
    const Path state{"status", "state"};
    // Volcano counts the time to live from lastTransitionTime.
    const Field since = status["state"]["lastTransitionTime"];
    const bool settled = status["state"]["phase"].text() == "Failed" && since.is_string();
    const std::string time = settled ? std::string(since.text()) : FormatTime(job.context->Now());
    edits.Set(state / "phase", "Failed");
    edits.Set(state / "reason", failed.reason);
    edits.Set(state / "message", failed.message);
    edits.Set(state / "lastTransitionTime", time);
    edits.DefaultItem({"status", "conditions"}, "status", {{"status", "Failed"}, {"lastTransitionTime", time}});
  }

  void AmendStatus(const Workload& job, const StatusOptions& /*options*/, Edits& edits) const override {
    WriteScaleStatus(job, edits);
  }

  // The status keeps only the latest time of each phase, so earlier attempts leave no trace in it.
  Activity ReadActivity(const Workload& job) const override {
    const Field status = job.root["status"];
    if (status["state"]["phase"].text() != "Running") return {.running = status["running"].integer() > 0};
    return {.running = true, .since = ParseTime(status["state"]["lastTransitionTime"].text())};
  }

  bool RunsInStages(const Workload& job) const override { return std::ranges::any_of(JobOf(job).tasks, &Task::waits); }
};

}  // namespace

const Lifecycle& JobLifecycle() {
  static const VolcanoLifecycle lifecycle;
  return lifecycle;
}

}  // namespace jobgate::volcano
