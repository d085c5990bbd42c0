// A TrainJob's own fields, and its reference to a runtime.
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/merge.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr size_t kMaxTrainerItems = 128;
constexpr size_t kMaxImageLength = 500;

constexpr std::string_view kRuntimeGroups[] = {kTrainerGroup};
constexpr std::string_view kRuntimeKinds[] = {kClusterRuntimeKind, kNamespacedRuntimeKind};
constexpr std::string_view kTrainJobManagers[] = {kTrainerController, kMultiKueue};

// With no runtime, the jobs that the TrainJob names are sure to exist. Its trainer's is only likely to be "node".
void CheckNameWithoutRuntime(const Workload& job, const RuntimeView& view, Findings& out) {
  std::string certain;
  std::string likely;
  for (ReplicatedJob entry : view.jobs) {
    entry.replicas = 1;
    entry.completions = entry.completions.value_or(1);
    if (!IsValidName(entry.name, NameFormat::kDnsLabel)) continue;
    if (StepOf(entry) == kTrainerStep) {
      likely = LongestChildName(job.name, entry);
      entry.name = "n";
    }
    if (std::string child = LongestChildName(job.name, entry); child.size() > certain.size())
      certain = std::move(child);
  }
  if (certain.size() > kMaxLabelLength) {
    CheckChildName(job, likely.size() > certain.size() ? likely : certain, NameFormat::kServiceName, "the pod", out);
  } else if (likely.size() > kMaxLabelLength) {
    out.Warn(job.name_field,
             fmt::format("with most runtimes a pod would be named {}, which is over {} characters", Quote(likely),
                         kMaxLabelLength),
             fmt::format("shorten the name by {}",
                         Count(static_cast<int64_t>(likely.size() - kMaxLabelLength), "character")));
  }
}

void CheckTrainJobName(const Workload& job, Findings& out) {
  if (job.name.empty()) return;
  // A long name is left to the pods' names, which set the real limit.
  const auto fault =
      job.name.size() <= kMaxLabelLength ? FindNameFault(job.name, NameFormat::kServiceName) : std::nullopt;
  if (fault) {
    out.Error(job.name_field, fmt::format("the name {} {}", Quote(job.name), fault->problem), fault->fix);
  } else if (const RuntimeView& view = RuntimeViewOf(job); view.partial) {
    CheckNameWithoutRuntime(job, view, out);
  }
}

void CheckRuntimeRef(const Workload& job, Findings& out) {
  const Field reference = job.root["spec"]["runtimeRef"];
  if (!job.root["spec"]) {
    out.Error(reference, "the TrainJob names no runtime", "set spec.runtimeRef.name");
    return;
  }
  CheckOneOfIfWritten(reference["apiGroup"], kRuntimeGroups, out);
  CheckOneOfIfWritten(reference["kind"], kRuntimeKinds, out);
  CheckName(reference["name"], NameFormat::kDnsSubdomain, "the runtime's name", out);
}

void WarnOfAbsentRuntime(const Workload& job, const Field& field, Findings& out) {
  const RuntimeRef reference(field);
  const bool cluster_wide = reference.kind == kClusterRuntimeKind;
  RuntimeRef other = reference;
  other.kind = cluster_wide ? kNamespacedRuntimeKind : kClusterRuntimeKind;
  out.Warn(field["name"],
           fmt::format("there is no {} named {}{}, and the job cannot start without it", reference.kind,
                       Quote(reference.name), cluster_wide ? "" : " in this namespace"),
           other.Find(job.namespace_name, *job.context).object
               ? fmt::format("set runtimeRef.kind to {}: there is one of that name", other.kind)
               : fmt::format("create it, or pick one from `kubectl get {}s`", Lower(reference.kind)));
}

void CheckRuntimeExists(const Workload& job, Findings& out) {
  const Field field = job.root["spec"]["runtimeRef"];
  const RuntimeRef reference(field);
  const Lookup runtime = reference.Find(job.namespace_name, *job.context);
  if (runtime.object) {
    const Tree tree(*runtime.object);
    if (tree.root()["metadata"]["labels"]["trainer.kubeflow.org/support"].text() != "deprecated") return;
    out.Warn(field["name"], fmt::format("the runtime {} is deprecated", Quote(reference.name)),
             fmt::format("pick a newer one from `kubectl get {}s`", Lower(reference.kind)));
  } else if (runtime.absent && IsValidName(reference.name, NameFormat::kDnsSubdomain)) {
    WarnOfAbsentRuntime(job, field, out);
  }
}

