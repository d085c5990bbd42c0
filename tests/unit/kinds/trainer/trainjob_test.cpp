#include <gmock/gmock.h>

#include "kinds/trainer/fixtures.h"

namespace jobgate::test {
namespace {

using ::testing::HasSubstr;

const std::string kRuntimeJobs = "/spec/template/spec/replicatedJobs";
const std::string kPerNode = "/spec/trainer/resourcesPerNode";
const std::string kPatches = "/spec/runtimePatches";

Changes MpiRuntime() {
  return {{"/spec/mlPolicy", "{numNodes: 1, mpi: {runLauncherAsNode: true}}"},
          {kRuntimeJobs + "/0", ReplicatedJobYaml("node", "node")},
          {kRuntimeJobs + "/1", ReplicatedJobYaml("launcher", "node", "trainer")}};
}

Changes RuntimeWithDataset() {
  return {{kRuntimeJobs + "/1", ReplicatedJobYaml("dataset-initializer", "dataset-initializer", "dataset-initializer")},
          {kRuntimeJobs + "/1/template/spec/template/spec/volumes", "[{name: initializer, emptyDir: {}}]"},
          {kRuntimeJobs + "/1/template/spec/template/spec/containers/0/volumeMounts",
           "[{name: initializer, mountPath: /w}]"}};
}

Verdict JudgeMerged(const Changes& runtime, const Changes& job, std::string_view policy = "") {
  Gate gate = policy.empty() ? Gate() : Gate(policy);
  gate.context.Add(kClusterRuntimes, RuntimeWith(runtime));
  return gate.Create(TrainJobWith(job));
}

// "error PATH" for each finding: which pod rule finds a fault is not this folder's business.
Strings Places(const Verdict& verdict) {
  Strings lines = Brief(verdict);
  for (std::string& line : lines) line.erase(line.find(' '), line.find(' ', line.find(' ') + 1) - line.find(' '));
  return lines;
}

TEST(TrainJob, IsNotCopiedWithoutBoundIntoARuntimeOfManyJobs) {
  Changes runtime;
  std::string targets;
  for (int i = 1; i <= 40; ++i) {
    const std::string name = "job" + std::to_string(i);
    runtime.emplace_back(kRuntimeJobs + "/" + std::to_string(i), ReplicatedJobYaml(name, "node", "trainer"));
    targets += "{name: " + name + "},";
  }
  const auto errors = [&](const Changes& job) {
    Strings lines = Brief(JudgeMerged(runtime, job));
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("error"); });
    return lines;
  };
  const auto args = [](size_t bytes) { return Changes{{"/spec/trainer/args", "[" + std::string(bytes, 'x') + "]"}}; };
  const std::string patch = "[{targetJobs: [" + targets + "], spec: {volumes: [{name: v, hostPath: {path: /" +
                            std::string(500'000, 'x') + "}}]}}]";
  const Strings refused = {"error trainjob/lengths spec"};

  EXPECT_EQ(errors(args(30'000)), Strings());
  EXPECT_EQ(errors(args(500'000)), refused);
  EXPECT_EQ(errors({{"/spec/podTemplateOverrides", patch}}), refused);
}

TEST(TrainJob, MergedWithItsRuntimePointsAtWhatTheUserCanChange) {
  const Changes gpu_runtime = {
      {"POD/hostIPC", "true"},
      {"POD/containers/0/resources", "{requests: {nvidia.com/gpu: 2}, limits: {nvidia.com/gpu: 2}}"}};
  const Changes mounting_runtime = {{"POD/containers/0/volumeMounts", "[{name: data, mountPath: /data}]"}};
  const Changes flux = {{"/spec/mlPolicy", "{flux: {}}"}};
  const std::string gpu_limit = "error spec.trainer.resourcesPerNode.limits[\"nvidia.com/gpu\"]";
  const struct {
    const char* name;
    Changes runtime;
    Changes job;
    Strings findings;
  } cases[] = {
      {"valid", {}, {}, {}},
      {"no spec", {}, {{"/spec", "null"}}, {"error spec.runtimeRef"}},
      {"name that just fits", {}, {{"/metadata/name", std::string(48, 'a')}}, {}},
      {"name one too long", {}, {{"/metadata/name", std::string(49, 'a')}}, {"error metadata.name"}},
      {"eleven nodes",
       {},
       {{"/metadata/name", std::string(48, 'a')}, {"/spec/trainer/numNodes", "11"}},
       {"error metadata.name"}},
      {"name with a launcher", MpiRuntime(), {{"/metadata/name", std::string(45, 'a')}}, {"error metadata.name"}},
      {"name with an initializer",
       RuntimeWithDataset(),
       {{"/metadata/name", std::string(34, 'a')}},
       {"error metadata.name"}},
      {"name with Flux", flux, {{"/metadata/name", std::string(48, 'a')}}, {"error metadata.name"}},
      {"negative nodes", {}, {{"/spec/trainer/numNodes", "-1"}}, {"error spec.trainer.numNodes"}},
      {"too many nodes", {}, {{"/spec/trainer/numNodes", "100001"}}, {"error spec.trainer.numNodes"}},
      {"mistyped nodes", {}, {{"/spec/trainer/numNodes", "two"}}, {"error spec.trainer.numNodes"}},
      {"no image anywhere",
       {{"POD/containers/0/image", "null"}},
       {{"/spec/trainer/image", "null"}},
       {"error spec.trainer.image"}},
      {"bad variable",
       {{"POD/containers/0/env", "[{name: A}]"}},
       {{"/spec/trainer/env", "[{name: B=C}]"}},
       {"error spec.trainer.env[0].name"}},
      {"a variable replaces the runtime's whole",
       {{"POD/containers/0/env", "[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"}},
       {{"/spec/trainer/env", "[{name: A, value: b}]"}},
       {}},
      {"GPU request alone", {}, {{kPerNode, "{requests: {nvidia.com/gpu: 2}}"}}, {gpu_limit}},
      {"the runtime's limit serves", gpu_runtime, {{kPerNode, "{requests: {nvidia.com/gpu: 2}}"}}, {}},
      {"the runtime's request stays",
       gpu_runtime,
       {},
       {"error spec.trainer.resourcesPerNode.requests[\"nvidia.com/gpu\"]"}},
      {"but not before 2.2", {gpu_runtime[0], {"/spec/mlPolicy/torch/numProcPerNode", "auto"}}, {}, {}},
      {"the runtime's warnings are its own",
       {{"POD/containers/0/resources", "{requests: {ephemeral-storage: 512m}}"}, {kRuntimeJobs + "/0/name", "worker"}},
       {},
       {}},
      {"the runtime's errors stop the job", mounting_runtime, {}, {"error spec.runtimeRef"}},
      {"unless a patch mends them",
       mounting_runtime,
       {{kPatches, PodPatchYaml("{volumes: [{name: data, emptyDir: {}}]}")}},
       {}},
      {"a patched volume keeps its old source",
       {{"POD/volumes", "[{name: a, emptyDir: {}}, {name: data, emptyDir: {}}]"}},
       {{kPatches, PodPatchYaml("{volumes: [{name: data, persistentVolumeClaim: {claimName: c}}]}")}},
       {"error PATCH.volumes[0].persistentVolumeClaim"}},
      {"mount without a volume",
       {},
       {{kPatches, PodPatchYaml("{containers: [{name: node, volumeMounts: [{name: x, mountPath: /x}]}]}")}},
       {"error PATCH.containers[0].volumeMounts[0].name"}},
      {"an empty list clears nothing",
       {{"POD/tolerations", "[{key: a, operator: Maybe}]"}},
       {{kPatches, PodPatchYaml("{tolerations: []}")}},
       {"error spec.runtimeRef"}},
      {"resources without an mlPolicy",
       {{"/spec/mlPolicy", "null"}},
       {{kPerNode, "{requests: {cpu: 8}}"}},
       {"warning spec.trainer.resourcesPerNode"}},
      {"claims are dropped",
       {{"POD/resourceClaims", "[{name: gpus, resourceClaimTemplateName: t}]"},
        {"POD/containers/0/resources/claims", "[{name: gpus}]"}},
       {},
       {"warning spec.trainer.resourcesPerNode"}},
      {"unknown job", {}, {{kPatches, PodPatchYaml("{}", "worker")}}, {"error PATCHED.name"}},
      {"unknown container",
       {},
       {{kPatches, PodPatchYaml("{containers: [{name: main}]}")}},
       {"error PATCH.containers[0].name"}},
      {"override of 2.0",
       {},
       {{"/spec/podSpecOverrides", "[{targetJobs: [{name: node}], serviceAccountName: My_Account}]"}},
       {"error spec.podSpecOverrides[0].serviceAccountName"}},
      {"override of 2.1",
       {},
       {{"/spec/podTemplateOverrides", "[{targetJobs: [{name: node}], metadata: {labels: {a: b c}}}]"}},
       {"error spec.podTemplateOverrides[0].metadata.labels.a"}},
      {"dataset",
       RuntimeWithDataset(),
       {{"/spec/initializer", "{dataset: {storageUri: 'hf://a/b', secretRef: {name: s}}}"}},
       {}},
      {"no repository",
       RuntimeWithDataset(),
       {{"/spec/initializer", "{dataset: {storageUri: 'hf://a'}}"}},
       {"warning spec.initializer.dataset.storageUri"}},
      {"no model job",
       RuntimeWithDataset(),
       {{"/spec/initializer", "{model: {storageUri: 'hf://a/b'}}"}},
       {"error spec.initializer.model"}},
      {"torch's variable", {}, {{"/spec/trainer/env", "[{name: PET_NNODES}]"}}, {"error spec.trainer.env[0].name"}},
      {"another framework's", MpiRuntime(), {{"/spec/trainer/env", "[{name: PET_NNODES}]"}}, {}},
      {"one fault in two MPI pods",
       MpiRuntime(),
       {{kPerNode, "{limits: {memory: 512m}}"}},
       {"warning spec.trainer.resourcesPerNode.limits.memory"}},
      {"one MPI node", MpiRuntime(), {{"/spec/trainer/numNodes", "1"}}, {"warning spec.trainer.numNodes"}},
      {"Flux without nodes", flux, {{"/spec/trainer/numNodes", "null"}}, {"error spec.trainer.numNodes"}},
  };
  for (const auto& c : cases) EXPECT_EQ(Places(JudgeMerged(c.runtime, c.job)), c.findings) << c.name;
}

TEST(TrainJob, AFaultOfTheRuntimeSaysWhereItIs) {
  const Verdict verdict =
      JudgeMerged({{"/spec/template/spec/successPolicy", "{operator: All, targetReplicatedJobs: [x]}"}}, {});
  ASSERT_EQ(verdict.findings.size(), 1);
  EXPECT_THAT(verdict.findings[0].message, HasSubstr("in runtime \"torch\", at spec.template.spec.successPolicy"));
  EXPECT_TRUE(verdict.findings[0].needs_context);
}

TEST(TrainJob, WithoutItsRuntimeIsRefusedOnlyForWhatNoRuntimeCouldMend) {
  const struct {
    const char* name;
    Changes job;
    Strings findings;
  } cases[] = {
      {"reference alone", {{"/spec/trainer", "null"}}, {}},
      {"likely too long", {{"/metadata/name", std::string(49, 'a')}}, {"warning metadata.name"}},
      {"surely too long", {{"/metadata/name", std::string(52, 'a')}}, {"error metadata.name"}},
      {"too long for its initializer",
       {{"/metadata/name", std::string(34, 'a')}, {"/spec/initializer", "{dataset: {storageUri: 's3://a'}}"}},
       {"error metadata.name"}},
      {"GPU request alone",
       {{kPerNode, "{requests: {nvidia.com/gpu: 2}}"}},
       {"warning spec.trainer.resourcesPerNode.limits[\"nvidia.com/gpu\"]"}},
      {"request above limit",
       {{kPerNode, "{requests: {cpu: 2}, limits: {cpu: 1}}"}},
       {"error spec.trainer.resourcesPerNode.requests.cpu"}},
      {"a sidecar and a volume of the runtime's",
       {{kPatches,
         PodPatchYaml("{containers: [{name: exporter, volumeMounts: [{name: x, mountPath: /x}]}]}", "launcher")}},
       {}},
      {"a job with no container patched", {{kPatches, PodPatchYaml("{nodeSelector: {a: b}}", "launcher")}}, {}},
      {"a bad patch",
       {{kPatches, PodPatchYaml("{tolerations: [{operator: Maybe, key: a}]}", "launcher")}},
       {"error PATCH.tolerations[0].operator"}},
  };
  for (const auto& c : cases) {
    const Verdict verdict = Gate().Create(TrainJobWith(c.job));
    EXPECT_EQ(Places(verdict), c.findings) << c.name;
    EXPECT_THAT(verdict.unchecked, HasSubstr("\"torch\"")) << c.name;
  }
}

TEST(TrainJob, AnAbsentRuntimeIsAWarningThatKnowsOfTheOtherKind) {
  Gate gate;
  gate.context.complete = true;
  gate.context.Add(kRuntimes, RuntimeWith({{"/kind", "TrainingRuntime"}, {"/metadata/namespace", "default"}}));
  const Verdict verdict = gate.Create(TrainJobWith({}));
  ASSERT_EQ(Brief(verdict), Strings{"warning trainjob/runtime-exists spec.runtimeRef.name"});
  EXPECT_THAT(verdict.findings[0].fix, HasSubstr("kind to TrainingRuntime"));
  EXPECT_EQ(Brief(gate.Create(TrainJobWith({{"/spec/runtimeRef/kind", "TrainingRuntime"}}))), Strings{});
}

TEST(TrainJob, LimitsCountItMergedWithItsRuntime) {
  const Changes eight_gpus = {{"POD/containers/0/resources", "{limits: {nvidia.com/gpu: 8}}"}};
  const std::pair<std::string, std::string> no_resources{kPerNode, "null"};
  const struct {
    const char* name;
    Changes runtime;
    Changes job;
    Decision decision;
  } cases[] = {
      {"the runtime's GPUs", eight_gpus, {no_resources, {"/spec/trainer/numNodes", "8"}}, Decision::kAllow},
      {"one node more", eight_gpus, {no_resources, {"/spec/trainer/numNodes", "9"}}, Decision::kDeny},
      {"the runtime's nodes",
       {{"/spec/mlPolicy/numNodes", "65"}},
       {{"/spec/trainer/numNodes", "null"}},
       Decision::kDeny},
      {"the launcher is one of the nodes", MpiRuntime(), {{"/spec/trainer/numNodes", "64"}}, Decision::kAllow},
      {"and has GPUs too", MpiRuntime(), {{"/spec/trainer/numNodes", "65"}}, Decision::kDeny},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(JudgeMerged(c.runtime, c.job, "limits: {resources: {nvidia.com/gpu: 64}}").decision, c.decision)
        << c.name;
  }
}

TEST(TrainJob, PolicyHoldsWithoutTheRuntime) {
  const Gate gate(R"(
limits: {resources: {nvidia.com/gpu: 64}}
allowedRegistries: [registry.example.com]
forbidPrivileged: true
forbidHostPaths: true
custom:
  - {name: pull, target: container, schema: {required: [imagePullPolicy]}, message: no pull policy, fix: set one})");
  const struct {
    const char* name;
    Changes job;
    Strings findings;
  } cases[] = {
      {"at the limit", {{"/spec/trainer/numNodes", "64"}}, {}},
      {"above it", {{"/spec/trainer/numNodes", "65"}}, {"error spec.trainer.numNodes"}},
      {"the runtime's image", {{"/spec/trainer/image", "null"}}, {}},
      {"a foreign image", {{"/spec/trainer/image", "ubuntu:24.04"}}, {"error spec.trainer.image"}},
      {"host path",
       {{kPatches, PodPatchYaml("{volumes: [{name: h, hostPath: {path: /data}}]}", "launcher")}},
       {"error PATCH.volumes[0].hostPath"}},
      {"privileged",
       {{kPatches, PodPatchYaml("{initContainers: [{name: setup, securityContext: {privileged: true}}]}", "launcher")}},
       {"error PATCH.initContainers[0].securityContext.privileged"}},
  };
  for (const auto& c : cases) {
    // What the runtime may add is not checked.
    Strings expected = c.findings;
    expected.emplace_back("warning spec.runtimeRef");
    EXPECT_EQ(Places(gate.Create(TrainJobWith(c.job))), expected) << c.name;
  }
}

TEST(TrainJob, TorchTuneHasARecipeForOnlySomeJobs) {
  const struct {
    const char* runtime;
    const char* trainer;
    Strings findings;
  } cases[] = {
      {"torchtune-llama3.2-1b", "{args: [epochs=2]}", {}},
      {"torchtune", "{}", {"error spec.runtimeRef.name"}},
      {"torchtune-llama3.2-1b", "{numNodes: 2}", {"error spec.trainer.numNodes"}},
      {"torchtune-llama3.3-70b", "{numNodes: 2}", {}},
      {"torchtune-llama3.3-70b",
       "{numNodes: 2, args: ['model.lora_attn_modules=[q_proj]']}",
       {"error spec.trainer.numNodes"}},
      {"torchtune-llama3.2-3b", "{args: [model.quantize_base=True]}", {"error spec.trainer.args[0]"}},
      {"torchtune-llama3.2-3b", "{args: [model.quantize_base=True, model.use_dora=True]}", {}},
      {"torchtune-llama3.2-3b",
       "{args: [model.quantize_base=True], resourcesPerNode: {limits: {nvidia.com/gpu: 1}}}",
       {}},
      {"torchtune-qwen2.5-1.5b", "{args: [model.quantize_base=True]}", {"error spec.trainer.args[0]"}},
      {"torchtune-qwen2.5-1.5b", "{args: [output_dir=/tmp]}", {"error spec.trainer.args[0]"}},
  };
  for (const auto& c : cases) {
    const Changes job = {
        {"/spec/runtimeRef/name", c.runtime}, {"/spec/trainer", c.trainer}, {"/spec/trainer/command", "[tune, run]"}};
    EXPECT_EQ(Places(JudgeMerged({{"/metadata/name", c.runtime}}, job)), c.findings) << c.runtime << c.trainer;
  }
}

TEST(TrainJob, ASecondApplyKeepsTheQuantitiesAsTrainerRespeltThem) {
  const Json stored = TrainJobWith({{kPerNode, "{limits: {cpu: '8', memory: 1Gi}}"}});
  EXPECT_EQ(Gate().Stored(TrainJobWith({{kPerNode, "{limits: {cpu: 8, memory: 1024Mi}}"}}), &stored), stored);
  const Json changed = TrainJobWith({{kPerNode, "{limits: {cpu: 4, memory: 1Gi}}"}});
  EXPECT_EQ(Gate().Stored(changed, &stored), changed);
}

TEST(TrainJob, AllowsOnlyTheUpdatesThatTrainerDoes) {
  const std::pair<std::string, std::string> suspended{"/spec/suspend", "true"};
  const std::pair<std::string, std::string> pool_a{kPatches, PodPatchYaml("{nodeSelector: {pool: a}}")};
  const std::pair<std::string, std::string> pool_b{kPatches, PodPatchYaml("{nodeSelector: {pool: b}}")};
  const std::pair<std::string, std::string> old_version{"/spec/labels", "{a: b}"};
  const struct {
    const char* name;
    Changes before;
    Changes now;
    Strings findings;
  } cases[] = {
      {"the CRD's defaults", {{"/spec/runtimeRef/kind", "ClusterTrainingRuntime"}}, {}, {}},
      {"runtime", {}, {{"/spec/runtimeRef/name", "jax"}}, {"error spec.runtimeRef.name"}},
      {"nodes", {suspended}, {suspended, {"/spec/trainer/numNodes", "4"}}, {"error spec.trainer.numNodes"}},
      {"order of variables",
       {{"/spec/trainer/env", "[{name: A}, {name: B}]"}},
       {{"/spec/trainer/env", "[{name: B}, {name: A}]"}},
       {}},
      {"order of arguments",
       {{"/spec/trainer/args", "[a, b]"}},
       {{"/spec/trainer/args", "[b, a]"}},
       {"error spec.trainer.args[0]"}},
      {"nodes before 2.2", {old_version}, {old_version, {"/spec/trainer/numNodes", "4"}}, {}},
      {"a patch's time", {pool_a, {kPatches + "/0/time", "'2026-01-02T03:04:05Z'"}}, {pool_a}, {}},
      {"placement while resuming", {suspended, pool_a}, {pool_b}, {}},
      {"placement while running", {pool_a}, {pool_b}, {"error PATCH.nodeSelector.pool"}},
      {"service account",
       {suspended, {kPatches, PodPatchYaml("{serviceAccountName: a}")}},
       {suspended, {kPatches, PodPatchYaml("{serviceAccountName: b}")}},
       {"error PATCH.serviceAccountName"}},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Places(Gate().Update(TrainJobWith(c.now), TrainJobWith(c.before))), c.findings) << c.name;
  }
}

}  // namespace
}  // namespace jobgate::test
