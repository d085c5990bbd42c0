#include "base/text.h"
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"

// Faults in a runtime's mlPolicy that stop its TrainJobs, and so are reported for both.
namespace jobgate {
namespace {

void CheckEnvInjection(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field targets = view.ml_policy["torch"]["envInjection"]["targets"];
  if (out.Broken(targets)) return;
  for (const Field target : targets.items()) {
    if (!CheckJobExists(view, target["jobName"], out)) continue;
    const ReplicatedJob& entry = *view.Find(target["jobName"].text());
    for (const Field name : target["containerNames"].items()) {
      if (name.text() == kNode) {
        out.Error(name, "the container \"node\" gets these variables anyway, and may not be listed", "remove it");
      } else if (!entry.FindContainer(name.text()) && !out.Broken(entry.pod["spec"]["containers"])) {
        out.Error(name, fmt::format("job {} has no container named {}", Quote(entry.name), Show(name)),
                  "name one of its containers or init containers");
      }
    }
  }
}

void CheckMpiImplementation(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  const Field implementation = view.ml_policy["mpi"]["mpiImplementation"];
  if (!implementation.is_string() || !implementation.text().empty() || view.Find(kLauncher) == nullptr) return;
  out.Error(implementation, "mpiImplementation is empty, and Trainer then builds no JobSet", "set it to OpenMPI");
}

void CheckFrameworkReplicas(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (!view.release.since_2_4() || view.framework == nullptr || view.Uses("jax")) return;
  for (const ReplicatedJob& entry : view.jobs) {
    const bool is_wired =
        view.Uses("mpi") ? entry.name == kLauncher || entry.name == kNode : StepOf(entry) == kTrainerStep;
    if (!is_wired || entry.replicas <= 1) continue;
    out.Error(entry.field["replicas"],
              fmt::format("under {}, job {} must have 1 replica, not {}", view.framework->name, Quote(entry.name),
                          entry.replicas),
              "remove replicas, and set numNodes");
  }
}

constexpr Rule kRuntimePolicyRules[] = {
    {{.id = "runtime/framework-replicas",
      .why = "Trainer 2.4 runs several replicas of the trainer only for JAX, or with no framework. It stores any other "
             "such runtime, and refuses each of its TrainJobs.",
      .example = R"(kind: TrainingRuntime
spec:
  mlPolicy: {torch: {}}
  scheduling: {}  # Only 2.4 has this field.
  template:
    spec:
      replicatedJobs:
        - name: node
          replicas: 2
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "Leave replicas out, and set numNodes."},
     {CheckFrameworkReplicas}},
    {{.id = "runtime/env-injection",
      .why = "Trainer refuses every TrainJob whose runtime injects torch variables into a container that it lacks.",
      .example = R"(kind: TrainingRuntime
spec:
  mlPolicy:
    torch: {envInjection: {targets: [{jobName: node, containerNames: [preflight]}]}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}})",
      .fix = "List containers or init containers of that job, other than node."},
     {CheckEnvInjection}},
    {{.id = "runtime/mpi-implementation",
      .why = "The CRD takes an empty mpiImplementation, but Trainer can set up a launcher only for OpenMPI.",
      .example = R"(kind: TrainingRuntime
spec:
  mlPolicy:
    mpi: {mpiImplementation: ""}
  template:
    spec:
      replicatedJobs:
        - name: launcher
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node}]}}})",
      .fix = "Set it to OpenMPI, or leave it out."},
     {CheckMpiImplementation}},
};

}  // namespace

RuleTable RuntimePolicyRules() { return kRuntimePolicyRules; }

}  // namespace jobgate
