// What a TrainingRuntime or ClusterTrainingRuntime must meet beyond the rules of the JobSet in it.
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr std::string_view kSteps[] = {kTrainerStep, kInitializerSteps[0].name, kInitializerSteps[1].name};

void CheckElasticPolicy(const Field& policy, Findings& out) {
  const Field elastic = policy["torch"]["elasticPolicy"];
  if (!elastic) return;
  if (policy["numNodes"]) {
    out.Error(policy["numNodes"], "numNodes cannot be used together with torch.elasticPolicy", "remove one of them");
  }
  const auto least = elastic["minNodes"].integer();
  const auto most = elastic["maxNodes"].integer();
  if (least && most && *most < *least) {
    out.Warn(elastic["maxNodes"], fmt::format("maxNodes is {}, below the minNodes of {}", *most, *least), "swap them");
  }
}

void CheckMlPolicy(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field& policy = view.ml_policy;
  for (const Framework& framework : Frameworks()) {
    if (!policy[framework.name]) continue;
    CheckProcessesPerNode(policy[framework.name]["numProcPerNode"], out);
    if (&framework == view.framework) continue;
    out.Error(policy[framework.name],
              fmt::format("the runtime is for both {} and {}", view.framework->name, framework.name),
              "keep one, and make another runtime for the other");
  }
  if (const Field nodes = policy["numNodes"]; nodes.integer().value_or(1) < 1) {
    out.Warn(nodes, fmt::format("Trainer takes {} nodes to mean 1", Show(nodes)), "set it to 1 or more");
  }
  CheckElasticPolicy(policy, out);
}

// What Trainer 2.4 asks of every job of a runtime.
void CheckJobSince24(const ReplicatedJob& entry, Findings& out) {
  constexpr size_t kLongestName = 20;
  CheckAtLeast(entry.field["replicas"], 1, out);
  if (entry.name.size() <= kLongestName) return;
  out.Error(entry.field["name"], fmt::format("the job name {} has {} characters", Quote(entry.name), entry.name.size()),
            fmt::format("shorten it to {}, the most that Trainer takes since 2.4", kLongestName));
}

void CheckStep(const ReplicatedJob& entry, TrainerRelease release, Findings& out) {
  if (release.since_2_4()) CheckJobSince24(entry, out);
  const std::string_view step = StepOf(entry);
  const std::string_view container = ContainerOfStep(step);
  if (container.empty()) {
    CheckOneOf(entry.field["template"]["metadata"]["labels"][kStepLabel], kSteps, out, Severity::kWarning);
    return;
  }
  if (const Field replicas = entry.field["replicas"]; replicas.integer().value_or(1) != 1 && !release.since_2_4()) {
    std::string fix = step == kTrainerStep ? "remove replicas, and set mlPolicy.numNodes" : "remove replicas";
    if (!release.from_crd && replicas.integer() > 1)
      fix += "; for Trainer 2.4, which takes more, give lint its CRD with --crd";
    out.Error(replicas, fmt::format("the {} job must have 1 replica, not {}", step, Show(replicas)), std::move(fix));
  }
  const Field containers = entry.pod["spec"]["containers"];
  if (!containers.find("name", container) && !out.Broken(containers)) {
    out.Error(containers, fmt::format("the {} job has no container named {}", step, Quote(container)),
              fmt::format("name its main container {}", container));
  }
}

void CheckSteps(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  bool misspelt = false;
  for (const ReplicatedJob& entry : view.jobs) {
    CheckStep(entry, view.release, out);
    misspelt = misspelt || (!StepOf(entry).empty() && ContainerOfStep(StepOf(entry)).empty());
  }
  const Field list = view.spec["replicatedJobs"];
  if (view.FindStep(kTrainerStep) != nullptr || view.jobs.empty() || misspelt || out.Broken(list)) return;
  out.Warn(list, "no job is labelled as the trainer, so a TrainJob's image, command and nodes would be ignored",
           fmt::format("add the label {}: trainer to one job's template.metadata", kStepLabel));
}

