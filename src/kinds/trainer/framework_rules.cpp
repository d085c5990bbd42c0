// What a runtime's framework and scheduler ask of a TrainJob.
#include "job/totals.h"
#include "kinds/trainer/merge.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "queues/volcano/names.h"
#include "validate/checks.h"
#include "validate/launch/startup.h"

namespace jobgate {
namespace {

void CheckManagedEnv(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (view.framework == nullptr) return;
  const Field trainer = job.root["spec"]["trainer"];
  // Before 2.2, Trainer minds only in a torch job that sets numProcPerNode.
  const bool refused =
      view.framework->refuses_env && (!view.release.before_2_2() || (view.Uses("torch") && trainer["numProcPerNode"]));
  for (const Field variable : trainer["env"].items()) {
    const Field name = variable["name"];
    if (!view.framework->Manages(name.text(), view.release)) continue;
    out.Add(refused ? Severity::kError : Severity::kWarning, name.origin(),
            fmt::format("Trainer sets {} itself for {}", Show(name), view.framework->name),
            "remove it; numNodes and numProcPerNode set the job's size");
  }
}

void CheckTrainerTakesEffect(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (view.partial || view.jobs.empty()) return;
  const Field trainer = job.root["spec"]["trainer"];
  const ReplicatedJob* entry = view.FindStep(kTrainerStep);
  if (entry == nullptr || !entry->FindContainer(kNode)) {
    if (trainer.size() == 0) return;
    out.Warn(trainer, "the runtime has no trainer job with a container \"node\", so these settings are ignored",
             "use another runtime, or remove spec.trainer");
  } else if (!trainer && entry->parallelism > 1 && view.framework != nullptr && view.framework->has_leader &&
             !view.Uses("flux") && !view.release.since_2_4()) {
    out.Warn(trainer,
             fmt::format("without spec.trainer the {} nodes are not told how to find each other", entry->parallelism),
             fmt::format("add trainer: {{numNodes: {}}}", entry->parallelism));
  } else if (trainer["resourcesPerNode"] && !view.ml_policy && !view.release.before_2_2()) {
    out.Warn(trainer["resourcesPerNode"], "since 2.3 Trainer ignores resourcesPerNode, as the runtime has no mlPolicy",
             "add mlPolicy: {numNodes: 1} to the runtime");
  }
}

void CheckClaimsPerNode(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field trainer = job.root["spec"]["trainer"];
  if (const Field claims = trainer["resourcesPerNode"]["claims"]; claims.size() > 0) {
    out.Error(claims, "since 2.4 Trainer takes no claims in resourcesPerNode",
              "write trainer.resourceClaimsPerNode: [{name: NAME, resourceClaimTemplateName: TEMPLATE}]");
  }
  const ReplicatedJob* entry = view.FindStep(kTrainerStep);
  if (!view.Uses("torch") || entry == nullptr || trainer["numProcPerNode"]) return;
  const Field resources = entry->FindContainer(kNode)["resources"];
  if (resources["claims"].size() == 0) return;
  for (const auto [name, amount] : resources["limits"].members()) {
    if (IsGpuResource(name)) return;
  }
  out.Warn(trainer["numProcPerNode"], "Trainer cannot count the GPUs in a claim, so it starts a process for each CPU",
           "set numProcPerNode to the number of GPUs of a node");
}

void CheckResourceClaimsSurvive(const Workload& job, Findings& out) {
  if (RuntimeViewOf(job).release.since_2_4()) return CheckClaimsPerNode(job, out);
  const Field resources = job.root["spec"]["trainer"]["resourcesPerNode"];
  if (resources["claims"].size() > 0) {
    out.Warn(resources["claims"], "Trainer does not pass these claims on, so the pods would not get their devices",
             "put the claims in the runtime, and leave resourcesPerNode out");
    return;
  }
  const ReplicatedJob* entry = RuntimeViewOf(job).FindStep(kTrainerStep);
  if (!resources || entry == nullptr || entry->pod["spec"]["resourceClaims"].size() == 0) return;
  out.Warn(resources, "with resourcesPerNode, Trainer drops the resource claims of the runtime's trainer container",
           "leave resourcesPerNode out, and set the resources in the runtime");
}

bool NamesGpus(const Field& resources) {
  for (const char* side : {"requests", "limits"}) {
    for (const auto [name, amount] : resources[side].members()) {
      if (name.find("gpu") != std::string_view::npos) return true;
    }
  }
  return false;
}

bool CommandSetsProcesses(const Workload& job) {
  return std::ranges::any_of(launch::ReadStartups(job), [](const launch::Startup& startup) {
    return std::ranges::any_of(startup.launchers, [](const launch::Launcher& launcher) {
      return launcher.program != launch::Program::kTorchrun || launcher.processes.name.starts_with('-');
    });
  });
}

// The merged pod no longer shows what resourcesPerNode replaced, so this reads the runtime itself.
void CheckReplacedGpus(const Workload& job, const Field& resources, Findings& out) {
  const Lookup runtime = RuntimeRef(job.root["spec"]["runtimeRef"]).Find(job.namespace_name, *job.context);
  if (!runtime.object) return;
  const Tree tree(*runtime.object);
  const RuntimeView written(JobSetView::Holder::kRuntime, tree.root()["spec"], RuntimeViewOf(job).release);
  const ReplicatedJob* entry = written.FindStep(kTrainerStep);
  const GpuRequest gpus = entry != nullptr ? GpusInLimits(entry->FindContainer(kNode)) : GpuRequest();
  if (gpus.count == 0) return;
  out.Warn(resources,
           fmt::format("before Trainer 2.3, resourcesPerNode replaces the runtime's {}, so the pods get none",
                       Count(gpus.count, "GPU")),
           fmt::format("add {}: {} to its limits", FieldName(gpus.field), gpus.count));
}

// The pod gets resourcesPerNode merged into the runtime's resources, but Trainer counts from resourcesPerNode alone.
void CheckGpusPerNode(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field trainer = job.root["spec"]["trainer"];
  const Field resources = trainer["resourcesPerNode"];
  if (!resources.is_object() || NamesGpus(resources)) return;
  if (view.release.before_2_3()) return CheckReplacedGpus(job, resources, out);
  if (trainer["numProcPerNode"] || !view.Uses("torch")) return;
  const ReplicatedJob* entry = view.FindStep(kTrainerStep);
  const GpuRequest gpus = entry != nullptr ? GpusInLimits(entry->FindContainer(kNode)) : GpuRequest();
  const Field cpu = resources["requests"]["cpu"] ? resources["requests"]["cpu"] : resources["limits"]["cpu"];
  const int64_t processes = std::max<int64_t>(Quantity::Read(cpu).value_or(Quantity()).units(), 1);
  if (gpus.count == 0 || processes == gpus.count || CommandSetsProcesses(job)) return;
  out.Warn(resources,
           fmt::format("resourcesPerNode leaves out the runtime's {}, so Trainer starts {} on each node, by its CPUs",
                       Count(gpus.count, "GPU"), processes == 1 ? "1 process" : fmt::format("{} processes", processes)),
           fmt::format("add {}: {} to its limits", FieldName(gpus.field), gpus.count));
}

void CheckMpiJob(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (!view.Uses("mpi")) return;
  const Field trainer = job.root["spec"]["trainer"];
  const Field nodes = trainer["numNodes"];
  const ReplicatedJob* workers = view.Find(kNode);
  const bool has_both = workers != nullptr && view.Find(kLauncher) != nullptr;
  if (view.launcher_is_node() && !has_both && nodes.integer() > 1) {
    out.Error(nodes, fmt::format("{} nodes need a runtime with both a \"launcher\" and a \"node\" job", Show(nodes)),
              "set numNodes to 1, or use another runtime");
  }
  if (view.launcher_is_node() && has_both && nodes.integer() == 1) {
    out.Warn(nodes, "1 node still starts two pods, the launcher and a worker, each with resourcesPerNode",
             "set numNodes to 2 to say so, or use a runtime with only a launcher");
  }
  if (has_both && StepOf(*workers) == kTrainerStep && trainer["command"]) {
    out.Warn(trainer["command"], "the runtime labels its MPI workers as the trainer, so this replaces their SSH server",
             "in the runtime, keep the trainer label on the launcher only");
  }
}

void CheckFluxNodes(const Workload& job, Findings& out) {
  const Field nodes = job.root["spec"]["trainer"]["numNodes"];
  if (const RuntimeView& view = RuntimeViewOf(job); !view.Uses("flux") || nodes || view.release.since_2_4()) return;
  out.Error(nodes, "a Flux job without numNodes makes Trainer's controller panic", "set spec.trainer.numNodes");
}

void CheckFluxName(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (!view.Uses("flux") || view.Find(kNode) == nullptr || job.name.empty()) return;
  CheckChildName(job, job.name + "-flux-entrypoint", NameFormat::kDnsLabel, "the volume", out);
}

void CheckVolcanoQueueName(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field queue = view.metadata["annotations"][volcano::kQueueAnnotation];
  if (!view.gang_policy["volcano"] || !queue.is_string() || !queue.text().empty()) return;
  out.Error(queue, "the name of the Volcano queue is empty", "name a queue, or remove the annotation");
}

constexpr Rule kFrameworkRules[] = {
    {{.id = "trainjob/managed-env",
      .why = "Trainer sets the variables by which nodes find each other. It refuses a torch, MPI or XGBoost job that "
             "sets one too, and in a JAX job the two clash.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {torch: {}}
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
  runtimeRef: {name: torch}
  trainer:
    env: [{name: PET_NNODES, value: "4"}])",
      .fix = "Remove the variable, and set numNodes or numProcPerNode.",
      .needs_context = true},
     {CheckManagedEnv}},
    {{.id = "trainjob/trainer",
      .severity = Severity::kWarning,
      .why = "Before 2.4, Trainer tells nodes how to find each other only if the job has spec.trainer. It silently "
             "drops those settings if the runtime has no place for them.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 4, torch: {}}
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
      .fix = "Add spec.trainer with numNodes, and use a runtime that has a trainer job.",
      .needs_context = true},
     {CheckTrainerTakesEffect}},
    {{.id = "trainjob/resource-claims",
      .why = "Until 2.3, Trainer builds the container's resources anew from resourcesPerNode, and the job runs without "
             "the devices that it or its runtime claimed. 2.4 refuses claims there, and cannot count a claim's GPUs.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  trainer:
    resourcesPerNode: {claims: [{name: gpus}]})",
      .fix =
          "On 2.4, use resourceClaimsPerNode and numProcPerNode. Before that, set claims, requests and limits in the "
          "runtime."},
     {CheckResourceClaimsSurvive}},
    {{.id = "trainjob/gpus-per-node",
      .severity = Severity::kWarning,
      .why =
          "Trainer 2.3 gives the pod the runtime's GPUs, but counts torch's processes from resourcesPerNode alone: one "
          "for each CPU there, or else one. Before 2.3 the pod loses the GPUs too.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec:
                  hostIPC: true
                  containers: [{name: node, image: "registry.example.com/train:1.0", resources: {limits: {nvidia.com/gpu: 8}}}]
---
kind: TrainJob
spec:
  runtimeRef: {name: torch}
  trainer:
    resourcesPerNode: {limits: {memory: 512Gi}})",
      .fix = "Write the GPUs in resourcesPerNode too.",
      .needs_context = true},
     {CheckGpusPerNode}},
    {{.id = "trainjob/mpi",
      .why = "Under MPI, numNodes sizes the job named node, and the command is for the launcher.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: mpi}
spec:
  mlPolicy: {mpi: {runLauncherAsNode: true}}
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
  runtimeRef: {name: mpi}
  trainer: {numNodes: 4})",
      .fix = "Use a runtime with a launcher job, labelled as the trainer, and a node job.",
      .needs_context = true},
     {CheckMpiJob}},
    {{.id = "trainjob/flux-nodes",
      .why =
          "Before 2.4, Trainer's controller panics on a Flux job that does not state numNodes, even a suspended one.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: flux}
spec:
  mlPolicy: {flux: {}}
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
  runtimeRef: {name: flux})",
      .fix = "Set spec.trainer.numNodes.",
      .crashes_operator = true,
      .needs_context = true},
     {CheckFluxNodes}},
    {{.id = "trainjob/flux-name",
      .why = "A Flux job's pods get a volume named NAME-flux-entrypoint, so its name may have 47 characters.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: flux}
spec:
  mlPolicy: {flux: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}}
---
kind: TrainJob
metadata: {name: molecular-dynamics-of-the-small-test-system-no-2}
spec:
  runtimeRef: {name: flux}
  trainer: {numNodes: 2})",
      .fix = "Shorten the name.",
      .needs_context = true},
     {CheckFluxName}},
    {{.id = "trainjob/volcano-queue",
      .why = "Trainer refuses an empty queue name when the runtime schedules with Volcano.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: gang}
spec:
  podGroupPolicy: {volcano: {}}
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
  runtimeRef: {name: gang}
  runtimePatches:
    - manager: example.com/queues
      trainingRuntimeSpec: {template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: ""}}}})",
      .fix = "Name a queue, or remove the annotation.",
      .needs_context = true},
     {CheckVolcanoQueueName}},
};

}  // namespace

RuleTable TrainJobFrameworkRules() { return kFrameworkRules; }

}  // namespace jobgate
