#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kinds/trainer/fixtures.h"

// jobgate beside Kueue, Trainer and Volcano: the objects here are shaped as those write them.
namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kKueueUser = "system:serviceaccount:kueue-system:kueue-controller-manager";
constexpr const char* kTrainerUser = "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager";
constexpr const char* kQueueLabelPointer = "/metadata/labels/kueue.x-k8s.io~1queue-name";
constexpr const char* kDeadlinePointer = "/metadata/annotations/jobgate.dev~1deadline-seconds";
constexpr const char* kWorkerPod = "/spec/pytorchReplicaSpecs/Worker/template/spec";
constexpr const char* kNoSelector =
    R"({limits: {replicas: 9}, custom: [{name: no-selector, target: pod, message: m, fix: f,
    schema: {properties: {spec: {not: {required: [nodeSelector]}}}}}]})";

Json ValueAt(const Json& object, const std::string& pointer) {
  return object.value(Json::json_pointer(pointer), Json());
}

Gate GateWithRuntime(std::string_view policy, const Changes& changes = {}) {
  Gate gate(policy);
  gate.context.Add(kClusterRuntimes, RuntimeWith(changes));
  return gate;
}

// Kueue's entry of runtimePatches: empty as its mutator adds it, or as it admits the job.
Json KueuePatch(std::string_view pod_spec = "") {
  Json entry =
      pod_spec.empty() ? Yaml("{trainingRuntimeSpec: {template: {spec: {}}}}") : Yaml(PodPatchYaml(pod_spec))[0];
  entry["manager"] = "kueue.x-k8s.io/manager";
  return entry;
}

Strings Managers(const Json& job) {
  Strings managers;
  for (const Json& entry : job["spec"]["runtimePatches"]) managers.push_back(entry["manager"]);
  return managers;
}

TEST(Placement, IsNotBlamedOnTheAuthorWhenKueueAddsIt) {
  Gate gate(kNoSelector);
  const Json queued = gate.Stored(Example("pytorchjob", "spec: {runPolicy: {suspend: true}}"));
  const Json started =
      With(With(queued, kWorkerPod + std::string("/nodeSelector"), "{pool: a100}"), "/spec/runPolicy/suspend", "false");
  EXPECT_EQ(gate.Update(started, queued).decision, Decision::kDeny);
  gate.user.name = kKueueUser;
  EXPECT_EQ(Summary(gate.Update(started, queued)), Strings{});
  EXPECT_EQ(gate.Update(started, queued).decision, Decision::kAllow);
  EXPECT_THAT(Summary(gate.Update(With(started, "/spec/pytorchReplicaSpecs/Worker/replicas", "99"), queued)),
              ElementsAre(HasSubstr("error policy/replicas")));
  EXPECT_EQ(gate.Create(started).decision, Decision::kDeny);

  Settings renamed = gate.settings();
  renamed.controller_users["kueue"] = {"queue-manager"};
  EXPECT_EQ(Validate(gate.RequestFor(started, &queued), renamed, gate.context).decision, Decision::kDeny);
  gate.user.name = "queue-manager";
  EXPECT_EQ(Validate(gate.RequestFor(started, &queued), renamed, gate.context).decision, Decision::kAllow);
}

TEST(Placement, PassesFromKueuesPatchToTrainersJobSet) {
  Gate gate = GateWithRuntime(kNoSelector);
  Json queued = TrainJobWith({{"/spec/suspend", "true"}});
  queued["spec"]["runtimePatches"] = Json::array({KueuePatch()});
  Json admitted = queued;
  admitted["spec"]["runtimePatches"][0] = KueuePatch("{nodeSelector: {pool: a100}}");
  const Json job_set = gate.Stored(JobSetWith({{"/spec/suspend", "true"}}));
  const Json placed = With(job_set, "/spec/replicatedJobs/0/template/spec/template/spec/nodeSelector", "{pool: a100}");
  for (const bool known : {false, true}) {
    const Decision expected = known ? Decision::kAllow : Decision::kDeny;
    gate.user.name = known ? kKueueUser : "alice";
    EXPECT_EQ(gate.Update(admitted, queued).decision, expected);
    gate.user.name = known ? kTrainerUser : "alice";
    EXPECT_EQ(gate.Update(placed, job_set).decision, expected);
    EXPECT_EQ(gate.Create(placed).decision, expected);
  }
}

