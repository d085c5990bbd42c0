#include "kinds/cases.h"

namespace jobgate::test {
namespace {

const std::string kSetGroup = "/spec/leaderWorkerTemplate";
const std::string kRollout = "/spec/rolloutStrategy/rollingUpdateConfiguration";
const std::string kRolloutPath = " spec.rolloutStrategy.rollingUpdateConfiguration.";
const std::string kSubgroupPath = " spec.leaderWorkerTemplate.subGroupPolicy";

TEST(LwsRules, Names) {
  const Json set = Example("leaderworkerset");
  const auto named = [](size_t length, Strings findings) {
    return EditCase{"/metadata/name", std::string(length, 'a'), std::move(findings)};
  };
  const Strings warning = {"warning lws/name metadata.name"};
  const Strings error = {"error lws/name metadata.name"};
  ExpectEdits(
      set, {named(50, {}), named(51, warning), named(52, warning), named(53, error), {"/metadata/name", "7b", error}});
  ExpectEdits(With(set, "/spec/replicas", "11"), {named(49, {}), named(50, warning), named(52, error)});
  ExpectEdits(With(set, kSetGroup + "/size", "1"), {named(52, {}), named(54, warning), named(55, error)});
}

TEST(LwsRules, Shape) {
  ExpectEdits(
      With(Example("leaderworkerset"), kSetGroup + "/size", "9"),
      {
          {kSetGroup + "/size", "0", {"error lws/size spec.leaderWorkerTemplate.size"}},
          {kSetGroup + "/size", "2000000000", {"error lws/size spec.replicas"}},
          {"/spec/networkConfig", "{}", {}},
          {kRollout, "{maxUnavailable: 50%}", {}},
          {kRollout, "{maxUnavailable: 49%}", {"error lws/rollout-standstill" + kRolloutPath + "maxUnavailable"}},
          {kRollout, "{maxUnavailable: 0, maxSurge: 1%}", {}},
          {kRollout, "{maxSurge: '1'}", {"error lws/rollout" + kRolloutPath + "maxSurge"}},
          {kSetGroup + "/subGroupPolicy", "{subGroupSize: 3}", {}},
          {kSetGroup + "/subGroupPolicy", "{subGroupSize: 4}", {}},
          {kSetGroup + "/subGroupPolicy",
           "{subGroupSize: 3, subGroupPolicyType: LeaderExcluded}",
           {"error lws/subgroups" + kSubgroupPath + ".subGroupSize"}},
          {kSetGroup + "/subGroupPolicy", "{}", {"error lws/subgroups" + kSubgroupPath + ".subGroupSize"}},
          {kSetGroup + "/workerTemplate/spec/activeDeadlineSeconds",
           "60",
           {"error lws/pod spec.leaderWorkerTemplate.workerTemplate.spec.activeDeadlineSeconds"}},
      });
}

TEST(LwsRules, Updates) {
  ExpectUpdates(
      With(With(Example("leaderworkerset"), "/spec/replicas", "4"), kRollout, "{maxUnavailable: 25%}"),
      {
          {"/spec/replicas", "2", {"warning lws/rollout-standstill" + kRolloutPath + "maxUnavailable"}},
          {kRollout, "{maxUnavailable: 0}", {"error lws/rollout-standstill" + kRolloutPath + "maxUnavailable"}},
          {kSetGroup + "/subGroupPolicy", "{subGroupSize: 2}", {"error lws/subgroups" + kSubgroupPath}},
          {kSetGroup + "/size", "3", {}},
      });
}

TEST(LwsLimits, CountEveryGroupAndTheSurge) {
  const Json set = With(Example("leaderworkerset"), kSetGroup + "/size", "4");
  EXPECT_EQ(SumOf(set), "worker 8 × 1 = 8 GPUs");
  EXPECT_EQ(SumOf(With(set, kRollout, "{maxSurge: 5}")), "worker 16 (elastic maximum) × 1 = 16 GPUs");
  const Json led = With(set, kSetGroup + "/leaderTemplate",
                        "{spec: {containers: [{name: a, image: 'a:1', resources: {limits: {nvidia.com/gpu: 2}}}]}}");
  EXPECT_EQ(SumOf(led), "leader 2 × 2 + worker 6 × 1 = 10 GPUs");
  EXPECT_EQ(SumOf(With(led, kSetGroup + "/size", "1")), "leader 2 × 2 = 4 GPUs");
}

TEST(LwsStates, ASetIsNeverHeldAndNeverEnds) {
  const Json set = Example("leaderworkerset");
  EXPECT_EQ(Gate("onInvalid: MarkFailed").Create(With(set, kSetGroup + "/size", "0")).decision, Decision::kDeny);
  EXPECT_EQ(StateWith(set, "{}"), "Pending NoStatus");
  EXPECT_EQ(StateWith(set, "{conditions: [{type: Progressing, status: 'True'}]}"), "Pending Progressing");
  EXPECT_EQ(StateWith(set, "{readyReplicas: 2, conditions: [{type: Available, status: 'True'}]}"), "Running Available");
  EXPECT_EQ(StateWith(With(set, "/spec/replicas", "0"), "{conditions: [{type: Available, status: 'True'}]}"),
            "Suspended ScaledToZero");
}

}  // namespace
}  // namespace jobgate::test
