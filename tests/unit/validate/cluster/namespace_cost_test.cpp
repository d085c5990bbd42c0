// What a namespace's own objects make its reviews cost, and what they must not change.

#include <gmock/gmock.h>

#include "base/budget.h"
#include "base/text.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

std::string ManyObjects(size_t count, std::string_view kind, const std::function<std::string(size_t)>& fields) {
  std::string text;
  for (size_t i = 0; i < count; ++i)
    text += fmt::format("---\n{{kind: {}, metadata: {{name: n{:04}}}, {}}}\n", kind, i, fields(i));
  return text;
}

Json WorkersOfContainers(size_t count) {
  Json job = Workers(2, 0);
  Json& containers = job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"];
  for (size_t i = 1; i < count; ++i) containers.push_back({{"name", fmt::format("c{}", i)}, {"image", "r.io/a:1"}});
  return job;
}

size_t CostIn(const std::string& objects, const Json& job) {
  const TestCluster cluster(objects);
  const Budget budget;
  EXPECT_THAT(Summary(ReviewIn(cluster, Gate(), job)),
              testing::Not(testing::Contains(testing::HasSubstr("gate/too-large"))));
  return Budget::Spent();
}

std::string RangeOfManyDefaults() {
  Strings defaults;
  for (int i = 0; i < 60; ++i) defaults.push_back(fmt::format("a.b/r{}: 1", i));
  return fmt::format(
      "---\n{{kind: LimitRange, metadata: {{name: all}}, spec: {{limits: [{{type: Container, default: {{{}}}}}]}}}}\n",
      Join(defaults, ", "));
}

TEST(NamespaceCost, APodIsSummedOnceForAllLimitRangesAndQuotas) {
  const Json job = WorkersOfContainers(200);
  const auto cost = [&](size_t count) {
    const auto range = [](size_t) { return "spec: {limits: [{type: Pod, max: {cpu: 1}}]}"; };
    const auto quota = [](size_t) { return "spec: {scopes: [BestEffort], hard: {pods: 9}}"; };
    return CostIn(
        RangeOfManyDefaults() + ManyObjects(count, "LimitRange", range) + ManyObjects(count, "ResourceQuota", quota),
        job);
  };
  EXPECT_GT(cost(1), Budget::kHeavy) << "it must not run beside ordinary reviews";
  EXPECT_LT(cost(80), cost(1) * 3 / 2);
}

TEST(NamespaceCost, CountsEachContainerThatEachObjectIsHeldTo) {
  const Json job = WorkersOfContainers(200);
  const auto cost = [&](size_t count) {
    return CostIn(
        ManyObjects(count, "LimitRange", [](size_t) { return "spec: {limits: [{type: Container, max: {cpu: 9}}]}"; }),
        job);
  };
  EXPECT_GT(cost(101) - cost(1), size_t{100} * 200 * 4);
}

TEST(NamespaceCost, CountsTheObjectsThatAJobNames) {
  const std::string account = ManyObjects(1, "ServiceAccount", [](size_t) {
    return "imagePullSecrets: [" + Join(Strings(10'000, "{name: a}"), ",") + "]";
  });
  EXPECT_GT(CostIn(account, Workers(1, 0, "serviceAccountName: n0000")), Budget::kHeavy);
}

TEST(NamespaceCost, AnOrdinaryNamespaceLeavesAJobLight) {
  const std::string objects =
      ManyObjects(
          3, "LimitRange",
          [](size_t) {
            return "spec: {limits: [{type: Container, max: {cpu: 64, memory: 1Ti}}, {type: Pod, max: {cpu: 999}}]}";
          }) +
      ManyObjects(5, "ResourceQuota", [](size_t) { return "spec: {hard: {cpu: 9k, memory: 1Pi, pods: 99}}"; });
  EXPECT_LT(CostIn(objects, WorkersOfContainers(8)), Budget::kHeavy / 10);
}

TEST(NamespaceCost, ALimitRangeThatIsLeftUnreadRefusesNoJob) {
  const std::string quota = ManyObjects(1, "ResourceQuota", [](size_t) { return "spec: {hard: {cpu: 9}}"; });
  const auto decide = [&](size_t before) {
    const std::string ranges = ManyObjects(before + 1, "LimitRange", [&](size_t i) {
      return i < before ? "spec: {limits: [{type: Pod, max: {cpu: 9}}]}"
                        : "spec: {limits: [{type: Container, default: {cpu: 1}}]}";
    });
    return ClusterLines(ReviewIn(TestCluster(ranges + quota), Gate(), Workers(1, 0)));
  };
  EXPECT_THAT(decide(1), testing::IsEmpty());
  EXPECT_THAT(decide(1000),
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(testing::StartsWith("warning"))));
}

TEST(DefaultDeadline, IsKeptFromAnOperatorThatMayCountTimeInVolcano) {
  const Gate gate("{limits: {runTime: 1h}, defaults: {activeDeadlineSeconds: 60}}");
  for (const char* example : {"pytorchjob", "tfjob", "mpijob-v1", "rayjob"}) {
    for (const bool volcano : {false, true}) {
      const TestCluster cluster(volcano ? "{kind: Queue, metadata: {name: default}, status: {state: Open}}" : "");
      const Json job = Example(example);
      const Verdict verdict = ReviewIn(cluster, gate, job);
      EXPECT_EQ(verdict.decision, Decision::kAllow) << example;
      const Json stored = job.patch(verdict.patch.ToJson());
      EXPECT_EQ(stored["metadata"]["annotations"].contains(kDeadlineAnnotation), volcano) << example;
      EXPECT_EQ(DumpJson(stored["spec"]).find("activeDeadlineSeconds") == std::string::npos, volcano) << example;
      // Without a cluster, nobody would keep it.
      EXPECT_EQ(Gate("{limits: {runTime: 1h}}").Create(stored).decision == Decision::kDeny, volcano) << example;
    }
  }
}

}  // namespace
}  // namespace jobgate::test