TEST(Placement, ExcusesNothingElseInTrainersJobSet) {
  Gate gate(R"({custom: [{name: named, target: container, message: m, fix: f, schema: {required: [workingDir]}}]})");
  gate.user.name = kTrainerUser;
  EXPECT_EQ(gate.Create(JobSetWith({{"POD/nodeSelector", "{pool: a100}"}})).decision, Decision::kDeny);
}

TEST(KueuesPatch, AndOursKeepEachOthersTolerationsInEitherOrder) {
  const Gate gate = GateWithRuntime("{defaults: {gpuPods: {tolerations: [{key: gpu, operator: Exists}]}}}");
  const Json file = TrainJobWith({{"/spec/suspend", "true"}});
  Json ours_first = gate.Stored(file);
  ours_first["spec"]["runtimePatches"].push_back(KueuePatch());
  Json kueue_first = file;
  kueue_first["spec"]["runtimePatches"] = Json::array({KueuePatch()});
  kueue_first = gate.Stored(kueue_first);
  EXPECT_EQ(kueue_first["spec"], gate.Stored(ours_first)["spec"]);
  Json by_earlier_release = kueue_first;
  std::swap(by_earlier_release["spec"]["runtimePatches"][0], by_earlier_release["spec"]["runtimePatches"][1]);

  for (const auto& [queued, kueues] : {std::pair{kueue_first, 1}, {by_earlier_release, 0}}) {
    Json admitted = queued;
    admitted["spec"]["runtimePatches"][kueues] = KueuePatch("{tolerations: [{key: spot, operator: Exists}]}");
    const Json stored = gate.Stored(admitted, &queued);
    EXPECT_THAT(Managers(stored), ElementsAre("jobgate.dev/defaults", "kueue.x-k8s.io/manager"));
    EXPECT_EQ(stored["spec"]["runtimePatches"][1],
              KueuePatch("{tolerations: [{key: gpu, operator: Exists}, {key: spot, operator: Exists}]}"));
    EXPECT_EQ(gate.Stored(stored, &stored), stored);
    // Admitted while jobgate was down. Trainer would refuse a change to its patches now.
    const Json running = With(admitted, "/spec/suspend", "false");
    EXPECT_EQ(gate.Stored(running, &running), running);
  }
}

TEST(KueuesLabel, AsADefaultSuspendsTheJob) {
  for (const char* policy :
       {"{queueSystem: Kueue, defaults: {queue: q}}", "{defaults: {labels: {kueue.x-k8s.io/queue-name: q}}}"}) {
    const Gate gate(policy);
    for (const auto& [name, suspend] : {std::pair{"pytorchjob", "/spec/runPolicy/suspend"},
                                        {"trainjob", "/spec/suspend"},
                                        {"jobset", "/spec/suspend"}}) {
      const Json stored = gate.Stored(Example(name));
      EXPECT_EQ(ValueAt(stored, kQueueLabelPointer), "q") << name;
      EXPECT_EQ(ValueAt(stored, suspend), true) << name;
      const Json resumed = With(stored, suspend, "false");
      EXPECT_EQ(gate.Stored(resumed, &stored), resumed) << name;
      EXPECT_EQ(ValueAt(gate.Stored(With(Example(name), kQueueLabelPointer, "mine")), suspend), Json()) << name;
    }
  }
}

