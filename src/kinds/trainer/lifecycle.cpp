#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "kinds/jobset/jobset.h"
#include "kinds/jobset/progress.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// The CRD refuses a status with more.
constexpr size_t kMaxConditions = 8;
constexpr std::string_view kSuspended = "Suspended";
constexpr std::string_view kFinished = "Finished";

// A later Trainer may have conditions of the same types, so only the reason shows that one is ours.
bool IsOurCondition(const Field& condition) {
  return Contains({"Started", "Pending", "Running"}, condition["type"].text()) &&
         Contains({kComponentsNotCreated, kComponentsInitializing, kStartupPolicyInProgress, kComponentsReady,
                   kSuspended, kFinished},
                  condition["reason"].text());
}

// Trainer 2.0 never writes jobsStatus, so one that jobgate filled in must be kept fresh by jobgate too.
bool OperatorOwnsJobsStatus(const Field& root) {
  if (root["status"]["jobsStatus"].size() == 0) return false;
  for (const Field entry : root["metadata"]["managedFields"].items()) {
    if (entry["fieldsV1"]["f:status"]["f:jobsStatus"] && !entry["manager"].text().starts_with("jobgate")) return true;
  }
  return false;
}

// A TrainJob's JobSet, if it is known. One left by an earlier TrainJob of the same name is not it.
class OwnedJobSet {
 public:
  explicit OwnedJobSet(const Workload& job)
      : lookup_(job.context->Find({kJobSetResource, job.namespace_name, job.name})) {
    if (!lookup_.object) return;
    const Field candidate = tree_.emplace(*lookup_.object).root();
    if (OwnerOf(candidate).Is(job.root)) root_ = candidate;
  }

  const Field& root() const { return root_; }
  Field counts() const { return root_["status"]["replicatedJobsStatus"]; }
  // Returns false if the Context cannot say whether there is one.
  bool known() const { return lookup_.object || lookup_.absent; }
  bool finished() const { return TrueCondition(root_, "Completed") || TrueCondition(root_, "Failed"); }

 private:
  Lookup lookup_;
  std::optional<Tree> tree_;
  Field root_;
};

JobState ReadTrainJobProgress(const Workload& job, const OwnedJobSet& job_set) {
  // The operator's counts come with the object, so every replica of jobgate reads them alike.
  const bool from_job_set = job_set.counts().size() > 0 && !OperatorOwnsJobsStatus(job.root);
  const Field counts = from_job_set ? job_set.counts() : job.root["status"]["jobsStatus"];
  if (job_set.root()) {
    return ReadProgress(JobSetView(JobSetView::Holder::kJobSet, job_set.root()), counts,
                        TrueCondition(job_set.root(), kStartupPolicyInProgress).exists());
  }
  if (counts.size() == 0 && job_set.known()) {
    return {State::kPending, std::string(kComponentsNotCreated), "the JobSet has not been created"};
  }
  return ReadProgress(ViewOf(job), counts, false);
}

Json JobsStatusOf(const Field& counts) {
  Json list = Json::array();
  for (const Field job : counts.items()) {
    Json& entry = list.emplace_back(Json{{"name", job["name"].text()}});
    for (const char* key : {"ready", "succeeded", "failed", "active", "suspended"}) {
      entry[key] = job[key].integer().value_or(0);
    }
  }
  return list;
}

void FillJobsStatus(const Workload& job, const OwnedJobSet& job_set, Edits& edits) {
  if (job_set.counts().size() == 0 || OperatorOwnsJobsStatus(job.root)) return;
  Json wanted = JobsStatusOf(job_set.counts());
  // JobSet lists them in a new order each time, which is no reason to write.
  if (std::ranges::is_permutation(wanted, JobsStatusOf(job.root["status"]["jobsStatus"]))) return;
  edits.Set({"status", "jobsStatus"}, wanted);
}

Json OwnCondition(const Workload& job, const Condition& condition) {
  return ConditionJson(condition, job.root["status"]["conditions"].find("type", condition.type), job.context->Now());
}

// Replaces our conditions with `ours`. The State column shows the last type whatever its status, so the operator's
// condition `headline`, if there is one, stays behind them.
void WriteConditions(const Workload& job, std::vector<Json> ours, const Field& headline, Edits& edits) {
  const Field before = job.root["status"]["conditions"];
  Json list = Json::array();
  for (const Field condition : before.items()) {
    if (IsOurCondition(condition) || &condition.cell() == &headline.cell()) continue;
    list.push_back(condition.ToJson());
    std::erase_if(ours, [&](const Json& own) { return own["type"] == condition["type"].ToJson(); });
  }
  const size_t taken = list.size() + (headline ? 1 : 0);
  const size_t kept = std::min(ours.size(), kMaxConditions - std::min(taken, kMaxConditions));
  for (size_t i = ours.size() - kept; i < ours.size(); ++i) list.push_back(std::move(ours[i]));
  if (headline) list.push_back(headline.ToJson());

  if (list == before.ToJson() || (list.empty() && before.size() == 0)) return;
  if (!list.empty()) {
    edits.Set({"status", "conditions"}, list);
  } else {
    // The CRD refuses an empty status.
    edits.Remove(job.root["status"].size() == 1 ? Path{"status"} : Path{"status", "conditions"});
  }
}

std::vector<Json> UnfinishedConditions(const Workload& job, const JobState& state) {
  const bool running = state.state == State::kRunning;
  const auto make = [&](std::string_view type, bool status) {
    return OwnCondition(job, {.type = type, .status = status, .reason = state.reason, .message = state.message});
  };
  if (running) return {make("Started", true), make("Pending", false), make("Running", true)};
  return {make("Started", false), make("Running", false), make("Pending", state.state == State::kPending)};
}

