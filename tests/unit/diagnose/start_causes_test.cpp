// No kubelet runs in these tests, so its messages are only the tokens of the table.
#include <gmock/gmock.h>

#include "base/text.h"
#include "diagnose/evidence/tokens.h"
#include "scene.h"

namespace jobgate::test {
namespace {

using stuck::Sign;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string TokenOf(Sign sign) {
  return std::string(std::ranges::find(stuck::Tokens(), sign, &stuck::Token::sign)->text);
}

std::string LastSeen(const char* time) { return fmt::format("{{lastTimestamp: '2026-06-01T{}Z'}}", time); }

// Its one pod got its node an hour ago.
Scene Creating() {
  Scene scene;
  scene.job["spec"]["pytorchReplicaSpecs"].erase("Master");
  scene.job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 1;
  return scene.Pod("worker-0", Waiting("ContainerCreating"));
}

TEST(Tokens, EachHasItsWriterAndIsFound) {
  for (const stuck::Token& token : stuck::Tokens()) {
    EXPECT_FALSE(token.writer.empty() || token.versions.empty()) << token.text;
    EXPECT_TRUE(stuck::Says(fmt::format("zorp {} zorp", token.text), token.sign)) << token.text;
    EXPECT_FALSE(stuck::Says("zorp", token.sign)) << token.text;
  }
}

TEST(StartCauses, GoByARegistrysStatusNumberAndStopNoJob) {
  constexpr std::pair kAbsent{"stuck/image needs-action", "correct the image's name"};
  constexpr std::pair kDenied{"stuck/image needs-action", "imagePullSecret"};
  constexpr std::pair kDown{"stuck/registry waiting", "wait"};
  constexpr std::pair kNew{"stuck/image unknown", "check the image"};
  // containerd 1.6.20 wrote these, of a server that gave the status that the image is named for.
  const std::pair<std::string, std::pair<const char*, const char*>> errors[] = {
      {R"(failed to resolve reference "127.0.0.1:35635/status-404:1": 127.0.0.1:35635/status-404:1: not found)",
       kAbsent},
      {R"(failed to resolve reference "127.0.0.1:35635/status-401:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 401 Unauthorized)",
       kDenied},
      {R"(failed to resolve reference "127.0.0.1:35635/status-403:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 403 Forbidden)",
       kDenied},
      {R"(failed to resolve reference "127.0.0.1:35635/status-429:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 429 Too Many Requests)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/status-500:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 500 Internal Server Error)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/status-502:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 502 Bad Gateway)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/status-503:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 503 Service Temporarily Unavailable)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/status-418:1": pulling from host 127.0.0.1:35635 failed with status code [manifests 1]: 418 I'm a Teapot)",
       kNew},
      {R"(failed to resolve reference "127.0.0.1:35635/token-200:1": pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed)",
       kDenied},
      {R"(failed to resolve reference "127.0.0.1:35635/token-401:1": failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized)",
       kDenied},
      {R"(failed to resolve reference "127.0.0.1:35635/token-403:1": failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden)",
       kDenied},
      {R"(failed to resolve reference "127.0.0.1:35635/token-503:1": failed to authorize: failed to fetch anonymous token: unexpected status: 503 Service Temporarily Unavailable)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/token-504:1": failed to authorize: failed to fetch anonymous token: unexpected status: 504 Gateway Time-out)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:35635/hangs-up:1": failed to do request: Head "http://127.0.0.1:35635/v2/hangs-up/manifests/1": EOF)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:59189/closed:1": failed to do request: Head "http://127.0.0.1:59189/v2/closed/manifests/1": dial tcp 127.0.0.1:59189: connect: connection refused)",
       kDown},
      {R"(failed to resolve reference "127.0.0.1:40381/untrusted:1": failed to do request: Head "http://127.0.0.1:40381/v2/untrusted/manifests/1": read tcp 127.0.0.1:41330->127.0.0.1:40381: read: connection reset by peer)",
       kDown},
  };
  for (const auto& [error, expected] : errors) {
    SCOPED_TRACE(error);
    const Diagnosis diagnosis = Scene().AllPods(Waiting("ErrImagePull", error)).Diagnose();
    const Cause& cause = diagnosis.causes.at(0);
    EXPECT_EQ(fmt::format("{} {}", cause.rule, OutlookName(cause.outlook)), expected.first);
    EXPECT_THAT(cause.fix, HasSubstr(expected.second));
    EXPECT_EQ(cause.evidence, Basis::kMessage);
    EXPECT_FALSE(diagnosis.is_hopeless());

    Scene backing_off = Scene().AllPods(Waiting("ImagePullBackOff"));
    backing_off.Event("asr-worker-1", "Warning", "Failed",
                      TokenOf(Sign::kFailedImageFollows) + "hub.example/asr:1\": " + error);
    EXPECT_THAT(backing_off.Causes(), ElementsAre(expected.first));
  }
  EXPECT_THAT(Scene().AllPods(Waiting("ImagePullBackOff")).Causes(), ElementsAre("stuck/image unknown"));
  EXPECT_THAT(Scene().AllPods(Waiting("ErrImagePull", "hub.example/timeout:503: not found")).Causes(),
              ElementsAre("stuck/image needs-action"))
      << "an image's name is no token";
}