TEST(KueuesLabel, FromAPlainQueueSuspendsOnlyWhereKueueIs) {
  Gate gate("{defaults: {queue: q}}");
  EXPECT_EQ(ValueAt(gate.Stored(Example("jobset")), "/spec/suspend"), Json());
  Json patched = Example("trainjob");
  patched["spec"]["runtimePatches"] = Json::array({KueuePatch()});
  EXPECT_EQ(ValueAt(gate.Stored(patched), "/spec/suspend"), true);
  gate.context.Add("localqueues.kueue.x-k8s.io", Yaml("{metadata: {name: q, namespace: default}}"));
  EXPECT_EQ(ValueAt(gate.Stored(Example("jobset")), "/spec/suspend"), true);
}

TEST(KueuesLabel, ThatAMarkWithheldSuspendsTheMendedJob) {
  Gate gate("{action: MarkFailed, requiredLabels: [cost]}");
  gate.context.Add("localqueues.kueue.x-k8s.io", Yaml("{metadata: {name: q, namespace: default}}"));
  const Json marked = gate.Stored(With(Example("pytorchjob"), kQueueLabelPointer, "q"));
  const Json mended = With(marked, "/metadata/labels/cost", "a");
  const Json released = gate.Stored(mended);
  EXPECT_EQ(ValueAt(released, kQueueLabelPointer), "q");
  EXPECT_EQ(ValueAt(released, "/spec/runPolicy/suspend"), true);
  EXPECT_EQ(gate.Create(mended).decision, Decision::kAllow);
  // If our mutator is not called again, the job stays held, and the validator says so.
  EXPECT_EQ(Validate(gate.RequestFor(mended), gate.settings(), gate.context).decision, Decision::kMarkFailed);
}

TEST(QueueSystem, SaysWhichFieldNamesTheQueue) {
  const Json in_volcano = Example("pytorchjob", "spec: {runPolicy: {schedulingPolicy: {queue: q}}}");
  const Json in_kueue = With(Example("pytorchjob"), kQueueLabelPointer, "q");
  const Gate kueue("{queueSystem: Kueue, allowedQueues: [q]}");
  EXPECT_THAT(Summary(kueue.Create(in_volcano)),
              ElementsAre(testing::StartsWith("error policy/queue metadata.labels")));
  EXPECT_EQ(Summary(kueue.Create(With(in_kueue, "/spec/runPolicy/schedulingPolicy", "{queue: other}"))), Strings{});
  EXPECT_EQ(kueue.Create(Example("volcano-job")).decision, Decision::kDeny);
  const Gate volcano("{queueSystem: Volcano, allowedQueues: [q]}");
  EXPECT_THAT(Summary(volcano.Create(in_kueue)),
              ElementsAre("error policy/queue spec.runPolicy.schedulingPolicy.queue"));
  EXPECT_EQ(Summary(volcano.Create(With(in_volcano, kQueueLabelPointer, "other"))), Strings{});
  EXPECT_EQ(Summary(volcano.Create(Example("jobset"))), Strings{});

  const Changes gang = {{"/spec/podGroupPolicy", "{volcano: {}}"}};
  const Json both = With(Example("trainjob"), kQueueLabelPointer, "other");
  const Gate defaults_volcano =
      GateWithRuntime("{queueSystem: Volcano, allowedQueues: [q], defaults: {queue: q}}", gang);
  EXPECT_EQ(Summary(defaults_volcano.Create(both)), Strings{});
  EXPECT_EQ(ValueAt(defaults_volcano.Stored(Example("jobset")), kQueueLabelPointer), Json());
  EXPECT_EQ(ValueAt(GateWithRuntime("{queueSystem: Kueue, defaults: {queue: q}}", gang).Stored(Example("trainjob")),
                    kQueueLabelPointer),
            "q");
}

