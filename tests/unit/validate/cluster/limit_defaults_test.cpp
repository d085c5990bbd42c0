// A namespace's LimitRanges fill in a pod, which changes what a policy counts and what the API server takes.

#include <gmock/gmock.h>

#include "base/budget.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"
#include "kube/versions.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

std::string RangeWith(std::string_view item, std::string_view name = "sizes") {
  return fmt::format("---\n{{kind: LimitRange, metadata: {{name: {}}}, spec: {{limits: [{{type: Container, {}}}]}}}}\n",
                     name, item);
}

Strings PolicyLines(const Context& cluster, std::string_view limits, const Json& job, const Json* before = nullptr) {
  Strings lines;
  for (const Finding& finding : ReviewIn(cluster, Gate(fmt::format("limits: {{{}}}", limits)), job, before).findings) {
    if (finding.rule.starts_with("policy/"))
      lines.push_back((finding.action ? "error: " : "warning: ") + finding.message);
  }
  return lines;
}

Strings LinesOnVersion(int minor, const std::string& objects, const Json& job) {
  const TestCluster cluster(objects);
  const StatedVersions stated{.kubernetes_minor = minor};
  return ClusterLines(ReviewIn(StatedContext(cluster, stated), Gate("onUnrunnable: Deny"), job));
}

TEST(LimitDefaults, CountTowardsAPolicysLimits) {
  const TestCluster cluster(RangeWith("default: {cpu: 16}"));
  EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 31}", Workers(2, 0)),
              ElementsAre("error: Worker 2 \u00d7 16 = 32 CPUs, above the 31 of policy test; a LimitRange gives 16 "
                          "CPUs to each container that states none"));
  EXPECT_THAT(PolicyLines(cluster, "podResources: {cpu: 15}", Workers(2, 0)),
              ElementsAre(StartsWith(R"(error: a pod of "Worker" takes 16 CPUs, above the 15)")));
  EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 32}, podResources: {cpu: 16}", Workers(2, 0)), IsEmpty());
  EXPECT_THAT(PolicyLines(EmptyContext(), "resources: {cpu: 1}", Workers(2, 0)), IsEmpty());
  // A maximum is a default too, and a glob covers it.
  EXPECT_THAT(PolicyLines(TestCluster(RangeWith("max: {amd.com/gpu: 4}")), "resources: {'*/gpu': 7}", Workers(2, 0)),
              ElementsAre(StartsWith("error: Worker 2 \u00d7 4 = 8 of */gpu")));
}

TEST(LimitDefaults, LeaveAloneWhatAContainerStates) {
  const TestCluster cluster(RangeWith("default: {cpu: 16}"));
  for (const char* stated : {"{requests: {cpu: 1}}", "{limits: {cpu: 1}}"}) {
    const Json job = With(Workers(2, 0), "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/resources", stated);
    EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 1}", job),
                ElementsAre("error: Worker 2 \u00d7 1 = 2 CPUs, above the 1 of policy test"));
  }
}

TEST(LimitDefaults, DoNotStandInForAPlaceholder) {
  const TestCluster cluster(RangeWith("default: {cpu: 16}"));
  for (const char* stated : {"$ALL", "{limits: $LIMITS}", "{requests: {cpu: $CPUS}}"}) {
    const Json job = With(Workers(2, 0), "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/resources", stated);
    EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 1}", job),
                testing::Each(testing::Not(testing::HasSubstr("16"))));
  }
}

TEST(LimitDefaults, RefuseOnlyByTheLeastThatCompetingRangesGive) {
  for (const bool small_is_first : {true, false}) {
    const TestCluster cluster(RangeWith("default: {cpu: 16}", "m") +
                              RangeWith("default: {cpu: 2}", small_is_first ? "a" : "z"));
    EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 3}", Workers(2, 0)),
                ElementsAre(StartsWith("error: Worker 2 \u00d7 2 =")));
    EXPECT_THAT(PolicyLines(cluster, "resources: {cpu: 4}", Workers(2, 0)),
                ElementsAre(StartsWith("warning: Worker 2 \u00d7 16 =")));
    EXPECT_THAT(PolicyLines(cluster, "podResources: {cpu: 2}", Workers(2, 0)), ElementsAre(StartsWith("warning")));
  }
}

