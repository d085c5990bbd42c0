#include "controller/cache/pod_ledger.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

Json LedgerPod(std::string_view namespace_name, int number, std::string_view phase = "Running") {
  return Yaml(
      fmt::format("{{metadata: {{namespace: {0}, name: p{1}, labels: {{app: a, apps.kubernetes.io/pod-index: "
                  "'{1}'}}}}, status: {{phase: {2}}}, "
                  "spec: {{nodeName: g, containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: 2}}}}}}]}}}}",
                  namespace_name, number, phase));
}

TEST(PodLedger, HoldsThePodsThatTakeRoom) {
  PodLedger ledger;
  ledger.BeginList();
  for (const int number : {0, 1, 2, 2}) ledger.Put(LedgerPod("a", number));
  EXPECT_FALSE(ledger.Read()->complete);
  ledger.EndList();
  const auto pods = ledger.Read()->by_node.at("g");
  ASSERT_EQ(pods.size(), 3);
  EXPECT_TRUE(ledger.Read()->complete);
  EXPECT_EQ(pods[0]->footprint, pods[2]->footprint);
  EXPECT_EQ(pods[0]->footprint->requests["nvidia.com/gpu"], Quantity(2));

  ledger.Put(LedgerPod("a", 0, "Succeeded"));
  for (const int number : {1, 2, 3}) ledger.Remove(LedgerPod("a", number));
  EXPECT_TRUE(ledger.Read()->by_node.empty());
  EXPECT_EQ(ledger.bytes(), 0);
}

TEST(PodLedger, LeavesRoomForOtherNamespacesAndSaysWhenItIsNotWhole) {
  PodLedger ledger(40'000);
  ledger.EndList();
  for (int number = 0; number < 200; ++number) ledger.Put(LedgerPod("greedy", number));
  EXPECT_LE(ledger.bytes(), 10'000);
  ledger.Put(LedgerPod("other", 0));
  EXPECT_EQ(ledger.Read()->by_node.at("g").back()->footprint->namespace_name, "other");
  EXPECT_FALSE(ledger.Read()->complete);
}

}  // namespace
}  // namespace jobgate::test