TEST(PrebuiltWorkload, GetsNoPodDefaultsAndIsStillJudged) {
  const Gate gate =
      GateWithRuntime(R"({limits: {replicas: 1}, defaults: {labels: {cost: ml}, env: {A: a}, sharedMemory: true,
      imagePullSecrets: [pull], gpuPods: {tolerations: [{key: gpu, operator: Exists}]}}})");
  for (const char* name : {"pytorchjob", "tfjob", "mpijob-v2beta1", "trainjob", "jobset"}) {
    for (const std::string map : {"labels", "annotations"}) {
      const Json job = With(Example(name), "/metadata/" + map + "/kueue.x-k8s.io~1prebuilt-workload-name", "w");
      const Json stored = gate.Stored(job);
      EXPECT_EQ(stored["spec"], job["spec"]) << name;
      EXPECT_EQ(stored["metadata"]["labels"]["cost"], "ml") << name;
      EXPECT_EQ(gate.Stored(stored, &stored), stored) << name;
      EXPECT_EQ(gate.Create(job).decision, Decision::kDeny) << name;
    }
  }
}

TEST(DefaultPullSecrets, JoinThoseOfTheServiceAccount) {
  Gate gate = GateWithRuntime("{defaults: {imagePullSecrets: [platform]}}");
  gate.context.Add("serviceaccounts",
                   Yaml("{metadata: {name: default, namespace: default}, imagePullSecrets: [{name: team}]}"));
  gate.context.Add(
      "serviceaccounts",
      Yaml("{metadata: {name: robot, namespace: default}, imagePullSecrets: [{name: hub}, {name: platform}]}"));
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "[{name: team}, {name: platform}]"},
      {"{serviceAccountName: robot}", "[{name: hub}, {name: platform}]"},
      {"{imagePullSecrets: [{name: own}]}", "[{name: own}, {name: platform}]"},
      {"{serviceAccountName: unknown}", "[{name: platform}]"},
  };
  for (const auto& [pod, secrets] : cases) {
    Json job = Example("pytorchjob");
    job[Json::json_pointer(kWorkerPod)].merge_patch(Yaml(pod));
    EXPECT_EQ(ValueAt(gate.Stored(job), kWorkerPod)["imagePullSecrets"], Yaml(secrets)) << pod;
  }
  EXPECT_THAT(DumpJson(gate.Stored(Example("trainjob"))["spec"]),
              HasSubstr(R"([{"name":"team"},{"name":"platform"}])"));
}

TEST(DefaultTimeToLive, NeverDeletesAJobsClaims) {
  const Gate gate("{defaults: {ttlSecondsAfterFinished: 60}}");
  const auto ttl = [&](const char* name, const char* spec) {
    return ValueAt(gate.Stored(Example(name, fmt::format("spec: {}", spec))), "/spec/ttlSecondsAfterFinished");
  };
  EXPECT_EQ(ttl("volcano-job", "{volumes: [{mountPath: /out, volumeClaim: {}}]}"), Json());
  EXPECT_EQ(ttl("volcano-job", "{volumes: [{mountPath: /out, volumeClaimName: kept}]}"), 60);
  EXPECT_EQ(ttl("jobset", "{volumeClaimPolicies: [{templates: []}]}"), Json());
  EXPECT_EQ(ttl("jobset", "{volumeClaimPolicies: [{retentionPolicy: {whenDeleted: Retain}}]}"), 60);
}

TEST(DefaultDeadline, IsOurOwnWhereTheOperatorsWouldCountTimeInAQueue) {
  const char* const policy = "{limits: {runTime: 1h}, defaults: {activeDeadlineSeconds: 60}}";
  Gate gate = GateWithRuntime(policy, {{"/spec/podGroupPolicy", "{volcano: {}}"}});
  EXPECT_EQ(ValueAt(gate.Stored(Example("mpijob-v2beta1")), "/spec/runPolicy/activeDeadlineSeconds"), 60);
  EXPECT_EQ(ValueAt(GateWithRuntime(policy).Stored(Example("trainjob")), "/spec/activeDeadlineSeconds"), 60);

  gate.context.Add("queues.scheduling.volcano.sh", Yaml("{metadata: {name: default}}"));
  for (const char* name : {"trainjob", "mpijob-v2beta1"}) {
    const Json stored = gate.Stored(Example(name));
    EXPECT_THAT(DumpJson(stored["spec"]), testing::Not(HasSubstr("activeDeadlineSeconds"))) << name;
    EXPECT_EQ(ValueAt(stored, kDeadlinePointer), "60") << name;
    EXPECT_EQ(Summary(gate.Create(Example(name))), Strings{}) << name;
    EXPECT_EQ(gate.Stored(With(stored, kDeadlinePointer, "null"), &stored), stored) << name;
    for (const char* value : {"'3601'", "'0'", "1h"}) {
      EXPECT_EQ(gate.Update(With(stored, kDeadlinePointer, value), stored).decision, Decision::kDeny) << name << value;
    }
  }
  EXPECT_EQ(ValueAt(gate.Stored(Example("pytorchjob")), "/spec/runPolicy/activeDeadlineSeconds"), 60);
}

