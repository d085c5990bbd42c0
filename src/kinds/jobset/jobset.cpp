#include "kinds/jobset/jobset.h"

#include "defaults/platform.h"
#include "job/kind/conditions.h"
#include "kinds/jobset/progress.h"
#include "kube/versions.h"
#include "queues/volcano/names.h"

namespace jobgate {
namespace {

// JobSet itself deletes the active Jobs of a set that has ended.
class JobSetLifecycle : public Stopping, public Holding {
 public:
  JobState ReadState(const Workload& job) const override {
    const Field status = job.root["status"];
    for (const auto& [type, state] : {std::pair{"Failed", State::kFailed}, {"Completed", State::kSucceeded}}) {
      if (const Field condition = TrueCondition(job.root, type)) return StateFromCondition(state, condition);
      if (status["terminalState"].text() == type) return {state, type, ""};
    }
    if (job.suspend.is_true()) return {State::kSuspended, "Suspended", ""};
    if (status["replicatedJobsStatus"].size() == 0) return {};
    return ReadProgress(ViewOf(job), status["replicatedJobsStatus"],
                        TrueCondition(job.root, kStartupPolicyInProgress).exists());
  }

  bool OperatorHasReported(const Workload& job) const override {
    return HasOperatorCondition(job.root) || job.root["status"]["replicatedJobsStatus"].size() > 0;
  }

  bool ManagedElsewhere(const Workload& job) const override {
    const Field manager = job.root["spec"]["managedBy"];
    return manager && manager.text() != "jobset.sigs.k8s.io/jobset-controller";
  }

  void WriteFailed(const Workload& job, const FailedStatus& failed, Edits& edits) const override {
    if (TrueCondition(job.root, "Completed")) return;
    if (!TrueCondition(job.root, "Failed")) {
      SetLastCondition({.type = "Failed", .reason = failed.reason, .message = failed.message}, job.context->Now(),
                       edits);
    }
    // `kubectl get` shows this field.
    if (job.root["status"]["terminalState"].text() != "Failed") edits.Set({"status", "terminalState"}, "Failed");
  }

  Activity ReadActivity(const Workload& job) const override {
    return {.running = AnyJobRuns(job.root["status"]["replicatedJobsStatus"], job.waits_in_gang_queue)};
  }
  bool RunsInStages(const Workload& job) const override { return StartsInStages(ViewOf(job)); }
};

bool KeepsOwnDeadline(const Workload& job) {
  if (!job.root["spec"]["activeDeadlineSeconds"]) return false;
  const CrdFields crd(kJobSetType, *job.context);
  return !crd.known() || crd.Has("activeDeadlineSeconds");
}

class JobSet : public Kind {
 public:
  JobSet()
      : Kind({.group = kJobSetType.group,
              .version = kJobSetType.version,
              .kind = kJobSetType.kind,
              .plural = kJobSetType.plural,
              .schema_file = "jobset.yaml",
              .schema = "JobSet",
              .schema_options = {.fractional_quantities = true},
              .telling_field = "replicatedJobs",
              .controller = {"jobset",
                             {"system:serviceaccount:jobset-system:jobset-controller-manager",
                              "system:serviceaccount:kubeflow-system:jobset-controller-manager",
                              "system:serviceaccount:kubeflow:jobset-controller-manager"}},
              .children = {{kBatchJobType}},
              .pod_label = kJobSetPodLabel},
             JoinRuleTables({JobSetUpdateRules()}, WithJobSetRules({}))) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    AdoptView(std::make_shared<JobSetView>(JobSetView::Holder::kJobSet, root), job);
    job.ttl = root["spec"]["ttlSecondsAfterFinished"];
    job.suspend = root["spec"]["suspend"];
    // A default goes to the Jobs, since JobSet refuses the set's own field unless a feature gate is on.
    job.deadlines = DeadlinesOf(ViewOf(job), KeepsOwnDeadline(job));
    job.waits_in_gang_queue = NamesScheduler(job, volcano::kSchedulerName);
    for (const Field policy : root["spec"]["volumeClaimPolicies"].items()) {
      job.owns_claims = job.owns_claims || policy["retentionPolicy"]["whenDeleted"].text() != "Retain";
    }
    return job;
  }

  // Writes the same values as JobSet's own mutator, so either may run first. JobSet's runs on create only, and a second
  // client-side apply sends whole lists without the defaults, which JobSet would refuse as a change.
  void WriteDefaults(const Workload& job, Edits& edits) const override {
    const JobSetView& view = ViewOf(job);
    if (view.jobs.empty()) return;
    RespellFractions(view.spec, edits);
    const Path spec{"spec"};
    edits.Default(spec / "successPolicy", {{"operator", "All"}});
    edits.Default(spec / "startupPolicy", {{"startupPolicyOrder", "AnyOrder"}});
    edits.Default(spec / "network" / "enableDNSHostnames", true);
    edits.Default(spec / "network" / "publishNotReadyAddresses", true);
    for (const ReplicatedJob& entry : view.jobs) {
      if (!entry.pod["spec"].is_object()) continue;
      if (!entry.spec["completionMode"]) edits.Default(entry.spec["completionMode"].path(), "Indexed");
      const Field restart = entry.pod["spec"]["restartPolicy"];
      // With a podFailurePolicy the default is an error, and the finding is clearer if it shows the field as absent.
      if (!restart && !entry.spec["podFailurePolicy"]) edits.Default(restart.path(), "OnFailure");
    }
    size_t index = 0;
    for (const Field rule : view.spec["failurePolicy"]["rules"].items()) {
      if (!rule["name"]) edits.Default(rule["name"].path(), DefaultFailureRuleName(index));
      ++index;
    }
    for (const Field policy : view.spec["volumeClaimPolicies"].items()) {
      if (!policy["retentionPolicy"]) edits.Default(policy["retentionPolicy"].path(), {{"whenDeleted", "Delete"}});
    }
  }

  void CarryOver(const Workload& job, const Workload& /*before*/, Edits& edits) const override {
    RespellFractions(job.root["spec"], edits);
  }

  StartPlan Plan(const Workload& job) const override { return PlanJobSetStart(job); }

  const Lifecycle* lifecycle() const override { return &lifecycle_; }

 private:
  JobSetLifecycle lifecycle_;
};

}  // namespace

RuleList WithJobSetRules(RuleList onto) {
  RuleList rules = JoinRuleTables({BatchJobRules(), BatchPolicyRules(), JobSetLayoutRules(), JobSetOutcomeRules(),
                                   JobSetClaimRules(), JobSetSchedulingRules()},
                                  std::move(onto));
  const RuleList pod_rules = WithPodRules({});
  rules.insert(rules.end(), pod_rules.begin(), pod_rules.end());
  return rules;
}

const Kind& JobSetKind() {
  static const JobSet kKind;
  return kKind;
}

}  // namespace jobgate