std::vector<Json> FinishedConditions(const Workload& job) {
  const auto make = [&](std::string_view type, bool status) {
    return OwnCondition(job, {.type = type, .status = status, .reason = kFinished, .message = "the job has finished"});
  };
  if (TrueCondition(job.root, "Complete") || TrueCondition(job.root, "Started")) {
    return {make("Started", true), make("Pending", false), make("Running", false)};
  }
  // A job's pods stop being ready before it fails, so a False here would not mean that it never started.
  return {make("Pending", false), make("Running", false)};
}

Field TerminalCondition(const Field& root) {
  const Field failed = TrueCondition(root, "Failed");
  return failed ? failed : TrueCondition(root, "Complete");
}

class TrainJobStatus : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    if (const Field end = TerminalCondition(job.root)) {
      return StateFromCondition(end["type"].text() == "Failed" ? State::kFailed : State::kSucceeded, end);
    }
    if (job.suspend.is_true()) return {State::kSuspended, std::string(kSuspended), ""};
    const OwnedJobSet job_set(job);
    if (job_set.counts().size() > 0 || job.root["status"]["jobsStatus"].size() > 0) {
      return ReadTrainJobProgress(job, job_set);
    }
    for (const auto& [type, state] : {std::pair{"Running", State::kRunning}, {"Pending", State::kPending}}) {
      if (const Field condition = TrueCondition(job.root, type)) return StateFromCondition(state, condition);
    }
    return {};
  }

  bool OperatorHasReported(const Workload& job) const override {
    const Field status = job.root["status"];
    for (const Field condition : status["conditions"].items()) {
      if (!IsOurCondition(condition) && condition["reason"].text() != kMarkedFailedReason) return true;
    }
    return status["jobsStatus"].size() > 0 || status["trainerStatus"];
  }

  bool ManagedElsewhere(const Workload& job) const override {
    const Field manager = job.root["spec"]["managedBy"];
    return manager && manager.text() != kTrainerController;
  }

  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    const Field end = TerminalCondition(job.root);
    WriteConditions(job, {}, end, edits);
    if (end) return;
    // Before 2.4, Trainer removes a Failed condition on every pass unless its reason is a deadline, and jobgate puts it
    // back in the same write. A fixed time makes that write change nothing.
    const Time now = job.context->Now();
    const Time created = ParseTime(job.root["metadata"]["creationTimestamp"].text()).value_or(now);
    const Time since = failed.reason == kDeadlineReason ? now : created;
    SetLastCondition({.type = "Failed", .reason = failed.reason, .message = failed.message}, since, edits);
  }

  // Even for a suspended job, Trainer makes a PodGroup, which reserves its queue's GPUs. It also makes the JobSet, and
  // tries without end if that is refused.
  bool HoldIsHarmless(const Workload& job, std::string_view rule) const override {
    const RuntimeView& view = RuntimeViewOf(job);
    return !view.gang_policy["volcano"] && (view.partial || !rule.starts_with("jobset/"));
  }

  Activity ReadActivity(const Workload& job) const override {
    const OwnedJobSet job_set(job);
    const Field own = job.root["status"]["jobsStatus"];
    return {.running =
                AnyJobRuns(own.size() > 0 ? own : job_set.counts(), job.waits_in_gang_queue || ViewOf(job).partial)};
  }

  // A deadline that came from the runtime is the JobSet's, whatever has become of the runtime since.
  std::optional<int64_t> ReadDeadline(const Workload& job) const override {
    if (job.root["spec"]["activeDeadlineSeconds"] || job.root["metadata"]["annotations"][kDeadlineAnnotation]) {
      return Stopping::ReadDeadline(job);
    }
    const OwnedJobSet job_set(job);
    if (!job_set.root()) return std::nullopt;
    return JobSetKind().stopping()->ReadDeadline(JobSetKind().Read(job_set.root(), job.namespace_name, *job.context));
  }

  bool RunsInStages(const Workload& job) const override { return StartsInStages(ViewOf(job)); }

  // The pods are the JobSet's, which is stopped with the job. One that Trainer has yet to make must start none.
  void FreePods(const Workload& job, Edits& edits) const override {
    const bool never_started = !OwnedJobSet(job).root() && job.root["status"]["jobsStatus"].size() == 0;
    if (never_started && ReadState(job).reason == kStuckReason) Hold(job, {}, edits);
  }

  void AmendStatus(const Workload& job, const StatusOptions& options, Edits& edits) const override {
    // MultiKueue overwrites the whole status with that of the cluster where the job runs.
    if (ManagedElsewhere(job)) return;
    if (!options.extra_conditions) {
      // Any that were written earlier would go stale.
      WriteConditions(job, {}, Field(), edits);
      return;
    }
    const OwnedJobSet job_set(job);
    FillJobsStatus(job, job_set, edits);
    if (const Field end = TerminalCondition(job.root)) {
      WriteConditions(job, FinishedConditions(job), end, edits);
    } else if (job.suspend.is_true()) {
      // The job counts as pending until the operator confirms that it is suspended.
      const Field confirmed = TrueCondition(job.root, kSuspended);
      const JobState state{confirmed ? State::kSuspended : State::kPending, std::string(kSuspended),
                           "the job is suspended"};
      WriteConditions(job, UnfinishedConditions(job, state), confirmed, edits);
    } else if (!job_set.finished()) {  // Otherwise the operator is about to say how it ended.
      WriteConditions(job, UnfinishedConditions(job, ReadTrainJobProgress(job, job_set)), Field(), edits);
    }
  }
};

}  // namespace

const Lifecycle& TrainJobLifecycle() {
  static const TrainJobStatus kLifecycle;
  return kLifecycle;
}

}  // namespace jobgate