TEST(MarkedTrainJob, IsRefusedInsteadWhereAHoldWouldDoHarm) {
  const Json bad_pod = TrainJobWith({{"/spec/trainer/resourcesPerNode", "{requests: {cpu: 3}, limits: {cpu: 1}}"}});
  const char* const marks = "{onInvalid: MarkFailed}";
  EXPECT_EQ(GateWithRuntime(marks).Create(bad_pod).decision, Decision::kMarkFailed);
  EXPECT_EQ(GateWithRuntime(marks, {{"/spec/podGroupPolicy", "{volcano: {}}"}}).Create(bad_pod).decision,
            Decision::kDeny);
  EXPECT_EQ(GateWithRuntime(marks).Create(TrainJobWith({{"/metadata/name", std::string(60, 'a')}})).decision,
            Decision::kDeny);

  EXPECT_EQ(GateWithRuntime("{action: MarkFailed, requiredLabels: [cost]}").Create(Example("trainjob")).decision,
            Decision::kMarkFailed);
  const Gate limits = GateWithRuntime("{action: MarkFailed, limits: {replicas: 1}}");
  EXPECT_EQ(limits.Create(Example("trainjob")).decision, Decision::kDeny);
  EXPECT_EQ(limits.Stored(Example("trainjob")), Example("trainjob"));
  EXPECT_EQ(limits.Create(Example("pytorchjob")).decision, Decision::kMarkFailed);
}

TEST(StoppedTrainJob, StaysFailedWhenTrainerDropsTheCondition) {
  const Gate gate;
  const Json job = TrainJobWith({{"/metadata/creationTimestamp", "'2026-01-01T00:00:00Z'"}});
  const Json stopped = With(job, "/status", R"({conditions: [{type: Failed, status: "True", reason: Stuck,
      message: "jobgate stopped this job: no node fits", lastTransitionTime: "2026-01-01T00:00:00Z"}]})");
  Request request = gate.RequestFor(job, &stopped);
  request.subresource = "status";
  EXPECT_EQ(job.patch(Mutate(request, gate.settings(), gate.context).patch.ToJson()), stopped);
}

TEST(FluxImage, IsJudgedAtTheTrainJob) {
  const Gate gate =
      GateWithRuntime("{allowedRegistries: [registry.example.com]}", {{"/spec/mlPolicy", "{numNodes: 1, flux: {}}"}});
  const Verdict verdict = gate.Create(Example("trainjob"));
  ASSERT_THAT(Summary(verdict), ElementsAre("error policy/registry spec.runtimeRef"));
  EXPECT_THAT(verdict.findings[0].message,
              testing::AllOf(HasSubstr("ghcr.io/converged-computing"), HasSubstr("FLUX_VIEW_IMAGE")));
  const auto with_image = [](std::string_view image) {
    return TrainJobWith({{"/spec/trainer/env", fmt::format("[{{name: FLUX_VIEW_IMAGE, value: '{}'}}]", image)}});
  };
  EXPECT_EQ(Summary(gate.Create(with_image("registry.example.com/flux:1"))), Strings{});
  EXPECT_THAT(Summary(gate.Create(with_image("evil.example/flux:1"))),
              ElementsAre("error policy/registry spec.trainer.env[0].value"));
}

}  // namespace
}  // namespace jobgate::test
