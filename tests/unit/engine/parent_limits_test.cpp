#include <gmock/gmock.h>

#include "support/judge.h"

namespace jobgate::test {
namespace {

Json RayClusterOf(std::string_view owner_kind, int gpus) {
  const Json cluster =
      Example("raycluster", fmt::format("metadata: {{ownerReferences: [{{apiVersion: ray.io/v1, kind: {}, name: tune, "
                                        "uid: u, controller: true}}]}}",
                                        owner_kind));
  return With(cluster, "/spec/workerGroupSpecs/0/maxReplicas", std::to_string(gpus));
}

Gate GateForRayJobs(std::string_view more = "") {
  Gate gate(fmt::format("{{match: {{kinds: [RayJob]}}, limits: {{gpus: 4}}, requiredLabels: [site], {}}}", more));
  gate.from_file = false;
  return gate;
}

TEST(ParentsLimits, HoldForAnEditOfItsChild) {
  const Gate gate = GateForRayJobs();
  const auto decide = [&](const Json& now, const Json& before) { return gate.Update(now, before).decision; };
  const Verdict grown = gate.Update(RayClusterOf("RayJob", 5), RayClusterOf("RayJob", 2));
  EXPECT_THAT(Summary(grown), testing::ElementsAre("error policy/gpus spec.workerGroupSpecs[0].maxReplicas"));
  EXPECT_EQ(grown.decision, Decision::kDeny);
  EXPECT_EQ(decide(With(RayClusterOf("RayJob", 5), "/metadata/ownerReferences", "[]"), RayClusterOf("RayJob", 2)),
            Decision::kDeny);
  EXPECT_EQ(decide(RayClusterOf("RayJob", 4), RayClusterOf("RayJob", 2)), Decision::kAllow);
  EXPECT_EQ(decide(RayClusterOf("RayService", 5), RayClusterOf("RayService", 2)), Decision::kAllow);

  // Ray's autoscaler edits a cluster that may be above the limit already.
  const Json large = RayClusterOf("RayJob", 8);
  EXPECT_THAT(Summary(gate.Update(With(large, "/spec/workerGroupSpecs/0/replicas", "7"), large)), testing::IsEmpty());
}

TEST(ParentsLimits, GiveWayToItsExceptionsAndItsOwnSize) {
  const auto grow = [](const Gate& gate, int gpus) {
    return gate.Update(RayClusterOf("RayJob", gpus), RayClusterOf("RayJob", 2)).decision;
  };
  const Gate excepted = GateForRayJobs(
      "exceptions: [{namespaces: [default], jobs: [tune], limits: {gpus: 6}, reason: a, until: 2030-01-01}]");
  EXPECT_EQ(grow(excepted, 6), Decision::kAllow);
  EXPECT_EQ(grow(excepted, 7), Decision::kDeny);

  Gate gate = GateForRayJobs();
  gate.context.Add("rayjobs.ray.io", With(Example("rayjob", "metadata: {uid: u}"),
                                          "/spec/rayClusterSpec/workerGroupSpecs/0/replicas", "3"));
  EXPECT_EQ(grow(gate, 6), Decision::kAllow);
  EXPECT_EQ(grow(gate, 7), Decision::kDeny);
}

TEST(ParentsLimits, AreReportedOnceIfThePolicyMatchesBothKinds) {
  Gate gate("{action: Warn, limits: {gpus: 4}}");
  gate.from_file = false;
  EXPECT_THAT(Summary(gate.Update(RayClusterOf("RayJob", 5), RayClusterOf("RayJob", 2))), testing::SizeIs(1));
}

}  // namespace
}  // namespace jobgate::test