void CheckTrainJobManager(const Workload& job, Findings& out) {
  CheckOneOfIfWritten(job.root["spec"]["managedBy"], kTrainJobManagers, out);
}

// Since 2.4 the trainer job may have several replicas, such as slices of a TPU, which share the nodes.
void CheckNodesDivide(const RuntimeView& view, const Field& nodes, Findings& out) {
  const ReplicatedJob* entry = view.FindStep(kTrainerStep);
  if (entry == nullptr || entry->replicas <= 1 || view.Uses("mpi") || (!nodes && !view.ml_policy)) return;
  const int64_t total = (nodes ? nodes : view.ml_policy["numNodes"]).integer().value_or(1);
  if (total % entry->replicas == 0) return;
  out.Error(nodes,
            fmt::format("{} cannot be shared evenly among the runtime's {} trainer replicas", Count(total, "node"),
                        entry->replicas),
            fmt::format("set numNodes to a multiple of {}", entry->replicas))
      .needs_context = true;
}

void CheckTrainerSize(const Workload& job, Findings& out) {
  const Field trainer = job.root["spec"]["trainer"];
  if (CheckAtLeast(trainer["numNodes"], 0, out) && trainer["numNodes"].integer() == 0) {
    out.Warn(trainer["numNodes"], "with 0 nodes the job completes without training", "set it to 1 or more");
  }
  const Field processes = trainer["numProcPerNode"];
  const RuntimeView& view = RuntimeViewOf(job);
  CheckNodesDivide(view, trainer["numNodes"], out);
  if (processes.is_string() && (view.Uses("mpi") || view.Uses("flux"))) {
    out.Error(
        processes,
        fmt::format("a runtime for {} needs a number of processes, not {}", view.framework->name, Show(processes)),
        "write a number without quotes, or remove it");
  }
  CheckProcessesPerNode(processes, out);
}

void CheckTrainerLengths(const Workload& job, Findings& out) {
  if (RuntimeViewOf(job).too_large) {
    out.Error(job.root["spec"],
              fmt::format("copied into each of the runtime's jobs, these settings take more than {} MiB",
                          kMaxRepeatedBytes >> 20),
              "move long values into a ConfigMap, or use a runtime with fewer jobs")
        .needs_context = true;
  }
  if (RuntimeViewOf(job).release.before_2_2()) return;
  const Field spec = job.root["spec"];
  for (const char* key : {"command", "args", "env"}) CheckMaxItems(spec["trainer"][key], kMaxTrainerItems, out);
  for (const InitializerStep& step : kInitializerSteps) {
    CheckMaxItems(spec["initializer"][step.field]["env"], kMaxTrainerItems, out);
  }
  if (const Field image = spec["trainer"]["image"]; image.text().size() > kMaxImageLength) {
    out.Error(image, fmt::format("the image has {} characters", image.text().size()),
              fmt::format("use at most {}", kMaxImageLength));
  }
}

void CheckLimitsWithoutRuntime(const Workload& job, Findings& out) {
  if (!RuntimeViewOf(job).partial) return;
  const Field resources = job.root["spec"]["trainer"]["resourcesPerNode"];
  for (const auto [name, amount] : resources["requests"].members()) {
    const Field limit = resources["limits"][name];
    if (!NeedsLimit(name) || limit) continue;
    out.Warn(
        limit,
        fmt::format("{} has a request but no limit, so no pod starts unless the runtime has that limit", Quote(name)),
        fmt::format("set the limit to {}", Show(amount)));
  }
}