TEST(StartCauses, NameTheNodesDeviceAndNetworkErrorsByTheirReason) {
  const std::tuple<const char*, std::string, const char*, const char*> cases[] = {
      {"FailedPrepareDynamicResources", TokenOf(Sign::kDriverIsNotRegistered), "stuck/device", "kubelet plugin"},
      {"FailedPrepareDynamicResources", "zorp", "stuck/device", "device driver"},
      {"NetworkNotReady", "zorp", "stuck/sandbox", "network plugin"},
      {"FailedCreatePodSandBox", TokenOf(Sign::kNoAddressLeft), "stuck/sandbox", "addresses"},
      {"FailedCreatePodSandBox", TokenOf(Sign::kNoSuchRuntime), "stuck/sandbox", "runtimeClassName"},
  };
  for (const auto& [reason, message, rule, fix] : cases) {
    const Diagnosis diagnosis = Creating().Event("asr-worker-0", "Warning", reason, message).Diagnose();
    EXPECT_EQ(diagnosis.causes.at(0).rule, rule);
    EXPECT_EQ(diagnosis.causes.at(0).outlook, Outlook::kNeedsAction);
    EXPECT_THAT(diagnosis.causes.at(0).fix, HasSubstr(fix));
    EXPECT_FALSE(diagnosis.is_hopeless());
  }
  const Scene turned_away = Scene("pytorchjob", kJobFailed)
                                .Pod("worker-0", fmt::format("{{spec: {{nodeName: gpu-7}}, status: {{phase: Failed, "
                                                             "reason: UnexpectedAdmissionError, message: '{}'}}}}",
                                                             TokenOf(Sign::kDevicesAreUnhealthy)));
  EXPECT_THAT(turned_away.Causes(), ElementsAre("stuck/device final"));
  EXPECT_THAT(turned_away.First().message, HasSubstr(R"("gpu-7" turned away asr-worker-0)"));
}

TEST(StartCauses, CallNothingAWaitWithoutAReasonToExpectChange) {
  EXPECT_THAT(Creating().Causes(), ElementsAre("stuck/starting unknown"));
  EXPECT_THAT(Scene().AllPods(Waiting("AReasonThatIsNew")).Causes(), ElementsAre("stuck/container unknown"));
  EXPECT_THAT(Scene().AllPods(Waiting("CreateContainerError", "zorp")).Causes(),
              ElementsAre("stuck/container unknown"));
  EXPECT_THAT(Scene().Event("", "Warning", "FailedCreatePod", "zorp").Causes(), ElementsAre("stuck/refused unknown"));

  const Scene pulling = Creating().Event("asr-worker-0", "Normal", "Pulling", "");
  const Scene downloading = Scene().AllPods(
      "{spec: {nodeName: a, initContainers: [{name: download}]}, status: {initContainerStatuses: [{name: download, "
      "state: {running: {}}}]}}");
  for (const Scene& scene : {pulling, downloading}) {
    EXPECT_THAT(scene.Causes(), ElementsAre("stuck/starting waiting"));
    EXPECT_FALSE(scene.Diagnose().in_trouble());
  }
}

