#include <gmock/gmock.h>

#include "base/text.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

constexpr const char* kSixteenGpus =
    "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.nvidia.com/gpu: 16}}}\n";

// "deny: error quota", with each finding of a cluster/ rule.
std::string OutcomeOf(const Verdict& verdict) {
  std::string outcome(DecisionName(verdict.decision));
  for (const std::string& line : ClusterLines(verdict)) outcome += ": " + line.substr(0, line.find(':'));
  return outcome;
}

TEST(OnUnrunnable, DecidesWhatAnErrorLeadsTo) {
  const TestCluster cluster(kSixteenGpus + NodesYaml(9, "a", "nvidia.com/gpu: 8"));
  const Json over_quota = Workers(3, 8);
  const Json too_large = Workers(1, 16);
  const Json batch_job =
      Yaml("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: " + TemplateYaml("c", 17) + "}}");
  const std::tuple<const char*, Json, const char*> cases[] = {
      {"{}", over_quota, "allow: warning quota"},
      {"{onInvalid: Deny}", over_quota, "allow: warning quota"},
      {"{onUnrunnable: Deny}", over_quota, "deny: error quota"},
      {"{onUnrunnable: Deny}", Workers(2, 8), "allow"},
      {"{onUnrunnable: MarkFailed}", over_quota, "mark-failed: error quota"},
      {"{onUnrunnable: Deny, rules: {cluster/quota: warning}}", over_quota, "allow: warning quota"},
      {"{onUnrunnable: Deny, rules: {cluster/quota: 'off'}}", over_quota, "allow"},
      {"{onUnrunnable: Deny, match: {namespaces: [other]}}", over_quota, "allow: warning quota"},
      {"{onUnrunnable: Deny}", too_large, "allow: warning node"},
      {"{cluster: {fixedNodes: true}}", too_large, "allow: warning node"},
      {"{onUnrunnable: Deny, cluster: {fixedNodes: true}}", too_large, "deny: error node"},
      {"{onUnrunnable: Deny}", Workers(1, 1, "serviceAccountName: late"), "allow: warning service-account"},
      {"{onUnrunnable: Deny}", batch_job, "deny: error quota: warning node"},
      {"{onUnrunnable: Deny}", With(batch_job, "/spec/managedBy", "kueue.x-k8s.io/multikueue"), "allow"},
  };
  for (const auto& [policy, job, expected] : cases) {
    EXPECT_EQ(OutcomeOf(ReviewIn(cluster, Gate(policy), job)), expected) << policy;
  }
  EXPECT_THAT(ReviewIn(cluster, Gate("{onUnrunnable: Audit}"), over_quota).findings,
              testing::Contains(testing::Field(&Finding::action, Action::kAudit)));
}

TEST(OnUnrunnable, RefusesOnlyAnUpdateThatAsksForMore) {
  const TestCluster cluster(kSixteenGpus);
  const Gate gate("{onUnrunnable: Deny}");
  const auto suspended = [](Json job) { return With(std::move(job), "/spec/runPolicy", "{suspend: true}"); };
  const std::tuple<const char*, Json, Json, const char*> cases[] = {
      {"grows past the quota", Workers(2, 8), Workers(3, 8), "deny: error quota"},
      {"grows further", Workers(3, 8), Workers(4, 8), "deny: error quota"},
      {"its pods grow", Workers(3, 4), Workers(3, 8), "deny: error quota"},
      {"shrinks, but not enough", Workers(4, 8), Workers(3, 8), "allow: warning quota"},
      {"gets a label", Workers(3, 8), With(Workers(3, 8), "/metadata/labels", "{a: b}"), "allow: warning quota"},
      {"is started", suspended(Workers(3, 8)), Workers(3, 8, "nodeSelector: {gpu: A100}"), "allow"},
      {"is started larger", suspended(Workers(2, 8)), Workers(3, 8), "deny: error quota"},
      {"is stopped", Workers(3, 8), suspended(Workers(3, 8)), "allow"},
  };
  for (const auto& [name, before, after, expected] : cases) {
    const Json stored = gate.Stored(before);
    EXPECT_EQ(OutcomeOf(ReviewIn(cluster, gate, gate.Stored(after), &stored)), expected) << name;
  }
}

TEST(OnUnrunnable, NeverMarksAJobThatIsStoredAlready) {
  const Gate gate("{onUnrunnable: MarkFailed}");
  const Json stored = gate.Stored(Workers(2, 8));
  EXPECT_EQ(OutcomeOf(ReviewIn(TestCluster(kSixteenGpus), gate, gate.Stored(Workers(3, 8)), &stored)),
            "deny: error quota");
}

TEST(GangQueue, AmongTheFilesIsOnlyAWarning) {
  Gate gate("{onUnrunnable: Deny}");
  gate.context.Add("queues.scheduling.volcano.sh",
                   Yaml("{metadata: {name: small}, spec: {capability: {nvidia.com/gpu: 4, pods: 2}}}"));
  const auto job = [](int replicas) {
    return Yaml(
        fmt::format("{{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: j}}, "
                    "spec: {{queue: small, tasks: [{{name: a, replicas: {}, template: {}}}]}}}}",
                    replicas, TemplateYaml("c", 1)));
  };
  // Volcano does not enforce a capability of pods.
  EXPECT_EQ(OutcomeOf(gate.Create(job(4))), "allow");
  EXPECT_EQ(OutcomeOf(gate.Create(job(5))), "allow: warning gang-queue");
}

}  // namespace
}  // namespace jobgate::test
