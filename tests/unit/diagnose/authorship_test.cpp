// onStuck stops a job only for what its author wrote. test_grounds_to_stop.py has the API server's own managedFields.
#include <gmock/gmock.h>

#include "base/text.h"
#include "scene.h"

namespace jobgate::test {
namespace {

constexpr std::string_view kWorker = "/spec/pytorchReplicaSpecs/Worker/template/spec";

std::string InWorker(std::string_view rest) { return fmt::format("{}/{}", kWorker, rest); }

struct Mistake {
  std::string pointer;
  const char* value;
  const char* rule;
  void (*show)(Scene& scene);
};

std::vector<Mistake> Mistakes() {
  return {
      {InWorker("containers/0/envFrom"), "[{secretRef: {name: hub}}]", "stuck/missing-secret",
       [](Scene& scene) {
         scene.Complete("secrets").Pod("worker-0", Waiting("CreateContainerConfigError", R"(secret "hub" not found)"));
       }},
      {InWorker("volumes"), "[{name: a, configMap: {name: run}}]", "stuck/missing-configmap",
       [](Scene& scene) {
         scene.job = With(scene.job, InWorker("containers/0/volumeMounts"), "[{name: a, mountPath: /run/a}]");
         scene.Complete("configmaps").Pod("worker-0", Waiting("ContainerCreating"));
       }},
      {InWorker("containers/0/image"), "'hub.example/ASR:1'", "stuck/image",
       [](Scene& scene) {
         scene.AllPods(kRunningPod)
             .Pod("worker-3", DumpJson(With(Yaml(Waiting("InvalidImageName")), "/spec/containers",
                                            "[{name: pytorch, image: 'hub.example/ASR:1'}]")));
       }},
      {InWorker("volumes"), "[{name: a, persistentVolumeClaim: {claimName: data}}]", "stuck/missing-claim",
       [](Scene& scene) {
         scene.Complete("persistentvolumeclaims")
             .Pod("worker-0", "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]}");
       }},
      {InWorker("serviceAccountName"), "tuner", "stuck/refused",
       [](Scene& scene) {
         scene.Complete("serviceaccounts")
             .Event("", "Warning", "FailedCreatePod", R"(is forbidden: serviceaccount "tuner" not found)");
       }},
      {InWorker("containers/0/volumeMounts"), "[{name: data, mountPath: /data}]", "pod/volume-mounts",
       [](Scene& scene) { scene.Event("", "Warning", "FailedCreatePod", "Pod is invalid"); }},
      {"/metadata/labels/kueue.x-k8s.io~1queue-name", "gpus", "stuck/queue-missing",
       [](Scene& scene) {
         scene.job["spec"]["runPolicy"]["suspend"] = true;
         scene.Complete("localqueues.kueue.x-k8s.io");
       }},
  };
}

TEST(Authorship, AMistakeStopsAJobOnlyIfItsAuthorMadeIt) {
  for (const Mistake& mistake : Mistakes()) {
    SCOPED_TRACE(mistake.rule);
    Scene own;
    Scene added;
    own.job = With(own.job, mistake.pointer, mistake.value);
    added.job = With(AsApplied(added.job), mistake.pointer, mistake.value);
    mistake.show(own);
    mistake.show(added);
    Scene unrecorded = own;
    unrecorded.job["metadata"]["managedFields"] = Json::array();
    EXPECT_TRUE(own.Diagnose().is_hopeless());
    for (const Scene* scene : {&own, &added, &unrecorded}) EXPECT_EQ(scene->First().rule, mistake.rule);
    EXPECT_FALSE(added.Diagnose().is_hopeless());
    EXPECT_FALSE(unrecorded.Diagnose().is_hopeless());
  }
}

TEST(Authorship, WhatWasChangedInThePodIsNotTheAuthors) {
  Scene image = Scene().AllPods(
      DumpJson(With(Yaml(Waiting("InvalidImageName")), "/spec/containers", "[{name: pytorch, image: 'mirror//a'}]")));
  EXPECT_FALSE(image.Diagnose().is_hopeless());
  EXPECT_THAT(image.First().fix, testing::HasSubstr("ask the platform team what changed it"));

  Scene secret = Scene().Complete("secrets");
  secret.AllPods(Waiting("CreateContainerConfigError", R"(secret "proxy" not found)"));
  Scene claim = Scene().Complete("persistentvolumeclaims");
  claim.job = With(claim.job, InWorker("volumes"), "[{name: a, persistentVolumeClaim: {claimName: data}}]");
  claim.Pod("worker-0", "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data-cached}}]}");
  for (const Scene* scene : {&secret, &claim}) {
    EXPECT_THAT(scene->First().rule, testing::StartsWith("stuck/missing-"));
    EXPECT_FALSE(scene->Diagnose().is_hopeless());
  }
}

TEST(Authorship, APolicysDefaultIsNotTheAuthorsEvenIfItWasSent) {
  Scene scene("pytorchjob", kJobQueued);
  EXPECT_TRUE(scene.Complete("localqueues.kueue.x-k8s.io").Diagnose().is_hopeless());
  scene.job["metadata"]["annotations"]["jobgate.dev/defaults"] =
      R"({"v":1,"added":{"metadata":{"labels":{"kueue.x-k8s.io/queue-name":1}}}})";
  EXPECT_FALSE(scene.Diagnose().is_hopeless());
}

TEST(Authorship, ARuntimesImageIsNotTheAuthors) {
  const auto is_stopped = [](bool in_job) {
    Scene scene("trainjob", "status: {}");
    Json runtime = Example("clustertrainingruntime");
    scene.job["spec"]["trainer"].erase("image");
    Json& holder = in_job ? scene.job["spec"]["trainer"]
                          : runtime[Json::json_pointer(
                                "/spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers/0")];
    holder["image"] = "r.io/A:1";
    scene.Add("ClusterTrainingRuntime", "any", DumpJson(runtime)).Add("JobSet", "asr", "{}");
    for (int i = 0; i < scene.job["spec"]["trainer"].value("numNodes", 1); ++i) {
      scene.Pod(fmt::format("node-0-{}", i),
                "{spec: {nodeName: a, containers: [{name: node, image: 'r.io/A:1'}]}, status: {containerStatuses: "
                "[{name: node, state: {waiting: {reason: InvalidImageName}}}]}}",
                "asr");
    }
    EXPECT_EQ(scene.First().rule, "stuck/image");
    return scene.Diagnose().is_hopeless();
  };
  EXPECT_TRUE(is_stopped(true));
  EXPECT_FALSE(is_stopped(false));
}

TEST(GroundsToStop, AKubeletsWordThatASecretIsMissingIsNotEnough) {
  const auto told = [](std::string_view message) {
    Scene scene;
    scene.job = With(scene.job, InWorker("containers/0/env"),
                     "[{name: A, valueFrom: {secretKeyRef: {name: hub, key: token}}}]");
    return scene.Pod("worker-0", Waiting("CreateContainerConfigError", message));
  };
  Scene missing = told(R"(secret "hub" not found)");
  EXPECT_EQ(missing.First().rule, "stuck/missing-secret");
  EXPECT_FALSE(missing.Diagnose().is_hopeless());
  EXPECT_TRUE(missing.Complete("secrets").Diagnose().is_hopeless());
  EXPECT_FALSE(missing.Add("Secret", "hub", "{}").Diagnose().is_hopeless());
  Scene keyless = told("couldn't find key token in Secret speech/hub");
  EXPECT_FALSE(keyless.Complete("secrets").Add("Secret", "hub", "{}").Diagnose().is_hopeless());
}

}  // namespace
}  // namespace jobgate::test
