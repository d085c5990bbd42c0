#include "kube/versions.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "kinds/volcano/fixtures.h"
#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

// "warning feature-gate", "error newer-fields", or empty.
std::string JudgedOn(int minor, const PodChanges& changes) {
  Strings found;
  for (const Finding& finding :
       JudgePod(fmt::format("# On Kubernetes 1.{}.\n{}", minor, DumpJson(PodWith(changes)["spec"], 1))).findings) {
    found.push_back((finding.severity == Severity::kError ? "error " : "warning ") + finding.rule.substr(4));
  }
  return Join(found, "; ");
}

TEST(KubernetesVersions, AFieldIsQuietFromTheVersionThatTurnsItOn) {
  const std::pair<int, PodChanges> cases[] = {
      {30, {.container = "lifecycle: {preStop: {sleep: {seconds: 5}}}"}},
      {32, {.container = "env: [{name: 'a:b', value: c}]"}},
      {33, {.spec = "hostUsers: false"}},
      {34, {.spec = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]"}},
      {34, {.spec = "resources: {limits: {cpu: 1}}"}},
      {35, {.spec = "volumes: [{name: a, image: {reference: 'r.io/a:1'}}]"}},
      {35, {.spec = "hostnameOverride: a.b"}},
      {35,
       {.container =
            "restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]"}},
      {35,
       {"env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: p, key: k}}}]",
        "volumes: [{name: a, emptyDir: {}}]"}},
      {36,
       {.container = "restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: "
                     "In, values: [1]}}]"}},
      {37, {.spec = "securityContext: {seLinuxChangePolicy: MountOption}"}},
      {38, {.spec = "volumes: [{name: a, emptyDir: {mode: 448}}]"}},
  };
  for (const auto& [from, changes] : cases) {
    for (int minor = kOldestKubernetes; minor <= kNewestKubernetes; ++minor) {
      EXPECT_EQ(JudgedOn(minor, changes), minor < from ? "warning feature-gate" : "")
          << minor << changes.container << changes.spec;
    }
  }
  EXPECT_EQ(JudgedOn(34, {.container = "restartPolicy: Never"}), "warning container-restart-policy");
  EXPECT_EQ(JudgedOn(35, {.container = "restartPolicy: Never"}), "");
}

TEST(KubernetesVersions, AFieldIsCheckedOnceItIsOn) {
  const PodChanges cases[] = {
      {.spec = "volumes: [{name: a, image: {pullPolicy: Always}}]"},
      {.spec = "hostnameOverride: A_b"},
      {.spec = "hostnameOverride: a, hostNetwork: true"},
      {.container = "restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]"},
      {.container = "restartPolicy: Never, restartPolicyRules: [{action: Restart}]"},
      {.container = "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: p, key: k}}}]"},
      {"env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: p, key: k}}}]",
       "volumes: [{name: a, secret: {secretName: s}}]"},
  };
  for (const PodChanges& changes : cases) {
    EXPECT_EQ(JudgedOn(34, changes), "warning feature-gate") << changes.container << changes.spec;
    EXPECT_EQ(JudgedOn(35, changes), "error newer-fields") << changes.container << changes.spec;
  }
}

TEST(KubernetesVersions, ComparingTolerationsAreRefusedUntilTheyHaveAGate) {
  const PodChanges above = {.spec = "tolerations: [{key: a, operator: Gt, value: '80'}]"};
  EXPECT_EQ(JudgedOn(34, above), "error tolerations");
  EXPECT_EQ(JudgedOn(37, above), "warning feature-gate");
  EXPECT_EQ(JudgedOn(35, {.spec = "tolerations: [{key: a, operator: Lt, value: high}]"}),
            "error tolerations; warning feature-gate");
}

TEST(KubernetesVersions, AServiceNameMayStartWithADigitFrom36) {
  const auto decided_on = [](int minor, const Json& job) {
    const Gate gate;
    const StatedVersions stated{.kubernetes_minor = minor};
    return Review(gate.RequestFor(job), gate.settings(), StatedContext(gate.context, stated)).decision;
  };
  const Json volcano = VolcanoJob("{plugins: {svc: []}}", "7b");
  EXPECT_EQ(decided_on(35, volcano), Decision::kDeny);
  EXPECT_EQ(decided_on(36, volcano), Decision::kAllow);
  // This operator's own webhook insists on a letter.
  EXPECT_EQ(decided_on(36, Example("pytorchjob", "metadata: {name: 7b}")), Decision::kDeny);
}

TEST(KubernetesVersions, AreReadAsServersAndPeopleWriteThem) {
  EXPECT_EQ(ParseKubernetesMinor("v1.36.2-gke.100"), 36);
  EXPECT_EQ(ParseKubernetesMinor("1.30"), 30);
  for (const char* text : {"", "1", "1.", "2.1", "1.3x", "1.-3"})
    EXPECT_EQ(ParseKubernetesMinor(text), std::nullopt) << text;
  EXPECT_EQ(ReadServerMinor(Yaml("{minor: 33+}")), 33);
  EXPECT_EQ(ReadServerMinor(Yaml("{minor: '34', emulationMinor: '32'}")), 32);
  EXPECT_EQ(ReadServerMinor(Json()), std::nullopt);
  const StatedVersions future{.kubernetes_minor = 50};
  EXPECT_EQ(KubernetesMinor(StatedContext(EmptyContext(), future)), kNewestKubernetes);
}

}  // namespace
}  // namespace jobgate::test
