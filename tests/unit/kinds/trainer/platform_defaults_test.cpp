#include "kinds/trainer/fixtures.h"

namespace jobgate::test {
namespace {

constexpr std::string_view kAllDefaults = R"(
defaults:
  queue: research
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 60
  env: {NCCL_DEBUG: WARN, PET_NNODES: "9"}
  imagePullSecrets: [registry]
  sharedMemory: {}
  gpuPods:
    nodeSelector: {pool: gpu}
    tolerations: [{key: nvidia.com/gpu, operator: Exists}])";

Gate DefaultingGate(const Changes& runtime, std::string_view policy = kAllDefaults) {
  Gate gate(policy);
  gate.context.Add(kClusterRuntimes, RuntimeWith(runtime));
  return gate;
}

Json PatchedPod(const Json& entry) {
  return entry.at("/trainingRuntimeSpec/template/spec/replicatedJobs/0/template/spec/template/spec"_json_pointer);
}

// As Trainer's mutator leaves it.
Json StampedByTrainer(Json job) {
  if (!job["spec"].contains("runtimePatches")) return job;
  for (Json& entry : job["spec"]["runtimePatches"]) entry["time"] = "2026-01-02T03:04:05Z";
  return job;
}

TEST(TrainJobDefaults, GoToTheTrainerAndToAPatchOfOurOwn) {
  const Gate gate = DefaultingGate({{"POD/tolerations", "[{key: spot, operator: Exists}]"}});
  const Json spec =
      gate.Stored(TrainJobWith({{"/spec/runtimePatches", PodPatchYaml("{serviceAccountName: a}")}}))["spec"];
  EXPECT_EQ(spec["trainer"]["env"], Yaml("[{name: NCCL_DEBUG, value: WARN}]"));
  EXPECT_EQ(spec["activeDeadlineSeconds"], 3600);
  ASSERT_EQ(spec["runtimePatches"].size(), 2);
  EXPECT_EQ(spec["runtimePatches"][1]["manager"], "jobgate.dev/defaults");
  EXPECT_EQ(PatchedPod(spec["runtimePatches"][1]), Yaml(R"(
containers: [{name: node, volumeMounts: [{name: jobgate-shm, mountPath: /dev/shm}]}]
volumes: [{name: jobgate-shm, emptyDir: {medium: Memory}}]
imagePullSecrets: [{name: registry}]
nodeSelector: {pool: gpu}
tolerations: [{key: spot, operator: Exists}, {key: nvidia.com/gpu, operator: Exists}])"));
}

TEST(TrainJobDefaults, GiveWayToTheRuntime) {
  const Gate gate = DefaultingGate({{"JOB/activeDeadlineSeconds", "60"},
                                    {"POD/containers/0/env", "[{name: NCCL_DEBUG, value: INFO}]"},
                                    {"POD/containers/0/volumeMounts", "[{name: shm, mountPath: /dev/shm}]"},
                                    {"POD/volumes", "[{name: shm, emptyDir: {}}]"},
                                    {"POD/imagePullSecrets", "[{name: registry}]"},
                                    {"POD/nodeSelector", "{pool: other}"},
                                    {"POD/tolerations", "[{key: nvidia.com/gpu, value: a}]"}});
  EXPECT_EQ(gate.Stored(TrainJobWith({}))["spec"], TrainJobWith({})["spec"]);
}

TEST(TrainJobDefaults, UseTheOverrideFieldOfTheJobsVersion) {
  const auto stored = [](const Changes& runtime, const Changes& job) {
    return DefaultingGate(runtime, "defaults: {gpuPods: {nodeSelector: {pool: gpu}}}")
        .Stored(TrainJobWith(job))["spec"];
  };
  const Json for_2_0 = stored({}, {{"/spec/podSpecOverrides", "[{targetJobs: [{name: node}]}]"}});
  EXPECT_EQ(for_2_0["podSpecOverrides"][1], Yaml("{targetJobs: [{name: node}], nodeSelector: {pool: gpu}}"));
  EXPECT_FALSE(for_2_0.contains("runtimePatches"));
  const Json for_2_1 = stored({{"/spec/mlPolicy/torch/numProcPerNode", "auto"}}, {});
  EXPECT_EQ(for_2_1["podTemplateOverrides"], Yaml("[{targetJobs: [{name: node}], spec: {nodeSelector: {pool: gpu}}}]"));
}

TEST(TrainJobDefaults, PatchNoJobOfARuntimeThatIsUnknown) {
  const Json spec = Gate(kAllDefaults).Stored(TrainJobWith({}))["spec"];
  EXPECT_EQ(spec["trainer"]["env"], Yaml("[{name: NCCL_DEBUG, value: WARN}]"));
  EXPECT_FALSE(spec.contains("runtimePatches"));
}

TEST(TrainJobDefaults, NameAVolcanoQueueIfTheRuntimeUsesVolcano) {
  const Gate gate =
      DefaultingGate({{"/spec/podGroupPolicy", "{volcano: {}}"}}, "{allowedQueues: [a], defaults: {queue: a}}");
  const Json stored = gate.Stored(TrainJobWith({}));
  EXPECT_EQ(stored["spec"]["runtimePatches"][0]["trainingRuntimeSpec"]["template"],
            Yaml("metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}"));
  EXPECT_EQ(stored["metadata"]["labels"], TrainJobWith({})["metadata"]["labels"]);
  EXPECT_EQ(Brief(gate.Create(TrainJobWith({}))), Strings{});
}

TEST(TrainJobDefaults, KeepAValidJobValidAndSurviveASecondApply) {
  const Changes runtime_changes = {{"/spec/mlPolicy", "{flux: {}}"},
                                   {"/spec/mlPolicy", "{mpi: {}}"},
                                   {"/spec/podGroupPolicy", "{volcano: {}}"},
                                   {"/spec/template/spec/replicatedJobs/1", ReplicatedJobYaml("launcher", "node")},
                                   {"POD/containers/1", "{name: exporter, image: 'exporter:1'}"},
                                   {"POD/tolerations", "[{key: spot, operator: Exists}]"},
                                   {"POD/volumes", "[{name: jobgate-shm, configMap: {name: c}}]"}};
  const Changes job_changes = {{"/spec/trainer/env", "[{name: EPOCHS, value: '3'}]"},
                               {"/spec/trainer/resourcesPerNode", "{}"},
                               {"/spec/runtimePatches", PodPatchYaml("{tolerations: [{key: a, operator: Exists}]}")},
                               {"/spec/runtimePatches", PodPatchYaml("{nodeSelector: {zone: a}}")}};
  for (const auto& of_runtime : runtime_changes) {
    const Gate gate = DefaultingGate({of_runtime});
    for (const auto& of_job : job_changes) {
      SCOPED_TRACE(of_runtime.second + " with " + of_job.second);
      const Json written = TrainJobWith({of_job});
      EXPECT_EQ(gate.Create(written).decision, Decision::kAllow);
      const Json stored = StampedByTrainer(gate.Stored(written));
      EXPECT_EQ(gate.Stored(stored), stored);
      EXPECT_EQ(gate.Stored(StampedByTrainer(written), &stored), stored);
      EXPECT_EQ(gate.Update(written, stored).decision, Decision::kAllow);
    }
  }
}

}  // namespace
}  // namespace jobgate::test