void CheckLeaderAddress(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const ReplicatedJob* trainer = view.FindStep(kTrainerStep);
  if (view.framework == nullptr || trainer == nullptr) return;
  const Field network = view.spec["network"];
  if (network["enableDNSHostnames"].boolean() == false) {
    out.Warn(network["enableDNSHostnames"], "without host names, the nodes cannot find each other", "remove it");
  }
  if (!view.framework->has_leader) return;
  const auto warn = [&](const Field& field, const char* fix) {
    out.Warn(field,
             fmt::format("{} nodes look for their leader at NAME-node-0-0.NAME, which does not exist when {} is {}",
                         view.framework->name, FieldName(field), Show(field)),
             fix);
  };
  if (trainer->name != kNode) warn(trainer->field["name"], "name the trainer's job node");
  if (!trainer->indexed) warn(trainer->spec["completionMode"], "remove completionMode");
  if (!network["subdomain"].text().empty()) warn(network["subdomain"], "remove the subdomain");
}

void CheckGangPolicy(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field& policy = view.gang_policy;
  if (view.release.since_2_4()) CheckAtLeast(policy["coscheduling"]["scheduleTimeoutSeconds"], 0, out);
  if (!policy["coscheduling"] || !policy["volcano"]) return;
  out.Add(view.release.since_2_4() ? Severity::kError : Severity::kWarning, policy.origin(),
          "with both coscheduling and volcano, a job gets two pod groups and may stay pending",
          "keep the one for the scheduler that places these pods");
}

// Trainer's spec.scheduling is like JobSet's, but allows less in the group of a single Job.
void CheckGroupOfOneJob(const RuntimeView& view, const Field& group, Findings& out) {
  const ReplicatedJob* entry = view.Find(group["targetReplicatedJobs"].item(0).text());
  if (!group["job"] || entry == nullptr) return;
  if (entry->replicas > 1) {
    out.Error(
        group["job"],
        fmt::format("Trainer makes no group for each of the {} replicas of {}", entry->replicas, Quote(entry->name)),
        "remove job, so that they share one group");
  }
  if (const Field count = group["job"]["schedulingPolicy"]["gang"]["minCount"]) {
    out.Error(count, "Trainer sets minCount itself, from numNodes", "remove it");
  }
  for (const Field claim : group["job"]["resourceClaims"].items()) {
    if (!FindDifference(claim, entry->pod["spec"]["resourceClaims"].find("name", claim["name"].text()))) continue;
    out.Error(claim,
              fmt::format("the pods of {} do not declare the claim {} in the same way", Quote(entry->name),
                          Show(claim["name"])),
              "copy this entry to their resourceClaims");
  }
}

void CheckRuntimeScheduling(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (!view.scheduling || out.Broken(view.scheduling)) return;
  for (const Field& other : {view.gang_policy, view.spec["scheduling"]}) {
    if (other) out.Error(other, "spec.scheduling puts these pods in groups already", "remove one of the two");
  }
  CheckPodGroups(view, view.scheduling, out);
  if (view.scheduling["replicatedJobs"].size() > kMostPodGroups) return;
  for (const Field group : view.scheduling["replicatedJobs"].items()) CheckGroupOfOneJob(view, group, out);
  if (!view.scheduling["schedulingPolicy"]["basic"]) CheckOneGroupCanStart(view, view.scheduling, out);
}

void CheckVolumesLeftToJobs(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const auto claims = ClaimTemplateNames(view.spec);
  for (const Role& role : job.roles) {
    if (out.Broken(role.spec["volumes"])) continue;
    for (const auto& [volume, mount] : UndeclaredMounts(role)) {
      if (claims.contains(volume) || TrainerAddsVolume(view, role.name, volume)) continue;
      out.Warn(mount["name"],
               fmt::format("the pod has no volume named {}, so only a TrainJob that adds it can run", Quote(volume)),
               "add it to volumes, unless each TrainJob is meant to");
    }
  }
}

