#include "kinds/kubeflow/kubeflow.h"
#include "validate/checks.h"

namespace jobgate::kubeflow {
namespace {

Field RunPolicyOf(const Workload& job) { return job.root["spec"]["runPolicy"]; }

// Warns of a word that the operator does not check, and takes for `read_as`.
void WarnIfMisread(const Field& field, Words choices, std::string_view read_as, Findings& out) {
  if (field.text().empty() || Contains(choices, field.text())) return;
  out.Warn(field, fmt::format("the operator does not know {}, and acts as for {}", Show(field), read_as),
           SuggestOneOf(field.text(), choices))
      .edit = RespellValue(field.text(), choices);
}

void CheckRunNumbers(const Workload& job, Findings& out) {
  const Field policy = RunPolicyOf(job);
  const Field deadline = policy["activeDeadlineSeconds"];
  if (deadline.integer().value_or(1) <= 0) {
    out.Error(deadline, fmt::format("with a deadline of {} seconds the job fails as it starts", Show(deadline)),
              "give it the seconds that it may run, or remove the field");
  }
  for (const Field& field :
       {policy["backoffLimit"], policy["ttlSecondsAfterFinished"], job.root["spec"]["slotsPerWorker"]}) {
    if (FrameworkOf(job).id == Id::kMpiV2) {
      CheckAtLeast(field, 0, out);
    } else if (field.integer().value_or(0) < 0) {
      out.Warn(field, fmt::format("{} is {}, which does not mean unlimited", FieldName(field), Show(field)),
               "use 0 or more, or remove the field");
    }
  }
}

void CheckRunWords(const Workload& job, Findings& out) {
  constexpr std::string_view kCleanPolicies[] = {"None", "Running", "All"};
  constexpr std::string_view kLauncherPolicies[] = {"AtStartup", "WaitForWorkersReady"};
  constexpr std::string_view kSuccessPolicies[] = {"AllWorkers"};
  const Field spec = job.root["spec"];
  const Field clean = RunPolicyOf(job)["cleanPodPolicy"];
  if (FrameworkOf(job).id == Id::kMpiV2) CheckOneOf(clean, kCleanPolicies, out);
  WarnIfMisread(clean, kCleanPolicies, "All, which deletes the pods", out);
  WarnIfMisread(spec["cleanPodPolicy"], kCleanPolicies, "All, which deletes the pods", out);
  WarnIfMisread(spec["launcherCreationPolicy"], kLauncherPolicies, "WaitForWorkersReady", out);
  WarnIfMisread(spec["successPolicy"], kSuccessPolicies, "the default, which waits for worker 0 alone", out);
}

void CheckManager(const Workload& job, Findings& out) {
  const Id id = FrameworkOf(job).id;
  const Field field = RunPolicyOf(job)["managedBy"];
  if (!field) return;
  if (id == Id::kJax) {
    if (field.text() == "kubeflow.org/training-operator") return;
    out.Warn(field, "the operator ignores managedBy on a JAXJob, and runs it here",
             "remove managedBy to run it here, or create the job on the other cluster");
    return;
  }
  const std::string_view managers[] = {
      id == Id::kMpiV2 ? "kubeflow.org/mpi-operator" : "kubeflow.org/training-operator", kMultiKueue};
  if (Contains(managers, field.text())) return;
  // No webhook checks an MPIJob, and some other controller may answer to the name.
  out.Add(FrameworkOf(job).is_mpi() ? Severity::kWarning : Severity::kError, field.origin(),
          fmt::format("the operator does not run a job that is managed by {}", Show(field)),
          SuggestOneOf(field.text(), managers));
}

void CheckFixedFields(const Workload& job, const Workload& before, Findings& out) {
  const Id id = FrameworkOf(job).id;
  if (id == Id::kTensorFlow || id == Id::kXGBoost || id == Id::kPaddle) {
    CheckUnchanged(RunPolicyOf(job)["managedBy"], RunPolicyOf(before)["managedBy"], out);
  } else {
    CheckNotHandedOver(JobLifecycle(), job, before, RunPolicyOf(job)["managedBy"], out);
  }
  const Field queue = RunPolicyOf(job)["schedulingPolicy"]["queue"];
  const Field old_queue = RunPolicyOf(before)["schedulingPolicy"]["queue"];
  if (id != Id::kMpiV2 && queue && old_queue) CheckUnchanged(queue, old_queue, out);
}

constexpr Rule kRunPolicyRules[] = {
    {{.id = "kubeflow/run-limits",
      .why =
          "A deadline of 0 or less fails the job as it starts. MPIJob v2beta1 also stalls on a negative backoffLimit, "
          "TTL or slotsPerWorker.",
      .example =
          "{kind: JAXJob, spec: {runPolicy: {activeDeadlineSeconds: 0}, jaxReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Use a positive number, or leave the field out for no limit."},
     {CheckRunNumbers}},
    {{.id = "kubeflow/policy-name",
      .why = "The CRDs do not check cleanPodPolicy, successPolicy or launcherCreationPolicy. A misspelt one acts as "
             "another, or stalls an MPIJob v2beta1.",
      .example =
          "{kind: JAXJob, spec: {runPolicy: {cleanPodPolicy: none}, jaxReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Use the spelling that the finding offers."},
     {CheckRunWords}},
    {{.id = "kubeflow/managed-by",
      .why = "The operator runs only the jobs that are its own, and takes MultiKueue as the only other manager.",
      .example = "{kind: TFJob, spec: {runPolicy: {managedBy: kueue}, tfReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Remove managedBy, or use kueue.x-k8s.io/multikueue."},
     {CheckManager}},
    {{.id = "kubeflow/immutable",
      .why = "A queue that is set cannot change, nor can managedBy in TFJob, XGBoostJob and PaddleJob. No job that has "
             "started can be handed to another manager.",
      .example =
          "{kind: TFJob, spec: {runPolicy: {schedulingPolicy: {queue: a}}, tfReplicaSpecs: {Worker: {template: "
          "...}}}}\n"
          "---\n"
          "{kind: TFJob, spec: {runPolicy: {schedulingPolicy: {queue: b}}, tfReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Delete the job and create it again."},
     {.on_update = CheckFixedFields}},
};

}  // namespace

RuleTable RunPolicyRules() { return kRunPolicyRules; }

}  // namespace jobgate::kubeflow