void CheckTrainJobUpdate(const Workload& job, const Workload& before, Findings& out) {
  const Field spec = job.root["spec"];
  const Field old = before.root["spec"];
  const RuntimeRef reference(spec["runtimeRef"]);
  const RuntimeRef old_reference(old["runtimeRef"]);
  if (old["runtimeRef"] && (reference.name != old_reference.name || reference.kind != old_reference.kind ||
                            reference.group != old_reference.group)) {
    CheckUnchanged(spec["runtimeRef"], old["runtimeRef"], out);
  }
  for (const char* key : {"managedBy", "activeDeadlineSeconds"}) CheckUnchangedIfBothSet(spec[key], old[key], out);
  if (RuntimeViewOf(job).release.before_2_2() || RuntimeViewOf(before).release.before_2_2()) return;
  for (const char* key : {"trainer", "initializer"}) CheckUnchangedIfBothSet(spec[key], old[key], out);
}

constexpr Rule kTrainJobRules[] = {
    {{.id = "trainjob/name",
      .why = "The name goes into the names of a Service and of every pod, so it must start with a letter and leave "
             "room: 48 characters with most runtimes, and 33 with a dataset initializer.",
      .example = R"(kind: TrainJob
metadata: {name: 7b-fine-tune}
spec:
  runtimeRef: {name: torch})",
      .fix = "Start with a letter, use lower-case letters, digits and dashes, and keep it short."},
     {CheckTrainJobName}},
    {{.id = "trainjob/runtime-ref",
      .why = "A TrainJob runs only on a ClusterTrainingRuntime or a TrainingRuntime.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch, kind: ClusterRuntime})",
      .fix = "Name the runtime, and give its kind if it is a TrainingRuntime."},
     {CheckRuntimeRef}},
    {{.id = "trainjob/runtime-exists",
      .severity = Severity::kWarning,
      .why = "A job cannot start without its runtime, and a deprecated one will go. A missing runtime is only a "
             "warning, since it may have been created a moment ago.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torch, labels: {trainer.kubeflow.org/support: deprecated}}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}}
---
kind: TrainJob
spec:
  runtimeRef: {name: torch})",
      .fix = "Pick one from `kubectl get clustertrainingruntimes`.",
      .needs_context = true},
     {CheckRuntimeExists}},
    {{.id = "trainjob/managed-by",
      .why = "Only Trainer's own controller and MultiKueue can manage a TrainJob.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  managedBy: example.com/scheduler)",
      .fix = "Leave managedBy out."},
     {CheckTrainJobManager}},
    {{.id = "trainjob/size",
      .why =
          "Trainer takes any number. With a negative numNodes the job gets no pod, with 0 it completes at once, and "
          "with no processes its launcher fails. Since 2.4, numNodes must divide evenly among the trainer's replicas.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  trainer: {numNodes: -1})",
      .fix = "Use 1 or more, and a multiple of the trainer's replicas."},
     {CheckTrainerSize}},
    {{.id = "trainjob/lengths",
      .why = "Trainer's CRD takes an image of up to 500 characters, and up to 128 items of command, args and env. "
             "Copied into each job of the runtime, the settings must still fit in one JobSet.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  trainer:
    args: [-v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v,
           -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v,
           -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v,
           -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v,
           -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v, -v])",
      .fix = "Move long lists into a script or a ConfigMap."},
     {CheckTrainerLengths}},
    {{.id = "trainjob/request-without-limit",
      .severity = Severity::kWarning,
      .why = "A pod that requests GPUs needs an equal limit. When the runtime is not known, it may or may not have it.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: elsewhere}
  trainer:
    resourcesPerNode: {requests: {nvidia.com/gpu: 2}})",
      .fix = "Write GPUs under limits."},
     {CheckLimitsWithoutRuntime}},
    {{.id = "trainjob/immutable",
      .why =
          "A TrainJob's runtimeRef, trainer, initializer, deadline and manager are fixed, even while it is suspended.",
      .example = R"(kind: TrainJob
spec: {runtimeRef: {name: torch}, trainer: {numNodes: 2}}
---
kind: TrainJob
spec: {runtimeRef: {name: torch}, trainer: {numNodes: 4}})",
      .fix = "Delete the TrainJob and create it again."},
     {.on_update = CheckTrainJobUpdate}},
};

}  // namespace

RuleTable TrainJobRules() { return kTrainJobRules; }

Severity SeveritySince22(const Workload& job) {
  return RuntimeViewOf(job).release.before_2_2() ? Severity::kWarning : Severity::kError;
}

}  // namespace jobgate