TEST(Refusals, ANameThatStaysTakenIsACauseAndALostRaceIsNone) {
  const Scene taken = Scene().Event("", "Warning", "FailedCreatePod", TokenOf(Sign::kNameIsTaken));
  EXPECT_THAT(taken.Causes(), ElementsAre("stuck/refused needs-action"));
  const Json just_made =
      With(Yaml(Waiting("InvalidImageName")), "/metadata", "{creationTimestamp: '2026-06-01T11:55:00Z'}");
  EXPECT_THAT(Scene(taken).Pod("master-0", DumpJson(just_made)).Causes(), ElementsAre("stuck/image final"));
}

TEST(Warnings, OneThatNoCauseExplainsIsTheCauseOrIsShownBesideIt) {
  for (const char* about : {"", "asr-worker-0"}) {
    const Diagnosis diagnosis = Creating().Event(about, "Warning", "Zorp", "it is new").Diagnose();
    EXPECT_EQ(diagnosis.causes.at(0).rule, "stuck/warning");
    EXPECT_EQ(diagnosis.causes.at(0).outlook, Outlook::kUnknown);
    EXPECT_THAT(diagnosis.causes.at(0).message, HasSubstr("Zorp: it is new"));
    EXPECT_THAT(diagnosis.warnings, IsEmpty());
  }
  Scene beside = Scene().AllPods(Waiting("InvalidImageName"));
  for (const char* pod : {"asr-worker-0", "asr-worker-1"})
    beside.Event(pod, "Warning", "InspectFailed", "explained").Event(pod, "Warning", "Zorp", "it is new");
  const Diagnosis diagnosis = beside.Diagnose();
  EXPECT_EQ(diagnosis.causes.at(0).rule, "stuck/image");
  ASSERT_EQ(diagnosis.warnings.size(), 1);
  EXPECT_THAT(diagnosis.warnings[0].objects, ElementsAre("Pod/asr-worker-0", "Pod/asr-worker-1"));

  Scene claim = Scene().AllPods(DumpJson(With(Yaml(Waiting("ContainerCreating")), "/spec/volumes",
                                              "[{name: a, persistentVolumeClaim: {claimName: data}}]")));
  claim.Event("data", "Warning", "Zorp", "it is new", "involvedObject: {kind: PersistentVolumeClaim}");
  EXPECT_THAT(claim.First().objects, ElementsAre("PersistentVolumeClaim/data"));
}

TEST(Warnings, OneOnAJobThatRunsIsShownWhileItIsRepeatedAndIsNoCause) {
  Scene scene = Scene("pytorchjob", kJobRuns).AllPods(kRunningPod).Event("asr-worker-0", "Warning", "Zorp", "new");
  EXPECT_THAT(scene.Causes(), IsEmpty());
  EXPECT_EQ(scene.Diagnose().warnings.size(), 1);
  scene.now += std::chrono::minutes(20);
  EXPECT_THAT(scene.Diagnose().warnings, IsEmpty());
}

TEST(Warnings, OneThatIsOvertakenIsNeitherShownNorActedOn) {
  Scene passed =
      Creating().Event("asr-worker-0", "Warning", "Zorp", "old").Event("asr-worker-0", "Normal", "Pulling", "");
  EXPECT_THAT(passed.Causes(), ElementsAre("stuck/starting waiting"));
  EXPECT_THAT(passed.Diagnose().warnings, IsEmpty());

  Scene late =
      Creating().Event("asr-worker-0", "Warning", "FailedMount", R"(secret "hub" not found)", LastSeen("11:25:00"));
  EXPECT_THAT(late.Causes(), ElementsAre("stuck/missing-secret needs-action"));
  EXPECT_FALSE(late.Diagnose().is_hopeless()) << "only an Event says so";
  late.Event("asr-worker-0", "Warning", "FailedMount", TokenOf(Sign::kNodeIsSlow));
  EXPECT_THAT(late.Causes(), ElementsAre("stuck/mount needs-action"));
  EXPECT_THAT(late.Diagnose().warnings, IsEmpty());
}

}  // namespace
}  // namespace jobgate::test