TEST(LimitDefaults, RefuseNothingWhileARangeIsUnread) {
  std::string ranges;
  for (int i = 0; i < 1000; ++i) ranges += RangeWith("default: {cpu: 16}", fmt::format("n{}", i));
  EXPECT_THAT(PolicyLines(TestCluster(ranges), "resources: {cpu: 4}", Workers(2, 0)),
              ElementsAre(StartsWith("warning")));

  Store partial;
  partial.Put(*FindType(ClusterTypes(), "v1", "LimitRange"), Yaml(RangeWith("default: {cpu: 16}")), "default");
  EXPECT_THAT(PolicyLines(partial, "resources: {cpu: 4}", Workers(2, 0)), ElementsAre(StartsWith("warning")));
}

TEST(LimitDefaults, DoNotCountForPodsThatAreMadeElsewhere) {
  const TestCluster cluster(RangeWith("default: {a.b/c: 16}"));
  const auto lines = [&](const Json& job) { return PolicyLines(cluster, "resources: {a.b/c: 1}", job); };
  EXPECT_THAT(lines(Example("pytorchjob")), ElementsAre(StartsWith("error")));
  EXPECT_THAT(lines(Example("pytorchjob", "spec: {runPolicy: {managedBy: kueue.x-k8s.io/multikueue}}")), IsEmpty());
}

TEST(LimitDefaults, LetAStoredJobShrinkButNotGrow) {
  const TestCluster cluster(RangeWith("default: {cpu: 16}"));
  const Json stored = Gate().Stored(Workers(3, 0));
  const auto scaled = [&](const char* replicas) {
    return PolicyLines(cluster, "resources: {cpu: 1}", With(stored, "/spec/jaxReplicaSpecs/Worker/replicas", replicas),
                       &stored);
  };
  EXPECT_THAT(scaled("2"), ElementsAre(StartsWith("warning")));
  EXPECT_THAT(scaled("4"), ElementsAre(StartsWith("error")));
}

TEST(LimitDefaults, AreReadOnceForAllLimits) {
  std::string ranges;
  for (int i = 0; i < 300; ++i) ranges += RangeWith("default: {cpu: 1}", fmt::format("n{}", i));
  const TestCluster cluster(ranges);
  const auto cost = [&](std::string_view limits) {
    const Budget budget;
    PolicyLines(cluster, limits, Workers(2, 0));
    return Budget::Spent();
  };
  const size_t of_one = cost("resources: {cpu: 9}");
  EXPECT_GT(of_one, cost("replicas: 9") + ranges.size());
  EXPECT_LT(cost("resources: {cpu: 9}, podResources: {cpu: 9}"), of_one + ranges.size() / 4);
}

TEST(PodLevelResources, MustCoverTheDefaults) {
  const Json job = Workers(2, 0, "resources: {requests: {cpu: 2}, limits: {cpu: 2}}");
  EXPECT_THAT(
      LinesOnVersion(34, RangeWith("default: {cpu: 8}"), job),
      ElementsAre(
          R"(error limit-range: in each Worker, a LimitRange's defaults give container "jax" a limit of 8 CPUs, above the pod-level limit of 2)"));
  EXPECT_THAT(LinesOnVersion(34, RangeWith("defaultRequest: {cpu: 3}"), job),
              ElementsAre("error limit-range: in each Worker, a LimitRange's defaults give the containers requests of "
                          "3 CPUs in all, above the pod-level request of 2"));
  EXPECT_THAT(LinesOnVersion(34, RangeWith("default: {cpu: 2}"), job), IsEmpty());
  EXPECT_THAT(LinesOnVersion(33, RangeWith("default: {cpu: 8}"), job),
              testing::Contains(StartsWith("warning limit-range")));
  EXPECT_THAT(LinesOnVersion(34, RangeWith("default: {cpu: 8}") + RangeWith("default: {cpu: 1}", "z"), job),
              ElementsAre(StartsWith("warning limit-range")));
}

TEST(PodLevelResources, ALimitStandsInBeforeTheDefaultsUpTo136) {
  const std::string objects = RangeWith("defaultRequest: {cpu: 100m}") +
                              "---\n{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: 8}}}";
  const Json job = Workers(2, 0, "resources: {limits: {cpu: 64}}");
  EXPECT_THAT(LinesOnVersion(36, objects, job), ElementsAre(StartsWith("error quota: the job needs 128 CPUs")));
  EXPECT_THAT(LinesOnVersion(37, objects, job), IsEmpty());
  EXPECT_THAT(LinesOnVersion(37, RangeWith("defaultRequest: {cpu: 65}"), job),
              ElementsAre(testing::EndsWith("65 CPUs in all, above the pod-level limit of 64")));
}

}  // namespace
}  // namespace jobgate::test