void CheckRuntimeUpdate(const Workload& job, const Workload& before, Findings& out) {
  CheckFrozenJobSetFields(ViewOf(job), ViewOf(before), out);
}

constexpr Rule kRuntimeRules[] = {
    {{.id = "runtime/ml-policy",
      .why = "A runtime is for one framework, with counts of nodes and processes that can run.",
      .example = R"(kind: TrainingRuntime
spec:
  mlPolicy: {torch: {}, mpi: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Keep one of torch, mpi, jax, xgboost and flux, and use counts of 1 or more."},
     {CheckMlPolicy}},
    {{.id = "runtime/steps",
      .why = "Trainer finds the job to fill in by its trainjob-ancestor-step label, and the container by its name. "
             "Before 2.4 such a job has one replica. Since then, any job has at least one, and a name of up to 20 "
             "characters.",
      .example = R"(kind: TrainingRuntime
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: pytorch, image: "registry.example.com/torch:2.5"}]}}})",
      .fix = "Label one job as trainer, name its container node, and leave replicas out."},
     {CheckSteps}},
    {{.id = "runtime/leader-address",
      .severity = Severity::kWarning,
      .why = "Trainer tells every node that the leader is NAME-node-0-0.NAME, whatever the runtime calls its job or "
             "subdomain. The nodes then wait for a host that does not exist.",
      .example = R"(kind: TrainingRuntime
spec:
  mlPolicy: {torch: {}}
  template:
    spec:
      network: {subdomain: train}
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Name the trainer's job node, and leave network.subdomain out."},
     {CheckLeaderAddress}},
    {{.id = "runtime/scheduling",
      .why =
          "Trainer 2.4 can put a job's pods in Kubernetes' own pod groups. It refuses a runtime whose groups overlap, "
          "leave a job out or could never start, or that has another gang scheduler too.",
      .example = R"(kind: TrainingRuntime
spec:
  scheduling: {}
  podGroupPolicy: {volcano: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Use spec.scheduling alone, with either one policy for all jobs or one entry that names each."},
     {CheckRuntimeScheduling}},
    {{.id = "runtime/gang-policy",
      .why = "Each gang scheduler gets its own pod group, but only one of them places the pods. Trainer refuses that "
             "since 2.4.",
      .example = R"(kind: TrainingRuntime
spec:
  podGroupPolicy: {coscheduling: {}, volcano: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Keep one of coscheduling and volcano."},
     {CheckGangPolicy}},
    {{.id = "runtime/undeclared-volume",
      .severity = Severity::kWarning,
      .why = "A runtime may mount a volume that each TrainJob supplies, but a TrainJob that does not gets no pod.",
      .example = R"(kind: TrainingRuntime
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, volumeMounts: [{name: data, mountPath: /data}]}]}}})",
      .fix = "Declare the volume in the runtime."},
     {CheckVolumesLeftToJobs}},
    {{.id = "runtime/immutable",
      .why = "A runtime inherits JobSet's schema, in which the network, the policies and dependsOn cannot change.",
      .example = R"(kind: TrainingRuntime
spec:
  template:
    spec:
      failurePolicy: {maxRestarts: 1}
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}}
---
kind: TrainingRuntime
spec:
  template:
    spec:
      failurePolicy: {maxRestarts: 3}
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Create the changed runtime under a new name."},
     {.on_update = CheckRuntimeUpdate}},
};

}  // namespace

RuleTable RuntimeRules() { return kRuntimeRules; }

void CheckProcessesPerNode(const Field& field, Findings& out) {
  if (!field.is_string()) {
    CheckAtLeast(field, 1, out);
  } else if (!Contains({"auto", "cpu", "gpu"}, field.text())) {
    out.Error(field, fmt::format("numProcPerNode cannot be the text {}", Show(field)),
              "write a number without quotes, or remove it to get one process for each GPU");
  }
}

}  // namespace jobgate
